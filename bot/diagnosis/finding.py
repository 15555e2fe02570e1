"""Sums a case up as a Finding, which holds no snapshot and so can outlive it."""

from bot.diagnosis.batch.verdict import Held
from bot.diagnosis.case import Case
from bot.diagnosis.chain import headline_of
from bot.diagnosis.queues import is_queued
from bot.inventory.owners import job_owner_of
from bot.inventory.stranded import replicas_of
from bot.model.diagnosis import Finding


def finding_of(case: Case) -> Finding:
    classification, owner = case.classification, case.owner
    creation_times = [created for pod in case.pods if pod.pending and (created := pod.metadata.creation_timestamp)]
    template_labels = owner.spec.template.metadata.labels if owner else {}
    desired, serving = replicas_of(case.workload, case.snapshot)
    return Finding(
        cause=case.cause,
        causes=case.causes,
        headline=headline_of(case),
        outlook=classification.outlook,
        autoscaler=case.autoscaler,
        cluster=case.snapshot.site.cluster,
        namespace=case.namespace,
        workload=case.workload,
        job_owner=job_owner_of(owner),
        pods=tuple(sorted(pod.name for pod in case.pods)),
        since=min(creation_times, default=classification.since),
        held=max(1, held.pods) if not case.pods and (held := case.find(Held)) else 0,
        desired=desired,
        serving=serving,
        stranded=sum(not pod.pending for pod in case.pods),
        labels=case.pod.labels if case.pods else template_labels,
        root=classification.root,
        queued=is_queued(case),
    )
