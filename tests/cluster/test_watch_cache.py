"""Long lists come from the API server's watch cache, but never from one that is known to lag."""

import json
from datetime import UTC, datetime

import pytest

from bot.cluster import api as api_module
from bot.cluster import list_stream
from bot.cluster.lister import Lister, ListRequest, read_whole
from bot.cluster.watch_cache import Trust
from bot.model.diagnosis import Question
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.services.ask.caveats import ServiceNote
from bot.services.ask.one_shot import MAY_LAG, explain_now
from bot.services.ask.reader import read_for
from tests.cluster.canned import HANG, HANG_UP, Cut, listing, pod
from tests.rig.child import wait_for
from tests.rig.reset import AT_ONCE
from tests.rig.specs import pod_spec

PODS, ONE_NAME = "/api/v1/pods", "/api/v1/namespaces/default/pods"
BEHIND = (504, {"details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}})
CACHED = [f"cached-{number}" for number in range(20)]
PAGED = ["first", "second"]


@pytest.fixture(autouse=True)
def short_lists_count_as_long(monkeypatch):
    monkeypatch.setattr(api_module, "PAGE_SIZE", 2)
    monkeypatch.setattr(api_module, "FEW_PAGES", 1)
    monkeypatch.setattr(api_module, "CACHED_LIST_SECONDS", 5)
    monkeypatch.setattr(list_stream, "BATCH_BYTES", 1000)


def first_page(changed_at="1", total=20):
    first = pod("first")
    first["metadata"]["resourceVersion"] = changed_at
    return listing(first, version="50", token="t", remaining=total - 1)


def cached(version):
    return listing(*map(pod, CACHED), version=version)


def at(*versions):
    return [each if isinstance(each, tuple | int) else listing(version=each) for each in versions]


def names(found):
    return sorted(each.name for each in found)


# What the one-name requests get, the cache's list or None if it must not be asked for, the trust, and the result.
CASES = {
    "the cache is at etcd's version": (at("50"), cached("50"), Trust.PROVED, CACHED),
    "both have moved on": (at("50", "60"), cached("55"), Trust.PROVED, CACHED),
    "another server's cache lags": (at("50"), cached("49"), Trust.QUIET, PAGED),
    "a custom resource's version comes last": (at("50"), json.dumps(cached("49"), sort_keys=True), Trust.QUIET, PAGED),
    "the cache outlived a restore": (at("90", "51"), cached("90"), Trust.QUIET, PAGED),
    "a quiet cache is no proof": (at(BEHIND), None, Trust.PROVED, PAGED),
    "a quiet cache may do": (at(BEHIND, "40"), cached("40"), Trust.QUIET, CACHED),
    "another lags the quiet one": (at(BEHIND, "40"), cached("39"), Trust.QUIET, PAGED),
    "a proxy's 504 is no sign of quiet": (at(504, "40"), None, Trust.QUIET, PAGED),
    "no cache is wanted": (at("50"), None, Trust.NONE, PAGED),
    "the server has no cache": (at("50"), listing(pod("x"), version="50", token="u"), Trust.PROVED, PAGED),
    "the list has no version": (at("50"), cached(""), Trust.PROVED, PAGED),
    **{
        f"it answers {answer}": (at("50"), answer, Trust.PROVED, PAGED)
        for answer in (400, 403, 410, 429, 500, 504, HANG_UP, HANG, "<html>")
    },
}


@pytest.mark.parametrize(("versions", "answer", "trust", "wanted"), CASES.values(), ids=list(CASES))
def test_which_list_is_used(canned, connect_as, monkeypatch, versions, answer, trust, wanted):
    monkeypatch.setattr(api_module, "CACHED_LIST_SECONDS", 0.5 if answer == HANG else 10)
    canned.script(ONE_NAME, *versions)
    canned.script(PODS, first_page(), *[answer] * (answer is not None), listing(pod("second"), version="50"))

    pages = list(connect_as(canned.kubeconfig).pages(Kind.POD, trust=trust))

    assert [found.name for page in pages for found in page.objects] == wanted
    assert [request.get("continue") for request in canned.asked(PODS)][-1] == (None if wanted is CACHED else "t")


@pytest.mark.parametrize(("changed_at", "seen"), [("41", ""), ("1", "41")])
def test_a_quiet_cache_that_lacks_a_known_change_is_not_asked(canned, connect_as, changed_at, seen):
    canned.script(ONE_NAME, *at(BEHIND, "40"))
    canned.script(PODS, first_page(changed_at), listing(pod("second")))

    assert names(connect_as(canned.kubeconfig).list(Kind.POD, trust=Trust.QUIET, seen=seen).objects) == PAGED
    assert not any("resourceVersion" in request for request in canned.asked(PODS))


def test_a_forecast_or_a_snapshot_uses_no_cache_that_may_lag(canned, connect_as):
    canned.script(ONE_NAME, *at(BEHIND, "40"))
    canned.script(PODS, first_page(), listing(pod("second")))
    api = connect_as(canned.kubeconfig)

    assert names(read_whole(api, api.site(), [Kind.POD], None).every(Pod)) == PAGED
    assert not any("resourceVersion" in request for request in canned.asked(PODS))


@pytest.mark.parametrize(("versions", "said"), [(at(BEHIND, "40"), True), (at("40", "50"), False)])
def test_a_card_says_when_its_lists_may_lag(canned, connect_as, versions, said):
    canned.script(ONE_NAME, *versions)
    canned.script(PODS, first_page(), cached("40" if said else "50"))
    canned.script("/api/v1/namespaces/shop/pods", cached("50"))

    first = next(explain_now(connect_as(canned.kubeconfig), Question(), None))

    assert (ServiceNote(MAY_LAG) in first.caveats) is said


BROKEN = {
    "the connection is cut": (at("50", "60"), 20, Cut(json.dumps(cached("55"))[:-500])),
    "the body ends early": (at("50", "60"), 20, json.dumps(cached("55"))[:-500]),
    "a quiet cache lacks an object": (at(BEHIND, "40"), 21, cached("40")),
}


@pytest.mark.parametrize("reader", ["one-shot", "cache"])
@pytest.mark.parametrize(("versions", "total", "answer"), BROKEN.values(), ids=list(BROKEN))
def test_a_list_that_fails_midway_starts_again_in_pages(
    canned, connect_as, start_cache, reader, versions, total, answer
):
    canned.script(ONE_NAME, *versions, listing(version="60"))
    canned.script(PODS, first_page(total=total), answer, first_page(), listing(pod("second"), version="60"))
    api = connect_as(canned.kubeconfig)

    if reader == "cache":
        snapshot = start_cache(api).snapshot()
    else:
        (lister := Lister(api, api.site(), api.now(), None)).read([ListRequest(Kind.POD)])
        snapshot = lister.snapshot

    assert (names(snapshot.every(Pod)), snapshot.gaps) == (PAGED, {})
    asked = [(request.get("resourceVersion"), request.get("continue")) for request in canned.asked(PODS)]
    assert asked == [(None, None), ("0", None), (None, None), (None, "t")]


def test_a_relist_needs_proof(canned, connect_as, start_cache):
    canned.script(ONE_NAME, *at(BEHIND, "40", BEHIND, "50"))
    canned.script(PODS, first_page(), cached("40"), first_page(), listing(pod("second"), version="50"))
    canned.script(PODS, 410, [], watch=True)
    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: names(cache.snapshot().every(Pod)) == PAGED, "relist")

    assert [request.get("resourceVersion") for request in canned.asked(PODS)] == [None, "0", None, None]


def test_after_a_restore_no_cache_is_used(canned, connect_as, start_cache):
    canned.script(ONE_NAME, *at("50", "10", "50"))
    canned.script(PODS, first_page(), cached("50"), first_page(), listing(pod("second"), version="50"))
    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: names(cache.snapshot().every(Pod)) == PAGED, "relist")

    assert [request.get("resourceVersion") for request in canned.asked(PODS)] == [None, "0", None, None]


