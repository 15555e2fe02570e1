"""What a card may claim, where controllers, admission or other waiting pods decide the result."""

import pytest

from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from bot.model.snapshot import Gap
from tests.answers import assert_shows, card, fix_of
from tests.builders import (
    ZONE,
    attach_limit,
    bound,
    cluster,
    container,
    daemon_set,
    deployment,
    limit_range,
    node,
    pod,
    quota,
    spec,
    spread,
    stateful_set,
    unstarted,
)
from tests.simulation.runs import with_pods

FULL, PARALLEL = node("n1", used="4"), {"podManagementPolicy": "Parallel"}


def cards(*things, **site):
    return {each.finding.workload.name: each for each in explain(cluster(*things, **site), Question(namespace="shop"))}


def claimed(kind, *things, **site):
    """How many pods a fix of that kind is said to place, on any card."""
    fixes = [fix for each in cards(*things, **site).values() if (fix := fix_of(each, kind))]
    assert all(fix.clears or not fix.button for fix in fixes)
    return sum(fix.clears or 0 for fix in fixes)


@pytest.mark.parametrize(("cpu", "clears"), [("4", 3), ("2", 2), ("1", 1)])
def test_members_with_no_pod_yet_count_as_short(cpu, clears):
    diagnosis = card(node("n1", cpu, cordoned=60), stateful_set(replicas=3))

    assert fix_of(diagnosis, "uncordon").button
    assert_shows(diagnosis, [f"places {clears} of 3"])


def mended(places, **more):
    return stateful_set(spec("8"), places=places, mended=spec(), **more)


RECREATED = {
    "it is made again": ([mended([""])], 1),
    "and the next ones after it": ([mended([""], replicas=3)], 3),
    "not after a lower member that cannot start": (
        [with_pods(mended(["n1", ""]), unstarted("ErrImagePull", "not found", key="db-0"))],
        0,
    ),
    "nor after one that is terminating": ([with_pods(mended(["n1", ""]), pod("db-0", on="n1", leaving=60))], 0),
    "nor if the quota is used up": ([mended([""]), quota(hard={"pods": "1"}, used={"pods": "2"})], 0),
    "nor if a LimitRange refuses it": ([mended([""]), limit_range(min={"cpu": "2"})], 0),
    "nor if it is no longer wanted": ([mended([""], replicas=0)], 0),
}


@pytest.mark.parametrize(("things", "clears"), RECREATED.values(), ids=list(RECREATED))
def test_recreating_a_pod(things, clears):
    assert claimed("recreate-pod", node("n1"), things) == clears


@pytest.mark.parametrize("reason", ["ImagePullBackOff", "CreateContainerConfigError", None])
def test_a_serving_pod_is_stopped_only_for_one_that_can_start(reason):
    strategy = {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}
    rollout = deployment(pending=2, old=spec(), old_on=["n1", "n1"], strategy=strategy)
    failing = [unstarted(reason, key="web-new-1")] if reason else []
    snapshot = cluster(node("n1", "3" if reason else "2"), with_pods(rollout, *failing))

    fixes = [fix for each in explain(snapshot, Question(namespace="shop")) for fix in each.fixes]

    assert any(fix.kind == "roll-in-place" for fix in fixes) == (not reason)


@pytest.mark.parametrize(("limit", "nodes"), [(2, 5), (3, 4), (25, 1)])
def test_new_nodes_have_an_attach_limit(limit, nodes):
    members = [pod(f"db-{number}", "100m", claims=[f"d{number}"]) for number in range(10)]
    things = with_pods(stateful_set(spec("100m"), places=[""] * 10, **PARALLEL), *members)

    fix = fix_of(card(FULL, attach_limit("n1", limit), things, [bound(f"d{n}") for n in range(10)]), "add-nodes")

    assert (sum(each.count for each in fix.add_nodes), fix.would_clear) == (nodes, 10)


def beside_a_waiting_daemon(cpu, **more):
    return cards(FULL, daemon_set(spec(cpu), pending_for=["n1"]), deployment(spec("2", **more), pending=2))["web"]


def test_a_waiting_daemon_set_would_take_a_new_nodes_room():
    assert not fix_of(beside_a_waiting_daemon("3"), "add-nodes")
    assert_shows(beside_a_waiting_daemon("3"), ["More nodes would not help"])


def test_a_waiting_daemon_set_would_take_part_of_a_new_nodes_room():
    assert [each.count for each in fix_of(beside_a_waiting_daemon("1"), "add-nodes").add_nodes] == [2]


def test_a_waiting_daemon_set_takes_no_room_from_a_pod_that_outranks_it():
    assert_shows(beside_a_waiting_daemon("3", priority=10), ["!would not help"])


def whole_nodes(*sizes):
    return [deployment(spec(cpu), key=f"shop/{name}") for name, cpu in zip("abc", sizes, strict=True)]


@pytest.mark.parametrize("sizes", [("4", "4", "4"), ("4", "3900m", "3")], ids=["equivalent", "unlike"])
def test_workloads_do_not_count_on_the_same_room(sizes):
    fixes = [fix_of(each, "add-nodes") for each in cards(FULL, whole_nodes(*sizes)).values()]
    freed = cards(node("n1"), pod("batch/done", "4", on="n1", leaving=0), whole_nodes(*sizes))

    assert [(fix.add_nodes[0].count, fix.would_clear) for fix in fixes] == [(3, 1)] * 3
    assert sorted(each.finding.outlook for each in freed.values()) == ["clearing", "needs-room", "needs-room"]


