"""Whether an agent is there, on a given node, and healthy; and if not, why not."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.label_names import OS, names_of
from bot.diagnosis.links.rule import WaitsFor, unread
from bot.inventory.agents import Agent
from bot.inventory.nodes import FARGATE_TAINT, is_joining, is_startup_taint
from bot.inventory.refusals import rejection_of
from bot.model.cause import CORDON_TAINT, HEALTH_TAINTS
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.words import capital, count, listed
from bot.scheduling.plugins.node_affinity import named_nodes

_USUAL_START = timedelta(minutes=3)
# The DaemonSet controller tolerates these only as NoExecute, so they keep its new pods off a node.
_NO_DAEMONS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_OS_LABELS = names_of(OS)
# Nodes like the broken one would have the same fault, and the pod itself is not what is wrong.
WHILE_AN_AGENT_FAILS = frozenset(FixKind) - {FixKind.UNCORDON, FixKind.ROLL_BACK, FixKind.ADVICE}
# What most often stops an agent, by a part of its name. Only its log can tell, and we read none.
_USUAL_FAULTS = {
    "aws-node-": "Most often its role lacks AmazonEKS_CNI_Policy, kube-proxy is down, or the subnet has no addresses.",
    "calico-node": "Most often it has picked the wrong interface, or cannot reach its peers or the API server.",
    "nvidia-device-plugin": "Most often the NVIDIA driver is missing, or it does not run under the nvidia runtime.",
    "cloud-controller": "Most often its cloud credentials or its cloud configuration are wrong.",
}


class AgentFault(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = WHILE_AN_AGENT_FAILS
    role: str  # such as "the network plugin"

    @property
    def subject(self) -> str:
        return f"{capital(self.role)}, {self.object.namespace}/{self.object.name},"

    @property
    def usual_fault(self) -> str:
        return next((said for part, said in _USUAL_FAULTS.items() if part in self.object.name), "")

    def kubectl(self, verb: str, *more: str) -> tuple[str, ...]:
        return (verb, self.object.kubectl_name, "-n", self.object.namespace, *more)


class AgentIsStuck(WaitsFor, AgentFault, frozen=True):
    def say(self) -> str:
        return f"{self.subject} is not running."


class AgentCrashes(AgentFault, frozen=True):
    container: str
    restarts: int
    out_of_memory: bool

    def say(self) -> str:
        how = "runs out of memory" if self.out_of_memory else "keeps crashing"
        return f"{self.subject} {how} (container {self.container}, {count(self.restarts, 'restart')})."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.out_of_memory:
            action = f"Raise the memory limit of the container {self.container} of {self.role}"
            return (Remedy(action, (self.kubectl("describe"),)),)
        logs = self.kubectl("logs", f"--container={self.container}", "--previous")
        return (Remedy(f"Mend {self.role}; the log of its last run says why it exits", (logs,), self.usual_fault),)


class AgentCannotRestart(AgentFault, frozen=True):
    reason: str

    def say(self) -> str:
        return f"{self.subject} has a container in {self.reason}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(f"Mend {self.role}; its events say why it does not start", (self.kubectl("describe"),)),)


class AgentNotReady(AgentFault, frozen=True):
    def say(self) -> str:
        return f"{self.subject} runs but is not Ready."

    def remedies(self) -> tuple[Remedy, ...]:
        commands = (self.kubectl("describe"), self.kubectl("logs", "--all-containers", "--tail=50"))
        return (
            Remedy(f"Mend {self.role}; its events and its log say why it is not Ready", commands, self.usual_fault),
        )


class AgentScaledToZero(AgentFault, frozen=True):
    def say(self) -> str:
        return f"{self.subject} is scaled to zero."

    def remedies(self) -> tuple[Remedy, ...]:
        scale = self.kubectl("scale", "--replicas=1")
        return (Remedy(f"Scale {self.role} up again", (scale,), "First ask why it was stopped."),)


class AgentSkipsNode(AgentFault, frozen=True):
    node: str
    lacks: tuple[str, ...]  # what its nodeSelector asks for; empty if it is its affinity that fails

    def say(self) -> str:
        why = f"selects {listed(self.lacks)}, which that node lacks" if self.lacks else "has a node affinity against it"
        return f"{self.subject} does not run on {self.node}: its DaemonSet {why}."

    def remedies(self) -> tuple[Remedy, ...]:
        rule = "nodeSelector" if self.lacks else "node affinity"
        action = f"Make {self.role} run on {self.node}: widen the {rule} of {self.object}, or label the node to match"
        show = self.kubectl("get", "-o", "jsonpath={.spec.template.spec['nodeSelector','affinity']}")
        return (Remedy(action, (show,), "If that node is left out on purpose, keep this pod off it instead."),)


class AgentLacksToleration(AgentFault, frozen=True):
    node: str
    taints: tuple[Taint, ...]
    has_tolerations: bool

    def say(self) -> str:
        return f"{self.subject} does not run on {self.node}: its DaemonSet does not tolerate {listed(self.taints)}."

    def remedies(self) -> tuple[Remedy, ...]:
        path = "/spec/template/spec/tolerations"
        added = [{"key": taint.key, "operator": "Exists", "effect": taint.effect} for taint in self.taints]
        places = [(f"{path}/-", each) for each in added] if self.has_tolerations else [(path, added)]
        patch = json.dumps([{"op": "add", "path": at, "value": value} for at, value in places], separators=(",", ":"))
        note = "This restarts its pods, node by node. If a chart or an add-on manages it, make the change there."
        action = f"Give {self.object} a toleration for {listed(self.taints)}"
        return (Remedy(action, (self.kubectl("patch", "--type=json", "-p", patch),), note),)


class AgentAwaitsNode(AgentFault, frozen=True):
    """A health or start-up taint keeps it off the node. A toleration would only hide that."""

    node: str
    taints: tuple[Taint, ...]

    def say(self) -> str:
        return f"{self.subject} does not run on {self.node}, which still has the taint {listed(self.taints)}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(f"Find out why {self.node} is not ready for pods", (("describe", "node", self.node),)),)


class AgentHasNoPod(AgentFault, frozen=True):
    node: str  # empty for an agent that is not a DaemonSet

    def say(self) -> str:
        return f"{self.subject} has no pod{f' on {self.node}' if self.node else ''}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(f"Find out why {self.object} makes no pod", (self.kubectl("describe"),)),)


def is_virtual(node: NodeInfo) -> bool:
    """Fargate and virtual-kubelet nodes run no DaemonSets. What those would do is built in."""
    labelled = node.labels.get(FARGATE_TAINT) == "fargate" or node.labels.get("type") == "virtual-kubelet"
    return labelled or any(t.key in (FARGATE_TAINT, "virtual-kubelet.io/provider") for t in node.node.spec.taints)


def possible_on(node: NodeInfo, agents: Sequence[Agent]) -> list[Agent]:
    """Leaves out the DaemonSets that no change of selector could make work there."""
    return [agent for agent in agents if not (agent.is_daemon and (is_virtual(node) or _for_other_os(agent, node)))]


def _for_other_os(agent: Agent, node: NodeInfo) -> bool:
    system = next((node.labels[key] for key in _OS_LABELS if key in node.labels), "")
    if not (system and agent.owner) or any(_is_for(pod, node.name) for pod in agent.pods):
        return False
    spec, labels = agent.spec, dict.fromkeys(_OS_LABELS, system)
    if any(spec.node_selector.get(key, system) != system for key in _OS_LABELS):
        return True
    terms = spec.node_terms
    return bool(terms) and all(
        any(rule.key in labels and not rule.matches(labels) for rule in term.match_expressions) for term in terms
    )


def left_out(agent: Agent, node: NodeInfo) -> bool:
    """Whether its DaemonSet neither selects the node nor has a pod for it."""
    skips = agent.owner is not None and not agent.spec.selects(node.labels, node.name)
    return skips and not any(_is_for(pod, node.name) for pod in agent.pods)


def agent_faults(
    role: str, agents: Sequence[Agent], snapshot: Snapshot, node: NodeInfo | None = None
) -> Iterator[Link]:
    """Yields why none of `agents`, which are alternatives, does its job; nothing if one does, or is just starting.

    With `node`, a DaemonSet is judged on that node alone. Otherwise one healthy pod is enough.
    """
    agents = possible_on(node, agents) if node else agents
    faults = [_fault_of(role, agent, snapshot, node if agent.is_daemon else None) for agent in agents]
    if faults and all(faults):
        # Of variants for several systems, the one that selects this node is the one that is meant.
        yield min(filter(None, faults), key=lambda fault: isinstance(fault, AgentSkipsNode))


def part_faults(role: str, agents: Sequence[Agent], snapshot: Snapshot, node: NodeInfo) -> Iterator[Link]:
    """As `agent_faults`, for agents that may work together: one failing pod on the node is enough."""
    present = (a for a in possible_on(node, agents) if a.is_daemon and any(_is_for(pod, node.name) for pod in a.pods))
    failing = (fault for agent in present if (fault := _fault_of(role, agent, snapshot, node)))
    # A part that has not started is often waiting for the one that crashes.
    fault = min(failing, key=lambda each: not isinstance(each, AgentCrashes), default=None)
    yield from [fault] if fault else agent_faults(role, agents, snapshot, node)


def _fault_of(role: str, agent: Agent, snapshot: Snapshot, node: NodeInfo | None) -> Link | None:
    pods = [pod for pod in agent.pods if not pod.terminating and (node is None or _is_for(pod, node.name))]
    if pods:
        faults = [_pod_fault(role, pod, snapshot) for pod in pods]
        return faults[0] if all(faults) else None
    if node and any(_is_for(pod, node.name) for pod in agent.pods):
        return None  # its pod there is being replaced
    if node and (why := _why_not_on(role, agent, node, snapshot)):
        return why
    if agent.owner and rejection_of(agent.owner, snapshot):
        return AgentIsStuck(agent.workload, role)
    if agent.owner and not (agent.is_daemon or agent.owner.desired):
        return AgentScaledToZero(agent.workload, role)
    if node and is_joining(node.node, snapshot.now):
        return None
    return unread(snapshot, agent.workload, Kind.POD) or AgentHasNoPod(agent.workload, role, node.name if node else "")


def _is_for(pod: Pod, node: str) -> bool:
    return pod.spec.node_name == node or (not pod.spec.node_name and node in (named_nodes(pod.spec) or ()))


def _pod_fault(role: str, pod: Pod, snapshot: Snapshot) -> Link | None:
    if pod.pending:
        return AgentIsStuck(pod.ref, role)
    for status in pod.status.init_container_statuses + pod.status.container_statuses:
        if (waiting := status.state.waiting) and waiting.reason == "CrashLoopBackOff":
            killed = bool(status.last_state.terminated and status.last_state.terminated.reason == "OOMKilled")
            return AgentCrashes(pod.ref, role, status.name, status.restart_count, killed)
        if waiting and waiting.reason not in ("", "ContainerCreating", "PodInitializing"):
            return AgentCannotRestart(pod.ref, role, waiting.reason)
    ready = pod.status.condition("Ready")
    young = snapshot.age_of(pod) < _USUAL_START
    return AgentNotReady(pod.ref, role) if ready and ready.status == "False" and not young else None


def _why_not_on(role: str, agent: Agent, node: NodeInfo, snapshot: Snapshot) -> Link | None:
    """Needs the template: the controller rewrites the node affinity of each pod."""
    if agent.owner is None:
        return None
    spec = agent.spec
    if not spec.selects(node.labels, node.name):
        lacks = tuple(f"{key}={value}" for key, value in spec.node_selector.items() if node.labels.get(key) != value)
        return AgentSkipsNode(agent.workload, role, node.name, lacks)
    untolerated = [t.undated for t in node.node.spec.taints if t.filters and not spec.tolerates(t)]
    passing = tuple(t for t in untolerated if t.key in _NO_DAEMONS or is_startup_taint(t, snapshot))
    # The controller adds tolerations for cordons and pressure.
    if lasting := tuple(t for t in untolerated if t not in passing and t.key not in (CORDON_TAINT, *HEALTH_TAINTS)):
        return AgentLacksToleration(agent.workload, role, node.name, lasting, bool(spec.tolerations))
    passing = tuple(t for t in passing if t.key not in _NO_DAEMONS or t.effect == "NoSchedule")
    joining = is_joining(node.node, snapshot.now)
    return AgentAwaitsNode(agent.workload, role, node.name, passing) if passing and not joining else None
