"""Why a PVC has no volume, whichever node its pod would get."""

from datetime import timedelta
from difflib import get_close_matches
from typing import ClassVar

from bot.diagnosis.case import Classification, Details
from bot.inventory.csi_drivers import is_registered
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Root
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.sentences import Text, joined, mention
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc, StorageClass, Volume
from bot.model.words import clipped, listed, span
from bot.scheduling.pvcs import PvcFault, UnusablePvc, pvcs_of
from bot.scheduling.static_volumes import VolumeMismatch, mismatch

PROVISIONING = timedelta(minutes=2)  # a driver that works has made the volume by then


class AboutPvc(Evidence, frozen=True):
    pvc: str

    def runbook_facts(self) -> Facts:
        return {"claim": self.pvc}


class PvcUnusable(AboutPvc, frozen=True):
    fault: PvcFault

    def describe(self) -> str:
        return f"Its claim {self.pvc} {self.fault.value}."

    def runbook_tags(self) -> tuple[str, ...]:
        return (self.fault.name.lower().replace("_", "-"),)


class AlsoUnusable(Evidence, frozen=True):
    pvc: str
    fault: PvcFault

    def describe(self) -> str:
        return f"Also, claim {self.pvc} {self.fault.value}."


class SimilarPvcs(Evidence, frozen=True):
    names: tuple[str, ...]

    def describe(self) -> str:
        return f"Did you mean {listed(self.names, joiner='or')}?"


class UnsuitableVolume(Evidence, frozen=True):
    volume: Volume
    pvc: Pvc
    misfit: VolumeMismatch

    def describe(self) -> Text:
        return joined((f"Volume {self.volume.name} ", self.reason(), "."), "")

    def reason(self) -> Text:
        volume, holder = self.volume, self.volume.spec.claim_ref
        if self.misfit is VolumeMismatch.TAKEN and holder:
            state = "released by" if volume.status.phase == "Released" else "bound to"
            return joined((f"is {state} claim", mention(Ref(Kind.PVC, holder.namespace, holder.name))))
        return {
            VolumeMismatch.SIZE: "is too small",
            VolumeMismatch.MODE: f"has volumeMode {volume.spec.volume_mode}",
            VolumeMismatch.ATTRIBUTES: "has another attributes class",
            VolumeMismatch.DELETING: "is being deleted",
            VolumeMismatch.CLASS: f"has class {volume.class_name}" if volume.class_name else "has no class",
            VolumeMismatch.PHASE: f"is {volume.status.phase or 'not available'}",
            VolumeMismatch.SELECTOR: f"does not match {self.pvc.spec.selector}",
            VolumeMismatch.ACCESS: f"allows only {', '.join(volume.spec.access_modes)}",
        }[self.misfit]


class NamedVolumeUnbound(AboutPvc, frozen=True):
    TAG: ClassVar[str] = "named-volume"
    volume: str
    exists: bool | None  # None if PersistentVolumes could not be read
    unsuitable: UnsuitableVolume | None

    def describe(self) -> Text:
        states = {True: "is not bound to it yet", False: "does not exist", None: "we could not see"}
        state = self.unsuitable.reason() if self.unsuitable else states[self.exists]
        return joined((f"Its claim {self.pvc} asks for volume {self.volume}, which ", state, "."), "")


class NoVolumeToBind(AboutPvc, frozen=True):
    TAG: ClassVar[str] = "no-volume"

    def describe(self) -> str:
        return f"Its claim {self.pvc} has found no volume to bind."


class ClassMissing(AboutPvc, frozen=True):
    TAG: ClassVar[str] = "no-class"
    storage_class: str

    def describe(self) -> str:
        return f"Its claim {self.pvc} asks for StorageClass {self.storage_class}, which does not exist."


class DefaultClassPending(AboutPvc, frozen=True):
    TAG: ClassVar[str] = "no-volume"

    def describe(self) -> str:
        return f"Its claim {self.pvc} names no StorageClass, and has not been given the default yet."


class NoDefaultClass(AboutPvc, frozen=True):
    TAG: ClassVar[str] = "no-default"

    def describe(self) -> str:
        return f"Its claim {self.pvc} names no StorageClass, and none is the default."


class ExistingClasses(Evidence, frozen=True):
    names: tuple[str, ...]

    def describe(self) -> str:
        return f"The cluster has {listed(self.names, 5) or 'no StorageClass at all'}."


class AwaitsDriver(AboutPvc, frozen=True):
    driver: str
    waited: timedelta
    failed: bool

    def describe(self) -> str:
        if self.failed:
            return f"{self.driver} could not make a volume for its claim {self.pvc}."
        return f"Its claim {self.pvc} has waited {span(self.waited)} for {self.driver} to make a volume."

    def runbook_tags(self) -> tuple[str, ...]:
        return ("driver", "ebs") if self.driver == "ebs.csi.aws.com" else ("driver",)


class PvcClass(Evidence, frozen=True):
    name: str

    def describe(self) -> str:
        return f"The claim's class is {self.name}."


class NodeChosen(Evidence, frozen=True):
    node: str

    def describe(self) -> str:
        return f"The scheduler has chosen {self.node}, and binds the pod once the volume exists."


class DriverNotRegistered(Evidence, frozen=True):
    driver: str

    def describe(self) -> str:
        return f"No CSI driver named {self.driver} is registered."


