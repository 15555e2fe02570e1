"""Finds that a queue or flavor does not exist, and the names closest to the one that was given."""

from difflib import get_close_matches

from bot.diagnosis.batch.verdict import QueueMissing
from bot.model.kinds import Ref
from bot.model.meta import Object
from bot.model.snapshot import Snapshot

MAX_COMPARED = 200


def missing(type_: type[Object], ref: Ref, snapshot: Snapshot) -> QueueMissing | None:
    """None if it exists, or may."""
    return snapshot.derived(_missing, type_, ref)


def _missing(type_: type[Object], ref: Ref, snapshot: Snapshot) -> QueueMissing | None:
    names = snapshot.objects_in(type_, ref.namespace)
    if ref.name in names or not snapshot.sees(type_.KIND, ref.namespace):
        return None
    return QueueMissing(ref, tuple(get_close_matches(ref.name, sorted(names)[:MAX_COMPARED], 3, 0)))
