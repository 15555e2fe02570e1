"""A forecast in words, as every renderer shows it. Here a channel's scope is applied."""

from collections.abc import Sequence

from bot.model.evidence import described
from bot.model.forecast import (
    WORST_FIRST,
    Apply,
    Basis,
    Drain,
    Forecast,
    Harm,
    Loss,
    Operation,
    PoolUpgrade,
    Precaution,
    Problem,
    Scale,
    Verdict,
)
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.sentences import Scope, everything, in_scope, listed_texts, mention, show
from bot.model.words import capital, count, listed, sentences
from bot.model.workloads import Workload
from bot.render.text import line
from bot.render.wording import fix_summary, prose

MARKS = {Verdict.SAFE: "🟢", Verdict.UNSAFE: "🔴", Verdict.RISKY: "🟠", Verdict.UNKNOWN: "⚪"}
_AFTERWARDS = {
    Verdict.SAFE: "Then it is safe.",
    Verdict.RISKY: "Then it still depends on the order of events.",
    Verdict.UNSAFE: "Then it is still not safe.",
    Verdict.UNKNOWN: "Whether it is then safe is not known.",
}


def worst_first(forecasts: Sequence[Forecast]) -> list[Forecast]:
    return sorted(forecasts, key=lambda each: (WORST_FIRST.index(each.verdict), -len(each.problems)))


def subject(operation: Operation, scope: Scope = everything) -> str:
    """Such as "draining node-1"."""
    match operation:
        case Scale(workload, replicas):
            return f"scaling {show(mention(workload), scope)} to {replicas:,}"
        case Apply(objects):
            names = [mention(each.ref) for each in objects if isinstance(each, Workload | Pod)]
            what = show(listed_texts(names), scope) if len(names) <= 2 else count(len(names), "workload")
            return f"applying {what or 'the manifest'}"
    verb = {Drain: "draining", PoolUpgrade: "upgrading", Loss: "losing"}[type(operation)]
    number = count(len(operation.nodes), "node")
    if operation.name and operation.nodes and operation.nodes != (operation.name,):
        return f"{verb} {line(operation.name, 120)} ({number})"
    return f"{verb} {line(operation.name or (listed(operation.nodes) if len(operation.nodes) <= 2 else number), 200)}"


def conclusion(forecast: Forecast, scope: Scope = everything) -> str:
    """Such as "Draining node-1 is not safe: 2 workloads would be hurt"."""
    doing, hurt = subject(forecast.operation, scope), {each.workload for each in forecast.problems}
    certain = {each.workload for each in forecast.problems if each.certain}
    match forecast.verdict:
        case Verdict.SAFE if forecast.basis is Basis.SIMULATION:
            tried = f"all {forecast.orders:,} simulated orders" if forecast.orders > 1 else "the one simulated order"
            return f"{capital(doing)} is safe in {tried} of events"
        case Verdict.SAFE:
            return f"{capital(doing)} is safe"
        case Verdict.UNKNOWN:
            return f"Cannot tell whether {doing} is safe"
        case Verdict.RISKY:
            return f"{capital(doing)} is risky: {count(len(hurt), 'workload') if hurt else 'a workload'} may be hurt"
    if not certain:
        return f"{capital(doing)} is not safe: at least one of {count(len(hurt), 'workload')} would be hurt"
    more = f", and {len(hurt - certain):,} more may be" if hurt - certain else ""
    return f"{capital(doing)} is not safe: {count(len(certain), 'workload')} would be hurt{more}"


def title(forecast: Forecast, scope: Scope = everything) -> str:
    return f"{MARKS[forecast.verdict]} {line(conclusion(forecast, scope), 500)}{cluster_of(forecast)}"


def cluster_of(forecast: Forecast) -> str:
    return f" ({line(forecast.cluster, 100)})" if forecast.cluster else ""


def problem_line(problem: Problem, scope: Scope = everything) -> str:
    said = prose(problem.headline, scope) or _in_short(problem)
    return f"{_workload(problem.workload, scope)}: {said}"


def _workload(ref: Ref, scope: Scope) -> str:
    return f"{'pod ' if ref.known is Kind.POD else ''}{show(mention(ref), scope)}"


def _in_short(problem: Problem) -> str:
    fate = {Harm.STRANDED: "wait", Harm.BLOCKED: "block the drain", Harm.LOST: "be lost"}[problem.kind]
    return f"{count(problem.pods, 'pod')} {'would' if problem.certain else 'may'} {fate}."


def visible_problems(forecast: Forecast, scope: Scope) -> tuple[list[Problem], int]:
    """Those that the reader may see, and the number of other workloads."""
    shown = [each for each in forecast.problems if in_scope([each.workload], scope)]
    return shown, len({each.workload for each in forecast.problems} - {each.workload for each in shown})


def reasons(forecast: Forecast, scope: Scope = everything) -> list[str]:
    return list(dict.fromkeys(described(forecast.reasons, scope)))


def notes(forecast: Forecast, scope: Scope = everything) -> list[str]:
    return list(dict.fromkeys(described(forecast.notes, scope)))


def assumptions(forecast: Forecast, scope: Scope = everything) -> list[str]:
    assumed = list(dict.fromkeys(described(forecast.assumptions, scope)))
    if forecast.verdict is Verdict.UNKNOWN:
        return assumed
    if forecast.basis is Basis.PROOF:
        return [*assumed, "The verdict rests on a proof that holds for every order of events."]
    return [
        *assumed,
        f"The verdict rests on the simulation of {count(forecast.orders, 'order')} of events, not on a proof.",
    ]


def precaution_summary(precaution: Precaution, scope: Scope = everything) -> str:
    summary = fix_summary(precaution.fix, scope)
    if precaution.fix.prediction or not in_scope(precaution.fix.targets, scope):
        return summary
    return sentences(summary, _AFTERWARDS[precaution.verdict])


def commands(precaution: Precaution) -> tuple[str, ...]:
    return (*precaution.fix.commands, *precaution.then_run)


def summary(forecast: Forecast) -> str:
    """Its conclusion and the main evidence, as one text."""
    problems = map(problem_line, forecast.problems[:3])
    return sentences(f"{conclusion(forecast)}.", *reasons(forecast), *problems, *notes(forecast))


def overview_title(forecasts: Sequence[Forecast]) -> str:
    """For several forecasts of one kind."""
    worst = worst_first(forecasts)[0]
    alike = sum(each.verdict is worst.verdict for each in forecasts)
    states = {Verdict.UNSAFE: "not safe", Verdict.RISKY: "risky", Verdict.UNKNOWN: "unknown", Verdict.SAFE: "safe"}
    number = f"All {alike}" if alike == len(forecasts) else f"{alike} of {len(forecasts)}"
    state = f"{'is' if alike == 1 else 'are'} {states[worst.verdict]}"
    return f"{MARKS[worst.verdict]} {number} cases {state}{cluster_of(worst)}"
