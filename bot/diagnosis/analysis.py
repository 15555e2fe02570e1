"""Names the cause from the replay: it is what blocks the pod's candidate nodes, not what blocks the most nodes.

Candidates are the nodes that the pod's own selector, affinity and volumes allow, and that no taint dedicates to
other workloads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from enum import Enum, auto
from functools import cached_property
from itertools import chain
from typing import TypeVar

from msgspec import Struct

from bot.inventory.clouds import Pool, common_pool, pool_of
from bot.inventory.nodes import is_control_plane, is_dedicated
from bot.model.cause import Cause
from bot.model.evidence import Blocker
from bot.model.node import ZONE, NodeInfo
from bot.model.pod import Pod
from bot.model.quantity import CPU, Amounts
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot
from bot.scheduling.devices.blockers import (
    AllocatedElsewhere,
    NoDevicesOfClass,
    NotAlike,
    SelectorFails,
    SelectorUnmet,
    TooFewDevices,
)
from bot.scheduling.framework import Trait
from bot.scheduling.node_columns import columns_of
from bot.scheduling.plugins.node_resources_fit import Insufficient, NoDevice, TooSmall
from bot.scheduling.plugins.pod_topology_spread import NoDomain
from bot.scheduling.plugins.taint_toleration import Tainted
from bot.scheduling.profile import NODE_LOCAL_PLUGINS, causes_with
from bot.scheduling.replay import Replay, replay

B = TypeVar("B", bound=Blocker)


class PermanentBlocker(Enum):
    """Permanent blockers, which neither waiting nor freeing resources removes. Others of the same cause may pass."""

    NO_DEVICE = auto()
    NO_CLAIMED_DEVICE = auto()
    UNSUITABLE_DEVICES = auto()
    DEDICATED = auto()
    TOO_SMALL = auto()
    NO_DOMAIN = auto()


Obstacle = Cause | PermanentBlocker
NodesByBlocker = dict[tuple[Obstacle, ...], list[str]]
_NODE_CAUSE = {
    PermanentBlocker.NO_CLAIMED_DEVICE: Cause.DEVICE_CLAIM,
    PermanentBlocker.UNSUITABLE_DEVICES: Cause.DEVICE_CLAIM,
    PermanentBlocker.NO_DEVICE: Cause.INSUFFICIENT_RESOURCES,
    PermanentBlocker.DEDICATED: Cause.UNTOLERATED_TAINT,
    PermanentBlocker.TOO_SMALL: Cause.INSUFFICIENT_RESOURCES,
    PermanentBlocker.NO_DOMAIN: Cause.TOPOLOGY_SPREAD,
}
_UNFIT: dict[type[Blocker], Obstacle] = {
    NoDevice: PermanentBlocker.NO_DEVICE,
    TooSmall: PermanentBlocker.TOO_SMALL,
    NoDomain: PermanentBlocker.NO_DOMAIN,
    **dict.fromkeys((AllocatedElsewhere, NoDevicesOfClass), PermanentBlocker.NO_CLAIMED_DEVICE),
    **dict.fromkeys((SelectorUnmet, SelectorFails, TooFewDevices, NotAlike), PermanentBlocker.UNSUITABLE_DEVICES),
}
_NODE_LOCAL_CAUSES = {cause for plugin in NODE_LOCAL_PLUGINS for cause in plugin.causes}
_SAMPLE = 300  # how many nodes to inspect out of a group with the same blockers
_MAX_SAMPLES = 48
_SELECTING_CAUSES = causes_with(Trait.SELECTS_NODES)
_DECISIVE = causes_with(Trait.DECISIVE)


class NodeAnalysis(Struct, frozen=True, dict=True):
    """The replay of one pod, with the nodes grouped by their blockers, and the cause that follows from them."""

    pod: Pod
    snapshot: Snapshot
    replay: Replay
    cause: Cause
    groups: NodesByBlocker  # every node that the filters ran on
    candidate_groups: NodesByBlocker  # the closest first; empty if no node matches the pod's selector
    closest: list[str]  # the candidates that the cause blocks, with the fewest other blockers

    @property
    def fits(self) -> list[str]:
        """The nodes with no blocker."""
        return self.groups.get((), [])

    def blocked_only_by(self, cause: Cause) -> list[str]:
        """A node can have several blockers of one cause, as with two spread constraints."""
        return [name for obstacles, names in self.groups.items() if set(obstacles) == {cause} for name in names]

    @property
    def candidate_lists(self) -> list[list[str]]:
        """The candidates' names, in groups with the same blockers, the closest group first."""
        return list(self.candidate_groups.values())

    @cached_property
    def candidates(self) -> list[str]:
        return list(chain.from_iterable(self.candidate_groups.values()))

    @property
    def others(self) -> tuple[Cause, ...]:
        """Every cause that blocks a candidate. request-too-large implies insufficient-resources, so that is omitted."""
        causes = dict.fromkeys(cause for obstacles in self.candidate_groups for cause in _causes(obstacles))
        return tuple(c for c in causes if (c, self.cause) != (Cause.INSUFFICIENT_RESOURCES, Cause.REQUEST_TOO_LARGE))

    @property
    def blocked(self) -> int:
        """How many candidates the cause blocks."""
        return sum(len(names) for obstacles, names in self.candidate_groups.items() if self.cause in _causes(obstacles))

    @property
    def locally_open(self) -> list[str]:
        """The nodes that pass every node-local filter. Only volumes or pods on other nodes can rule them out."""
        return sorted(self._locally_blocked_by(set()))

    @property
    def short_of_room(self) -> list[str]:
        """The nodes that would pass every node-local filter if the pod requested less."""
        return self._locally_blocked_by({Cause.INSUFFICIENT_RESOURCES})

    def _locally_blocked_by(self, causes: set[Cause]) -> list[str]:
        groups = (names for key, names in self.groups.items() if _NODE_LOCAL_CAUSES & {*_causes(key)} == causes)
        return list(chain.from_iterable(groups))

    @cached_property
    def asked(self) -> Amounts:
        return requests_of(self.pod, self.snapshot.site.version)

    @cached_property
    def scarce(self) -> list[str]:
        """The resources that the candidates have too little of, the most often lacking first."""
        shortages = self._shortages(self.closest) or self._shortages(self.candidates)
        too_small = [(short, nodes) for short, nodes in shortages if isinstance(short, TooSmall)]
        lacking = Counter[str]()
        for short, nodes in too_small or shortages:
            lacking[short.resource] += nodes
        return [resource for resource, _ in lacking.most_common()]

    def _shortages(self, names: list[str]) -> list[tuple[Insufficient, int]]:
        """Each with the number of nodes that have its like."""
        groups = self.alike_among(names)
        return [(short, len(alike)) for alike in groups for short in self.blockers(Insufficient, alike[:1])]

    def alike_among(self, names: list[str]) -> list[list[str]]:
        """These nodes in the replay's groups, in their order. They must make up whole groups, as the candidates do."""
        by_first = {alike[0]: alike for alike in self.replay.alike}
        return [by_first[name] for name in filter(by_first.__contains__, names)]

    def short_only_of(self, resources: Set[str]) -> list[str]:
        """The closest nodes that lack no resource but these."""
        if resources >= set(self.scarce):
            return self.closest
        return [
            name
            for alike in self.alike_among(self.closest)
            if all(short.resource in resources for short in self.blockers(Insufficient, alike[:1]))
            for name in alike
        ]

    @cached_property
    def spare(self) -> dict[str, int]:
        """What each node has free of the scarcest resource, or else of CPU."""
        resource, columns, rows = next(iter(self.scarce), CPU), columns_of(self.snapshot), self.replay.rows
        spare = dict(zip(columns.names, columns.free(resource), strict=True))
        if self.replay.nominated:  # a blocker counts the nominated pods too
            promised = {pod.status.nominated_node_name for pod in self.snapshot.nominated}.intersection(self.candidates)
            blockers = ((name, blocker) for name in promised for blocker in rows[name])
            spare |= {name: b.free for name, b in blockers if type(b) is Insufficient and b.resource == resource}
        return spare

    @cached_property
    def pool(self) -> Pool | None:
        """The pool that all the candidates are in, if there is one."""
        return common_pool(self.nodes(self.candidates))

    @cached_property
    def samples(self) -> list[NodeInfo]:
        """One candidate of each size, pool and zone, the largest first. Template nodes are made from these."""
        distinct: dict[object, NodeInfo] = {}
        for kind, names in enumerate(self.candidate_lists):
            for node in self.nodes(names[:: len(names) // _SAMPLE + 1]):
                distinct.setdefault((kind, node.labels.get(ZONE), pool_of(node), *node.allocatable.items()), node)

        def rank(node: NodeInfo) -> tuple[bool, int, bool, str]:
            return is_control_plane(node.node), -node.allocatable.get(CPU, 0), node.tainted_or_cordoned, node.name

        return sorted(distinct.values(), key=rank)[:_MAX_SAMPLES]

    def largest(self, resource: str) -> NodeInfo:
        """The candidate with the most of this resource allocatable."""
        nodes = self.nodes(self.candidates) if self.cause is Cause.REQUEST_TOO_LARGE else self.samples
        return max(nodes, key=lambda node: node.allocatable.get(resource, 0))

    def roomiest(self, names: list[str], most: int) -> list[NodeInfo]:
        """Up to `most` of these nodes: those with the most of the scarcest resource free."""
        return list(self.nodes((self._closest_by_room if names is self.closest else self._by_room(names))[:most]))

    @cached_property
    def _closest_by_room(self) -> list[str]:
        return self._by_room(self.closest)

    def _by_room(self, names: list[str]) -> list[str]:
        return sorted(names, key=self.spare.__getitem__, reverse=True)

    def nodes(self, names: Iterable[str]) -> Iterator[NodeInfo]:
        return map(self.snapshot.nodes.__getitem__, names)

    def blockers(self, type_: type[B], names: list[str]) -> Iterator[B]:
        return (blocker for name in names for blocker in self.replay.rows[name] if isinstance(blocker, type_))


def analyze(pod: Pod, snapshot: Snapshot) -> NodeAnalysis:
    replayed = replay(pod, snapshot)
    groups = _grouped(replayed, snapshot)
    fitting: NodesByBlocker = {(): groups[()]} if () in groups else {}
    cause, candidates, closest = (Cause.UNKNOWN, fitting, fitting) if fitting else _narrow(groups)
    ordered = sorted(candidates, key=lambda obstacles: (obstacles not in closest, len(_causes(obstacles))))
    candidates = {obstacles: candidates[obstacles] for obstacles in ordered}
    return NodeAnalysis(pod, snapshot, replayed, cause, groups, candidates, list(chain.from_iterable(closest.values())))


def _grouped(replayed: Replay, snapshot: Snapshot) -> NodesByBlocker:
    """Groups the nodes by what blocks them, each group in order of name."""
    merged: dict[tuple[Obstacle, ...], list[list[str]]] = defaultdict(list)
    for names in replayed.alike:
        obstacles = tuple(_obstacle(blocker, snapshot) for blocker in replayed.rows[names[0]])
        if Cause.CORDONED in obstacles:  # a drainer's taint comes with its cordon, so it is not a second obstacle
            obstacles = tuple(obstacle for obstacle in obstacles if obstacle is not Cause.UNTOLERATED_TAINT)
        merged[obstacles].append(names)
    return {obstacles: sorted(chain(*lists)) if len(lists) > 1 else lists[0] for obstacles, lists in merged.items()}


def _obstacle(blocker: Blocker, snapshot: Snapshot) -> Obstacle:
    if isinstance(blocker, Tainted) and is_dedicated(blocker.taint, snapshot):
        return PermanentBlocker.DEDICATED
    return _UNFIT.get(type(blocker), blocker.cause)


def _narrow(groups: NodesByBlocker) -> tuple[Cause, NodesByBlocker, NodesByBlocker]:
    """Narrows the nodes step by step, and returns the cause, the candidates and the closest candidates.

    If a step would leave no node, that step gives the cause.
    """
    for rule in _SELECTING_CAUSES:
        if not (kept := _without(groups, rule)):
            candidates = {} if rule is Cause.NODE_AFFINITY else groups
            return rule, candidates, _with_fewest_causes(candidates)
        groups = kept
    for lack in (PermanentBlocker.NO_CLAIMED_DEVICE, PermanentBlocker.UNSUITABLE_DEVICES):
        if not (kept := _without(groups, lack)):
            return Cause.DEVICE_CLAIM, groups, groups
        groups = kept
    # If the pod asks for a GPU, its candidates are the nodes that have one, even if they are tainted.
    groups = _without(groups, PermanentBlocker.NO_DEVICE) or groups
    if not (candidates := _without(groups, PermanentBlocker.DEDICATED)):
        return Cause.UNTOLERATED_TAINT, groups, _with_fewest_causes(groups)
    if not (large := _without(_without(candidates, PermanentBlocker.NO_DEVICE), PermanentBlocker.TOO_SMALL)):
        return Cause.REQUEST_TOO_LARGE, candidates, _with_fewest_causes(candidates)
    if not (labelled := _without(large, PermanentBlocker.NO_DOMAIN)):
        return Cause.TOPOLOGY_SPREAD, candidates, _with_fewest_causes(large)
    closest = _with_fewest_causes(labelled)
    cause = _main_cause(closest)
    return cause, candidates, {obstacles: names for obstacles, names in closest.items() if cause in obstacles}


def _main_cause(closest: NodesByBlocker) -> Cause:
    """A decisive cause that is some node's only blocker, or else the cause that blocks the most of these nodes."""
    for cause in _DECISIVE:
        if any(set(obstacles) == {cause} for obstacles in closest):
            return cause
    # Every cordoned node here has another blocker too, so that one is the cause.
    votes: Counter[Cause] = Counter()
    for obstacles, names in closest.items():
        votes[next(cause for cause in _causes(obstacles) if cause is not Cause.CORDONED)] += len(names)
    return max(votes, key=lambda cause: (votes[cause], cause is Cause.NODE_UNHEALTHY, cause))


def _causes(obstacles: tuple[Obstacle, ...]) -> list[Cause]:
    return list(
        dict.fromkeys(
            _NODE_CAUSE[obstacle] if isinstance(obstacle, PermanentBlocker) else obstacle for obstacle in obstacles
        )
    )


def _without(groups: NodesByBlocker, obstacle: Obstacle) -> NodesByBlocker:
    return {obstacles: names for obstacles, names in groups.items() if obstacle not in obstacles}


def _with_fewest_causes(groups: NodesByBlocker) -> NodesByBlocker:
    least = min((len(_causes(obstacles)) for obstacles in groups), default=0)
    return {obstacles: names for obstacles, names in groups.items() if len(_causes(obstacles)) == least}
