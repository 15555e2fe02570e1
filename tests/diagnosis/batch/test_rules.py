"""What waits its turn, what is never admitted, and what is no finding."""

import json

import pytest

from bot.cluster.decoding import decode_object
from bot.cluster.dump_contents import DumpContents
from bot.cluster.dump_folder import DumpFile
from bot.cluster.snapshot_file import decode_snapshot, encode_snapshot
from bot.diagnosis.batch import kueue_faults as faults
from bot.diagnosis.batch.verdict import (
    AboveMaximum,
    ControllerIdle,
    Holders,
    QueueMissing,
    QueuePosition,
    UnexplainedWait,
    WaitsForQuota,
)
from bot.diagnosis.batch.volcano import LargerThanCluster, QueueClosed
from bot.explain.diagnose import explain, explain_workload, survey
from bot.explain.plan import plan_for
from bot.inventory.owners import workload_named
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Question
from bot.model.errors import NotPending
from bot.model.evidence import first_of
from bot.model.kinds import QUEUE_KINDS, Kind
from bot.model.snapshot import Gap, Site
from bot.render.headline import title
from bot.render.wording import chain_lines, fix_summary, prose, summary
from bot.services.common.isolated_survey import isolated_survey
from tests import queues as q
from tests.answers import all_evidence
from tests.builders import GPU, NOW, ago, cluster, condition, deployment, make, node, owned_by, pod, taint

TRAIN = Question("train")
FULL = {"std": {"cpu": 8}}
BIG = q.workload(q.pod_set("5"))
N1 = node("n1", "16")
UNCOVERED = q.refused(f"couldn't assign flavors to pod set main: resource {GPU} unavailable in ClusterQueue")
TOO_LARGE = q.refused("insufficient quota for cpu in flavor std, request > maximum capacity (10 > 8)")
BUSY = q.refused("insufficient unused quota for cpu in flavor std, 2 more needed")
TAINTED = [q.local_queue(), q.cluster_queue(), q.flavor(nodeTaints=[taint("spot")])]
INACTIVE = {
    "conditions": [
        condition("Active", "False", message="Can't admit new workloads: references inactive AdmissionCheck(s): prov.")
    ]
}
STRICT = {"queueingStrategy": "StrictFIFO"}


def cohort(own=8, other=8, other_used=0):
    peer = q.cluster_queue(name="peer", cpu=other, cohort="all", used={"std": {"cpu": other_used}})
    return [q.queues(cpu=own, cohortName="all"), peer]


def check(state, **more):
    return q.reservation({"cpu": 2}, admitted=False) | {"admissionChecks": [{"name": "prov", "state": state, **more}]}


def checked_for(minutes, state="Pending", reserved=None, **status):
    """A Workload that was made three hours ago."""
    times = {"conditions": [condition("QuotaReserved", minutes=reserved or minutes)]}
    return [q.queues(), q.workload(age=180, status=check(state, lastTransitionTime=ago(minutes)) | times | status)]


def evicted(reason, message="The workload is deactivated"):
    return {"conditions": [condition("Evicted", reason=reason, message=message)]}


