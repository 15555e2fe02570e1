from pathlib import Path

import pytest
from msgspec.structs import replace

from bot.alerts.lifecycle import snooze
from bot.alerts.state import Affected, AlertGroup, Notification, NotificationKind, OutageKind, State, key_of
from bot.cluster.api import connect, path_of
from bot.cluster.errors import Unreachable
from bot.cluster.state import KEY, StateMap, StateStore, decode, encode
from bot.model.kinds import Kind, Ref
from bot.render import alerts_value
from tests.alerts.stage import raising
from tests.rig.controlplane import MERGE_PATCH
from tests.rig.install import install

MAPS = "/api/v1/namespaces/pendingbot/configmaps"
OURS = f"{MAPS}/pendingbot-state-prod"


@pytest.fixture
def store(world, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(install(world.plane)))
    return lambda cluster="prod", **options: StateStore(StateMap(connect(), cluster), **options)


def adding(name):
    return lambda state: state.with_group(AlertGroup(id=name, channel="C1"))


def test_version_1_still_reads_and_its_keys_and_buttons_still_match():
    text = Path(__file__).with_name("state-v1.json").read_text()

    state = decode(text)

    ended, waiting = state.groups.values()
    assert ended.ending.changes == ("shut was uncordoned and took 1 pod.",)
    assert waiting.records[key_of("shop", "Deployment/web")].notified_cause == "insufficient-resources"
    assert waiting.delivery.queued[0] == Notification(NotificationKind.PARENT, 0, 1772334570, mentions=("S0456",))
    assert (ended.snooze.until, ended.summary.affected, ended.delivery.ts) == (
        1772348760,
        (Affected("shop", "db"),),
        "1",
    )
    assert (state.outages, state.notices[0].kind) == ({OutageKind.CLUSTER: 1772334300}, OutageKind.CLUSTER)
    assert decode(encode(state)) == state
    assert alerts_value.decode('{"v":1,"cluster":"prod","thread":"ab12"}').group_id == "ab12"


def test_a_write_that_races_another_loses_neither(store):
    leader, other = store(), store()
    leader.update(adding("a"))
    races = [adding("b")]

    def raced(state):
        if races:
            other.update(races.pop())
        return adding("c")(state)

    leader.update(raced)

    assert sorted(store().read().groups) == ["a", "b", "c"]


def test_what_could_not_be_stored_is_merged_with_what_another_replica_stored(store, monkeypatch):
    cut_off, other = store(), store()
    cut_off.update(adding("a"))
    with monkeypatch.context() as broken:
        broken.setattr(StateMap, "update", lambda *_: raising(Unreachable("It is down."))(""))
        cut_off.update(adding("b"))
        cut_off.update(lambda state: state.with_group(state.groups["a"].with_delivery(ts="1", serial=2)))
    other.update(lambda state: snooze(adding("c")(state), "a", 100))

    cut_off.follow()

    groups = store().read().groups
    assert (sorted(groups), groups["a"].delivery.ts, groups["a"].snooze.until) == (["a", "b", "c"], "1", 14500)


UNUSABLE = {
    "not JSON": ({KEY: "{oops"}, "cannot be read"),
    "another shape": ({KEY: '{"version": 1, "state": {"threads": 3}}'}, "cannot be read"),
    "someone else's": ({"notes": "mine"}, "cannot be read"),
    "newer": ({KEY: '{"version": 4, "state": []}'}, "has format 4"),
}


@pytest.mark.parametrize(("data", "said"), UNUSABLE.values(), ids=list(UNUSABLE))
def test_what_cannot_be_read_is_left_alone_until_it_is_deleted(world, store, data, said):
    ours = store()
    world.call("POST", MAPS, {"metadata": {"name": "pendingbot-state-prod"}, "data": data})

    ours.update(adding("a"))
    assert list(ours.update(adding("b")).groups) == ["a", "b"]
    assert said in ours.problem
    assert world.call("GET", OURS)["data"] == data

    world.call("DELETE", OURS)
    ours.update(lambda state: state)
    assert (ours.problem, list(store().read().groups)) == ("", ["a", "b"])


def test_a_missing_permission_is_named(store):
    ours = store("not-granted")

    assert list(ours.update(adding("a")).groups) == ["a"]
    assert ours.problem == "Missing permission to get configmaps in namespace pendingbot."


def test_a_trial_without_slack_and_a_real_bot_do_not_share_alerts(store):
    trial, real = store(log_only=True), store()
    trial.update(adding("logged"))

    real.update(adding("posted"))
    trial.update(lambda state: replace(state, outages={OutageKind.CLUSTER: 1}))

    assert store().read() == adding("posted")(State())


def test_the_api_server_numbers_a_daemon_sets_templates(world, api):
    """An alert's ending relies on it."""
    world.workload("agent", kind="daemonsets")
    ref, seen = Ref(Kind.DAEMON_SET, world.namespace, "agent"), []

    for change in ({"minReadySeconds": 5}, {"template": {"metadata": {"annotations": {"restarted": "now"}}}}):
        api.call("PATCH", path_of(ref.kind, ref.namespace, ref.name), body={"spec": change}, content_type=MERGE_PATCH)
        seen.append(api.get(ref).metadata.annotations.template_generation)

    assert seen == ["1", "2"]
