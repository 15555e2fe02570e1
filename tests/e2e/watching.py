"""What the end-to-end tests of the watchdog share."""

from bot.cluster.state import KEY, decode
from tests.rig.child import wait_for
from tests.rig.slack_workspace import CHANNEL

STATE = "/api/v1/namespaces/pendingbot/configmaps/pendingbot-state-lab"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/pendingbot/leases/pendingbot"


def hurried(**watchdog):
    timing = {"pendingFor": "1s", "interval": "300ms", "resolveAfter": "1s"}
    return {"watchdog": {"channel": CHANNEL, **timing, **watchdog}}


def recorded(world):
    """Waits until there is an alert, and the whole outbox has been posted and recorded."""

    def settled():
        groups = decode(world.call("GET", STATE)["data"][KEY]).groups.values()
        return groups and all(group.delivery.ts and not group.delivery.queued for group in groups)

    wait_for(settled, "recorded alert")


def metric(bot, name):
    lines = [line for line in bot.get("/metrics")[1].splitlines() if line.startswith(f"pendingbot_{name}")]
    return sum(float(line.rpartition(" ")[2]) for line in lines)


def let_tick(bot, times=3):
    for _ in range(times):
        last = metric(bot, "last_tick")
        wait_for(lambda last=last: metric(bot, "last_tick") > last, "tick")
