"""The nodes in order of name, with their figures in lists. A list is much quicker to pass over than the nodes."""

from itertools import repeat
from operator import attrgetter, sub

from bot.model.node import NodeInfo
from bot.model.quantity import PODS
from bot.model.snapshot import Snapshot


class NodeColumns:
    def __init__(self, snapshot: Snapshot) -> None:
        self.names = sorted(snapshot.nodes)
        self.nodes: list[NodeInfo] = list(map(snapshot.nodes.__getitem__, self.names))
        self._sizes: list[dict[str, int]] = list(map(attrgetter("allocatable"), self.nodes))
        self._free: dict[str, list[int]] = {}
        self._allocatable: dict[str, list[int]] = {}

    def allocatable(self, resource: str) -> list[int]:
        if resource not in self._allocatable:
            self._allocatable[resource] = list(map(dict.get, self._sizes, repeat(resource), repeat(0)))
        return self._allocatable[resource]

    def free(self, resource: str) -> list[int]:
        """`NodeInfo.free` of each node."""
        if resource not in self._free:
            if resource == PODS:
                used = map(len, map(attrgetter("pods"), self.nodes))
            else:
                used = map(dict.get, map(attrgetter("requested"), self.nodes), repeat(resource), repeat(0))
            self._free[resource] = list(map(sub, self.allocatable(resource), used))
        return self._free[resource]


def columns_of(snapshot: Snapshot) -> NodeColumns:
    return snapshot.derived(NodeColumns)