NEVER = {
    "no such LocalQueue": ([q.queues(), q.workload(queueName="teem")], QueueMissing),
    "no such ClusterQueue": ([q.local_queue(), q.workload()], QueueMissing),
    "no such flavor": ([q.local_queue(), q.cluster_queue(), q.workload()], QueueMissing),
    "no queue named": ([q.queues(), q.workload(queueName="")], faults.NoQueueNamed),
    "a stopped LocalQueue": ([q.local_queue(stopPolicy="Hold"), q.workload()], faults.QueueStopped),
    "a stopped ClusterQueue": ([q.queues(stopPolicy="HoldAndDrain"), q.workload()], faults.QueueStopped),
    "an inactive ClusterQueue": ([q.queues(status=INACTIVE), q.workload()], faults.QueueInactive),
    "no namespaceSelector": ([q.queues(namespaceSelector=None), q.workload()], faults.NamespaceNotSelected),
    "another namespace's queue": (
        [q.queues(namespaceSelector={"matchLabels": {"a": "b"}}), make("Namespace", "shop"), q.workload()],
        faults.NamespaceNotSelected,
    ),
    "a resource with no quota": ([q.queues(), q.workload(status=UNCOVERED)], faults.ResourceNotCovered),
    "above the quota": ([q.queues(), BIG], AboveMaximum),
    "a limit counts as the request": ([q.queues(), q.workload(q.pod_set(None, limits={"cpu": 5}))], AboveMaximum),
    "pods are counted": ([q.queues(q.group(std={"pods": 1})), q.workload()], AboveMaximum),
    "two sets add up": ([q.queues(), q.workload(q.pod_set("3"), q.pod_set("3", name="b"))], AboveMaximum),
    "above the whole cohort": ([cohort(other=1), BIG], AboveMaximum),
    "above the borrowing limit": ([cohort(own={"nominalQuota": 8, "borrowingLimit": 1}), BIG], AboveMaximum),
    "above what others lend": ([cohort(other={"nominalQuota": 8, "lendingLimit": 1}), BIG], AboveMaximum),
    "Kueue counts more than we do": ([q.queues(), q.workload(status=TOO_LARGE)], faults.NoFlavorSuits),
    "a flavor's taint": ([TAINTED, q.workload()], faults.NoFlavorSuits),
    "a flavor's label": (
        [q.queues(), q.flavor(nodeLabels={"a": "b"}), q.workload(q.pod_set(nodeSelector={"a": "c"}))],
        faults.NoFlavorSuits,
    ),
    "a LimitRange": (
        [q.queues(), q.workload(status=q.refused("resources didn't satisfy LimitRange constraints: x"))],
        faults.InvalidRequests,
    ),
    "a check rejects it": ([q.queues(), q.workload(status=check("Rejected"))], faults.GivenUp),
    "a check stays pending": (checked_for(61), faults.CheckOverdue),
    "a retry is never scheduled": (checked_for(61, "Retry"), faults.CheckOverdue),
    "its checks passed long ago": (checked_for(61, "Ready"), ControllerIdle),
    "Kueue gave up": (
        [q.queues(), q.workload(active=False, status=evicted("DeactivatedDueToRequeuingLimitExceeded"))],
        faults.GivenUp,
    ),
    "behind one that never fits": (
        [q.queues(**STRICT), q.workload(q.pod_set("5"), key="big", age=60, status=TOO_LARGE), q.workload()],
        faults.BehindStuckHead,
    ),
    "room, and no answer": ([q.queues(), q.workload()], ControllerIdle),
    "no Workload is made": ([q.queues(), q.suspended()], ControllerIdle),
    "a JobSet": ([q.workload(owner=q.JOB_SET)], QueueMissing),
    "a gated pod": ([q.gated(), q.workload(owner=("Pod", "v1"))], QueueMissing),
    "a gated pod of a group": (
        [q.gated(labels={"kueue.x-k8s.io/pod-group-name": "wl-g"}), q.workload(key="g", owner=None)],
        QueueMissing,
    ),
    "no such Queue": ([N1, q.pod_group()], QueueMissing),
    "a closed Queue": ([N1, q.volcano_queue(state="Closed"), q.pod_group()], QueueClosed),
    "above the capability": ([N1, q.volcano_queue(capability={"cpu": 1}), q.pod_group()], AboveMaximum),
    "above the parent's": (
        [N1, q.volcano_queue(parent="up"), q.volcano_queue("up", capability={"cpu": 1}), q.pod_group()],
        AboveMaximum,
    ),
    "no node has the resource": ([N1, q.volcano_queue(), q.pod_group(needs={GPU: 1})], LargerThanCluster),
    "Volcano's pods": ([N1, q.pod_group(), q.member()], QueueMissing),
}
WAITS = {
    "the quota is in use": ([q.queues(used=FULL), q.workload(status=BUSY)], WaitsForQuota),
    "exactly the quota": ([q.queues(used=FULL), q.workload(q.pod_set("4"))], WaitsForQuota),
    "it can borrow once the cohort is free": ([cohort(other_used=8), BIG], WaitsForQuota),
    "it may start with fewer pods": ([q.queues(used=FULL), q.workload(q.pod_set("5", min_count=1))], WaitsForQuota),
    "some pods are done": (
        [q.queues(used=FULL), q.workload(q.pod_set("5"), status={"reclaimablePods": [{"name": "main", "count": 1}]})],
        WaitsForQuota,
    ),
    "Kueue's own count wins": (
        [
            q.queues(used=FULL),
            q.workload(q.pod_set("5"), status={"resourceRequests": [{"name": "main", "resources": {"cpu": 4}}]}),
        ],
        WaitsForQuota,
    ),
    "Kueue ignores a resource": (
        [q.queues(used=FULL), q.workload(q.pod_set(asks={GPU: 1}), status=BUSY)],
        WaitsForQuota,
    ),
    "a second flavor is large enough": (
        [
            q.queues(q.group(std={"cpu": 8}, b={"cpu": 16}), used={"b": {"cpu": 9}}),
            q.flavor("b"),
            q.workload(q.pod_set("5"), status=TOO_LARGE),
        ],
        WaitsForQuota,
    ),
    "a tolerated taint": (
        [TAINTED, q.workload(q.pod_set(tolerations=[{"operator": "Exists"}]), age=1)],
        UnexplainedWait,
    ),
    "behind one that will fit": (
        [
            q.queues(**STRICT, used={"std": {"cpu": 4}}),
            q.workload(q.pod_set("4"), key="big", age=60, status=BUSY),
            q.workload(),
        ],
        faults.BehindOthers,
    ),
    "it may overtake": (
        [q.queues(used=FULL), q.workload(q.pod_set("5"), key="big", age=60, status=TOO_LARGE), q.workload()],
        WaitsForQuota,
    ),
    "a check is pending": ([q.queues(), q.workload(status=check("Pending"))], faults.CheckPending),
    "it waited long for quota, and the check has just begun": (checked_for(180, reserved=5), faults.CheckPending),
    "the check has just started again": (checked_for(5, reserved=180), faults.CheckPending),
    "it is in line in other clusters": (checked_for(61, nominatedClusterNames=["w1"]), faults.CheckPending),
    "its checks have just passed": (checked_for(1, "Ready", reserved=180), UnexplainedWait),
    "a retry is not yet due": (
        [q.queues(), q.workload(status=check("Retry") | {"requeueState": {"requeueAt": ago(-5)}})],
        faults.CheckPending,
    ),
    "a reason that we do not model": (
        [q.queues(), q.workload(status=q.refused("topology allows to fit only 1 out of 2"))],
        UnexplainedWait,
    ),
    "cohorts in a cycle": ([q.queues(cohort="a"), make("Cohort", "a", spec={"parentName": "a"}), BIG], UnexplainedWait),
    "a new Job": ([q.queues(), q.suspended(age=1)], UnexplainedWait),
    "a full Queue": ([N1, q.volcano_queue(capability={"cpu": 4}, allocated={"cpu": 3}), q.pod_group()], WaitsForQuota),
    "quota is promised": (
        [N1, q.volcano_queue(capability={"cpu": 3}), q.pod_group("old", phase="Inqueue"), q.pod_group()],
        WaitsForQuota,
    ),
    "full nodes": (
        [node("n1", used="3"), q.volcano_queue(capability={"cpu": 0}), q.pod_group(needs={"cpu": 2, "count/pods": 2})],
        UnexplainedWait,
    ),
}
NOTHING = {
    "a person suspended it": [q.queues(), q.suspended(labels={})],
    "a person deactivated it": [q.workload(active=False, status=evicted("Deactivated"))],
    "it ran out of time": [q.workload(active=False, status=evicted("DeactivatedDueToMaximumExecutionTimeExceeded"))],
    "it has finished": [q.workload(status={"conditions": [condition("Finished")]})],
    "it is on hold": [q.workload(owner=q.JOB_SET, status=q.refused("", "OnHold"))],
    "it runs": [q.workload(status=q.reservation({"cpu": 2})), q.suspended(suspend=False)],
    "it runs in another cluster": [q.workload(status=q.reservation({"cpu": 2}) | {"clusterName": "w1"})],
    "its Job is gone": [q.workload()[0]],
    "a running JobSet's suspended Job": [q.suspended(meta=owned_by("JobSet", "set", apiVersion=q.JOB_SET[1]))],
    "a group that runs": [q.pod_group(phase="Running")],
    "a group left by a ReplicaSet": [q.pod_group(owner=("ReplicaSet", "apps/v1"))],
    "a group whose pods have ended": [q.pod_group(), q.member(status={"phase": "Succeeded"})],
}


