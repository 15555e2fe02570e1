"""Finds a volume driver's controller and node plugin, and says whether the plugin runs on a node."""

import re
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.links.agent_health import WHILE_AN_AGENT_FAILS, agent_faults, is_virtual, possible_on
from bot.inventory.agents import Agent, find_agents
from bot.inventory.clouds import is_auto_mode
from bot.inventory.nodes import is_joining
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.csi import CsiNode
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.snapshot import Snapshot
from bot.model.storage import MIGRATED_DRIVERS

EBS, AUTO_MODE_EBS = "ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com"
_MIGRATED = MIGRATED_DRIVERS | {
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}
# By the end of the driver's name, for those whose workloads are not named after its first word.
_WORKLOADS = {
    AUTO_MODE_EBS: "(?!)",  # built into the node
    "pd.csi.storage.gke.io": "pdcsi|gce-pd|compute-persistent-disk",
    "disk.csi.azure.com": "azuredisk",
    "file.csi.azure.com": "azurefile",
    "rbd.csi.ceph.com": "rbdplugin|csi-rbd|rbd.csi",
    "cephfs.csi.ceph.com": "cephfsplugin|csi-cephfs|cephfs.csi",
    "csi.hetzner.cloud": "hcloud-csi",
    "dobs.csi.digitalocean.com": "csi-do-|do-csi",
    "nfs.csi.k8s.io": "csi-nfs|nfsplugin",
    "openebs.io/local": "localpv-provisioner|provisioner-localpv",
    "local.csi.openebs.io": "lvm-localpv|lvm-driver",
    "zfs.csi.openebs.io": "zfs-localpv|zfs-driver",
    "topolvm.io": "topolvm-(?:controller|node)",
    "k8s.io/minikube-hostpath": "^storage-provisioner$",
    "docker.io/hostpath": "^storage-provisioner$",
}
_OF_A_DRIVER = "csi|provisioner|driver-registrar"  # an app may be named after the disk that it uses
_COMMON_WORDS = frozenset({"csi", "driver", "storage", "k8s", "io", "com", "org", "block", "disk", "file", "local"})


def driver_of(provisioner: str) -> str:
    return _MIGRATED.get(provisioner, provisioner)


def is_csi(driver: str) -> bool:
    """A CSI driver's name is a domain name. Other provisioners register nothing."""
    return "." in driver and "/" not in driver


def controllers(driver: str, snapshot: Snapshot, sidecar: str = "provisioner") -> list[Agent]:
    """Of a driver's several workloads, those with this sidecar are the ones that do the job."""
    found = [agent for agent in _agents(driver, snapshot) if not agent.is_daemon]
    with_sidecar = {agent.workload for agent in find_agents(snapshot, sidecar)}
    return [agent for agent in found if agent.workload in with_sidecar] or found


def is_guessed(agent: Agent, snapshot: Snapshot) -> bool:
    """Whether it lacks the provisioner sidecar, so that only its name speaks for it."""
    return all(agent.workload != other.workload for other in find_agents(snapshot, "(?:csi|external)-provisioner"))


def node_plugins(driver: str, snapshot: Snapshot) -> list[Agent]:
    return [agent for agent in _agents(driver, snapshot) if agent.is_daemon]


def _agents(driver: str, snapshot: Snapshot) -> list[Agent]:
    known = next((pattern for end, pattern in _WORKLOADS.items() if driver.endswith(end)), None)
    words = [word for word in driver.rpartition("/")[2].split(".") if word not in _COMMON_WORDS]
    if not (known or words):
        return []
    own = re.escape(words[0].removeprefix("csi-")) if words else ""
    found = find_agents(snapshot, known or f"^(?=.*(?:csi|provisioner))(?:.*[^a-z\n])?{own}")
    marked = {agent.workload for agent in find_agents(snapshot, _OF_A_DRIVER)}
    found = [agent for agent in found if agent.workload in marked]
    # Whoever installs an NFS provisioner chooses the name that it serves.
    if not (found or is_csi(driver)) and re.search("nfs|/ifs$", driver):
        return find_agents(snapshot, "nfs.*provisioner")
    return found


class DriverNotOnNode(Fault, frozen=True):
    """`object` is the node."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS
    driver: str
    plugin_runs: bool

    def say(self) -> str:
        if self.plugin_runs:
            return f"The driver {self.driver} has a pod on {self.object.name}, but has not registered with its kubelet."
        return (
            f"The driver {self.driver} is not registered on {self.object.name}, and we see no DaemonSet for it there."
        )

    def remedies(self) -> tuple[Remedy, ...]:
        show = (("get", "csinode", self.object.name, "-o", "yaml"),)
        if self.plugin_runs:
            note = "MicroK8s, k0s and some others do not use /var/lib/kubelet. If the path is right, restart that pod."
            return (Remedy("Check that the driver's kubelet directory is the one that this node uses", show, note),)
        return (Remedy(f"Install the CSI driver {self.driver}, with its node plugin on {self.object.name}", show),)


class WrongEbsDriver(Fault, frozen=True):
    """`object` is the node. EKS Auto Mode has an EBS driver of its own, which runs on its nodes and on no others."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS
    driver: str

    def say(self) -> str:
        if self.driver == AUTO_MODE_EBS:
            return f"{AUTO_MODE_EBS} serves only EKS Auto Mode's nodes, and {self.object.name} is not one."
        return f"{self.object.name} is an EKS Auto Mode node, which takes only volumes of {AUTO_MODE_EBS}."

    def remedies(self) -> tuple[Remedy, ...]:
        other, where = (EBS, "an Auto Mode node") if self.driver == AUTO_MODE_EBS else (AUTO_MODE_EBS, "a node group")
        note = "A claim's class cannot be edited. If the old claim holds data, keep it and restore a snapshot of it."
        return (
            Remedy(f"Use a StorageClass for {other}, and a new claim that names it", (("get", "storageclass"),), note),
            Remedy(f"Or run the pod on {where}, where its present driver can run"),
        )


def wrong_ebs_driver(driver: str, node: NodeInfo) -> WrongEbsDriver | None:
    wrong = driver == (EBS if is_auto_mode(node) else AUTO_MODE_EBS)
    return WrongEbsDriver(node.node.ref, driver) if wrong else None


def plugin_faults(driver: str, node: NodeInfo, snapshot: Snapshot, *, known_absent: bool = False) -> Iterator[Link]:
    """Why the driver does not work on this node. `known_absent` if a message or a label has shown that already."""
    if wrong := wrong_ebs_driver(driver, node):
        yield wrong
        return
    if is_virtual(node):
        return
    plugins = possible_on(node, node_plugins(driver, snapshot))
    if faults := list(agent_faults("the volume driver", plugins, snapshot, node)):
        yield from faults
        return
    csi_node = snapshot.get(CsiNode, "", node.name)
    absent = not csi_node.runs(driver) if csi_node else known_absent
    seen = plugins or snapshot.sees(Kind.POD)
    if absent and seen and not is_auto_mode(node) and not is_joining(node.node, snapshot.now):
        yield DriverNotOnNode(node.node.ref, driver, bool(plugins))
