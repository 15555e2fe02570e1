"""Assigns each alert that comes due to a group. A group has one parent message in Slack."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.alerts.firing import FiringAlert, View
from bot.alerts.state import (
    MAX_GROUPS,
    MAX_OVERFLOW_GROUPS,
    MAX_RECORDS,
    AlertGroup,
    AlertRecord,
    Grouping,
    Severity,
    State,
    digest,
)

# After this many parent messages in a channel in this many seconds, further alerts share one.
STORM_PARENTS = 10
STORM_SECONDS = 600
RELAPSE_SECONDS = 600  # a subject that has been better for this long escalates again when it gets worse
_MAX_REFUSED_CHANNELS = 3


def assign_groups(state: State, view: View, resolve_after: float) -> State:
    """Assigns each due alert that has no record yet, or that fires again after it had ended."""

    def has_ended(group: AlertGroup, record: AlertRecord) -> bool:
        return bool(group.ending or (record.cleared_at and view.now - record.cleared_at >= resolve_after))

    group_ids = state.group_ids()
    batches: dict[tuple[str, str], list[FiringAlert]] = {}
    room = MAX_RECORDS - len(group_ids)
    for key, alert in view.firing.items():
        former = state.groups.get(group_ids.get(key, ""))
        if not alert.due or (former and not has_ended(former, former.records[key])):
            continue
        if not former:
            room -= 1
        if former or room >= 0:
            # An alert that is still open keeps its thread, though new ones may go to another channel by now.
            stays = former and former.delivery.ts and not former.ending and _is_same(former.records[key], alert)
            channel = former.channel if former and stays else view.channel_of(alert, state)
            batches.setdefault((channel, alert.root or key), []).append(alert)

    open_roots = _open_groups_by_root(state)
    # The worst come first, so that they get the parents that the channel's limit still allows.
    for (channel, root), alerts in sorted(batches.items(), key=lambda entry: (-entry[1][0].severity, -len(entry[1]))):
        known = state.groups.get(open_roots.get((channel, root), "")) or _same_incident(
            state, group_ids, alerts, channel
        )
        group = known or _new_group(state, view, alerts[0], channel)
        state = _leave_former_groups(state, group_ids, alerts, group)
        if group:
            state = state.with_group(joined(group, alerts, view.now))
    return _overflow(state, view)


def is_full(state: State, channel: str, elsewhere: int = 0) -> bool:
    """Whether the channel has had its limit of new parents, with those of other clusters.

    Those that are about to be posted count too.
    """
    unposted = sum(group.channel == channel and not group.delivery.ts for group in state.groups.values())
    return len(state.parents_posted.get(channel, ())) + unposted + elsewhere >= STORM_PARENTS


def recent_parents(states: Iterable[State], now: int) -> Counter[str]:
    """By channel, those that were posted or queued lately."""
    found = Counter[str]()
    for state in states:
        posted = [(channel, at) for channel, times in state.parents_posted.items() for at in times]
        queued = [(group.channel, group.opened_at) for group in state.groups.values() if not group.delivery.ts]
        found.update(channel for channel, at in (*posted, *queued) if now - at < STORM_SECONDS)
    return found


def _open_groups_by_root(state: State) -> dict[tuple[str, str], str]:
    """The id of the open group for each (channel, root): one where it still fires, else where it fired last."""
    candidates = [
        (group, record) for group in state.groups.values() if not group.ending for record in group.records.values()
    ]

    def rank(candidate: tuple[AlertGroup, AlertRecord]) -> tuple[bool, int, int, str]:
        group, record = candidate
        return not record.cleared_at, record.cleared_at, -group.opened_at, group.id

    best_last = sorted(candidates, key=rank)
    return {(group.channel, record.root): group.id for group, record in best_last if record.root}


def _same_incident(
    state: State, group_ids: dict[str, str], alerts: Sequence[FiringAlert], channel: str
) -> AlertGroup | None:
    """The group to go back to: one of the same subject and root."""
    for alert in alerts:
        group = state.groups.get(group_ids.get(alert.key, ""))
        if group and group.channel == channel and _is_same(group.records[alert.key], alert):
            return group
    # Bare pods never return under the same name, so for them the root alone decides.
    if alerts[0].root and not any(alert.primary.impact for alert in alerts):
        for group in state.groups.values():
            bare = not any(each.impact for each in group.summary.affected)
            if group.channel == channel and bare and any(r.root == alerts[0].root for r in group.records.values()):
                return group
    return None


def _is_same(record: AlertRecord, alert: FiringAlert) -> bool:
    """Where no root is known, the cause stands for it."""
    return record.root == alert.root and bool(alert.root or record.notified_cause == alert.primary.cause)


def _leave_former_groups(
    state: State, group_ids: dict[str, str], alerts: Sequence[FiringAlert], target: AlertGroup | None
) -> State:
    for alert in alerts:
        former = state.groups.get(group_ids.get(alert.key, ""))
        if former and (target is None or former.id != target.id):
            left = {key: record for key, record in former.records.items() if key != alert.key}
            state = state.with_group(replace(former, records=left))
    return state


def _new_group(state: State, view: View, first: FiringAlert, channel: str) -> AlertGroup | None:
    """A new group, or the channel's storm group during a storm. None if the state is full."""
    in_storm = is_full(state, channel, view.parents_elsewhere.get(channel, 0))
    for group in state.shared_groups(Grouping.STORM) if in_storm else ():
        recent = view.now - group.opened_at < STORM_SECONDS or not (group.delivery.ts or group.ending)
        if group.channel == channel and recent:
            return group
    if sum(group.grouping is not Grouping.OVERFLOW for group in state.groups.values()) >= MAX_GROUPS:
        return None
    return _opened(view, first, channel, Grouping.STORM if in_storm else Grouping.ROOT)


