import random

import pytest
from msgspec.structs import replace

from bot.model.snapshot import SnapshotBuilder
from tests.builders import NOW, apart, cluster, condition, event, node, pod

NODES = ("n1", "n2", "n3")


def any_object(chance):
    if chance.random() < 0.25:
        return node(chance.choice(NODES), chance.choice("48"), cordoned=chance.choice([None, 5]))[0]
    extras = [{}, {}, {}, {"port": 80}, {"affinity": apart()}, {"claims": ["data"]}, {"leaving": 1}]
    status = {"phase": chance.choice(["Pending", "Running", "Running", "Running", "Succeeded"])}
    status["conditions"] = [condition("Ready", chance.choice(["True", "False"]))]
    status["nominatedNodeName"] = chance.choice(["", "n2"])
    key = f"{chance.choice(['shop', 'batch'])}/p{chance.randrange(3)}"
    return pod(key, chance.choice("12"), on=chance.choice(["", "n1", *NODES]), status=status, **chance.choice(extras))


def contents(snapshot):
    """A deep copy, in a form that does not depend on the order of arrival."""

    def by_key(pods):
        return sorted(pods, key=lambda member: member.key)

    def load(info):
        lists = [
            by_key(pods)
            for pods in (info.pods, info.pods_with_required_anti_affinity, info.pods_with_volumes, info.leaving)
        ]
        ports = sorted(info.ports, key=lambda held: held[1].key)
        assert (info.free_cpu, info.free_memory) == (info.free("cpu"), info.free("memory"))
        return info.node, dict(info.allocatable), {r: n for r, n in info.requested.items() if n}, ports, lists

    objects = {o.ref: o for index in snapshot.objects.values() for bucket in index.values() for o in bucket.values()}
    nodes = {name: load(info) for name, info in snapshot.nodes.items()}
    return objects, nodes, dict(snapshot.pending), {name: by_key(pods) for name, pods in snapshot.orphaned_pods.items()}


@pytest.mark.parametrize("seed", range(10))
def test_edits_equal_a_rebuild_and_never_reach_a_frozen_snapshot(seed):
    chance, draft, live, frozen = random.Random(seed), SnapshotBuilder(cluster()), {}, []
    for _ in range(300):
        thing = any_object(chance)
        if chance.random() < 0.25:
            draft.drop(thing)
            live.pop(thing.ref, None)
        else:
            draft.put(thing)
            live[thing.ref] = thing
        if chance.random() < 0.3:
            frozen.append((draft.freeze(NOW, {}), contents(cluster(live.values()))))
            frozen[-1][0].changed(put=[any_object(chance)], drop=[any_object(chance)])

    for snapshot, rebuilt in frozen:
        assert contents(snapshot) == rebuilt
        assert list(snapshot.nominated_keys) == [key for key, each in snapshot.pending.items() if each.nominated]


def test_a_pod_that_is_narrowed_out_is_not_nominated():
    snapshot = cluster(pod(key, status={"nominatedNodeName": "n1"}) for key in ("shop/web", "batch/job"))

    assert replace(snapshot, pending={"shop/web": snapshot.pending["shop/web"]}).nominated == snapshot.nominated[:1]


def test_a_result_is_derived_once_for_each_snapshot_function_and_key():
    snapshot, calls = cluster(), []

    def note(word, _):
        calls.append(word)  # and returns None, which must be kept too

    for word in "aab":
        snapshot.derived(note, word)
    for word in "cd":
        snapshot.derived(note, word, key="")
    snapshot.changed().derived(note, "a")

    assert calls == ["a", "b", "c", "a"]
    assert snapshot.derived(lambda word, _: word, "a") == "a"


def test_events_come_newest_first_and_not_from_a_namesake():
    earlier_pod = {"kind": "Pod", "namespace": "shop", "name": "web", "uid": "another"}
    events = [
        event("Failed", "old", minutes=9),
        event("Failed", "new"),
        event("Pulled", "", involvedObject=earlier_pod),
    ]

    assert [found.message for found in cluster(events).events_of(pod())] == ["new", "old"]


def test_a_running_pod_is_leaving_only_while_it_terminates():
    running = pod(on="n1", status={"phase": "Running"})
    ending = replace(running, metadata=replace(running.metadata, deletion_timestamp=NOW))
    before = cluster(node("n1"), running)
    during = before.changed([ending])

    assert during.nodes["n1"].leaving == (ending,)
    assert contents(during.changed([replace(ending)])) == contents(cluster(node("n1"), ending))
    assert contents(during.changed([running])) == contents(before)
