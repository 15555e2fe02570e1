"""Finds the pods and domains that a rule is about, without a pass over the cluster for each pod that is scheduled.

The tables are worked out once for a snapshot. A simulation adds what it has changed since, in `Changes`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from itertools import chain

from bot.model.node import NodeInfo
from bot.model.placement import PodAffinityTerm
from bot.model.pod import Pod
from bot.model.selectors import LabelSelector
from bot.model.snapshot import Snapshot

# A namespace, a label's key and its value, where "" stands for any. It tells cheaply which pods a rule may select.
PodTopic = tuple[str, str, str]
DomainOf = Callable[[NodeInfo], str | None]
_ANY_LABEL = ("", "")
_CLAIM = "/claim"  # no label can have this key


def selector_topics(namespace: str, selector: LabelSelector | None) -> list[PodTopic]:
    """Each pod that the selector matches has one of these."""
    if selector is None:
        return []
    for key, value in selector.match_labels.items():
        return [(namespace, key, value)]
    for rule in selector.match_expressions:
        if rule.operator == "In":
            return [(namespace, rule.key, value) for value in dict.fromkeys(rule.values)]
    return [(namespace, *_ANY_LABEL)]


def term_topics(terms: Iterable[PodAffinityTerm], own_namespace: str) -> list[PodTopic]:
    return [
        topic
        for term in terms
        for namespace in (term.namespaces or (own_namespace,) if term.namespace_selector is None else ("",))
        for topic in selector_topics(namespace, term.label_selector)
    ]


def claim_topic(namespace: str, claim: str) -> PodTopic:
    return namespace, _CLAIM, claim


def pod_topics(pod: Pod) -> list[PodTopic]:
    meta = pod.metadata
    labels = (*meta.labels.items(), _ANY_LABEL)
    topics = [(namespace, key, value) for namespace in (meta.namespace, "") for key, value in labels]
    return topics + [claim_topic(meta.namespace, name) for name in pod.pvc_names] if pod.spec.volumes else topics


class Changes:
    """What a simulation has added to its first snapshot. Pods that have gone since are left out when they are read."""

    def __init__(self, base: Snapshot) -> None:
        self.base = base
        self.placed: dict[PodTopic, list[Pod]] = defaultdict(list)  # by their own topics
        self.selecting: dict[PodTopic, list[Pod]] = defaultdict(list)  # by the topics of their affinity terms
        self.visits = 0  # to pods, for the simulation's budget
        self._nodes: dict[str, NodeInfo] = {}  # those that changed, as they were then
        self._domains: dict[Hashable, tuple[DomainOf, Counter[str]]] = {}

    def pod_placed(self, pod: Pod, topics: Iterable[PodTopic], selected: Iterable[PodTopic]) -> None:
        for topic in topics:
            if topic[0] and topic[1]:  # the others are answered from the pods of a namespace
                self.placed[topic].append(pod)
        for topic in selected:
            self.selecting[topic].append(pod)

    def node_changed(self, new: NodeInfo) -> None:
        old, self._nodes[new.name] = self._nodes.get(new.name, self.base.nodes.get(new.name)), new
        for domain_of, nodes in self._domains.values():
            _move(nodes, domain_of, old, new)

    def domains(self, key: Hashable, domain_of: DomainOf) -> Counter[str]:
        if key not in self._domains:
            nodes = domains_of(self.base, key, domain_of).copy()
            for name, new in self._nodes.items():
                _move(nodes, domain_of, self.base.nodes.get(name), new)
            self._domains[key] = domain_of, nodes
        return self._domains[key][1]


class LiveSnapshot(Snapshot, frozen=True, kw_only=True):
    """A simulation's state, with nothing copied. Its next step may alter it, so it serves only to prepare plugins."""

    changes: Changes


def base_of(snapshot: Snapshot) -> Snapshot:
    """The snapshot to cache on, for what a simulation does not change."""
    return snapshot.changes.base if isinstance(snapshot, LiveSnapshot) else snapshot


