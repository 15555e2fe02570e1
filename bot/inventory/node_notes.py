"""Notes that people leave on a node, such as why it is cordoned. There is no standard key, so patterns find them."""

import re
from functools import lru_cache

from bot.model.node import Node
from bot.model.words import clipped
from bot.signals.redaction import redact

MAX_NOTE = 120
_NOTE_KEY = re.compile(
    r"(^|[-_./])(reason|notes?|comment|why|ticket|incident|todo|(un)?cordon(ed)?|maintenance|quarantined?)($|[-_.])",
    re.IGNORECASE,
)
_ABOUT_A_CORDON = re.compile(r"cordon|\b(do[-_ ]not|don.?t)\b", re.IGNORECASE)
_PROSE = re.compile(r"\w\S* \S+ \S")
_NOTHING_TO_SAY = ("", "false", "no", "none")


def noted_annotations(node: Node) -> dict[str, str]:
    """The annotations that are notes, redacted and clipped."""
    found = {key: value for key, value in node.metadata.annotations.items() if _is_note(key, value)}
    return {key: clipped(redact(value), MAX_NOTE) for key, value in sorted(found.items())}


def note_on(node: Node) -> str:
    """The first note, from an annotation or else from a label, or ""."""
    labels = sorted(label for label in node.labels.items() if _is_note(*label))
    notes = (*noted_annotations(node).items(), *labels)
    return next((value if " " in value else f"{key}={value}" for key, value in notes), "")


@lru_cache(maxsize=1024)
def _is_note(key: str, value: str) -> bool:
    name = key.rpartition("/")[2]
    if value.strip().lower() in _NOTHING_TO_SAY:
        return not value and "cordon" in name.lower()
    if value.lstrip().startswith(("{", "[")):  # a program's data
        return False
    # Programs put their keys under a domain.
    return bool(_NOTE_KEY.search(name) or _ABOUT_A_CORDON.search(value) or (name == key and _PROSE.match(value)))
