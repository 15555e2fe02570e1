"""Text that keeps its references to objects, so that a channel's scope can be applied when it is shown."""

from collections.abc import Callable, Iterable
from itertools import chain
from string import Formatter

from msgspec import Struct

from bot.model.kinds import Ref
from bot.model.quoted_names import hide_names

Scope = Callable[[str], bool]  # whether the reader may see a namespace
HIDDEN = "(another namespace)"
OUT_OF_SCOPE = "This channel may not see its namespace, so ask in one that may."


def everything(namespace: str) -> bool:
    return True


def nothing(namespace: str) -> bool:
    return False


class Mention(Struct, frozen=True):
    """A reference to an object within a sentence, and the words that are shown for it."""

    ref: Ref
    words: "Text"
    instead: str = HIDDEN  # shown where the object is out of scope


class Sentence(Struct, frozen=True):
    parts: tuple[str | Mention, ...]


# Plain text is enough where no object of another namespace can be named.
Text = str | Sentence


def mention(ref: Ref, words: str = "") -> Sentence:
    """Names an object: by `words`, or else as namespace/name."""
    return Sentence((Mention(ref, words or "/".join(filter(None, (ref.namespace, ref.name)))),))


def restricted(ref: Ref, text: Text, instead: str) -> Sentence:
    """A whole text that only those who may see the object may read. Others get `instead`."""
    return Sentence((Mention(ref, text, instead),))


def sentence(template: str, **values: Text) -> Sentence:
    """Fills the {name} fields of `template`, which must be a literal. Values are not parsed, so any text is safe."""
    pieces = ((literal, values[name] if name else "") for literal, name, _, _ in Formatter().parse(template))
    return joined(chain.from_iterable(pieces), "")


def joined(texts: Iterable[Text], separator: str = " ") -> Sentence:
    """Joins the texts, skipping empty ones."""
    parts: list[str | Mention] = []
    for text in texts:
        if own := [part for part in ((text,) if isinstance(text, str) else text.parts) if part]:
            parts += [separator, *own] if parts and separator else own
    return Sentence(tuple(parts))


def listed_texts(texts: Iterable[Text], most: int = 3) -> Sentence:
    """Such as "a, b, c and 2 more"."""
    items = list(texts)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return joined((joined(items[:-1], ", "), *items[-1:]), " and ")


def show(text: Text, scope: Scope = everything) -> str:
    """The text as a string, with each object outside the scope replaced by HIDDEN."""
    if isinstance(text, str):
        return text
    return "".join(part if isinstance(part, str) else _shown(part, scope) for part in text.parts)


def show_quoting(text: Text, scope: Scope) -> str:
    """For a text that may quote another program, whose words carry no references."""
    return show(text) if scope is everything else hide_names(show(text, scope), scope, HIDDEN)


def in_scope(refs: Iterable[Ref], scope: Scope) -> bool:
    """An object with no namespace, such as a node, is in every scope."""
    return all(not ref.namespace or scope(ref.namespace) for ref in refs)


def _shown(part: Mention, scope: Scope) -> str:
    return show(part.words, scope) if in_scope([part.ref], scope) else part.instead
