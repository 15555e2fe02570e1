"""Why no node offers the extended resource that a pod asks for."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.insufficient_resources import NodesFull
from bot.diagnosis.causes.request_too_large import RequestTooLarge
from bot.diagnosis.links.agent_health import (
    WHILE_AN_AGENT_FAILS,
    AgentCrashes,
    AgentFault,
    AgentLacksToleration,
    agent_faults,
    part_faults,
)
from bot.diagnosis.links.rule import LinkRule, Rules
from bot.inventory.agents import Agent, find_agents
from bot.inventory.clouds import cloud_of, is_auto_mode
from bot.inventory.nodes import NODE_START, is_control_plane
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.node import INSTANCE_TYPE, NodeInfo
from bot.model.quantity import amount
from bot.model.snapshot import Snapshot
from bot.model.words import listed

_ROLE = "the device plugin"
_RESTARTS_AT_START = 5
# By a word of the resource's name. Others are taken to be named after their domain.
_PLUGINS = {
    "nvidia.com/": r"nvidia.*device-plugin|nvidia-gpu-device|nvidia/k8s-device-plugin",
    "amd.com/": r"amd.*(?:device-plugin|-dp)|rocm/k8s-device-plugin",
    "gpu.intel.com/": "intel-gpu-plugin",
    "kubevirt.io/": "virt-handler",
    "neuron": "neuron-device-plugin",
    "amazonaws.com/efa": "efa.*device-plugin",
    "sriov": "sriov.*(?:device-plugin|dp)",
    "rdma": "rdma.*(?:dev|dp)",
}
_NVIDIA_STACK = "nvidia-driver-(?:daemonset|installer)|nvidia-container-toolkit"
_NVIDIA_LABELS = (
    *("nvidia.com/gpu.present", "nvidia.com/gpu.product", "feature.node.kubernetes.io/pci-10de.present"),
    *("cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator", "kubernetes.azure.com/accelerator"),
    *("karpenter.k8s.aws/instance-gpu-name", "eks.amazonaws.com/instance-gpu-name"),
)
_NVIDIA_MACHINES = re.compile(r"(?!g4ad)[gp]\d[a-z-]*\.\w*large|Standard_N[CD]|(?:a2|a3|g2)-")
# The VPC resource controller advertises these, and no device plugin.
_EKS_SETTINGS = {
    "vpc.amazonaws.com/pod-eni": "a node with ENI trunking (no t types), and ENABLE_POD_ENI=true in the VPC CNI",
    "vpc.amazonaws.com/PrivateIPv4Address": "a Windows node, and enable-windows-ipam in the ConfigMap amazon-vpc-cni",
}


class DeviceFault(Fault, frozen=True):
    """`object` is a node."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS
    resource: str


class OfferedUnderOtherName(DeviceFault, frozen=True):
    names: tuple[str, ...]

    def say(self) -> str:
        return f"{self.object.name} offers {listed(self.names)} instead."

    def remedies(self) -> tuple[Remedy, ...]:
        ask = Remedy(f"Ask for {listed(self.names, joiner='or')} in place of {self.resource}, if that suits the pod")
        if not any(re.search(r"mig-|\.shared", name) for name in (self.resource, *self.names)):
            return (ask,)
        note = "That changes the name for every pod on those nodes."
        return ask, Remedy(f"Or set the device plugin's MIG or sharing options to offer {self.resource}", note=note)


class DevicesUnhealthy(DeviceFault, frozen=True):
    capacity: int
    allocatable: int

    def say(self) -> str:
        return (
            f"{self.object.name} has {self.capacity:,}, but {self.allocatable or 'none'} allocatable: "
            "its device plugin has stopped, or reports them unhealthy."
        )

    def remedies(self) -> tuple[Remedy, ...]:
        name = self.object.name
        pods = ("get", "pods", "-A", "--field-selector", f"spec.nodeName={name}")
        action = f"Read the log of the device plugin for {self.resource} on {name}, and restart its pod"
        return (Remedy(action, (pods,), "If they stay unhealthy, check the device and its kernel driver on the node."),)


