"""Edits that look like a fix, and must not be offered."""

import pytest

from tests.answers import assert_shows, card
from tests.builders import (
    GPU,
    ZONE,
    deployment,
    job,
    limit_range,
    node,
    pod,
    spec,
    stateful_set,
    usage,
)

THREE_NODES = ["n1", "n2", "n3"]
NO_SURGE = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
ML = {"pool": "ml"}
ML_NODE = node("n1", labels=ML, taints=["team=ml"])


# name: (objects, what the card must not say)
NOT_OFFERED = {
    "a toleration for a pod that does not belong": ([ML_NODE, deployment()], "/tolerations"),
    "a zone is no pool": (
        [node("n1", zone="a", taints=["team=ml"]), deployment(spec(nodeSelector={ZONE: "a"}))],
        "/tolerations",
    ),
    "a label that every node has is no pool": (
        [
            node("n1", labels={"env": "prod"}, taints=["team=ml"]),
            node("n2", labels={"env": "prod"}, taints=["team=db"]),
            deployment(spec(nodeSelector={"env": "prod"})),
        ],
        "/tolerations",
    ),
    "another architecture is no typo": (
        [
            node("n1", labels={"kubernetes.io/arch": "amd64"}),
            deployment(spec(nodeSelector={"kubernetes.io/arch": "arm64"})),
        ],
        "kubectl patch",
    ),
    "another environment is no typo": (
        [node("n1", labels={"env": "nonprod"}), deployment(spec(nodeSelector={"env": "prod"}))],
        "kubectl patch",
    ),
    "an uncordon with a cut in requests": ([node("n1", cordoned=60, used="3500m"), deployment()], "kubectl uncordon"),
    "a cut to nothing": ([node("n1", used="4"), deployment()], "--requests"),
    "a cut to almost nothing": ([node("n1", used="3990m"), deployment()], "--requests"),
    "a cut below usage": ([node("n1", "1500m"), deployment(on=["n1"]), usage("web-new-1", cpu="950m")], "--requests"),
    "a cut below a LimitRange's minimum": (
        [node("n1", used="3500m"), deployment(), limit_range(min={"cpu": "800m"})],
        "--requests",
    ),
    "a cut in devices": ([node("n1", has={GPU: "1"}), deployment(spec(asks={GPU: "2"}))], "--requests"),
    "an edit that a paused Deployment would not roll": (
        [node("n1"), deployment(spec("500"), paused=True)],
        "places 1 of 1",
    ),
    "an edit to a Job": ([node("n1"), job(spec("500"))], "set resources"),
    "a roll back that fits no better": ([node("n1"), deployment(spec("8"), old=spec("6"))], "rollout undo"),
    "fewer members of a StatefulSet": ([node("n1"), stateful_set(spec(port=80), places=["n1", ""])], "--replicas"),
    "no replicas at all": ([node("n1", used="4"), deployment()], "--replicas"),
    "deleting a pod that would come back the same": ([node("n1", used="4"), stateful_set()], "delete pod"),
    "or as large": ([node("n1"), stateful_set(spec("8"), mended=spec("6"))], "delete pod"),
    "or from behind a partition": (
        [node("n1"), stateful_set(spec("8"), mended=spec(), updateStrategy={"rollingUpdate": {"partition": 1}})],
        "delete pod",
    ),
    "cutting a database's memory to one sample of it": (
        [
            node("n1"),
            deployment(spec(asks={"memory": "15Gi"}, limits={"memory": "15Gi"}), key="team/db", pending=0, on=["n1"]),
            usage("team/db-new-0", memory="100Mi"),
            pod(asks={"memory": "4Gi"}),
        ],
        "deployment/db",
    ),
    "shrinking a neighbour whose new pod would lose its room to a StatefulSet's later pods": (
        [
            *(node(name) for name in THREE_NODES),
            deployment(spec("3"), key="team/idle", pending=0, on=THREE_NODES, strategy=NO_SURGE),
            stateful_set(spec("1400m"), replicas=3),
        ],
        "deployment/idle",
    ),
    "shrinking kube-system": (
        [
            node("n1"),
            deployment(spec("3500m"), key="kube-system/dns", pending=0, on=["n1"]),
            usage("kube-system/dns-new-0", cpu="1m"),
            pod(cpu="3"),
        ],
        "deployment/dns",
    ),
}
NEVER_TOLERATED = (
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable:NoExecute",
    "node.kubernetes.io/disk-pressure",
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/controlplane=true",
    "eks.amazonaws.com/compute-type=fargate",
    "ToBeDeletedByClusterAutoscaler=1",
    "karpenter.sh/disrupted",
    "karpenter.sh/unregistered:NoExecute",
    "node.cloudprovider.kubernetes.io/uninitialized=true",
    "CriticalAddonsOnly",
    "remediator.kubernetes.azure.com/unschedulable",
    "readiness.k8s.io/NetworkReady=pending",
    "status-taint.cluster-autoscaler.kubernetes.io/busy",
)


@pytest.mark.parametrize(("objects", "words"), NOT_OFFERED.values(), ids=list(NOT_OFFERED))
def test_not_offered(objects, words):
    assert_shows(card(objects), [f"!{words}"])


@pytest.mark.parametrize("held", NEVER_TOLERATED)
def test_taints_that_are_never_tolerated(held):
    for taints in [held], [held, "team=ml"]:
        diagnosis = card(node("n1", labels=ML, taints=taints), deployment(spec(nodeSelector=ML)))

        assert_shows(diagnosis, ["!/tolerations"])
