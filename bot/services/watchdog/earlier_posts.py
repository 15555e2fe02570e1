"""Tags a cluster's posts, and finds them in Slack again: after a post with no answer, or those of another replica."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from bot.alerts.firing import View
from bot.alerts.lifecycle import REOPEN_SECONDS
from bot.alerts.outbox import Post, PostNotice
from bot.alerts.state import AlertGroup, NotificationKind, Severity, State, digest
from bot.model.namespaces import Namespace
from bot.model.snapshot import Snapshot
from bot.slack.errors import MessageGone, SlackFailure
from bot.slack.history import Posted, Tag

CLOCK_SKEW = 300  # between Slack and the API server
LOOK_BACK = 86400
MAX_SUBJECTS = 20
OwnPosts = Callable[[str, str, int], Iterable[Posted]]  # channel, thread_ts, oldest


class FoundPost(NamedTuple):
    posted: Posted
    announced: dict[str, Severity]  # for a parent: the subjects that its thread has told the channel of


class EarlierPosts:
    """Installations may share a Slack app, a channel and a cluster's name.

    So a tag also has the bot's namespace and the UID of the cluster's kube-system, which outlive any loss of state.
    """

    def __init__(self, read: OwnPosts, cluster: str, bot_namespace: str) -> None:
        self.read = read
        self._cluster = digest(cluster, bot_namespace)
        self._uid = ""

    def identify(self, snapshot: Snapshot) -> None:
        if system := snapshot.get(Namespace, "", "kube-system"):
            self._uid = digest(system.uid)

    def is_ours(self, tag: Tag) -> bool:
        """False if that is not certain, as for a post of an earlier release."""
        return bool(self._uid) and (tag.cluster, tag.uid) == (self._cluster, self._uid)

    def tag_of(self, action: Post | PostNotice, state: State, view: View | None) -> Tag:
        if isinstance(action, PostNotice):
            return Tag(action.id, self._cluster, uid=self._uid)
        group, notification = action.group, action.notification
        members = view.members(group, state) if view else []
        members = sorted(members, key=lambda each: each.key not in notification.keys)[:MAX_SUBJECTS]
        announced = {each.key: each.severity for each in members if action.is_parent}
        if notification.kind is NotificationKind.ESCALATED:
            records = ((each.key, group.records.get(each.key)) for each in members)
            announced = {key: record.notified_severity for key, record in records if record and record.notified_cause}
        return Tag(
            action.id,
            self._cluster,
            subjects=" ".join(f"{key}={severity:d}" for key, severity in announced.items()),
            members="" if action.is_parent else " ".join(each.key for each in members),
            ended=group.ending is not None,
            uid=self._uid,
        )

    def find(
        self, action: Post | PostNotice, state: State, view: View | None, fallbacks: Sequence[str]
    ) -> FoundPost | None:
        if isinstance(action, PostNotice):
            return self._same_notice(action)
        if not action.is_parent or view is None:
            thread = list(self.read(action.channel, action.thread_ts, action.queued_at - CLOCK_SKEW))
            ended_at = max((each.at for each in thread if each.tag.ended), default=0)  # what was said before is void
            same = (
                each
                for each in thread
                if each.tag.id == action.id or (each.at > ended_at and _escalates_alike(each, action, view))
            )
            return next((FoundPost(each, {}) for each in same), None)
        found = self._same_parent(action, action.channel, state, view)
        # The group's channel may have refused another replica's post.
        fallback = next((each for each in fallbacks if each not in state.refusals), action.channel)
        if found is None and fallback != action.channel:
            with suppress(SlackFailure):
                return self._same_parent(action, fallback, state, view)
        return found

    def thread(self, channel: str, ts: str) -> list[Posted]:
        """The parent, and then its replies. Empty if the parent is gone."""
        with suppress(MessageGone):
            thread = sorted(self.read(channel, ts, 0), key=lambda each: (each.ts != ts, each.at))
            return thread if thread and thread[0].ts == ts else []
        return []

    def shows_ended(self, group: AlertGroup) -> bool:
        """Whether the group's parent has lost its buttons. False if Slack does not tell."""
        ts = group.delivery.ts
        with suppress(SlackFailure):
            return next((not each.has_buttons for each in self.read(group.channel, ts, 0) if each.ts == ts), False)
        return False

    def _same_parent(self, post: Post, channel: str, state: State, view: View) -> FoundPost | None:
        """The post itself, or a thread with no record that has announced one of its subjects."""
        group, known = post.group, state.known_ids()
        subjects = set(group.records) if group.ending else {member.key for member in view.members(group, state)}
        # A replica that has just started goes by the age of the pods, and those may have been replaced.
        since = group.since - (0 if group.ending else REOPEN_SECONDS)
        oldest = min(post.queued_at - CLOCK_SKEW, max(since, post.queued_at - LOOK_BACK))
        passed = {each.delivery.ts for each in state.groups.values() if each.channel == channel}
        for posted in self.read(channel, "", oldest):
            tag = posted.tag
            if tag.id == post.id:
                return FoundPost(posted, _announced_by(tag))
            unrecorded = self.is_ours(tag) and group_id_of(tag) not in known and posted.thread_ts not in passed
            if unrecorded and posted.at >= since and not subjects.isdisjoint(_announced_by(tag)):
                passed.add(posted.thread_ts)
                thread = self.thread(channel, posted.thread_ts)
                announced = {key: severity for each in thread for key, severity in _announced_by(each.tag).items()}
                # An alert that has ended must not end a thread in which others still wait.
                if thread and (view.firing.keys().isdisjoint(announced) if group.ending else is_open(thread)):
                    return FoundPost(thread[0], announced)
        return None

    def _same_notice(self, action: PostNotice) -> FoundPost | None:
        """The channel's latest notice on this topic, if it says the same. Replicas differ in when they saw it begin."""
        notice = action.notice
        for posted in self.read(action.channel, "", notice.since - CLOCK_SKEW):
            tag = posted.tag
            # A replica that has never reached the cluster knows no UID, and has to tell of just that.
            ours = self.is_ours(tag) or (tag.cluster == self._cluster and not (tag.uid and self._uid))
            if ours and f"{tag.id}-".startswith(f"{notice.topic}-"):
                return FoundPost(posted, {}) if tag.id.endswith("-over") == notice.id.endswith("-over") else None
        return None


def is_open(thread: Sequence[Posted]) -> bool:
    """A parent that cannot be edited keeps its buttons, and its end is a reply."""
    return bool(thread) and thread[0].has_buttons and not thread[-1].tag.ended


def subjects_of(tag: Tag) -> set[str]:
    return {*_announced_by(tag), *tag.members.split()}


def group_id_of(tag: Tag) -> str:
    return tag.id.partition("-")[0]


def _escalates_alike(posted: Posted, post: Post, view: View | None) -> bool:
    """A replica whose state is behind gives an escalation another serial than the one that has sent it."""
    notification, announced = post.notification, _announced_by(posted.tag)
    if not view or notification.kind is not NotificationKind.ESCALATED or posted.ts == posted.thread_ts:
        return False
    about = [view.firing[key] for key in notification.keys if key in view.firing]
    return len(about) == notification.count and all(
        announced.get(each.key, -1) >= each.severity and posted.at >= max(post.group.since, each.since or view.now)
        for each in about
    )


def _announced_by(tag: Tag) -> dict[str, Severity]:
    return {key: Severity(int(severity)) for key, _, severity in (each.partition("=") for each in tag.subjects.split())}
