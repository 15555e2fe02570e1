import contextlib
from datetime import UTC, datetime
from functools import partial

import pytest
from msgspec.structs import replace

from bot.cluster.errors import Forbidden
from bot.explain.diagnose import explain
from bot.model.autoscalers import NodeClaim, NodePool
from bot.model.diagnosis import Question
from bot.model.errors import Refusal
from bot.model.events import Event
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.sentences import show
from bot.model.snapshot import Gap
from bot.model.workloads import WORKLOAD_TYPES
from bot.render.wording import summary
from bot.services.ask.reader import read_for
from tests.rig.child import wait_for
from tests.rig.controlplane import ApiError
from tests.rig.specs import HOST, mounts, pod_term, required
from tests.rig.world import RBAC

WEB = Question("web", "shop")
FIRST_STEP = {Kind.POD, *WORKLOAD_TYPES}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def read(api, question=WEB, **options):
    return read_for(api, api.site(), question, datetime.now(UTC), **options)


def kinds(snapshot):
    return set(Kind) - snapshot.absent


def answer(snapshot, question):
    try:
        diagnoses = explain(snapshot, question)
    except Refusal as refusal:
        return type(refusal), show(refusal.text)
    return [(replace(d, nodes={}), {n: [b.detail() for b in bs] for n, bs in d.nodes.items()}) for d in diagnoses]


def test_it_reads_only_what_the_question_needs(world, api):
    world.nodes(2)
    world.within("bank").resident("node-2")
    world.resident("node-1", app="up")
    world.unstarted("node-1", {"phase": "Pending"})
    world.stuck(name="big", cpu="8")
    world.stuck(name="db", volumes=mounts("data"))
    reports = []

    running, placed, big = (read(api, Question(name, "shop")) for name in ("up-1", "web", "big"))
    db = read(api, Question("db", "shop"), progress=lambda *report: reports.append(report))

    assert kinds(running) == FIRST_STEP
    assert (list(placed.nodes), placed.objects_in(Pod, "bank")) == (["node-1"], {})
    assert big.nodes["node-2"].requested["cpu"] == 100
    assert not kinds(big) & {Kind.PVC, Kind.VOLUME, Kind.NAMESPACE, Kind.NODE_POOL} and not big.gaps
    assert kinds(db) > {Kind.PVC, Kind.VOLUME, Kind.STORAGE_CLASS}
    assert "pods" in {what for what, _, _ in reports} and reports[-1][1] == reports[-1][2] > 0


