"""The queue: who gets room first, and who is tried again."""

import random

import pytest

from bot.inventory.owners import pods_of, top_owners
from bot.model.requests import requests_of
from bot.scheduling.replay import replay
from bot.simulation.budget import Budget
from bot.simulation.policy import policies_for
from bot.simulation.run import Follow, run
from tests.builders import (
    HOST,
    ZONE,
    apart,
    beside,
    cluster,
    deployment,
    node,
    pod,
    spec,
    spread,
    stateful_set,
    term,
)
from tests.simulation.runs import AMPLE, WEB, counts, delete, delete_at_rest, request, scale, simulate, uncordon

CORDONED = node("n1", "1", cordoned=60)
NOMINATED = {"nominatedNodeName": "n1"}

# name: (the other waiting pod, whether the followed one gets the node)
COMPETITORS = {
    "a higher priority goes first": (pod("competitor", priority=10), False),
    "a lower one does not": (pod("competitor", priority=-10), True),
    "an equal one may": (pod("competitor", "900m"), False),
    "one that is too large takes nothing": (pod("competitor", "2", priority=10), True),
    "nor one that is gated": (pod("competitor", priority=10, schedulingGates=[{"name": "x"}]), True),
    "nor one that selects other nodes": (pod("competitor", priority=10, nodeSelector={"a": "b"}), True),
    "a nominee holds room even if it cannot take it": (
        pod("competitor", nodeSelector={"a": "b"}, status=NOMINATED),
        False,
    ),
    "but not against a higher priority": (pod("competitor", priority=-10, status=NOMINATED), True),
}


@pytest.mark.parametrize(("competitor", "placed"), COMPETITORS.values(), ids=list(COMPETITORS))
def test_who_gets_new_room(competitor, placed):
    assert ("shop/web-new-0" in simulate([CORDONED, competitor, deployment()], WEB, uncordon("n1")).bindings) == placed


def test_a_nominee_takes_its_own_node():
    things = [CORDONED, node("n2", "64", cordoned=60), pod("competitor", status=NOMINATED), deployment()]

    assert simulate(things, WEB, uncordon("n1"), uncordon("n2")).bindings["shop/competitor"] == "n1"


def test_room_is_free_again_once_its_nominee_has_gone():
    competitor = pod("competitor", nodeSelector={"a": "b"}, status=NOMINATED)

    assert counts(simulate([node("n1", "1"), competitor, deployment()], WEB, delete_at_rest("competitor")), WEB) == (
        1,
        0,
        0,
    )


def spread_out(name, pending, **more):
    rules = [spread(labelSelector={"matchLabels": {"app": name}})]
    return deployment(spec(topologySpreadConstraints=rules, **more), key=f"shop/{name}", pending=pending, on=["n1"])


ZONES = [node("n1", "64", zone="a"), node("n2", zone="b", cordoned=60)]


def test_a_zone_opens_again_when_the_minimum_rises():
    # Zone b takes 4, so zone a may hold 5.
    assert counts(simulate([ZONES, spread_out("web", 10)], WEB, uncordon("n2")), WEB) == (9, 2, 0)


def test_it_opens_for_a_competitor_too_which_then_takes_all_the_new_room():
    result = simulate([ZONES, spread_out("web", 1), spread_out("api", 10, priority=10)], WEB, uncordon("n2"))

    assert counts(result, WEB) == (1, 1, 0)


def test_a_pod_follows_the_one_that_it_must_be_beside():
    things = [node("n1", cordoned=60), deployment(spec(affinity=beside(term("db")), priority=10)), stateful_set()]

    assert counts(simulate(things, WEB, uncordon("n1")), WEB) == (1, 0, 0)


def test_a_deletion_lifts_anti_affinity_in_the_whole_zone():
    holder = pod("holder", "0", on="n1", labels={"app": "db"})
    nodes = [node("n1", zone="a", used="4"), node("n2", zone="a")]

    result = simulate([nodes, holder, deployment(spec(affinity=apart(term("db", ZONE))))], WEB, delete("holder"))

    assert result.bindings == {"shop/web-new-0": "n2"}


def random_template(rng, name):
    own = {"labelSelector": {"matchLabels": {"app": name}}}
    other, key = rng.choice(["web", "api", "db"]), rng.choice([HOST, ZONE])
    rules = [
        {},
        {"port": 80},
        {"nodeSelector": {ZONE: "a"}},
        {"affinity": apart(term(other, key))},
        {"affinity": beside(term(other, key))},
        {"topologySpreadConstraints": [spread(key, **own)]},
        {"topologySpreadConstraints": [spread(key, nodeTaintsPolicy="Honor", minDomains=2, **own)]},
        {"topologySpreadConstraints": [spread(key, labelSelector={"matchLabels": {"app": other}})]},
    ]
    return spec(rng.choice(["300m", "1", "2"]), priority=rng.choice([0, 0, 10]), **rng.choice(rules))


@pytest.mark.parametrize("seed", range(120))
def test_at_rest_no_node_is_overfull_and_no_waiting_pod_fits(seed):
    rng = random.Random(seed)
    names = [f"n{number}" for number in range(rng.randint(2, 16))]
    cordoned = rng.sample(names, len(names) // 2)
    snapshot = cluster(
        *(
            node(name, rng.choice("248"), zone=rng.choice("abc"), used="1", cordoned=60 if name in cordoned else None)
            for name in names
        ),
        *(deployment(random_template(rng, n), key=f"shop/{n}", pending=rng.randint(1, 12)) for n in ("web", "api")),
        stateful_set(random_template(rng, "db"), replicas=4),
        pod("nominee", "2", status={"nominatedNodeName": rng.choice(names)}),
    )
    followed = [owner.ref for owner in top_owners(snapshot, "shop") if owner.ref == WEB or rng.random() < 0.6]
    actors = [*map(Follow, followed), *(uncordon(name)(snapshot, WEB) for name in cordoned if rng.random() < 0.6)]
    policy = rng.choice(policies_for(snapshot))

    first = run(snapshot, actors, policy, Budget(AMPLE))
    step = rng.choice([request("1500m"), request("200m"), scale(20), scale(1)])
    second = run(first.snapshot, [*map(Follow, followed), step(first.snapshot, WEB)], policy, Budget(AMPLE))

    for result in (first, second):
        after = result.snapshot
        assert result.at_rest
        for info in after.nodes.values():
            assert sum(requests_of(each, after.site.version)["cpu"] for each in info.pods) <= info.allocatable["cpu"]
            assert sum(bool(each.spec.containers[0].ports) for each in info.pods) <= 1
        for workload in followed:
            waiting = [each for each in pods_of(workload, after) if not each.spec.node_name]
            assert len(waiting) == result.replicas[workload].pending
            assert all(row for each in waiting for row in replay(each, after).rows.values())
