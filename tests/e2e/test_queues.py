"""Batch queues on a real API server. The CRDs are small stand-ins, and the tests write what their controllers would."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest
import yaml

from bot.cluster.api import connect, path_of
from bot.diagnosis.batch.verdict import AboveMaximum, QueueMissing, UnexplainedWait, WaitsForQuota
from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from bot.model.kinds import BATCH_SYSTEMS, Kind
from bot.render.wording import summary
from bot.services.ask.reader import read_for
from tests import queues as q
from tests.e2e.asking import answer_to
from tests.e2e.watching import hurried, let_tick
from tests.rig.child import wait_for
from tests.rig.controlplane import ApiError
from tests.rig.install import install, render
from tests.rig.specs import pod_spec

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}


def serve(world, entry, version):
    """Installs a batch system's CRDs, and returns a function that creates its objects."""
    api_version = f"{entry.group}/{version}"

    def served(kind):
        with suppress(ApiError):
            return world.call("GET", path_of(kind, api_version=api_version))

    for kind in (kinds := (entry, *BATCH_SYSTEMS[entry])):
        names, scope = {"kind": kind, "plural": kind.plural}, "Namespaced" if kind.namespaced else "Cluster"
        versions = [{"name": version, "served": True, "storage": True, "schema": SCHEMA}]
        spec = {"group": kind.group, "scope": scope, "names": names, "versions": versions}
        world.call("POST", CRDS, {"metadata": {"name": kind.resource}, "spec": spec})
    wait_for(lambda: all(map(served, kinds)), "the CRDs")

    def create(kind, name, namespace="shop", meta=None, **body):
        head = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name} | (meta or {})}
        return world.call("POST", path_of(kind, namespace, api_version=api_version), head | body)

    return create


def submit(world, create, name, cpu="1", queue="team"):
    body = {"suspend": True, "template": {"spec": pod_spec(restartPolicy="Never")}}
    about = {"name": name, "labels": {"kueue.x-k8s.io/queue-name": queue}}
    job = world.call("POST", path_of(Kind.JOB, "shop"), {"metadata": about, "spec": body})
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"], "controller": True}
    spec = {"queueName": queue, "podSets": [q.pod_set(cpu)]}
    create(Kind.KUEUE_WORKLOAD, f"job-{name}", meta={"ownerReferences": [owner]}, spec=spec)


def full_queue(world, version):
    """bank/ledger holds all the quota, and shop/train waits for it."""
    create = serve(world, Kind.KUEUE_WORKLOAD, version)
    world.within("bank")
    create(Kind.RESOURCE_FLAVOR, "std")
    create(Kind.LOCAL_QUEUE, "team", spec={"clusterQueue": "main"})
    spec = {"namespaceSelector": {}, "resourceGroups": [q.group(std={"cpu": 8})]}
    used = [{"name": "std", "resources": [{"name": "cpu", "total": "8"}]}]
    create(Kind.CLUSTER_QUEUE, "main", spec=spec, status={"flavorsReservation": used})
    create(Kind.KUEUE_WORKLOAD, "ledger", "bank", spec={"podSets": [q.pod_set("4")]}, status=q.reservation({"cpu": 8}))
    submit(world, create, "train")
    return create


@pytest.fixture
def ask(world, monkeypatch):
    def asked(kubeconfig, name):
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        api, question = connect(), Question(name, "shop")
        return explain(read_for(api, api.site(), question, datetime.now(UTC)), question)[0]

    yield asked
    for crd in world.call("GET", CRDS)["items"]:  # one by one, or their objects would stay in etcd
        world.call("DELETE", f"{CRDS}/{crd['metadata']['name']}")
    wait_for(lambda: not world.call("GET", CRDS)["items"], "the end of the CRDs")


def without_queue_rights(world):
    roles = (each for each in yaml.safe_load_all(render({})) if each["kind"] == "ClusterRole")
    groups = {kind.group for kind in BATCH_SYSTEMS}
    return world.account("old", [r for role in roles for r in role["rules"] if groups.isdisjoint(r["apiGroups"])])


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_kueue_under_the_charts_rights_and_older_ones(world, ask, version):
    create = full_queue(world, version)
    submit(world, create, "huge", cpu="5")
    create(Kind.KUEUE_WORKLOAD, "odd", spec={"podSets": "many"})
    chart = install(world.plane)

    train, huge, blind = ask(chart, "train"), ask(chart, "huge"), ask(without_queue_rights(world), "huge")

    assert [type(card.chain.root) for card in (train, huge, blind)] == [WaitsForQuota, AboveMaximum, UnexplainedWait]
    assert "bank/ledger (8)" in summary(train) and "Some workloads.kueue.x-k8s.io could not be read" in summary(train)
    assert "We may not read workloads.kueue.x-k8s.io" in summary(blind)


def test_a_version_that_we_do_not_know(world, ask):
    submit(world, serve(world, Kind.KUEUE_WORKLOAD, "v9"), "train")

    assert "no API version that we know" in summary(ask(install(world.plane), "train"))


def test_volcano(world, ask):
    create = serve(world, Kind.VOLCANO_POD_GROUP, "v1beta1")
    about = {"name": "train", "annotations": {"scheduling.k8s.io/group-name": "gang"}}
    world.call("POST", f"{world.core}/pods", {"metadata": about, "spec": pod_spec(schedulerName="volcano")})
    create(Kind.VOLCANO_POD_GROUP, "gang", spec={"minMember": 1, "queue": "team", "minResources": {"cpu": "2"}})
    chart = install(world.plane)
    assert type(ask(chart, "train").chain.root) is QueueMissing

    create(Kind.VOLCANO_QUEUE, "team", spec={"capability": {"cpu": "1"}}, status={"state": "Open"})

    assert type(ask(chart, "train").chain.root) is AboveMaximum
    assert "podgroups.scheduling.volcano.sh" in summary(ask(without_queue_rights(world), "train"))


def test_a_missing_queue_is_one_alert_and_a_full_one_is_none(world, slack, start_bot, ask):
    create = full_queue(world, "v1beta2")
    for name in ("tune", "eval"):
        submit(world, create, name, queue="teem")
    bot = start_bot(hurried(), install(world.plane), mode="http")

    parent = slack.wait_for("The LocalQueue teem in shop does not exist")
    slack.wait_for("Create the LocalQueue teem", thread_ts=parent.ts)
    wait_for(lambda: "tune" in parent.plain and "eval" in parent.plain, "both jobs")
    let_tick(bot)
    assert slack.parents() == [parent] and "train" not in parent.plain
    assert "It waits its turn" in answer_to(slack, "train shop").plain

    create(Kind.LOCAL_QUEUE, "teem", spec={"clusterQueue": "main"})
    wait_for(lambda: "no longer tracked" in parent.plain, "end of the alert")


def test_the_watchdog_runs_under_older_rights(world, slack, start_bot, ask):
    full_queue(world, "v1beta2")
    bot = start_bot(hurried(), without_queue_rights(world), mode="http")

    let_tick(bot)

    assert "We may not read workloads" in answer_to(slack, "train shop").plain
    assert not any("held in a queue" in each.plain for each in slack.parents()[:-1])
