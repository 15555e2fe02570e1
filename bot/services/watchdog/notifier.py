"""Sends the outbox: a message is stored, then posted, then marked as sent.

A message that may be in Slack already is searched for there first. One whose card is not ready stays in the outbox,
and holds back only the later replies of its own thread.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bot.alerts import outbox, regrouping
from bot.alerts.adoption import adopted
from bot.alerts.firing import View
from bot.alerts.outbox import Action, Edit, Post, PostNotice
from bot.alerts.state import ADVICE, State
from bot.cluster.state import StateStore
from bot.render.message import Message
from bot.services.common import metrics
from bot.services.watchdog.card_worker import CardWorker
from bot.services.watchdog.duty import SlackHealth
from bot.services.watchdog.earlier_posts import EarlierPosts, FoundPost, group_id_of
from bot.services.watchdog.messages import MessageBuilder, bare
from bot.services.watchdog.rate_limiter import EDITS, RateLimiter
from bot.services.watchdog.recovery import Recovery, StateChange
from bot.services.watchdog.repeats import Repeats
from bot.slack.errors import BadCredentials, CannotPost, MaybePosted, NotSent, RateLimited, SlackFailure
from bot.slack.history import metadata_of
from bot.slack.poster import EditOf, Poster, ToChannel

log = logging.getLogger(__name__)

MAX_PER_TICK = 25
MAX_EDITS_PER_TICK = 10
MAX_FAILED_SEARCHES = 3  # after these, a message is posted although it may be there
BARE_AFTER = 3  # posts that got no answer; from then on every other attempt is plain text


@dataclass(frozen=True)
class SlackAccess:
    """The means of posting alerts, which all clusters share."""

    poster: Poster
    rate_limiter: RateLimiter
    health: SlackHealth


@dataclass(frozen=True)
class DeliveryTurn:
    """One tick's turn at sending."""

    view: View | None
    now: int
    seconds: float
    on_duty: Callable[[], bool]
    delay: float = 0  # a post waits this long, for another replica to make it first
    due_since: Mapping[str, int] = field(default_factory=dict)  # by key: a parent's wait counts from then


