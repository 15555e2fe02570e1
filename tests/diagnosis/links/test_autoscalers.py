"""Why no node comes."""

import pytest

from bot.diagnosis.links.agent_health import AgentScaledToZero
from bot.diagnosis.links.autoscalers import controllers, departures, launches, node_classes, node_groups, node_pools
from tests.answers import assert_shows, card
from tests.builders import bound, condition, deployment, event, make, node, pod, rule, taint
from tests.incidents.autoscalers import CA, FULL, FULL_GROUP, group, node_claim, nominated, refused, status, triggered

ARCH, ZONE = "kubernetes.io/arch", "topology.kubernetes.io/zone"
OWN = node("n1", labels={"karpenter.sh/nodepool": "spot", ZONE: "a"})
NOT_READY = [condition("NodeClassReady", "False", message="SubnetsReady=False"), condition("Ready", "False")]
NO_SUBNETS = condition("SubnetsReady", "False", message="SubnetSelector did not match any Subnets")
LAUNCHED = condition("Launched", minutes=9)
DNS = pod("kube-system/dns", "0", on="n1")
HEALTH = "clusterWide:\n  health:\n    nodeCounts: {}\n    status: "


def pool(name="spot", conditions=(), limits=None, kind="EC2NodeClass", **template):
    body = {
        "limits": limits or {},
        "template": {"spec": {"nodeClassRef": {"kind": kind, "name": "default"}} | template},
    }
    return make("NodePool", name, spec=body, status={"resources": {"cpu": "4"}, "conditions": list(conditions)})


def karpenter(**more):
    return deployment({"containers": [{"name": "c", "resources": {"limits": {}, "requests": {}}}]}, **more)


def no_scale_up(reasons):
    return event("NotTriggerScaleUp", f"pod didn't trigger scale-up: {reasons}", source=CA)


