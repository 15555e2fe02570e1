"""The watchdog of one cluster: on each tick it looks, steps the alerts on, and posts what is due."""

import logging
import time
from dataclasses import dataclass, field

from msgspec.structs import replace

from bot.alerts import lifecycle, notices, outbox
from bot.alerts.firing import View
from bot.alerts.notices import Outage
from bot.alerts.routing import notice_channels
from bot.alerts.state import OutageKind, State
from bot.alerts.upgrade_warnings import with_warnings
from bot.cluster.leader_election import LEASE_DURATION, Lease
from bot.cluster.reflector import STALE_SECONDS
from bot.cluster.state import StateStore
from bot.config import WatchdogConfig
from bot.services.common import metrics
from bot.services.common.availability import Availability
from bot.services.watchdog.channel_limit import ChannelLimit
from bot.services.watchdog.duty import ReplicaRole, SlackHealth, fitness_of, role_of
from bot.services.watchdog.notifier import DeliveryTurn, Notifier
from bot.services.watchdog.observer import BUG, ClusterObserver, confirmed
from bot.services.watchdog.orphans import Orphans
from bot.services.watchdog.upgrade_forecasts import UpgradeForecasts

log = logging.getLogger(__name__)

MAX_DELIVERY_SECONDS = 25
STORE_FAILURE_GRACE = 10  # an API server that is starting refuses everyone for a moment
SOCKET_GRACE = 20
_NO_LEASE = "This comes from a replica that cannot reach the Lease: if another can, its alerts go on."


@dataclass(frozen=True)
class Dependencies:
    """What a watchdog needs besides its own cluster."""

    slack: SlackHealth
    lease: Lease
    store: StateStore
    # Outages of the whole bot are told by one watchdog: the home cluster's, or else the first.
    speaks_for_bot: bool
    socket: Availability | None  # set for that one, in Socket Mode
    limit: ChannelLimit = field(default_factory=ChannelLimit)


