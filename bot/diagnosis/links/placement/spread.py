"""A spread that counts nodes which can never take the pod, or the pods of an old revision."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Case
from bot.diagnosis.causes.candidates import domain_noun
from bot.diagnosis.causes.cordoned import NodesCordoned
from bot.diagnosis.causes.topology_spread import NoRoomInLaggingDomain, emptiest_domains, violated_spread
from bot.diagnosis.links.placement.rollout import old_pods
from bot.diagnosis.links.rule import LinkRule
from bot.inventory.nodes import FARGATE_TAINT, is_control_plane, is_joining, is_startup_taint, unhealthy_condition
from bot.inventory.outages import down_zones
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.node import NodeInfo
from bot.model.placement import Spread
from bot.model.words import listed
from bot.model.workloads import TEMPLATE_HASH, Deployment
from bot.scheduling.plugins.node_resources_fit import NoDevice, TooSmall
from bot.scheduling.plugins.pod_topology_spread import Domains, Skewed

_SAMPLE = 50


class AboutSpread(Fault, frozen=True):
    rule: Spread


class CountsTaintedNodes(AboutSpread, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.UNCORDON, FixKind.HONOR_TAINTS})
    states: tuple[str, ...]

    def say(self) -> str:
        return f"The spread counts nodes that are {listed(self.states, 2, 'or')}, since nodeTaintsPolicy is not Honor."


class CountsCordonedNodes(CountsTaintedNodes, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None

    def say(self) -> str:
        return "Other nodes have room, but its spread still counts cordoned ones, since nodeTaintsPolicy is not Honor."


class CountsDownZone(CountsTaintedNodes, frozen=True):
    zone: str

    def say(self) -> str:
        return f"Zone {self.zone} is down, with no node Ready, and still counts since nodeTaintsPolicy is not Honor."


class CountsUnselectedNodes(AboutSpread, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_RULE})

    def say(self) -> str:
        return "The spread counts nodes that its own selector rules out, since nodeAffinityPolicy is Ignore."


class CountsUnfitNodes(AboutSpread, frozen=True):
    def say(self) -> str:
        return "The nodes there could not hold it even if empty, and count because its selector allows them."

    def remedies(self) -> tuple[Remedy, ...]:
        noun = domain_noun(self.rule.topology_key)
        note = f"The spread then leaves out any {noun} that has no such node."
        return (Remedy("Give it a nodeSelector for just the nodes that can hold it", note=note),)


class CountsOldRevision(AboutSpread, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_RULE, FixKind.ROLL_IN_PLACE})

    def say(self) -> str:
        return f"The spread counts the pods of the old revision too, since matchLabelKeys lacks {TEMPLATE_HASH}."


def would_allow(rule: Spread, analysis: NodeAnalysis) -> bool:
    """Whether the constraint, written like this, would allow one of the closest nodes."""
    domains = Domains(rule, analysis.pod, analysis.snapshot)
    return any(not domains.check(node) for node in analysis.nodes(analysis.closest))


def _follow(found: NoRoomInLaggingDomain, case: Case) -> Iterator[Link]:
    analysis, rule = case.analysis, found.rule
    if not analysis or case.outlook is Outlook.CLEARING or not (domains := violated_spread(analysis)):
        return
    emptiest = set(emptiest_domains(domains))
    nodes = case.snapshot.nodes.values()
    lagging = [node for node in nodes if node.labels.get(rule.topology_key) in emptiest and domains.includes(node)]
    if all(node.tainted_or_cordoned for node in lagging) and _allows_with(rule, analysis, node_taints_policy="Honor"):
        yield from _tainted(rule, lagging[:_SAMPLE], case)
    elif _allows_with(rule, analysis, node_affinity_policy="Honor"):
        yield CountsUnselectedNodes(case.workload, rule)
    elif lagging and all(_is_unfit(node, analysis) for node in lagging):
        yield CountsUnfitNodes(case.workload, rule)
    elif isinstance(case.owner, Deployment) and TEMPLATE_HASH not in rule.match_label_keys and old_pods(case):
        keys = (*rule.match_label_keys, TEMPLATE_HASH)
        yield from (
            [CountsOldRevision(case.workload, rule)] if _allows_with(rule, analysis, match_label_keys=keys) else ()
        )


def _beside_a_cordon(_: NodesCordoned, case: Case) -> Iterator[Link]:
    analysis = case.analysis
    if not analysis or case.outlook is Outlook.CLEARING:
        return
    only_skewed = analysis.blocked_only_by(Cause.TOPOLOGY_SPREAD)
    if (skewed := next(analysis.blockers(Skewed, only_skewed), None)) and _allows_with(
        skewed.rule, replace(analysis, closest=only_skewed), node_taints_policy="Honor"
    ):
        yield CountsCordonedNodes(case.workload, skewed.rule, ("cordoned",))


def _allows_with(rule: Spread, analysis: NodeAnalysis, **fields: object) -> bool:
    changed = replace(rule, **fields)
    return changed != rule and would_allow(changed, analysis)


def _is_unfit(node: NodeInfo, analysis: NodeAnalysis) -> bool:
    return any(isinstance(blocker, TooSmall | NoDevice) for blocker in analysis.replay.rows.get(node.name, ()))


def _tainted(rule: Spread, lagging: list[NodeInfo], case: Case) -> Iterator[Link]:
    """Nothing if a node there is still being set up: what holds that node up is the fault, if there is one."""
    snapshot, down = case.snapshot, down_zones(case.snapshot)
    for info in lagging:
        if is_joining(info.node, snapshot.now) or any(is_startup_taint(t, snapshot) for t in info.node.spec.taints):
            return
    states = tuple(dict.fromkeys(_state(node, case) for node in lagging))
    if zone := min(down.keys() & {node.labels[rule.topology_key] for node in lagging}, default=""):
        yield CountsDownZone(case.workload, rule, states, zone)
    else:
        yield CountsTaintedNodes(case.workload, rule, states)


def _state(info: NodeInfo, case: Case) -> str:
    node = info.node
    taints = [taint for taint in node.spec.taints if taint.filters and not case.pod.spec.tolerates(taint)]
    if unhealthy_condition(node, case.snapshot.now):
        return "unhealthy"
    if node.spec.unschedulable:
        return "cordoned"
    if is_control_plane(node):
        return "of the control plane"
    return "Fargate's" if any(taint.key == FARGATE_TAINT for taint in taints) else f"tainted {listed(taints, 1)}"


RULES = (LinkRule(NoRoomInLaggingDomain, _follow), LinkRule(NodesCordoned, _beside_a_cordon))
