"""From a candidate and its trial to a Fix. Only here does one get its `clears` and its button."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.unseen import unseen
from bot.fixes.candidate import Candidate
from bot.fixes.effects import effects_of
from bot.fixes.verify import FixTrial, FixVerifier
from bot.model.cause import Outlook
from bot.model.change import Fix, FixKind, Tier, kubectl
from bot.model.evidence import Evidence
from bot.model.kinds import Kind
from bot.model.meta import OwnerRef
from bot.model.snapshot import Gap
from bot.model.words import count, listed, sentences
from bot.simulation.changes import WorkloadChange

_EVICTS = "The scheduler would then evict running pods of lower priority."
_TEMPTING = {
    FixKind.RELAX_SPREAD: "ScheduleAnyway",
    FixKind.RELAX_ANTI_AFFINITY: "Making the anti-affinity preferred",
}


def rolls(case: Case, candidate: Candidate) -> bool:
    """Whether it gives the case's own workload a new template."""
    change = candidate.changes[0]
    return isinstance(change, WorkloadChange) and change.rolls and change.owner is case.owner


class Places(Evidence, frozen=True):
    """What a fix did in simulation."""

    pods: int
    waiting: int
    proved: bool = False
    awaits_driver: bool = False
    may_lag: bool = False
    more: bool = False  # on top of what a plan's earlier steps place

    def describe(self) -> str:
        share = f"{self.pods:,} more" if self.more else f"{self.pods:,} of {self.waiting:,}"
        if self.awaits_driver:
            return f"would place {share}, once the storage driver has made the volume"
        if self.may_lag:
            return f"would place {share}, but the scheduler can take 5 min to see that an old pod has gone"
        return f"places {share} in simulation" if self.proved else f"would place {share}"


class LeavesPending(Evidence, frozen=True):
    pods: int

    def describe(self) -> str:
        return f"leaves {self.pods:,} Pending in simulation"


class RolloutWouldStall(Evidence, frozen=True):
    kind: FixKind
    pending: int

    def describe(self) -> str:
        stall = (
            f"old pods stay until new ones run, so the rollout would stall with {count(self.pending, 'pod')} Pending"
        )
        return f"{_TEMPTING[self.kind]} would not help: {stall}."


def unverified(case: Case, candidate: Candidate, caveat: str = "") -> Fix:
    commands = tuple(kubectl(case.snapshot.site, *words) for change in candidate.changes if (words := change.kubectl()))
    notes = tuple(filter(None, (*_notes(candidate), caveat)))
    targets = tuple(change.target for change in candidate.changes)
    edits = (change for change in candidate.changes if isinstance(change, WorkloadChange))
    effects = tuple(dict.fromkeys(effect for change in edits for effect in effects_of(change, case.snapshot)))
    shown = () if _operator(candidate) else commands
    return Fix(candidate.kind, candidate.action, shown, notes=notes, targets=targets, effects=effects)


def verified(case: Case, candidate: Candidate, trial: FixTrial) -> Fix:
    fix = _with_prediction(case, candidate, trial)
    if not trial.evicts:
        return fix
    button = fix.button and replace(fix.button, tier=Tier.CONFIRM, warning=sentences(fix.button.warning, _EVICTS))
    return replace(fix, effects=(trial.evicts, *fix.effects), button=button)


def _with_prediction(case: Case, candidate: Candidate, trial: FixTrial) -> Fix:
    if blind := sorted({*trial.unseen, *unseen(case.snapshot, _kinds_for_safety(case, candidate))}):
        from_dump = any(case.snapshot.gaps[kind] is Gap.MISSING for kind in blind)
        remedy = " `pendingbot snapshot` saves all that is needed." if from_dump else ""
        names = listed((kind.resource for kind in blind), 6)
        return unverified(case, candidate, f"Not verified: we could not see {names}.{remedy}")
    fix, short = unverified(case, candidate), trial.before.short
    if not fix.commands:
        return replace(fix, prediction=Places(trial.clears, short))
    if trial.awaits_driver or trial.may_lag:
        return replace(fix, prediction=Places(trial.clears, short, False, trial.awaits_driver, trial.may_lag))
    fewer = candidate.kind is FixKind.FEWER_REPLICAS
    prediction = LeavesPending(trial.after.short) if fewer else Places(trial.clears, short, proved=True)
    return replace(fix, prediction=prediction, clears=trial.clears, button=candidate.button)


def _kinds_for_safety(case: Case, candidate: Candidate) -> Iterator[Kind]:
    """Kinds that the simulation does not read, but that could show the fix to be needless or harmful."""
    if candidate.kind is FixKind.SHRINK_NEIGHBOUR or (
        candidate.kind is FixKind.SET_REQUESTS and case.owner and case.owner.serving
    ):
        yield Kind.POD_METRICS  # a cut must not go below what running pods use
    if case.classification.outlook is Outlook.NEEDS_ROOM and case.snapshot.gaps.get(Kind.EVENT) is Gap.FORBIDDEN:
        yield Kind.EVENT  # an autoscaler's events may say that a node is on its way


def _operator(candidate: Candidate) -> OwnerRef | None:
    """The object whose operator would at once undo the candidate's edit."""
    edited = (change.owner for change in candidate.changes if isinstance(change, WorkloadChange))
    return next((owner.controller for owner in edited if owner.controller), None)


def stall_warning(case: Case, candidate: Candidate, trial: FixTrial, verifier: FixVerifier) -> Evidence | None:
    """A warning against a tempting fix whose rollout would stall, if that is proved."""
    tempting = candidate.kind in _TEMPTING and rolls(case, candidate) and trial.before.ready and trial.after.pending
    return (
        RolloutWouldStall(candidate.kind, trial.after.pending)
        if tempting and verifier.never_helps(candidate.changes)
        else None
    )


def _notes(candidate: Candidate) -> tuple[str, ...]:
    operator = _operator(candidate)
    return (
        f"Make the change in {operator.kind} {operator.name}, whose operator undoes other edits." if operator else "",
        candidate.note,
    )
