"""What happens if nobody acts: terminating pods go, new nodes finish starting, and rebooted ones come back."""

from collections.abc import Mapping
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from bot.inventory.drainers import Drains
from bot.inventory.nodes import NODE_START, is_joining, is_startup_taint, leaving_in_time, unhealthy_condition
from bot.model.cause import HEALTH_TAINTS
from bot.model.node import Node, NodeInfo
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.simulation.budget import Budget
from bot.simulation.changes import Uncordon
from bot.simulation.cluster import Cluster
from bot.simulation.policy import ROOMIEST
from bot.simulation.run import Actor, run
from bot.simulation.waiting_pods import oldest_first, waiting_batches

REBOOT = timedelta(minutes=30)  # a node that has been cordoned for longer is not expected back
BUDGET = 300_000
_NOT_UP_YET = ("node.kubernetes.io/not-ready", "node.kubernetes.io/network-unavailable")


class NodeChange(Struct, frozen=True):
    """What is about to happen on one node."""

    leaving: tuple[Pod, ...] = ()
    passing_taints: tuple[Taint, ...] = ()  # those of a new node, which go once it is up
    returned_by: str = ""  # the program that will uncordon it


class BaselineResult(Struct, frozen=True):
    changes: Mapping[str, NodeChange]  # by node
    bindings: Mapping[str, str]  # the node that each waiting pod gets, by the pod's key


class LetTimePass(Actor, frozen=True):
    changes: Mapping[str, NodeChange]

    def start(self, cluster: Cluster) -> None:
        for name, change in self.changes.items():
            for pod in change.leaving:
                cluster.delete_pod(pod)
            node = cluster.state.nodes[name].node
            if change.passing_taints:
                taints = tuple(taint for taint in node.spec.taints if taint not in change.passing_taints)
                cluster.state.put(node := replace(node, spec=replace(node.spec, taints=taints)))
            if change.returned_by:
                Uncordon(node).start(cluster)


def simulate_baseline(snapshot: Snapshot) -> BaselineResult:
    """One run serves every workload, so that two of them never count on the same room."""
    return snapshot.derived(_if_left_alone)


def once_settled(snapshot: Snapshot) -> Snapshot:
    """The cluster once those things have happened, or as it is if that takes too long to work out."""
    if not (changes := _changes(snapshot)):
        return snapshot
    result = run(snapshot, [LetTimePass(changes)], ROOMIEST, Budget(BUDGET))
    return result.snapshot if result.at_rest else snapshot


def _changes(snapshot: Snapshot) -> dict[str, NodeChange]:
    busy = snapshot.nodes_in_change
    drains = Drains(snapshot) if any(info.node.spec.unschedulable for info in busy) else None
    return {info.name: change for info in busy if (change := _change(info, drains, snapshot)) != NodeChange()}


def _if_left_alone(snapshot: Snapshot) -> BaselineResult:
    if not (changes := _changes(snapshot)):
        return BaselineResult({}, {})
    # Pods that were placed before the budget ran out stay placed.
    return BaselineResult(changes, run(snapshot, [LetTimePass(changes)], ROOMIEST, Budget(BUDGET)).bindings)


def _change(info: NodeInfo, drains: Drains | None, snapshot: Snapshot) -> NodeChange:
    node, now = info.node, snapshot.now
    cordoned = node.cordoned_since if node.spec.unschedulable else None
    drain = drains.of(info) if drains and cordoned and now - cordoned < REBOOT else None
    returned_by = drain.drainer if drain and drain.uncordons_after else ""
    # Only a live kubelet finishes a deletion. A node that is being rebooted is not Ready for a while.
    leaving = leaving_in_time(info, now) if info.leaving and not unhealthy_condition(node, now) else ()
    passing = (
        t for t in node.spec.taints if _passes_at_start(t, node, snapshot) or (returned_by and t.key in HEALTH_TAINTS)
    )
    return NodeChange(tuple(leaving), tuple(passing), returned_by)


def _passes_at_start(taint: Taint, node: Node, snapshot: Snapshot) -> bool:
    born = node.metadata.creation_timestamp
    if born is None or snapshot.now - born >= NODE_START:
        return False
    return is_startup_taint(taint, snapshot) or (taint.key in _NOT_UP_YET and is_joining(node, snapshot.now))


class _WakeEveryPod(Actor, frozen=True):
    def start(self, cluster: Cluster) -> None:
        base = cluster.state.base
        waiting = (pod for batch in waiting_batches(base) for pod in batch.pods)
        cluster.scheduler.enqueue(oldest_first(waiting, base), followed=True)


def once_scheduled(snapshot: Snapshot) -> Snapshot:
    """The cluster once each waiting pod that fits has been placed."""
    return run(snapshot, [_WakeEveryPod()], ROOMIEST, Budget(BUDGET)).snapshot
