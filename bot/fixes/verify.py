"""Tries changes for one workload in the simulation, within one card's budget."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.fixes.evictions import Evicts, evictions_in, worst_of
from bot.inventory.owners import pods_of
from bot.model.kinds import Kind, Ref
from bot.model.workloads import Deployment
from bot.simulation.budget import Budget
from bot.simulation.changes import Change, WorkloadChange
from bot.simulation.controllers.base import Replicas
from bot.simulation.feasible_nodes import Replayed, remember_replay
from bot.simulation.policy import ROOMIEST, policies_for
from bot.simulation.run import Follow, SimulationResult, replicas_now, run

CARD_BUDGET = 220_000  # with that of added nodes, a little over one CPU second
TRIAL_BUDGET = CARD_BUDGET // 2


class FixTrial(Struct, frozen=True):
    """What some changes do, under the policy that is worst for them."""

    before: Replicas
    after: Replicas
    finished: bool = True  # False if the budget ran out, or a controller's reaction is unknown
    unseen: tuple[Kind, ...] = ()
    harms: bool = False  # it leaves this workload, or another that it changes, with fewer pods serving
    awaits_driver: bool = False
    may_lag: bool = False
    evicts: Evicts | None = None  # under the policy that is worst for other workloads

    @property
    def clears(self) -> int:
        return self.before.short - self.after.short if self.finished and not self.harms else 0


def remember_replay_of(case: Case) -> None:
    """Spares the simulation a pass over the nodes that the diagnosis has made."""
    if (analysis := case.classification.analysis) and not analysis.replay.nominated:
        replayed = Replayed(analysis.pod, analysis.locally_open, analysis.short_of_room)
        remember_replay(replayed, case.snapshot)


class FixVerifier:
    def __init__(self, case: Case) -> None:
        self._case, self._snapshot = case, case.snapshot
        self._budget = Budget(CARD_BUDGET)
        remember_replay_of(case)
        self.pods = pods_of(case.workload, case.snapshot)
        self.waiting = [pod for pod in self.pods if pod.pending and not pod.spec.node_name]
        self.before = replicas_now(case.workload, case.snapshot)
        self.ran_out = False  # whether the budget ended any trial

    def worst(self, changes: Sequence[Change], *, at_least: int = 1, competing: bool = True) -> FixTrial:
        """It stops at the first policy under which they clear fewer than `at_least`."""
        trials = []
        for trial in self._trials(changes, competing):
            trials.append(trial)
            if trial.clears < at_least:
                break
        worst = min(trials, key=lambda trial: (trial.clears, not trial.may_lag))
        return replace(worst, evicts=worst_of(trial.evicts for trial in trials))

    def never_helps(self, changes: Sequence[Change]) -> bool:
        """Whether every policy shows that, with no other pod in the way."""
        trials = self._trials(changes, competing=False)
        return all(trial.finished and not trial.unseen and trial.after.short >= self.before.short for trial in trials)

    def helps(self, trial: FixTrial) -> bool:
        """Whether it leaves fewer pods short than a run with no change does."""
        return trial.clears > 0 and trial.after.short < self._baseline.after.short

    @cached_property
    def _baseline(self) -> FixTrial:
        """It has a budget of its own, so that it is the same however many trials came before."""
        return self._trial((), run(self._snapshot, [Follow(self._case.workload)], ROOMIEST, Budget(TRIAL_BUDGET // 2)))

    def _trials(self, changes: Sequence[Change], competing: bool) -> Iterator[FixTrial]:
        budget, actors = self._budget.part(TRIAL_BUDGET), (Follow(self._case.workload), *changes)
        if competing and self._others(changes):
            # Not followed, our pods compete: they take the room that a neighbour's old pod leaves, before its new one.
            result = run(self._snapshot, changes, ROOMIEST, budget)
            self.ran_out |= not result.at_rest
            if (trial := self._trial(changes, result)).harms or not result.at_rest:
                yield trial
                return
        for number, policy in enumerate(policies_for(self._snapshot)):
            before = budget.left
            result = run(self._snapshot, actors, replace(policy, others_compete=competing), budget)
            self.ran_out |= not result.at_rest
            yield self._trial(changes, result)
            # The first two policies are opposites. Further ones are tried while they are cheap.
            if not result.at_rest or (number and (not result.had_choice or before - budget.left > TRIAL_BUDGET // 50)):
                return

    def _others(self, changes: Sequence[Change]) -> set[Ref]:
        return {change.target for change in changes if isinstance(change, WorkloadChange)} - {self._case.workload}

    def _trial(self, changes: Sequence[Change], result: SimulationResult) -> FixTrial:
        workload, owner = self._case.workload, self._case.owner
        after = result.replicas.get(workload, self.before)
        others = self._others(changes)
        harms = after.ready < min(self.before.ready, after.wanted)
        harms |= any(result.replicas[ref].short for ref in others & result.replicas.keys())
        # Only a rolling Deployment makes new pods while the old ones are still there to turn them away.
        overlaps = isinstance(owner, Deployment) and owner.spec.strategy.type != "Recreate"
        finished = result.at_rest and result.unknown.isdisjoint({workload, *others})
        waits_for_driver, may_lag = workload in result.awaiting_driver, overlaps and workload in result.may_lag
        evicts = evictions_in(result, self._snapshot, {workload})
        return FixTrial(self.before, after, finished, tuple(result.unseen), harms, waits_for_driver, may_lag, evicts)
