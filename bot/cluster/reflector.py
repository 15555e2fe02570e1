"""Keeps one kind up to date: list, watch from the list's version, and list again when that version is too old.

A restore of etcd takes changes back without any event, and uses their versions again. So after an interruption long
enough for a restart, the watch resumes from just before the last change that it saw. If the server sends that change
again, it has the same history, and no list is needed.
"""

import logging
import random
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.cluster.api import Api, pause
from bot.cluster.audit import Audit
from bot.cluster.decoding import WatchEvent
from bot.cluster.errors import ApiError, CutShort, Expired, Forbidden, NotFound, Throttled, TimedOut, Unreachable
from bot.cluster.store import ListedNames, Store
from bot.cluster.watch_cache import Trust, is_later
from bot.model.autoscalers import STATUS_MAP
from bot.model.kinds import Kind
from bot.model.snapshot import Gap

REQUIRED_KINDS = (Kind.NODE, Kind.POD)  # every cluster has these, so a 404 means a faulty proxy, not a missing CRD
WATCH_SECONDS = (25, 35)  # the server ends each watch, so a longer silence means a dead connection
STALE_SECONDS = 45.0
THROTTLED_SECONDS = 30.0  # 429s to one request for this long count as an error
OVERDUE_SECONDS = 5.0  # too short for a restore and a restart
BROKEN_WATCHES = (5, 40)  # list again after this many watches have failed in a row, and then after every so many
FIRST_BACKOFF_SECONDS = 0.5
MAX_OUTAGE_BACKOFF_SECONDS = 8.0
MAX_REFUSED_BACKOFF_SECONDS = 60.0
_RESTORED = "etcd may have been restored"

log = logging.getLogger(__name__)


def backoff(failures: int, longest: float) -> float:
    """Seconds to wait, doubling with each failure. Jitter keeps all the watches from retrying at the same instant."""
    return min(longest, FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 1, 20)) * random.uniform(0.5, 1)


class _Change(NamedTuple):
    after: str  # the version from which a watch begins with this change
    identity: tuple[str, str]


def _identity(event: WatchEvent) -> tuple[str, str]:
    return event.version, event.found.uid if event.found else ""


