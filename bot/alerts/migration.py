"""Reads state of formats 1 and 2, which kept all the fields of a group side by side.

They differ only in a baseline's `template`, a hash of one release's own structs. Nothing can be compared with it, so it
is left out, and the next tick fills in `revision`.
"""

from typing import Literal

from msgspec import field
from msgspec.structs import replace

from bot.alerts.routing import AlertDestination
from bot.alerts.state import (
    Affected,
    AlertGroup,
    AlertRecord,
    Baseline,
    Damping,
    Delivery,
    Ending,
    Grouping,
    Notice,
    Notification,
    NotificationKind,
    OutageKind,
    Severity,
    Snooze,
    State,
    Stored,
    Summary,
)

_OUTAGE_KINDS = {"blind": OutageKind.CLUSTER, "back": OutageKind.CLUSTER, "trouble": OutageKind.STORE}


class _Thread(Stored, frozen=True):
    id: str
    channel: str
    mention: str = ""
    grouping: Grouping = Grouping.ROOT
    incidents: dict[str, AlertRecord] = field(default_factory=dict)
    baseline: Baseline = Baseline()
    subject: str = ""
    headline: str = ""
    opened_at: int = 0
    since: int = 0
    gone_at: int = 0
    unwatched: bool = False
    ending: Ending | None = None
    spoke_at: int = 0
    snoozed_until: int = 0
    reminders: int = 0
    changes: int = 0
    reopenings: int = 0
    reopening_untold: bool = False
    stall_told: bool = False
    ts: str = ""
    diverted_to: str = ""
    serial: int = 0
    notes: tuple[Notification, ...] = ()
    face: str = ""
    shown: str = ""
    shown_at: int = 0


class _Notice(Stored, frozen=True):
    kind: Literal["blind", "back", "trouble"]
    channel: str
    since: int
    at: int
    reason: str = ""


class FlatState(Stored, frozen=True):
    threads: dict[str, _Thread] = field(default_factory=dict)
    notices: tuple[_Notice, ...] = ()
    blind_since: int = 0
    log_only: bool = False


def migrated(old: FlatState) -> State:
    return State(
        groups={id_: _group(thread) for id_, thread in old.threads.items()},
        notices=tuple(
            Notice(_OUTAGE_KINDS[each.kind], each.kind == "back", each.channel, each.since, each.at, each.reason)
            for each in old.notices
        ),
        outages={OutageKind.CLUSTER: old.blind_since} if old.blind_since else {},
        log_only=old.log_only,
    )


def _group(old: _Thread) -> AlertGroup:
    namespace, slash, name = old.subject.partition("/")
    return AlertGroup(
        id=old.id,
        channel=old.diverted_to or old.channel,
        meant_for=(old.channel,) if old.diverted_to else (),
        grouping=old.grouping,
        records={key: _record(record) for key, record in old.incidents.items()},
        opened_at=old.opened_at,
        since=old.since,
        cleared_at=old.gone_at,
        observation_gap=old.unwatched,
        ending=old.ending,
        baseline=old.baseline,
        summary=Summary((Affected(namespace, name),) if slash else (), len(old.incidents), (), old.headline),
        damping=Damping(
            notified_at=old.spoke_at,
            reminders=old.reminders,
            changes=old.changes,
            reopenings=old.reopenings,
            reopening_due=old.reopening_untold,
            stall_notified=old.stall_told,
            routes={AlertDestination(old.channel, old.mention).key: True},
        ),
        snooze=Snooze(old.snoozed_until, frozenset(old.incidents)) if old.snoozed_until else Snooze(),
        delivery=Delivery(
            old.ts, old.serial, tuple(_pinging(each, old) for each in old.notes), old.face, old.shown, old.shown_at
        ),
    )


def _record(old: AlertRecord) -> AlertRecord:
    """What was announced is not known. It counts as the worst until the next tick, which lowers it to what it sees."""
    return replace(old, notified_severity=Severity.DOWN, improved_at=1) if old.notified_cause else old


def _pinging(notification: Notification, old: _Thread) -> Notification:
    loud = notification.broadcast or notification.kind in (NotificationKind.PARENT, NotificationKind.REOPENED)
    return replace(notification, mentions=(old.mention,)) if loud and old.mention else notification
