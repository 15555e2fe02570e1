"""Clicks that must leave the cluster as it is."""

import copy
import json

import pytest

from tests.e2e.asking import all_running
from tests.e2e.buttons.stage import (
    LOCAL_APPROVER,
    LOCK,
    card_with,
    cordon_long_ago,
    forged,
    forgotten_cordon,
    oversized_deployment,
    repaired_stateful_set,
    reply,
    unchanged,
)
from tests.rig.child import wait_for
from tests.rig.slack_workspace import BYSTANDER, GROUP, GROUP_MEMBER, OTHER_TEAM, SECOND_CHANNEL, USER
from tests.rig.specs import container, taint
from tests.rig.world import NODES

NODE = f"{NODES}/node-1"


def test_who_may_not_click_is_told_so_privately(world, site, chat, card):
    elsewhere = copy.copy(card)
    elsewhere.channel, elsewhere.thread_ts = SECOND_CHANNEL, None
    with unchanged(world, site):
        chat.click(card, "Uncordon", user=BYSTANDER)
        told = reply(chat, card, "You are not an approver", only_for=BYSTANDER)
        assert f"Who may: @{USER}, @{GROUP}, @{LOCAL_APPROVER}" in told.plain

        chat.click(card, "Uncordon", user=USER, team=OTHER_TEAM)
        assert GROUP not in reply(chat, card, "own workspace", only_for=USER).plain

        chat.click(card, "Uncordon", user=LOCAL_APPROVER, value=forged(card, cluster="staging"))
        reply(chat, card, "You are not an approver", only_for=LOCAL_APPROVER)

        chat.click(elsewhere, "Uncordon")
        chat.wait_for("may not act on the namespace shop", after=card, channel=SECOND_CHANNEL, only_for=USER)

        chat.fail("usergroups.users.list", status=500)
        site.second.slack.click(card, "Uncordon", user=GROUP_MEMBER)
        reply(chat, card, "could not be looked up", only_for=GROUP_MEMBER)

        chat.click(card, "Uncordon", value=forged(card, v=2))
        reply(chat, card, "cannot read that button", only_for=USER)

        chat.click(card, "Uncordon", value=forged(card, cluster="staging"))
        reply(chat, card, "does not watch", only_for=USER)
    assert card.buttons
    assert chat.thread(chat.find(card.channel, card.thread_ts)) == [card]


def test_over_http_a_wrong_or_old_signature_changes_nothing(world, site, card):
    sender = copy.copy(site.second.slack)
    with unchanged(world, site):
        for signing in ({"secret": "wrong"}, {"age": 600}):
            sender.deliver_to(site.second.bot.events_url, **signing)
            assert sender.click(card, "Uncordon").status == 401
        # Had either been let in, it would be handled before this one.
        site.second.slack.click(card, "Uncordon", user=BYSTANDER)
        reply(sender, card, "not an approver", only_for=BYSTANDER)
    assert len([line for line in site.second.bot.logs() if line.get("ts") == card.ts]) == 1


def replace_node(world):
    world.call("DELETE", NODE)
    cordon_long_ago(world, world.node("node-1", taints=[taint("pause")]))
    end_pause(world)


def cordon_anew(world):
    world.call("PATCH", NODE, {"spec": {"unschedulable": None, "taints": [taint("pause")]}})
    world.cordon("node-1")
    end_pause(world)


def end_pause(world):
    """The taint kept the scheduler off the node until it was cordoned."""
    taints = world.call("GET", NODE)["spec"]["taints"]
    world.call("PATCH", NODE, {"spec": {"taints": [each for each in taints if each["key"] != "pause"]}})


def start_draining(world):
    world.call("PATCH", NODE, {"metadata": {"annotations": {"example.com/rebooting": "yes"}}})


def lose_memory(world):
    conditions = [{"type": "Ready", "status": "True"}, {"type": "MemoryPressure", "status": "True"}]
    world.call("PATCH", f"{NODE}/status", {"status": {"conditions": conditions}})
    wait_for(lambda: "memory-pressure" in str(world.call("GET", NODE)["spec"]), "taint")