@pytest.mark.parametrize(("things", "end"), (NEVER | WAITS).values(), ids=list(NEVER | WAITS))
def test_a_held_job(things, end):
    snapshot = cluster(things)

    [card] = explain(snapshot, TRAIN)

    assert type(card.chain.root) is end
    assert (card.finding.cause, card.finding.queued) == (Cause.SCHEDULING_GATE, (things, end) in WAITS.values())
    assert [each for each in survey(snapshot) if each.workload.name == "train"] == [card.finding]
    assert card.finding in list(isolated_survey(snapshot))
    assert explain(decode_snapshot(encode_snapshot(snapshot)), TRAIN) == (card,)
    assert summary(card) and card.fixes and card.confirm and not any(fix.clears or fix.button for fix in card.fixes)
    assert not any(
        word in line for fix in card.fixes for line in fix.commands for word in ("delete", "Gates", "suspend")
    )


@pytest.mark.parametrize("things", NOTHING.values(), ids=list(NOTHING))
def test_no_finding(things):
    assert survey(cluster(things)) == ()


def test_a_job_that_a_person_suspended_says_so():
    with pytest.raises(NotPending, match="it is suspended"):
        explain(cluster(q.suspended(labels={})), TRAIN)


def test_the_place_in_line_and_the_holders_within_a_channels_scope():
    holders = [q.running("mine", {"cpu": 3}), q.running("bank/secret", {"cpu": 13}, queue="peer")]
    line = [q.workload(key="urgent", age=5, priority=9), q.workload(key="old", age=90), q.workload(key="new", age=5)]
    snapshot = cluster(
        cohort(other_used=13), q.cluster_queue(cohort="all", used={"std": {"cpu": 3}}), holders, line, q.workload()
    )

    [card] = explain(snapshot, TRAIN)

    place = first_of(QueuePosition, card.chain.links)
    assert (place.place, place.waiting, card.finding.outlook) == (3, 4, Outlook.CLEARING)
    assert title(card.finding, NOW) == "⏸ shop/train: 2 pods held in a queue for 30 min"
    assert "shop/mine (3) and bank/secret (13, through peer)" in summary(card)
    assert "shop/mine (3) and (another namespace) (13" in " ".join(chain_lines(card, "shop".__eq__))


