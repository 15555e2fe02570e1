"""An in-memory cache of a cluster, kept current by list and watch, so that a diagnosis needs no requests."""

import logging
import threading
import time
from collections.abc import Iterable

from msgspec.structs import replace

from bot.cluster import lookups
from bot.cluster.api import Api
from bot.cluster.errors import ApiError, Forbidden, NotFound
from bot.cluster.reflector import MAX_OUTAGE_BACKOFF_SECONDS, REQUIRED_KINDS, THROTTLED_SECONDS, Reflector, backoff
from bot.cluster.store import Store
from bot.model.diagnosis import Question
from bot.model.kinds import BATCH_SYSTEMS, DEVICE_KINDS, ON_DEMAND, Kind
from bot.model.requests import Version
from bot.model.snapshot import Gap, Site, Snapshot
from bot.model.words import count

_NOT_WATCHED = ON_DEMAND | {Kind.POD_METRICS}  # metrics have no watch
WATCHED: tuple[Kind, ...] = tuple(kind for kind in Kind if kind not in _NOT_WATCHED)
# Once nodes and pods are loaded, wait only this long for a failing kind: a broken CRD must not block readiness.
OPTIONAL_KIND_WAIT_SECONDS = 20.0
VERSION_POLL_SECONDS = 60.0
HUNG_SECONDS = 300.0  # far above every timeout and backoff

log = logging.getLogger(__name__)


