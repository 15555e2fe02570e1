"""Workloads that are stuck now, and that may compete for quota or room once the operation has begun."""

from collections.abc import Iterator, Sequence

from bot.inventory.labelled import ByLabels, BySelector
from bot.inventory.owners import pods_of, workload_of
from bot.inventory.refusals import rejection_of
from bot.model.kinds import Ref
from bot.model.namespaces import Quota
from bot.model.pod import Pod, Template
from bot.model.snapshot import Snapshot
from bot.model.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet
from bot.simulation.waiting_pods import waiting_batches


def short_of_quota(namespaces: set[str], snapshot: Snapshot) -> Iterator[Ref]:
    """Those that lack pods under a quota. Each keeps trying, and can take the share that another's pod gives up."""
    for namespace in sorted(each for each in namespaces if snapshot.objects_in(Quota, each)):
        for type_ in (Deployment, StatefulSet, DaemonSet, Job, ReplicaSet):
            for owner in snapshot.objects_in(type_, namespace).values():
                if type_ is ReplicaSet and owner.controller:
                    continue
                pods = pods_of(owner.ref, snapshot) if owner.existing < owner.desired else None
                lacks_pods = pods is not None and sum(not pod.finished for pod in pods) < owner.desired
                if lacks_pods or rejection_of(owner, snapshot):
                    yield owner.ref


def may_preempt_later(moving: Sequence[Pod | Template], snapshot: Snapshot) -> Iterator[Ref]:
    """Those whose waiting pods outrank some others, and have a rule that turns on where the moving pods are."""
    if not (batches := waiting_batches(snapshot)):
        return
    lowest = min((node.lowest_priority for node in snapshot.nodes.values()), default=0)
    if not (waiting := [batch.pods[0] for batch in batches if batch.pods[0].spec.priority > lowest]):
        return
    labelled, repelling = ByLabels[bool](), BySelector[bool]()
    for each in moving:
        labelled.add(each.metadata.labels, True)
        for term in each.spec.required_anti_affinity:
            repelling.add(term.label_selector, True)
    for pod in waiting:
        terms = (*pod.spec.required_affinity, *pod.spec.required_anti_affinity)
        selects_one = any(any(labelled.matching(term.label_selector)) for term in terms)
        if selects_one or pod.spec.hard_spreads or any(repelling.selecting(pod.labels)):
            yield workload_of(pod, snapshot)
