"""The cache is compared with etcd, for the faults that its watch cannot show."""

import json
from itertools import count
from unittest import mock

import pytest

from bot.cluster import audit
from bot.cluster.decoding import decode_page
from bot.cluster.store import ListedNames, Store
from bot.model.kinds import Kind
from bot.model.pod import Pod
from tests.cluster.canned import listing, pod
from tests.rig.child import wait_for
from tests.rig.specs import pod_spec

PODS = "/api/v1/pods"


@pytest.fixture(autouse=True)
def always_due(monkeypatch):
    monkeypatch.setattr(audit, "AUDIT_SECONDS", 0)


@pytest.fixture
def audited(canned, connect_as):
    api = connect_as(canned.kubeconfig)
    store = Store(api.site())
    store.add_page(decode_page(Kind.POD, json.dumps(SAME).encode()), ListedNames())
    return audit.Audit(api, store, Kind.POD)


def changed(name, **metadata):
    return pod(name) | {"metadata": pod(name)["metadata"] | metadata}


SAME = listing(pod("a"), pod("b"))
CASES = {  # what etcd has at two audits, and whether the cache has diverged
    "the same": ([SAME], False),
    "the same first page and length": ([listing(pod("a"), token="t")], False),
    "no length is told": ([listing(pod("a"), token="t", remaining=0)], False),
    "a change that then arrives": ([listing(pod("a")), SAME], False),
    "a version that is compacted": ([410], False),
    "one fewer": ([listing(pod("a"))], True),
    "none": ([listing()], True),
    "one more, on a later page": ([listing(pod("a"), token="t", remaining=2)], True),
    "another of that name": ([listing(pod("a"), changed("b", uid="other"))], True),
    "a change that never came": ([listing(pod("a"), changed("b", resourceVersion="11"))], True),
}


@pytest.mark.parametrize(("answers", "diverged"), CASES.values(), ids=list(CASES))
def test_it_takes_two_differences_in_a_row(canned, audited, answers, diverged):
    canned.script(PODS, *answers)

    assert [audited.has_diverged("10", silent=True) for _ in range(2)] == [False, diverged]


def test_a_stuck_watch_does_not_hide_a_new_pod(canned, connect_as, start_cache):
    canned.script(PODS, SAME, listing(pod("a"), pod("b"), pod("new")))
    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: cache.snapshot().get(Pod, "shop", "new"), "the new pod")


def test_a_busy_cluster_passes_and_a_pod_that_etcd_lacks_is_dropped(world, proxied, start_cache):
    """The pod is planted as a restore leaves it: the watch goes on, and never speaks of it again."""
    proxy, api = proxied()
    api.pages = mock.Mock(wraps=api.pages)  # to the proxy, the audit after a silent watch looks like a list
    cache, names = start_cache(api), (f"busy-{number}" for number in count())

    def audits():
        return sum("Exact" in path for path in proxy.requests if path.startswith(f"{PODS}?limit"))

    def busy_until(condition):
        body = {"metadata": {"name": next(names)}, "spec": pod_spec(schedulerName="none")}
        return world.call("POST", f"{world.core}/pods", body) and condition()

    wait_for(lambda: busy_until(lambda: audits() >= 3), "three audits")
    assert [call.args[0] for call in api.pages.call_args_list].count(Kind.POD) == 1
    cache._store.add_page(decode_page(Kind.POD, json.dumps(SAME).encode()), ListedNames())

    wait_for(lambda: busy_until(lambda: not cache.snapshot().get(Pod, "shop", "a")), "a new list")


@pytest.mark.parametrize(("after_the_list", "again"), [(2, False), (1, True)], ids=["estimated", "exact"])
def test_a_length_that_a_new_list_does_not_bear_out_is_no_longer_compared(canned, audited, after_the_list, again):
    three = listing(pod("a"), token="t", remaining=2)
    canned.script(PODS, three, three, listing(pod("a"), token="t", remaining=after_the_list), three)
    assert [audited.has_diverged("1", silent=False) for _ in range(2)] == [False, True]

    audited.note_list("1")

    assert [audited.has_diverged("1", silent=False) for _ in range(2)] == [False, again]


def test_a_page_of_another_version_than_was_asked_for_shows_nothing(canned, audited):
    canned.script(PODS, listing(pod("a"), pod("b"), pod("new")))

    assert [audited.has_diverged("9", silent=False) for _ in range(2)] == [False, False]


def test_it_does_not_hold_up_the_watch_to_wait_out_a_429(canned, audited):
    canned.script(PODS, 429, listing())

    assert [audited.has_diverged("1", silent=True) for _ in range(2)] == [False, False]