class Notifier:
    def __init__(
        self,
        cluster: str,
        store: StateStore,
        slack: SlackAccess,
        earlier: EarlierPosts,
        builder: MessageBuilder,
        fallbacks: tuple[str, ...],
    ) -> None:
        self._cluster = cluster
        self._store = store
        self._slack = slack
        self._earlier = earlier
        self._builder = builder
        self._fallbacks = fallbacks
        self._cards = CardWorker()
        self._recovery = Recovery(fallbacks)
        self._untried: set[str] = set()  # queued here, and never posted from here
        self._unchecked: set[str] = set()  # open groups whose parent another replica may have resolved
        self._unanswered, self._failed_searches = Counter[str](), Counter[str]()
        self._repeats = Repeats()
        self._logged_failures: set[str] = set()

    def update(self, change: StateChange, *, retry: bool = True) -> State:
        queued_before: set[str] = set()

        def tracked_change(state: State) -> State:
            queued_before.update(outbox.post_ids(state))
            return change(state)

        state = self._store.update(tracked_change, retry=retry)
        queued = outbox.post_ids(state)
        self._untried = (self._untried & queued) | (queued - queued_before)
        for counter in (self._unanswered, self._failed_searches):
            for id_ in counter.keys() - queued:
                del counter[id_]
        return state

    def forget(self) -> None:
        """Forgets which messages are certainly unsent, since another replica may have posted them."""
        self._untried.clear()

    def check_parents(self) -> None:
        """Call it on coming on duty. An open alert that Slack shows as resolved gets a new parent."""
        groups = self.update(outbox.with_parents_outdated, retry=False).groups.values()
        self._unchecked = {group.id for group in groups if group.delivery.ts and not group.ending}

    def deliver(self, state: State, turn: DeliveryTurn) -> State:
        """Sends until the outbox is empty, the time or the count is used up, or the turn is lost. The rest waits."""
        deadline = time.monotonic() + turn.seconds
        skipped: set[str] = set()  # rate limiter buckets and action ids
        tried: list[Action] = []
        self._cards.drop_outdated(turn.now)
        if turn.view:
            self._earlier.identify(turn.view.snapshot)
        while len(tried) < MAX_PER_TICK:
            pending = outbox.pending_actions(state, turn.view, self._fallbacks)
            due = [each for each in pending if skipped.isdisjoint((each.id, _bucket(each))) and _has_waited(each, turn)]
            if (action := next((each for each in due if self._is_ready(each, state, turn.view)), None)) is None:
                if due and turn.on_duty() and self._cards.wait(deadline):  # only cards are left
                    continue
                break
            # Every channel gets one attempt, or one that always times out would use up each turn.
            untouched = all(_bucket(each) != _bucket(action) for each in tried)
            until = max(deadline, time.monotonic() + 0.01) if untouched else deadline
            if not self._slack.rate_limiter.acquire(_bucket(action), until):
                skipped.add(_bucket(action))
                continue
            if not turn.on_duty():
                break
            tried.append(action)
            skipped.add(action.id)
            if sum(isinstance(each, Edit) for each in tried) >= MAX_EDITS_PER_TICK:
                skipped.add(EDITS)
            try:
                state = self._send(action, state, turn)
            except SlackFailure as failure:
                self._note_failure(failure, action)
                if isinstance(failure, NotSent) and not isinstance(failure, RateLimited):
                    break
                if change := self._recovery.after(action, failure, state, turn.now):
                    state = self.update(change, retry=False)
                if isinstance(failure, RateLimited):
                    self._slack.rate_limiter.delay(_bucket(action), failure.retry_after)
                    skipped.discard(action.id)
                elif isinstance(failure, BadCredentials) or action.channel in state.refusals:
                    skipped.add(_bucket(action))
        return state

    def _is_ready(self, action: Action, state: State, view: View | None) -> bool:
        job = self._builder.card_job(action, state, view)
        return job is None or self._cards.poll(job)

    def _send(self, action: Action, state: State, turn: DeliveryTurn) -> State:
        if not isinstance(action, Edit):
            try:
                if earlier := self._find(action, state, turn.view):
                    return self._take_over(action, earlier, state, turn)
            except SlackFailure as failure:
                if not self._may_post_unsearched(action, failure, turn.now):
                    return state
        if isinstance(action, Edit) and action.group.id in self._unchecked:
            self._unchecked.remove(action.group.id)
            if not action.group.ending and self._earlier.shows_ended(action.group):
                return self.update(lambda state: outbox.parent_lost(state, action.group.id), retry=False)
        ts, job = "", self._builder.card_job(action, state, turn.view)
        attempts = self._unanswered[action.id]
        current = attempts < BARE_AFTER or attempts % 2 == 0
        if message := self._builder.build(action, state, turn.view, self._cards.take(job) if job else None):
            if not turn.on_duty():  # the search can take a while
                return state
            if isinstance(action, Edit):
                ts = self._slack.poster.send(EditOf(action.channel, action.group.delivery.ts), message)
            else:
                ts = self._post(action, message if current else bare(message), state, turn)
            self._slack.rate_limiter.delay(_bucket(action))  # the search may have used up the gap between posts
            self._record_sent(action)
        return self.update(lambda state: outbox.mark_sent(state, action, ts, turn.now, current=current), retry=False)

    def _post(self, action: Post | PostNotice, message: Message, state: State, turn: DeliveryTurn) -> str:
        tag = self._earlier.tag_of(action, state, turn.view)
        broadcast = isinstance(action, Post) and action.notification.broadcast
        try:
            ts = self._slack.poster.send(
                ToChannel(action.channel, action.thread_ts or None, metadata_of(tag), broadcast), message
            )
        except MaybePosted:
            self._untried.discard(action.id)
            self._unanswered[action.id] += 1
            self._repeats.note_unanswered(action, turn.now)
            raise
        self._recovery.note_success(action.channel)
        self._repeats.note_delivered(action)
        self._slack.health.note_post(None)
        return ts

    def _find(self, action: Post | PostNotice, state: State, view: View | None) -> FoundPost | None:
        if action.id in self._untried and isinstance(action, Post) and action.notification.kind in ADVICE:
            return None
        return self._earlier.find(action, state, view, self._fallbacks)

    def _may_post_unsearched(self, action: Post | PostNotice, failure: SlackFailure, now: int) -> bool:
        """Whether to post although the search for an earlier copy failed. A repeat is preferred to a lost alert.

        Raises the search's failure while it may yet pass.
        """
        if self._repeats.must_wait(action, now):
            return False
        if action.id in self._untried:
            return True
        self._failed_searches[action.id] += self._slack.health.reachable.works
        if isinstance(failure, NotSent | MaybePosted) and self._failed_searches[action.id] <= MAX_FAILED_SEARCHES:
            raise failure
        if not isinstance(failure, CannotPost):
            log.warning("A message may be repeated, since the channel's history cannot be read. %s", failure)
        return True

    def _take_over(self, action: Post | PostNotice, found: FoundPost, state: State, turn: DeliveryTurn) -> State:
        self._recovery.note_success(action.channel)
        self._repeats.note_delivered(action)
        earlier, announced = found

        def change(state: State) -> State:
            if isinstance(action, Post) and action.is_parent and turn.view:
                state = regrouping.moved(state, action.group.id, earlier.channel, turn.view)
            state = outbox.mark_sent(state, action, earlier.ts, turn.now, current=False)
            if not (announced and isinstance(action, Post) and turn.view):
                return state
            return adopted(state, action, group_id_of(earlier.tag), announced, turn.view)

        state = self.update(change, retry=False)
        self.forget()
        return state

    def _record_sent(self, action: Action) -> None:
        if isinstance(action, PostNotice):
            kind = action.notice.label
        elif action.group.ending:
            kind = "resolved" if action.group.ending.resolved else "closed"
        else:
            kind = action.notification.kind.value if isinstance(action, Post) else "edit"
        metrics.ALERTS.labels(self._cluster, kind).inc()
        self._logged_failures = {entry for entry in self._logged_failures if not entry.startswith(action.channel)}
        fields = {"event": "alert", "kind": kind, "cluster": self._cluster, "channel": action.channel, "id": action.id}
        log.info("Alert sent: %s.", kind, extra=fields)

    def _note_failure(self, failure: SlackFailure, action: Action) -> None:
        metrics.SLACK_FAILURES.labels(type(failure).__name__).inc()
        if not isinstance(action, Edit):
            self._slack.health.note_post(failure)
        if (entry := f"{action.channel}: {failure}") not in self._logged_failures:
            self._logged_failures.add(entry)
            log.warning("An alert was not delivered to %s", entry, extra={"cluster": self._cluster})


def _bucket(action: Action) -> str:
    return EDITS if isinstance(action, Edit) else action.channel


def _has_waited(action: Action, turn: DeliveryTurn) -> bool:
    if not turn.delay or isinstance(action, Edit):
        return True
    keys = action.group.records if isinstance(action, Post) and action.is_parent else ()
    return turn.now - min((action.queued_at, *(turn.due_since.get(key, turn.now) for key in keys))) >= turn.delay