NODE_MOVED_ON = {
    "it is gone": (lambda world: world.call("DELETE", NODE), "gone"),
    "another of the same name": (replace_node, "replaced"),
    "the tier has risen": (cordon_anew, "needs a confirmation"),
    "a drainer has it": (start_draining, "the reboot robot"),
    "it is unhealthy": (lose_memory, "MemoryPressure"),
}


@pytest.mark.parametrize(("move", "reason"), NODE_MOVED_ON.values(), ids=list(NODE_MOVED_ON))
def test_the_node_is_read_again_though_the_cache_has_not_heard(world, site, chat, card, move, reason):
    site.proxy.flowing.clear()
    move(world)

    with unchanged(world, site):
        chat.click(card, "Uncordon")
        assert reason in reply(chat, card, "clicked, and nothing was changed").plain
        fresh = reply(chat, card, "shop/web is d")

    assert not card.buttons
    assert "Out of date" in card.plain
    assert all("confirm" in button for button in fresh.buttons) or reason == "replaced"


def test_a_node_that_someone_else_uncordoned(world, site, chat, card):
    world.cordon("node-1", on=False)
    all_running(world, chat)

    with unchanged(world, site):
        chat.click(card, "Uncordon")
        reply(chat, card, "nothing was changed")
        reply(chat, card, "No pod of Deployment/web in shop is Pending now.")


def test_a_node_that_has_filled_up(world, site, chat, card):
    world.resident("node-1", cpu="3500m")
    card_with(chat, "", "would not help")

    with unchanged(world, site):
        chat.click(card, "Uncordon")
        reply(chat, card, "nothing was changed")
        assert "Uncordon" not in str(reply(chat, card, "shop/web is d").buttons)


def test_a_value_cannot_name_a_node_that_the_card_did_not(world, site, chat):
    cordon_long_ago(world, world.node("other", cpu="2"))
    forgotten_cordon(world)
    card = card_with(chat, "Uncordon node-1", "3 of 3")
    uid = world.call("GET", f"{NODES}/other")["metadata"]["uid"]

    with unchanged(world, site):
        chat.click(card, "Uncordon", value=forged(card, objects=[["Node", "other", uid]]))
        reply(chat, card, "no longer the one that the card showed")


def test_a_template_that_was_edited_since(world, site, chat):
    oversized_deployment(world)
    card = card_with(chat, "request")
    world.edit("deployments", containers=[container(cpu="600")])
    wait_for(lambda: len(world.pods("web")) == 2, "the rollout's pod")

    with unchanged(world, site):
        chat.click(card, "request")
        reply(chat, card, "nothing was changed")


def test_a_fix_that_is_no_longer_enabled(world, site, chat):
    repaired_stateful_set(world)
    card = card_with(chat, "Recreate")
    card_with(site.strict.slack, "", "kubectl delete pod web-0")  # its fresh card comes from its own cache

    with unchanged(world, site):
        site.strict.slack.click(card, "Recreate")
        reply(chat, card, "recreate-pod is no longer enabled")
        assert not reply(chat, card, "shop/web is d").buttons


def test_the_rate_limit_counts_the_changes_of_every_replica(world, site, chat, card):
    another = card_with(chat, "Uncordon")
    chat.click(card, "Uncordon")
    reply(chat, card, "uncordoned node-1.")

    site.strict.slack.click(another, "Uncordon")

    assert "try again in" in reply(chat, another, "The limit of 1 change in 60 min is reached", only_for=USER).plain
    assert site.proxy.changes == [("node-1", 200)]
    assert another.buttons
    assert len(json.loads(world.call("GET", LOCK)["metadata"]["annotations"]["pendingbot/clicks"])["entries"]) == 1


def test_a_stale_cache_refuses(world, site, chat, card):
    site.proxy.cut_watches("pods")
    card_with(chat, "", "out of date")

    with unchanged(world, site):
        chat.click(card, "Uncordon")
        reply(chat, card, "is stale (pods)", only_for=USER)
    assert card.buttons
