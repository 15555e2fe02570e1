"""The edits that could prevent a harm. Each is only a proposal: the plan keeps those that its trials confirm."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from bot.forecast.judgement import Judgement
from bot.inventory.budgets import Reason
from bot.inventory.labelled import pods_matching
from bot.inventory.owners import manager_of, owner_of
from bot.inventory.pod_autoscalers import hpa_of
from bot.model.change import FixKind
from bot.model.disruption import DisruptionBudget
from bot.model.forecast import Loss
from bot.model.kinds import Kind, Ref
from bot.model.namespaces import quota_amount, quota_resource
from bot.model.quantity import exact
from bot.model.selectors import Requirement
from bot.model.sentences import Text, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.words import count, listed
from bot.model.workloads import Deployment, StatefulSet, Workload
from bot.signals.admission import AdmissionCheck
from bot.simulation.census import Blockage, Shortage
from bot.simulation.changes import POD_SPEC, Change, EditWorkload, RaiseQuota
from bot.simulation.cluster import Cluster
from bot.simulation.evictions import needed_of
from bot.simulation.json_patch import PatchOperation, operation, patch_arguments, patched

_MAX_ADDED = 3  # replicas; past that, scaling is no way round a budget
_CONSENT = "Ask the budget's owner first."


class ObjectPatch(Change, frozen=True):
    """A JSON Patch on a workload or a budget, as the earlier steps of the plan have left it."""

    ref: Ref
    operations: tuple[PatchOperation, ...]
    shorthand: tuple[str, ...] = ()

    @property
    def target(self) -> Ref:
        return self.ref

    def start(self, cluster: Cluster) -> None:
        state = cluster.state
        if owner := owner_of(self.ref, state.snapshot):
            EditWorkload(owner, self.operations).start(cluster)
        elif self.ref.known is Kind.DISRUPTION_BUDGET and (
            budget := state.get(DisruptionBudget, self.ref.namespace, self.ref.name)
        ):
            state.put(patched(budget, self.operations))

    def kubectl(self) -> tuple[str, ...]:
        return self.shorthand or patch_arguments(self.ref, self.operations)


class Proposal(Struct, frozen=True):
    kind: FixKind
    action: Text  # starts in lower case
    changes: tuple[Change, ...]
    notes: tuple[Text, ...] = ()


def proposals(judgement: Judgement, original: Snapshot) -> dict[object, list[Proposal]]:
    """For each obstacle, the steps that could remove it, the gentlest first. They edit the original objects."""
    found: dict[object, list[Proposal]] = {}
    quotas: dict[Ref, dict[str, int]] = {}
    for trial in judgement.trials:
        for workload, blockage in trial.census.blockages.items():
            if (key := tuple(budget.ref for budget in blockage.denial.budgets)) not in found:
                found[key] = list(_for_budget(blockage, owner_of(workload, original), original))
        needs: dict[Ref, dict[str, int]] = {}
        for workload, shortage in trial.census.shortages.items():
            _add_quota_need(needs, workload, shortage)
            if judgement.scenario.nodes and not found.get(workload) and (owner := owner_of(workload, original)):
                found[workload] = list(_for_owner(owner, shortage, judgement))
        for quota, entries in needs.items():
            known = quotas.setdefault(quota, {})
            known |= {entry: max(value, known.get(entry, 0)) for entry, value in entries.items()}
    found |= {(quota, *entries): [_raise_quota(quota, entries)] for quota, entries in quotas.items()}
    return {key: steps for key, steps in found.items() if steps}


def _add_quota_need(needs: dict[Ref, dict[str, int]], workload: Ref, shortage: Shortage) -> None:
    if (rejection := shortage.rejection) and rejection.check is AdmissionCheck.QUOTA:
        own = needs.setdefault(Ref(Kind.QUOTA, workload.namespace, rejection.subject), {})
        for entry, asked in rejection.requested.items():
            used = own.get(entry, quota_amount(entry, rejection.used[entry]))
            own[entry] = used + quota_amount(entry, asked) * shortage.pods


def _raise_quota(quota: Ref, entries: dict[str, int]) -> Proposal:
    hard = {entry: exact(quota_resource(entry), value) for entry, value in entries.items()}
    figures = listed(f"{entry} {value}" for entry, value in hard.items())
    action = sentence("raise the quota {name} to {figures}", name=mention(quota), figures=figures)
    return Proposal(FixKind.RAISE_QUOTA, action, (RaiseQuota(quota, hard),))


def _for_owner(owner: Workload, shortage: Shortage, judgement: Judgement) -> Iterator[Proposal]:
    name, spec = mention(owner.ref), owner.spec
    rules = enumerate(spec.template.spec.topology_spread_constraints)
    ignoring = [at for at, rule in rules if rule.hard and rule.node_taints_policy != "Honor"]
    if (
        isinstance(judgement.scenario.operation, Loss)
        and isinstance(owner, Deployment)
        and shortage.waiting
        and ignoring
    ):
        path = (*POD_SPEC.split("/")[1:], "topologySpreadConstraints")
        edit = ObjectPatch(
            owner.ref, tuple(operation("add", *path, at, "nodeTaintsPolicy", value="Honor") for at in ignoring)
        )
        action = sentence("let the spread of {name} leave out tainted nodes", name=name)
        yield Proposal(
            FixKind.HONOR_TAINTS, action, (edit,), (sentence("That rolls {name} out.", name=name), *_undone(owner))
        )


def _for_budget(blockage: Blockage, owner: Workload | None, snapshot: Snapshot) -> Iterator[Proposal]:
    denial, pod = blockage.denial, blockage.pods[0]
    budgets = [live for each in denial.budgets if (live := snapshot.get(DisruptionBudget, each.namespace, each.name))]
    budget, name = budgets[0], mention(budgets[0].ref)
    if denial.reason is Reason.NEEDS_ALL and owner and not (isinstance(owner, Deployment) and pod.pvc_names):
        yield from _scale_up(owner, budget, denial.standing.expected, snapshot)
    if any(each.controller for each in budgets):  # an operator would undo the edit
        return
    if denial.reason is Reason.OVERLAP:
        yield from _keep_one(budgets, snapshot)
    elif not pod.ready:
        edit = ObjectPatch(budget.ref, (operation("add", "spec", "unhealthyPodEvictionPolicy", value="AlwaysAllow"),))
        action = sentence("let the budget {name} give up pods that are not Ready", name=name)
        yield Proposal(FixKind.RELAX_BUDGET, action, (edit,), (_CONSENT,))
    elif denial.reason is Reason.NEEDS_ALL and isinstance(owner, Deployment | StatefulSet):
        drop = () if budget.spec.min_available is None else (operation("remove", "spec", "minAvailable"),)
        edit = ObjectPatch(budget.ref, (*drop, operation("add", "spec", "maxUnavailable", value=1)))
        action = sentence("let the budget {name} give up one pod at a time", name=name)
        cost = "The workload is then down for a moment." if denial.standing.expected == 1 else ""
        yield Proposal(FixKind.RELAX_BUDGET, action, (edit,), tuple(filter(None, (_CONSENT, cost))))


def _scale_up(owner: Workload, budget: DisruptionBudget, expected: int, snapshot: Snapshot) -> Iterator[Proposal]:
    more = next((n for n in range(1, _MAX_ADDED + 1) if needed_of(budget, expected + n) < expected + n), 0)
    if not more or owner.controller or not isinstance(owner, Deployment | StatefulSet):
        return
    replicas, name = owner.desired + more, mention(owner.ref)
    scale = ("scale", owner.ref.kubectl_name, "-n", owner.namespace, f"--replicas={replicas}")
    changes = [ObjectPatch(owner.ref, (operation("add", "spec", "replicas", value=replicas),), scale)]
    notes = list(_undone(owner))
    if hpa := hpa_of(owner.ref, snapshot):
        bounds = {"minReplicas": replicas, "maxReplicas": max(replicas, hpa.spec.max_replicas)}
        patch = ("patch", "hpa", hpa.name, "-n", owner.namespace, "-p", msgspec.json.encode({"spec": bounds}).decode())
        changes.insert(0, ObjectPatch(hpa.ref, (), patch))
        notes.append(sentence("The minimum of the HPA {name} is raised to match.", name=mention(hpa.ref)))
    if isinstance(owner, StatefulSet):
        notes.append(sentence("Check first that {name} can run with another member.", name=name))
    action = sentence("scale {name} to {replicas}", name=name, replicas=count(replicas, "replica"))
    yield Proposal(FixKind.SCALE_UP, action, tuple(changes), tuple(notes))


def _keep_one(budgets: list[DisruptionBudget], snapshot: Snapshot) -> Iterator[Proposal]:
    """The narrowest stays as it is. The others leave its pods out, or go if they cover no other."""
    covered = {b.ref: {pod.name for pod in pods_matching(b.namespace, b.spec.selector, snapshot)} for b in budgets}

    def rank(budget: DisruptionBudget) -> tuple[int, bool]:
        return len(covered[budget.ref]), not (budget.spec.selector and budget.spec.selector.match_labels)

    kept, *others = sorted(budgets, key=rank)
    labels = kept.spec.selector.match_labels.items() if kept.spec.selector else ()
    changes, deleted = [], False
    for other in others:
        selector, rest = other.spec.selector, covered[other.ref] - covered[kept.ref]
        if selector and rest:
            rules = (Requirement(key, "NotIn", (value,)) for key, value in labels)
            left = ((rule, pods_matching(other.namespace, selector.narrowed((rule,)), snapshot)) for rule in rules)
            if not (rule := next((rule for rule, pods in left if {pod.name for pod in pods} == rest), None)):
                return
        elif selector and selector.empty and labels:
            rule = next(Requirement(key, "NotIn", (value,)) for key, value in labels)
        else:
            delete, deleted = ("delete", "pdb", other.name, "-n", other.namespace), True
            changes.append(ObjectPatch(other.ref, (operation("remove", "spec", "selector"),), delete))
            continue
        path = ("spec", "selector", "matchExpressions")
        changes.append(ObjectPatch(other.ref, (operation("add", *path, value=(*selector.match_expressions, rule)),)))
    text = "delete {others}, which only doubles" if deleted else "make {others} leave out the pods of"
    action = sentence(f"{text} the budget {{kept}}", others=mention(others[0].ref), kept=mention(kept.ref))
    yield Proposal(FixKind.RELAX_BUDGET, action, tuple(changes), (_CONSENT,))


def _undone(owner: Workload) -> Iterator[Text]:
    if manager := manager_of(owner):
        yield sentence("{name} is managed by {manager}, which may undo this.", name=mention(owner.ref), manager=manager)
