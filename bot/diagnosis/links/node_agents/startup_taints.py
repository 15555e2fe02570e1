"""A start-up taint stays until the agent that owns it works on the node."""

import re
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.untolerated_taint import NodesTainted, Purpose
from bot.diagnosis.links.agent_health import (
    WHILE_AN_AGENT_FAILS,
    AgentAwaitsNode,
    AgentCrashes,
    AgentFault,
    agent_faults,
    possible_on,
)
from bot.diagnosis.links.rule import LinkRule, Rules
from bot.diagnosis.links.storage.drivers import node_plugins
from bot.inventory.agents import Agent, find_agents
from bot.inventory.clouds import cloud_of
from bot.inventory.nodes import is_joining, is_startup_taint
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.snapshot import Snapshot

UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
_CLOUD_CONTROLLER = "the cloud-controller-manager"
_VOLUME_DRIVER = "the volume driver"
# By a word of the taint's key: the agent's role, its names, and whether it works on the node itself.
_OWNERS = {
    UNINITIALIZED: (
        _CLOUD_CONTROLLER,
        r"cloud-controller|cloud-provider|cloud-node-manager|(?:^|-)(?:ccm|cpi)$",
        False,
    ),
    "cilium": ("the Cilium agent", r"^(?:cilium|cilium-agent|anetd)$", True),
    "istio": ("Istio's CNI agent", "istio-cni", True),
    "karpenter.sh/": ("Karpenter", "^karpenter$", False),
}
# These agents leave the taint to a controller.
_REMOVERS = {"cilium": ("the Cilium operator", "cilium-operator"), "istio": ("Istio's controller", "^istiod")}


class AgentLockedOut(AgentFault, frozen=True):
    key: str

    def say(self) -> str:
        return f"{self.subject} is what clears the taint {self.key}, but that taint keeps its own pod off the node."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Deploy {self.role} from its maker's current manifest or chart, which lets it start on such a node"
        note = (
            "Look for chart values that replaced its default tolerations. Leave the taint, and other pods, as they are."
        )
        return (Remedy(action, (self.kubectl("get", "-o", "jsonpath={.spec.template.spec.tolerations}"),), note),)


