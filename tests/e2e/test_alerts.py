"""The watchdog on a real control plane and the Slack stand-in, under the shipped service account."""

import itertools

from tests.e2e.watching import hurried, let_tick, metric, recorded
from tests.rig.child import wait_for
from tests.rig.install import install
from tests.rig.slack_workspace import BYSTANDER, GROUP, OTHER_TEAM, SECOND_CHANNEL, USER
from tests.rig.specs import cannot_start, placed, verdict
from tests.rig.world import NODES


def test_forty_replicas_are_one_alert_and_any_replica_takes_its_buttons(world, slack, start_bot):
    world.node("n1", cordoned=True)
    world.stuck(40, cpu="50m")
    config = hurried(mention=GROUP) | {"fixes": {"approvers": [USER]}}
    leader = start_bot(config, install(world.plane), mode="http")

    parent = slack.wait_for("shop/web is down: 0 of 40 serving, 40 Pending")
    card = slack.wait_for("kubectl uncordon n1", thread_ts=parent.ts)
    let_tick(leader)
    assert slack.messages() == [parent, card]
    assert [button["action_id"] for button in card.buttons] == ["fix:uncordon"]
    assert slack.pings == [GROUP]
    assert (metric(leader, "leader"), metric(leader, "open_alerts"), leader.get("/healthz")[0]) == (1, 1, 200)

    follower = start_bot(config, install(world.plane), mode="http")  # from here on Slack delivers to it
    snooze = parent.buttons[1]
    slack.click(parent, snooze, BYSTANDER, OTHER_TEAM)
    slack.wait_for("only people of the workspace", only_for=BYSTANDER)
    slack.click(parent, snooze, value='{"v":2}')
    slack.wait_for("cannot read that button", only_for=USER)
    slack.click(parent, snooze)
    slack.wait_for("snoozed this until", thread_ts=parent.ts)
    slack.click(parent, snooze)
    slack.wait_for("already snoozed", only_for=USER)
    wait_for(lambda: "Snoozed until" in parent.plain, "snoozed parent")

    slack.click(parent, "Re-check")
    slack.shortcut(parent)
    slack.mention(thread_ts=parent.ts)
    wait_for(lambda: sum("Checked again: shop/web, 0 of" in m.plain for m in slack.thread(parent)) == 3, "checks")
    wait_for(lambda: metric(follower, "pending_pods") == 40, "follower's gauge")
    assert (slack.parents(), metric(follower, "leader")) == ([parent], 0)

    said = len(slack.messages())
    slack.deliver_to(leader.events_url)
    slack.mention(thread_ts=parent.ts, retry=1)
    assert leader.terminate() == 0
    assert len(slack.messages()) == said


def test_an_upgrade_that_strands_300_pods_is_one_parent_and_resolves_with_the_uncordon(world, slack, start_bot):
    nodes = world.nodes(4, cordoned=True)
    for name, version in zip(nodes, ("v1.33.1", "v1.32.4", "v1.32.4", "v1.32.4"), strict=True):
        world.kubelet_version(name, version)
    start_bot(hurried(), install(world.plane))
    for i in range(30):  # they come due over many ticks
        world.workload(f"app-{i}", 10, cpu="10m")

    parent = slack.wait_for("300 pods of 30 workloads Pending")
    assert "1 on v1.33.1 and 3 on v1.32.4" in parent.plain and "4 of 4 nodes cordoned" in parent.plain
    assert "0 of 10 serving" in parent.plain

    for name in nodes:
        world.cordon(name, False)
    wait_for(lambda: world.start_placed_pods() or "resolved" in parent.plain, "resolved parent")
    assert "30 workloads: resolved after" in parent.plain and "were uncordoned and took 300 pods" in parent.plain
    assert slack.parents() == [parent]
    posts = [call.at for call in slack.calls("chat.postMessage")]
    assert min(later - earlier for earlier, later in itertools.pairwise(posts)) > 0.9


def test_a_deleted_parent_comes_back_and_its_end_names_the_preempted_pod(world, slack, start_bot):
    world.node("n1", labels={"pool": "old"})
    world.resident("n1", cpu="3")
    world.priority_class("urgent", 1000)
    world.stuck(cpu="3", priorityClassName="urgent", nodeSelector={"pool": "new"})
    start_bot(hurried(), install(world.plane))
    deleted = slack.wait_for("shop/web")
    recorded(world)

    slack.delete(deleted)
    world.scale("web", 2)
    parent = slack.wait_for("0 of 2 serving, 2 Pending", thread_ts=None)
    slack.wait_for(thread_ts=parent.ts)

    world.scale("web", 1)
    wait_for(lambda: len(world.pods("web")) == 1, "end of one pod")  # or the scheduler might preempt for that one
    world.call("PATCH", f"{NODES}/n1", {"metadata": {"labels": {"pool": "new"}}})
    wait_for(lambda: world.start_placed_pods() or "resolved" in parent.plain, "resolved parent")
    assert "the scheduler preempted shop/batch-1" in parent.plain
    assert all(map(placed, world.pods("web"))) and slack.parents() == [parent]


def test_annotations_route_and_cluster_text_pings_nobody(world, slack, start_bot):
    evil = "<!channel> <@U0123> @here"
    world.node("n1")
    world.within("sandbox", annotations={"pendingbot/ignore": "true"}).stuck(cpu="64")
    routed = world.within("bank", annotations={"pendingbot/channel": SECOND_CHANNEL})
    routed.unstarted("n1", cannot_start("ErrImagePull", evil, image=evil))
    bot = start_bot(hurried(), install(world.plane))

    parent = slack.wait_for("bank/web", channel=SECOND_CHANNEL)
    slack.wait_for("<!channel>", thread_ts=parent.ts)
    let_tick(bot)

    assert (slack.parents(), slack.pings) == ([parent], [])


def test_without_slack_or_a_channel_alerts_go_to_the_log(world, start_bot):
    world.node("n1")
    assert verdict(world.stuck(cpu="64"))
    watchdog = {"pendingFor": "0", "interval": "1h"}  # so it must tick as soon as it has loaded

    bot = start_bot({"watchdog": watchdog, "slack": {"channels": [{"namespaces": []}]}}, mode="no-slack")

    bot.wait_for_log("shop/web is down: 0 of 1 serving, 1 Pending", event="post")
    assert bot.terminate() == 0
    assert [line for line in bot.logs() if line["level"] != "info"] == []
