"""Sets of nodes, each an integer with one bit a node, so that thousands of nodes are ruled out in one step.

The sets only narrow a search. Each node that is left still goes through the filters.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import zip_longest
from typing import TypeVar

from bot.model.node import ZONE, NodeInfo
from bot.model.pod import Pod
from bot.model.quantity import PODS, Amounts
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import MAX_SCORE, Check
from bot.scheduling.node_columns import columns_of
from bot.scheduling.plugins.node_affinity import named_nodes
from bot.scheduling.plugins.node_resources_fit import least_allocated
from bot.scheduling.profile import PLUGINS
from bot.simulation.feasible_nodes import feasible_nodes
from bot.simulation.state import ClusterState

T = TypeVar("T")
NodeSet = int
_BITS = 6  # a request is rounded down to this many, so that near ones share a set
_TIER = 4  # points of LeastAllocated
_MAX_STATIC = 256  # each is kept up to date with every node that changes


class NodeSets:
    """Each set is made when it is first asked for, and kept up to date from then on."""

    def __init__(self, state: ClusterState, *, zones_in_turn: bool) -> None:
        self._state, self._zones_in_turn = state, zones_in_turn
        self.names, self._positions = state.base.derived(_numbered, zones_in_turn)  # all runs share them
        self._added: dict[str, int] = {}  # the positions of the nodes that have joined
        self.all: NodeSet = (1 << len(self.names)) - 1
        self._static: dict[Hashable, tuple[Check, NodeSet]] = {}
        self._domains: dict[str, dict[str | None, NodeSet]] = {}  # by a label's key, then by its value
        self._room: dict[str, dict[int, NodeSet]] = {}  # by resource, then by the amount that is free at least
        self._amounts: dict[str, list[int]] = {}  # the keys of `_room`, in order
        self._tiers: list[NodeSet] = []
        self._tier_of: dict[str, int] = {}
        self._seen: dict[str, NodeInfo] | None = None  # each node as the sets of room and the tiers last saw it
        self._outdated: set[str] = set()

    def bit(self, name: str) -> NodeSet:
        return 1 << (self._added[name] if name in self._added else self._positions[name])

    def of(self, names: Iterable[str]) -> NodeSet:
        digits, positions = bytearray(b"0" * (len(self.names) + 1)), self._positions
        for name in names:
            digits[~(positions[name] if name in positions else self._added[name])] = 49  # "1"
        return int(digits, 2)

    def nodes_in(self, nodes: NodeSet) -> Iterator[NodeInfo]:
        while nodes:
            position = nodes.bit_length() - 1
            nodes ^= 1 << position
            yield self._state.nodes[self.names[position]]

    def load_changed(self, name: str) -> None:
        if self._seen is not None:
            self._outdated.add(name)

    def node_changed(self, node: NodeInfo) -> None:
        if node.name not in self._positions and node.name not in self._added:
            self.names = self.names if self._added else self.names.copy()
            self._added[node.name] = len(self.names)
            self.names.append(node.name)
        bit = self.bit(node.name)
        self.all |= bit
        self.load_changed(node.name)
        self._state.budget.spend(len(self._static))
        for key, (check, passing) in self._static.items():
            self._static[key] = check, passing & ~bit if check(node) else passing | bit
        for key, domains in self._domains.items():
            if not domains[value := node.labels.get(key)] & bit:
                domains.update({other: nodes ^ bit for other, nodes in domains.items() if nodes & bit})
                domains[value] |= bit

    def feasible_at_first(self, pod: Pod) -> NodeSet:
        """Those that passed the node-local filters before the run. It costs a pass over the nodes, or a replay's."""
        base = self._state.base
        names = feasible_nodes(pod, base, self._state.budget)  # the snapshot keeps the list, so its identity lasts
        return base.derived(_as_set, self, names, key=(id(names), self._zones_in_turn))

    def suiting(self, pod: Pod) -> NodeSet:
        """Those that pass the filters which read only the Node object."""
        if (named := named_nodes(pod.spec)) is not None:
            return self.of(name for name in named if name in self._state.nodes)
        state, found = self._state, self.all
        snapshot = state.live
        for plugin in PLUGINS:
            if (own := plugin.static_key(pod, snapshot)) is None:
                continue
            if known := self._static.get(key := (plugin.name, own)):
                found &= known[1]
            elif check := plugin.prepare(pod, snapshot):
                state.budget.spend(len(state.nodes) // 4)
                few = plugin.only_tainted_or_cordoned
                failing = (n.name for n in state.nodes.values() if (n.tainted_or_cordoned or not few) and check(n))
                found &= (passing := self.all & ~self.of(failing))
                if len(self._static) >= _MAX_STATIC:
                    self._static.clear()
                self._static[key] = check, passing
        return found

    def in_domain_of(self, node: NodeInfo, key: str) -> NodeSet:
        if key not in self._domains:
            self._domains[key] = defaultdict(int, self._grouped(lambda each: each.labels.get(key)))
        return self._domains[key][node.labels.get(key)]

    def with_room_for(self, asked: Amounts) -> NodeSet:
        """Also a few that are just short."""
        self._catch_up()
        found = self._with_free(PODS, 1)
        for resource, value in asked.items():
            if value > 0:
                dropped = max(value.bit_length() - _BITS, 0)
                found &= self._with_free(resource, value >> dropped << dropped)
        return found

    def emptiest_first(self) -> list[NodeSet]:
        """All nodes, in tiers by the share of them that is free."""
        self._catch_up()
        if not self._tiers:
            self._tier_of = {name: _tier(node) for name, node in self._state.nodes.items()}
            tiers = self._grouped(lambda node: self._tier_of[node.name])
            self._tiers = [tiers.get(tier, 0) for tier in range(MAX_SCORE // _TIER + 1)]
        return self._tiers

    def _grouped(self, value_of: Callable[[NodeInfo], T]) -> dict[T, NodeSet]:
        self._state.budget.spend(len(self._state.nodes) // 4)
        groups: dict[T, list[str]] = defaultdict(list)
        for name, node in self._state.nodes.items():
            groups[value_of(node)].append(name)
        return {value: self.of(names) if len(names) > 1 else self.bit(names[0]) for value, names in groups.items()}

    def _with_free(self, resource: str, amount: int) -> NodeSet:
        sets = self._room.setdefault(resource, {})
        if amount not in sets:
            nodes = self._state.nodes
            self._state.budget.spend(len(nodes) // 8)
            sets[amount] = self.of([name for name, node in nodes.items() if node.free(resource) >= amount])
            insort(self._amounts.setdefault(resource, []), amount)
        return sets[amount]

    def _catch_up(self) -> None:
        nodes = self._state.nodes
        if self._seen is None:
            self._seen = dict(nodes)
        for name in self._outdated:
            old, new, bit = self._seen.get(name), nodes[name], self.bit(name)
            self._seen[name] = new
            for resource, amounts in self._amounts.items():
                before = bisect_right(amounts, old.free(resource)) if old else 0
                after = bisect_right(amounts, new.free(resource))
                if before != after:
                    sets = self._room[resource]
                    for amount in amounts[min(before, after) : max(before, after)]:
                        sets[amount] ^= bit
            if self._tiers and (tier := _tier(new)) != (was := self._tier_of.get(name)):
                self._tier_of[name] = tier
                self._tiers[tier] |= bit
                if was is not None:
                    self._tiers[was] ^= bit
        self._outdated.clear()


def _as_set(sets: NodeSets, names: list[str], snapshot: Snapshot) -> NodeSet:
    return sets.of(names)


def _tier(node: NodeInfo) -> int:
    return (MAX_SCORE - least_allocated(node)) // _TIER


def _numbered(zones_in_turn: bool, snapshot: Snapshot) -> tuple[list[str], dict[str, int]]:
    """A search runs from the highest bit down. The scheduler's takes a node from each zone in turn."""
    names = columns_of(snapshot).names
    if zones_in_turn:
        zones: dict[str | None, list[str]] = defaultdict(list)
        for node in columns_of(snapshot).nodes:
            zones[node.labels.get(ZONE)].append(node.name)
        names = [name for turn in zip_longest(*zones.values()) for name in turn if name is not None]
    names = names[::-1]
    return names, dict(zip(names, range(len(names)), strict=True))