class Watchdog:
    def __init__(
        self,
        observer: ClusterObserver,
        notifier: Notifier,
        orphans: Orphans,
        needs: Dependencies,
        config: WatchdogConfig,
    ) -> None:
        self._observer = observer
        self._cluster = observer.cache.site.cluster
        self._notifier = notifier
        self._orphans = orphans
        self._needs = needs
        self._config = config
        self._upgrades = UpgradeForecasts(observer.cache, config)
        self._term = 0
        self._observed_at: float | None = None
        self._stored, self._stored_or_away = Availability(), Availability()
        self._stepping = Availability()
        self._last = State()
        self._due_since: dict[str, int] = {}  # by key: when this replica first saw the alert due, in any role
        self._parents_checked = False
        self._announced: set[OutageKind] = set()  # those that this replica has, and has seen announced

    def renew_lease(self) -> None:
        needs = self._needs
        ranked = (needs.slack.reachable, self._observer.readable(), needs.slack.posting, needs.socket)
        needs.lease.renew(fitness_of([need for need in ranked if need]))

    def tick(self) -> None:
        view, lease = self._observer.observe(), self._needs.lease
        role = role_of(lease)
        if view:
            self._due_since = {key: self._due_since.get(key, view.now) for key, each in view.firing.items() if each.due}
        if self._term != lease.term or role is ReplicaRole.FOLLOWER:
            self._term, self._observed_at = lease.term, None
            self._parents_checked, self._announced = False, set()
            self._notifier.forget()
            self._orphans.forget()
        if role is ReplicaRole.FOLLOWER:
            self._needs.limit.note(self._cluster, self._needs.store.follow())
            self._note_store(fine=True)
            metrics.OPEN_ALERTS.labels(self._cluster).set(0)
            metrics.QUEUED_MESSAGES.labels(self._cluster).set(0)
        else:
            self._tick_on_duty(view, role)

    def _tick_on_duty(self, view: View | None, role: ReplicaRole) -> None:
        cache, interval = self._observer.cache, self._config.interval.total_seconds()
        now = int(cache.api.now().timestamp())
        continuous = self._observed_at is not None and time.monotonic() - self._observed_at < 2 * interval + 30
        if view and lifecycle.may_end(self._last, view, self._config):
            view = confirmed(view, cache)
        if not self._on_duty():  # the survey of a storm takes seconds
            return
        if not self._parents_checked:
            self._parents_checked = True
            self._notifier.check_parents()
        state = self._notifier.update(lambda state: self._stepped(state, view, role, continuous))
        self._observed_at = time.monotonic() if view else None
        self._note_store(fine=not self._needs.store.problem)
        state = self._queue_notices(state, role, now)
        if view and (warnings := self._upgrades.poll(state, view)):
            state = self._notifier.update(lambda state: with_warnings(state, warnings, now), retry=False)
        if role is not ReplicaRole.LEADER:
            self._notifier.forget()
        delay = interval + LEASE_DURATION if role is ReplicaRole.STANDBY else 0
        turn = DeliveryTurn(view, now, min(0.7 * interval, MAX_DELIVERY_SECONDS), self._on_duty, delay, self._due_since)
        state = self._last = self._notifier.deliver(state, turn)
        self._needs.store.flush()
        self._close_orphans(state, view, continuous)
        metrics.OPEN_ALERTS.labels(self._cluster).set(sum(not group.ending for group in state.groups.values()))
        metrics.QUEUED_MESSAGES.labels(self._cluster).set(len(outbox.post_ids(state)))
        metrics.LAST_TICK.labels(self._cluster).set_to_current_time()

    def _close_orphans(self, state: State, view: View | None, continuous: bool) -> None:
        """Only a leader that has the stored state can tell that a parent has no record. The next tick sends the end."""
        needs = self._needs
        if view and needs.lease.held and needs.slack.reachable.works and not needs.store.problem:
            for change in self._orphans.check(state, view, continuous=continuous):
                self._notifier.update(change, retry=False)

    def _stepped(self, state: State, view: View | None, role: ReplicaRole, continuous: bool) -> State:
        try:
            if view and role is not ReplicaRole.LEADER:
                state = lifecycle.with_ends_assumed_posted(state, view, self._config)
            state = self._needs.limit.step(state, view, self._config, continuous=continuous) if view else state
            self._stepping.set(True)
        except Exception:  # reported as an outage, or the channel would assume that nothing is Pending
            log.exception("The alerts of %s could not be updated.", self._cluster)
            self._stepping.set(False)
        return state

    def _on_duty(self) -> bool:
        return role_of(self._needs.lease) is not ReplicaRole.FOLLOWER and self._needs.lease.term == self._term

    def _note_store(self, *, fine: bool) -> None:
        self._stored.set(fine)
        self._stored_or_away.set(fine or self._needs.lease.failing_for() is not None)

    def _queue_notices(self, state: State, role: ReplicaRole, now: int) -> State:
        """Each outage is announced once: another replica on duty that lacks it would keep calling it over."""
        channels, outages = notice_channels(self._cluster, self._config), self._outages()
        self._announced = {each for each in self._announced if outages.get(each)}

        def with_notices(state: State) -> State:
            for kind, outage in outages.items():
                if outage and role is not ReplicaRole.LEADER:
                    outage = replace(outage, reason=f"{outage.reason} {_NO_LEASE}")
                if kind not in self._announced:
                    state = notices.with_outage(state, kind, outage, now, channels)
            return state

        if with_notices(state) != state:
            state = self._notifier.update(with_notices, retry=False)
        self._announced |= {each for each in state.outages if outages.get(each)}
        return state

    def _outages(self) -> dict[OutageKind, Outage | None]:
        """None for an outage that is absent. One that is left out is neither announced nor called over."""
        needs, wait = self._needs, self._config.unreachable_after.total_seconds()
        outages: dict[OutageKind, Outage | None] = {}
        outage = self._observer.outage() if self._stepping.works else Outage(self._stepping.failing_for(), wait, BUG)
        if outage or self._observer.cache.synced:
            outages[OutageKind.CLUSTER] = outage
        if self._stored.works:
            outages[OutageKind.STORE] = None
        elif not self._stored_or_away.works:
            outages[OutageKind.STORE] = Outage(
                self._stored_or_away.failing_for(), STORE_FAILURE_GRACE, needs.store.problem
            )
        elif needs.speaks_for_bot and not outage:  # the home cluster is down, and no other notice says so
            seconds = self._stored.failing_for()
            outages[OutageKind.STORE] = Outage(seconds, max(wait, STALE_SECONDS), needs.store.problem)
        if needs.socket is None or needs.socket.works:
            outages[OutageKind.SOCKET] = None
        elif needs.slack.reachable.works:
            # Any replica that is connected takes the Lease in less than that, so this is true of them all.
            seconds = min(needs.socket.failing_for(), needs.slack.reachable.working_for())
            outages[OutageKind.SOCKET] = Outage(seconds, SOCKET_GRACE)
        return outages
