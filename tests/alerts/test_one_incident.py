"""Where one incident ends and the next begins, with real findings and the default timings."""

import pytest

from tests import builders as b
from tests.alerts.cluster_stage import ClusterStage
from tests.alerts.stage import is_open

A = {b.ZONE: "us-east-1a"}
ECR = "1.dkr.ecr.us-east-1.amazonaws.com"


@pytest.fixture
def stage():
    stage = ClusterStage()
    for zone in "ab":
        stage.node(f"{zone}1", f"{zone}2", zone=f"us-east-1{zone}")
    return stage


@pytest.mark.parametrize(("state", "was"), [("died", "us-east-1a is down"), ("cordoned", "Nodes are cordoned")])
def test_a_bad_deploy_leaves_an_alert_about_nodes(stage, state, was):
    stage.app("shop/api", selector=A)
    stage.app("shop/web", 2, selector=A)
    stage.wait(1)
    stage.mark(state, "a1", "a2")
    stage.pods = [] if state == "cordoned" else stage.pods
    stage.wait(8)
    stage.snooze()

    stage.deploy("shop/web", image="bad:1")
    stage.unmark(state, "a1", "a2")
    stage.wait(10)

    nodes, image = stage.parents
    assert "resolved after 9 min" in nodes.text and f"Was: {was}" in nodes.text
    assert "another alert was still open for shop/web" in nodes.text
    assert is_open(image) and image.pings and "bad:1" in image.text


def test_workloads_that_go_from_one_bad_image_to_the_next_keep_their_alert(stage):
    stage.wait(1)
    for image in ("bad:1", "bad:2"):
        for key in ("shop/web", "shop/api"):
            stage.deploy(key, image=image) if key in stage.apps else stage.app(key, image=image)
        stage.wait(7)

    assert len(stage.parents) == 1


def test_a_zone_whose_nodes_are_deleted_at_once_is_one_alert(stage):
    stage.app("shop/web", selector=A)
    stage.app("pay/api", selector=A)
    stage.app("pay/gpu", selector={"pool": "gpu"}, replicas=0)
    stage.wait(1)

    stage.remove("a1", "a2")
    stage.apps["pay/gpu"].replicas = 1
    stage.extra += [b.storage_class(), b.bound(at=A), b.pod("shop/db-0", claims=["data"], age=-stage.t)]
    stage.wait(6)

    zone, pool = stage.parents
    assert "3 workloads" in zone.text and "There is no node in us-east-1a." in zone.text
    assert "pay/gpu" in pool.text


@pytest.mark.parametrize(("later", "alerts"), [(5, 1), (15, 2)], ids=["its replacement", "a later pod"])
def test_an_init_container_that_waits_after_its_zone_died(stage, later, alerts):
    stage.app("data/db", kind="StatefulSet", selector=A)
    stage.mark("died", "a1", "a2")
    stage.wait(later)
    own, running = b.owned_by("ReplicaSet", "web-new"), {"running": {"startedAt": b.ago(-stage.t)}}
    init = {"initContainers": [b.container(name="wait")], "inits": [{"name": "wait", "state": running}]}
    stage.extra += [
        b.deployment(status={"readyReplicas": 0})[:2],
        b.pod("web-old", on="a1", meta=own, leaving=-5, age=600),
        b.unstarted("PodInitializing", key="web-x", on="b1", age=-stage.t, meta=own, **init),
    ]

    stage.wait(7)

    assert len(stage.parents) == alerts and "shop/web" in stage.parents[-1].text


PULLS = {
    "server errors": ("r.example", "unexpected status from HEAD request: 502 Bad Gateway", 1),
    "an old certificate": ("r.example", "x509: certificate has expired or is not yet valid", 1),
    "the nodes' identity": (ECR, "authorization failed: no basic auth credentials", 1),
    "two wrong names": ("docker.io", "pull access denied, repository does not exist", 2),
    "two missing tags": (ECR, "not found", 2),
}


@pytest.mark.parametrize(("registry", "error", "alerts"), PULLS.values(), ids=list(PULLS))
def test_two_images_of_one_registry(stage, registry, error, alerts):
    for name in ("web", "api"):
        image = f"{registry}/{name}:1"
        said, containers = f'failed to pull image "{image}": {error}', [b.container(image=image)]
        stage.extra.append(b.unstarted("ErrImagePull", said, key=name, on="a1", containers=containers))

    stage.wait(1)

    assert len(stage.parents) == alerts


REFUSALS = {
    "a webhook": ('admission webhook "rules.example" denied the request: add a team label', "team label", 1),
    "Pod Security": ('violates PodSecurity "restricted:latest": runAsNonRoot != true', "runAsNonRoot", 2),
}


@pytest.mark.parametrize(("said", "asked", "alerts"), REFUSALS.values(), ids=list(REFUSALS))
def test_one_rule_refuses_workloads_of_two_namespaces(stage, said, asked, alerts):
    status = {"conditions": [b.condition("ReplicaFailure", reason="FailedCreate", message=said)]}
    for key in ("shop/web", "shop/api", "blog/web"):
        stage.extra.append(b.make("Deployment", key, spec={"replicas": 2}, status=status))

    stage.wait(1)

    assert len(stage.parents) == alerts
    assert any(asked in reply.text for reply in stage.replies)


def test_a_run_that_replaces_a_stuck_one_promises_nothing(stage):
    stage.wait(1)
    for nth in range(4):
        if nth:
            stage.delete(f"shop/prune-{nth - 1}")
        stage.app(f"shop/prune-{nth}", kind="Job", owner=("CronJob", "prune"), image="bad:1")
        stage.wait(0.5 if nth == 3 else 2)

    [parent] = stage.parents
    assert "too early to tell" in parent.text and "should clear" not in parent.text


def test_a_node_that_flaps_says_how_long_pods_have_been_short(stage):
    stage.app("data/db", kind="StatefulSet", selector={b.HOST: "a1"})
    for minutes in (4, 1):
        stage.nodes["a1"].pop("died", None)
        stage.wait(1)
        stage.mark("died", "a1")
        stage.wait(minutes)

    assert "Pods have been short for 6 min" in stage.parents[0].text


def test_a_drain_that_two_budgets_hold_names_both(stage):
    for key in ("shop/cart", "data/zk"):
        stage.app(key, needs=1, selector={b.HOST: "a1"})
    stage.drain("a1")

    stage.wait(6)

    [parent] = stage.parents
    assert all(f"a1 cannot be drained: the PodDisruptionBudget {name}" in parent.text for name in ("cart", "zk"))
