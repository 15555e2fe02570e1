"""Public reports of stuck jobs, rebuilt as objects. Figures that a report lacks are made up. Model-labelled."""

import pytest

from bot.diagnosis.batch import kueue_faults as faults
from bot.diagnosis.batch.verdict import AboveMaximum, ControllerIdle, UnexplainedWait, WaitsForQuota
from bot.diagnosis.batch.volcano import LargerThanCluster
from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from tests import queues as q
from tests.builders import GPU, ago, cluster, condition, make, node

ALERT, QUIET = False, True
NO_FLAVOR = "couldn't assign flavors to pod set main: "
TWO = [q.local_queue(), q.flavor("a"), q.flavor("b")]
GPU_NODE = node("n1", "64", has={GPU: "8"})
LENT = {"cpu": {"nominalQuota": 0, "borrowingLimit": 10000}}
RETRY = {
    "conditions": [condition("Evicted", minutes=180, reason="AdmissionCheck")],
    "admissionChecks": [{"name": "prov", "state": "Retry", "lastTransitionTime": ago(180)}],
    "requeueState": {"count": 1, "requeueAt": ago(179)},
}

REPORTS = {
    "kueue 301: the queue does not select the namespace": (
        [
            q.queues(namespaceSelector={"matchLabels": {"team": "a"}}, queueingStrategy="StrictFIFO"),
            q.workload(status=q.refused("Workload namespace doesn't match ClusterQueue selector")),
        ],
        (faults.NamespaceNotSelected, ALERT),
    ),
    "kueue 406: admitted, and never resumed": (
        [q.queues(), q.workload(status=q.reservation({"cpu": "2"}))],
        (ControllerIdle, ALERT),
    ),
    "kueue 1344: the second flavor is free, and is not tried": (
        [
            TWO,
            q.cluster_queue(q.group(a={"cpu": 2}, b={"cpu": 2}), used={"a": {"cpu": 2}}),
            q.workload(
                q.pod_set(count=1), status=q.refused(f"{NO_FLAVOR}borrowing limit for cpu in flavor a exceeded")
            ),
        ],
        (UnexplainedWait, QUIET),
    ),
    "kueue 3140: admitted in part, and never resumed": (
        [
            q.queues(cpu=9, used={"std": {"cpu": 9}}),
            q.workload(q.pod_set(count=10, min_count=9), status=q.reservation({"cpu": "9"})),
        ],
        (ControllerIdle, ALERT),
    ),
    "kueue 3322: a check says Retry, and it is never queued again": (
        [q.queues(), q.workload(age=200, status=RETRY)],
        (ControllerIdle, ALERT),
    ),
    "kueue 3710: one of two pod sets waits for GPUs": (
        [
            q.local_queue(),
            q.flavor("a", nodeLabels={"pool": "cpu"}),
            q.flavor("b", nodeLabels={"pool": "gpu"}),
            q.cluster_queue(q.group(a={"cpu": 50, GPU: 0}, b={"cpu": 50, GPU: 8}), used={"b": {GPU: 8}}),
            q.workload(
                q.pod_set(name="head", nodeSelector={"pool": "cpu"}),
                q.pod_set(limits={GPU: 4}, nodeSelector={"pool": "gpu"}),
                owner=q.JOB_SET,
                status=q.refused(f"{NO_FLAVOR}flavor a doesn't match node affinity"),
            ),
        ],
        (WaitsForQuota, QUIET),
    ),
    "kueue 13607: it fits by borrowing from two cohorts up": (
        [
            TWO,
            make("Cohort", "top", spec={"resourceGroups": [q.group(a={"cpu": 0}, b={"cpu": 200})]}),
            make("Cohort", "mid", spec={"parentName": "top", "resourceGroups": [q.group(a=LENT, b=LENT)]}),
            q.cluster_queue(
                q.group(a={"cpu": {"nominalQuota": 50, "borrowingLimit": 0}}, b=LENT),
                cohortName="mid",
                used={"a": {"cpu": 50}},
            ),
            q.workload(
                q.pod_set("10"),
                status=q.refused(f"{NO_FLAVOR}insufficient unused quota for cpu in flavor a, 20 more needed"),
            ),
        ],
        (UnexplainedWait, QUIET),
    ),
    "volcano 1331: a gang above its queue's capability is admitted, and never placed": (
        [
            GPU_NODE,
            q.volcano_queue(capability={"cpu": 8, GPU: 3}),
            q.pod_group(needs={GPU: 7}, phase="Inqueue"),
            q.member(),
        ],
        (AboveMaximum, ALERT),
    ),
    "volcano 3198: the queue is used up": (
        [
            GPU_NODE,
            q.volcano_queue(capability={"cpu": 8}, allocated={"cpu": 7}),
            q.pod_group("old", {"cpu": 7}, "Running"),
            q.pod_group(),
        ],
        (WaitsForQuota, QUIET),
    ),
    "volcano 3426: refused though it is within the capability": (
        [GPU_NODE, q.volcano_queue(capability={"cpu": "5", GPU: "4"}), q.pod_group(needs={"cpu": 4, GPU: 3})],
        (ControllerIdle, ALERT),
    ),
    "volcano 3910: too large for the nodes that an autoscaler has made so far": (
        [
            node("n1", "16", has={"memory": "300G"}),
            q.volcano_queue(capability={"cpu": "200", "memory": "1200G"}),
            q.pod_group(
                needs={"cpu": "140", "memory": "1000G"}, owner=("SparkApplication", "sparkoperator.k8s.io/v1beta2")
            ),
            q.member(owner=("SparkApplication", "sparkoperator.k8s.io/v1beta2")),
        ],
        (LargerThanCluster, ALERT),
    ),
    "volcano 4479: the default queue refuses what another takes": (
        [GPU_NODE, q.volcano_queue("default"), q.pod_group(queue="default")],
        (ControllerIdle, ALERT),
    ),
}


@pytest.mark.parametrize(("things", "expected"), REPORTS.values(), ids=list(REPORTS))
def test_a_public_report(things, expected):
    [card] = explain(cluster(things), Question("train"))

    assert (type(card.chain.root), card.finding.queued) == expected
