"""Why a volume does not attach to the pod's node, or mount there."""

import re
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.volume_in_use import VolumeHeld
from bot.diagnosis.causes.volume_limit import AttachLimitReached
from bot.diagnosis.links.agent_health import agent_faults
from bot.diagnosis.links.dead_node import many_silent, revive_or_mark
from bot.diagnosis.links.rule import LinkRule, Rules
from bot.diagnosis.links.storage import drivers
from bot.diagnosis.links.storage.provisioning_errors import grant_rights
from bot.diagnosis.reported_errors import CannotStart
from bot.inventory.claim_users import users_of
from bot.inventory.owners import revision_hash, workload_of
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.csi import Attachment
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.storage import Volume
from bot.model.words import count
from bot.model.workloads import Deployment
from bot.scheduling.pvcs import pvcs_of
from bot.signals.kubelet import KubeletFault
from bot.signals.provisioning_errors import ProvisioningError, read_provisioning_error

_UNREGISTERED = re.compile(
    r"driver name ([\w.-]{1,253}) not found in the list|does not contain driver ([\w.-]{0,252}\w)"
)
_DISK_GONE = re.compile(r"InvalidVolume\.NotFound|(?:volume|disk)[^:]{0,200} (?:does not exist|was not found)", re.I)


class HeldByOldPod(Fault, frozen=True):
    """`object` is the Deployment."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES})
    holder: str

    def say(self) -> str:
        return f"The rollout's own old pod {self.holder} holds it, and stops only once the new one is Ready."

    def remedies(self) -> tuple[Remedy, ...]:
        patch = '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'
        command = ("patch", self.object.kubectl_name, "-n", self.object.namespace, "-p", patch)
        note = "It is down from then until the new pod is Ready, now and in every later rollout."
        return (Remedy("Set the strategy to Recreate, so that the old pod stops first", (command,), note),)


class ReplicasShareDisk(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES})
    replicas: int

    def say(self) -> str:
        return f"Its {self.replicas} replicas all mount one claim, which cannot be shared like that."

    def remedies(self) -> tuple[Remedy, ...]:
        return (
            Remedy("Give each replica its own claim (a StatefulSet), or move the data to a ReadWriteMany volume"),
            Remedy("Or run one replica, with the Recreate strategy"),
        )


class HeldByLostNode(Fault, frozen=True):
    """`object` is the node."""

    def say(self) -> str:
        return f"That node, {self.object.name}, is not Ready, so it cannot let the volume go."

    def remedies(self) -> tuple[Remedy, ...]:
        return revive_or_mark(self.object.name)


class StaleAttachment(Fault, frozen=True):
    node: str
    node_gone: bool
    detach_fails: bool

    def say(self) -> str:
        where = "which is gone" if self.node_gone else "where no pod uses it"
        error = " Detaching it fails." if self.detach_fails else ""
        return f"A VolumeAttachment still ties it to {self.node}, {where}.{error}"

    def remedies(self) -> tuple[Remedy, ...]:
        note = "First make sure that the machine is off or has unmounted the disk: two writers corrupt it."
        if self.detach_fails:
            show = ("describe", "volumeattachment", self.object.name)
            return (Remedy(f"Mend its error, or detach the disk from {self.node} by hand", (show,), note),)
        delete = ("delete", "volumeattachment", self.object.name)
        return (Remedy("Delete the stale VolumeAttachment, so that the driver detaches the disk", (delete,), note),)


class AttachDenied(Fault, frozen=True):
    driver: str

    def say(self) -> str:
        return f"The controller of {self.driver} lacks the credentials or the right to attach {self.object.name}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(grant_rights(self.driver), note="An encrypted disk also needs the right to use its key."),)


class DiskGone(Fault, frozen=True):
    def say(self) -> str:
        return f"The provider finds no disk behind volume {self.object.name}."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Check the disk's id, region and account. If it was deleted, restore a snapshot into a new volume"
        return (Remedy(action, (("describe", "pv", self.object.name),)),)


class LeftoverAttachments(Link, frozen=True):
    number: int

    def say(self) -> str:
        return f"{self.object.name} has {count(self.number, 'VolumeAttachment')} that no pod there uses."


def _attachments_by_volume(snapshot: Snapshot) -> dict[str, list[Attachment]]:
    found: dict[str, list[Attachment]] = {}
    for attachment in snapshot.every(Attachment):
        found.setdefault(attachment.spec.source.persistent_volume_name, []).append(attachment)
    return found


def _own_holder(holder: Pod, case: Case) -> Link | None:
    owner = case.owner
    if not isinstance(owner, Deployment) or holder.terminating or workload_of(holder, case.snapshot) != case.workload:
        return None
    if owner.desired > 1:
        return ReplicasShareDisk(owner.ref, owner.desired)
    rolling = revision_hash(holder) != revision_hash(case.pod) and owner.spec.strategy.type != "Recreate"
    return HeldByOldPod(owner.ref, holder.name) if rolling else None


def _holders(volumes: list[Volume], case: Case) -> list[Pod]:
    """The pods on other nodes that use these volumes, or any of the pod's claims if no volume was read."""
    claims = {volume.spec.claim_ref.name for volume in volumes if volume.spec.claim_ref} or set(case.pod.pvc_names)
    pods = users_of(claims, case.namespace, case.snapshot)
    elsewhere = (pod for pod in pods if pod.holds_room and pod.spec.node_name != case.pod.spec.node_name)
    return sorted(elsewhere, key=lambda pod: pod.pending)