class TaintOwnerMissing(Fault, frozen=True):
    """`object` is the node."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS
    key: str
    role: str
    managed: bool  # a cloud may run it out of sight

    def say(self) -> str:
        return f"{self.object.name} waits for {self.role} to set it up, and we see none in the cluster."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.key != UNINITIALIZED:
            note = "If it was uninstalled on purpose, correct the node pool's template and replace these nodes."
            return (Remedy(f"Install {self.role}", note=note),)
        show = (("describe", "node", self.object.name),)
        if self.managed:
            return (Remedy(f"Your cloud runs it: check that it knows the machine of {self.object.name}", show),)
        note = "If this cluster needs none, drop --cloud-provider=external from the kubelets and join the nodes again."
        return (Remedy("Install your cloud's cloud-controller-manager", show, note),)


class TaintOutlastsAgent(AgentFault, frozen=True):
    node: str

    def say(self) -> str:
        return f"{self.subject} runs, but has not removed its taint from {self.node}."

    def remedies(self) -> tuple[Remedy, ...]:
        cloud = (
            "It needs a route to the cloud, valid credentials, and a node name or providerID that matches a machine."
        )
        note = (
            cloud if self.role == _CLOUD_CONTROLLER else "It needs the right to patch nodes, and this exact taint key."
        )
        logs = self.kubectl("logs", "--all-containers", "--tail=50")
        read = Remedy(f"Read what the log of {self.role} says of {self.node}", (logs,), note)
        if self.role == _CLOUD_CONTROLLER or self.object.known is not Kind.POD:
            return (read,)
        why = "Many agents remove the taint only as they start, so one that is added later stays."
        restart, delete = f"{self.role} on {self.node}", (self.kubectl("delete"),)
        if self.role.startswith(_VOLUME_DRIVER):
            cost = "A restart can break the FUSE mounts of pods on that node, until those pods are restarted too."
            return read, Remedy(f"If the log shows no fault, restart {restart}", delete, f"{cost} {why}")
        cost = "The node goes without it until it is back, and new pods there may not start."
        return Remedy(f"Restart {restart}", delete, f"{why} {cost}"), read


def _owner_of(key: str, snapshot: Snapshot) -> tuple[str, list[Agent], bool] | None:
    for word, (role, pattern, on_node) in _OWNERS.items():
        if word in key:
            return role, [a for a in find_agents(snapshot, pattern) if a.is_daemon or not on_node], on_node
    domain = key.partition("/")[0]
    if ".csi." in f".{domain}":
        return f"{_VOLUME_DRIVER} {domain}", node_plugins(domain, snapshot), True
    # Any other is taken to be named after its agent, as in vendor.example.com/not-ready or nidhogg's ns.name.
    parts = re.split(r"[./]", key)
    found = find_agents(snapshot, f"^(?:{'|'.join(map(re.escape, parts))})$")
    named = [agent for agent in found if agent.is_daemon and agent.workload.name in parts]
    return ("the agent of that taint", named, True) if named else None


def taint_faults(key: str, node: NodeInfo, case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    if (owner := _owner_of(key, snapshot)) is None:
        return
    role, agents, on_node = owner
    if on_node and agents and not possible_on(node, agents):
        return
    faults = list(agent_faults(role, agents, snapshot, node if on_node else None))
    if any(agent.workload == case.workload for agent in agents):
        # Karpenter is not meant to run on the nodes that it makes.
        yield from [] if key.startswith("karpenter.sh/") else [AgentLockedOut(case.workload, role, key)]
    elif case.outlook is Outlook.CLEARING or is_joining(node.node, snapshot.now):
        yield from (fault for fault in faults if isinstance(fault, AgentCrashes))
    elif faults:
        yield from (locked_out(fault, key) for fault in faults)
    elif agents:
        removers = ((name, find_agents(snapshot, names)) for word, (name, names) in _REMOVERS.items() if word in key)
        faults = [fault for name, found in removers for fault in agent_faults(name, found, snapshot)]
        pod = next((pod for agent in agents for pod in agent.pods if pod.spec.node_name == node.name), None)
        yield from faults or [TaintOutlastsAgent(pod.ref if pod else agents[0].workload, role, node.name)]
    elif snapshot.sees(Kind.POD) and not key.startswith("karpenter.sh/"):  # a cloud can run Karpenter out of sight
        yield TaintOwnerMissing(node.node.ref, key, role, cloud_of(snapshot) is not None)


def locked_out(fault: Link, key: str) -> Link:
    """Tells an agent that waits for its own taint from one that waits for another's."""
    if isinstance(fault, AgentAwaitsNode) and all(taint.key == key for taint in fault.taints):
        return AgentLockedOut(fault.object, fault.role, key)
    return fault


def _first_explained(keys: list[str], node: NodeInfo, case: Case) -> list[Link]:
    """The other agents need an initialised node, so the cloud's taint comes first."""
    ordered = sorted(keys, key=lambda key: key != UNINITIALIZED)
    return next((links for key in ordered if (links := list(taint_faults(key, node, case)))), [])


def _tainted(found: NodesTainted, case: Case) -> Iterator[Link]:
    if found.purpose is not Purpose.STARTUP or case.analysis is None:
        return
    for node in case.analysis.nodes(case.analysis.closest):
        own = [taint for taint in node.node.spec.taints if taint.filters and not case.pod.spec.tolerates(taint)]
        if keys := [taint.key for taint in own if is_startup_taint(taint, case.snapshot)]:
            yield from _first_explained(keys, node, case)
            return


def _awaited(found: AgentAwaitsNode, case: Case) -> list[Link]:
    keys = [taint.key for taint in found.taints if is_startup_taint(taint, case.snapshot)]
    return _first_explained(keys, case.snapshot.nodes[found.node], case)


RULES: Rules = (LinkRule(NodesTainted, _tainted), LinkRule(AgentAwaitsNode, _awaited))
