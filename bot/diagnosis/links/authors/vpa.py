"""A VerticalPodAutoscaler raised a request beyond what a node can give."""

import re
from collections.abc import Iterator
from typing import ClassVar

import msgspec

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Case
from bot.diagnosis.links.authors import written
from bot.diagnosis.links.rule import ask_for
from bot.inventory.nodes import is_daemon
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.containers import Container
from bot.model.kinds import Kind, Ref
from bot.model.pod_autoscalers import Vpa
from bot.model.quantity import CPU, MEMORY, amount, exact, rounded, with_unit
from bot.model.requests import requests_of
from bot.simulation.json_patch import operation, patch_arguments

_NOTE = re.compile(r"Pod resources updated by ([a-z0-9][a-z0-9.-]{0,252}):")
_GRAIN = {CPU: 50, MEMORY: 64 * 2**20}


class VpaRaisedRequest(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.SET_REQUESTS, FixKind.ROLL_BACK, FixKind.RECREATE_POD})
    container: str
    resource: str
    asked: int
    before: int  # 0 if it is not known
    fits: int
    floor: int  # its minAllowed
    command: tuple[str, ...]

    def say(self) -> str:
        before = f" from {rounded(self.resource, self.before)}" if self.before else ""
        change = f"container {self.container}{before} to {with_unit(self.resource, self.asked)}"
        return f"The VerticalPodAutoscaler {self.object.name} raised {change}."

    def remedies(self) -> tuple[Remedy, ...]:
        figure = f"{self.resource}: {exact(self.resource, self.fits)}"
        floor = ", and lower its minAllowed" if self.floor > self.fits else ""
        action = f"Cap the VerticalPodAutoscaler {self.object.name} with maxAllowed {figure}{floor}"
        risk = "run out of memory" if self.resource == MEMORY else "run slowly"
        note = f"{written.RECREATE} If it really needs more, it may {risk}."
        larger = f"If it does need {with_unit(self.resource, self.asked)}, add a node with that much free"
        return (Remedy(action, (self.command,), note), Remedy(larger))


class VpaWantsMoreRoom(VpaRaisedRequest, frozen=True):
    """An empty node would hold it, and the VPA has measured the need, so room comes before a cap."""

    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES, FixKind.RAISE_LIMIT, FixKind.UNCORDON})


def faults(case: Case, analysis: NodeAnalysis, resource: str) -> Iterator[Link]:
    snapshot, template, note = case.snapshot, written.written_spec(case), case.pod.metadata.annotations.vpa_updates
    named = _NOTE.match(note)
    acting = (v for v in snapshot.objects_in(Vpa, case.namespace).values() if v.spec.update_policy.update_mode != "Off")
    vpa = next((v for v in acting if (v.name == named[1] if named else v.spec.target_ref.names(case.workload))), None)
    if resource not in _GRAIN or not case.pod.spec.containers:
        return

    def before(container: Container) -> int:
        own = template.container_named(container.name) if template else None
        return (own.request_of(resource) or own.limit_of(resource)) if own else 0

    container = max(case.pod.spec.containers, key=lambda each: each.request_of(resource) - before(each))
    asked = container.request_of(resource)
    by_note = named is not None and f"{resource} request" in note
    if asked <= before(container) or not (by_note or (vpa and before(container))):
        return
    if not 0 < (fits := _cap(analysis, resource, asked, before(container))) < asked:
        return
    ref = vpa.ref if vpa else Ref(Kind.VPA, case.namespace, named[1] if named else "")
    floor, command = _patch(ref, vpa, container.name, resource, fits)
    type_ = VpaRaisedRequest if case.cause is Cause.REQUEST_TOO_LARGE else VpaWantsMoreRoom
    yield type_(ref, container.name, resource, asked, before(container), fits, floor, command)
    yield from ask_for(snapshot, ref, Kind.VPA)


def _cap(analysis: NodeAnalysis, resource: str, asked: int, before: int) -> int:
    """Nine tenths of the room that is free now; or of an empty node's, if that is less than the template asks for."""
    others, node = analysis.asked[resource] - asked, analysis.largest(resource)
    version = analysis.snapshot.site.version
    daemons = sum(requests_of(pod, version).get(resource, 0) for pod in node.pods if is_daemon(pod))
    free = max(each.free(resource) for each in analysis.nodes(analysis.candidates))
    now, empty = (
        (room - others) * 9 // 10 // _GRAIN[resource] * _GRAIN[resource]
        for room in (free, node.allocatable.get(resource, 0) - daemons)
    )
    return now if now >= max(before, 1) else empty


def _patch(ref: Ref, vpa: Vpa | None, container: str, resource: str, fits: int) -> tuple[int, tuple[str, ...]]:
    """The policy's minAllowed, and the command. A patch of policies that we have not read could wipe them."""
    edit, figure = ("edit", ref.kubectl_name, "-n", ref.namespace), {resource: exact(resource, fits)}
    if vpa is None:
        return 0, edit
    policies, path = vpa.spec.resource_policy.container_policies, ("spec", "resourcePolicy", "containerPolicies")
    names, new = [policy.container_name for policy in policies], {"containerName": container, "maxAllowed": figure}
    if not policies:
        patch = msgspec.json.encode({"spec": {"resourcePolicy": {"containerPolicies": [new]}}}).decode()
        return 0, ("patch", ref.kubectl_name, "-n", ref.namespace, "--type=merge", "-p", patch)
    at = next((names.index(name) for name in (container, "*") if name in names), None)
    if at is None:
        return 0, patch_arguments(ref, (operation("add", *path, "-", value=new),))
    floor = amount(resource, policies[at].min_allowed.get(resource, 0))
    step = operation("add", *path, at, "maxAllowed", value={**policies[at].max_allowed, **figure})
    return floor, edit if floor > fits else patch_arguments(ref, (step,))
