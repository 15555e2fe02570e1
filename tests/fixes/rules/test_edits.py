"""Fixes that edit or roll a workload."""

import pytest

from tests.answers import assert_shows, card, fix_of
from tests.builders import (
    GPU,
    apart,
    beside,
    claim,
    daemon_set,
    deployment,
    node,
    node_affinity,
    pod,
    rule,
    spec,
    spread,
    stateful_set,
    storage_class,
    term,
    usage,
    volume,
)

ML = {"pool": "ml"}
ML_NODE = node("n1", labels=ML, taints=["team=ml"])
NO_GAP = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
LOCAL = storage_class("local", "kubernetes.io/no-provisioner")
NEIGHBOUR = deployment(spec("3500m"), key="team/idle", pending=0, on=["n1"])
OUTDATED = stateful_set(spec("8"), mended=spec("1"))


# name: (objects, kind, pods that it places, words)
OFFERED = {
    "a selector's value": (
        [node("n1", labels={"pool": "workers-v2"}), deployment(spec(nodeSelector={"pool": "workers"}), pending=2)],
        "correct-selector",
        2,
        ["/nodeSelector/pool", "workers-v2"],
    ),
    "a selector's key": (
        [node("n1", labels={"example.com/pool": "ml"}), deployment(spec(nodeSelector=ML))],
        "correct-selector",
        1,
        ["/nodeSelector/example.com~1pool"],
    ),
    "an affinity's value": (
        [
            node("n1", labels={"pool": "general"}),
            deployment(spec(affinity=node_affinity([rule("pool", "In", "generl")]))),
        ],
        "correct-selector",
        1,
        ["nodeSelectorTerms/0"],
    ),
    "a toleration for a pod that selects the pool": (
        [ML_NODE, deployment(spec(nodeSelector=ML))],
        "add-toleration",
        1,
        ['"key":"team"', '"value":"ml"'],
    ),
    "or needs its device": (
        [node("n1", taints=[GPU], has={GPU: "1"}), deployment(spec(asks={GPU: "1"}))],
        "add-toleration",
        1,
        ["/tolerations", "1 of 1"],
    ),
    "a softer spread": (
        [
            node("n1", zone="a"),
            node("n2", zone="b", used="4"),
            deployment(spec(topologySpreadConstraints=[spread()]), on=["n1"]),
        ],
        "relax-spread",
        1,
        ["ScheduleAnyway"],
    ),
    "a softer anti-affinity": (
        [node("n1"), pod("db", on="n1", labels={"app": "db"}), deployment(spec(affinity=apart(term("db"))))],
        "relax-anti-affinity",
        1,
        ["preferredDuring"],
    ),
    "a softer affinity": (
        [node("n1"), deployment(spec(affinity=beside(term("db"))))],
        "relax-affinity",
        1,
        ["preferredDuring"],
    ),
    "a softer rule whose rollout would stall, with what unsticks it": (
        [node("n1"), deployment(spec(affinity=apart()), on=["n1"], strategy=NO_GAP)],
        "relax-anti-affinity",
        None,
        ["preferredDuring", "/maxUnavailable", "down", "5 min"],
    ),
    "a roll back": (
        [node("n1"), deployment(spec("8"), old=spec(), old_on=["n1"])],
        "roll-back",
        1,
        ["--to-revision=1"],
    ),
    "fewer replicas": (
        [node("n1"), deployment(spec(port=80), pending=2, on=["n1"])],
        "fewer-replicas",
        2,
        ["--replicas=1", "gives up 2 of 3"],
    ),
    "a rollout with no room for its extra pod": (
        [node("n1"), deployment(spec(port=80), old=spec(port=80), old_on=["n1"], strategy=NO_GAP)],
        "roll-in-place",
        1,
        ["maxUnavailable", "down", "!rollout undo"],
    ),
    "an outdated StatefulSet pod": ([node("n1"), OUTDATED], "recreate-pod", 1, ["kubectl delete pod db-0 -n shop"]),
    "a StatefulSet's edit needs its stuck pod deleted": (
        [node("n1"), stateful_set(spec("500"))],
        "set-requests",
        1,
        ["statefulset/db", "kubectl delete pod db-0"],
    ),
    "a DaemonSet's requests": (
        [node("n1", used="3500m"), daemon_set(spec(), pending_for=["n1"])],
        "set-requests",
        1,
        ["daemonset/agent", "cpu=500m"],
    ),
    "a cut to fit is a stopgap": ([node("n1", used="3500m"), deployment()], "set-requests", 1, ["cpu=500m", "stopgap"]),
    "usage plus 30%": (
        [node("n1", "4700m"), deployment(spec("4"), on=["n1"]), usage("web-new-1", cpu="200m")],
        "set-requests",
        1,
        ["200m", "30%", "cpu=260m", "!stopgap"],
    ),
    "an idle pod still asks for something": (
        [node("n1", "4700m"), deployment(spec("4"), on=["n1"]), usage("web-new-1", cpu="0")],
        "set-requests",
        1,
        ["!cpu=0"],
    ),
    "an inflated neighbour": (
        [node("n1"), NEIGHBOUR, usage("team/idle-new-0", cpu="100m"), pod(cpu="3")],
        "shrink-neighbour",
        1,
        ["team/idle", "100m", "deployment/idle -n team"],
    ),
    "a default class": (
        [node("n1"), LOCAL, volume(class_="local"), claim(class_=None), pod(claims=["data"])],
        "default-storage-class",
        1,
        ["is-default-class=true"],
    ),
    "a selector and a toleration together": (
        [ML_NODE, deployment(spec(nodeSelector={"pool": "ML"}))],
        "correct-selector",
        1,
        ["/nodeSelector/pool", "/tolerations", "Neither"],
    ),
    "a toleration and an uncordon together": (
        [node("n1", labels=ML, taints=["team=ml"], cordoned=60), deployment(spec(nodeSelector=ML))],
        "add-toleration",
        1,
        ["/tolerations", "kubectl uncordon n1"],
    ),
}
MANAGERS = {
    "Helm": {"annotations": {"meta.helm.sh/release-name": "web"}},
    "Argo CD": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web"}},
    "Flux": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}},
}


