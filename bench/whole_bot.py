"""Measures a real `pendingbot run`, with its watchdog on and the Slack stand-in.

It covers the cold start, a burst of commands during a storm (one Pending pod per node), a soak test for leaks, and
what a long forecast holds up.
"""

import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from typing import Any

from bench import api_reads, population
from bench.cluster import BenchCluster
from bench.figures import Figure, baseline
from bench.process_usage import cpu_seconds, peak_mib, resident_mib
from bot.cluster.leader_election import RENEW_DEADLINE
from tests.rig.child import wait_for
from tests.rig.process import Bot
from tests.rig.slack import Slack
from tests.rig.slack_workspace import CHANNEL, Channel

TICK_SECONDS = 5
COMMANDS = 50
SOAK_ROUNDS = 20
SOAK_PODS = 1500  # replaced in each round
SOAK_ROUND_SECONDS = 3
_LEASE = "/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name%3Dpendingbot"


def measure(cluster: BenchCluster, download_seconds: float) -> Iterator[Figure]:
    config = {"watchdog": {"channel": CHANNEL, "interval": f"{TICK_SECONDS}s"}}
    with Slack() as slack:
        started = time.monotonic()
        bot = Bot(cluster.plane.dir, config, cluster.plane.environment() | slack.environment("socket"))
        try:
            bot.wait_until_ready(900)
            wall, cpu = time.monotonic() - started, cpu_seconds(bot.child.pid)
            yield Figure("Cold start to ready, CPU", cpu, "s", at_most=20)
            yield api_reads.client_models(cluster)
            yield Figure("Cold start to ready, wall time", wall, "s")
            yield baseline("the same lists, undecoded", download_seconds, "s")
            yield api_reads.over_download("Cold start", cluster, wall / download_seconds)
            wait_for(lambda: slack.sockets.connections and slack.parents(), "first alert", 300)
            time.sleep(3 * TICK_SECONDS)
            yield Figure("Memory, resident", resident_mib(bot.child.pid), "MiB", at_most=400)
            yield from _commands(cluster, slack)
            yield from _soak(cluster, bot)
            yield from _long_forecast(cluster, slack, bot)
        finally:
            bot.kill()


def _commands(cluster: BenchCluster, slack: Any) -> Iterator[Figure]:
    """Sends many commands at once, each in its own channel, as Slack allows one message a second per channel."""

    def ask(number: int) -> Any:
        k = number % min(cluster.nodes, population.SPECS)
        return slack.command(f"web-{k} {population.namespace_of(k)}", user=f"U{number:04}", channel=f"CASK{number}")

    def answered(number: int) -> bool:
        return _has_thread(slack, f"CASK{number}")

    slack.channels |= {f"CASK{number}": Channel() for number in range(COMMANDS + 1)}
    alone = ask(COMMANDS).seconds
    started = time.monotonic()
    with ThreadPoolExecutor(COMMANDS) as pool:
        acks = list(pool.map(ask, range(COMMANDS)))
    slowest = max(ack.seconds if ack.ok else float("inf") for ack in acks)
    yield Figure(f"{COMMANDS} commands at once in the storm: slowest ack", slowest, "s", at_most=3)
    yield baseline("one command alone", alone, "s")
    wait_for(lambda: all(map(answered, range(COMMANDS))), "card for every command", 300)
    yield Figure(f"{COMMANDS} commands at once in the storm: last card", time.monotonic() - started, "s")


def _soak(cluster: BenchCluster, bot: Any) -> Iterator[Figure]:
    """Rolls out the same pods again and again, under new names and controllers, so that any leak adds up."""
    numbers = range(min(SOAK_PODS, cluster.nodes * population.PODS_PER_NODE))
    resident = []
    for generation in range(SOAK_ROUNDS):
        due = time.monotonic() + SOAK_ROUND_SECONDS
        cluster.write(
            delete=(population.running_pod(number, cluster.nodes, generation) for number in numbers),
            put=(population.running_pod(number, cluster.nodes, generation + 1) for number in numbers),
        )
        time.sleep(max(1, due - time.monotonic()))
        resident.append(resident_mib(bot.child.pid))
    warm = SOAK_ROUNDS // 4
    replaced = len(numbers) * (SOAK_ROUNDS - warm)
    yield Figure("Soak: pods replaced after warming up", replaced, "")
    yield Figure("Soak: memory at the end", resident[-1], "MiB", at_most=400)
    yield Figure("Soak: growth", 100 * (resident[-1] / resident[warm - 1] - 1), "%", at_most=5)


def _long_forecast(cluster: BenchCluster, slack: Any, bot: Any) -> Iterator[Figure]:
    """Asks one question after another while the bot forecasts the loss of a zone."""
    slack.channels["CLOSS"], started = Channel(), time.monotonic()
    slack.command(f"forecast loss -l {population.ZONE}=zone-0", channel="CLOSS")
    acks, cards, renewals = [], [], set()

    def answered(channel: str) -> bool:
        renewals.add(datetime.fromisoformat(cluster.plane.call("GET", _LEASE)["items"][0]["spec"]["renewTime"]))
        return _has_thread(slack, channel)

    for number in itertools.count():
        slack.channels[channel := f"CMEANWHILE{number}"], asked = Channel(), time.monotonic()
        ack = slack.command(f"web-0 {population.namespace_of(0)}", user=f"U{number:04}", channel=channel)
        wait_for(partial(answered, channel), "card", 300)
        acks.append(ack.seconds if ack.ok else float("inf"))
        cards.append(time.monotonic() - asked)
        if len(renewals) > 1 and _has_thread(slack, "CLOSS"):
            break
        if time.monotonic() - started > 600:
            raise RuntimeError(f"no forecast came: {slack.messages('CLOSS')}")
        time.sleep(1)
    gap = max(later - earlier for earlier, later in itertools.pairwise(sorted(renewals))).total_seconds()
    yield Figure("A lost zone's forecast in the storm, wall time", time.monotonic() - started, "s")
    yield Figure("↳ meanwhile: slowest ack", max(acks), "s", at_most=3)
    yield Figure("↳ meanwhile: slowest card", max(cards), "s")
    yield Figure("↳ meanwhile: longest time between renewals of the Lease", gap, "s", at_most=RENEW_DEADLINE)
    yield Figure("↳ peak memory of the bot", peak_mib(bot.child.pid), "MiB", at_most=600)


def _has_thread(slack: Any, channel: str) -> bool:
    return any(message.thread_ts for message in slack.messages(channel))
