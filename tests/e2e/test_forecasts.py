"""Forecasts through real Bolt, and through the command line, with the shipped account on a real control plane."""

import json
import subprocess

import yaml

from tests.e2e.asking import answer_to, card_under, questions_ended
from tests.forecast.manifests.samples import SECRET, app, other, workload
from tests.rig.child import wait_for
from tests.rig.install import helm, install
from tests.rig.process import PENDINGBOT
from tests.rig.slack_workspace import CHANNEL, SECOND_CHANNEL

ONLY_SHOP = {"slack": {"channels": [{"channel": SECOND_CHANNEL, "namespaces": ["shop"]}]}}
ENV = [{"name": "TOKEN", "value": SECRET}]
WEB = workload(replicas=3, pod={"containers": [app(env=ENV, resources={"requests": {"cpu": "3"}})]})


def stage(world):
    """Three nodes, each nearly filled by one pod of shop/web. The one pod of project-x/ledger may not be evicted."""
    for number, zone in enumerate("aab", 1):
        world.node(f"ip-10-0-1-{number}.ec2.internal", zone=f"us-east-1{zone}", labels={"pool": "general"})
    world.plane.kubectl("apply", "-n", "shop", "-f", "-", input=json.dumps(WEB))
    hidden = world.within("project-x")
    hidden.workload("ledger", nodeSelector={"topology.kubernetes.io/zone": "us-east-1b"})
    world.make_ready("web")
    hidden.make_ready("ledger")
    hidden.budget("ledger", minAvailable=1)
    return install(world.plane)


def pasted(*manifests):
    return f"```{yaml.safe_dump_all(manifests)}```"


def with_env(value):
    return json.loads(json.dumps(WEB).replace(SECRET, value))


def test_forecasts_in_slack(world, slack, start_bot):
    bot = start_bot(ONLY_SHOP, stage(world))

    def asked(text, **who):
        """The first message, once the whole answer is posted."""
        ended = questions_ended(bot)
        answer = answer_to(slack, text, **who)
        wait_for(lambda: questions_ended(bot) > ended, "whole answer")
        return answer

    drain = asked("forecast drain ip-10-0-1-3")
    assert "Draining ip-10-0-1-3.ec2.internal is not safe: 2 workloads would be hurt" in drain.plain
    assert "project-x/ledger" in drain.plain and "Do first" in card_under(slack, drain).plain
    for text, expected in {
        "what if we lose us-east-1a?": "Losing zone us-east-1a (2 nodes) is not safe",
        "can I upgrade pool general?": "Upgrading pool general (3 nodes) is not safe",
        "will web fit at 2 replicas?": "Scaling shop/web to 2 is safe",
        "do we survive any one zone?": "All 2 cases are not safe",
        "is it safe to drain ip-10-0-1-9?": "did you mean ip-10-0-1-",
        "can I upgrade web?": "Pending",
        "is web down?": "Pending",
        pasted(WEB, other("Secret", stringData={"a": SECRET})): "shop/web may or may not roll out",
        pasted(with_env(f"{SECRET}-2")): "shop/web may or may not roll out",
        pasted(WEB).replace("app:1", "app:2"): "Applying shop/web is not safe",
        pasted(other("Secret", stringData={"a": SECRET})): "no workload to forecast",
        f"```apiVersion: v1\nkind: Secret\ndata: a: {SECRET}```": "document 1 of the message, at line 3",
    }.items():
        assert expected in asked(text).plain, text

    mention = slack.mention("will web fit at 5 replicas?").message
    slack.wait_for("Scaling shop/web to 5 is not safe", thread_ts=mention.ts)
    slack.wait_for("Do first", thread_ts=mention.ts)
    wait_for(lambda: '"via": "mention"' in bot.output(), "whole answer")

    limited = {"channel": SECOND_CHANNEL}
    assert "1 workload is in a namespace that this channel may not see" in asked("drain 10.0.1.3", **limited).plain
    assert "no Deployment or StatefulSet" in asked("will ledgr fit at 2 replicas", **limited).plain
    assert "ledger" not in str([(each.text, each.blocks) for each in slack.messages(SECOND_CHANNEL)])
    assert "project-x" not in str([(each.text, each.blocks) for each in slack.messages(SECOND_CHANNEL)])
    for text in ("will web fit at 2 in project-x", f"-n project-x {pasted(WEB)}"):
        assert "may not ask about namespace project-x" in asked(text, **limited).plain

    assert SECRET not in str([(each.text, each.blocks) for each in slack.messages(CHANNEL)]) + bot.output()