def test_quota_that_a_server_holds_is_not_promised_back():
    [card] = explain(cluster(q.queues(used=FULL), q.running("web", {"cpu": 8}, ("Pod", "v1")), q.workload()), TRAIN)

    assert first_of(Holders, card.chain.links) and card.finding.outlook is None


def test_a_stuck_head_of_another_namespace_is_hidden_and_shares_its_alert():
    head = q.workload(q.pod_set("5"), key="bank/secret", age=60, status=TOO_LARGE)
    snapshot = cluster(q.queues(**STRICT), q.local_queue("bank/team"), head, q.workload())

    [card], scope = explain(snapshot, TRAIN), "shop".__eq__

    assert "secret" not in prose(all_evidence(card), scope) + " ".join(fix_summary(fix, scope) for fix in card.fixes)
    assert [each.root for each in survey(snapshot)] == [card.finding.root] * 2 != [None] * 2


def test_jobs_of_one_stopped_queue_get_one_step():
    snapshot = cluster(q.queues(stopPolicy="Hold"), q.workload(), q.workload(key="tune", owner=q.JOB_SET))

    [step] = plan_for(snapshot, [each.workload for each in survey(snapshot)]).steps

    assert len(step.workloads) == 2 and "stopPolicy" in step.fix.commands[0]


def test_a_job_of_a_held_job_set_leads_to_it():
    child = q.suspended("part", meta=owned_by("JobSet", "train", apiVersion=q.JOB_SET[1]))
    snapshot = cluster(child, q.workload(owner=q.JOB_SET))

    assert [card.finding for card in explain(snapshot, Question("part"))] == list(survey(snapshot))


