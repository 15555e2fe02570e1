"""A channel limited to shop, through real Bolt and a real API server."""

from bot.model.sentences import HIDDEN
from tests.e2e.asking import answer_to, card_under
from tests.e2e.watching import hurried, recorded
from tests.rig.child import wait_for
from tests.rig.install import install
from tests.rig.slack_workspace import CHANNEL, SECOND_CHANNEL, USER
from tests.rig.specs import cannot_start, container, placed
from tests.rig.world import NODES

ONLY_SHOP = {"slack": {"channels": [{"channel": CHANNEL, "namespaces": ["shop"]}]}}


def assert_hidden(slack):
    """In every request to Slack for the limited channel: posts, edits and their metadata."""
    calls = (call for method in ("chat.postMessage", "chat.update") for call in slack.calls(method))
    sent = "\n".join(
        (*(str(call) for call in calls if CHANNEL in str(call)), *(m.plain for m in slack.messages(CHANNEL)))
    )
    assert "shop/web" in sent
    assert "project-x" not in sent and "secret" not in sent


def test_a_preempted_pod_is_hidden_though_its_namespace_has_no_pods_left(world, slack, start_bot):
    world.node("n1", labels={"pool": "old"})
    other = world.within("project-x")
    other.resident("n1", app="secret-model", cpu="3")
    world.priority_class("urgent", 1000)
    world.stuck(cpu="3", priorityClassName="urgent", nodeSelector={"pool": "new"})
    start_bot(hurried() | ONLY_SHOP, install(world.plane))
    parent = slack.wait_for("shop/web")
    recorded(world)

    world.call("PATCH", f"{NODES}/n1", {"metadata": {"labels": {"pool": "new"}}})
    wait_for(lambda: other.start_placed_pods() or all(map(placed, world.pods())), "preemption")
    wait_for(lambda: world.start_placed_pods() or "resolved" in parent.plain, "resolved parent")

    assert other.pods() == []
    assert f"the scheduler preempted {HIDDEN}" in parent.plain
    assert f"evicted {HIDDEN}" in answer_to(slack, "web shop").plain
    assert "evicted project-x/secret-model" in answer_to(slack, "web shop", channel=SECOND_CHANNEL).plain
    assert_hidden(slack)


def test_an_image_that_looks_like_a_pod_of_another_namespace_stays_whole(world, slack, start_bot):
    image = "grafana/grafana:11"
    world.within("grafana").resident(world.node("n1"), app="grafana")
    status = cannot_start("ErrImagePull", f'Failed to pull image "{image}": not found', image)
    world.unstarted("n1", status, containers=[container(image=image)])
    start_bot(ONLY_SHOP, install(world.plane))

    parent = answer_to(slack, "web shop")

    said = parent.plain + card_under(slack, parent).plain
    assert image in said and HIDDEN not in said


def test_alerts_rechecks_and_replies_to_a_click_hide_other_namespaces(world, slack, start_bot):
    world.node("n1", cordoned=True)
    world.node("n2")
    other = world.within("project-x")
    other.resident("n2", app="secret-model", cpu="3")
    other.stuck(name="secret-job", cpu="64")
    world.stuck(2, cpu="3")
    fixes = {"fixes": {"approvers": [USER]}}
    start_bot(hurried() | ONLY_SHOP | fixes, install(world.plane))
    hidden, ours = (
        slack.wait_for(f"{HIDDEN} is down: 0 of 1 serving, 1 Pending"),
        slack.wait_for("shop/web is down: 0 of 2 serving, 2 Pending"),
    )
    card = slack.wait_for("kubectl uncordon n1", thread_ts=ours.ts)
    recorded(world)

    slack.click(hidden, "Re-check")
    slack.wait_for(f"Checked again: {HIDDEN}", thread_ts=hidden.ts)
    slack.click(card, card.buttons[0])
    report = slack.wait_for("1 of 2 scheduled")
    slack.wait_for(f"{HIDDEN} (3 CPU)", after=report, thread_ts=ours.ts)

    assert_hidden(slack)
