"""Nodes, and NodeInfo: a node together with the pods on it."""

from datetime import datetime
from functools import lru_cache
from typing import ClassVar

from msgspec import Struct, field
from msgspec.structs import replace

from bot.model.cause import CORDON_TAINT
from bot.model.containers import Port
from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Conditioned, Identity, Moment, Object
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.quantity import CPU, MEMORY, PODS, Amounts, Quantities, Quantity, amounts, check_quantities
from bot.model.requests import SIDECAR_PORTS_COUNT, Version, assumed_requests, requests_of

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
NO_PRIORITY = 2**31  # above that of any pod


class Owned(ApiStruct, frozen=True):
    """Marks a field in managedFields. It is always an empty object, so only its presence matters."""


class SpecFields(ApiStruct, frozen=True):
    unschedulable: Owned | None = field(default=None, name="f:unschedulable")


class Fields(ApiStruct, frozen=True):
    spec: SpecFields = field(default=SpecFields(), name="f:spec")


class Manager(ApiStruct, frozen=True):
    manager: str = ""
    time: Moment | None = None
    fields_v1: Fields = Fields()


class NodeMeta(Identity, frozen=True):
    annotations: dict[str, str] = field(default_factory=dict)  # all, as the config can name any as a drain mark
    managed_fields: tuple[Manager, ...] = ()


