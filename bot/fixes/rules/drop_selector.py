"""Give up a requirement on nodes that no node meets, and that resembles no label."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.causes.node_affinity import NoNodeMatchesAll
from bot.diagnosis.links.placement.selectors import AboutSelector, is_autoscaled, is_hardware, is_platform
from bot.diagnosis.selector_typos import requirements, unmet_requirements
from bot.fixes.candidate import Candidate
from bot.fixes.edits import own_link, spec_edit, written_spec
from bot.model.cause import AutoscalerState, Cause
from bot.model.change import FixKind
from bot.model.node import HOSTNAME
from bot.model.placement import REQUIRED
from bot.model.pod import PodSpec
from bot.model.selectors import Requirement, requirements_from_labels
from bot.model.words import listed
from bot.simulation.json_patch import PatchOperation, operation

MAX_TRIED = 3
_KEEPS_APART = re.compile(r"(env|environment|stage|tenant)$", re.IGNORECASE)


def propose(case: Case) -> Iterator[Candidate]:
    written = written_spec(case)
    if not (case.analysis and written) or case.cause is not Cause.NODE_AFFINITY or not _no_such_node_will_come(case):
        return
    unmet = unmet_requirements(case.pod, case.snapshot)
    if any(each.correction for each in unmet):
        return
    if case.find(NoNodeMatchesAll):
        options = [[rule] for rule in dict.fromkeys(requirements(written)) if _may_drop(rule)]
    else:
        options = [[each.rule for each in unmet]] if all(_may_drop(each.rule) for each in unmet) else []
    for rules in options[:MAX_TRIED]:
        if steps := list(_without(written, rules)):
            lost = ", and without any data on that node" if any(rule.key == HOSTNAME for rule in rules) else ""
            note = f"It may then run on nodes that it was not meant for{lost}."
            yield spec_edit(case, FixKind.DROP_SELECTOR, f"Drop {listed(rules)} from what it selects", steps, note)


def _no_such_node_will_come(case: Case) -> bool:
    if own_link(AboutSelector, case) or case.autoscaler is AutoscalerState.NO_MATCHING_POOL:
        return True
    return not (case.chain.root or is_autoscaled(case))


def _may_drop(rule: Requirement) -> bool:
    """Not one without which the pod could not work, or would run among another environment's."""
    return not (is_platform(rule) or is_hardware(rule) or _KEEPS_APART.search(rule.key))


def _without(written: PodSpec, rules: Sequence[Requirement]) -> Iterator[PatchOperation]:
    yield from (
        operation("remove", "nodeSelector", r.key)
        for r in requirements_from_labels(written.node_selector)
        if r in rules
    )
    terms = tuple(
        replace(term, match_expressions=tuple(rule for rule in term.match_expressions if rule not in rules))
        for term in written.node_terms
    )
    if terms == written.node_terms:
        return
    path = ("affinity", "nodeAffinity", REQUIRED)
    if all(term.match_expressions or term.match_fields for term in terms):
        yield operation("replace", *path, "nodeSelectorTerms", value=terms)
    else:  # an empty term matches no node, where we mean any
        yield operation("remove", *path)
