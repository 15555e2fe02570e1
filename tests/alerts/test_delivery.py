"""An alert reaches Slack once, though posts, edits, searches or writes of the state fail."""

from datetime import timedelta

import pytest

from bot.cluster.errors import ApiError
from bot.cluster.state import decode
from bot.config import Route
from bot.model.kinds import Kind
from bot.model.snapshot import Gap
from bot.render import alerts
from bot.render.blocks import notice
from bot.services.watchdog.messages import MessageBuilder
from bot.slack.errors import BadCredentials, CannotPost, MaybePosted, NotSent, SlackFailure
from tests.alerts.stage import CORDON, TO_C2, Stage, finding, is_open, raising


def test_an_alert_that_came_and_went_while_slack_was_down_is_posted_as_resolved():
    stage = Stage()
    stage.slack.before = raising(NotSent("down"))
    stage.run(8, finding())
    stage.run(60)

    stage.slack.before = raising(None, 0)
    stage.run(1)

    assert [parent.text.split("\n")[0] for parent in stage.parents] == ["✅ shop/web: resolved after 8 min (prod)"]


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_post_with_no_answer_is_in_slack_once(moment):
    stage = Stage()
    setattr(stage.slack, moment, raising(MaybePosted("500"), 1))

    stage.run(7, finding())

    assert len(stage.parents) == 1


def test_without_history_a_post_with_no_answer_is_repeated():
    stage = Stage()
    stage.slack.own_posts = raising(BadCredentials("no scope", "missing_scope"))
    stage.slack.after = raising(MaybePosted("500"), 1)
    stage.run(9, finding())
    stage.slack.after = raising(MaybePosted("500"), 1)

    stage.run(5, finding(serving=0))

    assert (len(stage.parents), len(stage.replies)) == (2, 2)


@pytest.mark.parametrize("history", [BadCredentials("no scope", "missing_scope"), MaybePosted("500")])
@pytest.mark.parametrize("routes", [(), (Route(namespaces=("shop",), channel="C2"),)])
def test_posts_that_arrive_but_always_fail_and_cannot_be_looked_for_back_off(history, routes):
    stage = Stage(routes=routes)
    stage.slack.own_posts, stage.slack.after = raising(history), raising(MaybePosted("500"))

    stage.run(65, finding())
    in_the_first_hour = len(stage.parents)
    stage.run(60, finding())

    assert in_the_first_hour <= 13 * (1 + len(routes)) and 6 <= len(stage.parents) - in_the_first_hour <= 8 * (
        1 + len(routes)
    )


def test_a_slow_store_is_not_waited_for_after_each_message(monkeypatch):
    monkeypatch.setattr("bot.cluster.state.SLOW_SECONDS", 0)
    stage, writes = Stage(pending_for=timedelta()), []
    stage.config_map.before = lambda: writes.append(len(stage.parents))

    stage.tick(*(finding(f"w{number}") for number in range(5)))
    stage.store.flush()

    assert writes == [0, 5] and decode(stage.config_map.text) == stage.state


@pytest.mark.parametrize("restart", [False, True])
def test_a_history_that_always_fails_holds_no_alert_back(restart):
    stage = Stage()
    stage.slack.own_posts = raising(MaybePosted("500"))
    stage.slack.before = raising(NotSent("down"), restart)
    stage.run(5, finding())
    if restart:
        stage.restart()

    stage.run(2 * restart, finding())

    assert len(stage.parents) == 1


def test_a_message_on_which_slack_always_fails_goes_out_as_plain_text():
    stage = Stage()
    send = stage.slack.send

    def choking(to, message):
        if len(message.blocks) > 1:
            raise MaybePosted("500")
        return send(to, message)

    stage.slack.send = choking
    stage.run(7, finding())

    assert ["shop/web is degraded" in parent.text for parent in stage.parents] == [True]


