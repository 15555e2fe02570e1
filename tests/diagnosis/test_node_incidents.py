"""A dead zone, a blocked drain and a stalled upgrade, as findings and cards, on a real control plane."""

import shlex
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from bot.cluster.api import connect
from bot.cluster.informer import Cache
from bot.cluster.snapshot_file import decode_snapshot, encode_snapshot
from bot.diagnosis.drains import blocked_drains
from bot.explain.diagnose import explain, explain_workload, survey
from bot.inventory.budgets import Reason
from bot.inventory.upgrade import upgrades
from bot.model.diagnosis import Question
from bot.model.disruption import DisruptionBudget
from bot.model.snapshot import Site
from bot.render.upgrade import upgrade_line
from bot.services.ask.reader import read_all, read_for
from tests.answers import assert_shows, fix_of
from tests.rig.child import wait_for
from tests.rig.specs import ZONE, mounts, pod_term, required, spread, taint, verdict

A, B, C = (f"us-east-1{letter}" for letter in "abc")


@pytest.fixture
def cache(world, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(world.plane.kubeconfig))
    started = Cache(connect(), Site("prod"))
    started.start()
    wait_for(lambda: started.synced, "first load")
    yield started
    started.stop()


def test_a_dead_zone(world, cache):
    doomed = world.nodes(2, "a", zone=A)
    world.node("b-1", zone=B)
    world.node("c-1", zone=C)
    world.bound_claim("ledger", A)
    world.workload("ledger", kind="statefulsets", volumes=mounts("ledger"))
    world.workload("prometheus", kind="statefulsets", nodeSelector={ZONE: A})
    operator = {"apiVersion": "monitoring.coreos.com/v1", "kind": "Prometheus", "name": "k8s", "uid": "1"}
    owned = {"metadata": {"ownerReferences": [operator | {"controller": True}]}}
    world.call("PATCH", f"{world.apps}/statefulsets/prometheus", owned)
    world.workload("web", 3, topologySpreadConstraints=spread("web", ZONE))
    world.workload("api", 3, affinity=required("podAntiAffinity", pod_term("api", ZONE)))
    world.stuck(name="greedy", cpu="3900m", nodeSelector={ZONE: B})
    world.make_ready("ledger", "prometheus", "web", "api")

    def short():
        found = (each for each in survey(cache.snapshot()) if each.root and each.root.extent)
        return {each.workload.name: each for each in found}

    world.kill(*doomed)
    wait_for(lambda: [each.stranded for each in short().values()] == [1] * 4, "stranded pods")
    for pod in world.pods_on(*doomed):  # as the taint manager does after five minutes
        world.delete(pod)
    wait_for(lambda: sum(bool(verdict(pod)) for pod in world.pods()) == 3, "replacements")
    wait_for(lambda: [each.pending for each in short().values()] == [1, 1, 0, 0], "their findings")

    impacts = {name: each.impact for name, each in short().items()}
    assert impacts == {"api": "degraded", "web": "degraded", "ledger": "down", "prometheus": "down"}
    (root,) = {each.root for each in short().values()}
    assert (root.title, root.extent) == ("us-east-1a is down", "2 nodes unreachable")
    (diagnosis,) = explain_workload(cache.snapshot(), short()["prometheus"].workload)
    assert_shows(diagnosis, ["prometheus-0 is stranded", "out-of-service"])


def test_a_blocked_drain(world, cache):
    world.node("old", labels={"pool": "general"})
    world.workload("web")
    world.workload("cart")
    world.make_ready("web", "cart")
    world.budget("web", minAvailable=1)
    world.node("new", labels={"pool": "general"})
    world.cordon("old")
    wait_for(lambda: cache.snapshot().nodes["old"].node.spec.unschedulable, "the cordon")
    assert blocked_drains(cache.snapshot()) == ()

    assert [world.evict(pod) for pod in world.pods_on("old")] == [True, False]
    wait_for(lambda: world.pods_on("new"), "the evicted pod's replacement")
    world.make_ready("cart")

    (finding,) = wait_for(lambda: blocked_drains(cache.snapshot()), "a blocked drain")
    assert (finding.headline[0].hold.reason, finding.impact) == (Reason.NEEDS_ALL, "none")
    question, now = Question("web", "shop"), datetime.now(UTC)
    assert explain(read_for(cache.api, cache.site, question, now), question)[0].finding.blocking
    assert decode_snapshot(encode_snapshot(read_all(cache.api, cache.site, now))).get(DisruptionBudget, "shop", "web")

    (diagnosis,) = explain_workload(cache.snapshot(), finding.workload)
    assert world.plane.kubectl(*shlex.split(diagnosis.fixes[0].commands[0])[1:]).returncode == 0
    wait_for(lambda: not blocked_drains(cache.snapshot()), "a drain that waits for a starting pod")
    world.make_ready("web")
    wait_for(lambda: world.evict(world.pods_on("old")[0]), "the eviction")


def test_a_stalled_upgrade(world, cache):
    labels = {"eks.amazonaws.com/nodegroup": "general"}
    world.kubelet_version(world.node("new", zone=A, labels=labels), "v1.33.5-eks-1")
    mark = taint("eks.amazonaws.com/nodegroup", "unschedulable")
    world.kubelet_version(world.node("old", zone=C, labels=labels, taints=[mark], cordoned=True), "v1.32.9-eks-1")
    world.bound_claim("ledger", C)
    world.stuck(kind="statefulsets", name="ledger", volumes=mounts("ledger"))
    wait_for(lambda: any(each.mixed for each in upgrades(cache.snapshot()).values()), "both versions")
    (finding,) = wait_for(lambda: [each for each in survey(cache.snapshot()) if each.cause == "cordoned"], "a finding")

    assert_shows(explain_workload(cache.snapshot(), finding.workload)[0], ["Let it finish", "!stalled"])

    later = replace(cache.snapshot(), now=datetime.now(UTC) + timedelta(hours=9, minutes=1))
    (diagnosis,) = explain_workload(later, finding.workload)
    assert_shows(diagnosis, ["!Let it finish", "stalled", "9 h", "no new node in us-east-1c", "Do not uncordon"])
    assert not fix_of(diagnosis, "uncordon")
    assert "no new node in us-east-1c" in upgrade_line(upgrades(later)[finding.root.key], later.now)
