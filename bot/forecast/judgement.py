"""The verdict: from the proofs if they settle it, and otherwise from trials in varied orders."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from bot.forecast import doubts
from bot.forecast.doubts import Doubt, TooLarge
from bot.forecast.garbage_collection import no_full_collection
from bot.forecast.proofs.prove import Proof, prove
from bot.forecast.scenario import Scenario
from bot.forecast.trials import Trial, TrialRunner
from bot.forecast.worst_orders import worst_orders
from bot.model.forecast import Basis, PoolUpgrade, Verdict
from bot.model.kinds import Kind, Ref
from bot.simulation.budget import Budget

MAX_TRIALS, MIN_TRIALS = 120, 3
# No trial starts once this much is spent: among the first MIN_TRIALS, and after them.
MIN_TRIALS_BUDGET, MORE_TRIALS_BUDGET = 1_500_000, 400_000
MANY_PODS = 2_000  # from here on, workloads that are proved safe are left out of the trials
TOO_MANY_PODS = 100_000  # for one trial
_PROVING = 0.3  # its share of the progress


class Judgement(Struct, frozen=True, kw_only=True):
    scenario: Scenario
    verdict: Verdict
    basis: Basis
    proof: Proof
    trials: Sequence[Trial] = ()
    harmed: Mapping[Ref, bool]  # each workload that may come to harm, and whether it does in every order
    doubts: Sequence[Doubt] = ()
    unseen: Sequence[Kind] = ()


def judge(
    scenario: Scenario,
    budget: Budget,
    advance: Callable[[float], None] = lambda share: None,
    most: int = MAX_TRIALS,
    *,
    quick: bool = False,
) -> Judgement:
    """`advance` is told the share of the work that is done. A `quick` judgement stops soon after it finds harm."""
    with no_full_collection():
        proof = prove(scenario, lambda share: advance(share * _PROVING))
    trials = [] if proof.safe else _trials(scenario, proof, budget, advance, most, quick)
    finished = [each for each in trials if each.at_rest]
    complete = proof.safe or bool(finished)
    if not complete and proof.harmed and scenario.nodes:
        finished = [TrialRunner(scenario, proof.held_on, proof.harmed).play(0, Budget(MORE_TRIALS_BUDGET))]
    trials = finished or trials
    consulted = proof.consulted.union(*(each.consulted for each in trials))
    found, unseen = doubts.of_kinds(scenario, consulted)
    found += doubts.of_disks(scenario)
    found += dict.fromkeys(doubt for each in trials for doubt in doubts.of_trial(each, scenario))
    found += [] if complete else [Doubt(TooLarge(), could_spare=False)]
    in_doubt = {each.workload for each in found if each.could_spare}
    unmodelled = {each.workload for each in found if not each.is_modelled}

    def sure(trial: Trial) -> set[Ref]:
        held = {ref for ref, each in trial.census.blockages.items() if not each.denial.culprits}
        return set() if None in in_doubt else (trial.harmed - in_doubt) | held

    named = {ref for each in trials for ref in (each.harmed - unmodelled) | each.census.blockages.keys()} | proof.harmed
    has_usual_order = any(each.seed == 0 for each in finished)  # harm in a worst order alone is not certain
    always = set.intersection(*map(sure, finished)) if has_usual_order else set()
    if isinstance(scenario.operation, PoolUpgrade):
        blocking = proof.harmed.union(*(each.census.blockages for each in trials))
        if any(each.census.blockages for each in trials) and not blocking <= always:
            always = set()  # whichever blocks first ends the upgrade, and spares the others
        elif max(scenario.operation.surge, 1) < len(scenario.nodes):  # it may begin at any node that blocks it
            always = {ref for ref in always if proof.held_on <= _nodes_of(ref, scenario)}
    elif None not in in_doubt:
        always |= proof.harmed - in_doubt
    proved = proof.unsafe and not (None in in_doubt or (proof.harmed or proof.undecided) & in_doubt)
    if proved and not named:
        named = set(proof.new_pods)
        always = named if len(named) == 1 else set()
    if proved or (has_usual_order and all(map(sure, finished))):
        verdict = Verdict.UNSAFE
    else:
        verdict = Verdict.UNKNOWN if found else Verdict.RISKY if named else Verdict.SAFE
    return Judgement(
        scenario=scenario,
        verdict=verdict,
        basis=Basis.PROOF if proved or proof.safe else Basis.SIMULATION,
        proof=proof,
        trials=trials,
        harmed={ref: ref in always for ref in sorted(named)},
        doubts=found,
        unseen=unseen,
    )


def _nodes_of(workload: Ref, scenario: Scenario) -> set[str]:
    return {pod.spec.node_name for pod in scenario.moving.get(workload, ())}


def _trials(
    scenario: Scenario, proof: Proof, budget: Budget, advance: Callable[[float], None], most: int, quick: bool
) -> list[Trial]:
    pods, start = sum(proof.new_pods.values()), budget.left
    if pods > TOO_MANY_PODS:
        return []

    def tick() -> None:
        advance(_PROVING + (1 - _PROVING) * (1 - budget.left / max(start, 1)))

    only = proof.harmed if scenario.nodes and pods > MANY_PODS and not proof.undecided else None
    runner = TrialRunner(scenario, proof.held_on, only, tick=tick, worst_orders=worst_orders(scenario, proof.undecided))
    trials: list[Trial] = []
    # A large operation may get only one trial, so that is a worst order. Harm there shows nothing of the usual ones.
    worst_first = pods > MANY_PODS and runner.worst_orders and not proof.unsafe
    for done, seed in enumerate((1, 0, *range(2, most)) if worst_first else range(most)):
        spent, harmed = start - budget.left, any(each.harmed for each in trials)
        enough = MORE_TRIALS_BUDGET if done >= MIN_TRIALS else MIN_TRIALS_BUDGET
        if done and (budget.left < spent / done or spent > enough) and not (harmed and seed == 0):
            break
        if quick and done >= 2 * MIN_TRIALS and harmed:
            break
        trials.append(runner.play(seed, budget))
    return trials
