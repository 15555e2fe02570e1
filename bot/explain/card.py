"""Assembles a diagnosis: a case's evidence, its simulated fixes, and the runbook's commands and advice."""

from collections.abc import Iterator, Sequence
from itertools import islice

from bot.diagnosis import crosscheck, node_table
from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.batch.verdict import Held
from bot.diagnosis.case import Case
from bot.diagnosis.causes.registry import rule_for
from bot.diagnosis.causes.requests import PodRequests
from bot.diagnosis.caveats import caveats, scheduler_check
from bot.diagnosis.finding import finding_of
from bot.diagnosis.node_pool_notes import node_pool_notes
from bot.diagnosis.outage_root import outage_note
from bot.diagnosis.queues import priority_note
from bot.diagnosis.replica_count import who_sets_replicas
from bot.explain.paste_evidence import sort_of_resource
from bot.explain.root_fixes import borrowed, for_root
from bot.explain.runbook import MAX_ADVICE, Filler, RunbookStep, page_for, runbook_facts, runbook_tags
from bot.inventory.clouds import EKS_GROUP, cloud_names, cloud_of, has_auto_mode, is_auto_mode
from bot.inventory.preemption import preempted_for
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.change import Fix, FixKind
from bot.model.diagnosis import Diagnosis, NodeRow
from bot.model.evidence import Evidence, first_of
from bot.model.kinds import Kind
from bot.model.quantity import CPU, PODS
from bot.model.selectors import LabelSelector
from bot.model.snapshot import Gap
from bot.model.words import clipped
from bot.signals.matching import Component

_ASK_KARPENTER = RunbookStep(run=("kubectl get nodepools,nodeclaims",))
_ASK_AUTOSCALER = RunbookStep(run=("kubectl describe configmap cluster-autoscaler-status -n kube-system",))
_WAIT = Fix(FixKind.ADVICE, "Wait, and ask again in a few minutes")
_AT_LIMIT = RunbookStep("Raise the limit of a pool that suits the pod.")
_LAUNCH_FAILED = RunbookStep("Mend the launch: a cloud quota, a subnet with no addresses, or a sold-out instance type.")


def diagnosis_of(
    case: Case, fixes: tuple[Fix, ...], warnings: tuple[Evidence, ...], waited_for: Diagnosis | None = None
) -> Diagnosis:
    """`waited_for` is the diagnosis of the stuck pod that the case's chain leads into, if it does."""
    classification, snapshot, analysis = case.classification, case.snapshot, case.analysis
    details = rule_for(case.cause).details(analysis) if analysis else classification.details
    why, rows, more = (
        (*outage_note(case), *details.why),
        _rows(analysis),
        (*details.more, *priority_note(case), *who_sets_replicas(case), *_autoscaler_evidence(case)),
    )
    if analysis and rows:
        lead, after = node_table.around_the_table(analysis)
        why, more = (*why, lead), (*after, *more)
    more += preempted_for((pod for pod in case.pods if pod.spec.node_name), snapshot)
    page, filler = page_for(case.cause), _filler(case, (*classification.headline, *details.why, *details.more), fixes)
    confirm = list(page.confirm)
    if (report := classification.autoscaler) and report.state:
        confirm.append(_ASK_KARPENTER if report.event.source is Component.KARPENTER else _ASK_AUTOSCALER)
    steps = (*_scaling_advice(case, fixes), *page.advice)
    advice = [_WAIT] if classification.outlook is Outlook.CLEARING else filler.advice(steps)
    if waited_for:
        for_the_root = (*borrowed(waited_for), *fixes)
    else:
        for_the_root = for_root(case.chain.root, fixes, snapshot.site) if case.chain.root else ()
    offered = for_the_root or sorted((*fixes, *advice), key=lambda fix: fix.kind is FixKind.REMOVE_GATE)
    check = scheduler_check(case)
    return Diagnosis(
        finding=finding_of(case),
        now=snapshot.now,
        chain=case.chain,
        why=why,
        rows=rows,
        more=more,
        fixes=tuple(offered[:MAX_ADVICE]),
        warnings=warnings,
        caveats=tuple(caveats(case, check)),
        confirm=filler.commands(confirm),
        prevent="" if for_the_root else filler.prose(page.prevent),  # it is for the cause, and may not fit the root
        docs_url=held.docs_url if (held := case.find(Held)) else page.docs,
        scheduler_said=clipped(crosscheck.scheduler_said(case.pod, snapshot), 1000) if case.pods else "",
        scheduler_check=check,
        unseen=tuple(sorted(kind.resource for kind in snapshot.gaps)),
        nodes=classification.analysis.replay.table(snapshot) if classification.analysis else {},
    )