def test_a_volcano_job_is_found_again_by_its_stored_name():
    snapshot = cluster(q.pod_group())

    assert explain_workload(snapshot, workload_named(snapshot, "shop", "Job/train"))


def test_a_server_in_a_full_volcano_queue_alerts_and_a_silent_volcano_still_shows():
    full, server = q.volcano_queue(capability={"cpu": 2}, allocated={"cpu": 2}), ("StatefulSet", "apps/v1")
    things = [N1, q.pod_group(owner=server), q.member(owner=server)]

    assert [(f.cause, f.queued) for f in survey(cluster(things, full))] == [(Cause.SCHEDULING_GATE, False)]
    assert [f.cause for f in survey(cluster(things, q.volcano_queue()))] == [Cause.NO_SCHEDULER]


UNSEEN = {
    "Workloads": ([q.suspended()], Kind.KUEUE_WORKLOAD, UnexplainedWait),
    "LocalQueues": ([q.workload()], Kind.LOCAL_QUEUE, UnexplainedWait),
    "LocalQueues, and Kueue tells": (
        [q.workload(status=q.refused("LocalQueue team doesn't exist"))],
        Kind.LOCAL_QUEUE,
        QueueMissing,
    ),
    "ClusterQueues, and Kueue tells": (
        [q.local_queue(), q.workload(status=q.refused("x", "ExceedsMaxQuota"))],
        Kind.CLUSTER_QUEUE,
        faults.NoFlavorSuits,
    ),
    "flavors": ([q.local_queue(), q.cluster_queue(used=FULL), q.workload()], Kind.RESOURCE_FLAVOR, WaitsForQuota),
    "Cohorts, which may lend": ([cohort(other=1), BIG], Kind.COHORT, UnexplainedWait),
    "Queues": ([q.pod_group()], Kind.VOLCANO_QUEUE, UnexplainedWait),
}


@pytest.mark.parametrize("gap", [Gap.FORBIDDEN, Gap.UNREADABLE])
@pytest.mark.parametrize(("things", "kind", "end"), UNSEEN.values(), ids=list(UNSEEN))
def test_what_was_not_read_is_not_missing(things, kind, end, gap):
    [card] = explain(cluster(things, gaps={kind: gap}), TRAIN)

    assert type(card.chain.root) is end
    assert kind.resource in prose(card.caveats)


def test_unread_queues_trouble_only_an_all_clear():
    gaps = dict.fromkeys(QUEUE_KINDS, Gap.FORBIDDEN)

    assert explain(cluster(node("n1", used="4"), deployment(), gaps=gaps), Question("web"))[0].caveats == ()
    with pytest.raises(NotPending, match="A job that a queue holds may not show"):
        explain(cluster(pod(on="n1"), gaps=gaps), Question())


@pytest.mark.parametrize("odd", [{"apiVersion": "kueue.x-k8s.io/v9"}, {"spec": {"podSets": 3}}, {"spec": {}}])
def test_an_unknown_version_or_shape_costs_only_that_object(odd):
    def one(name):
        body = {"queueName": "team", "podSets": [q.pod_set()]}
        about = {"name": name, "namespace": "shop"}
        status = q.refused("LocalQueue team doesn't exist")
        return {
            "apiVersion": "kueue.x-k8s.io/v1beta1",
            "kind": "Workload",
            "metadata": about,
            "spec": body,
            "status": status,
        }

    dump = DumpContents()
    dump.add(DumpFile(None), json.dumps([one("train"), one("odd") | odd]).encode())

    [card] = explain(dump.snapshot(Site(), NOW), Question())

    assert type(card.chain.root) is QueueMissing
    assert "Some workloads.kueue.x-k8s.io could not be read" in prose(card.caveats)


def test_a_checks_message_is_redacted():
    status = check("Rejected", message="cannot reach https://bob:hunter2@example.com")
    raw = json.dumps({"metadata": {}, "spec": {"podSets": []}, "status": status})

    assert "hunter2" not in repr(decode_object(Kind.KUEUE_WORKLOAD, raw.encode()))
