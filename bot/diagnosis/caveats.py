"""How far a card can be trusted: whether the scheduler agrees, and what we could not see."""

from collections.abc import Iterator

from bot.diagnosis import crosscheck
from bot.diagnosis.batch.verdict import Held
from bot.diagnosis.case import Case
from bot.diagnosis.causes.device_claim import SelectorError
from bot.diagnosis.unseen import UnreadKinds, unread_kinds
from bot.diagnosis.unverifiable import NewerVersion, StaleCluster, Unverifiable
from bot.model.cause import Cause, SchedulerCheck
from bot.model.evidence import Evidence
from bot.model.kinds import BATCH_SYSTEMS, DEVICE_KINDS, ON_DEMAND, QUEUE_KINDS, Kind
from bot.model.requests import NEWEST
from bot.model.snapshot import Gap
from bot.scheduling.devices.demand import uses_devices

_STORAGE_KINDS = {
    *(Kind.PVC, Kind.VOLUME, Kind.STORAGE_CLASS, Kind.CSI_NODE),
    *(Kind.CSI_DRIVER, Kind.STORAGE_CAPACITY, Kind.ATTACHMENT),
}
_SAID_WHERE_NEEDED = ON_DEMAND | {Kind.HPA, Kind.DISRUPTION_BUDGET}  # by the chain, a fix or a drain's card


def scheduler_check(case: Case) -> SchedulerCheck | None:
    """Compares the diagnosis with the scheduler's message. None if the scheduler has not refused the pod."""
    if not case.pods or case.pod.spec.node_name or not case.pod.unscheduled_condition:
        return None
    if case.pod.spec.scheduling_gates:
        return SchedulerCheck.AGREES
    snapshot, analysis = case.snapshot, case.classification.analysis
    if not case.find(SelectorError) and crosscheck.unmodelled(case.pod, snapshot):
        return SchedulerCheck.UNMODELLED
    message = crosscheck.scheduler_message_of(case.pod, snapshot)
    if case.find(SelectorError):  # an error has no counts of nodes
        same = message.total is None and any(reason.cause is case.cause for reason in message.reasons)
    elif analysis and (case.analysis or case.cause is not Cause.VOLUME_UNBOUND):
        same = crosscheck.agrees(analysis, message)
    else:
        same = any(reason.cause is case.cause for reason in message.reasons)
    if same:
        return SchedulerCheck.AGREES
    return SchedulerCheck.UNMODELLED if snapshot.site.version > NEWEST else SchedulerCheck.STALE


class SchedulerIsBehind(Evidence, frozen=True):
    def describe(self) -> str:
        return "The cluster has changed since the scheduler last tried; this card shows it as it is now."


def why_unverifiable(case: Case) -> Unverifiable | None:
    return case.classification.unverifiable or crosscheck.unmodelled(case.pod, case.snapshot)


def caveats(case: Case, check: SchedulerCheck | None) -> Iterator[Evidence]:
    unverifiable = case.classification.unverifiable
    if unverifiable and case.cause is not Cause.NO_SCHEDULER:
        yield unverifiable
    elif check is SchedulerCheck.STALE:
        yield SchedulerIsBehind()
    elif check is SchedulerCheck.UNMODELLED and not why_unverifiable(case):
        yield NewerVersion(case.snapshot.site.version)
    # Only kinds that could have changed this answer. The diagnosis lists them all under `unseen`.
    has_volumes = any(pod.spec.scheduling_volumes for pod in case.pods[:1])
    relevant = set(Kind) - _SAID_WHERE_NEEDED - (set() if has_volumes else _STORAGE_KINDS)
    relevant -= QUEUE_KINDS - _queue_kinds(case)
    if not any(uses_devices(pod, case.snapshot) for pod in case.pods[:1]):
        relevant -= DEVICE_KINDS
    for unread in unread_kinds(case.snapshot, relevant, case.namespace):
        if not (isinstance(unverifiable, StaleCluster) and isinstance(unread, UnreadKinds) and unread.gap is Gap.STALE):
            yield unread


def _queue_kinds(case: Case) -> set[Kind]:
    """Those of the batch system that has a hand in the case."""
    held = case.find(Held)
    if held.system == "Kueue" if held else case.pods and case.pod.spec.gated_by_kueue:
        entry = Kind.KUEUE_WORKLOAD
    elif held or (case.pods and case.pod.metadata.annotations.pod_group):
        entry = Kind.VOLCANO_POD_GROUP
    else:
        return set()
    return {entry, *BATCH_SYSTEMS[entry]}
