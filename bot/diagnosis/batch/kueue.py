"""Follows a Workload to its LocalQueue, ClusterQueue and flavors. Where one was not read, Kueue's message decides."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.diagnosis.batch import kueue_faults as faults
from bot.diagnosis.batch.kueue_fit import fit, refusal_of
from bot.diagnosis.batch.kueue_line import awaits_ready_pods, holders_of, line_of
from bot.diagnosis.batch.names import missing
from bot.diagnosis.batch.verdict import (
    RESPONSE_TIME,
    ControllerIdle,
    Held,
    QueueMissing,
    QueuePosition,
    QueueVerdict,
    RefersTo,
    Stop,
    UnexplainedWait,
    Wait,
    WaitsForQuota,
    quoted,
)
from bot.inventory.kueue_quota import allowance
from bot.inventory.queue_entries import deactivation_by_kueue, subject_of
from bot.model.chain import Link, Unread
from bot.model.kinds import Kind, Ref
from bot.model.kueue import QUEUE_LABEL, ClusterQueue, KueueWorkload, LocalQueue, ResourceFlavor
from bot.model.namespaces import Namespace
from bot.model.snapshot import Snapshot
from bot.model.workloads import Job
from bot.signals.kueue import read_kueue_message

End = Wait | Stop
CHECK_TIME = timedelta(hours=1)  # an admission check may have to wait for new nodes
_CANNOT_TELL = "We cannot tell whether it waits its turn or will never be admitted."
_NEVER_FITS = ("ExceedsMaxQuota", "NoMatchingFlavor")


def judge_job(job: Job, snapshot: Snapshot) -> QueueVerdict:
    """For a suspended Job that names a queue, and has no Workload that we can see."""
    held, since = Held("Kueue", job.ref, job.labels[QUEUE_LABEL], job.spec.parallelism), _suspended_at(job)
    end: End
    seen = snapshot.sees(Kind.KUEUE_WORKLOAD, job.namespace)
    if not seen and (gap := snapshot.gaps.get(Kind.KUEUE_WORKLOAD)):
        end = UnexplainedWait(job.ref, f"{Unread(job.ref, Kind.KUEUE_WORKLOAD, gap).say()} {_CANNOT_TELL}")
    elif not seen:
        end = UnexplainedWait(job.ref, "Either Kueue is not installed, or it serves no API version that we know.")
    elif _overdue(since, snapshot):
        end = ControllerIdle(job.ref, "Kueue", "Kueue has made no Workload for it, so it is in no queue.")
    else:
        end = UnexplainedWait(job.ref, "Kueue has yet to make its Workload.")
    return QueueVerdict(held, (), end, since)


def judge_workload(workload: KueueWorkload, snapshot: Snapshot) -> QueueVerdict:
    held = Held("Kueue", workload.ref, workload.spec.queue_name, sum(each.count for each in workload.spec.pod_sets))
    since, links = _waiting_since(workload, snapshot), list[Link]()
    end = _past_the_queue(workload, since, snapshot) or _through_queues(workload, since, links, snapshot)
    queue = snapshot.get(ClusterQueue, "", links[-1].next.name) if links and isinstance(links[-1], RefersTo) else None
    # A queue can be inactive for a moment, as when Kueue restarts, so the clock starts with that.
    if queue and (active := queue.status.condition("Active")) and active.status == "False":
        since = _latest(since, active.last_transition_time)
    return QueueVerdict(held, tuple(links), end, since)


def _past_the_queue(workload: KueueWorkload, since: datetime | None, snapshot: Snapshot) -> End | None:
    """For a Workload that got its quota, now or before."""
    ref, status = workload.ref, workload.status
    if rejected := next((check for check in status.admission_checks if check.state == "Rejected"), None):
        return faults.GivenUp(ref, rejected.name, rejected.message)
    if message := deactivation_by_kueue(workload):
        return faults.GivenUp(ref, "", message)
    if workload.admitted:
        if _overdue(since, snapshot):
            return ControllerIdle(subject_of(workload), "Kueue", "Its Workload is admitted, yet it is still suspended.")
        return UnexplainedWait(ref, "It has just been admitted.")
    # Checks are Pending from the start, and begin their work only once the quota is reserved.
    reserved = status.condition("QuotaReserved")
    reserved_at = _latest(since, reserved.last_transition_time if reserved else None)
    unready = ("Retry", "Pending") if status.admission else ("Retry",)
    if check := next((check for check in status.admission_checks if check.state in unready), None):
        if check.state == "Retry" and _overdue(status.requeue_state.requeue_at, snapshot):
            return ControllerIdle(
                ref, "Kueue", f"The admission check {check.name} asked for a retry, which is overdue."
            )
        in_line = status.nominated_cluster_names or (check.state == "Retry" and status.requeue_state.requeue_at)
        if not in_line and _overdue(_latest(reserved_at, check.last_transition_time), snapshot, CHECK_TIME):
            return faults.CheckOverdue(ref, check.name, check.state, check.message)
        return faults.CheckPending(ref, check.name, check.state, check.message)
    if not status.admission:
        return None
    if _overdue(
        _latest(reserved_at, *(each.last_transition_time for each in status.admission_checks)), snapshot, CHECK_TIME
    ):
        return ControllerIdle(ref, "Kueue", "It has had its quota for over an hour, yet Kueue has not admitted it.")
    return UnexplainedWait(ref, "It has its quota, and Kueue has yet to admit it.")


def _through_queues(workload: KueueWorkload, since: datetime | None, links: list[Link], snapshot: Snapshot) -> End:
    """Adds the objects on the way to `links`."""
    if not workload.spec.queue_name:
        return faults.NoQueueNamed(workload.ref)
    ref = Ref(Kind.LOCAL_QUEUE, workload.namespace, workload.spec.queue_name)
    links.append(RefersTo(workload.ref, ref))
    if not (local := snapshot.get(LocalQueue, ref.namespace, ref.name)):
        return missing(LocalQueue, ref, snapshot) or _from_message(workload, ref, links, snapshot)
    if local.spec.stop_policy != "None":
        return faults.QueueStopped(ref, local.spec.stop_policy)
    ref = Ref(Kind.CLUSTER_QUEUE, "", local.spec.cluster_queue)
    links.append(RefersTo(local.ref, ref))
    if not (queue := snapshot.get(ClusterQueue, "", ref.name)):
        return missing(ClusterQueue, ref, snapshot) or _from_message(workload, ref, links, snapshot)
    if stop := snapshot.derived(_queue_fault, queue, key=queue.name) or _refused(workload, queue, snapshot):
        return stop
    short = fit(workload, queue, snapshot)
    return short if isinstance(short, Stop) else _in_line(workload, queue, short, since, links, snapshot)


def _queue_fault(queue: ClusterQueue, snapshot: Snapshot) -> Stop | None:
    if queue.spec.stop_policy != "None":
        return faults.QueueStopped(queue.ref, queue.spec.stop_policy)
    for name in (flavor.name for group in queue.spec.resource_groups for flavor in group.flavors):
        if gone := missing(ResourceFlavor, Ref(Kind.RESOURCE_FLAVOR, "", name), snapshot):
            return gone
    active = queue.status.condition("Active")
    return faults.QueueInactive(queue.ref, active.message) if active and active.status == "False" else None


def _refused(workload: KueueWorkload, queue: ClusterQueue, snapshot: Snapshot) -> Stop | None:
    selector, namespace = queue.spec.namespace_selector, snapshot.get(Namespace, "", workload.namespace)
    said = read_kueue_message(message := refusal_of(workload))
    if selector is None:
        return faults.NamespaceNotSelected(queue.ref, workload.namespace, None)
    if not selector.matches(namespace.labels) if namespace else said.wrong_namespace:
        return faults.NamespaceNotSelected(queue.ref, workload.namespace, str(selector))
    return faults.InvalidRequests(workload.ref, message) if said.invalid else None


def _in_line(
    workload: KueueWorkload,
    queue: ClusterQueue,
    short: WaitsForQuota | None,
    since: datetime | None,
    links: list[Link],
    snapshot: Snapshot,
) -> End:
    line, message = line_of(queue, snapshot), refusal_of(workload)
    place = line.places.get(workload.ref, 1) if line else 1
    # With fair sharing among LocalQueues, past usage decides the order.
    ordered = not (queue.spec.admission_scope and queue.spec.admission_scope.admission_mode.startswith("UsageBased"))
    strict = queue.spec.queueing_strategy == "StrictFIFO"
    if line and ordered and Kind.KUEUE_WORKLOAD not in snapshot.gaps:
        links.append(QueuePosition(queue.ref, place, len(line.places), "priority and age", strict))
    head = line.head if line and ordered and strict and place > 1 and refusal_of(line.head) else None
    if head and isinstance(stop := snapshot.derived(fit, head, queue, key=queue.name), Stop):
        return faults.BehindStuckHead(queue.ref, subject_of(head), stop.shared())
    if short:
        links += _quota_in_use(queue, short, snapshot)
        links += [faults.KueueSays(workload.ref, message)] if message else []
        return short
    if strict and place > 1:
        return faults.BehindOthers(queue.ref)
    if message:
        return UnexplainedWait(workload.ref, f"Kueue says {quoted(message)}.")
    sure = place == 1 and not queue.parent and not snapshot.derived(awaits_ready_pods)
    if sure and _overdue(since, snapshot):
        return ControllerIdle(workload.ref, "Kueue", f"{queue.name} has room for it, yet Kueue has not answered.")
    return UnexplainedWait(workload.ref, "Kueue has yet to look at it.")


def _quota_in_use(queue: ClusterQueue, short: WaitsForQuota, snapshot: Snapshot) -> Iterator[Link]:
    has = allowance(queue, short.flavor, short.resource, snapshot)
    most = None if math.isinf(has.most) else int(has.most)
    yield faults.QuotaInUse(queue.ref, short.resource, has.used, has.nominal, queue.parent, most)
    if holders := holders_of(queue, short.flavor, short.resource, snapshot):
        yield holders


def _from_message(workload: KueueWorkload, unseen: Ref, links: list[Link], snapshot: Snapshot) -> End:
    assert unseen.known
    links.append(Unread(workload.ref, unseen.known, snapshot.gaps.get(unseen.known)))
    message, reserved = refusal_of(workload), workload.status.condition("QuotaReserved")
    said = read_kueue_message(message)
    if said.queue:
        kind = Kind(said.queue[0])
        ref = Ref(kind, workload.namespace if kind.namespaced else "", said.queue[1])
        return QueueMissing(ref) if said.queue_missing else faults.QueueInactive(ref, message)
    if said.wrong_namespace:
        return faults.NamespaceNotSelected(unseen, workload.namespace, "")
    if said.uncovered:
        return faults.ResourceNotCovered(unseen, said.uncovered)
    if said.invalid:
        return faults.InvalidRequests(workload.ref, message)
    if reserved and reserved.reason in _NEVER_FITS:
        return faults.NoFlavorSuits(unseen, (f"Kueue says {quoted(message)}",))
    words = f"Kueue says {quoted(message)}." if message else ""
    return UnexplainedWait(workload.ref, words if said.busy else f"{words} {_CANNOT_TELL}".strip())


def _waiting_since(workload: KueueWorkload, snapshot: Snapshot) -> datetime | None:
    """One that ran before has waited only since it was evicted."""
    changes = (each for each in workload.status.conditions if each.type in ("Evicted", "Admitted"))
    times = [each.last_transition_time for each in changes if each.status == "True"]
    owner = workload.controller
    job = snapshot.get(Job, workload.namespace, owner.name) if owner and owner.known is Kind.JOB else None
    return _latest(workload.metadata.creation_timestamp, *times, _suspended_at(job) if job else None)


def _suspended_at(job: Job) -> datetime | None:
    suspended = job.status.condition("Suspended")
    return _latest(job.metadata.creation_timestamp, suspended.last_transition_time if suspended else None)


def _latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def _overdue(since: datetime | None, snapshot: Snapshot, limit: timedelta = RESPONSE_TIME) -> bool:
    return since is not None and snapshot.now - since > limit
