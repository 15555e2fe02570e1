"""The two lines that open an incident, in an alert and in the list of what is open."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from bot.alerts.summary import headline_of, shared_root
from bot.inventory.outages import TOGETHER
from bot.model.cause import Impact
from bot.model.diagnosis import Finding, Root, merged
from bot.model.kinds import Kind
from bot.model.sentences import Scope
from bot.model.words import count, listed, sentences, span
from bot.render.blocks import bold, bullets, paragraph
from bot.render.headline import MARKS, OUTLOOKS, pods_by_state, subject, title, verdict, waiting_pods, what_is_wrong
from bot.render.message import Block
from bot.render.text import line


def as_subject(finding: Finding) -> Finding:
    """Named after its top owner, which has no replicas to count."""
    return replace(finding, workload=finding.job_owner, desired=None) if finding.job_owner else finding


def heading(findings: Sequence[Finding], now: datetime, scope: Scope) -> tuple[str, str]:
    """`findings` has one for each subject."""
    root, cluster = shared_root(findings), line(findings[0].cluster, 100)
    impacts = Counter(finding.impact for finding in findings)
    mark = MARKS[next((impact for impact in (Impact.DOWN, Impact.DEGRADED) if impacts[impact]), None)]
    since = min((finding.since for finding in findings if finding.since), default=now)
    if root and root.extent:
        first = f"{line(root.title, 200)}: {root.extent} for {span(now - (root.since or since))}."
        harm = _tally(impacts, with_noun=True) or f"{count(len(findings), 'workload')} short of pods"
        second = sentences(_not_replaced(findings, scope) or _outlook(findings), _began_earlier(root, since, now))
        return f"{mark} {first} {harm} ({cluster})", second
    if len(findings) == 1:
        return title(as_subject(findings[0]), now, scope), verdict(findings[0], scope)
    harm = _tally(impacts, with_noun=False) or ("All still serve" if set(impacts) == {Impact.NONE} else "")
    first = f"{mark} {f'{harm}: ' if harm else ''}{totals(findings)} for {span(now - since)} ({cluster})"
    return first, sentences(line(headline_of(findings, scope), 500), *_held(findings, scope), _outlook(findings))


def subject_rows(findings: Sequence[Finding], scope: Scope, most: int = 8) -> Block:
    """A bullet for each of the first few."""
    mixed = len({finding.cause for finding in findings}) > 1
    rows = [
        paragraph(bold(line(subject(as_subject(each), scope), 120)), f": {_availability(each, mixed)}")
        for each in findings[:most]
    ]
    if rest := findings[most:]:
        down = sum(each.impact is Impact.DOWN for each in rest)
        rows.append(paragraph(f"and {len(rest):,} more" + (f", {down:,} of them down" if down else "")))
    return bullets(rows)


def _availability(finding: Finding, with_cause: bool) -> str:
    serving = f"{finding.serving:,} of {finding.desired:,} serving, " if finding.impact else ""
    return serving + waiting_pods(finding) + (f" ({finding.cause})" if with_cause and not finding.stranded else "")


def totals(findings: Sequence[Finding]) -> str:
    numbers = Counter(pods_by_state(merged(findings)))
    pods, workloads, state = numbers.total(), count(len(findings), "workload"), " or ".join(numbers)
    return f"{count(pods, 'pod')} of {workloads} {state}" if pods else f"{workloads} unable to create pods"


def _tally(impacts: Counter[Impact | None], *, with_noun: bool) -> str:
    """Such as "2 workloads down, 5 degraded"."""
    found = [(impacts[impact], impact) for impact in (Impact.DOWN, Impact.DEGRADED) if impacts[impact]]
    return ", ".join(
        f"{count(number, 'workload') if with_noun and not nth else f'{number:,}'} {impact}"
        for nth, (number, impact) in enumerate(found)
    )


def _outlook(findings: Sequence[Finding]) -> str:
    outlook, *others = {finding.outlook for finding in findings}
    return OUTLOOKS[outlook] if outlook and not others else ""


def _began_earlier(root: Root, since: datetime, now: datetime) -> str:
    """A node that flaps has never been unreachable for long."""
    earlier = root.since and root.since - since > TOGETHER
    return f"Pods have been short for {span(now - since)}, which is longer than this outage." if earlier else ""


def _held(findings: Sequence[Finding], scope: Scope) -> list[str]:
    """The node, the budget and its reason, for the first few that block a drain."""
    blocking = (each for each in findings if each.blocking and not each.pending and scope(each.namespace))
    return list(dict.fromkeys(line(what_is_wrong(each, scope), 250) for each in blocking))[:2]


def _not_replaced(findings: Sequence[Finding], scope: Scope) -> str:
    stuck = [
        subject(each, scope)
        for each in findings
        if each.stranded and each.workload and each.workload.known is Kind.STATEFUL_SET and scope(each.namespace)
    ]
    if len(stuck) == 1:
        return f"{stuck[0]} gets no new pod while its old one sits on a dead node."
    return f"{listed(stuck)} get no new pod while their old ones sit on the dead nodes." if stuck else ""
