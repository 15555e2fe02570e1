"""/healthz, /readyz and /metrics."""

import threading
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app

from bot.cluster.informer import Cache
from bot.services.common import metrics
from handlers.http.scrapers import WithoutNames, is_trusted
from handlers.http.server import plain_text
from handlers.runtime import Runtime


def probes(runtime: Runtime, started: threading.Event) -> dict[tuple[str, str], WSGIApplication]:
    public, token_file = CollectorRegistry(), runtime.config.http.metrics_token_file
    public.register(WithoutNames())
    with_names: WSGIApplication = make_wsgi_app(metrics.REGISTRY)
    without_names: WSGIApplication = make_wsgi_app(public)

    def liveness(environ: WSGIEnvironment) -> list[str]:
        hung = [f"{name}: a watch has hung" for name, cache in runtime.caches.items() if cache.hung]
        return [*hung, *runtime.health.problems()]

    def readiness(environ: WSGIEnvironment) -> list[str]:
        if runtime.stopping.is_set():
            return ["stopping"]
        if not started.is_set():
            return ["waiting for Slack" if runtime.client else "starting"]
        return _loading(runtime.caches, is_trusted(environ, token_file))

    def scrape(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        for name, cache in runtime.caches.items():
            metrics.CACHE_SYNCED.labels(name).set(cache.synced)
            metrics.CACHE_AGE.labels(name).set(cache.age())
        return (with_names if is_trusted(environ, token_file) else without_names)(environ, start_response)

    return {("GET", "/healthz"): _probe(liveness), ("GET", "/readyz"): _probe(readiness), ("GET", "/metrics"): scrape}


def _probe(find_problems: Callable[[WSGIEnvironment], list[str]]) -> WSGIApplication:
    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if problems := find_problems(environ):
            return plain_text(start_response, HTTPStatus.SERVICE_UNAVAILABLE, "\n".join(problems))
        return plain_text(start_response, HTTPStatus.OK, "ok")

    return application


def _loading(caches: Mapping[str, Cache], with_reasons: bool) -> list[str]:
    """The clusters that keep the bot unready. A reason can name the API server and the bot's account.

    A failing cluster does not count once another has loaded, so that Slack's requests about the others still arrive.
    """
    some_synced = any(cache.synced for cache in caches.values())
    return [
        f"{name}: {(cache.problem() or cache.progress()) if with_reasons else 'not read yet'}"
        for name, cache in caches.items()
        if not cache.synced and not (some_synced and cache.problem())
    ]
