"""Detects that a program is draining or removing a node, from the taints, labels and annotations that it sets."""

import re
from collections.abc import Iterator

from msgspec import Struct

from bot.config import DrainMark
from bot.model.node import Node, NodeInfo
from bot.model.snapshot import Snapshot
from bot.model.words import count
from bot.model.workloads import DaemonSet, Job

_EXCLUDE_FROM_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"
_MCO = "machineconfiguration.openshift.io/"
_UPGRADE_JOB = "upgrade.cattle.io/node"
_LOCK_HOLDER = re.compile(r'"nodeID"\s*:\s*"([^"]+)"')
_TERMINATION = ("spot-itn", "scheduled-maintenance", "asg-lifecycle-termination", "rebalance-recommendation")

_GPU_UPGRADE = "nvidia.com/gpu-driver-upgrade-state"
_GPU_UPGRADE_STATES = (
    *("cordon-required", "wait-for-jobs-required", "pod-deletion-required", "drain-required"),
    *("pod-restart-required", "validation-required", "upgrade-failed"),
)
_FLATCAR_REBOOT = "flatcar-linux-update.v1.flatcar-linux.net/reboot-in-progress"
# These cordon a node only just before it is terminated. By default their only trace is their name in managedFields.
_TERMINATORS = re.compile("(aws-)?node-termination-handler|karpenter")
_KURED = DrainMark("kured", annotation="weave.works/kured-reboot-in-progress")
MARKS = (
    DrainMark("Cluster Autoscaler", taint="ToBeDeletedByClusterAutoscaler"),
    DrainMark("Karpenter", taint="karpenter.sh/disrupted"),
    DrainMark("Karpenter", taint="karpenter.sh/disruption"),
    DrainMark("Karpenter", label=_EXCLUDE_FROM_BALANCERS, value="karpenter"),
    *(DrainMark("aws-node-termination-handler", taint=f"aws-node-termination-handler/{why}") for why in _TERMINATION),
    DrainMark("aws-node-termination-handler", label=_EXCLUDE_FROM_BALANCERS, value="aws-node-termination-handler"),
    DrainMark("aws-node-termination-handler", label="aws-node-termination-handler/action"),
    DrainMark("medik8s", taint="medik8s.io/drain"),
    *(DrainMark("NVIDIA's GPU Operator", label=_GPU_UPGRADE, value=state) for state in _GPU_UPGRADE_STATES),
    DrainMark("Flatcar's updater", annotation=_FLATCAR_REBOOT, value="true"),
    DrainMark("An EKS node group update", taint="eks.amazonaws.com/nodegroup", value="unschedulable"),
    DrainMark("GKE host maintenance", taint="cloud.google.com/impending-node-termination"),
    DrainMark("GKE host maintenance", label="cloud.google.com/active-node-maintenance"),
    DrainMark("An AKS upgrade", label="kubernetes.azure.com/upgrade-status", value="Quarantined"),
    _KURED,
    DrainMark("Cluster API", taint="node.cluster.x-k8s.io/outdated-revision"),
    DrainMark("kOps", taint="kops.k8s.io/scheduled-for-update"),
    # kubeadm puts this label on control-plane nodes permanently, but with no value.
    DrainMark("A node group update", label=_EXCLUDE_FROM_BALANCERS, value="true"),
)
_MCO_PAIRS = (("currentConfig", "desiredConfig"), ("lastAppliedDrain", "desiredDrain"))
MARK_ANNOTATIONS = frozenset(
    {mark.annotation for mark in MARKS if mark.annotation}
    | {_MCO + key for key in ("state", *_MCO_PAIRS[0], *_MCO_PAIRS[1])}
)
_MCO_NAME, _UPGRADER = "OpenShift's Machine Config Operator", "system-upgrade-controller"


class ActiveDrain(Struct, frozen=True):
    drainer: str
    sign: str  # how we know, such as "taint karpenter.sh/disrupted"

    uncordons_after: bool = False  # it reboots the node and gives it back, where most drainers remove it


class Drains:
    """Finds the drain in progress on a node. Build it once for a snapshot, as it scans DaemonSets and Jobs."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._marks = (*snapshot.site.drain_marks, *MARKS)
        self._keys = {key for mark in self._marks for key in (mark.taint, mark.label, mark.annotation)}
        self._from_other_objects = dict(_marks_on_other_objects(snapshot))

    def of(self, info: NodeInfo) -> ActiveDrain | None:
        node = info.node
        keys = {*node.labels, *node.metadata.annotations, *[taint.key for taint in node.spec.taints]}
        for mark in () if keys.isdisjoint(self._keys) else self._marks:
            if sign := _describe_mark(mark, node):
                return ActiveDrain(mark.name, sign, uncordons_after=mark is _KURED)
        if drain := self._from_other_objects.get(node.name) or _machine_config(node):
            return drain
        for entry in node.cordon_managers if node.spec.unschedulable else ():
            if _TERMINATORS.fullmatch(entry.manager):
                return ActiveDrain(entry.manager, "it cordons only nodes that are about to go")
        if any(_UPGRADE_JOB in pod.labels for pod in info.pods):
            return ActiveDrain(_UPGRADER, "its upgrade pod", uncordons_after=True)
        if node.terminating:
            return ActiveDrain("Something", "the node is being deleted")
        return (
            ActiveDrain("Something", f"{count(len(info.leaving), 'pod')} still terminating") if info.leaving else None
        )


def drainer_of_taint(key: str, value: str, snapshot: Snapshot) -> str:
    marks = (*snapshot.site.drain_marks, *MARKS)
    return next((mark.name for mark in marks if mark.taint == key and mark.value in (None, value)), "")


def _describe_mark(mark: DrainMark, node: Node) -> str:
    """The mark as "taint KEY", "label KEY" or "annotation KEY", or "" if the node does not have it."""
    taints = {taint.key: taint.value for taint in node.spec.taints}
    for what, key, held in (
        ("taint", mark.taint, taints),
        ("label", mark.label, node.labels),
        ("annotation", mark.annotation, node.metadata.annotations),
    ):
        if key in held and mark.value in (None, held[key]):
            return f"{what} {key}"
    return ""


def _machine_config(node: Node) -> ActiveDrain | None:
    annotations = node.metadata.annotations
    if annotations.get(f"{_MCO}state", "Done") != "Done":
        return ActiveDrain(_MCO_NAME, "its state is not Done", uncordons_after=True)
    for current, desired in _MCO_PAIRS:
        if _MCO + desired in annotations and annotations.get(_MCO + current) != annotations[_MCO + desired]:
            return ActiveDrain(_MCO_NAME, f"its {desired} is not yet applied", uncordons_after=True)
    return None


def _marks_on_other_objects(snapshot: Snapshot) -> Iterator[tuple[str, ActiveDrain]]:
    for daemon_set in snapshot.every(DaemonSet):
        for node in _LOCK_HOLDER.findall(daemon_set.metadata.annotations.kured_lock):
            yield node, ActiveDrain("kured", "it holds the reboot lock", uncordons_after=True)
    for job in snapshot.every(Job):
        if _UPGRADE_JOB in job.labels and job.desired:
            yield job.labels[_UPGRADE_JOB], ActiveDrain(_UPGRADER, "its upgrade Job", uncordons_after=True)
