"""Runs a simulation, and says what came of it."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct, field

from bot.inventory.owners import workload_of
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.simulation.budget import Budget, OutOfBudget
from bot.simulation.cluster import Cluster
from bot.simulation.controllers.base import Replicas
from bot.simulation.policy import ROOMIEST, Policy
from bot.simulation.scheduler import Preemption


class Actor(Struct, frozen=True):
    """Something that acts on a cluster. One value can serve in any number of runs."""

    def start(self, cluster: Cluster) -> None:
        """Called once, before anything else moves."""

    def react(self, cluster: Cluster) -> bool:
        """Called whenever the controllers and the scheduler have come to rest. Returns whether it did anything."""
        return False


class Follow(Actor, frozen=True):
    """Makes the result count this workload, whether or not anything touches it."""

    workload: Ref

    def start(self, cluster: Cluster) -> None:
        cluster.follow(self.workload)


class Script(Actor, frozen=True):
    """Plays a generator, which yields to let the cluster come to rest. Each run needs a Script of its own."""

    play: Callable[[Cluster], Iterator[None]]
    _playing: list[Iterator[None]] = field(default_factory=list)

    def start(self, cluster: Cluster) -> None:
        self._playing.append(self.play(cluster))
        self.react(cluster)

    def react(self, cluster: Cluster) -> bool:
        return next(self._playing[0], False) is None


class SimulationResult(Struct, frozen=True):
    snapshot: Snapshot
    at_rest: bool  # False if the budget ran out first
    replicas: Mapping[Ref, Replicas]  # of each workload that was followed or touched
    bindings: Mapping[str, str]  # the node that each pod got in the run, by the pod's key
    preemptions: tuple[Preemption, ...]  # in order; a victim may be a pod that the run had placed
    consulted: frozenset[Kind]
    unknown: frozenset[Ref]  # workloads whose controller would have done something that we cannot predict
    awaiting_driver: frozenset[Ref]  # workloads with a pod that gets its node only once a volume has been made
    may_lag: frozenset[Ref]  # and with one that the scheduler may overlook for five minutes
    had_choice: bool  # whether another policy could end differently

    @property
    def unseen(self) -> list[Kind]:
        """With any of these, the run proves nothing."""
        return sorted(self.consulted & self.snapshot.gaps.keys())


def run(snapshot: Snapshot, actors: Sequence[Actor], policy: Policy, budget: Budget) -> SimulationResult:
    """To go on from a run, or to fork it, start another from its result's snapshot."""
    cluster, at_rest = Cluster(snapshot, policy, budget), False
    with suppress(OutOfBudget):
        for actor in actors:
            actor.start(cluster)
        cluster.run_until_stable()
        while any(actor.react(cluster) for actor in actors):
            cluster.run_until_stable()
        at_rest = True
    controllers, scheduler, used = cluster.controllers, cluster.scheduler, cluster.quotas.with_usage()

    def having(keys: set[str]) -> frozenset[Ref]:
        pods = (cluster.state.get(Pod, *key.split("/")) for key in keys)
        return frozenset(workload_of(pod, snapshot) for pod in pods if pod and not pod.terminating)

    return SimulationResult(
        snapshot=cluster.state.snapshot.changed(used) if used else cluster.state.snapshot,
        at_rest=at_rest,
        replicas={ref: controller.replicas() for ref, controller in controllers.items()},
        bindings=cluster.bindings,
        preemptions=tuple(scheduler.preemptions),
        consulted=frozenset(cluster.state.consulted),
        unknown=frozenset(ref for ref, controller in controllers.items() if controller.unknown),
        awaiting_driver=having(scheduler.awaiting_driver),
        may_lag=having(scheduler.may_lag),
        had_choice=scheduler.had_choice,
    )


def replicas_now(workload: Ref, snapshot: Snapshot) -> Replicas:
    """Counted as a result counts them, before anything has moved."""
    return Cluster(snapshot, ROOMIEST, Budget(sys.maxsize)).controller(workload).replicas()
