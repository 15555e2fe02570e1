"""What to do when Slack does not take a message."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from bot.alerts import outbox, regrouping
from bot.alerts.outbox import Action, Edit, Post, PostNotice
from bot.alerts.routing import usable_channel
from bot.alerts.state import ADVICE, NotificationKind, State
from bot.slack.errors import BadCredentials, CannotPost, MaybePosted, MessageGone, NotSent, SlackFailure

# A channel that fails this long and this often in a row is passed over, whatever the error.
LASTING_SECONDS = 60
LASTING_FAILURES = 4
FORGOTTEN_SECONDS = 600
StateChange = Callable[[State], State]


class _Failures(NamedTuple):
    """A run of failures that may pass by themselves."""

    first_at: int
    last_at: int
    number: int


class Recovery:
    def __init__(self, fallbacks: Sequence[str]) -> None:
        self._fallbacks = fallbacks
        self._failing: dict[str, _Failures] = {}  # by channel

    def note_success(self, channel: str) -> None:
        self._failing.pop(channel, None)

    def after(self, action: Action, failure: SlackFailure, state: State, now: int) -> StateChange | None:
        """The change that gets the message out some other way. None if it is only to be tried again."""
        if isinstance(failure, NotSent | MaybePosted | BadCredentials):
            return None if isinstance(action, Edit) else self._after_passing(action, state, now)
        if isinstance(action, Edit):
            # A rule of the workspace may forbid only edits, and then each change would start a new parent.
            lost = isinstance(failure, MessageGone | CannotPost) and not failure.code.startswith("restricted_action")
            return partial(outbox.parent_lost if lost else outbox.edits_refused, group_id=action.group.id)
        if isinstance(action, Post) and action.thread_ts and (isinstance(failure, MessageGone) or action.group.ending):
            return partial(outbox.parent_lost, group_id=action.group.id)
        return _after_refusal(action, now)

    def _after_passing(self, action: Post | PostNotice, state: State, now: int) -> StateChange | None:
        """If the fallback fails likewise, the fault is not the channel's, and alerts stay where they belong."""
        self._failing = {name: run for name, run in self._failing.items() if now - run.last_at < FORGOTTEN_SECONDS}
        before = self._failing.get(action.channel, _Failures(now, now, 0))
        run = self._failing[action.channel] = _Failures(before.first_at, now, before.number + 1)
        if wrongly_left := state.refusals.keys() & self._failing.keys() - {action.channel}:
            return partial(outbox.without_refusals, channels=wrongly_left)
        refusals = outbox.with_refusal(state, action.channel, now).refusals
        lasting = now - run.first_at >= LASTING_SECONDS and run.number >= LASTING_FAILURES
        if not lasting or usable_channel(action.channel, self._fallbacks, refusals) in self._failing:
            return None
        return _after_refusal(action, now)


def _after_refusal(action: Post | PostNotice, now: int) -> StateChange:
    if not (isinstance(action, Post) and action.thread_ts):
        return partial(outbox.with_refusal, channel=action.channel, now=now)
    # A new parent for each refused card would never end, in a channel that allows no threads.
    if action.notification.kind in ADVICE:
        return partial(outbox.mark_sent, action=action, ts="", now=now)
    # An update is tried again later. Only an overflow group has no other reply for those who join.
    if action.notification.kind is NotificationKind.UPDATE and action.group.records and not action.group.ending:
        return partial(outbox.mark_sent, action=action, ts="", now=now, current=False)
    return partial(regrouping.replies_refused, group_id=action.group.id, now=now)
