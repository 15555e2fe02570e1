"""Which nodes a pod is limited to, and why. Most headlines open with this."""

from msgspec import Struct

from bot.diagnosis.analysis import NodeAnalysis
from bot.model.evidence import Blocker, Evidence, Facts
from bot.model.node import HOSTNAME
from bot.model.placement import PodAffinityTerm
from bot.model.sentences import Text, joined
from bot.model.storage import Volume
from bot.model.words import capital, listed
from bot.scheduling.plugins.inter_pod_affinity import wanted_pods
from bot.scheduling.plugins.volume_zone import KEYS
from bot.scheduling.pvcs import pvcs_of


class VolumeTopology(Struct, frozen=True):
    """A PersistentVolume's topology: the hosts or zones that can mount it, or else its node affinity as text."""

    hosts: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    rule: str = ""

    def __str__(self) -> str:
        if self.hosts:
            return f"on {listed(self.hosts, joiner='or')}"
        return f"in {listed(self.zones, joiner='or')}" if self.zones else f"tied to {self.rule}"


def topology_of(volume: Volume) -> VolumeTopology | None:
    """None for a volume that any node can reach."""
    rules = [rule for rule in volume.node_rules if rule.operator == "In"]
    if hosts := [value for rule in rules if rule.key == HOSTNAME for value in rule.values]:
        return VolumeTopology(hosts=tuple(hosts))
    by_affinity = [value for rule in rules if rule.key.endswith("zone") for value in rule.values]
    by_label = [zone for key in KEYS if key.endswith("zone") for zone in volume.labels.get(key, "").split("__") if zone]
    if zones := by_affinity or by_label:
        return VolumeTopology(zones=tuple(dict.fromkeys(zones)))
    return VolumeTopology(rule=str(volume.spec.node_affinity.required)) if volume.node_terms else None


class Candidates(Struct, frozen=True):
    """A summary of the nodes that the pod could use, for the headline."""

    total: int
    blocked: int  # how many of them the cause blocks
    closest: str  # of the blocked nodes with the fewest other blockers, the first by name
    named: bool = False  # the pod's affinity pins it to one node by name, as for a DaemonSet's pod
    volume: VolumeTopology | None = None  # the topology of a bound volume that limits it, if any
    affinity_term: PodAffinityTerm | None = None  # the required pod affinity that limits it, if any

    def say(self, one: str, many: str) -> str:
        """A sentence about the candidate nodes, from a singular and a plural predicate: "is full", "are full"."""
        if self.named:
            return f"It is meant for {self.closest} only, which {one}."
        prefix, which = "", " it can use"
        if self.volume:
            prefix, which = f"its volume is {self.volume}, and ", " there"
            if self.volume.hosts and self.total == 1:
                return f"Its volume is {self.volume}, which {one}."
        elif self.affinity_term:
            prefix, which = f"it must run beside {wanted_pods(self.affinity_term)}, and ", " there"
        if self.total == 1:
            rest = f"the only node{which} {one}"
        elif self.blocked == self.total:
            rest = f"{'both' if self.total == 2 else f'all {self.total:,}'} nodes{which} {many}"
        else:
            rest = f"{self.blocked:,} of the {self.total:,} nodes{which} {one if self.blocked == 1 else many}"
        return capital(f"{prefix}{rest}.")


def candidates_of(analysis: NodeAnalysis) -> Candidates:
    pod, total = analysis.pod, len(analysis.candidates)
    places = (topology_of(volume) for _, volume in pvcs_of(pod, analysis.snapshot).bound)
    terms = pod.spec.required_affinity if total < len(analysis.snapshot.nodes) else ()
    named = bool(analysis.replay.node_name_restriction) and total == 1
    closest = min(analysis.closest, default="")
    return Candidates(
        total, analysis.blocked, closest, named, next(filter(None, places), None), next(iter(terms), None)
    )


class AboutCandidates(Evidence, frozen=True):
    """A headline on what is wrong with the candidates."""

    nodes: Candidates

    def runbook_facts(self) -> Facts:
        return {"node": self.nodes.closest}


class Blocked(AboutCandidates, frozen=True):
    """The default headline, for a cause with no CauseRule. It describes the blocker on the closest node."""

    blocker: Blocker

    def describe(self) -> Text:
        prefix = self.nodes.say("is ruled out", "are ruled out")
        return joined((f"{prefix} {self.nodes.closest}: ", self.blocker.describe(), "."), "")


def blocked(analysis: NodeAnalysis) -> Blocked:
    nodes = candidates_of(analysis)
    return Blocked(nodes, next(b for b in analysis.replay.rows[nodes.closest] if b.cause is analysis.cause))


def domain_noun(topology_key: str) -> str:
    """What to call one domain of a topology key, such as "node" or "zone"."""
    return "node" if topology_key == HOSTNAME else "zone" if topology_key.endswith("/zone") else f"{topology_key} value"
