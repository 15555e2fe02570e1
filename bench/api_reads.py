"""Measures lists and watches on a real API server, against a raw download and the official Python client."""

import http.client
import itertools
import os
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import closing
from statistics import median
from typing import Any

from kubernetes import client, config, watch

from bench import diagnosis, population
from bench.cluster import BenchCluster
from bench.figures import Figure, baseline
from bench.process_usage import run_to_end
from bot.cluster.api import PAGE_SIZE, Api, path_of
from bot.cluster.decoding import decode_page
from bot.cluster.informer import Cache
from bot.cluster.store import ListedNames, Store
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.snapshot import Gap
from tests.rig.child import wait_for
from tests.rig.controlplane import TOKEN
from tests.rig.process import PENDINGBOT

LISTS = ("/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/deployments", "/apis/apps/v1/replicasets")
MODEL_PAGES = 4
MAX_EVENTS = 5000
MAX_CLIENT_EVENTS = 2000
BURSTS = 5


def download(cluster: BenchCluster) -> float:
    """Seconds to fetch the large lists in pages without decoding them: the baseline for a cold sync."""
    _download(cluster)  # a warm-up: any client is slow while the API server fills its own cache
    return _download(cluster)


def over_download(what: str, cluster: BenchCluster, ratio: float) -> Figure:
    """On a small cluster the start of the process outweighs the download, so only the largest has a target."""
    return Figure(f"{what} over download", ratio, "×", at_most=0.6 if cluster.nodes >= 5000 else None)


def _download(cluster: BenchCluster) -> float:
    tls = ssl.create_default_context(cafile=cluster.plane.dir / "tls.crt")
    connection = http.client.HTTPSConnection("127.0.0.1", cluster.plane.port, context=tls, timeout=120)
    started = time.monotonic()
    for path in LISTS:
        token = ""
        while True:
            url = f"{path}?limit={PAGE_SIZE}&continue={token}"
            connection.request("GET", url, headers={"Authorization": f"Bearer {TOKEN}"})
            reply = connection.getresponse()
            body = reply.read()
            if reply.status != 200:
                raise RuntimeError(f"{path} answered {reply.status}: {body[:300]!r}")
            if not (more := re.search(rb'"continue":"([^"]+)"', body[:2000])):
                break
            token = more[1].decode()
    connection.close()
    return time.monotonic() - started


def client_models(cluster: BenchCluster) -> Figure:
    """CPU time for the official client to decode every pod.

    It is projected from the first pages: at full size it would take minutes and many gigabytes.
    """
    core, pods, token = _core_client(cluster), 0, None
    core.list_pod_for_all_namespaces(limit=1)  # imports the models
    started = time.process_time()
    for _ in range(MODEL_PAGES):
        page = core.list_pod_for_all_namespaces(limit=PAGE_SIZE, _continue=token, _request_timeout=120)
        pods += len(page.items)
        if not (token := page.metadata._continue):
            break
    all_pods = cluster.nodes * (population.PODS_PER_NODE + 1)
    return baseline("the client's models, projected", (time.process_time() - started) * all_pods / pods, "s")


def one_shot(cluster: BenchCluster, download_seconds: float) -> Iterator[Figure]:
    """The real commands, each from the start of its process to its end."""
    question = diagnosis.question(1)
    commands = {"explain": (question.name, "-n", question.namespace), "snapshot": (os.devnull,)}
    for command, arguments in commands.items():
        what, started = f"One-shot `{command}`", time.monotonic()
        cpu, peak_mib = run_to_end([PENDINGBOT, command, *arguments], cluster.plane.environment())
        wall = time.monotonic() - started
        yield Figure(f"{what}, wall time", wall, "s")
        if command == "explain":  # `snapshot` reads in pages where it cannot prove a quiet watch cache current
            yield over_download(what, cluster, wall / download_seconds)
        yield Figure(f"{what}, CPU", cpu, "s", at_most=20)
        yield Figure(f"{what}, peak memory", peak_mib, "MiB", at_most=400)


def watch_throughput(cluster: BenchCluster) -> Iterator[Figure]:
    """Watch events per CPU second, for the bot and for the official client.

    Both read the same events from the same resourceVersion. Every event changes a pod, so none is skipped.
    """
    api = cluster.connect()
    store, version = Store(api.site()), ""
    for page in itertools.chain(api.pages(Kind.NODE), api.pages(Kind.POD)):
        store.add_page(page, ListedNames())
        version = page.metadata.resource_version
    count = min(MAX_EVENTS, cluster.nodes * population.PODS_PER_NODE)
    ours, theirs = [], []
    for burst in range(BURSTS):
        _flip_readiness(cluster, api, count, ready=bool(burst % 2))
        theirs.append(_client_rate(cluster, version, min(count, MAX_CLIENT_EVENTS)))
        rate, version = _own_rate(api, store, version, count)
        ours.append(rate)
    yield Figure("Watch, events a CPU second", median(ours), "", at_least=8000)
    yield baseline("the client's Watch", median(theirs), "")


def _flip_readiness(cluster: BenchCluster, api: Api, count: int, *, ready: bool) -> None:
    stride = cluster.nodes * population.PODS_PER_NODE // count
    pods = [population.running_pod(k * stride, cluster.nodes) for k in range(count)]
    for pod in pods:
        pod["status"]["conditions"][-1]["status"] = str(ready)
    cluster.write(pods)
    # The API server drops a watch that falls behind a burst, so we wait until its own cache has the last pod.
    last = pods[-1]["metadata"]
    from_cache = {"resourceVersion": "0", "fieldSelector": f"metadata.name={last['name']}"}

    def in_watch_cache() -> bool:
        page = decode_page(Kind.POD, api.call("GET", path_of(Kind.POD, last["namespace"]), query=from_cache))
        return any(isinstance(pod, Pod) and pod.ready is ready for pod in page.objects)

    wait_for(in_watch_cache, "burst in the API server's cache", 120)


def _own_rate(api: Api, store: Store, since: str, count: int) -> tuple[float, str]:
    """The bot's events per CPU second, and the resourceVersion after the last event."""
    seen, started = 0, time.process_time()
    for notices in api.watch(Kind.POD, "", "", since, 120):
        store.apply(Kind.POD, notices)
        if (seen := seen + sum(notice.found is not None for notice in notices)) >= count:
            return seen / (time.process_time() - started), notices[-1].version
    raise RuntimeError(f"the watch ended after {seen} of {count} events")


def _client_rate(cluster: BenchCluster, since: str, count: int) -> float:
    core, started = _core_client(cluster), time.process_time()
    stream = watch.Watch().stream(core.list_pod_for_all_namespaces, resource_version=since, timeout_seconds=120)
    with closing(stream):
        return sum(1 for _ in itertools.islice(stream, count)) / (time.process_time() - started)


def silent_connection(cluster: BenchCluster) -> Figure:
    """How long the informer takes to notice that the API server has stopped answering."""
    api = cluster.connect()
    cache = Cache(api, api.site())
    cache.start()
    try:
        wait_for(lambda: cache.synced, "synced cache", 900)
        with cluster.plane.frozen():
            started = time.monotonic()
            wait_for(lambda: cache.snapshot().gaps.get(Kind.POD) is Gap.STALE, "stale pods", 120)
            return Figure("A silent connection is noticed after", time.monotonic() - started, "s", at_most=45)
    finally:
        cache.stop()


def _core_client(cluster: BenchCluster) -> Any:
    return client.CoreV1Api(config.new_client_from_config(str(cluster.plane.kubeconfig), persist_config=False))
