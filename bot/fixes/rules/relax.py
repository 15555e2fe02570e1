"""Turn a hard rule between pods into a preference."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.causes.candidates import domain_noun
from bot.diagnosis.causes.topology_spread import TooFewDomains
from bot.fixes.candidate import Candidate
from bot.fixes.edits import spec_edit, written_spec
from bot.model.cause import Cause
from bot.model.change import FixKind
from bot.model.placement import PREFERRED, REQUIRED, PodAffinity, Spread
from bot.model.words import count, listed
from bot.scheduling.plugins.inter_pod_affinity import AntiAffinityConflict
from bot.scheduling.plugins.pod_topology_spread import NoDomain, Skewed
from bot.simulation.json_patch import PatchOperation, appended, operation


def propose(case: Case) -> Iterator[Candidate]:
    analysis, written = case.analysis, written_spec(case)
    if not (analysis and written):
        return
    if too_few := case.find(TooFewDomains):
        yield from _fewer_domains(case, written.topology_spread_constraints, too_few)
    if Cause.TOPOLOGY_SPREAD in case.causes:
        keys = {blocker.rule.topology_key for blocker in analysis.blockers(Skewed, analysis.candidates)}
        keys |= {blocker.key for blocker in analysis.blockers(NoDomain, analysis.candidates)}
        if steps := list(_schedule_anyway(written.topology_spread_constraints, keys)):
            action = f"Make the spread over {listed(sorted(keys))} ScheduleAnyway"
            yield spec_edit(case, FixKind.RELAX_SPREAD, action, steps, "Replicas may then bunch up in one place.")
    by_own_rule = (blocker.own_rule for blocker in analysis.blockers(AntiAffinityConflict, analysis.candidates))
    if Cause.POD_ANTI_AFFINITY in case.causes and written.required_anti_affinity and any(by_own_rule):
        steps = _preferred("podAntiAffinity", written.affinity.pod_anti_affinity)
        note = "One failure may then take several of these pods."
        yield spec_edit(case, FixKind.RELAX_ANTI_AFFINITY, "Make the anti-affinity preferred", steps, note)
    if case.cause is Cause.POD_AFFINITY and written.required_affinity:
        steps = _preferred("podAffinity", written.affinity.pod_affinity)
        note = "Only if it can work away from those pods."
        yield spec_edit(case, FixKind.RELAX_AFFINITY, "Make the pod affinity preferred", steps, note)


def _fewer_domains(case: Case, rules: tuple[Spread, ...], found: TooFewDomains) -> Iterator[Candidate]:
    """It keeps the spread, so it is tried before ScheduleAnyway. With one domain there is none to keep."""
    key = found.rule.topology_key
    for index, rule in enumerate(rules):
        if rule.hard and rule.topology_key == key and rule.min_domains and found.domains > 1:
            step = operation("replace", "topologySpreadConstraints", index, "minDomains", value=found.domains)
            note = f"Its pods then spread over only {count(found.domains, domain_noun(key))}."
            yield spec_edit(case, FixKind.RELAX_SPREAD, f"Lower minDomains to {found.domains}", [step], note)


def _schedule_anyway(rules: tuple[Spread, ...], keys: set[str]) -> Iterator[PatchOperation]:
    # The API allows one soft constraint for each key.
    taken = {rule.topology_key for rule in rules if not rule.hard}
    for index, rule in enumerate(rules):
        if rule.hard and rule.topology_key in keys - taken:
            path = ("topologySpreadConstraints", index)
            yield operation("replace", *path, "whenUnsatisfiable", value="ScheduleAnyway")
            if rule.min_domains is not None:
                yield operation("remove", *path, "minDomains")


def _preferred(field: str, rules: PodAffinity) -> list[PatchOperation]:
    wishes = [{"weight": 100, "podAffinityTerm": term} for term in rules.required]
    added = appended(("affinity", field, PREFERRED), wishes, exists=bool(rules.preferred))
    return [operation("remove", "affinity", field, REQUIRED), *added]
