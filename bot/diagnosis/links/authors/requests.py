"""The pod asks for more than its template does, and that is why it does not fit."""

from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Case
from bot.diagnosis.links.authors import vpa, written
from bot.diagnosis.links.rule import ask_for
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.namespaces import LimitRange
from bot.model.quantity import CPU, MEMORY, amount, resource_name, rounded, with_unit
from bot.model.words import listed

# The pod annotations with which well-known injectors take their container's CPU and memory requests.
_SIDECAR_SETTINGS = {
    "istio-proxy": ("sidecar.istio.io/proxyCPU", "sidecar.istio.io/proxyMemory"),
    "linkerd-proxy": ("config.linkerd.io/proxy-cpu-request", "config.linkerd.io/proxy-memory-request"),
    "vault-agent": ("vault.hashicorp.com/agent-requests-cpu", "vault.hashicorp.com/agent-requests-mem"),
    "daprd": ("dapr.io/sidecar-cpu-request", "dapr.io/sidecar-memory-request"),
}


class AddedRequest(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    resource: str
    added: int

    @property
    def figure(self) -> str:
        return with_unit(self.resource, self.added)


class LimitRangeDefault(AddedRequest, frozen=True):
    containers: tuple[str, ...]

    @property
    def source(self) -> str:
        return f"LimitRange {self.object.name}" if self.object.name else "the namespace's LimitRange"

    def say(self) -> str:
        return f"Its request of {self.figure} for {listed(self.containers)} is only the default of {self.source}."

    def remedies(self) -> tuple[Remedy, ...]:
        edit = ("edit", self.object.kubectl_name.rstrip("/"), "-n", self.object.namespace)
        lower = f"Lower the {resource_name(self.resource)} defaultRequest of {self.source}"
        note = f"The default holds for the whole namespace. {written.RECREATE}"
        return (Remedy(f"{lower}, or give {listed(self.containers)} a request of its own", (edit,), note),)


class RuntimeOverhead(AddedRequest, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.SET_REQUESTS, FixKind.ADD_NODES})

    def say(self) -> str:
        return f"Its RuntimeClass {self.object.name} adds {self.figure} of overhead; it would fit without."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Use larger nodes or ask for less; lower the class's overhead.podFixed only if it is overstated"
        return (Remedy(action, (("describe", self.object.kubectl_name),)),)


class InjectedContainer(AddedRequest, frozen=True):
    container: str
    webhooks: tuple[Ref, ...]

    def say(self) -> str:
        who = f"A mutating webhook{written.suspects(self.webhooks)}"
        return f"{who} injects the container {self.container}, which asks for {self.figure}; it would fit without."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Lower the {resource_name(self.resource)} request of {self.container}"
        if (settings := _SIDECAR_SETTINGS.get(self.container)) and self.resource in (CPU, MEMORY):
            return (Remedy(f"{action}, with the annotation {settings[self.resource == MEMORY]} on the template"),)
        return (Remedy(f"{action} in its injector's settings", written.show_webhooks(self.webhooks), written.RECREATE),)


class RequestRewritten(AddedRequest, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.SET_REQUESTS, FixKind.RECREATE_POD})
    container: str
    before: int
    webhooks: tuple[Ref, ...]

    def say(self) -> str:
        change = f"from {rounded(self.resource, self.before)} to {with_unit(self.resource, self.before + self.added)}"
        return f"A mutating webhook{written.suspects(self.webhooks)} raised container {self.container} {change}."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Cap the request in the tool that sets it, or exempt this workload from it"
        note = f"It would undo an edit of the template. {written.RECREATE}"
        return (Remedy(action, written.show_webhooks(self.webhooks), note),)


def follow(case: Case) -> Iterator[Link]:
    too_large, analysis = case.cause is Cause.REQUEST_TOO_LARGE, case.analysis
    if not (analysis and (too_large or case.cause is Cause.INSUFFICIENT_RESOURCES) and written.is_unplaced(case)):
        return
    if case.autoscaler and not too_large:
        return  # what matters then is why no node comes
    for resource in analysis.scarce[:2]:
        if links := list(vpa.faults(case, analysis, resource)):
            yield from links
            return
        for fault in sorted(_additions(case, resource), key=lambda each: -each.added):
            if _is_to_blame(fault, case, analysis):
                yield fault
                if isinstance(fault, InjectedContainer | RequestRewritten):
                    more = [Kind.VPA] if isinstance(fault, RequestRewritten) else []
                    yield from ask_for(case.snapshot, case.workload, Kind.MUTATING_WEBHOOKS, Kind.NAMESPACE, *more)
                return


def _additions(case: Case, resource: str) -> Iterator[AddedRequest]:
    pod, template = case.pod, written.written_spec(case)
    running = (*pod.spec.containers, *(each for each in pod.spec.init_containers if each.restarts_always))
    if defaulted := [each for each in running if pod.defaulted_by_limit_range(each.name, resource)]:
        ranges = case.snapshot.objects_in(LimitRange, case.namespace).values()
        names = (
            r.name for r in ranges for each in r.spec.limits or () if resource in each.default_request | each.default
        )
        ref, total = (
            Ref(Kind.LIMIT_RANGE, case.namespace, next(names, "")),
            sum(c.request_of(resource) for c in defaulted),
        )
        yield LimitRangeDefault(ref, resource, total, tuple(each.name for each in defaulted))
    if overhead := amount(resource, (pod.spec.overhead or {}).get(resource, 0)):
        yield RuntimeOverhead(Ref(Kind.RUNTIME_CLASS, "", pod.spec.runtime_class_name), resource, overhead)
    for each in running:
        asked = each.request_of(resource)
        if not template or not asked or each in defaulted:
            continue
        if not (own := template.container_named(each.name)):
            yield InjectedContainer(case.workload, resource, asked, each.name, written.mutating_webhooks(case))
        elif 0 < (before := own.request_of(resource) or own.limit_of(resource)) < asked:
            webhooks = written.mutating_webhooks(case)
            yield RequestRewritten(case.workload, resource, asked - before, each.name, before, webhooks)


def _is_to_blame(fault: AddedRequest, case: Case, analysis: NodeAnalysis) -> bool:
    """On nodes that are merely full, a modest addition is not what is wrong."""
    resource, asked = fault.resource, analysis.asked[fault.resource]
    size, rest = analysis.largest(resource).allocatable.get(resource, 0), asked - fault.added
    if case.cause is Cause.REQUEST_TOO_LARGE:
        return rest <= size < asked
    replicas = case.owner.desired if case.owner else 1
    if fault.added < rest or fault.added * max(8, 2 * replicas) < size:  # many modest ones can fill a node too
        return False
    return any(
        node.room_for({**analysis.asked, resource: max(rest, 1)}) > 0 for node in analysis.nodes(analysis.closest)
    )
