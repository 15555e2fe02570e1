"""Assembles the card of a workload whose pods block a drain."""

from collections.abc import Iterator

from bot.diagnosis.drains import HeldWorkload, finding_of_held
from bot.diagnosis.stalls import Stalled, stall_among
from bot.diagnosis.unseen import unread_kinds
from bot.explain.root_fixes import as_fix
from bot.explain.runbook import MAX_ADVICE, page_for
from bot.fixes.unblock_drain import remedies
from bot.inventory.budgets import Reason
from bot.inventory.drainers import ActiveDrain, Drains
from bot.inventory.nodes import Cordon, cordon_of
from bot.model.cause import Cause
from bot.model.change import Command, kubectl
from bot.model.diagnosis import Diagnosis
from bot.model.disruption import DisruptionBudget
from bot.model.evidence import Evidence, first_of
from bot.model.kinds import Kind
from bot.model.snapshot import Snapshot
from bot.model.words import count, listed

_PREVENT = {
    Reason.NEEDS_ALL: "Run at least one more replica than the budget needs.",
    Reason.UNHEALTHY: "Set unhealthyPodEvictionPolicy: AlwaysAllow, so that a broken pod can always be evicted.",
    Reason.REPLACEMENT_PENDING: "Add the new nodes before draining the old ones.",
}


class PodsLeft(Evidence, frozen=True):
    node: str
    cordon: Cordon
    pods: tuple[str, ...]

    def describe(self) -> str:
        return f"{self.node} was {self.cordon.describe()}. The budget holds {listed(self.pods)}."


class BudgetFigures(Evidence, frozen=True):
    budget: DisruptionBudget

    def describe(self) -> str:
        spec, status = self.budget.spec, self.budget.status
        rule = f"minAvailable {spec.min_available}" if spec.min_available is not None else ""
        rule = f"maxUnavailable {spec.max_unavailable}" if spec.max_unavailable is not None else rule
        needs = f"it needs {count(status.desired_healthy, 'healthy pod')} and has {status.current_healthy:,}"
        return f"{self.budget.name} has {rule or 'no limit set'}: {needs}."


class WhoDrains(Evidence, frozen=True):
    drain: ActiveDrain | None

    def describe(self) -> str:
        if self.drain:
            return f"{self.drain.drainer} is draining it ({self.drain.sign}). Some drainers delete the pods in the end."
        return "A drain by hand leaves no mark. If the node was only meant to be cordoned, nothing waits for this."


def drain_diagnosis(found: HeldWorkload, snapshot: Snapshot) -> Diagnosis:
    hold, namespace, site = found.headline.hold, found.workload.namespace, snapshot.site
    targets = (found.workload, hold.budget.ref)
    on_node = f"spec.nodeName={found.headline.nodes[0]}"
    return Diagnosis(
        finding=finding_of_held(found, snapshot),
        now=snapshot.now,
        why=tuple(_why(found, snapshot)),
        fixes=tuple(as_fix(remedy, targets, site) for remedy in remedies(found, snapshot)[-MAX_ADVICE:]),
        caveats=tuple(unread_kinds(snapshot, (Kind.DISRUPTION_BUDGET, Kind.POD, Kind.NODE))),
        confirm=(
            Command(kubectl(site, "get", "pdb", "-n", namespace), targets),
            Command(kubectl(site, "get", "pods", "-A", "--field-selector", on_node), ()),
        ),
        prevent=_PREVENT.get(hold.reason, ""),
        docs_url=page_for(Cause.CORDONED).docs,
        unseen=tuple(sorted(kind.resource for kind in snapshot.gaps)),
    )


def _why(found: HeldWorkload, snapshot: Snapshot) -> Iterator[Evidence]:
    hold, node = found.headline.hold, snapshot.nodes[found.headline.nodes[0]]
    pods = tuple(sorted(each.pod.name for each in found.held if each.pod.spec.node_name == node.name))
    yield PodsLeft(node.name, cordon_of(node, snapshot.now), pods)
    if hold.reason not in (Reason.OVERLAP, Reason.STALE, Reason.UNCOUNTABLE):
        yield BudgetFigures(hold.budget)
    drain, stalled = Drains(snapshot).of(node), first_of(Stalled, stall_among([node], snapshot))
    if drain or not stalled:
        yield WhoDrains(drain)
    if stalled:
        yield stalled
