"""The lock and the rate limit on fixes, shared by all replicas: a Lease per cluster, annotated with recent clicks.

The lock gives concurrent clicks clear answers. It is not what stops a change from being applied twice: the
precondition on each write does that.
"""

import logging
import time
from datetime import datetime, timedelta
from typing import Literal

import msgspec
from msgspec import Struct, structs

from bot.cluster.api import Api
from bot.cluster.errors import ApiError, Conflict
from bot.cluster.stored_object import LEASES, Manifest, StoredObject
from bot.config import RateLimit
from bot.model.errors import Refusal
from bot.model.meta import Moment
from bot.model.outcome import Repeated
from bot.model.words import count, span

log = logging.getLogger(__name__)

ANNOTATION = "pendingbot/clicks"
LOCK_DURATION = timedelta(seconds=60)  # after this, a lock left by a crashed replica can be taken
REPEAT_WINDOW = timedelta(seconds=60)
MAX_WAIT_SECONDS = 10


class ClickRecord(Struct, frozen=True):
    click: str
    user: str
    at: Moment
    counts: bool = True  # toward the rate limit; true until release, so that a crash mid-change still counts


class ClickLog(Struct, frozen=True):
    version: Literal[1]
    entries: tuple[ClickRecord, ...] = ()


def lease_name(cluster: str) -> str:
    return f"pendingbot-changes-{cluster}"


def with_click(click_log: ClickLog, new: ClickRecord, limit: RateLimit) -> ClickLog:
    """The log plus a new click, less expired ones. Raises for a repeated click, or at the rate limit."""
    recent = [entry for entry in click_log.entries if new.at - entry.at < REPEAT_WINDOW]
    if first := next((entry for entry in recent if entry.click == new.click), None):
        raise Repeated(first.user)
    counted = [entry for entry in click_log.entries if entry.counts and new.at - entry.at < limit.per]
    if len(counted) >= limit.changes:
        wait = counted[-limit.changes].at + limit.per - new.at
        raise Refusal(
            f"The limit of {count(limit.changes, 'change')} in {span(limit.per)} is reached (fixes.rateLimit); "
            f"try again in {span(wait + timedelta(seconds=1))}, or run the card's command yourself."
        )
    return ClickLog(1, (*(entry for entry in click_log.entries if entry in recent or entry in counted), new))


class ChangeLock:
    def __init__(self, home: Api, cluster: str, limit: RateLimit) -> None:
        """`home` is the cluster in which the bot keeps its own state."""
        self._lease = StoredObject(home, LEASES, lease_name(cluster))
        self._limit = limit

    def take(self, click: str, user: str) -> None:
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while not self._try_to_take(click, user):
            if time.monotonic() > deadline:
                raise Refusal("Another change to this cluster is still under way; try again in a minute.")
            time.sleep(0.2)

    def release(self, click: str, *, changed: bool, button_used: bool) -> None:
        """Only a click that `changed` the cluster counts toward the limit.

        If it changed nothing and the button is not used up, the click is forgotten and can be repeated at once.
        """

        def released(lease: Manifest) -> Manifest | None:
            click_log = self._click_log_of(lease)
            if lease.get("spec", {}).get("holderIdentity") != click or not click_log.entries:
                return None
            *others, own = click_log.entries
            kept = [structs.replace(own, counts=changed)] if button_used or changed else []
            return _updated_lease(lease, {}, ClickLog(1, (*others, *kept)))

        try:
            self._lease.update(released)
        except ApiError as error:
            log.warning("The Lease %s stays held for up to %s: %s", self._lease.name, span(LOCK_DURATION), error)

    def _try_to_take(self, click: str, user: str) -> bool:
        def taken(lease: Manifest) -> Manifest | None:
            click_log, spec, now = self._click_log_of(lease), lease.get("spec", {}), self._lease.api.now()
            holder, since = spec.get("holderIdentity"), spec.get("acquireTime")
            held = holder and since and now - datetime.fromisoformat(since) < LOCK_DURATION
            if held and holder != click:  # wait before checking the rate limit: the holder may yet change nothing
                return None
            spec = {
                "holderIdentity": click,
                "acquireTime": f"{now:%Y-%m-%dT%H:%M:%S.%fZ}",
                "leaseDurationSeconds": LOCK_DURATION.seconds,
            }
            return _updated_lease(lease, spec, with_click(click_log, ClickRecord(click, user, now), self._limit))

        try:
            return self._lease.update(taken)
        except Conflict:
            return False

    def _click_log_of(self, lease: Manifest) -> ClickLog:
        text = lease["metadata"].get("annotations", {}).get(ANNOTATION)
        try:
            return msgspec.json.decode(text, type=ClickLog) if text else ClickLog(1)
        except msgspec.DecodeError:
            raise ApiError(f"The Lease {self._lease} lists its clicks in an unknown format; delete it.") from None


def _updated_lease(lease: Manifest, spec: Manifest, click_log: ClickLog) -> Manifest:
    metadata = lease["metadata"]
    annotations = metadata.get("annotations", {}) | {ANNOTATION: msgspec.json.encode(click_log).decode()}
    return lease | {"metadata": metadata | {"annotations": annotations}, "spec": spec}