def test_a_selector_does_not_hide_that_a_list_is_short(canned, connect_as):
    with_selector, length = listing(pod("first"), token="t", remaining=0), listing(pod("first"), token="u")
    canned.script(PODS, with_selector, length, listing(pod("second")))

    assert names(connect_as(canned.kubeconfig).list(Kind.POD, fields="status.phase=Pending").objects) == PAGED
    assert not canned.asked(ONE_NAME)


def create(world, *pods, **metadata):
    for name in pods:
        spec = pod_spec(schedulerName="none")  # so that nothing changes it
        world.call("POST", f"{world.core}/pods", {"metadata": {"name": name, **metadata}, "spec": spec})


def test_a_compressed_list_is_decoded_as_it_arrives(world, api):
    create(world, *"abcde", annotations={"padding": "x" * 200_000})  # the server compresses from 128 KiB

    pages = list(api.pages(Kind.POD, trust=Trust.QUIET))

    assert [found.name for page in pages for found in page.objects] == [*"abcde"]
    assert len(pages) > 3  # more than in pages of two


def test_the_cache_starts_from_the_watch_cache_and_follows(world, proxied, start_cache):
    create(world, *"abcde")
    proxy, api = proxied()

    cache = start_cache(api)
    assert names(cache.snapshot().every(Pod)) == [*"abcde"]
    create(world, "f")

    wait_for(lambda: names(cache.snapshot().every(Pod)) == [*"abcdef"], "the new pod")
    lists = [path for path in proxy.requests if path.startswith(f"{PODS}?limit")]
    assert lists == [f"{PODS}?limit=2", f"{PODS}?limit=2&resourceVersion=0"]


@pytest.mark.parametrize("question", [Question("new"), Question("new", "shop"), Question("c"), Question()], ids=str)
def test_a_stuck_cache_does_not_hide_a_pod_made_a_moment_ago(world, proxied, question):
    """It replaces another, so that the cache has as many pods as etcd, and the first page shows no change."""
    create(world, *"abcd")
    proxy, api = proxied()
    stuck = wait_for(
        lambda: (found := world.call("GET", f"{PODS}?resourceVersion=0")) and len(found["items"]) == 4 and found, "pods"
    )

    def from_the_stuck_cache(path, forward):
        if "/pods?" not in path or "resourceVersion=" not in path:
            return forward()
        status, body = (200, stuck) if "resourceVersion=0" in path else BEHIND
        return status, json.dumps(body).encode()

    proxy.on_read = from_the_stuck_cache
    world.call("DELETE", f"{world.core}/pods/d", AT_ONCE)
    create(world, "new")

    assert names(read_for(api, api.site(), question, datetime.now(UTC)).every(Pod)) == ["a", "b", "c", "new"]
    assert question.namespace or f"{PODS}?limit=2&resourceVersion=0" in proxy.requests
