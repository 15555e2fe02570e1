"""The outbox: the messages that a state has queued for Slack, and the state after each is sent or refused."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.alerts.firing import View
from bot.alerts.routing import usable_channel
from bot.alerts.state import (
    AlertGroup,
    Delivery,
    Ending,
    Notification,
    NotificationKind,
    State,
    Summary,
    Unthreaded,
    digest,
)
from bot.model.words import clipped

_URGENT = (NotificationKind.PARENT, NotificationKind.ESCALATED)


class PostNotice(Struct, frozen=True):
    """A message that belongs to no alert."""

    notice: Unthreaded
    channel: str  # its own, or a fallback

    @property
    def id(self) -> str:
        return self.notice.id

    @property
    def queued_at(self) -> int:
        return self.notice.at

    @property
    def thread_ts(self) -> str:
        return ""


class Post(Struct, frozen=True):
    group: AlertGroup
    notification: Notification

    @property
    def id(self) -> str:
        return "-".join(filter(None, (self.group.id, str(self.notification.serial), self.notification.suffix)))

    @property
    def channel(self) -> str:
        return self.group.channel

    @property
    def queued_at(self) -> int:
        return self.notification.at

    @property
    def is_parent(self) -> bool:
        return self.notification.kind is NotificationKind.PARENT

    @property
    def thread_ts(self) -> str:
        return "" if self.is_parent else self.group.delivery.ts


class Edit(Struct, frozen=True):
    group: AlertGroup

    @property
    def id(self) -> str:
        return f"{self.group.id}-edit"

    @property
    def channel(self) -> str:
        return self.group.channel


Action = PostNotice | Post | Edit


def pending_actions(state: State, view: View | None, fallbacks: Sequence[str] = ()) -> list[Action]:
    """What can be sent now, most urgent first: notices, each group's next notification, then edits.

    With no view there are only notices: an open group's messages are built from it, and an ended one may have relapsed.
    """
    posts, edits = [], []
    for group in state.groups.values() if view else ():
        delivery = group.delivery
        editing = delivery.outdated and not delivery.edits_refused
        if not (delivery.queued or editing) or not (group.ending or (view and view.members(group, state))):
            continue
        if delivery.queued:
            posts.append(Post(group, delivery.queued[0]))
        if editing:
            edits.append(Edit(group))
    posts.sort(key=lambda post: (post.notification.kind not in _URGENT, post.queued_at))
    edits.sort(key=lambda edit: (edit.group.ending is None, edit.group.delivery.posted_at))
    # An outage's notices go in order, or a channel's last word could be of one that is over.
    oldest = {(notice.topic, notice.channel): notice for notice in reversed(state.unthreaded())}
    notices = (PostNotice(each, usable_channel(each.channel, fallbacks, state.refusals)) for each in oldest.values())
    return [*notices, *posts, *edits]


def post_ids(state: State) -> set[str]:
    """The ids of all queued posts. Unlike edits, these must not be sent twice."""
    queued = (Post(group, each).id for group in state.groups.values() for each in group.delivery.queued)
    return {*queued, *(notice.id for notice in state.unthreaded())}


def mark_sent(state: State, action: Action, ts: str, now: int, *, current: bool = True) -> State:
    """Records a delivery; `ts` is empty if nothing was posted. Unless `current`, a parent still needs its edit."""
    if ts and not isinstance(action, Edit):
        state = without_refusals(state, [action.channel])
    if isinstance(action, PostNotice):
        notices = tuple(each for each in state.notices if each != action.notice)
        warnings = tuple(each for each in state.upgrade_warnings if each != action.notice)
        return replace(state, notices=notices, upgrade_warnings=warnings)
    if (group := state.groups.get(action.group.id)) is None:
        return state
    if isinstance(action, Post):
        sent = action.notification.serial
        group = group.with_delivery(queued=tuple(each for each in group.delivery.queued if each.serial != sent))
    if isinstance(action, Post) and action.is_parent:
        group = group.with_delivery(ts=ts)
        times = (*state.parents_posted.get(group.channel, ()), now)
        state = replace(state, parents_posted={**state.parents_posted, group.channel: times})
    if isinstance(action, Edit) or action.is_parent or action.notification.kind is NotificationKind.UPDATE:
        group = group.with_delivery(posted_hash=action.group.delivery.desired_hash if current else "", posted_at=now)
    if isinstance(action, Edit) or action.is_parent:
        group = group.with_delivery(shows_ended=action.group.ending is not None)
    return state.with_group(group)


def parent_lost(state: State, group_id: str) -> State:
    """Forgets a parent that is gone or out of reach. The next step gives an open group a new one."""
    group = state.groups.get(group_id)
    return state.with_group(replace(group, delivery=Delivery(serial=group.delivery.serial))) if group else state


def served_parents(state: State) -> set[tuple[str, str]]:
    """The channel and ts of each parent that is open by the state, or whose end is still to be sent."""
    busy = (group for group in state.groups.values() if not group.ending or group.delivery.outdated)
    return {(group.channel, group.delivery.ts) for group in busy}


def with_orphan_closed(state: State, channel: str, ts: str, since: int, said: str, now: int) -> State:
    """Queues the end of a parent that Slack still shows as open. `said` is its first line.

    With no record, nobody knows all of its subjects, or when they recovered. So it is closed, and not called resolved.
    """
    for group in state.groups.values():
        if (group.channel, group.delivery.ts) == (channel, ts):
            return state.with_group(group.with_delivery(posted_hash="")) if group.ending else state
    closed = AlertGroup(
        id=digest(channel, ts),
        channel=channel,
        opened_at=since,
        since=since,
        cleared_at=now,
        observation_gap=True,
        ending=Ending(now, resolved=False),
        summary=Summary(headline=clipped(said, 200)),
        delivery=Delivery(ts, desired_hash=digest("ended", now)),
    )
    return state.with_group(closed)


def with_parents_outdated(state: State) -> State:
    """Has each open parent edited, since a replica that could not store its state may have changed it."""
    for group in state.groups.values():
        if not (group.ending or group.delivery.edits_refused):
            state = state.with_group(group.with_delivery(posted_hash=""))
    return state


def edits_refused(state: State, group_id: str) -> State:
    """Replies stand in for edits from now on. A parent that would say "resolved" of an open alert is given up."""
    group = state.groups.get(group_id)
    if group and group.delivery.shows_ended and not group.ending:
        return parent_lost(state, group_id)
    return state.with_group(group.with_delivery(edits_refused=True, posted_at=0)) if group else state


def with_refusal(state: State, channel: str, now: int) -> State:
    """The next step moves the channel's unposted alerts to another."""
    latest = max((now - 1, *state.refusals.values())) + 1  # their order matters, and a tick has only one time
    return replace(state, refusals={**state.refusals, channel: latest})


def without_refusals(state: State, channels: Iterable[str]) -> State:
    return replace(state, refusals={each: state.refusals[each] for each in state.refusals.keys() - set(channels)})
