"""The replies in an alert's thread."""

from collections.abc import Sequence

from bot.alerts.firing import FiringAlert, View
from bot.alerts.state import AlertGroup, Grouping, Notification, NotificationKind, Severity
from bot.inventory.preemption import preemption_of
from bot.model.sentences import Scope, show
from bot.model.words import count, listed, sentences
from bot.render.alerts import findings_of
from bot.render.blocks import escape, headed, notice, paragraph, person, rich
from bot.render.headline import pending_summary, subject, title, what_is_wrong
from bot.render.incident import as_subject, totals
from bot.render.message import Message
from bot.render.text import line
from bot.render.times import clock, lasting
from bot.render.upgrade import upgrade_line


def follow_up(notification: Notification, group: AlertGroup, members: Sequence[FiringAlert], view: View) -> str:
    """The sentence for a notification, or "" if it is no longer true."""
    about = [member for member in members if member.key in notification.keys]
    scope = view.scope(group.channel)
    names = _names(about, scope, notification.count - len(notification.keys))
    match notification.kind:
        case NotificationKind.JOINED if about:
            return f"Now also {_state(about)}: {names}."
        case NotificationKind.CHANGED if about and about[0].primary.cause != notification.previous_cause:
            others = (
                f" It has changed for {count(notification.count - 1, 'other workload')} too."
                if notification.count > 1
                else ""
            )
            first, was = about[0].primary, notification.previous_cause
            change = f"{was} → {first.cause}." if was else line(what_is_wrong(first, scope), 200)
            return f"The cause has changed for {_names(about[:1], scope)}: {change}{others}"
        case NotificationKind.REOPENED if about:
            return f"Reopened: {names} {'is' if notification.count == 1 else 'are'} {_state(about)}."
        case NotificationKind.STALLED if (upgrade := view.upgrade_behind(members)) and upgrade.stalled:
            return upgrade_line(upgrade, view.snapshot.now, scope)
        case NotificationKind.REMINDER:
            return f"Still open: {status(group, members, view)}"
        case NotificationKind.UPDATE:
            return f"Now: {status(group, members, view)}"
    return ""


def escalation(
    notification: Notification, group: AlertGroup, members: Sequence[FiringAlert], view: View
) -> Message | None:
    """It is shown in the channel too, so it must make sense without its thread."""
    if not (about := [member for member in members if member.key in notification.keys]):
        return None
    scope, first, others = view.scope(group.channel), about[0].whole, about[1:]
    victims = (each for member in about if (each := preemption_of(member.whole, view.snapshot)))
    preempted = [show(each.describe(), scope) for each in victims][:2]
    names = _names(others, scope, notification.count - len(notification.keys))
    all_down = notification.count == len(about) and all(member.severity is Severity.DOWN for member in others)
    also = "Also down" if all_down or group.grouping is Grouping.OVERFLOW else "Also hit"
    root = first.root
    why = f"{root.title}: {root.extent}." if root and root.extent else what_is_wrong(first, scope)
    second = sentences(*preempted, line(why, 400), f"{also}: {names}." if others else "")
    return headed(title(as_subject(first), view.snapshot.now, scope), line(second, 2500))


def status(group: AlertGroup, members: Sequence[FiringAlert], view: View) -> str:
    cluster, scope, findings = view.snapshot.site.cluster, view.scope(group.channel), findings_of(group, members)
    if len(members) == 1:
        summary = pending_summary(as_subject(findings[0]), view.snapshot.now)
        return f"{_names(members, scope)}, {summary} ({cluster}). {line(what_is_wrong(findings[0], scope), 200)}"
    down = [member for member in members if member.severity is Severity.DOWN]
    worst = f"Down: {_names(down[:3], scope, len(down) - 3)}" if down else f"Worst: {_names(members[:1], scope)}"
    return f"{totals(findings)} for {lasting(view.now - group.since)} ({cluster}). {worst}."


def above(sentence: str, card: Message | None) -> Message:
    heading = notice(line(sentence, 400))
    return Message(heading.text, (*heading.blocks, *card.blocks)) if card else heading


def snoozed(user: str, until: int, *, recorded: bool) -> Message:
    """Says who snoozed the alert. The notification text leaves the user out, so as not to ping them."""
    said = f"snoozed this until {clock(until)}. It still speaks if a workload goes down or joins."
    late = "" if recorded else " The snooze cannot be stored just now, and takes effect once it can."
    return Message(escape(f"Snoozed until {clock(until)}."), (rich(paragraph(person(user), f" {said}{late}")),))


def _state(members: Sequence[FiringAlert]) -> str:
    return "Pending" if all(member.whole.pending for member in members) else "affected"


def _names(members: Sequence[FiringAlert], scope: Scope, more: int = 0) -> str:
    names = [line(subject(as_subject(member.primary), scope), 60) for member in members]
    return listed([*names, f"{more:,} more"] if more > 0 else names, most=len(names) + 1)
