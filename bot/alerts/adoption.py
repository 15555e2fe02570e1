"""Takes over a thread that was found in Slack, in place of posting a parent."""

from collections.abc import Mapping, Set

from msgspec.structs import replace

from bot.alerts.escalation import with_notified
from bot.alerts.firing import View
from bot.alerts.grouping import joined
from bot.alerts.outbox import Post
from bot.alerts.state import AlertGroup, AlertRecord, Baseline, Grouping, Severity, State, Summary


def adopted(state: State, post: Post, group_id: str, announced: Mapping[str, Severity], view: View) -> State:
    """Call it once `post` is marked as sent. Its group takes the id to which the thread's buttons point.

    All whom the thread has `announced` come along, unless they have a thread. What it has not announced is still news.
    """
    if (group := state.groups.get(post.group.id)) is None:
        return state
    state = state.without_group(group.id)
    if group_id != group.id and group.grouping is not Grouping.OVERFLOW:
        if group.grouping is Grouping.STORM and not group.ending:
            state = _without_records(state.with_group(_to_post_again(post)), announced.keys() & group.records.keys())
            group = _with_only(group, announced.keys())
        state, group = _with_all_announced(state, group, announced.keys(), view)
    records = {
        key: replace(record, notified_severity=announced[key]) if key in announced else AlertRecord("", record.root)
        for key, record in group.records.items()
    }
    members = view.members(group, state.with_group(group))
    told = sorted((announced[each.key], each.destination.key) for each in members if each.key in announced)
    group = group.with_damping(routes={route: severity > Severity.SERVING for severity, route in told})
    return state.with_group(replace(group, id=group_id, records=records))


def _to_post_again(post: Post) -> AlertGroup:
    """A storm's other subjects may have threads of their own. With a new serial, they are looked for in this tick."""
    delivery = post.group.delivery
    parent = replace(post.notification, serial=delivery.serial)
    return post.group.with_delivery(queued=(parent, *delivery.queued[1:]), serial=delivery.serial + 1)


def _with_all_announced(state: State, group: AlertGroup, announced: Set[str], view: View) -> tuple[State, AlertGroup]:
    taken = {*group.records, *(key for each in state.groups.values() if each.delivery.ts for key in each.records)}
    if others := [alert for key, alert in view.firing.items() if key in announced and key not in taken]:
        group = with_notified(joined(group, others, view.now), others, (), pinged=())
    roots = {record.root or key for key, record in group.records.items() if key in announced}
    grouping = Grouping.STORM if len(roots) > 1 else Grouping.ROOT
    return _without_records(state, group.records.keys() - taken), replace(group, grouping=grouping)


def _without_records(state: State, keys: Set[str]) -> State:
    """For groups that have no parent. One that this empties is dropped."""
    for group in state.groups.values():
        if not keys.isdisjoint(group.records):
            rest = _with_only(group, group.records.keys() - keys)
            state = state.with_group(rest) if rest.records else state.without_group(group.id)
    return state


def _with_only(group: AlertGroup, keys: Set[str]) -> AlertGroup:
    """The next step writes its summary and baseline afresh, so that its end tells of no one else."""
    records = {key: record for key, record in group.records.items() if key in keys}
    return replace(group, records=records, summary=Summary(), baseline=Baseline())
