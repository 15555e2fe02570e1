"""Placing a pod must not give its domain over maxSkew more matching pods than the domain with the fewest.

A ScheduleAnyway constraint only scores. A pod with no constraint at all is scored by the scheduler's default ones.
"""

import math
from collections.abc import Hashable, Sequence
from typing import ClassVar

from bot.model.cause import Cause
from bot.model.kinds import Kind
from bot.model.node import HOSTNAME, ZONE, NodeInfo
from bot.model.placement import Spread
from bot.model.pod import Pod, PodSpec
from bot.model.selectors import LabelSelector, requirements_from_labels
from bot.model.snapshot import Snapshot
from bot.model.webhooks import Service
from bot.model.words import count
from bot.model.workloads import TEMPLATE_HASH, workload_type
from bot.scheduling.framework import (
    MAX_SCORE,
    Blockers,
    Check,
    CrossNodeCheck,
    DomainBlocker,
    Plugin,
    PodCounter,
    Score,
    ScorePlugin,
    Trait,
)
from bot.scheduling.indexes import DomainOf, PodTopic, domains_of, placed_pods, selector_topics
from bot.scheduling.plugins.node_affinity import selection_key

DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}


class NoDomain(DomainBlocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.TOPOLOGY_SPREAD
    key: str

    @property
    def topology_key(self) -> str:
        return self.key

    def describe(self) -> str:
        return f"has no {self.key} label to spread by"


class Skewed(DomainBlocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.TOPOLOGY_SPREAD
    rule: Spread
    domain: str
    here: int
    least: int

    @property
    def topology_key(self) -> str:
        return self.rule.topology_key

    def describe(self) -> str:
        has = f"{self.domain} already has {count(self.here, 'pod')}"
        return f"{has}, and the fewest is {self.least} (maxSkew {self.rule.max_skew})"


class MatchingPods(PodCounter):
    """Counts one constraint's pods on the nodes that have all the labels in `keys`."""

    def __init__(
        self, rule: Spread, pod: Pod, keys: frozenset[str], snapshot: Snapshot, nodes: list[NodeInfo] | None = None
    ) -> None:
        """`nodes` has the node of each matching pod, if another constraint has found them."""
        self.rule, self._namespace, self._keys = rule, pod.metadata.namespace, keys
        spec = pod.spec
        by_affinity = rule.node_affinity_policy == "Honor" and (spec.node_selector or spec.node_affinity)
        self._by_affinity = spec if by_affinity else None
        self._by_taints = spec if rule.node_taints_policy == "Honor" else None
        self._domain_of = _domain_finder(rule.topology_key, keys, self._by_affinity, self._by_taints)
        selector = self._selector = _selector(rule, pod)
        self._counted = None if selector is None or selector.empty else selector
        self.occupied: dict[str, int] = {}  # the domains that have any
        for node in _nodes_of_pods(self._counted, pod, snapshot) if nodes is None else nodes:
            if (domain := self._domain_of(node)) is not None:
                self.occupied[domain] = self.occupied.get(domain, 0) + 1

    def includes(self, node: NodeInfo) -> bool:
        """Whether the node counts for this constraint, given nodeAffinityPolicy and nodeTaintsPolicy."""
        return self._domain_of(node) is not None

    def topics(self) -> list[PodTopic]:
        return selector_topics(self._namespace, self._counted)

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        meta = pod.metadata
        if meta.namespace != self._namespace or meta.deletion_timestamp:
            return
        # To the scheduler an empty selector matches no placed pod, but every nominated one.
        selector = self._counted if pod.spec.node_name or not pod.nominated else self._selector
        if selector and selector.matches(meta.labels) and (domain := self._domain_of(node)) is not None:
            self.occupied[domain] = self.occupied.get(domain, 0) + step
            if not self.occupied[domain]:
                del self.occupied[domain]


def _nodes_of_pods(selector: LabelSelector | None, pod: Pod, snapshot: Snapshot) -> list[NodeInfo]:
    placed = placed_pods(snapshot, pod.metadata.namespace, selector) if selector else ()
    return [node for other, node in placed if other.metadata.deletion_timestamp is None]


def _domain_finder(key: str, keys: frozenset[str], by_affinity: PodSpec | None, by_taints: PodSpec | None) -> DomainOf:
    several = len(keys) > 1

    def domain_of(node: NodeInfo) -> str | None:
        labels = node.labels
        if (several and not labels.keys() >= keys) or (by_affinity and not by_affinity.selects(labels, node.name)):
            return None
        taints = node.node.spec.taints if node.tainted_or_cordoned else ()
        if taints and by_taints and not all(by_taints.tolerates(taint) for taint in taints if taint.filters):
            return None
        return labels.get(key)

    return domain_of


class Domains(MatchingPods):
    """The matching pods in each domain of one DoNotSchedule constraint."""

    def __init__(self, rule: Spread, pod: Pod, snapshot: Snapshot) -> None:
        super().__init__(rule, pod, frozenset(other.topology_key for other in pod.spec.hard_spreads), snapshot)
        self._self_match = int(self._selector is not None and self._selector.matches(pod.labels))
        self._all = domains_of(snapshot, self._nodes_key(), self._domain_of)
        self._fewest: int | None = None  # in an occupied domain

    def _nodes_key(self) -> Hashable:
        selection = self._by_affinity and selection_key(self._by_affinity)
        return self.rule.topology_key, self._keys, selection, self._by_taints and self._by_taints.tolerations

    @property
    def pods(self) -> dict[str, int]:
        return dict.fromkeys(self._all, 0) | self.occupied

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        super().count(pod, node, step)
        self._fewest = None

    @property
    def too_few(self) -> bool:
        """Whether there are fewer domains than minDomains. The scheduler then takes the minimum to be 0."""
        return len(self._all) < (self.rule.min_domains or 1)

    @property
    def least(self) -> int:
        if len(self.occupied) < len(self._all):
            return 0
        if self._fewest is None:
            self._fewest = 0 if self.too_few else min(self.occupied.values())
        return self._fewest

    def check(self, node: NodeInfo) -> Blockers:
        domain = node.labels.get(self.rule.topology_key)
        if domain is None:
            return (NoDomain(self.rule.topology_key),)
        here = self.occupied.get(domain, 0)
        excess = here + self._self_match - self.rule.max_skew
        if excess > 0 and excess > self.least:
            return (Skewed(self.rule, domain, here, self.least),)
        return ()


class SpreadCheck(CrossNodeCheck):
    def __init__(self, constraints: list[Domains]) -> None:
        self.constraints = constraints

    def __call__(self, node: NodeInfo) -> Blockers:
        found: Blockers = ()
        for domains in self.constraints:
            found += domains.check(node)
        return found

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        for domains in self.constraints:
            domains.count(pod, node, step)

    def threshold(self) -> object:
        return [domains.least for domains in self.constraints]

    def topics(self) -> list[PodTopic]:
        return [topic for domains in self.constraints for topic in domains.topics()]


class SpreadScore(PodCounter):
    def __init__(self, constraints: list[MatchingPods], keys: frozenset[str]) -> None:
        """A node that lacks one of the labels in `keys` scores 0."""
        self._constraints, self._keys = constraints, keys

    def __call__(self, nodes: Sequence[NodeInfo]) -> list[int] | None:
        labelled = [node for node in nodes if node.labels.keys() >= self._keys] if self._keys else nodes
        sums = [0.0] * len(labelled)
        for each in self._constraints:
            key, slack, pods = each.rule.topology_key, each.rule.max_skew - 1, each.occupied
            domains = [node.labels.get(key) for node in labelled]
            weight = math.log((len(domains) if key == HOSTNAME else len(set(domains))) + 2)
            pairs = zip(sums, domains, strict=True)
            sums = [own if domain is None else own + (pods.get(domain, 0) * weight + slack) for own, domain in pairs]
        if not (raw := [int(own + 0.5) for own in sums]):
            return None
        least, most = min(raw), max(raw)
        scores = [MAX_SCORE * (most + least - own) // most if most else MAX_SCORE for own in raw]
        if len(labelled) == len(nodes):
            return scores
        by_name = {node.name: score for node, score in zip(labelled, scores, strict=True)}
        return [by_name.get(node.name, 0) for node in nodes]

    def topics(self) -> list[PodTopic]:
        return [topic for each in self._constraints for topic in each.topics()]

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        for each in self._constraints:
            each.count(pod, node, step)


def prepare(pod: Pod, snapshot: Snapshot) -> Check | None:
    rules = pod.spec.hard_spreads
    return SpreadCheck([Domains(rule, pod, snapshot) for rule in rules]) if rules else None


def prepare_score(pod: Pod, snapshot: Snapshot) -> Score | None:
    if written := pod.spec.topology_spread_constraints:
        rules = [rule for rule in written if not rule.hard]
        keys = frozenset(rule.topology_key for rule in rules)
        return SpreadScore([MatchingPods(rule, pod, keys, snapshot) for rule in rules], keys) if rules else None
    if (selector := _default_selector(pod, snapshot)).empty:
        return None
    rules = [Spread(key, skew, label_selector=selector) for key, skew in DEFAULT_SKEWS.items()]
    nodes = _nodes_of_pods(selector, pod, snapshot)
    return SpreadScore([MatchingPods(rule, pod, frozenset(), snapshot, nodes) for rule in rules], frozenset())


def _default_selector(pod: Pod, snapshot: Snapshot) -> LabelSelector:
    """That of its ReplicaSet or StatefulSet, and those of its Services if they were read."""
    labels, owner, own = pod.labels, pod.controller_ref, LabelSelector()
    kind = owner and owner.known
    spreads = kind in (Kind.REPLICA_SET, Kind.STATEFUL_SET, Kind.DEPLOYMENT)
    if owner and spreads and (type_ := workload_type(owner)):
        workload = snapshot.get(type_, owner.namespace, owner.name)
        own = (workload and workload.spec.selector) or own
        if kind is Kind.DEPLOYMENT and TEMPLATE_HASH in labels:  # a simulated pod has no ReplicaSet
            own = LabelSelector(own.match_labels | {TEMPLATE_HASH: labels[TEMPLATE_HASH]}, own.match_expressions)
    for service in snapshot.objects_in(Service, pod.namespace).values():
        if service.spec.selector.items() <= labels.items():
            own = LabelSelector(own.match_labels | service.spec.selector, own.match_expressions)
    return own


def _selector(rule: Spread, pod: Pod) -> LabelSelector | None:
    selector = rule.label_selector
    if not rule.match_label_keys:
        return selector
    own = requirements_from_labels({key: pod.labels[key] for key in rule.match_label_keys if key in pod.labels})
    return selector and selector.narrowed(own)


PLUGIN = Plugin(
    name="PodTopologySpread",
    prepare=prepare,
    causes={Cause.TOPOLOGY_SPREAD: Trait.LIFTED_BY_PREEMPTION | Trait.DECISIVE},
)
SCORE = ScorePlugin(name="PodTopologySpread", weight=2, prepare=prepare_score)
