"""The life cycle of alerts, as a pure step from (state, view, config) to the next state and its outbox.

Each alert group is one Slack thread; its "parent" is the message that starts the thread.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.alerts.clocks import between_failed_runs
from bot.alerts.firing import FiringAlert, View, is_reliable
from bot.alerts.followups import with_ending_reply, with_next_notification
from bot.alerts.grouping import RELAPSE_SECONDS, STORM_SECONDS, assign_groups
from bot.alerts.history import with_dropped
from bot.alerts.regrouping import closed, regrouped
from bot.alerts.resolution import baseline_of, ended, has_no_pods, what_changed
from bot.alerts.state import (
    MAX_GROUPS,
    MAX_RECORDS,
    AlertGroup,
    AlertRecord,
    Ending,
    Grouping,
    Primitive,
    Severity,
    Snooze,
    State,
    digest,
)
from bot.alerts.subjects import OWN_FAULTS
from bot.alerts.summary import with_headline, with_subjects
from bot.config import WatchdogConfig
from bot.inventory.upgrade import Upgrade
from bot.model.cause import Cause, Outlook
from bot.model.evidence import described
from bot.model.kinds import QUEUE_KINDS, Kind
from bot.model.snapshot import Gap, Snapshot

REOPEN_SECONDS = 1800
DELIVERY_RETRY_SECONDS = 86400  # how long to retry the last messages of an ended group
SNOOZE_SECONDS = 4 * 3600
# With no Pending pod to see, only these kinds show that a workload is short: its pods are refused, or on a dead node.
_OWNER_KINDS = (Kind.EVENT, Kind.REPLICA_SET, Kind.DEPLOYMENT, Kind.STATEFUL_SET, Kind.DAEMON_SET, Kind.JOB)
_KINDS_THAT_SHOW: dict[str, tuple[Kind, ...]] = {
    Cause.CREATION_REJECTED: _OWNER_KINDS,
    Cause.NODE_UNHEALTHY: (Kind.NODE,),
    "": _OWNER_KINDS,
}


def step(state: State, view: View, config: WatchdogConfig, *, continuous: bool) -> State:
    """Returns the state after one tick.

    `continuous` means that the previous tick ran on time and could read pods, so nothing happened unobserved.
    """
    if view.pods_unknown:
        return state
    resolve_after = config.resolve_after.total_seconds()
    state = _without_those_in_another_incident(regrouped(state, view), view)
    state = assign_groups(_with_updated_records(state, view, resolve_after), view, resolve_after)
    groups = {}
    for group in state.groups.values():
        if group.ending is None and (members := view.members(group, state)):
            group = with_next_notification(_with_parent_content(group, members, view), members, view, config)
        elif group.ending is None:
            group = _ended_if_clear(group, view, resolve_after, continuous)
        groups[group.id] = with_ending_reply(group, view.now)
    return replace(state, groups=groups)


def may_end(state: State, view: View, config: WatchdogConfig) -> bool:
    """Whether the next step could end a group, and so needs the API server's own list of Pending pods."""
    cleared = (g for g in state.groups.values() if g.cleared_at and not g.ending and not view.members(g, state))
    return any(view.now - group.cleared_at >= config.resolve_after.total_seconds() for group in cleared)


def with_ends_assumed_posted(state: State, view: View, config: WatchdogConfig) -> State:
    """For a replica without the Lease. Another may have said that a subject is resolved, so its return escalates."""
    ended_by = view.now - config.resolve_after.total_seconds()
    for group in state.groups.values():
        ended_records = {
            key: replace(record, notified_severity=Severity.SERVING)
            for key, record in group.records.items()
            if 0 < record.cleared_at <= ended_by and not group.snooze.covers(key, view.now)
        }
        state = state.with_group(replace(group, records=group.records | ended_records)) if ended_records else state
    return state


def snooze(state: State, group_id: str, now: int) -> State:
    group = state.groups.get(group_id)
    if group is None or group.ending or is_snoozed(group, now):
        return state
    return state.with_group(replace(group, snooze=Snooze(now + SNOOZE_SECONDS, frozenset(group.records))))


def is_snoozed(group: AlertGroup, now: int) -> bool:
    """Whether a snooze covers all of its subjects."""
    return group.snooze.until > now and all(group.snooze.covers(key, now) for key in group.records)


def awaits_next_run(group: AlertGroup, view: View) -> bool:
    """Whether its only subject is a CronJob whose last run never started. Only the next run can end its alert."""
    return len(group.records) == 1 and not view.snapshot.derived(between_failed_runs).isdisjoint(group.records)