class NodeSpec(ApiStruct, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()
    provider_id: str = field(default="", name="providerID")
    pod_cidr: str = field(default="", name="podCIDR")


class System(ApiStruct, frozen=True):
    kubelet_version: str = ""
    container_runtime_version: str = ""


class Image(ApiStruct, frozen=True):
    names: tuple[str, ...] = ()
    size_bytes: int = 0


class NodeStatus(Conditioned, frozen=True):
    allocatable: Quantities = field(default_factory=dict)
    capacity: Quantities = field(default_factory=dict)
    node_info: System = System()
    declared_features: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()

    def __post_init__(self) -> None:
        check_quantities(self.allocatable, self.capacity)


class Node(Object, frozen=True):
    KIND: ClassVar[Kind] = Kind.NODE
    metadata: NodeMeta
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def cordon_managers(self) -> list[Manager]:
        """The managedFields entries that own spec.unschedulable, which show who cordoned the node."""
        return [entry for entry in self.metadata.managed_fields if entry.fields_v1.spec.unschedulable is not None]

    @property
    def cordoned_since(self) -> datetime | None:
        """When the node was cordoned, from the unschedulable taint or else from managedFields.

        The taint's time is exact. A manager's time moves with its later edits, so the cordon may be older than that.
        """
        times = [taint.time_added for taint in self.spec.taints if taint.key == CORDON_TAINT]
        times += [entry.time for entry in self.cordon_managers]
        return next(filter(None, times), None)


class NodeCopy(Node, frozen=True):
    """A node that a simulation adds. It has devices like those of its model, less those that DaemonSets take there."""

    like: str = ""
    devices_of_daemons: frozenset[tuple[str, str]] = frozenset()  # driver, device


@lru_cache(maxsize=1024)
def _parse_allocatable(*allocatable: tuple[str, Quantity]) -> Amounts:
    """Cached so that nodes of one size share one dict, which keeps a pass over thousands within the CPU cache."""
    return amounts(dict(allocatable))


class NodeInfo(Struct, frozen=True, gc=False):
    """A node with its pods and their summed requests. Immutable, because snapshots and simulations share it."""

    node: Node
    name: str
    labels: dict[str, str]
    allocatable: Amounts
    tainted_or_cordoned: bool  # few nodes are, so the taint and cordon filters skip the rest
    pods: tuple[Pod, ...] = ()
    requested: Amounts = field(default_factory=dict)
    ports: tuple[tuple[Port, Pod], ...] = ()
    # Subsets of `pods`, so that the filters that need only these do not scan every pod.
    pods_with_required_anti_affinity: tuple[Pod, ...] = ()
    pods_with_volumes: tuple[Pod, ...] = ()  # with PVCs or inline disks
    leaving: tuple[Pod, ...] = ()  # terminating
    assumed: tuple[int, int] = (0, 0)  # the sum of its pods' `assumed_requests`
    lowest_priority: int = NO_PRIORITY  # of its pods
    # Allocatable less requested. Looking these up in both dicts would cost most of a pass over the nodes.
    free_cpu: int = 0
    free_memory: int = 0

    @classmethod
    def empty(cls, node: Node) -> "NodeInfo":
        return cls(node, node.name, {}, {}, tainted_or_cordoned=False).with_node(node)

    def free(self, resource: str) -> int:
        used = len(self.pods) if resource == PODS else self.requested.get(resource, 0)
        return self.allocatable.get(resource, 0) - used

    def room_for(self, asked: Amounts) -> int:
        """How many more pods with these requests fit, counting only resources and pod slots."""
        by_resource = (self.free(resource) // value for resource, value in asked.items() if value)
        return min((self.free(PODS), *by_resource))

    def with_node(self, node: Node) -> "NodeInfo":
        allocatable = _parse_allocatable(*node.status.allocatable.items())
        return replace(
            self,
            node=node,
            labels=node.labels,
            allocatable=allocatable,
            tainted_or_cordoned=node.spec.unschedulable or bool(node.spec.taints),
            free_cpu=allocatable.get(CPU, 0) - self.requested.get(CPU, 0),
            free_memory=allocatable.get(MEMORY, 0) - self.requested.get(MEMORY, 0),
        )

    def with_pod(self, pod: Pod, version: Version) -> "NodeInfo":
        spec = pod.spec
        requested, asked = {**self.requested}, requests_of(pod, version)
        for resource, value in asked.items():
            requested[resource] = requested.get(resource, 0) + value
        ports = self.ports
        for port in spec.host_ports(sidecars=version >= SIDECAR_PORTS_COUNT):
            ports += ((port, pod),)
        pods_with_required_anti_affinity = (
            (*self.pods_with_required_anti_affinity, pod)
            if spec.required_anti_affinity
            else self.pods_with_required_anti_affinity
        )
        pods_with_volumes = (*self.pods_with_volumes, pod) if spec.scheduling_volumes else self.pods_with_volumes
        leaving = (*self.leaving, pod) if pod.terminating else self.leaving
        load = ((*self.pods, pod), requested, ports, pods_with_required_anti_affinity, pods_with_volumes, leaving)
        more, assumed, lowest = assumed_requests(spec), self.assumed, self.lowest_priority
        return NodeInfo(
            self.node,
            self.name,
            self.labels,
            self.allocatable,
            self.tainted_or_cordoned,
            *load,
            (assumed[0] + more[0], assumed[1] + more[1]) if more else assumed,
            lowest if lowest < spec.priority else spec.priority,
            self.free_cpu - asked.get(CPU, 0),
            self.free_memory - asked.get(MEMORY, 0),
        )

    def with_pod_swapped(self, old: Pod, new: Pod) -> "NodeInfo":
        """Replaces a pod with a newer version that reserves the same resources, so the sums are kept."""

        def swapped(pods: tuple[Pod, ...]) -> tuple[Pod, ...]:
            return pods and tuple([new if pod is old else pod for pod in pods])

        ports = self.ports and tuple((port, new if pod is old else pod) for port, pod in self.ports)
        leaving = tuple([pod for pod in self.leaving if pod is not old]) if old.terminating else self.leaving
        return replace(
            self,
            pods=swapped(self.pods),
            ports=ports,
            pods_with_required_anti_affinity=swapped(self.pods_with_required_anti_affinity),
            pods_with_volumes=swapped(self.pods_with_volumes),
            leaving=(*leaving, new) if new.terminating else leaving,
        )

    def without_pod(self, pod: Pod, version: Version) -> "NodeInfo":
        """`pod` is compared by identity, so it must be the same object that was added."""

        def others(pods: tuple[Pod, ...]) -> tuple[Pod, ...]:
            return pods and tuple([other for other in pods if other is not pod])

        requested, asked = dict(self.requested), requests_of(pod, version)
        for resource, value in asked.items():
            requested[resource] -= value
        ports = self.ports and tuple(held for held in self.ports if held[1] is not pod)
        left, less, assumed = others(self.pods), assumed_requests(pod.spec), self.assumed
        lowest = self.lowest_priority
        if pod.spec.priority == lowest and not (left and left[0].spec.priority == lowest):
            lowest = min([other.spec.priority for other in left], default=NO_PRIORITY)
        load = (
            left,
            requested,
            ports,
            others(self.pods_with_required_anti_affinity),
            others(self.pods_with_volumes),
            others(self.leaving),
            (assumed[0] - less[0], assumed[1] - less[1]) if less else assumed,
            lowest,
            self.free_cpu + asked.get(CPU, 0),
            self.free_memory + asked.get(MEMORY, 0),
        )
        return NodeInfo(self.node, self.name, self.labels, self.allocatable, self.tainted_or_cordoned, *load)
