"""Scale a workload down to the replicas that have a node."""

from collections.abc import Iterator, Sequence

from bot.diagnosis.case import Case
from bot.fixes.candidate import Candidate
from bot.inventory.owners import revision_hash
from bot.inventory.pod_autoscalers import hpa_of
from bot.model.change import FixKind
from bot.model.pod import Pod
from bot.model.words import count
from bot.model.workloads import Deployment, ReplicaSet
from bot.scheduling.framework import Trait
from bot.scheduling.profile import causes_with
from bot.simulation.changes import EditWorkload
from bot.simulation.json_patch import operation

OUT_OF_PLACES = causes_with(Trait.LIFTED_BY_PREEMPTION)  # other pods are in the way


def propose(case: Case, pods: Sequence[Pod]) -> Iterator[Candidate]:
    """Never for a StatefulSet, whose members can hold data or a vote, nor where an HPA would undo it."""
    owner = case.owner
    live = [pod for pod in pods if not (pod.finished or pod.terminating)]
    if not isinstance(owner, Deployment | ReplicaSet) or case.cause not in OUT_OF_PLACES:
        return
    if hpa_of(owner.ref, case.snapshot):
        return
    keep = sum(bool(pod.spec.node_name) for pod in live)
    # In mid-rollout a Deployment scales all its ReplicaSets in proportion, running pods included.
    if 0 < keep < owner.desired and len(set(map(revision_hash, live))) == 1:
        shorthand = ("scale", owner.ref.kubectl_name, "-n", owner.namespace, f"--replicas={keep}")
        change = EditWorkload(owner, (operation("replace", "spec", "replicas", value=keep),), shorthand)
        note = "It adds no capacity."
        yield Candidate(FixKind.FEWER_REPLICAS, f"Scale down to {count(keep, 'replica')}", (change,), note)
