"""Incidents to click on, and ways to see what came of it."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tests.e2e.asking import ASK_EVERY, answer_to
from tests.rig.child import wait_for
from tests.rig.specs import container
from tests.rig.world import NODES

LOCAL_APPROVER = "U0777"
LOCK = "/apis/coordination.k8s.io/v1/namespaces/pendingbot/leases/pendingbot-changes-prod"


def card_with(slack, label, holding=""):
    """Asks until the bot's cache has caught up with the stage."""

    def asked():
        first = answer_to(slack, "web shop")
        if not first.only_for:
            card = wait_for(lambda: slack.thread(first), "card")[0]
            labels = " ".join(button["text"]["text"] for button in card.buttons)
            if holding in card.plain and label in labels:
                return card
        return None

    try:
        return wait_for(asked, "card", every=ASK_EVERY)
    except TimeoutError:
        raise AssertionError(f"no button {label!r}; the last answer was {slack.messages()[-1]}") from None


def cordon_long_ago(world, name):
    world.cordon(name)
    world.backdate_cordon(name, datetime.now(UTC) - timedelta(hours=3))


def forgotten_cordon(world, nodes=1):
    """Three pods, or one for each node, that need all of the cordoned nodes."""
    for name in world.nodes(nodes):
        cordon_long_ago(world, name)
    world.stuck(max(3, nodes), cpu="1" if nodes == 1 else "3")


def cordoned(world):
    return [node["metadata"]["name"] for node in world.call("GET", NODES)["items"] if node["spec"].get("unschedulable")]


def recorded(world, namespace="default"):
    events = world.call("GET", f"/api/v1/namespaces/{namespace}/events?fieldSelector=source%3Dpendingbot")["items"]
    return [(event["involvedObject"]["name"], event["reason"], event["message"]) for event in events]


def specs(world):
    """All that a fix could change."""
    paths = (NODES, f"{world.core}/pods", f"{world.apps}/deployments", f"{world.apps}/statefulsets")
    return {item["metadata"]["uid"]: item["spec"] for path in paths for item in world.call("GET", path)["items"]}


def forged(card, **fields):
    return json.dumps(json.loads(card.buttons[0]["value"]) | fields)


def reply(chat, card, text, **fields):
    return chat.wait_for(text, thread_ts=card.thread_ts, **{"only_for": None} | fields)


@contextmanager
def unchanged(world, site):
    before = specs(world)
    yield
    assert specs(world) == before
    assert site.proxy.changes == []
    assert recorded(world) == recorded(world, "shop") == []


def repaired_stateful_set(world):
    world.node("node-1")
    stuck = world.stuck(kind="statefulsets", cpu="8")
    world.edit("statefulsets", containers=[container(cpu="1")])
    return stuck


def oversized_deployment(world):
    world.node("node-1")
    world.stuck(cpu="500")
