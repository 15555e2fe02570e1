"""The real life cycle, store, notifier and renderers, on a made-up clock, with Slack and the ConfigMap in memory."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from bot.alerts.firing import view_of, with_live_pods
from bot.alerts.lifecycle import may_end, snooze, step
from bot.alerts.routing import fallback_channels
from bot.alerts.state import State
from bot.cluster.state import StateStore, decode, encode
from bot.config import ChannelScope, Route, SlackConfig, WatchdogConfig
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Finding, Root
from bot.model.snapshot import Site, Snapshot
from bot.render.card import no_buttons
from bot.services.watchdog.duty import SlackHealth
from bot.services.watchdog.earlier_posts import EarlierPosts
from bot.services.watchdog.messages import MessageBuilder
from bot.services.watchdog.notifier import DeliveryTurn, Notifier, SlackAccess
from bot.services.watchdog.orphans import Orphans
from bot.services.watchdog.rate_limiter import RateLimiter
from bot.slack.errors import MessageGone
from bot.slack.history import Posted, Tag
from bot.slack.poster import EditOf
from tests.builders import make
from tests.render.samples import evidence, ref
from tests.rig.slack_limits import validate
from tests.rig.slack_message import pings, plain_text

START = datetime(2026, 3, 1, 3, tzinfo=UTC)
CORDON = Root("cordoned", "Nodes are cordoned")
FULL = Root("full:general", "pool=general is full")
TO_C2 = (Route(namespaces=("shop",), channel="C2"),)


def finding(name="web", since=START, cause=Cause.INSUFFICIENT_RESOURCES, pods=3, **fields):
    defaults = {"cluster": "prod", "namespace": "shop", "outlook": Outlook.NEEDS_ROOM, "desired": 5, "serving": 2}
    defaults |= {"workload": f"Deployment/{name}", "headline": f"It is {cause}.", "causes": (cause,)}
    fields = defaults | fields
    fields |= {"workload": ref(fields["workload"], fields["namespace"]), "headline": evidence(fields["headline"])}
    return Finding(cause=cause, since=since, pods=tuple(f"{name}-{i}" for i in range(pods)), **fields)


@dataclass
class Said:
    tag: Tag
    at: float
    channel: str
    thread_ts: str | None
    broadcast: bool
    message: object
    pings: set
    deleted: bool = False

    @property
    def id(self):
        return self.tag.id

    @property
    def text(self):
        return plain_text(list(self.message.blocks))


class Channel:
    def __init__(self, clock):
        self.said, self.clock = {}, clock
        self.before = self.after = self.before_edit = lambda channel: None  # may raise

    def send(self, to, message):
        if isinstance(to, EditOf):
            ts = to.ts
            self._take(to.channel, ts, message)
            self.before_edit(to.channel)
            self.said[ts].message = message
        else:
            self._take(to.channel, to.thread_ts, message)
            ts, tag = str(len(self.said) + 1), Tag(**to.metadata["event_payload"])
            pinged = pings(list(message.blocks), message.text)
            self.said[ts] = Said(tag, self.clock(), to.channel, to.thread_ts, to.broadcast, message, pinged)
        self.after(to.channel)
        return ts

    def own_posts(self, channel, thread_ts, oldest):
        for ts, said in reversed(self.said.items()):
            shown = (said.thread_ts or ts) == thread_ts if thread_ts else said.broadcast or not said.thread_ts
            if shown and said.channel == channel and said.at >= oldest and not said.deleted:
                buttons, first_line = any(b["type"] == "actions" for b in said.message.blocks), said.text.split("\n")[0]
                yield Posted(channel, ts, said.thread_ts or ts, said.at, said.tag, buttons, first_line)

    def _take(self, channel, ts, message):
        validate(list(message.blocks), message.text)
        self.before(channel)
        if ts and self.said[ts].deleted:
            raise MessageGone("It is gone.")


class ConfigMap:
    def __init__(self):
        self.text = ""
        self.before = self.after = lambda: None  # may raise

    def read(self):
        return decode(self.text) if self.text else None

    def update(self, change):
        found = self.read()
        if (changed := change(found)) != found:
            self.before()
            self.text = encode(changed)
            self.after()
        return changed


class AtOnce:
    """In place of the card thread, whose speed decides the order of posts, and so which of them a seeded fault hits."""

    def submit(self, work):
        done = Future()
        done.set_result(work())
        return done


class Stage:
    def __init__(self, scopes=None, uid="first", bot_namespace="pendingbot", **config):
        """`scopes` gives the namespaces that each limited channel may see. `uid` is that of kube-system."""
        self.scopes = SlackConfig(channels=tuple(ChannelScope(*entry) for entry in (scopes or {}).items()))
        self.config = WatchdogConfig(**{"channel": "C1"} | config)
        self.snapshot = Snapshot(Site("prod"), START).changed([make("Namespace", "kube-system", {"uid": uid})])
        self.bot_namespace = bot_namespace
        self.slack, self.config_map = Channel(lambda: self.now.timestamp()), ConfigMap()
        self.live = ()  # the Pending pods that the API server lists; None while it does not answer
        self.restart()

    def restart(self):
        health = SlackHealth(lambda: None)
        health.probe()
        search = lambda *asked: self.slack.own_posts(*asked)  # noqa: E731 - tests replace the method
        access = SlackAccess(self.slack, RateLimiter(0, threading.Event()), health)
        self.store, builder = StateStore(self.config_map), MessageBuilder("prod", no_buttons, self.scopes)
        earlier = EarlierPosts(search, "prod", self.bot_namespace)
        self.notifier = Notifier("prod", self.store, access, earlier, builder, fallback_channels("prod", self.config))
        self.notifier._cards._thread = AtOnce()
        self.orphans = Orphans(earlier, self.config)
        self.continuous, self.view, self.state = False, None, State()

    def restart_from(self, stored):
        """As a replica that finds this text in the ConfigMap: an earlier state, or none."""
        self.config_map.text = stored
        self.restart()

    def lose_state(self):
        self.restart_from("")

    @property
    def now(self):
        return self.snapshot.now

    @property
    def parents(self):
        return [said for said in self.slack.said.values() if not said.thread_ts and not said.deleted]

    @property
    def replies(self):
        return [said for said in self.slack.said.values() if said.thread_ts]

    def tick(self, *findings, gaps=None):
        self.snapshot = replace(self.snapshot, now=self.now + self.config.interval, gaps=gaps or {})
        view = self.view = view_of(self.snapshot, findings, self.config, self.view, self.scopes)
        if may_end(self.state, view, self.config) and self.live is not None:
            view = with_live_pods(view, self.live)
        continuous, self.continuous = self.continuous, False
        state = self.notifier.update(lambda state: step(state, view, self.config, continuous=continuous))
        self.continuous = not view.pods_unknown
        self.state = self.notifier.deliver(
            state, DeliveryTurn(None if view.pods_unknown else view, view.now, 60, lambda: True)
        )
        for change in () if view.pods_unknown else self.orphans.check(self.state, view, continuous=continuous):
            self.notifier.update(change)

    def snooze(self):
        self.state = self.notifier.update(lambda state: snooze(state, *state.groups, self.view.now))

    def run(self, minutes, *findings, gaps=None):
        for _ in range(int(timedelta(minutes=minutes) / self.config.interval)):
            self.tick(*findings, gaps=gaps)


def is_open(parent):
    return any(mark in parent.text for mark in "⏸🟠🔴")


def raising(error, times=1000, only=None):
    """A hook for the stage's Slack or ConfigMap that fails so many times, in the channel `only` or in any."""
    left = [error] * times

    def fail(channel, *_):
        if left and only in (None, channel):
            raise left.pop()

    return fail
