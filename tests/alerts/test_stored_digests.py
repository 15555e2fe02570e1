"""Digests outlive the release that made them. Each literal here was written by a release with state format 1."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from bot.alerts.state import VERSION, digest, key_of
from bot.cluster.state import decode, encode
from bot.model.cause import Cause
from bot.model.snapshot import Site
from bot.render import button_value
from bot.services.apply import execution
from handlers.cli.demo_cluster import SimulatedCluster
from tests.alerts import objects
from tests.alerts.stage import CORDON, START, Stage, finding
from tests.answers import card
from tests.builders import cluster, deployment, node, spec, stateful_set

WAITING = finding(workload="StatefulSet/db", cause=Cause.CORDONED, root=CORDON)
NOTHING, CHANGED = "No pod is Pending any more.", "The pod template of StatefulSet/db in shop was changed."


def sample(version):
    return Path(__file__).with_name(f"open-alert-v{version}.json").read_text()


def opened():
    stage = Stage()
    stage.snapshot = stage.snapshot.changed([objects.node("open"), objects.node("shut", cordoned=-5), objects.db()])
    stage.run(6, WAITING)
    return stage


def test_keys_and_ids():
    assert key_of("shop", "Deployment/web") == "869b332e30f6"
    assert list(opened().state.groups) == ["e8f4ca6f23dc"]


ROOTS = {
    "5c8a2785": node("n1", used="4", labels={"eks.amazonaws.com/nodegroup": "general"}),
    "abca5c99": node("n1", used="4"),
    "3c04fed5": node("n1", cordoned=180),
    "1d96902a": node("n1", ready="False"),
    "a6a0182d": [],
}


@pytest.mark.parametrize(("stored", "nodes"), ROOTS.items(), ids=list(ROOTS))
def test_roots(stored, nodes):
    assert digest(card(nodes, deployment()).finding.root.key, size=4) == stored


def test_a_digest_owes_nothing_to_a_class():
    assert digest([Cause.CORDONED]) == digest(["cordoned"])
    with pytest.raises(TypeError, match="named fields"):
        digest(("a", Site()))


BUTTONS = {
    '{"v":1,"cluster":"prod","namespace":"shop","workload":"Deployment/web","fix":"uncordon",'
    '"objects":[["Node","n1","uid-n1"],["Node","n2","uid-n2"]],"tier":1,"digest":"e36097116c8bff19"}': [
        node("n1", cordoned=180),
        node("n2", cordoned=180),
        deployment(spec("3"), pending=2),
    ],
    '{"v":1,"cluster":"prod","namespace":"shop","workload":"StatefulSet/db","fix":"recreate-pod",'
    '"objects":[["Pod","db-0","uid-db-0"]],"tier":1,"digest":"679e6a061c3e95c5"}': [
        node("n1"),
        stateful_set(spec("8"), mended=spec("1")),
    ],
    '{"v":1,"cluster":"prod","namespace":"shop","workload":"Deployment/web","fix":"set-requests",'
    '"objects":[["Deployment","web","uid-web"]],"tier":2,"digest":"a475b8363e308c91"}': [
        node("n1"),
        deployment(spec("500")),
    ],
}


@pytest.mark.parametrize(("text", "things"), BUTTONS.items(), ids=[json.loads(text)["fix"] for text in BUTTONS])
def test_an_old_button_passes_the_check_at_its_click(text, things):
    value = button_value.decode(text)

    assert execution.plan(SimulatedCluster(cluster(things)), value).button.digest == value.digest


@pytest.mark.parametrize(
    ("version", "minutes", "image", "said"),
    [
        (1, 0, "db:1", NOTHING),
        (1, 5, "db:1", NOTHING),
        (1, 5, "db:2", CHANGED),
        (2, 0, "db:1", NOTHING),
        (2, 0, "db:2", CHANGED),
        (3, 0, "db:1", NOTHING),
        (3, 0, "db:2", CHANGED),
    ],
)
def test_an_open_alert_goes_on_with_no_repeat_and_ends_with_what_is_true(version, minutes, image, said):
    stage = opened()
    posted = list(stage.slack.said)
    stage.restart_from(sample(version))

    stage.run(minutes, WAITING)
    assert list(stage.slack.said) == posted
    stage.snapshot = stage.snapshot.changed([objects.db(image=image)])
    stage.run(3)

    [parent] = stage.parents
    assert parent.text.split("\n")[1] == said
    assert json.loads(stage.config_map.text)["version"] == VERSION


@pytest.mark.parametrize("name", ["open-alert-v3.json", "../cluster/state-v3.json"])
def test_format_3_is_written_as_its_samples_are(name):
    text = (Path(__file__).parent / name).read_text()

    assert json.loads(encode(decode(text))) == json.loads(text)


@pytest.mark.parametrize(("serving", "later", "pages"), [(0, 0, 0), (2, 2, 0), (2, 0, 1)])
def test_an_old_alert_escalates_only_for_what_happens_after_the_upgrade(serving, later, pages):
    stage = opened()
    stage.restart_from(sample(1))

    stage.tick(replace(WAITING, serving=serving))
    stage.run(5, replace(WAITING, serving=later))

    assert (len(stage.parents), len(stage.replies)) == (1, pages)


def test_an_upgrade_of_the_nodes_still_edits_the_parent():
    stage = opened()
    [before] = stage.state.groups.values()

    stage.snapshot = replace(stage.snapshot.changed([objects.node("new")]), now=START + timedelta(minutes=6))
    stage.tick(WAITING)

    assert stage.state.groups[before.id].delivery.desired_hash != before.delivery.desired_hash
