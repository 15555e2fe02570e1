"""The nodes in order of name, with their figures in lists. A list is much quicker to pass over than the nodes."""

from bot.model.node import NodeInfo
from bot.model.quantity import CPU, MEMORY
from bot.model.snapshot import Snapshot


class NodeColumns:
    def __init__(self, snapshot: Snapshot) -> None:
        self.names = sorted(snapshot.nodes)
        self.nodes: list[NodeInfo] = list(map(snapshot.nodes.__getitem__, self.names))
        self._free = {CPU: [node.free_cpu for node in self.nodes], MEMORY: [node.free_memory for node in self.nodes]}
        self._allocatable: dict[str, list[int]] = {}

    def allocatable(self, resource: str) -> list[int]:
        if resource not in self._allocatable:
            self._allocatable[resource] = [node.allocatable.get(resource, 0) for node in self.nodes]
        return self._allocatable[resource]

    def free(self, resource: str) -> list[int]:
        if resource not in self._free:
            self._free[resource] = [node.free(resource) for node in self.nodes]
        return self._free[resource]


def columns_of(snapshot: Snapshot) -> NodeColumns:
    return snapshot.derived(NodeColumns)
