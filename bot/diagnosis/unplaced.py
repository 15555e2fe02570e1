"""Classifies pods that have no node. A cause in the pod itself, such as a gate, comes before any node is looked at."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from bot.diagnosis import crosscheck, unbound_pvcs
from bot.diagnosis.analysis import NodeAnalysis, analyze
from bot.diagnosis.autoscaling import autoscaler_report
from bot.diagnosis.case import Classification, Details
from bot.diagnosis.causes.registry import rule_for
from bot.diagnosis.causes.requests import requests_alone
from bot.diagnosis.outlook import LACK_OF_ROOM, outlook_of
from bot.diagnosis.pod_groups import classify_in_group
from bot.diagnosis.unplaced_evidence import (
    AwaitsResourceClaim,
    BeingBound,
    FargateRefuses,
    FargateStarting,
    FitsButRefused,
    Gated,
    GatedPodsAreIgnored,
    LeftToScheduler,
    NextInLine,
    NoNodes,
    NothingSaysWhy,
    ResourceClaims,
    RetryOrUnknownRule,
    SchedulerSays,
    SchedulerSilent,
)
from bot.diagnosis.unusable_claims import classify_claims, classify_selector_error
from bot.diagnosis.unverifiable import (
    DevicesNotReplayed,
    NewerVersion,
    ReplayDisagrees,
    ReplayLacksKinds,
    RoomInPartialView,
    SchedulerMayBeDown,
    SchedulerNotSeen,
    StaleCluster,
    Unverifiable,
)
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.diagnosis import Root
from bot.model.kinds import Kind
from bot.model.pod import DEFAULT_SCHEDULER, FARGATE_SCHEDULER, Pod
from bot.model.requests import NEWEST
from bot.model.snapshot import Gap, Snapshot
from bot.scheduling.devices.demand import uses_devices
from bot.scheduling.profile import kinds_read
from bot.scheduling.pvcs import pvcs_of
from bot.signals.scheduler import SchedulerMessage, SchedulerReason

SCHEDULER_RESPONSE_TIME = timedelta(minutes=1)  # a working scheduler has answered by then
FARGATE_START = timedelta(minutes=5)


def classify_unplaced(pods: Sequence[Pod], snapshot: Snapshot) -> Classification:
    """`pods` are equivalent, with one that the scheduler has answered first."""
    pod = pods[0]
    if pod.spec.scheduling_gates:
        gated = Gated(tuple(pod.spec.gate_names), pod.spec.gated_by_kueue)
        return Classification(Cause.SCHEDULING_GATE, Outlook.NEEDS_CHANGE, (gated,), Details((GatedPodsAreIgnored(),)))
    if pod.spec.scheduler_name != DEFAULT_SCHEDULER and not (pod.nominated or crosscheck.scheduler_said(pod, snapshot)):
        return _unanswered(pod, snapshot)
    if pod.spec.resource_claims and (claims := classify_claims(pod, snapshot)):
        return claims
    if pod.pvc_names and (unusable := pvcs_of(pod, snapshot).unusable):
        return unbound_pvcs.classify_unusable(unusable, snapshot, pod.namespace)
    found = _by_nodes(pods, snapshot)
    report = autoscaler_report(pods, snapshot)
    if report and report.state is AutoscalerState.SCALING_UP and found.outlook:
        return replace(found, autoscaler=report, outlook=Outlook.CLEARING, headline=(*found.headline, report))
    if report and report.state is AutoscalerState.AT_LIMIT:
        return replace(found, autoscaler=report, headline=(*found.headline, report))
    return replace(found, autoscaler=report)


def _by_nodes(pods: Sequence[Pod], snapshot: Snapshot) -> Classification:
    pod = pods[0]
    unverifiable = crosscheck.unmodelled(pod, snapshot)
    if not snapshot.nodes and not unverifiable and Kind.NODE not in snapshot.gaps:
        return Classification(
            Cause.NO_NODES, Outlook.NEEDS_ROOM, (NoNodes(),), root=Root("no-nodes", "The cluster has no nodes")
        )
    analysis = analyze(pod, snapshot) if snapshot.nodes else None
    verdict = crosscheck.scheduler_message_of(pod, snapshot)
    reason = crosscheck.furthest(verdict)
    said = tuple(r.cause for r in verdict.reasons)
    if analysis and not unverifiable and _may_be_a_new_rule(analysis, verdict):
        unverifiable = NewerVersion(snapshot.site.version)
    if (group := pod.spec.pod_group) and set(said) <= {Cause.POD_GROUP}:
        if said and analysis and not analysis.fits:
            return _from_replay(analysis, pods, unverifiable)
        if said or not unbound_pvcs.classify_provisioning(pod, snapshot):
            found = classify_in_group(pod, group, snapshot, overdue=snapshot.age_of(pod) > SCHEDULER_RESPONSE_TIME)
            return replace(
                found, analysis=analysis, others=analysis.others if analysis else (), unverifiable=unverifiable
            )
    if analysis and uses_devices(pod, snapshot) and (error := classify_selector_error(analysis)):
        return error
    overruled = analysis and unverifiable and reason and _contradicts(reason, analysis, said)
    if analysis and not (analysis.fits or overruled or _guesses_at_devices(analysis, unverifiable)):
        return _from_replay(analysis, pods, unverifiable)
    if analysis and (provisioning := unbound_pvcs.classify_provisioning(pod, snapshot)):
        return replace(provisioning, analysis=analysis)
    # An object that we could not read may be just what blocks the pod.
    if not unverifiable and snapshot.gaps and snapshot.gaps.keys() & kinds_read(pod, snapshot):
        unverifiable = RoomInPartialView()
    if unverifiable and reason:
        found = _from_scheduler(pod, reason, said, snapshot)
    elif pod.nominated and not pod.unscheduled_condition:
        found = _being_bound(pod, snapshot)
    elif unverifiable and pod.spec.resource_claims:
        # The scheduler does not queue a pod, nor say so, until its claims exist.
        found = Classification(Cause.DEVICE_CLAIM, Outlook.NEEDS_CHANGE, (AwaitsResourceClaim(),), _devices(pod))
    elif analysis is None or unverifiable:
        found = Classification(Cause.UNKNOWN, None, (NothingSaysWhy(),))
    else:
        found = _fits(analysis, said) if pod.unscheduled_condition else _unanswered(pod, snapshot)
    return replace(found, analysis=analysis, unverifiable=unverifiable or found.unverifiable)


def _may_be_a_new_rule(analysis: NodeAnalysis, verdict: SchedulerMessage) -> bool:
    """Whether a scheduler that is newer than we know counts the nodes otherwise. A nominee's refusal is just old."""
    if analysis.snapshot.site.version <= NEWEST or not verdict.reasons:
        return False
    return analysis.pod.status.nominated_node_name not in analysis.fits and not crosscheck.agrees(analysis, verdict)


