"""Parents that Slack shows as open, and of which the state has no record."""

from datetime import timedelta

import pytest

from bot.alerts.state import digest
from bot.model.kinds import Kind
from bot.model.snapshot import Gap
from bot.slack.errors import CannotPost, MaybePosted, SlackFailure
from bot.slack.history import Tag
from tests.alerts.stage import CORDON, TO_C2, Stage, finding, is_open, raising


def marks(stage):
    return [parent.text[0] for parent in stage.parents]


@pytest.mark.parametrize("routes", [(), TO_C2])
def test_an_orphan_is_closed_keeps_what_it_said_and_claims_no_recovery(routes):
    stage = Stage(routes=routes, mention="S1")
    stage.run(6, finding())
    stage.lose_state()

    stage.run(3)
    assert marks(stage) == ["🟠"]

    stage.run(2)
    assert marks(stage) == ["⏹"] and "Was: 🟠 shop/web is degraded" in stage.parents[0].text and not stage.replies


def test_a_parent_that_another_replica_serves_is_left_to_it():
    leader, cut_off = Stage(), Stage()
    leader.run(6, finding())
    cut_off.slack = leader.slack
    search, leader.slack.own_posts = leader.slack.own_posts, raising(CannotPost("No."))
    cut_off.restart()
    cut_off.run(6, finding())
    leader.slack.own_posts = search

    for findings, shown in (([finding()], ["🟠", "🟠"]), ([], ["✅", "✅"])):
        for _ in range(80):
            leader.tick(*findings)
            cut_off.tick(*findings)
        assert marks(leader) == shown


def test_an_orphan_stays_open_for_a_subject_that_joined_it_later():
    stage = Stage(mention="S1")
    stage.run(6, finding(root=CORDON))
    stage.run(11, finding(root=CORDON), db := finding("db", root=CORDON))
    stage.lose_state()

    stage.run(40, db)
    assert is_open(stage.parents[0])

    stage.run(6)
    assert marks(stage) == ["⏹", "✅"]


@pytest.mark.parametrize("kind", [Kind.POD, Kind.NODE, Kind.EVENT])
def test_no_orphan_is_closed_on_a_stale_cache(kind):
    stage = Stage()
    stage.run(6, finding())
    stage.lose_state()
    stage.tick()

    stage.run(10, gaps={kind: Gap.STALE})
    stage.run(2)

    assert marks(stage) == ["🟠"]


def test_where_edits_are_closed_each_end_is_said_once():
    stage = Stage(remind_after=timedelta())
    stage.slack.before_edit = raising(SlackFailure("edit_window_closed"))
    stage.run(6, finding(), finding("db"))
    stage.run(4, finding())

    for _ in range(3):
        stage.lose_state()
        stage.run(70)

    assert [reply.text[0] for reply in stage.replies if reply.broadcast] == ["✅", "⏹"]


def test_a_parent_that_only_a_dead_replica_knew_to_have_reopened_is_resolved_again():
    stage = Stage()
    stage.run(6, finding())
    stage.run(3)
    stored = stage.config_map.text
    stage.run(1, finding())
    assert marks(stage) == ["🟠"]
    stage.restart_from(stored)

    stage.run(5)

    assert marks(stage) == ["✅"]


def test_a_parent_whose_channel_refused_its_end_is_closed_once_the_channel_is_back():
    stage = Stage()
    stage.run(6, finding())
    stage.slack.before = raising(CannotPost("not_in_channel"))
    stage.run(45)
    stage.slack.before = raising(None, 0)

    stage.run(35)

    assert marks(stage) == ["⏹"]


def test_a_search_that_fails_is_tried_again():
    stage = Stage()
    stage.run(6, finding())
    stage.lose_state()
    search, stage.slack.own_posts = stage.slack.own_posts, raising(MaybePosted("500"))
    stage.tick()
    stage.slack.own_posts = search

    stage.run(10)

    assert marks(stage) == ["⏹"]


OTHERS = {"in another cluster of the same name": {"uid": "second"}, "in another namespace": {"bot_namespace": "team"}}


@pytest.mark.parametrize("other", OTHERS.values(), ids=list(OTHERS))
@pytest.mark.parametrize(("findings", "shown"), [([], ["🟠"]), ([finding()], ["🟠", "🟠"])], ids=["closed", "adopted"])
def test_the_alert_of_another_installation_is_left_alone(other, findings, shown):
    first, second = Stage(), Stage(**other)
    first.run(6, finding())
    second.slack = first.slack
    second.restart()
    second.run(6)

    second.run(10, *findings)

    assert marks(first) == shown


def as_an_earlier_release_posted_it(parent):
    parent.tag = Tag(parent.id, digest("prod"), parent.tag.subjects)


def test_an_earlier_releases_parent_with_no_record_may_be_another_installations():
    stage = Stage()
    stage.run(6, finding())
    as_an_earlier_release_posted_it(stage.parents[0])
    stage.lose_state()

    stage.run(10)

    assert marks(stage) == ["🟠"]


def test_an_earlier_releases_parent_is_known_by_the_history():
    stage = Stage()
    stage.run(6, finding())
    as_an_earlier_release_posted_it(stage.parents[0])
    stage.slack.before = raising(CannotPost("not_in_channel"))
    stage.run(45)
    stage.slack.before = raising(None, 0)

    stage.run(35)

    assert marks(stage) == ["⏹"]


def test_an_orphan_stays_open_while_its_subject_waits_and_is_ignored():
    stage = Stage()
    stage.run(6, finding())
    stage.lose_state()

    stage.run(10, finding(queued=True))

    assert marks(stage) == ["🟠"]
