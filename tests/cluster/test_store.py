import json
import random

import pytest

from bot.cluster.decoding import WatchEvent, decode_object, decode_page
from bot.cluster.store import ListedNames, Store
from bot.model.events import Event
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.requests import NEWEST, requests_of
from bot.model.snapshot import Site
from tests.cluster.canned import listing, node, pod


def decoded(tree):
    return decode_object(Kind(tree["kind"]), json.dumps(tree).encode())


def apply_events(store, *trees, gone=False):
    for tree in trees:
        store.apply(Kind(tree["kind"]), [WatchEvent("1", decoded(tree), gone)])
    return store.snapshot({}, frozenset())


def event(reason, about="web", uid="uid-web"):
    involved = {"kind": "Pod", "namespace": "shop", "name": about, "uid": uid}
    return {
        "kind": "Event",
        "metadata": {"name": reason, "namespace": "shop"},
        "reason": reason,
        "involvedObject": involved,
    }


def test_pods_of_one_controller_share_their_parts():
    def replica(name):
        volumes = [
            {"name": f"token-{name}", "projected": {}},
            {"name": "d", "persistentVolumeClaim": {"claimName": name}},
        ]
        return pod(name, f"node-{name}", "Running", owner="web", volumes=volumes)

    a, b = apply_events(Store(Site()), replica("a"), replica("b")).every(Pod)

    assert a.labels is b.labels and a.spec.containers is b.spec.containers and a.status is b.status
    assert a.metadata.owner_references is b.metadata.owner_references
    assert (b.spec.node_name, b.pvc_names, len(b.spec.volumes)) == ("node-b", ["b"], 1)


def test_an_update_that_changes_nothing_we_keep_is_skipped():
    store, tree = Store(Site()), pod("a", "n1", "Running")
    before = apply_events(store, node("n1"), tree)
    tree["metadata"]["resourceVersion"] = "2"
    tree["status"]["containerStatuses"] = [{"name": "app", "restartCount": 3}]

    assert apply_events(store, tree).nodes is before.nodes


UPDATES = {
    "it turns Ready": ("status", {"conditions": [{"type": "Ready", "status": "True"}]}),
    "it finishes": ("status", {"phase": "Succeeded"}),
    "it is being deleted": ("metadata", {"deletionTimestamp": "2031-05-06T12:00:00Z"}),
    "it gets a label": ("metadata", {"labels": {"app": "a", "role": "leader"}}),
    "another has taken its name": ("metadata", {"uid": "the next"}),
    "it gets a toleration": ("spec", {"tolerations": [{"operator": "Exists"}]}),
}


@pytest.mark.parametrize(("part", "change"), UPDATES.values(), ids=list(UPDATES))
def test_an_update_of_a_running_pod_leaves_what_a_fresh_list_would(part, change):
    tree = pod("a", "n1", "Running")
    before = apply_events(store := Store(Site()), node("n1"), tree)
    tree[part] |= change

    assert apply_events(store, tree).objects == apply_events(Store(Site()), node("n1"), tree).objects != before.objects


def test_a_pod_that_turns_ready_is_replaced_wherever_its_node_lists_it():
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}}
    tree = pod("a", "n1", "Running", affinity=apart, volumes=[{"persistentVolumeClaim": {"claimName": "data"}}])
    tree["spec"]["containers"][0]["ports"] = [{"hostPort": 80}]
    apply_events(store := Store(Site()), node("n1"), tree)
    tree["status"]["conditions"] = [{"type": "Ready", "status": "True"}]

    assert apply_events(store, tree).nodes == apply_events(Store(Site()), node("n1"), tree).nodes
    left = apply_events(store, tree, gone=True).nodes["n1"]
    assert (left.pods, left.ports, left.pods_with_required_anti_affinity, left.pods_with_volumes, left.requested) == (
        (),
        (),
        (),
        (),
        {"cpu": 0},
    )


