"""No NodePool can take the pod: there is none, or each is not Ready, excludes it, or has no room."""

from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.autoscalers.controllers import KARPENTER
from bot.diagnosis.links.autoscalers.node_classes import PoolFault, why_not_ready
from bot.diagnosis.links.autoscalers.scope import (
    exclusion,
    reported_by,
    suitable_pools,
    wants_a_node,
)
from bot.diagnosis.links.autoscalers.unread_pools import ON_OFFER, from_events_alone
from bot.inventory.agents import find_autoscalers
from bot.inventory.clouds import AUTO_MODE_CLASS, POOL_LABELS, has_auto_mode
from bot.inventory.nodes import is_reserved
from bot.inventory.pool_requirements import refused_rule
from bot.inventory.pools import usage
from bot.model.autoscalers import NODE_POOL_LABEL, NodePool
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.node import HOSTNAME
from bot.model.placement import Taint
from bot.model.quantity import CPU, MEMORY, Amounts, amounts, with_unit
from bot.model.requests import requests_of
from bot.model.selectors import Requirement, requirements_from_labels
from bot.model.words import clipped, listed
from bot.signals.matching import Component

_AUTO_MODE_DRIVER = "ebs.csi.eks.amazonaws.com"  # with no pool and no node, the only sign of it
_SURELY_MILLICORES = 200_000  # a request of 200 CPUs lacks its "m"; larger instances are no answer to that
_BUILT_IN = ("general-purpose", "system")
_NOT_A_POOLS_TO_SET = {HOSTNAME, *(label for label in POOL_LABELS if "/" in label)} - {NODE_POOL_LABEL}
_ENABLE = "Turn on the built-in pool general-purpose (aws eks update-cluster-config), or create a NodePool of your own"


class NoNodePool(PoolFault, frozen=True):
    auto_mode: bool

    def say(self) -> str:
        if self.auto_mode:
            return "EKS Auto Mode has no NodePool: its built-in pools are off."
        return "Karpenter has no NodePool, so it launches nothing."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.auto_mode:
            return (Remedy(_ENABLE, note="With the built-in pools off, a NodePool needs a NodeClass of your own too."),)
        return (Remedy("Create a NodePool and its NodeClass", (("get", "nodepools"),)),)


class OnlyTheSystemPool(PoolFault, frozen=True):
    def say(self) -> str:
        return "EKS Auto Mode has only its system pool, whose CriticalAddonsOnly taint keeps it for add-ons."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(_ENABLE),)


class PoolTaintExcludesPod(PoolFault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_TOLERATION})
    taint: Taint

    def say(self) -> str:
        return f"No NodePool suits it. The nearest, {self.object.name}, has the taint {self.taint}."

    def remedies(self) -> tuple[Remedy, ...]:
        other = "a NodePool without that taint"
        if is_reserved(self.taint):
            return (Remedy(f"Create {other}"),)
        action = f"If it belongs in {self.object.name}, give it a toleration for {self.taint}"
        startup = "If an agent removes that taint from new nodes, move it to the pool's startupTaints instead."
        return (Remedy(action, note=startup), Remedy(f"Otherwise create {other}"))


class PoolRequirementsExcludePod(PoolFault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_SELECTOR})
    wanted: Requirement
    allowed: tuple[Requirement, ...]
    built_in: bool

    def say(self) -> str:
        has = f"allows only {clipped(listed(self.allowed), 100)}" if self.allowed else f"does not set {self.wanted.key}"
        return f"No NodePool offers {clipped(str(self.wanted), 100)}. The nearest, {self.object.name}, {has}."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.built_in:
            return (
                Remedy(f"Create a NodePool of your own that offers {self.wanted}; built-in pools cannot be edited"),
            )
        where = "spec.template.spec.requirements" if self.allowed else "the labels or requirements of its template"
        action = f"If the pod needs it, allow {self.wanted} in NodePool {self.object.name}, under {where}"
        note = "Other pods can then get such nodes too; a NodePool of its own avoids that."
        if not self.allowed:
            note = "A new label makes Karpenter replace the pool's nodes; a requirement with Exists may too."
        return (Remedy(action, (("edit", self.object.kubectl_name),), note),)


class NamedPoolMissing(PoolFault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_SELECTOR})
    existing: tuple[str, ...]

    def say(self) -> str:
        return f"There is no NodePool {self.object.name}; the cluster has {listed(self.existing)}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(f"Select a NodePool that exists, or create {self.object.name}"),)


class NoInstanceType(PoolFault, frozen=True):
    asked: str
    rules: tuple[Requirement, ...]
    built_in: bool

    def say(self) -> str:
        within = f" ({clipped(listed(self.rules, 2), 120)})" if self.rules else ""
        return f"No instance type that NodePool {self.object.name} allows{within} suits it."

    def remedies(self) -> tuple[Remedy, ...]:
        what = f"instance types that hold {self.asked or 'the pod'} beside the DaemonSets"
        if self.built_in:
            return (Remedy(f"Create a NodePool of your own, with {what}"),)
        action = f"Widen the requirements of NodePool {self.object.name} to {what}"
        note = f"They must be on offer for its capacity type. {ON_OFFER} Disk size is set in the NodeClass."
        return (Remedy(action, (("edit", self.object.kubectl_name),), note),)


class PoolLimitReached(Fault, frozen=True):
    """For when no event says so."""

    OUTLOOK: ClassVar[Outlook | None] = None
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES})
    usage: str

    def say(self) -> str:
        return f"NodePool {self.object.name} has no room for it within its limits: it uses {self.usage}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(f"Raise spec.limits of NodePool {self.object.name}", (("edit", self.object.kubectl_name),)),)