class PvcEvent(Evidence, frozen=True):
    message: str

    def describe(self) -> str:
        return f'The claim\'s event says "{clipped(self.message, 300)}".'


def classify_unusable(unusable: list[UnusablePvc], snapshot: Snapshot, namespace: str) -> Classification:
    """Classifies a pod by the first of its unusable PVCs, and mentions up to two more."""
    first, pvc = unusable[0], unusable[0].pvc
    why: tuple[Evidence, ...] = tuple(AlsoUnusable(other.name, other.fault) for other in unusable[1:3])
    if pvc and first.fault is PvcFault.UNBOUND:
        return _unbound(pvc, snapshot, why)
    if first.fault is PvcFault.MISSING and (near := get_close_matches(first.name, _unused(snapshot, namespace))):
        why = (SimilarPvcs(tuple(near)), *why)
    return Classification(
        Cause.VOLUME_UNBOUND, Outlook.NEEDS_CHANGE, (PvcUnusable(first.name, first.fault),), Details(why)
    )


def classify_provisioning(pod: Pod, snapshot: Snapshot) -> Classification | None:
    """Classifies a pod whose node is chosen and whose volume is being provisioned.

    The scheduler waits up to ten minutes for the volume, and reports nothing on the pod meanwhile.
    """
    for pvc, storage_class in pvcs_of(pod, snapshot).waiting:
        if node := pvc.metadata.annotations.selected_node:
            return _awaits_driver(pvc, storage_class, snapshot, (NodeChosen(node),))
    return None


def unsuitable_volumes(pvc: Pvc, snapshot: Snapshot) -> list[Evidence]:
    """Why the first two volumes of its class do not suit the PVC; free ones first."""
    volumes = [volume for volume in snapshot.every(Volume) if volume.class_name == (pvc.class_name or "")]
    volumes.sort(key=lambda volume: (volume.status.phase == "Bound", volume.name))
    return [UnsuitableVolume(volume, pvc, misfit) for volume in volumes[:2] if (misfit := mismatch(volume, pvc))]


def _unused(snapshot: Snapshot, namespace: str) -> list[str]:
    """The names of the namespace's PVCs that no pod mounts."""
    mounted = {
        name for pod in snapshot.objects_in(Pod, namespace).values() if pod.spec.volumes for name in pod.pvc_names
    }
    return sorted(snapshot.objects_in(Pvc, namespace).keys() - mounted)


def _unbound(pvc: Pvc, snapshot: Snapshot, also: tuple[Evidence, ...]) -> Classification:
    classes = snapshot.objects_in(StorageClass)
    storage_class, existing = classes.get(pvc.class_name or ""), ExistingClasses(tuple(sorted(classes)))
    headline: Evidence
    why: list[Evidence] = []
    if name := pvc.spec.volume_name:
        volume = snapshot.get(Volume, "", name)
        unsuitable = UnsuitableVolume(volume, pvc, misfit) if volume and (misfit := mismatch(volume, pvc)) else None
        exists = bool(volume) if volume or snapshot.sees(Kind.VOLUME) else None
        headline = NamedVolumeUnbound(pvc.name, name, exists, unsuitable)
    elif storage_class and storage_class.provisions:
        return _awaits_driver(pvc, storage_class, snapshot, also)
    elif storage_class or pvc.class_name == "" or not snapshot.sees(Kind.STORAGE_CLASS):
        headline, why = NoVolumeToBind(pvc.name), unsuitable_volumes(pvc, snapshot)
    elif pvc.class_name:
        headline, why = ClassMissing(pvc.name, pvc.class_name), [existing, *unsuitable_volumes(pvc, snapshot)]
    elif any(known.is_default for known in classes.values()):
        headline = DefaultClassPending(pvc.name)
    else:
        headline, why = NoDefaultClass(pvc.name), [existing]
    details = Details((*why, *also), _last_event(pvc, snapshot))
    return Classification(Cause.VOLUME_UNBOUND, Outlook.NEEDS_CHANGE, (headline,), details)


def _awaits_driver(
    pvc: Pvc, storage_class: StorageClass, snapshot: Snapshot, why: tuple[Evidence, ...]
) -> Classification:
    driver, events = storage_class.driver, snapshot.events_of(pvc)
    failed = any(event.reason == "ProvisioningFailed" for event in events)
    asked = next((event.since for event in events if event.reason == "ExternalProvisioning"), None)
    waited = snapshot.now - (asked or pvc.metadata.creation_timestamp or snapshot.now)
    registered = is_registered(driver, snapshot)
    # A provisioner with a slash in its name is not a CSI driver, and registers nothing.
    if not (failed or registered or "/" in driver) and snapshot.sees(Kind.CSI_DRIVER):
        why += (DriverNotRegistered(driver),)
    return Classification(
        Cause.VOLUME_UNBOUND,
        Outlook.CLEARING if registered and not failed and waited < PROVISIONING else Outlook.NEEDS_CHANGE,
        (AwaitsDriver(pvc.name, driver, waited, failed),),
        Details((PvcClass(storage_class.name), *why), _last_event(pvc, snapshot)),
        root=Root(f"driver:{driver}", f"{driver} makes no volumes"),
    )


def _last_event(pvc: Pvc, snapshot: Snapshot) -> tuple[Evidence, ...]:
    events = sorted(snapshot.events_of(pvc), key=lambda event: event.reason != "ProvisioningFailed")
    return tuple(PvcEvent(event.message) for event in events[:1])
