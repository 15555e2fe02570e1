"""Whom a pod that fits nowhere preempts."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from bot.model.disruption import BudgetSpec, BudgetStatus, DisruptionBudget
from bot.model.meta import Meta
from bot.model.pod import Pod
from bot.model.selectors import LabelSelector
from bot.simulation.policy import ROOMIEST, scored
from tests.builders import HOST, apart, deployment, node, pod, spec, term
from tests.simulation.runs import WEB, counts, simulate, uncordon

N1, N2 = node("n1"), node("n2")
VIP = pod("vip", "2", priority=100)


def running(name, cpu, on="n1", priority=0, year=2020, **more):
    made = pod(name, cpu, on=on, priority=priority, labels={"app": name}, **more)
    return replace(made, status=replace(made.status, start_time=datetime(year, 1, 1, tzinfo=UTC)))


def stopping(made):
    return replace(made, metadata=replace(made.metadata, deletion_timestamp=datetime(2020, 1, 1, tzinfo=UTC)))


def budget(app, allowed):
    return DisruptionBudget(
        Meta(app, "shop"), BudgetSpec(LabelSelector({"app": app})), BudgetStatus(disruptions_allowed=allowed)
    )


# name: (the cluster, vip's victims)
CASES = {
    "only as many as needed": ([N1, running("a", "2", priority=5), running("b", "2")], "b"),
    "the younger of equals": ([N1, running("a", "2", year=2021), running("b", "2")], "a"),
    "a small pod is put back": ([N1, running("a", "3", priority=5), running("b", "1")], "a"),
    "never an equal": ([N1, running("a", "4", priority=100)], ""),
    "nobody, if it would not do": ([N1, running("a", "3", priority=100), running("b", "1")], ""),
    "a budget spares its pod": ([N1, running("a", "2", priority=5), running("b", "2"), budget("b", 0)], "a"),
    "unless it allows one": ([N1, running("a", "2", priority=5), running("b", "2"), budget("b", 1)], "b"),
    "or there is no other way": ([N1, running("a", "4"), budget("a", 0)], "a"),
    "the node with no violation": ([N1, N2, running("a", "4"), running("b", "4", "n2", 50), budget("a", 0)], "b"),
    "then the lowest priority": ([N1, N2, running("a", "4", priority=5), running("b", "4", "n2")], "b"),
    "then the fewest": (
        [N1, N2, running("top", "2", priority=100), running("a", "1"), running("b", "1"), running("c", "4", "n2")],
        "c",
    ),
    "then the latest start": ([N1, N2, running("a", "4"), running("b", "4", "n2", year=2021)], "b"),
    "not behind a cordon": ([node("n1", cordoned=60), running("a", "4")], ""),
    "a pod that keeps it away": ([N1, running("a", "0", affinity=apart(term("vip", HOST))), running("b", "1")], "a"),
}


@pytest.mark.parametrize("policy", [ROOMIEST, scored(0)], ids=["roomiest", "scored"])
@pytest.mark.parametrize(("things", "victims"), CASES.values(), ids=list(CASES))
def test_victims(things, victims, policy):
    vip = replace(VIP, metadata=replace(VIP.metadata, labels={"app": "vip"}))

    result = simulate([things, untried(vip)], vip.ref, policy=policy)

    assert [(each.victim.name, each.preemptor.name) for each in result.preemptions] == [(v, "vip") for v in victims]
    assert (vip.key in result.bindings) == bool(victims)


@pytest.mark.parametrize("second_node", ["n1", "n2"])
@pytest.mark.parametrize(
    ("field", "seconds_apart", "victims"),
    [("start_time", 0, "ab"), ("start_time", 1, "b"), ("creation_timestamp", 2, "ab"), ("creation_timestamp", 10, "b")],
)
def test_seeds_differ_where_the_order_of_starts_is_not_known(second_node, field, seconds_apart, victims):
    def since(made, second):
        at = {field: datetime(2020, 1, 1, second=second, tzinfo=UTC)}
        if field == "start_time":
            return replace(made, status=replace(made.status, **at))
        return replace(made, metadata=replace(made.metadata, **at))

    nodes, cpu = ([N1], "2") if second_node == "n1" else ([N1, N2], "4")
    things = [*nodes, since(pod("a", cpu, on="n1"), 0), since(pod("b", cpu, on=second_node), seconds_apart)]

    runs = (simulate([things, untried(VIP)], VIP.ref, policy=scored(seed)) for seed in range(30))

    assert {each.victim.name for result in runs for each in result.preemptions} == set(victims)


def untried(made):
    return replace(made, status=replace(made.status, conditions=()))


def test_neither_a_pod_nor_a_policy_that_never_preempts_does():
    polite = untried(pod("vip", "2", priority=100, preemptionPolicy="Never"))
    things = [N1, running("a", "4")]

    assert not simulate([things, polite], VIP.ref).preemptions
    assert not simulate([things, untried(VIP)], VIP.ref, policy=replace(ROOMIEST, preempts=False)).preemptions


def test_a_victim_is_replaced_and_may_preempt_in_turn():
    pinned = untried(pod("vip", "4", priority=100, nodeSelector={HOST: "n1"}))
    things = [N1, N2, deployment(spec("4", priority=10), on=["n1"], pending=0), running("low", "4", "n2"), pinned]

    result = simulate(things, VIP.ref)

    assert [each.victim.spec.priority for each in result.preemptions] == [10, 0]
    assert counts(result, WEB) == (1, 0, 0)


def test_a_pod_waits_for_a_victim_that_is_still_stopping():
    result = simulate([N1, N2, stopping(running("a", "4")), running("b", "4", "n2", 5), untried(VIP)], VIP.ref)

    assert not (result.preemptions or result.bindings)
    assert result.snapshot.get(Pod, "shop", "vip").status.nominated_node_name == "n1"


def test_a_competitor_that_nobody_asked_about_preempts_on_an_uncordoned_node():
    things = [node("n1", cordoned=60), running("a", "3"), pod("competitor", "4", priority=100), deployment(spec("1"))]

    result = simulate(things, WEB, uncordon("n1"))

    assert result.bindings == {"shop/competitor": "n1"}
