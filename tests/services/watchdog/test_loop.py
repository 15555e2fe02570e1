"""What the watchdog says about itself."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from bot.alerts import lifecycle
from bot.alerts.firing import view_of
from bot.alerts.state import Severity
from bot.config import SlackConfig, WatchdogConfig
from bot.services.common.surveys import Surveys
from bot.services.watchdog.duty import SlackHealth
from bot.services.watchdog.loop import Dependencies, Watchdog
from bot.services.watchdog.notifier import DeliveryTurn
from bot.services.watchdog.observer import ClusterObserver
from tests.alerts.stage import Stage, finding
from tests.builders import NOW, cluster, node

CONFIG = WatchdogConfig(channel="C1", unreachable_after=timedelta())


def watchdog(stage, *, reads_cluster=True, holds_lease=True):
    snapshot = cluster([node("n1")], cluster="prod")
    cache = SimpleNamespace(
        synced=reads_cluster, site=snapshot.site, snapshot=lambda: snapshot, api=SimpleNamespace(now=lambda: NOW),
        problem=lambda: "" if reads_cluster else "It is down.", age=lambda: 0,
    )  # fmt: skip
    lease = SimpleNamespace(held=holds_lease, out_of_reach=True, held_last=True, term=1, failing_for=lambda: None)
    needs = Dependencies(SlackHealth(lambda: None), lease, stage.store, True, None)
    observer = ClusterObserver(cache, Surveys(CONFIG.interval), CONFIG, SlackConfig())
    return Watchdog(observer, stage.notifier, stage.orphans, needs, CONFIG)


def test_two_replicas_on_duty_that_disagree_about_an_outage_say_so_once():
    stage = Stage()
    cut_off = watchdog(stage, reads_cluster=False, holds_lease=False)
    stage.restart()
    leader = watchdog(stage)

    for _ in range(5):
        cut_off.tick()
        leader.tick()

    assert [parent.text[0] for parent in stage.parents] == ["⚠", "✅"]
    assert "a replica that cannot reach the Lease" in stage.parents[0].text


@pytest.mark.parametrize(("holds_lease", "told"), [(True, Severity.DOWN), (False, Severity.SERVING)])
def test_only_a_replica_without_the_lease_assumes_that_another_has_posted_an_end(holds_lease, told):
    stage = Stage()
    stage.run(6, finding(serving=0))
    stage.tick()

    watchdog(stage, holds_lease=holds_lease).tick()

    [group] = stage.config_map.read().groups.values()
    assert [record.notified_severity for record in group.records.values()] == [told]


def test_a_bug_in_the_step_is_announced(monkeypatch):
    stage = Stage()
    leader = watchdog(stage)

    with monkeypatch.context() as broken:
        broken.setattr(lifecycle, "step", lambda *_, **__: 1 / 0)
        leader.tick()
    leader.tick()

    assert [parent.text[0] for parent in stage.parents] == ["⚠", "✅"] and "hit a bug" in stage.parents[0].text


def test_a_standby_counts_its_wait_from_when_it_saw_the_alert_due():
    stage = Stage(pending_for=timedelta())
    view = view_of(stage.snapshot, [finding()], stage.config)
    state = stage.notifier.update(lambda state: lifecycle.step(state, view, stage.config, continuous=True))

    for due_for, parents in ((44, 0), (45, 1)):
        due_since = dict.fromkeys(view.firing, view.now - due_for)
        stage.notifier.deliver(state, DeliveryTurn(view, view.now, 60, lambda: True, 45, due_since))

        assert len(stage.parents) == parents
