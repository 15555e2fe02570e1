"""A claim's StorageClass: one that does not exist, one that its template has given up, or one that allows no node."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.volume_unbound import NoVolumeOnAnyNode
from bot.diagnosis.links.rule import LinkRule, Rules
from bot.diagnosis.links.storage.claims import on_claim
from bot.diagnosis.links.storage.drivers import driver_of, plugin_faults
from bot.diagnosis.links.storage.static_volumes import RECREATE
from bot.diagnosis.links.storage.topology import unlabelled
from bot.diagnosis.unbound_pvcs import AboutPvc, ClassMissing, PvcUnusable
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.csi import StorageCapacity
from bot.model.quantity import STORAGE, rounded
from bot.model.selectors import Requirement
from bot.model.storage import Pvc, StorageClass
from bot.model.words import listed
from bot.scheduling.plugins.volume_binding import BindingFailure


class OtherClassExists(Fault, frozen=True):
    """`object` is the class that does exist."""

    pvc: str
    wanted: str
    similar: bool  # or else it is the default

    def say(self) -> str:
        return f"Did you mean {self.object.name}?" if self.similar else f"The default class is {self.object.name}."

    def remedies(self) -> tuple[Remedy, ...]:
        note = f"{RECREATE} Change the chart or template that makes it too."
        return (
            Remedy(f"Give claim {self.pvc} storageClassName: {self.object.name}", note=note),
            Remedy(f"Or create a StorageClass named {self.wanted}"),
        )


class ClaimOutlivedTemplate(Fault, frozen=True):
    pod: str
    storage_class: str

    def say(self) -> str:
        return f"The StatefulSet now asks for class {self.storage_class}, but it never updates a claim that exists."

    def remedies(self) -> tuple[Remedy, ...]:
        commands = (on_claim("delete", self.object), ("delete", "pod", self.pod, "-n", self.object.namespace))
        action = f"Delete claim {self.object.name} and its pod, so that both are made again"
        return (Remedy(action, commands, "The claim is unbound, so no data is lost."),)


class TopologiesExcludeNodes(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    rule: Requirement
    values: tuple[str, ...]  # that the pod's nodes have for the rule's key

    def say(self) -> str:
        have = f"have {listed(self.values)}" if self.values else "lack that label"
        return f"It allows only {self.rule}, and the pod's nodes {have}."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Create StorageClass {self.object.name} again, with allowedTopologies that include the pod's nodes"
        return (
            Remedy(action, note="That field cannot be edited. Existing volumes are not affected."),
            Remedy(f"Or give the pod a node with {self.rule}"),
        )


class TooLittleStorage(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    wanted: int
    largest: int

    def say(self) -> str:
        wanted, largest = rounded(STORAGE, self.wanted), rounded(STORAGE, self.largest)
        return f"The claim asks for {wanted}, and the most that class {self.object.name} has on its nodes is {largest}."

    def remedies(self) -> tuple[Remedy, ...]:
        show = (("get", "csistoragecapacities", "-A", "-o", "wide"),)
        add = Remedy(f"Free or add storage behind class {self.object.name}", show)
        smaller = Remedy(f"Or ask for at most {rounded(STORAGE, self.largest)}", note=RECREATE)
        return (add, smaller) if self.largest else (add,)


def _outlived(found: AboutPvc, case: Case) -> Iterator[Link]:
    pvc = case.snapshot.get(Pvc, case.namespace, found.pvc)
    if not (pvc and case.owner) or pvc.spec.volume_name or isinstance(found, PvcUnusable):
        return
    if pvc.spec.asks_for_data:  # the template would put an empty disk in its place
        return
    for template in case.owner.spec.volume_claim_templates if case.outlook != Outlook.CLEARING else ():
        name = template.spec.storage_class_name or ""
        changed = name != pvc.class_name and name in case.snapshot.objects_in(StorageClass)
        if changed and pvc.name == f"{template.metadata.name}-{case.pod.name}":
            yield ClaimOutlivedTemplate(pvc.ref, case.pod.name, name)


def _missing(found: ClassMissing, case: Case) -> Iterator[Link]:
    classes = case.snapshot.objects_in(StorageClass)
    if near := get_close_matches(found.storage_class.lower(), sorted(classes), 1, 0.65):
        yield OtherClassExists(classes[near[0]].ref, found.pvc, found.storage_class, similar=True)
    elif default := next((known for known in classes.values() if known.is_default), None):
        yield OtherClassExists(default.ref, found.pvc, found.storage_class, similar=False)


def _no_place(found: NoVolumeOnAnyNode, case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    known = snapshot.get(StorageClass, "", found.pvc.class_name or "")
    if known is None or found.failure not in (BindingFailure.TOPOLOGY, BindingFailure.CAPACITY):
        return
    nodes = list(case.selected_nodes())
    driver = driver_of(known.provisioner)
    if found.failure is BindingFailure.CAPACITY:
        reports = [c for c in snapshot.every(StorageCapacity) if c.storage_class_name == known.name]
        if not reports and nodes and (faults := list(plugin_faults(driver, nodes[0], snapshot))):
            yield from faults
            return
        reports.sort(key=lambda report: -report.largest)
        near = (c for c in reports if c.node_topology and any(c.node_topology.matches(n.labels) for n in nodes))
        if (best := next(near, None)) and best.largest < found.pvc.size:
            yield TooLittleStorage(known.ref, found.pvc.size, best.largest)
        return
    rules = known.topology_rules
    if links := unlabelled(known.ref, rules, driver, nodes, snapshot):
        yield from links
    elif rule := next((rule for rule in rules if not any(rule.matches(node.labels) for node in nodes)), None):
        values = sorted({node.labels[rule.key] for node in nodes if rule.key in node.labels})
        yield TopologiesExcludeNodes(known.ref, rule, tuple(values))


RULES: Rules = (LinkRule(AboutPvc, _outlived), LinkRule(ClassMissing, _missing), LinkRule(NoVolumeOnAnyNode, _no_place))
