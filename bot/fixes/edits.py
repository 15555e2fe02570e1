"""Turns an edit of a pod's spec into a change of the object that it must be made in."""

from typing import TypeVar

from bot.diagnosis.case import Case
from bot.fixes.candidate import Candidate
from bot.inventory.owners import pods_of, revision_hash, revisions
from bot.model.chain import Link
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.pod import PodSpec
from bot.model.words import sentences
from bot.model.workloads import Job, Workload
from bot.scheduling.equivalence import equivalence_key
from bot.simulation.changes import POD_SPEC, EditWorkload, RemakeByHand
from bot.simulation.json_patch import PatchOperation

L = TypeVar("L", bound=Link)


def editable(case: Case) -> Workload | None:
    return None if isinstance(case.owner, Job) else case.owner


def own_link(type_: type[L], case: Case) -> L | None:
    """The chain's link of this type, if it is about the case's own workload and not one that it waits for."""
    return next((link for link in case.chain.links if isinstance(link, type_) and link.object == case.workload), None)


def written_spec(case: Case) -> PodSpec | None:
    """What an edit would start from; None if the pod is outdated, so that its faults may be mended already."""
    owner = editable(case)
    if owner is None:
        return case.pod.spec
    history = revisions(owner, case.snapshot)
    return None if history and history[0].template_hash != revision_hash(case.pod) else owner.spec.template.spec


def template_edit(owner: Workload, operations: list[PatchOperation], shorthand: tuple[str, ...]) -> EditWorkload:
    """The paths of `operations` start at the pod spec."""
    return EditWorkload(owner, tuple(step | {"path": POD_SPEC + step["path"]} for step in operations), shorthand)


def spec_edit(
    case: Case,
    kind: FixKind,
    action: str,
    operations: list[PatchOperation],
    note: str = "",
    shorthand: tuple[str, ...] = (),
) -> Candidate:
    """The paths of `operations` start at the pod spec."""
    if owner := editable(case):
        return Candidate(kind, action, (template_edit(owner, operations, shorthand),), note)
    wanted = equivalence_key(case.pod, case.snapshot)
    alike = tuple(pod for pod in case.pods if equivalence_key(pod, case.snapshot) == wanted)
    return Candidate(kind, action, (RemakeByHand(alike, tuple(operations)),), sentences(_where_to_edit(case), note))


def _where_to_edit(case: Case) -> str:
    """Only a pod or a Job that has never run is safe to create again. Any other kind may hold data or serve."""
    workload, job = case.workload, case.owner
    if workload.known is Kind.POD:
        return "A pod's spec cannot be changed, so make the change in its manifest and create the pod again."
    if job is None:
        # KubeVirt's instance cannot be edited, and has the name of the VirtualMachine that made it.
        kind = "VirtualMachine" if workload.kind == "VirtualMachineInstance" else workload.kind
        return f"Make the change in {kind} {workload.name}, which makes these pods, and keep that object."
    if maker := job.controller:
        return f"A Job's template cannot be changed, so make the change in {maker.kind} {maker.name}, for its next Job."
    if job.status.succeeded or any(pod.spec.node_name for pod in pods_of(case.workload, case.snapshot)):
        return "A Job's template cannot be changed, and this one has begun its work: make the change for its next run."
    return "A Job's template cannot be changed, so make the change in its manifest and create the Job again."
