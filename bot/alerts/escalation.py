"""When an open alert gets louder, and whom it pings. An escalation is sent even during a snooze."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.alerts.firing import FiringAlert
from bot.alerts.state import AlertGroup, AlertRecord, Grouping, Severity
from bot.model.cause import Cause, Outlook

MAX_MENTIONS = 20


def escalating(group: AlertGroup, members: Sequence[FiringAlert]) -> list[FiringAlert]:
    """The subjects that have gone down, that a later wave of dead nodes has hit, or whose own route has not heard."""
    if group.grouping is Grouping.OVERFLOW:
        down = _down(members)
        return down if len(down) > group.damping.down else []
    return [member for member in members if _escalates(member, group.records[member.key], group)]


def _escalates(member: FiringAlert, record: AlertRecord, group: AlertGroup) -> bool:
    newcomer = not record.notified_cause
    if record.cleared_at or not (newcomer or member.severity > record.notified_severity):
        return False
    primary = member.primary
    if primary.cause is Cause.STARTING and primary.outlook is Outlook.CLEARING and not member.due:
        return False
    pinged = group.damping.routes.get(member.destination.key)
    if member.severity is Severity.SERVING:
        return pinged is None
    return member.severity is Severity.DOWN or not pinged or (newcomer and _in_a_later_wave(member, group))


def _in_a_later_wave(member: FiringAlert, group: AlertGroup) -> bool:
    """An alert for one dead node can be open, and snoozed, when the rest of its zone dies."""
    outage = member.primary.outage
    return bool(outage and outage.since and outage.since.timestamp() > max(group.opened_at, group.damping.escalated_at))


def mentions_of(members: Iterable[FiringAlert], *, always: bool = False) -> tuple[str, ...]:
    """A subject whose wanted pods all serve pings nobody, unless `always`."""
    loud = (member for member in members if always or member.severity > Severity.SERVING)
    return tuple(dict.fromkeys(filter(None, (member.destination.mention for member in loud))))[:MAX_MENTIONS]


def with_notified(
    group: AlertGroup, about: Sequence[FiringAlert], members: Sequence[FiringAlert], *, pinged: Sequence[FiringAlert]
) -> AlertGroup:
    """Records that the thread is told of the subjects in `about`, as they are now."""
    records = dict(group.records)
    for member in about:
        if record := records.get(member.key):
            severity = max(record.notified_severity, member.severity)
            cause = member.primary.cause.value
            records[member.key] = replace(record, notified_cause=cause, cause_changed_at=0, notified_severity=severity)
    told = {member.destination.key: False for member in about}
    routes = told | group.damping.routes | {member.destination.key: True for member in pinged}
    down = len(_down(members)) if members and group.grouping is Grouping.OVERFLOW else group.damping.down
    fault = next(iter(about[0].faults), "") if about and len(records) == 1 else group.damping.fault
    return replace(group, records=records).with_damping(routes=routes, down=down, fault=fault)


def _down(members: Sequence[FiringAlert]) -> list[FiringAlert]:
    return [member for member in members if member.severity is Severity.DOWN]