def test_the_reader_and_the_cache_give_the_same_answers(world, api, start_cache):
    bank = world.within("bank", labels={"tier": "gold"})
    world.node("n1")
    world.node("n2", zone="us-east-1b", cordoned=True)
    bank.workload("ledger", cpu="3")
    world.unstarted("n1", {"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "ErrImagePull"}}}]})
    wait_for(bank.pods, "ledger")
    bank.start_placed_pods()
    shy = [pod_term("ledger", HOST)[0] | {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}]
    world.stuck(name="shy", affinity=required("podAntiAffinity", shy))
    world.stuck(2, name="big", cpu="2")
    world.bound_claim("data", "us-east-1c")
    world.stuck(name="db", kind="statefulsets", volumes=mounts("data"))
    world.within("tight").call(
        "POST", "/api/v1/namespaces/tight/resourcequotas", {"metadata": {"name": "q"}, "spec": {"hard": {"pods": "0"}}}
    )
    world.within("tight").workload("unborn")
    cache = start_cache(api)
    questions = [Question(name, "shop") for name in ("web", "shy", "big", "db", "ledger", "wbe", "")]
    questions += [Question("ledger", "bank"), Question("unborn", "tight"), Question("big"), Question()]
    questions += [Question("web", "shpo")]

    def same_answer(question):
        snapshot = read(api, question)
        once, cached = answer(snapshot, question), answer(replace(cache.snapshot(), now=snapshot.now), question)
        return once and once == cached

    for question in questions:  # the controllers may still be at work
        wait_for(partial(same_answer, question), f"same answer to {question}")


@pytest.mark.parametrize("phase", ["Pending", "Running"])
def test_a_preemption_in_another_namespace_is_read(world, api, phase):
    winner = world.unstarted(world.node("n1"), {"phase": phase})["metadata"]
    victim = {"kind": "Pod", "namespace": "bank", "name": "batch-1"}
    event = {"metadata": {"name": "e"}, "involvedObject": victim, "reason": "Preempted"}
    world.call("POST", f"{world.within('bank').core}/events", event | {"related": {"uid": winner["uid"]}})
    question = Question(winner["name"], "shop")

    try:
        [diagnosis] = explain(read(api, question), question)
        said = summary(diagnosis)
    except Refusal as refusal:
        said = show(refusal.text)

    assert "evicted bank/batch-1" in said


def test_a_forbidden_kind_is_a_gap_unless_it_is_pods(world, connect_as):
    world.node("n1")
    world.stuck(cpu="8")
    api = connect_as(world.account("dev", []))
    with pytest.raises(Forbidden, match="list pods in namespace shop"):
        read(api)

    subjects = [{"kind": "ServiceAccount", "namespace": "shop", "name": "dev"}]
    binding = {"metadata": {"name": "dev"}, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}}
    world.call("POST", f"{RBAC}/namespaces/shop/rolebindings", binding | {"subjects": subjects})
    asked = {"namespace": "shop", "verb": "list", "resource": "pods"}
    wait_for(lambda: world.plane.allows("shop", "dev", resourceAttributes=asked), "the binding")
    snapshot = read(api)
    world.call("DELETE", f"{RBAC}/namespaces/shop/rolebindings/dev")

    assert snapshot.gaps[Kind.NODE] is snapshot.gaps[Kind.POD] is Gap.FORBIDDEN
    assert Kind.NODE_POOL not in snapshot.gaps and snapshot.sees(Kind.EVENT)
    assert "nodes" in explain(snapshot, WEB)[0].unseen


@contextlib.contextmanager
def karpenter(world, version):
    def served(plural):
        try:
            return bool(world.call("GET", f"/apis/karpenter.sh/{version}/{plural}"))
        except ApiError:
            return False

    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    both = (Kind.NODE_POOL, Kind.NODE_CLAIM)
    for kind in both:
        spec = {"group": "karpenter.sh", "scope": "Cluster", "names": {"kind": kind, "plural": kind.plural}}
        world.call(
            "POST", CRDS, {"metadata": {"name": f"{kind.plural}.karpenter.sh"}, "spec": spec | {"versions": versions}}
        )
    try:
        wait_for(lambda: all(served(kind.plural) for kind in both), "the CRDs")
        yield lambda kind, name, **body: world.call(
            "POST",
            f"/apis/karpenter.sh/{version}/{kind.plural}",
            {"apiVersion": f"karpenter.sh/{version}", "kind": kind, "metadata": {"name": name}, **body},
        )
    finally:
        for kind in both:
            world.call("DELETE", f"{CRDS}/{kind.plural}.karpenter.sh")
        wait_for(lambda: "karpenter.sh" not in str(world.call("GET", CRDS)), "the end of the CRDs")


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_karpenter_is_read_whenever_it_is_installed(world, api, start_cache, version):
    world.stuck()
    cache = start_cache(api)
    assert Kind.NODE_POOL in cache.snapshot().absent

    with karpenter(world, version) as create:
        create(Kind.NODE_POOL, "general", spec={"limits": {"cpu": 100}}, status={"resources": {"cpu": "96"}})
        claim = create(Kind.NODE_CLAIM, "general-x", status={"conditions": [{"type": "Launched", "status": "False"}]})
        about = {"kind": "NodeClaim", "name": "general-x", "uid": claim["metadata"]["uid"]}
        event = {
            "metadata": {"generateName": "launch-"},
            "involvedObject": about,
            "reason": "InsufficientCapacityError",
        }
        world.call("POST", "/api/v1/namespaces/default/events", event)
        wait_for(lambda: all(any(cache.snapshot().every(t)) for t in (NodePool, NodeClaim, Event)), "the objects")
        wait_for(lambda: cache.snapshot().events_of(cache.snapshot().get(NodeClaim, "", "general-x")), "the event")

        for snapshot in (read(api), cache.snapshot()):
            assert snapshot.get(NodePool, "", "general").spec.limits == {"cpu": 100}
            [event] = snapshot.events_of(snapshot.get(NodeClaim, "", "general-x"))
            assert event.reason == "InsufficientCapacityError"

    wait_for(lambda: Kind.NODE_POOL in cache.snapshot().absent and not cache.snapshot().gaps, "absence")
