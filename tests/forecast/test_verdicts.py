"""Each row is a cluster, an operation, the verdict, and what happens to whom."""

import pytest
from msgspec.structs import replace

from bot.forecast import judgement
from bot.forecast.forecast import forecast
from bot.forecast.harms import SelectsGoingNodes
from bot.forecast.notes import CloudWhenBlocked, HpaUndoes, NeedsNodes, ReplicasFit, ScratchDataGoes, StaysShort
from bot.model.errors import Refusal
from bot.model.evidence import first_of
from bot.model.forecast import Apply, Drain, Loss, PoolUpgrade, Scale
from bot.model.snapshot import Gap
from tests.builders import (
    HOST,
    ZONE,
    apart,
    bound,
    budget,
    claim,
    cluster,
    daemon_set,
    deployment,
    make,
    node,
    owned_by,
    pod,
    quota,
    spec,
    spread,
    stateful_set,
    storage_class,
)
from tests.simulation.runs import WEB

DRAIN, LOSS = Drain(("n1",)), Loss(("n1",))
TWO = [node("n1"), node("n2")]
FULL = [node("n1"), node("n2", used="3500m")]
ZONES = [node(f"n{i}", zone=zone) for i, zone in enumerate("abc", 1)]
IN_POOL = {"karpenter.sh/nodepool": "default"}
POOLED = [node("n1", labels=IN_POOL), node("n2", used="3500m", labels=IN_POOL)]


def web(*on, cpu="1", key="shop/web", **more):
    return deployment(spec(cpu, **more), key=key, pending=0, on=on)


def applying(template, replicas=1, *more):
    return Apply((deployment(template, pending=replicas)[0], *more))


def job_on(name, **more):
    owner = make("Job", "report", spec={"template": {"spec": spec()}, **more}, status={"active": 1})
    return [owner, pod("report-x", on=name, meta=owned_by("Job", "report"))]


def rollout():
    above = owned_by("Rollout", "web", apiVersion="argoproj.io/v1alpha1")
    replica_set = make("ReplicaSet", "web-1", above, spec={"template": {"spec": spec()}})
    return [replica_set, pod("web-1-x", on="n1", meta=owned_by("ReplicaSet", "web-1"))]


def node_pool(cpu, **template):
    body = {"limits": {"cpu": cpu}, "template": {"spec": template}}
    return make("NodePool", "default", spec=body, status={"resources": {"cpu": "8"}})


