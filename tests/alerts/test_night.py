"""Incidents that unfold over many minutes, with real findings and the default timings."""

import pytest

from bot.model.snapshot import Gap
from tests import builders as b
from tests.alerts.night import Night
from tests.alerts.stage import is_open

A = {b.ZONE: "us-east-1a"}
POOL = {"eks.amazonaws.com/nodegroup": "general"}
ZONE_DOWN = "us-east-1a is down: 2 nodes unreachable"


@pytest.fixture
def night():
    night = Night()
    for zone in "abc":
        night.node(f"{zone}1", f"{zone}2", zone=f"us-east-1{zone}", labels=POOL)
    return night


def kill(night, *nodes, minutes):
    night.wait(1)
    night.mark("died", *nodes)
    night.wait(minutes)


def plans(night):
    return [said for said in night.replies if said.text.startswith("Plan for")]


def pings(night):
    return [said for said in night.slack.said.values() if said.pings]


def test_the_first_word_of_a_dead_zone_has_all_that_is_down_and_a_plan_follows_the_replacements(night):
    night.app("data/db", kind="StatefulSet", selector=A)
    night.app("shop/pay", selector=A)
    night.app("shop/web", 20)

    kill(night, "a1", "a2", minutes=5)
    assert "2 workloads down, 1 degraded" in night.parents[0].text
    night.wait(5)

    assert pings(night) == night.parents
    assert ["Add " in plan.text for plan in plans(night)] == [False, True]


def test_a_dead_node_whose_pods_are_replaced_is_quiet(night):
    night.app("shop/web", 6)

    kill(night, "a1", minutes=20)

    assert night.parents == []


@pytest.mark.parametrize("removed", [False, True])
def test_the_record_keeps_the_outage_at_its_worst(night, removed):
    night.app("data/kafka", 6, "StatefulSet", cpu=3)
    kill(night, "a1", "a2", minutes=7)

    for name in ("a1", "a2"):
        night.remove(name) if removed else night.unmark("died", name)
        night.wait(4)
    night.node("a3", "a4", labels=POOL)
    night.wait(4)

    [parent] = night.parents
    assert "resolved" in parent.text and f"Was: {ZONE_DOWN}." in parent.text


@pytest.mark.parametrize("before", [{"image": "bad:3"}, {"replicas": 8}], ids=["a stuck rollout", "a full pool"])
def test_a_workload_leaves_its_older_alert_for_that_of_a_dead_zone(night, before):
    night.app("data/db", kind="StatefulSet", selector=A)
    web = night.app("shop/web", 2, selector=A)
    night.wait(1)
    night.deploy("shop/web", **before) if "image" in before else vars(web).update(before)
    night.wait(20)

    kill(night, "a1", "a2", minutes=8)

    older, zone = night.parents
    assert not is_open(older) and "resolved" not in older.text
    assert ZONE_DOWN in zone.text and "2 workloads down" in zone.text
    assert not any("cannot be pulled. Repair" in plan.text for plan in plans(night))
    assert max(group.since for group in night.state.groups.values()) == b.NOW.timestamp() + 22 * 60


def test_two_outages_each_end_with_their_own_nodes(night):
    night.app("data/db", kind="StatefulSet", selector=A)
    night.app("data/kv", kind="StatefulSet", selector={b.ZONE: "us-east-1b"})
    kill(night, "a1", "a2", minutes=8)
    kill(night, "b1", "b2", minutes=8)

    night.unmark("died", "a1", "a2", "b1", "b2")
    night.wait(4)

    assert [each.text.split("\n")[1] for each in night.parents] == [f"{z}1 and {z}2 answer again." for z in "ab"]


def test_the_rest_of_a_zone_dies_under_a_snooze(night):
    night.app("data/kafka", 6, "StatefulSet")
    night.app("shop/web", 15)
    kill(night, "a1", minutes=8)
    night.snooze()
    night.wait(40)

    kill(night, "a2", minutes=8)

    _, later = pings(night)
    assert later.broadcast and ZONE_DOWN in later.text


@pytest.mark.parametrize(
    ("server", "alerts"), [("kyverno-admission-controller", 1), ("reports", 2)], ids=["its server", "another's"]
)
def test_a_webhook_that_died_with_a_zone_is_part_of_that_alert(night, server, alerts):
    night.app(f"kyverno/{server}", selector=A)
    kill(night, "a1", "a2", minutes=2)
    said = (
        'Internal error occurred: failed calling webhook "validate.kyverno.svc-fail": failed to call webhook: Post '
        '"https://kyverno-svc.kyverno.svc:443/validate?timeout=10s": no endpoints available for service "kyverno-svc"'
    )
    refused = {"conditions": [b.condition("ReplicaFailure", minutes=-night.t, reason="FailedCreate", message=said)]}
    night.extra.append(b.make("Deployment", "shop/web", spec={"replicas": 2}, status=refused))

    night.wait(8)

    assert len(night.parents) == alerts
    assert any("shop/web" in each.text and ZONE_DOWN in each.text for each in night.parents) == (alerts == 1)


