"""DefaultPreemption: which pods of lower priority make room for one that fits nowhere, and on which node."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from bot.model.kinds import Ref
from bot.model.node import NodeInfo
from bot.model.pod import PROMPT_START, Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import Blockers, Trait
from bot.scheduling.plugins.pod_topology_spread import NoDomain
from bot.scheduling.profile import TRAITS
from bot.scheduling.replay import Checks

SORTS_VICTIMS = (1, 32)  # before, a node's top priority is read from its first victim, which may not have it
_PRIORITY_OFFSET = 2**31  # makes every priority positive, so that a further victim never lowers the sum

# The budgets that a pod's preemption counts against, each with the disruptions that it allows.
BudgetsOf = Callable[[Pod], Mapping[Ref, int]]
StartOf = Callable[[Pod], float]  # a timestamp


class Victims(Struct, frozen=True):
    """The pods that must leave one node."""

    node: str
    pods: tuple[Pod, ...]
    violations: int  # how many of them a PodDisruptionBudget would have kept


def may_preempt(pod: Pod, nominated_to: NodeInfo | None, checks: Callable[[], Checks]) -> bool:
    """Not while its earlier victims are still stopping, unless their node has become of no use to it."""
    if pod.spec.preemption_policy == "Never":
        return False
    if nominated_to is None or not any(other.spec.priority < pod.spec.priority for other in nominated_to.leaving):
        return True
    return not is_resolvable(checks().blockers(nominated_to))


def is_resolvable(blockers: Blockers) -> bool:
    """The scheduler goes by a node's first blocker."""
    if not blockers:
        return True
    return Trait.LIFTED_BY_PREEMPTION in TRAITS[blockers[0].cause] and not isinstance(blockers[0], NoDomain)


def victims_on(
    node: NodeInfo,
    pod: Pod,
    checks: Checks,
    nominees: Sequence[Pod],
    budgets_of: BudgetsOf,
    start_of: StartOf,
    snapshot: Snapshot,
) -> Victims | None:
    """Takes off all pods of lower priority, then puts back as many as leave room, the most protected first."""
    lower = [other for other in node.pods if other.spec.priority < pod.spec.priority]
    if not lower or not is_resolvable(checks.blockers_beside(node, nominees)):
        return None
    version, gone = snapshot.site.version, list(lower)
    for other in lower:
        node = node.without_pod(other, version)
        checks.count(other, node, -1)
    try:
        if checks.blockers_beside(node, nominees):
            return None
        lower.sort(key=lambda other: (-other.spec.priority, start_of(other)))
        violating = _violating(lower, budgets_of)
        victims = []
        for other in sorted(lower, key=lambda other: other.key not in violating):
            with_it = node.with_pod(other, version)
            checks.count(other, node, +1)
            if checks.blockers_beside(with_it, nominees):
                checks.count(other, node, -1)
                victims.append(other)
            else:
                node = with_it
        gone = victims
    finally:
        for other in gone:
            checks.count(other, node, +1)
    if version >= SORTS_VICTIMS:
        victims.sort(key=lambda other: -other.spec.priority)
    return Victims(node.name, tuple(victims), sum(other.key in violating for other in victims)) if victims else None


def least_harmful(candidates: Sequence[Victims], start_of: StartOf) -> list[Victims]:
    """The scheduler takes any one of these."""

    def harm(victims: Victims) -> tuple[int, int, int, int, float]:
        priorities = [pod.spec.priority for pod in victims.pods]
        oldest = min(start_of(pod) for pod in victims.pods if pod.spec.priority == max(priorities))
        total = sum(priority + _PRIORITY_OFFSET for priority in priorities)
        return victims.violations, priorities[0], total, len(priorities), -oldest

    harms = list(map(harm, candidates))
    least = min(harms, default=None)
    return [victims for victims, own in zip(candidates, harms, strict=True) if own == least]


def started(pod: Pod, now: datetime, lateness: float) -> float:
    """`lateness`, from 0 to 1, picks one of the times at which it may have started.

    Pods of one second have no defined order, and the cache drops a start time that is close to the pod's creation.
    """
    if pod.status.start_time:
        return pod.status.start_time.timestamp() + lateness
    return (((not pod.pending and pod.metadata.creation_timestamp) or now) + lateness * PROMPT_START).timestamp()


def _violating(pods: Iterable[Pod], budgets_of: BudgetsOf) -> set[str]:
    left: dict[Ref, int] = {}
    found = set()
    for pod in pods:
        for budget, allowed in budgets_of(pod).items():
            left[budget] = left.get(budget, allowed) - 1
            if left[budget] < 0:
                found.add(pod.key)
    return found
