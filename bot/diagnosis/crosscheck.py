"""Compares the replay with what the scheduler itself said."""

from collections import Counter
from functools import lru_cache

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.unverifiable import (
    DevicesNotReplayed,
    InPodGroup,
    OtherScheduler,
    ReplayLacksKinds,
    SelectorMayFail,
    UnknownRule,
    Unverifiable,
)
from bot.model.cause import Cause
from bot.model.kinds import Kind
from bot.model.pod import DEFAULT_SCHEDULER, Pod
from bot.model.snapshot import Gap, Snapshot
from bot.scheduling.devices.blockers import Undecided
from bot.scheduling.devices.demand import demand_of, perhaps_served, uses_devices
from bot.scheduling.framework import Blockers
from bot.scheduling.plugins.dynamic_resources import obstacle_to_replay
from bot.scheduling.plugins.node_declared_features import required_features
from bot.scheduling.plugins.node_resources_fit import Insufficient, NoSlot
from bot.scheduling.plugins.taint_toleration import Tainted
from bot.scheduling.plugins.volume_zone import OutOfZone
from bot.scheduling.profile import TRAITS
from bot.scheduling.pvcs import pvcs_of
from bot.signals.scheduler import SchedulerMessage, SchedulerReason, read_scheduler_message

_TAINT_CAUSES = (Cause.UNTOLERATED_TAINT, Cause.NODE_UNHEALTHY)
_VOLUME_CAUSES = {Cause.VOLUME_ZONE, Cause.VOLUME_UNBOUND}
# The later a filter comes, the further a node got before it failed.
_FILTER_ORDER = (Cause.NO_NODES, *TRAITS, Cause.UNKNOWN, Cause.DEVICE_CLAIM)
_DEVICE_TABLES = frozenset({Kind.RESOURCE_SLICE, Kind.RESOURCE_CLAIM})

_read = lru_cache(maxsize=1024)(read_scheduler_message)


def scheduler_said(pod: Pod, snapshot: Snapshot) -> str:
    """The scheduler's message. It is read from the PodScheduled condition, since events expire.

    Some custom schedulers write only events, so for those the newest event is the fallback.
    """
    if refusal := pod.unscheduled_condition:
        return refusal.message
    if pod.spec.scheduler_name == DEFAULT_SCHEDULER:
        return ""
    events = snapshot.events_of(pod)
    return next((e.message for e in events if e.reason == "FailedScheduling" and e.reporter != "karpenter"), "")


def scheduler_message_of(pod: Pod, snapshot: Snapshot) -> SchedulerMessage:
    return _read(scheduler_said(pod, snapshot))


def furthest(message: SchedulerMessage) -> SchedulerReason | None:
    """The reason of the nodes that passed the most filters."""
    ranks = {cause: rank for rank, cause in enumerate(_FILTER_ORDER)}
    return max(message.reasons, key=lambda reason: ranks.get(reason.cause, 0), default=None)


def lacking(pod: Pod, snapshot: Snapshot) -> list[str]:
    """The resources that the scheduler calls insufficient, the one that most nodes lack first."""
    reasons = sorted(scheduler_message_of(pod, snapshot).reasons, key=lambda reason: -(reason.count or 0))
    return [reason.subject for reason in reasons if reason.cause is Cause.INSUFFICIENT_RESOURCES]


