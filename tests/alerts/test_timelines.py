"""Incidents that unfold over many minutes, with real findings and the default timings."""

import pytest

from bot.model.snapshot import Gap
from tests import builders as b
from tests.alerts.cluster_stage import ClusterStage
from tests.alerts.stage import is_open

A = {b.ZONE: "us-east-1a"}
POOL = {"eks.amazonaws.com/nodegroup": "general"}
ZONE_DOWN = "us-east-1a is down: 2 nodes unreachable"


@pytest.fixture
def stage():
    stage = ClusterStage()
    for zone in "abc":
        stage.node(f"{zone}1", f"{zone}2", zone=f"us-east-1{zone}", labels=POOL)
    return stage


def kill(stage, *nodes, minutes):
    stage.wait(1)
    stage.mark("died", *nodes)
    stage.wait(minutes)


def plans(stage):
    return [said for said in stage.replies if said.text.startswith("Plan for")]


def pings(stage):
    return [said for said in stage.slack.said.values() if said.pings]


def test_the_first_word_of_a_dead_zone_has_all_that_is_down_and_a_plan_follows_the_replacements(stage):
    stage.app("data/db", kind="StatefulSet", selector=A)
    stage.app("shop/pay", selector=A)
    stage.app("shop/web", 20)

    kill(stage, "a1", "a2", minutes=5)
    assert "2 workloads down, 1 degraded" in stage.parents[0].text
    stage.wait(5)

    assert pings(stage) == stage.parents
    assert ["Add " in plan.text for plan in plans(stage)] == [False, True]


def test_a_dead_node_whose_pods_are_replaced_is_quiet(stage):
    stage.app("shop/web", 6)

    kill(stage, "a1", minutes=20)

    assert stage.parents == []


@pytest.mark.parametrize("removed", [False, True])
def test_the_record_keeps_the_outage_at_its_worst(stage, removed):
    stage.app("data/kafka", 6, "StatefulSet", cpu=3)
    kill(stage, "a1", "a2", minutes=7)

    for name in ("a1", "a2"):
        stage.remove(name) if removed else stage.unmark("died", name)
        stage.wait(4)
    stage.node("a3", "a4", labels=POOL)
    stage.wait(4)

    [parent] = stage.parents
    assert "resolved" in parent.text and f"Was: {ZONE_DOWN}." in parent.text


@pytest.mark.parametrize("before", [{"image": "bad:3"}, {"replicas": 8}], ids=["a stuck rollout", "a full pool"])
def test_a_workload_leaves_its_older_alert_for_that_of_a_dead_zone(stage, before):
    stage.app("data/db", kind="StatefulSet", selector=A)
    web = stage.app("shop/web", 2, selector=A)
    stage.wait(1)
    stage.deploy("shop/web", **before) if "image" in before else vars(web).update(before)
    stage.wait(20)

    kill(stage, "a1", "a2", minutes=8)

    older, zone = stage.parents
    assert not is_open(older) and "resolved" not in older.text
    assert ZONE_DOWN in zone.text and "2 workloads down" in zone.text
    assert not any("cannot be pulled. Repair" in plan.text for plan in plans(stage))
    assert max(group.since for group in stage.state.groups.values()) == b.NOW.timestamp() + 22 * 60


def test_two_outages_each_end_with_their_own_nodes(stage):
    stage.app("data/db", kind="StatefulSet", selector=A)
    stage.app("data/kv", kind="StatefulSet", selector={b.ZONE: "us-east-1b"})
    kill(stage, "a1", "a2", minutes=8)
    kill(stage, "b1", "b2", minutes=8)

    stage.unmark("died", "a1", "a2", "b1", "b2")
    stage.wait(4)

    assert [each.text.split("\n")[1] for each in stage.parents] == [f"{z}1 and {z}2 answer again." for z in "ab"]


def test_the_rest_of_a_zone_dies_under_a_snooze(stage):
    stage.app("data/kafka", 6, "StatefulSet")
    stage.app("shop/web", 15)
    kill(stage, "a1", minutes=8)
    stage.snooze()
    stage.wait(40)

    kill(stage, "a2", minutes=8)

    _, later = pings(stage)
    assert later.broadcast and ZONE_DOWN in later.text


@pytest.mark.parametrize(
    ("server", "alerts"), [("kyverno-admission-controller", 1), ("reports", 2)], ids=["its server", "another's"]
)
def test_a_webhook_that_died_with_a_zone_is_part_of_that_alert(stage, server, alerts):
    stage.app(f"kyverno/{server}", selector=A)
    kill(stage, "a1", "a2", minutes=2)
    said = (
        'Internal error occurred: failed calling webhook "validate.kyverno.svc-fail": failed to call webhook: Post '
        '"https://kyverno-svc.kyverno.svc:443/validate?timeout=10s": no endpoints available for service "kyverno-svc"'
    )
    refused = {"conditions": [b.condition("ReplicaFailure", minutes=-stage.t, reason="FailedCreate", message=said)]}
    stage.extra.append(b.make("Deployment", "shop/web", spec={"replicas": 2}, status=refused))

    stage.wait(8)

    assert len(stage.parents) == alerts
    assert any("shop/web" in each.text and ZONE_DOWN in each.text for each in stage.parents) == (alerts == 1)


