"""Too little room."""

from bot.diagnosis.causes.insufficient_resources import (
    Fragmented,
    LargestHolders,
    NodesFull,
    Reservation,
    RoomNominated,
    StuckTerminating,
    TakenByDaemonSets,
)
from bot.diagnosis.causes.request_too_large import (
    LargeEnoughButTainted,
    MoreNodesUseless,
    OnlyAllocatableCounts,
    RequestTooLarge,
)
from bot.diagnosis.causes.requests import (
    ChangedAtAdmission,
    FromLimit,
    FromLimitRange,
    Injected,
    MissingMilliSuffix,
    PodRequests,
    RaisedByRollout,
    Total,
)
from bot.diagnosis.causes.too_many_pods import OutOfSlots, PodLimit
from bot.diagnosis.node_table import OtherNodes
from bot.diagnosis.outlook import Preempting
from bot.diagnosis.unplaced_evidence import NoNodes
from bot.model.kinds import Kind, Ref
from bot.scheduling.plugins.node_resources_fit import Insufficient, NoDevice, NoSlot, TooSmall
from tests.answers import Like
from tests.builders import GPU, container, daemon_set, deployment, make, node, owned_by, pod, spec, usage
from tests.incidents.parts import CHANGE, EKS, LIMIT_RANGER, PREEMPTED, ROOM, TYPE, WAIT, pod_ref

GI = 2**30


def admitted_as(*containers):
    """A Deployment whose template asks for 1 CPU, and whose pod has these containers."""
    *owners, replica = deployment()
    return [
        owners,
        pod(replica.name, labels=replica.labels, meta=owned_by("ReplicaSet", "web-new"), containers=list(containers)),
    ]


