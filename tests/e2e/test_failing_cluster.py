"""Alerts go on while a cluster fails. Faults share bots, since each takes long to wait out."""

import re

from bot.cluster.leader_election import NAME
from tests.e2e.watching import LEASE, hurried, let_tick, metric, recorded
from tests.rig.child import wait_for
from tests.rig.install import install
from tests.rig.replica import CLUSTERS, HOME, OTHER, Replica, leader_of, split
from tests.rig.webhook import failing_webhook


def test_a_failing_webhook_and_a_bot_without_slack_hold_up_no_alert(world, slack, start_bot):
    world.node("n1")
    world.stuck(cpu="64")
    account = install(world.plane)
    trial = start_bot(hurried(), account, mode="no-slack")
    trial.wait_for_log("shop/web", event="post")
    holders = {each["metadata"]["name"] for each in world.call("GET", LEASE.rpartition("/")[0])["items"]}
    assert holders == {f"{NAME}.no-slack"}

    with failing_webhook(world.plane):
        real = start_bot(hurried(), account, environment={"POD_NAME": "real"})
        parent = slack.wait_for("shop/web")
        assert "webhook" in slack.wait_for("cannot keep the state").plain
    slack.wait_for("keeps the state of its alerts for lab again")
    recorded(world)
    assert (len(slack.parents()), len(slack.thread(parent)), leader_of(world.plane, HOME)) == (3, 1, "real")

    assert real.terminate() == 0
    let_tick(trial, 10)  # longer than between its attempts at a Lease
    assert not leader_of(world.plane, HOME)


def test_the_leader_loses_a_cluster_and_then_dies_as_the_home_cluster_goes_down(world, slack, tmp_path):
    def alerts():
        return [re.search(r"\w+/\w+", each.plain)[0] for each in slack.parents() if each.plain.startswith("🔴")]

    world.node("n1")
    bank = world.within("bank")
    config = hurried(interval="1s", unreachableAfter="20s", ignore=split({"shop": HOME, "bank": OTHER}))
    with (
        Replica("first", world.plane, slack, tmp_path, config) as first,
        Replica("second", world.plane, slack, tmp_path, config) as second,
    ):
        first.start()
        wait_for(lambda: all(leader_of(world.plane, cluster) for cluster in CLUSTERS), "leader")
        second.start()
        world.stuck(cpu="64")
        slack.wait_for("shop/web")
        recorded(world)
        wait_for(lambda: metric(second.bot, "cache_synced") == metric(first.bot, "cache_synced") == 2, "loaded caches")

        first.proxies[OTHER].cut()
        bank.stuck(cpu="64")
        slack.wait_for("bank/web")
        assert [leader_of(world.plane, cluster) for cluster in CLUSTERS] == ["first", "second"]

        first.kill()
        second.proxies[HOME].cut()
        bank.stuck(name="api", nodeSelector={"pool": "none"})
        slack.wait_for("bank/api", 15)  # sooner than a standby would post it
        slack.wait_for("has not been able to watch lab")

        second.proxies[HOME].reset()
        slack.wait_for("lab is back")
        # An outage counts from a quiet watch's last word, so on a slow machine that of prod may be announced too.
        others = [each for each in slack.parents() if not re.search("watch prod|prod is back", each.plain)]
        assert alerts() == ["shop/web", "bank/web", "bank/api"] and len(others) == 5, slack.transcript()
        assert "resolved" not in slack.transcript()