class Reflector:
    """Lists and watches one kind into the Store. Its own thread writes the attributes; any thread may read them."""

    def __init__(self, api: Api, store: Store, kind: Kind, stopping: threading.Event) -> None:
        self._api, self._store, self._stopping = api, store, stopping
        # Asking for the one ConfigMap by name is what lets RBAC grant that one alone.
        only_one = kind is STATUS_MAP.kind
        self._namespace, self._fields = (
            (STATUS_MAP.namespace, f"metadata.name={STATUS_MAP.name}") if only_one else ("", "")
        )
        self._resource_version = ""  # where the next watch starts; empty when a list is due
        self._last_change: _Change | None = None
        self._interrupted = False  # the server has yet to show that it still has our history
        self._expected_at = time.monotonic()  # when we should next hear from the server
        self._just_listed = False  # no watch has run to its end since the list
        self._trust = Trust.QUIET  # until something has been seen, no list can go back in time
        self._expiries = self._broken_watches = 0
        self._behind = True
        self._audit = Audit(api, store, kind) if kind in REQUIRED_KINDS else None
        self.kind = kind
        self.needs: Reflector | None = None  # while the kind of that one is not installed, this one is not asked for
        self.has_synced = False  # it has been listed once, or found forbidden or absent
        self.error: ApiError | None = None
        self.failures = 0
        self.listed = self.expected = 0
        self.last_response_at = -float("inf")
        self._fell_behind_at = time.monotonic()  # the last response before it fell behind
        self.last_attempt_at = time.monotonic()

    @property
    def absent(self) -> bool:
        return self._not_installed(self.error)

    @property
    def gap(self) -> Gap | None:
        if isinstance(self.error, Forbidden):
            return Gap.FORBIDDEN
        stale = self._behind or time.monotonic() - self.last_response_at > STALE_SECONDS
        return Gap.STALE if stale and not self.absent else None

    @property
    def up_to_date_at(self) -> float:
        """When it was last known to be up to date. A watch that opens and then fails does not count."""
        return self._fell_behind_at if self._behind else self.last_response_at

    def run(self) -> None:
        while not self._stopping.is_set():
            self.last_attempt_at = time.monotonic()
            if self._interrupted and not self._last_change:  # nothing to check the server's history by
                self._resource_version = ""
            try:
                if self._resource_version:
                    self._watch()
                else:
                    self._list()
            except ApiError as error:
                self._stopping.wait(self._handle_failure(error))
            except Exception:
                log.exception("watch crashed", extra=self._log_fields)
                self._resource_version = ""
                self._stopping.wait(self._handle_failure(ApiError(f"The watch of {self.kind.resource} crashed.")))

    def _list(self) -> None:
        if self.absent and self.needs and self.needs.absent:
            raise NotFound(f"The cluster does not serve {self.needs.kind.resource}.", 404)
        names, self.listed = ListedNames(), 0
        pages = self._api.pages(
            self.kind, self._namespace, fields=self._fields, expiries=self._expiries, trust=self._trust, wait=self._wait
        )
        try:
            for page in pages:
                if self._trust is Trust.QUIET:
                    self._trust = Trust.PROVED
                self._store.add_page(page, names)
                self.listed += len(page.objects)
                self.expected = self.listed + page.metadata.remaining_item_count
                self.last_response_at = self.last_attempt_at = time.monotonic()
                if isinstance(self.error, Unreachable | CutShort):
                    self.error = None
                if self._stopping.is_set():
                    return
        except ApiError as error:
            if self._refused(error):
                self._record_error(error)  # before emptying the kind, so that no snapshot shows it empty with no gap
                self._store.keep_only(self.kind, ListedNames())
            raise
        if not page.metadata.resource_version:
            raise ApiError(f"The list of {self.kind.resource} has no version to watch from.")
        self._store.keep_only(self.kind, names)
        if self._audit:
            self._audit.note_list(page.metadata.resource_version)
        self._resource_version, self._last_change = page.metadata.resource_version, None
        self._interrupted, self._expected_at, self._just_listed = False, time.monotonic(), True
        self._behind, self.error, self.has_synced = False, None, True

    def _watch(self) -> None:
        if replayed := self._last_change if self._interrupted else None:
            self._resource_version = replayed.after
        # Only a watch that runs to its end proves that we have caught up, so use a short one while behind.
        seconds = 1 if self._behind else random.randint(*WATCH_SECONDS)
        since, last_change = self._resource_version, self._last_change
        batches = self._api.watch(self.kind, self._namespace, self._fields, since, seconds, self._wait)
        try:
            next(batches)
        except ApiError:
            self._interrupted = True
            raise
        self._note_contact(next_in=seconds)
        if self._interrupted and not replayed:
            return
        opened_at = self.last_response_at = time.monotonic()
        try:
            self._follow(batches, replayed)
        finally:
            self._note_contact()
        self.last_response_at = time.monotonic()
        ran = self.last_response_at - opened_at >= 0.5
        # Ending at once with no events means that the server is shutting down. With events it is no failure: the server
        # also drops watches in a burst.
        if not ran and self._resource_version == since:
            raise ApiError(f"The watch of {self.kind.resource} ended as soon as it began.")
        if not ran or self._stopping.is_set():
            return
        if replayed and self._resource_version == since:
            raise self._out_of_step(_RESTORED)
        if not is_later(self._resource_version, since):
            self._check_version(since)
        if self._audit and not self._interrupted:
            if self._audit.has_diverged(self._resource_version, silent=self._last_change is last_change):
                raise self._out_of_step("the watch differs from etcd")
            self._expected_at = time.monotonic()  # a slow audit is no sign of a restart
        if not self._interrupted:
            self._behind, self.error, self.failures = False, None, 0
            self._expiries, self._broken_watches, self._just_listed, self._trust = 0, 0, False, Trust.PROVED

    def _follow(self, batches: Iterator[Sequence[WatchEvent]], replayed: _Change | None) -> None:
        for events in batches:
            if self._stopping.is_set():
                return
            if events:
                if replayed:
                    if _identity(events[0]) != replayed.identity:
                        raise self._out_of_step(_RESTORED)
                    replayed, self._interrupted = None, False
                self._store.apply(self.kind, events)
                self._advance(events)
            self.last_response_at = self.last_attempt_at = time.monotonic()

    def _advance(self, events: Sequence[WatchEvent]) -> None:
        for index in reversed(range(len(events))):
            if events[index].found:
                before = events[index - 1].version if index else self._resource_version
                self._last_change = _Change(before, _identity(events[index]))
                break
        self._resource_version = events[-1].version

    def _check_version(self, ours: str) -> None:
        """A watch is silent if nothing changed, but also if it began in the future, or the server has lost etcd."""
        try:
            theirs = self._api.resource_version(self.kind, self._namespace, self._fields, self._wait)
        except ApiError:
            self._interrupted = True
            raise
        self._note_contact()
        if is_later(ours, theirs):
            raise self._out_of_step(_RESTORED)

    def _out_of_step(self, why: str) -> Expired:
        log.warning("%s; listing again", why, extra=self._log_fields)
        self._trust = Trust.NONE  # an API server that was not restarted still has the lost changes in its cache
        return Expired(f"What the cluster had reported of {self.kind.resource} no longer holds.")

    def _note_contact(self, next_in: float = 0) -> None:
        """Call it on hearing from the server. If that is overdue, the server may have restarted meanwhile."""
        now = time.monotonic()
        if now > self._expected_at + OVERDUE_SECONDS and self._resource_version:
            self._interrupted = True
            self._fall_behind()
        self._expected_at = now + next_in

    def _wait(self, error: Throttled, waited: float) -> None:
        """Never gives up on a 429, since to start again would add to the load. After a while it reports the error."""
        self.last_attempt_at = time.monotonic()
        self._note_contact(next_in=error.retry_after)
        if waited + error.retry_after > THROTTLED_SECONDS:
            self._record_error(error)
        pause(error, self._stopping)

    def _handle_failure(self, error: ApiError) -> float:
        """Records the failure, and returns the seconds to wait before the next attempt."""
        self._record_error(error)
        refused, expired = self._refused(error), isinstance(error, Expired)
        self.failures += 1
        self.has_synced |= refused
        if isinstance(error, CutShort):
            log.warning("listing again, in pages", extra=self._log_fields | {"reason": str(error)})
            self._trust = Trust.NONE
        if error.status == 410 and (self._just_listed or not self._resource_version):  # the list took too long
            self._expiries += 1
        # The server may answer 504 if our resourceVersion is newer than its own.
        if refused or expired or error.status == 504 or self._is_stuck(error):
            self._resource_version = ""
        if expired and self.failures == 1:
            return 0
        return backoff(self.failures, MAX_REFUSED_BACKOFF_SECONDS if refused else MAX_OUTAGE_BACKOFF_SECONDS)

    def _is_stuck(self, error: ApiError) -> bool:
        """Whether watches keep failing on a server that answers. Only a list gets past an event that it cannot send."""
        if not self._resource_version or (self._interrupted and isinstance(error, Unreachable | TimedOut)):
            return False
        self._broken_watches += 1
        return self._broken_watches % BROKEN_WATCHES[1] == BROKEN_WATCHES[0]

    def _record_error(self, error: ApiError) -> None:
        routine = isinstance(error, Expired) or self._not_installed(error)
        if not routine and type(error) is not type(self.error):
            log.warning("watch failed", extra=self._log_fields | {"error": str(error)})
        if self._refused(error) and not self._refused(self.error):
            self.failures = 0  # a server that is starting refuses everyone for a moment, so ask again soon
        self._fall_behind()
        self.error = error

    def _fall_behind(self) -> None:
        self._fell_behind_at, self._behind = self.up_to_date_at, True

    def _refused(self, error: ApiError | None) -> bool:
        return isinstance(error, Forbidden) or self._not_installed(error)

    def _not_installed(self, error: ApiError | None) -> bool:
        return isinstance(error, NotFound) and self.kind not in REQUIRED_KINDS

    @property
    def _log_fields(self) -> dict[str, str]:
        return {"cluster": self._store.site.cluster, "resource": self.kind.resource}
