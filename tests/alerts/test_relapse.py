"""A workload that waits again after its alert was resolved: the last word in Slack must never stay "resolved"."""

import pytest

from bot.alerts.lifecycle import with_ends_assumed_posted
from bot.slack.errors import SlackFailure
from tests.alerts.stage import CORDON, Stage, finding, is_open, raising

EDITS_CLOSED = SlackFailure("edit_window_closed")


def in_channel(stage):
    return [said for said in stage.slack.said.values() if said.broadcast or not said.thread_ts]


def test_a_parent_that_says_resolved_and_cannot_be_edited_gives_way_to_a_new_one():
    stage = Stage()
    stage.run(6, finding())
    stage.run(4)
    stage.slack.before_edit = raising(EDITS_CLOSED)

    stage.run(30, finding(since=stage.now))
    assert [is_open(parent) for parent in stage.parents] == [False, True]

    stage.lose_state()
    stage.run(1, finding())
    assert len(stage.parents) == 2


def test_where_the_end_was_sent_to_the_channel_so_is_each_reopening():
    stage = Stage()
    stage.slack.before_edit = raising(EDITS_CLOSED)
    stage.run(6, finding())

    for _ in range(3):
        stage.run(4)
        assert in_channel(stage)[-1].text.startswith("✅")
        stage.run(7, finding(since=stage.now))
        assert in_channel(stage)[-1].text.startswith("Reopened")

    assert len(stage.parents) == 1


@pytest.mark.parametrize("refusals", [0, 1000])
def test_pods_that_a_restore_brings_back_escalate_again(refusals):
    stage, web, db = Stage(mention="S1"), finding(root=CORDON), finding("db", root=CORDON, serving=0)
    stage.slack.before_edit = raising(EDITS_CLOSED, refusals)
    stage.run(6, web)
    stage.tick(web, db)
    stage.run(3)

    stage.run(1, db)

    assert [reply.pings for reply in stage.replies if "shop/db is down" in reply.text] == [{"S1"}, {"S1"}]


@pytest.mark.parametrize(("has_lease", "pings"), [(True, 1), (False, 2)])
def test_without_the_lease_a_return_pings_since_another_replica_may_have_said_resolved(has_lease, pings):
    stage, web, db = Stage(mention="S1"), finding(root=CORDON), finding("db", root=CORDON, serving=0)
    stage.run(6, web)
    stage.tick(web, db)
    stage.run(3, web)
    if not has_lease:
        stage.notifier.update(lambda state: with_ends_assumed_posted(state, stage.view, stage.config))

    stage.run(6, web, finding("db", stage.now, root=CORDON, serving=0))

    assert sum("shop/db is down" in reply.text and bool(reply.pings) for reply in stage.replies) == pings
