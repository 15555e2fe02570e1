"""Why a bound volume is where its pod cannot run."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.candidates import AboutCandidates, VolumeTopology, topology_of
from bot.diagnosis.causes.insufficient_resources import NodesFull
from bot.diagnosis.causes.pod_anti_affinity import KeptApart
from bot.diagnosis.causes.volume_zone import (
    AboutPlace,
    NoNodeAtVolume,
    SelectorExcludesVolume,
    VolumeNodeGone,
    VolumeNodeRelabelled,
    VolumesApart,
)
from bot.diagnosis.links.agent_health import WHILE_AN_AGENT_FAILS
from bot.diagnosis.links.rule import LinkRule, Rules
from bot.diagnosis.links.storage.claims import retain
from bot.diagnosis.links.storage.drivers import AUTO_MODE_EBS, EBS, DriverNotOnNode, plugin_faults
from bot.inventory.clouds import is_auto_mode
from bot.inventory.nodes import is_control_plane, is_joining
from bot.inventory.owners import pods_of
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.node import HOSTNAME, ZONE, NodeInfo
from bot.model.pod import Pod
from bot.model.selectors import Requirement
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc, StorageClass, Volume
from bot.model.words import count, listed
from bot.scheduling.pvcs import pvcs_of

_MADE_TOGETHER = timedelta(minutes=2)
_OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"


class ZoneLabelMissing(Fault, frozen=True):
    """`object` is the volume or class that asks for the label."""

    REPLACES_SYMPTOM: ClassVar[bool] = True
    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS
    key: str
    zone: str
    node: str
    driver: str

    def say(self) -> str:
        setter = "which newer nodes do not get" if self.key == _OLD_ZONE else "which the volume driver sets"
        return f"{self.node} is in {self.zone}, as its volume needs, but lacks the label {self.key}, {setter}."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.key == _OLD_ZONE:
            label = ("label", "node", self.node, f"{self.key}={self.zone}")
            return (Remedy(f"Give {self.node} the old zone label", (label,), "New nodes will need it too."),)
        action = f"Install the CSI driver {self.driver}, or get its pod running on {self.node}"
        return (Remedy(action, (("get", "csinode", self.node, "-o", "yaml"),), "More nodes would lack the label too."),)


class ClaimsApart(Fault, frozen=True):
    """`object` is the claim that is least work to move."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES})
    place: VolumeTopology
    other: str
    other_place: VolumeTopology
    immediate: str  # the class, if it binds before the pod is placed

    def say(self) -> str:
        why = f": class {self.immediate} binds each claim by itself (Immediate)" if self.immediate else ""
        return f"Claim {self.object.name} is {self.place} and {self.other} is {self.other_place}{why}."

    def remedies(self) -> tuple[Remedy, ...]:
        how = "snapshot its disk and restore it" if self.place.zones else "copy its data to a new volume"
        note = "Keep the old volume until the copy is checked. A claim that holds nothing can simply be made again."
        move = Remedy(f"Move claim {self.object.name}: {how} {self.other_place}", note=note)
        return move, Remedy("Make new claims from a WaitForFirstConsumer class, which puts a pod's volumes together")


class BoundTooEarly(Fault, frozen=True):
    """`object` is a claim that is as old as its pod, which has never run."""

    OUTLOOK: ClassVar[Outlook | None] = None
    storage_class: str

    def say(self) -> str:
        return (
            f"Class {self.storage_class} binds at once (Immediate), so the disk was placed without regard to the pod."
        )

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Create claim {self.object.name} again, from a class with volumeBindingMode: WaitForFirstConsumer"
        note = "Deleting the claim can erase its disk. It is no older than this pod, but check that it holds no data."
        return (Remedy(action, (("get", "storageclass"),), note),)


class BindsAtOnce(Link, frozen=True):
    def say(self) -> str:
        return (
            f"Class {self.object.name} binds at once (Immediate). WaitForFirstConsumer makes a disk where its pod is."
        )


