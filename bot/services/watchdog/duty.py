"""Which replica posts a cluster's alerts.

The watchdog's rule: a due alert reaches some channel within a bounded time, as long as one replica can read that
cluster and reach Slack. So the Lease goes to the replica that is fittest to alert. The Lease, the stored state and
Slack's history only prevent repeats: where one of them fails, alerts go out without it. A channel that refuses is
passed over (recovery.py).
"""

import time
from collections.abc import Callable, Sequence
from enum import Enum, auto

from bot.cluster.leader_election import Fitness, Lease
from bot.services.common.availability import Availability
from bot.slack.errors import BadCredentials, MaybePosted, NotSent, RateLimited, SlackFailure

GRACE = 10  # seconds for which a failure does not cost the Lease
PROBE_SECONDS = 10
POST_FAILURE_SECONDS = 300  # a replica that has handed over posts nothing, so its last failure must expire


class ReplicaRole(Enum):
    LEADER = auto()
    FOLLOWER = auto()
    ACTING = auto()  # the Lease is out of reach, and this replica held it last
    STANDBY = auto()  # likewise, but another may still be posting: this one posts only what that one has not


def role_of(lease: Lease) -> ReplicaRole:
    if lease.held:
        return ReplicaRole.LEADER
    if not lease.out_of_reach:
        return ReplicaRole.FOLLOWER
    return ReplicaRole.ACTING if lease.held_last else ReplicaRole.STANDBY


def fitness_of(needs: Sequence[Availability]) -> Fitness:
    """`needs` come most important first: each outweighs all that follow it."""
    weighted = [(1 << nth, need) for nth, need in enumerate(reversed(needs))]
    return Fitness(
        proven=sum(weight for weight, need in weighted if need.works),
        claimed=sum(weight for weight, need in weighted if need.failing_for() < GRACE),
    )


class SlackHealth:
    """Whether this replica reaches Slack, and whether its posts arrive."""

    def __init__(self, probe: Callable[[], object]) -> None:
        self._probe = probe
        self._post_failed_at = -float("inf")
        self.reachable, self.posting = Availability(), Availability()

    def probe(self) -> None:
        """Call it every PROBE_SECONDS."""
        try:
            self._probe()
            self.reachable.set(True)
        except SlackFailure as failure:
            self.reachable.set(isinstance(failure, RateLimited))
        if time.monotonic() - self._post_failed_at > POST_FAILURE_SECONDS:
            self.posting.set(True)

    def note_post(self, failure: SlackFailure | None) -> None:
        """A rate limit or a channel's refusal would meet any replica, and so does not count."""
        if failure is None:
            self.posting.set(True)
        elif isinstance(failure, NotSent | MaybePosted | BadCredentials) and not isinstance(failure, RateLimited):
            self._post_failed_at = time.monotonic()
            self.posting.set(False)