@pytest.mark.parametrize(("lost", "alerts"), [(True, 1), (False, 2)])
def test_so_is_a_volume_driver(night, lost, alerts):
    night.app("data/db", kind="StatefulSet", selector=A)
    night.app("kube-system/ebs-csi-controller", selector=A if lost else {b.ZONE: "us-east-1b"})
    kill(night, "a1", "a2", minutes=2)
    claim = b.claim(meta={"creationTimestamp": b.ago(-night.t)})
    night.extra += [b.storage_class(waits=False), claim, b.pod("shop/new", claims=["data"], age=-night.t)]

    night.wait(17)

    assert len(night.parents) == alerts
    assert ("shop/new" in night.parents[0].text) == lost


def test_a_rollout_is_as_loud_as_a_deployment(night):
    night.app("shop/web", 2, "Rollout", selector={b.HOST: "a1"})
    night.app("shop/cart", 3, "Rollout", selector={b.HOST: "b1"})
    night.wait(1)

    night.drain("a1")
    night.deploy("shop/cart", image="bad:1")
    night.wait(6)

    down, canary = night.parents
    assert down.text.startswith("🔴 shop/web is down: 0 of 2") and down.pings
    assert canary.text.startswith("⏸ shop/cart: rollout stuck, all 3 still serving") and not canary.pings


@pytest.mark.parametrize(("taken", "lifetime", "alerts"), [(2, 3, 1), (0, 4, 0)], ids=["none starts", "a busy pool"])
def test_runners_that_wait_for_room_and_are_given_up(taken, lifetime, alerts):
    night = Night()
    night.node("n1", labels=POOL, cpu=2)
    night.app("shop/web", taken)
    night.wait(1)

    for nth in range(28):
        if nth >= lifetime:
            night.delete(f"ci/runner-{nth - lifetime}")
        night.app(f"ci/runner-{nth}", kind="Pod")
        night.wait(1)

    assert (len(night.parents), len(plans(night))) == (alerts, alerts)


def test_a_run_that_is_only_starting_is_no_second_cause(night):
    night.wait(1)
    for nth in range(4):
        night.app(f"shop/prune-{nth}", kind="Job", owner=("CronJob", "prune"), image="bad:1")
        night.wait(0.5 if nth == 3 else 2)

    assert "more cause" not in night.parents[0].text


def test_a_second_workload_brings_the_plan_at_once():
    night = Night()
    night.node("n1", labels=POOL)
    apps = [night.app(key, 2) for key in ("shop/web", "shop/api")]
    for app in apps:
        night.wait(1)
        app.replicas = 3

    night.wait(5)
    assert len(plans(night)) == 1
    night.wait(12)
    assert len(plans(night)) == 1


def test_a_blocked_drain_stays_open_while_budgets_cannot_be_read(night):
    cart = night.app("shop/cart", needs=1)
    night.drain("a1")
    night.wait(6)

    night.gaps, cart.needs = {"PodDisruptionBudget": Gap.STALE}, None
    night.wait(6)
    assert is_open(night.parents[0])

    night.unmark("cordoned", "a1")
    night.wait(3)
    assert "resolved" in night.parents[0].text and "No budget blocks the drain any more." in night.parents[0].text


@pytest.mark.parametrize("crashes", [True, False])
def test_pods_that_start_and_crash_are_no_recovery(night, crashes):
    night.wait(1)
    night.app("shop/web", 2, image="bad:1")
    night.wait(6)

    night.deploy("shop/web", image="web:2", status={"readyReplicas": 0} if crashes else {})
    night.wait(4)

    assert "resolved" in night.parents[0].text
    assert ("shop/web still had no Ready pod" in night.parents[0].text) == crashes


def test_a_record_says_that_it_reopened(night):
    night.app("data/db", kind="StatefulSet", selector={b.HOST: "a1"})
    for _ in range(2):
        kill(night, "a1", minutes=6)
        night.unmark("died", "a1")
        night.wait(4)

    assert "resolved" in night.parents[0].text and "Reopened once." in night.parents[0].text
