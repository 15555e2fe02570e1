"""A client for one cluster's API server. Every failure is an ApiError with a message fit to show to a user."""

import logging
import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

import msgspec

from bot.cluster.decoding import Page, WatchEvent, decode_object, decode_page, decode_watch_event
from bot.cluster.errors import (
    ApiError,
    CutShort,
    Expired,
    Forbidden,
    NotFound,
    Throttled,
    TimedOut,
    Unreachable,
)
from bot.cluster.watch_cache import CachedList, Trust
from bot.config import Config, cluster_name
from bot.model.kinds import DEVICE_KINDS, NODE_CLASSES, QUEUE_KINDS, Kind, Ref
from bot.model.meta import Object
from bot.model.requests import NEWEST, Version
from bot.model.snapshot import Site

if TYPE_CHECKING:
    from bot.cluster.transport import Transport


JSON = "application/json"
JSON_PATCH = "application/json-patch+json"
CALL_SECONDS = 10.0
LIST_SECONDS = 30.0
CACHED_LIST_SECONDS = 60.0  # before 1.33 the server is silent until it has encoded the whole list
PAGE_SIZE = 500
FEW_PAGES = 10  # a list of no more than this is not worth a wait for the watch cache
PAGE_GROWTH = (1, 4, 16)  # a list that expired before it was done is asked for in fewer, larger pages
ADD_ON_KINDS = frozenset({Kind.NODE_POOL, Kind.NODE_CLAIM, Kind.POD_METRICS, Kind.VPA, *NODE_CLASSES, *QUEUE_KINDS})
LIST_ATTEMPTS = 3
PAGE_ATTEMPTS = 3
PAGE_RETRY_SECONDS = 0.5
WATCH_GRACE_SECONDS = 5.0

log = logging.getLogger(__name__)

T = TypeVar("T")
# What to do about a 429. It takes the error and the seconds since the first attempt, and either returns when it is
# time to ask again, or raises.
ThrottleHandler = Callable[[Throttled, float], None]


def connect(context: str | None = None, kubeconfig: str = "") -> "Api":
    """A client for a kubeconfig context; by default the current one, or the pod's own cluster.

    Connecting sends no request and runs no credential plugin.
    """
    from bot.cluster.transport import Transport  # imported late: it takes 0.5 s, and `explain --text` needs none of it

    return Api(Transport(context or "", kubeconfig), context or "")


def connect_own() -> "Api | None":
    """The cluster that this process runs in, even where a kubeconfig names others. None outside a pod."""
    from bot.cluster.transport import Transport

    return Api(Transport(None), "") if os.environ.get("KUBERNETES_SERVICE_HOST") else None


def path_of(kind: Kind, namespace: str = "", name: str = "", api_version: str = "") -> str:
    """The path of an object or, with no name, of a collection."""
    version = api_version or kind.api_versions[0]
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and kind.namespaced else ""
    suffix = f"/{quote(name, safe='')}" if name else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{kind.plural}{suffix}"


def parse_version(text: str) -> Version | None:
    match = re.match(r"v?([0-9]{1,3})\.([0-9]{1,3})", text)
    return (int(match[1]), int(match[2])) if match else None


def pause(error: Throttled, cancelled: threading.Event) -> None:
    """Waits as long as the server asked, plus jitter. Raises the error as soon as `cancelled` is set."""
    if cancelled.wait(error.retry_after * random.uniform(1, 1.1)):
        raise error


class _ServerVersion(msgspec.Struct, rename="camel"):
    git_version: str


