"""Give the pod a priority class that lets it preempt the pods that hold its room."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.links.placement.priority import CannotPreempt, ClassTooLow, DaemonCannotPreempt, NeverPreempts
from bot.fixes.candidate import Candidate
from bot.fixes.edits import editable, own_link, spec_edit, written_spec
from bot.inventory.clouds import GKE_POOL
from bot.model.change import FixKind
from bot.model.namespaces import Quota
from bot.model.pod_classes import CLUSTER_CRITICAL, NODE_CRITICAL, SYSTEM_PRIORITY, PriorityClass
from bot.simulation.json_patch import operation

_IF_IT_MATTERS = "Only if it matters more than the pods that it evicts."


def propose(case: Case) -> Iterator[Candidate]:
    written = written_spec(case)
    # Admission refuses a template whose own priority or policy differs from its class's.
    if not (editable(case) and written) or written.priority or written.preemption_policy:
        return
    for name, note in _classes(case):
        if name != written.priority_class_name and _may_use(name, case):
            steps = [operation("add", "priorityClassName", value=name)]
            yield spec_edit(case, FixKind.SET_PRIORITY, f"Give it the priorityClassName {name}", steps, note)


def _classes(case: Case) -> Iterator[tuple[str, str]]:
    if own_link(DaemonCannotPreempt, case):
        yield NODE_CRITICAL, "Unless nodes depend on it, use a lower class of your own."
    elif (link := own_link(CannotPreempt, case)) and not link.pinned_to:
        yield CLUSTER_CRITICAL, "Only if the cluster depends on it."
    elif too_low := own_link(ClassTooLow, case):
        yield from _lowest_class(too_low.holder_priority + 1, case)
    elif own_link(NeverPreempts, case):
        yield from _lowest_class(case.pod.spec.priority, case)


def _lowest_class(at_least: int, case: Case) -> Iterator[tuple[str, str]]:
    """Of the cluster's own classes that may preempt."""
    classes = (each for each in case.snapshot.every(PriorityClass) if each.preemption_policy != "Never")
    usable = [(each.value, each.name) for each in classes if at_least <= each.value < SYSTEM_PRIORITY]
    if usable:
        yield min(usable)[1], _IF_IT_MATTERS


def _may_use(name: str, case: Case) -> bool:
    """GKE admits a system class only in a namespace with a quota for it, which kube-system always has."""
    if name not in (NODE_CRITICAL, CLUSTER_CRITICAL) or case.namespace == "kube-system":
        return True
    if not any(GKE_POOL in node.labels for node in case.snapshot.nodes.values()):
        return True
    quotas = case.snapshot.objects_in(Quota, case.namespace).values()
    return any(scope.operator == "In" and name in scope.values for quota in quotas for scope in quota.scopes)
