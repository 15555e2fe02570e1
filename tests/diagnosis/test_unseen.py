"""What was not seen never makes an answer surer."""

from functools import cache

import pytest

from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from bot.model.errors import CannotTell, NoSuchName, NotPending, Refusal
from bot.model.kinds import Kind
from bot.model.snapshot import Gap
from tests.answers import card
from tests.builders import (
    EBS,
    apart,
    attach_limit,
    bound,
    claim,
    cluster,
    condition,
    deployment,
    event,
    flat,
    limit_range,
    make,
    node,
    pod,
    quota,
    spec,
    storage_class,
    term,
)
from tests.fixes.rules.test_edits import OFFERED
from tests.fixes.rules.test_restraint import NOT_OFFERED
from tests.incidents import ROWS
from tests.incidents.autoscalers import PROMISE
from tests.incidents.parts import OVER_QUOTA

CORDONED, FULL = node("n1", cordoned=60), node("n1", used="4")
WITH_DATA = deployment(spec(claims=["data"]))
NOMINATED = event("Nominated", "Pod should schedule on: nodeclaim/spot-x", minutes=6, source="karpenter")
STATUS = "ConfigMap/kube-system/cluster-autoscaler-status"
BACKOFF = "nodeGroups: [{name: blue, scaleUp: {status: Backoff}}]"
LOCK = {"annotations": {"weave.works/kured-node-lock": '{"nodeID":"n1"}'}}
SHORT_SET = make("StatefulSet", "db", spec={"replicas": 2})
# In each, the objects of some one kind are all that stands between the card and a false claim.
TRAPS = {
    "a full node": [node("n1", cordoned=60, used="4"), deployment()],
    "an attach limit": [CORDONED, attach_limit("n1", 0), bound(), WITH_DATA],
    "a leftover attachment": [
        *(CORDONED, attach_limit("n1", 1), bound(), bound("old"), WITH_DATA),
        make(
            "VolumeAttachment",
            "a",
            spec={"attacher": EBS, "nodeName": "n1", "source": {"persistentVolumeName": "pv-old"}},
        ),
    ],
    "no free storage": [
        CORDONED,
        claim(),
        storage_class(),
        make("CSIDriver", EBS, spec={"storageCapacity": True}),
        WITH_DATA,
    ],
    "a LimitRange": [node("n1"), deployment(spec("500")), limit_range(min={"cpu": "1"})],
    "a quota": [node("n1"), deployment(spec("500")), quota(hard={"pods": "0"}, used={"pods": "1"})],
    "kured's lock": [CORDONED, deployment(), make("DaemonSet", "kube-system/kured", LOCK)],
    "an upgrade's Job": [CORDONED, deployment(), make("Job", "ops/up", {"labels": {"upgrade.cattle.io/node": "n1"}})],
    "a neighbour's rule": [
        *(CORDONED, deployment(), make("Namespace", "shop", {"labels": {"tier": "a"}})),
        pod("ops/db", on="n1", affinity=apart(term(namespaceSelector={"matchLabels": {"tier": "a"}}))),
    ],
    "a group in backoff": [FULL, pod(), PROMISE, make("ConfigMap", STATUS.partition("/")[2], data={"status": BACKOFF})],
    "a failed launch": [
        *(FULL, pod(), NOMINATED),
        make("NodeClaim", "spot-x", status={"conditions": [condition("Launched", "False", reason="LaunchFailed")]}),
    ],
    "a refused StatefulSet": [node("n1"), SHORT_SET, event("FailedCreate", OVER_QUOTA, "StatefulSet/shop/db"), quota()],
}
CASES = [
    list(flat(case))
    for case in (
        *TRAPS.values(),
        *(row.objects for row in ROWS.values()),
        *(row[0] for row in (*OFFERED.values(), *NOT_OFFERED.values())),
    )
]
KINDS = sorted({found.KIND for objects in CASES for found in objects})  # no other kind can be left out
QUESTIONS = (Question(), Question(namespace="shop"), Question("web", "shop"), Question("db", "shop"))


def assurances(snapshot, question):
    """All in an answer that tells the reader to rest, or to act with no doubt."""
    try:
        diagnoses = explain(snapshot, question)
    except NotPending as answer:
        return set() if "would not show" in str(answer) else {"all clear"}
    except Refusal as refusal:
        return {"no such name"} if type(refusal) is NoSuchName else set()
    fixes = [fix for diagnosis in diagnoses for fix in diagnosis.fixes]
    return {
        *([] if diagnoses else ["all clear"]),
        *("clearing" for diagnosis in diagnoses if diagnosis.finding.outlook == "clearing"),
        *(f"✓ {fix.kind}" for fix in fixes if fix.clears),
        *(f"button {fix.kind}" for fix in fixes if fix.button),
    }


@cache
def with_everything_read(index, question):
    return assurances(cluster(CASES[index]), question)


@pytest.mark.parametrize("gap", Gap)
@pytest.mark.parametrize("kind", KINDS)
def test_no_answer_gains_confidence_from_an_unread_kind(kind, gap):
    for index, objects in enumerate(CASES):
        seen = [found for found in objects if found.KIND is not kind]
        # `kubectl get` leaves out an empty kind, so a dump is believed where nothing else in it hints at these.
        believed = gap is Gap.MISSING and kind in (Kind.DAEMON_SET, Kind.JOB)
        if len(seen) == len(objects) or believed:
            continue
        snapshot = cluster(seen, gaps={kind: gap})
        for question in QUESTIONS:
            blind = assurances(snapshot, question)

            assert blind <= with_everything_read(index, question), (question, [str(found.ref) for found in objects])


@pytest.mark.parametrize("kind", ["LimitRange", "ResourceQuota", "CSINode", "StorageClass", "NodePool", "Event"])
def test_a_kind_that_cannot_matter_costs_no_button(kind):
    assert card(CORDONED, deployment(), gaps={kind: Gap.FORBIDDEN}).fixes[0].button


SERVING = deployment(pending=0, on=["n1"])
NO_ALL_CLEAR = {
    "pods are forbidden": (SERVING[:2], {"Pod": Gap.FORBIDDEN}, "web", "may not read pods"),
    "the dump has other pods": ([SERVING[:2], pod("ops/x", on="n1")], {"Pod": Gap.MISSING}, "web", "only some"),
    "workloads are forbidden": ([], {"Deployment": Gap.FORBIDDEN, "Event": Gap.FORBIDDEN}, "", "deployments"),
    "a look-up timed out": ([], {"Deployment": Gap.STALE}, "web", "could not see all deployments"),
    "a pod was Running when last seen": ([pod(on="n1")], {"Pod": Gap.STALE}, "web", "out of date"),
    "a StatefulSet is short": ([SHORT_SET], {"Event": Gap.FORBIDDEN}, "db", "0 of 2 pods"),
}


@pytest.mark.parametrize(("objects", "gaps", "name", "words"), NO_ALL_CLEAR.values(), ids=list(NO_ALL_CLEAR))
def test_no_all_clear(objects, gaps, name, words):
    with pytest.raises(CannotTell, match=words):
        explain(cluster(node("n1"), objects, gaps=gaps), Question(name, "shop"))


def test_a_dump_of_one_namespace_answers_for_that_one():
    with pytest.raises(NotPending, match="1 of 1 pod Running"):
        explain(cluster(node("n1"), SERVING, gaps={"Pod": Gap.MISSING}), Question("web", "shop"))
