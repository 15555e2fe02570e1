"""`pendingbot run`: builds the bot's parts, starts them, and stops them in order."""

import logging
import os
import signal
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler
from slack_bolt import App
from slack_sdk import WebClient

from bot.cluster.api import Api, connect, connect_own
from bot.cluster.informer import Cache
from bot.config import ClusterConfig, Config, load_config
from bot.services.ask.asker import Asker
from bot.services.ask.incidents import Incidents
from bot.services.common.availability import Availability
from bot.services.common.cpu_queue import CpuQueue
from bot.services.common.health import Health
from bot.services.common.surveys import Surveys
from bot.services.common.workers import WorkerPool
from bot.services.watchdog.actions import AlertActions, WatchedCluster
from bot.slack.log_poster import LogPoster
from bot.slack.poster import Poster
from bot.slack.retrying import RetryingPoster
from bot.slack.web import SlackPoster
from bot.slack.workspace import Workspace
from handlers import tick
from handlers.http.probes import probes
from handlers.http.server import listening
from handlers.logs import log_as_json
from handlers.runtime import Runtime
from handlers.sign_in import SignIn
from handlers.slack import alert_buttons, command, fix_buttons, mention, shortcut
from handlers.slack.connection import EVENTS_PATH, events_route, socket_mode
from handlers.slack.dispatcher import Dispatcher
from handlers.slack.tokens import TOKEN_VARIABLES, read_tokens

log = logging.getLogger(__name__)
_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# The GIL's switch interval. A Slack ack waits this long for each busy thread, many times over, so Python's default of 5
# ms is too slow.
_SWITCH_SECONDS = 0.001
_CLICK_WORKERS = 4


def serve(config_path: Path | None, kubeconfig: str, with_slack: bool) -> None:
    config = load_config(config_path)
    tokens = read_tokens() if with_slack else None
    # A kubeconfig's credential plugin would inherit the tokens, and Bolt would warn of a second one.
    for variable in TOKEN_VARIABLES:
        os.environ.pop(variable, None)
    log_as_json((tokens.bot, tokens.app, tokens.signing_secret) if tokens else ())
    sys.setswitchinterval(_SWITCH_SECONDS)
    caches, started, stopping = _caches(config, kubeconfig), threading.Event(), threading.Event()
    for number in _SIGNALS:
        signal.signal(number, lambda *_: _stop(stopping))
    sign_in = SignIn(config, tokens) if tokens else None
    runtime = _runtime(
        config, caches, sign_in.client if sign_in else None, stopping, socket=bool(tokens and tokens.app)
    )
    routes, home = probes(runtime, started), connect_own() or next(iter(caches.values())).api

    # Shutdown runs in reverse: stop taking requests, finish accepted work, then release the Leases and the caches.
    with ExitStack() as running:
        for cache in runtime.caches.values():
            running.callback(cache.stop)
        running.enter_context(runtime.on_stop)
        runtime.scheduler.start(paused=True)
        running.callback(runtime.scheduler.shutdown)
        running.callback(runtime.pool.close)
        running.callback(runtime.click_pool.close)
        watched = tick.start(runtime, home)
        running.enter_context(listening(config.http, routes))
        requests = running.enter_context(ExitStack())
        running.callback(runtime.stopping.set)

        # The watchdog does not wait for Slack: its alerts do, in the outbox.
        for cache in runtime.caches.values():
            cache.start()
        runtime.scheduler.resume()
        if tokens and sign_in and (slack := sign_in.wait(stopping)):
            _register_listeners(replace(runtime, workspace=slack.workspace), slack.app, watched, home)
            if runtime.socket:
                requests.enter_context(socket_mode(slack.app, tokens.app, runtime.scheduler, runtime.socket))
            else:
                routes["POST", EVENTS_PATH] = events_route(slack.app, tokens.signing_secret)
        if not stopping.is_set():
            started.set()
            mode = "off" if not tokens else "socket" if tokens.app else "http"
            log.info("Started.", extra={"clusters": list(caches), "listen": config.http.listen, "slack": mode})
        # With no timeout, a signal delivered to another thread would not wake this one.
        while not stopping.wait(0.5):
            pass
        log.info("Stopping, once the work in hand is done.")
    log.info("Stopped.")


def _register_listeners(runtime: Runtime, app: App, watched: dict[str, WatchedCluster], home: Api) -> None:
    config = runtime.config
    alerts = AlertActions(watched, config.watchdog, runtime.poster, runtime.cpu_queue)
    stores = {name: each.store for name, each in watched.items()}
    asker = Asker(config, runtime.caches, runtime.surveys, runtime.cpu_queue)
    dispatcher = Dispatcher(runtime, asker, Incidents(stores, runtime.caches, runtime.workspace.url))
    command.register(app, dispatcher)
    mention.register(app, dispatcher, alerts)
    alert_buttons.register(app, dispatcher, alerts)
    shortcut.register(app, dispatcher, alerts)
    fix_buttons.register(app, runtime, home)


def _caches(config: Config, kubeconfig: str) -> dict[str, Cache]:
    caches = {}
    for cluster in config.clusters or (ClusterConfig(),):
        api = connect(cluster.context or None, kubeconfig)
        site = api.site(config, cluster.name if config.clusters else "")
        caches[site.cluster] = Cache(api, site)
    return caches


def _runtime(
    config: Config, caches: dict[str, Cache], client: WebClient | None, stopping: threading.Event, *, socket: bool
) -> Runtime:
    poster: Poster = SlackPoster(client) if client else LogPoster()
    return Runtime(
        config=config,
        caches=caches,
        poster=RetryingPoster(poster, stopping),
        direct_poster=poster,
        client=client,
        workspace=Workspace("", "", "", frozenset()),
        socket=Availability() if socket else None,
        surveys={name: Surveys(config.watchdog.interval) for name in caches},
        cpu_queue=CpuQueue(caches),
        pool=WorkerPool(),
        click_pool=WorkerPool(_CLICK_WORKERS),
        # By default a run that starts a second late is dropped.
        scheduler=BackgroundScheduler(timezone="UTC", job_defaults={"misfire_grace_time": None, "coalesce": True}),
        stopping=stopping,
        health=Health(),
        on_stop=ExitStack(),
    )


def _stop(stopping: threading.Event) -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_DFL)  # a second signal exits at once
    # Set on another thread, because the thread that this signal interrupted may hold the event's lock.
    threading.Thread(target=stopping.set).start()
