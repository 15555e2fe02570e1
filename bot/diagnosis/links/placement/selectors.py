"""Why no node has the label that the pod selects: it has another name, no such node is there, or nobody set it."""

import re
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Case
from bot.diagnosis.causes.node_affinity import NoNodeMatches
from bot.diagnosis.label_names import ARCH, OS, names_of, selects_control_plane
from bot.diagnosis.links.rule import LinkRule
from bot.diagnosis.selector_typos import UnmetRequirement, requirements, unmet_requirements
from bot.inventory.clouds import POOL_LABELS, REGION, cloud_of
from bot.inventory.pools import node_groups
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.node import HOSTNAME, ZONE
from bot.model.selectors import Requirement
from bot.model.words import listed
from bot.scheduling.plugins.node_affinity import NotSelected

# Labels that state a fact about the machine. A cloud or an agent sets them, and setting one by hand makes nothing true.
_SET_BY_CLOUD = re.compile(
    r"^(topology\.|failure-domain\.|karpenter\.|eks\.amazonaws\.com/|cloud\.google\.com/|kubernetes\.azure\.com/)"
    r"|instance-type$"
)
_HARDWARE = re.compile(r"^feature\.node\.|^(nvidia|amd|intel)\.com/|^kubevirt\.io/|gpu|accelerator", re.IGNORECASE)


class AboutSelector(Fault, frozen=True):
    rule: Requirement


class LabelRenamed(AboutSelector, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_SELECTOR})
    right: Requirement

    def say(self) -> str:
        if self.right.key != self.rule.key:
            return f"In this cluster that label goes by another name: {self.right}."
        value = f"the value {self.right.values[0]}" if self.right.values[0] else "an empty value"
        return f"The nodes have that label with {value}, and a selector must match it exactly."


class NoSuchPlatform(AboutSelector, frozen=True):
    present: tuple[str, ...]

    def say(self) -> str:
        return f"Every node is {listed(self.present, joiner='or')}."

    def remedies(self) -> tuple[Remedy, ...]:
        wanted, present = listed(self.rule.values, joiner="or"), listed(self.present, joiner="or")
        note = "Check the image first: on a platform that it was not built for, it cannot start."
        return (
            Remedy(f"Add a node that is {wanted}"),
            Remedy(f"Or use an image that is built for {present}, and select that", note=note),
        )


class ControlPlaneIsHosted(AboutSelector, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.DROP_SELECTOR})

    def say(self) -> str:
        return "The cloud runs this cluster's control plane, which has no nodes for pods to select."


class SelectedNodeAbsent(AboutSelector, frozen=True):
    present: tuple[str, ...]

    def say(self) -> str:
        return f"It is tied to a node that the cluster does not have. The hostnames are {listed(self.present)}."

    def remedies(self) -> tuple[Remedy, ...]:
        note = "Data on that node's own disk does not move with the pod."
        return (Remedy("Select the hostname of a node that exists, or bring that node back", note=note),)


class NoSuchNodes(AboutSelector, frozen=True):
    present: tuple[str, ...]

    def say(self) -> str:
        return "That label comes with the machine or its pool, so such nodes are gone, at zero or were never made."

    def remedies(self) -> tuple[Remedy, ...]:
        add = Remedy(f"Add a node with {self.rule}, or scale its pool up from zero")
        other = Remedy(f"Or, if those were replaced, select {self.rule.key}={listed(self.present, joiner='or')}")
        return (add, other) if self.present else (add,)


class LabelNeverSet(AboutSelector, frozen=True):
    labels: tuple[str, ...]  # as kubectl takes them
    node: str  # one that would then take the pod, if there is one

    def say(self) -> str:
        return "Nothing that we can see sets that label: someone has to put it on a node."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Label the node that is meant for it with {listed(self.labels)}"
        lasts = "A node that is replaced loses the label, so set it on its pool too."
        if not self.node:
            return (Remedy(action, note=lasts),)
        note = f"{self.node} would take it, if it is that kind of node. {lasts}"
        return (Remedy(action, (("label", "node", self.node, *self.labels),), note),)


def is_autoscaled(case: Case) -> bool:
    """Whether an autoscaler could bring a node that is like none of the present ones."""
    snapshot = case.snapshot
    return bool(case.classification.autoscaler or snapshot.objects.get(Kind.NODE_POOL) or node_groups(snapshot))


def is_platform(rule: Requirement) -> bool:
    return names_of(rule.key)[0] in (OS, ARCH)


def is_hardware(rule: Requirement) -> bool:
    return any(map(_HARDWARE.search, (rule.key, *rule.values)))


def _follow(_: NoNodeMatches, case: Case) -> Iterator[Link]:
    analysis = case.analysis
    if not analysis or case.outlook is Outlook.CLEARING or Kind.NODE in case.snapshot.gaps:
        return
    unmet = unmet_requirements(case.pod, case.snapshot)
    written = requirements(case.owner.spec.template.spec if case.owner else case.pod.spec)
    if any(each.rule not in written for each in unmet):
        return  # admission added it, or the template has been mended since
    if renamed := next((each for each in unmet if each.same_meaning), None):
        assert renamed.correction
        yield LabelRenamed(case.workload, renamed.rule, renamed.correction)
    elif not any(each.correction for each in unmet):
        faults = (_why_absent(each, analysis, case) for each in unmet if each.rule.operator in ("In", "Exists"))
        yield from [fault for fault in faults if fault][:1]


def _why_absent(unmet: UnmetRequirement, analysis: NodeAnalysis, case: Case) -> Fault | None:
    rule, workload = unmet.rule, case.workload
    if selects_control_plane(rule) and cloud_of(case.snapshot):
        return ControlPlaneIsHosted(workload, rule)
    if rule.key == HOSTNAME:
        return SelectedNodeAbsent(workload, rule, unmet.values)
    if is_autoscaled(case):
        return None
    if is_platform(rule):
        return NoSuchPlatform(workload, rule, unmet.values) if unmet.values else None
    # Outside a cloud, zones and regions are labelled by hand.
    by_hand = names_of(rule.key)[0] in (ZONE, REGION) and not (unmet.values or cloud_of(case.snapshot))
    if (_SET_BY_CLOUD.search(rule.key) and not by_hand) or (rule.key in POOL_LABELS and unmet.values):
        return NoSuchNodes(workload, rule, unmet.values)
    if is_hardware(rule) and "/" in rule.key:
        return None  # an agent sets it
    node, rules = _node_to_label(rule, analysis)
    labels = tuple(f"{each.key}={each.values[0] if each.values else ''}" for each in rules)
    return LabelNeverSet(workload, rule, labels, node)


def _states_a_fact(rule: Requirement) -> bool:
    """Whether the label is true of some machines only, so that we cannot pick a node for it."""
    return is_platform(rule) or is_hardware(rule) or selects_control_plane(rule) or bool(_SET_BY_CLOUD.search(rule.key))


def _node_to_label(rule: Requirement, analysis: NodeAnalysis) -> tuple[str, list[Requirement]]:
    """A node that only missing labels keep the pod off. Never one whose own value would be overwritten."""
    for name, row in analysis.replay.rows.items():
        if len(row) == 1 and isinstance(blocker := row[0], NotSelected) and rule in (rules := blocker.unmet()):
            keys = {each.key for each in rules}
            own = not any(map(_states_a_fact, rules))
            plain = all(each.operator in ("In", "Exists") and each.key[:1].isalnum() for each in rules)
            if own and plain and keys.isdisjoint({*blocker.node.labels, "metadata.name"}):
                return name, rules
    return "", [rule]


RULE = LinkRule(NoNodeMatches, _follow)
