from datetime import timedelta

import msgspec
import pytest

from bot.alerts.grouping import STORM_PARENTS
from bot.alerts.state import MAX_RECORDS
from bot.config import Match, Route
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Root
from bot.model.kinds import Kind
from bot.model.namespaces import Namespace
from bot.model.snapshot import Gap
from bot.services.watchdog.notifier import MAX_PER_TICK
from tests.alerts.stage import CORDON, FULL, START, Stage, finding, is_open
from tests.rig.slack_message import pings

MINUTE = timedelta(minutes=1)
TIMING = {
    "after pendingFor": ({}, {}, 5),
    "a node on its way holds it back, up to the cap": ({"outlook": Outlook.CLEARING}, {}, 15),
    "the cap never shortens the wait": ({"outlook": Outlook.CLEARING}, {"hold_for": MINUTE}, 5),
    "what can never clear may come sooner": ({"outlook": Outlook.NEEDS_CHANGE}, {"needs_change_for": MINUTE}, 1),
    "which leaves the others alone": ({}, {"needs_change_for": MINUTE}, 5),
    "queued is quiet": ({"queued": True}, {}, None),
    "unless asked for": ({"queued": True}, {"alert_queued": True}, 5),
    "an ignore rule": ({"labels": {"tier": "batch"}}, {"ignore": (Match(labels={"tier": "batch"}),)}, None),
    "a rule for another cluster": ({}, {"ignore": (Match(clusters=("dev",)),)}, 5),
    "no channel": ({}, {"channel": ""}, None),
}


@pytest.mark.parametrize(("fields", "config", "minutes"), TIMING.values(), ids=list(TIMING))
def test_when_the_alert_comes(fields, config, minutes):
    stage = Stage(**config)
    while not stage.parents and stage.now < START + 30 * MINUTE:
        stage.tick(finding(**fields))

    assert ((stage.now - START) / MINUTE if stage.parents else None) == minutes


def test_a_held_alert_survives_the_moment_of_a_nodes_arrival_but_not_a_failed_launch():
    stage = Stage()
    stage.run(8, finding(outlook=Outlook.CLEARING))
    stage.tick(finding(cause=Cause.UNKNOWN, outlook=None))
    stage.run(1, finding(cause=Cause.STARTING, outlook=Outlook.CLEARING))
    assert stage.parents == []

    stage.run(1, finding())

    assert len(stage.parents) == 1


ROUTING = {
    "the default": ("web", {}, [("C1", {"S1"})]),
    "the first route that matches": ("shop", {}, [("C2", {"U2"})]),
    "an annotation beats a route": ("shop", {"pendingbot/channel": "C0AB"}, [("C0AB", {"U2"})]),
    "an annotation that is no ID": ("shop", {"pendingbot/channel": "#ops <!here>"}, [("C2", {"U2"})]),
    "ignored by annotation": ("shop", {"pendingbot/ignore": "True"}, []),
    "false does not ignore": ("web", {"pendingbot/ignore": "false"}, [("C1", {"S1"})]),
}


@pytest.mark.parametrize(("namespace", "annotations", "expected"), ROUTING.values(), ids=list(ROUTING))
def test_where_the_alert_goes(namespace, annotations, expected):
    routes = (Route(namespaces=("sh*",), channel="C2", mention="U2"), Route(namespaces=("shop",), channel="C3"))
    stage = Stage(routes=routes, mention="S1")
    annotated = msgspec.convert({"metadata": {"name": namespace, "annotations": annotations}}, Namespace)
    stage.snapshot = stage.snapshot.changed([annotated])

    stage.run(5, finding(namespace=namespace))

    assert [(p.channel, pings(list(p.message.blocks), p.message.text)) for p in stage.parents] == expected


def test_one_root_is_one_parent_with_the_worst_first_also_across_ticks():
    stage = Stage()
    web, api = finding(root=CORDON), finding("api", START + 3 * MINUTE, root=CORDON, serving=1)

    stage.run(16, web, api, finding("db", root=FULL))

    grouped, single = sorted((parent.text for parent in stage.parents), key=len, reverse=True)
    assert "6 pods of 2 workloads Pending" in grouped and "Nodes are cordoned." in grouped
    assert grouped.index("shop/api: 1 of 5 serving") < grouped.index("shop/web: 2 of 5 serving")
    assert "shop/db is degraded: 2 of 5 serving, 3 Pending for 15 min" in single
    assert [(reply.text, reply.broadcast) for reply in stage.replies] == [("Now also Pending: shop/api.", False)]


