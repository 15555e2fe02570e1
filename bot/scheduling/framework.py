"""What a scheduler plugin is: a filter or a score, prepared once for a pod and then run on nodes, and its traits."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import Flag, auto
from functools import cached_property

from msgspec import Struct

from bot.model.cause import Cause
from bot.model.evidence import Blocker
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.indexes import PodTopic

Blockers = tuple[Blocker, ...]
Check = Callable[[NodeInfo], Blockers]
Filter = Callable[[Pod, Snapshot], Check | None]
# A number for each node in order of name: 0 if it passes, and else the same for blockers of the same variants.
Outcomes = Sequence[int]
# From 0 to MAX_SCORE for each of the feasible nodes, or None if all would get the same.
Score = Callable[[Sequence[NodeInfo]], list[int] | None]
MAX_SCORE = 100


class Trait(Flag):
    """What the diagnosis needs to know of a cause."""

    NONE = 0
    SELECTS_NODES = auto()  # it is part of what the pod asks for, so the nodes that fail it are no candidates
    NODE_STATE = auto()  # a cordon or a taint: it keeps the pod off an empty node too
    LIFTED_BY_PREEMPTION = auto()  # other pods are in the way
    LIFTED_BY_NEW_NODE = auto()  # an empty copy of the node always passes
    DECISIVE = auto()  # where lifting it alone is enough, it beats lack of room on any number of other nodes


class Plugin(Struct, frozen=True, kw_only=True, dict=True):
    name: str  # upstream's
    prepare: Filter
    # A quicker way than a check of each node to tell which ones it treats alike. Only for a node-local filter.
    outcomes: Callable[[Pod, Snapshot], Iterable[Outcomes]] | None = None
    causes: Mapping[Cause, Trait]  # those of its blockers, in the order in which it checks them
    node_local: bool = False  # it reads only the node and the pods on it, so placing more pods never makes it pass
    kinds: Callable[[Pod, Snapshot], Iterable[Kind]] = lambda pod, snapshot: ()  # read beside nodes and pods
    # Where it reads only the Node object: all that it reads of the pod, so that pods can share its verdicts.
    static_key: Callable[[Pod, Snapshot], Hashable | None] = lambda pod, snapshot: None

    @cached_property
    def only_tainted_or_cordoned(self) -> bool:
        """Whether every other node passes it, and so need not be checked."""
        return all(Trait.NODE_STATE in traits for traits in self.causes.values())


class ScorePlugin(Struct, frozen=True, kw_only=True):
    name: str  # upstream's
    weight: int  # in the default profile
    prepare: Callable[[Pod, Snapshot], Score | None]  # None if the pod has nothing to score by


class DomainBlocker(Blocker, frozen=True):
    """It holds for all nodes with the same value of a topology label."""

    @property
    def topology_key(self) -> str:
        raise NotImplementedError


class PodCounter:
    """A check or score that depends on pods on other nodes. Telling it of changes is cheaper than preparing anew."""

    def topics(self) -> Iterable[PodTopic]:
        """Of the pods that it counts, apart from those whose own affinity terms select its pod."""
        raise NotImplementedError

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        """A pod came to the node (+1) or left it (-1)."""
        raise NotImplementedError


class CrossNodeCheck(PodCounter):
    def __call__(self, node: NodeInfo) -> Blockers:
        raise NotImplementedError

    @property
    def idle(self) -> bool:
        """Whether the scheduler skips it just now, as there is no rule to apply. It then ignores nominated pods too."""
        return False

    def threshold(self) -> object:
        """Placing a pod can make a node pass that had failed only if this changes."""
        return None


def variants_of(blockers: Blockers) -> tuple[Hashable, ...]:
    return (blockers[0].variant,) if len(blockers) == 1 else tuple([blocker.variant for blocker in blockers])


def numbered(rows: Iterable[Blockers]) -> Outcomes:
    numbers: dict[Hashable, int] = {(): 0}
    return [numbers.setdefault(variants_of(row), len(numbers)) if row else 0 for row in rows]


def normalized(raw: list[int], *, reverse: bool = False) -> list[int] | None:
    """As a share of the highest."""
    if not (most := max(raw)):
        return None
    return [MAX_SCORE - MAX_SCORE * own // most if reverse else MAX_SCORE * own // most for own in raw]
