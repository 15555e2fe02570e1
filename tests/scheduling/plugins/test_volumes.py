"""The pod mounts the claim `data`. Rows end with the nodes that fit, of a1 and b1."""

import pytest

from bot.scheduling.pvcs import PvcFault, pvcs_of
from tests.answers import fitting
from tests.builders import (
    EBS,
    HOST,
    ZONE,
    ago,
    attach_limit,
    bound,
    claim,
    cluster,
    make,
    node,
    owned_by,
    pod,
    storage_class,
    volume,
)

NODES = [node("a1", zone="a"), node("b1", zone="b")]
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
STATIC = storage_class(provisioner="kubernetes.io/no-provisioner")
REPORTS = make("CSIDriver", EBS, spec={"storageCapacity": True})
IN_A = {ZONE: "a"}
ONE_POD = bound(accessModes=["ReadWriteOncePod"])
LEFTOVER = [
    volume("left"),
    make(
        "VolumeAttachment", "va", spec={"attacher": EBS, "nodeName": "a1", "source": {"persistentVolumeName": "left"}}
    ),
]


def capacity(**more):
    body = {"storageClassName": "gp3", "nodeTopology": {"matchLabels": IN_A}, "capacity": "10Gi"}
    return make("CSIStorageCapacity", "room", **body | more)


def user_of(name):
    return pod("other", on="a1", claims=[name])


