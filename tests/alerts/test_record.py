"""What is kept of an incident: its resolved parent, the history and the handover."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from bot.alerts import history as kept
from bot.model.cause import Cause
from bot.model.errors import NotPending
from bot.model.sentences import everything
from bot.render.history import history
from bot.render.listing import listing
from bot.services.ask.incidents import Incidents
from tests.alerts.stage import CORDON, FULL, Stage, finding
from tests.builders import make
from tests.rig.slack_limits import validate
from tests.rig.slack_message import plain_text


def incidents(stage):
    stage.restart()
    cache = SimpleNamespace(snapshot=lambda: stage.snapshot.changed([make("Namespace", "shop")]))
    return Incidents({"prod": stage.store}, {"prod": cache}, "https://acme.slack.com/")


def lines(message):
    validate(list(message.blocks), message.text)
    return plain_text(list(message.blocks)).splitlines()


def test_a_resolved_alert_keeps_who_was_hit_and_how_badly():
    stage = Stage()
    web, api = finding(root=CORDON), finding("api", root=CORDON, serving=5)
    stage.run(6, web, api, finding("db", root=CORDON, serving=0))
    stage.run(2, web, api, finding("db", root=CORDON))
    stage.run(40, web)

    stage.run(3)

    assert stage.parents[0].text.splitlines() == [
        "✅ 3 workloads: resolved after 48 min (prod)",
        "No pod is Pending any more.",
        "Hit: shop/db (down), shop/web (degraded) and shop/api (kept serving).",
        "Was: Nodes are cordoned.",
    ]


RETURNS = {
    "the same workload and root": ({"root": FULL}, {"root": FULL}, True),
    "the same cause, where no root is known": ({}, {}, True),
    "the same workload for another root": ({"root": FULL}, {"root": CORDON}, False),
    "or for another cause": ({}, {"cause": Cause.IMAGE_PULL}, False),
    "another workload that meets the same root": ({"root": FULL}, {"root": FULL, "name": "api"}, False),
    "the next bare pod with that root": (
        {"root": FULL, "workload": "Pod/a", "desired": None},
        {"root": FULL, "workload": "Pod/b", "desired": None},
        True,
    ),
}


@pytest.mark.parametrize(("first", "second", "reopens"), RETURNS.values(), ids=list(RETURNS))
def test_only_the_same_incident_reopens_a_thread(first, second, reopens):
    stage = Stage()
    stage.run(6, finding(**first))
    stage.run(5)
    resolved = stage.parents[0].text

    stage.run(6, finding(since=stage.now, **second))

    assert (len(stage.parents), stage.parents[0].text == resolved) == ((1, False) if reopens else (2, True))


@pytest.fixture(scope="module")
def two_ended():
    stage = Stage(interval=timedelta(minutes=1))
    stage.run(10, *(finding(f"w{i:02}", root=CORDON, serving=min(i, 1)) for i in range(30)))
    stage.run(60)
    stage.run(8, finding("pay", stage.now, Cause.IMAGE_PULL, namespace="bank"))
    stage.run(4)
    return stage


def test_the_history_survives_a_restart_and_is_newest_first(two_ended):
    message = history(incidents(two_ended).past("C1", "", everything), "", everything)

    assert lines(message) == [
        "2 past incidents in this channel, within 30 days",
        "🟠 Mar 01, 04:10 UTC: bank/pay, for 9 min (prod)",
        "It is image-pull. Hit: bank/pay (degraded). Ended: No pod is Pending any more. Thread",
        "🔴 Mar 01, 03:00 UTC: 30 workloads, for 11 min (prod)",
        "Nodes are cordoned. Hit: shop/w00 (down), shop/w01 (degraded), shop/w02 (degraded), shop/w03 (degraded) "
        "and 26 more. Ended: No pod is Pending any more. Thread",
    ]
    assert "https://acme.slack.com/archives/C1/p1" in str(message.blocks)


@pytest.mark.parametrize(("name", "subjects"), [("pay", 1), ("bank", 1), ("w29", 30), ("shop/w29", 30), ("shop", 30)])
def test_the_history_of_a_name(two_ended, name, subjects):
    assert [each.incident.summary.subjects for each in incidents(two_ended).past("C1", name, everything)] == [subjects]


@pytest.mark.parametrize(("channel", "name"), [("C2", ""), ("C1", "w99"), ("C1", "bank/w01"), ("C1", "pay")])
def test_another_channel_name_or_scope_has_none(two_ended, channel, name):
    with pytest.raises(NotPending, match="no record"):
        incidents(two_ended).past(channel, name, "shop".__eq__)


def test_the_history_is_bounded_in_count_size_and_age(monkeypatch):
    monkeypatch.setattr(kept, "MAX_INCIDENTS", 5)
    stage = Stage(interval=timedelta(minutes=5))
    for number in range(9):
        if number == 8:
            assert len(stage.state.history) == 5
            monkeypatch.setattr(kept, "MAX_BYTES", 700)
        stage.run(10, finding(f"w{number}", stage.now))
        stage.run(45)
    assert [past.summary.affected[0].name for past in stage.state.history] == ["w8", "w7"]

    stage.snapshot = replace(stage.snapshot, now=stage.now + timedelta(days=30))
    stage.tick()

    assert stage.state.history == ()


def test_the_handover_has_the_open_alerts_and_then_the_rest():
    stage = Stage()
    upgrade = [finding(name, root=CORDON, serving=serving) for name, serving in (("web", 2), ("db", 0))]
    stage.run(6, *upgrade)
    stage.snooze()
    young = [finding(name, stage.now, root=FULL) for name in ("a", "b")]

    message = listing([*young, *upgrade], stage.now, alerts=incidents(stage).open(upgrade, everything))

    assert lines(message)[1:4] == [
        "Open alerts",
        "🔴 1 down, 1 degraded: 6 pods of 2 workloads Pending for 6 min (prod)",
        "Nodes are cordoned. This will not clear until there is more room. Snoozed until 07:06 UTC. Thread",
    ]
    assert lines(message)[6:8] == ["In no alert", "🟠 2 degraded: 6 pods of 2 workloads Pending for 0 s (prod)"]


def test_the_handover_has_an_open_alert_whose_pods_no_longer_wait():
    stage = Stage()
    stage.run(6, finding())

    message = listing([], stage.now, alerts=incidents(stage).open([], everything, idle_in=""))

    assert lines(message)[2:4] == ["⏸ shop/web: still open (prod)", "None of its pods is Pending now. Thread"]
    assert incidents(stage).open([], "bank".__eq__, idle_in="") == incidents(stage).open([], everything) == []
