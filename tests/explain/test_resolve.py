import re

import pytest

from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from bot.model.errors import CannotTell, NoSuchName, NotPending, Refusal
from bot.model.kinds import Kind, Ref
from bot.model.sentences import show
from bot.model.snapshot import Gap
from tests.builders import cluster, daemon_set, deployment, event, job, make, node, owned_by, pod, spec, stateful_set

SNAPSHOT = cluster(
    [make("Namespace", name) for name in ("shop", "blog", "batch", "quiet")],
    node("n1", used="4"),
    deployment(pending=2, old=spec("2"), old_on=["n1"]),
    deployment(key="shop/web-admin"),
    deployment(key="shop/cart"),
    deployment(key="blog/cart"),
    deployment(key="shop/search"),
    deployment(key="blog/search", pending=0, on=["n1"]),
    deployment(key="shop/calm", pending=0, on=["n1"]),
    stateful_set(),
    daemon_set(spec(), pending_for=["n1"]),
    job(),
    pod("solo"),
    pod("db-9", on="n1", leaving=0, meta=owned_by("StatefulSet", "db")),
    pod("calm-new-9", leaving=0, meta=owned_by("ReplicaSet", "calm-new")),
    pod("going", leaving=0),
    pod("etl-step-1", meta=owned_by("Workflow", "etl")),
    pod("urgent", on="n1"),
    event(
        "Preempted",
        "Preempted by pod uid-urgent on node n1",
        "Pod/batch/cheap",
        related={"name": "urgent", "namespace": "shop", "uid": "uid-urgent"},
    ),
)
FOUND = {
    "a pod": (Question("web-new-1", "shop"), "shop Deployment/web"),
    "a ReplicaSet": (Question("web-new", "shop"), "shop Deployment/web"),
    "a Deployment, though its name starts another's": (Question("web"), "shop Deployment/web"),
    "a StatefulSet": (Question("db"), "shop StatefulSet/db"),
    "a DaemonSet": (Question("agent"), "shop DaemonSet/agent"),
    "a Job": (Question("report"), "shop Job/report"),
    "a bare pod": (Question("solo"), "shop Pod/solo"),
    "an owner of another kind": (Question("etl"), "shop Workflow/etl"),
    "a unique prefix": (Question("web-ad"), "shop Deployment/web-admin"),
    "a prefix of pods": (Question("web-new-"), "shop Deployment/web"),
    "a pod that is gone": (Question("web-7d9f8c6b5-x2k4z", "shop", Kind.POD), "shop Deployment/web"),
    "a pod that is going": (Question("db-9"), "shop StatefulSet/db"),
    "one of a StatefulSet": (Question("db-7"), "shop StatefulSet/db"),
    "one of a DaemonSet": (Question("agent-x2k4z"), "shop DaemonSet/agent"),
    "a kind": (Question("web", kind=Kind.DEPLOYMENT), "shop Deployment/web"),
    "a namespace settles it": (Question("cart", "blog"), "blog Deployment/cart"),
    "so does only one being stuck": (Question("search"), "shop Deployment/search"),
}
REFUSED = {
    "two namespaces": (Question("cart"), Refusal, "blog.*shop"),
    "a shared prefix": (Question("we", "shop"), Refusal, "web .*web-admin"),
    "a typo": (Question("serach", "shop"), NoSuchName, "Did you mean search"),
    "a name that runs on": (Question("web-canary", "shop"), NoSuchName, "Did you mean web"),
    "an ordinal, which only a StatefulSet gives": (Question("cart-2", "shop"), NoSuchName, "Did you mean cart"),
    "a pod that is gone from a healthy workload": (Question("calm-7d9f8c6b5-x2k4z"), NotPending, "is gone.*1 of 1"),
    "the wrong kind": (Question("web", "shop", Kind.JOB), NoSuchName, "no Job named web"),
    "the wrong namespace": (Question("solo", "blog"), NoSuchName, "solo in blog.*shop"),
    "no such namespace": (Question("web", "shpo"), NoSuchName, "no namespace shpo.*shop"),
    "a running pod": (Question("calm-new-0"), NotPending, "Running on n1"),
    "a running pod of a stuck workload": (Question("web-old-0"), NotPending, "Running.*2 other"),
    "a pod that got its place by preemption": (Question("urgent"), NotPending, "batch/cheap"),
    "a pod being deleted": (Question("going"), NotPending, "being deleted"),
    "one that never ran": (Question("calm-new-9"), NotPending, "being deleted. No pod of Deployment/calm"),
    "a healthy workload": (Question("calm"), NotPending, "1 of 1"),
    "an old ReplicaSet": (Question("web-old"), NotPending, "Deployment/web.*2 other"),
}


@pytest.mark.parametrize(("question", "expected"), FOUND.values(), ids=list(FOUND))
def test_what_a_name_means(question, expected):
    assert [f"{d.finding.namespace} {d.finding.workload}" for d in explain(SNAPSHOT, question)] == [expected]


@pytest.mark.parametrize(("question", "error", "words"), REFUSED.values(), ids=list(REFUSED))
def test_refusals(question, error, words):
    with pytest.raises(error) as raised:
        explain(SNAPSHOT, question)

    assert raised.type is error
    assert re.search(words, show(raised.value.text))


def test_a_pod_shares_its_siblings_card():
    assert explain(SNAPSHOT, Question("web-new-1"))[0].finding.pods == ("web-new-0", "web-new-1")


def test_nothing_pending_is_an_empty_answer():
    assert explain(SNAPSHOT, Question(namespace="quiet")) == ()


def test_a_deployment_is_known_by_its_pods_alone():
    snapshot = cluster(deployment()[2:], gaps={"Deployment": Gap.FORBIDDEN, "ReplicaSet": Gap.FORBIDDEN})

    assert explain(snapshot, Question("web"))[0].finding.workload == Ref(Kind.DEPLOYMENT, "shop", "web")
    with pytest.raises(NoSuchName, match=r"could not see.*deployments"):
        explain(snapshot, Question("cart"))


def test_nothing_is_pending_only_if_every_pod_was_seen():
    assert explain(cluster(node("n1")), Question()) == ()
    with pytest.raises(CannotTell, match="The dump holds no pods"):
        explain(cluster(node("n1"), gaps={"Pod": Gap.MISSING}), Question())