PLACES = {
    "a bound volume with no affinity": ([bound()], "a1 b1"),
    "a bound volume's affinity": ([bound(at=IN_A)], "a1"),
    "a zone label": ([bound(labels=IN_A)], "a1"),
    "a list of zones": ([bound(labels={ZONE: "b__c"})], "b1"),
    "a beta label falls back on the node's new one": ([bound(labels={BETA_ZONE: "b"})], "b1"),
    "a node with no zone labels passes": ([node("b1"), bound(labels=IN_A)], "a1 b1"),
    "a class that provisions": ([claim(), storage_class()], "a1 b1"),
    "allowedTopologies": (
        [claim(), storage_class(allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}])],
        "b1",
    ),
    "a node has been selected": ([claim(notes={"volume.kubernetes.io/selected-node": "b1"}), storage_class()], "b1"),
    "no provisioner and no volume": ([claim(), STATIC], ""),
    "a static volume": ([claim(), STATIC, volume(at={HOST: "b1"})], "b1"),
    "too small": ([claim(), STATIC, volume(size="9Gi")], ""),
    "of another class": ([claim(), STATIC, volume(class_="slow")], ""),
    "not selected": ([claim(selector={"matchLabels": {"a": "b"}}), STATIC, volume()], ""),
    "another volume mode": ([claim(volumeMode="Block"), STATIC, volume()], ""),
    "too few access modes": ([claim(accessModes=["ReadWriteMany"]), STATIC, volume()], ""),
    "released": ([claim(), STATIC, volume(phase="Released")], ""),
    "being deleted": ([claim(), STATIC, volume(meta={"deletionTimestamp": ago(1)})], ""),
    "another claim's": ([claim(), STATIC, volume(claimRef={"namespace": "shop", "name": "logs"})], ""),
    "a pre-bound volume is the only choice": (
        [claim(), STATIC, volume(), volume("mine", at=IN_A, claimRef={"namespace": "shop", "name": "data"})],
        "a1",
    ),
    "capacity where it is reported": ([claim(), storage_class(), REPORTS, capacity()], "a1"),
    "too little capacity": ([claim(), storage_class(), REPORTS, capacity(capacity="9Gi")], ""),
    "maximumVolumeSize comes first": ([claim(), storage_class(), REPORTS, capacity(maximumVolumeSize="1Gi")], ""),
    "a null topology is no node": ([claim(), storage_class(), REPORTS, capacity(nodeTopology=None)], ""),
    "a driver that does not report": (
        [claim(), storage_class(), make("CSIDriver", EBS), capacity(capacity="1")],
        "a1 b1",
    ),
    "at the attach limit": ([bound(), bound("logs"), user_of("logs"), attach_limit("a1", 1)], "b1"),
    "under it": ([bound(), bound("logs"), user_of("logs"), attach_limit("a1", 2)], "a1 b1"),
    "no count is no limit": ([bound(), bound("logs"), user_of("logs"), attach_limit("a1", None)], "a1 b1"),
    "a shared volume counts once": ([bound(), user_of("data"), attach_limit("a1", 1)], "a1 b1"),
    "an unbound claim counts under its provisioner": ([claim(), storage_class(), attach_limit("a1", 0)], "b1"),
    "a leftover attachment counts": ([bound(), LEFTOVER, attach_limit("a1", 1)], "b1"),
    "ReadWriteOncePod in use fails every node": ([ONE_POD, user_of("data")], ""),
    "a namesake elsewhere is another claim": ([ONE_POD, pod("team/other", on="a1", claims=["data"])], "a1 b1"),
    "ReadWriteOnce is not checked": ([bound(), user_of("data")], "a1 b1"),
}
FAULTS = {
    "no claim": ([], PvcFault.MISSING),
    "being deleted": ([claim(meta={"deletionTimestamp": ago(1)})], PvcFault.DELETING),
    "its volume is gone": (bound()[:1], PvcFault.LOST),
    "a volume's name alone does not bind": ([claim(volumeName="pv"), volume(), storage_class()], PvcFault.UNBOUND),
    "an immediate class": ([claim(), storage_class(waits=False)], PvcFault.UNBOUND),
    "no such class": ([claim()], PvcFault.UNBOUND),
    "the scheduler applies no default class": (
        [
            claim(class_=None),
            storage_class(meta={"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}),
        ],
        PvcFault.UNBOUND,
    ),
}
EPHEMERAL = {
    "not made yet": ([], [PvcFault.NOT_CREATED]),
    "someone else's": ([claim("web-tmp")], [PvcFault.NOT_OWNED]),
    "its own": ([claim("web-tmp", meta=owned_by("Pod", "web"))], []),
}


@pytest.mark.parametrize(("objects", "nodes"), PLACES.values(), ids=list(PLACES))
def test_places(objects, nodes):
    assert fitting(NODES, objects, pod(claims=["data"])) == nodes.split()


@pytest.mark.parametrize(("objects", "fault"), FAULTS.values(), ids=list(FAULTS))
def test_claims_that_no_node_can_help(objects, fault):
    assert [bad.fault for bad in pvcs_of(pod(claims=["data"]), cluster(objects)).unusable] == [fault]


@pytest.mark.parametrize(("objects", "faults"), EPHEMERAL.values(), ids=list(EPHEMERAL))
def test_ephemeral_claims(objects, faults):
    user = pod(volumes=[{"name": "tmp", "ephemeral": {}}])

    assert [bad.fault for bad in pvcs_of(user, cluster(objects, storage_class())).unusable] == faults


def test_leftover_attachments_do_not_count_before_1_32():
    assert "a1" in fitting(NODES, bound(), LEFTOVER, attach_limit("a1", 1), pod(claims=["data"]), version=(1, 31))


def test_two_claims_need_two_volumes_but_capacity_is_not_summed():
    both = [NODES, claim(), claim("logs"), pod(claims=["data", "logs"])]

    assert fitting(both, STATIC, volume(), volume("second", at=IN_A)) == ["a1"]
    assert fitting(both, storage_class(), REPORTS, capacity()) == ["a1"]


@pytest.mark.parametrize(("read_only", "nodes"), [(False, ["b1"]), (True, ["a1", "b1"])])
def test_an_inline_disk_has_one_writer_on_a_node(read_only, nodes):
    disk = [{"name": "d", "gcePersistentDisk": {"pdName": "d", "readOnly": read_only}}]

    assert fitting(NODES, pod("other", on="a1", volumes=disk), pod(volumes=disk)) == nodes
