"""Compares the cache with etcd now and then, for the faults that a watch cannot show.

An API server whose watch cache is stuck sends nothing, just as if nothing had changed. One that has outlived a restore
of etcd goes on from changes that no longer exist.
"""

import time

from bot.cluster.api import Api
from bot.cluster.errors import ApiError
from bot.cluster.store import Store
from bot.cluster.watch_cache import is_later, newest_change
from bot.model.kinds import Kind

AUDIT_SECONDS = 60.0


class Audit:
    """Of one kind, all of whose objects the store keeps. Call it between two watches, while the store stands still."""

    def __init__(self, api: Api, store: Store, kind: Kind) -> None:
        self._api, self._store, self._kind = api, store, kind
        self._due_at = time.monotonic() + AUDIT_SECONDS
        self._differed = False

    def has_diverged(self, version: str, *, silent: bool) -> bool:
        """Only after two differences in a row, since after a silent watch a change may be just on its way."""
        if not self._differed and time.monotonic() < self._due_at:
            return False
        self._due_at, differs = time.monotonic() + AUDIT_SECONDS, self._differs(version, silent)
        diverged, self._differed = self._differed and differs, differs and not self._differed
        return diverged

    def _differs(self, version: str, silent: bool) -> bool:
        try:
            page = self._api.first_page(self._kind, at="" if silent else version)
        except ApiError:  # the watch reports a server that fails
            return False
        total = page.total if page.metadata.token else page.size
        miscounted = bool(total or not page.metadata.token) and total != self._store.count(self._kind)
        return miscounted or is_later(newest_change(page), version) or not self._store.has_all(page.objects)
