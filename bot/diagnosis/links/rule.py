"""What a link rule is, and the links that any of them may yield."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic

from msgspec import Struct

from bot.diagnosis.case import Case
from bot.model.chain import Fault, Link, Unread
from bot.model.evidence import E, Evidence
from bot.model.kinds import Kind, Ref
from bot.model.snapshot import Snapshot


class LinkRule(Struct, Generic[E], frozen=True):
    """Looks at one type of evidence, and yields the links that follow from it, or none.

    The watchdog runs it for every waiting workload, so a pass over the whole cluster belongs in `snapshot.derived`.
    """

    after: type[E]  # of a headline, or the last link of another rule
    follow: Callable[[E, Case], Iterable[Link]]


Rules = tuple[LinkRule[Any], ...]


class WaitsFor(Fault, frozen=True):
    """`object` is a Pending pod, or a workload whose pods are refused. The chain goes on with its own diagnosis."""


def from_the_symptom(follow: Callable[[Case], Iterable[Link]]) -> LinkRule[Evidence]:
    """A rule that looks at the case as a whole, whatever its cause."""
    return LinkRule(Evidence, lambda _, case: follow(case))


def unread(snapshot: Snapshot, after: Ref, *kinds: Kind) -> Unread | None:
    """The link that ends a chain at `after`, if one of these kinds was not read in full."""
    kind = next((kind for kind in kinds if not snapshot.sees(kind, after.namespace)), None)
    return Unread(after, kind, snapshot.gaps.get(kind)) if kind else None


def ask_for(snapshot: Snapshot, after: Ref, *kinds: Kind) -> Iterator[Unread]:
    """Like `unread`, for kinds that would only sharpen an answer. One that the caller cannot read gives no link."""
    return (Unread(after, kind, None) for kind in kinds if kind in snapshot.absent and kind not in snapshot.gaps)
