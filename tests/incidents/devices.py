"""Pods that wait for devices."""

from bot.diagnosis.causes.device_claim import (
    ClaimPinsIt,
    ConstraintUnmet,
    DeviceHolders,
    DevicesInUse,
    DeviceTaintUntolerated,
    MoreThanANodeHas,
    NoDriver,
    SelectorError,
    SelectorMatchesNothing,
    ServedByClass,
)
from bot.diagnosis.unusable_claims import ClaimCannotBeUsed, ClaimNotMade
from bot.diagnosis.unverifiable import DevicesNotReplayed
from tests.answers import Like
from tests.builders import GPU, ago, node, pod, taint
from tests.device_builders import (
    ATTRIBUTES,
    FROM_TEMPLATE,
    MEMORY,
    NO_DEVICES,
    SHARED,
    device_class,
    exactly,
    gpu,
    gpu_node,
    holder,
    resource_claim,
    template,
    waiting,
)
from tests.incidents.parts import CHANGE, ROOM

ERROR = 'running "DynamicResources" filter plugin: claim shop/x: selector #0: CEL runtime error: no such key: model'

INCIDENTS = {
    "device-claim": {
        "no such class": (
            [gpu_node("n1"), waiting(exactly(deviceClassName="gpu.example.org"))],
            CHANGE,
            [Like(ClaimCannotBeUsed)],
            ["DeviceClass gpu.example.org, which does not exist", "There is only gpu.example.com"],
        ),
        "no such claim": (
            [gpu_node("n1"), pod(said=None, **SHARED)],
            CHANGE,
            [Like(ClaimCannotBeUsed)],
            ["ResourceClaim shared does not exist", "gives no reason"],
        ),
        "its claim is being deleted": (
            [
                gpu_node("n1"),
                device_class(),
                resource_claim(meta={"deletionTimestamp": ago(1)}),
                pod(said=None, **SHARED),
            ],
            CHANGE,
            [Like(ClaimCannotBeUsed)],
            ["shared is being deleted"],
        ),
        "its claim has not been made": (
            [gpu_node("n1"), waiting(said=None)],
            CHANGE,
            [ClaimNotMade("gpus")],
            ["FailedResourceClaimCreation"],
        ),
        "no driver": ([node("n1"), waiting()], CHANGE, [Like(NoDriver)], ["no driver publishes a ResourceSlice"]),
        "a selector": (
            [
                node("cpu"),
                gpu_node("n1"),
                gpu_node("n2", [gpu("16Gi")]),
                waiting(exactly(f'{MEMORY} == quantity("40Gi")')),
            ],
            CHANGE,
            [Like(SelectorMatchesNothing, present="memory 24Gi or 16Gi")],
            ["40Gi", "cannot be edited"],
        ),
        "a selector fails on one node, though another fits": (
            [
                gpu_node("n1", [gpu(model="L4")]),
                gpu_node("n2"),
                waiting(exactly(f'{ATTRIBUTES}.model == "L4"'), said=ERROR),
            ],
            CHANGE,
            [Like(SelectorError, key="model", node="n2")],
            ["reads model", "test for it first"],
        ),
        "a count": (
            [gpu_node("n1", 1), gpu_node("n2"), waiting(exactly(count=3))],
            CHANGE,
            [Like(MoreThanANodeHas, number=3, most=2)],
            ["needs 3 devices on one node"],
        ),
        "a constraint": (
            [gpu_node("n1", [gpu(numa=0), gpu(numa=1)]), waiting(exactly(count=2), same=["numa"])],
            CHANGE,
            [Like(ConstraintUnmet, values="1 with numa=0 and 1 with numa=1")],
            ["the same gpu.example.com/numa"],
        ),
        "a taint": (
            [gpu_node("n1", [gpu(more={"taints": [taint("xid=79")]})]), waiting()],
            CHANGE,
            [Like(DeviceTaintUntolerated)],
            ["xid=79:NoSchedule"],
        ),
        "all are taken": (
            [node("cpu"), gpu_node("n1"), holder("n1", 0), resource_claim("left", on="n1", devices=[1]), waiting()],
            ROOM,
            [Like(DevicesInUse), Like(DeviceHolders)],
            ["no free gpu.example.com device", "batch/trainer", "a claim that no pod uses"],
        ),
        "its shared claim is on a node that it does not select": (
            [
                *(gpu_node("n1"), gpu_node("n2", labels={"pool": "b"}), device_class()),
                *(resource_claim(on="n1", users=["other"]), pod(nodeSelector={"pool": "b"}, **SHARED)),
            ],
            CHANGE,
            [Like(ClaimPinsIt, place="n1")],
            ["already has its devices on n1"],
        ),
        "a class serves its extended resource": (
            [gpu_node("n1", 1), holder("n1", 0), device_class(extendedResourceName=GPU), pod(asks={GPU: "1"})],
            ROOM,
            [Like(DevicesInUse), Like(ServedByClass)],
            ["serves nvidia.com/gpu"],
        ),
        "partitions are not replayed": (
            [
                *(gpu_node("n1", [gpu(more={"consumesCounters": [{"counterSet": "card"}]})]), device_class()),
                *(template(), pod(said=NO_DEVICES, **FROM_TEMPLATE)),
            ],
            CHANGE,
            [DevicesNotReplayed("partitions of a device")],
            ["cannot allocate all claims", "do not replay"],
        ),
    },
}