def is_unobserved(group: AlertGroup, view: View) -> bool:
    """Whether a kind that would show one of its subjects to be short cannot be read."""
    return _drain_unobserved(group, view) or any(_cannot_observe(record, view) for record in group.records.values())


def _with_updated_records(state: State, view: View, resolve_after: float) -> State:
    """Brings the records up to date, and moves the groups that are done with to the history."""
    at_capacity = len(state.groups) >= MAX_GROUPS or len(state.group_ids()) >= MAX_RECORDS
    retention = 0 if at_capacity else REOPEN_SECONDS
    kept, dropped = {}, []
    for group in state.groups.values():
        if not group.ending:
            kept[group.id] = replace(group, records=_updated_records(group, view, resolve_after, retention))
        elif _is_done_with(group, view.now - group.ending.at, retention, view.now):
            dropped.append(group)
        else:
            kept[group.id] = replace(group, records={}) if at_capacity else group
    return replace(state, groups=kept, history=with_dropped(state.history, dropped, view.now))


def _without_those_in_another_incident(state: State, view: View) -> State:
    for group in state.groups.values():
        members = [] if group.ending else [view.firing[key] for key in group.records if key in view.firing]
        leaving = {each.key for each in members if _in_a_new_outage(each, group)} | _with_own_faults(members, group)
        if leaving:
            staying = {key: record for key, record in group.records.items() if key not in leaving}
            state = state.with_group(replace(group, records=staying)) if staying else closed(state, group.id, view.now)
    return state


def _in_a_new_outage(alert: FiringAlert, group: AlertGroup) -> bool:
    """Nodes that die are an incident of their own. A subject that they hit leaves its older alert for theirs."""
    if not (alert.due and (outage := alert.primary.outage) and outage.since):
        return False
    return outage.since.timestamp() > group.opened_at and alert.root != group.records[alert.key].root


def _with_own_faults(members: Sequence[FiringAlert], group: AlertGroup) -> set[str]:
    """A bad deploy is no part of a wider incident about nodes. In an alert for one workload it is just a new cause."""
    told = {record.notified_cause for record in group.records.values()} - {"", Cause.STARTING}
    is_wider = group.summary.dead_nodes or (group.summary.subjects > 1 and told and told.isdisjoint(OWN_FAULTS))
    if group.grouping is not Grouping.ROOT or not is_wider:
        return set()

    def has_no_other(alert: FiringAlert) -> bool:
        stuck = [each for each in alert.findings if each.outage or each.outlook is not Outlook.CLEARING]
        return bool(stuck) and all(each.cause in OWN_FAULTS and each.root and not each.outage for each in stuck)

    roots = {alert.key: alert.root for alert in members if has_no_other(alert)}
    # One whose root stays here with another subject would only be assigned back.
    staying = {record.root for key, record in group.records.items() if key not in roots}
    staying |= {alert.root for alert in members if alert.key not in roots}
    return {key for key, root in roots.items() if root not in staying}


def _is_done_with(group: AlertGroup, ended_for: int, retention: int, now: int) -> bool:
    if group.delivery.queued or group.delivery.outdated:
        return ended_for >= DELIVERY_RETRY_SECONDS
    # A shared group is kept while it counts toward the channel's limit, or the next alert would open another.
    return ended_for >= retention and (group.grouping is Grouping.ROOT or now - group.opened_at >= STORM_SECONDS)


def _updated_records(group: AlertGroup, view: View, resolve_after: float, retention: int) -> dict[str, AlertRecord]:
    records, fault = {}, group.damping.fault if group.summary.subjects == 1 else ""
    for key, record in group.records.items():
        cleared_for = view.now - record.cleared_at if record.cleared_at else -1
        if alert := view.firing.get(key):
            # Leave a resolved record as it is: once the alert is due again, it may be assigned to another group.
            records[key] = record if cleared_for >= resolve_after else _still_firing(record, alert, fault, view)
        elif _cannot_observe(record, view) or _drain_unobserved(group, view) or awaits_next_run(group, view):
            records[key] = record
        elif cleared_for < resolve_after + retention or group.cleared_at or key in view.muted:
            records[key] = replace(record, cleared_at=record.cleared_at or view.now, cause_changed_at=0)
    return records


