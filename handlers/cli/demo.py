"""`pendingbot demo`: a recorded cluster goes through the bot's own services, with a terminal in place of Slack."""

import html
import re
from collections import Counter
from importlib.resources import files

from rich.console import Console
from rich.text import Text

from bot.cluster.snapshot_file import decode_snapshot
from bot.config import Config, FixesConfig
from bot.explain.diagnose import explain
from bot.model.diagnosis import Diagnosis
from bot.model.forecast import Forecast
from bot.model.snapshot import Snapshot
from bot.model.words import count, listed
from bot.render.button_value import offer
from bot.render.card import card
from bot.render.message import Message
from bot.render.text import visible
from bot.services.apply.clicks import Clicks, FixTarget
from bot.services.apply.follow import STEP, Follower
from bot.services.apply.replies import Click
from bot.services.ask.requests import first_answered
from bot.services.forecast.answer import forecasts, prepare
from bot.slack.poster import Destination
from handlers.cli.console import print_cards, print_forecasts, text_width
from handlers.cli.demo_cluster import NoLock, SimulatedCluster
from handlers.query.forecast_words import parse_forecast
from handlers.query.parsing import about_cluster

USER = "you"
QUESTION = "web shop"
FORECAST = "is it safe to drain ip-10-0-2-41?"
CONFIG = Config(fixes=FixesConfig(approvers=(USER,)))


def recorded() -> Snapshot:
    return decode_snapshot(files("handlers.cli").joinpath("demo.snapshot").read_bytes())


def staged() -> tuple[Diagnosis, Config]:
    """The demo's card, and a config under which it has its button."""
    return _ask(recorded())[0], CONFIG


def demo() -> int:
    console, cluster = Console(highlight=False), SimulatedCluster(recorded())
    console.width = text_width(console)
    snapshot = cluster.snapshot()
    console.print(Text(_introduction(snapshot), "dim"))

    _print_step(console, f"In Slack, you type: /pending {QUESTION}")
    diagnoses = _ask(snapshot)
    print_cards(diagnoses)

    message = card(diagnoses[0], offer(CONFIG))
    button = next(block["elements"][0] for block in message.blocks if block["type"] == "actions")
    _print_step(console, f"You click: [{button['text']['text']}]")
    clicks = Clicks(
        config=CONFIG,
        clusters={snapshot.site.cluster: FixTarget(cluster, NoLock())},
        is_ours=lambda user, team: True,
        members_of=lambda group: frozenset(),
        poster=_TerminalPoster(console),
        follower=Follower(CONFIG.fixes.follow_for),
    )
    clicks.handle(
        Click(value=button["value"], user=USER, team=None, channel="demo", ts="2", thread_ts="1", response_url="")
    )
    for event in cluster.events:
        console.print(Text(f"Recorded as an Event: {event}", "dim"))

    _print_step(console, "The bot follows the pods. Here its simulation stands in for the scheduler.")
    while clicks.follower.busy:
        cluster.advance(STEP)
        clicks.follower.poll()

    _print_step(console, f"Before the upgrade is tried again, you ask: /pending {FORECAST}")
    print_forecasts(_forecast(cluster.snapshot()))
    own = "On your own cluster, read-only: pendingbot explain -A, and pendingbot forecast drain NODE"
    console.print(Text(f"\n{own}", "dim"))
    return 0


def _ask(snapshot: Snapshot) -> tuple[Diagnosis, ...]:
    return first_answered(about_cluster(QUESTION.split()).readings, lambda question: explain(snapshot, question))


def _forecast(snapshot: Snapshot) -> list[Forecast]:
    asked = parse_forecast(FORECAST, lambda name: False)
    return forecasts(prepare(asked.question, snapshot, lambda refs: {})) if asked else []


def _introduction(snapshot: Snapshot) -> str:
    versions = Counter(info.node.status.node_info.kubelet_version.partition("-")[0] for info in snapshot.nodes.values())
    spread = listed(f"{number} on {version}" for version, number in sorted(versions.items()))
    return (
        f"A node upgrade has stalled: {count(len(snapshot.nodes), 'node')}, {spread}. The scene was staged on a real "
        "Kubernetes control plane and recorded. Nothing here reaches a cluster or Slack."
    )


def _print_step(console: Console, what: str) -> None:
    console.print()
    console.print(Text(f"▶ {what}", "bold magenta"))
    console.print()


class _TerminalPoster:
    """A Poster that prints what Slack would show in a notification."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def send(self, to: Destination, message: Message) -> str:
        for text in html.unescape(re.sub(r"<(@\w+)>", r"\1", message.text)).split("\n"):
            self._console.print(Text(visible(text), "green" if text.startswith("✓") else ""))
        return "3"
