"""Each fix, from the command to the scheduled pod."""

import shlex

from tests.e2e.buttons.stage import (
    LOCAL_APPROVER,
    card_with,
    cordoned,
    forgotten_cordon,
    oversized_deployment,
    recorded,
    repaired_stateful_set,
    reply,
    specs,
)
from tests.rig.child import wait_for
from tests.rig.slack_workspace import GROUP_MEMBER, USER
from tests.rig.specs import placed


def test_uncordon_from_command_to_scheduled_pods(world, site, chat, card):
    assert "confirm" not in card.buttons[0]

    assert chat.click(card, "Uncordon").ok

    reply(chat, card, "3 of 3 scheduled on node-1.")
    assert [pod["spec"]["nodeName"] for pod in world.pods("web")] == ["node-1"] * 3
    assert not card.buttons
    assert f"✓ @{USER} uncordoned node-1, " in card.plain
    assert recorded(world) == [
        ("node-1", "Uncordoned", f"Slack user {USER} uncordoned node-1 for Deployment/web in shop, from channel C0123.")
    ]
    line = site.main.bot.wait_for_log(event="fix", ts=card.ts, outcome="applied", user=USER, cluster="prod")
    assert [(each["object"], each["result"]) for each in line["targets"]] == [("Node/node-1", "done")]
    assert 'kind="uncordon",outcome="applied"' in site.main.bot.get("/metrics")[1]

    undo = reply(chat, card, "To reverse it").plain.splitlines()[-1]
    assert world.plane.kubectl(*shlex.split(undo)[1:]).returncode == 0
    assert cordoned(world) == ["node-1"]


def test_a_member_of_a_group_uncordons_several_nodes(world, chat):
    forgotten_cordon(world, nodes=3)
    card = card_with(chat, "Uncordon", "3 of 3")

    chat.click(card, "Uncordon", user=GROUP_MEMBER)

    reply(chat, card, "3 of 3 scheduled on node-1, node-2 and node-3.")
    assert cordoned(world) == []
    assert len(recorded(world)) == 3


def test_an_approver_of_this_cluster_recreates_a_pod(world, chat):
    stuck = repaired_stateful_set(world)
    card = card_with(chat, "Recreate")

    chat.click(card, "Recreate", user=LOCAL_APPROVER)

    reply(chat, card, "1 of 1 scheduled on node-1.")
    (pod,) = world.pods("web")
    assert placed(pod)
    assert pod["metadata"]["uid"] != stuck["metadata"]["uid"]
    assert [event[:2] for event in recorded(world, "shop")] == [("web-0", "PodRecreated")]


def test_set_requests_asks_first_and_follows_the_new_pod(world, chat):
    oversized_deployment(world)
    card = card_with(chat, "request")
    assert card.buttons[0]["confirm"]

    chat.click(card, "request")

    wait_for(lambda: world.start_placed_pods() or "1 of 1 scheduled on node-1." in chat.messages()[-1].plain, "report")
    undo = reply(chat, card, "To reverse it").plain.splitlines()[-1]
    assert world.plane.kubectl(*shlex.split(undo)[1:]).returncode == 0
    (restored,) = world.call("GET", f"{world.apps}/deployments/web")["spec"]["template"]["spec"]["containers"]
    assert restored["resources"]["requests"]["cpu"] == "500"
    ((_, reason, message),) = recorded(world, "shop")
    assert (reason, message.endswith("--requests=cpu=500m")) == ("RequestsSet", True)


def test_requests_from_measured_usage_are_checked_against_usage_again(world, site, chat):
    world.node("node-1")
    world.stuck(2, cpu="3")
    world.start_placed_pods()
    (running,) = filter(placed, world.pods("web"))
    used = [{"name": "app", "usage": {"cpu": "200m", "memory": "64Mi"}}]
    site.proxy.usage = [{"metadata": {"name": running["metadata"]["name"], "namespace": "shop"}, "containers": used}]
    card = card_with(chat, "request", "plus 30%")

    chat.click(card, "request")

    reply(chat, card, "set the requests of Deployment/web.")
    (resized,) = world.call("GET", f"{world.apps}/deployments/web")["spec"]["template"]["spec"]["containers"]
    assert f"--requests=cpu={resized['resources']['requests']['cpu']}" in card.plain


def test_pods_that_lose_the_room_get_a_new_card(world, site, chat, card):
    site.proxy.flowing.clear()  # the bots hear of the new pod only once the click has been checked
    world.resident("node-1", cpu="3500m")
    world.stuck(name="later")  # so the scheduler has heard of it
    site.proxy.on_change = lambda name, forward: site.proxy.flowing.set() or forward()

    site.second.slack.click(card, "Uncordon")

    assert "3 pods still have no node" in reply(chat, card, "0 of 3 scheduled after").plain
    assert "CPU" in reply(chat, card, "shop/web is d").plain


def test_a_dry_run_reaches_the_server_and_changes_nothing(world, site, chat, card):
    before = specs(world)

    site.strict.slack.click(card, "Uncordon")

    assert "kubectl cordon" not in reply(chat, card, "would have uncordoned node-1.").plain
    assert site.proxy.changes == [("node-1", 200)]
    assert specs(world) == before
    assert recorded(world) == []
