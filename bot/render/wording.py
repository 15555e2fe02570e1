"""The parts of a diagnosis in words, as every renderer shows them. Here a channel's scope is applied."""

from collections.abc import Iterable

from bot.model.change import Fix
from bot.model.diagnosis import Diagnosis, Gauge, NodeRow
from bot.model.evidence import Evidence, described
from bot.model.quantity import PODS, with_unit
from bot.model.sentences import Scope, everything, in_scope, joined, show_quoting
from bot.model.words import count, sentences


def prose(evidence: Iterable[Evidence], scope: Scope = everything) -> str:
    return " ".join(dict.fromkeys(described(evidence, scope)))


def chain_lines(diagnosis: Diagnosis, scope: Scope = everything) -> list[str]:
    """A line for each link that the headline has not said."""
    links = (link for link in diagnosis.chain.links if link not in diagnosis.finding.headline)
    return list(dict.fromkeys(described(links, scope)))


def fix_summary(fix: Fix, scope: Scope = everything) -> str:
    if not in_scope(fix.targets, scope):
        return "A change in another namespace could help, but this channel may not see it."
    opening = joined((fix.action, fix.prediction.describe() if fix.prediction else ""), ": ")
    notes = (show_quoting(note, scope) for note in fix.notes)
    return sentences(f"{show_quoting(opening, scope)}.", *notes, prose(fix.effects, scope))


def row_name(row: NodeRow) -> str:
    return f"{row.node} (best of {row.others + 1:,} alike)" if row.others else row.node


def row_state(row: NodeRow, scope: Scope = everything) -> str:
    states = list(dict.fromkeys(described(row.states, scope)))
    return "; ".join([*states[:3], "and more"] if len(states) > 3 else states)


def free_room(gauge: Gauge) -> str:
    return f"{count(gauge.free, 'slot') if gauge.resource == PODS else with_unit(gauge.resource, gauge.free)} free"


def summary(diagnosis: Diagnosis) -> str:
    """All of its evidence, as one text."""
    rows = (f"{row_name(row)}: {row_state(row)}." for row in diagnosis.rows)
    before, after = (
        (*diagnosis.finding.headline, *diagnosis.chain.links, *diagnosis.why),
        (*diagnosis.more, *diagnosis.warnings, *diagnosis.caveats),
    )
    return sentences(prose(before), *rows, prose(after))
