"""Plays an operation in the simulation. Each seed is one order of events, with the scheduler's own scores."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from random import Random

from msgspec import Struct

from bot.forecast.garbage_collection import no_full_collection
from bot.forecast.scenario import Scenario
from bot.forecast.worst_orders import Last
from bot.model.forecast import Apply, Drain, Loss, PoolUpgrade
from bot.model.kinds import Kind, Ref
from bot.model.storage import Pvc
from bot.simulation.applying import BindClaims, roll_out
from bot.simulation.autoscaling import Autoscale, Supply
from bot.simulation.budget import Budget
from bot.simulation.census import Census
from bot.simulation.cluster import Cluster
from bot.simulation.node_operations import NodeOperations
from bot.simulation.node_template import NodeTemplate
from bot.simulation.policy import scored
from bot.simulation.run import Actor, Script, run
from bot.simulation.scheduler import Preemption


class Trial(Struct, frozen=True):
    seed: int
    census: Census
    at_rest: bool
    added: Mapping[str, Sequence[NodeTemplate]]  # by the supply's name
    preemptions: Sequence[Preemption]
    new_claims: Sequence[Pvc]
    consulted: frozenset[Kind]
    unknown: frozenset[Ref]

    @property
    def harmed(self) -> set[Ref]:
        return self.census.shortages.keys() | self.census.blockages.keys()


class _Tick(Actor, frozen=True):
    tick: Callable[[], None]

    def react(self, cluster: Cluster) -> bool:
        self.tick()
        return False


class TrialRunner(Struct, frozen=True):
    """What all the trials of one forecast share."""

    scenario: Scenario
    held_on: Collection[str] = ()  # the nodes at which an upgrade must stop
    only: Collection[Ref] | None = None  # the workloads to move, if not all
    more_supplies: tuple[Supply, ...] = ()
    tick: Callable[[], None] = lambda: None
    worst_orders: Sequence[Last] = ()  # for the seeds from 1 on

    def play(self, seed: int, budget: Budget) -> Trial:
        scenario, census, lot = self.scenario, Census(), Random(seed)
        objects = scenario.operation.objects if isinstance(scenario.operation, Apply) else ()
        applied = {each.ref: each for each in objects if isinstance(each, Pvc) and not each.bound}
        autoscale = Autoscale((*scenario.autoscalers.supplies, *self.more_supplies))
        script = Script(partial(self._script, seed, census, lot))
        actors = [_Tick(self.tick), BindClaims(lot, applied), *([autoscale] if autoscale.supplies else []), script]
        with no_full_collection():
            result = run(scenario.snapshot, actors, scored(seed), budget)
        claims = list(applied.values())
        if result.snapshot.objects.get(Kind.PVC) is not scenario.snapshot.objects.get(Kind.PVC):
            claims += (
                pvc for pvc in result.snapshot.every(Pvc) if not scenario.snapshot.get(Pvc, pvc.namespace, pvc.name)
            )
        facts = result.preemptions, claims, result.consulted, result.unknown
        return Trial(seed, census, result.at_rest, autoscale.added, *facts)

    def _script(self, seed: int, census: Census, lot: Random, cluster: Cluster) -> Iterator[None]:
        scenario, last = (
            self.scenario,
            self.worst_orders[seed - 1] if 0 < seed <= len(self.worst_orders) else frozenset(),
        )
        late_pods = [pod for workload in last for pod in scenario.moving.get(workload, ())]
        operations = NodeOperations(census, lot, self.only, {pod.uid for pod in late_pods})
        for workload in scenario.room_contenders:
            cluster.follow(workload)
        for workload in scenario.quota_contenders if seed % 2 else ():  # otherwise they are backing off
            cluster.put_first_for_quota(workload)
        match scenario.operation:
            case Drain():
                return operations.drain(scenario.nodes, cluster)
            case Loss():
                return operations.lose(scenario.nodes, cluster)
            case PoolUpgrade(surge=surge):
                order = lot.sample(scenario.nodes, len(scenario.nodes))
                order.sort(key={pod.spec.node_name for pod in late_pods}.__contains__)
                if seed % 3 < 2:  # last, to see who else is harmed; first, to see who is not
                    order.sort(key=lambda name: name in self.held_on, reverse=seed % 3 == 1)
                return operations.upgrade({name: scenario.models[name] for name in order}, surge, cluster)
            case _:
                return roll_out(scenario.updates, scenario.bare_pods, census, lot, cluster, last)
