"""A cluster at one moment, and the builder that makes the next one from it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple, cast

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import replace

from bot.config import DrainMark
from bot.model.devices import HeldDevices, PoolId, ResourceClaim
from bot.model.events import Event, event_index_key
from bot.model.kinds import Kind
from bot.model.meta import Object
from bot.model.node import Node, NodeInfo
from bot.model.pod import Pod
from bot.model.requests import NEWEST, Version, same_reservation

T = TypeVar("T", bound=Object)
D = TypeVar("D")
Args = TypeVarTuple("Args")
Index = Mapping[str, Mapping[str, Object]]


class Gap(StrEnum):
    """Why a kind may be incomplete. An empty list of such a kind proves nothing."""

    FORBIDDEN = "forbidden"
    STALE = "stale"
    MISSING = "missing"  # a dump does not hold it
    UNREADABLE = "unreadable"  # some of its objects could not be decoded; the rest are there


class Site(Struct, frozen=True):
    """What is known of a cluster apart from its objects."""

    cluster: str = ""
    context: str = ""  # for the commands we print; empty unless one was configured or given
    version: Version = NEWEST
    drain_marks: tuple[DrainMark, ...] = ()
    kubeconfig: str | UnsetType = UNSET  # for those commands too, or they would reach another cluster; never stored

    def with_kubeconfig(self, path: str) -> "Site":
        return replace(self, kubeconfig=path or UNSET)


class Snapshot(Struct, frozen=True, dict=True):
    site: Site
    now: datetime
    gaps: Mapping[Kind, Gap] = field(default_factory=dict)
    # Kinds that the server does not offer (a CRD that is not installed), or that were not needed and so not read.
    absent: frozenset[Kind] = frozenset()
    objects: Mapping[Kind, Index] = field(default_factory=dict)
    nodes: Mapping[str, NodeInfo] = field(default_factory=dict)
    pending: Mapping[str, Pod] = field(default_factory=dict)  # by namespace/name
    orphaned_pods: Mapping[str, tuple[Pod, ...]] = field(default_factory=dict)  # by the node that they name and we lack
    # Kept up by the builder, as every replay asks. Only the keys, so that narrowing `pending` narrows these too.
    nominated_keys: Mapping[str, None] = field(default_factory=dict)
    held_devices: HeldDevices = field(default_factory=dict)
    seen_in: frozenset[tuple[Kind, str]] = frozenset()  # namespaces where a kind was read whole, in spite of its gap

    @cached_property
    def nominated(self) -> list[Pod]:
        return [self.pending[key] for key in self.nominated_keys if key in self.pending]

    @cached_property
    def tainted_or_cordoned(self) -> list[NodeInfo]:
        """Kubernetes taints each node that is not Ready, so these are the few that may be dead or draining."""
        return [node for node in self._notable_nodes if node.tainted_or_cordoned]

    @cached_property
    def nodes_in_change(self) -> list[NodeInfo]:
        """Those that are tainted or cordoned, or have a terminating pod."""
        return [node for node in self._notable_nodes if node.leaving or node.tainted_or_cordoned]

    @cached_property
    def nodes_with_anti_affinity(self) -> list[NodeInfo]:
        """Those with a pod that has a required anti-affinity."""
        return [node for node in self._notable_nodes if node.pods_with_required_anti_affinity]

    @cached_property
    def _notable_nodes(self) -> list[NodeInfo]:
        """One pass over the nodes serves those three."""
        nodes = self.nodes.values()
        return [n for n in nodes if n.tainted_or_cordoned or n.leaving or n.pods_with_required_anti_affinity]

    def derived(self, make: "Callable[[*Args, Snapshot], D]", *args: *Args, key: Hashable = None) -> D:
        """`make(*args, self)`, worked out once for these arguments, or once for `key` if that is given.

        The result must not hold on to the snapshot, or only the collector could free both.
        """
        entry = make, args if key is None else key
        found: D = self._derived.get(entry, _UNKNOWN)
        if found is _UNKNOWN:
            found = self._derived[entry] = make(*args, self)
        return found

    def memo(self, key: Hashable) -> dict[Any, Any]:
        """A table for results that the caller works out itself. It starts empty, and lasts as long as the snapshot."""
        return cast("dict[Any, Any]", self._derived.setdefault(key, {}))

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def age_of(self, subject: Object) -> timedelta:
        """Zero if it has no creation time."""
        return self.now - (subject.metadata.creation_timestamp or self.now)

    def pending_in(self, namespace: str) -> list[Pod]:
        """Of every namespace, if none is named. Callers share the list, and must not change it."""
        return self.derived(_pending_in, namespace)

    def sees(self, kind: Kind, namespace: str = "") -> bool:
        """Whether an object that is not here can be said not to exist, in that namespace or else in any."""
        return (kind not in self.gaps and kind not in self.absent) or (kind, namespace) in self.seen_in

    def get(self, type_: type[T], index_key: str, name: str) -> T | None:
        """`index_key` is the namespace, or "" for a kind that has none."""
        return self.objects_in(type_, index_key).get(name)

    def objects_in(self, type_: type[T], index_key: str = "") -> Mapping[str, T]:
        found: Mapping[str, Any] = self.objects.get(type_.KIND, _NOTHING).get(index_key, _NOTHING)
        return found

    def every(self, type_: type[T]) -> Iterator[T]:
        for bucket in self.objects.get(type_.KIND, {}).values():
            yield from cast("Iterable[T]", bucket.values())

    def events_of(self, subject: Object) -> list[Event]:
        """Newest first, and without those of an earlier object of the same name."""
        events = self.objects_in(Event, event_index_key(subject.KIND, subject.namespace, subject.name)).values()
        own = (event for event in events if not subject.uid or event.involved_object.uid in ("", subject.uid))
        return sorted(own, key=event_sort_key, reverse=True)

    def changed(self, put: Iterable[Object] = (), drop: Iterable[Object] = ()) -> "Snapshot":
        draft = SnapshotBuilder(self)
        for gone in drop:
            draft.drop(gone)
        for new in put:
            draft.put(new)
        return replace(draft.freeze(self.now, self.gaps, self.absent), seen_in=self.seen_in)


_NOTHING: dict[str, dict[str, Object]] = {}
_UNKNOWN = object()


def _pending_in(namespace: str, snapshot: Snapshot) -> list[Pod]:
    prefix = f"{namespace}/" if namespace else ""
    return [pod for key, pod in snapshot.pending.items() if key.startswith(prefix)]


def event_sort_key(event: Event) -> tuple[datetime, int, str]:
    """Times have a grain of one second, so the order of writing breaks ties."""
    version = event.metadata.resource_version
    return event.at, len(version), version


class SnapshotBuilder:
    """Edits a snapshot without touching it. Each table is copied on its first change after a freeze.

    That is done with `copy()`, since `dict()` inserts every key anew once any has been deleted.
    """

    def __init__(self, base: Snapshot) -> None:
        self.site = base.site
        self._objects = cast("dict[Kind, dict[str, dict[str, Object]]]", dict(base.objects))
        self._nodes = cast("dict[str, NodeInfo]", base.nodes)
        self._pending = cast("dict[str, Pod]", base.pending)
        self._orphaned_pods = cast("dict[str, tuple[Pod, ...]]", base.orphaned_pods)
        self._nominated = cast("dict[str, None]", base.nominated_keys)
        self.held_devices: dict[PoolId, Mapping[str, ResourceClaim]] = dict(base.held_devices)
        self._own: set[object] = set()

    def freeze(self, now: datetime, gaps: Mapping[Kind, Gap], absent: frozenset[Kind] = frozenset()) -> Snapshot:
        self._own.clear()
        tables = dict(self._objects), self._nodes, self._pending, self._orphaned_pods, self._nominated
        return Snapshot(self.site, now, gaps, absent, *tables, self.held_devices.copy())

    @property
    def nodes(self) -> Mapping[str, NodeInfo]:
        """A view that the next change may alter."""
        return self._nodes

    @property
    def pending(self) -> Mapping[str, Pod]:
        """A view that the next change may alter."""
        return self._pending

    @property
    def objects(self) -> Mapping[Kind, Index]:
        """A view that the next change may alter."""
        return self._objects

    def find(self, like: T) -> T | None:
        """The object that `put(like)` would replace."""
        bucket: Mapping[str, Any] = self._objects.get(like.KIND, _NOTHING).get(like.index_key, _NOTHING)
        return bucket.get(like.metadata.name)

    def index(self, kind: Kind) -> Index:
        """A view that the next change may alter."""
        return self._objects.get(kind, _NOTHING)

    def put(self, new: Object) -> Object | None:
        """Returns the object that it replaces."""
        bucket, name = self._bucket(new), new.metadata.name
        old, bucket[name] = bucket.get(name), new
        if isinstance(new, Pod):
            if not isinstance(old, Pod):
                self._bind(new)
            elif not self._swap(old, new):
                self._unbind(old)
                self._bind(new)
        elif isinstance(new, Node):
            self._put_node(new)
        elif isinstance(new, ResourceClaim):
            if isinstance(old, ResourceClaim):
                self._free_devices(old)
            self._hold_devices(new)
        return old

    def drop(self, gone: Object) -> None:
        old = self.find(gone)
        if old is None:
            return
        bucket = self._bucket(old)
        del bucket[old.name]
        if not bucket:
            del self._objects[old.KIND][old.index_key]
            self._own.discard((old.KIND, old.index_key))
        if isinstance(old, Pod):
            self._unbind(old)
        elif isinstance(old, Node):
            self._own_nodes()
            if pods := self._nodes.pop(old.name).pods:
                self._orphaned_pods[old.name] = pods
        elif isinstance(old, ResourceClaim):
            self._free_devices(old)

    def _hold_devices(self, claim: ResourceClaim) -> None:
        for each in claim.held:
            pool = each.driver, each.pool
            self.held_devices[pool] = {**self.held_devices.get(pool, {}), each.device: claim}

    def _free_devices(self, claim: ResourceClaim) -> None:
        """A list can bring a device's next holder before its last has been dropped."""
        for pool in {(each.driver, each.pool) for each in claim.held}:
            if left := {name: own for name, own in self.held_devices.pop(pool, {}).items() if own is not claim}:
                self.held_devices[pool] = left

    def _bucket(self, member: Object) -> dict[str, Object]:
        kind, key = member.KIND, member.index_key
        if (kind, key) not in self._own:
            if kind not in self._own:
                self._own.add(kind)
                self._objects[kind] = self._objects.get(kind, {}).copy()
            self._own.add((kind, key))
            self._objects[kind][key] = self._objects[kind].get(key, {}).copy()
        return self._objects[kind][key]

    def _own_nodes(self) -> None:
        if "nodes" not in self._own:
            self._own.add("nodes")
            self._nodes, self._orphaned_pods = self._nodes.copy(), self._orphaned_pods.copy()

    def _own_pending(self) -> dict[str, Pod]:
        if "pending" not in self._own:
            self._own.add("pending")
            self._pending, self._nominated = self._pending.copy(), self._nominated.copy()
        return self._pending

    def _put_node(self, node: Node) -> None:
        self._own_nodes()
        known = self._nodes.get(node.name)
        info = known.with_node(node) if known else NodeInfo.empty(node)
        for pod in self._orphaned_pods.pop(node.name, ()):
            info = info.with_pod(pod, self.site.version)
        self._nodes[node.name] = info

    def _swap(self, old: Pod, new: Pod) -> bool:
        """A shortcut for a change that keeps the node's sums, such as a pod turning Ready or terminating."""
        info = self._nodes.get(new.spec.node_name)
        if info is None or not same_reservation(old, new):
            return False
        self._own_nodes()
        self._nodes[info.name] = info.with_pod_swapped(old, new)
        return True

    def _bind(self, pod: Pod) -> None:
        if pod.pending:
            self._own_pending()[pod.key] = pod
            if pod.nominated:
                self._nominated[pod.key] = None
        if pod.holds_room:
            self._own_nodes()
            name = pod.spec.node_name
            if info := self._nodes.get(name):
                self._nodes[name] = info.with_pod(pod, self.site.version)
            else:
                self._orphaned_pods[name] = (*self._orphaned_pods.get(name, ()), pod)

    def _unbind(self, pod: Pod) -> None:
        if pod.pending:
            del self._own_pending()[pod.key]
            if pod.nominated:
                del self._nominated[pod.key]
        if pod.holds_room:
            self._own_nodes()
            name = pod.spec.node_name
            if info := self._nodes.get(name):
                self._nodes[name] = info.without_pod(pod, self.site.version)
            elif left := tuple(other for other in self._orphaned_pods.pop(name) if other is not pod):
                self._orphaned_pods[name] = left
