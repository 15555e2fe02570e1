"""A survey that diagnoses each workload separately, so that an exception in one does not stop the others' alerts."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.diagnosis.cases import cases, without_starting
from bot.diagnosis.drains import blocked_drains
from bot.diagnosis.finding import finding_of
from bot.explain.resolve import subjects
from bot.inventory.owners import job_owner_of, owner_of, workload_of
from bot.inventory.queue_entries import held_in
from bot.model.cause import Cause
from bot.model.diagnosis import Finding, Question
from bot.model.evidence import Evidence
from bot.model.kinds import Ref
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot

log = logging.getLogger(__name__)


class Undiagnosed(Evidence, frozen=True):
    def describe(self) -> str:
        return "pendingbot hit a bug as it looked for the cause, and its log has the details."


def isolated_survey(snapshot: Snapshot) -> Iterator[Finding]:
    waiting = subjects(snapshot, Question())
    short = {owner.ref: owner for owner in waiting.owners}
    pods: dict[Ref, list[Pod]] = defaultdict(list, {ref: [] for ref in (*short, *waiting.held)})
    for pod in waiting.pods:
        pods[workload_of(pod, snapshot)].append(pod)
    for workload, own in pods.items():
        try:
            held = [workload] if workload in held_in(snapshot, workload.namespace) else []
            found = cases(snapshot, own, [short[workload]] if workload in short else [], held, keep_analysis=False)
            yield from [finding_of(case) for case in without_starting(found)]
        except Exception as error:
            log.error("%s in %s could not be diagnosed: %r", workload, workload.namespace, error)
            yield _undiagnosed(workload, own, snapshot)


def isolated_drains(snapshot: Snapshot) -> tuple[Finding, ...]:
    try:
        return blocked_drains(snapshot)
    except Exception as error:
        log.error("Blocked drains could not be found: %r", error)
        return ()


def _undiagnosed(workload: Ref, pods: Sequence[Pod], snapshot: Snapshot) -> Finding:
    owner = owner_of(workload, snapshot)
    return Finding(
        cause=Cause.UNKNOWN,
        causes=(Cause.UNKNOWN,),
        headline=(Undiagnosed(),),
        cluster=snapshot.site.cluster,
        namespace=workload.namespace,
        workload=workload,
        job_owner=job_owner_of(owner),
        pods=tuple(pod.name for pod in pods),
        since=min((pod.metadata.creation_timestamp or snapshot.now for pod in pods), default=snapshot.now),
        desired=owner.desired if owner else None,
        serving=owner.serving if owner else None,
        labels=pods[0].labels if pods else {},
    )