def test_a_name_in_two_clusters_needs_its_cluster(world, slack, start_bot):
    world.node("n1")
    start_bot(
        {"clusters": [{"name": "prod", "context": "lab"}, {"name": "dr", "context": "lab"}]}, install(world.plane)
    )

    assert "prod or dr; say which" in answer_to(slack, "forecast drain n1").plain
    slack.command("can I drain n1 in dr?")
    assert "(dr)" in slack.wait_for("Draining n1 is safe").plain


def test_forecasts_in_a_terminal(world, tmp_path):
    environment = world.plane.environment(stage(world))

    def run(*arguments, text=""):
        done = subprocess.run([PENDINGBOT, *arguments], input=text, env=environment, capture_output=True, text=True)
        assert SECRET not in done.stdout + done.stderr
        return done

    def verdict(*arguments, **more):
        done = run("forecast", *arguments, "-o", "json", **more)
        return done.returncode, json.loads(done.stdout)["forecast"]["verdict"]

    apply, snapshot, dump = ("apply", "-f", "-", "-n", "shop"), tmp_path / "snapshot", tmp_path / "dump.json"
    assert verdict(*apply, text=json.dumps(WEB)) == (0, "safe")
    assert verdict(*apply, text=json.dumps(with_env("new"))) == (3, "unsafe")

    snapshot.write_text(run("snapshot").stdout)
    assert verdict("upgrade", "-l", "pool=general", "--from", snapshot) == (3, "unsafe")
    assert verdict("scale", "deploy/web", "--replicas=2", "--from", snapshot) == (0, "safe")
    assert verdict(*apply, "--from", snapshot, text=json.dumps(WEB)) == (4, "unknown")  # it has no env to compare

    dump.write_text(world.plane.kubectl("get", "nodes,pods,deploy,rs", "-A", "-o", "json").stdout)
    assert verdict("upgrade", "us-east-1a", "--from", dump) == (4, "unknown")  # it has no budgets
    assert "No rollout for shop/web" in run("forecast", *apply, "--from", dump, text=json.dumps(WEB)).stdout


def test_what_real_helm_would_delete_is_named(world, helm_program, tmp_path):
    world.node("n1")
    environment, chart = world.plane.environment() | {"KUBECACHEDIR": str(tmp_path / "cache")}, tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: store, version: 1.0.0}")
    kept = workload(name="kept", meta={"annotations": {"helm.sh/resource-policy": "keep"}})
    (chart / "templates/all.yaml").write_text(yaml.safe_dump_all([workload(), workload(name="old"), kept]))
    assert not helm("install", "store", chart, "-n", "shop", env=environment).returncode
    (chart / "templates/all.yaml").write_text(yaml.safe_dump_all([workload(), other("ConfigMap")]))
    rendered = helm("template", "store", chart, "-n", "shop", env=environment).stdout

    command = [PENDINGBOT, "forecast", "apply", "-n", "shop", "-f", "-", "-o", "json"]
    done = subprocess.run(command, input=rendered, env=environment, capture_output=True, text=True)
    assert not helm("upgrade", "store", chart, "-n", "shop", env=environment).returncode
    left = world.plane.kubectl("get", "deploy", "-n", "shop", "-o", "name").stdout.split()
    helm("uninstall", "store", "-n", "shop", env=environment)

    assert "lacks Deployment shop/old of the Helm release store" in json.loads(done.stdout)["forecast"]["notes"][0]
    assert left == ["deployment.apps/kept", "deployment.apps/web"]
