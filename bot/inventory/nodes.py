"""What can be said of one node: its health, its cordon and its taints."""

import re
from datetime import datetime, timedelta

from bot.inventory.drainers import drainer_of_taint
from bot.model.autoscalers import NodePool
from bot.model.cause import CORDON_TAINT, HEALTH_TAINTS
from bot.model.evidence import Evidence
from bot.model.kinds import Kind
from bot.model.meta import Condition
from bot.model.node import Node, NodeInfo
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.words import count, span

OVERDUE = timedelta(minutes=2)  # past its grace period by this much, a terminating pod is stuck
NODE_START = timedelta(minutes=10)
FIRST_REPORT = timedelta(seconds=15)
FARGATE_TAINT = "eks.amazonaws.com/compute-type"
CONTROL_PLANE_TAINTS = frozenset(
    f"node-role.kubernetes.io/{role}" for role in ("control-plane", "controlplane", "master", "etcd")
)
_DAEMON_OWNERS = frozenset({Kind.DAEMON_SET, Kind.NODE})
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
# Agents name the taint that they remove once they run in much the same way: cni.istio.io/not-ready.
_STARTUP_KEY = re.compile(r"(not-?ready|uninitiali[sz]ed|unregistered|initiali[sz]ing|start-?up|^NodeReadiness)$")
# What node-problem-detector and EKS's monitoring agent report of a node that can still be Ready.
_PROBLEMS = {
    **dict.fromkeys(("KernelDeadlock", "ReadonlyFilesystem", "VMEventScheduled", "DrainScheduled"), "True"),
    **dict.fromkeys(("KernelReady", "ContainerRuntimeReady", "NetworkingReady", "StorageReady"), "False"),
    "AcceleratedHardwareReady": "False",
}
_RESERVED_TAINTS = (*CONTROL_PLANE_TAINTS, FARGATE_TAINT, "CriticalAddonsOnly")
_SYSTEM_PREFIXES = (
    "node.kubernetes.io/",
    "remediator.kubernetes.azure.com/",
    "karpenter.sh/",
    "status-taint.cluster-autoscaler.",
    "DeletionCandidate",
)
_STARTUP_PREFIXES = (
    *("readiness.k8s.io/", "nidhogg.uswitch.com/"),
    *("startup-taint.cluster-autoscaler.", "ignore-taint.cluster-autoscaler."),
)


class UnhealthyCondition(Evidence, frozen=True):
    condition: str  # Ready, a pressure, or the key of a health taint
    status: str = ""  # empty for a taint, or for a node that has never reported
    lasted: timedelta | None = None

    def describe(self) -> str:
        if self.condition == "Ready":
            state = "NotReady" if self.status == "False" else "silent"
        else:
            state = f"{'under' if self.status else 'tainted'} {self.condition}"
        return state if self.lasted is None else f"{state} for {span(self.lasted)}"


class Cordon(Evidence, frozen=True):
    age: timedelta | None
    managers: tuple[str, ...]
    pods_left: int

    def describe(self) -> str:
        when = "at an unknown time" if self.age is None else f"{span(self.age)} ago"
        load = f"{count(self.pods_left, 'pod')} still on it" if self.pods_left else "emptied"
        return f"cordoned {when} by {' and '.join(self.managers) or 'an unknown program'}, {load}"


def unhealthy_condition(node: Node, now: datetime) -> UnhealthyCondition | None:
    ready = node.status.condition("Ready")
    if ready is None:
        return UnhealthyCondition("Ready")
    pressures = (c for c in node.status.conditions if c.type in _PRESSURES and c.status == "True")
    if bad := ready if ready.status != "True" else next(pressures, None):
        since = bad.last_transition_time
        return UnhealthyCondition(bad.type, bad.status, now - since if since else None)
    return next((UnhealthyCondition(taint.key) for taint in node.spec.taints if taint.key in HEALTH_TAINTS), None)


def is_control_plane(node: Node) -> bool:
    return not CONTROL_PLANE_TAINTS.isdisjoint(node.labels)  # its role labels have the same keys


def is_daemon(pod: Pod) -> bool:
    """Such a pod is on every node, and a drain leaves it."""
    owner = pod.controller
    return owner is not None and owner.kind in _DAEMON_OWNERS and owner.known in _DAEMON_OWNERS  # the first is quicker


def cordon_of(info: NodeInfo, now: datetime) -> Cordon:
    since, managers = info.node.cordoned_since, tuple(entry.manager for entry in info.node.cordon_managers)
    return Cordon(now - since if since else None, managers, sum(not is_daemon(pod) for pod in info.pods))


def reported_problem(node: Node) -> Condition | None:
    """A condition that says the node is faulty or about to go, though Kubernetes does not act on it."""
    return next((c for c in node.status.conditions if _PROBLEMS.get(c.type) == c.status), None)


def is_startup_taint(taint: Taint, snapshot: Snapshot | None = None) -> bool:
    """Whether an agent removes it once the node is set up. A NodePool can declare any key to be one."""
    if taint.key in HEALTH_TAINTS:
        return False
    if _STARTUP_KEY.search(taint.key) or taint.key.startswith(_STARTUP_PREFIXES):
        return True
    pools = snapshot.every(NodePool) if snapshot else ()
    return any(taint.key == declared.key for pool in pools for declared in pool.spec.template.spec.startup_taints)


def is_reserved(taint: Taint) -> bool:
    """Whether it belongs to Kubernetes, a cloud or an autoscaler, and so is never for a workload to tolerate."""
    return taint.key in _RESERVED_TAINTS or taint.key.startswith(_SYSTEM_PREFIXES)


def is_dedicated(taint: Taint, snapshot: Snapshot) -> bool:
    """Whether the taint keeps the node for other pods, and is not a state that the node is passing through."""
    if taint.key == CORDON_TAINT or taint.key in HEALTH_TAINTS or is_startup_taint(taint, snapshot):
        return False
    return not drainer_of_taint(taint.key, taint.value, snapshot)


def has_temporary_taint(node: Node, snapshot: Snapshot) -> bool:
    """Whether a drainer or an agent has tainted it. A plain copy of the node would keep that taint."""
    own = (taint for taint in node.spec.taints if not taint.key.startswith("node.kubernetes.io/"))
    return any(taint.filters and not is_dedicated(taint, snapshot) for taint in own)


def leaving_in_time(node: NodeInfo, now: datetime) -> list[Pod]:
    """Its terminating pods, but for those that are stuck."""
    due = now - OVERDUE
    return [pod for pod in node.leaving if (pod.metadata.deletion_timestamp or due) > due]


def is_joining(node: Node, now: datetime) -> bool:
    """Whether it is new, and has not been Ready yet."""
    born, ready = node.metadata.creation_timestamp, node.status.condition("Ready")
    if born is None or now - born >= NODE_START:
        return False
    # A node that has been Ready and failed has a later transition than one that has not got there yet.
    changed = ready.last_transition_time if ready else None
    return changed is not None and changed - born < FIRST_REPORT
