"""A node is NotReady, or a pod gets no network, because of the network plugin."""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.node_unhealthy import NodesUnhealthy
from bot.diagnosis.links.agent_health import (
    WHILE_AN_AGENT_FAILS,
    AgentCrashes,
    AgentFault,
    AgentNotReady,
    is_virtual,
    left_out,
    part_faults,
)
from bot.diagnosis.links.node_agents.startup_taints import AgentLockedOut, locked_out
from bot.diagnosis.links.rule import LinkRule, Rules
from bot.diagnosis.reported_errors import CannotStart
from bot.diagnosis.start_evidence import BoundToLostNode
from bot.inventory.agents import Agent, find_agents
from bot.inventory.clouds import Cloud, cloud_of, is_auto_mode
from bot.inventory.nodes import is_joining
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.words import count
from bot.signals.kubelet import KubeletFault

_ROLE = "the network plugin"
_NOT_READY = "node.kubernetes.io/not-ready"
_PLUGINS = (
    r"^(?:aws-node|cilium|cilium-agent|anetd|netd|azure-cns|kube-router|kindnet|kindnet-cni|kube-ovn-cni|sdn)$"
    r"|calico-node|canal$|flannel|weave-net|antrea-agent|ovnkube-node|multus|terway|amazon-k8s-cni"
)
# A plugin's type in a CNI configuration, and the names of the agent that writes it.
_TYPES = {
    "calico": "calico|canal",
    "flannel": "flannel|canal",
    "cilium": "cilium|anetd",
    "weave": "weave",
    "multus": "multus",
}
_AGENTS = _TYPES | {"aws": "aws-node|amazon-k8s-cni", "azure": "azure-cns", "antrea": "antrea", "ovn": "ovnkube"}
_TYPE = re.compile(r'plugin type="([a-z]{1,30})')
_NO_CONFIG = re.compile(
    r"cni (?:plugin not initialized|config)|network ?plugin ?(?:is )?not ?ready|no cni config", re.I
)
_NO_BINARY = re.compile(r'failed to find plugin "([\w.-]{1,60})" in path \[([\w/. -]{1,200})\]')
_RANGE = re.compile(r"in range set: (\d{1,3}(?:\.\d{1,3}){3})-(\d{1,3}(?:\.\d{1,3}){3})")
_OLD_BRIDGE = re.compile(r'"?(cni0|cbr0)"? already has an IP address different')
_UNAUTHORIZED = re.compile(r"connection is unauthorized|: Unauthorized")


