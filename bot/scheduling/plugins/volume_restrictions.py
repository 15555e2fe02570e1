"""Only one pod in the cluster can use a ReadWriteOncePod PVC, and only one on a node can write an inline disk."""

from typing import ClassVar

from bot.model.cause import Cause
from bot.model.evidence import Blocker
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.sentences import Text, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.storage import PodVolume, Pvc
from bot.scheduling.framework import Blockers, Check, CrossNodeCheck, Plugin, Trait
from bot.scheduling.indexes import PodTopic, claim_topic
from bot.scheduling.pvcs import pvc_kinds


class InUse(Blocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.VOLUME_IN_USE
    what: str
    holder: Pod

    def describe(self) -> Text:
        return sentence("{what} is in use by {pod}", what=self.what, pod=mention(self.holder.ref))


class _InUseCheck(CrossNodeCheck):
    def __init__(self, namespace: str, exclusive: set[str], disks: list[PodVolume]) -> None:
        self.namespace, self.exclusive, self.disks = namespace, exclusive, disks
        self.users: list[InUse] = []

    def topics(self) -> list[PodTopic]:
        return [claim_topic(self.namespace, name) for name in self.exclusive]

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        if step < 0:
            self.users = [user for user in self.users if user.holder is not pod]
        elif pod.namespace == self.namespace:
            # The scheduler counts named PVCs only, never ephemeral ones.
            named = {v.persistent_volume_claim.claim_name for v in pod.spec.volumes if v.persistent_volume_claim}
            self.users += [InUse(f"ReadWriteOncePod claim {name}", pod) for name in sorted(named & self.exclusive)]
            self.users.sort(key=lambda user: user.holder.key)

    def __call__(self, node: NodeInfo) -> Blockers:
        clashes = (
            InUse(f"the disk of volume {mine.name}", other)
            for mine in self.disks
            for other in node.pods_with_volumes
            if any(_clash(mine, theirs) for theirs in other.spec.volumes)
        )
        return (*clashes, *self.users[:1])


def prepare(pod: Pod, snapshot: Snapshot) -> Check | None:
    pvcs = (snapshot.get(Pvc, pod.namespace, name) for name in pod.pvc_names)
    exclusive = {pvc.name for pvc in pvcs if pvc and "ReadWriteOncePod" in pvc.spec.access_modes}
    disks = [volume for volume in pod.spec.volumes if volume.migrated or volume.iscsi or volume.rbd]
    if not (exclusive or disks):
        return None
    check = _InUseCheck(pod.namespace, exclusive, disks)
    for node in snapshot.nodes.values() if exclusive else ():
        for other in node.pods_with_volumes:
            check.count(other, node, +1)
    return check


def _clash(mine: PodVolume, theirs: PodVolume) -> bool:
    if (a := mine.aws_elastic_block_store) and (b := theirs.aws_elastic_block_store):
        return a.volume_id == b.volume_id
    if (a := mine.gce_persistent_disk) and (b := theirs.gce_persistent_disk):
        same = a.pd_name == b.pd_name
    elif (a := mine.iscsi) and (b := theirs.iscsi):
        same = a.iqn == b.iqn
    elif (a := mine.rbd) and (b := theirs.rbd):
        same = (a.pool, a.image) == (b.pool, b.image) and not set(a.monitors).isdisjoint(b.monitors)
    else:
        return False
    return same and not (a.read_only and b.read_only)


PLUGIN = Plugin(
    name="VolumeRestrictions",
    prepare=prepare,
    causes={Cause.VOLUME_IN_USE: Trait.LIFTED_BY_PREEMPTION},
    kinds=pvc_kinds,
)
