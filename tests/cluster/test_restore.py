"""What the cache makes of a control plane that was restored, interrupted or cut off from etcd."""

import re
import signal

from bot.cluster import api as api_module
from bot.cluster import informer
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.snapshot import Gap
from tests.rig.child import wait_for
from tests.rig.install import install
from tests.rig.reset import AT_ONCE
from tests.rig.specs import pod_spec

EVERYTHING = re.compile("")


def add(world, name):
    world.node(name)
    world.call("POST", f"{world.core}/pods", {"metadata": {"name": name}, "spec": pod_spec(nodeName=name)})


def seen(snapshot):
    return sorted(snapshot.nodes), sorted(pod.name for pod in snapshot.every(Pod))


def advance(world, to):
    """Writes until the cluster's resourceVersion is above `to`."""
    version = 0
    while version <= to:
        written = world.call("PATCH", world.core, {"metadata": {"annotations": {"version": str(version)}}})
        version = int(written["metadata"]["resourceVersion"])


def version(world):
    return int(world.call("GET", "/api/v1/nodes")["metadata"]["resourceVersion"])


def once_current(cache):
    """The first snapshot that claims to have the nodes and pods."""

    def current():
        snapshot = cache.snapshot()
        return snapshot.sees(Kind.NODE) and snapshot.sees(Kind.POD) and snapshot

    return wait_for(current, "current cache")


def cut_off(proxy, cache):
    proxy.cut_watches("[a-z]+")
    proxy.refused, asked = EVERYTHING, len(proxy.requests)
    wait_for(lambda: any("/pods?watch" in path for path in proxy.requests[asked:]), "refused watch")
    wait_for(lambda: {Kind.NODE, Kind.POD} <= cache.snapshot().gaps.keys(), "staleness")


def test_after_a_restore_it_lists_again(world, proxied, start_cache, tmp_path):
    """One restore, met in three ways: at once, with no sign of the restart, and once our version is in use again."""
    add(world, "kept")
    backup = world.plane.back_up(tmp_path / "backup")
    advance(world, version(world) + 400)
    proxies, apis = zip(*(proxied() for _ in range(3)), strict=True)
    prompt, unaware, late = caches = [start_cache(api) for api in apis]
    add(world, "lost")
    wait_for(lambda: all(seen(cache.snapshot()) == (["kept", "lost"],) * 2 for cache in caches), "the second pod")
    proxies[1].shed = lambda _: "1"
    cut_off(proxies[2], late)
    reached = version(world)

    world.plane.restore(backup)
    add(world, "new")
    assert version(world) < reached
    proxies[1].reset()

    wanted = (["kept", "new"],) * 2
    assert "lost" not in once_current(prompt).nodes
    for cache in (prompt, unaware):
        wait_for(lambda cache=cache: seen(cache.snapshot()) == wanted and not cache.snapshot().gaps, "relist")

    advance(world, reached + 50)
    proxies[2].reset()
    assert seen(once_current(late)) == wanted
    wait_for(lambda: not late.snapshot().gaps, "every kind")
    listed = {path.partition("?")[0].rpartition("/")[2] for path in proxies[2].requests if "limit=" in path}
    assert listed >= {kind.plural for kind in informer.WATCHED}


def test_an_interruption_with_no_restore_costs_no_list_of_pods(world, proxied, start_cache):
    proxy, api = proxied()
    cache = start_cache(api)
    add(world, "before")
    wait_for(lambda: seen(cache.snapshot()) == (["before"],) * 2, "the pod")

    cut_off(proxy, cache)
    world.call("DELETE", f"{world.core}/pods/before", AT_ONCE)
    add(world, "during")
    asked = len(proxy.requests)
    proxy.refused = None

    assert seen(once_current(cache)) == (["before", "during"], ["during"])
    assert not [path for path in proxy.requests[asked:] if path.startswith("/api/v1/pods?limit")]


def test_the_shipped_account_may_check_versions_and_quiet_kinds_are_listed_once(
    world, proxied, connect_as, start_cache, tmp_path
):
    proxy, _ = proxied()
    cache = start_cache(connect_as(proxy.kubeconfig(install(world.plane), tmp_path / "shipped")))

    wait_for(lambda: sum("/configmaps?watch" in path for path in proxy.requests) > 3, "several watches")

    assert any("/configmaps?fieldSelector" in path for path in proxy.requests)
    assert not cache.snapshot().gaps
    absent = tuple(f"/{kind.plural}" for kind in cache.snapshot().absent)  # these are asked for again and again
    lists = [path for path in proxy.requests if "limit=" in path and not path.partition("?")[0].endswith(absent)]
    assert len(lists) == len(set(lists))


def test_a_server_that_has_lost_etcd_is_not_current(world, api, start_cache, monkeypatch):
    """Its watches go on, served from memory, and say nothing."""
    monkeypatch.setitem(api_module.Api.call.__kwdefaults__, "timeout", 1)
    cache, etcd = start_cache(api), world.plane.processes["etcd"]

    etcd.send(signal.SIGSTOP)
    try:
        wait_for(lambda: cache.snapshot().gaps.get(Kind.POD) is Gap.STALE, "staleness", 30)  # below STALE_SECONDS
    finally:
        etcd.send(signal.SIGCONT)

    wait_for(lambda: not cache.snapshot().gaps, "recovery")


def test_a_gateway_that_hides_the_version_does_not_block_readiness(world, proxied, start_cache):
    world.node("n1")
    proxy, api = proxied()
    proxy.refused, proxy.refusal = re.compile("^/version"), 403

    assert list(start_cache(api).snapshot().nodes) == ["n1"]
