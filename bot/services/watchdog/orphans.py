"""Closes orphans: parents that Slack shows as open, and whose only record was lost with a replica or in a restore.

An orphan is left alone while one of its subjects waits. It is true then, a replica that cannot store its state may be
serving it, and if the subject has no other alert, the notifier takes the thread over (earlier_posts.py).
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bot.alerts import outbox
from bot.alerts.firing import View
from bot.alerts.lifecycle import REOPEN_SECONDS
from bot.alerts.routing import annotated_channels
from bot.alerts.state import MAX_GROUPS, State
from bot.cluster.api import ADD_ON_KINDS
from bot.cluster.leader_election import LEASE_DURATION
from bot.config import WatchdogConfig
from bot.model.snapshot import Gap
from bot.services.watchdog.earlier_posts import EarlierPosts, group_id_of, is_open, subjects_of
from bot.services.watchdog.recovery import StateChange
from bot.slack.errors import MaybePosted, NotSent, SlackFailure
from bot.slack.history import Posted

log = logging.getLogger(__name__)

LOOK_BACK = 7 * 86400
SEARCH_EVERY = 60  # intervals
RETRY_AFTER = 10  # intervals, for a channel on which Slack failed
MAX_THREADS_PER_TICK = 3


@dataclass
class _Orphan:
    parent: Posted
    subjects: set[str]
    clear_since: int  # none of its subjects has waited since


class Orphans:
    def __init__(self, earlier: EarlierPosts, config: WatchdogConfig) -> None:
        self._earlier = earlier
        self._interval = config.interval.total_seconds()
        # By then a replica that serves it would have ended it, or stored its record.
        self._grace = config.resolve_after.total_seconds() + 2 * self._interval + LEASE_DURATION
        self._next_search: dict[str, float] = {}  # by channel
        self._found: dict[tuple[str, str], _Orphan] = {}  # by channel and ts

    def forget(self) -> None:
        """Call it whenever a record may have been lost. Every channel is then searched again."""
        self._next_search.clear()
        self._found.clear()

    def check(self, state: State, view: View, *, continuous: bool) -> list[StateChange]:
        """Searches at most one channel, and returns the changes that close the orphans whose time has come."""
        self._search_next_channel(state, view)
        served = outbox.served_parents(state)
        self._found = {place: orphan for place, orphan in self._found.items() if place not in served}
        stale = any(gap is Gap.STALE and kind not in ADD_ON_KINDS for kind, gap in view.snapshot.gaps.items())
        waiting = {*view.firing, *view.clocks, *view.muted}  # a bot in another home cluster may heed what we ignore
        for orphan in self._found.values():
            if stale or not continuous or not waiting.isdisjoint(orphan.subjects):
                orphan.clear_since = view.now
        clear = [orphan for orphan in self._found.values() if view.now - orphan.clear_since >= self._grace]
        room = max(0, min(MAX_THREADS_PER_TICK, MAX_GROUPS - len(state.groups)))
        return [change for orphan in clear[:room] if (change := self._closing(orphan, view.now))]

    def _search_next_channel(self, state: State, view: View) -> None:
        used = (*(group.channel for group in state.groups.values()), *(past.channel for past in state.history))
        channels = (*view.fallbacks, *used, *view.snapshot.derived(annotated_channels))
        channel = min(channels, key=lambda each: self._next_search.get(each, 0), default="")
        if not channel or self._next_search.get(channel, 0) > view.now:
            return
        self._next_search[channel] = view.now + SEARCH_EVERY * self._interval
        try:
            posts = list(self._earlier.read(channel, "", view.now - LOOK_BACK))
        except (NotSent, MaybePosted):
            self._next_search[channel] = view.now + RETRY_AFTER * self._interval
            return
        except SlackFailure:  # no history scope, or no access to the channel
            return
        known = state.known_ids()  # only by these can the posts of an earlier release be told from another bot's
        ours = [each for each in posts if self._earlier.is_ours(each.tag) or group_id_of(each.tag) in known]
        for parent in _possibly_open(ours, view.now):
            self._found.setdefault((channel, parent.ts), _Orphan(parent, subjects_of(parent.tag), view.now))

    def _closing(self, orphan: _Orphan, now: int) -> StateChange | None:
        """Reads the thread first: it may have ended since, or name subjects that joined later."""
        parent, thread = orphan.parent, []
        with suppress(SlackFailure):  # the next search finds it again
            thread = self._earlier.thread(parent.channel, parent.ts)
        if joined := {key for each in thread for key in subjects_of(each.tag)} - orphan.subjects:
            orphan.subjects, orphan.clear_since = orphan.subjects | joined, now
            return None
        del self._found[parent.channel, parent.ts]
        if not is_open(thread):
            return None
        log.info("Closing an alert whose record was lost.", extra={"channel": parent.channel, "ts": parent.ts})
        return partial(
            outbox.with_orphan_closed,
            channel=parent.channel,
            ts=parent.ts,
            since=int(parent.at),
            said=thread[0].first_line,
            now=now,
        )


def _possibly_open(posts: Sequence[Posted], now: int) -> list[Posted]:
    """A parent that cannot be edited keeps its buttons. Its end is a reply, after which it may reopen for a while."""
    last_replies = {each.thread_ts: each for each in reversed(posts) if each.thread_ts != each.ts}
    ended = {ts for ts, reply in last_replies.items() if reply.tag.ended and now - reply.at > 4 * REOPEN_SECONDS}
    return [each for each in posts if each.tag.subjects and each.has_buttons and each.ts not in ended]
