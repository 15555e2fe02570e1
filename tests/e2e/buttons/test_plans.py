"""Plans on a real cluster: their commands are run or their button clicked, and the pods are counted."""

import json
import shlex

import pytest

from bot.explain.diagnose import survey
from bot.explain.plan import plan_for
from bot.render.button_value import encode
from bot.render.plan import plan_message
from bot.slack.poster import ToChannel
from bot.slack.web import SlackPoster, web_client
from tests.comparison.lab import Lab
from tests.e2e.buttons.stage import card_with, cordon_long_ago, cordoned, recorded, reply, unchanged
from tests.rig.child import wait_for
from tests.rig.slack_http import BOT_TOKEN
from tests.rig.slack_workspace import CHANNEL, SECOND_CHANNEL, USER
from tests.rig.specs import placed
from tests.rig.world import NODES


def plan_now(world, workloads):
    def ready():
        snapshot = Lab(world.plane).snapshot()
        found = list(dict.fromkeys(finding.workload for finding in survey(snapshot)))
        return plan_for(snapshot, found) if len(found) == workloads else None

    return wait_for(ready, "every workload")


def run(world, step):
    for command in step.fix.commands:
        assert world.plane.kubectl(*shlex.split(command)[1:]).returncode == 0


def scheduled(world):
    return sum(map(placed, world.call("GET", "/api/v1/pods")["items"]))


def assert_settles_at(world, pods):
    wait_for(lambda: scheduled(world) >= pods, f"{pods} scheduled pods")
    world.settle()
    assert scheduled(world) == pods


def three_workloads(world, nodes):
    """Seven pods, of which a node takes three, and one that no node takes."""
    for name in world.nodes(nodes):
        cordon_long_ago(world, name)
    world.stuck(2, name="cart", cpu="1")
    world.within("billing").stuck(2, name="invoices", cpu="1")
    world.stuck(name="huge", cpu="64")
    world.stuck(3, cpu="1")
    return plan_now(world, 4)


def test_uncordon_and_add_nodes(world):
    plan = three_workloads(world, nodes=1)
    uncordon, more = plan.steps
    (new,) = more.fix.add_nodes

    run(world, uncordon)
    assert_settles_at(world, uncordon.fix.clears)
    world.nodes(new.count - 1, "new")
    assert_settles_at(world, 6)  # one node fewer is not enough
    world.node("last")
    assert_settles_at(world, plan.outcome.pods)

    assert (uncordon.fix.clears, plan.outcome.pods, plan.outcome.waiting) == (3, 7, 8)
    assert [each.workload.name for each in plan.left] == ["huge"]


def test_one_quota_for_all(world):
    world.nodes(2)
    path = f"{world.core}/resourcequotas"
    hard = {"requests.cpu": "500m", "requests.memory": "512Mi"}  # memory has room for either workload, not for both
    world.call("POST", path, {"metadata": {"name": "small"}, "spec": {"hard": hard}})
    wait_for(lambda: world.call("GET", f"{path}/small")["status"].get("used"), "the quota's status")
    world.workload("web", 3, cpu="1")
    world.workload("cart", 2, cpu="1")
    (step,) = plan_now(world, 2).steps

    run(world, step)

    assert_settles_at(world, step.fix.clears)
    status = world.call("GET", f"{path}/small")["status"]
    assert (step.fix.clears, status["used"]) == (5, status["hard"])


@pytest.fixture
def post(world, chat):
    """Posts the plan for `three_workloads` in a thread, once the bot's cache has them all."""

    def posted(channel=CHANNEL):
        plan = three_workloads(world, nodes=4)
        card_with(chat, "Uncordon", "3 of 3")
        poster = SlackPoster(web_client(BOT_TOKEN, f"{chat.api.url}/api/"))
        message = plan_message(plan, lambda plan, fix: json.dumps(json.loads(encode(plan, fix)) | {"cluster": "prod"}))
        thread = poster.send(ToChannel(channel), plan_message(plan))
        return chat.find(channel, poster.send(ToChannel(channel, thread), message))

    return posted


def test_the_report_after_a_click_counts_as_the_plan_did(world, chat, post):
    plan = post()
    assert "places 7 of 8" in plan.plain

    assert chat.click(plan, "Uncordon 3 nodes").ok

    reply(chat, plan, "7 of 8 scheduled on node-1, node-2 and node-3. 1 pod still has no node.")
    reply(chat, plan, "shop/huge: It asks for 64 CPU")
    assert (scheduled(world), cordoned(world)) == (7, ["node-4"])
    assert "for Deployment/invoices in billing and Deployment/cart, " in recorded(world)[0][2]


def test_a_click_after_a_drain_began_changes_nothing(world, site, chat, post):
    plan = post()
    world.call("PATCH", f"{NODES}/node-2", {"metadata": {"annotations": {"example.com/rebooting": "yes"}}})

    with unchanged(world, site):
        chat.click(plan, "Uncordon 3 nodes")

        reply(chat, plan, "the reboot robot is draining node-2")
        reply(chat, plan, "Uncordon node-1, node-3 and node-4")


def test_a_channel_must_be_allowed_every_namespace(world, site, chat, post):
    plan = post(SECOND_CHANNEL)

    with unchanged(world, site):
        chat.click(plan, "Uncordon 3 nodes")

        reply(chat, plan, "may not act on the namespace shop", only_for=USER)
