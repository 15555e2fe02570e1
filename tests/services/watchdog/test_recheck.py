"""What Re-check says when no pod of an open alert waits."""

from types import SimpleNamespace

import pytest

from bot.config import SlackConfig
from bot.services.common import metrics
from bot.services.common.cpu_queue import CpuQueue
from bot.services.common.surveys import Surveys
from bot.services.watchdog.actions import AlertActions, WatchedCluster
from bot.services.watchdog.observer import ClusterObserver
from tests.alerts import objects
from tests.alerts.stage import Stage, finding


@pytest.mark.parametrize(("existing", "said"), [(1, "It closes once"), (0, "It stays open")])
def test_it_promises_only_an_end_that_will_come_and_moves_no_gauge(existing, said):
    stage = Stage()
    stage.snapshot = stage.snapshot.changed([objects.db(existing=existing)])
    stage.run(6, finding(workload="StatefulSet/db"))
    api = SimpleNamespace(list=lambda *_, **__: SimpleNamespace(objects=[]))
    cache = SimpleNamespace(
        synced=True, site=stage.snapshot.site, snapshot=lambda: stage.snapshot, gap=lambda _: None, api=api
    )
    observer = ClusterObserver(cache, Surveys(stage.config.interval), stage.config, SlackConfig())
    watched = {"prod": WatchedCluster(observer, stage.store, None, None)}
    metrics.PENDING_PODS.labels("prod", "cordoned").set(7)

    reply = AlertActions(watched, stage.config, stage.slack, CpuQueue(["prod"])).recheck("C1", "1")

    assert said in reply.text
    assert metrics.REGISTRY.get_sample_value("pendingbot_pending_pods", {"cluster": "prod", "cause": "cordoned"}) == 7
