"""Clicks that meet another click, another writer, or a network that fails."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.buttons.stage import (
    LOCAL_APPROVER,
    card_with,
    cordoned,
    forgotten_cordon,
    recorded,
    repaired_stateful_set,
    reply,
)
from tests.rig.child import wait_for
from tests.rig.reset import AT_ONCE
from tests.rig.slack_workspace import USER
from tests.rig.specs import placed
from tests.rig.world import NODES


def test_a_pod_that_is_replaced_between_the_read_and_the_write_survives(world, site, chat):
    repaired_stateful_set(world)
    card = card_with(chat, "Recreate")

    def replace_first(name, forward):
        world.call("DELETE", f"{world.core}/pods/{name}", AT_ONCE)
        wait_for(lambda: any(map(placed, world.pods("web"))), "new pod")
        return forward()

    site.proxy.on_change = replace_first
    chat.click(card, "Recreate")

    reply(chat, card, "nothing was changed")
    assert site.proxy.changes == [("web-0", 409)]
    assert [pod["metadata"].get("deletionTimestamp") for pod in world.pods("web")] == [None]


def test_double_clicks_on_two_replicas_make_one_change(world, site, chat, card):
    button = card.buttons[0]
    clicks = [(chat, USER), (chat, USER), (site.second.slack, USER), (site.second.slack, LOCAL_APPROVER)]

    with ThreadPoolExecutor(4) as hands:
        list(hands.map(lambda click: click[0].click(card, button, user=click[1]), clicks))

    def told():
        return [m for m in chat.ephemerals() if m.thread_ts == card.thread_ts and "a moment ago" in m.plain]

    wait_for(lambda: len(told()) == 3, "three private answers")
    reply(chat, card, "To reverse it")
    assert site.proxy.changes == [("node-1", 200)]
    assert len(recorded(world)) == 1


def touch(world, name, **annotations):
    world.call("PATCH", f"{NODES}/{name}", {"metadata": {"annotations": annotations or {"seen": str(time.time())}}})


def test_a_failed_precondition_gets_one_more_full_check(world, site, chat):
    forgotten_cordon(world, nodes=4)
    card = card_with(site.second.slack, "Uncordon", "4 of 4")

    def meddle(name, forward):
        if name == "node-2" and len(site.proxy.changes) == 1:
            touch(world, name)
        if name == "node-3":
            touch(world, name, **{"example.com/rebooting": "yes"})
        return forward()

    site.proxy.on_change = meddle
    site.second.slack.click(card, "Uncordon")

    report = reply(chat, card, "uncordoned node-1 and node-2 (2 of 4).").plain
    assert "node-3 was not changed" in report
    assert "the reboot robot" in report
    assert report.endswith("Not tried: node-4.\nTo reverse it:\nkubectl cordon node-1 node-2")
    assert site.proxy.changes == [("node-1", 200), ("node-2", 422), ("node-2", 200), ("node-3", 422)]
    assert cordoned(world) == ["node-3", "node-4"]
    assert sorted(event[0] for event in recorded(world)) == ["node-1", "node-2"]


def test_a_node_that_never_stands_still_is_given_up_and_the_button_stays(world, site, chat, card):
    site.proxy.on_change = lambda name, forward: touch(world, name) or forward()

    chat.click(card, "Uncordon")

    reply(chat, card, "node-1 was not changed")
    assert site.proxy.changes == [("node-1", 422)] * 2
    site.proxy.reset()
    chat.click(card, "Uncordon")
    reply(chat, card, "uncordoned node-1.")


@pytest.mark.parametrize("hangs", [False, True], ids=["a dropped connection", "a timeout"])
def test_a_write_that_gets_no_answer_is_read_back(world, site, chat, card, hangs):
    def swallow_answer(name, forward):
        forward()
        if hangs:
            reply(chat, card, "got no answer")

    site.proxy.on_change = swallow_answer

    chat.click(card, "Uncordon")

    reply(chat, card, "got no answer, but reading back shows that it took effect")
    assert site.proxy.changes == [("node-1", 200)]
    assert len(recorded(world)) == 1


def test_a_write_that_times_out_on_its_way_is_not_called_done(world, site, chat, card):
    site.proxy.on_change = lambda name, forward: (504, b"")

    site.second.slack.click(card, "Uncordon")

    assert "Read back, it is unchanged" in reply(chat, card, "tried to uncordon node-1.").plain
    reply(chat, card, "0 of 3 scheduled after")
    assert cordoned(world) == ["node-1"]
    assert [event[1] for event in recorded(world)] == ["FixUnconfirmed"]
