"""Cards, fixes and forecasts for pods that need devices."""

import json

import pytest

from bot.cluster.dump_contents import DumpContents
from bot.cluster.dump_folder import DumpFile
from bot.diagnosis.causes.device_claim import DeviceHolders, NoDriver
from bot.diagnosis.links.agent_health import AgentFault
from bot.diagnosis.links.node_agents.devices import DeviceFault
from bot.diagnosis.unseen import UnreadKinds
from bot.explain.diagnose import explain
from bot.forecast.forecast import forecast
from bot.forecast.manifests.apply import applied
from bot.forecast.manifests.documents import read_documents
from bot.model.devices import DeviceClass
from bot.model.diagnosis import Question
from bot.model.evidence import described
from bot.model.forecast import Drain, Loss, Scale
from bot.model.kinds import DEVICE_KINDS, Kind
from bot.model.sentences import HIDDEN
from bot.model.snapshot import Gap, Site
from tests.answers import card, evidence, fix_of
from tests.builders import GPU, NOW, cluster, container, daemon_set, deployment, node, pod, spec, unstarted
from tests.device_builders import (
    SHARED,
    claiming,
    device_class,
    exactly,
    gpu,
    gpu_node,
    holder,
    resource_claim,
    template,
    waiting,
    wish,
)
from tests.simulation.runs import WEB, counts, delete, scale, simulate

CLASS = [device_class(extendedResourceName=GPU), template()]
SPECS = {"a claim": claiming(), "an extended resource": spec("100m", asks={GPU: "1"})}
RUNNING = [deployment(claiming(), pending=0, on=["n1"]), resource_claim("own", on="n1", users=["web-new-0"])]


@pytest.mark.parametrize("written", SPECS.values(), ids=list(SPECS))
def test_fixes_count_devices(written):
    objects = CLASS, gpu_node("n1", 3), holder("n1", 0, 1, 2), deployment(written, pending=7)

    assert [each.count for each in fix_of(card(objects), "add-nodes").add_nodes] == [3]
    assert fix_of(card(objects, gpu_node("n2", cordoned=60), node("cpu", cordoned=60)), "uncordon").clears == 2


def test_a_new_node_lacks_the_devices_that_a_daemon_set_takes():
    agent = daemon_set(claiming(), on=["n1"]), resource_claim("agent", on="n1", users=["agent-n1"])
    diagnosis = card(CLASS, gpu_node("n1"), agent, holder("n1", 1), deployment(claiming(), pending=2))

    assert [each.count for each in fix_of(diagnosis, "add-nodes").add_nodes] == [2]


def test_pods_that_share_a_claim_follow_the_first():
    shared = resource_claim(), deployment(spec("1", **SHARED), pending=6)

    assert counts(simulate([CLASS, gpu_node("n1"), gpu_node("n2"), shared], WEB), WEB) == (4, 2, 0)


def test_a_pod_that_goes_frees_its_device():
    objects = [CLASS, gpu_node("n1", 1), RUNNING]

    assert counts(simulate(objects, WEB, delete("web-new-0"), scale(2)), WEB) == (1, 1, 0)


def test_holders_in_other_namespaces_are_hidden_from_a_scoped_channel():
    diagnosis = card(gpu_node("n1"), holder("n1", 0), holder("n1", 1, key="shop/ours"), waiting())

    said = described(
        [*evidence(diagnosis, DeviceHolders), *diagnosis.nodes["n1"]], lambda namespace: namespace == "shop"
    )

    assert len(said) == 2
    assert all(HIDDEN in each and "shop/ours" in each and "trainer" not in each for each in said)


def test_the_chain_finds_the_driver_that_cannot_start():
    driver = spec(containers=[container(image="example.com/dra-example-driver:1")])
    owner, revision, own = daemon_set(driver, on=["n1"])
    stuck = unstarted(
        "ImagePullBackOff",
        key=own.name,
        meta={"ownerReferences": [{"kind": "DaemonSet", "name": "agent", "uid": "uid-agent", "controller": True}]},
    )

    [diagnosis] = explain(cluster(node("n1"), owner, revision, stuck, waiting()), Question("web", "shop"))

    assert any(link.object.name == own.name for link in diagnosis.chain.links)


@pytest.mark.parametrize("kind", sorted(DEVICE_KINDS - {Kind.DEVICE_TAINT_RULE}))
def test_a_kind_that_may_not_be_read_proves_nothing_and_troubles_no_other_pod(kind):
    nodes, gaps = gpu_node("n1", cordoned=60), {kind: Gap.FORBIDDEN}
    readable = [each for each in (*nodes, *CLASS) if getattr(each, "KIND", None) is not kind]

    claims, plain = (card(readable, deployment(each), gaps=gaps) for each in (claiming(), spec()))

    assert claims.scheduler_check == "unmodelled"
    assert not any(each.clears for each in claims.fixes)
    assert fix_of(plain, "uncordon").clears == 1
    assert not evidence(plain, UnreadKinds)


