"""The stored alert state of one cluster. A change of meaning needs a new VERSION.

Times are seconds since the epoch, and 0 is "not yet". Names are kept as digests or clipped, to bound the size. Other
releases read the stored keys, so a renamed field keeps its key with `field(name=…)`.
"""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from hashlib import blake2b
from typing import ClassVar, TypeAlias

from msgspec import Struct, field, structs

from bot.model.cause import Impact

VERSION = 3
MAX_GROUPS = 100
MAX_OVERFLOW_GROUPS = 20
MAX_RECORDS = 2000

Primitive: TypeAlias = "str | float | Sequence[Primitive] | None"


def digest(*parts: Primitive, size: int = 6) -> str:
    """A short hash that every release computes alike. It takes no struct, whose name and fields may change."""
    return blake2b(repr(_plain(parts)).encode(), digest_size=size).hexdigest()


def _plain(part: Primitive) -> Primitive:
    """Converts to built-in types, because the repr of an enum's member includes its class's name."""
    if isinstance(part, str):
        return str(part)
    if isinstance(part, list):
        return [_plain(each) for each in part]
    if isinstance(part, tuple):
        return tuple(_plain(each) for each in part)
    if part is None or type(part) in (bool, int, float):
        return part
    raise TypeError(f"A digest takes named fields, not a {type(part).__name__}.")


def key_of(namespace: str, workload: str) -> str:
    return digest(namespace, workload)


class Stored(Struct, frozen=True, omit_defaults=True, rename="camel"):
    pass


class Severity(IntEnum):
    SERVING = 0  # all the pods that are wanted still serve
    SHORT = 1  # degraded, or with no replicas to count, as a Job
    DOWN = 2


class AlertRecord(Stored, frozen=True, array_like=True):
    """What is stored about one subject's alert. It is stored as an array, so the order of the fields is fixed."""

    notified_cause: str  # the cause last posted; empty until the alert has been announced
    root: str = ""
    cleared_at: int = 0  # since when none of its pods is Pending
    cause_changed_at: int = 0  # since when `notified_cause` or its group's `fault` no longer holds
    notified_severity: Severity = Severity.SERVING
    improved_at: int = 0  # since when it is less severe than that


class NotificationKind(StrEnum):
    PARENT = "parent"
    PLAN = "plan"
    CARD = "card"
    JOINED = "joined"
    ESCALATED = "escalated"
    CHANGED = "changed"
    REOPENED = "reopened"
    STALLED = "stalled"
    REMINDER = "reminder"
    UPDATE = "update"  # instead of an edit, where Slack allows none


ADVICE = (NotificationKind.PLAN, NotificationKind.CARD)


class Notification(Stored, frozen=True):
    """A message that is queued for a group. Its text is built when it is sent."""

    kind: NotificationKind
    serial: int
    at: int
    keys: tuple[str, ...] = ()  # the first few subjects that it is about, worst first
    count: int = 0  # how many there are in all; for a card, which of the subject's diagnoses
    previous_cause: str = field(default="", name="was")  # the cause before a change; empty if only the root changed
    broadcast: bool = False
    mentions: tuple[str, ...] = ()
    suffix: str = ""  # of its id: two replicas that act apart may give one serial to different news


class WorkloadBaseline(Stored, frozen=True):
    """A workload as it was when its alert opened."""

    namespace: str
    workload: str
    uid: str
    desired: int = 0
    revision: str = ""  # a digest of its pod template's revision; empty while that is not known


class Baseline(Stored, frozen=True):
    """The earlier state of the cluster, with which it is compared to say what ended an alert."""

    cordoned: tuple[str, ...] = ()
    workloads: tuple[WorkloadBaseline, ...] = ()
    unreachable: tuple[str, ...] = ()


class Affected(Stored, frozen=True, array_like=True):
    namespace: str
    name: str
    impact: Impact | None = None  # the worst that it had


class Summary(Stored, frozen=True):
    """What is said of an incident once there are no findings to build it from."""

    affected: tuple[Affected, ...] = ()  # the first few, worst first
    subjects: int = 0  # how many there were in all
    name_digests: tuple[str, ...] = ()  # of more of them, so that the history can be searched
    headline: str = ""  # within the scope of the group's channel
    dead_nodes: int = 0  # how many the headline tells of


class Ending(Stored, frozen=True):
    at: int
    changes: tuple[str, ...] = ()  # sentences
    resolved: bool = True  # False: pods may still be Pending, but are muted or in another group


class Damping(Stored, frozen=True):
    """What a group's thread has been told and how often, so that each kind of reply can back off."""

    notified_at: int = 0
    reminders: int = 0
    changes: int = 0
    reopenings: int = 0
    escalations: int = 0
    escalated_at: int = 0
    reopening_due: bool = False
    stall_notified: bool = False
    planned: str = ""  # a digest of the subjects of the last plan
    plan_awaits_eviction: bool = False  # it was made before Kubernetes had replaced some stranded pods
    routes: dict[str, bool] = field(default_factory=dict)  # each route that was told, and whether it was pinged
    down: int = 0  # in an overflow group, which has no records: how many subjects are known to be down
    fault: str = ""  # in a group of one subject: the first of its `faults` when it was last posted


class Snooze(Stored, frozen=True):
    until: int = 0
    keys: frozenset[str] = frozenset()  # the subjects that were in the group at the click

    def covers(self, key: str, now: int) -> bool:
        return self.until > now and (key in self.keys or not self.keys)