def test_a_root_is_not_grouped_across_channels():
    stage = Stage(routes=(Route(namespaces=("bank",), channel="C2"),))

    stage.run(6, finding(root=CORDON), finding(namespace="bank", root=CORDON))

    assert sorted(parent.channel for parent in stage.parents) == ["C1", "C2"]


def test_a_newcomer_to_a_forgotten_thread_shows_in_the_channel():
    stage = Stage(remind_after=timedelta(0))
    stage.run(90, finding(root=FULL))

    stage.run(6, finding(root=FULL), finding("api", stage.now, root=FULL))

    assert [reply.broadcast for reply in stage.replies] == [True]


def test_a_change_of_cause_is_one_reply_and_a_flicker_is_none():
    stage = Stage()
    full, tainted = finding(), finding(cause=Cause.UNTOLERATED_TAINT)
    stage.run(6, full)
    for _ in range(20):
        stage.tick(tainted)
        stage.tick(full)
    assert stage.replies == []

    stage.run(5, tainted)

    assert [r.text for r in stage.replies] == [
        "The cause has changed for shop/web: insufficient-resources → untolerated-taint."
    ]


@pytest.mark.parametrize(("outlook", "told"), [(Outlook.NEEDS_CHANGE, True), (Outlook.NEEDS_ROOM, False)])
def test_another_fault_under_the_same_cause_is_one_reply(outlook, told):
    stage = Stage()

    for name in "ab":
        stage.run(8, finding(outlook=outlook, root=Root(name, name), headline=f"It is {name}."))

    assert [r.text for r in stage.replies] == ["The cause has changed for shop/web: It is b."] * told


def test_a_shared_alert_counts_the_pods_that_a_queue_holds():
    stage = Stage()

    stage.run(5, *(finding(name, pods=0, held=2, root=FULL, workload=f"Job/{name}") for name in "ab"))

    assert "4 pods of 2 workloads held in a queue" in stage.parents[0].text


def test_a_cause_that_swings_slowly_falls_silent():
    stage = Stage(remind_after=timedelta(0))
    for _ in range(20):
        stage.run(6, finding())
        stage.run(6, finding(cause=Cause.TOO_MANY_PODS))

    assert len(stage.replies) == 3


def test_pods_that_are_starting_are_no_news_and_no_resolution():
    stage = Stage()
    stage.run(6, finding())

    stage.tick(finding(cause=Cause.UNKNOWN, outlook=None))
    stage.run(9.5, finding(cause=Cause.STARTING, outlook=Outlook.CLEARING))
    assert stage.replies == [] and "resolved" not in stage.parents[0].text

    stage.run(3)
    assert "resolved after 16 min" in stage.parents[0].text
    assert "Was: It is insufficient-resources." in stage.parents[0].text


def test_a_flapping_workload_reopens_its_thread_until_it_has_been_calm_for_long():
    stage = Stage()
    stage.run(6, finding())
    stage.run(2)
    assert "resolved" not in stage.parents[0].text
    stage.run(1)
    assert "resolved" in stage.parents[0].text

    stage.run(6, finding(since=stage.now))
    assert [r.text for r in stage.replies] == ["Reopened: shop/web is Pending."]
    assert [("resolved" in p.text, "Reopened once" in p.text) for p in stage.parents] == [(False, True)]

    stage.run(40)
    assert stage.state.groups == {}
    stage.run(6, finding(since=stage.now))
    assert len(stage.parents) == 2


def test_a_workload_that_returns_for_another_reason_leaves_the_shared_thread():
    stage = Stage()
    api = finding("api", root=CORDON)
    stage.run(6, api, finding(root=CORDON))
    stage.run(3, api)

    stage.run(6, api, finding(since=stage.now, cause=Cause.IMAGE_PULL))

    assert ["image-pull" in parent.text for parent in stage.parents] == [False, True]