def test_no_driver_is_blamed_where_the_slices_could_not_be_listed():
    diagnosis = card(node("n1"), waiting(), gaps={"ResourceSlice": Gap.STALE})

    assert diagnosis.scheduler_check == "unmodelled"
    assert not evidence(diagnosis, NoDriver)


def test_no_device_plugin_is_blamed_where_an_unread_class_may_serve_the_resource():
    objects = node("n1", used="4"), pod(asks={GPU: "1"})

    diagnosis = card(objects, gaps={"DeviceClass": Gap.FORBIDDEN}, version=(1, 36))

    assert (diagnosis.finding.cause, diagnosis.scheduler_check) == ("insufficient-resources", "unmodelled")
    assert not any(isinstance(link, DeviceFault | AgentFault) for link in diagnosis.chain.links)


def test_an_object_of_an_unknown_version_costs_only_itself():
    contents = DumpContents()
    items = [
        {"apiVersion": f"resource.k8s.io/{v}", "kind": "DeviceClass", "metadata": {"name": v}} for v in ("v1", "v9")
    ]
    contents.add(DumpFile(None), json.dumps({"kind": "List", "items": items}).encode())

    snapshot = contents.snapshot(Site(), NOW)

    assert list(snapshot.objects_in(DeviceClass)) == ["v1"]
    assert snapshot.gaps[Kind.DEVICE_CLASS] is Gap.UNREADABLE


FORECASTS = {
    "a device is free elsewhere": ([gpu_node("n2")], {}, "safe"),
    "all are taken": ([gpu_node("n2", 1), holder("n2", 0)], {}, "unsafe"),
    "the other node has none": ([node("n2")], {}, "unsafe"),
    "slices may not be read": ([node("n2")], {"ResourceSlice": Gap.FORBIDDEN}, "unknown"),
    "claims may not be read": ([gpu_node("n2")], {"ResourceClaim": Gap.FORBIDDEN}, "unknown"),
    "taint rules may not be read": ([gpu_node("n2")], {"DeviceTaintRule": Gap.FORBIDDEN}, "unknown"),
    "it is a partition": ([gpu_node("n2", [gpu(more={"consumesCounters": [{"counterSet": "a"}]})])], {}, "unknown"),
}


@pytest.mark.parametrize(("others", "gaps", "verdict"), FORECASTS.values(), ids=list(FORECASTS))
def test_a_drain_counts_devices(others, gaps, verdict):
    snapshot = cluster(CLASS, gpu_node("n1"), RUNNING, others, gaps=gaps)

    assert forecast(snapshot, Drain(("n1",))).verdict == verdict


@pytest.mark.parametrize("written", SPECS.values(), ids=list(SPECS))
@pytest.mark.parametrize(("replicas", "verdict"), [(4, "safe"), (5, "unsafe")])
def test_scaling_counts_devices(written, replicas, verdict):
    running = deployment(written, pending=0, on=["n1"]), RUNNING[1]
    snapshot = cluster(CLASS, gpu_node("n1"), gpu_node("n2"), running)

    assert forecast(snapshot, Scale(WEB, replicas)).verdict == verdict


@pytest.mark.parametrize(("operation", "verdict"), [(Drain, "safe"), (Loss, "unsafe")])
def test_a_pod_on_a_dead_node_keeps_its_shared_claim(operation, verdict):
    running = deployment(spec(**SHARED), pending=0, on=["n1"]), resource_claim(on="n1", users=["web-new-0"])
    snapshot = cluster(CLASS, gpu_node("n1"), gpu_node("n2"), running)

    assert forecast(snapshot, operation(("n1",))).verdict == verdict


def test_a_manifest_brings_its_own_template():
    snapshot = cluster(device_class(), gpu_node("n1"))
    written = {"metadata": {"labels": {"app": "web"}}, "spec": claiming()}

    def verdict(replicas):
        body = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": written}
        objects = (
            ("resource.k8s.io/v1", "ResourceClaimTemplate", "gpus", {"spec": wish()}),
            ("apps/v1", "Deployment", "web", body),
        )
        text = "\n---\n".join(
            json.dumps({"apiVersion": v, "kind": k, "metadata": {"name": n}, "spec": s}) for v, k, n, s in objects
        )
        return forecast(snapshot, applied(read_documents([("web.yaml", text)]), "shop", snapshot, {}).operation).verdict

    assert (verdict(2), verdict(3)) == ("safe", "unsafe")


def test_pods_of_one_template_share_a_card_though_each_has_its_own_claim():
    made = [resource_claim(f"own-{k}", wish(exactly(count=3))) for k in range(2)]
    statuses = [{"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": each.name}]} for each in made]
    owner = {"ownerReferences": [{"kind": "Job", "name": "web", "uid": "uid-web", "controller": True}]}
    pods = [pod(f"web-{k}", status=status, meta=owner, **claiming()) for k, status in enumerate(statuses)]

    diagnosis = card(CLASS, gpu_node("n1"), made, pods)

    assert (diagnosis.finding.cause, diagnosis.finding.pods) == ("device-claim", ("web-0", "web-1"))
