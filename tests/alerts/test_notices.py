"""What the bot posts about its own outages."""

from functools import partial

import pytest

from bot.alerts import notices
from bot.alerts.notices import Outage
from bot.alerts.routing import notice_channels
from bot.alerts.state import OutageKind
from bot.config import Route, WatchdogConfig
from tests.alerts.stage import Stage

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
            stage.lose_state()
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
