"""Gathers the candidates for a case, tries each, and keeps the few that are safest and work."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from bot.diagnosis.batch.verdict import Held
from bot.diagnosis.case import Case
from bot.diagnosis.caveats import why_unverifiable
from bot.diagnosis.links.placement.last_rollout import SinceLastRollout
from bot.diagnosis.start_evidence import InitContainerFails
from bot.diagnosis.unplaced_evidence import SchedulerSays
from bot.fixes import pairs
from bot.fixes.candidate import Candidate
from bot.fixes.describe import rolls, stall_warning, unverified, verified
from bot.fixes.evictions import Evicts
from bot.fixes.rules import (
    add_nodes,
    add_toleration,
    correct_rule,
    correct_selector,
    default_storage_class,
    drop_scheduler_name,
    drop_selector,
    fewer_replicas,
    raise_quota,
    recreate_pod,
    relax,
    remove_gate,
    resize,
    roll_back,
    roll_in_place,
    set_priority,
    set_requests,
    shrink_neighbour,
    uncordon,
)
from bot.fixes.verify import FixTrial, FixVerifier
from bot.inventory.owners import manager_of
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.change import MAX_TARGETS, Fix, FixKind
from bot.model.evidence import Evidence, first_of
from bot.model.kinds import Ref
from bot.model.pod import Pod
from bot.model.words import listed
from bot.model.workloads import ReplicaSet, StatefulSet
from bot.simulation.changes import DeletePod

MAX_FIXES = 3
MAX_PAIRED = 2
_ORDER = {kind: rank for rank, kind in enumerate(FixKind)}
_NOT_ENOUGH = "It is needed, but in simulation it is not enough: something else blocks those nodes too."
_NOT_SIMULATED = "We could not simulate it to the end."
_IF_MEANT = "If the change was meant, ask whoever runs the cluster whether any node can take such a pod."
_UNSHOWN = "The simulation could not show that this is enough."
# Offered even where they place nothing, as they mend a plain mistake or hang on a driver.
_WORTH_SAYING = {
    FixKind.CORRECT_SELECTOR: _NOT_ENOUGH,
    FixKind.HONOR_TAINTS: _UNSHOWN,
    FixKind.ADD_TOLERATION: _NOT_ENOUGH,
    FixKind.DEFAULT_STORAGE_CLASS: _UNSHOWN,
}
_EDITS_OF_THE_OWNER = frozenset(_ORDER) - {
    *(FixKind.UNCORDON, FixKind.RECREATE_POD, FixKind.RAISE_LIMIT, FixKind.ADD_NODES),
    *(FixKind.DEFAULT_STORAGE_CLASS, FixKind.REMOVE_GATE, FixKind.SHRINK_NEIGHBOUR, FixKind.ADVICE),
    FixKind.RAISE_QUOTA,
}
_NEVER_RAN = (Cause.IMAGE_PULL, Cause.CONTAINER_CONFIG, Cause.VOLUME_MOUNT)
Failures = dict[FixKind, tuple[Candidate, FixTrial]]


class ManagedElsewhere(Evidence, frozen=True):
    workload: Ref
    manager: str

    def describe(self) -> str:
        return f"{self.manager} manages {self.workload} and may undo an edit by hand: it belongs in the source."


class SearchCutShort(Evidence, frozen=True):
    def describe(self) -> str:
        return "This case is too large to try every fix. What is marked as simulated was proved; there may be more."


class Offer(Struct, frozen=True):
    fixes: tuple[Fix, ...] = ()
    warnings: tuple[Evidence, ...] = ()


def offer(case: Case) -> Offer:
    if case.find(Held):  # queues are not simulated; the chain has the remedies
        return Offer()
    if not case.pods:
        return Offer(raise_quota.fixes(case))
    found, root = every_fix(case), case.chain.root
    fixes = _shortlist([fix for fix in found.fixes if not case.rules_out(fix.kind)], root.FIXED_BY if root else ())
    changed = {target for fix in fixes for target in fix.targets}
    warnings = [*islice(uncordon.why_not(case, changed), 2), *found.warnings]
    manager = manager_of(case.owner) if case.owner and not case.owner.controller else ""
    if manager and any(fix.kind in _EDITS_OF_THE_OWNER for fix in fixes):
        warnings.append(ManagedElsewhere(case.workload, manager))
    return Offer(fixes, tuple(warnings))


def every_fix(case: Case) -> Offer:
    """The best of each kind, and a warning against what looked like a fix and is none."""
    if case.classification.outlook is Outlook.CLEARING or not case.pod.pending:
        return Offer()
    if case.pod.spec.node_name:
        return Offer(tuple(unverified(case, candidate) for candidate in _for_placed(case)))
    if why_unverifiable(case) or case.cause is Cause.SCHEDULING_GATE:
        proposed = (*drop_scheduler_name.propose(case), *remove_gate.propose(case), *_from_revisions(case))
        return Offer(tuple(unverified(case, candidate) for candidate in proposed))
    verifier = FixVerifier(case)
    fixes, failed = _singles(case, verifier)
    if not any(fix.clears for fix in fixes if fix.kind is not FixKind.FEWER_REPLICAS):
        fixes += [fix for first, _ in islice(failed.values(), MAX_PAIRED) for fix in _pairs(case, first, verifier)]
    offered = {fix.kind for fix in fixes}
    left = [failure for kind, failure in failed.items() if kind not in offered]
    fixes += [unverified(case, found, _WORTH_SAYING[found.kind]) for found, _ in left if found.kind in _WORTH_SAYING]
    best = _best_of_each_kind([*fixes, *_more_room(case)])
    cut_short = (SearchCutShort(),) if verifier.ran_out else ()
    if case.cause is Cause.CORDONED:  # its warnings are about the uncordon
        return Offer(best, cut_short)
    warnings = [warning for candidate, trial in left if (warning := stall_warning(case, candidate, trial, verifier))]
    return Offer(best, (*warnings[:1], *cut_short))


def candidates(case: Case, verifier: FixVerifier) -> Iterator[Candidate]:
    yield from recreate_pod.propose(case)
    yield from roll_back.propose(case)
    yield from correct_selector.propose(case)
    yield from correct_rule.propose(case)
    yield from add_toleration.propose(case)
    yield from default_storage_class.propose(case)
    yield from relax.propose(case)
    yield from drop_selector.propose(case)
    yield from set_priority.propose(case)
    yield from set_requests.propose(case, verifier.pods)
    yield from roll_in_place.propose(case, verifier.pods)
    yield from fewer_replicas.propose(case, verifier.pods)
    yield from shrink_neighbour.propose(case)


def _from_revisions(case: Case) -> Iterator[Candidate]:
    """What a comparison of revisions suggests, where no node can be seen."""
    if case.find(SchedulerSays):
        yield from recreate_pod.propose(case)
    for candidate in roll_back.propose(case) if isinstance(case.chain.root, SinceLastRollout) else ():
        noted = replace(candidate, note=f"{candidate.note} {_IF_MEANT}")
        yield _then_delete(noted, case.pods) if isinstance(case.owner, StatefulSet) else noted


def _for_placed(case: Case) -> Iterator[Candidate]:
    # An init container that has not failed may be restoring data, and a dead node never finishes a deletion.
    failing = case.find(InitContainerFails)
    deletable = case.cause in _NEVER_RAN or (failing and failing.restarts)
    if deletable:
        yield from recreate_pod.propose(case)
    for candidate in roll_back.propose(case):
        if not isinstance(case.owner, StatefulSet):
            yield candidate
        elif deletable:
            yield _then_delete(candidate, case.pods)


def _then_delete(candidate: Candidate, pods: Sequence[Pod]) -> Candidate:
    stuck = pods[:MAX_TARGETS]
    action = f"{candidate.action}, then delete {listed(pod.name for pod in stuck)}"
    return replace(candidate, action=action, changes=(*candidate.changes, *map(DeletePod, stuck)))


def _singles(case: Case, verifier: FixVerifier) -> tuple[list[Fix], Failures]:
    fixes = _uncordons(case, verifier)
    failed: Failures = {}
    for proposed in candidates(case, verifier):
        candidate, trial = _best_form(case, proposed, verifier)
        if candidate.kind is FixKind.SET_PRIORITY and trial.evicts and trial.evicts.essential:
            continue
        if verifier.helps(trial):
            fixes.append(verified(case, candidate, trial))
        elif not trial.finished:
            fixes += (
                [unverified(case, proposed, _NOT_SIMULATED)] if proposed.mends or proposed.kind in _WORTH_SAYING else []
            )
        elif candidate.kind is FixKind.SET_REQUESTS or candidate.kind not in failed:  # the deepest cut comes last
            failed[candidate.kind] = candidate, trial
    return fixes, failed


def _best_form(case: Case, candidate: Candidate, verifier: FixVerifier) -> tuple[Candidate, FixTrial]:
    """Some controllers never replace a stuck pod, so a new template needs that pod deleted too."""
    trial = verifier.worst(candidate.changes)
    if isinstance(case.owner, StatefulSet | ReplicaSet) and rolls(case, candidate) and trial.clears <= 0:
        candidate = _then_delete(candidate, verifier.waiting)
        trial = verifier.worst(candidate.changes)
    return candidate, trial


def _uncordons(case: Case, verifier: FixVerifier) -> list[Fix]:
    ranked = uncordon.ranked(case, verifier.waiting)
    attempt = uncordon.CachedTrials(verifier.worst)
    for candidate in uncordon.propose(case, ranked, attempt):
        if verifier.helps(trial := attempt(candidate.changes, 1)):
            return [verified(case, candidate, trial)]
    caveat = "It has room for this workload, but other Pending pods may take that first."
    for candidate in uncordon.propose(case, ranked, partial(attempt, competing=False)):
        if verifier.helps(alone := attempt(candidate.changes, 1, competing=False)):
            fix = unverified(case, candidate, caveat)
            return [replace(fix, effects=(alone.evicts,)) if alone.evicts else fix]
    return []


def _pairs(case: Case, first: Candidate, verifier: FixVerifier) -> Iterator[Fix]:
    if not (then := pairs.after(case, first)):
        return
    seconds = [candidate for candidate in candidates(then, verifier) if pairs.may_follow(first.kind, candidate.kind)]
    if pairs.may_follow(first.kind, FixKind.UNCORDON):
        ranked = uncordon.ranked(then, then.pods[:1] * len(verifier.waiting))
        seconds[:0] = uncordon.propose(
            then, ranked, lambda more, least: verifier.worst(pairs.together(first.changes, more), at_least=least)
        )
    for second in (*seconds, *roll_in_place.with_a_rollout(case, verifier.pods)):
        both = pairs.paired(first, second)
        if verifier.helps(trial := verifier.worst(both.changes)):
            yield verified(case, both, trial)


def _more_room(case: Case) -> list[Fix]:
    if case.autoscaler is AutoscalerState.LAUNCH_FAILED:
        return []  # more nodes have been asked for already
    fix = add_nodes.propose(case) or resize.raise_pool_limit(case, [])
    return [fix] if fix else []


def _best_of_each_kind(fixes: list[Fix]) -> tuple[Fix, ...]:
    def worth(fix: Fix) -> tuple[int, bool]:
        return fix.clears or 0, first_of(Evicts, fix.effects) is None

    best: dict[FixKind, Fix] = {}
    for fix in fixes:
        if fix.kind not in best or worth(fix) > worth(best[fix.kind]):
            best[fix.kind] = fix
    return tuple(best.values())


def _shortlist(fixes: list[Fix], mending: Collection[FixKind]) -> tuple[Fix, ...]:
    """Those that mend the root, then by safety. The fix that places most is never the one cut."""
    ordered = sorted(fixes, key=lambda fix: (fix.kind not in mending, _ORDER[fix.kind]))
    strongest = max(ordered, key=lambda fix: fix.clears or 0, default=None)
    kept = tuple(ordered[:MAX_FIXES])
    return kept if strongest is None or strongest in kept else (*kept[:-1], strongest)