IGNORE = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]}
NO_ROOM = "stranded web insufficient-resources"
CASES = {
    "there is room": ([TWO, web("n1", "n1")], DRAIN, "safe"),
    "there is none": ([FULL, web("n1")], DRAIN, "unsafe", NO_ROOM),
    "what was stuck is no news": ([TWO, web("n1"), deployment(spec("9"), key="shop/big")], DRAIN, "safe"),
    "it depends on who goes first": (
        [node("n1"), node("n2", used="2"), node("n3", used="3"), web("n1", cpu="2"), web("n1", key="shop/api")],
        DRAIN,
        "risky",
        NO_ROOM,
    ),
    "a cordoned zone still counts": (
        [ZONES, web("n1", "n2", "n3", topologySpreadConstraints=[spread()])],
        DRAIN,
        "unsafe",
        "stranded web topology-spread",
    ),
    "unless taints are honoured": (
        [ZONES, web("n1", "n2", "n3", topologySpreadConstraints=[spread(nodeTaintsPolicy="Honor")])],
        DRAIN,
        "safe",
    ),
    "a volume stays in its zone": (
        [ZONES, bound(at={ZONE: "a"}), stateful_set(spec(claims=["data"]), places=["n1"])],
        DRAIN,
        "unsafe",
        "stranded db volume-zone",
    ),
    "a victim of preemption is harmed": (
        [TWO, web("n1", cpu="2", priority=9), web("n2", cpu="3", key="batch/jobs")],
        DRAIN,
        "unsafe",
        "stranded jobs insufficient-resources",
    ),
    "a budget sets the pace": ([TWO, web("n1", "n1", "n1"), budget(maxUnavailable="10%")], DRAIN, "safe"),
    "a budget needs all": ([TWO, web("n1"), budget()], DRAIN, "unsafe", "blocked web None"),
    "another namespace's does not": ([TWO, web("n1"), budget("other/web")], DRAIN, "safe"),
    "a budget waits for a replacement": (
        [FULL, web("n1", "n1"), budget(maxUnavailable=1)],
        DRAIN,
        "unsafe",
        "blocked web insufficient-resources",
    ),
    "a quota was lowered": (
        [TWO, web("n1"), quota(hard={"pods": "0"}, used={"pods": "1"})],
        DRAIN,
        "unsafe",
        "stranded web creation-rejected",
    ),
    "a bare pod is lost": ([TWO, pod(on="n1")], DRAIN, "unsafe", "lost web None"),
    "a Job retries": ([TWO, job_on("n1", backoffLimit=1)], DRAIN, "safe"),
    "a Job is out of retries": ([TWO, job_on("n1", backoffLimit=0)], DRAIN, "unsafe", "lost report None"),
    "a Job ignores disruptions": ([TWO, job_on("n1", backoffLimit=0, podFailurePolicy=IGNORE)], DRAIN, "safe"),
    "a Job's limit was not read": ([TWO, job_on("n1")], DRAIN, "unknown"),
    "a Rollout's ReplicaSet replaces pods": ([TWO, rollout()], DRAIN, "safe"),
    "and they need room": ([FULL, rollout()], DRAIN, "unsafe", NO_ROOM),
    "an operator may not": ([TWO, pod(on="n1", meta=owned_by("Kafka", "k", apiVersion="a.io/v1"))], DRAIN, "unknown"),
    "another scheduler": ([TWO, web("n1", schedulerName="volcano")], DRAIN, "unknown"),
    "an autoscaler rescues it": ([POOLED, web("n1"), node_pool("12")], DRAIN, "safe"),
    "not at its limit": ([POOLED, web("n1"), node_pool("8")], DRAIN, "unsafe", NO_ROOM),
    "nor past its taint": (
        [FULL, web("n1"), node_pool("99", taints=[{"key": "gpu", "effect": "NoSchedule"}])],
        DRAIN,
        "unsafe",
        NO_ROOM,
    ),
    "an empty pool might": ([FULL, web("n1"), node_pool("99")], DRAIN, "unknown", NO_ROOM),
    "a loss ignores budgets": ([TWO, web("n1"), budget()], LOSS, "safe"),
    "a StatefulSet waits for its dead pod": ([TWO, stateful_set(places=["n1"])], LOSS, "unsafe", "stranded db None"),
    "a pod that tolerates all stays": (
        [TWO, web("n1", tolerations=[{"operator": "Exists"}])],
        LOSS,
        "unsafe",
        "stranded web None",
    ),
    "a surge carries a full pool": ([TWO, web("n1", "n2", cpu="3")], PoolUpgrade(("n1", "n2")), "safe"),
    "no surge does not": ([TWO, web("n1", "n2", cpu="3")], PoolUpgrade(("n1", "n2"), surge=0), "unsafe", NO_ROOM),
    "a new node gets its daemons": (
        [node("n1"), web("n1", cpu="3500m"), daemon_set(spec("600m"), pending_for=["n1"])],
        PoolUpgrade(("n1",)),
        "unsafe",
        NO_ROOM,
    ),
    "the new pool is smaller": (
        [node("n1"), node("n2", "1"), web("n1", cpu="2")],
        PoolUpgrade(("n1",), like=("n2",)),
        "unsafe",
        "stranded web request-too-large",
    ),
    "scaling to the last slot": ([TWO, web("n1")], Scale(WEB, 8), "safe"),
    "and past it": ([TWO, web("n1")], Scale(WEB, 9), "unsafe", NO_ROOM),
    "a rollout must finish": (
        [TWO, web("n1", "n2", affinity=apart())],
        applying(spec("2", affinity=apart()), 2),
        "unsafe",
        "stranded web pod-anti-affinity",
    ),
    "one workload makes room for another": (
        [node("n1"), web("n1", cpu="3", key="shop/api")],
        applying(spec("3"), 1, deployment(spec("3"), key="shop/api", pending=0)[0]),
        "safe",
    ),
    "a new quota counts the pods that there are": (
        [TWO, pod("other", on="n1")],
        applying(spec(), 1, make("ResourceQuota", "team", status={"hard": {"pods": "1"}})),
        "unsafe",
        "stranded web creation-rejected",
    ),
    "a claim comes with its class": (
        TWO,
        applying(spec(claims=["data"]), 1, claim(), storage_class(waits=False)),
        "safe",
    ),
    "a new class gives priority": (
        [node("n1"), web("n1", cpu="3", key="shop/api")],
        applying(spec("3", priorityClassName="high"), 1, make("PriorityClass", "high", value=9)),
        "unsafe",
        "stranded api insufficient-resources",
    ),
    "a new DaemonSet needs room on each node": (
        FULL,
        Apply((daemon_set(spec())[0],)),
        "unsafe",
        "stranded agent insufficient-resources",
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_verdict(case):
    things, operation, verdict, *problems = case

    found = forecast(cluster(things), operation)

    assert found.verdict == verdict
    assert [f"{each.kind} {each.workload.name} {each.cause}" for each in found.problems] == problems
    assert all(each.certain is (verdict == "unsafe") for each in found.problems)


UNSEEN = {
    "budgets matter to a drain": (TWO, DRAIN, "PodDisruptionBudget", "unknown"),
    "but not to a loss": (TWO, LOSS, "PodDisruptionBudget", "safe"),
    "and cannot undo a harm": (FULL, DRAIN, "PodDisruptionBudget", "unsafe"),
    "pods always matter": (TWO, DRAIN, "Pod", "unknown"),
    "volumes do not, to pods with none": (TWO, DRAIN, "PersistentVolume", "safe"),
    "quotas matter to more pods": (TWO, Scale(WEB, 2), "ResourceQuota", "unknown"),
}


@pytest.mark.parametrize(("nodes", "operation", "kind", "verdict"), UNSEEN.values(), ids=list(UNSEEN))
def test_an_unseen_kind(nodes, operation, kind, verdict):
    assert forecast(cluster(nodes, web("n1"), gaps={kind: Gap.FORBIDDEN}), operation).verdict == verdict


PLANS = {
    "nodes": ([FULL, web("n1")], DRAIN, 1, []),
    "a replica before a laxer budget": ([TWO, web("n1"), budget()], DRAIN, 0, ["scale"]),
    "both": ([FULL, web("n1"), budget()], DRAIN, 1, ["scale"]),
    "a laxer budget": ([TWO, web("n1"), budget(maxUnavailable=0)], DRAIN, 0, ["patch"]),
    "a quota": ([TWO, web("n1"), quota(hard={"pods": "1"}, used={"pods": "1"})], Scale(WEB, 3), 0, ["patch"]),
}


@pytest.mark.parametrize(("things", "operation", "nodes", "verbs"), PLANS.values(), ids=list(PLANS))
def test_a_plan_makes_it_safe(things, operation, nodes, verbs):
    (plan,) = forecast(cluster(things), operation).precautions

    assert plan.verdict == "safe"
    assert sum(each.count for each in plan.fix.add_nodes) == nodes
    assert [command.split()[1] for command in (plan.then_run if nodes else plan.fix.commands)] == verbs


@pytest.mark.parametrize("hard", ["2", "3"], ids=["the quota is full", "it has room for one"])
def test_a_plan_counts_the_daemons_of_its_nodes_against_a_quota(hard):
    full = quota(hard={"pods": hard}, used={"pods": "2"})
    things = [node("n1"), daemon_set(spec("100m"), on=["n1"]), web("n1", cpu="1500m"), full]

    (plan,) = forecast(cluster(things), Scale(WEB, 3)).precautions

    assert plan.verdict == "safe" and [each.count for each in plan.fix.add_nodes] == [1]
    assert '"pods":"5"' in plan.then_run[0]


def test_a_plan_that_rolls_a_workload_holds_wherever_its_new_pods_land():
    nodes = [node("n1", "1", zone="a"), node("n2", zone="b"), node("n3", zone="c")]
    surging = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2, "maxUnavailable": 1}}
    template = spec("200m", topologySpreadConstraints=[spread()])
    rolled = deployment(template, pending=0, on=["n1", "n2", "n3", "n3"], strategy=surging)
    things = [nodes, rolled, quota(hard={"count/pods": "4"}, used={"count/pods": "4"})]

    (plan,) = forecast(cluster(things), LOSS).precautions

    assert '"count/pods":"6"' in " ".join(plan.fix.commands)  # n1 may then have two of them


