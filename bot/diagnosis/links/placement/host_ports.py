"""A host port that another workload holds, or that the pod takes only because it is on the host's network."""

from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.host_port import HostPortTaken
from bot.diagnosis.links.rule import LinkRule
from bot.inventory.owners import workload_of
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.sentences import Text, joined, mention, sentence
from bot.scheduling.plugins.node_ports import PortTaken

_SAMPLE = 50
_IMPLIED = "With hostNetwork, each containerPort is a host port."
# k3s and RKE2 make a DaemonSet for each LoadBalancer Service, which binds the Service's ports on every node.
_SERVICE_NAME, _SERVICE_NAMESPACE = "svccontroller.k3s.cattle.io/svcname", "svccontroller.k3s.cattle.io/svcnamespace"


class PortHeldByOther(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    port: int
    holder: Ref  # a workload, or the Service that it stands for
    service: Ref | None  # the Service that the case's own pod stands for
    host_network: bool

    def say(self) -> Text:
        held = sentence("{kind} {name} holds it.", kind=str(self.holder.kind), name=mention(self.holder))
        by_service = self.service or self.holder.known is Kind.SERVICE
        why = "ServiceLB binds each LoadBalancer Service's ports on the nodes." if by_service else ""
        return joined((held, why, _IMPLIED if self.host_network else ""))

    def remedies(self) -> tuple[Remedy, ...]:
        action = sentence(
            "Or, if it is not needed, remove {name}, or move it to another port", name=mention(self.holder)
        )
        note = f"Whatever it serves on port {self.port} then stops."
        return self._give_way(), Remedy(action, note=note, targets=(self.holder,))

    def _give_way(self) -> Remedy:
        note = f"Clients that come to port {self.port} of the node must then change."
        if self.service:
            action = "Give Service {name} another port, or make it ClusterIP behind an Ingress"
            return Remedy(sentence(action, name=mention(self.service)), note=note, targets=(self.service,))
        if self.host_network:
            return Remedy("Make it listen on another port and declare that, or turn hostNetwork off", note=note)
        return Remedy("Use another port as its hostPort, or drop that and expose it through a Service", note=note)


class PortImplied(Link, frozen=True):
    def say(self) -> str:
        return _IMPLIED


def _service_of(pod: Pod) -> Ref | None:
    name = pod.labels.get(_SERVICE_NAME)
    return Ref(Kind.SERVICE, pod.labels.get(_SERVICE_NAMESPACE, pod.namespace), name) if name else None


def _follow(_: HostPortTaken, case: Case) -> Iterator[Link]:
    analysis, host_network = case.analysis, case.pod.spec.host_network
    if not analysis or case.outlook is Outlook.CLEARING:
        return
    held = [each for each in analysis.blockers(PortTaken, analysis.closest[:_SAMPLE]) if not each.holder.terminating]
    if other := next((each for each in held if workload_of(each.holder, case.snapshot) != case.workload), None):
        holder = _service_of(other.holder) or workload_of(other.holder, case.snapshot)
        yield PortHeldByOther(case.workload, other.port.host_port, holder, _service_of(case.pod), host_network)
    elif host_network:
        yield PortImplied(case.workload)


RULE = LinkRule(HostPortTaken, _follow)
