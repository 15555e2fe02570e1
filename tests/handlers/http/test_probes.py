import threading
from types import SimpleNamespace

import pytest

from bot.config import Config, HttpConfig
from bot.services.common import metrics
from bot.services.common.health import Health
from handlers.http.probes import probes


def cache(synced=True, problem="", hung=False):
    return SimpleNamespace(synced=synced, hung=hung, problem=lambda: problem, progress=lambda: "3 nodes")


LOCAL = {"REMOTE_ADDR": "127.0.0.1", "HTTP_HOST": "localhost:8080"}
REMOTE = {"REMOTE_ADDR": "192.0.2.7", "HTTP_HOST": "localhost:8080"}


def probe(path, *caches, watchdog="", client=LOCAL, token_file=""):
    health, started = Health(), threading.Event()
    health.add("watchdog", lambda: watchdog)
    started.set()
    runtime = SimpleNamespace(caches=dict(zip("ab", caches, strict=False)), health=health, stopping=threading.Event())
    runtime.config, statuses = Config(http=HttpConfig(metrics_token_file=token_file)), []
    environ = {"REQUEST_METHOD": "GET", "PATH_INFO": path, **client}
    [body] = probes(runtime, started)["GET", path](environ, lambda status, headers: statuses.append(int(status[:3])))
    return statuses[0], body.decode().strip()


def test_only_what_has_hung_fails_the_health_check():
    assert probe("/healthz", cache(synced=False, problem="Refused.")) == (200, "ok")
    assert probe("/healthz", cache(), cache(hung=True)) == (503, "b: a watch has hung")
    assert probe("/healthz", cache(), watchdog="no tick for 5 min") == (503, "watchdog: no tick for 5 min")


READY = {
    "all synced": ((cache(), cache()), (200, "ok")),
    "one still loading": ((cache(), cache(synced=False)), (503, "b: 3 nodes")),
    "one down": ((cache(), cache(synced=False, problem="Refused.")), (200, "ok")),
    "the only one down": ((cache(synced=False, problem="Refused."),), (503, "a: Refused.")),
}


@pytest.mark.parametrize(("caches", "expected"), READY.values(), ids=list(READY))
def test_readiness(caches, expected):
    assert probe("/readyz", *caches) == expected


def test_a_stranger_is_not_told_why_a_cluster_cannot_be_read():
    assert probe("/readyz", cache(synced=False, problem="Refused."), client=REMOTE) == (503, "a: not read yet")


def bearer(token):
    return REMOTE | {"HTTP_AUTHORIZATION": f"Bearer {token}"}


SCRAPERS = {  # the client, what the token file holds or None if none is set, and whether it gets names
    "this machine": (LOCAL, None, True),
    "another pod": (REMOTE, None, False),
    "another pod, through a sidecar": (LOCAL | {"REMOTE_ADDR": "127.0.0.6"}, None, False),
    "a tunnel": (LOCAL | {"HTTP_HOST": "bot.example.com"}, None, False),
    "the token": (bearer("open"), "open\n", True),
    "a wrong token": (bearer("ope\xf1"), "open", False),
    "this machine, once there is a token": (LOCAL, "open", False),
    "an empty token": (bearer(""), "\n", False),
    "a token file that is missing": (bearer("open"), FileNotFoundError, False),
}


@pytest.mark.parametrize(("client", "token", "named"), SCRAPERS.values(), ids=list(SCRAPERS))
def test_only_a_trusted_scraper_gets_names_and_any_can_page(client, token, named, tmp_path, request):
    for workload in ("Deployment/ledger", "Deployment/audit"):
        labels = ("scraped", "bank", workload, "cordoned", "down")
        metrics.SHORT_PODS.labels(*labels).set(2)
        request.addfinalizer(lambda labels=labels: metrics.SHORT_PODS.remove(*labels))
    if isinstance(token, str):
        (tmp_path / "token").write_text(token)

    status, body = probe("/metrics", client=client, token_file=str(tmp_path / "token") if token else "")

    short = [line for line in body.splitlines() if 'cluster="scraped",impact="down"' in line]
    assert status == 200 and "pendingbot_leader " in body
    assert ("bank" in body, "ledger" in body) == (named, named)
    assert sum(float(line.split()[-1]) for line in short) == 4
