"""What one tick sees: the subjects that are short of pods, the channel of each, and whether its alert is due."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from bot.alerts.clocks import Clock, advanced
from bot.alerts.routing import AlertDestination, destination_of, fallback_channels, is_ignored, usable_channel
from bot.alerts.state import AlertGroup, Grouping, Severity, State, digest
from bot.alerts.subjects import by_subject, key_of_finding, key_of_pod, key_of_ref, severity_of, worst_first
from bot.config import SlackConfig, WatchdogConfig
from bot.inventory.upgrade import Upgrade, upgrades
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Finding, merged
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.sentences import Scope
from bot.model.snapshot import Gap, Snapshot

_UNLIMITED = SlackConfig()


class FiringAlert(Struct, frozen=True):
    """A subject that is short of pods and not ignored. It is `due` once it has waited long enough to be posted."""

    key: str
    findings: tuple[Finding, ...]  # those that are due first, then those that will not clear
    due: bool
    destination: AlertDestination

    @property
    def primary(self) -> Finding:
        return self.findings[0]

    @property
    def whole(self) -> Finding:
        return merged(self.findings)

    @property
    def root(self) -> str:
        return digest(self.primary.root.key, size=4) if self.primary.root else ""

    @property
    def faults(self) -> list[str]:
        """The roots that someone has to mend, such as an image. Those of dead or full nodes can shift."""
        lasting = (each for each in self.findings if each.outlook is Outlook.NEEDS_CHANGE and not each.outage)
        return [digest(each.root.key, size=4) for each in lasting if each.root]

    @property
    def severity(self) -> Severity:
        return severity_of(self.primary.impact)

    @property
    def since(self) -> int | None:
        return min((int(finding.since.timestamp()) for finding in self.findings if finding.since), default=None)


class View(Struct, frozen=True, kw_only=True):
    snapshot: Snapshot
    firing: dict[str, FiringAlert] = field(default_factory=dict)  # worst first
    unrouted: tuple[FiringAlert, ...] = ()  # no channel is set for them
    muted: frozenset[str] = frozenset()  # Pending, but ignored, queued, or unrouted
    clocks: Mapping[str, Clock] = field(default_factory=dict)
    job_owners: Mapping[str, str] = field(default_factory=dict)  # from the key of a waiting Job to its subject's
    upgrades: Mapping[str, Upgrade] = field(default_factory=dict)  # by the key of a pool's cordon root
    # The subjects with Pending pods that the API server lists and the snapshot lacks. None until it has answered.
    missing_from_cache: frozenset[str] | None = None
    slack: SlackConfig = _UNLIMITED
    fallbacks: tuple[str, ...] = ()
    parents_elsewhere: Mapping[str, int] = field(default_factory=dict)  # other clusters' recent ones, by channel

    def scope(self, channel: str) -> Scope:
        return partial(self.slack.may_ask, channel)

    @property
    def now(self) -> int:
        return int(self.snapshot.now.timestamp())

    @property
    def pods_unknown(self) -> bool:
        return not is_reliable(self.snapshot, Kind.POD)

    def awaits_node(self, key: str) -> bool:
        """Whether the subject's alert is held back, because its pods should soon find a node."""
        alert = self.firing.get(key)
        if alert is None or alert.due:
            return False
        return alert.primary.outlook is Outlook.CLEARING and alert.primary.cause is not Cause.STARTING

    def confirms_end(self, group: AlertGroup) -> bool:
        """Whether the API server agrees that none of the group's pods is Pending.

        The cache alone is not enough, since a watch can be silent for a while before it counts as stale.
        """
        return self.missing_from_cache is not None and self.missing_from_cache.isdisjoint(group.records)

    def channel_of(self, alert: FiringAlert, state: State) -> str:
        return usable_channel(alert.destination.channel, self.fallbacks, state.refusals)

    def ungrouped(self, state: State) -> list[FiringAlert]:
        group_ids = state.group_ids()
        return [alert for key, alert in self.firing.items() if alert.due and key not in group_ids]

    def members(self, group: AlertGroup, state: State) -> list[FiringAlert]:
        """The group's firing alerts, worst first. Those that its channel may not see come last, as they get no card."""
        if group.grouping is Grouping.OVERFLOW:
            members = self._overflowing(group, state)
        else:
            recorded = (self.firing[key] for key in group.records if key in self.firing)
            members = sorted(recorded, key=lambda member: worst_first(member.primary))
        scope = self.scope(group.channel)
        return sorted(members, key=lambda member: not scope(member.primary.namespace))

    def _overflowing(self, group: AlertGroup, state: State) -> list[FiringAlert]:
        """The first overflow group also takes the alerts of channels that could not get one."""
        channels = [each.channel for each in state.shared_groups(Grouping.OVERFLOW)]
        if group.delivery.replies_refused or not channels:
            return []
        placed = ((alert, self.channel_of(alert, state)) for alert in self.ungrouped(state))
        return [alert for alert, own in placed if group.channel == (own if own in channels else channels[0])]

    def upgrade_behind(self, members: Iterable[FiringAlert]) -> Upgrade | None:
        keys = (finding.root.key for member in members for finding in member.findings if finding.root)
        return next((self.upgrades[key] for key in keys if key in self.upgrades), None)


