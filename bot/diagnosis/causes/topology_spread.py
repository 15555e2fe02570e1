"""The pod's topology spread allows only domains in which no node can take it."""

from typing import ClassVar

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Details
from bot.diagnosis.causes.candidates import domain_noun
from bot.diagnosis.causes.rule import CauseRule
from bot.diagnosis.node_table import node_state
from bot.model.cause import Cause
from bot.model.evidence import Evidence, Facts
from bot.model.placement import Spread
from bot.model.sentences import Text, joined, listed_texts
from bot.model.words import count, listed
from bot.scheduling.plugins.pod_topology_spread import Domains, NoDomain, Skewed, SpreadCheck

_SAMPLE = 50


class NoTopologyLabel(Evidence, frozen=True):
    key: str

    def describe(self) -> str:
        return f"It spreads by the label {self.key}, which its nodes lack."

    def runbook_facts(self) -> Facts:
        return {"keys": self.key}


class TooFewDomains(Evidence, frozen=True):
    TAG: ClassVar[str] = "min-domains"
    rule: Spread
    domains: int

    def describe(self) -> str:
        have = count(self.domains, domain_noun(self.rule.topology_key))
        return f"Its spread has minDomains {self.rule.min_domains}, and the cluster has {have} for it."


class NoRoomInLaggingDomain(Evidence, frozen=True):
    rule: Spread
    domains: tuple[str, ...]  # those with the fewest pods

    def describe(self) -> str:
        return f"Its spread needs the next pod in {listed(self.domains, 2, 'or')}, where no node can take it."


class PodsPerDomain(Evidence, frozen=True):
    rule: Spread
    counts: tuple[tuple[int, str], ...]  # fewest first
    too_few_domains: bool

    def describe(self) -> str:
        rule, counts = self.rule, listed((f"{pods} in {domain}" for pods, domain in self.counts), 6)
        said = f"Pods per {domain_noun(rule.topology_key)}, at maxSkew {rule.max_skew}: {counts}."
        cap = f" With fewer domains than minDomains, each may hold only {count(rule.max_skew, 'pod')}."
        return said + cap if self.too_few_domains else said

    def runbook_facts(self) -> Facts:
        return {"keys": self.rule.topology_key, "pods": str(self.rule.label_selector or "")}


class NodesInDomain(Evidence, frozen=True):
    domain: str
    nodes: int
    states: tuple[Evidence, ...]

    def describe(self) -> Text:
        states = listed_texts(dict.fromkeys(state.describe() for state in self.states), 2)
        return joined((f"In {self.domain}, {count(self.nodes, 'node')}: ", states, "."), "")


def violated_spread(analysis: NodeAnalysis) -> Domains | None:
    """The domains of the constraint whose maxSkew blocks the closest nodes. None if they only lack the label."""
    skewed = next(analysis.blockers(Skewed, analysis.closest), None)
    check = next(check for check in analysis.replay.checks.all if isinstance(check, SpreadCheck))
    return next((domains for domains in check.constraints if skewed and domains.rule == skewed.rule), None)


def emptiest_domains(domains: Domains) -> list[str]:
    least = min(domains.pods.values(), default=0)
    return sorted(domain for domain, pods in domains.pods.items() if pods == least)


def _headline(analysis: NodeAnalysis) -> Evidence:
    domains = violated_spread(analysis)
    if domains is None:
        return NoTopologyLabel(next(analysis.blockers(NoDomain, analysis.closest)).key)
    if domains.too_few:
        return TooFewDomains(domains.rule, len(domains.pods))
    return NoRoomInLaggingDomain(domains.rule, tuple(emptiest_domains(domains)))


def _details(analysis: NodeAnalysis) -> Details:
    domains, snapshot = violated_spread(analysis), analysis.snapshot
    if domains is None:
        return Details()
    counts = PodsPerDomain(
        domains.rule, tuple(sorted((n, domain) for domain, n in domains.pods.items())), domains.too_few
    )
    if domains.too_few:
        return Details((counts,))
    domain = emptiest_domains(domains)[0]
    rows = analysis.replay.rows
    there = [node for node in analysis.nodes(rows) if node.labels.get(domains.rule.topology_key) == domain]
    states = tuple(node_state(row[0], node, snapshot) for node in there[:_SAMPLE] if (row := rows[node.name]))
    return Details((counts, NodesInDomain(domain, len(there), states)) if states else (counts,))


RULE = CauseRule(Cause.TOPOLOGY_SPREAD, _headline, _details)
