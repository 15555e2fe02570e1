"""A node must match the pod's nodeSelector, and one term of its required node affinity. Preferred terms add score."""

from collections.abc import Hashable, Iterator, Sequence
from typing import ClassVar

from bot.model.cause import Cause
from bot.model.evidence import Blocker
from bot.model.node import NodeInfo
from bot.model.pod import Pod, PodSpec
from bot.model.selectors import Requirement, requirements_from_labels
from bot.model.snapshot import Snapshot
from bot.model.words import listed
from bot.scheduling.framework import Blockers, Check, Outcomes, Plugin, Score, ScorePlugin, Trait, normalized
from bot.scheduling.node_columns import columns_of


class NotSelected(Blocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.NODE_AFFINITY
    spec: PodSpec
    node: NodeInfo

    def unmet(self) -> list[Requirement]:
        """The requirements that the node fails: those of the nodeSelector, and of the term that it is closest to."""
        labels = self.node.labels
        failed = [rule for rule in requirements_from_labels(self.spec.node_selector) if not rule.matches(labels)]
        usable = (term for term in self.spec.node_terms if term.match_expressions or term.match_fields)
        return failed + min((term.unmet(labels, self.node.name) for term in usable), key=len, default=[])

    def describe(self) -> str:
        def has(key: str) -> str:
            value = self.node.labels.get(key)
            return "" if value is None else f" (it has {value or 'an empty value'})"

        return f"does not match {listed(f'{rule}{has(rule.key)}' for rule in self.unmet()) or 'an empty affinity'}"


class NotNamed(Blocker, frozen=True):
    """The pod's matchFields name other nodes. The scheduler then runs no filter on this one."""

    CAUSE: ClassVar[Cause] = Cause.NODE_AFFINITY
    names: frozenset[str]

    def describe(self) -> str:
        return f"the pod is meant for {listed(sorted(self.names), joiner='or') or 'no node'} only"


def prepare(pod: Pod, snapshot: Snapshot) -> Check | None:
    spec = pod.spec
    if not spec.node_selector and spec.node_affinity is None:
        return None
    selector, required = tuple(spec.node_selector.items()), spec.node_affinity

    def check(node: NodeInfo) -> Blockers:
        """The same as `spec.selects`, with the work for the pod done once."""
        labels = node.labels
        for key, value in selector:
            if labels.get(key) != value:
                return (NotSelected(spec, node),)
        return () if required is None or required.matches(labels, node.name) else (NotSelected(spec, node),)

    return check


def outcomes(pod: Pod, snapshot: Snapshot) -> Iterator[Outcomes]:
    """Where `check` fails, without making a blocker for each node."""
    wanted, required = pod.spec.node_selector.items(), pod.spec.node_affinity
    yield [
        not (wanted <= node.labels.items() and (required is None or required.matches(node.labels, node.name)))
        for node in columns_of(snapshot).nodes
    ]


def named_nodes(spec: PodSpec) -> frozenset[str] | None:
    """The nodes that the pod's affinity allows by name, as a DaemonSet pod's does. None if some term names none."""
    if not spec.node_terms:
        return None
    names: set[str] = set()
    for term in spec.node_terms:
        named = [set(r.values) for r in term.match_fields if (r.key, r.operator) == ("metadata.name", "In")]
        if not named:
            return None
        names |= set.intersection(*named)
    return frozenset(names)


def selection_key(spec: PodSpec) -> Hashable:
    """Pods with the same key select the same nodes."""
    return tuple(spec.node_selector.items()), spec.node_affinity


def prepare_score(pod: Pod, snapshot: Snapshot) -> Score | None:
    terms = pod.spec.affinity.node_affinity.preferred

    def score(nodes: Sequence[NodeInfo]) -> list[int] | None:
        return normalized([sum(t.weight for t in terms if t.preference.matches(n.labels, n.name)) for n in nodes])

    return score if terms else None


PLUGIN = Plugin(
    name="NodeAffinity",
    prepare=prepare,
    outcomes=outcomes,
    causes={Cause.NODE_AFFINITY: Trait.SELECTS_NODES},
    node_local=True,
    static_key=lambda pod, snapshot: selection_key(pod.spec),
)
SCORE = ScorePlugin(name="NodeAffinity", weight=2, prepare=prepare_score)
