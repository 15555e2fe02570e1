"""Correct a typo in the key or value of a selector or a node affinity."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.selector_typos import contradiction, unmet_requirements
from bot.fixes.candidate import Candidate
from bot.fixes.edits import spec_edit, written_spec
from bot.model.cause import Cause
from bot.model.change import FixKind
from bot.model.placement import REQUIRED
from bot.model.pod import PodSpec
from bot.model.selectors import Requirement
from bot.model.words import listed
from bot.simulation.json_patch import PatchOperation, operation


def propose(case: Case) -> Iterator[Candidate]:
    analysis, written = case.analysis, written_spec(case)
    if not (analysis and written) or case.cause is not Cause.NODE_AFFINITY:
        return
    if pair := contradiction(written):
        steps = [operation("remove", "nodeSelector", pair[0].key)]
        note = f"That is, if {pair[1]} is the one that was meant."
        yield spec_edit(case, FixKind.CORRECT_SELECTOR, f"Drop {pair[0]} from the nodeSelector", steps, note)
    else:
        corrections = [
            (miss.rule, miss.correction) for miss in unmet_requirements(analysis.pod, case.snapshot) if miss.correction
        ]
        if steps := [step for wrong, right in corrections for step in _corrected(written, wrong, right)]:
            action = f"Select {listed(f'{right} in place of {wrong}' for wrong, right in corrections)}"
            yield spec_edit(case, FixKind.CORRECT_SELECTOR, action, steps)


def _corrected(written: PodSpec, wrong: Requirement, right: Requirement) -> Iterator[PatchOperation]:
    if wrong.operator == "In" and (written.node_selector.get(wrong.key),) == wrong.values:
        if right.key != wrong.key:
            yield operation("remove", "nodeSelector", wrong.key)
        yield operation("add", "nodeSelector", right.key, value=right.values[0])
    for index, term in enumerate(written.node_terms):
        if wrong in term.match_expressions:
            rules = [right if rule == wrong else rule for rule in term.match_expressions]
            path = ("affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms", index, "matchExpressions")
            yield operation("replace", *path, value=rules)
