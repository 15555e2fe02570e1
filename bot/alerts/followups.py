"""Chooses an open group's next notification. Each kind is rate-limited, but none is dropped while it is true."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.alerts.escalation import escalating, mentions_of, with_notified
from bot.alerts.firing import FiringAlert, View, wait_for
from bot.alerts.state import AlertGroup, Notification, NotificationKind, Severity, digest
from bot.config import WatchdogConfig
from bot.model.cause import Outlook

MAX_CARDS = 3
MAX_NAMED = 5
MAX_ESCALATED = 20  # are named: where the parent cannot be edited, no other message may name them
MAX_CAUSE_WAIT = 3600
MAX_REMINDER_GAP = 86400
BROADCAST_AFTER = 3600  # a Slack thread that has been silent this long has scrolled out of sight


def with_next_notification(
    group: AlertGroup, members: Sequence[FiringAlert], view: View, config: WatchdogConfig
) -> AlertGroup:
    """Queues the notification that is due, if any.

    Only an escalation is added while another is queued, so that updates merge when Slack is slow.
    """
    if not group.delivery.ts:
        return _queue_parent(group, members, view)
    if worse := _due_escalation(group, members, view, config):
        return _queue_escalation(group, worse, members, view)
    heard = [member for member in members if not group.snooze.covers(member.key, view.now)]
    if group.delivery.queued or not heard:
        return group
    damping, due = group.damping, [member for member in heard if member.due]
    silent_for, pending_for = view.now - damping.notified_at, config.pending_for.total_seconds()
    # A subject that is about to escalate is announced by that.
    waiting = {member.key for member in escalating(group, members)}
    calm = [member for member in heard if member.key not in waiting]
    newcomers = [m for m in calm if m.key in group.records and not group.records[m.key].notified_cause]
    if damping.reopening_due and due:
        group = group.with_damping(reopening_due=False)
        returned = [member for member in due if member.key not in waiting]
        pings = damping.reopenings == 1 or bool(newcomers)
        broadcast = bool(newcomers) or group.delivery.edits_refused  # then the channel has seen the end as a reply
        return _queue(group, NotificationKind.REOPENED, returned, view, pings=pings, broadcast=broadcast)
    if damping.plan_awaits_eviction and not _awaits_eviction(members):
        group = group.with_damping(plan_awaits_eviction=False)
        new_keys = {member.key for member in newcomers}
        stuck = [each for each in calm if each.primary.pending and each.primary.outlook is not Outlook.CLEARING]
        if replaced := [member for member in stuck if member.key not in new_keys]:
            return _with_advice(with_notified(group, replaced, (), pinged=()), members, view.now)
    expected = {member.key for member in calm if damping.plan_awaits_eviction and member.primary.outage}
    if changed := [each for each in calm if each.key not in expected and _cause_changed(group, each, view, config)]:
        was = group.records[changed[0].key].notified_cause
        was = "" if was == changed[0].primary.cause else was
        return _queue(group.with_damping(changes=damping.changes + 1), NotificationKind.CHANGED, changed, view, was=was)
    # The parent shows new members at once. The reply waits, so that it can name later ones too.
    if newcomers and silent_for >= 2 * pending_for:
        forgotten = silent_for >= BROADCAST_AFTER
        group = _queue(group, NotificationKind.JOINED, newcomers, view, pings=forgotten, broadcast=forgotten)
        # Runners and bare pods come and go, and the plan for them stays the same.
        known = damping.planned == _plan_digest(members) or (
            damping.planned and not any(member.primary.impact for member in newcomers)
        )
        return group if known else _with_advice(group, members, view.now)
    if newcomers and len(members) > 1 and not damping.planned:
        return _with_advice(group, members, view.now)
    if _stalled(members, view) and not damping.stall_notified:
        return _with_advice(
            _queue(group.with_damping(stall_notified=True), NotificationKind.STALLED, (), view), members, view.now
        )
    first = config.remind_after.total_seconds()
    if due and first and silent_for >= _backed_off(first, damping.reminders, MAX_REMINDER_GAP):
        reminder = _next(group, NotificationKind.REMINDER, view.now, broadcast=True, mentions=mentions_of(due))
        return _with_queued(group.with_damping(reminders=damping.reminders + 1, notified_at=view.now), reminder)
    if group.delivery.edits_refused and group.delivery.outdated and view.now - group.delivery.posted_at >= pending_for:
        return _with_queued(group, _next(group, NotificationKind.UPDATE, view.now))
    return group


def with_ending_reply(group: AlertGroup, now: int) -> AlertGroup:
    """A parent that cannot be edited still looks open, so its end is said in a reply that the channel sees too."""
    delivery = group.delivery
    if group.ending and delivery.edits_refused and delivery.outdated and not delivery.queued:
        return _with_queued(group, _next(group, NotificationKind.UPDATE, now, broadcast=True))
    return group


def _due_escalation(
    group: AlertGroup, members: Sequence[FiringAlert], view: View, config: WatchdogConfig
) -> list[FiringAlert]:
    """In a cascade the gaps between escalations grow, up to `pendingFor`. A route that was not pinged never waits."""
    damping, worse = group.damping, escalating(group, members)
    if not worse or any(each.kind is NotificationKind.ESCALATED for each in group.delivery.queued):
        return []
    gap = _backed_off(config.interval.total_seconds(), damping.escalations, config.pending_for.total_seconds())
    unheard = any(not damping.routes.get(member.destination.key) for member in worse)
    return worse if unheard or view.now - damping.escalated_at >= gap else []


def _queue_escalation(
    group: AlertGroup, worse: Sequence[FiringAlert], members: Sequence[FiringAlert], view: View
) -> AlertGroup:
    """It goes before whatever is queued, so that it never waits for a card."""
    escalation = _next(
        group, NotificationKind.ESCALATED, view.now, worse, broadcast=True, mentions=mentions_of(worse, always=True)
    )
    group = with_notified(group, worse, members, pinged=worse).with_damping(
        escalations=group.damping.escalations + 1, escalated_at=view.now, notified_at=view.now, reopening_due=False
    )
    group = group.with_delivery(queued=(escalation, *group.delivery.queued), serial=escalation.serial + 1)
    return _with_advice(group, members, view.now)


def _queue_parent(group: AlertGroup, members: Sequence[FiringAlert], view: View) -> AlertGroup:
    """Queues the parent message and its first replies, afresh on each tick until the parent is posted.

    The parent keeps its serial, by which it is found in Slack if a post got no answer.
    """
    queued = group.delivery.queued
    parent = queued[0] if queued else Notification(NotificationKind.PARENT, group.delivery.serial, view.now)
    heard = [member for member in members if not group.snooze.covers(member.key, view.now)]
    pinged = [member for member in heard if member.severity > Severity.SERVING]
    group = with_notified(group.with_damping(routes={}, planned=""), members, members, pinged=pinged).with_damping(
        notified_at=parent.at, reopening_due=False, stall_notified=_stalled(members, view)
    )
    group = group.with_delivery(queued=(replace(parent, mentions=mentions_of(heard)),), serial=parent.serial + 1)
    return _with_advice(group, members, parent.at)


def _with_advice(group: AlertGroup, members: Sequence[FiringAlert], now: int) -> AlertGroup:
    """Queues a lone subject's cards, or one plan for all, and the cards that may add something to it."""
    queued = group.delivery.queued
    cards: list[tuple[tuple[str, ...], int]]
    if len(members) == 1:
        if any(each.kind is NotificationKind.CARD for each in queued):
            return group
        cards = [((members[0].key,), nth) for nth in range(min(len(members[0].findings), MAX_CARDS))]
    elif any(each.kind is NotificationKind.PLAN for each in queued):
        return group
    else:
        group = group.with_damping(planned=_plan_digest(members), plan_awaits_eviction=_awaits_eviction(members))
        group = _with_queued(group, Notification(NotificationKind.PLAN, group.delivery.serial, now))
        # With no key, a card is about the nth subject that the plan leaves open. Later plans come alone.
        cards = [((), nth) for nth in range(MAX_CARDS - 1) if not group.delivery.ts]
    for keys, nth in cards:
        group = _with_queued(group, Notification(NotificationKind.CARD, group.delivery.serial, now, keys, nth))
    return group


