"""The slash command, through real Bolt and a real API server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from bot.services.common.workers import WORKERS
from tests.e2e.asking import ASK_EVERY, answer_to, card_under, strand_web, with_dead_cluster
from tests.rig.child import wait_for
from tests.rig.slack_workspace import BYSTANDER, CHANNEL, OTHER_TEAM, SECOND_CHANNEL, UNJOINED_CHANNEL, USER
from tests.rig.specs import pod_spec

CONFIG = {"fixes": {"approvers": [USER]}, "watchdog": {"interval": "1s"}}


@pytest.fixture
def account(world):
    return strand_web(world)


@pytest.fixture
def bot(account, start_bot):
    return start_bot(CONFIG, account)


def test_each_kind_of_question(world, slack, account, start_bot):
    world.resident("n1", app="batch")
    bot = start_bot(CONFIG, account)
    replica_set = world.pods("web")[0]["metadata"]["ownerReferences"][0]["name"]
    parent = answer_to(slack, f"`{replica_set}`\u00a0Shop")
    card = card_under(slack, parent)
    assert parent.plain.startswith("🔴 shop/web is down: 0 of 2 serving, 2 Pending for ")
    assert parent.plain.endswith("This will not clear by itself.")
    assert "kubectl uncordon n1" in card.plain
    assert [button["action_id"] for button in card.buttons] == ["fix:uncordon"]

    for text in ("", "shop", "-n shop"):
        assert "1 workload waiting, with 2 pods Pending" in answer_to(slack, text).plain
    assert card_under(slack, answer_to(slack, "cause cordoned")).buttons == []
    pasted = answer_to(slack, "0/3 nodes are available: 3 node(s) had untolerated taint {&lt;!channel&gt;: x}.")
    assert "untolerated-taint" in pasted.plain
    card_under(slack, pasted)
    assert slack.pings == []
    table = f"NAME READY STATUS RESTARTS AGE\n{world.pods('web')[0]['metadata']['name']} 0/1 Pending 0 5m"
    assert "kubectl uncordon n1" in card_under(slack, answer_to(slack, table)).plain

    private = {
        "help": "/pending web shop",
        "wbe shop": "web",
        "batch-1 shop": "Running",
        "-n default": "Nothing is Pending in namespace default.",
        "-n shpo": "There is no namespace shpo.",
        "web shop --cluster mars": "no cluster named mars; I watch lab.",
        "web shop --force": "no option --force",
    }
    for text, expected in private.items():
        reply = answer_to(slack, text)
        assert (reply.only_for, expected in reply.plain) == (USER, True), reply

    elsewhere = answer_to(slack, "web shop", channel=UNJOINED_CHANNEL)
    assert "kubectl uncordon n1" in elsewhere.plain
    assert "/invite @pendingbot" in elsewhere.plain
    assert "only people of the workspace" in answer_to(slack, "web shop", team=OTHER_TEAM).plain

    newborn = world.pod("new", pod_spec())["metadata"]["name"]
    assert answer_to(slack, f"{newborn} shop").plain.startswith(f"⏸ shop/{newborn}: 1 pod Pending")

    metrics = bot.get("/metrics")[1]
    assert 'pendingbot_questions_total{outcome="outsider",via="command"} 1.0' in metrics
    assert 'pendingbot_answer_seconds_count{via="command"}' in metrics
    assert 'pendingbot_cache_age_seconds{cluster="lab"}' in metrics
    wait_for(lambda: 'pendingbot_pending_pods{cause="cordoned",cluster="lab"} 3.0' in bot.get("/metrics")[1], "gauge")
    assert bot.get("/healthz") == (200, "ok\n")
    # With no signing secret, anyone could sign a request.
    assert urllib3.request("POST", bot.events_url, body="{}").status == 404
    assert bot.terminate() == 0
    assert len(bot.logs()) == len(bot.output().splitlines())
    assert [line for line in bot.logs() if line["logger"].startswith("slack")] == []
    assert not any(secret in bot.output() for secret in ("xoxb-", "xapp-", "/respond/"))


def test_a_burst_a_rate_limit_a_new_socket_and_a_stop_lose_no_answer(slack, bot):
    slack.fail(status=429, times=5)
    with ThreadPoolExecutor(50) as people:
        acks = list(people.map(lambda _: slack.command("web shop"), range(50)))
    assert all(ack.ok and not ack.body for ack in acks)
    wait_for(lambda: len(slack.messages()) >= 100, "fifty answers")
    assert [len(slack.thread(parent)) for parent in slack.parents()] == [1] * 50

    refusals = [slack.command("help").body.get("text") for _ in range(11)]
    assert refusals[-1].startswith("The limit is 60 questions a minute")

    slack.sockets.drop()
    slack.fail(delay=1.5)
    assert slack.command("web shop", user=BYSTANDER, channel=SECOND_CHANNEL).ok
    assert bot.terminate() == 0
    assert len(slack.messages(SECOND_CHANNEL)) == 2


def test_a_click_does_not_wait_behind_questions(world, slack, bot):
    card = card_under(slack, answer_to(slack, "web shop"))
    slack.fail(status=429, retry_after=60, times=WORKERS)
    for _ in range(WORKERS):
        slack.command("web shop")
    wait_for(lambda: len(slack.calls("chat.postMessage")) == 2 + WORKERS, "a question on every thread")

    slack.click(card, "Uncordon")

    slack.wait_for("2 of 2 scheduled on n1", thread_ts=card.thread_ts)


def test_over_http_only_signed_requests_count(account, slack, start_bot):
    bot = start_bot({}, account, mode="http")
    assert card_under(slack, answer_to(slack, "web shop")).buttons == []  # no approvers
    assert "kubectl uncordon n1" in card_under(slack, slack.mention("web shop").message).plain
    said = len(slack.messages())

    for forgery in ({"secret": "wrong"}, {"secret": ""}, {"age": 600}):
        slack.deliver_to(bot.events_url, **forgery)
        assert slack.command("web shop").status == 401
    odd = {"X-Slack-Request-Timestamp": "soon", "X-Slack-Signature": "é"}
    for headers, status in (
        ({}, 401),
        (odd, 401),
        ({"Content-Length": "2000000"}, 413),
        ({"Content-Length": "-1"}, 400),
    ):
        body = None if "Content-Length" in headers else b"\xff{"
        assert urllib3.request("POST", bot.events_url, body=body, headers=headers, retries=False).status == status

    assert bot.terminate() == 0
    assert len(slack.messages()) == said
    assert "Traceback" not in bot.output()


def test_a_cluster_that_is_down_holds_up_no_other(account, slack, start_bot, tmp_path):
    clusters = [{"name": "prod", "context": "lab"}, {"name": "lab", "context": "dead"}]
    bot = start_bot({"clusters": clusters}, with_dead_cluster(account, tmp_path))

    for _ in range(20):  # more than the pool has threads
        assert "lab could not be read yet" in answer_to(slack, "web shop --cluster lab").plain
    parent = answer_to(slack, "web shop")
    assert "(prod)" in parent.plain
    assert "lab could not be read yet" in card_under(slack, parent).plain
    assert "kubectl uncordon n1 --context lab" in card_under(slack, answer_to(slack, "web shop —cluster Prod")).plain
    assert "lab could not be read yet" in answer_to(slack, "nothing shop").plain
    assert bot.get("/healthz")[0] == 200

    assert bot.terminate() == 0
    assert sum("please ask again" in message.plain for message in slack.ephemerals()) == 20


def test_a_question_waits_for_the_first_sync_and_a_stale_answer_says_so(world, account, slack, start_bot):
    with world.plane.frozen():
        bot = start_bot({}, account, ready=False)
        assert "still loading: 0 nodes and 0 pods" in answer_to(slack, "web shop").plain
        assert (bot.get("/readyz")[0], bot.get("/healthz")[0]) == (503, 200)
    card_under(slack, slack.wait_for("0 of 2 serving, 2 Pending", channel=CHANNEL))

    world.plane.stop_api_server()  # the next test's world starts it
    wait_for(lambda: "stale" in answer_to(slack, "").plain, "stale list", every=ASK_EVERY)
    assert "stale" in answer_to(slack, "-n default").plain
    assert "stale" in card_under(slack, answer_to(slack, "web shop")).plain
    assert bot.get("/healthz")[0] == 200
