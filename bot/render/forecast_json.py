"""The JSON of `forecast -o json`. Scripts depend on it: add keys, but never change one."""

import json
from collections.abc import Sequence
from typing import Any

from bot.model.evidence import described
from bot.model.forecast import Apply, Drain, Forecast, Loss, Operation, PoolUpgrade, Precaution, Problem, Scale
from bot.render import forecast_wording as wording
from bot.render.json_report import SCHEMA_VERSION

_KINDS = {Drain: "drain", PoolUpgrade: "upgrade", Loss: "loss", Apply: "apply", Scale: "scale"}


def forecast_report(forecasts: Sequence[Forecast], each: bool = False) -> str:
    """`forecast` is the worst. With `each`, `forecasts` has them all."""
    document = {"schemaVersion": SCHEMA_VERSION, "forecast": _forecast(wording.worst_first(forecasts)[0])}
    return json.dumps(document | ({"forecasts": [_forecast(one) for one in forecasts]} if each else {}))


def _forecast(forecast: Forecast) -> dict[str, Any]:
    return {
        "cluster": forecast.cluster,
        "operation": {"kind": _KINDS[type(forecast.operation)]} | _operation(forecast.operation),
        "verdict": forecast.verdict,
        "basis": forecast.basis,
        "orders": forecast.orders,
        "summary": wording.summary(forecast),
        "reasons": wording.reasons(forecast),
        "notes": wording.notes(forecast),
        "unseen": forecast.unseen,
        "assumptions": described(forecast.assumptions),
        "problems": [_problem(problem) for problem in forecast.problems],
        "fixes": [_fix(precaution) for precaution in forecast.precautions],
    }


def _operation(operation: Operation) -> dict[str, Any]:
    match operation:
        case Scale(workload, replicas):
            return {"namespace": workload.namespace, "workload": str(workload), "replicas": replicas}
        case Apply(objects):
            return {"objects": [{"namespace": each.namespace, "object": str(each.ref)} for each in objects]}
    return {"name": operation.name or None, "nodes": operation.nodes}


def _problem(problem: Problem) -> dict[str, Any]:
    return {
        "kind": problem.kind,
        "namespace": problem.workload.namespace,
        "workload": str(problem.workload),
        "pods": problem.pods,
        "certain": problem.certain,
        "cause": problem.cause and problem.cause.public,
        "budget": problem.budget.name if problem.budget else None,
        "nodes": problem.nodes,
        "summary": " ".join((wording.problem_line(problem), *described(problem.details))),
    }


def _fix(precaution: Precaution) -> dict[str, Any]:
    fix = precaution.fix
    return {
        "kind": fix.kind,
        "summary": wording.precaution_summary(precaution),
        "verdict": precaution.verdict,
        "addNodes": [{"like": each.like, "count": each.count} for each in fix.add_nodes],
        "commands": fix.commands,
        "thenRun": precaution.then_run,
        "effects": described(fix.effects),
    }
