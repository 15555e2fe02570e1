import pytest

from bot.model.cause import Cause
from bot.model.kinds import Kind
from bot.model.snapshot import Gap
from tests.alerts.objects import db, node, pod, preempted
from tests.alerts.stage import Stage, finding
from tests.builders import make, spec

NOTHING = "No pod is Pending any more."
VICTIM = "To make room, the scheduler preempted batch/low."
PLACED = pod("db-0", "open")
CASES = {
    "an uncordon that took its pods": ([node("shut"), pod("db-0", "shut")], "shut was uncordoned and took 1 pod."),
    "an uncordon that took another's": ([node("shut"), pod("web-0", "shut"), PLACED], NOTHING),
    "an uncordon under a pod that was there all along": ([node("shut"), pod("db-0", "shut", born=-60)], NOTHING),
    "new nodes": (
        [node("a", born=5), node("b", born=6), node("idle", born=6), pod("db-0", "a"), pod("db-1", "b")],
        "a and b were added and took 2 pods.",
    ),
    "a new template": ([db(image="db:2")], "The pod template of StatefulSet/db in shop was changed."),
    "fewer replicas": ([db(replicas=2)], "StatefulSet/db in shop was scaled from 5 to 2."),
    "more replicas end nothing": ([db(replicas=9)], NOTHING),
    "replaced": ([db(uid="second")], "StatefulSet/db in shop was deleted and created again."),
    "a victim, by related": ([PLACED, preempted("low", related={"uid": "uid-db-0"})], VICTIM),
    "a victim, by UID": ([PLACED, preempted("low", "Preempted by pod uid-db-0 on node open")], VICTIM),
    "a victim, by name": ([PLACED, preempted("low", "Preempted by shop/db-0 on node open")], VICTIM),
    "another's victim": ([pod("web-0", "open"), preempted("low", related={"uid": "uid-web-0"})], NOTHING),
    "an earlier victim": ([PLACED, preempted("low", "Preempted by shop/db-0 on node open", when=-9)], NOTHING),
    "a victim of nobody in particular": ([PLACED, preempted("low", "Preempted by a pod on node open")], NOTHING),
}


def ending(put=(), drop=(), gaps=None):
    stage = Stage()
    stage.snapshot = stage.snapshot.changed([node("open"), node("shut", cordoned=-5), db()])
    stage.run(6, finding(workload="StatefulSet/db", cause=Cause.CORDONED))
    stage.snapshot = stage.snapshot.changed(put, drop)
    stage.run(3, gaps=gaps)
    return stage.parents[0].text.split("\n")[1]


@pytest.mark.parametrize(("put", "said"), CASES.values(), ids=list(CASES))
def test_only_what_the_cluster_shows_is_claimed(put, said):
    assert ending(put) == said


def test_a_workload_is_called_deleted_only_if_its_kind_can_be_read():
    assert ending(drop=[db()]) == "StatefulSet/db in shop was deleted."
    assert ending(drop=[db()], gaps={Kind.STATEFUL_SET: Gap.FORBIDDEN}) == NOTHING


def test_a_workload_that_wants_pods_and_has_none_is_not_resolved():
    assert ending([db(existing=0)]).startswith("It is cordoned")
    assert ending([db(replicas=0, existing=0)]) == "StatefulSet/db in shop was scaled from 5 to 0."


def revised(key, revision, observed=1):
    return {
        "meta": {"generation": 1, "annotations": {key: revision}},
        "status": {"observedGeneration": observed, "replicas": 1, "readyReplicas": 1},
    }


ROLLOUT, DAEMONS = "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"
ONE_CPU, TWO_CPUS = ({"spec": {"template": {"spec": spec(cpu)}}} for cpu in "12")
TEMPLATES = {
    "a Deployment's next revision": ("Deployment", revised(ROLLOUT, "1"), revised(ROLLOUT, "2"), True),
    "the same revision, decoded otherwise": (
        "Deployment",
        revised(ROLLOUT, "1"),
        revised(ROLLOUT, "1") | ONE_CPU,
        False,
    ),
    "a controller that lagged": ("Deployment", revised(ROLLOUT, "1", observed=0), revised(ROLLOUT, "2"), False),
    "a DaemonSet's next template": ("DaemonSet", revised(DAEMONS, "1"), revised(DAEMONS, "2"), True),
    "a revision that is lost": ("DaemonSet", revised(DAEMONS, "1"), {}, False),
    "a Job's requests": ("Job", TWO_CPUS, ONE_CPU, True),
    "a Job as it was": ("Job", ONE_CPU, ONE_CPU, False),
}


@pytest.mark.parametrize(("kind", "before", "after", "reported"), TEMPLATES.values(), ids=list(TEMPLATES))
def test_a_template_has_changed_when_its_revision_has(kind, before, after, reported):
    stage = Stage()
    stage.snapshot = stage.snapshot.changed([make(kind, "web", **before)])
    stage.run(6, finding(workload=f"{kind}/web"))

    stage.snapshot = stage.snapshot.changed([make(kind, "web", **after)])
    stage.run(3)

    assert ("template" in stage.parents[0].text) is reported
