"""A channel's scope hides names in alerts, and never loses an alert."""

import pytest

from bot.config import Route
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Root
from bot.model.sentences import HIDDEN
from bot.slack.errors import CannotPost, NotSent
from tests.alerts import objects
from tests.alerts.stage import CORDON, Stage, finding, raising
from tests.builders import make

TO_C2 = (Route(channel="C2"),)


def secret(name="secret", **fields):
    return finding(name, namespace="project-x", headline="Its claim secret-data is unbound.", **fields)


def everything_sent(stage):
    """Collects each post and edit with its metadata, since an edit overwrites what the stage keeps."""
    sent, send = [], stage.slack.send

    def recording(to, message):
        ts = send(to, message)
        sent.append((to.channel, f"{to} {message}"))
        return ts

    stage.slack.send = recording
    return lambda channel: "\n".join(text for where, text in sent if where == channel)


def assert_hidden(text):
    assert text
    assert "project-x" not in text and "secret" not in text


ROUTES = {
    "the annotation comes first": ({}, "C333", True),
    "then the route": ({"C333": ()}, "C2", True),
    "then the default": ({"C333": (), "C2": ("bank",)}, "C1", True),
    "with none, the first, and no name": ({"": ()}, "C333", False),
}


@pytest.mark.parametrize(("scopes", "channel", "named"), ROUTES.values(), ids=list(ROUTES))
def test_an_alert_goes_to_the_first_channel_that_may_see_it(scopes, channel, named):
    stage = Stage(scopes, routes=TO_C2)
    stage.snapshot = stage.snapshot.changed(
        [make("Namespace", "shop", {"annotations": {"pendingbot/channel": "C333"}})]
    )

    stage.run(6, finding())

    assert [(parent.channel, "shop/web" in parent.text) for parent in stage.parents] == [(channel, named)]


QUOTA = Root("quota:project-x/secret", "The quota secret in project-x is used up")
GROUPS = {
    "alone": [{}],
    "sharing a quota": [{"root": QUOTA}] * 2,
    "in a storm": [{}] * 14,
}


@pytest.mark.parametrize("group", GROUPS.values(), ids=list(GROUPS))
def test_no_message_in_the_life_of_an_alert_names_it(group):
    stage = Stage({"C1": ("shop",)})
    sent = everything_sent(stage)

    def firing(**changes):
        return [secret(f"secret-{index}", **fields | changes) for index, fields in enumerate(group)]

    stage.run(6, *firing()[:1])
    stage.run(12, *firing())
    stage.run(65, *firing(cause=Cause.POD_NETWORK))
    stage.run(4)
    stage.run(2, *firing(cause=Cause.POD_NETWORK))
    stage.run(4)

    assert_hidden(sent("C1"))
    assert all(words in sent("C1") for words in ("has changed", "Still open", "Reopened", "resolved"))


def test_a_grouped_parent_lists_first_what_the_channel_may_see():
    stage = Stage({"C1": ("shop",)})
    sent = everything_sent(stage)

    stage.run(6, finding(root=CORDON), *(secret(f"secret-{i}", root=CORDON, serving=0) for i in range(9)))

    [parent] = stage.parents
    assert "of 10 workloads" in parent.text and "Nodes are cordoned" in parent.text
    assert parent.text.index("shop/web") < parent.text.index(HIDDEN)
    assert_hidden(sent("C1"))


@pytest.mark.parametrize(("scope", "victim"), [(("shop",), HIDDEN), (("shop", "batch"), "batch/secret")])
def test_an_ending_names_a_preempted_pod_only_within_the_scope(scope, victim):
    stage = Stage({"C1": scope})
    stage.run(6, finding(workload="StatefulSet/db"))
    eviction = objects.preempted("secret", related={"uid": "uid-db-0"})
    stage.snapshot = stage.snapshot.changed([objects.node("n1"), objects.pod("db-0", "n1"), eviction])

    stage.run(3)

    assert f"the scheduler preempted {victim}." in stage.parents[0].text


def test_a_limited_fallback_hides_nothing_in_the_routed_channel():
    stage = Stage({"C1": ()}, routes=TO_C2)
    stage.slack.before = raising(NotSent("down"))
    stage.run(8, finding())
    stage.run(4)

    stage.slack.before = raising(None, 0)
    stage.run(1)

    [parent] = stage.parents
    assert "shop/web: resolved" in parent.text and "Was: It is insufficient-resources." in parent.text


def test_an_open_alert_that_moves_to_the_fallback_leaves_its_names_behind():
    stage = Stage({"C1": ("shop",)}, routes=TO_C2)
    sent = everything_sent(stage)
    stage.run(6, secret())
    stage.slack.before = raising(CannotPost("is_archived"), only="C2")

    stage.run(2, secret(pods=2, outlook=Outlook.CLEARING))  # a clearing alert keeps its stored headline
    stage.run(4)

    assert "project-x/secret" in sent("C2") and "resolved" in sent("C1")
    assert_hidden(sent("C1"))


@pytest.mark.parametrize(("scope", "subject"), [(("bank",), HIDDEN), (("shop",), "shop/db")])
def test_an_alert_that_ended_unposted_reaches_the_fallback_under_its_scope(scope, subject):
    stage = Stage({"C1": scope}, routes=TO_C2)
    stage.snapshot = stage.snapshot.changed([objects.db()])
    stage.slack.before = raising(NotSent("down"))
    stage.run(8, finding(workload="StatefulSet/db"))
    stage.snapshot = stage.snapshot.changed([objects.db(image="db:2")])
    stage.run(4)

    stage.slack.before = raising(CannotPost("not_in_channel"), only="C2")
    stage.run(1)

    [parent] = stage.parents
    assert (parent.channel, parent.text) == (
        "C1",
        f"✅ {subject}: resolved after 8 min (prod)\nNo pod is Pending any more.\nHit: {subject} (degraded).",
    )
