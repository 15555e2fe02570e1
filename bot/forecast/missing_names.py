"""Refusals for a name in a question that the snapshot does not have."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher, get_close_matches

from bot.model.errors import NoSuchName, Refusal
from bot.model.kinds import Kind
from bot.model.words import listed


class Unseen(Refusal):
    """What was named may exist, but its kind was not read."""

    def __init__(self, kind: Kind) -> None:
        super().__init__(f"The {kind.resource} could not be read in full.")
        self.kind = kind


class NearMiss(NoSuchName):
    """Nothing has the name, but something has one much like it."""


def no_such(missing: str, name: str, known: Collection[str]) -> NoSuchName:
    # Cut to the name's length too, as people leave the domain off a node's name.
    stems = {each.partition(".")[0] if "." not in name else each: each for each in known}
    near = [stems[stem] for stem in _closest(name[:253], stems)]
    near = near or sorted(each for each in known if len(name) > 3 and name in each)
    return NearMiss(f"{missing}; did you mean {listed(near, joiner='or')}?") if near else NoSuchName(f"{missing}.")


def _closest(name: str, known: Iterable[str]) -> list[str]:
    """Up to three, if they are equally close."""
    likeness = {each: SequenceMatcher(None, each, name).ratio() for each in get_close_matches(name, known, 3, 0.7)}
    return sorted(each for each, ratio in likeness.items() if ratio == max(likeness.values()))
