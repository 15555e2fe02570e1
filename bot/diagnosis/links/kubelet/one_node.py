"""An error that is the node's or a server's, and not the template's."""

from collections.abc import Iterator
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.kubelet.siblings import nodes_of, ready_siblings, running_image
from bot.diagnosis.reported_errors import CannotStart
from bot.inventory.owners import pods_of, revision_before
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.words import listed
from bot.signals.error_details import ErrorDetail
from bot.signals.images import ImageName
from bot.signals.kubelet import KubeletError, KubeletFault

SAME_TIME = timedelta(minutes=2)
_NO_ROLL_BACK = frozenset({FixKind.ROLL_BACK})
_D = ErrorDetail
# What a node has or lacks, whenever its siblings started.
_OF_ITS_SET_UP = (_D.NO_MOUNT_HELPER, _D.HOST_PATH, _D.CGROUP_DRIVER, _D.SYSCTL, _D.SECURITY_PROFILE, _D.DISK_FULL)
_OF_THE_REGISTRY = (_D.CERTIFICATE_UNTRUSTED, _D.CERTIFICATE_INVALID, _D.PLAIN_HTTP, _D.PROXY, _D.DNS)
# What may as well have broken everywhere since they started.
_OF_ITS_STATE = (*_OF_THE_REGISTRY, _D.DAMAGED_LAYER, _D.CGROUP, _D.NAME_RESERVED, _D.INIT_DIED)


class OnlyOnThisNode(Fault, frozen=True):
    """It has no remedies, as the runbook's advice on the error says what to mend there."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = _NO_ROLL_BACK
    working: tuple[str, ...]

    def say(self) -> str:
        return f"The same pod runs on {listed(self.working, 2)}, and fails only on {self.object.name}."


class RuntimeFailsOnThisNode(OnlyOnThisNode, frozen=True):
    movable: Ref | None  # the pod, if its controller would put a new one elsewhere

    def remedies(self) -> tuple[Remedy, ...]:
        node, pod = self.object.name, self.movable
        look = Remedy(f"Check the container runtime and the kubelet on {node}", (("describe", "node", node),))
        if not pod:
            return (look,)
        commands = (("cordon", node), ("delete", "pod", pod.name, "-n", pod.namespace))
        note = "The node takes no new pods until it is uncordoned, and the new pod needs room elsewhere."
        return look, Remedy("Meanwhile, move the pod to another node", commands, note, (pod,))


class ImageOnOtherNodes(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = _NO_ROLL_BACK
    working: tuple[str, ...]

    def say(self) -> str:
        return f"The image is on {listed(self.working, 2)}, but not on {self.object.name}."


class SandboxImage(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = _NO_ROLL_BACK

    def say(self) -> str:
        return f"It is the sandbox image of {self.object.name}, which every new pod there needs."


class SameImageBefore(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = _NO_ROLL_BACK
    revision: int

    def say(self) -> str:
        return f"Revision {self.revision} has the same image, so the rollout is not at fault."


def follow(failure: CannotStart, case: Case) -> Iterator[Link]:
    error, node = failure.error, case.snapshot.nodes.get(case.pod.spec.node_name)
    if not node or case.outlook is Outlook.CLEARING:
        return
    unexplained = error.fault is KubeletFault.RUNTIME and not error.detail
    if error.is_of_the_sandbox_image:
        yield SandboxImage(node.node.ref)
    elif error.fault is KubeletFault.IMAGE_NEVER_PULL:
        if working := tuple(name for name in nodes_of(running_image(case, error.subject)) if name != node.name):
            yield ImageOnOtherNodes(node.node.ref, working)
    elif (unexplained or _may_be_the_nodes(error)) and (working := _working_nodes(error, case)):
        if unexplained:
            replaced = case.workload.known is Kind.DEPLOYMENT and not case.pod.pvc_names
            yield RuntimeFailsOnThisNode(node.node.ref, working, case.pod.ref if replaced else None)
        else:
            yield OnlyOnThisNode(node.node.ref, working)
    elif error.cause is Cause.IMAGE_PULL and _may_be_the_nodes(error):
        yield from _same_image_before(failure, case)


def _may_be_the_nodes(error: KubeletError) -> bool:
    return error.fault is KubeletFault.IMAGE_NO_ROUTE or error.detail in (*_OF_ITS_SET_UP, *_OF_ITS_STATE)


def _working_nodes(error: KubeletError, case: Case) -> tuple[str, ...]:
    """The nodes where a sibling started in the same conditions. None if one waits elsewhere too, or runs here."""
    here, siblings = case.pod.spec.node_name, ready_siblings(case)
    waits_elsewhere = (p.pending and p.spec.node_name not in ("", here) for p in pods_of(case.workload, case.snapshot))
    if here in nodes_of(siblings) or any(waits_elsewhere):
        return ()
    return nodes_of([pod for pod in siblings if error.detail in _OF_ITS_SET_UP or _as_new(pod, case.pod)])


def _as_new(sibling: Pod, pod: Pod) -> bool:
    theirs, ours = sibling.metadata.creation_timestamp, pod.metadata.creation_timestamp
    return bool(theirs and ours and theirs >= ours - SAME_TIME)


def _same_image_before(failure: CannotStart, case: Case) -> Iterator[Link]:
    before = revision_before(case.pod, case.owner, case.snapshot) if case.owner else None
    old = before.template.spec.container_named(failure.container) if before else None
    if before and old and ImageName.parse(old.image) == ImageName.parse(failure.error.subject):
        yield SameImageBefore(case.workload, before.number)
