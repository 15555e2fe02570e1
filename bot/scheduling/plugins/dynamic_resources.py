"""A node must reach the devices of the pod's allocated claims, and have free devices for its other claims."""

from collections.abc import Iterator

import msgspec

from bot.model.cause import Cause
from bot.model.devices import Allocation
from bot.model.kinds import DEVICE_KINDS, Kind
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.devices.allocator import NodeAllocator, Requests, requests_in
from bot.scheduling.devices.blockers import (
    AllocatedElsewhere,
    ClaimUnusable,
    DeviceBlocker,
    SelectorFails,
    Undecided,
)
from bot.scheduling.devices.demand import Demand, PodClaim, demand_key, demand_of, uses_devices
from bot.scheduling.devices.node_devices import Fleet, NodeDevices
from bot.scheduling.framework import Blockers, Plugin, Trait
from bot.scheduling.indexes import base_of

_MAX_KEPT = 128  # bounds the memory where every workload wants other devices


class _Allocators:
    """For some requests, an allocator for each layout of devices."""

    def __init__(self, requests: Requests) -> None:
        self._requests, self.reads = requests, requests.reads()
        self._by_layout: dict[object, NodeAllocator] = {}

    def on(self, devices: NodeDevices) -> NodeAllocator:
        if (allocator := self._by_layout.get(layout := devices.layout(self.reads))) is None:
            allocator = self._by_layout[layout] = NodeAllocator(self._requests, devices)
        return allocator


class DeviceCheck:
    """It reads the snapshot's table of held devices at each call, so it stays right while a simulation allocates."""

    def __init__(self, demand: Demand, snapshot: Snapshot) -> None:
        self._demand, self._snapshot = demand, snapshot
        self._fleet = base_of(snapshot).derived(Fleet)
        self._resources = tuple(own.resource for own in demand.claims if own.resource)
        self._allocators: dict[tuple[str, ...], _Allocators] = {}
        self._everywhere: Blockers = ()
        if demand.unusable:
            self._everywhere = (ClaimUnusable(demand.unusable),)
        elif demand.unmodelled:
            self._everywhere = (Undecided(demand.unmodelled),)
        self._allocated = [
            AllocatedElsewhere(own.claim, nodes)
            for own in demand.claims
            if own.claim and own.allocation and (nodes := own.allocation.node_selector)
        ]

    def __call__(self, node: NodeInfo) -> Blockers:
        if self._everywhere:
            return self._everywhere
        for allocated in self._allocated:
            if not allocated.nodes.matches(node.labels, node.name):
                return (allocated,)
        devices = self._fleet.on(node.node)
        found = self._for(node).on(devices).choose(devices, self._snapshot.held_devices)
        return (found,) if isinstance(found, DeviceBlocker) else ()

    def reserve(self, node: NodeInfo) -> list[tuple[PodClaim, Allocation]]:
        """What each claim has once the pod is on this node, which must pass."""
        devices = self._fleet.on(node.node)
        allocator = self._for(node).on(devices)
        choice = allocator.choose(devices, self._snapshot.held_devices)
        new = {} if isinstance(choice, DeviceBlocker) else allocator.allocations(choice, devices)
        return [
            (own, has) for index, own in enumerate(self._demand.claims) if (has := own.allocation or new.get(index))
        ]

    def doubtful_nodes(self) -> Iterator[NodeInfo]:
        """Those on which a selector may fail, or we may be unable to tell."""
        snapshot = self._snapshot
        if self._everywhere:
            return
        allocators = self._without(())
        for nodes in snapshot.derived(_by_layout, allocators.reads):
            if not allocators.on(self._fleet.on(nodes[0].node)).always_decides:
                yield from nodes

    def _for(self, node: NodeInfo) -> _Allocators:
        return self._without(
            self._resources and tuple([each for each in self._resources if node.allocatable.get(each)])
        )

    def _without(self, by_plugin: tuple[str, ...]) -> _Allocators:
        """For the claims that are not allocated yet, but for these resources, which a device plugin serves."""
        if by_plugin not in self._allocators:
            claims = enumerate(self._demand.claims)
            wanted = [(index, own) for index, own in claims if not own.allocation and own.resource not in by_plugin]
            requests = requests_in(wanted, self._snapshot)
            shared: dict[Requests, _Allocators] = base_of(self._snapshot).memo("device allocators")
            if (allocators := shared.get(requests)) is None:
                if len(shared) >= _MAX_KEPT:
                    shared.clear()
                allocators = shared[requests] = _Allocators(requests)
            self._allocators[by_plugin] = allocators
        return self._allocators[by_plugin]


def _by_layout(reads: frozenset[str] | None, snapshot: Snapshot) -> list[list[NodeInfo]]:
    fleet, found = base_of(snapshot).derived(Fleet), dict[object, list[NodeInfo]]()
    for node in snapshot.nodes.values():
        found.setdefault(fleet.on(node.node).layout(reads), []).append(node)
    return list(found.values())


def prepare(pod: Pod, snapshot: Snapshot) -> DeviceCheck | None:
    if not uses_devices(pod, snapshot):
        return None
    demand = demand_of(pod, snapshot)
    return None if demand.unseen else DeviceCheck(demand, snapshot)


def obstacle_to_replay(pod: Pod, snapshot: Snapshot) -> Undecided | SelectorFails | None:
    """What makes the verdicts on single nodes unsafe to build on. A selector that fails ends the whole attempt."""
    spec = pod.spec
    key = demand_key(pod, snapshot), msgspec.json.encode((spec.node_selector, spec.node_affinity))
    return snapshot.derived(_obstacle, pod, key=key)


def _obstacle(pod: Pod, snapshot: Snapshot) -> Undecided | SelectorFails | None:
    failing, demand = None, demand_of(pod, snapshot)
    if demand.unmodelled and not demand.unusable:
        return Undecided(demand.unmodelled)
    if check := prepare(pod, snapshot):
        for node in check.doubtful_nodes():
            for blocker in check(node) if pod.spec.selects(node.labels, node.name) else ():
                if isinstance(blocker, Undecided):
                    return blocker
                if isinstance(blocker, SelectorFails):
                    failing = failing or blocker
    return failing


def _kinds(pod: Pod, snapshot: Snapshot) -> frozenset[Kind]:
    if not uses_devices(pod, snapshot):
        return frozenset()
    if any(named.resource_claim_template_name for named in pod.spec.resource_claims):
        return DEVICE_KINDS
    return DEVICE_KINDS - {Kind.RESOURCE_CLAIM_TEMPLATE}


PLUGIN = Plugin(name="DynamicResources", prepare=prepare, causes={Cause.DEVICE_CLAIM: Trait.NONE}, kinds=_kinds)
