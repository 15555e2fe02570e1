import contextlib
import io
import json
import os
import random
from datetime import UTC, datetime

import pytest
import yaml

from bot.cluster import dumps
from bot.cluster.dumps import read_dumps
from bot.model.autoscalers import AutoscalerStatus
from bot.model.errors import Refusal
from bot.model.events import Event
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.snapshot import Gap, Site
from tests.cluster.canned import node, pod
from tests.rig.child import wait_for

NOW = datetime(2025, 6, 1, tzinfo=UTC)
NODES = [node("n1", "v1.30.9-eks-1"), node("n2", "v1.31.2")]
PODS = [pod("web", cpu="8"), pod("dns", "n1", "Running", namespace="kube-system")]


def whole(*items, kind="List"):
    return {"apiVersion": "v1", "items": list(items), "kind": kind}


def typed(items):
    bare = [{key: value for key, value in item.items() if key not in ("kind", "apiVersion")} for item in items]
    return whole(*bare, kind=f"{items[0]['kind']}List")


def pretty(tree):
    return json.dumps(tree, indent=4) + "\n"


def log(text):
    return f"==== START logs for container c of pod a/b ====\n{text}==== END logs for container c of pod a/b ====\n"


CLEAN = pretty(whole(*NODES, *PODS))


@pytest.fixture
def read(tmp_path):
    def read_texts(*texts):
        files = [tmp_path / f"dump-{number}" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_dumps(files, Site(), NOW)

    return read_texts


def test_a_list(read):
    snapshot = read(CLEAN)

    assert (list(snapshot.pending), snapshot.nodes["n1"].requested) == (["shop/web"], {"cpu": 100})
    assert snapshot.site.version == (1, 31)
    assert snapshot.sees(Kind.POD) and snapshot.gaps[Kind.PVC] is Gap.MISSING
    assert Kind.NODE_POOL in snapshot.absent - set(snapshot.gaps)


FORMS = {
    "YAML": [yaml.dump(whole(*NODES, *PODS))],
    "YAML documents": [yaml.dump_all([*NODES, None, *PODS])],
    "YAML appended with >>": [yaml.dump(whole(*NODES)) + yaml.dump(whole(*PODS))],
    "JSON appended with >>": [pretty(whole(*NODES)) + pretty(whole(*PODS))],
    "JSON on one line, appended": [json.dumps(whole(*NODES)) + json.dumps(whole(*PODS))],
    "one object a line": ["\n".join(map(json.dumps, NODES + PODS))],
    "a bare array": [pretty(NODES + PODS)],
    "typed lists in two files": [pretty(typed(NODES)), yaml.dump(typed(PODS))],
    "the later of two counts": [pretty(pod("web", "n2", "Running")), CLEAN],
    "logs between lists": [
        pretty(typed(NODES)) + log(pretty(pod("fake")) + "no newline") + pretty(typed(PODS)) + log("")
    ],
    "a saved terminal": [f"$ kubectl get nodes,pods -A -o json\nWarning: v1 is old\n{CLEAN}$ \n"],
    "Windows line ends": [CLEAN.replace("\n", "\r\n")],
    "numbers as text": [pretty(whole(*NODES, PODS[1], pod("web", cpu="8", priority="0")))],
    "a byte order mark": [CLEAN.encode("utf-8-sig")],
    "look-alikes of other groups": [
        CLEAN,
        pretty({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {}}),
    ],
}


@pytest.mark.parametrize("texts", FORMS.values(), ids=list(FORMS))
def test_every_form_gives_the_same_cluster(read, texts):
    assert read(*texts) == read(CLEAN)


def test_standard_input(read, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))

    assert read_dumps(["-"], Site(), NOW) == read(CLEAN)


def test_a_dump_is_as_old_as_its_file(tmp_path):
    (file := tmp_path / "dump.json").write_text(CLEAN)
    os.utime(file, (0, NOW.timestamp() - 3600))

    assert (NOW - read_dumps([file], Site(), NOW).now).total_seconds() == 3600


def test_an_empty_typed_list_is_not_a_missing_kind(read):
    assert read(CLEAN, '{"kind": "PersistentVolumeClaimList", "apiVersion": "v1", "items": null}').sees(Kind.PVC)


def test_pods_of_one_namespace_do_not_make_real_nodes_look_empty(read):
    assert read(pretty(whole(*NODES, PODS[0]))).gaps[Kind.POD] is Gap.MISSING


def cluster_info(*namespaces):
    """`kubectl cluster-info dump` writes a list of each kind for each namespace, empty or not."""
    lists = [typed([node("n1", "")])]
    for name in namespaces:
        own = [found for found in PODS if found["metadata"]["namespace"] == name]
        lists += [whole(kind="ReplicationControllerList"), typed(own) if own else whole(kind="PodList")]
    return "".join(map(pretty, lists))


SERVING = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "db", "namespace": "data"}}
COVERAGE = {
    "a plain cluster-info dump": ([cluster_info("kube-system", "shop")], False),
    "one of all namespaces": ([cluster_info("default", "kube-node-lease", "kube-public", "kube-system", "shop")], True),
    "two namespaces, listed one by one": ([pretty(whole(*NODES, PODS[0])), pretty(whole(PODS[1]))], False),
    "four of five": ([cluster_info("default", "kube-public", "kube-system", "shop")], False),
    "two dumps of the same two": ([cluster_info("kube-system", "shop", "default")] * 2, False),
    "kube-system alone": ([pretty(whole(*NODES, PODS[1]))], False),
    "Pending pods alone": ([pretty(whole(*NODES, PODS[0], pod("db", namespace="data")))], False),
    "a workload that serves with no pod": ([CLEAN, pretty(SERVING | {"status": {"readyReplicas": 1}})], False),
    "one that is scaled to zero": ([CLEAN, pretty(SERVING)], True),
}


