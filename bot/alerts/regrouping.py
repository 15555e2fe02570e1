"""Takes alerts out of groups that cannot carry them. The same step then assigns them afresh."""

from msgspec.structs import replace

from bot.alerts.firing import View
from bot.alerts.grouping import STORM_SECONDS, is_full
from bot.alerts.resolution import ended
from bot.alerts.routing import usable_channel
from bot.alerts.state import AlertGroup, Ending, Grouping, State

REFUSAL_SECONDS = 600  # how long alerts keep away from a channel that refused one


def regrouped(state: State, view: View) -> State:
    posted = {
        channel: recent
        for channel, times in state.parents_posted.items()
        if (recent := tuple(at for at in times if view.now - at < STORM_SECONDS))
    }
    refusals = {channel: at for channel, at in state.refusals.items() if view.now - at < REFUSAL_SECONDS}
    state = _with_one_group_each(replace(state, parents_posted=posted, refusals=refusals), view)
    for group in state.groups.values():
        if not group.delivery.ts:
            state = _placed(group, state, view)
    return state


def closed(state: State, group_id: str, now: int) -> State:
    """Ends a group without resolving it. Whatever of it is still due gets a new one."""
    if (group := state.groups.get(group_id)) is None or group.ending:
        return state
    return state.with_group(ended(replace(group, records={}, cleared_at=now), Ending(now, resolved=False)))


def replies_refused(state: State, group_id: str, now: int) -> State:
    """Closes the group for good. A new parent then shows whether the channel refuses that too."""
    if group := state.groups.get(group_id):
        state = state.with_group(group.with_delivery(replies_refused=True))
    return closed(state, group_id, now)


def moved(state: State, group_id: str, channel: str, view: View) -> State:
    """Gives a group that has no parent another channel."""
    if (group := state.groups.get(group_id)) is None or group.channel == channel:
        return state
    if view.slack.namespaces_of(channel) not in (None, view.slack.namespaces_of(group.channel)):
        # The stored sentences were written for another channel's scope.
        ending = group.ending and replace(group.ending, changes=())
        group = replace(group, summary=replace(group.summary, headline=""), ending=ending)
    meant_for = tuple(each for each in group.meant_for or (group.channel,) if each != channel)
    return state.with_group(replace(group, channel=channel, meant_for=meant_for))


def _with_one_group_each(state: State, view: View) -> State:
    """Leaves each subject in the first of its groups, and closes a group that this empties.

    Two replicas that acted apart may each have opened one, and a Job may have had one before its owner was known.
    """
    seen: set[str] = set()
    for group in sorted(state.groups.values(), key=lambda g: (bool(g.ending), not g.delivery.ts, g.opened_at, g.id)):
        renamed = {view.job_owners.get(key, key): record for key, record in group.records.items()}
        records = {key: record for key, record in renamed.items() if key not in seen}
        seen.update(records)
        if records.keys() == group.records.keys():
            continue
        if records or (group.ending and group.delivery.ts):
            state = state.with_group(replace(group, records=records))
        elif group.delivery.ts:
            state = closed(state, group.id, view.now)
        else:
            state = state.without_group(group.id)
    return state


def _placed(group: AlertGroup, state: State, view: View) -> State:
    """For a group with no parent: drops it if its channel will not take one, so that its alerts start afresh."""
    members = [] if group.ending else view.members(group, state)
    if not members:
        return moved(state, group.id, usable_channel(group.channel, view.fallbacks, state.refusals), view)
    without = state.without_group(group.id)
    refused = all(view.channel_of(member, state) != group.channel for member in members)
    # With nothing queued, its parent was deleted. A second one counts toward the channel's limit.
    over_limit = group.grouping is Grouping.ROOT and not group.delivery.queued and is_full(without, group.channel)
    return without if (refused or over_limit) and any(member.due for member in members) else state