def _guesses_at_devices(analysis: NodeAnalysis, unverifiable: Unverifiable | None) -> bool:
    """Whether the replay's cause is a lack of devices, and may come only of what it did not see or does not model."""
    if analysis.cause is Cause.REQUEST_TOO_LARGE:
        return unverifiable == ReplayLacksKinds((Kind.DEVICE_CLASS,)) and bool(analysis.pod.unscheduled_condition)
    return analysis.cause is Cause.DEVICE_CLAIM and isinstance(unverifiable, DevicesNotReplayed | ReplayLacksKinds)


def _contradicts(reason: SchedulerReason, analysis: NodeAnalysis, said: tuple[Cause, ...]) -> bool:
    """Whether the scheduler names another cause than the replay. It wins where the replay is in doubt."""
    ours = Cause.INSUFFICIENT_RESOURCES if analysis.cause is Cause.REQUEST_TOO_LARGE else analysis.cause
    if ours is Cause.NODE_UNHEALTHY and Cause.UNTOLERATED_TAINT in said:  # newer schedulers do not name the taint
        ours = Cause.UNTOLERATED_TAINT
    return (
        reason.cause is Cause.UNKNOWN
        or (reason.cause is Cause.DEVICE_CLAIM and ours is not reason.cause)
        or ours not in said
    )