@pytest.mark.parametrize("reason", ["Deferred", "Infeasible"])
@pytest.mark.parametrize(("running", "allocated"), [("1", "1"), ("2", "2"), ("500m", "500m"), ("1", "3")])
def test_a_pod_in_mid_resize_reserves_the_same_when_compacted(reason, running, allocated):
    tree = pod("a", "n1", "Running", cpu="1")
    held = {"name": "app", "resources": {"requests": {"cpu": running}}, "allocatedResources": {"cpu": allocated}}
    resize = {"type": "PodResizePending", "status": "True", "reason": reason}
    tree["status"] |= {"containerStatuses": [held], "conditions": [resize]}

    assert apply_events(Store(Site()), node("n1"), tree).nodes["n1"].requested == requests_of(decoded(tree), NEWEST)


def test_sums_follow_a_resize_of_the_whole_pod():
    store, tree = Store(Site()), pod("a", "n1", "Running", cpu="1")
    tree["spec"]["resources"] = {"requests": {"cpu": "2"}}
    apply_events(store, node("n1"))

    for cpu in (2, 3, 2):
        tree["status"]["resources"] = {"requests": {"cpu": str(cpu)}}
        assert apply_events(store, tree).nodes["n1"].requested == {"cpu": 1000 * cpu}


def test_sums_follow_an_upgrade_of_the_server():
    store, tree = Store(Site(version=(1, 32))), pod("a", "n1", "Running", cpu="1")
    tree["status"]["containerStatuses"] = [{"name": "app", "resources": {"requests": {"cpu": "2"}}}]
    assert apply_events(store, node("n1"), tree).nodes["n1"].requested == {"cpu": 1000}

    store.set_site(Site(version=(1, 33)))

    assert apply_events(store).nodes["n1"].requested == {"cpu": 2000}


def test_startup_events_are_dropped_once_their_pod_has_started():
    store = Store(Site())

    def reasons(*trees):
        return {found.reason for found in apply_events(store, *trees).every(Event)}

    assert reasons(pod("web"), event("Scheduled"), event("Pulling"), event("Preempted")) == {"Pulling", "Preempted"}
    assert reasons(event("Failed", uid="of-the-next-pod")) == {"Pulling", "Preempted", "Failed"}
    assert reasons(pod("web", "n1", "Running"), event("BackOff")) == {"Preempted", "Failed"}


@pytest.mark.parametrize("seed", range(5))
def test_any_history_of_changes_and_relists_ends_in_the_true_sums(seed):
    chance, store, truth = random.Random(seed), Store(Site()), {}
    apply_events(store, node("n1"), node("n2"))
    for _ in range(40):
        heard = chance.random() < 0.7
        for _ in range(5):
            name, gone = f"p{chance.randrange(12)}", chance.random() < 0.3
            how = chance.choice(["n1", "n2", ""]), chance.choice(["Pending", "Running", "Failed"]), chance.choice("12")
            truth[name] = pod(name, *how, owner=chance.choice(["web", "db", ""]))
            change = truth.pop(name) if gone else truth[name]
            if heard:
                apply_events(store, change, gone=gone)
        if not heard:
            listed = ListedNames()
            store.add_page(decode_page(Kind.POD, json.dumps(listing(*truth.values())).encode()), listed)
            store.keep_only(Kind.POD, listed)

        snapshot, pods = apply_events(store), [decoded(tree) for tree in truth.values()]
        assert {(p.name, p.labels["app"]) for p in snapshot.every(Pod)} == {(p.name, p.labels["app"]) for p in pods}
        assert set(snapshot.pending) == {p.key for p in pods if p.pending}
        for name, info in snapshot.nodes.items():
            own = [p for p in pods if p.holds_room and p.spec.node_name == name]
            assert info.requested.get("cpu", 0) == sum(requests_of(p, NEWEST)["cpu"] for p in own)


def test_pending_pods_share_their_parts_and_keep_their_own_volumes_and_version():
    def replica(name):
        tree = pod(name, "", "Pending", owner="web", volumes=[{"name": f"token-{name}", "projected": {}}])
        tree["metadata"]["resourceVersion"] = name
        return tree

    a, b = apply_events(Store(Site()), replica("a"), replica("b")).every(Pod)

    assert a.labels is b.labels and a.spec.containers is b.spec.containers
    assert (b.metadata.resource_version, [volume.name for volume in b.spec.volumes]) == ("b", ["token-b"])
