"""What the tests of the ways to ask have in common."""

import json

from tests.rig.child import free_port, wait_for
from tests.rig.install import install

ASK_EVERY = 0.5  # seconds between repeated questions, since the bot takes only 60 a minute from one person


def strand_web(world):
    """Leaves shop/web waiting for a cordoned node, and returns the shipped service account's kubeconfig."""
    world.node("n1", cordoned=True)
    world.stuck(replicas=2)
    return install(world.plane)


def answer_to(slack, text, **who):
    """The first thing that the bot says after a command. Replies in threads belong to earlier messages."""
    before = len(slack.messages())
    assert slack.command(text, **who).ok
    return wait_for(lambda: [m for m in slack.messages()[before:] if not m.thread_ts], f"answer to {text!r}")[0]


def questions_ended(bot):
    """The bot logs this once the whole answer is posted."""
    return bot.output().count("A question ended")


def card_under(slack, message):
    return wait_for(lambda: slack.thread(message), f"reply under {message}")[-1]


def all_running(world, slack, replicas=1):
    """Starts the pods of shop/web once they are placed, and asks until each replica has seen that."""

    def seen():
        if not (reply := answer_to(slack, "web shop")).only_for:
            card_under(slack, reply)
        return reply.only_for and "Pending" in reply.plain

    world.make_ready("web")
    wait_for(lambda: all(seen() for _ in range(replicas)), "answer that nothing is Pending", every=ASK_EVERY * replicas)


def with_dead_cluster(kubeconfig, folder, name="dead"):
    """Adds a context for a loopback port on which nothing listens."""
    config = json.loads(kubeconfig.read_text())
    config["clusters"].append({"name": name, "cluster": {"server": f"https://127.0.0.1:{free_port()}"}})
    config["contexts"].append({"name": name, "context": {"cluster": name, "user": "lab"}})
    (path := folder / "two-clusters").write_text(json.dumps(config))
    return path
