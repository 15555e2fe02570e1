"""Leader election with a Lease, so that only one replica posts a cluster's alerts.

The holder writes its fitness into the Lease, and a fitter replica takes over at once.

As in client-go, expiry is timed on this process's monotonic clock, so clock skew between replicas does no harm.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from bot.cluster.api import Api
from bot.cluster.errors import ApiError, Conflict
from bot.cluster.stored_object import LEASES, Manifest, StoredObject

log = logging.getLogger(__name__)

NAME = "pendingbot"
FITNESS = "pendingbot/fitness"
LEASE_DURATION = 15  # seconds; others take over once the Lease has not changed for this long
RENEW_DEADLINE = 10  # the holder stops leading this long after its last renewal, well before others take over
RETRY_PERIOD = 2
CALL_SECONDS = 3.0


def own_identity() -> str:
    return os.environ.get("POD_NAME") or f"{socket.gethostname()}-{os.getpid()}"


def leader_leases(clusters: Iterable[str], *, log_only: bool = False) -> dict[str, str]:
    """The name of each cluster's Lease. A bot that only logs has its own, so that it cannot silence a real one."""
    prefix = f"{NAME}.no-slack" if log_only else NAME
    return {cluster: f"{prefix}-leader-{cluster}" if nth else prefix for nth, cluster in enumerate(clusters)}


class Fitness(NamedTuple):
    """How well a replica can alert; more is better. A short failure lowers only what is `proven`."""

    proven: int = 0  # to take the Lease from another
    claimed: int = 0  # to keep it


class Lease:
    def __init__(self, api: Api, name: str, identity: str) -> None:
        self._identity = identity
        self._lease = StoredObject(api, LEASES, name, CALL_SECONDS)
        self._lock = threading.Lock()
        self._released = False
        self._leading_until = -float("inf")
        self._observed: tuple[object, float] = (None, 0)
        self._failing_since: float | None = None
        self.held_last = False  # stays true after expiry, until another holder is seen
        self.term = 0  # rises whenever someone else may have held it in between
        self.problem = ""  # why the last attempt failed

    @property
    def held(self) -> bool:
        return time.monotonic() < self._leading_until

    def failing_for(self) -> float | None:
        """Seconds since attempts began to fail, or None if the last one worked."""
        since = self._failing_since
        return None if since is None else time.monotonic() - since

    @property
    def out_of_reach(self) -> bool:
        """Whether nobody can be known to hold it. The last holder knows that first, and so carries on."""
        seconds = self.failing_for()
        return not self._released and seconds is not None and (self.held_last or seconds >= LEASE_DURATION)

    def renew(self, fitness: Fitness) -> None:
        """One attempt to take or keep the Lease. Call it every RETRY_PERIOD seconds."""
        with self._lock:
            if self._released:
                return
            started = time.monotonic()
            try:
                self._acquire_or_renew(started, fitness)
            except Conflict:
                pass  # someone else wrote first; the next attempt sees who
            except ApiError as error:
                if str(error) != self.problem:
                    log.error("The Lease %s cannot be taken or renewed, so alerts may repeat. %s", self._lease, error)
                self.problem, self._failing_since = str(error), self._failing_since or started
                return
            self.problem, self._failing_since = "", None

    def release(self) -> None:
        with self._lock:
            self._released, self._leading_until = True, -float("inf")
            if not self.held_last:
                return
            self.held_last = False
            try:
                if self._lease.update(self._without_holder):
                    log.info("Released the Lease.")
            except ApiError as error:
                log.warning("The Lease was not released, and will run out by itself. %s", error)

    def _acquire_or_renew(self, started: float, fitness: Fitness) -> None:
        if not self._lease.update(lambda lease: self._claimed(lease, fitness)):
            return
        if not self.held_last:
            log.info("Took the Lease %s: this replica posts the alerts.", self._lease, extra={"event": "leading"})
            self.term += 1
        # Counted from before the request, so that a slow response cannot extend the deadline.
        self.held_last, self._leading_until = True, started + RENEW_DEADLINE

    def _claimed(self, lease: Manifest, fitness: Fitness) -> Manifest | None:
        """Notes who holds the Lease, and returns it with this replica as holder. None while another's is valid."""
        spec, annotations = lease.get("spec", {}), lease["metadata"].get("annotations") or {}
        if spec != self._observed[0]:
            self._observed = (spec, time.monotonic())
        holder, now = spec.get("holderIdentity"), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        claim = {"holderIdentity": self._identity, "leaseDurationSeconds": LEASE_DURATION, "renewTime": now}
        if holder != self._identity:
            if self.held_last:
                log.warning("Lost the Lease to %s.", holder or "nobody")
            self.held_last, self._leading_until = False, -float("inf")
            valid = time.monotonic() - self._observed[1] < spec.get("leaseDurationSeconds", LEASE_DURATION)
            theirs = annotations.get(FITNESS, "")
            if holder and valid and not (theirs.isdecimal() and int(theirs) < fitness.proven):
                return None
            claim |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        metadata = lease["metadata"] | {"annotations": annotations | {FITNESS: str(fitness.claimed)}}
        return lease | {"metadata": metadata, "spec": spec | claim}

    def _without_holder(self, lease: Manifest) -> Manifest | None:
        spec = lease.get("spec", {})
        if spec.get("holderIdentity") != self._identity:
            return None
        return lease | {"spec": spec | {"holderIdentity": ""}}
