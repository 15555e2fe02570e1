"""A night on call, through real Bolt on a real control plane: what is an incident, how loud it is, and its record."""

import time
from datetime import timedelta

from bot.alerts.grouping import STORM_PARENTS
from tests.e2e.asking import answer_to
from tests.e2e.watching import hurried, let_tick, recorded
from tests.rig.api_proxy import ApiProxy
from tests.rig.child import wait_for
from tests.rig.install import install
from tests.rig.slack_workspace import CHANNEL, GROUP, GROUP_MEMBER, UNJOINED_CHANNEL, USER
from tests.rig.specs import HOST, ZONE, cannot_start, container, mounts, placed, pod_spec, spread, taint, verdict
from tests.rig.world import NODES

A, B, C = (f"us-east-1{letter}" for letter in "abc")
POOL = {"eks.amazonaws.com/nodegroup": "general"}


def shown(message, text):
    wait_for(lambda: text in message.plain, f"{text!r} in {message}")


def test_a_dead_zone_is_one_alert_with_one_plan_and_leaves_a_record(world, slack, start_bot):
    doomed = world.nodes(2, "a", zone=A)
    world.node("b-1", zone=B)
    world.node("c-1", zone=C)
    world.bound_claim("ledger", A)
    world.workload("ledger", kind="statefulsets", volumes=mounts("ledger"))
    world.workload("prometheus", kind="statefulsets", nodeSelector={ZONE: A})
    world.workload("web", 3, topologySpreadConstraints=spread("web", ZONE))
    world.make_ready("ledger", "prometheus", "web")
    world.kill(*doomed)
    for pod in world.pods_on(*doomed):  # as the taint manager does after five minutes
        world.delete(pod)
    wait_for(lambda: any(map(verdict, world.pods("web"))), "a replacement with no node")
    bot = start_bot(hurried(mention=GROUP), install(world.plane))

    parent = slack.wait_for("us-east-1a is down: 2 nodes unreachable for")
    shown(parent, "2 workloads down, 1 degraded")
    assert "shop/ledger and shop/prometheus get no new pod" in parent.plain
    assert "out-of-service" in slack.wait_for("Plan for", thread_ts=parent.ts).plain
    recorded(world)
    assert (slack.parents(), set(slack.pings)) == ([parent], {GROUP})
    assert 'cause="node-unhealthy",cluster="lab",impact="down",namespace="shop"' in bot.get("/metrics")[1]

    slack.click(parent, "Snooze")
    slack.wait_for("snoozed this")
    handover = answer_to(slack, "")
    assert handover.plain.count("us-east-1a is down") == 1 and "Snoozed until" in handover.plain
    assert f"/archives/{CHANNEL}/p{parent.ts.replace('.', '')}" in str(handover.blocks)

    for name in doomed:
        world.call("PATCH", f"{NODES}/{name}/status", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    wait_for(lambda: world.start_placed_pods() or "resolved" in parent.plain, "resolved parent")
    record = parent.plain
    assert "a-1 and a-2 answer again." in record and "Was: us-east-1a is down" in record
    assert "Hit: shop/ledger (down), shop/prometheus (down) and shop/web (degraded)." in record

    world.edit("deployments", containers=[container(cpu="64")])  # an unrelated deploy
    rollout = slack.wait_for("shop/web: rollout stuck", thread_ts=None)
    assert (parent.plain, rollout.pings) == (record, set())

    bot.terminate()
    start_bot(hurried(), install(world.plane))
    history = answer_to(slack, "history ledger").plain
    assert "1 past incident of ledger" in history and "us-east-1a is down" in history and "Thread" in history


def test_a_blocked_drain_and_a_stalled_upgrade(world, slack, start_bot, tmp_path):
    world.node("held", labels={"pool": "batch"})
    for name in ("cart", "search"):
        world.workload(name)
    world.make_ready("cart", "search")
    world.budget("cart", minAvailable=1)
    world.kubelet_version(world.node("new", zone=A, labels=POOL), "v1.33.5-eks-1")
    world.cordon("held")
    assert [world.evict(pod) for pod in world.pods_on("held")] == [False, True]
    mark = taint("eks.amazonaws.com/nodegroup", "unschedulable")
    world.kubelet_version(world.node("old", zone=C, labels=POOL, taints=[mark], cordoned=True), "v1.32.9-eks-1")
    for name in ("ledger", "kafka", "redis"):
        world.bound_claim(name, C)
        world.stuck(kind="statefulsets", name=name, volumes=mounts(name))
    world.make_ready("search")

    with ApiProxy(world.plane) as proxy:
        proxy.elapsed = timedelta(hours=9)
        bot = start_bot(hurried(), proxy.kubeconfig(install(world.plane), tmp_path / "proxied"))
        drain, upgrade = slack.wait_for("shop/cart", thread_ts=None), slack.wait_for("3 workloads", thread_ts=None)
        recorded(world)
        bot.kill()

    assert all(words in drain.plain for words in ("held", "udget", "blocking a drain"))
    assert "kubectl scale" in slack.thread(drain)[0].plain
    assert "stalled" in upgrade.plain and "no new node in us-east-1c" in upgrade.plain
    [plan] = slack.thread(upgrade)
    assert "Let it finish" not in plan.plain and "kubectl uncordon" not in plan.plain
    assert len(slack.parents()) == 2


def test_an_upgrade_that_is_certain_to_block_is_warned_of_once_before_it_does(world, slack, start_bot):
    for name in ("old-1", "old-2"):
        world.kubelet_version(world.node(name, labels=POOL, cordoned=name == "old-1"), "v1.32.9")
    world.workload("ledger", kind="statefulsets")
    world.workload("web", 2)
    world.make_ready("ledger", "web")
    world.budget("ledger", minAvailable=1)
    world.budget("web", maxUnavailable=1)
    bot = start_bot(hurried(mention=GROUP), install(world.plane))
    let_tick(bot, 6)
    assert slack.messages() == []  # a cordon alone is no upgrade

    world.kubelet_version(world.node("new-1", labels=POOL), "v1.33.5")

    warning = slack.wait_for("The rest of the upgrade of general will strand or block 1 workload")
    assert "shop/ledger" in warning.plain and "/pending forecast upgrade general" in warning.plain
    bot.terminate()
    let_tick(start_bot(hurried(), install(world.plane)), 8)
    assert (slack.messages(), slack.pings) == ([warning], [])


def test_a_snooze_does_not_hide_a_preempted_database_or_another_teams_workload(world, slack, start_bot):
    world.node("n1", labels=POOL)
    world.priority_class("urgent", 1000)
    world.workload("db", kind="statefulsets", cpu="2")
    world.make_ready("db")
    world.stuck(2, cpu="1")
    world.start_placed_pods()
    bank = world.within("bank")
    routes = [{"namespaces": ["bank"], "channel": CHANNEL, "mention": GROUP_MEMBER}]
    start_bot(hurried(mention=GROUP, routes=routes) | {"fixes": {"approvers": [USER]}}, install(world.plane))
    parent = slack.wait_for("🟠 shop/web is degraded")
    recorded(world)
    slack.click(parent, "Snooze")
    slack.wait_for("snoozed this")

    world.workload("trainer", cpu="2500m", priorityClassName="urgent")
    world.make_ready("trainer")
    down = slack.wait_for("🔴 shop/db is down", thread_ts=parent.ts)
    bank.stuck(name="pay", cpu="1")
    theirs = slack.wait_for("bank/pay is down", thread_ts=parent.ts)

    assert "The scheduler preempted shop/db-0 to make room for shop/trainer-" in down.plain
    assert [(each.broadcast, each.pings) for each in (down, theirs)] == [(True, {GROUP}), (True, {GROUP_MEMBER})]
    assert slack.parents() == [parent]


def test_pods_that_come_and_go_are_one_alert_for_each_fault(world, slack, start_bot):
    world.node("n1")
    batch = f"/apis/batch/v1/namespaces/{world.namespace}"
    template = {"metadata": {"labels": {"app": "prune"}}, "spec": pod_spec(restartPolicy="Never", nodeName="n1")}
    schedule = {"schedule": "* * * * *", "suspend": True, "jobTemplate": {"spec": {"template": template}}}
    cron = world.call("POST", f"{batch}/cronjobs", {"metadata": {"name": "prune"}, "spec": schedule})
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "prune", "uid": cron["metadata"]["uid"]}
    secret = [{"secretRef": {"name": "queue-token"}}]
    for _ in range(4):
        worker = world.pod("worker", {"nodeName": "n1", "containers": [container(envFrom=secret)]})
        world.set_status(worker, cannot_start("CreateContainerConfigError", 'secret "queue-token" not found'))
    world.stuck(nodeSelector={HOST: "none"})
    bot = start_bot(hurried(pendingFor="6s", resolveAfter="3s"), install(world.plane))

    def replace_run_and_pod(number):
        """As concurrencyPolicy Replace does, and as a descheduler might."""
        if number:
            world.call("DELETE", f"{batch}/jobs/prune-{number - 1}?propagationPolicy=Background")
        metadata = {"name": f"prune-{number}", "ownerReferences": [owner | {"controller": True}]}
        world.call("POST", f"{batch}/jobs", {"metadata": metadata, "spec": {"template": template}})
        own = f"prune-{number}-"
        pod = wait_for(lambda: next((p for p in world.pods("prune") if own in p["metadata"]["name"]), None), "its pod")
        world.set_status(pod, cannot_start("ErrImagePull", 'failed to pull "example.com/app:1": not found'))
        for old in world.pods("web"):
            world.delete(old)
        let_tick(bot, 3)

    deadline, runs = time.monotonic() + 60, 0
    while len(slack.parents()) < 3 and time.monotonic() < deadline:
        replace_run_and_pod(runs)
        runs += 1
    replace_run_and_pod(runs)

    titles = sorted(parent.plain.partition(":")[0].partition(" for ")[0] for parent in slack.parents())
    assert titles == ["⏸ 4 pods of 4 workloads Pending", "⏸ shop/prune", "🔴 shop/web is down"], slack.transcript()
    assert "queue-token" in slack.wait_for("4 workloads", thread_ts=None).plain
    for question in ("prune shop", "cronjob/prune"):
        slack.command(question)
    wait_for(lambda: sum("shop/prune-" in parent.plain for parent in slack.parents()) == 2, "both answers")


def test_alerts_that_fall_back_are_grouped_and_limited(world, slack, start_bot):
    world.node("n1", cordoned=True)
    for number in range(20):
        world.pod(f"odd{number}", pod_spec(nodeSelector={"pool": f"none-{number}"}))
        world.pod(f"plain{number}", pod_spec())
    wait_for(lambda: all(verdict(pod) or placed(pod) for pod in world.pods()), "verdicts")
    routes = [{"namespaces": ["shop"], "channel": UNJOINED_CHANNEL}]

    start_bot(hurried(pendingFor="0", routes=routes), install(world.plane))

    slack.wait_for("Too many alerts came at once")
    assert len(slack.parents(CHANNEL)) == STORM_PARENTS + 1
    assert "20 pods of 20 workloads Pending" in slack.parents()[0].plain
    assert all(f"Meant for the channel {UNJOINED_CHANNEL}" in parent.plain for parent in slack.parents())
