"""A claim that would bind to an existing volume, but for one thing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.causes.volume_unbound import NoVolumeOnAnyNode
from bot.diagnosis.links.rule import LinkRule, Rules
from bot.diagnosis.links.storage.claims import retain
from bot.diagnosis.unbound_pvcs import AboutPvc, AwaitsDriver, ClassMissing, NamedVolumeUnbound, PvcUnusable
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.quantity import STORAGE, exact
from bot.model.snapshot import Snapshot
from bot.model.storage import Phase, Pvc, StorageClass, Volume
from bot.model.words import count, listed
from bot.scheduling.plugins.volume_binding import BindingFailure
from bot.scheduling.static_volumes import VolumeMismatch, mismatch, reaches

RECREATE = "That field of a claim cannot be edited, so create the claim again from a copy, keeping any dataSource."
_MAX_VOLUMES = 200


class VolumeReleased(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES, FixKind.DEFAULT_STORAGE_CLASS})
    pvc: str
    own: bool  # the deleted claim had this claim's name
    retained: bool

    def say(self) -> str:
        whose = f"an earlier claim {self.pvc}" if self.own else "another claim"
        return f"Volume {self.object.name} would suit, but is Released: its claimRef names {whose}, which was deleted."

    def remedies(self) -> tuple[Remedy, ...]:
        name = self.object.name
        first = () if self.retained else (retain(name),)
        if self.own:
            patch = ("patch", "pv", name, "-p", '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}')
            note = "The volume stays reserved for this claim, and the pod gets its old data."
            return (Remedy(f"Clear the old uid from the claimRef of {name}", (*first, patch), note),)
        patch = ("patch", "pv", name, "-p", '{"spec":{"claimRef":null}}')
        note = (
            "It still holds the other claim's data, and any claim that it suits can then take it. Ask its owner first."
        )
        return (Remedy(f"Clear the claimRef of {name}, or create another volume", (*first, patch), note),)


class VolumeNearlySuits(Fault, frozen=True):
    volume: Volume
    pvc: Pvc
    misfit: VolumeMismatch
    by_default: bool  # the claim's class is the default one

    def say(self) -> str:
        has, asks = self._sides()
        default = ", the default" if self.by_default and self.misfit is VolumeMismatch.CLASS else ""
        return f"Volume {self.volume.name} is free, but has {has}; the claim asks for {asks}{default}."

    def _sides(self) -> tuple[str, str]:
        volume, pvc = self.volume, self.pvc
        match self.misfit:
            case VolumeMismatch.SIZE:
                return f"only {exact(STORAGE, volume.size)}", exact(STORAGE, pvc.size)
            case VolumeMismatch.MODE:
                return f"volumeMode {volume.spec.volume_mode}", pvc.spec.volume_mode
            case VolumeMismatch.ACCESS:
                return f"only {listed(volume.spec.access_modes)}", listed(pvc.spec.access_modes)
            case VolumeMismatch.SELECTOR:
                return "other labels", str(pvc.spec.selector)
        return _class(volume.class_name), _class(pvc.class_name)

    def remedies(self) -> tuple[Remedy, ...]:
        volume, claim = self.volume, f"claim {self.pvc.name}"
        if self.misfit is VolumeMismatch.SELECTOR:
            return (Remedy(f"Label volume {volume.name} to match {self.pvc.spec.selector}, if it is the one meant"),)
        setting = {
            VolumeMismatch.SIZE: f"a request of at most {exact(STORAGE, volume.size)}",
            VolumeMismatch.MODE: f"volumeMode: {volume.spec.volume_mode}",
            VolumeMismatch.ACCESS: f"accessModes: {listed(volume.spec.access_modes, joiner='or')}",
            VolumeMismatch.CLASS: f'storageClassName: "{volume.class_name}"',
        }[self.misfit]
        why = " A claim that names no class is given the default." if self.by_default else ""
        note = RECREATE + (why if self.misfit is VolumeMismatch.CLASS else "")
        return (
            Remedy(f"To use {volume.name}, give {claim} {setting}", note=note),
            Remedy("Or create a volume that suits the claim"),
        )


class VolumeOutOfReach(Fault, frozen=True):
    rule: str
    any_node: bool  # whether some node meets the rule, though not one that the pod selects

    def say(self) -> str:
        who = "the pod's selector allows no such node" if self.any_node else "no node has that"
        return f"Volume {self.object.name} would suit, but needs {self.rule}, and {who}."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.any_node:
            return (Remedy("Let the pod's selector allow that node, or create a volume on a node that it allows"),)
        action = f"Create volume {self.object.name} again, with a nodeAffinity for the node that has the disk"
        note = "A nodeAffinity cannot be edited. Set the reclaim policy to Retain before you delete the volume."
        return (Remedy(action, (("get", "nodes", "--show-labels"),), note),)


class NoFreeVolume(Fault, frozen=True):
    """`object` is the class."""

    taken: int

    def say(self) -> str:
        stock = f"it has {count(self.taken, 'volume')}, none free" if self.taken else "no volume of that class exists"
        return f"StorageClass {self.object.name} has no provisioner, and {stock}."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Create a PersistentVolume of class {self.object.name} for each claim, or use a class that makes them"
        note = "If a local volume provisioner should create them, check that it runs and finds its disks."
        return (Remedy(action, (("get", "pv"),), note),)


def _class(name: str | None) -> str:
    return f"class {name}" if name else "no class"


def _unbound_volumes(snapshot: Snapshot) -> list[Volume]:
    return sorted((v for v in snapshot.every(Volume) if v.status.phase != "Bound"), key=lambda volume: volume.name)


def _volumes_per_class(snapshot: Snapshot) -> dict[str, int]:
    counts: dict[str, int] = defaultdict(int)
    for volume in snapshot.every(Volume):
        counts[volume.class_name] += 1
    return dict(counts)


def _was_for(volume: Volume, pvc: Pvc) -> bool:
    ref = volume.spec.claim_ref
    return ref is not None and (ref.namespace, ref.name) == (pvc.namespace, pvc.name)


def _only_misfit(volume: Volume, pvc: Pvc) -> VolumeMismatch | None:
    """What keeps the two apart, if mending that alone would be enough."""
    spec, wanted = volume.spec, pvc.spec
    mended = {
        VolumeMismatch.TAKEN: replace(volume, spec=replace(spec, claim_ref=None), status=Phase("Available")),
        VolumeMismatch.SIZE: replace(volume, spec=replace(spec, capacity=wanted.resources.requests)),
        VolumeMismatch.MODE: replace(volume, spec=replace(spec, volume_mode=wanted.volume_mode)),
        VolumeMismatch.ACCESS: replace(volume, spec=replace(spec, access_modes=wanted.access_modes)),
        VolumeMismatch.CLASS: replace(volume, spec=replace(spec, storage_class_name=pvc.class_name or "")),
    }
    misfit = mismatch(volume, pvc)
    if misfit is VolumeMismatch.SELECTOR:
        return None if mismatch(volume, replace(pvc, spec=replace(wanted, selector=None))) else misfit
    if misfit is VolumeMismatch.TAKEN and volume.status.phase != "Released":
        return None
    return misfit if misfit in mended and not mismatch(mended[misfit], pvc) else None


def _near_volume(pvc: Pvc, case: Case, *, any_class: bool = True) -> Link | None:
    snapshot, named = case.snapshot, pvc.spec.volume_name
    free = [v for v in snapshot.derived(_unbound_volumes) if v.name == named or not named]
    free.sort(key=lambda volume: (not _was_for(volume, pvc), volume.class_name != (pvc.class_name or "")))
    near = [(v, misfit) for v in free[:_MAX_VOLUMES] if (misfit := _only_misfit(v, pvc))]
    if not any_class:
        near = [(v, misfit) for v, misfit in near if misfit is VolumeMismatch.CLASS and _hand_made(v, snapshot)]
    usable = ((volume, misfit) for volume, misfit in near if _reachable(volume, case))
    for volume, misfit in usable:
        if misfit is VolumeMismatch.TAKEN:
            retained = volume.spec.persistent_volume_reclaim_policy == "Retain"
            return VolumeReleased(volume.ref, pvc.name, _was_for(volume, pvc), retained)
        known = snapshot.get(StorageClass, "", pvc.class_name or "")
        return VolumeNearlySuits(volume.ref, volume, pvc, misfit, bool(known and known.is_default))
    return None


def _hand_made(volume: Volume, snapshot: Snapshot) -> bool:
    known = snapshot.get(StorageClass, "", volume.class_name)
    return not (known and known.provisions)


def _reachable(volume: Volume, case: Case) -> bool:
    nodes = case.snapshot.nodes.values()
    return not volume.node_terms or any(
        reaches(volume, node.labels) and case.pod.spec.selects(node.labels, node.name) for node in nodes
    )


def _unbound(found: AboutPvc, case: Case) -> Iterator[Link]:
    pvc = case.snapshot.get(Pvc, case.namespace, found.pvc)
    if pvc is None or isinstance(found, PvcUnusable) or case.outlook is Outlook.CLEARING:
        return
    if isinstance(found, AwaitsDriver):
        # A volume made by hand was meant for this claim only if the claim may have been given its class unasked.
        known = case.snapshot.get(StorageClass, "", pvc.class_name or "")
        unsuited = not found.failed or pvc.spec.selector or "ReadWriteMany" in pvc.spec.access_modes
        link = _near_volume(pvc, case, any_class=False) if known and known.is_default and unsuited else None
    else:
        link = _near_volume(pvc, case)
        if link is None and not isinstance(found, NamedVolumeUnbound | ClassMissing):
            link = _none_free(pvc, case.snapshot)
    yield from [link] if link else ()


def _none_free(pvc: Pvc, snapshot: Snapshot) -> Link | None:
    known = snapshot.get(StorageClass, "", pvc.class_name or "")
    if known is None or known.provisions or not snapshot.sees(Kind.VOLUME):
        return None
    if any(v.class_name == known.name and v.status.phase != "Released" for v in snapshot.derived(_unbound_volumes)):
        return None
    return NoFreeVolume(known.ref, snapshot.derived(_volumes_per_class).get(known.name, 0))


def _on_no_node(found: NoVolumeOnAnyNode, case: Case) -> Iterator[Link]:
    if found.failure is not BindingFailure.NO_VOLUME:
        return
    pvc, snapshot = found.pvc, case.snapshot
    link = _near_volume(pvc, case)
    suitable = [volume for volume in snapshot.derived(_unbound_volumes) if not mismatch(volume, pvc)]
    if (
        not link
        and 0 < len(suitable) <= _MAX_VOLUMES
        and snapshot.sees(Kind.NODE)
        and not any(_reachable(v, case) for v in suitable)
    ):
        volume = suitable[0]
        somewhere = any(reaches(volume, node.labels) for node in snapshot.nodes.values())
        link = VolumeOutOfReach(volume.ref, str(volume.spec.node_affinity.required), somewhere)
    if link := link or _none_free(pvc, snapshot):
        yield link


RULES: Rules = (LinkRule(AboutPvc, _unbound), LinkRule(NoVolumeOnAnyNode, _on_no_node))
