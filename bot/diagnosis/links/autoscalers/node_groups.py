"""Cluster Autoscaler grows no group: it sees none, misjudges an empty one, or has stopped."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.autoscalers.scope import STOPGAPS, reported_by, wants_a_node
from bot.inventory.clouds import EKS_GROUP, Cloud, cloud_of
from bot.inventory.pools import node_groups
from bot.model.autoscalers import STATUS_MAP, AutoscalerStatus
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.quantity import CPU, MEMORY
from bot.model.requests import requests_of
from bot.model.selectors import Requirement, requirements_from_labels
from bot.model.snapshot import Snapshot
from bot.model.words import listed
from bot.scheduling.pvcs import pvcs_of
from bot.signals.matching import Component
from bot.signals.node_groups import NodeGroup, cluster_health, lists_no_group

_TAG = "k8s.io/cluster-autoscaler"
# The event has a reason for each group that was tried, so one with none means that there was no group.
_NO_REASONS = re.compile(r"trigger scale-up(?: \([^)]{1,60}\))?:\s*$")
_INSUFFICIENT = re.compile(r"Insufficient ([\w./-]{1,317}\w)")


class GroupNotDiscovered(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = STOPGAPS
    group: str  # empty if it sees none at all
    on_aws: bool

    def say(self) -> str:
        if self.group:
            return f"Cluster Autoscaler does not list {self.group} among its groups, so it never grows it."
        return "Cluster Autoscaler runs, but sees no node group."

    def remedies(self) -> tuple[Remedy, ...]:
        if not self.on_aws:
            return (Remedy("Turn on autoscaling for the pool, or correct the autoscaler's --nodes or discovery flag"),)
        action = f"Tag the Auto Scaling group with {_TAG}/enabled and {_TAG}/ plus the cluster's name"
        return (
            Remedy(action, note="Its --node-group-auto-discovery flag must name the same tags, in the same region."),
        )


class EmptyGroupMisjudged(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_SELECTOR})
    RULES_OUT: ClassVar[frozenset[FixKind]] = STOPGAPS
    groups: tuple[str, ...]  # empty if the status, which lists them, was not read
    tags: tuple[str, ...]
    on_aws: bool

    def say(self) -> str:
        if not (empty := listed(self.groups, 2, "or")):
            return "Cluster Autoscaler sees no such group. It knows an empty group only by its template."
        return f"Cluster Autoscaler has no node of {empty} to copy, and sees no match in its template."

    def remedies(self) -> tuple[Remedy, ...]:
        opening = f"If {listed(self.groups, 2, 'or') or 'a group with no nodes'} is meant for this pod,"
        one = Remedy("Or keep one node in that group, so that the autoscaler has one to copy")
        if not self.groups:
            one = Remedy("If there is no such group, or it was deleted, create one; or select nodes that do exist")
        if not self.on_aws:
            return (Remedy(f"{opening} declare {listed(self.tags)} in the group's node template"), one)
        tags = listed(f"{_TAG}/node-template/{tag}" for tag in self.tags)
        note = "For a managed node group, eks:DescribeNodegroup on the autoscaler's role serves for labels and taints."
        return (Remedy(f"{opening} tag its Auto Scaling group with {tags}", note=note), one)


class TemplateLacksResource(Fault, frozen=True):
    """For when the status, which would show the empty groups, was not read."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = STOPGAPS
    resources: tuple[str, ...]
    on_aws: bool

    def say(self) -> str:
        return f"Cluster Autoscaler sees no group with enough {listed(self.resources)}. It can misjudge an empty one."

    def remedies(self) -> tuple[Remedy, ...]:
        tags = listed(f"{_TAG}/node-template/resources/{resource}" for resource in self.resources)
        tag = f"tag its Auto Scaling group with {tags} and the amount, or " if self.on_aws else ""
        action = f"If the group for it has no nodes now, {tag}give it a minimum of one node"
        other = (
            f"Or drop the pod's request for {listed(self.resources)} if it can do without, or add a group that has it"
        )
        return (Remedy(action, note="The autoscaler judges a group best by a node that it can copy."), Remedy(other))


class AutoscalerHalted(Fault, frozen=True):
    def say(self) -> str:
        return "Cluster Autoscaler has stopped scaling, as too many nodes are not Ready."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy("Mend or remove the nodes that are not Ready; it then resumes", (("get", "nodes"),)),)


