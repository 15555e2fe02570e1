"""Classifies each distinct pod once, and gathers the pods of a workload that share a diagnosis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial

from msgspec.structs import replace

from bot.diagnosis.autoscaling import newest_event, state_of
from bot.diagnosis.batch.cases import held_cases
from bot.diagnosis.case import Case, Classification
from bot.diagnosis.chain import with_chain
from bot.diagnosis.crosscheck import scheduler_message_of
from bot.diagnosis.outage_root import dead_candidates, outage_behind_agent, outage_root
from bot.diagnosis.rejected import classify_rejected
from bot.diagnosis.roots import shared_root
from bot.diagnosis.stranded import classify_all_stranded
from bot.diagnosis.unplaced import SCHEDULER_RESPONSE_TIME, classify_unplaced
from bot.diagnosis.unstarted import classify_unstarted
from bot.inventory.owners import owner_of, workload_of
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.diagnosis import Root
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.workloads import Workload
from bot.scheduling.equivalence import equivalence_key
from bot.scheduling.profile import kinds_read
from bot.signals.matching import Component
from bot.simulation.under_way import simulate_baseline


def cases(
    snapshot: Snapshot,
    pods: Iterable[Pod],
    owners: Iterable[Workload],
    held: Iterable[Ref] = (),
    *,
    keep_analysis: bool,
    first_pod: str = "",
) -> list[Case]:
    """One case per workload and diagnosis, sorted by namespace and workload, then most pods first.

    Without `keep_analysis` the per-node results are dropped: for thousands of pods they would not fit in memory.
    The pod named `first_pod` comes first in its case, so the card describes that one.
    `held` are workloads that may have no pod because a batch queue holds them.
    """
    in_queues, pods = held_cases(snapshot, pods, held)
    merged: dict[object, Case] = {}
    others = cache(partial(case_of, snapshot))
    for group, classification in _classified(snapshot, pods, first_pod):
        dead, by_workload = dead_candidates(classification, snapshot), defaultdict(list)
        for pod in group:
            by_workload[workload_of(pod, snapshot)].append(pod)
        for workload, own in by_workload.items():
            key = (
                workload,
                classification.cause,
                classification.outlook,
                classification.autoscaler and classification.autoscaler.state,
                own[0].pending,
            )
            if known := merged.get(key):
                merged[key] = replace(known, pods=(*known.pods, *own))
            else:
                owner = owner_of(workload, snapshot)
                case = with_chain(Case(snapshot, workload, owner, tuple(own), _for_pod(own[0], classification)), others)
                case = _with_root(case, outage_root(case, dead))
                merged[key] = case if keep_analysis else _without_analysis(case)
    for owner in owners:
        if rejected := classify_rejected(owner, snapshot):
            merged[owner.ref] = _with_root(with_chain(Case(snapshot, owner.ref, owner, (), rejected), others))
    return sorted(
        (*merged.values(), *in_queues),
        key=lambda case: (case.namespace, str(case.workload), -len(case.pods), case.cause),
    )


def case_of(snapshot: Snapshot, stuck: Ref) -> Case | None:
    """The case of one Pending pod, or of a workload whose pods are refused. It has no chain."""
    if owner := owner_of(stuck, snapshot):
        rejected = classify_rejected(owner, snapshot)
        return Case(snapshot, stuck, owner, (), rejected) if rejected else None
    if not (pod := snapshot.pending.get(f"{stuck.namespace}/{stuck.name}")):
        return None
    workload, (_, classification) = workload_of(pod, snapshot), next(_classified(snapshot, [pod], ""))
    return Case(snapshot, workload, owner_of(workload, snapshot), (pod,), classification)


def _with_root(case: Case, outage: Root | None = None) -> Case:
    return replace(
        case, classification=replace(case.classification, root=outage or outage_behind_agent(case) or shared_root(case))
    )


def _without_analysis(case: Case) -> Case:
    return replace(case, classification=replace(case.classification, analysis=None))


def without_starting(found: list[Case]) -> list[Case]:
    """Without pods that are merely starting, where their workload has others that are stuck."""

    def merely_starting(case: Case) -> bool:
        return case.cause is Cause.STARTING and case.classification.outlook is Outlook.CLEARING

    stuck = {case.workload for case in found if not merely_starting(case)}
    return [case for case in found if not (merely_starting(case) and case.workload in stuck)]


def _classified(snapshot: Snapshot, pods: Iterable[Pod], first_pod: str) -> Iterator[tuple[list[Pod], Classification]]:
    equivalent, stranded = defaultdict(list), []
    for pod in sorted(
        pods, key=lambda pod: (pod.metadata.name != first_pod, pod.unscheduled_condition is None, pod.metadata.name)
    ):
        if not pod.pending:
            stranded.append(pod)
        elif pod.spec.node_name:
            yield [pod], _without_unverified_outlook(classify_unstarted(pod, snapshot), pod, snapshot)
        else:
            equivalent[equivalence_key(pod, snapshot)].append(pod)
    yield from classify_all_stranded(stranded, snapshot)
    for group in sorted(equivalent.values(), key=lambda group: (group[0].name != first_pod, -len(group))):
        for part in _split_by_scheduling_state(group, snapshot):
            yield part, _without_unverified_outlook(classify_unplaced(part, snapshot), part[0], snapshot)


def _without_unverified_outlook(classification: Classification, pod: Pod, snapshot: Snapshot) -> Classification:
    """Drops a CLEARING outlook if a kind of object that could contradict it was not fully read."""
    if classification.outlook is not Outlook.CLEARING or not snapshot.gaps:
        return classification
    report = classification.autoscaler
    if pod.spec.node_name:
        kinds = {Kind.EVENT, Kind.NODE} | ({Kind.POD} if classification.cause is Cause.VOLUME_MOUNT else set())
    elif report and report.state is AutoscalerState.SCALING_UP:
        kinds = {
            Kind.EVENT,
            Kind.NODE,
            Kind.NODE_CLAIM if report.event.source is Component.KARPENTER else Kind.AUTOSCALER_STATUS,
        }
    else:
        kinds = kinds_read(pod, snapshot) | (set() if classification.replay_explains else {Kind.EVENT})
    return replace(classification, outlook=None) if snapshot.gaps.keys() & kinds else classification


def _for_pod(pod: Pod, classification: Classification) -> Classification:
    """Equivalent pods of several workloads share a replay, but each card must be about a pod of its own."""
    analysis = classification.analysis
    return (
        replace(classification, analysis=replace(analysis, pod=pod))
        if analysis and analysis.pod is not pod
        else classification
    )


def _split_by_scheduling_state(equivalent: list[Pod], snapshot: Snapshot) -> Iterable[list[Pod]]:
    """Splits equivalent pods by what else affects their diagnosis: the scheduler's message, the autoscaler's events,
    and whether the simulation binds them once the changes already in progress have finished.
    """
    by_workload = defaultdict(list)
    for pod in equivalent:
        by_workload[workload_of(pod, snapshot)].append(pod)
    parts, bindings = defaultdict(list), simulate_baseline(snapshot).bindings
    for workload, pods in by_workload.items():
        first, placed = pods[0], sum(pod.key in bindings for pod in pods) if bindings else 0
        reported_causes = frozenset(reason.cause for reason in scheduler_message_of(first, snapshot).reasons)
        overdue = None if first.unscheduled_condition else snapshot.age_of(first) > SCHEDULER_RESPONSE_TIME
        placement = workload if 0 < placed < len(pods) else bool(placed)
        # An autoscaler can find a node for some replicas and hit its limit on the rest.
        newest = state_of(newest_event(pods, snapshot))
        for pod in pods:
            autoscaler_state = newest and (state_of(newest_event([pod], snapshot)) or newest)
            parts[reported_causes, overdue, placement, autoscaler_state].append(pod)
    return parts.values()
