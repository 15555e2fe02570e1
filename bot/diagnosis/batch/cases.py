"""Makes cases of the jobs and pods that a batch queue holds."""

from collections.abc import Iterable

from msgspec.structs import replace

from bot.diagnosis.batch.kueue import judge_job, judge_workload
from bot.diagnosis.batch.verdict import ControllerIdle, Holders, QueueVerdict, Stop, UnexplainedWait, WaitsForQuota
from bot.diagnosis.batch.volcano import judge_group
from bot.diagnosis.case import Case, Classification
from bot.inventory.owners import owner_of, workload_of
from bot.inventory.queue_entries import QueueEntry, entry_of, held_as, held_in
from bot.model.cause import Cause, Outlook
from bot.model.chain import Chain
from bot.model.evidence import first_of
from bot.model.kinds import Ref
from bot.model.kueue import KueueWorkload
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.volcano import VolcanoPodGroup


def held_cases(snapshot: Snapshot, pods: Iterable[Pod], workloads: Iterable[Ref]) -> tuple[list[Case], list[Pod]]:
    """The cases of those pods and workloads that a queue holds, and the other pods."""
    found: dict[object, tuple[Ref, QueueVerdict, list[Pod]]] = {}
    others = []
    for pod in pods:
        entry = entry_of(pod, snapshot) if pod.pending else None
        verdict = _verdict(entry, snapshot) if entry else None
        # Where the queue does not explain a Volcano pod, the scheduler's message or its silence does.
        if not verdict or (
            isinstance(entry, VolcanoPodGroup) and isinstance(verdict.end, UnexplainedWait | ControllerIdle)
        ):
            others.append(pod)
        else:
            workload = workload_of(pod, snapshot)
            found.setdefault((workload, type(verdict.end)), (workload, verdict, []))[2].append(pod)
    for held in filter(None, (held_as(workload, snapshot) for workload in workloads)):
        found[held] = held, _verdict(held_in(snapshot, held.namespace)[held], snapshot), []
    return [_case(workload, verdict, own, snapshot) for workload, verdict, own in found.values()], others


def _verdict(entry: QueueEntry, snapshot: Snapshot) -> QueueVerdict:
    return snapshot.derived(_judge, entry, key=entry.ref)


def _judge(entry: QueueEntry, snapshot: Snapshot) -> QueueVerdict:
    if isinstance(entry, KueueWorkload):
        return judge_workload(entry, snapshot)
    return judge_group(entry, snapshot) if isinstance(entry, VolcanoPodGroup) else judge_job(entry, snapshot)


def _case(workload: Ref, verdict: QueueVerdict, pods: list[Pod], snapshot: Snapshot) -> Case:
    end = verdict.end
    classification = Classification(Cause.SCHEDULING_GATE, _outlook(verdict), (verdict.held,), since=verdict.since)
    if isinstance(end, Stop):
        classification = replace(classification, root=end.shared())
    chain = Chain((*verdict.links, end))
    return Case(snapshot, workload, owner_of(workload, snapshot), tuple(pods), classification, chain)


def _outlook(verdict: QueueVerdict) -> Outlook | None:
    """Waiting is enough only if jobs hold the quota. A server or a notebook may never give it back."""
    holders = first_of(Holders, verdict.links)
    if isinstance(verdict.end, WaitsForQuota) and holders and holders.all_jobs:
        return Outlook.CLEARING
    return verdict.end.OUTLOOK
