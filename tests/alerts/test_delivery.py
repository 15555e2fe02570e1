from datetime import timedelta
from functools import partial

import pytest

from bot.alerts import grouping, lifecycle, notices
from bot.alerts.grouping import STORM_PARENTS, STORM_SECONDS
from bot.alerts.notices import Outage
from bot.alerts.routing import notice_channels
from bot.alerts.state import OutageKind
from bot.cluster.errors import ApiError
from bot.cluster.state import decode
from bot.config import Route, WatchdogConfig
from bot.model.kinds import Kind
from bot.model.snapshot import Gap
from bot.render import alerts
from bot.render.blocks import notice
from bot.services.watchdog.messages import MessageBuilder
from bot.slack.errors import BadCredentials, CannotPost, MaybePosted, NotSent, SlackFailure
from bot.slack.poster import EditOf
from tests.alerts.stage import CORDON, Stage, finding, is_open


def raising(error, times=1000, only=None):
    left = [error] * times

    def fail(channel, *_):
        if left and only in (None, channel):
            raise left.pop()

    return fail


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


TO_C2 = (Route(namespaces=("shop",), channel="C2"),)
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


def test_a_relapse_whose_thread_keeps_failing_falls_back():
    stage = Stage(routes=TO_C2)
    stage.run(6, finding())
    stage.run(3)
    stage.slack.before = raising(MaybePosted("500"), only="C2")

    stage.run(5, finding())

    assert [(parent.channel, is_open(parent)) for parent in stage.parents] == [("C2", False), ("C1", True)]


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


@pytest.mark.parametrize(("minutes_mended", "shown_open"), [(0, [True]), (3, [False, True])])
def test_an_alert_that_was_resolved_only_in_a_dead_replicas_memory_is_posted_again(minutes_mended, shown_open):
    stage = Stage()
    stage.run(6, finding())
    stored = stage.config_map.text
    stage.run(minutes_mended)
    stage.config_map.text = stored
    stage.restart()
    [parent] = stage.parents

    stage.notifier.check_parents()
    stage.run(1, finding())

    assert [is_open(each) for each in stage.parents] == shown_open and stage.parents[0] is parent


def test_a_storm_whose_channel_begins_to_refuse_falls_back():
    stage, storm = Stage(routes=TO_C2), [finding(f"w{i}") for i in range(STORM_PARENTS + 1)]
    stage.run(6, *storm)
    stage.slack.before = raising(SlackFailure("no_permission"), only="C2")

    stage.run(2.5, *storm, finding("db", serving=0))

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


def test_a_purge_of_the_channel_brings_back_no_more_than_its_limit():
    stage, findings = Stage(), []
    for number in range(20):
        findings.append(finding(f"w{number}", stage.now))
        stage.run(2, *findings)
    stage.run(20, *findings)
    for parent in stage.parents:
        parent.deleted = True

    stage.run(8, *findings)

    assert len(stage.parents) == STORM_PARENTS + 1 and len(stage.state.group_ids()) == 20


def test_short_lived_bare_pods_stay_within_the_limit_when_the_state_is_full(monkeypatch):
    for module in (grouping, lifecycle):
        monkeypatch.setattr(module, "MAX_RECORDS", 5)
    stage = Stage(pending_for=timedelta(), resolve_after=timedelta(seconds=30))
    for number in range(60):
        bare = {"workload": f"Pod/run-{number}", "desired": None, "serving": None}
        stage.tick(*(finding(since=stage.now, namespace=f"n{i}", **bare) for i in range(3)))
        stage.run(number % 3 * 0.75)

    times = [parent.at for parent in stage.parents]
    assert max(sum(at <= other < at + STORM_SECONDS for other in times) for at in times) <= STORM_PARENTS + 2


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


def test_a_replica_with_no_state_takes_over_the_open_thread_and_says_only_what_is_new():
    stage = Stage(mention="S1")
    stage.run(7, finding(root=CORDON))
    [group_id] = stage.state.groups
    stage.config_map.text = ""
    stage.restart()

    stage.run(1, finding(root=CORDON), finding("db", root=CORDON, serving=0))

    assert len(stage.parents) == 1 and list(stage.state.groups) == [group_id]
    assert [(reply.text.split(":")[0], reply.pings) for reply in stage.replies] == [("🔴 shop/db is down", {"S1"})]


def test_a_replica_with_no_state_takes_over_a_thread_in_the_fallback_channel():
    stage = Stage(routes=TO_C2)
    stage.slack.before = raising(CannotPost("not_in_channel"), only="C2")
    stage.run(7, finding())
    stage.config_map.text, stage.slack.before = "", raising(None, 0)
    stage.restart()

    stage.run(1, finding())
    assert [(parent.channel, "Meant for the channel C2" in parent.text) for parent in stage.parents] == [("C1", True)]

    stage.run(3)
    assert [parent.text[0] for parent in stage.parents] == ["✅"]


