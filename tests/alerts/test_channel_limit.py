"""A channel gets only so many parents in a short time."""

from datetime import timedelta

from msgspec.structs import replace

from bot.alerts import grouping, lifecycle
from bot.alerts.firing import view_of
from bot.alerts.grouping import STORM_PARENTS, STORM_SECONDS
from bot.alerts.state import Grouping, State
from bot.config import WatchdogConfig
from bot.model.snapshot import Site, Snapshot
from bot.services.watchdog.channel_limit import ChannelLimit
from tests.alerts.stage import START, Stage, finding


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


def test_clusters_share_a_channels_limit():
    limit, config = ChannelLimit(), WatchdogConfig(channel="C1")

    def opened(cluster, later):
        snapshot = Snapshot(Site(cluster), START + timedelta(minutes=10 + later))
        findings = [replace(finding(f"w{nth}"), cluster=cluster) for nth in range(7)]
        state = limit.step(State(), view_of(snapshot, findings, config), config, continuous=True)
        groupings = [group.grouping for group in state.groups.values()]
        return groupings.count(Grouping.ROOT), groupings.count(Grouping.STORM)

    assert [opened("eu", 0), opened("us", 1), opened("ap", 12)] == [(7, 0), (STORM_PARENTS - 7, 1), (7, 0)]