def _awaits_eviction(members: Sequence[FiringAlert]) -> bool:
    findings = (finding for member in members for finding in member.findings)
    return any(finding.stranded and finding.outlook is Outlook.CLEARING for finding in findings)


def _plan_digest(members: Sequence[FiringAlert]) -> str:
    return digest(sorted(member.key for member in members), size=3)


def _queue(
    group: AlertGroup,
    kind: NotificationKind,
    about: Sequence[FiringAlert],
    view: View,
    *,
    was: str = "",
    pings: bool = False,
    broadcast: bool = False,
) -> AlertGroup:
    notification = _next(
        group, kind, view.now, about, broadcast=broadcast, mentions=mentions_of(about if pings else ())
    )
    group = with_notified(group, about, (), pinged=()).with_damping(notified_at=view.now)
    return _with_queued(group, replace(notification, previous_cause=was))


def _next(
    group: AlertGroup,
    kind: NotificationKind,
    now: int,
    about: Sequence[FiringAlert] = (),
    *,
    broadcast: bool = False,
    mentions: tuple[str, ...] = (),
) -> Notification:
    keys = tuple(member.key for member in about[: MAX_ESCALATED if kind is NotificationKind.ESCALATED else MAX_NAMED])
    suffix = digest(str(kind), keys, bool(group.ending), size=3)
    return Notification(kind, group.delivery.serial, now, keys, len(about), "", broadcast, mentions, suffix)


def _with_queued(group: AlertGroup, notification: Notification) -> AlertGroup:
    return group.with_delivery(queued=(*group.delivery.queued, notification), serial=notification.serial + 1)


def _cause_changed(group: AlertGroup, member: FiringAlert, view: View, config: WatchdogConfig) -> bool:
    """Whether a new cause has held long enough to notify. The wait doubles each time, to damp flapping."""
    record = group.records.get(member.key)
    if record is None or not record.cause_changed_at or record.cleared_at:
        return False
    first = max(2 * config.interval.total_seconds(), 1)
    wait = _backed_off(first, group.damping.changes, MAX_CAUSE_WAIT)
    if member.primary.outlook is Outlook.CLEARING:  # a recovery is worth a reply only if it is slow
        wait = max(wait, wait_for(member.primary, config).total_seconds())
    return view.now - record.cause_changed_at >= wait


def _stalled(members: Sequence[FiringAlert], view: View) -> bool:
    upgrade = view.upgrade_behind(members)
    return upgrade is not None and upgrade.stalled


def _backed_off(first: float, times: int, longest: float) -> float:
    return max(first, min(first * (1 << min(times, 20)), longest))
