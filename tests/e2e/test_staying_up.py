"""Crashes, failover and outages, on a real control plane and the Slack stand-in."""

import re
import threading
import time

import pytest

from bot.cluster.state import KEY, decode
from tests.e2e.asking import with_dead_cluster
from tests.e2e.watching import LEASE, STATE, hurried, let_tick, metric, recorded
from tests.rig.api_proxy import ApiProxy
from tests.rig.child import wait_for
from tests.rig.install import install


@pytest.fixture
def account(world):
    """And one workload that is stuck."""
    world.node("n1")
    world.stuck(cpu="64")
    return install(world.plane)


def subjects(slack):
    alerts = (parent.plain for parent in slack.parents() if parent.plain.startswith(("🔴", "⏸")))
    return sorted(alert.split()[1].rstrip(":") for alert in alerts)


def test_kill_9_between_post_and_record_repeats_nothing_and_another_replica_takes_over(
    world, slack, start_bot, account
):
    slack.fail(held_until=(killed := threading.Event()))
    first = start_bot(hurried(), account, ready=False, environment={"POD_NAME": "a"})
    wait_for(lambda: slack.calls("chat.postMessage"), "post on its way")
    first.kill()
    killed.set()
    parent = slack.wait_for("shop/web")

    again = start_bot(hurried(), account, environment={"POD_NAME": "a"})  # its container restarts
    standby = start_bot(hurried(), account, environment={"POD_NAME": "b"})
    slack.wait_for(thread_ts=parent.ts)
    recorded(world)
    assert (len(slack.messages()), metric(standby, "leader")) == (2, 0)

    again.kill()
    killed_at = time.monotonic()
    world.stuck(name="api", nodeSelector={"pool": "none"})
    slack.wait_for("shop/api")
    assert time.monotonic() - killed_at < 30
    let_tick(standby)
    assert subjects(slack) == ["shop/api", "shop/web"]
    assert len(slack.thread(parent)) == 1

    assert standby.terminate() == 0
    assert not world.call("GET", LEASE)["spec"].get("holderIdentity")


def test_an_outage_of_the_home_cluster_is_said_once_and_resolves_nothing(world, slack, start_bot, account):
    bots = [start_bot(hurried(unreachableAfter="1s"), account) for _ in range(2)]
    parent = slack.wait_for("shop/web")
    recorded(world)

    with world.plane.outage():
        slack.wait_for("has not been able to watch lab")
        assert [bot.get("/healthz")[0] for bot in bots] == [200, 200]
    slack.wait_for("lab is back")
    world.stuck(name="api", nodeSelector={"pool": "none"})
    slack.wait_for("shop/api")

    assert len(slack.parents()) == 4, slack.transcript()
    assert subjects(slack) == ["shop/api", "shop/web"]
    assert not any("resolved" in call.arguments["text"] for call in slack.calls("chat.update"))
    assert len(slack.thread(parent)) == 1


def test_an_outage_of_slack_and_its_errors_lose_and_repeat_nothing(world, slack, start_bot, account):
    bot = start_bot(hurried(), account)
    slack.wait_for("shop/web")
    recorded(world)

    with slack.outage():
        world.stuck(name="api", nodeSelector={"pool": "none"})
        bot.wait_for_log("Slack cannot be reached")
        slack.fail(status=429, retry_after=2)
        slack.fail(status=500, stored=True)
        slack.fail(drop=True)
        slack.fail(drop=True, stored=True)
    parent = slack.wait_for("shop/api")
    recorded(world)

    assert subjects(slack) == ["shop/api", "shop/web"] and len(slack.thread(parent)) == 1
    limited, retried, *rest = (call.at for call in slack.calls("chat.postMessage")[2:])
    assert retried - limited >= 2 and len(rest) == 2


def test_newer_state_and_a_dead_cluster_are_reported_and_hold_up_no_alert(world, slack, start_bot, account, tmp_path):
    newer = {KEY: '{"version": 99}'}
    world.call("POST", STATE.rpartition("/")[0], {"metadata": {"name": "pendingbot-state-lab"}, "data": newer})
    kubeconfig = with_dead_cluster(account, tmp_path, "prod")
    clusters = [{"context": "lab"}, {"context": "prod"}]

    bot = start_bot(hurried(unreachableAfter="1s") | {"clusters": clusters}, kubeconfig)

    for said in ("has format 99", "shop/web", "has not been able to watch prod"):
        slack.wait_for(said)
    let_tick(bot, 5)
    assert len(slack.parents()) == 3
    assert world.call("GET", STATE)["data"] == newer


def test_a_moment_without_permission_is_not_announced(world, slack, start_bot, account, tmp_path):
    with ApiProxy(world.plane) as proxy:
        bot = start_bot(hurried(), proxy.kubeconfig(account, tmp_path / "proxied"))
        slack.wait_for("shop/web")
        recorded(world)

        proxy.refused, proxy.refusal = re.compile("pendingbot-state"), 403
        bot.wait_for_log("kept in memory only")
        let_tick(bot, 2)
        proxy.reset()
        let_tick(bot, 3)

        assert len(slack.parents()) == 1
        bot.kill()


def test_a_silent_watch_resolves_nothing_unconfirmed(world, slack, start_bot, account, tmp_path):
    def cleared_at():
        [group] = decode(world.call("GET", STATE)["data"][KEY]).groups.values()
        return group.cleared_at

    with ApiProxy(world.plane) as proxy:
        bot = start_bot(hurried(resolveAfter="3s"), proxy.kubeconfig(account, tmp_path / "proxied"))
        parent = slack.wait_for("shop/web")
        recorded(world)
        proxy.refused = re.compile(r"/pods\?.*Pending")  # no end is confirmed, however late the next pod comes
        world.scale("web", 0)
        due = wait_for(cleared_at, "quiet thread") + 3
        proxy.flowing.clear()
        world.scale("web", 1)
        wait_for(world.pods, "next pod")
        proxy.refused = None
        wait_for(lambda: time.time() > due, "end of resolveAfter")
        let_tick(bot, 6)
        slack.click(parent, "Re-check")
        slack.wait_for("cannot tell", thread_ts=parent.ts)
        assert "resolved" not in parent.plain

        world.scale("web", 0)
        wait_for(lambda: "resolved" in parent.plain, "resolved parent")
        bot.kill()