@pytest.mark.parametrize(("lost", "alerts"), [(True, 1), (False, 2)])
def test_a_volume_driver_that_died_with_a_zone_is_part_of_that_alert(stage, lost, alerts):
    stage.app("data/db", kind="StatefulSet", selector=A)
    stage.app("kube-system/ebs-csi-controller", selector=A if lost else {b.ZONE: "us-east-1b"})
    kill(stage, "a1", "a2", minutes=2)
    claim = b.claim(meta={"creationTimestamp": b.ago(-stage.t)})
    stage.extra += [b.storage_class(waits=False), claim, b.pod("shop/new", claims=["data"], age=-stage.t)]

    stage.wait(17)

    assert len(stage.parents) == alerts
    assert ("shop/new" in stage.parents[0].text) == lost


def test_a_rollout_is_as_loud_as_a_deployment(stage):
    stage.app("shop/web", 2, "Rollout", selector={b.HOST: "a1"})
    stage.app("shop/cart", 3, "Rollout", selector={b.HOST: "b1"})
    stage.wait(1)

    stage.drain("a1")
    stage.deploy("shop/cart", image="bad:1")
    stage.wait(6)

    down, canary = stage.parents
    assert down.text.startswith("🔴 shop/web is down: 0 of 2") and down.pings
    assert canary.text.startswith("⏸ shop/cart: rollout stuck, all 3 still serving") and not canary.pings


@pytest.mark.parametrize(("taken", "lifetime", "alerts"), [(2, 3, 1), (0, 4, 0)], ids=["none starts", "a busy pool"])
def test_runners_that_wait_for_room_and_are_given_up(taken, lifetime, alerts):
    stage = ClusterStage()
    stage.node("n1", labels=POOL, cpu=2)
    stage.app("shop/web", taken)
    stage.wait(1)

    for nth in range(28):
        if nth >= lifetime:
            stage.delete(f"ci/runner-{nth - lifetime}")
        stage.app(f"ci/runner-{nth}", kind="Pod")
        stage.wait(1)

    assert (len(stage.parents), len(plans(stage))) == (alerts, alerts)


def test_a_run_that_is_only_starting_is_no_second_cause(stage):
    stage.wait(1)
    for nth in range(4):
        stage.app(f"shop/prune-{nth}", kind="Job", owner=("CronJob", "prune"), image="bad:1")
        stage.wait(0.5 if nth == 3 else 2)

    assert "more cause" not in stage.parents[0].text


def test_a_second_workload_brings_the_plan_at_once():
    stage = ClusterStage()
    stage.node("n1", labels=POOL)
    apps = [stage.app(key, 2) for key in ("shop/web", "shop/api")]
    for app in apps:
        stage.wait(1)
        app.replicas = 3

    stage.wait(5)
    assert len(plans(stage)) == 1
    stage.wait(12)
    assert len(plans(stage)) == 1


def test_a_blocked_drain_stays_open_while_budgets_cannot_be_read(stage):
    cart = stage.app("shop/cart", needs=1)
    stage.drain("a1")
    stage.wait(6)

    stage.gaps, cart.needs = {"PodDisruptionBudget": Gap.STALE}, None
    stage.wait(6)
    assert is_open(stage.parents[0])

    stage.unmark("cordoned", "a1")
    stage.wait(3)
    assert "resolved" in stage.parents[0].text and "No budget blocks the drain any more." in stage.parents[0].text


@pytest.mark.parametrize("crashes", [True, False])
def test_pods_that_start_and_crash_are_no_recovery(stage, crashes):
    stage.wait(1)
    stage.app("shop/web", 2, image="bad:1")
    stage.wait(6)

    stage.deploy("shop/web", image="web:2", status={"readyReplicas": 0} if crashes else {})
    stage.wait(4)

    assert "resolved" in stage.parents[0].text
    assert ("shop/web still had no Ready pod" in stage.parents[0].text) == crashes


def test_a_record_says_that_it_reopened(stage):
    stage.app("data/db", kind="StatefulSet", selector={b.HOST: "a1"})
    for _ in range(2):
        kill(stage, "a1", minutes=6)
        stage.unmark("died", "a1")
        stage.wait(4)

    assert "resolved" in stage.parents[0].text and "Reopened once." in stage.parents[0].text
