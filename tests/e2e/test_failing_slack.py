"""Alerts go on while Slack fails. Faults share bots, since each takes long to wait out."""

from tests.e2e.watching import hurried, let_tick, metric, recorded
from tests.rig.child import wait_for
from tests.rig.install import install
from tests.rig.replica import HOME, leader_of
from tests.rig.slack_workspace import CHANNEL, GROUP, Channel

ALWAYS = 10**6
NO_SOCKET = "has had no Socket Mode connection"
REFUSALS = {
    "bank": "no_permission",
    "chat": "team_access_not_granted",
    "feed": "ekm_access_denied",
    "mail": "never_seen_before",
}


def parents(slack, text):
    return [parent for parent in slack.parents() if text in parent.plain]


def test_a_bot_that_starts_while_slack_is_down_watches_meanwhile(world, slack, start_bot):
    world.node("n1")
    world.stuck(nodeSelector={"pool": "gone"})
    with slack.outage():
        bot, stopped = (start_bot(hurried(), install(world.plane), ready=False) for _ in range(2))
        for each in (bot, stopped):
            wait_for(lambda each=each: each.get("/readyz") == (503, "waiting for Slack\n"), "probe")
        assert bot.get("/healthz")[0] == 200 and "pendingbot_slack_reachable 0" in bot.get("/metrics")[1]
        assert stopped.terminate() == 0
        wait_for(lambda: "pendingbot_workload_short_pods{" in bot.get("/metrics")[1], "gauge")
        wait_for(lambda: 'pendingbot_owed_messages{cluster="lab"} 2' in bot.get("/metrics")[1], "queued alert")

    slack.wait_for("shop/web is down")
    bot.wait_until_ready()
    wait_for(lambda: metric(bot, "socket_connected"), "connection")
    assert slack.command("help").ok


def test_no_socket_at_the_start_refusing_channels_closed_edits_and_a_deleted_alert(world, slack, start_bot):
    world.node("n1")
    routes = [{"namespaces": [namespace], "channel": f"C{namespace.upper()}"} for namespace in REFUSALS]
    for route, (namespace, error) in zip(routes, REFUSALS.items(), strict=True):
        slack.channels[route["channel"]] = Channel()
        slack.fail(error=error, channel=route["channel"], times=ALWAYS)
        world.within(namespace).workload(nodeSelector={"pool": namespace})
    world.stuck(cpu="64")
    no_socket = slack.fail("apps.connections.open", error="internal_error", times=ALWAYS)
    bot = start_bot(hurried(routes=routes, mention=GROUP), install(world.plane), ready=False)

    for namespace in REFUSALS:
        assert (
            f"Meant for the channel C{namespace.upper()}" in slack.wait_for(f"{namespace}/web", channel=CHANNEL).plain
        )
    recorded(world)

    slack.fail("chat.update", error="edit_window_closed", times=ALWAYS)
    [parent] = parents(slack, "shop/web")
    world.scale("web", 2)
    slack.wait_for("Now: shop/web, 0 of 2 serving", thread_ts=parent.ts)
    world.scale("web", 0)
    slack.wait_for("shop/web: resolved", thread_ts=parent.ts, broadcast=True)
    assert parents(slack, "shop/web") == [parent] and slack.pings == [GROUP] * 5

    slack.delete(parent)
    world.scale("web", 1)  # it reopens, which is said in a reply
    again = wait_for(lambda: [each for each in parents(slack, "shop/web") if each.buttons], "new parent")[0]
    slack.wait_for(thread_ts=again.ts)
    assert parents(slack, "shop/web") == [again] and len(slack.calls("chat.delete")) == 1

    slack.wait_for(NO_SOCKET)
    assert "pendingbot_socket_connected 0.0" in bot.get("/metrics")[1]
    no_socket.times = 0
    slack.wait_for("connected to Slack again")
    assert metric(bot, "socket_connected") == 1 and slack.command("help").ok
    assert (len(parents(slack, NO_SOCKET)), [len(parents(slack, f"{each}/web")) for each in REFUSALS]) == (1, [1] * 4)


def test_only_the_leader_loses_slack_and_no_socket_can_be_opened_again(world, slack, start_bot):
    world.node("n1")
    account, route = install(world.plane), slack.route()
    start_bot(hurried(), account, environment=route.environment)
    wait_for(lambda: leader_of(world.plane, HOME), "leader")
    other = start_bot(hurried(), account, environment={"POD_NAME": "other"})
    no_socket = slack.fail("apps.connections.open", error="internal_error", times=ALWAYS)

    with route.cut():
        slack.sockets.drop()
        world.stuck(cpu="64")
        slack.wait_for("shop/web")
        assert leader_of(world.plane, HOME) == "other"
        slack.wait_for(NO_SOCKET)
        let_tick(other)
        assert metric(other, "socket_connected") == 0
    no_socket.times = 0

    slack.wait_for("connected to Slack again")
    wait_for(lambda: metric(other, "socket_connected"), "connection")
    assert len(slack.parents()) == 3, slack.transcript()