class Cache:
    def __init__(self, api: Api, site: Site) -> None:
        self.api = api
        self._store = Store(site)
        self._stopping, self._synced = threading.Event(), threading.Event()
        self._reflectors = {kind: Reflector(api, self._store, kind, self._stopping) for kind in WATCHED}
        for entry, others in (*BATCH_SYSTEMS.items(), (Kind.DEVICE_CLASS, DEVICE_KINDS - {Kind.DEVICE_CLASS})):
            for kind in others:
                self._reflectors[kind].needs = self._reflectors[entry]
        self._watching = False
        self._version_error: ApiError | None = None
        self._last_response_at = time.monotonic()

    def start(self) -> None:
        """Returns at once, whether or not the cluster is in reach."""
        threading.Thread(target=self._run, name=f"cache-{self.site.cluster}", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.api.stop_waiting()

    @property
    def site(self) -> Site:
        return self._store.site

    @property
    def synced(self) -> bool:
        """Whether the first load has finished. It stays true in an outage, which shows in the snapshot's gaps."""
        return self._synced.is_set()

    @property
    def hung(self) -> bool:
        """Whether some reflector has stopped making attempts. One that retries an unreachable cluster is not hung."""
        oldest = min(reflector.last_attempt_at for reflector in self._reflectors.values())
        return self._watching and not self._stopping.is_set() and time.monotonic() - oldest > HUNG_SECONDS

    def age(self) -> float:
        """How old the cache is, in seconds.

        If nodes or pods are stale, it counts from when they were last up to date. Otherwise it counts from the API
        server's last response, or from the start.
        """
        required = map(self._reflectors.__getitem__, REQUIRED_KINDS)
        stale = [
            reflector.up_to_date_at for reflector in required if reflector.has_synced and reflector.gap is Gap.STALE
        ]
        last_response = max(
            self._last_response_at, *(reflector.last_response_at for reflector in self._reflectors.values())
        )
        return time.monotonic() - min(stale, default=last_response)

    def progress(self) -> str:
        """How much is loaded, such as "5,000 nodes and 42,000 of 155,000 pods"."""
        counts = []
        for reflector in map(self._reflectors.__getitem__, REQUIRED_KINDS):
            share = f"{reflector.listed:,} of " if reflector.listed < reflector.expected else ""
            counts.append(share + count(reflector.expected, reflector.kind.lower()))
        return " and ".join(counts)

    def problem(self) -> str:
        """Why nodes or pods cannot be read just now, or ""."""
        errors = [self._reflectors[kind].error for kind in REQUIRED_KINDS] if self._watching else [self._version_error]
        return str(next(filter(None, errors), ""))

    def gap(self, kind: Kind) -> Gap | None:
        """Whether a watched kind is forbidden or stale now. It is cheaper than a snapshot."""
        return self._reflectors[kind].gap

    def snapshot(self) -> Snapshot:
        # A kind that recovers or fails while we copy counts as having a gap.
        before = self._gaps()
        absent = _NOT_WATCHED | {kind for kind, reflector in self._reflectors.items() if reflector.absent}
        snapshot = self._store.snapshot(before, absent)
        return replace(snapshot, now=self.api.now(), gaps={**snapshot.gaps, **self._gaps()})

    def refreshed(self, question: Question) -> Snapshot:
        """A snapshot plus a live lookup of the name asked about, so that a pod created a moment ago is found."""
        snapshot = self.snapshot()
        if snapshot.gaps.get(Kind.POD) is Gap.STALE:
            return snapshot
        return lookups.with_uncached_objects(self.api, snapshot, question.name, question.namespace)

    def with_usage(self, snapshot: Snapshot, namespaces: Iterable[str]) -> Snapshot:
        if snapshot.gaps.get(Kind.POD) is Gap.STALE:
            return snapshot
        return lookups.with_usage(self.api, snapshot, namespaces)

    def with_kinds(self, snapshot: Snapshot, kinds: Iterable[Kind]) -> Snapshot:
        """Adds those of the kinds that are read on demand."""
        wanted = ON_DEMAND.intersection(kinds)
        if not wanted or snapshot.gaps.get(Kind.POD) is Gap.STALE:
            return snapshot
        return lookups.with_kinds(self.api, snapshot, wanted)

    def _gaps(self) -> dict[Kind, Gap]:
        return {kind: gap for kind, reflector in self._reflectors.items() if (gap := reflector.gap)}

    def _run(self) -> None:
        failures = 0
        while not self._refresh_version():
            failures += 1
            if failures == 1:
                log.warning("cluster not reached", extra={"cluster": self.site.cluster, "error": self.problem()})
            if self._stopping.wait(backoff(failures, MAX_OUTAGE_BACKOFF_SECONDS)):
                return
        for kind, reflector in self._reflectors.items():
            reflector.last_attempt_at = time.monotonic()
            threading.Thread(target=reflector.run, name=f"watch-{self.site.cluster}-{kind.plural}", daemon=True).start()
        self._watching = True
        self._await_first_load()
        while not self._stopping.wait(VERSION_POLL_SECONDS):
            self._refresh_version()

    def _refresh_version(self) -> bool:
        try:
            version = self._version()
        except ApiError as error:
            self._version_error = error
            return False
        self._last_response_at = time.monotonic()
        if version != self.site.version:
            self._store.set_site(replace(self.site, version=version))
        return True

    def _version(self) -> Version:
        try:
            return self.api.version(self.api.retrying(THROTTLED_SECONDS))
        except (Forbidden, NotFound):
            # A gateway may hide /version and still serve objects. If it refuses these too, that is the better error.
            self.api.resource_version(Kind.POD, "", "")
            return self.site.version

    def _await_first_load(self) -> None:
        required_loaded_at = time.monotonic()
        while not self._stopping.wait(0.05):
            waiting = [reflector for reflector in self._reflectors.values() if not reflector.has_synced]
            if any(reflector.kind in REQUIRED_KINDS for reflector in waiting):
                required_loaded_at = time.monotonic()
            waited_enough = time.monotonic() - required_loaded_at > OPTIONAL_KIND_WAIT_SECONDS
            if not waiting or (waited_enough and all(reflector.error for reflector in waiting)):
                log.info("cache synced", extra={"cluster": self.site.cluster, "loaded": self.progress()})
                self._synced.set()
                return