def follow(case: Case) -> Iterator[Link]:
    snapshot, outlook = case.snapshot, case.outlook
    if not wants_a_node(case) or outlook is Outlook.CLEARING or reported_by(case, Component.CLUSTER_AUTOSCALER):
        return
    if not snapshot.objects.get(Kind.NODE_POOL):
        if snapshot.sees(Kind.NODE_POOL) and not case.autoscaler:
            yield from _no_pool(case)
        yield from from_events_alone(case)
    elif pools := suitable_pools(case):
        yield from _why_idle(pools, case)
    elif snapshot.sees(Kind.NODE_POOL) and _is_for_karpenter(case):
        yield from _nearest(case)


def _no_pool(case: Case) -> Iterator[Link]:
    snapshot, selector = case.snapshot, case.pod.spec.node_selector
    names_auto_mode = selector.get("eks.amazonaws.com/compute-type") == "auto"
    needs_room = case.outlook is Outlook.NEEDS_ROOM and _NOT_A_POOLS_TO_SET.isdisjoint(selector)
    if not (needs_room or (case.cause is Cause.NODE_AFFINITY and (names_auto_mode or NODE_POOL_LABEL in selector))):
        return
    if agents := find_autoscalers(snapshot, KARPENTER):
        if all(agent.workload != case.workload for agent in agents):
            yield NoNodePool(case.workload, auto_mode=False)
    elif has_auto_mode(snapshot) or _AUTO_MODE_DRIVER in snapshot.objects.get(Kind.CSI_DRIVER, {}).get("", {}):
        yield NoNodePool(case.workload, auto_mode=True)


def _is_for_karpenter(case: Case) -> bool:
    """In a cluster that also has node groups, a pod that no pool suits may not be meant for one."""
    if reported_by(case, Component.KARPENTER) or NODE_POOL_LABEL in case.pod.spec.node_selector:
        return True
    return all(NODE_POOL_LABEL in node.labels for node in case.snapshot.nodes.values())


def _why_idle(pools: list[NodePool], case: Case) -> Iterator[Link]:
    reasons = [list(why_not_ready(pool, case.snapshot)) for pool in pools]
    ready = [pool for pool, links in zip(pools, reasons, strict=True) if not links]
    report, asked = case.classification.autoscaler, requests_of(case.pod, case.snapshot.site.version)
    if not ready:
        yield from reasons[0]
    elif report and report.state is AutoscalerState.NO_MATCHING_POOL and "instance type" in report.event.text:
        if asked.get(CPU, 0) >= _SURELY_MILLICORES:
            return
        pool = ready[0]
        if case.outlook is Outlook.NEEDS_ROOM and all(_is_full(each, asked) for each in ready):
            yield PoolLimitReached(pool.ref, usage(pool))
            return
        rules = tuple(rule for rule in pool.spec.template.spec.requirements if "instance" in rule.key)
        scarce = case.analysis.scarce if case.analysis else []
        figures = listed(with_unit(r, asked[r]) for r in scarce or (CPU, MEMORY) if asked.get(r))
        yield NoInstanceType(pool.ref, figures, rules, _is_built_in(pool))
    elif not report and all(_is_full(pool, asked) for pool in ready) and case.cause is not Cause.REQUEST_TOO_LARGE:
        yield PoolLimitReached(ready[0].ref, usage(ready[0]))


def _is_full(pool: NodePool, asked: Amounts) -> bool:
    used = amounts(pool.status.resources)
    return any(used.get(r, 0) + asked.get(r, r == "nodes") > limit for r, limit in amounts(pool.spec.limits).items())


def _nearest(case: Case) -> Iterator[Link]:
    """A pool that offers all that the pod selects, and has a taint, is nearer than one that does not."""
    spec, pools = case.pod.spec, sorted(case.snapshot.every(NodePool), key=lambda pool: pool.name)
    names, named = tuple(pool.name for pool in pools), spec.node_selector.get(NODE_POOL_LABEL)
    if named and named not in names:
        yield NamedPoolMissing(Ref(Kind.NODE_POOL, "", named), names)
        return
    if names == ("system",) and _is_built_in(pools[0]) and isinstance(exclusion(pools[0], case), Taint):
        yield OnlyTheSystemPool(pools[0].ref)
        return
    terms = [term.match_expressions for term in spec.node_terms] or [()]

    def unmet(pool: NodePool) -> Requirement | None:
        refused = [refused_rule(pool, requirements_from_labels(spec.node_selector) + term) for term in terms]
        return refused[0] if all(refused) else None

    def distance(pool: NodePool) -> tuple[bool, bool, bool, bool]:
        reason = exclusion(pool, case)
        tainted = isinstance(reason, Taint)
        return pool.name != named, isinstance(reason, Taint) and is_reserved(reason), bool(unmet(pool)), tainted

    pool = min(pools, key=distance)
    reason = unmet(pool) or exclusion(pool, case)
    if isinstance(reason, Taint):
        yield PoolTaintExcludesPod(pool.ref, reason)
    elif reason and reason.key not in _NOT_A_POOLS_TO_SET and reason.operator != "DoesNotExist":
        template, name = pool.spec.template, reason.key.rpartition("/")[2]
        offered = (*template.spec.requirements, *requirements_from_labels(template.metadata.labels))
        allowed = tuple(r for r in offered if r.key == reason.key or (name == "zone" and r.key.endswith("/zone")))
        yield PoolRequirementsExcludePod(pool.ref, reason, allowed, _is_built_in(pool))


def _is_built_in(pool: NodePool) -> bool:
    return pool.name in _BUILT_IN and pool.spec.template.spec.node_class_ref.kind == AUTO_MODE_CLASS
