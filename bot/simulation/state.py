"""The objects of a simulated cluster. They start as a snapshot's, which is never changed, so a fork costs nothing."""

from collections.abc import Mapping
from typing import Protocol, TypeVar, cast

from bot.inventory.stranded import is_dead, silent_nodes
from bot.model.kinds import Kind
from bot.model.meta import Object
from bot.model.node import Node, NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Gap, Snapshot, SnapshotBuilder
from bot.scheduling.indexes import Changes, LiveSnapshot
from bot.simulation.budget import Budget

T = TypeVar("T", bound=Object)
_WRITE_COST = 8


class Observer(Protocol):
    def pod_changed(self, old: Pod | None, new: Pod | None) -> None: ...

    def node_changed(self, node: NodeInfo, *, added: bool) -> None: ...


class ClusterState:
    def __init__(self, base: Snapshot, budget: Budget) -> None:
        self.base, self.budget = base, budget
        self.observers: list[Observer] = []
        self.consulted = {Kind.NODE, Kind.POD}
        self.changes = Changes(base)  # the scheduler keeps it up
        self.stopping: list[Pod] | None = None  # if a list, ReplicaSets' pods stay Terminating, and are noted here
        self.dead_nodes = base.derived(_silent_names).copy()
        self._builder = SnapshotBuilder(base)
        self._frozen: Snapshot | None = base

    @property
    def nodes(self) -> Mapping[str, NodeInfo]:
        return self._builder.nodes

    @property
    def pending(self) -> Mapping[str, Pod]:
        return self._builder.pending

    @property
    def snapshot(self) -> Snapshot:
        """The state as it is now."""
        self._frozen = self._frozen or self._builder.freeze(self.base.now, self.base.gaps, self.base.absent)
        return self._frozen

    @property
    def live(self) -> Snapshot:
        """For preparing plugins. After `snapshot`, the next change would have to copy every table that it touches."""
        base, builder = self.base, self._builder
        tables = builder.objects, builder.nodes
        return LiveSnapshot(
            base.site,
            base.now,
            base.gaps,
            base.absent,
            *tables,
            held_devices=builder.held_devices,
            changes=self.changes,
        )

    def get(self, type_: type[T], index_key: str, name: str) -> T | None:
        return cast("T | None", self._builder.index(type_.KIND).get(index_key, {}).get(name))

    def consult_if_read(self, kind: Kind) -> None:
        """For a kind whose effect the existing pods show. A dump leaves out an empty kind, and then they must do."""
        if self.base.gaps.get(kind) is not Gap.MISSING:
            self.consulted.add(kind)

    def put(self, new: Object) -> None:
        self.budget.spend(_WRITE_COST)
        old, self._frozen = self._builder.put(new), None
        if isinstance(new, Pod):
            before = old if isinstance(old, Pod) else None
            for observer in self.observers:
                observer.pod_changed(before, new)
        elif isinstance(new, Node):
            node = self.nodes[new.name]
            (self.dead_nodes.add if is_dead(node) else self.dead_nodes.discard)(new.name)
            for observer in self.observers:
                observer.node_changed(node, added=old is None)

    def delete(self, pod: Pod) -> None:
        """At once: we do not model grace periods."""
        self.budget.spend(_WRITE_COST)
        if old := self._builder.find(pod):
            self._frozen = None
            self._builder.drop(old)
            for observer in self.observers:
                observer.pod_changed(old, None)


def _silent_names(snapshot: Snapshot) -> set[str]:
    return {node.name for node in silent_nodes(snapshot)}
