"""A claim waits for its provisioner, which is absent, is failing, or has said why it makes no volume."""

import re
from collections.abc import Iterator
from datetime import timedelta
from difflib import get_close_matches
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.agent_health import WHILE_AN_AGENT_FAILS, agent_faults
from bot.diagnosis.links.rule import LinkRule, Rules, unread
from bot.diagnosis.links.storage import drivers
from bot.diagnosis.links.storage.provisioning_errors import ProvisioningRefused
from bot.diagnosis.links.storage.static_volumes import RECREATE
from bot.diagnosis.unbound_pvcs import PROVISIONING, AwaitsDriver
from bot.inventory.clouds import has_auto_mode, is_auto_mode
from bot.inventory.csi_drivers import is_registered, registered_drivers
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc, StorageClass
from bot.signals.provisioning_errors import read_provisioning_error

_NO_TOPOLOGY = re.compile(r"no topology key found|no available topology|not found on any nodes|csinode", re.IGNORECASE)
_RECENT = timedelta(minutes=10)  # a provisioner retries at least every five minutes
_NAMED_NODE = re.compile(r"CSINode ([a-z0-9.-]{1,253})")


class ProvisionerAbsent(Fault, frozen=True):
    """`object` is the class."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS
    provisioner: str
    certain: bool  # or else it may run under another name, or outside the cluster
    similar: str  # a registered driver of nearly that name

    def say(self) -> str:
        driver = drivers.driver_of(self.provisioner)
        state = "is not installed" if self.certain else "has no pod that we can find"
        if driver != self.provisioner:
            return f"Class {self.object.name} names {self.provisioner}, which now needs that CSI driver. It {state}."
        return f"That provisioner {state}{f', but {self.similar} is registered' if self.similar else ''}."

    def remedies(self) -> tuple[Remedy, ...]:
        driver, look = drivers.driver_of(self.provisioner), (("get", "csidrivers"),)
        other = Remedy("Or use a StorageClass whose provisioner runs", (("get", "storageclass"),), RECREATE)
        if self.similar:
            action = f"If {self.similar} was meant, create StorageClass {self.object.name} again with that provisioner"
            return Remedy(action, look), Remedy(f"Or install {driver}")
        if driver == drivers.EBS:
            action = "Install the EBS CSI driver (on EKS, the add-on aws-ebs-csi-driver)"
            return (Remedy(action, look, "Give its service account an IAM role with AmazonEBSCSIDriverPolicy."),)
        note = "" if self.certain else "If it does run, the name that it serves must be the class's provisioner."
        return Remedy(f"Install the provisioner {driver}", look if drivers.is_csi(driver) else (), note), other


class ProvisionerSilent(Fault, frozen=True):
    """`object` is its workload."""

    driver: str

    def say(self) -> str:
        return f"Its provisioner, {self.object.namespace}/{self.object.name}, runs but has not answered."

    def remedies(self) -> tuple[Remedy, ...]:
        logs = ("logs", self.object.kubectl_name, "-n", self.object.namespace, "--all-containers", "--tail=50")
        note = f"Look for denied rights, a lost leader election, or a name other than {self.driver}."
        return (Remedy("Read the provisioner's log", (logs,), note),)


def _follow(found: AwaitsDriver, case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    pvc = snapshot.get(Pvc, case.namespace, found.pvc)
    known = snapshot.get(StorageClass, "", pvc.class_name or "") if pvc else None
    if not (pvc and known):
        return
    driver = drivers.driver_of(known.provisioner)
    node = snapshot.nodes.get(pvc.metadata.annotations.selected_node)
    failures = [event for event in snapshot.events_of(pvc) if event.reason == "ProvisioningFailed"]
    said = [event.message for event in failures]
    controllers = drivers.controllers(driver, snapshot)
    # A driver that has just answered runs somewhere, perhaps out of sight.
    if any(snapshot.now - each.at < _RECENT and each.reporter != "persistentvolume-controller" for each in failures):
        controllers = [agent for agent in controllers if not drivers.is_guessed(agent, snapshot)]
    if wrong := _wrong_ebs_driver(driver, node, snapshot):
        yield wrong
    elif faults := list(agent_faults("the volume provisioner", controllers, snapshot)):
        yield from faults
    elif case.outlook is Outlook.CLEARING:
        return
    elif said and _NO_TOPOLOGY.search(said[0]):
        named = _NAMED_NODE.search(said[0])
        node = (snapshot.nodes.get(named[1]) if named else None) or node or next(case.selected_nodes(), None)
        yield from drivers.plugin_faults(driver, node, snapshot, known_absent=True) if node else ()
    elif said:
        if error := next(filter(None, map(read_provisioning_error, said)), None):
            yield ProvisioningRefused(pvc.ref, error, driver, known.name, pvc.spec.access_modes)
    elif similar := _similar(driver, snapshot):
        yield ProvisionerAbsent(known.ref, known.provisioner, snapshot.sees(Kind.CSI_DRIVER), similar)
    elif not controllers:
        yield from _absent(found, known, snapshot)
    elif found.waited >= PROVISIONING:
        faults = list(drivers.plugin_faults(driver, node, snapshot)) if node and drivers.is_csi(driver) else []
        yield from faults or [
            unread(snapshot, pvc.ref, Kind.EVENT) or ProvisionerSilent(controllers[0].workload, driver)
        ]


def _wrong_ebs_driver(driver: str, node: NodeInfo | None, snapshot: Snapshot) -> Link | None:
    only_auto_mode = driver == drivers.EBS and all(map(is_auto_mode, snapshot.nodes.values()))
    if node is None and (only_auto_mode or (driver == drivers.AUTO_MODE_EBS and not has_auto_mode(snapshot))):
        node = next(iter(snapshot.nodes.values()), None)
    return drivers.wrong_ebs_driver(driver, node) if node else None


def _absent(found: AwaitsDriver, known: StorageClass, snapshot: Snapshot) -> Iterator[Link]:
    driver = drivers.driver_of(known.provisioner)
    # A managed cloud runs the controller of a registered driver out of sight. EBS's always runs in the cluster.
    present = is_registered(driver, snapshot) or drivers.node_plugins(driver, snapshot)
    if (present and driver != drivers.EBS) or driver.startswith("kubernetes.io/") or not snapshot.sees(Kind.POD):
        return
    if driver == drivers.AUTO_MODE_EBS:
        return
    certain = drivers.is_csi(driver) and not present and snapshot.sees(Kind.CSI_DRIVER)
    if certain or not present or found.waited >= PROVISIONING:
        yield ProvisionerAbsent(known.ref, known.provisioner, certain, "")


def _similar(driver: str, snapshot: Snapshot) -> str:
    """A registered driver that this one, which is not registered, may have been meant to be."""
    registered = sorted(registered_drivers(snapshot))
    if driver in registered or not drivers.is_csi(driver) or driver in (drivers.EBS, drivers.AUTO_MODE_EBS):
        return ""
    # Rook puts its namespace in front. Drivers of one maker differ by their first word, as ebs and efs do.
    tail = ".".join(driver.split(".")[-4:])
    prefixed = [name for name in registered if f".{name}".endswith(f".{tail}")]
    others = [name for name in registered if name.partition(".")[2] != driver.partition(".")[2]]
    return next(iter(prefixed or get_close_matches(driver, others, 1, 0.93)), "")


RULES: Rules = (LinkRule(AwaitsDriver, _follow),)
