"""Tries changes for several workloads in one simulation, within one card's budget."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from random import Random

from msgspec import field
from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.caveats import why_unverifiable
from bot.diagnosis.incident import CasesOf
from bot.diagnosis.links.refusals.quota import QuotaTooSmall
from bot.fixes.evictions import evictions_in, worst_of
from bot.fixes.verify import CARD_BUDGET, TRIAL_BUDGET, FixTrial, remember_replay_of
from bot.model.cause import Cause, Outlook
from bot.model.kinds import Ref
from bot.model.quantity import CPU, MEMORY
from bot.model.snapshot import Snapshot
from bot.scheduling.devices.demand import requests_of_any_node
from bot.simulation.budget import Budget
from bot.simulation.changes import Change
from bot.simulation.controllers.base import Replicas
from bot.simulation.policy import ROOMIEST, Policy, policies_for
from bot.simulation.run import Follow, SimulationResult, replicas_now, run

_ALWAYS_TRIED = 3  # further runs are made while they are cheap


class JointTrial(FixTrial, frozen=True):
    """`before` and `after` are sums. Who gets scarce room differs between runs, so each workload has a range."""

    least_short: Mapping[Ref, int] = field(default_factory=dict)
    most_short: Mapping[Ref, int] = field(default_factory=dict)


def waits_for_node(case: Case) -> bool:
    return bool(case.pods) and not case.pod.spec.node_name


def countable(examined: CasesOf) -> list[Case]:
    """The cases that can be simulated. Workloads are counted whole, so one case in doubt excludes its workload."""
    return [
        case
        for own in examined.values()
        if not any(map(_in_doubt, own))
        for case in own
        if (waits_for_node(case) or not case.pods) and case.classification.outlook is not Outlook.CLEARING
    ]


def _in_doubt(case: Case) -> bool:
    if not case.pods:  # of all that can refuse a pod, only a quota is simulated
        return not (isinstance(root := case.chain.root, QuotaTooSmall) and root.need.modelled)
    return waits_for_node(case) and (case.cause is Cause.SCHEDULING_GATE or why_unverifiable(case) is not None)


class JointVerifier:
    def __init__(self, cases: Sequence[Case], snapshot: Snapshot) -> None:
        self.cases, self.snapshot = cases, snapshot
        self.before = {case.workload: replicas_now(case.workload, snapshot) for case in cases}
        self.short = sum(each.short for each in self.before.values())
        self.ran_out = False  # whether the budget ended any trial
        # Trials with no other pod in the way are a last resort, so the others must not use up their share.
        whole = Budget(CARD_BUDGET)
        self._budgets = {True: whole.part(CARD_BUDGET * 3 // 4), False: whole}
        sizes = {case.workload: _size(case) for case in cases if case.pods}
        # The order does not depend on the caller's, so that a plan and the check at its click agree.
        self._smallest_first = sorted(self.before, key=lambda ref: (sizes.get(ref, (0, 0)), ref))
        if cases:
            remember_replay_of(cases[0])

    @property
    def strictest(self) -> Case:
        """A case that needs room asks for the most kinds to have been read."""
        return max(self.cases, key=lambda case: case.classification.outlook is Outlook.NEEDS_ROOM)

    def worst(self, changes: Sequence[Change], *, at_least: int = 1, competing: bool = True) -> JointTrial:
        """It stops at the first run in which they clear fewer than `at_least`."""
        budget, trials = self._budgets[competing].part(TRIAL_BUDGET), []
        for number, (policy, order) in enumerate(self._runs(), 1):
            left, actors = budget.left, (*map(Follow, order), *changes)
            result = run(self.snapshot, actors, replace(policy, others_compete=competing), budget)
            self.ran_out |= not result.at_rest
            trials.append(trial := self._trial(result))
            enough = number >= _ALWAYS_TRIED and (not result.had_choice or left - budget.left > TRIAL_BUDGET // 50)
            if enough or not trial.finished or trial.clears < at_least:
                break
        return replace(
            min(trials, key=lambda trial: (trial.finished, trial.clears)),
            awaits_driver=any(trial.awaits_driver for trial in trials),
            may_lag=any(trial.may_lag for trial in trials),
            evicts=worst_of(trial.evicts for trial in trials),
            least_short={ref: min(trial.least_short[ref] for trial in trials) for ref in self.before},
            most_short={ref: max(trial.most_short[ref] for trial in trials) for ref in self.before},
        )

    def helps(self, trial: FixTrial) -> bool:
        """Whether it leaves fewer pods short than a run with no change does."""
        return trial.clears > 0 and trial.after.short < self._baseline.after.short

    @cached_property
    def _baseline(self) -> FixTrial:
        actors = list(map(Follow, self._smallest_first))
        return self._trial(run(self.snapshot, actors, ROOMIEST, Budget(TRIAL_BUDGET)))

    def _runs(self) -> Iterator[tuple[Policy, Sequence[Ref]]]:
        """Small pods first leave no node for a large one, and large pods first leave room for fewest."""
        order, (roomiest, tightest, *by_lot) = self._smallest_first, policies_for(self.snapshot)
        yield from ((roomiest, order), (tightest, order[::-1]), (roomiest, order[::-1]), (tightest, order))
        for seed, policy in enumerate(by_lot):
            yield policy, Random(seed).sample(order, len(order))

    def _trial(self, result: SimulationResult) -> JointTrial:
        after = {ref: result.replicas.get(ref, before) for ref, before in self.before.items()}
        short = {ref: each.short for ref, each in after.items()}
        return JointTrial(
            before=_sum(self.before),
            after=_sum(after),
            finished=result.at_rest and result.unknown.isdisjoint(after),
            unseen=tuple(result.unseen),
            harms=any(each.ready < min(self.before[ref].ready, each.wanted) for ref, each in after.items()),
            awaits_driver=not result.awaiting_driver.isdisjoint(after),
            may_lag=not result.may_lag.isdisjoint(after),
            evicts=evictions_in(result, self.snapshot, ()),
            least_short=short,
            most_short=short,
        )


def _size(case: Case) -> tuple[int, int]:
    asked = requests_of_any_node(case.pod, case.snapshot)
    return asked.get(CPU, 0), asked.get(MEMORY, 0)


def _sum(replicas: Mapping[Ref, Replicas]) -> Replicas:
    rows = [(each.wanted, each.ready, each.pending, each.missing) for each in replicas.values()]
    return Replicas(*map(sum, zip(*rows, strict=True)))
