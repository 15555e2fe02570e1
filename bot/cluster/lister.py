"""Builds a snapshot from parallel LIST requests, for one-shot commands, and records the kinds it could not read."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from bot.cluster.api import Api
from bot.cluster.decoding import Page
from bot.cluster.errors import ApiError, Forbidden, NotFound
from bot.cluster.transform import Compactor
from bot.cluster.watch_cache import Trust, is_later, newest, newest_change
from bot.model.autoscalers import STATUS_MAP
from bot.model.kinds import ON_DEMAND, Kind
from bot.model.meta import Object
from bot.model.pod import Pod
from bot.model.snapshot import Gap, Site, Snapshot

# Takes the resource being listed, the objects received so far, and their total if the server reports it.
ProgressCallback = Callable[[str, int, int | None], None]
THREADS = 8
MAX_RETRY_SECONDS = 60.0  # for each page, while the server answers 429


class ListRequest(Struct, frozen=True):
    kind: Kind
    namespace: str = ""
    fields: str = ""  # a field selector
    needed: bool = False  # a 403 then fails the whole read, instead of marking the kind as incomplete


STATUS_LIST = ListRequest(Kind.AUTOSCALER_STATUS, STATUS_MAP.namespace, f"metadata.name={STATUS_MAP.name}")


class Lister:
    def __init__(
        self, api: Api, site: Site, now: datetime, progress: ProgressCallback | None, trust: Trust = Trust.QUIET
    ) -> None:
        self._api, self._progress, self._trust = api, progress, trust
        self._compactor = Compactor()
        self._lock, self._cancelled = threading.Lock(), threading.Event()
        self._wait = api.retrying(MAX_RETRY_SECONDS, self._cancelled)
        self._seen: dict[Kind, str] = {}  # the newest version of an object of each kind
        self._unproved: dict[ListRequest, str] = {}  # the version of each list that may lag
        self._read: set[ListRequest] = set()
        self._done = 0
        self._remaining: dict[ListRequest, int] = {}
        self.snapshot = Snapshot(replace(site, version=api.version(self._wait)), now, absent=frozenset(Kind))

    def read(self, requests: Iterable[ListRequest]) -> bool:
        """Adds the lists to the snapshot in the order of `requests`, whichever response arrives first.

        A list that was read before is skipped. Returns whether any was left to read.
        """
        requests = [request for request in dict.fromkeys(requests) if request not in self._read]
        if not requests:
            return False
        self._read.update(requests)
        with ThreadPoolExecutor(THREADS, "read") as pool:
            try:
                results = list(pool.map(self._list, requests))
            except BaseException:
                self._cancelled.set()  # so that an error or Ctrl-C does not wait for a long list
                raise
        gaps, absent, seen_in = dict(self.snapshot.gaps), set(self.snapshot.absent), self.snapshot.seen_in
        objects: list[Object] = []
        for request, result in zip(requests, results, strict=True):
            if result is not None or request.kind in ON_DEMAND:  # or a chain would ask for it again
                absent.discard(request.kind)
            if result is None:
                continue
            if isinstance(result, Gap):
                gaps[request.kind] = result
                continue
            objects += result.objects
            if result.may_lag:
                self._unproved[request] = result.metadata.resource_version
            if result.unreadable:
                gaps.setdefault(request.kind, Gap.UNREADABLE)
            elif request.namespace and not request.fields:
                seen_in |= {(request.kind, request.namespace)}
        changed = self.snapshot.changed(put=objects)
        self.snapshot = replace(changed, gaps=gaps, absent=frozenset(absent), seen_in=seen_in)
        return True

    @property
    def may_lag(self) -> bool:
        """Whether some list came from a watch cache that could not be proved current."""
        return bool(self._unproved)

    def confirms(self, namespaces: Iterable[str]) -> bool:
        """False if a consistent read of these namespaces shows that the list of all pods lags."""
        if not (version := self._unproved.get(ListRequest(Kind.POD, needed=True))):
            return True
        for namespace in namespaces:
            page = self._api.list(Kind.POD, namespace, wait=self._wait)
            known = self.snapshot.objects_in(Pod, namespace).keys()
            if is_later(newest_change(page), version) or known != {pod.name for pod in page.objects}:
                return False
        return True

    def _list(self, request: ListRequest) -> Page | Gap | None:
        """None for a kind that is not installed."""
        try:
            return self._api.list(
                request.kind,
                request.namespace,
                fields=request.fields,
                trust=Trust.PROVED if request.namespace else self._trust,  # a question's own objects must be current
                seen=self._seen.get(request.kind, ""),
                each_page=lambda page: self._compact_page(request, page),
                wait=self._wait,
            )
        except ApiError as error:
            if isinstance(error, Forbidden) and not request.needed:
                return Gap.FORBIDDEN
            if request.kind in (Kind.POD, Kind.NODE):
                raise
            return None if isinstance(error, NotFound) else Gap.STALE

    def _compact_page(self, request: ListRequest, page: Page) -> Page:
        if self._cancelled.is_set():
            raise ApiError("The read was abandoned.")
        with self._lock:
            self._seen[request.kind] = newest((self._seen.get(request.kind, ""), newest_change(page)))
            self._done += len(page.objects)
            self._remaining[request] = page.metadata.remaining_item_count or -bool(page.metadata.token)
            if self._progress:
                left = self._remaining.values()  # -1: more pages, of unknown length
                self._progress(request.kind.plural, self._done, None if -1 in left else self._done + sum(left))
            return replace(page, objects=self._compactor.compact_all(page.objects))


def read_whole(api: Api, site: Site, kinds: Iterable[Kind], progress: ProgressCallback | None) -> Snapshot:
    """These kinds from every namespace, dated by the API server's clock at the end of the read. None can lag."""
    lister = Lister(api, site, api.now(), progress, Trust.PROVED)
    lister.read(
        STATUS_LIST if kind is STATUS_LIST.kind else ListRequest(kind, needed=kind is Kind.POD)
        for kind in sorted(kinds)
    )
    return replace(lister.snapshot, now=api.now())