def _from_replay(analysis: NodeAnalysis, pods: Sequence[Pod], unverifiable: Unverifiable | None) -> Classification:
    pod, snapshot, rule = analysis.pod, analysis.snapshot, rule_for(analysis.cause)
    outlook, under_way = outlook_of(analysis, pods)
    if not unverifiable and not pod.unscheduled_condition and snapshot.age_of(pod) > SCHEDULER_RESPONSE_TIME:
        unverifiable = SchedulerMayBeDown(snapshot.age_of(pod))
    if not unverifiable and Gap.STALE in (snapshot.gaps.get(Kind.NODE), snapshot.gaps.get(Kind.POD)):
        unverifiable = StaleCluster()
    return Classification(
        analysis.cause,
        outlook,
        (rule.headline(analysis), *under_way),
        others=analysis.others,
        root=rule.root(analysis),
        analysis=analysis,
        replay_explains=True,
        unverifiable=unverifiable,
    )


def _from_scheduler(pod: Pod, reason: SchedulerReason, said: tuple[Cause, ...], snapshot: Snapshot) -> Classification:
    outlook = Outlook.NEEDS_ROOM if reason.cause in LACK_OF_ROOM else Outlook.NEEDS_CHANGE
    headline = FargateRefuses(reason.text) if pod.spec.scheduler_name == FARGATE_SCHEDULER else SchedulerSays(reason)
    lacking = crosscheck.lacking(pod, snapshot) if reason.cause is Cause.INSUFFICIENT_RESOURCES else []
    details = Details((*_devices(pod).why, *requests_alone(pod, lacking, snapshot)))
    return Classification(reason.cause, None if reason.cause is Cause.UNKNOWN else outlook, (headline,), details, said)


def _devices(pod: Pod) -> Details:
    names = tuple(c.resource_claim_name or c.resource_claim_template_name or c.name for c in pod.spec.resource_claims)
    return Details((ResourceClaims(names),) if names else ())


def _fits(analysis: NodeAnalysis, said: tuple[Cause, ...]) -> Classification:
    if (nominated := analysis.pod.status.nominated_node_name) in analysis.fits:
        return Classification(Cause.STARTING, Outlook.CLEARING, (NextInLine(nominated),))
    headline, why = FitsButRefused(tuple(sorted(analysis.fits))), Details((RetryOrUnknownRule(),))
    return Classification(Cause.UNKNOWN, None, (headline,), why, said, unverifiable=ReplayDisagrees())


def _being_bound(pod: Pod, snapshot: Snapshot) -> Classification:
    """A nomination with no refusal is no preemption: from 1.35, the scheduler thus marks a binding that takes time."""
    headline = BeingBound(pod.status.nominated_node_name, snapshot.age_of(pod))
    if headline.waited < unbound_pvcs.PROVISIONING:
        return Classification(Cause.STARTING, Outlook.CLEARING, (headline,))
    return Classification(Cause.UNKNOWN, None, (headline,))


def _unanswered(pod: Pod, snapshot: Snapshot) -> Classification:
    name, age = pod.spec.scheduler_name, snapshot.age_of(pod)
    if name == FARGATE_SCHEDULER and age < FARGATE_START:
        return Classification(Cause.STARTING, Outlook.CLEARING, (FargateStarting(age),))
    return Classification(
        Cause.NO_SCHEDULER,
        Outlook.CLEARING if name == DEFAULT_SCHEDULER and age < SCHEDULER_RESPONSE_TIME else Outlook.NEEDS_CHANGE,
        (SchedulerSilent(name, age),),
        Details((LeftToScheduler(name),)),
        root=Root(f"scheduler:{name}", f"The scheduler {name} does not answer"),
        unverifiable=SchedulerNotSeen(name),
    )