def test_an_alert_that_ends_unposted_resolves_the_parent_that_another_replica_posted():
    stage = Stage()
    stage.run(6, finding())
    stage.config_map.text = ""
    stage.restart()
    stage.slack.own_posts, own_posts = raising(NotSent("down")), stage.slack.own_posts
    stage.slack.before = raising(NotSent("down"))
    stage.run(1, finding())
    stage.run(3)

    stage.slack.own_posts, stage.slack.before = own_posts, raising(None, 0)
    stage.run(1)

    assert [parent.text[0] for parent in stage.parents] == ["✅"]


def test_a_resolved_parent_is_never_taken_over():
    stage = Stage()
    stage.run(6, finding())
    stage.run(3, finding(queued=True))
    stage.config_map.text = ""
    stage.restart()

    stage.run(1, finding())

    assert [is_open(parent) for parent in stage.parents] == [False, True]


OUTAGES = {
    "a blip is not announced": ([10, 200, None], []),
    "an outage is announced once": ([200, 300, 400, 500], ["⚠"]),
    "and its end": ([300, 400, None, None], ["⚠", "✅"]),
    "a restart does not announce it again": ([300, 0, 300], ["⚠"]),
    "nor does a replica with no state": ([300, "forget", 310], ["⚠"]),
    "the next one is news": ([300, None, "forget", 300], ["⚠", "✅", "⚠"]),
}


@pytest.mark.parametrize(("durations", "marks"), OUTAGES.values(), ids=list(OUTAGES))
def test_notices(durations, marks):
    stage = Stage()
    for seconds in durations:
        if seconds == "forget":
            stage.config_map.text = ""
            stage.restart()
            continue
        outage, now = None if seconds is None else Outage(seconds, 300, "It is down."), int(stage.now.timestamp())
        stage.notifier.update(
            partial(notices.with_outage, kind=OutageKind.CLUSTER, outage=outage, now=now, channels=["C1"])
        )
        stage.tick()

    assert [parent.text[0] for parent in stage.parents] == marks


def test_with_no_default_channel_notices_go_to_the_routes_of_the_cluster():
    routes = (Route(clusters=("dev",), channel="C1"), Route(channel="C2"), Route(clusters=("prod",), channel="C2"))

    assert notice_channels("prod", WatchdogConfig(routes=routes)) == ("C2",)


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


@pytest.mark.parametrize(("minutes", "parents"), [(10, 1), (45, 2)])
def test_a_replica_with_no_state_takes_over_a_recent_thread_though_the_pods_were_replaced(minutes, parents):
    stage = Stage()
    stage.run(minutes, finding())
    stage.config_map.text = ""
    stage.restart()

    stage.run(6, finding(since=stage.now))

    assert len(stage.parents) == parents


def test_a_thread_that_ended_in_a_reply_is_never_taken_over():
    stage = Stage()
    stage.slack.before_edit = raising(SlackFailure("edit_window_closed"))
    stage.run(6, finding())
    stage.run(4)
    stage.config_map.text = ""
    stage.restart()

    stage.run(6, finding(since=stage.now))

    assert len(stage.parents) == 2


def test_a_replica_with_no_state_takes_over_a_storm_with_all_whom_it_announced():
    stage, storm = Stage(mention="S1"), [finding(f"w{i}", serving=0) for i in range(STORM_PARENTS + 2)]
    stage.run(6, *storm)
    storm += [finding("db", serving=0), finding("api", serving=0)]
    stage.run(1, *storm)
    pings = sum(bool(said.pings) for said in stage.slack.said.values())
    stage.config_map.text = ""
    stage.restart()

    stage.tick(*storm, new := finding("zoo", serving=0))
    assert [said.text.split(" is")[0] for said in stage.slack.said.values() if said.pings][pings:] == ["🔴 shop/zoo"]
    stage.run(12, *storm, new)
    assert sum(bool(said.pings) for said in stage.slack.said.values()) == pings + 1

    stage.run(3.5)
    assert [parent.text[0] for parent in stage.parents] == ["✅"] * (STORM_PARENTS + 2)


def test_an_alert_that_ends_unposted_leaves_open_a_thread_in_which_another_waits():
    stage, db = Stage(), finding("db", root=CORDON)
    stage.run(6, finding(root=CORDON), db)
    stage.config_map.text = ""
    stage.restart()
    stage.slack.own_posts, own_posts = raising(NotSent("down")), stage.slack.own_posts
    stage.slack.before = raising(NotSent("down"))
    stage.run(1, finding(root=CORDON))
    stage.run(3)

    stage.slack.own_posts, stage.slack.before = own_posts, raising(None, 0)
    stage.run(1, finding("db", stage.now, root=CORDON))

    assert is_open(stage.parents[0])


def test_a_replica_whose_state_is_behind_repeats_no_escalation():
    stage, web = Stage(mention="S1"), finding(root=CORDON)
    stage.run(6, web)
    stored, down = stage.config_map.text, [finding(name, root=CORDON, serving=0) for name in ("db", "api")]
    stage.run(1, web, down[0])
    stage.run(1, web, *down)
    stage.config_map.text = stored
    stage.restart()

    stage.run(1, web, *down)

    assert [reply.text.split(":")[0] for reply in stage.replies] == ["🔴 shop/db is down", "🔴 shop/api is down"]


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