class MadeForEarlierPod(Fault, frozen=True):
    """`object` is the claim."""

    node: str
    place: VolumeTopology

    def say(self) -> str:
        return f"The volume was made for the first pod that used claim {self.object.name}, which went to {self.node}."

    def remedies(self) -> tuple[Remedy, ...]:
        note = "Deleting the claim can erase its disk. Give every pod that mounts it, hooks and Jobs too, one selector."
        return (
            Remedy(f"Let the pod's selector allow a node that reaches its volume {self.place}"),
            Remedy(f"Or, if it holds no data that matters, create claim {self.object.name} again", note=note),
        )


class LocalVolumeStranded(Fault, frozen=True):
    """`object` is the claim."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES})
    volume: str
    host: str
    pod: str  # empty unless its controller makes the claim again
    only_node: str  # of a cluster that has just one, which the volume was then most likely meant for

    def say(self) -> str:
        return f"Claim {self.object.name} stays bound to that node's own disk, so no other node can take the pod."

    def remedies(self) -> tuple[Remedy, ...]:
        back = (
            "If the name is wrong or has changed, keep the disk and make a PersistentVolume that names the right one."
        )
        again = f", and {self.pod} with it, so that its StatefulSet makes both again" if self.pod else " with a new one"
        cost = "The pod then starts with an empty volume: first make sure that a replica or a backup holds the data."
        first = Remedy(f"Bring {self.host} back under the same name, as the data is on its disk", note=back)
        if self.only_node:
            action = f"If the disk is on {self.only_node}, make volume {self.volume} again, naming that node"
            note = f"Set it to Retain first, and create the claim again too. Otherwise bring {self.host} back."
            first = Remedy(action, (retain(self.volume),), note)
        return (
            first,
            Remedy(f"If it is gone for good, replace claim {self.object.name}{again}", (retain(self.volume),), cost),
        )


class ZoneCrowded(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES, FixKind.UNCORDON})
    zone: str
    replicas: int
    nodes: int

    def say(self) -> str:
        return f"{self.replicas} replicas have their volumes in {self.zone}, which has {count(self.nodes, 'node')}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (
            Remedy(f"Add a node in {self.zone}", note="A disk moves to another zone only by snapshot and restore."),
        )


def unlabelled(
    asker: Ref, rules: Sequence[Requirement], driver: str, nodes: Sequence[NodeInfo], snapshot: Snapshot
) -> list[Link]:
    """The links for a node that is in the right zone, but lacks the label by which the rules name that zone."""
    for rule in rules:
        if rule.operator != "In" or rule.key == ZONE or not rule.key.endswith("zone"):
            continue
        there = [node for node in nodes if node.labels.get(ZONE) in rule.values and not is_control_plane(node.node)]
        if not there or any(rule.key in node.labels or is_joining(node.node, snapshot.now) for node in there):
            continue
        node = min(there, key=lambda each: (is_auto_mode(each) != (driver == AUTO_MODE_EBS), each.name))
        driver = driver or (EBS if EBS in rule.key else "")
        missing = ZoneLabelMissing(asker, rule.key, node.labels[ZONE], node.name, driver or "of this volume")
        faults = plugin_faults(driver, node, snapshot) if driver and rule.key != _OLD_ZONE else ()
        return [missing, *(fault for fault in faults if not isinstance(fault, DriverNotOnNode) or fault.plugin_runs)]
    return []


def _immediate(pvc: Pvc, snapshot: Snapshot) -> StorageClass | None:
    known = snapshot.get(StorageClass, "", pvc.class_name or "")
    return known if known and known.provisions and not known.waits_for_pod else None


def _out_of_reach(found: AboutPlace, case: Case) -> Iterator[Link]:
    snapshot, nodes = case.snapshot, list(case.selected_nodes())
    bound = pvcs_of(case.pod, snapshot).bound
    pair = next((pair for pair in bound if topology_of(pair[1]) == found.place), None)
    if pair is None or not snapshot.sees(Kind.NODE) or case.outlook is Outlook.CLEARING:
        return
    pvc, volume = pair
    rules = volume.node_rules
    hosts = found.place.hosts or [value for rule in rules if _names_node(rule) for value in rule.values]
    selected = pvc.metadata.annotations.selected_node
    if links := unlabelled(volume.ref, rules, _driver(volume), nodes, snapshot):
        yield from links
    elif hosts and isinstance(found, VolumeNodeGone | NoNodeAtVolume):
        templates = case.owner.spec.volume_claim_templates if case.owner else ()
        remade = any(pvc.name == f"{template.metadata.name}-{case.pod.name}" for template in templates)
        only_node = min(snapshot.nodes) if len(snapshot.nodes) == 1 and not (selected or remade) else ""
        yield LocalVolumeStranded(pvc.ref, volume.name, listed(hosts), case.pod.name if remade else "", only_node)
    elif known := _immediate(pvc, snapshot):
        yield BoundTooEarly(pvc.ref, known.name) if _is_new(pvc, volume, case.pod) else BindsAtOnce(known.ref)
    elif selected and isinstance(found, SelectorExcludesVolume) and nodes:
        yield MadeForEarlierPod(pvc.ref, selected, found.place)


def _driver(volume: Volume) -> str:
    return volume.handle[0] if volume.handle else ""


def _names_node(rule: Requirement) -> bool:
    """Drivers of local disks have a label of their own for the node's name."""
    return rule.operator == "In" and rule.key.endswith(("/node", "/nodename", "/hostname"))