def test_nobody_counts_on_the_room_of_a_daemon_that_is_being_replaced():
    daemon = with_pods(
        daemon_set(spec("3", priority=10), on=["n1"]), pod("agent-n1", "3", on="n1", leaving=0, priority=10)
    )

    assert card(node("n1"), daemon, deployment(spec("2"))).finding.outlook != "clearing"


def test_room_in_the_lagging_zone_clears_the_pods_for_the_other_zones_too():
    nodes = [node("n1", zone="a"), node("n2", "2", zone="b"), pod("batch/done", "2", on="n2", leaving=0)]
    web = deployment(spec(topologySpreadConstraints=[spread()]), pending=4, on=["n1"])

    assert card(nodes, web).finding.outlook == "clearing"


@pytest.mark.parametrize(("scope", "clears"), [("Terminating", 1), ("BestEffort", 1), ("NotTerminating", 0)])
def test_a_quota_hides_a_fix_only_if_it_covers_the_pod(scope, clears):
    spent = quota(hard={"pods": "1"}, used={"pods": "5"}, scopes=[scope])

    assert claimed("set-requests", node("n1"), deployment(spec("500")), spent) == clears


def set_by_limit_range(what):
    return {"annotations": {"kubernetes.io/limit-ranger": f"LimitRanger plugin set: {what} for container app"}}


def admitted_as(template, *others, **real):
    return [with_pods(deployment(template), pod("web-new-0", **real)), *others]


MEMORY = {"memory": "1Gi"}
# name: (a Deployment whose pod asks for 3 CPUs of the 2 that are free, pods placed)
WEBHOOKS = {
    "none": (admitted_as(spec("3"), cpu="3"), 1),
    "it overrides the request": (admitted_as(spec("1"), cpu="3"), 0),
    "even downwards": (admitted_as(spec("4"), cpu="3"), 0),
    "it sets one that the template lacks": (admitted_as(spec(None), cpu="3"), 0),
    "a LimitRange did that": (
        admitted_as(
            spec(None), limit_range(defaultRequest={"cpu": "3"}), cpu="3", meta=set_by_limit_range("cpu request")
        ),
        1,
    ),
    "a LimitRange set only the memory": (
        admitted_as(
            spec("1"),
            limit_range(defaultRequest=MEMORY),
            cpu="3",
            asks=MEMORY,
            meta=set_by_limit_range("memory request"),
        ),
        0,
    ),
    "it overrides another resource": (admitted_as(spec("3"), cpu="3", asks=MEMORY), 1),
    "it overrides the request and the limit": (admitted_as(spec(limits={"cpu": "1"}), cpu="3", limits={"cpu": "3"}), 0),
    "it adds the limit that a quota demands": (
        admitted_as(
            spec("3"), quota(hard={"limits.cpu": "20"}, used={"limits.cpu": "4"}), cpu="3", limits={"cpu": "4"}
        ),
        1,
    ),
    "it adds a limit that a smaller request is too far below": (
        admitted_as(spec("3"), limit_range(maxLimitRequestRatio={"cpu": "2"}), cpu="3", limits={"cpu": "6"}),
        0,
    ),
    "it injects a small container": (
        admitted_as(spec("2500m"), containers=[container("2500m"), container("500m", "p")]),
        1,
    ),
    "or one that fills the room": (admitted_as(spec("1"), containers=[container("1"), container("2", "p")]), 0),
    "or such a sidecar": (admitted_as(spec("1"), cpu="1", initContainers=[container("2", "p", sidecar=True)]), 0),
}


@pytest.mark.parametrize(("things", "clears"), WEBHOOKS.values(), ids=list(WEBHOOKS))
def test_lower_requests_past_a_webhook(things, clears):
    assert claimed("set-requests", node("n1", used="2"), things) == clears


@pytest.mark.parametrize(("used", "clears"), [("1", 1), ("2", 0)])
def test_a_default_request_counts_though_a_dump_lacks_its_limit_range(used, clears):
    selector = {"pool": "gpus"}
    web = admitted_as(
        spec(None, nodeSelector=selector), cpu="3", nodeSelector=selector, meta=set_by_limit_range("cpu request")
    )
    things = [node("n1", used=used, labels={"pool": "gpu"}), web]

    assert claimed("correct-selector", things, gaps={"LimitRange": Gap.MISSING}) == clears


def test_a_cut_too_deep_to_advise_is_not_called_useless():
    assert_shows(card(node("n1", used="3900m"), deployment()), ["!--requests", "!would not help"])


@pytest.mark.parametrize(("second", "said"), [("3", True), ("1", False)])
def test_an_uncordon_is_called_useless_only_if_it_is_so_for_every_pod(second, said):
    nodes = [node("n1", "8", zone="a", cordoned=60), node("n2", zone="a", used="2", cordoned=60)]
    members = [pod("db-0", "3", nodeSelector={ZONE: "a"}), pod("db-1", second)]
    things = with_pods(stateful_set(spec("3"), places=["", ""], **PARALLEL), *members)

    assert_shows(card(nodes, things), [f"{'' if said else '!'}Uncordoning n2 would not help"])
