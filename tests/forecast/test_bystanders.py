"""Verdicts that turn on something other than the moving pods and their room. Most rows have a near miss beside them."""

import pytest

from bot.forecast import judgement
from bot.forecast.forecast import forecast
from bot.model.forecast import Apply, Drain, Loss, PoolUpgrade, Scale
from tests.builders import (
    HOST,
    ZONE,
    apart,
    beside,
    bound,
    budget,
    claim,
    cluster,
    deployment,
    make,
    node,
    owned_by,
    pod,
    quota,
    spec,
    stateful_set,
    storage_class,
    term,
)
from tests.simulation.runs import WEB

DRAIN, LOSS, UPGRADE = Drain(("n1",)), Loss(("n1",)), PoolUpgrade(("n1",))
TWO, THREE = [node("n1"), node("n2")], [node("n1"), node("n2"), node("n3")]
ANY_TAINT, RECREATE = [{"operator": "Exists"}], {"type": "Recreate"}


def web(*on, cpu="1", key="shop/web", pending=0, **more):
    return deployment(spec(cpu, **more), key=key, pending=pending, on=on)


def full(entry, pods):
    return quota(hard={entry: str(pods)}, used={entry: str(pods)})


def job(retries, **more):
    body = {"template": {"spec": spec(**more)}, "backoffLimit": retries}
    return [make("Job", "report", spec=body), pod("report-x", on="n1", meta=owned_by("Job", "report"), **more)]


def with_disk(replicas=1, **more):
    return deployment(spec("2", claims=["data"]), pending=replicas, **more)[0]


def rolled_beside_a_pod(**more):
    strategy = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    things = [node("n1"), web("n1", cpu="2", priority=9, **more), pod("bare", "2", on="n1")]
    return things, Apply((deployment(spec("1", priority=9, **more), strategy=strategy)[0],))


def in_zones(**more):
    waiting = web(cpu="3", key="shop/big", pending=1, nodeSelector={ZONE: "a"}, affinity=apart(term(key=ZONE)), **more)
    nodes = [node("n1", "1", zone="a"), node("n2", zone="a"), node("n3", "2", zone="b")]
    return [nodes, web("n1"), web("n2", cpu="4", key="shop/api"), waiting]


REFUSED = deployment(key="shop/api", pending=0, on=["n2"], replicas=2)
ON_DISK = web("n1", claims=["data"])
CASES = {
    "a refused workload may take the quota first": ([TWO, web("n1"), REFUSED, full("pods", 2)], DRAIN, "risky"),
    "with none, the replacement gets it": ([TWO, web("n1"), web("n2", key="shop/api"), full("pods", 2)], DRAIN, "safe"),
    "a quota lets go of a dead pod in time": ([TWO, web("n1"), full("pods", 1)], LOSS, "unknown"),
    "but not one that counts objects": ([TWO, web("n1"), full("count/pods", 1)], LOSS, "unsafe"),
    "a Job's pod comes back and is stopped again": (
        [node("n1"), job(1, tolerations=ANY_TAINT)],
        UPGRADE,
        "risky",
    ),
    "one that minds the cordon is stopped once": ([node("n1"), job(1)], UPGRADE, "safe"),
    "a victim takes the drained node": (
        [TWO, web("n1", priority=9), web("n2", cpu="4", key="shop/api", tolerations=ANY_TAINT)],
        DRAIN,
        "safe",
    ),
    "a nominee holds the free room": (
        [
            node("n1"),
            node("n2", used="1"),
            pod("stuck", "2", on="n2", leaving=60),
            pod("big", "3", priority=9, status={"nominatedNodeName": "n2"}),
            web("n1"),
        ],
        DRAIN,
        "unsafe",
    ),
    "a waiting pod is free to preempt once the pod that it avoids has left": (in_zones(priority=9), DRAIN, "unsafe"),
    "not with no priority": (in_zones(), DRAIN, "safe"),
    "a waiting StatefulSet brings its other members": (
        [
            node("n1", "8"),
            web("n1", cpu="3"),
            stateful_set(spec(affinity=apart(term("gone"))), replicas=7),
            pod("gone", "0", on="n1", labels={"app": "gone"}, leaving=60),
        ],
        UPGRADE,
        "unsafe",
    ),
    "and they may free a budget": (
        [
            [node("n1"), node("n2", "1"), node("n3", "1")],
            stateful_set(spec("3"), places=["n1", ""], replicas=3),
            budget("db", "db", needs=2),
        ],
        PoolUpgrade(("n1", "n2", "n3"), surge=3, like=("n1",)),
        "safe",
    ),
    "a new pod preempts while the old one stops": (*rolled_beside_a_pod(), "risky"),
    "unless it never does": (*rolled_beside_a_pod(preemptionPolicy="Never"), "safe"),
    "a rollout waits for the disk of its old pod": ([TWO, bound(), ON_DISK], Apply((with_disk(),)), "unknown"),
    "unless that goes first": ([TWO, bound(), ON_DISK], Apply((with_disk(strategy=RECREATE),)), "safe"),
    "or the disk is on one node": ([TWO, bound(at={HOST: "n1"}), ON_DISK], Apply((with_disk(),)), "safe"),
    "replicas share a disk": ([TWO, bound(), ON_DISK], Scale(WEB, 2), "unknown"),
    "that many nodes can mount": ([TWO, bound(accessModes=["ReadWriteMany"]), ON_DISK], Scale(WEB, 2), "safe"),
    "or keep together": ([TWO, bound(), web("n1", claims=["data"], affinity=beside(term()))], Scale(WEB, 2), "safe"),
    "new replicas share a new disk": (TWO, Apply((with_disk(2), claim(), storage_class(waits=False))), "unknown"),
    "a new workload wants another's disk": (
        [TWO, bound(), ON_DISK],
        Apply((with_disk(key="shop/api"),)),
        "unknown",
    ),
    "a drain may part the users of a disk": ([THREE, bound(), web("n1", "n1", claims=["data"])], DRAIN, "unknown"),
    "one user takes it along": ([THREE, bound(), ON_DISK], DRAIN, "safe"),
    "a dead node keeps its disk": ([TWO, bound(), ON_DISK], LOSS, "unknown"),
}


@pytest.fixture(autouse=True)
def fewer_trials(monkeypatch):
    monkeypatch.setattr(judgement, "MORE_TRIALS_BUDGET", 10_000)


@pytest.mark.parametrize(("things", "operation", "verdict"), CASES.values(), ids=list(CASES))
def test_verdict(things, operation, verdict):
    assert forecast(cluster(things), operation).verdict == verdict


def test_a_workload_is_spared_if_the_upgrade_can_stop_before_it(monkeypatch):
    monkeypatch.setattr(judgement, "MIN_TRIALS_BUDGET", 0)  # one order, as in a large cluster
    things = TWO, web("n1", "n2"), web("n1", key="shop/api"), budget(selector={}, maxUnavailable=0)

    for nodes in (("n1", "n2"), ("n2", "n1")):
        problems = forecast(cluster(things), PoolUpgrade(nodes)).problems

        assert not any(each.certain for each in problems if each.workload != WEB)
