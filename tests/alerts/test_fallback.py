"""Where an alert goes when its channel refuses it."""

import pytest

from bot.alerts import grouping, lifecycle, notices
from bot.alerts.grouping import STORM_PARENTS
from bot.alerts.notices import Outage
from bot.alerts.state import OutageKind
from bot.config import Route
from bot.slack.errors import BadCredentials, CannotPost, MaybePosted, SlackFailure
from bot.slack.poster import EditOf
from tests.alerts.stage import CORDON, TO_C2, Stage, finding, is_open, raising

REFUSALS = {
    "a known one": (CannotPost("not_in_channel"), 1),
    "one that we have never heard of": (SlackFailure("ekm_access_denied"), 1),
    "a server error that lasts": (MaybePosted("500"), 2),
    "a scope that only this channel needs": (BadCredentials("missing_scope"), 2),
}


@pytest.mark.parametrize(("refusal", "minutes"), REFUSALS.values(), ids=list(REFUSALS))
def test_any_lasting_refusal_falls_back(refusal, minutes):
    stage = Stage(routes=TO_C2)
    stage.slack.before = raising(refusal, only="C2")

    stage.run(5 + minutes, finding())

    assert [(parent.channel, "Meant for the channel C2" in parent.text) for parent in stage.parents] == [("C1", True)]


def test_a_relapse_whose_thread_keeps_failing_falls_back():
    stage = Stage(routes=TO_C2)
    stage.run(6, finding())
    stage.run(3)
    stage.slack.before = raising(MaybePosted("500"), only="C2")

    stage.run(5, finding())

    assert [(parent.channel, is_open(parent)) for parent in stage.parents] == [("C2", False), ("C1", True)]


def test_a_storm_whose_channel_begins_to_refuse_falls_back():
    stage, storm = Stage(routes=TO_C2), [finding(f"w{i}") for i in range(STORM_PARENTS + 1)]
    stage.run(6, *storm)
    stage.slack.before = raising(SlackFailure("no_permission"), only="C2")

    stage.run(2.5, *storm, finding("db", serving=0))

    assert any(parent.channel == "C1" and "shop/db" in parent.text for parent in stage.parents)


def test_an_overflow_whose_channel_begins_to_refuse_falls_back(monkeypatch):
    for module in (grouping, lifecycle):
        monkeypatch.setattr(module, "MAX_GROUPS", 1)
    stage, open_alerts = Stage(routes=TO_C2), [finding(), finding("api")]
    stage.run(6, *open_alerts)
    send = stage.slack.send

    def refusing_posts(to, message):
        if to.channel == "C2" and not isinstance(to, EditOf):
            raise SlackFailure("no_permission")
        return send(to, message)

    stage.slack.send = refusing_posts
    stage.run(2.5, *open_alerts, finding("db", serving=0))

    assert any(parent.channel == "C1" and "shop/db" in parent.text for parent in stage.parents)


def test_a_failure_of_all_slack_moves_no_alert():
    stage = Stage(routes=TO_C2)
    stage.slack.before = raising(MaybePosted("500"))
    stage.run(12, finding())

    stage.slack.before = raising(None, 0)
    stage.run(2, finding())

    assert [(parent.channel, "Meant for" in parent.text) for parent in stage.parents] == [("C2", False)]


def test_a_closed_default_channel_falls_back_on_a_route_and_so_do_its_notices():
    stage = Stage(routes=(Route(namespaces=("bank",), channel="C2"),))
    stage.slack.before = raising(CannotPost("is_archived"), only="C1")
    stage.notifier.update(lambda s: notices.with_outage(s, OutageKind.SOCKET, Outage(99, 20), 1000, ["C1"]))

    stage.run(6, finding())

    assert [(parent.channel, parent.text[0]) for parent in stage.parents] == [("C2", "⚠"), ("C2", "🟠")]


def test_while_every_channel_refuses_nothing_is_lost():
    stage = Stage(routes=TO_C2)
    stage.slack.before = raising(CannotPost("not_in_channel"))
    stage.run(30, finding())

    stage.slack.before = raising(CannotPost("not_in_channel"), only="C1")
    stage.run(1.5, finding())

    assert [parent.channel for parent in stage.parents] == ["C2"]


@pytest.mark.parametrize(("root", "parents"), [(None, STORM_PARENTS + 1), (CORDON, 1)])
def test_alerts_that_fall_back_are_grouped_and_limited_like_the_channels_own(root, parents):
    stage = Stage(routes=tuple(Route(namespaces=(f"n{i}",), channel=f"C2{i}") for i in range(20)))
    stage.slack.before = lambda channel: raising(CannotPost("not_in_channel"))(channel) if channel != "C1" else None

    stage.run(7, *(finding(namespace=f"n{i}", root=root) for i in range(20)))

    assert [parent.channel for parent in stage.parents] == ["C1"] * parents
    assert len(stage.state.group_ids()) == 20


def test_a_refused_update_is_tried_again_and_pings_nobody():
    stage = Stage(routes=TO_C2, mention="S1")
    stage.run(6, finding())
    stage.slack.before = raising(SlackFailure("no_permission"), only="C2")
    stage.run(3, finding(pods=4))
    stage.slack.before = raising(None, 0)

    stage.run(5, finding(pods=4))

    assert len(stage.parents) == 1 and [("4 Pending" in each.text, each.pings) for each in stage.replies] == [
        (True, set())
    ]


def test_an_alert_whose_end_was_never_confirmed_keeps_its_thread_though_its_channel_has_refused_another():
    stage, db = Stage(routes=TO_C2, mention="S1"), finding("db")
    stage.run(6, finding())
    stage.slack.before = raising(SlackFailure("no_permission"), 1, only="C2")
    stage.run(1, finding(), db)
    stage.live = None
    stage.run(3, db)
    stage.live = ()

    stage.run(4, finding(), db)

    assert [(each.channel, is_open(each)) for each in stage.parents] == [("C2", True), ("C1", True)]


def test_an_alert_that_keeps_its_thread_takes_no_other_along_to_that_channel():
    stage, web = Stage(routes=TO_C2), finding(root=CORDON)
    db = finding("db")
    stage.run(6, web)
    stage.slack.before = raising(SlackFailure("no_permission"), 1, only="C2")
    stage.run(1, web, db)
    stage.live = None
    stage.run(3, db)
    stage.live = ()

    stage.run(1, web, db, finding("ledger", root=CORDON, namespace="bank"))

    assert {said.channel for said in stage.slack.said.values() if "bank/ledger" in said.text} == {"C1"}
