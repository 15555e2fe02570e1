"""A node needs a free pod slot, and unreserved room for each resource that the pod requests. Emptier is better."""

from collections.abc import Container, Hashable, Iterator, Sequence
from typing import ClassVar

from bot.model.cause import Cause
from bot.model.evidence import Blocker
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.quantity import CPU, MEMORY, PODS, resource_name, rounded, with_unit
from bot.model.requests import assumed_requests, requests_of
from bot.model.snapshot import Snapshot
from bot.scheduling.devices.demand import served_resources
from bot.scheduling.framework import (
    MAX_SCORE,
    Blockers,
    Check,
    Outcomes,
    Plugin,
    Score,
    ScorePlugin,
    Trait,
    numbered,
)
from bot.scheduling.node_columns import columns_of


class NoSlot(Blocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.TOO_MANY_PODS
    used: int
    slots: int

    def describe(self) -> str:
        return f"{self.used} of {self.slots} pod slots used"


class Insufficient(Blocker, frozen=True):
    CAUSE: ClassVar[Cause] = Cause.INSUFFICIENT_RESOURCES
    resource: str
    wanted: int
    free: int
    allocatable: int

    @property
    def variant(self) -> Hashable:
        return type(self), self.resource

    def describe(self) -> str:
        return f"{with_unit(self.resource, self.wanted - self.free)} short"

    def detail(self) -> str:
        wanted, free, node_total = (
            rounded(self.resource, n) for n in (self.wanted, max(self.free, 0), self.allocatable)
        )
        return f"{self.describe()} (asks {wanted}; {free} of {node_total} free)"


class TooSmall(Insufficient, frozen=True):
    """The request would not fit even if the node were empty."""

    def describe(self) -> str:
        return f"too small: {with_unit(self.resource, self.allocatable)} allocatable"


class NoDevice(TooSmall, frozen=True):
    """The node has none of a resource, such as a GPU."""

    def describe(self) -> str:
        return f"has no {resource_name(self.resource)}"


def prepare(pod: Pod, snapshot: Snapshot) -> Check:
    wanted, served = _wanted(pod, snapshot), served_resources(snapshot)
    others = dict(wanted)
    cpu, memory = others.pop(CPU, 0), others.pop(MEMORY, 0)

    def check(node: NodeInfo) -> Blockers:
        allocatable = node.allocatable
        slots = allocatable.get(PODS, 0)
        found: Blockers = () if len(node.pods) < slots else (NoSlot(len(node.pods), slots),)
        if cpu <= node.free_cpu and memory <= node.free_memory and not others:
            return found
        for resource, value in wanted:
            node_total = allocatable.get(resource, 0)
            if value > (free := node_total - node.requested.get(resource, 0)):
                found += _shortage(resource, value, free, node_total, served)
        return found

    return check


def outcomes(pod: Pod, snapshot: Snapshot) -> Iterator[Outcomes]:
    """For pod slots and each resource, if any node lacks it."""
    columns, served = columns_of(snapshot), served_resources(snapshot)
    if any(full := [len(node.pods) >= node.allocatable.get(PODS, 0) for node in columns.nodes]):
        yield full
    for resource, value in _wanted(pod, snapshot):
        if value > min(spare := columns.free(resource), default=value):
            totals = columns.allocatable(resource)
            # Which variant of shortage it is depends only on the node's size.
            sizes = list(set(totals))
            by_size = dict(
                zip(sizes, numbered(_shortage(resource, value, 0, size, served) for size in sizes), strict=True)
            )
            yield [by_size[total] if value > free else 0 for free, total in zip(spare, totals, strict=True)]


def _wanted(pod: Pod, snapshot: Snapshot) -> list[tuple[str, int]]:
    asked = requests_of(pod, snapshot.site.version)
    in_order = sorted(asked, key=lambda resource: (resource != CPU, resource != MEMORY, resource))
    return [(resource, asked[resource]) for resource in in_order if asked[resource] > 0]


def _shortage(resource: str, value: int, free: int, node_total: int, served: Container[str]) -> Blockers:
    if value <= node_total:
        return (Insufficient(resource, value, free, node_total),)
    if node_total or resource in (CPU, MEMORY):
        return (TooSmall(resource, value, free, node_total),)
    return () if resource in served else (NoDevice(resource, value, free, node_total),)  # DynamicResources decides


def least_allocated(node: NodeInfo, cpu: int = 0, memory: int = 0) -> int:
    """The mean share of CPU and memory that would be free with this much more on the node."""
    all_cpu, all_memory = node.allocatable.get(CPU, 0), node.allocatable.get(MEMORY, 0)
    cpu, memory = node.free_cpu - cpu - node.assumed[0], node.free_memory - memory - node.assumed[1]
    total = (MAX_SCORE * cpu // all_cpu if cpu > 0 else 0) + (MAX_SCORE * memory // all_memory if memory > 0 else 0)
    return total // 2 if all_cpu and all_memory else total


def prepare_score(pod: Pod, snapshot: Snapshot) -> Score:
    asked, more = requests_of(pod, snapshot.site.version), assumed_requests(pod.spec) or (0, 0)
    cpu, memory = asked.get(CPU, 0) + more[0], asked.get(MEMORY, 0) + more[1]

    def score(nodes: Sequence[NodeInfo]) -> list[int]:
        return [least_allocated(node, cpu, memory) for node in nodes]

    return score


PLUGIN = Plugin(
    name="NodeResourcesFit",
    prepare=prepare,
    outcomes=outcomes,
    causes=dict.fromkeys(
        (Cause.TOO_MANY_PODS, Cause.INSUFFICIENT_RESOURCES), Trait.LIFTED_BY_PREEMPTION | Trait.LIFTED_BY_NEW_NODE
    ),
    node_local=True,
)
SCORE = ScorePlugin(name="NodeResourcesFit", weight=1, prepare=prepare_score)