def test_an_alert_that_meets_a_bug_in_rendering_still_pings(monkeypatch):
    stage = Stage(mention="S1")
    monkeypatch.setattr(alerts, "open_parent", lambda *_: 1 / 0)

    stage.run(5, finding())

    assert [("Pods are stuck in prod" in parent.text, parent.pings) for parent in stage.parents] == [(True, {"S1"})]


def test_where_replies_are_refused_an_escalation_starts_a_new_alert_and_a_card_does_not(monkeypatch):
    stage = Stage(mention="S1")
    send = stage.slack.send
    monkeypatch.setattr(MessageBuilder, "card", lambda *_, **__: notice("A card."))

    def no_threads(to, message):
        if getattr(to, "thread_ts", None):
            raise CannotPost("restricted_action_non_threadable_channel")
        return send(to, message)

    stage.slack.send = no_threads
    stage.run(10, finding())
    stage.run(10, finding(serving=0))

    assert [(parent.text[0], parent.pings) for parent in stage.parents] == [("⏹", {"S1"}), ("🔴", {"S1"})]


def test_a_card_that_keeps_failing_does_not_block_its_thread(monkeypatch):
    stage = Stage(routes=TO_C2)
    send = stage.slack.send
    monkeypatch.setattr(MessageBuilder, "card", lambda *_, **__: notice("A card."))

    def choking(to, message):
        if message.text == "A card.":
            raise MaybePosted("500")
        return send(to, message)

    stage.slack.send = choking
    stage.run(6, finding(root=CORDON))
    stage.run(15, finding(root=CORDON), finding("db", root=CORDON))

    assert [reply.text for reply in stage.replies] == ["Now also Pending: shop/db."]


def test_an_end_that_is_still_unsent_waits_until_the_cluster_can_be_read():
    stage = Stage()
    stage.run(6, finding())
    stage.slack.before = raising(NotSent("down"))
    stage.run(3)
    stage.slack.before = raising(None, 0)

    stage.run(3, gaps={Kind.POD: Gap.STALE})
    assert is_open(stage.parents[0])

    stage.tick()
    assert not is_open(stage.parents[0])


@pytest.mark.parametrize("refusal", [SlackFailure("edit_window_closed"), CannotPost("No.", "restricted_action")])
def test_where_edits_are_closed_the_thread_gets_replies_and_no_second_parent(refusal):
    stage = Stage(mention="S1", remind_after=timedelta())
    stage.slack.before_edit = raising(refusal)
    stage.run(90, finding())
    for pods in range(4, 10):
        stage.tick(finding(pods=pods))
    stage.run(30, finding(pods=9))

    stage.run(40)

    assert len(stage.parents) == 1 and not any(reply.pings for reply in stage.replies)
    *updates, last = stage.replies
    assert len(updates) == 3 and "9 Pending" in updates[-1].text
    assert "shop/web: resolved after" in last.text and last.broadcast
    assert stage.state.groups == {}


def test_while_the_state_cannot_be_stored_alerts_go_out_and_are_recorded_later():
    stage = Stage()
    stage.config_map.before = lambda: raising(ApiError("The webhook failed.", 500))("")
    stage.run(7, finding())
    assert (len(stage.parents), stage.config_map.text) == (1, "")

    stage.config_map.before = lambda: None
    stage.tick(finding())

    assert decode(stage.config_map.text) == stage.state and len(stage.parents) == 1


def test_where_edits_are_closed_an_escalation_names_all_who_went_down_together():
    stage, down = Stage(), [finding(f"w{i:02}", root=CORDON, serving=0) for i in range(12)]
    stage.slack.before_edit = raising(SlackFailure("edit_window_closed"))
    stage.run(6, finding(root=CORDON))

    stage.tick(finding(root=CORDON), *down)

    assert all(f"shop/{each.workload.name}" in stage.replies[0].text for each in down)


def test_an_alert_that_its_workload_left_before_its_end_was_confirmed_is_not_resolved():
    stage = Stage()
    stage.run(6, finding())
    stage.live = None
    stage.run(3)
    stage.live = ()

    stage.run(4, finding(root=CORDON))

    assert [parent.text[0] for parent in stage.parents] == ["⏹", "🟠"]
