from contextlib import ExitStack

import pytest

from bot.cluster import reflector
from bot.cluster.api import connect
from bot.cluster.informer import Cache
from tests.cluster.canned import Canned, kubeconfig
from tests.rig.api_proxy import ApiProxy
from tests.rig.child import wait_for


@pytest.fixture
def connect_as(monkeypatch):
    def connect_with(file):
        monkeypatch.setenv("KUBECONFIG", str(file))
        return connect()

    return connect_with


@pytest.fixture
def api(world, connect_as):
    return connect_as(world.plane.kubeconfig)


@pytest.fixture
def canned(tmp_path):
    """For what a real API server will not do on demand."""
    with Canned() as server:
        server.kubeconfig = kubeconfig(tmp_path / "kubeconfig", server.url)
        yield server


@pytest.fixture
def start_cache(monkeypatch):
    monkeypatch.setattr(reflector, "WATCH_SECONDS", (1, 2))
    monkeypatch.setattr(reflector, "FIRST_BACKOFF_SECONDS", 0.1)
    monkeypatch.setattr(reflector, "MAX_OUTAGE_BACKOFF_SECONDS", 0.5)
    monkeypatch.setattr(reflector, "MAX_REFUSED_BACKOFF_SECONDS", 0.5)
    started = []

    def start(api, wait=True):
        started.append(cache := Cache(api, api.site()))
        cache.start()
        if wait:
            wait_for(lambda: cache.synced, "first load")
        return cache

    yield start
    for cache in started:
        cache.stop()


@pytest.fixture
def proxied(world, connect_as, tmp_path):
    """Makes a proxy before the real API server, and a client that goes through it."""
    with ExitStack() as proxies:

        def make(**options):
            proxy = proxies.enter_context(ApiProxy(world.plane, **options))
            file = tmp_path / f"kubeconfig-{id(proxy)}"
            return proxy, connect_as(proxy.kubeconfig(world.plane.kubeconfig, file))

        yield make
