"""Which pods a PodDisruptionBudget keeps from being evicted, and which drains that blocks."""

from collections.abc import Mapping
from datetime import timedelta
from enum import Enum, auto

from msgspec import Struct

from bot.inventory.labelled import budgets_of, pods_matching
from bot.inventory.nodes import is_daemon, leaving_in_time
from bot.inventory.stranded import is_silent
from bot.model.disruption import DisruptionBudget
from bot.model.kinds import Kind, Ref
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Gap, Snapshot

USUAL_START = timedelta(minutes=10)  # from a pod's creation until it is Ready, a new node included
USUAL_SCHEDULING = timedelta(minutes=1)
_NODE_COMING = ("TriggeredScaleUp", "Nominated")
_STARTING = ("", "ContainerCreating", "PodInitializing")


class Reason(Enum):
    """Why a budget allows no eviction, and will not if nobody acts."""

    NEEDS_ALL = auto()
    REPLACEMENT_PENDING = auto()
    UNHEALTHY = auto()
    PODS_MISSING = auto()
    OVERLAP = auto()
    STALE = auto()
    UNCOUNTABLE = auto()  # it asks for a share of a scale that the pods' owner does not have


class Hold(Struct, frozen=True):
    budgets: tuple[DisruptionBudget, ...]  # more than one only for an overlap
    reason: Reason
    culprits: tuple[Pod, ...] = ()  # the Pending or unhealthy pods that have used the budget up

    @property
    def budget(self) -> DisruptionBudget:
        return self.budgets[0]


class HeldPod(Struct, frozen=True):
    pod: Pod
    hold: Hold


def blocked_nodes(snapshot: Snapshot) -> Mapping[str, tuple[HeldPod, ...]]:
    """The cordoned nodes on which a drain has only held pods left, each with those pods.

    A drain evicts all of a node's pods at once. So if one is left that could go, nothing has tried to drain the node.
    """
    return snapshot.derived(_blocked_nodes)


def _blocked_nodes(snapshot: Snapshot) -> dict[str, tuple[HeldPod, ...]]:
    if not snapshot.objects.get(Kind.DISRUPTION_BUDGET) or snapshot.gaps.get(Kind.POD) in (Gap.MISSING, Gap.FORBIDDEN):
        return {}
    holds = _Holds(snapshot)
    cordoned = (info for info in snapshot.tainted_or_cordoned if info.node.spec.unschedulable)
    return {info.name: held for info in sorted(cordoned, key=lambda info: info.name) if (held := holds.on(info))}


class _Holds:
    """Judges each budget once, however many pods it covers."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_budget: dict[Ref, Hold | None] = {}

    def on(self, info: NodeInfo) -> tuple[HeldPod, ...]:
        if is_silent(info.node) or leaving_in_time(info, self._snapshot.now):
            return ()
        held = []
        for pod in info.pods:
            if not (pod.terminating or is_daemon(pod)):
                if not (hold := self._of(pod)):
                    return ()
                held.append(HeldPod(pod, hold))
        return tuple(held)

    def _of(self, pod: Pod) -> Hold | None:
        """Follows the order of the Eviction API's own checks."""
        if pod.pending or not (budgets := tuple(budgets_of(pod, self._snapshot))):
            return None
        if len(budgets) > 1:
            return Hold(budgets, Reason.OVERLAP)
        budget, status = budgets[0], budgets[0].status
        always = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
        if not pod.ready and (always or status.current_healthy >= status.desired_healthy > 0):
            return None
        if budget.ref not in self._by_budget:
            self._by_budget[budget.ref] = self._judge(budget)
        return self._by_budget[budget.ref]

    def _judge(self, budget: DisruptionBudget) -> Hold | None:
        """None if it allows an eviction, or will once the pods that are on their way are Ready."""
        status, budgets = budget.status, (budget,)
        if budget.sync_error or not budget.observed:
            return Hold(budgets, Reason.UNCOUNTABLE if budget.sync_error else Reason.STALE)
        if status.disruptions_allowed > 0 or status.disrupted_pods:
            return None
        if not status.expected_pods:
            return Hold(budgets, Reason.UNCOUNTABLE)
        covered = pods_matching(budget.namespace, budget.spec.selector, self._snapshot)
        pods = sorted((pod for pod in covered if not pod.finished), key=lambda pod: pod.name)
        unready = [pod for pod in pods if not pod.ready]
        stuck = [pod for pod in unready if not _is_on_its_way(pod, self._snapshot)]
        if len(pods) - len(unready) > status.desired_healthy:
            return Hold(budgets, Reason.STALE)
        if len(pods) - len(stuck) > status.desired_healthy:
            return None
        if status.desired_healthy >= status.expected_pods:
            return Hold(budgets, Reason.NEEDS_ALL)
        if pending := tuple(pod for pod in stuck if pod.pending):
            return Hold(budgets, Reason.REPLACEMENT_PENDING, pending)
        return Hold(budgets, Reason.UNHEALTHY, tuple(stuck)) if stuck else Hold(budgets, Reason.PODS_MISSING)


def _is_on_its_way(pod: Pod, snapshot: Snapshot) -> bool:
    """Whether a pod that is not Ready, or its replacement, can be expected to be soon."""
    node = snapshot.nodes.get(pod.spec.node_name)
    if pod.terminating:
        return node is not None and pod in leaving_in_time(node, snapshot.now)
    age = snapshot.now - (pod.metadata.creation_timestamp or snapshot.now)
    if age >= USUAL_START:
        return False
    if node:
        statuses = pod.status.init_container_statuses + pod.status.container_statuses
        return all(each.state.waiting.reason in _STARTING for each in statuses if each.state.waiting)
    if not pod.unscheduled_condition:
        return age < USUAL_SCHEDULING
    return pod.nominated or any(event.reason in _NODE_COMING for event in snapshot.events_of(pod))
