"""From an operation to its forecast."""

from collections.abc import Callable

from bot.forecast.advice import advice_on
from bot.forecast.judgement import judge
from bot.forecast.notes import DependsOnOrder, assumptions_of, notes_on
from bot.forecast.plan import proved_plan
from bot.forecast.problems import problems_of
from bot.forecast.scenario import scenario_of
from bot.model.forecast import Forecast, Operation, Verdict
from bot.model.snapshot import Snapshot
from bot.simulation.budget import Budget
from bot.simulation.under_way import once_settled

ReportProgress = Callable[[int, int], None]  # how much is done, and of how much

BUDGET, PLAN_BUDGET = 12_000_000, 4_000_000
_WHOLE, _JUDGING = 100, 80


def forecast(snapshot: Snapshot, operation: Operation, progress: ReportProgress | None = None) -> Forecast:
    """Refuses an operation on a node or a workload that is not there."""
    done = 0

    def advance(to: int) -> None:
        nonlocal done
        if progress and to > done:
            progress(done := to, _WHOLE)

    before = once_settled(snapshot)
    found = judge(scenario_of(before, operation), Budget(BUDGET), lambda share: advance(int(min(share, 1) * _JUDGING)))
    advance(_JUDGING)
    reasons = list(dict.fromkeys(each.why for each in found.doubts))
    if found.verdict is Verdict.RISKY:
        reasons.append(DependsOnOrder(sum(bool(each.harmed) for each in found.trials), len(found.trials)))
    problems, plan = problems_of(found), proved_plan(found, before, Budget(PLAN_BUDGET))
    advice = () if plan and plan.verdict is Verdict.SAFE else advice_on([p for p in problems if p.certain or not plan])
    answer = Forecast(
        cluster=snapshot.site.cluster,
        operation=operation,
        verdict=found.verdict,
        basis=found.basis,
        orders=sum(each.at_rest for each in found.trials),
        problems=problems,
        reasons=tuple(reasons),
        notes=tuple(notes_on(found)),
        precautions=(plan, *advice) if plan else advice,
        assumptions=tuple(assumptions_of(found)),
        unseen=tuple(kind.resource for kind in found.unseen),
    )
    advance(_WHOLE)
    return answer