def test_reminders_back_off_and_a_snooze_holds_them():
    stage, hours = Stage(interval=5 * MINUTE), []
    for _ in range(8 * 12):
        stage.tick(finding())
        hours += [round((stage.now - START) / (60 * MINUTE))] * (len(stage.replies) - len(hours))
    assert hours == [1, 3, 7]

    stage.run(6 * 60, finding())
    stage.snooze()
    stage.run(235, finding())
    assert len(stage.replies) == 3 and "Snoozed until 21:00 UTC" in stage.parents[0].text
    stage.run(10, finding())
    assert len(stage.replies) == 4 and "Snoozed" not in stage.parents[0].text


OUTAGE = {
    "stale pods": (Cause.CORDONED, {Kind.POD: Gap.STALE}),
    "forbidden pods": (Cause.CORDONED, {Kind.POD: Gap.FORBIDDEN}),
    "no pod exists, and events are forbidden": (Cause.CREATION_REJECTED, {Kind.EVENT: Gap.FORBIDDEN}),
    "a queue held it, and Workloads are stale": (Cause.SCHEDULING_GATE, {Kind.KUEUE_WORKLOAD: Gap.STALE}),
    "no pod exists, and its owner is stale": (Cause.CREATION_REJECTED, {Kind.REPLICA_SET: Gap.STALE}),
}


@pytest.mark.parametrize(("cause", "gaps"), OUTAGE.values(), ids=list(OUTAGE))
def test_nothing_resolves_from_data_that_cannot_be_trusted(cause, gaps):
    stage = Stage()
    stage.run(6, finding(cause=cause))

    stage.run(20, gaps=gaps)
    stage.run(2)
    assert "resolved" not in stage.parents[0].text

    stage.run(1)
    assert "resolved within 26 min" in stage.parents[0].text


def test_a_workload_that_becomes_ignored_is_not_called_resolved():
    stage = Stage()
    stage.run(6, finding())

    stage.run(3, finding(queued=True))

    assert "no longer tracked" in stage.parents[0].text and "resolved" not in stage.parents[0].text


def test_a_storm_of_unrelated_workloads_is_a_dozen_parents_that_count_them_all():
    stage = Stage()
    storm = [finding(f"w{i}", START - 10 * MINUTE, pods=1) for i in range(5000)]

    stage.tick(*storm)
    assert len(stage.slack.said) <= MAX_PER_TICK
    stage.tick(*storm)

    *singles, shared, overflow = (parent.text for parent in stage.parents)
    assert len(singles) == STORM_PARENTS
    assert f"{MAX_RECORDS - STORM_PARENTS:,} workloads" in shared
    assert f"{5000 - MAX_RECORDS:,} workloads" in overflow
    assert len(stage.config_map.text) < 150_000
    stage.run(4)
    assert not any(is_open(parent) for parent in stage.parents)


def test_the_state_stays_small_with_the_longest_names_in_many_channels():
    routes = tuple(Route(namespaces=(f"{i}-*",), channel=f"C{i}") for i in range(150))
    stage = Stage(routes=routes)
    long = {"since": START - 10 * MINUTE, "pods": 1, "headline": "é" * 900, "desired": 5000}
    storm = [
        finding(f"{i:x>253}", namespace=f"{i % 150}-{'n' * 58}", root=Root("k", "é" * 900), serving=i, **long)
        for i in range(4000)
    ]

    stage.tick(*storm)

    assert len(stage.state.groups) == 120
    assert len(stage.config_map.text.encode()) < 250_000


def test_cluster_text_pings_nobody():
    stage, evil = Stage(), "<!channel> <@U0123> @here"
    both = [finding(f"{evil}{i}", headline=evil, root=Root("k", evil)) for i in range(2)]
    lone = finding(evil, headline=evil)
    seen = []
    stage.slack.after = lambda _: seen.extend(said.message for said in stage.slack.said.values())

    stage.run(70, *both, lone)
    stage.run(3)

    assert len(stage.replies) == 2
    assert {ping for message in seen for ping in pings(list(message.blocks), message.text)} == set()
