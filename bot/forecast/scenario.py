"""An operation, and the cluster as the operation will find it."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import cycle

from msgspec import Struct
from msgspec.structs import replace

from bot.forecast.autoscalers import Autoscalers, autoscalers_of
from bot.forecast.contenders import may_preempt_later, short_of_quota
from bot.inventory.owners import owner_of, workload_of
from bot.model.errors import Refusal
from bot.model.forecast import Apply, Drain, Loss, Operation, PoolUpgrade, Scale
from bot.model.kinds import Ref
from bot.model.node import ZONE
from bot.model.pod import Pod, Template
from bot.model.snapshot import Snapshot
from bot.model.workloads import DaemonSet, Job, Workload
from bot.simulation.admission import admitted
from bot.simulation.applying import Update, arrived, update_to
from bot.simulation.node_operations import is_movable


class Scenario(Struct, frozen=True, dict=True):
    snapshot: Snapshot  # for an apply, with all but its workloads in place
    operation: Operation
    nodes: tuple[str, ...] = ()  # those that go
    updates: tuple[Update, ...] = ()
    bare_pods: tuple[Pod, ...] = ()  # that an apply creates

    @cached_property
    def moving(self) -> Mapping[Ref, list[Pod]]:
        """The pods on the nodes that go, by workload."""
        found: dict[Ref, list[Pod]] = {}
        by_owner: dict[int, list[Pod]] = {}  # the cache shares one tuple of owners among replicas
        for pod in (pod for name in self.nodes for pod in self.snapshot.nodes[name].pods):
            if (pods := by_owner.get(id(pod.metadata.owner_references))) is None and is_movable(pod):
                pods = found.setdefault(workload_of(pod, self.snapshot), [])
                if pod.controller:
                    by_owner[id(pod.metadata.owner_references)] = pods
            if pods is not None and not pod.terminating:
                pods.append(pod)
        return found

    @cached_property
    def quota_contenders(self) -> tuple[Ref, ...]:
        """A lost node's pods give up no share of a quota at once."""
        touched = () if isinstance(self.operation, Loss) else (*self.moving, *(each.owner.ref for each in self.updates))
        return tuple(short_of_quota({each.namespace for each in touched}, self.snapshot))

    @cached_property
    def room_contenders(self) -> tuple[Ref, ...]:
        examples: list[Pod | Template] = [pods[0] for pods in self.moving.values() if pods]
        examples += (*self.bare_pods, *(each.owner.spec.template for each in self.updates))
        return tuple(dict.fromkeys(may_preempt_later(examples, self.snapshot)))

    @cached_property
    def models(self) -> Mapping[str, str]:
        """For each node of an upgrade, the one that its successor is a copy of. It keeps its zone if it can."""
        like, nodes = self.operation.like if isinstance(self.operation, PoolUpgrade) else (), self.snapshot.nodes
        by_zone = {nodes[name].labels.get(ZONE): name for name in reversed(like)}
        others = zip(self.nodes, cycle(like or self.nodes), strict=False)
        return {name: by_zone.get(nodes[name].labels.get(ZONE), other) for name, other in others}

    @cached_property
    def lost_zones(self) -> frozenset[str]:
        """Those that lose all of two or more nodes, or were named. No new node is expected there."""
        if not isinstance(self.operation, Loss):
            return frozenset()
        nodes, going = self.snapshot.nodes, set(self.nodes)
        hit = [zone for name in going if (zone := nodes[name].labels.get(ZONE))]
        alive = {node.labels.get(ZONE) for name, node in nodes.items() if name not in going}
        named = re.split("[=, ]", self.operation.name)
        return frozenset(zone for zone in set(hit) if zone in named or (zone not in alive and hit.count(zone) > 1))

    @cached_property
    def autoscalers(self) -> Autoscalers:
        return autoscalers_of(self.snapshot, self.lost_zones)


def scenario_of(snapshot: Snapshot, operation: Operation) -> Scenario:
    match operation:
        case Drain() | Loss() | PoolUpgrade():
            like = operation.like if isinstance(operation, PoolUpgrade) else ()
            if unknown := [name for name in (*operation.nodes, *like) if name not in snapshot.nodes]:
                raise Refusal(f"There is no node {unknown[0]}.")
            return Scenario(snapshot, operation, tuple(dict.fromkeys(operation.nodes)))
        case Scale(workload, replicas):
            if (owner := owner_of(workload, snapshot)) is None:
                raise Refusal(f"There is no {workload} in {workload.namespace}.")
            if isinstance(owner, DaemonSet | Job):
                raise Refusal(f"A {workload.kind} has no replicas to scale.")
            scaled = replace(owner, spec=replace(owner.spec, replicas=replicas))
            return Scenario(snapshot, operation, updates=(Update(scaled),))
        case Apply(objects):
            after = arrived(objects, snapshot)
            owners = {each.ref: each for each in objects if isinstance(each, Workload)}.values()
            pods = {each.ref: each for each in objects if isinstance(each, Pod)}.values()
            new = (pod for pod in pods if not snapshot.get(Pod, pod.namespace, pod.name))
            made = tuple(Pod(pod.metadata, admitted(pod.spec, pod.labels, pod.namespace, after)) for pod in new)
            return Scenario(after, operation, (), tuple(update_to(each, snapshot) for each in owners), made)