class Delivery(Stored, frozen=True):
    """A group's thread in Slack, and its outbox."""

    ts: str = ""
    serial: int = 0
    queued: tuple[Notification, ...] = ()
    desired_hash: str = ""  # of what the parent should show
    posted_hash: str = ""  # of what it shows now
    posted_at: int = 0
    shows_ended: bool = False  # what the parent says now
    edits_refused: bool = False
    replies_refused: bool = False  # so the thread is closed, and never reopens

    @property
    def outdated(self) -> bool:
        return bool(self.ts) and self.posted_hash != self.desired_hash


class Grouping(StrEnum):
    ROOT = "root"  # one subject, or several with the same root cause
    STORM = "storm"  # unrelated subjects that came due after too many alerts in the channel
    OVERFLOW = "overflow"  # stands for all due alerts that do not fit in the state, and has no records


class AlertGroup(Stored, frozen=True, kw_only=True):
    """One incident, which is one Slack thread."""

    id: str
    channel: str
    meant_for: tuple[str, ...] = ()  # the channels that refused it
    grouping: Grouping = Grouping.ROOT
    records: dict[str, AlertRecord] = field(default_factory=dict)

    opened_at: int = 0
    since: int = 0
    cleared_at: int = 0  # since when none of its alerts fires
    observation_gap: bool = False  # it may have cleared before that, while the watchdog could not tell
    blocks_drain: bool = False  # one of its subjects did when last seen
    ending: Ending | None = None

    baseline: Baseline = Baseline()
    summary: Summary = Summary()
    damping: Damping = field(default_factory=Damping)
    snooze: Snooze = Snooze()
    delivery: Delivery = Delivery()

    def with_damping(self, **changes: object) -> "AlertGroup":
        return structs.replace(self, damping=structs.replace(self.damping, **changes))

    def with_delivery(self, **changes: object) -> "AlertGroup":
        return structs.replace(self, delivery=structs.replace(self.delivery, **changes))


class PastIncident(Stored, frozen=True):
    id: str
    channel: str
    ts: str  # empty if its parent was deleted
    since: int
    until: int
    summary: Summary
    ending: Ending
    reopenings: int = 0


class OutageKind(StrEnum):
    """What can be wrong with the bot itself."""

    CLUSTER = "cluster"  # its pods cannot be read
    STORE = "store"  # the state cannot be stored
    SOCKET = "socket"  # the Socket Mode connection is lost


# A notice's `kind` in metrics and logs: while its outage lasts, and when that is over.
_NOTICE_LABELS = {
    OutageKind.CLUSTER: ("blind", "back"),
    OutageKind.STORE: ("trouble", "stored"),
    OutageKind.SOCKET: ("disconnected", "connected"),
}


class Notice(Stored, frozen=True):
    """A queued message about the bot itself."""

    kind: OutageKind = field(name="trouble")
    over: bool
    channel: str
    since: int
    at: int
    reason: str = ""

    @property
    def topic(self) -> str:
        return self.kind

    @property
    def id(self) -> str:
        return f"{self.topic}-{self.channel}-{self.since}{'-over' if self.over else ''}"

    @property
    def label(self) -> str:
        return _NOTICE_LABELS[self.kind][self.over]


class UpgradeWarning(Stored, frozen=True):
    """A queued message on the harm that the rest of an upgrade is certain to do."""

    upgrade: str  # a digest of its pool and its new version
    channel: str
    at: int
    pool: str
    lines: tuple[str, ...]  # within the scope of `channel`
    workloads: int
    label: ClassVar[str] = "forecast"

    @property
    def topic(self) -> str:
        return f"upgrade-{self.upgrade}-{self.channel}"

    id = topic

    @property
    def since(self) -> int:
        """Another replica may have given the same warning up to a day earlier."""
        return self.at - 86400


# A message that belongs to no alert. Those of one `topic` follow each other, and none is older than `since`.
Unthreaded = Notice | UpgradeWarning


class State(Stored, frozen=True, kw_only=True):
    groups: dict[str, AlertGroup] = field(default_factory=dict)
    history: tuple[PastIncident, ...] = ()  # of groups that were dropped, newest first
    parents_posted: dict[str, tuple[int, ...]] = field(default_factory=dict)  # lately, by channel
    refusals: dict[str, int] = field(default_factory=dict)  # when each channel last refused a post
    notices: tuple[Notice, ...] = ()
    # Those announced, and since when they last.
    outages: dict[OutageKind, int] = field(default_factory=dict, name="troubles")
    upgrade_warnings: tuple[UpgradeWarning, ...] = ()
    warned_upgrades: dict[str, int] = field(default_factory=dict)  # and when
    log_only: bool = False  # its alerts went to the log, so Slack has seen none of them

    def with_group(self, group: AlertGroup) -> "State":
        return structs.replace(self, groups={**self.groups, group.id: group})

    def without_group(self, group_id: str) -> "State":
        return structs.replace(self, groups={id_: group for id_, group in self.groups.items() if id_ != group_id})

    def shared_groups(self, grouping: Grouping) -> list[AlertGroup]:
        """Those that can take in further alerts, which may reopen them."""
        return [
            each for each in self.groups.values() if each.grouping is grouping and not each.delivery.replies_refused
        ]

    def known_ids(self) -> set[str]:
        """Those of its groups, present and past."""
        return {*self.groups, *(past.id for past in self.history)}

    def unthreaded(self) -> tuple[Unthreaded, ...]:
        return *self.notices, *self.upgrade_warnings

    def group_ids(self) -> dict[str, str]:
        """Maps each recorded alert's key to the id of its group."""
        return {key: group.id for group in self.groups.values() for key in group.records}
