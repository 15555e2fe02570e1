"""Pod affinity and anti-affinity, this pod's and that of existing pods. Required terms filter, and others score."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import ClassVar

from bot.model.cause import Cause
from bot.model.kinds import Kind
from bot.model.namespaces import Namespace
from bot.model.node import NodeInfo
from bot.model.placement import PodAffinityTerm
from bot.model.pod import Pod
from bot.model.sentences import Text, joined, mention
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import (
    MAX_SCORE,
    Blockers,
    Check,
    CrossNodeCheck,
    DomainBlocker,
    Plugin,
    PodCounter,
    ScorePlugin,
    Trait,
)
from bot.scheduling.indexes import PodTopic, base_of, placed_pods, pods_selecting, term_topics


def wanted_pods(term: PodAffinityTerm) -> str:
    """The pods that a term selects, in words."""
    selector = term.label_selector
    if selector is None:
        return "no pod"
    return "any pod" if selector.empty else f"a pod with {selector}"


class _AboutTerm(DomainBlocker, frozen=True):
    term: PodAffinityTerm

    @property
    def topology_key(self) -> str:
        return self.term.topology_key


class AffinityUnmet(_AboutTerm, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.POD_AFFINITY
    labelled: bool  # whether the node has the term's topology key

    def describe(self) -> str:
        key = self.term.topology_key
        return f"lacks {wanted_pods(self.term)} in its {key}" if self.labelled else f"has no {key} label"


class AntiAffinityConflict(_AboutTerm, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.POD_ANTI_AFFINITY
    other: Pod
    own_rule: bool  # False if the term belongs to `other`

    def describe(self) -> Text:
        whose = "this pod avoids" if self.own_rule else "avoids this pod"
        return joined(("has ", mention(self.other.ref), f", which {whose} (by {self.term.topology_key})"), "")


class AffinityCheck(CrossNodeCheck):
    def __init__(self, pod: Pod, snapshot: Snapshot) -> None:
        self._pod, self._snapshot = pod, base_of(snapshot)
        self._affinity, self._anti_affinity = pod.spec.required_affinity, pod.spec.required_anti_affinity
        self._matches_itself = all(self._matches(term, pod, pod) for term in self._affinity)
        # Both are indexed by topology key, then by the node's value for that key.
        self._affinity_counts: dict[str, dict[str, int]] = defaultdict(dict)
        self._conflicts: dict[str, dict[str, list[AntiAffinityConflict]]] = defaultdict(dict)
        for other, node in _matching(self._affinity[0], pod, snapshot) if self._affinity else ():
            self._count_affinity_match(other, node, +1)
        for term in self._anti_affinity:
            for other, node in _matching(term, pod, snapshot):
                self._count_conflict(AntiAffinityConflict(term, other, True), node, +1)
        for other, node in pods_selecting(pod, snapshot):
            self._count_existing_anti_affinity(other, node, +1)

    def __call__(self, node: NodeInfo) -> Blockers:
        labels = node.labels
        found = self._unmet_affinity(node) if self._affinity else ()
        for key, by_value in self._conflicts.items():
            if key in labels and (reasons := by_value.get(labels[key])):
                found += (reasons[0],)
        return found

    @property
    def idle(self) -> bool:
        has_conflict = any(any(by_value.values()) for by_value in self._conflicts.values())
        return not (self._affinity or self._anti_affinity or has_conflict)

    def topics(self) -> list[PodTopic]:
        return term_topics(self._affinity + self._anti_affinity, self._pod.namespace)

    def threshold(self) -> object:
        return sum(map(len, self._affinity_counts.values()))

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        if self._affinity:
            self._count_affinity_match(pod, node, step)
        for term in self._anti_affinity:
            if self._matches(term, self._pod, pod):
                self._count_conflict(AntiAffinityConflict(term, pod, True), node, step)
        if pod.spec.affinity.pod_anti_affinity.required:
            self._count_existing_anti_affinity(pod, node, step)

    def _unmet_affinity(self, node: NodeInfo) -> Blockers:
        # The first pod of a group with affinity to itself may go anywhere, or the group could never start.
        is_first = self._matches_itself and not any(self._affinity_counts.values())
        for term in self._affinity:
            value = node.labels.get(term.topology_key)
            if value is None or not (is_first or value in self._affinity_counts[term.topology_key]):
                return (AffinityUnmet(term, value is not None),)
        return ()

    def _count_affinity_match(self, other: Pod, node: NodeInfo, step: int) -> None:
        if not all(self._matches(term, self._pod, other) for term in self._affinity):
            return
        for key in {term.topology_key for term in self._affinity} & node.labels.keys():
            counts, value = self._affinity_counts[key], node.labels[key]
            counts[value] = counts.get(value, 0) + step
            if not counts[value]:
                del counts[value]

    def _count_existing_anti_affinity(self, other: Pod, node: NodeInfo, step: int) -> None:
        for term in other.spec.required_anti_affinity:
            if self._matches(term, other, self._pod):
                self._count_conflict(AntiAffinityConflict(term, other, False), node, step)

    def _count_conflict(self, reason: AntiAffinityConflict, node: NodeInfo, step: int) -> None:
        value = node.labels.get(reason.term.topology_key)
        if value is not None:
            reasons = self._conflicts[reason.term.topology_key].setdefault(value, [])
            if step > 0:
                reasons.append(reason)
            else:
                reasons[:] = [kept for kept in reasons if kept.other is not reason.other]

    def _matches(self, term: PodAffinityTerm, term_owner: Pod, other: Pod) -> bool:
        return _selects(term, term_owner, other, self._snapshot)


class AffinityScore(PodCounter):
    """Sums, for each domain, the weights of the terms between this pod and the pods there."""

    def __init__(self, pod: Pod, snapshot: Snapshot) -> None:
        self._pod, self._snapshot = pod, base_of(snapshot)
        self._terms = pod.spec.affinity.preferred_terms
        self._weights: dict[str, Counter[str]] = defaultdict(Counter)  # by topology key, then by its value
        for term, weight in self._terms:
            for _, node in _matching(term, pod, snapshot):
                self._add(term, node, weight)
        for other, node in pods_selecting(pod, snapshot, scoring=True):
            self._count_theirs(other, node, +1)

    def __call__(self, nodes: Sequence[NodeInfo]) -> list[int] | None:
        if not (weights := self._weights.items()):
            return None
        sums = [sum([own.get(n.labels[key], 0) for key, own in weights if key in n.labels]) for n in nodes]
        least, most = min(sums), max(sums)
        return [int(MAX_SCORE * ((own - least) / (most - least))) for own in sums] if most > least else None

    def topics(self) -> list[PodTopic]:
        return term_topics((term for term, _ in self._terms), self._pod.namespace)

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        for term, weight in self._terms:
            if _selects(term, self._pod, pod, self._snapshot):
                self._add(term, node, weight * step)
        self._count_theirs(pod, node, step)

    def _count_theirs(self, other: Pod, node: NodeInfo, step: int) -> None:
        affinity = other.spec.affinity
        if affinity.pod_affinity.required or affinity.pod_affinity.preferred or affinity.pod_anti_affinity.preferred:
            for term, weight in affinity.scored_terms:
                if _selects(term, other, self._pod, self._snapshot):
                    self._add(term, node, weight * step)

    def _add(self, term: PodAffinityTerm, node: NodeInfo, weight: int) -> None:
        if (value := node.labels.get(term.topology_key)) is not None:
            self._weights[term.topology_key][value] += weight


def _matching(term: PodAffinityTerm, term_owner: Pod, snapshot: Snapshot) -> Iterator[tuple[Pod, NodeInfo]]:
    named = dict.fromkeys(term.namespaces or (term_owner.namespace,))
    for namespace in named if term.namespace_selector is None else snapshot.objects.get(Kind.POD, ()):
        if term.label_selector and covers(term, term_owner, namespace, snapshot):
            yield from placed_pods(snapshot, namespace, term.label_selector)


def _selects(term: PodAffinityTerm, term_owner: Pod, other: Pod, snapshot: Snapshot) -> bool:
    if term.label_selector is None or not covers(term, term_owner, other.metadata.namespace, snapshot):
        return False
    return term.label_selector.matches(other.metadata.labels)


def covers(term: PodAffinityTerm, term_owner: Pod, namespace: str, snapshot: Snapshot) -> bool:
    """Whether the term applies to pods in this namespace."""
    if term.namespace_selector is None:
        return namespace in term.namespaces if term.namespaces else namespace == term_owner.metadata.namespace
    known = snapshot.get(Namespace, "", namespace)
    labels = known.labels if known else {"kubernetes.io/metadata.name": namespace}
    return namespace in term.namespaces or term.namespace_selector.matches(labels)


def prepare(pod: Pod, snapshot: Snapshot) -> Check:
    """Always returns a check, because a pod that is placed later can have anti-affinity against this one."""
    return AffinityCheck(pod, snapshot)


def _kinds(pod: Pod, snapshot: Snapshot) -> Iterator[Kind]:
    theirs = (term for other, _ in pods_selecting(pod, snapshot) for term in other.spec.required_anti_affinity)
    terms = chain(pod.spec.required_affinity, pod.spec.required_anti_affinity, theirs)
    if any(term.namespace_selector and not term.namespace_selector.empty for term in terms):
        yield Kind.NAMESPACE


PLUGIN = Plugin(
    name="InterPodAffinity",
    prepare=prepare,
    causes={Cause.POD_AFFINITY: Trait.SELECTS_NODES, Cause.POD_ANTI_AFFINITY: Trait.LIFTED_BY_PREEMPTION},
    kinds=_kinds,
)
SCORE = ScorePlugin(name="InterPodAffinity", weight=2, prepare=AffinityScore)