@pytest.mark.parametrize(("texts", "complete"), COVERAGE.values(), ids=list(COVERAGE))
def test_whether_a_dump_holds_every_pod(read, texts, complete):
    assert read(*texts).sees(Kind.POD) is complete


def test_secrets_and_other_config_maps_are_skipped(read):
    def holder(kind, name):
        metadata = {"name": name, "namespace": "kube-system"}
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": {"status": f"of {kind} {name}"}}

    status = "cluster-autoscaler-status"
    snapshot = read(
        CLEAN, pretty(whole(holder("ConfigMap", status), holder("ConfigMap", "x"), holder("Secret", status)))
    )

    assert [found.data.status for found in snapshot.every(AutoscalerStatus)] == [f"of ConfigMap {status}"]


def test_an_undecodable_object_marks_its_kind_unreadable(read):
    snapshot = read(CLEAN, pretty(pod("odd", cpu="lots")))

    assert (snapshot.gaps[Kind.POD], list(snapshot.pending)) == (Gap.UNREADABLE, ["shop/web"])


REFUSALS = {
    "no Kubernetes objects": "NAME   READY   STATUS\nweb    0/1     Pending\n",
    "no pods in": pretty(whole(*NODES)),
    "pod shop/odd in the dump has a field": pretty(whole(*NODES, pod("odd", cpu="lots"))),
    "no kind 'NODE'": CLEAN.replace('"Node"', '"NODE"'),
    "no kind 'Node.'": CLEAN.replace('"Node"', '"Node."'),
    "Shop/odd in the dump": pretty(whole(*NODES, pod("odd", namespace="Shop"))),
    "cut short": CLEAN[:-40],
    "it is cut short": FORMS["YAML"][0].rpartition("- apiVersion")[0],
    "middle of a container's log": CLEAN + log("text")[:60],
    "breaks at line 2": "kind: Pod\n  x: y\n",
    "not text": b"\x1f\x8b\x08\x00\x01\x02\x03\x04",
    "aliases": "a: &a [x]\nb: *a\n",
    "nested too deeply": "a: " + "[" * 200 + "]" * 200,
    "too deeply": '{"a":' * 1_000_000,
}


@pytest.mark.parametrize(("said", "text"), REFUSALS.items(), ids=list(REFUSALS))
def test_what_is_no_dump_is_refused(read, said, text):
    with pytest.raises(Refusal, match=said):
        read(text)


def test_a_missing_file_and_the_size_limit(read, tmp_path, monkeypatch):
    with pytest.raises(Refusal, match="gone: No such file"):
        read_dumps([tmp_path / "gone"], Site(), NOW)
    monkeypatch.setattr(dumps, "MAX_BYTES", len(CLEAN) + 1)
    with pytest.raises(Refusal, match="larger than the limit"):
        read(CLEAN, CLEAN)


@pytest.mark.parametrize("clean", [CLEAN, FORMS["YAML"][0]], ids=["JSON", "YAML"])
def test_a_damaged_dump_is_read_or_refused(read, clean):
    chance, readable = random.Random(2), 0
    for _ in range(200):
        at = chance.randrange(len(clean))
        noise = chance.choice([*'{}[]:,"\n-?\0', "null", "1e999", "? [a]\n", ""])
        with contextlib.suppress(Refusal):
            readable += bool(read(clean[:at] + noise + clean[at + chance.randrange(9) :]).objects)

    assert 0 < readable < 200


def test_what_kubectl_really_writes(world, tmp_path, read):
    world.node("n1")
    world.stuck(cpu="8")
    wait_for(lambda: world.call("GET", f"{world.core}/events?fieldSelector=reason=FailedScheduling")["items"], "event")

    def kubectl(*arguments):
        done = world.plane.kubectl(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def gist(snapshot):
        [web] = snapshot.pending.values()
        events = {(e.reason, e.message, e.reporter, e.at, e.involved_object) for e in snapshot.events_of(web)}
        return web, list(snapshot.nodes), events

    get = ("get", "-A", "nodes,pods,deploy,rs,events")
    expected = gist(read(kubectl(*get, "-o", "json")))
    kubectl("cluster-info", "dump", "-A", f"--output-directory={tmp_path}/folder")
    others = [
        read(kubectl(*get, "-o", "yaml")),
        read(kubectl("get", "-A", "nodes,pods,events.events.k8s.io", "-o", "json")),
        read(kubectl("cluster-info", "dump", "-A")),
        read(kubectl("cluster-info", "dump", "-A", "-o", "yaml")),
        read_dumps([tmp_path / "folder"], Site(), NOW),
    ]

    assert isinstance(expected[0], Pod) and expected[2] and all(next(other.every(Event)) for other in others)
    assert [gist(other) for other in others] == [expected] * len(others)


@pytest.mark.parametrize(
    ("kubelet", "claims", "unseen"), [("v1.37.0", 1, True), ("v1.37.0", 0, False), ("v1.36.3", 1, False)]
)
def test_a_dump_with_no_device_taint_rule_cannot_show_that_there_is_none(read, kubelet, claims, unseen):
    user = pod("train", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}] * claims)

    snapshot = read(pretty(whole(node("n1", kubelet), user, *PODS)))

    assert (Kind.DEVICE_TAINT_RULE in snapshot.gaps) is unseen