def follow(case: Case) -> Iterator[Link]:
    if not wants_a_node(case) or case.outlook is Outlook.CLEARING or reported_by(case, Component.KARPENTER):
        return
    report = case.classification.autoscaler
    message = report.event.text if report else ""
    fault = _grows_nothing(message, case) if case.outlook is Outlook.NEEDS_ROOM else None
    if not fault and case.autoscaler in (AutoscalerState.NO_MATCHING_POOL, AutoscalerState.AT_LIMIT):
        groups = node_groups(case.snapshot)
        fault = _among_groups(groups, message, case) if groups else _from_event_alone(message, case)
    if fault:
        yield fault


def _grows_nothing(message: str, case: Case) -> Fault | None:
    """The autoscaler has halted, or has found no group at all."""
    snapshot = case.snapshot
    status = snapshot.get(AutoscalerStatus, STATUS_MAP.namespace, STATUS_MAP.name)
    if not (status or message):
        return None
    text = status.data.status if status else ""
    if cluster_health(text) == "Unhealthy":
        return AutoscalerHalted(case.workload)
    if not node_groups(snapshot) and (lists_no_group(text) or _NO_REASONS.search(message)):
        return GroupNotDiscovered(case.workload, "", _on_aws(snapshot))
    return None


def _among_groups(groups: Sequence[NodeGroup], message: str, case: Case) -> Fault | None:
    """It refuses the pod, and its status lacks the pod's group or lists an empty one."""
    pool = case.analysis.pool if case.analysis and case.outlook is Outlook.NEEDS_ROOM else None
    if pool and pool.label == EKS_GROUP and all(pool.name not in group.name for group in groups):
        named_by_eks = all(group.name.startswith("eks-") for group in groups)  # other names say nothing of the pool
        return GroupNotDiscovered(case.workload, str(pool), _on_aws(case.snapshot)) if named_by_eks else None
    empty = [group.name for group in groups if not group.target and group.max_size]
    if not (empty and (tags := _tags(message, case))):
        return None
    values = [value for value in case.pod.spec.node_selector.values() if value]
    likely = [name for name in empty if any(value in name for value in values)]
    return EmptyGroupMisjudged(case.workload, tuple(likely or empty), tags, _on_aws(case.snapshot))


def _from_event_alone(message: str, case: Case) -> Fault | None:
    """It refuses the pod, and no status shows its groups."""
    no_node_to_copy = case.cause is Cause.NO_NODES or case.outlook is not Outlook.NEEDS_ROOM
    if no_node_to_copy and (resources := _lacking(message, case)):
        return TemplateLacksResource(case.workload, resources, _on_aws(case.snapshot))
    if case.cause is Cause.NODE_AFFINITY and (tags := _tags(message, case)):
        return EmptyGroupMisjudged(case.workload, (), tags, _on_aws(case.snapshot))
    return None


def _lacking(message: str, case: Case) -> tuple[str, ...]:
    asked = requests_of(case.pod, case.snapshot.site.version)
    return tuple(r for r in dict.fromkeys(_INSUFFICIENT.findall(message)) if r in asked and r not in (CPU, MEMORY))


def _tags(message: str, case: Case) -> tuple[str, ...]:
    """What the pod needs that a template lacks unless it is told: custom labels, and resources such as disk."""
    spec, snapshot = case.pod.spec, case.snapshot
    tags = [f"resources/{resource}" for resource in _lacking(message, case)]
    rules = []
    if case.cause is Cause.NODE_AFFINITY:
        rules = [
            *requirements_from_labels(spec.node_selector),
            *(spec.node_terms[0].match_expressions if spec.node_terms else ()),
        ]
    elif case.cause is Cause.VOLUME_ZONE:
        volumes = (volume for _, volume in pvcs_of(case.pod, snapshot).bound if volume.node_terms)
        rules = [rule for volume in volumes for rule in volume.node_terms[0].match_expressions]
    for rule in rules:
        if rule.operator == "In" and rule.values and not snapshot.derived(_some_node_meets, rule):
            tags.append(f"label/{rule.key}={rule.values[0]}")
    return tuple(dict.fromkeys(tags))


def _some_node_meets(rule: Requirement, snapshot: Snapshot) -> bool:
    return any(rule.matches(node.labels) for node in snapshot.nodes.values())


def _on_aws(snapshot: Snapshot) -> bool:
    node = next(iter(snapshot.nodes.values()), None)
    by_name = any(group.name.startswith(("eks-", "eksctl-")) for group in node_groups(snapshot))
    return by_name or cloud_of(snapshot) is Cloud.EKS or bool(node and node.node.spec.provider_id.startswith("aws:"))
