"""Why the pod does not preempt the pods that hold its room. The remedies are for where no class can be proved."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import msgspec

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Case
from bot.diagnosis.causes.candidates import AboutCandidates
from bot.diagnosis.links.placement.selectors import is_autoscaled
from bot.diagnosis.links.rule import LinkRule, ask_for
from bot.inventory.nodes import is_daemon
from bot.inventory.owners import workload_of
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.pod_classes import NODE_CRITICAL, SYSTEM_PRIORITY
from bot.model.sentences import Text, mention, sentence

_SAMPLE = 5
_BY_A_CLASS = frozenset({FixKind.SET_PRIORITY})
_EVICTS = "It then evicts pods of lower priority, which need room elsewhere."


class DaemonCannotPreempt(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = _BY_A_CLASS
    class_name: str
    editable: bool

    def say(self) -> str:
        has = f"Its priority class {self.class_name} is too low" if self.class_name else "It has no priority class"
        return f"{has}, so it cannot displace the pods that got there first."

    def remedies(self) -> tuple[Remedy, ...]:
        ref = self.object
        patch = msgspec.json.encode({"spec": {"template": {"spec": {"priorityClassName": NODE_CRITICAL}}}}).decode()
        commands = (("patch", ref.kubectl_name, "-n", ref.namespace, "-p", patch),) if self.editable else ()
        note = f"{_EVICTS} Its pod restarts on every node. Unless nodes depend on it, use a lower class of your own."
        return (
            Remedy(f"Give the DaemonSet a high priorityClassName, such as {NODE_CRITICAL}", commands, note),
            Remedy("Or move another pod off that node", note="The next node that fills up has the same trouble."),
        )


class CannotPreempt(Fault, frozen=True):
    """A pod with no class that the cluster may depend on, or that a new node would not take."""

    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = _BY_A_CLASS
    pinned_to: str

    def say(self) -> str:
        return "It has no priority class, so it cannot displace the pods that got there first."

    def remedies(self) -> tuple[Remedy, ...]:
        if not self.pinned_to:
            action = "If the cluster depends on it, give it the priorityClassName system-cluster-critical"
            return (Remedy(action, note=_EVICTS),)
        free = f"Lower the request of a pod on {self.pinned_to} that uses far less than it reserves, or move one off"
        return (
            Remedy(free, (("describe", "node", self.pinned_to), ("top", "pods", "-A")), "That pod restarts."),
            Remedy("Or give it a priorityClassName above the other pods there", note=_EVICTS),
        )


class NeverPreempts(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = _BY_A_CLASS
    class_name: str

    def say(self) -> str:
        return f"Pods of lower priority hold the room, but {self.class_name or 'it'} has preemptionPolicy Never."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy("If it must not wait, give it a priority class that may preempt", note=_EVICTS),)


class Outranked(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.UNCORDON, FixKind.RAISE_LIMIT, FixKind.ADD_NODES})
    priority: int
    holder: Ref
    holder_priority: int

    def say(self) -> Text:
        said = "Pods of higher priority hold the room, such as {pod} ({theirs} against its {own})."
        return sentence(said, pod=mention(self.holder), theirs=f"{self.holder_priority:,}", own=f"{self.priority:,}")

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Add room; or, if it matters more, give it a priority above {self.holder_priority:,}"
        return (Remedy(action, note=_EVICTS),)


class ClassTooLow(Outranked, frozen=True):
    """Its owner gave it a class, and so meant it to preempt."""

    FIXED_BY: ClassVar[frozenset[FixKind]] = _BY_A_CLASS

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(f"If it matters more, give it a priority class above {self.holder_priority:,}", note=_EVICTS),)


def _victims(analysis: NodeAnalysis, chosen: Callable[[Pod], bool]) -> list[Pod]:
    """The chosen pods of a node that would take the pod without them. Never a daemon or a critical pod."""
    for node in analysis.nodes(analysis.closest[:_SAMPLE]):
        pods = [pod for pod in node.pods if chosen(pod) and pod.spec.priority < SYSTEM_PRIORITY and not is_daemon(pod)]
        if pods and not analysis.replay.checks.blockers_if(node, leaving=pods):
            return pods
    return []


def _follow(_: AboutCandidates, case: Case) -> Iterator[Link]:
    analysis = case.analysis
    if not analysis or case.cause not in (Cause.INSUFFICIENT_RESOURCES, Cause.TOO_MANY_PODS):
        return
    spec, is_daemon_set = case.pod.spec, case.workload.known is Kind.DAEMON_SET
    if case.outlook is Outlook.CLEARING or case.pod.nominated:
        return
    pinned = len(analysis.candidates) == 1 and case.outlook is Outlook.NEEDS_CHANGE
    if not (is_daemon_set or pinned) and is_autoscaled(case):
        return  # why no node comes is the better question
    if _victims(analysis, lambda pod: pod.spec.priority < spec.priority):
        if spec.preemption_policy == "Never":
            yield NeverPreempts(case.workload, spec.priority_class_name)
            yield from ask_for(case.snapshot, case.workload, Kind.PRIORITY_CLASS)
    elif is_daemon_set:
        if spec.priority < SYSTEM_PRIORITY and _victims(analysis, lambda pod: True):
            editable = bool(case.owner and not case.owner.controller)
            yield DaemonCannotPreempt(case.workload, spec.priority_class_name, editable)
    elif spec.priority >= 0 and (higher := _victims(analysis, lambda pod: pod.spec.priority > spec.priority)):
        top = max(higher, key=lambda pod: pod.spec.priority)
        yield (ClassTooLow if spec.priority else Outranked)(case.workload, spec.priority, top.ref, top.spec.priority)
        yield from ask_for(case.snapshot, case.workload, Kind.PRIORITY_CLASS) if spec.priority else ()
    elif (pinned or case.namespace == "kube-system") and not spec.priority_class_name:
        others = _victims(analysis, lambda pod: workload_of(pod, case.snapshot) != case.workload)
        yield from [CannotPreempt(case.workload, analysis.candidates[0] if pinned else "")] if others else ()


RULE = LinkRule(AboutCandidates, _follow)