@pytest.fixture(autouse=True)
def fewer_trials(monkeypatch):
    monkeypatch.setattr(judgement, "MORE_TRIALS_BUDGET", 6_000)


HPA = make("HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": {"kind": "Deployment", "name": "web"}})
NOTES = {
    "how many fit": ([TWO, web("n1")], Scale(WEB, 2), ReplicasFit(8)),
    "how many fit apart": ([TWO, web("n1", affinity=apart())], Scale(WEB, 2), ReplicasFit(2)),
    "an HPA": ([TWO, web("n1"), HPA], Scale(WEB, 2), HpaUndoes(HPA.ref, 1, 1, 2)),
    "new nodes": ([POOLED, web("n1"), node_pool("12")], DRAIN, NeedsNodes("NodePool default", 1)),
    "emptyDir": ([TWO, web("n1", volumes=[{"name": "tmp", "emptyDir": {}}])], DRAIN, ScratchDataGoes((WEB,))),
    "an apply that mends nothing": ([TWO, deployment(spec("9"))], applying(spec("8")), StaysShort((WEB,))),
    "the cloud": (
        [node("n1", labels={"cloud.google.com/gke-nodepool": "a"}), web("n1"), budget()],
        PoolUpgrade(("n1",)),
        CloudWhenBlocked("gke"),
    ),
}


@pytest.mark.parametrize(("things", "operation", "note"), NOTES.values(), ids=list(NOTES))
def test_notes(things, operation, note):
    assert first_of(type(note), forecast(cluster(things), operation).notes) == note


def test_progress_only_rises_and_ends_at_the_total():
    steps = []
    forecast(cluster(FULL, web("n1")), DRAIN, lambda done, total: steps.append(done / total))

    assert steps == sorted(set(steps)) and steps[-1] == 1


def test_a_node_that_is_not_there_is_refused():
    with pytest.raises(Refusal, match="no node n9"):
        forecast(cluster(TWO), replace(DRAIN, nodes=("n9",)))


@pytest.mark.parametrize("operation", [DRAIN, LOSS, PoolUpgrade(("n1",))], ids=["drain", "loss", "upgrade"])
def test_a_pod_tied_to_a_node_that_goes_is_not_told_that_the_cluster_lacks_it(operation):
    (problem,) = forecast(cluster(TWO, web("n1", nodeSelector={HOST: "n1"})), operation).problems

    assert (problem.cause, problem.headline[1:]) == ("node-affinity", (SelectsGoingNodes(("n1",)),))
