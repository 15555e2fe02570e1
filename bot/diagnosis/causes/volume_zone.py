"""The pod's volume is in a zone, or on a node, where the pod cannot run."""

from typing import ClassVar

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Details
from bot.diagnosis.causes.candidates import VolumeTopology, topology_of
from bot.diagnosis.causes.rule import CauseRule
from bot.model.cause import Cause
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Kind
from bot.model.node import HOSTNAME, ZONE
from bot.model.selectors import Requirement
from bot.model.words import listed
from bot.scheduling.plugins.volume_binding import VolumeElsewhere


class VolumesApart(Evidence, frozen=True):
    TAG: ClassVar[str] = "split"
    places: tuple[VolumeTopology, ...]

    def describe(self) -> str:
        return f"Its volumes are {listed(self.places)}, and no node reaches them all."


class AboutPlace(Evidence, frozen=True):
    place: VolumeTopology

    def runbook_tags(self) -> tuple[str, ...]:
        return (self.TAG or ("zonal" if self.place.zones else "pinned"),)


class SelectorExcludesVolume(AboutPlace, frozen=True):
    def describe(self) -> str:
        return f"Its volume is {self.place}, and its selector allows no node there."


class VolumeNodesUnseen(AboutPlace, frozen=True):
    TAG: ClassVar[str] = "nodes-unseen"

    def describe(self) -> str:
        return f"Its volume is {self.place}, and we could not see every node."


class VolumeNodeGone(AboutPlace, frozen=True):
    TAG: ClassVar[str] = "local"

    def describe(self) -> str:
        return f"Its volume is {self.place}, which is not in the cluster."


class NoNodeAtVolume(AboutPlace, frozen=True):
    def describe(self) -> str:
        return f"Its volume is {self.place}, where there is no node."


class NodesLackVolumeLabel(AboutPlace, frozen=True):
    rule: Requirement

    def describe(self) -> str:
        return f"Its volume needs {self.rule}, and the nodes {self.place} lack that label."


class VolumeNodeRelabelled(Evidence, frozen=True):
    TAG: ClassVar[str] = "relabelled"
    rule: Requirement
    node: str
    value: str | None  # of the node's label now

    def describe(self) -> str:
        has = "is gone" if self.value is None else f"is now {self.value}"
        return f"Its volume needs {self.rule}, and {self.node} is there, but its {self.rule.key} label {has}."


class BoundVolume(Evidence, frozen=True):
    pvc: str
    volume: str
    rule: str

    def describe(self) -> str:
        return f"Claim {self.pvc} is bound to {self.volume}, which needs {self.rule}."

    def runbook_facts(self) -> Facts:
        return {"claim": self.pvc, "volume": self.volume}


class CandidateZones(Evidence, frozen=True):
    zones: tuple[str, ...]

    def describe(self) -> str:
        return f"The nodes it can use are in {listed(self.zones)}."


def _misplaced(analysis: NodeAnalysis) -> list[VolumeElsewhere]:
    """One blocker for each PVC whose volume some candidate cannot reach."""
    return list({b.pvc.name: b for b in analysis.blockers(VolumeElsewhere, analysis.candidates)}.values())


def _headline(analysis: NodeAnalysis) -> Evidence:
    place, *others = dict.fromkeys(topology_of(b.volume) or VolumeTopology(rule=b.rule) for b in _misplaced(analysis))
    if others:
        return VolumesApart((place, *others))
    if any(Cause.VOLUME_ZONE not in obstacles for obstacles in analysis.groups):
        return SelectorExcludesVolume(place)
    if relabelled := _relabelled(analysis):
        return relabelled
    if not analysis.snapshot.sees(Kind.NODE):
        return VolumeNodesUnseen(place)
    if place.hosts:
        return VolumeNodeGone(place)
    there = [node for node in analysis.snapshot.nodes.values() if node.labels.get(ZONE) in place.zones]
    absent = (rule for rule in _rules(analysis) if there and not any(rule.key in node.labels for node in there))
    rule = next((rule for rule in absent if rule.operator == "In"), None)
    return NodesLackVolumeLabel(place, rule) if rule else NoNodeAtVolume(place)


def _rules(analysis: NodeAnalysis) -> list[Requirement]:
    return [rule for b in _misplaced(analysis) for rule in b.volume.node_rules]


def _relabelled(analysis: NodeAnalysis) -> Evidence | None:
    """A node that a volume's rule names, but that fails the rule because its label differs."""

    def host(name: str) -> str:
        return name.lower() if name.replace(".", "").isdecimal() else name.lower().partition(".")[0]

    for rule in (rule for rule in _rules(analysis) if rule.operator == "In"):
        wanted = set(map(host, rule.values))
        for node in analysis.snapshot.nodes.values():
            if wanted & {host(node.name), host(node.labels.get(HOSTNAME, node.name))} and not rule.matches(node.labels):
                return VolumeNodeRelabelled(rule, node.name, node.labels.get(rule.key))
    return None


def _details(analysis: NodeAnalysis) -> Details:
    why: list[Evidence] = [BoundVolume(b.pvc.name, b.volume.name, b.rule) for b in _misplaced(analysis)[:2]]
    if zones := sorted({node.labels[ZONE] for node in analysis.nodes(analysis.candidates) if ZONE in node.labels}):
        why.append(CandidateZones(tuple(zones)))
    return Details(tuple(why))


RULE = CauseRule(Cause.VOLUME_ZONE, _headline, _details, shows_nodes=False)