def is_reliable(snapshot: Snapshot, *kinds: Kind) -> bool:
    # One object that cannot be decoded must not hold every alert open for ever.
    return all(snapshot.gaps.get(kind, Gap.UNREADABLE) is Gap.UNREADABLE for kind in kinds)


def view_of(
    snapshot: Snapshot,
    findings: Iterable[Finding],
    config: WatchdogConfig,
    previous: View | None = None,
    slack: SlackConfig = _UNLIMITED,
) -> View:
    """Turns findings into alerts, and routes them. The clocks go on from the `previous` view."""
    previous = previous or View(snapshot=snapshot)
    if not is_reliable(snapshot, Kind.POD):
        return View(
            snapshot=snapshot, clocks={key: replace(each, paused=True) for key, each in previous.clocks.items()}
        )
    heeded, muted = [], set()
    for finding in findings:
        if is_ignored(finding, snapshot, config):
            muted.add(key_of_finding(finding))
        else:
            heeded.append(finding)
    subjects, clocks = advanced(previous.clocks, by_subject(heeded), snapshot, config.resolve_after)
    alerts = []
    for key, own in subjects.items():
        own.sort(
            key=lambda each: (not _is_due(each, snapshot, config), each.outlook is Outlook.CLEARING, bool(each.outage))
        )
        # A hold lasts one more tick, since no cause is clear between a node's arrival and the binding.
        held = previous.awaits_node(key) and own[0].outlook is not Outlook.CLEARING
        due = _is_due(own[0], snapshot, config) and not held
        alerts.append(FiringAlert(key, tuple(own), due, destination_of(own[0], snapshot, config, slack)))
    alerts = _with_whole_outages(alerts, snapshot, config)
    alerts.sort(key=lambda alert: worst_first(alert.primary))
    firing = {alert.key: alert for alert in alerts if alert.destination.channel}
    return View(
        snapshot=snapshot,
        firing=firing,
        unrouted=tuple(alert for alert in alerts if alert.key not in firing),
        muted=frozenset((muted | subjects.keys()) - firing.keys()),
        clocks=clocks,
        job_owners={
            key_of_ref(each.workload): key_of_finding(each) for each in heeded if each.workload and each.job_owner
        },
        upgrades=upgrades(snapshot) if alerts and is_reliable(snapshot, Kind.NODE) else {},
        slack=slack,
        fallbacks=fallback_channels(snapshot.site.cluster, config),
    )


def _with_whole_outages(alerts: list[FiringAlert], snapshot: Snapshot, config: WatchdogConfig) -> list[FiringAlert]:
    """Dead nodes that alert take in all who have been short because of them for `pendingFor`, with no hold."""

    def lasting(finding: Finding) -> str:
        """The key of its outage, if both have lasted."""
        outage = finding.outage
        times = (outage.since, finding.since) if outage else ()
        return outage.key if outage and all(not at or snapshot.now - at >= config.pending_for for at in times) else ""

    due = (finding for alert in alerts if alert.due for finding in alert.findings if finding.outage)
    outages = {lasting(finding) for finding in due if _is_due(finding, snapshot, config)} - {""}

    def led_by_outage(alert: FiringAlert) -> FiringAlert:
        short = (each for each in alert.findings if each.stranded or each.outlook is not Outlook.CLEARING)
        if not (lead := next((each for each in short if lasting(each) in outages), None)):
            return alert
        return replace(alert, due=True, findings=(lead, *(each for each in alert.findings if each is not lead)))

    return list(map(led_by_outage, alerts)) if outages else alerts


def with_live_pods(view: View, pending: Iterable[Pod]) -> View:
    """Notes which of `pending`, the API server's current list of Pending pods, the snapshot lacks."""
    known = {pod.uid for pod in view.snapshot.pending.values()}
    unknown = (pod for pod in pending if pod.uid not in known and not pod.terminating)
    return replace(view, missing_from_cache=frozenset(key_of_pod(pod, view.snapshot) for pod in unknown))


def wait_for(finding: Finding, config: WatchdogConfig) -> timedelta:
    if finding.outlook is Outlook.CLEARING:
        # A pod that is starting is held back too, or each wait for a node would alert just as it ends.
        return max(config.pending_for, config.hold_for)
    if finding.outlook is Outlook.NEEDS_CHANGE and config.needs_change_for is not None:
        return config.needs_change_for
    return config.pending_for


def _is_due(finding: Finding, snapshot: Snapshot, config: WatchdogConfig) -> bool:
    return finding.since is None or snapshot.now - finding.since >= wait_for(finding, config)