def _still_firing(record: AlertRecord, alert: FiringAlert, fault: str, view: View) -> AlertRecord:
    improved_at = (record.improved_at or view.now) if alert.severity < record.notified_severity else 0
    if improved_at and view.now - improved_at >= RELAPSE_SECONDS:
        record, improved_at = replace(record, notified_severity=alert.severity), 0
    record = replace(record, cleared_at=0, improved_at=improved_at)
    if not is_reliable(view.snapshot, Kind.NODE):  # without nodes, causes are unreliable
        return replace(record, cause_changed_at=0)
    cause_changed = record.notified_cause and all(finding.cause != record.notified_cause for finding in alert.findings)
    root = alert.root or (record.root if cause_changed or alert.primary.outlook is Outlook.CLEARING else "")
    changed = cause_changed or (fault and alert.faults and fault not in alert.faults)
    return replace(record, root=root, cause_changed_at=(record.cause_changed_at or view.now) if changed else 0)


def _cannot_observe(record: AlertRecord, view: View) -> bool:
    if record.notified_cause == Cause.SCHEDULING_GATE:  # only stale counts: a plain gate needs no right to queues
        return any(view.snapshot.gaps.get(kind) is Gap.STALE for kind in (Kind.JOB, *QUEUE_KINDS))
    return not is_reliable(view.snapshot, *_KINDS_THAT_SHOW.get(record.notified_cause, ()))


def _drain_unobserved(group: AlertGroup, view: View) -> bool:
    return group.blocks_drain and view.snapshot.derived(_drains_unknown)


def _drains_unknown(snapshot: Snapshot) -> bool:
    """With no node cordoned no drain is blocked, whatever the budgets say."""
    if is_reliable(snapshot, Kind.NODE, Kind.DISRUPTION_BUDGET):
        return False
    return not is_reliable(snapshot, Kind.NODE) or any(info.node.spec.unschedulable for info in snapshot.nodes.values())


def _ended_if_clear(group: AlertGroup, view: View, resolve_after: float, continuous: bool) -> AlertGroup:
    """For a group with no firing alert: ends it after `resolve_after` of unbroken observation, once confirmed."""
    if is_unobserved(group, view) or awaits_next_run(group, view):
        return replace(group, cleared_at=0, observation_gap=True)
    if not group.cleared_at or not continuous:
        group = replace(group, cleared_at=view.now, observation_gap=group.observation_gap or not continuous)
    if has_no_pods(group, view.snapshot):
        return replace(group, cleared_at=0)
    if view.now - group.cleared_at < resolve_after or not view.confirms_end(group):
        return group
    # With no records nothing was confirmed: it is an overflow group, or its subjects have left for other groups.
    resolved = bool(group.records) and view.muted.isdisjoint(group.records)
    changes = what_changed(group, view) if resolved else ()
    return ended(group, Ending(view.now, changes, resolved))


def _with_parent_content(group: AlertGroup, members: Sequence[FiringAlert], view: View) -> AlertGroup:
    findings, before = [member.whole for member in members], group.summary
    # Keep the headline while alerts pass through other causes, such as "starting", or end one after another.
    changing = any(record.cause_changed_at for record in group.records.values())
    ebbing = changing or findings[0].outlook is Outlook.CLEARING or len(findings) < before.subjects
    summary = with_headline(before, findings, view.scope(group.channel), ebbing=ebbing)
    facts = [(m.key, len(f.pods), f.serving, f.desired, f.cause) for m, f in zip(members, findings, strict=True)]
    details: Primitive = None
    if not group.delivery.edits_refused:  # else each change costs a reply, and these are not worth one
        details = (
            [
                (" ".join(described(each.headline)), str(each.outlook), each.root.extent if each.root else "")
                for each in findings
            ],
            _upgrade_facts(view.upgrade_behind(members)),
            is_snoozed(group, view.now),
            _rounded_age(view.now - group.since),
        )
    return replace(
        group.with_delivery(desired_hash=digest(facts, details)),
        summary=with_subjects(summary, findings, len(group.records)),
        baseline=baseline_of(group, members, view.snapshot),
        cleared_at=0,
        observation_gap=False,
        blocks_drain=any(each.blocking for each in findings) or _drain_unobserved(group, view),
    )


def _upgrade_facts(upgrade: Upgrade | None) -> Primitive:
    """The details of an upgrade that the parent message shows, for its hash."""
    if upgrade is None:
        return None
    times = [moment.timestamp() if moment else None for moment in (upgrade.since, upgrade.last_progress_at)]
    return upgrade.versions, upgrade.nodes, upgrade.cordoned, times, upgrade.stalled, *described(upgrade.waits_for)


def _rounded_age(age: int) -> int:
    """Rounds down to 5 minutes (to whole hours from 2 hours on), so that age alone seldom causes a message edit."""
    return age - age % (300 if age < 7200 else 3600)
