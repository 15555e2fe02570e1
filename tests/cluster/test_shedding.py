"""An API server that answers 429."""

import itertools
import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from bot.cluster import api as api_module
from bot.cluster import informer, lister, reflector
from bot.cluster.errors import Throttled
from bot.cluster.stored_object import LEASES, StoredObject
from bot.model.diagnosis import Question
from bot.model.kinds import Kind, Ref
from bot.model.snapshot import Gap
from bot.services.ask.one_shot import explain_now
from tests.rig.child import wait_for
from tests.rig.controlplane import MERGE_PATCH


def every_other(retry_after):
    """Refuses each request the first time."""
    seen = Counter()
    return lambda path: retry_after if seen.update([path]) or seen[path] % 2 else None


def test_reads_and_writes_wait_as_long_as_they_are_told(world, proxied):
    world.node("n1")
    proxy, api = proxied()
    proxy.shed, started = every_other("1"), time.monotonic()

    api.call("PATCH", "/api/v1/nodes/n1?", body={"metadata": {"labels": {"a": "b"}}}, content_type=MERGE_PATCH)

    assert api.get(Ref(Kind.NODE, "", "n1")).labels["a"] == "b"
    assert (len(proxy.requests), proxy.changes) == (4, [("n1", 200)])
    assert time.monotonic() - started >= 2


@pytest.mark.parametrize("retry_after", ["0", "1", "30", "9" * 400, "-1", "Fri, 31 Dec 2100 23:59:59 GMT"], ids=len)
def test_a_call_for_the_lease_keeps_to_its_timeout(proxied, monkeypatch, retry_after):
    proxy, api = proxied()
    proxy.shed, pauses = lambda _: retry_after, []
    monkeypatch.setattr(api_module, "pause", lambda error, _: pauses.append(error.retry_after))
    monkeypatch.setattr(api_module, "time", SimpleNamespace(monotonic=lambda: sum(pauses)))

    with pytest.raises(Throttled, match=r"^Could not get leases\S* in namespace default: the API server is overloaded"):
        StoredObject(api, LEASES, "pendingbot", timeout=20).read()

    assert sum(pauses) < 20


def test_a_one_shot_read_gives_up_after_its_bound(proxied, monkeypatch):
    monkeypatch.setattr(lister, "MAX_RETRY_SECONDS", 0.5)
    proxy, api = proxied()
    proxy.shed = lambda path: "0" if "/pods" in path else None

    with pytest.raises(Throttled, match="list pods: the API server is overloaded"):
        explain_now(api, Question(), None)


def test_the_cache_loads_and_follows_under_steady_shedding(world, proxied, start_cache, monkeypatch):
    monkeypatch.setattr(api_module, "PAGE_SIZE", 1)
    names = world.nodes(6)
    proxy, api = proxied()
    proxy.shed = every_other("0")

    cache = start_cache(api)
    world.node("new")

    wait_for(lambda: sorted(cache.snapshot().nodes) == ["new", *names], "the new node")
    assert proxy.requests.count("/api/v1/nodes?limit=1") == 2
    assert not cache.snapshot().gaps


def test_a_page_refused_for_long_is_reported_and_the_list_goes_on(world, proxied, start_cache, monkeypatch):
    monkeypatch.setattr(api_module, "PAGE_SIZE", 2)
    monkeypatch.setattr(reflector, "THROTTLED_SECONDS", 0.5)
    monkeypatch.setattr(informer, "HUNG_SECONDS", 4)
    world.nodes(3)
    proxy, api = proxied()
    refusals = itertools.count()
    proxy.shed = lambda path: "1" if "/nodes?limit=2&continue" in path and next(refusals) < 5 else None
    cache = start_cache(api, wait=False)

    assert "overloaded" in wait_for(cache.problem, "problem")
    assert cache.snapshot().gaps[Kind.NODE] is Gap.STALE
    wait_for(lambda: cache.hung or cache.synced, "end of the list")

    assert (cache.hung, cache.problem(), len(cache.snapshot().nodes)) == (False, "", 3)
    assert proxy.requests.count("/api/v1/nodes?limit=2") == 1


def test_stopping_ends_every_wait(proxied, start_cache):
    proxy, api = proxied()
    proxy.shed, before = lambda path: None if path == "/version" else "25", set(threading.enumerate())
    cache = start_cache(api, wait=False)
    wait_for(lambda: len(proxy.requests) > len(informer.WATCHED), "a request for each kind")
    watches = [thread for thread in set(threading.enumerate()) - before if thread.name.startswith("watch-")]

    cache.stop()

    assert watches
    wait_for(lambda: not any(thread.is_alive() for thread in watches), "end of the watches", 15)  # below Retry-After
