"""Sorts the workloads that an operation touches: harmed in every order, in none, or left to the simulation."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from bot.forecast.proofs.movers import WorkloadClassifier
from bot.forecast.proofs.room import Room, is_covered
from bot.forecast.scenario import Scenario
from bot.model.kinds import Kind, Ref
from bot.scheduling.profile import kinds_read
from bot.simulation.budget import Budget, OutOfBudget
from bot.simulation.cluster import Cluster
from bot.simulation.policy import ROOMIEST

BUDGET = 1_500_000
_TICK = 250  # workloads


class Proof(Struct, frozen=True):
    harmed: frozenset[Ref]  # unless an earlier harm stops the operation
    undecided: frozenset[Ref]
    short_in_sum: bool  # so someone comes to harm
    new_pods: Mapping[Ref, int]
    held_on: frozenset[str]  # nodes with a pod that can never be evicted
    consulted: frozenset[Kind]

    @property
    def safe(self) -> bool:
        return not (self.harmed or self.undecided)

    @property
    def unsafe(self) -> bool:
        return bool(self.harmed) or self.short_in_sum


def prove(scenario: Scenario, advance: Callable[[float], None]) -> Proof:
    """`advance` is told the share of the work that is done."""
    snapshot = scenario.snapshot
    cluster = Cluster(snapshot, ROOMIEST, Budget(sys.maxsize))
    classifier = WorkloadClassifier(scenario, cluster)
    for number, (workload, pods) in enumerate(scenario.moving.items()):
        classifier.replace(workload, pods)
        if not number % _TICK:
            advance(number / len(scenario.moving))
    for update in scenario.updates:
        classifier.update(update)
    # Pods that the classifier could not foresee may take anyone's room.
    foreseen = not (classifier.undecided or scenario.bare_pods or scenario.quota_contenders or scenario.room_contenders)
    harmed, undecided = classifier.harmed, classifier.undecided | {pod.ref for pod in scenario.bare_pods}
    if scenario.room_contenders or scenario.quota_contenders:  # even a scale-down can set them free
        undecided.update(each.owner.ref for each in scenario.updates)
    unproved, short_in_sum, consulted = list(classifier.movers), False, cluster.state.consulted
    may_grow = scenario.autoscalers.supplies or scenario.autoscalers.unseen
    with suppress(OutOfBudget):
        room = Room(scenario, classifier.movers, Budget(BUDGET)) if unproved else None
        while room and unproved:
            movers = unproved[-1]
            if not is_covered(movers.pod, snapshot):
                undecided.add(movers.workload)
            elif not (foreseen and room.is_sure_for(movers)):
                is_certain = not may_grow and movers.workload not in classifier.undecided and room.has_none_for(movers)
                (harmed if is_certain else undecided).add(movers.workload)
            unproved.pop()
        short_in_sum = bool(room and foreseen and not may_grow and room.falls_short_in_sum())
    undecided.update(each.workload for each in unproved)
    for sharing in classifier.sharing.values():  # one that is not replaced leaves their budget spent
        if not (sharing.isdisjoint(harmed) and sharing.isdisjoint(undecided)):
            undecided |= sharing
    new_pods: dict[Ref, int] = {}
    examples = {}
    for each in classifier.movers:
        new_pods[each.workload] = new_pods.get(each.workload, 0) + each.number
        terms = each.pod.spec.required_anti_affinity
        examples[bool(each.pod.pvc_names), any(term.namespace_selector for term in terms)] = each.pod
    for pod in examples.values() if snapshot.gaps else ():
        consulted |= kinds_read(pod, snapshot)
    sets = frozenset(harmed), frozenset(undecided - harmed)
    return Proof(*sets, short_in_sum, new_pods, frozenset(classifier.held_on), frozenset(consulted))