def domains_of(snapshot: Snapshot, key: Hashable, domain_of: DomainOf) -> Counter[str]:
    """The number of nodes in each domain. `key` stands for `domain_of`. A simulation keeps the result up to date."""
    if isinstance(snapshot, LiveSnapshot):
        return snapshot.changes.domains(key, domain_of)
    return snapshot.derived(_count_domains, domain_of, key=key)


def placed_pods(snapshot: Snapshot, namespace: str, selector: LabelSelector) -> Iterator[tuple[Pod, NodeInfo]]:
    present, nodes = snapshot.objects_in(Pod, namespace), snapshot.nodes
    labels, matches = None, False
    for topic in selector_topics(namespace, selector):
        for pod in _visited(_with_label(topic, snapshot) if topic[1] else present.values(), snapshot):
            meta = pod.metadata
            if meta.labels is not labels:  # replicas come in runs, and the cache shares their labels
                labels = meta.labels
                matches = selector.matches(labels)
            if (
                matches
                and present.get(meta.name) is pod
                and (node := nodes.get(pod.spec.node_name))
                and not pod.finished
            ):
                yield pod, node


def pods_selecting(pod: Pod, snapshot: Snapshot, *, scoring: bool = False) -> Iterator[tuple[Pod, NodeInfo]]:
    """The placed pods with a required anti-affinity that may match this one; for `scoring`, with any other term."""
    tables = [base_of(snapshot).derived(_by_selected_topic, scoring)]
    if isinstance(snapshot, LiveSnapshot):
        tables.append(snapshot.changes.selecting)
    topics = pod_topics(pod)
    found = {id(other): other for table in tables for topic in topics if topic in table for other in table[topic]}
    for other in _visited(found.values(), snapshot):
        meta, node = other.metadata, snapshot.nodes.get(other.spec.node_name)
        if node and snapshot.objects_in(Pod, meta.namespace).get(meta.name) is other:
            yield other, node


def _visited(pods: Collection[Pod], snapshot: Snapshot) -> Collection[Pod]:
    if isinstance(snapshot, LiveSnapshot):
        snapshot.changes.visits += len(pods)
    return pods


def _with_label(topic: PodTopic, snapshot: Snapshot) -> Collection[Pod]:
    namespace, key, value = topic
    before: Sequence[Pod] = base_of(snapshot).derived(_by_label, namespace, key).get(value, ())
    since = snapshot.changes.placed.get(topic) if isinstance(snapshot, LiveSnapshot) else None
    return {id(pod): pod for pod in chain(before, since)}.values() if since else before


def _by_label(namespace: str, key: str, snapshot: Snapshot) -> dict[str | None, list[Pod]]:
    found: dict[str | None, list[Pod]] = defaultdict(list)
    for pod in snapshot.objects_in(Pod, namespace).values():
        found[pod.metadata.labels.get(key)].append(pod)
    return found


def _by_selected_topic(scoring: bool, snapshot: Snapshot) -> dict[PodTopic, list[Pod]]:
    found: dict[PodTopic, list[Pod]] = defaultdict(list)
    lists: dict[tuple[int, str], list[list[Pod]]] = {}  # replicas share one object for their affinity
    for node in snapshot.nodes.values() if scoring else snapshot.nodes_with_anti_affinity:
        for pod in node.pods if scoring else node.pods_with_required_anti_affinity:
            affinity, namespace = pod.spec.affinity, pod.metadata.namespace
            if (own := lists.get(key := (id(affinity), namespace))) is None:
                terms = [term for term, _ in affinity.scored_terms] if scoring else pod.spec.required_anti_affinity
                own = lists[key] = [found[topic] for topic in term_topics(terms, namespace)]
            for pods in own:
                pods.append(pod)
    return found


def _count_domains(domain_of: DomainOf, snapshot: Snapshot) -> Counter[str]:
    return Counter([domain for domain in map(domain_of, snapshot.nodes.values()) if domain is not None])


def _move(nodes: Counter[str], domain_of: DomainOf, old: NodeInfo | None, new: NodeInfo) -> None:
    for node, step in ((old, -1), (new, +1)):
        if node and (domain := domain_of(node)) is not None:
            nodes[domain] += step
            if not nodes[domain]:
                del nodes[domain]
