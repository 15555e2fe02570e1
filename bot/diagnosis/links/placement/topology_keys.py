"""A rule between pods that goes by a label which no node has, or which has too few values for the replicas."""

from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.candidates import domain_noun
from bot.diagnosis.causes.pod_affinity import NoMatchingPod
from bot.diagnosis.causes.pod_anti_affinity import KeptApart
from bot.diagnosis.causes.replicas import OneReplicaEach, one_replica_each
from bot.diagnosis.causes.topology_spread import NoTopologyLabel
from bot.diagnosis.label_names import names_of
from bot.diagnosis.links.placement.selectors import is_autoscaled
from bot.diagnosis.links.rule import LinkRule
from bot.diagnosis.selector_typos import similar_keys
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.evidence import first_of
from bot.model.node import HOSTNAME
from bot.model.words import count, listed
from bot.scheduling.plugins.inter_pod_affinity import AntiAffinityConflict


class TopologyKeyRenamed(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_RULE})
    wrong: str
    right: str

    def say(self) -> str:
        return f"The nodes have {self.right} instead."


class NodesUnlabelled(Fault, frozen=True):
    key: str
    nodes: tuple[str, ...]

    def say(self) -> str:
        return "A node without that label takes no pod that must spread by it."

    def remedies(self) -> tuple[Remedy, ...]:
        note = "Use the value that is true of each node: a made-up one gives no protection from a failure."
        return (Remedy(f"Label {listed(self.nodes)} with {self.key}", note=note),)


class MoreReplicasThanDomains(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.RELAX_ANTI_AFFINITY})
    key: str
    domains: int
    replicas: int

    def say(self) -> str:
        noun = domain_noun(self.key)
        return f"Its rule allows one replica per {noun}, and it has {count(self.domains, noun)} for {self.replicas:,}."

    def remedies(self) -> tuple[Remedy, ...]:
        noun = domain_noun(self.key)
        note = f"Without a further {noun}, one failure may take several of these pods."
        return (Remedy(f"Add a node in a further {noun}, or make the anti-affinity go by {HOSTNAME}", note=note),)


def _renamed(key: str, case: Case) -> TopologyKeyRenamed | None:
    if not (analysis := case.analysis) or case.outlook is Outlook.CLEARING:
        return None
    keys = {key for node in analysis.nodes(analysis.closest[:50]) for key in node.labels}
    # Of several that resemble it, Kubernetes' own label is the one.
    similar = sorted(similar_keys(key, keys), key=lambda other: ("kubernetes.io/" not in other, "beta" in other, other))
    right = next((other for other in (*names_of(key), *similar) if other in keys and other != key), None)
    return TopologyKeyRenamed(case.workload, key, right) if right and key not in keys else None


def _of_spread(found: NoTopologyLabel, case: Case) -> Iterator[Link]:
    if renamed := _renamed(found.key, case):
        yield renamed
    elif case.analysis and not is_autoscaled(case):
        yield NodesUnlabelled(case.workload, found.key, tuple(case.analysis.closest))


def _of_affinity(found: NoMatchingPod, case: Case) -> Iterator[Link]:
    if not found.key_exists and (renamed := _renamed(found.failed.topology_key, case)):
        yield renamed


def _of_anti_affinity(found: KeptApart, case: Case) -> Iterator[Link]:
    analysis, key = case.analysis, found.term.topology_key
    if not analysis or key == HOSTNAME or not found.own_rule or is_autoscaled(case):
        return
    holder = next(analysis.blockers(AntiAffinityConflict, analysis.closest)).other
    each = first_of(OneReplicaEach, one_replica_each(analysis, holder, key))
    if each and each.replicas > each.domains and case.outlook is Outlook.NEEDS_CHANGE:
        yield MoreReplicasThanDomains(case.workload, key, each.domains, each.replicas)


RULES = (
    LinkRule(NoTopologyLabel, _of_spread),
    LinkRule(NoMatchingPod, _of_affinity),
    LinkRule(KeptApart, _of_anti_affinity),
)
