"""An alert group's parent message: for one workload, for several, or ended."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from bot.alerts.firing import FiringAlert, View
from bot.alerts.lifecycle import SNOOZE_SECONDS, is_snoozed
from bot.alerts.state import AlertGroup, Ending, Grouping
from bot.alerts.subjects import OWN_FAULTS
from bot.alerts.summary import shared_root
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Finding
from bot.model.sentences import Scope
from bot.model.words import count, listed
from bot.render import record
from bot.render.alerts_value import RECHECK_ACTION, SNOOZE_ACTION, encode
from bot.render.blocks import actions, button, context, headed, paragraph, rich
from bot.render.incident import heading, subject_rows
from bot.render.message import Block, Message
from bot.render.times import clock, lasting
from bot.render.upgrade import upgrade_line

_WHY_GROUPED = {
    Grouping.STORM: "Too many alerts came at once, so these share one.",
    Grouping.OVERFLOW: "Too many alerts are open to track these one by one.",
}


def open_parent(group: AlertGroup, members: Sequence[FiringAlert], view: View) -> Message:
    cluster, now, scope = view.snapshot.site.cluster, view.snapshot.now, view.scope(group.channel)
    findings = findings_of(group, members)
    first, second = group_heading(group, findings, now, scope)
    root = shared_root(findings)
    listed_below = len(members) > 1 or bool(root and root.extent)
    if not listed_below and (others := len(members[0].findings) - 1) and scope(findings[0].namespace):
        second += f" The thread has {count(others, 'more cause')}."
    top = headed(first, second)
    upgrade = view.upgrade_behind(members)
    said = upgrade_line(upgrade, now, scope) if upgrade and (listed_below or upgrade.mixed) else ""
    progress = (rich(paragraph(said)),) if said else ()
    value = encode(cluster, group.id)
    buttons = [button("Re-check", RECHECK_ACTION, value)]
    if not is_snoozed(group, view.now):
        buttons.append(button(f"Snooze {lasting(SNOOZE_SECONDS)}", SNOOZE_ACTION, value))
    footnotes = " ".join(_footnotes(group, len(members), view.now))
    footer = (context(footnotes),) if footnotes else ()
    rows = (rich(subject_rows(findings, scope)),) if listed_below else ()
    return Message(top.text, (*top.blocks, *progress, *rows, *footer, actions("alert", *buttons)))


def group_heading(group: AlertGroup, findings: Sequence[Finding], now: datetime, scope: Scope) -> tuple[str, str]:
    """The two opening lines. After a pod's own fault, a new pod that is starting gets no outlook: it may fail too."""
    starting = all(each.cause is Cause.STARTING and each.outlook is Outlook.CLEARING for each in findings)
    if not (starting and any(record.notified_cause in OWN_FAULTS for record in group.records.values())):
        return heading(findings, now, scope)
    first, second = heading([replace(each, outlook=None) for each in findings], now, scope)
    return first, f"{second} It is too early to tell whether the fault is mended."


def findings_of(group: AlertGroup, members: Sequence[FiringAlert]) -> list[Finding]:
    """One for each subject. A lone one is as old as its alert, which a restart of the bot does not change."""
    if len(members) != 1 or group.summary.subjects > 1 or not (whole := members[0].whole).since:
        return [member.whole for member in members]
    return [replace(whole, since=min(whole.since, datetime.fromtimestamp(group.since, UTC)))]


def ended_parent(group: AlertGroup, ending: Ending, cluster: str, scope: Scope) -> Message:
    took = f"{'within' if group.observation_gap else 'after'} {lasting(group.cleared_at - group.since)}"
    if ending.resolved:
        first = f"✅ {record.subject(group.summary, scope)}: resolved {took} ({cluster})"
    else:
        first = f"⏹ {record.subject(group.summary, scope)}: no longer tracked here ({cluster})"
    top = headed(first, record.outcome(ending))
    was = group.summary.headline and f"Was: {group.summary.headline}"
    details = filter(
        None, (record.affected(group.summary, scope), was, record.earlier_spells(group.damping.reopenings))
    )
    return Message(top.text, (*top.blocks, *map(context, details)))


def mentioning(message: Message, mentions: Sequence[str]) -> Message:
    """Adds pings. Each is an ID from the config, never text from a cluster."""
    if not mentions:
        return message
    tags = " ".join(f"<!subteam^{each}>" if each.startswith("S") else f"<@{each}>" for each in mentions)
    ping: Block = {"type": "context", "elements": [{"type": "mrkdwn", "text": tags, "verbatim": True}]}
    return Message(f"{message.text} {tags}", (*message.blocks, ping))


def snooze_note(group: AlertGroup, now: int) -> str:
    if group.snooze.until <= now:
        return ""
    exception = "" if is_snoozed(group, now) else ", except for what has joined since"
    return f"Snoozed until {clock(group.snooze.until)}{exception}."


def _footnotes(group: AlertGroup, firing: int, now: int) -> Iterator[str]:
    if why := _WHY_GROUPED.get(group.grouping):
        yield why
    if (recovered := len(group.records) - firing) > 0:
        yield f"No longer Pending: {count(recovered, 'other workload')}."
    if reopened := record.reopened(group.damping.reopenings):
        yield reopened
    if snoozed := snooze_note(group, now):
        yield snoozed
    if group.meant_for:
        yield f"Meant for the channel {listed(group.meant_for)}, where the bot cannot post. Is it invited?"