class SomeDevicesUnhealthy(DevicesUnhealthy, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset()


class NoDevicePlugin(DeviceFault, frozen=True):
    has_hardware: bool

    def say(self) -> str:
        lead = f"{self.object.name} looks to have the hardware, but we" if self.has_hardware else "We"
        return f"{lead} see no device plugin for {self.resource} in the cluster."

    def remedies(self) -> tuple[Remedy, ...]:
        nvidia = self.resource.startswith("nvidia.com/")
        which = "the NVIDIA device plugin or GPU Operator" if nvidia else f"the device plugin for {self.resource}"
        note = "The node needs the device and its driver too. If the pod needs no such device, drop the request."
        return (Remedy(f"Install {which}", (("get", "daemonsets", "-A"),), note),)


class PluginFindsNothing(AgentFault, frozen=True):
    resource: str
    node: str

    def say(self) -> str:
        return f"{self.subject} runs on {self.node}, but offers none."

    def remedies(self) -> tuple[Remedy, ...]:
        logs = (self.kubectl("logs", "--all-containers", "--tail=50"),)
        if not self.resource.startswith("nvidia.com/"):
            action = (
                f"Check that {self.node} has the device, that its kernel has a driver for it, and that it is loaded"
            )
            note = (
                "A new device needs a newer kernel. If the driver is there, check that the plugin selects the device."
            )
            return (Remedy(action, logs, note),)
        action = f"Check the NVIDIA driver on {self.node}, and that the plugin runs under the nvidia container runtime"
        note = "Make that the default runtime, or give the plugin runtimeClassName: nvidia. Then restart the plugin."
        return (Remedy(action, logs, note),)


class NeedsEksSetting(Fault, frozen=True):
    resource: str

    def say(self) -> str:
        return "EKS's VPC resource controller gives nodes that resource, not a device plugin."

    def remedies(self) -> tuple[Remedy, ...]:
        note = "The cluster's IAM role also needs AmazonEKSVPCResourceController."
        return (Remedy(f"Give the pod {_EKS_SETTINGS[self.resource]}", note=note),)


def _plugins(resource: str, snapshot: Snapshot) -> list[Agent]:
    vendor = re.escape(resource.partition("/")[0].split(".")[-2:][0])
    known = next((pattern for word, pattern in _PLUGINS.items() if word in resource), None)
    found = find_agents(snapshot, known or f"^(?=.*{vendor}).*(?:plugin|device)")
    return [agent for agent in found if agent.is_daemon and "mps-control" not in agent.workload.name]


def _capacity(node: NodeInfo, resource: str) -> int:
    return amount(resource, node.node.status.capacity.get(resource, 0))


def _has_hardware(node: NodeInfo, resource: str) -> bool:
    if resource in node.node.status.capacity or any(taint.key == resource for taint in node.node.spec.taints):
        return True
    if not resource.startswith("nvidia.com/"):
        return False
    labelled = any(node.labels.get(key, "false") != "false" for key in _NVIDIA_LABELS)
    return labelled or bool(_NVIDIA_MACHINES.match(node.labels.get(INSTANCE_TYPE, "")))


def _other_name(resource: str, nodes: list[NodeInfo]) -> Link | None:
    offered = {name: node for node in reversed(nodes) for name, n in node.allocatable.items() if n and "/" in name}
    family = re.compile(r"nvidia\.com/(?:gpu|mig-)")
    related = sorted(name for name in offered if family.match(name) and family.match(resource))
    if names := related or get_close_matches(resource, sorted(offered), 1, 0.9):
        node = offered[names[0]]
        return OfferedUnderOtherName(node.node.ref, resource, tuple(n for n in names if node.allocatable.get(n)))
    return None


def _plugin_faults(resource: str, node: NodeInfo, case: Case) -> list[Link]:
    """The plugin needs the driver and the toolkit, so those come first."""
    snapshot = case.snapshot
    stack = find_agents(snapshot, _NVIDIA_STACK) if resource.startswith("nvidia.com/") else []
    stack = [agent for agent in stack if any(pod.spec.node_name == node.name for pod in agent.pods)]
    stack.sort(key=lambda agent: "driver" not in agent.workload.name)
    faults = part_faults("the GPU's driver or toolkit", stack, snapshot, node)
    return list(faults) or list(agent_faults(_ROLE, _plugins(resource, snapshot), snapshot, node))


def _is_settled(node: NodeInfo, snapshot: Snapshot) -> bool:
    """A new node is Ready for minutes before its driver is installed."""
    born = node.node.metadata.creation_timestamp
    return born is None or snapshot.now - born >= NODE_START


def _lacking(found: RequestTooLarge, case: Case) -> Iterator[Link]:
    resource, snapshot = found.resources[0], case.snapshot
    if not found.lacks_device or "/" not in resource or case.outlook is Outlook.CLEARING:
        return
    if resource in _EKS_SETTINGS:
        yield NeedsEksSetting(case.workload, resource)
        return
    nodes = list(case.selected_nodes())
    equipped = [node for node in nodes if _has_hardware(node, resource)]
    if link := _other_name(resource, nodes):
        yield link
        return
    # A cloud's nodes show their hardware, and its pool for this device may just be empty.
    unknown = not (cloud_of(snapshot) or case.classification.autoscaler or snapshot.objects.get(Kind.NODE_POOL))
    unknown = unknown and not any(_has_hardware(node, resource) for node in snapshot.nodes.values())
    suspects = [node for node in equipped or (nodes if unknown else ()) if node.node.status.holds("Ready")]
    suspects = [node for node in suspects if _is_settled(node, snapshot)] or suspects
    if suspects:
        plugins = _plugins(resource, snapshot)
        hosts = {pod.spec.node_name for agent in plugins for pod in agent.pods}
        node = min(suspects, key=lambda n: (not _capacity(n, resource), n.name not in hosts, is_control_plane(n.node)))
        links = _on_node(resource, node, case, has_hardware=bool(equipped))
        yield from links if _is_settled(node, snapshot) else (link for link in links if _outlasts_start(link, snapshot))


def _outlasts_start(link: Link, snapshot: Snapshot) -> bool:
    """Whether it is a fault even on a new node, where an operator may still be installing the driver and the plugin."""
    if isinstance(link, NoDevicePlugin):
        return not find_agents(snapshot, "gpu-operator")
    if isinstance(link, AgentCrashes):
        return link.restarts > _RESTARTS_AT_START
    return isinstance(link, DevicesUnhealthy | AgentLacksToleration)


def _on_node(resource: str, node: NodeInfo, case: Case, *, has_hardware: bool) -> Iterator[Link]:
    plugins, faults = _plugins(resource, case.snapshot), _plugin_faults(resource, node, case)
    if capacity := _capacity(node, resource):
        yield from (DevicesUnhealthy(node.node.ref, resource, capacity, 0), *faults)
    elif faults:
        yield from faults
    elif pod := next((pod for agent in plugins for pod in agent.pods if pod.spec.node_name == node.name), None):
        yield PluginFindsNothing(pod.ref, _ROLE, resource, node.name)
    elif not plugins and case.snapshot.sees(Kind.POD) and not is_auto_mode(node):
        yield NoDevicePlugin(node.node.ref, resource, has_hardware)


def _short(found: NodesFull, case: Case) -> Iterator[Link]:
    """Devices that would be enough, were they healthy."""
    analysis, resource = case.analysis, next(iter(found.resources), "")
    if analysis is None or "/" not in resource or case.outlook is Outlook.CLEARING:
        return
    for node in analysis.nodes(analysis.closest):
        capacity, allocatable = _capacity(node, resource), node.allocatable.get(resource, 0)
        if node.free(resource) < analysis.asked[resource] <= node.free(resource) + capacity - allocatable:
            yield SomeDevicesUnhealthy(node.node.ref, resource, capacity, allocatable)
            return


RULES: Rules = (LinkRule(RequestTooLarge, _lacking), LinkRule(NodesFull, _short))
