"""A long forecast, which lasts until the test lets it end."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from bot.forecast.questions import AboutNodes, NodeAction, Nodes
from bot.model.errors import Refusal
from bot.services.forecast import answer, forecaster
from bot.slack.conversation import Conversation
from bot.slack.errors import CannotPost
from bot.slack.poster import EditOf, ToChannel, ToResponseUrl
from tests.builders import cluster, node
from tests.rig.child import wait_for

QUESTION = AboutNodes(NodeAction.DRAIN, Nodes(("n1",)))
CACHE = SimpleNamespace(snapshot=lambda: cluster(node("n1")), with_kinds=lambda snapshot, kinds: snapshot, api=None)


class HeldForecast:
    def __init__(self, real):
        self.sent, self.may_post, self.percent, self.running = [], True, 0, 0
        self.end, self.stopping, self._real = threading.Event(), threading.Event(), real
        self.service, self.askers = forecaster.Forecaster(self.stopping), ThreadPoolExecutor(10)

    def send(self, to, message):
        if isinstance(to, ToChannel) and not self.may_post:
            raise CannotPost("No.")
        self.sent.append((to, message.text))
        return "1"

    def forecast(self, snapshot, operation, progress):
        self.running += 1
        while not self.end.wait(0.005):
            progress(self.percent, 100)
        return self._real(snapshot, operation)

    def ask(self):
        conversation = Conversation(self, "bot", "C1", "U1", response_url="url")
        return self.askers.submit(self.service.answer, QUESTION, [CACHE], conversation)

    def shown(self, words):
        return wait_for(lambda: [to for to, text in self.sent if words in text], words)


@pytest.fixture
def held(monkeypatch):
    held = HeldForecast(answer.forecast)
    monkeypatch.setattr(answer, "forecast", held.forecast)
    monkeypatch.setattr(forecaster, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(forecaster, "UPDATE_SECONDS", 0.01)
    yield held
    held.end.set()


def test_it_says_that_it_has_begun_shows_progress_and_becomes_the_answer(held):
    asked = held.ask()
    (begun,) = held.shown("Forecasting: draining n1")
    held.percent = 40
    assert held.shown("40%") == [EditOf("C1", "1")]
    held.end.set()
    asked.result()

    parent, card = held.shown("Draining n1 is safe")
    assert (begun.thread_ts, parent, card.thread_ts) == (None, EditOf("C1", "1"), "1")


def test_where_the_bot_may_not_post_only_the_asker_is_told(held):
    held.may_post = False
    asked = held.ask()
    held.shown("Forecasting")
    held.end.set()
    asked.result()

    assert set(held.shown("is safe")) == {ToResponseUrl("url")}


def test_only_so_many_run_and_wait(held):
    in_hand = [held.ask() for _ in range(forecaster.MAX_RUNNING + forecaster.MAX_WAITING)]
    wait_for(lambda: len(held.shown("Forecasting")) >= len(in_hand) and held.shown("It waits"), "all begun")
    wait_for(lambda: held.running >= forecaster.MAX_RUNNING, "running forecasts")

    with pytest.raises(Refusal, match="6 forecasts are in hand"):
        held.ask().result()
    assert held.running == forecaster.MAX_RUNNING
    held.end.set()
    assert [each.result() for each in in_hand] and held.ask().result() is None


def test_a_bot_that_stops_does_not_wait_for_it(held):
    asked = held.ask()
    held.shown("Forecasting")
    held.stopping.set()

    with pytest.raises(Refusal, match="stopped"):
        asked.result()
    assert held.shown("did not finish") == [EditOf("C1", "1")]
