"""No node comes because the autoscaler itself does not run."""

from collections.abc import Iterator
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.autoscaling import newest_event
from bot.diagnosis.case import Case
from bot.diagnosis.links.agent_health import agent_faults
from bot.diagnosis.links.autoscalers.scope import STOPGAPS, has_waited, suitable_pools, wants_a_node
from bot.inventory.agents import find_autoscalers
from bot.inventory.clouds import Cloud, cloud_of, has_auto_mode
from bot.model.autoscalers import NODE_POOL_LABEL, STATUS_MAP, AutoscalerStatus
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot

KARPENTER = r"(^|[-/])karpenter(/controller)?$"
CLUSTER_AUTOSCALER = r"(^|[-/])cluster-autoscaler$"
_EXPENDABLE = -10
_SILENCE = timedelta(minutes=10)  # both repeat their events more often than this


class KarpenterHasNoNodeOfItsOwn(Fault, frozen=True):
    def say(self) -> str:
        return "This is Karpenter itself, which cannot run on nodes that it launches, and there are no others."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Give Karpenter a small node group of its own, or a Fargate profile"
        return (Remedy(action, note="Its replicas want a node each. On its own nodes it could remove itself."),)


class AutoscalerAbsent(Fault, frozen=True):
    name: str
    trace: str

    def say(self) -> str:
        return f"The cluster has {self.trace}, but we find no {self.name} pod to add a node."

    def remedies(self) -> tuple[Remedy, ...]:
        look = (("get", "deployments", "--all-namespaces"),)
        return (Remedy(f"Install {self.name} again, unless it runs outside this cluster", look),)


class AutoscalerSilent(Fault, frozen=True):
    """A working autoscaler answers every pod that it sees, if only to refuse it."""

    OUTLOOK: ClassVar[Outlook | None] = None
    RULES_OUT: ClassVar[frozenset[FixKind]] = STOPGAPS
    name: str

    def say(self) -> str:
        return f"{self.name} runs, but has said nothing about this pod."

    def remedies(self) -> tuple[Remedy, ...]:
        logs = ("logs", self.object.kubectl_name, "-n", self.object.namespace, "--all-containers", "--tail=100")
        note = (
            "Look for a denied call, to Kubernetes or to the cloud, and for a version that does not suit the cluster."
        )
        return (Remedy(f"Read the log of {self.name} to see why it adds no node", (logs,), note),)


def silent(case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    if not wants_a_node(case) or case.outlook is not Outlook.NEEDS_ROOM or not has_waited(case):
        return
    # Cluster Autoscaler ignores pods of very low priority on purpose.
    if not snapshot.sees(Kind.EVENT) or newest_event(case.pods, snapshot) or case.pod.spec.priority < _EXPENDABLE:
        return
    for name, pattern in (("Karpenter", KARPENTER), ("Cluster Autoscaler", CLUSTER_AUTOSCALER)):
        for agent in find_autoscalers(snapshot, pattern):
            if agent.workload != case.workload and any(pod.ready for pod in agent.pods):
                yield AutoscalerSilent(agent.workload, name)
                return


def unhealthy(case: Case) -> Iterator[Link]:
    if not wants_a_node(case):
        return
    snapshot = case.snapshot
    karpenter = find_autoscalers(snapshot, KARPENTER)
    if any(agent.workload == case.workload for agent in karpenter):
        no_others = all(NODE_POOL_LABEL in node.labels for node in snapshot.nodes.values())
        if no_others and case.cause in (Cause.NO_NODES, Cause.NODE_AFFINITY):
            yield KarpenterHasNoNodeOfItsOwn(case.workload)
        return
    if not _is_unanswered(case):
        return
    needs_room = case.outlook is Outlook.NEEDS_ROOM
    if karpenter and not has_auto_mode(snapshot):
        if suitable_pools(case) or (needs_room and not snapshot.objects.get(Kind.NODE_POOL)):
            yield from agent_faults("the autoscaler", karpenter, snapshot)
    elif needs_room:
        others = [agent for agent in find_autoscalers(snapshot, CLUSTER_AUTOSCALER) if agent.workload != case.workload]
        yield from agent_faults("the autoscaler", others, snapshot)


def absent(case: Case) -> Iterator[Link]:
    """Only on EKS outside Auto Mode: other clouds run their autoscaler out of sight."""
    snapshot = case.snapshot
    if not wants_a_node(case) or case.outlook is not Outlook.NEEDS_ROOM or case.classification.autoscaler:
        return
    sees_all = snapshot.sees(Kind.POD) and snapshot.sees(Kind.EVENT) and snapshot.objects_in(Pod, "kube-system")
    if not sees_all or not has_waited(case) or snapshot.derived(_has_autoscaler_pod):
        return
    pools = [
        pool for pool in suitable_pools(case) if pool.spec.template.spec.node_class_ref.kind == Kind.EC2_NODE_CLASS
    ]
    if pools:
        yield AutoscalerAbsent(pools[0].ref, "Karpenter", "NodePools")
    elif cloud_of(snapshot) is Cloud.EKS and snapshot.get(AutoscalerStatus, STATUS_MAP.namespace, STATUS_MAP.name):
        yield AutoscalerAbsent(case.workload, "Cluster Autoscaler", "an autoscaler's status ConfigMap")


def _is_unanswered(case: Case) -> bool:
    event = newest_event(case.pods, case.snapshot)
    return has_waited(case) and (event is None or case.snapshot.now - event.at > _SILENCE)


def _has_autoscaler_pod(snapshot: Snapshot) -> bool:
    buckets = snapshot.objects.get(Kind.POD, {}).values()
    return any("karpenter" in name or "cluster-autoscaler" in name for bucket in buckets for name in bucket)