def unmodelled(pod: Pod, snapshot: Snapshot) -> Unverifiable | None:
    """Why the replay may be wrong for this pod, or None if there is no such reason."""
    spec = pod.spec
    if spec.scheduler_name != DEFAULT_SCHEDULER:
        return OtherScheduler(spec.scheduler_name)
    if spec.pod_group:
        return InPodGroup(str(spec.pod_group))
    if (devices := uses_devices(pod, snapshot)) and (unverifiable := _about_devices(pod, snapshot)):
        return unverifiable
    for reason in scheduler_message_of(pod, snapshot).reasons:
        if reason.cause is Cause.NODE_FEATURES and not required_features(pod, snapshot):
            return UnknownRule(reason.text)
        if reason.cause is Cause.UNKNOWN or (reason.cause is Cause.DEVICE_CLAIM and not devices):
            return UnknownRule(reason.text)
    # The scheduler names a resource as lacking only if no class serves it.
    if (perhaps := perhaps_served(pod, snapshot)) and not any(
        reason.subject in perhaps for reason in scheduler_message_of(pod, snapshot).reasons
    ):
        return ReplayLacksKinds((Kind.DEVICE_CLASS,))
    needed = [Kind.NODE, Kind.POD]
    selectors = (term.namespace_selector for term in spec.required_affinity + spec.required_anti_affinity)
    if any(selector and not selector.empty for selector in selectors):
        needed.append(Kind.NAMESPACE)
    unread = [kind for kind in needed if snapshot.gaps.get(kind) in (Gap.FORBIDDEN, Gap.MISSING)]
    if pod.pvc_names:
        unread += sorted(pvcs_of(pod, snapshot).unseen)
    return (
        ReplayLacksKinds(tuple(unread), Kind.POD in unread and snapshot.sees(Kind.POD, pod.namespace))
        if unread
        else None
    )


def _about_devices(pod: Pod, snapshot: Snapshot) -> Unverifiable | None:
    """One object that could not be read leaves the others to go by. A kind that was not read leaves nothing."""
    demand = demand_of(pod, snapshot)
    if demand.unusable:
        return None
    empty = (kind for kind in _DEVICE_TABLES if not (snapshot.sees(kind) or snapshot.objects.get(kind)))
    if unread := {*demand.unseen, *empty}:
        return ReplayLacksKinds(tuple(sorted(unread)))
    if obstacle := obstacle_to_replay(pod, snapshot):
        return DevicesNotReplayed(obstacle.what) if isinstance(obstacle, Undecided) else SelectorMayFail(obstacle.key)
    return None


def agrees(analysis: NodeAnalysis, message: SchedulerMessage) -> bool:
    """Whether the node counts in the scheduler's message match those of the replay."""
    theirs: Counter[str] = Counter()
    for reason in message.reasons:
        if reason.count and reason.subject != "prefilter":
            theirs[_tally_key(reason)] += reason.count
    if analysis.fits or message.total != len(analysis.snapshot.nodes):
        return False
    ours = tally(analysis)
    # Some releases skip nodes and do not count them, so a message that counts fewer nodes need only be a subset.
    return theirs <= ours if theirs.total() < len(analysis.replay.rows) else theirs == ours


def tally(analysis: NodeAnalysis) -> Counter[str]:
    """Counts nodes as the scheduler's message does: by first failed filter, and for resources by each one lacking."""
    counts: Counter[str] = Counter()
    rows = analysis.replay.rows
    for names in analysis.replay.alike:
        if not (row := rows[names[0]]):
            continue
        first = row[0]
        if isinstance(first, Insufficient | NoSlot):
            counts.update({blocker.resource: len(names) for blocker in row if isinstance(blocker, Insufficient)})
            if isinstance(first, NoSlot):
                counts[first.cause] += len(names)
        elif first.cause in _VOLUME_CAUSES:
            counts.update(dict.fromkeys(_volume_causes(row), len(names)))
        else:
            counts["taint" if isinstance(first, Tainted) else first.cause] += len(names)
    return counts


def _volume_causes(row: Blockers) -> set[Cause]:
    """The volume causes that the scheduler would report for a node.

    VolumeBinding reports both of its reasons at once. VolumeZone runs later, so it counts only if it failed first.
    """
    return {b.cause for b in row if b is row[0] or type(b) is not OutOfZone} & _VOLUME_CAUSES


def _tally_key(reason: SchedulerReason) -> str:
    if reason.cause is Cause.INSUFFICIENT_RESOURCES:
        return reason.subject
    by_taint = reason.cause in _TAINT_CAUSES or (reason.cause is Cause.CORDONED and reason.subject)
    return "taint" if by_taint else reason.cause
