"""What stands in a batch queue for a job or a pod: Kueue's Workload, or Volcano's PodGroup."""

from collections.abc import Iterator, Mapping

from bot.model.kinds import Kind, Ref
from bot.model.kueue import QUEUE_LABEL, WORKLOAD_LABELS, KueueWorkload
from bot.model.meta import Resource
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.volcano import VolcanoPodGroup
from bot.model.workloads import Job

# A Job is its own entry if it is meant for Kueue and we see no Workload for it.
QueueEntry = KueueWorkload | VolcanoPodGroup | Job
_MULTIKUEUE_RUNS_IT = "got reservation on"  # in its admission check's message


def held_in(snapshot: Snapshot, namespace: str) -> Mapping[Ref, QueueEntry]:
    """The jobs that have no pod because a queue holds them, in one namespace or in all if it is ""."""
    return snapshot.derived(_find_held, namespace)


def held_as(workload: Ref, snapshot: Snapshot) -> Ref | None:
    """The held job that this is or is part of, as a JobSet's Jobs are."""
    held = held_in(snapshot, workload.namespace)
    if workload in held:
        return workload
    job = snapshot.get(Job, workload.namespace, workload.name) if workload.known is Kind.JOB else None
    return job.controller_ref if job and job.controller_ref in held else None


def entry_of(pod: Pod, snapshot: Snapshot) -> KueueWorkload | VolcanoPodGroup | None:
    """For a pod with no node: the entry that has yet to be let through, if it has one."""
    if pod.spec.scheduling_gates:
        found = _workload_of_pod(pod, snapshot) if pod.spec.gated_by_kueue else None
        return found if found and _awaits_admission(found) else None
    name = pod.metadata.annotations.pod_group
    group = snapshot.get(VolcanoPodGroup, pod.namespace, name) if name and not pod.spec.node_name else None
    return group if group and (group.pending or group.status.phase == "Inqueue") else None


def subject_of(entry: Resource) -> Ref:
    """The name by which people know an entry: its owner's, or else its own."""
    return entry.controller_ref or entry.ref


def deactivation_by_kueue(workload: KueueWorkload) -> str:
    """Kueue's words if it gave up on admitting or starting the Workload. Empty if a person deactivated it."""
    evicted = workload.status.condition("Evicted")
    if workload.spec.active or not evicted:
        return ""
    gave_up = any(cause in evicted.reason for cause in ("AdmissionCheck", "RequeuingLimitExceeded"))
    told = "deactivated due to" in evicted.message and "execution time" not in evicted.message
    return (evicted.message or evicted.reason) if gave_up or told else ""


def is_in_line(workload: KueueWorkload) -> bool:
    return workload.spec.active and not workload.status.admission and _awaits_admission(workload)


def _awaits_admission(workload: KueueWorkload) -> bool:
    if workload.finished or workload.admitted or workload.terminating or _runs_elsewhere(workload):
        return False
    if not workload.spec.active:
        rejected = any(check.state == "Rejected" for check in workload.status.admission_checks)
        return rejected or bool(deactivation_by_kueue(workload))
    reserved = workload.status.condition("QuotaReserved")
    return not (reserved and reserved.reason == "OnHold")


def _runs_elsewhere(workload: KueueWorkload) -> bool:
    status = workload.status
    return bool(status.cluster_name) or any(_MULTIKUEUE_RUNS_IT in check.message for check in status.admission_checks)


def _workload_of_pod(pod: Pod, snapshot: Snapshot) -> KueueWorkload | None:
    if found := snapshot.derived(_by_owner_uid, pod.namespace).get(pod.uid):
        return found
    names = (pod.labels[label] for label in WORKLOAD_LABELS if label in pod.labels)
    return snapshot.get(KueueWorkload, pod.namespace, next(names, ""))


def _by_owner_uid(namespace: str, snapshot: Snapshot) -> dict[str, KueueWorkload]:
    """Of an owner's several Workloads, the one that has not finished."""
    workloads = sorted(snapshot.objects_in(KueueWorkload, namespace).values(), key=lambda each: not each.finished)
    return {owner.uid: each for each in workloads for owner in each.metadata.owner_references if owner.uid}


def _find_held(namespace: str, snapshot: Snapshot) -> dict[Ref, QueueEntry]:
    if namespace:
        return dict((*_by_kueue(namespace, snapshot), *_by_volcano(namespace, snapshot)))
    kinds = (Kind.JOB, Kind.KUEUE_WORKLOAD, Kind.VOLCANO_POD_GROUP)
    namespaces = sorted({name for kind in kinds for name in snapshot.objects.get(kind, ()) if name})
    return {ref: entry for name in namespaces for ref, entry in held_in(snapshot, name).items()}


def _by_kueue(namespace: str, snapshot: Snapshot) -> Iterator[tuple[Ref, QueueEntry]]:
    workloads = snapshot.objects_in(KueueWorkload, namespace)
    pods = snapshot.objects_in(Pod, namespace).values() if workloads else ()
    gated = (pod for pod in pods if pod.spec.scheduling_gates)
    with_pods = {found.name for pod in gated if (found := _workload_of_pod(pod, snapshot))}
    for workload in workloads.values():
        if workload.name not in with_pods and _holds_back_its_owner(workload, snapshot):
            yield subject_of(workload), workload
    for job in snapshot.objects_in(Job, namespace).values():
        if QUEUE_LABEL in job.labels and _is_suspended(job):
            whole = not job.controller or job.controller.kind == "CronJob"  # any other owner has the Workload
            if whole and job.uid not in snapshot.derived(_by_owner_uid, namespace):
                yield job.ref, job


def _holds_back_its_owner(workload: KueueWorkload, snapshot: Snapshot) -> bool:
    owner = workload.controller
    if owner is None:
        return not workload.metadata.owner_references and _awaits_admission(workload)
    if owner.known is not Kind.JOB:  # the other kinds that we read are held by gates on their pods
        return owner.known is None and _awaits_admission(workload)
    job = snapshot.get(Job, workload.namespace, owner.name)
    if job is None:
        return not snapshot.sees(Kind.JOB) and _awaits_admission(workload)
    if job.uid != owner.uid or not _is_suspended(job):
        return False
    leaving = workload.finished or workload.terminating or workload.status.holds("Evicted")
    should_run = workload.admitted and workload.spec.active and not leaving and not _runs_elsewhere(workload)
    return should_run or _awaits_admission(workload)


def _is_suspended(job: Job) -> bool:
    return job.spec.suspend and not (job.terminating or job.status.holds("Complete") or job.status.holds("Failed"))


def _by_volcano(namespace: str, snapshot: Snapshot) -> Iterator[tuple[Ref, QueueEntry]]:
    """Only operators wait with their pods. A group of a ReplicaSet or a plain Job can stay Pending after its pods."""
    groups = snapshot.objects_in(VolcanoPodGroup, namespace).values()
    pods = snapshot.objects_in(Pod, namespace).values() if groups else ()
    with_pods = {pod.metadata.annotations.pod_group for pod in pods}
    for group in groups:
        owner, ran = group.controller, group.status.succeeded or group.status.failed
        if group.pending and owner and not (owner.known or ran or group.terminating or group.name in with_pods):
            yield subject_of(group), group
