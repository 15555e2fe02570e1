"""Caches the survey of what waits or blocks a drain in a cluster, so that the tick and lists share one."""

import logging
import threading
import time
from datetime import timedelta

from bot.diagnosis.drains import blocked_drains
from bot.explain.diagnose import survey
from bot.model.diagnosis import Finding
from bot.model.snapshot import Snapshot
from bot.services.common.isolated_survey import isolated_drains, isolated_survey

log = logging.getLogger(__name__)

# A survey is reused for this many times as long as it took: until the next tick if it was slow, barely if it was fast.
_REUSE_FACTOR = 100


class Surveys:
    """The latest survey of one cluster."""

    def __init__(self, interval: timedelta) -> None:
        self._max_age = 2 * interval.total_seconds()  # so that a tick that is late causes no second survey
        self._lock = threading.RLock()
        self._findings: tuple[Finding, ...] = ()
        self._taken_at = self._expires_at = -float("inf")

    def take(self, snapshot: Snapshot) -> tuple[Finding, ...]:
        with self._lock:
            started = time.monotonic()
            try:
                self._findings = (*survey(snapshot), *blocked_drains(snapshot))
            except Exception:
                log.exception("The survey of %s failed, and goes on one workload at a time.", snapshot.site.cluster)
                self._findings = (*isolated_survey(snapshot), *isolated_drains(snapshot))
            ended = time.monotonic()
            self._taken_at, self._expires_at = started, ended + min(_REUSE_FACTOR * (ended - started), self._max_age)
            return self._findings

    def recent(self, snapshot: Snapshot) -> tuple[tuple[Finding, ...], timedelta]:
        """The findings and their age. Surveys again if they have expired."""
        with self._lock:
            if time.monotonic() >= self._expires_at:
                return self.take(snapshot), timedelta()
            return self._findings, timedelta(seconds=time.monotonic() - self._taken_at)
