"""Draining nodes, losing them, and replacing them. Each is a generator for a `Script`; `lot` decides the races."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from random import Random

from msgspec.structs import replace

from bot.inventory.nodes import is_daemon
from bot.inventory.owners import workload_of
from bot.inventory.stranded import is_silent
from bot.model.cause import CORDON_TAINT
from bot.model.meta import Condition
from bot.model.node import Node
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.simulation.census import Census
from bot.simulation.cluster import Cluster
from bot.simulation.evictions import Denial, Evictions
from bot.simulation.node_template import NodeTemplate

CORDON = Taint(CORDON_TAINT, effect="NoSchedule")
_UNREACHABLE = "node.kubernetes.io/unreachable"
_EVICTING = Taint(_UNREACHABLE, effect="NoExecute")
_MAX_BATCHES, _MAX_APART = 16, 2_000


def cordoned(node: Node) -> Node:
    taints = node.spec.taints if node.spec.unschedulable else (*node.spec.taints, CORDON)
    return replace(node, spec=replace(node.spec, unschedulable=True, taints=taints))


def silenced(node: Node) -> Node:
    others = (taint for taint in node.spec.taints if taint.key != _UNREACHABLE)
    spec = replace(node.spec, taints=(*others, Taint(_UNREACHABLE, effect="NoSchedule"), _EVICTING))
    return replace(node, spec=spec, status=replace(node.status, conditions=(Condition("Ready", "Unknown"),)))


def is_movable(pod: Pod) -> bool:
    return not (pod.terminating or is_daemon(pod))


def outlasts_its_node(pod: Pod, snapshot: Snapshot) -> bool:
    """Whether it tolerates an unreachable node for ever, and so is never evicted from one."""
    first = next((each for each in pod.spec.tolerations if each.tolerates(_EVICTING)), None)
    if first is None or first.toleration_seconds is not None:
        return False
    return not first.key or snapshot.derived(_has_toleration_seconds)


def _has_toleration_seconds(snapshot: Snapshot) -> bool:
    """Admission gives them to most pods. An older snapshot file has kept none."""
    return any(each.toleration_seconds is not None for pod in snapshot.every(Pod) for each in pod.spec.tolerations)


def fresh_name(node: str, snapshot: Snapshot) -> str:
    name = f"new-{node}"
    return fresh_name(name, snapshot) if name in snapshot.nodes else name


class NodeOperations:
    """For one run. With `only`, the pods of all other workloads are left where they are.

    The pods whose UIDs are in `last` go after all others.
    """

    def __init__(
        self, census: Census, lot: Random, only: Collection[object] | None = None, last: Collection[str] = ()
    ) -> None:
        self._census, self._lot, self._only, self._last = census, lot, only, last

    def drain(self, nodes: Sequence[str], cluster: Cluster) -> Iterator[None]:
        yield from self._empty(nodes, Evictions(cluster.state), cluster)
        self._census.take(cluster, nodes)

    def lose(self, nodes: Sequence[str], cluster: Cluster) -> Iterator[None]:
        state, pods = cluster.state, self._pods_on(nodes, cluster)
        for pod in pods:  # their controllers must count them before the nodes die
            cluster.controller(workload := workload_of(pod, state.base))
            cluster.touched[workload] = None
        for name in nodes:
            state.put(silenced(state.nodes[name].node))
        for batch in self._batches([pod for pod in pods if not outlasts_its_node(pod, state.base)]):
            for pod in self._still_there(batch, cluster):
                cluster.terminate_pod(pod)
            yield
        yield
        self._census.take(cluster, nodes)

    def upgrade(self, models: Mapping[str, str], surge: int, cluster: Cluster) -> Iterator[None]:
        """`models` has the nodes in their order, each with the node that its successor is a copy of."""
        evictions, names, size = Evictions(cluster.state), list(models), max(surge, 1)

        def join(wave: Sequence[str]) -> Iterator[None]:
            for name in wave:
                NodeTemplate(models[name]).add_to(cluster, fresh_name(name, cluster.state.base), replaces=True)
            yield

        for wave in (names[at : at + size] for at in range(0, len(names), size)):
            if surge:
                yield from join(wave)
            yield from self._empty(wave, evictions, cluster)
            if self._census.blockages:
                self._census.take(cluster, wave)
                return
            for name in wave:
                if self._only is None:
                    cluster.remove_node(name)
            yield
            self._census.take(cluster, wave)
            if not surge:
                yield from join(wave)

    def _empty(self, nodes: Sequence[str], evictions: Evictions, cluster: Cluster) -> Iterator[None]:
        """As kubectl does, it lists the pods once, and tries again for as long as any eviction succeeds."""
        state = cluster.state
        for name in nodes:
            state.put(cordoned(state.nodes[name].node))
        left, slow = self._pods_on(nodes, cluster), self._lot.random() < 0.5
        while left:
            held: list[tuple[Pod, Denial]] = []
            for batch in self._batches(left):
                stopping = []
                for pod in self._still_there(batch, cluster):
                    if denial := evictions.denial(pod):
                        held.append((pod, denial))
                        continue
                    dead = is_silent(state.nodes[pod.spec.node_name].node)
                    (cluster.terminate_pod if slow or dead else cluster.delete_pod)(pod)
                    stopping += [pod] if slow and not dead else []
                if stopping:  # their replacements are scheduled while they still count for anti-affinity and quotas
                    yield
                for pod in stopping:
                    cluster.delete_pod(pod)
                yield
            if len(held) == len(left):
                self._census.note_blocked(held, cluster, nodes)
                return
            left = [pod for pod, _ in held]
        yield

    def _pods_on(self, nodes: Sequence[str], cluster: Cluster) -> list[Pod]:
        state = cluster.state
        pods = [pod for name in nodes for pod in state.nodes[name].pods if is_movable(pod)]
        return pods if self._only is None else [pod for pod in pods if workload_of(pod, state.base) in self._only]

    def _batches(self, pods: Sequence[Pod]) -> Iterator[list[Pod]]:
        """In some order. Those of one batch go before the scheduler has placed any replacement."""
        if self._last and 0 < len(late := [pod for pod in pods if pod.uid in self._last]) < len(pods):
            return chain(self._batches([pod for pod in pods if pod.uid not in self._last]), self._batches(late))
        order = self._lot.sample(pods, len(pods))
        if len(pods) > _MAX_APART:  # the queue still mixes them, and each batch costs a pass over their workloads
            return iter([list(pods)])
        size = max(self._lot.choice((1, 1, 2, len(pods))), len(pods) // _MAX_BATCHES, 1)
        return (order[at : at + size] for at in range(0, len(order), size))

    def _still_there(self, pods: Sequence[Pod], cluster: Cluster) -> Iterator[Pod]:
        return (pod for pod in pods if cluster.state.get(Pod, pod.namespace, pod.name) is pod)
