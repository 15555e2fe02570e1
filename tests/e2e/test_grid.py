"""On Enterprise Grid, every way in serves colleagues and refuses people who came through Slack Connect."""

import threading

import pytest

from tests.e2e.asking import answer_to, card_under, strand_web
from tests.e2e.watching import hurried, recorded
from tests.rig.child import wait_for
from tests.rig.slack_workspace import (
    COLLEAGUE,
    FAR_COLLEAGUE,
    FAR_TEAM,
    GROUP,
    ORG,
    OTHER_ORG,
    OTHER_TEAM,
    OUTSIDER,
    SISTER_TEAM,
    TEAM,
)


@pytest.mark.parametrize("org_wide", [False, True], ids=["in one workspace", "org-wide"])
def test_colleagues_are_served_and_outsiders_are_not(world, slack, start_bot, org_wide):
    slack.join_grid(org_wide)
    slack.groups[GROUP], slack.group_teams[GROUP] = [FAR_COLLEAGUE], SISTER_TEAM if org_wide else TEAM
    start_bot(hurried() | {"fixes": {"approvers": [GROUP, OUTSIDER]}}, strand_web(world))
    alert = slack.wait_for("shop/web is down")
    card = slack.wait_for("kubectl uncordon n1", thread_ts=alert.ts)
    recorded(world)
    note = slack.say("Pod shop/web is stuck")

    outsider = {"user": OUTSIDER, "team": OTHER_TEAM}
    slack.fail("users.info", held_until=(acked := threading.Event()))
    assert slack.click(card, "Uncordon", **outsider).ok
    acked.set()
    slack.wait_for("Only approvers of this bot's own", only_for=OUTSIDER)
    slack.click(alert, "Snooze", **outsider)
    slack.wait_for("only people of the workspace", only_for=OUTSIDER)
    slack.shortcut(note, **outsider)
    slack.mention("web shop", note.ts, user=OUTSIDER, user_team=OTHER_ORG)

    slack.shortcut(shared := slack.say("Pod shop/web is stuck"), user=COLLEAGUE, team=SISTER_TEAM)
    assert "uncordon" in card_under(slack, shared).plain
    assert "uncordon" in card_under(slack, slack.mention("web shop", user=COLLEAGUE, user_team=ORG).message).plain
    assert "uncordon" in card_under(slack, answer_to(slack, "web shop", team=SISTER_TEAM, user=COLLEAGUE)).plain
    slack.click(alert, "Snooze", FAR_COLLEAGUE, FAR_TEAM)
    assert FAR_COLLEAGUE in slack.wait_for("snoozed this until", thread_ts=alert.ts).plain
    slack.click(card, "Uncordon", FAR_COLLEAGUE, FAR_TEAM)
    wait_for(lambda: not world.unplaced(), "node for every pod")
    assert slack.thread(note) == []
