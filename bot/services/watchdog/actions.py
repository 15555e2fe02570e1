"""The Snooze and Re-check actions on an alert. Both use the stored state, so any replica can serve them."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.alerts import lifecycle
from bot.alerts.resolution import has_no_pods
from bot.alerts.state import AlertGroup, PastIncident, State
from bot.cluster.leader_election import Lease
from bot.cluster.state import StateStore
from bot.config import WatchdogConfig
from bot.model.errors import Refusal
from bot.render import alerts_replies
from bot.render.alerts_value import AlertValue
from bot.render.blocks import notice
from bot.render.message import Message
from bot.render.times import clock, lasting
from bot.services.common.cpu_queue import CpuQueue
from bot.services.watchdog.duty import ReplicaRole, role_of
from bot.services.watchdog.messages import MessageBuilder
from bot.services.watchdog.observer import ClusterObserver, confirmed
from bot.slack.poster import Poster, ToChannel


@dataclass(frozen=True)
class WatchedCluster:
    observer: ClusterObserver
    store: StateStore
    lease: Lease
    builder: MessageBuilder


class AlertActions:
    def __init__(
        self,
        clusters: Mapping[str, WatchedCluster],
        config: WatchdogConfig,
        poster: Poster,
        cpu_queue: CpuQueue,
    ) -> None:
        self._clusters = clusters
        self._config = config
        self._poster = poster
        self._cpu_queue = cpu_queue

    def snooze(self, value: AlertValue, channel: str, user: str) -> None:
        watched, _, group = self._clicked_group(value, channel)
        now = int(watched.observer.cache.api.now().timestamp())
        seen: list[AlertGroup | None] = []

        def change(state: State) -> State:
            seen.append(state.groups.get(group.id))
            return lifecycle.snooze(state, group.id, now)

        after = watched.store.update(change).groups.get(group.id)
        if after is None or after.ending:
            raise Refusal("This alert has ended, so there is nothing to snooze.")
        if after == seen[-1]:
            raise Refusal(f"This alert is already snoozed until {clock(after.snooze.until)}.")
        unknown_to_leader = bool(watched.store.problem) and role_of(watched.lease) in (
            ReplicaRole.FOLLOWER,
            ReplicaRole.STANDBY,
        )
        reply = alerts_replies.snoozed(user, after.snooze.until, recorded=not unknown_to_leader)
        self._poster.send(ToChannel(channel, group.delivery.ts), reply)

    def recheck_clicked(self, value: AlertValue, channel: str) -> None:
        watched, state, group = self._clicked_group(value, channel)
        self._poster.send(ToChannel(channel, group.delivery.ts), self._recheck_reply(watched, state, group))

    def recheck(self, channel: str, thread_ts: str) -> Message | None:
        """The reply to a re-check in a Slack thread, or None if no stored alert has that thread."""
        for watched in self._clusters.values():
            state = watched.store.read()
            for group in state.groups.values():
                if (group.channel, group.delivery.ts) == (channel, thread_ts):
                    return self._recheck_reply(watched, state, group)
            for past in state.history:
                if (past.channel, past.ts) == (channel, thread_ts):
                    return self._recheck_past(watched, past)
        return None

    def _clicked_group(self, value: AlertValue, channel: str) -> tuple[WatchedCluster, State, AlertGroup]:
        watched = self._clusters.get(value.cluster)
        state = watched.store.read() if watched else State()
        group = state.groups.get(value.group_id)
        if watched is None or group is None or group.channel != channel:
            raise Refusal("pendingbot has no record of this alert any more; ask with /pending.")
        if not group.delivery.ts:
            raise Refusal("This alert is still being recorded; try again in a moment.")
        return watched, state, group

    def _recheck_past(self, watched: WatchedCluster, past: PastIncident) -> Message:
        ended = f"This alert ended {lasting(int(watched.observer.cache.api.now().timestamp()) - past.until)} ago."
        return notice(f"{ended} For the cluster as it is now, mention me with a name, or type /pending.")

    def _recheck_reply(self, watched: WatchedCluster, state: State, group: AlertGroup) -> Message:
        cache = watched.observer.cache
        cannot_tell = notice(f"pendingbot cannot see the pods of {cache.site.cluster} now, so it cannot tell.")
        if (view := self._cpu_queue.run(cache.site.cluster, watched.observer.look)) is None:
            return cannot_tell
        if members := view.members(group, state):
            card = watched.builder.plan(members, view, group.channel, titled=False)
            return alerts_replies.above(f"Checked again: {alerts_replies.status(group, members, view)}", card)
        if not view.muted.isdisjoint(group.records):
            return notice("Checked again: what is still Pending is ignored or queued.")
        if not group.ending and lifecycle.is_unobserved(group, view):
            return notice(
                f"pendingbot cannot read all that this alert depends on in {cache.site.cluster} now, so it cannot tell."
            )
        if not confirmed(view, cache).confirms_end(group):
            return cannot_tell
        if not group.ending and lifecycle.awaits_next_run(group, view):
            return notice("Checked again: its last run failed, and no pod waits now. It closes once a run has started.")
        if not group.ending and has_no_pods(group, view.snapshot):
            return notice("Checked again: no pod is Pending, but a workload that wants pods has none. It stays open.")
        wait = lasting(int(self._config.resolve_after.total_seconds()))
        closing = "" if group.ending else f" It closes once that has held for {wait}."
        return notice(f"Checked again: no pod of this alert is Pending.{closing}")