@pytest.mark.parametrize(("objects", "kind", "clears", "words"), OFFERED.values(), ids=list(OFFERED))
def test_offered(objects, kind, clears, words):
    diagnosis = card(objects)

    assert_shows(diagnosis, words)
    assert fix_of(diagnosis, kind).clears == clears


@pytest.mark.parametrize(("manager", "meta"), MANAGERS.items())
def test_an_edit_belongs_in_the_source(manager, meta):
    edited = card(node("n1"), deployment(spec("500"), meta=meta))

    assert_shows(edited, [manager, "source"])
    assert manager in fix_of(edited, "set-requests").button.warning
    assert_shows(card(node("n1", cordoned=60), deployment(meta=meta)), [f"!{manager}"])


def test_a_pair_is_no_button():
    diagnosis = card(OFFERED["a toleration and an uncordon together"][0])

    assert not any(fix.button for fix in diagnosis.fixes)


def test_the_fix_for_the_root_comes_first_and_then_the_safest():
    diagnosis = card(node("n1"), deployment(spec("2"), old=spec("2500m"), old_on=["n1"]))

    assert [fix.kind for fix in diagnosis.fixes] == ["roll-in-place", "roll-back", "add-nodes"]


def test_a_right_edit_is_shown_though_room_is_lacking_too():
    one_gpu, full_pool = node("n1", taints=[GPU], has={GPU: "1"}), node("n1", used="4", labels={"pool": "general"})

    assert_shows(card(one_gpu, deployment(spec(asks={GPU: "1"}), pending=3)), ["/tolerations", "!untainted nodes"])
    assert_shows(card(full_pool, deployment(spec(nodeSelector={"pool": "generl"}))), ["/nodeSelector/pool"])


def test_a_typo_is_shown_whatever_the_replicas():
    for workload in (
        deployment(spec("500"), replicas=20_000),
        stateful_set(spec("500"), replicas=20_000, podManagementPolicy="Parallel"),
    ):
        assert_shows(card(node("n1"), workload), ["--requests=cpu=500m"])
