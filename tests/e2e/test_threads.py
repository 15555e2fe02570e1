"""Mentions and the message shortcut, and the limit of namespaces for a channel."""

import pytest

from tests.e2e.asking import all_running, answer_to, card_under, strand_web
from tests.rig.child import wait_for
from tests.rig.slack_workspace import BYSTANDER, OTHER_TEAM, SECOND_CHANNEL, UNJOINED_CHANNEL, USER
from tests.rig.specs import HOST, pod_term, required


@pytest.fixture
def account(world):
    return strand_web(world)


def alert_about(slack, pod, namespace="shop", **where):
    text = f"*Alert:* Pod {namespace}/{pod['metadata']['name']} has been in a non-ready state for 15 minutes."
    return slack.say(attachments=[{"title": "[FIRING:1] KubePodNotReady", "text": text}], bot_id="B0AM", **where)


def reply_to(slack, thread, text="", **who):
    before = len(slack.thread(thread))
    assert slack.mention(text, thread.ts, channel=thread.channel, **who).ok
    return wait_for(lambda: slack.thread(thread)[before:], f"reply to {text!r}")[0]


def test_mentions_are_answered_once_in_their_thread_by_any_replica(world, account, slack, start_bot):
    bots = [start_bot({}, account) for _ in range(2)]  # the stand-in delivers to each in turn

    incident = slack.say("Checkout is down")
    assert "kubectl uncordon n1" in reply_to(slack, incident, "why is web pending in shop?").plain
    for again in ({"retry": 1}, {"retry": 2}, {"edited": True}, {"edited": True}):
        assert slack.mention("web shop", **again).ok
    asked = slack.mention("").message
    assert "1 workload waiting" in card_under(slack, asked).plain
    assert "nosuch" in reply_to(slack, slack.say("Hm"), "nosuch shop").plain
    assert "found no pod" in reply_to(slack, slack.say("Lunch?")).plain
    assert "shop/web" in reply_to(slack, alert_about(slack, world.pods("web")[0])).plain

    outsider = slack.mention("web shop", user=BYSTANDER, user_team=OTHER_TEAM).message
    slack.wait_for("only people of the workspace", only_for=BYSTANDER)
    from_a_bot = slack.mention("web shop").message
    card_under(slack, from_a_bot)
    from_a_bot.bot_id, from_a_bot.ts = "B0OTHER", slack.say("A bot's own message").ts
    assert slack.mention("web shop", retry=1).ok

    parent = answer_to(slack, "web shop")
    card_under(slack, parent)
    assert ["0 of 2 serving, 2 Pending" in reply_to(slack, parent).plain for _ in bots] == [True, True]
    world.cordon("n1", on=False)
    all_running(world, slack, len(bots))
    assert "No pod of Deployment/web in shop is Pending now." in reply_to(slack, parent, "check again").plain

    slack.scopes.remove("channels:history")
    assert "cannot read this thread (missing_scope)" in reply_to(slack, parent).plain
    assert [bot.terminate() for bot in bots] == [0, 0]
    assert (len(slack.thread(incident)), slack.thread(outsider), slack.thread(from_a_bot)) == (1, [], [])


def test_the_shortcut_answers_under_the_message(world, account, slack, start_bot):
    start_bot({}, account)
    pod = world.pods("web")[0]

    def answer(message):
        assert slack.shortcut(message).ok
        return card_under(slack, message).plain

    assert "kubectl uncordon n1" in answer(alert_about(slack, pod))
    labels = {"type": "mrkdwn", "text": f"*cluster*: mars\n*namespace*: shop\n*pod*: `{pod['metadata']['name']}`"}
    assert "about the cluster mars" in answer(slack.say(blocks=[{"type": "section", "text": labels}]))
    describe = "```Name: gone-0\nNamespace: shop\nWarning FailedScheduling 0/3 nodes are available: 3 Too many pods.```"
    assert "too-many-pods" in answer(slack.say(describe))

    slack.shortcut(slack.say("Lunch?"))
    slack.wait_for("found no pod", only_for=USER)
    slack.shortcut(alert_about(slack, pod, channel=UNJOINED_CHANNEL))
    slack.wait_for("/invite", only_for=USER, channel=UNJOINED_CHANNEL)
    slack.shortcut(shared := alert_about(slack, pod), user=BYSTANDER, team=OTHER_TEAM)
    slack.wait_for("only people of the workspace", only_for=BYSTANDER)
    assert slack.thread(shared) == []


def test_a_limited_channel_learns_nothing_of_other_namespaces(world, account, slack, start_bot):
    world.node("n2", cpu="2")
    payroll = world.within("payroll")
    payroll.resident("n2", app="ledger", cpu="1700m")
    hidden_pod = payroll.stuck(name="website", cpu="100")
    world.stuck(name="api", cpu="1", nodeSelector={HOST: "n2"})
    apart = [pod_term("ledger", HOST)[0] | {"namespaceSelector": {}}]
    world.stuck(name="shy", nodeSelector={HOST: "n2"}, affinity=required("podAntiAffinity", apart))
    start_bot({"slack": {"channels": [{"channel": SECOND_CHANNEL, "namespaces": ["sh*"]}]}}, account)
    here = {"channel": SECOND_CHANNEL}

    assert "payroll/website" in answer_to(slack, "").plain
    assert "shop/api" in answer_to(slack, "", **here).plain
    for name in ("api", "shy"):
        unlimited = answer_to(slack, name)
        assert "ledger" in card_under(slack, unlimited).plain
        limited = answer_to(slack, name, **here)
        assert "another namespace" in card_under(slack, limited).plain
    for text in ("websit", "websiet", "websiet shop", "ledgr"):
        assert answer_to(slack, text, **here).only_for == USER
    seen = "\n".join(message.plain + message.text for message in slack.messages(SECOND_CHANNEL))
    assert not any(secret in seen for secret in ("payroll", "website", "ledger-")), seen

    refused = "This channel may ask only about sh*, so not about payroll."
    assert answer_to(slack, "website payroll", **here).plain == refused
    assert answer_to(slack, "-n payroll", **here).plain == refused
    assert reply_to(slack, slack.say("Hm", **here), "payroll/website").plain == refused
    alert = alert_about(slack, hidden_pod, "payroll", **here)
    assert reply_to(slack, alert).plain == refused
    slack.shortcut(alert, user=BYSTANDER)
    slack.wait_for(refused, only_for=BYSTANDER)