def _is_new(pvc: Pvc, volume: Volume, pod: Pod) -> bool:
    if pvc.spec.asks_for_data:  # it held data from the start
        return False
    made, born = (pvc.metadata.creation_timestamp, volume.metadata.creation_timestamp), pod.metadata.creation_timestamp
    return all(time and born and born - time < _MADE_TOGETHER for time in made)


def _room_elsewhere(found: AboutCandidates, case: Case) -> Iterator[Link]:
    """The volume's own nodes have no room, and others would take the pod but for the volume."""
    analysis, snapshot = case.analysis, case.snapshot
    if not (analysis and found.nodes.volume) or case.outlook is Outlook.CLEARING:
        return
    others = list(analysis.nodes(analysis.blocked_only_by(Cause.VOLUME_ZONE)))
    for pvc, volume in pvcs_of(case.pod, snapshot).bound if others else ():
        if links := unlabelled(volume.ref, volume.node_rules, _driver(volume), others, snapshot):
            yield from links
            return
        if volume.node_terms and (known := _immediate(pvc, snapshot)) and _is_new(pvc, volume, case.pod):
            yield BoundTooEarly(pvc.ref, known.name)
            return


def _relabelled(found: VolumeNodeRelabelled, case: Case) -> Iterator[Link]:
    if found.value is None and found.rule.key != HOSTNAME:
        volumes = (volume for _, volume in pvcs_of(case.pod, case.snapshot).bound if found.rule in volume.node_rules)
        if driver := next(map(_driver, volumes), ""):
            yield from plugin_faults(driver, case.snapshot.nodes[found.node], case.snapshot)


def _apart(_: VolumesApart, case: Case) -> Iterator[Link]:
    bound = sorted(pvcs_of(case.pod, case.snapshot).bound, key=lambda pair: pair[1].size)
    placed = [(pvc, place) for pvc, volume in bound if (place := topology_of(volume))]
    for pvc, place in placed:
        for other, there in placed:
            if _disjoint(place.zones, there.zones) or _disjoint(place.hosts, there.hosts):
                known = _immediate(pvc, case.snapshot) or _immediate(other, case.snapshot)
                yield ClaimsApart(pvc.ref, place, other.name, there, known.name if known else "")
                return


def _disjoint(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return bool(one and other) and set(one).isdisjoint(other)


def _crowded(found: KeptApart, case: Case) -> Iterator[Link]:
    place, snapshot = found.nodes.volume, case.snapshot
    if not place or len(place.zones) != 1 or found.term.topology_key != HOSTNAME:
        return
    pods = (pod for pod in pods_of(case.workload, snapshot) if not (pod.finished or pod.terminating))
    claims = {
        pvc.name for pod in pods for pvc, volume in pvcs_of(pod, snapshot).bound[:1] if topology_of(volume) == place
    }
    if len(claims) > found.nodes.total:
        yield ZoneCrowded(case.workload, place.zones[0], len(claims), found.nodes.total)


RULES: Rules = (
    LinkRule(AboutPlace, _out_of_reach),
    LinkRule(VolumeNodeRelabelled, _relabelled),
    LinkRule(VolumesApart, _apart),
    LinkRule(KeptApart, _crowded),
    LinkRule(NodesFull, _room_elsewhere),
)
