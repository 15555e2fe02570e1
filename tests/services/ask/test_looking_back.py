"""A question about the past gets the history, and then the present."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from bot.alerts.state import Affected, Ending, PastIncident, State, Summary
from bot.services.ask.incidents import Incidents
from bot.services.ask.periods import period_in
from handlers.query.parsing import parse
from tests.services.ask.talk_scene import OPEN, PROD, answered

PAST = tuple(
    PastIncident(name, OPEN, "1.0", end - 300, end, Summary((Affected("shop", name),), 1), Ending(end))
    for name, hours in (("cart", 5), ("checkout", 40))
    for end in [int(PROD.now.timestamp()) - hours * 3600]
)
ASKED = {
    "what happened last night?": ("1 past incident in this channel, within 24 h", "workloads waiting"),
    "any incidents in the last 2 hours?": ("no record of a past incident in this channel, within 2 h", "waiting"),
    "what did I miss?": ("2 past incidents in this channel, within 30 days", "workloads waiting"),
    "history yesterday": ("2 past incidents in", "checkout"),
    "did anything page overnight?": ("1 past incident in", "workloads waiting"),
    "any incidents in shop this week?": ("2 past incidents of shop in", "workloads waiting"),
    "has cart been stuck before?": ("1 past incident of shop/cart", "shop/cart is down"),
    "what happened to cache yesterday": ("no record of a past incident of shop/cache", "shop/cache is down"),
    "is cart down?": ("", "shop/cart is down"),
    "anything I should know before I go to bed?": ("", "workloads waiting"),
}


@pytest.mark.parametrize(("text", "expected"), ASKED.items(), ids=list(ASKED))
def test_looking_back(text, expected):
    store, cache = SimpleNamespace(read=lambda: State(history=PAST)), SimpleNamespace(snapshot=lambda: PROD)
    past, present = expected

    _, said = answered(parse(text), incidents=Incidents({"prod": store}, {"prod": cache}, ""))

    assert ("past incident" in said) == bool(past)
    assert said.index(past) < said.index(present)


HOURS = {
    "in the last 90 mins": 1.5,
    "past 12h": 12,
    "the last hour": 1,
    "this week": 168,
    "Last week": 336,
    "over the weekend": 96,
    "since Sunday": 48,
    "yesterday or last night": 48,
    "is last-night stuck?": None,
}


@pytest.mark.parametrize(("text", "hours"), HOURS.items())
def test_how_far_back_words_reach_on_a_monday(text, hours):
    assert period_in(text, datetime(2026, 3, 2, 9, tzinfo=UTC)) == (hours and timedelta(hours=hours))
