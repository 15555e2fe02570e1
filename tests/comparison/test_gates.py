"""What later versions have on by default, and 1.34 has behind a gate, against a control plane with those gates on."""

import pytest

from bot.diagnosis.causes.insufficient_resources import RoomNominated
from bot.diagnosis.unbound_pvcs import NodeChosen
from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from bot.model.kinds import Kind, Ref
from tests.answers import assert_holds, assert_shows
from tests.builders import EBS
from tests.comparison.lab import Lab
from tests.rig import programs
from tests.rig.child import wait_for
from tests.rig.controlplane import ControlPlane
from tests.rig.specs import mounts, pod_spec, verdict
from tests.rig.world import STORAGE
from tests.simulation.runs import DB, counts, go_on, request

GATES = ("NominatedNodeNameForExpectation", "MutableCSINodeAllocatableCount", "MaxUnavailableStatefulSet")
pytestmark = pytest.mark.skipif(not programs.KUBERNETES.startswith("1.34."), reason="these are the gates of 1.34")


@pytest.fixture(scope="module")
def plane(plane):
    """It follows the default control plane, which installs the programs or skips the tests."""
    with ControlPlane(plane.version, gates=GATES) as gated:
        yield gated


def card(world, name):
    (diagnosis,) = explain(Lab(world.plane).snapshot(), Question(name, "shop"))
    return diagnosis


def test_a_pod_that_waits_for_its_volume_is_nominated_and_holds_its_room(world):
    world.node("n1")
    world.storage_class("gp3")
    world.claim("data", storageClassName="gp3")
    world.workload("db", cpu="3", volumes=mounts("data"))
    nominee = wait_for(lambda: next((p for p in world.pods("db") if p["status"].get("nominatedNodeName")), None), "it")
    claim = f"{world.core}/persistentvolumeclaims/data"
    wait_for(lambda: world.call("GET", claim)["metadata"].get("annotations"), "selected node")
    world.stuck(cpu="3")

    waiting, refused = card(world, "db"), card(world, "web")

    assert_holds(waiting, NodeChosen("n1"))
    assert (refused.finding.cause, refused.scheduler_check) == ("insufficient-resources", "agrees")
    assert_holds(refused, RoomNominated((Ref(Kind.POD, "shop", nominee["metadata"]["name"]),)))
    for diagnosis in waiting, refused:
        assert_shows(diagnosis, ["!preempt"])


def test_an_attach_limit_can_change_while_the_node_runs(world):
    def limit(count):
        return {"spec": {"drivers": [{"name": EBS, "nodeID": "n1", "allocatable": {"count": count}}]}}

    world.node("n1")
    world.call("POST", f"{STORAGE}/csinodes", {"metadata": {"name": "n1"}, **limit(2)})
    world.call("PATCH", f"{STORAGE}/csinodes/n1", limit(1))
    for name in "first", "second":
        world.bound_claim(name, "us-east-1a")
    world.resident("n1", volumes=mounts("first"))
    world.stuck(volumes=mounts("second"))

    diagnosis = card(world, "web")

    assert (diagnosis.finding.cause, diagnosis.scheduler_check) == ("volume-limit", "agrees")


@pytest.mark.parametrize(("policy", "expected"), [("OrderedReady", (2, 1, 1)), ("Parallel", (2, 2, 0))])
def test_a_stateful_set_takes_down_max_unavailable_pods(world, policy, expected):
    def real():
        world.start_placed_pods()
        pods = [pod for pod in world.pods("db") if not pod["metadata"].get("deletionTimestamp")]
        return sum(p["status"]["phase"] == "Running" for p in pods), sum(bool(verdict(p)) for p in pods), 4 - len(pods)

    world.node("n1")
    labels, db = {"app": "db"}, f"{world.apps}/statefulsets/db"
    body = {"replicas": 4, "podManagementPolicy": policy, "updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}}
    body |= {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod_spec()}}
    world.call("POST", f"{world.apps}/statefulsets", {"metadata": {"name": "db"}, "spec": body})
    wait_for(lambda: real() == (4, 0, 0) and world.call("GET", db)["status"].get("readyReplicas") == 4, "ready pods")

    predicted = counts(go_on(Lab(world.plane).snapshot(), DB, request("100")), DB)
    world.edit("statefulsets", "db", containers=pod_spec(cpu="100")["containers"])
    wait_for(lambda: real() == expected, "refused pods")
    world.settle(quiet=1)  # the controller must stop there

    assert predicted == real() == expected
