"""A replica whose state is lost or behind takes over the threads that are open in Slack."""

import pytest

from bot.alerts.grouping import STORM_PARENTS
from bot.slack.errors import CannotPost, NotSent, SlackFailure
from tests.alerts.stage import CORDON, TO_C2, Stage, finding, is_open, raising


def test_a_replica_with_no_state_takes_over_the_open_thread_and_says_only_what_is_new():
    stage = Stage(mention="S1")
    stage.run(7, finding(root=CORDON))
    [group_id] = stage.state.groups
    stage.lose_state()

    stage.run(1, finding(root=CORDON), finding("db", root=CORDON, serving=0))

    assert len(stage.parents) == 1 and list(stage.state.groups) == [group_id]
    assert [(reply.text.split(":")[0], reply.pings) for reply in stage.replies] == [("🔴 shop/db is down", {"S1"})]


def test_a_replica_with_no_state_takes_over_a_thread_in_the_fallback_channel():
    stage = Stage(routes=TO_C2)
    stage.slack.before = raising(CannotPost("not_in_channel"), only="C2")
    stage.run(7, finding())
    stage.slack.before = raising(None, 0)
    stage.lose_state()

    stage.run(1, finding())
    assert [(parent.channel, "Meant for the channel C2" in parent.text) for parent in stage.parents] == [("C1", True)]

    stage.run(3)
    assert [parent.text[0] for parent in stage.parents] == ["✅"]


@pytest.mark.parametrize(("minutes", "parents"), [(10, 1), (45, 2)])
def test_a_replica_with_no_state_takes_over_a_recent_thread_though_the_pods_were_replaced(minutes, parents):
    stage = Stage()
    stage.run(minutes, finding())
    stage.lose_state()

    stage.run(6, finding(since=stage.now))

    assert len(stage.parents) == parents


def test_a_replica_with_no_state_takes_over_a_storm_with_all_whom_it_announced():
    stage, storm = Stage(mention="S1"), [finding(f"w{i}", serving=0) for i in range(STORM_PARENTS + 2)]
    stage.run(6, *storm)
    storm += [finding("db", serving=0), finding("api", serving=0)]
    stage.run(1, *storm)
    pings = sum(bool(said.pings) for said in stage.slack.said.values())
    stage.lose_state()

    stage.tick(*storm, new := finding("zoo", serving=0))
    assert [said.text.split(" is")[0] for said in stage.slack.said.values() if said.pings][pings:] == ["🔴 shop/zoo"]
    stage.run(12, *storm, new)
    assert sum(bool(said.pings) for said in stage.slack.said.values()) == pings + 1

    stage.run(3.5)
    assert [parent.text[0] for parent in stage.parents] == ["✅"] * (STORM_PARENTS + 2)


def test_a_resolved_parent_is_never_taken_over():
    stage = Stage()
    stage.run(6, finding())
    stage.run(3, finding(queued=True))
    stage.lose_state()

    stage.run(1, finding())

    assert [is_open(parent) for parent in stage.parents] == [False, True]


def test_a_thread_that_ended_in_a_reply_is_never_taken_over():
    stage = Stage()
    stage.slack.before_edit = raising(SlackFailure("edit_window_closed"))
    stage.run(6, finding())
    stage.run(4)
    stage.lose_state()

    stage.run(6, finding(since=stage.now))

    assert len(stage.parents) == 2


def test_an_alert_that_ends_unposted_resolves_the_parent_that_another_replica_posted():
    stage = Stage()
    stage.run(6, finding())
    stage.lose_state()
    stage.slack.own_posts, own_posts = raising(NotSent("down")), stage.slack.own_posts
    stage.slack.before = raising(NotSent("down"))
    stage.run(1, finding())
    stage.run(3)

    stage.slack.own_posts, stage.slack.before = own_posts, raising(None, 0)
    stage.run(1)

    assert [parent.text[0] for parent in stage.parents] == ["✅"]


def test_an_alert_that_ends_unposted_leaves_open_a_thread_in_which_another_waits():
    stage, db = Stage(), finding("db", root=CORDON)
    stage.run(6, finding(root=CORDON), db)
    stage.lose_state()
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
    stage.restart_from(stored)

    stage.run(1, web, *down)

    assert [reply.text.split(":")[0] for reply in stage.replies] == ["🔴 shop/db is down", "🔴 shop/api is down"]


@pytest.mark.parametrize(("minutes_mended", "shown_open"), [(0, [True]), (3, [False, True])])
def test_an_alert_that_was_resolved_only_in_a_dead_replicas_memory_is_posted_again(minutes_mended, shown_open):
    stage = Stage()
    stage.run(6, finding())
    stored = stage.config_map.text
    stage.run(minutes_mended)
    stage.restart_from(stored)
    [parent] = stage.parents

    stage.notifier.check_parents()
    stage.run(1, finding())

    assert [is_open(each) for each in stage.parents] == shown_open and stage.parents[0] is parent
