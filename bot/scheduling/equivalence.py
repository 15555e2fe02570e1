"""Pods are equivalent if they differ only in what no filter reads. One replay then serves them all."""

from collections.abc import Iterable
from itertools import chain

import msgspec
from msgspec.structs import replace

from bot.model.placement import PodAffinityTerm, Spread
from bot.model.pod import DEFAULT_SCHEDULER, Pod, PodSpec
from bot.model.selectors import LabelSelector
from bot.model.snapshot import Snapshot
from bot.scheduling.devices.demand import demand_key

# Controllers give each pod its own value of these, and no score would select by them.
_OWN_LABELS = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
)


def equivalence_key(pod: Pod, snapshot: Snapshot) -> bytes:
    spec, labels = pod.spec, pod.labels
    if spec.volumes:
        spec = replace(spec, volumes=spec.scheduling_volumes)
    if labels and spec.scheduler_name == DEFAULT_SCHEDULER:  # another scheduler may read any label
        theirs, own = snapshot.derived(_anti_affinity_keys), _keys_of_own_rules(spec)
        labels = {key: value for key, value in labels.items() if key in theirs or key in own}
    nominated = pod.status.nominated_node_name and pod.name
    rest = (pod.namespace, labels, pod.pvc_names, nominated)
    claims = demand_key(pod, snapshot) if spec.resource_claims else b""
    return msgspec.json.encode(spec) + msgspec.json.encode(rest, order="sorted") + claims


def scoring_key(pod: Pod) -> bytes:
    """What scores read of a pod, beyond what the filters do."""
    labels = {key: value for key, value in pod.labels.items() if key not in _OWN_LABELS}
    return msgspec.json.encode((labels, pod.controller), order="sorted")


def _keys_of_own_rules(spec: PodSpec) -> set[str]:
    rules: tuple[PodAffinityTerm | Spread, ...] = (
        *spec.required_affinity,
        *spec.required_anti_affinity,
        *spec.hard_spreads,
    )
    return {key for rule in rules for key in (*_keys(rule.label_selector), *rule.match_label_keys)}


def _anti_affinity_keys(snapshot: Snapshot) -> frozenset[str]:
    """The labels by which other pods, placed or waiting, can keep a pod away."""
    placed = (pod for node in snapshot.nodes_with_anti_affinity for pod in node.pods_with_required_anti_affinity)
    # Replicas share one object for their affinity, which spares reading it again.
    rules = {
        id(terms): terms
        for pod in chain(placed, snapshot.pending.values())
        if (terms := pod.spec.affinity.pod_anti_affinity.required)
    }
    return frozenset(key for terms in rules.values() for term in terms for key in _keys(term.label_selector))


def _keys(selector: LabelSelector | None) -> Iterable[str]:
    if selector is None:
        return ()
    rules = selector.match_expressions
    return (*selector.match_labels, *(rule.key for rule in rules)) if rules else selector.match_labels
