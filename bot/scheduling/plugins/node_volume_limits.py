"""A node can attach only a limited number of volumes for each CSI driver, and none if it lacks the driver."""

from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

from bot.model.cause import Cause
from bot.model.csi import Attachment, CsiDriver, CsiNode
from bot.model.evidence import Blocker
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc, StorageClass, Volume
from bot.scheduling.framework import Blockers, Check, Plugin, Trait

Handle = tuple[str, str]  # driver, volume
LEFTOVER_ATTACHMENTS_COUNT = (1, 32)  # from here on, a VolumeAttachment counts even if no pod uses it
DRIVERS_CAN_INSIST = (1, 37)  # from here on, preventPodSchedulingIfMissing is on by default


class OverLimit(Blocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.VOLUME_LIMIT
    driver: str
    attached: int
    wanted: int
    limit: int

    def describe(self) -> str:
        return f"{self.attached} of {self.limit} {self.driver} volumes attached, and it needs {self.wanted}"


class DriverMissing(Blocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.VOLUME_DRIVER
    driver: str

    def describe(self) -> str:
        return f"lacks the volume driver {self.driver}"


def prepare(pod: Pod, snapshot: Snapshot) -> Check | None:
    wanted = set(_handles(pod, snapshot))
    csi_nodes = snapshot.objects_in(CsiNode)
    required = required_drivers(pod, snapshot) if wanted else []
    if not (wanted and (csi_nodes or required)):
        return None

    def check(node: NodeInfo) -> Blockers:
        if required and (missing := [DriverMissing(each) for each in required if _lacks(node.name, each, snapshot)]):
            return tuple(missing)
        limits = csi_nodes[node.name].limits if node.name in csi_nodes else None
        if not limits:
            return ()
        attached = {handle for other in node.pods_with_volumes for handle in _handles(other, snapshot)}
        new = Counter(driver for driver, _ in wanted - attached)
        if snapshot.site.version >= LEFTOVER_ATTACHMENTS_COUNT:
            attached.update(_attachments(node.name, snapshot))
        held = Counter(driver for driver, _ in attached)
        return tuple(
            OverLimit(driver, held[driver], number, limits[driver])
            for driver, number in sorted(new.items())
            if driver in limits and held[driver] + number > limits[driver]
        )

    return check


def required_drivers(pod: Pod, snapshot: Snapshot) -> list[str]:
    """Those that keep the pod off nodes where they have not registered. With any other it goes there, and hangs."""
    drivers = (snapshot.get(CsiDriver, "", name) for name in {name for name, _ in _handles(pod, snapshot)})
    return sorted(driver.name for driver in drivers if driver and driver.spec.prevent_pod_scheduling_if_missing)


def _lacks(node: str, driver: str, snapshot: Snapshot) -> bool:
    if csi_node := snapshot.get(CsiNode, "", node):
        return not csi_node.runs(driver)
    return node in snapshot.nodes and snapshot.sees(Kind.CSI_NODE)  # a node that is yet to join brings its CSINode


def _is_missing_somewhere(driver: str, snapshot: Snapshot) -> bool:
    return any(_lacks(node, driver, snapshot) for node in snapshot.nodes)


def _handles(pod: Pod, snapshot: Snapshot) -> Iterator[Handle]:
    """The volumes that the pod needs attached. A PVC with no volume yet is identified by its own name."""
    for mount in pod.spec.volumes:
        if inline := mount.migrated:
            yield inline
        elif pvc := snapshot.get(Pvc, pod.namespace, mount.pvc_name(pod.name)):
            if volume := snapshot.get(Volume, "", pvc.spec.volume_name):
                if volume.handle:
                    yield volume.handle
            elif storage_class := snapshot.get(StorageClass, "", pvc.class_name or ""):
                yield storage_class.driver, f"{pvc.namespace}/{pvc.name}"


def _attachments(node: str, snapshot: Snapshot) -> Iterator[Handle]:
    for attachment in snapshot.objects_in(Attachment, node).values():
        volume = snapshot.get(Volume, "", attachment.spec.source.persistent_volume_name)
        if volume and volume.spec.csi:
            yield attachment.spec.attacher, volume.spec.csi.volume_handle


def _kinds(pod: Pod, snapshot: Snapshot) -> Iterator[Kind]:
    if pod.spec.scheduling_volumes:
        yield Kind.CSI_NODE
        if snapshot.objects_in(CsiNode):
            yield from (Kind.PVC, Kind.VOLUME)
            yield from [Kind.ATTACHMENT] if snapshot.site.version >= LEFTOVER_ATTACHMENTS_COUNT else ()
        drivers = {driver for driver, _ in _handles(pod, snapshot)}
        if snapshot.site.version >= DRIVERS_CAN_INSIST and any(
            snapshot.derived(_is_missing_somewhere, driver) for driver in drivers
        ):
            yield Kind.CSI_DRIVER


PLUGIN = Plugin(
    name="NodeVolumeLimits",
    prepare=prepare,
    causes={Cause.VOLUME_DRIVER: Trait.NONE, Cause.VOLUME_LIMIT: Trait.LIFTED_BY_PREEMPTION | Trait.LIFTED_BY_NEW_NODE},
    kinds=_kinds,
)
