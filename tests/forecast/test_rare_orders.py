"""Harm that comes only if one pod is placed after all of many others, which few random orders show."""

import pytest

from bot.forecast import judgement
from bot.forecast.forecast import forecast
from bot.forecast.trials import TrialRunner
from bot.model.forecast import Apply, Drain, Loss
from bot.render.forecast_wording import conclusion
from bot.simulation.budget import Budget
from tests.builders import HOST, cluster, deployment, node, spec

MANY = 90
# The small pods go to n2, the emptiest, and only all of them together leave it with less than 1 CPU.
NODES = [node("n1", "64"), node("n2", "4", used="305m"), node("n3", "4", used="3200m")]
HARD = {"large": spec("1"), "pinned": spec("1", nodeSelector={HOST: "n2"})}


def workloads(hard, **where):
    small = [
        deployment(spec("30m", asks={"memory": "1Mi"}), key=f"team-{number}/small", **where) for number in range(MANY)
    ]
    return [*small, deployment(hard, key="shop/hard", **where)]


@pytest.mark.parametrize("operation", [Drain(("n1",)), Loss(("n1",))], ids=["drain", "loss"])
@pytest.mark.parametrize("hard", HARD.values(), ids=list(HARD))
def test_the_pod_that_is_hardest_to_place_also_moves_last(operation, hard):
    found = forecast(cluster(NODES, workloads(hard, pending=0, on=["n1"])), operation)

    assert (found.verdict, [each.workload.name for each in found.problems]) == ("risky", ["hard"])


def test_an_operation_with_work_for_one_trial_gets_the_worst_order_and_then_a_usual_one(monkeypatch):
    monkeypatch.setattr(judgement, "MANY_PODS", MANY)
    monkeypatch.setattr(judgement, "MIN_TRIALS_BUDGET", 1)

    found = forecast(cluster(NODES, workloads(HARD["large"], pending=0, on=["n1"])), Loss(("n1",)))

    assert (found.verdict, found.orders) == ("risky", 2)


def test_harm_in_a_worst_order_is_not_certain_if_the_usual_order_was_cut_short(monkeypatch):
    monkeypatch.setattr(judgement, "MANY_PODS", MANY)
    play = TrialRunner.play

    def play_only_the_worst(runner, seed, budget):
        return play(runner, seed, budget if seed == 1 else Budget(0))

    monkeypatch.setattr(TrialRunner, "play", play_only_the_worst)
    monkeypatch.setattr(judgement, "MIN_TRIALS_BUDGET", 1)

    found = forecast(cluster(NODES, workloads(HARD["large"], pending=0, on=["n1"])), Loss(("n1",)))

    assert (found.verdict, [each.certain for each in found.problems]) == ("risky", [False])


def test_the_workload_that_is_hardest_to_place_is_also_applied_last():
    found = forecast(cluster(NODES[1:]), Apply(tuple(each[0] for each in workloads(HARD["large"], pending=1))))

    assert (found.verdict, [each.workload.name for each in found.problems]) == ("risky", ["hard"])


def test_a_safe_that_is_not_proved_says_how_much_was_tried():
    def said(hard):
        return conclusion(forecast(cluster(NODES, deployment(hard, pending=0, on=["n1"])), Drain(("n1",))))

    assert said(spec()) == "Draining n1 is safe"
    assert said(spec(port=80)) == "Draining n1 is safe in all 120 simulated orders of events"
