"""The watchdog's state, in one ConfigMap for each watched cluster. One that cannot be parsed is never overwritten."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from bot.alerts.merging import merged_state
from bot.alerts.migration import FlatState, migrated
from bot.alerts.state import VERSION, State
from bot.cluster.api import Api
from bot.cluster.errors import ApiError, Conflict
from bot.cluster.stored_object import CONFIG_MAPS, Manifest, StoredObject
from bot.model.errors import Refusal
from bot.model.words import clipped

log = logging.getLogger(__name__)

KEY = "state.json"
WRITTEN = "pendingbot/written"  # an annotation: milliseconds by the API server's clock, and higher with each write
ATTEMPTS = 5
CALL_SECONDS = 5.0
SLOW_SECONDS = 1.0


class StateUnusable(Refusal):
    """The ConfigMap holds something that we must not overwrite."""


class _Envelope(Struct):
    version: int
    state: msgspec.Raw = msgspec.Raw(b"null")


def state_map_name(cluster: str) -> str:
    return f"pendingbot-state-{cluster}"


def encode(state: State) -> str:
    return msgspec.json.encode({"version": VERSION, "state": state}).decode()


def decode(text: str) -> State:
    """Raises ValueError with a message that completes "The ConfigMap x …"."""
    try:
        stored = msgspec.json.decode(text, type=_Envelope)
        if stored.version > VERSION:
            raise ValueError(f"has format {stored.version}, and this pendingbot reads up to {VERSION}")
        if stored.version < VERSION:
            return migrated(msgspec.json.decode(stored.state, type=FlatState))
        return msgspec.json.decode(stored.state, type=State)
    except msgspec.DecodeError as error:
        raise ValueError(f"cannot be read ({clipped(str(error), 120)})") from None


class StateMap:
    """One cluster's state ConfigMap. Its methods raise StateUnusable or ApiError.

    A state that is older than one already seen has come from a backup. It counts as none, since Slack has moved on.
    """

    def __init__(self, api: Api, cluster: str) -> None:
        labels = {"app.kubernetes.io/name": "pendingbot"}
        self._config_map = StoredObject(api, CONFIG_MAPS, state_map_name(cluster), CALL_SECONDS, labels)
        self._api = api
        self._newest = 0

    def read(self) -> State | None:
        """None if no state is stored."""
        return self._state_of(self._config_map.read())

    def update(self, change: Callable[[State | None], State]) -> State:
        """Stores and returns what `change` makes of the stored state. It runs again after a concurrent write."""
        changed, written = State(), 0

        def modify(config_map: Manifest) -> Manifest | None:
            nonlocal changed, written
            found = self._state_of(config_map)
            changed = change(found)
            if changed == found:
                return None
            written, metadata = max(self._newest + 1, int(self._api.now().timestamp() * 1000)), config_map["metadata"]
            return config_map | {
                "metadata": metadata | {"annotations": (metadata.get("annotations") or {}) | {WRITTEN: str(written)}},
                "data": (config_map.get("data") or {}) | {KEY: encode(changed)},
            }

        try:
            if self._config_map.update(modify, ATTEMPTS):
                self._newest = written
        except Conflict as error:
            raise Conflict("The alert state keeps being changed by someone else.") from error
        return changed

    def _state_of(self, config_map: Manifest) -> State | None:
        data = config_map.get("data") or {}
        try:
            state = decode(data.get(KEY, "")) if data or config_map.get("binaryData") else None
        except ValueError as error:
            where = f"The ConfigMap {self._config_map}"
            raise StateUnusable(f"{where} {error}. It is left as it is; delete it to start afresh.") from None
        written = (config_map["metadata"].get("annotations") or {}).get(WRITTEN, "")
        if written.isdecimal():
            if int(written) < self._newest:
                return None
            self._newest = int(written)
        return state


class StateStore:
    """The current alert state. What cannot be stored is kept in memory, and stored when that works again."""

    def __init__(self, stored: StateMap, *, log_only: bool = False) -> None:
        self._stored = stored
        self._log_only = log_only
        self._lock = threading.Lock()
        self._state = self._base = State(log_only=log_only)  # `_base` is the stored state that `_state` goes on from
        self._slow = False
        self.problem = ""  # why the last attempt to read or store it failed

    def read(self) -> State:
        """The stored state, with our unstored changes. It never writes, and falls back on memory."""
        with self._lock:
            with suppress(StateUnusable, ApiError):
                self._catch_up(self._stored.read())
            return self._state

    def follow(self) -> State:
        """For a replica that does not post: keeps a copy to go on from, and stores its own unstored changes."""
        if self._state == self._base:
            return self.read()
        return self.update(lambda state: state)

    def flush(self) -> None:
        """Stores the changes that did not wait for a slow store."""
        if not self.problem and self._state != self._base:
            self.update(lambda state: state)

    def update(self, change: Callable[[State], State], *, retry: bool = True) -> State:
        """`change` may run more than once. Without `retry`, a store that is failing or slow is not waited for."""
        with self._lock:
            if (self.problem or self._slow) and not retry:
                self._state = change(self._state)
                return self._state
            started = time.monotonic()
            try:
                self._state = self._base = self._stored.update(lambda found: change(self._catch_up(found)))
                self.problem = ""
            except (StateUnusable, ApiError) as error:
                if str(error) != self.problem:
                    log.error("Alert state is kept in memory only. %s", error)
                self.problem, self._state = str(error), change(self._state)
            self._slow = time.monotonic() - started >= SLOW_SECONDS
            return self._state

    def _catch_up(self, found: State | None) -> State:
        """Takes in what another replica has stored. The state in memory survives deletion of the ConfigMap."""
        if found and self._log_only and not found.log_only:
            raise StateUnusable("The stored state is of a bot that posts to Slack, and is left as it is.")
        if found and found.log_only == self._log_only and found != self._base:
            unstored = self._state != self._base
            self._state, self._base = merged_state(self._base, self._state, found) if unstored else found, found
        return self._state