class NodeNetworkFault(Fault, frozen=True):
    """`object` is the node."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS


class NoNetworkPlugin(NodeNetworkFault, frozen=True):
    on_eks: bool

    def say(self) -> str:
        return f"{self.object.name} has no CNI configuration, and we see no network plugin in the cluster."

    def remedies(self) -> tuple[Remedy, ...]:
        which = "the vpc-cni add-on" if self.on_eks else "a network plugin (CNI), such as Calico, Cilium or Flannel"
        note = "The nodes turn Ready once it runs. Install only one, for the cluster's own pod address range."
        return (Remedy(f"Install {which}", (("get", "daemonsets", "-A"),), note),)


class NoPodCidr(NodeNetworkFault, frozen=True):
    def say(self) -> str:
        return f"Flannel keeps crashing on {self.object.name}, and that node has no podCIDR, which Flannel needs."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Start kube-controller-manager with --allocate-node-cidrs=true and Flannel's network as --cluster-cidr"
        note = "kubeadm sets both from --pod-network-cidr. Flannel's default network is 10.244.0.0/16."
        return (Remedy(action, note=note),)


class ConfigNotLoaded(AgentFault, frozen=True):
    node: str

    def say(self) -> str:
        return f"{self.subject} runs, but the runtime on {self.node} has loaded no CNI configuration."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"On {self.node}, check that the plugin writes to the CNI directories that the runtime reads"
        note = (
            "They are usually /etc/cni/net.d and /opt/cni/bin. If the files are there, restart the container runtime."
        )
        return (Remedy(action, (self.kubectl("logs", "--all-containers", "--tail=50"),), note),)


class CredentialsRejected(AgentFault, frozen=True):
    def say(self) -> str:
        return f"{self.subject} left a token on the node that the API server no longer accepts."

    def remedies(self) -> tuple[Remedy, ...]:
        note = "The node's network can drop for a moment. If this comes back, check its clock and upgrade the plugin."
        return (Remedy("Restart that pod, so that it writes a new token", (self.kubectl("delete"),), note),)


class LeftoverConfig(NodeNetworkFault, frozen=True):
    plugin: str

    def say(self) -> str:
        return (
            f"{self.object.name} is configured to call {self.plugin}, but we see no {self.plugin} agent in the cluster."
        )

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"If {self.plugin} was removed, move its file out of /etc/cni/net.d on the nodes; if not, install it"
        return (Remedy(action, note="The runtime uses the first file there by name. Restart it afterwards."),)


class PluginBinaryMissing(NodeNetworkFault, frozen=True):
    plugin: str
    path: str

    def say(self) -> str:
        return f"{self.object.name} has no CNI binary {self.plugin} in {self.path}."

    def remedies(self) -> tuple[Remedy, ...]:
        note = "loopback, bridge and portmap come with the standard CNI plugins; others with their own agent."
        return (Remedy(f"Install it there, or point the runtime at the directory that has {self.plugin}", note=note),)


class StaleBridge(NodeNetworkFault, frozen=True):
    bridge: str

    def say(self) -> str:
        return f"The bridge {self.bridge} on {self.object.name} still has an address from an earlier pod network."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Drain {self.object.name}, then delete {self.bridge} or reboot, so that the plugin makes it again"
        return (Remedy(action, note="Pods that are still on that bridge lose their network."),)


class RangeUsedUp(Fault, frozen=True):
    """`object` is the node."""

    size: int
    pods: int

    @property
    def leaked(self) -> bool:
        return self.pods < self.size * 0.8

    def say(self) -> str:
        rest = ", so the rest have leaked" if self.leaked else ""
        return f"The range of {self.object.name} has room for {self.size:,} and serves {count(self.pods, 'pod')}{rest}."

    def remedies(self) -> tuple[Remedy, ...]:
        if not self.leaked:
            return (Remedy("Lower the kubelet's maxPods to fit the range, or use nodes with a larger pod CIDR"),)
        action = f"Drain {self.object.name}, then clear its stale leases under /var/lib/cni/networks, or replace it"
        return (Remedy(action, note="Clearing the lease of a running pod gives its address to a second one."),)


def _plugins(snapshot: Snapshot) -> list[Agent]:
    return [agent for agent in find_agents(snapshot, _PLUGINS) if agent.is_daemon]


def _pod_on(node: NodeInfo, agents: list[Agent]) -> Iterator[Pod]:
    return (pod for agent in agents for pod in agent.pods if pod.spec.node_name == node.name)


def _named_in(text: str, snapshot: Snapshot) -> list[Agent]:
    named = _TYPE.search(text)
    return find_agents(snapshot, _AGENTS[named[1]]) if named and named[1] in _AGENTS else []


def _plugin_faults(node: NodeInfo, case: Case, *, unconfigured: bool, said: str = "") -> Iterator[Link]:
    snapshot = case.snapshot
    plugins = _plugins(snapshot)
    if is_auto_mode(node) or is_virtual(node):
        return
    if any(agent.workload == case.workload for agent in plugins):
        if not case.pod.spec.node_name and unconfigured:
            yield AgentLockedOut(case.workload, _ROLE, _NOT_READY)
        return
    # A node with a network has it from some plugin, so one that leaves the node out may only be dormant.
    named = {agent.workload for agent in _named_in(said, snapshot)}
    meant = [agent for agent in plugins if unconfigured or agent.workload in named or not left_out(agent, node)]
    faults = [locked_out(fault, _NOT_READY) for fault in part_faults(_ROLE, meant, snapshot, node)]
    if case.outlook is Outlook.CLEARING or is_joining(node.node, snapshot.now):
        yield from (fault for fault in faults if isinstance(fault, AgentCrashes))
    elif faults or not unconfigured:
        yield from faults
        flannel = any(isinstance(fault, AgentCrashes) and "flannel" in fault.object.name for fault in faults)
        yield from [NoPodCidr(node.node.ref)] if flannel and not node.node.spec.pod_cidr else []
    elif pod := next(_pod_on(node, plugins), None):
        yield ConfigNotLoaded(pod.ref, _ROLE, node.name)
    elif not plugins and snapshot.sees(Kind.POD) and not snapshot.derived(_some_pod_has_network):
        yield NoNetworkPlugin(node.node.ref, cloud_of(snapshot) is Cloud.EKS)


def _some_pod_has_network(snapshot: Snapshot) -> bool:
    """If so, there is a plugin, though it is built in or has a name that we do not know."""
    nodes = (node for node in snapshot.nodes.values() if node.node.status.holds("Ready") and not is_auto_mode(node))
    return any(pod.ready and not pod.spec.host_network for node in nodes for pod in node.pods)


def _unhealthy(name: str, case: Case) -> Iterator[Link]:
    node = case.snapshot.nodes.get(name)
    ready = node.node.status.condition("Ready") if node else None
    if not (node and ready) or ready.status == "Unknown":
        return
    if ready.status == "False" and _NO_CONFIG.search(ready.message):
        yield from _plugin_faults(node, case, unconfigured=True)
    elif ready.status == "True" and node.node.status.holds("NetworkUnavailable"):
        yield from _plugin_faults(node, case, unconfigured=False)


def _from_message(text: str, node: NodeInfo, snapshot: Snapshot) -> Link | None:
    ref, named = node.node.ref, _TYPE.search(text)
    if bridge := _OLD_BRIDGE.search(text):
        return StaleBridge(ref, bridge[1])
    if binary := _NO_BINARY.search(text):
        return PluginBinaryMissing(ref, binary[1], binary[2])
    if not snapshot.sees(Kind.POD):
        return None
    if (span := _RANGE.search(text)) and (size := _size(span[1], span[2])):
        return RangeUsedUp(ref, size, sum(not (pod.spec.host_network or pod.pending) for pod in node.pods))
    if named and named[1] in _TYPES:
        writers = {agent.workload for agent in find_agents(snapshot, _TYPES[named[1]])}
        plugins = _plugins(snapshot)
        if plugins and not writers:
            return LeftoverConfig(ref, named[1])
        pod = next(_pod_on(node, [agent for agent in plugins if agent.workload in writers]), None)
        if pod and _UNAUTHORIZED.search(text):
            return CredentialsRejected(pod.ref, _ROLE)
    return None


def _size(first: str, last: str) -> int:
    try:
        return max(0, int(ip_address(last)) - int(ip_address(first)))  # one of them is the gateway's
    except ValueError:
        return 0


def _no_sandbox(found: CannotStart, case: Case) -> Iterator[Link]:
    error, snapshot = found.error, case.snapshot
    node = snapshot.nodes.get(case.pod.spec.node_name)
    if (
        not node
        or error.cause is not Cause.POD_NETWORK
        or not re.search("network|cni|plugin|ip address", error.text, re.I)
    ):
        return
    if error.fault is KubeletFault.RUNTIME or case.outlook is Outlook.CLEARING:
        return
    faults = list(_plugin_faults(node, case, unconfigured=bool(_NO_CONFIG.search(error.text)), said=error.text))
    # A plugin that is only not Ready, as for a lost BGP peer, says less than the message does.
    if all(isinstance(fault, AgentNotReady) for fault in faults) and (
        link := _from_message(error.text, node, snapshot)
    ):
        faults = [link]
    yield from faults


RULES: Rules = (
    LinkRule(NodesUnhealthy, lambda found, case: _unhealthy(found.nodes.closest, case)),
    LinkRule(BoundToLostNode, lambda found, case: _unhealthy(found.node, case)),
    LinkRule(CannotStart, _no_sandbox),
)