def _opened(view: View, first: FiringAlert, channel: str, grouping: Grouping) -> AlertGroup:
    return AlertGroup(
        id=digest(view.snapshot.site.cluster, first.key, str(grouping), view.snapshot.now.timestamp()),
        channel=channel,
        grouping=grouping,
        opened_at=view.now,
        since=_began(first, view.now),
    )


def joined(group: AlertGroup, alerts: Sequence[FiringAlert], now: int) -> AlertGroup:
    ended_at, group = group.ending.at if group.ending else 0, _reopened(group, now)
    records = dict(group.records)
    for alert in alerts:
        # A subject that returns to its group keeps its notified cause, so it is not announced as new.
        before = records.get(alert.key, AlertRecord(""))
        # After a short gap in an alert that never ended, the channel has heard nothing that needs taking back.
        known = group.snooze.covers(alert.key, now) or (not ended_at and now - before.cleared_at < RELAPSE_SECONDS)
        severity = before.notified_severity if known else Severity.SERVING
        records[alert.key] = AlertRecord(before.notified_cause, alert.root, notified_severity=severity)
    # A restore of etcd brings back pods that are older than the end of their alert.
    since = max(ended_at, min(group.since, *(_began(alert, now) for alert in alerts)))
    refusing = (alert.destination.channel for alert in alerts if alert.destination.channel != group.channel)
    meant_for = tuple(dict.fromkeys((*group.meant_for, *refusing)))[:_MAX_REFUSED_CHANNELS]
    return replace(group, records=records, since=since, meant_for=meant_for)


def _began(alert: FiringAlert, now: int) -> int:
    """A subject that was short before nodes died does not age their incident."""
    outage = alert.primary.outage
    return max(alert.since or now, int(outage.since.timestamp()) if outage and outage.since else 0)


def _reopened(group: AlertGroup, now: int) -> AlertGroup:
    if group.ending is None:
        return group
    group = group.with_damping(reopenings=group.damping.reopenings + 1, reopening_due=True)
    return replace(group, ending=None, cleared_at=0, since=now)


def _overflow(state: State, view: View) -> State:
    groups = {group.channel: group for group in state.shared_groups(Grouping.OVERFLOW)}
    worst: dict[str, FiringAlert] = {}
    for alert in view.ungrouped(state):
        worst.setdefault(view.channel_of(alert, state), alert)
    for channel, alert in worst.items():
        if channel not in groups and len(groups) < MAX_OVERFLOW_GROUPS:
            groups[channel] = _opened(view, alert, channel, Grouping.OVERFLOW)
        state = state.with_group(_reopened(groups.get(channel) or next(iter(groups.values())), view.now))
    return state
