"""Pods on a node that has stopped answering, and that their controller has not replaced."""

from collections import Counter

from bot.inventory.nodes import is_daemon
from bot.inventory.owners import owner_of, workload_of
from bot.model.kinds import Kind, Ref
from bot.model.node import Node, NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.workloads import ReplicaSet

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


def is_silent(node: Node) -> bool:
    """A kubelet that reports NotReady still finishes deletions. One that does not report at all cannot."""
    ready = node.status.condition("Ready")
    return ready is not None and ready.status == "Unknown"


def is_dead(node: NodeInfo) -> bool:
    """Silent, and tainted for it."""
    return node.tainted_or_cordoned and is_silent(node.node)


def silent_nodes(snapshot: Snapshot) -> list[NodeInfo]:
    return [info for info in snapshot.tainted_or_cordoned if is_dead(info)]


def is_replaced_on_eviction(pod: Pod) -> bool:
    """These controllers do not wait until a terminating pod has gone."""
    return pod.controller is not None and pod.controller.known in (Kind.REPLICA_SET, Kind.JOB)


def is_stranded(pod: Pod, snapshot: Snapshot) -> bool:
    node = snapshot.nodes.get(pod.spec.node_name)
    return node is not None and is_dead(node) and _is_missed(pod)


def _is_missed(pod: Pod) -> bool:
    """Whether a controller is short of this pod, given that its node is dead."""
    if pod.pending or pod.finished:
        return False
    return bool(pod.controller) and not is_daemon(pod) and not (pod.terminating and is_replaced_on_eviction(pod))


def is_waiting(pod: Pod, snapshot: Snapshot) -> bool:
    return pod.pending or is_stranded(pod, snapshot)


def waiting_in(snapshot: Snapshot, namespace: str) -> list[Pod]:
    """The Pending and the stranded pods of a namespace, or of all if it is ""."""
    stranded = (pod for pod in snapshot.derived(_stranded) if namespace in ("", pod.namespace))
    return [*snapshot.pending_in(namespace), *stranded]


def _stranded(snapshot: Snapshot) -> list[Pod]:
    return [pod for info in silent_nodes(snapshot) for pod in info.pods if _is_missed(pod)]


def replicas_of(workload: Ref, snapshot: Snapshot) -> tuple[int | None, int | None]:
    """How many pods it wants, and how many are Ready, less those on a dead node that its status still counts.

    An owner that we do not read, such as a Rollout, is counted by its ReplicaSets.
    """
    if owner := owner_of(workload, snapshot):
        desired, ready = owner.desired, owner.serving
    elif not workload.known and (sets := snapshot.derived(_active_replica_sets, workload.namespace).get(workload)):
        newest = max(sets, key=lambda each: each.metadata.creation_timestamp or snapshot.now)
        noted = newest.metadata.annotations.rollout_replicas
        desired = int(noted) if noted.isdecimal() and len(noted) < 10 else max(each.desired for each in sets)
        ready = sum(each.serving for each in sets)
    else:
        return None, None
    return desired, max(0, ready - snapshot.derived(_still_counted)[workload])


def _active_replica_sets(namespace: str, snapshot: Snapshot) -> dict[Ref, list[ReplicaSet]]:
    found: dict[Ref, list[ReplicaSet]] = {}
    for each in snapshot.objects_in(ReplicaSet, namespace).values() if snapshot.sees(Kind.REPLICA_SET) else ():
        if each.desired and (owner := each.controller_ref):
            found.setdefault(owner, []).append(each)
    return found


def _still_counted(snapshot: Snapshot) -> Counter[Ref]:
    return Counter(workload_of(pod, snapshot) for pod in snapshot.derived(_stranded) if pod.status.holds("Ready"))