def _attached_elsewhere(volumes: list[Volume], case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    if holders := _holders(volumes, case):
        node = snapshot.nodes.get(holders[0].spec.node_name)
        ready = node.node.status.condition("Ready") if node else None
        if node and ready and ready.status == "Unknown":
            yield many_silent(node.node.ref, snapshot) or HeldByLostNode(node.node.ref)
        elif link := _own_holder(holders[0], case):
            yield link
        return
    for volume in volumes if snapshot.sees(Kind.POD) else ():
        for attachment in snapshot.derived(_attachments_by_volume).get(volume.name, ()):
            if (name := attachment.spec.node_name) == case.pod.spec.node_name:
                continue
            attachers = drivers.controllers(attachment.spec.attacher, snapshot, "attacher")
            gone, error = snapshot.sees(Kind.NODE) and name not in snapshot.nodes, attachment.status.detach_error
            stale = StaleAttachment(attachment.ref, name, gone, error is not None)
            yield from list(agent_faults("the volume driver's controller", attachers, snapshot)) or [stale]
            return


def _cannot_mount(found: CannotStart, case: Case) -> Iterator[Link]:
    error, snapshot = found.error, case.snapshot
    if error.cause is not Cause.VOLUME_MOUNT or case.outlook is Outlook.CLEARING:
        return
    volumes = [volume for _, volume in pvcs_of(case.pod, snapshot).bound]
    volumes = [volume for volume in volumes if volume.name == error.subject] or volumes
    node = snapshot.nodes.get(case.pod.spec.node_name)
    if error.fault is KubeletFault.MULTI_ATTACH:
        yield from _attached_elsewhere([v for v in volumes if "ReadWriteMany" not in v.spec.access_modes], case)
    elif node and (named := _UNREGISTERED.search(error.text)):
        yield from drivers.plugin_faults(named[1] or named[2], node, snapshot, known_absent=True)
    elif node and error.fault is KubeletFault.OTHER and volumes and (handle := volumes[0].handle):
        volume, driver = volumes[0], handle[0]
        attaching = "attachvolume" in error.text.lower()
        if attaching and read_provisioning_error(error.text) in (
            ProvisioningError.RIGHTS,
            ProvisioningError.CREDENTIALS,
        ):
            yield AttachDenied(volume.ref, driver)
        elif attaching and _DISK_GONE.search(error.text):
            yield DiskGone(volume.ref)
        elif volume.name == error.subject or error.is_backoff_or_timeout:
            attachers = drivers.controllers(driver, snapshot, "attacher") if attaching else []
            faults = list(agent_faults("the volume driver's controller", attachers, snapshot))
            yield from faults or drivers.plugin_faults(driver, node, snapshot)


def _held(found: VolumeHeld, case: Case) -> Iterator[Link]:
    holder = case.snapshot.get(Pod, found.holder.namespace, found.holder.name)
    if holder and (link := _own_holder(holder, case)):
        yield link


def _at_limit(found: AttachLimitReached, case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    if not (node := snapshot.nodes.get(found.nodes.closest)) or not snapshot.sees(Kind.PVC):
        return
    used = {volume.name for pod in node.pods_with_volumes for _, volume in pvcs_of(pod, snapshot).bound}
    own = (a for a in snapshot.objects_in(Attachment, node.name).values() if a.spec.attacher == found.driver)
    if unused := sum(attachment.spec.source.persistent_volume_name not in used for attachment in own):
        yield LeftoverAttachments(node.node.ref, unused)


RULES: Rules = (
    LinkRule(CannotStart, _cannot_mount),
    LinkRule(VolumeHeld, _held),
    LinkRule(AttachLimitReached, _at_limit),
)