class Api:
    def __init__(self, transport: "Transport", given_context: str) -> None:
        self._transport = transport
        self._given_context = given_context
        self._served_versions: dict[Kind, str] = {}
        self._stopping = threading.Event()
        self.host = transport.credentials.host
        self.context = transport.credentials.context or ""  # empty in a pod
        self.namespace = transport.credentials.namespace  # the pod's, else the kubeconfig's, else `default`

    def site(self, config: Config | None = None, name: str = "") -> Site:
        """This cluster's name, context and drain marks. It sends no request: Lister and Cache fill in the version."""
        site = Site(name or cluster_name(self.context), self._given_context, NEWEST)
        if config:  # the bot's cards are for other people, who do not have its kubeconfig
            return msgspec.structs.replace(site, drain_marks=config.fixes.drain_marks)
        return site.with_kubeconfig(self._transport.credentials.kubeconfig)

    def now(self) -> datetime:
        """The time by the API server's clock, or by ours until it has answered. It sends no request."""
        return self._transport.clock.now()

    def stop_waiting(self) -> None:
        """From now on a 429 is raised at once, so that nothing holds up the process as it stops."""
        self._stopping.set()

    def retrying(self, seconds: float, cancelled: threading.Event | None = None) -> ThrottleHandler:
        """Waits out 429s for up to `seconds` in all for each request."""

        def wait(error: Throttled, waited: float) -> None:
            if waited + error.retry_after * 1.1 > seconds:
                raise error
            pause(error, cancelled or self._stopping)

        return wait

    def call(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: object = None,
        content_type: str = JSON,
        timeout: float = CALL_SECONDS,
        wait: ThrottleHandler | None = None,
    ) -> bytes:
        """One request. `body` is bytes, or anything that encodes as JSON.

        It is sent again only after a 429, which means that it had no effect. Without `wait`, those attempts and the
        pauses between them share the one `timeout`.
        """
        sent = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)

        def attempt(waited: float) -> bytes:
            seconds = timeout if wait else max(round(timeout - waited, 1), timeout / 10)
            return self._transport.request(method, path, query or {}, sent, content_type, seconds)

        return _until_admitted(attempt, wait or self.retrying(timeout * 0.75))  # the rest is for the last attempt

    def version(self, wait: ThrottleHandler | None = None) -> Version:
        try:
            answer = msgspec.json.decode(self.call("GET", "/version", wait=wait), type=_ServerVersion)
        except ValueError as error:
            raise self._not_an_api_server() from error
        return parse_version(answer.git_version) or NEWEST

    def get(self, ref: Ref) -> Object | None:
        kind = Kind(ref.kind)
        for version in kind.api_versions:
            try:
                found = decode_object(kind, self.call("GET", path_of(kind, ref.namespace, ref.name, version)))
            except NotFound:
                continue
            except ValueError as error:
                raise self._not_an_api_server() from error
            if found is None:
                raise ApiError(f"{ref} has a field that pendingbot cannot read.")
            return found
        return None

    def list(
        self,
        kind: Kind,
        namespace: str = "",
        *,
        fields: str = "",
        labels: str = "",
        trust: Trust = Trust.PROVED,
        seen: str = "",
        each_page: Callable[[Page], Page] = lambda page: page,
        wait: ThrottleHandler | None = None,
    ) -> Page:
        """All pages as one. Raises NotFound for a kind that is not installed."""
        expiries = 0
        while True:
            try:
                listed = self.pages(
                    kind, namespace, fields=fields, labels=labels, expiries=expiries, trust=trust, seen=seen, wait=wait
                )
                pages = [*map(each_page, listed)]
            except CutShort:
                trust = Trust.NONE
            except Expired:
                if (expiries := expiries + 1) == LIST_ATTEMPTS:
                    raise
            else:
                objects = [found for page in pages for found in page.objects]
                unreadable = [key for page in pages for key in page.unreadable]
                return Page(pages[-1].metadata, objects, unreadable, pages[-1].may_lag)

    def pages(
        self,
        kind: Kind,
        namespace: str = "",
        *,
        fields: str = "",
        labels: str = "",
        expiries: int = 0,
        trust: Trust = Trust.PROVED,
        seen: str = "",
        wait: ThrottleHandler | None = None,
    ) -> Iterator[Page]:
        """The pages of a list. The last one has the list's version.

        The first request is a consistent read of one page. If many follow, the list comes from a watch cache that
        `trust` allows, which is several times faster. `seen` is the newest version of such an object known so far.

        After Expired, discard the pages already received: they form no consistent list. `expiries` is how often that
        has just happened. After CutShort, ask again with Trust.NONE.
        """
        size = PAGE_SIZE * PAGE_GROWTH[min(expiries, len(PAGE_GROWTH) - 1)]
        query = {"limit": str(size), **_selectors(fields, labels)}
        page = self._decode(kind, self._first_page(kind, namespace, query, wait))
        path = path_of(kind, namespace, api_version=self._served_versions[kind])
        try:
            if trust is not Trust.NONE and self._is_long(kind, path, page, wait):
                version_of = partial(self.resource_version, kind, namespace, "", wait)
                yield from self._cached_pages(CachedList(kind, page, trust, seen, version_of), path, query)
                return
        except CutShort:
            raise  # what has arrived may be newer than the first page, so that cannot be continued
        except Throttled as error:
            (wait or self.retrying(LIST_SECONDS))(error, 0)
        except ApiError as error:
            log.info("listing in pages", extra={"resource": kind.resource, "reason": str(error)})
        yield page
        while token := page.metadata.token:
            yield (page := self._decode(kind, self._next_page(path, query | {"continue": token}, wait)))

    def first_page(self, kind: Kind, at: str = "") -> Page:
        """Of all namespaces, by a consistent read: as it is now, or as it was at that version. A 429 fails it."""
        exact = {"resourceVersion": at, "resourceVersionMatch": "Exact"} if at else {}
        return self._decode(kind, self._first_page(kind, "", {"limit": str(PAGE_SIZE), **exact}, self.retrying(0)))

    def resource_version(
        self, kind: Kind, namespace: str, fields: str, wait: ThrottleHandler | None = None, at_least: str = ""
    ) -> str:
        """The version that a list of this kind would have now. It asks for one name, so the server reads one key.

        With `at_least` it is the watch cache's version. If the cache is not there within 3 s, this raises CacheBehind.
        """
        path = path_of(kind, namespace or "default", api_version=self._served_versions.get(kind, ""))
        query = _selectors(fields or "metadata.name=pendingbot", "")
        if at_least:
            query |= {"resourceVersion": at_least, "resourceVersionMatch": "NotOlderThan"}
        version = self._decode(kind, self.call("GET", path, query=query, wait=wait)).metadata.resource_version
        if not version:
            raise self._not_an_api_server()
        return version

    def watch(
        self, kind: Kind, namespace: str, fields: str, since: str, seconds: int, wait: ThrottleHandler | None = None
    ) -> Iterator[Sequence[WatchEvent]]:
        """Watch events after resourceVersion `since`, in batches. The first is empty, and means that the watch is open.

        The server ends the watch after `seconds`. If it stays silent for longer, this raises TimedOut.
        """
        path = path_of(kind, namespace, api_version=self._served_versions[kind])
        query = {"watch": "1", "allowWatchBookmarks": "true", "resourceVersion": since, "timeoutSeconds": str(seconds)}

        def opened(_: float) -> Iterator[Sequence[bytes]]:
            stream = self._transport.lines(path, query | _selectors(fields, ""), seconds + WATCH_GRACE_SECONDS)
            next(stream)
            return stream

        stream = _until_admitted(opened, wait or self.retrying(seconds))
        yield []
        for lines in stream:
            try:
                yield [decode_watch_event(kind, line) for line in lines if line != b"\n"]
            except ValueError as error:
                raise self._not_an_api_server() from error

    def _is_long(self, kind: Kind, path: str, first: Page, wait: ThrottleHandler | None) -> bool:
        """Whether the watch cache would be faster. It has no events, and helps little with a few pages."""
        if kind is Kind.EVENT or not (first.metadata.token and first.metadata.resource_version):
            return False
        # A list with a selector does not tell its length. Its cost is that of all the objects it must look at.
        total = first.total or self._decode(kind, self.call("GET", path, query={"limit": "1"}, wait=wait)).total
        return not 0 < total <= FEW_PAGES * PAGE_SIZE

    def _cached_pages(self, cached: CachedList, path: str, query: Mapping[str, str]) -> Iterator[Page]:
        """Like client-go, it asks for version 0 with a limit, which a watch cache ignores.

        A server with no cache keeps to the limit. Without one it would read the whole list from etcd at once.
        """
        with closing(self._transport.pieces(path, {**query, "resourceVersion": "0"}, CACHED_LIST_SECONDS)) as pieces:
            yield from cached.pages(pieces)

    def _decode(self, kind: Kind, body: bytes) -> Page:
        try:
            return decode_page(kind, body)
        except ValueError as error:
            raise self._not_an_api_server() from error

    def _first_page(self, kind: Kind, namespace: str, query: Mapping[str, str], wait: ThrottleHandler | None) -> bytes:
        for version in kind.api_versions:
            path = path_of(kind, namespace, "", version)
            try:
                body = self.call("GET", path, query=query, timeout=LIST_SECONDS, wait=wait)
            except NotFound:
                continue
            except Forbidden:
                if not self.is_installed(kind, version, wait):
                    continue
                raise
            self._served_versions[kind] = version
            return body
        raise NotFound(f"The cluster at {self.host} does not serve {kind.resource}.", 404)

    def _next_page(self, path: str, query: Mapping[str, str], wait: ThrottleHandler | None) -> bytes:
        """Retries after a dropped connection, or else a list of hundreds of pages might never end on a poor link."""
        attempts = PAGE_ATTEMPTS
        while True:
            try:
                return self.call("GET", path, query=query, timeout=LIST_SECONDS, wait=wait)
            except (Unreachable, TimedOut) as error:
                attempts -= 1
                if not attempts or isinstance(error, Throttled) or self._stopping.wait(PAGE_RETRY_SECONDS):
                    raise

    def is_installed(self, kind: Kind, api_version: str, wait: ThrottleHandler | None = None) -> bool:
        """Whether the cluster serves a kind that gave 403. RBAC refuses a request even if the CRD is not installed."""
        if kind not in ADD_ON_KINDS | DEVICE_KINDS:
            return True
        try:
            served = self.call("GET", f"/apis/{api_version}", wait=wait)
        except (NotFound, Forbidden) as error:
            return isinstance(error, Forbidden)
        return kind not in DEVICE_KINDS or f'"{kind.plural}"'.encode() in served  # a gate adds a kind to that group

    def _not_an_api_server(self) -> ApiError:
        return Unreachable(f"{self.host} does not answer like a Kubernetes API server.")


def _until_admitted(attempt: Callable[[float], T], wait: ThrottleHandler) -> T:
    """Repeats `attempt`, which takes the seconds spent so far, until it meets no 429 or `wait` gives up."""
    started = time.monotonic()
    while True:
        try:
            return attempt(time.monotonic() - started)
        except Throttled as error:
            wait(error, time.monotonic() - started)


def _selectors(fields: str, labels: str) -> dict[str, str]:
    return {key: value for key, value in (("fieldSelector", fields), ("labelSelector", labels)) if value}
