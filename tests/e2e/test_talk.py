"""People's own words and other tools' alerts, put to one bot on a real control plane."""

import itertools
import subprocess

from tests.e2e.asking import ASK_EVERY, answer_to, questions_ended
from tests.e2e.watching import hurried, recorded
from tests.rig.child import wait_for
from tests.rig.install import install
from tests.rig.process import PENDINGBOT
from tests.rig.specs import pod_spec, verdict

TOO_BIG = {"cpu": "64"}


def job(world, name, **metadata):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(restartPolicy="Never", **TOO_BIG)}
    body = {"metadata": {"name": name, **metadata}, "spec": {"template": template}}
    world.call("POST", f"/apis/batch/v1/namespaces/{world.namespace}/jobs", body)
    wait_for(lambda: any(map(verdict, world.pods(name))), "verdict")


def annotate(world, name, annotations):
    world.call("PATCH", f"{world.apps}/deployments/{name}", {"metadata": {"annotations": annotations}})


def stage(world):
    """In shop, three stuck workloads and a CronJob with two stuck runs. In pay, a release that waits for its hook."""
    world.node("n1")
    pay = world.within("pay")
    pay.workload("billing", 3)
    pay.make_ready("billing")
    annotate(pay, "billing", {"meta.helm.sh/release-name": "billing"})
    job(pay, "migrate", annotations={"helm.sh/hook": "pre-upgrade"})
    world.within("monitoring").stuck(name="kube-state-metrics", **TOO_BIG)
    pods = {name: world.stuck(name=name, **TOO_BIG)["metadata"]["name"] for name in ("checkout", "web")}
    world.stuck(kind="statefulsets", name="cache", **TOO_BIG)
    annotate(world, "checkout", {"argocd.argoproj.io/tracking-id": "checkout-prod:apps/Deployment:shop/checkout"})
    template = {"spec": {"template": {"spec": pod_spec(restartPolicy="Never")}}}
    body = {"metadata": {"name": "prune"}, "spec": {"schedule": "* * * * *", "jobTemplate": template}}
    uid = world.call("POST", "/apis/batch/v1/namespaces/shop/cronjobs", body)["metadata"]["uid"]
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "prune", "uid": uid, "controller": True}
    for name in ("prune-29310001", "prune-29310002"):
        job(world, name, ownerReferences=[owner])
    return pods


def test_the_bot_follows_talk(world, slack, start_bot):
    pods = stage(world)
    bot, questions = start_bot({}, install(world.plane)), itertools.count(1)
    checkout, web, cache = "Deployment/checkout", "Deployment/web", "StatefulSet/cache"

    def subjects_under(message, after=0):
        """The workloads of the bot's replies in that thread. It must be called once after each question."""
        asked = next(questions)
        wait_for(lambda: questions_ended(bot) == asked, f"answer to {message}")
        replies = slack.thread(message)[after:]
        return sorted(each.metadata["event_payload"].get("workload", each.plain) for each in replies)

    for text in ("is checkout down?", "my checkout deploy is stuck, can someone help?"):
        assert subjects_under(slack.mention(text).message) == [checkout], text
    for text, workload in {
        "billing": "Job/migrate",
        "prune shop": "Job/prune-29310002",
        "cronjob/prune": "Job/prune-29310002",
    }.items():
        assert subjects_under(answer_to(slack, text)) == [workload], text

    both = slack.mention("are web and cache ok?").message
    assert subjects_under(both) == [web, cache]
    slack.mention("any update?", both.ts)
    assert subjects_under(both, after=2) == [web, cache]
    slack.mention("and checkout?", both.ts)
    assert subjects_under(both, after=4) == [checkout]

    def under_shortcut(text):
        slack.shortcut(alert := slack.say(attachments=[{"text": text}], bot_id="B0AM"))
        return subjects_under(alert)

    three = "\n".join(f"Pod shop/{name} is not ready." for name in (*pods.values(), "cache-0"))
    assert under_shortcut(three) == [checkout, web, cache]
    assert under_shortcut("KubeDeploymentRolloutStuck shop (checkout kube-state-metrics warning)") == [checkout]
    assert under_shortcut("[FIRING:1] shop (KubePodNotReady kube-state-metrics cache-0 warning)") == [cache]
    assert under_shortcut("Application checkout-prod has degraded.") == [checkout]
    assert under_shortcut(f"Not ready:\nshop/{pods['web']}\n") == [web]
    (listed,) = under_shortcut("[FIRING:3] KubePodNotReady\njob = kube-state-metrics\nnamespace = pay")
    assert "pay/migrate" in listed and "shop/" not in listed

    def says_it_is_gone():
        slack.shortcut(old := slack.say(f"Pod shop/{pods['web']} is not ready.", bot_id="B0AM"))
        return subjects_under(old) == [web] and f"{pods['web']} is gone" in slack.thread(old)[0].plain

    world.call("DELETE", f"{world.core}/pods/{pods['web']}")
    wait_for(lambda: any(map(verdict, world.pods("web"))), "new pod")
    wait_for(says_it_is_gone, "answer from a cache that has seen the deletion", every=ASK_EVERY)

    for words, expected in {"cj/prune": "newest of 2 stuck runs", "billing -n pay": "Helm release billing"}.items():
        command = [PENDINGBOT, "explain", *words.split()]
        done = subprocess.run(command, env=world.plane.environment(), capture_output=True, text=True, check=True)
        assert done.stdout.count(expected) == 1, done.stdout


def test_in_an_alerts_thread_words_that_name_nothing_are_about_the_alert(world, slack, start_bot):
    world.node("n1", cordoned=True)
    world.stuck()
    world.workload("status", 0)
    start_bot(hurried(), install(world.plane))
    alert = slack.wait_for("shop/web is down")
    recorded(world)

    for text, expected in {
        **dict.fromkeys(("any update?", "status?", "thoughts", "?", "+1"), "Checked again"),
        "what about deploy/status?": "it asks for none",
    }.items():
        asked = slack.mention(text, alert.ts).message
        slack.wait_for(expected, after=asked, thread_ts=alert.ts, only_for=None)
