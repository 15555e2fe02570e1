import pytest

from bot.model.snapshot import Gap
from tests.builders import (
    EBS,
    HOST,
    ZONE,
    ago,
    apart,
    attach_limit,
    bound,
    claim,
    deployment,
    event,
    make,
    node,
    owned_by,
    pod,
    spec,
    stateful_set,
    storage_class,
    term,
    unstarted,
    volume,
)
from tests.diagnosis.links.agents import agent, assert_root

N1, WEB = node("n1", zone="a"), pod(claims=["data"])
EBS_ZONE = "topology.ebs.csi.aws.com/zone"
AUTO = {"eks.amazonaws.com/compute-type": "auto"}
DEFAULT = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
LOCAL = [storage_class("local", "kubernetes.io/no-provisioner"), claim(class_="local"), WEB]
WAITS = [N1, storage_class(waits=False), claim(), WEB]
MULTI_ATTACH = event("FailedAttachVolume", 'Multi-Attach error for volume "pv-data" Volume is already used')
MOUNTS = [N1, bound(), unstarted(claims=["data"])]
UNREGISTERED = event("FailedMount", f"driver name {EBS} not found in the list of registered CSI drivers")
TEMPLATES = [{"metadata": {"name": "data"}, "spec": {"storageClassName": "gp3"}}]


def promised(name):
    return [storage_class(), claim(notes={"volume.kubernetes.io/selected-node": name})]


def controller(state="ready", name="ebs-csi-controller", **more):
    return agent(name, "StatefulSet", on={"n1": state} if state else {}, **more)


def failed(message):
    return event("ProvisioningFailed", message, "PersistentVolumeClaim/shop/data")


def released(name, **more):
    return volume("disk", "local", phase="Released", claimRef={"namespace": "shop", "name": name, "uid": "x"}, **more)


def attachment(node_name, **status):
    body = {"attacher": EBS, "nodeName": node_name, "source": {"persistentVolumeName": "pv-data"}}
    return make("VolumeAttachment", "csi-1", spec=body, status=status)


def allowing(key, value):
    return storage_class(allowedTopologies=[{"matchLabelExpressions": [{"key": key, "values": [value]}]}])


def rollout(**more):
    template = spec(claims=["data"])
    return [N1, bound(accessModes=["ReadWriteOncePod"]), deployment(template, **more)]


def replicas(zones):
    pods = [
        pod(f"db-{i}", on=on, labels={"app": "db"}, claims=[f"data-{i}"], affinity=apart(term("db")), meta=OF_DB)
        for i, on in enumerate(("n1", ""))
    ]
    return [N1, pods, [bound(f"data-{i}", at={ZONE: zone} if zone else None) for i, zone in enumerate(zones)]]


def restored(**source):
    members = stateful_set(spec(claims=["data-db-0"]), volumeClaimTemplates=TEMPLATES)
    return [N1, storage_class(), claim("data-db-0", "fast", **source), members]


def azure(app):
    driver = "disk.csi.azure.com"
    class_ = storage_class(provisioner=driver, waits=False)
    return [N1, make("CSIDriver", driver), class_, claim(), WEB, controller("", app, replicas=0)]


def unregistered_on(labels):
    return [node("n1", labels=labels), MOUNTS[1:], UNREGISTERED, agent("ebs-csi-node", nodeSelector={OS: "linux"})]


