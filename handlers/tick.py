"""Schedules the watchdog: each cluster has its own tick and its own Lease, so that one that is down slows no other."""

import functools
import logging
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from apscheduler.executors.pool import ThreadPoolExecutor
from msgspec.structs import replace

from bot.alerts.routing import fallback_channels
from bot.cluster.api import Api
from bot.cluster.leader_election import RETRY_PERIOD, Lease, leader_leases, own_identity
from bot.cluster.state import StateMap, StateStore
from bot.config import ChannelScope
from bot.render.button_value import offer
from bot.services.common import metrics
from bot.services.watchdog.actions import WatchedCluster
from bot.services.watchdog.channel_limit import ChannelLimit
from bot.services.watchdog.duty import PROBE_SECONDS, ReplicaRole, SlackHealth, role_of
from bot.services.watchdog.earlier_posts import EarlierPosts, OwnPosts
from bot.services.watchdog.heartbeat import Heartbeat
from bot.services.watchdog.loop import Dependencies, Watchdog
from bot.services.watchdog.messages import MessageBuilder
from bot.services.watchdog.notifier import Notifier, SlackAccess
from bot.services.watchdog.observer import ClusterObserver
from bot.services.watchdog.orphans import Orphans
from bot.services.watchdog.rate_limiter import RateLimiter
from bot.slack.history import own_posts
from bot.slack.probes import installation
from bot.slack.workspace import identify
from handlers.runtime import Runtime

log = logging.getLogger(__name__)
_EXECUTOR = "watchdog"
_LOG = "log"  # stands for the channel with --no-slack


def start(runtime: Runtime, home: Api) -> dict[str, WatchedCluster]:
    """`home` is the cluster that holds the Leases and the state."""
    config, slack, client = runtime.config.watchdog, runtime.config.slack, runtime.client
    if client is None:
        config = replace(config, channel=config.channel or _LOG)
        # The log is no Slack channel, so the entry for all other channels must not limit it.
        slack = replace(slack, channels=(*slack.channels, ChannelScope(_LOG, ("*",))))
    elif not config.channel:
        log.warning("watchdog.channel is not set: only what a route or a namespace's annotation places is alerted.")
    # A thread for every job, so that none waits for another.
    runtime.scheduler.add_executor(ThreadPoolExecutor(2 * len(runtime.caches) + 1), _EXECUTOR)
    # APScheduler warns of each overlapping run, which is routine in an outage. Heartbeat reports a job that hangs.
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)

    access, posts, limit, watched = _slack_access(runtime), _own_posts(runtime), ChannelLimit(), {}
    lease_names = leader_leases(runtime.caches, log_only=client is None)
    speaker = max(runtime.caches, key=lambda name: runtime.caches[name].api.host == home.host)
    for name, cache in runtime.caches.items():
        lease = Lease(home, lease_names[name], own_identity())
        runtime.on_stop.callback(lease.release)
        store = StateStore(StateMap(home, name), log_only=client is None)
        builder = MessageBuilder(name, offer(runtime.config), slack, cache)
        observer = ClusterObserver(cache, runtime.surveys[name], config, slack)
        earlier = EarlierPosts(posts, name, home.namespace)
        notifier = Notifier(name, store, access, earlier, builder, fallback_channels(name, config))
        socket = runtime.socket if name == speaker else None
        needs = Dependencies(access.health, lease, store, name == speaker, socket, limit)
        watched[name] = WatchedCluster(observer, store, lease, builder)
        orphans = Orphans(earlier, config)
        _schedule(runtime, name, Watchdog(observer, notifier, orphans, needs, config), watched[name], access.health)
    metrics.LEADER.set_function(lambda: any(each.lease.held for each in watched.values()))
    return watched


def _slack_access(runtime: Runtime) -> SlackAccess:
    client = runtime.client
    health = SlackHealth(functools.partial(installation, client) if client else lambda: None)
    _every(runtime, "check of Slack", PROBE_SECONDS, health.probe)
    metrics.SLACK_REACHABLE.set_function(lambda: health.reachable.works)
    return SlackAccess(runtime.direct_poster, RateLimiter(1 if client else 0, runtime.stopping), health)


def _own_posts(runtime: Runtime) -> OwnPosts:
    """The watchdog may start before the bot has signed in, so it asks for the bot's user when it first needs that."""
    if (client := runtime.client) is None:
        return lambda *_: ()
    bot_user = functools.cache(lambda: identify(client).bot_user)
    return lambda channel, thread_ts, oldest: own_posts(client, bot_user(), channel, thread_ts, oldest)


def _schedule(runtime: Runtime, name: str, watchdog: Watchdog, watched: WatchedCluster, slack: SlackHealth) -> None:
    ticks = _every(runtime, f"watchdog of {name}", runtime.config.watchdog.interval.total_seconds(), watchdog.tick)
    ticked_in: object = None

    def renew_lease() -> None:
        nonlocal ticked_in
        watchdog.renew_lease()
        # Tick at once on coming on duty, when the cluster has just loaded, or when Slack is back.
        turn = watched.lease.term, role_of(watched.lease) is ReplicaRole.FOLLOWER, slack.reachable.works
        if watched.observer.cache.synced and ticked_in != turn and not runtime.stopping.is_set():
            ticked_in = turn
            ticks.modify(next_run_time=datetime.now(UTC))

    _every(runtime, f"Lease of {name}", RETRY_PERIOD, renew_lease)


def _every(runtime: Runtime, name: str, seconds: float, job: Callable[[], None]) -> Any:
    heartbeat = Heartbeat(job, seconds)
    runtime.health.add(name, heartbeat.problem)
    return runtime.scheduler.add_job(
        heartbeat.run, "interval", seconds=seconds, name=name, executor=_EXECUTOR, next_run_time=datetime.now(UTC)
    )