RUNNING = karpenter(key="kube-system/karpenter", pending=0, on=["n1"])
STOPPED = karpenter(key="kube-system/karpenter", pending=0)
MISMATCH = no_scale_up("1 node(s) didn't match Pod's node affinity/selector")
UNINITIALIZED = condition(
    "Initialized", "Unknown", reason="StartupTaintsExist", message='StartupTaint "a" still exists'
)
# name: (objects, last link, words)
CASES = {
    "Karpenter is stopped": ([FULL, pool(), STOPPED], AgentScaledToZero, ["--replicas=1"]),
    "but has just answered": ([FULL, pool(), STOPPED, nominated(), node_claim()], None, []),
    "it is not there": ([FULL, pool(), DNS], controllers.AutoscalerAbsent, ["no Karpenter pod"]),
    "Auto Mode has none": ([FULL, pool(kind="NodeClass"), DNS], None, []),
    "it has no node itself": ([karpenter(key="shop/karpenter")], controllers.KarpenterHasNoNodeOfItsOwn, ["Fargate"]),
    "no NodePool": ([FULL, RUNNING], node_pools.NoNodePool, []),
    "Auto Mode's pools are off": (
        [pod(), make("CSIDriver", "ebs.csi.eks.amazonaws.com")],
        node_pools.NoNodePool,
        ["built-in"],
    ),
    "a request that lacks its m": (
        [OWN, pod(cpu="500"), pool(), refused("no instance type satisfied resources")],
        None,
        [],
    ),
    "a resource that no template shows": (
        [
            node("n1", labels={"eks.amazonaws.com/nodegroup": "a"}),
            pod(nodeSelector={"team": "ml"}, asks={"ephemeral-storage": "1Gi"}),
            no_scale_up("1 Insufficient ephemeral-storage"),
        ],
        node_groups.TemplateLacksResource,
        ["node-template/resources/ephemeral-storage"],
    ),
    "no Karpenter either": (FULL, None, []),
    "a NodeClass finds no subnets": (
        [FULL, pool(conditions=NOT_READY), make("EC2NodeClass", "default", status={"conditions": [NO_SUBNETS]})],
        node_classes.NodeClassNotReady,
        ["subnetSelectorTerms", "!Add 1 node"],
    ),
    "or does not exist": ([FULL, pool(conditions=NOT_READY)], node_classes.NodeClassGone, ["nodeClassRef"]),
    "another pool is Ready": ([FULL, pool(conditions=NOT_READY), pool("other", [condition("Ready")])], None, []),
    "a machine never joins": (
        [FULL, pool(), nominated(), node_claim(9, LAUNCHED)],
        launches.NeverJoined,
        ["access entry", "!on its way"],
    ),
    "it is still young": ([FULL, pool(), nominated(), node_claim(2, condition("Launched", minutes=2))], None, []),
    "or keeps a start-up taint": (
        [
            FULL,
            nominated(),
            make(
                "NodeClaim",
                "spot-x",
                status={"nodeName": "n2", "conditions": [LAUNCHED, condition("Registered"), UNINITIALIZED]},
            ),
        ],
        launches.NeverInitialized,
        ["startupTaints"],
    ),
    "a launch fails": (
        [FULL, nominated(), node_claim(2, condition("Launched", "False", reason="X", message="VcpuLimitExceeded"))],
        launches.LaunchFails,
        ["cloud quota raised"],
    ),
    "a pool's requirements": (
        [OWN, pod(nodeSelector={ARCH: "arm64"}), pool(requirements=[rule(ARCH, "In", "amd64")])],
        node_pools.PoolRequirementsExcludePod,
        ["allows only kubernetes.io/arch=amd64", "edit nodepool/spot"],
    ),
    "a volume's zone": (
        [OWN, pod(claims=["data"]), bound(at={ZONE: "b"}), pool(requirements=[rule(ZONE, "In", "a")])],
        node_pools.PoolRequirementsExcludePod,
        ["zone=b"],
    ),
    "a pod that is meant for a node group": ([node("n1"), pod(nodeSelector={"team": "ml"}), pool()], None, []),
    "a pool's taint": ([pod(), pool(taints=[taint("team=ml")])], node_pools.PoolTaintExcludesPod, ["toleration"]),
    "Auto Mode's system pool": (
        [pod(), pool("system", kind="NodeClass", taints=[taint("CriticalAddonsOnly")])],
        node_pools.OnlyTheSystemPool,
        ["general-purpose", "!toleration"],
    ),
    "no instance type": (
        [OWN, pod(cpu="64"), pool(), refused("no instance type satisfied resources")],
        node_pools.NoInstanceType,
        ["64 CPU"],
    ),
    "a limit that no event tells of": ([FULL, pool(limits={"cpu": "4"})], node_pools.PoolLimitReached, ["4 of 4"]),
    "an autoscaler that sees no group": (
        [FULL_GROUP, status(HEALTH + "Healthy")],
        node_groups.GroupNotDiscovered,
        ["k8s.io/cluster-autoscaler/enabled"],
    ),
    "by its event alone": ([FULL_GROUP, no_scale_up("")], node_groups.GroupNotDiscovered, []),
    "or not this one": ([FULL_GROUP, MISMATCH, group(1, 5, name="eks-ml-1")], node_groups.GroupNotDiscovered, []),
    "it has halted": ([FULL_GROUP, status(HEALTH + "Unhealthy")], node_groups.AutoscalerHalted, []),
    "scaling from zero": (
        [node("n1"), pod(nodeSelector={"team": "ml"}), MISMATCH, group(0, 5, name="eks-ml-1")],
        node_groups.EmptyGroupMisjudged,
        ["node-template/label/team=ml"],
    ),
    "no group is empty": ([node("n1"), pod(nodeSelector={"team": "ml"}), MISMATCH, group(1, 5)], None, []),
    "a group's machine never joins": (
        [
            FULL_GROUP,
            triggered(20),
            status("nodeGroups:\n- name: eks-workers-1a2b\n  health: {maxSize: 5, nodeCounts: {longUnregistered: 1}}"),
        ],
        launches.NeverJoined,
        [],
    ),
    "a node has just left": ([FULL, event("RemovingNode", "", "Node//n2", minutes=13)], departures.NodesLeft, []),
    "long before": ([FULL, event("RemovingNode", "", "Node//n2", minutes=50)], None, []),
}


@pytest.mark.parametrize(("objects", "link", "words"), CASES.values(), ids=list(CASES))
def test_why_no_node_comes(objects, link, words):
    diagnosis = card(objects)

    links = [type(each) for each in diagnosis.chain.links]
    assert links[-1:] == [link] if link else not any(".autoscalers." in each.__module__ for each in links)
    assert_shows(diagnosis, words)