OS, BACKUP = "kubernetes.io/os", {"kind": "VolumeSnapshot", "name": "backup"}
KEPT = ["!delete pvc", "!no data is lost", "!holds no data.", "keeping any dataSource"]
OF_DB = {"ownerReferences": [{"kind": "StatefulSet", "name": "db", "controller": True}]}
CASES = {
    "promised to a deleted node": ([N1, promised("n0"), WEB], "PromisedElsewhere", ["n0", "selected-node-"]),
    "promised to a node that is now full": (
        [N1, node("n2", used="4"), promised("n2"), WEB],
        "PromisedElsewhere",
        ["cannot take this pod"],
    ),
    "promised, and no node is left": ([promised("n0"), WEB], "PromisedElsewhere", ["no longer exists"]),
    "promised to the only node, which is full": ([node("n1", used="4"), promised("n1"), WEB], None, []),
    "nodeName skips the scheduler": (
        [N1, storage_class(), claim(), unstarted(claims=["data"])],
        "SchedulerSkipped",
        ["nodeSelector"],
    ),
    "nodeName with a bound claim": (MOUNTS, None, []),
    "a deleted claim that a pod holds": (
        [N1, bound(meta={"deletionTimestamp": ago(5)}), WEB, pod("old", on="n1", claims=["data"])],
        "DeletionHeld",
        ["old", "Retain", "!finalizer"],
    ),
    "a deleted claim that nothing holds": ([N1, bound(meta={"deletionTimestamp": ago(5)}), WEB], None, []),
    "the claim is in another namespace": ([N1, claim("blog/data"), WEB], None, ["blog/data"]),
    "no driver": (WAITS, "ProvisionerAbsent", ["not installed", "IAM role"]),
    "an in-tree class needs its CSI driver": (
        [N1, storage_class(provisioner="kubernetes.io/aws-ebs", waits=False), claim(), WEB],
        "ProvisionerAbsent",
        ["kubernetes.io/aws-ebs", "aws-ebs-csi-driver"],
    ),
    "a cloud driver that is switched off": (
        [N1, storage_class(provisioner="disk.csi.azure.com", waits=False), claim(), WEB],
        "ProvisionerAbsent",
        [],
    ),
    "a registered driver is not called absent": (
        [
            N1,
            make("CSIDriver", "disk.csi.azure.com"),
            storage_class(provisioner="disk.csi.azure.com", waits=False),
            claim(),
            WEB,
        ],
        None,
        [],
    ),
    "the driver has another prefix": (
        [
            N1,
            make("CSIDriver", "rook-ceph.rbd.csi.ceph.com"),
            storage_class(provisioner="rbd.csi.ceph.com", waits=False),
            claim(),
            WEB,
        ],
        "ProvisionerAbsent",
        ["rook-ceph.rbd.csi.ceph.com"],
    ),
    "EFS's driver is not a misspelling of EBS's": (
        [WAITS, make("CSIDriver", "efs.csi.aws.com"), controller(name="efs-csi-controller")],
        "ProvisionerAbsent",
        ["!efs"],
    ),
    "the controller crashes": ([WAITS, controller("crashing")], "AgentCrashes", ["--previous"]),
    "the controller is scaled to zero": ([WAITS, controller("", replicas=0)], "AgentScaledToZero", ["--replicas=1"]),
    "the controller is Pending": ([WAITS, controller("no image")], "OwnCause", ["cannot be pulled"]),
    "the controller is silent": ([WAITS, controller()], "ProvisionerSilent", ["logs"]),
    "a provisioner that is not CSI": (
        [
            N1,
            storage_class(provisioner="rancher.io/local-path", waits=False),
            claim(),
            WEB,
            controller("crashing", "local-path-provisioner"),
        ],
        "AgentCrashes",
        [],
    ),
    "no rights": ([WAITS, controller(), failed("UnauthorizedOperation")], "ProvisioningRefused", ["IAM role"]),
    "a failure that we do not know": ([WAITS, controller(), failed("the moon is full")], None, []),
    "the node plugin lacks a toleration": (
        [
            node("n1", taints=["team=db"]),
            promised("n1"),
            pod(claims=["data"], tolerations=[{"operator": "Exists"}]),
            controller(),
            agent("ebs-csi-node"),
            failed("error generating accessibility requirements: no topology key found on CSINode n1"),
        ],
        "AgentLacksToleration",
        ["team"],
    ),
    "Auto Mode": ([node("n1", labels=AUTO), promised("n1"), WEB], "WrongEbsDriver", ["ebs.csi.eks.amazonaws.com"]),
    "its own released disk": ([N1, LOCAL, released("data")], "VolumeReleased", ["claimRef", "uid", "old data"]),
    "another's released disk": ([N1, LOCAL, released("logs")], "VolumeReleased", ["Ask its owner"]),
    "a released disk that is also too small": ([N1, LOCAL, released("data", size="1Gi")], "NoFreeVolume", []),
    "too small": ([N1, LOCAL, volume("disk", "local", size="5Gi")], "VolumeNearlySuits", ["at most 5Gi"]),
    "another mode": ([N1, LOCAL, volume("disk", "local", volumeMode="Block")], "VolumeNearlySuits", ["Block"]),
    "another access mode": (
        [N1, LOCAL, volume("disk", "local", accessModes=["ReadWriteMany"])],
        "VolumeNearlySuits",
        ["accessModes: ReadWriteMany"],
    ),
    "two things differ": ([N1, LOCAL, volume("disk", "local", size="5Gi", volumeMode="Block")], None, []),
    "a free disk on no node": ([N1, LOCAL, volume("disk", "local", at={HOST: "n9"})], "VolumeOutOfReach", ["n9"]),
    "no disk at all": ([N1, LOCAL], "NoFreeVolume", ["no provisioner"]),
    "the claim took the default class": (
        [N1, storage_class(waits=False, meta=DEFAULT), claim(), WEB, volume("nfs", "")],
        "VolumeNearlySuits",
        ['storageClassName: ""', "default"],
    ),
    "a class that was asked for by name": ([WAITS, volume("nfs", "")], "ProvisionerAbsent", []),
    "a class that nearly exists": ([N1, storage_class(), claim(class_="gp2"), WEB], "OtherClassExists", ["mean gp3"]),
    "a class like no other": ([N1, storage_class(), claim(class_="fast"), WEB], None, []),
    "the template was mended and the claim was not": (
        [
            N1,
            storage_class(),
            claim("data-db-0", "fast"),
            stateful_set(spec(claims=["data-db-0"]), volumeClaimTemplates=TEMPLATES),
        ],
        "ClaimOutlivedTemplate",
        ["delete pvc data-db-0"],
    ),
    "a claim that restores a snapshot": (restored(dataSource=BACKUP), None, KEPT[:-1]),
    "a claim that a populator fills": (restored(dataSourceRef=BACKUP), None, KEPT[:-1]),
    "a claim that picks its volume": (restored(selector={"matchLabels": {"disk": "old"}}), None, KEPT[:-1]),
    "a restore with a misspelt class": (
        [N1, storage_class(), claim(class_="gp2", dataSource=BACKUP), WEB],
        "OtherClassExists",
        KEPT,
    ),
    "a restored disk is not new": (
        [N1, storage_class(waits=False), bound(at={ZONE: "b"}, dataSource=BACKUP), pod(claims=["data"], age=600)],
        None,
        [],
    ),
    "an app named after its disk": (azure("deployment-azuredisk"), None, ["!scale"]),
    "a controller known by its name": (azure("csi-azuredisk-controller"), "AgentScaledToZero", []),
    "the driver's answer outranks a guess": (
        [azure("azuredisk-csi-demo"), failed("QuotaExceeded")],
        "ProvisioningRefused",
        ["quota"],
    ),
    "but not a provisioner that crashes": (
        [WAITS, controller("crashing", image="csi-provisioner:5"), failed("DeadlineExceeded")],
        "AgentCrashes",
        [],
    ),
    "Fargate runs no DaemonSet": (unregistered_on({"eks.amazonaws.com/compute-type": "fargate"}), None, []),
    "nor does a virtual kubelet": (unregistered_on({"type": "virtual-kubelet"}), None, []),
    "a plugin for another system": (unregistered_on({OS: "windows"}), "DriverNotOnNode", ["Install", "!widen"]),
    "most nodes are silent": (
        [
            MOUNTS,
            [node(f"n{i}", ready="Unknown") for i in (2, 3)],
            pod("old", on="n2", claims=["data"], leaving=9),
            MULTI_ATTACH,
        ],
        None,
        ["2 of 3 nodes are silent", "!out-of-service"],
    ),
    "allowedTopologies": ([N1, allowing(ZONE, "b"), claim(), WEB], "TopologiesExcludeNodes", [f"{ZONE}=b", "have a"]),
    "allowedTopologies by the driver's label": ([N1, allowing(EBS_ZONE, "a"), claim(), WEB], "ZoneLabelMissing", []),
    "the zone is right and the label is missing": (
        [N1, bound(at={EBS_ZONE: "a"}), WEB],
        "ZoneLabelMissing",
        [EBS_ZONE, "!Add 1 node"],
    ),
    "and the node plugin says why": (
        [N1, bound(at={EBS_ZONE: "a"}), WEB, agent("ebs-csi-node", nodeSelector={"ebs": "yes"})],
        "AgentSkipsNode",
        ["ebs=yes", "!Add 1 node", "!there is no node"],
    ),
    "the labelled node is full and the other lacks the driver": (
        [N1, node("n2", zone="a", used="4", labels={EBS_ZONE: "a"}), bound(at={EBS_ZONE: "a"}), WEB],
        "ZoneLabelMissing",
        ["n1"],
    ),
    "a new disk in a full zone": (
        [
            N1,
            node("n2", zone="b", used="4"),
            storage_class(waits=False),
            bound(at={ZONE: "b"}),
            pod(claims=["data"], age=600),
        ],
        "BoundTooEarly",
        [],
    ),
    "an old disk in a full zone": (
        [N1, node("n2", zone="b", used="4"), storage_class(waits=False), bound(at={ZONE: "b"}), WEB],
        None,
        [],
    ),
    "a disk that followed another pod": (
        [
            N1,
            node("n2", zone="b"),
            promised("n2")[0],
            volume("pv", at={ZONE: "b"}, phase="Bound"),
            claim(
                volumeName="pv",
                notes={"volume.kubernetes.io/selected-node": "n2", "pv.kubernetes.io/bind-completed": "yes"},
            ),
            pod(claims=["data"], nodeSelector={ZONE: "a"}),
        ],
        "MadeForEarlierPod",
        ["n2", "can erase"],
    ),
    "a local driver's node is gone": (
        [N1, bound(at={"topology.topolvm.io/node": "n0"}), WEB],
        "LocalVolumeStranded",
        ["n0"],
    ),
    "a local driver is down on its node": (
        [N1, bound(at={"example.com/node": "n1"}), WEB, agent("ebs-csi-node", on={"n1": "crashing"})],
        "AgentCrashes",
        [],
    ),
    "Auto Mode's driver without Auto Mode": (
        [N1, storage_class(provisioner="ebs.csi.eks.amazonaws.com", waits=False), claim(), WEB],
        "WrongEbsDriver",
        [],
    ),
    "the zone is wrong": ([N1, bound(at={EBS_ZONE: "b"}), WEB], None, []),
    "a new disk bound at once": (
        [N1, storage_class(waits=False), bound(at={ZONE: "b"}), pod(claims=["data"], age=600)],
        "BoundTooEarly",
        ["WaitForFirstConsumer"],
    ),
    "an old disk is kept": ([N1, storage_class(waits=False), bound(at={ZONE: "b"}), WEB], None, ["Add 1 node"]),
    "a local disk's node is gone": ([N1, bound(at={HOST: "n0"}), WEB], "LocalVolumeStranded", ["backup", "Retain"]),
    "a local disk's node is renamed": ([node("n0.lan"), bound(at={HOST: "n0"}), WEB], None, ["!delete pvc"]),
    "two zones": (
        [N1, node("n2", zone="b"), bound(at={ZONE: "a"}), bound("logs", at={ZONE: "b"}), pod(claims=["data", "logs"])],
        "ClaimsApart",
        ["snapshot"],
    ),
    "a crowded zone": (replicas(["a", "a"]), "ZoneCrowded", ["2 replicas", "1 node"]),
    "the other replica could move": (replicas(["", "a"]), None, []),
    "the rollout's old pod": (rollout(old=spec(claims=["data"]), old_on=["n1"]), "HeldByOldPod", ["Recreate"]),
    "the rollout's old pod on another node": (
        [
            N1,
            node("n2"),
            bound(),
            deployment(spec(claims=["data"]), pending=0, old=spec(claims=["data"]), old_on=["n2"]),
            unstarted(claims=["data"], labels={"pod-template-hash": "new"}, meta=owned_by("ReplicaSet", "web-new")),
            MULTI_ATTACH,
        ],
        "HeldByOldPod",
        ["Recreate", "down"],
    ),
    "two replicas on one disk": (rollout(on=["n1"]), "ReplicasShareDisk", ["StatefulSet"]),
    "a stranger holds it": ([MOUNTS, node("n2"), pod("old", on="n2", claims=["data"]), MULTI_ATTACH], None, []),
    "a dead node holds it": (
        [MOUNTS, node("n2", ready="Unknown"), pod("old", on="n2", claims=["data"], leaving=9), MULTI_ATTACH],
        "HeldByLostNode",
        ["known to be off"],
    ),
    "a stale attachment": ([MOUNTS, attachment("n0"), MULTI_ATTACH], "StaleAttachment", ["n0", "corrupt"]),
    "a failing detach": ([MOUNTS, attachment("n0", detachError={}), MULTI_ATTACH], "StaleAttachment", ["!delete"]),
    "its own attachment": ([MOUNTS, attachment("n1"), MULTI_ATTACH], None, []),
    "the driver is not on the node": ([MOUNTS, UNREGISTERED], "DriverNotOnNode", ["Install"]),
    "the plugin runs and has not registered": (
        [MOUNTS, UNREGISTERED, agent("ebs-csi-node", on={"n1": "ready"})],
        "DriverNotOnNode",
        ["kubelet directory"],
    ),
    "it has registered since": ([MOUNTS, UNREGISTERED, attach_limit("n1", 9)], None, []),
    "attaching is denied": (
        [MOUNTS, event("FailedAttachVolume", 'AttachVolume.Attach failed for volume "pv-data" : AccessDenied')],
        "AttachDenied",
        ["IAM role"],
    ),
    "the disk was deleted": (
        [MOUNTS, event("FailedAttachVolume", 'AttachVolume.Attach failed for volume "x" : InvalidVolume.NotFound')],
        "DiskGone",
        ["snapshot"],
    ),
}


@pytest.mark.parametrize(("objects", "root", "words"), CASES.values(), ids=list(CASES))
def test_roots(objects, root, words):
    assert_root(objects, root, words)


UNSEEN = {
    "nodes": ([N1, make("CSIDriver", EBS), bound(at={HOST: "n0"}), WEB], "Node"),
    "pods": (WAITS, "Pod"),
    "volumes": ([N1, LOCAL], "PersistentVolume"),
}


@pytest.mark.parametrize(("objects", "kind"), UNSEEN.values(), ids=list(UNSEEN))
def test_what_was_not_read_is_not_called_absent(objects, kind):
    assert_root(objects, None, [], gaps={kind: Gap.FORBIDDEN})
