"""The list of past incidents."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from bot.alerts.history import MAX_DAYS
from bot.alerts.state import PastIncident
from bot.model.sentences import Scope
from bot.model.words import count, sentences, span
from bot.render import blocks, record
from bot.render.blocks import bold, context, escape, paragraph, rich
from bot.render.headline import MARKS
from bot.render.message import Block, Message
from bot.render.text import line
from bot.render.times import lasting

MAX_LISTED = 15
KEPT_FOR = timedelta(days=MAX_DAYS)


class HistoryEntry(Struct, frozen=True):
    cluster: str
    incident: PastIncident
    url: str  # of its thread; empty if that was deleted


def history(entries: Sequence[HistoryEntry], name: str, scope: Scope, within: timedelta | None = None) -> Message:
    """`entries` come newest first."""
    about = f" of {line(name, 100)}" if name else ""
    title = f"{count(len(entries), 'past incident')}{about} in this channel, within {span(within or KEPT_FOR)}"
    shown = [_entry(each, scope) for each in entries[:MAX_LISTED]]
    while True:
        left = len(entries) - len(shown)
        more = (context(f"And {left:,} older. To narrow the list: /pending history NAME"),) if left else ()
        laid_out = (rich(paragraph(bold(title))), *shown, *more)
        if blocks.fits(laid_out) or not shown:
            return Message(escape(title), laid_out)
        shown.pop()


def _entry(entry: HistoryEntry, scope: Scope) -> Block:
    past, summary = entry.incident, entry.incident.summary
    mark = MARKS[summary.affected[0].impact if summary.affected else None]
    began = f"{datetime.fromtimestamp(past.since, UTC):%b %d, %H:%M} UTC"
    first = (
        f"{mark} {began}: {record.subject(summary, scope)}, for {lasting(past.until - past.since)} ({entry.cluster})"
    )
    # The stored sentences were written for the channel's scope at that time, which may have been wider.
    readable = all(scope(each.namespace) for each in summary.affected)
    why, how = (summary.headline, f"Ended: {record.outcome(past.ending)}") if readable else ("", "")
    second = line(sentences(why, record.affected(summary, scope, 4), how, record.earlier_spells(past.reopenings)), 700)
    return rich(paragraph(bold(first), f"\n{second} ", blocks.link(entry.url, "Thread") if entry.url else ""))
