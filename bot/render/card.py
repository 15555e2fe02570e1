"""A Diagnosis in Slack: the two-line parent, and the card for its thread."""

import re
from collections.abc import Callable, Iterator, Sequence

from bot.model.change import Fix
from bot.model.diagnosis import Diagnosis, NodeRow, merged
from bot.model.evidence import described
from bot.model.plan import Plan
from bot.model.sentences import Scope, everything, in_scope, show_quoting
from bot.model.words import count
from bot.render import blocks
from bot.render.blocks import code, context, escape, paragraph, preformatted
from bot.render.headline import title, verdict
from bot.render.message import Block, Message
from bot.render.parts import MAX_SENTENCE, Part, Rank, fix_parts, laid_out, warning_part
from bot.render.text import bar, line
from bot.render.wording import chain_lines, free_room, row_name, row_state

Buttons = Callable[[Diagnosis | Plan, Fix], str | None]
# The scheduler's second list of node counts, for preemption: it fills a phone's screen and seldom helps.
_PREEMPTION = re.compile(r" (?:no new claims to deallocate, )?preemption: 0/.*")
_ROOM_FOR_WARNINGS = 3000


def no_buttons(about: Diagnosis | Plan, fix: Fix) -> None:
    return None


def parent(diagnosis: Diagnosis, *others: Diagnosis, scope: Scope = everything) -> Message:
    """The two-line parent message. `others` are about the same workload's pods that wait for another reason."""
    finding = diagnosis.finding
    whole = merged([finding, *(other.finding for other in others)])
    first, second = title(whole, diagnosis.now, scope), verdict(finding, scope)
    if others and scope(finding.namespace):  # otherwise no cards follow
        second += f" The thread has {count(len(others), 'more cause')}."
    return blocks.headed(first, second)


def card(
    diagnosis: Diagnosis, buttons: Buttons = no_buttons, *, titled: bool = False, scope: Scope = everything
) -> Message:
    """The card. `titled` puts the parent's lines on top, for a card that is not right under its own parent."""
    opening = parent(diagnosis, scope=scope)
    top = opening.blocks if titled else ()
    shown = laid_out(top, list(_parts(diagnosis, buttons, scope)))
    return Message(opening.text if titled else escape(verdict(diagnosis.finding, scope)), shown or opening.blocks)


def _parts(diagnosis: Diagnosis, buttons: Buttons, scope: Scope) -> Iterator[Part]:
    caveats, warnings = described(diagnosis.caveats, scope), described(diagnosis.warnings, scope)
    limit = _max_length_each([*caveats, *warnings])
    for caveat in caveats:
        yield warning_part("", caveat, limit)
    for link in chain_lines(diagnosis, scope):
        yield Part("Why", Rank.EVIDENCE, paragraph(f"→ {line(link, MAX_SENTENCE)}"))
    if diagnosis.why:
        yield Part("Why", Rank.EVIDENCE, _prose(described(diagnosis.why, scope)))
    for row in diagnosis.rows:
        yield Part("Why", Rank.EVIDENCE, blocks.bullets([_row(row, scope)]))
    if diagnosis.more:
        yield Part("Why", Rank.BACKGROUND, _prose(described(diagnosis.more, scope)))
    for index, fix in enumerate(diagnosis.fixes):
        yield from fix_parts("Fix", index, fix, buttons(diagnosis, fix) if fix.button else None, scope)
    for warning in warnings:
        yield warning_part("Fix", warning, limit)
    for command in diagnosis.confirm:
        if in_scope(command.about, scope):
            yield Part("Confirm", Rank.BACKGROUND, preformatted(command.line), commands=1)
    if diagnosis.prevent:
        yield Part("Prevent", Rank.SMALL_PRINT, _prose([diagnosis.prevent]))
    if diagnosis.docs_url:
        docs = paragraph(blocks.link(diagnosis.docs_url, "How this works, in the Kubernetes docs"))
        yield Part("Prevent" if diagnosis.prevent else "", Rank.SMALL_PRINT, docs)
    if diagnosis.scheduler_said:
        said = _PREEMPTION.sub(" …", line(show_quoting(diagnosis.scheduler_said, scope)))
        yield Part("", Rank.SMALL_PRINT, context(f"Scheduler said: {line(said, 400)}"))


def _max_length_each(sentences: Sequence[str]) -> int:
    """The length to clip each sentence to so that all of them fit, and none is dropped."""
    most = 2 * MAX_SENTENCE
    while most > 40 and blocks.size([blocks.words(line(each, most)) for each in sentences]) > _ROOM_FOR_WARNINGS:
        most = most * 3 // 4
    return most


def _prose(sentences: Sequence[str]) -> Block:
    return paragraph(line(" ".join(line(sentence, MAX_SENTENCE) for sentence in sentences), 3 * MAX_SENTENCE))


def _row(row: NodeRow, scope: Scope) -> Block:
    """One node, as a paragraph: a table's columns wrap badly on a phone."""
    gauge = f"\n{bar(row.gauge.fill, '▰', '▱')} {line(free_room(row.gauge), 80)}" if row.gauge else ""
    return paragraph(code(line(row_name(row), 280)), f" {line(row_state(row, scope), 400)}", gauge)
