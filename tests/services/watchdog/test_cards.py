"""Cards are computed beside the tick. Each test holds them on an event."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from bot.model.cause import Cause
from bot.model.kinds import Kind
from bot.model.plan import Plan
from bot.model.snapshot import Gap
from bot.render.blocks import notice
from bot.services.watchdog import messages
from bot.services.watchdog.card_worker import CardWorker
from bot.services.watchdog.messages import MessageBuilder
from bot.slack.errors import MaybePosted
from tests.alerts.stage import CORDON, Stage, finding, raising


@pytest.fixture
def cards(monkeypatch):
    cards = SimpleNamespace(begun=threading.Event(), release=threading.Event(), computed=[])

    def held(self, alert, view, channel, nth=0, *, titled=False):
        cards.begun.set()
        cards.release.wait(120)
        cards.computed.append(view.now)
        return notice(f"card of {alert.primary.workload.name}")

    def plan(snapshot, workloads):
        cards.release.wait(120)
        return Plan(workloads=workloads, uncovered=workloads[1:])

    monkeypatch.setattr("tests.alerts.stage.AtOnce", lambda: ThreadPoolExecutor(1))  # these tests need the real thread
    monkeypatch.setattr(MessageBuilder, "card", held)
    monkeypatch.setattr(messages, "plan_for", plan)
    yield cards
    cards.release.set()


@pytest.fixture
def no_time_to_wait(cards, monkeypatch):
    """While cards are held, each tick's time runs out as soon as only cards are left."""
    real = CardWorker.wait
    monkeypatch.setattr(
        CardWorker, "wait", lambda self, deadline: real(self, deadline if cards.release.is_set() else 0)
    )


def replies(stage):
    return [reply.text.split("\n")[-1] for reply in stage.replies]


def test_a_card_that_is_ready_in_time_goes_out_in_its_parents_tick(cards):
    stage, findings = Stage(), [finding("web"), finding("api")]
    stage.run(4.5, *findings)

    with ThreadPoolExecutor(1) as watchdog:
        try:
            tick = watchdog.submit(stage.tick, *findings)
            assert cards.begun.wait(30)
            assert (len(stage.parents), stage.replies) == (2, [])
        finally:
            cards.release.set()
        tick.result()

    assert sorted(replies(stage)) == ["card of api", "card of web"]


@pytest.mark.usefixtures("no_time_to_wait")
def test_later_ticks_post_parents_and_edits_while_a_card_is_computed(cards):
    stage = Stage()
    stage.run(5, finding())
    assert cards.begun.wait(30)

    later = finding(pods=7), finding("api", cause=Cause.IMAGE_PULL)
    stage.tick(*later)
    stage.tick(*later)
    assert (len(stage.parents), "7 Pending" in stage.parents[0].text, stage.replies) == (2, True, [])

    cards.release.set()
    stage.run(2, *later)
    assert (replies(stage), len(cards.computed)) == (["card of web", "card of api"], 2)


@pytest.mark.usefixtures("no_time_to_wait")
@pytest.mark.parametrize("mishap", ["none", "restart", "no answer"])
def test_a_threads_cards_come_once_each_and_in_order(cards, mishap):
    stage, findings = Stage(), [finding(name, root=CORDON, serving=n) for n, name in enumerate("abc")]
    stage.run(6, *findings)
    assert (len(stage.parents), stage.replies) == (1, [])

    if mishap == "restart":
        stage.restart()
    stage.slack.after = raising(MaybePosted("500"), mishap == "no answer")
    cards.release.set()
    stage.run(2, *findings)

    assert replies(stage) == ["No shared fix for 3 workloads", "card of b", "card of c"]


@pytest.mark.usefixtures("no_time_to_wait")
def test_a_card_that_has_waited_long_is_computed_again(cards):
    stage = Stage()
    stage.run(5, finding())
    stage.run(10, gaps={Kind.POD: Gap.FORBIDDEN})

    cards.release.set()
    stage.tick(finding())

    assert (replies(stage), cards.computed[-1]) == (["card of web"], stage.view.now)