def _rows(analysis: NodeAnalysis | None) -> tuple[NodeRow, ...]:
    if analysis is None or not (rule := rule_for(analysis.cause)).shows_nodes:
        return ()
    return node_table.rows(analysis, PODS if rule.gauge == PODS else next(iter(analysis.scarce), rule.gauge))


def _filler(case: Case, evidence: Sequence[Evidence], fixes: tuple[Fix, ...]) -> Filler:
    """Collects the facts and tags that select the runbook's steps and fill in their commands."""
    snapshot = case.snapshot
    facts = {"namespace": case.namespace, **cloud_names(snapshot), **runbook_facts(evidence)}
    if case.pods:
        facts |= {"pod": case.pod.name, "selector": str(LabelSelector(case.pod.spec.node_selector))}
    if case.analysis and (pool := case.analysis.pool):
        facts["selector"] = facts["selector"] or f"{pool.label}={pool.name}"
    tags = runbook_tags(evidence)
    tags.add("selects" if facts.get("selector") else "any-node")
    # Auto Mode is tagged in place of EKS and Karpenter: their advice is mostly about components that it lacks.
    auto_mode = _on_auto_mode(case, str(facts.get("node", "")))
    if auto_mode:
        tags.add("eks-auto")
    elif cloud := cloud_of(snapshot):
        tags.add(cloud)
    if case.classification.outlook is Outlook.NEEDS_ROOM and not _scaling_advice(case, fixes):
        tags.add("room")
    if case.workload.known is Kind.DAEMON_SET:
        tags.add("daemon")
    requests = first_of(PodRequests, evidence) if case.cause is Cause.INSUFFICIENT_RESOURCES else None
    scarce = [total.resource for total in requests.totals] if requests else []
    if not fixes:
        tags.add(f"short-of-{sort_of_resource(scarce[0])}" if scarce and CPU not in scarce else "unfixed")
    if snapshot.objects.get(Kind.NODE_POOL) and not auto_mode:
        tags.add("karpenter")
    return Filler(snapshot.site, facts, tags, confined=snapshot.gaps.get(Kind.POD) is Gap.FORBIDDEN)


def _on_auto_mode(case: Case, node_name: str) -> bool:
    """A cluster can mix EKS Auto Mode with node groups, so the node in question decides, if there is one."""
    placed_on = case.pod.spec.node_name if case.pods else ""
    if node := case.snapshot.nodes.get(placed_on or node_name):
        return is_auto_mode(node)
    return has_auto_mode(case.snapshot) and not (case.pods and EKS_GROUP in case.pod.spec.node_selector)


def _scaling_advice(case: Case, fixes: tuple[Fix, ...]) -> tuple[RunbookStep, ...]:
    if case.autoscaler is AutoscalerState.AT_LIMIT and all(fix.kind is not FixKind.RAISE_LIMIT for fix in fixes):
        return (_AT_LIMIT,)
    return (_LAUNCH_FAILED,) if case.autoscaler is AutoscalerState.LAUNCH_FAILED else ()


def _autoscaler_evidence(case: Case) -> Iterator[Evidence]:
    report = case.classification.autoscaler
    if report and report not in case.classification.headline:
        yield report
    if case.classification.outlook is Outlook.CLEARING:
        return
    if case.pods and (report or case.cause in (Cause.NO_NODES, Cause.NODE_AFFINITY, Cause.INSUFFICIENT_RESOURCES)):
        yield from islice(node_pool_notes(case.pod, case.snapshot), 3)
