"""Looks at one cluster on every tick, on every replica: for its metrics, and so that it can take over at once."""

import logging

from bot.alerts.firing import View, is_reliable, view_of, with_live_pods
from bot.alerts.notices import Outage
from bot.cluster.errors import ApiError
from bot.cluster.informer import Cache
from bot.config import SlackConfig, WatchdogConfig
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.snapshot import Gap
from bot.services.common.availability import Availability
from bot.services.common.surveys import Surveys
from bot.services.watchdog.gauges import Gauges

log = logging.getLogger(__name__)
_MEANWHILE = "Open alerts stay as they are, and no new ones are raised."
BUG = f"It hit a bug, and its log has the details. {_MEANWHILE}"


def confirmed(view: View, cache: Cache) -> View:
    """The view, checked against the API server's own list of Pending pods; unchanged if that list fails."""
    try:
        listed = cache.api.list(Kind.POD, "", fields="status.phase=Pending").objects
    except ApiError as error:
        log.warning("No alert of %s ends until its Pending pods can be listed. %s", cache.site.cluster, error)
        return view
    return with_live_pods(view, (pod for pod in listed if isinstance(pod, Pod)))


class ClusterObserver:
    def __init__(self, cache: Cache, surveys: Surveys, config: WatchdogConfig, slack: SlackConfig) -> None:
        self.cache = cache
        self._surveys = surveys
        self._config = config
        self._slack = slack
        self._gauges = Gauges(cache.site.cluster)
        self._crashed = False
        self._healthy = Availability()  # unlike `_readable`, it holds during a first load that makes progress
        self._readable = Availability()
        self._last: View | None = None

    def observe(self) -> View | None:
        """The present view, or None if the cluster's pods are not known."""
        if not self.cache.synced:
            self._healthy.set(not self.cache.problem())
            return None
        snapshot = self.cache.snapshot()
        try:
            findings = self._surveys.take(snapshot) if is_reliable(snapshot, Kind.POD) else ()
            self._last, self._crashed = view_of(snapshot, findings, self._config, self._last, self._slack), False
        except Exception:  # reported as an outage, or the channel would assume that nothing is Pending
            log.exception("The survey of %s failed.", self.cache.site.cluster)
            self._crashed = True
        view = None if self._crashed or (self._last and self._last.pods_unknown) else self._last
        self._healthy.set(view is not None)
        if view:
            self._gauges.export(view, findings)
        return view

    def look(self) -> View | None:
        """The view between two ticks. It moves no clock and no gauge."""
        if not self._sees_pods():
            return None
        snapshot = self.cache.snapshot()
        view = view_of(snapshot, self._surveys.take(snapshot), self._config, self._last, self._slack)
        return None if view.pods_unknown else view

    def readable(self) -> Availability:
        """Whether it can watch the cluster now, which may have changed since the last tick."""
        self._readable.set(self._sees_pods() and not self._crashed)
        return self._readable

    def outage(self) -> Outage | None:
        """As of the last look."""
        if self._healthy.works:
            return None
        seconds, wait = self._healthy.failing_for(), self._config.unreachable_after.total_seconds()
        if self._crashed:
            return Outage(seconds, wait, BUG)
        if self._last and self._last.snapshot.gaps.get(Kind.POD) is Gap.FORBIDDEN:
            return Outage(seconds, wait, f"It has no permission to list and watch pods. {_MEANWHILE}")
        return Outage(max(seconds, self.cache.age()), wait, f"It is unreachable. {self.cache.problem()} {_MEANWHILE}")

    def _sees_pods(self) -> bool:
        return self.cache.synced and self.cache.gap(Kind.POD) is None