INCIDENTS = {
    "insufficient-resources": {
        "how short each node is, and who holds the room": (
            [
                node("n1", used="3880m"),
                node("n2", used="3700m"),
                usage("batch/hog-n1", cpu="40m"),
                deployment(pending=3),
            ],
            ROOM,
            [
                Like(NodesFull, nodes__blocked=2, resources=("cpu",)),
                Insufficient("cpu", 1000, 120, 4000),
                Insufficient("cpu", 1000, 300, 4000),
                Like(
                    LargestHolders,
                    holders=(
                        Like(Reservation, pod=pod_ref("batch/hog-n1"), reserved=3880, used=40),
                        Like(Reservation, reserved=3700),
                    ),
                ),
            ],
            [
                "1 CPU",
                "880m",
                "700m",
                "120m",
                "300m",
                "not usage",
                "batch/hog-n1",
                "40m",
                "Add 1 node",
                "LimitRange",
                "!aws ",
                "!EKS",
            ],
        ),
        "room only in pieces": (
            [node("n1", used="3400m"), node("n2", used="3300m"), pod()],
            ROOM,
            [Fragmented("cpu", total=1300, most=700)],
            ["1.3 CPU", "700m", "one node"],
        ),
        "memory": (
            [node("n1"), pod("big", on="n1", asks={"memory": "15Gi"}), pod(asks={"memory": "2Gi"})],
            ROOM,
            [Like(NodesFull, resources=("memory",)), Like(Insufficient, wanted=2 * GI, free=GI)],
            ["2Gi", "1Gi memory short", "shop/big"],
        ),
        "new nodes net of DaemonSets": (
            [node("n1", used="3"), daemon_set(spec("1"), on=["n1"]), deployment(spec("2"), pending=2)],
            ROOM,
            [Like(Insufficient, wanted=2000, free=0)],
            ["Add 2 nodes"],
        ),
        "DaemonSets leave no room even on a new node": (
            [node("n1"), daemon_set(spec("1"), on=["n1"]), pod(cpu="3500m")],
            CHANGE,
            [TakenByDaemonSets("cpu", (Ref(Kind.DAEMON_SET, "shop", "agent"),), taken=1000, left=3000)],
            ["DaemonSet", "!Add 1 node", "!Add nodes"],
        ),
        "a DaemonSet's pod is meant for one node": (
            [node("n1", used="3900m"), node("n2"), daemon_set(spec("1"), on=["n2"], pending_for=["n1"])],
            CHANGE,
            [Like(NodesFull, nodes__named=True, nodes__total=1, nodes__closest="n1")],
            ["n1", "900m", "!Add 1 node", "!Add nodes"],
        ),
        "the GPUs are taken": (
            [
                node("cpu"),
                node("gpu", has={GPU: "1"}),
                pod("ml/train", on="gpu", asks={GPU: "1"}),
                pod(asks={GPU: "1"}),
            ],
            ROOM,
            [Like(NodesFull, resources=(GPU,)), Like(OtherNodes, nodes=1, sample=(Like(NoDevice),))],
            [GPU, "ml/train", "!lower the requests", "!top pods"],
        ),
        "a neighbour is stuck terminating": (
            [node("n1"), pod("old", "4", on="n1", leaving=90), pod()],
            ROOM,
            [StuckTerminating((pod_ref("shop/old"),))],
            ["shop/old", "terminating"],
        ),
        "preemption is under way": (
            [
                node("n1"),
                pod("batch/cheap", "4", on="n1", leaving=0, status=PREEMPTED),
                pod(priority=9, status={"nominatedNodeName": "n1"}),
            ],
            WAIT,
            [Preempting((pod_ref("batch/cheap"),), "n1")],
            ["preempt", "batch/cheap", "n1"],
        ),
        "the room is kept for a pod that preempted": (
            [node("n1"), pod("batch/vip", "4", priority=9, status={"nominatedNodeName": "n1"}), pod()],
            ROOM,
            [RoomNominated((pod_ref("batch/vip"),))],
            ["batch/vip"],
        ),
    },
    "request-too-large": {
        "allocatable is less than the node": (
            [node("n1", "3920m", capacity={"cpu": "4"}), deployment(spec("4"))],
            CHANGE,
            [OnlyAllocatableCounts("cpu", capacity=4000, allocatable=3920), MoreNodesUseless()],
            [
                "4 CPU",
                "3920m",
                "allocatable",
                "More nodes",
                "kubectl set resources deployment/web",
                "larger instance",
                "LimitRange maximum",
                "!Add 1 node",
            ],
        ),
        "which container": (
            [node("n1"), pod(containers=[container("1"), container("6", "indexer")])],
            CHANGE,
            [Like(PodRequests, totals=(Like(Total, amount=7000, parts=(("app", 1000), ("indexer", 6000))),))],
            ["7 CPU", "indexer 6"],
        ),
        "an init container": (
            [node("n1"), pod(initContainers=[container("6", "migrate")])],
            CHANGE,
            [Like(RequestTooLarge, wanted=6000, largest=4000)],
            ["6 CPU", "migrate"],
        ),
        "a limit copied to the request": (
            [node("n1"), deployment(spec(None, limits={"cpu": "8"}))],
            CHANGE,
            [FromLimit("app", "cpu", 8000)],
            ["only a limit", "copied"],
        ),
        "a LimitRange default": (
            [node("n1"), make("LimitRange", "roomy"), pod(cpu="8", meta=LIMIT_RANGER)],
            CHANGE,
            [FromLimitRange("app", "cpu", 8000, ("roomy",))],
            ["LimitRange roomy"],
        ),
        "a missing m": (
            [node("n1"), deployment(spec("500"))],
            CHANGE,
            [MissingMilliSuffix("app", "cpu", 500_000)],
            ["500m", "--requests=cpu=500m"],
        ),
        "the last rollout": (
            [node("n1"), deployment(spec("8"), old=spec("1"), old_on=["n1"])],
            CHANGE,
            [RaisedByRollout("app", "cpu", 8000, before=1000, revision=1)],
            ["last rollout", "rollout undo deployment/web"],
        ),
        "a bare pod": (
            [node("n1"), pod(cpu="6")],
            CHANGE,
            [Like(TooSmall, wanted=6000, allocatable=4000)],
            ["again", "!set resources", "!kubectl patch"],
        ),
        "a device that no node has": (
            [node("n1"), pod(asks={GPU: "1"})],
            CHANGE,
            [Like(RequestTooLarge, resources=(GPU,), largest=0), Like(NoDevice, resource=GPU)],
            [GPU, "device plugin", "!Correct the request"],
        ),
        "a node that is large enough is tainted": (
            [node("n1"), node("big", "16", taints=["team=ml"]), pod(cpu="8")],
            CHANGE,
            [Like(LargeEnoughButTainted, node="big", taint__key="team")],
            ["big", "team=ml"],
        ),
        "an injected container": (
            [node("n1"), admitted_as(container("1"), container("6", "proxy"))],
            CHANGE,
            [Injected("proxy", "cpu", 6000)],
            ["proxy"],
        ),
        "a request that admission raised": (
            [node("n1"), admitted_as(container("6"))],
            CHANGE,
            [ChangedAtAdmission("app", "cpu", 6000, in_template=1000)],
            ["6 CPU", "template"],
        ),
    },
    "too-many-pods": {
        "on EKS": (
            [node("n1", has={"pods": "2"}, used="1", labels=EKS | {TYPE: "t3.medium"}), pod("other", on="n1"), pod()],
            ROOM,
            [PodLimit("n1", "t3.medium", 2), NoSlot(used=2, slots=2)],
            ["2 of 2", "t3.medium", "finished pods", "ENABLE_PREFIX_DELEGATION=true", "maxPods", "new nodes", "subnet"],
        ),
        "with Karpenter": (
            [node("n1", has={"pods": "1"}, used="1", labels=EKS), make("NodePool", "default"), deployment()],
            ROOM,
            [Like(OutOfSlots, nodes__blocked=1)],
            ["EC2NodeClass"],
        ),
        "a DaemonSet's pod": (
            [node("n1", has={"pods": "1"}, used="1"), daemon_set(spec(), pending_for=["n1"])],
            CHANGE,
            [Like(OutOfSlots, nodes__named=True)],
            ["n1", "priorityClassName", "!Add nodes"],
        ),
        "elsewhere": (
            [node("n1", has={"pods": "1"}, used="1"), pod()],
            ROOM,
            [PodLimit("n1", "", 1), NoSlot(used=1, slots=1)],
            ["1 of 1", "Add 1 node", "!EKS", "!PREFIX", "!1 pods"],
        ),
    },
    "no-nodes": {
        "why that can be": ([pod()], ROOM, [NoNodes()], ["zero", "join", "always on", "!aws "]),
        "with Karpenter": ([pod(), make("NodePool", "default")], ROOM, [NoNodes()], ["nodepools,nodeclaims"]),
    },
}
