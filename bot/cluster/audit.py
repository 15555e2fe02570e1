"""Compares the cache with etcd now and then, for the faults that a watch cannot show.

An API server whose watch cache is stuck sends nothing, just as if nothing had changed. One that has outlived a restore
of etcd goes on from changes that no longer exist.
"""

import logging
import time

from bot.cluster.api import Api
from bot.cluster.decoding import Page
from bot.cluster.errors import ApiError
from bot.cluster.store import Store
from bot.cluster.watch_cache import is_later, newest_change
from bot.model.kinds import Kind

AUDIT_SECONDS = 60.0

log = logging.getLogger(__name__)


class Audit:
    """Of one kind, all of whose objects the store keeps. Call it between two watches, while the store stands still."""

    def __init__(self, api: Api, store: Store, kind: Kind) -> None:
        self._api, self._store, self._kind = api, store, kind
        self._due_at = time.monotonic() + AUDIT_SECONDS
        self._differed = self._diverged = False
        self._length_is_exact = True

    def has_diverged(self, version: str, *, silent: bool) -> bool:
        """Only after two differences in a row, since after a silent watch a change may be just on its way."""
        if not self._differed and time.monotonic() < self._due_at:
            return False
        self._due_at, differs = time.monotonic() + AUDIT_SECONDS, self._differs(version, silent)
        self._diverged, self._differed = self._differed and differs, differs and not self._differed
        return self._diverged

    def note_list(self, version: str) -> None:
        """The API may only estimate a list's length, as behind a proxy that filters. No list would ever match that."""
        if self._diverged and (page := self._first_page(version)) and self._miscounted(page):
            log.warning("the length of a list is not exact, and is no longer compared", extra={"kind": self._kind})
            self._length_is_exact = False
        self._diverged = False

    def _differs(self, version: str, silent: bool) -> bool:
        if (page := self._first_page("" if silent else version)) is None:
            return False
        return self._miscounted(page) or is_later(newest_change(page), version) or not self._store.has_all(page.objects)

    def _miscounted(self, page: Page) -> bool:
        if not page.metadata.token:
            return page.size != self._store.count(self._kind)
        return self._length_is_exact and page.total not in (0, self._store.count(self._kind))

    def _first_page(self, at: str) -> Page | None:
        """None also if the server has not kept to the version."""
        try:
            page = self._api.first_page(self._kind, at)
        except ApiError:  # the watch reports a server that fails
            return None
        return page if at in ("", page.metadata.resource_version) else None
