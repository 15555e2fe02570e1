"""A budget ends a run at the same step whatever was computed before, and the result says that it did."""

import pytest

from bot.explain.diagnose import explain
from bot.fixes import verify
from bot.fixes.rules import add_nodes
from bot.model.diagnosis import Question
from bot.simulation.budget import Budget
from bot.simulation.node_template import NodeTemplate
from bot.simulation.policy import ROOMIEST
from bot.simulation.run import Follow, run
from bot.simulation.scale_up import plan_scale_up
from tests.answers import card, fix_of, text
from tests.builders import cluster, deployment, node, pod, spec
from tests.simulation.runs import AMPLE, WEB, uncordon

THINGS = [
    *(node(f"n{number}", used="4") for number in range(20)),
    node("spare", "16", cordoned=60),
    deployment(pending=12),
    deployment(spec("2"), key="shop/api", pending=3),
]


def uncordoned(snapshot, units):
    budget = Budget(units)
    result = run(snapshot, [Follow(WEB), uncordon("spare")(snapshot, WEB)], ROOMIEST, budget)
    return result.at_rest, result.bindings, budget.left


@pytest.mark.parametrize("units", [0, 60, 200, 400, AMPLE])
def test_filled_caches_change_nothing(units):
    warm = cluster(THINGS)
    explain(warm, Question(namespace="shop"))

    assert uncordoned(warm, units) == uncordoned(cluster(THINGS), units)


def test_a_run_is_at_rest_only_if_the_budget_covers_it():
    cost = AMPLE - uncordoned(cluster(THINGS), AMPLE)[2]

    assert [uncordoned(cluster(THINGS), units)[0] for units in (cost - 1, cost)] == [False, True]


def test_a_part_is_spent_in_the_whole_and_is_no_more_than_is_left():
    whole = Budget(10)
    whole.part(8).spend(7)

    assert whole.part(8).left == 3


def test_a_card_that_is_cut_short_says_so_and_claims_nothing(monkeypatch):
    monkeypatch.setattr(verify, "CARD_BUDGET", 50)

    diagnosis = card(node("n1", cordoned=60), deployment(pending=4))

    assert not any(fix.clears or fix.button for fix in diagnosis.fixes)
    assert any("too large to try every fix" in str(warning.describe()) for warning in diagnosis.warnings)


def test_a_count_of_nodes_that_is_cut_short_says_so_and_claims_nothing(monkeypatch):
    monkeypatch.setattr(add_nodes, "BUDGET", 500)

    diagnosis = card(node("n1", used="4"), deployment(pending=40))

    assert fix_of(diagnosis, "add-nodes").would_clear is None
    assert "The count stopped there" in text(diagnosis)


def test_nodes_that_suffice_only_if_they_come_one_by_one_are_never_proved():
    # One by one, the two small pods share a node. All at once, they take one each, and the large pod fits on neither.
    pods = [pod("a", "2"), pod("b", "2"), pod("c", "4")]
    snapshot = cluster(node("n1", used="4"), pods)

    for units in range(100, 2000, 50):
        plan = plan_scale_up([each.ref for each in pods], (NodeTemplate("n1"),), 0, snapshot, units)
        assert not plan.proved or plan.nodes.total() == 3 or any(plan.short.values())
    assert plan.proved


def test_a_volume_that_no_filter_reads_costs_nothing():
    def outcome(**more):
        web = deployment(spec(**more), pending=12)
        return uncordoned(cluster(*THINGS[:-2], web), AMPLE)

    assert outcome(volumes=[{"name": "config", "configMap": {"name": "web"}}]) == outcome()
