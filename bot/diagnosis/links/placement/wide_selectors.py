"""A spread or an anti-affinity whose label selector matches the pod's own replicas, and other workloads as well."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.causes.pod_anti_affinity import KeptApart
from bot.diagnosis.causes.topology_spread import NoRoomInLaggingDomain
from bot.diagnosis.links.placement.spread import would_allow
from bot.diagnosis.links.rule import LinkRule
from bot.inventory.owners import pods_of, workload_of
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link
from bot.model.change import FixKind
from bot.model.kinds import Ref
from bot.model.pod import Pod
from bot.model.selectors import LabelSelector
from bot.model.sentences import Text, mention, sentence
from bot.scheduling.indexes import placed_pods
from bot.scheduling.plugins.inter_pod_affinity import AntiAffinityConflict


class SelectorTooWide(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_RULE})
    topology_key: str
    selector: LabelSelector
    narrowed: LabelSelector
    other: Ref
    of_spread: bool

    def say(self) -> Text:
        said = "The rule's selector ({selector}) matches not only its own pods, but also those of {other}."
        return sentence(said, selector=str(self.selector) or "empty", other=mention(self.other))


def _narrowed(selector: LabelSelector, case: Case) -> LabelSelector | None:
    """With the labels by which the workload finds its own pods. None if the selector was never about those."""
    owner = case.owner
    if not owner or case.outlook is Outlook.CLEARING or not selector.matches(case.pod.labels):
        return None
    own = owner.spec.selector.match_labels if owner.spec.selector else owner.spec.template.metadata.labels
    if own.items() <= selector.match_labels.items():
        return None
    return LabelSelector(selector.match_labels | own, tuple(r for r in selector.match_expressions if r.key not in own))


def _other_workload(pods: Iterable[Pod], narrowed: LabelSelector, case: Case) -> Ref | None:
    return next((workload_of(pod, case.snapshot) for pod in pods if not narrowed.matches(pod.labels)), None)


def _in_spread(found: NoRoomInLaggingDomain, case: Case) -> Iterator[Link]:
    rule, selector = found.rule, found.rule.label_selector
    if not (case.analysis and selector and (narrowed := _narrowed(selector, case))):
        return
    other = _other_workload((pod for pod, _ in placed_pods(case.snapshot, case.namespace, selector)), narrowed, case)
    if other and would_allow(replace(rule, label_selector=narrowed), case.analysis):
        yield SelectorTooWide(case.workload, rule.topology_key, selector, narrowed, other, of_spread=True)


def _in_anti_affinity(found: KeptApart, case: Case) -> Iterator[Link]:
    analysis, key, selector = case.analysis, found.term.topology_key, found.term.label_selector
    if not (analysis and found.own_rule and selector and (narrowed := _narrowed(selector, case))):
        return
    nodes = case.snapshot.nodes
    own = (nodes.get(pod.spec.node_name) for pod in pods_of(case.workload, case.snapshot) if pod.holds_room)
    taken = {node.labels.get(key) for node in own if node}
    free = [name for name in analysis.closest if nodes[name].labels.get(key) not in taken]
    conflicts = (each.other for each in analysis.blockers(AntiAffinityConflict, free) if each.term == found.term)
    if other := _other_workload(conflicts, narrowed, case):
        yield SelectorTooWide(case.workload, key, selector, narrowed, other, of_spread=False)


RULES = (LinkRule(NoRoomInLaggingDomain, _in_spread), LinkRule(KeptApart, _in_anti_affinity))
