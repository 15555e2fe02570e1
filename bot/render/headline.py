"""The two lines that open every answer: how bad it is, what is wrong, and whether to act."""

from datetime import datetime

from bot.model.cause import Impact, Outlook
from bot.model.diagnosis import Finding
from bot.model.sentences import OUT_OF_SCOPE, Scope, everything, in_scope, mention, show
from bot.model.words import count, span
from bot.render.text import line
from bot.render.wording import prose

OUTLOOKS = {
    Outlook.CLEARING: "This should clear by itself.",
    Outlook.NEEDS_ROOM: "This will not clear until there is more room.",
    Outlook.NEEDS_CHANGE: "This will not clear by itself.",
}
MARKS = {Impact.DOWN: "🔴", Impact.DEGRADED: "🟠", Impact.NONE: "⏸", None: "⏸"}
_HELD = "held in a queue"
_STATES = {Impact.DOWN: " is down:", Impact.DEGRADED: " is degraded:", Impact.NONE: ":", None: ":"}


def subject(finding: Finding, scope: Scope = everything) -> str:
    """Such as shop/web."""
    return line(show(mention(finding.workload), scope), 320) if finding.workload else ""


def what_is_wrong(finding: Finding, scope: Scope = everything) -> str:
    if finding.workload and not in_scope([finding.workload], scope):
        return OUT_OF_SCOPE
    return prose(finding.headline, scope)


def pods_by_state(finding: Finding) -> dict[str, int]:
    numbers = {"Pending": finding.pending, "stranded": finding.stranded, "blocking a drain": finding.blocking}
    return {state: number for state, number in (numbers | {_HELD: finding.held}).items() if number}


def waiting_pods(finding: Finding) -> str:
    """Such as "3 Pending"."""
    refused = "no new pod could be created" if finding.serving else "no pod could be created"
    numbers = pods_by_state(finding).items()
    return " and ".join(f"{count(n, 'pod') if state == _HELD else f'{n:,}'} {state}" for state, n in numbers) or refused


def pending_summary(finding: Finding, now: datetime | None) -> str:
    """Such as "2 of 5 serving, 3 Pending for 12 min"."""
    if finding.impact is Impact.NONE:
        whole = "its pod" if finding.desired == 1 else f"all {finding.desired:,}"
        what = f"{whole} still serving, {waiting_pods(finding)}"
    elif finding.impact:
        what = f"{finding.serving:,} of {finding.desired:,} serving, {waiting_pods(finding)}"
    elif finding.pods and finding.pending == len(finding.pods):
        what = f"{count(len(finding.pods), 'pod')} Pending"
    else:
        what = waiting_pods(finding)
    untimed = finding.blocking and finding.since == now  # one look cannot tell how long a drain has been blocked
    return f"{what} for {span(now - finding.since)}" if now and finding.since and not untimed else what


def title(finding: Finding, now: datetime | None, scope: Scope = everything) -> str:
    """It opens with the impact. `now` is None where no cluster was read."""
    if not finding.workload:
        return f"⏸ Cause: {finding.cause}"
    if now is None:
        return f"⏸ {subject(finding, scope)}: {finding.cause}"
    cluster = f" ({line(finding.cluster, 100)})" if finding.cluster else ""
    mark, state = MARKS[finding.impact], _STATES[finding.impact]
    if finding.impact is Impact.NONE and finding.outlook is not Outlook.CLEARING and not finding.blocking:
        state = ": rollout stuck,"
    return f"{mark} {subject(finding, scope)}{state} {pending_summary(finding, now)}{cluster}"


def verdict(finding: Finding, scope: Scope = everything) -> str:
    headline = line(what_is_wrong(finding, scope), 500)
    return f"{headline} {OUTLOOKS[finding.outlook]}" if finding.outlook else headline
