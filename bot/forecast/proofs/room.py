"""Proofs about room: a pod has a node wherever the others land, it has none, or all together ask for too much.

Give each pod a weight: its largest request, as a share of what a node has free on average. To close a node to a pod,
the others must take up its slack in some resource, and that takes at least a known weight: the node's price. If the
prices of the pod's nodes add up to more than all the pods weigh, one of those nodes stays open.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate, chain

import msgspec
from msgspec import Struct, field

from bot.forecast.proofs.conflicts import Conflicts
from bot.forecast.proofs.movers import Movers
from bot.forecast.scenario import Scenario
from bot.inventory.owners import owner_of, pods_of, revision_hash, workload_of
from bot.model.csi import Attachment, CsiNode
from bot.model.forecast import Drain, Loss, PoolUpgrade
from bot.model.kinds import Ref
from bot.model.node import NodeInfo
from bot.model.placement import Spread
from bot.model.pod import DEFAULT_SCHEDULER, Pod
from bot.model.quantity import PODS, Amounts
from bot.model.snapshot import Snapshot
from bot.scheduling.devices.demand import perhaps_served, uses_devices
from bot.scheduling.plugins import (
    node_affinity,
    node_unschedulable,
    taint_toleration,
    volume_binding,
    volume_restrictions,
    volume_zone,
)
from bot.scheduling.plugins.node_declared_features import required_features
from bot.scheduling.plugins.node_volume_limits import required_drivers
from bot.scheduling.pvcs import pvcs_of
from bot.scheduling.replay import Checks
from bot.simulation.budget import Budget
from bot.simulation.node_operations import CORDON, cordoned, is_movable, silenced
from bot.simulation.node_template import NodeTemplate
from bot.simulation.waiting_pods import Batch, waiting_batches

# For a pod whose claims are all bound, these read nothing that other pods change.
_STATIC = tuple(
    each.PLUGIN for each in (node_unschedulable, taint_toleration, node_affinity, volume_binding, volume_zone)
)
_VOLUMES = "attached volumes"
_NO_LIMIT = 1000
_MARGIN = 1e-6  # for rounding
_BITS = 3  # a request is first rounded up to this many, so that near ones share their prices


class Place(Struct, frozen=True):
    """A node that stays; or in an upgrade, an old node and its successor, of which one is open at any time."""

    nodes: tuple[NodeInfo, ...]
    free: Amounts  # with none of the pods that move


class SuitableNodes(Struct, frozen=True):
    """The nodes that suit a pod, whatever is on them."""

    places: list[Place]
    names: frozenset[str]  # of the places
    in_the_end: list[NodeInfo]  # all that it could be on afterwards
    includes_dead: bool


class Region(Struct, frozen=True):
    """Places among which a pod must find one."""

    places: list[Place]
    weight: float  # of all the pods that could land there


class Prices(Struct, frozen=True):
    region: Region
    each: list[float]
    total: float
    dearest: dict[str | None, list[float]] = field(default_factory=dict)

    def of_dearest(self, key: str | None, number: int) -> float:
        """Of that many domains of a topology key, or of that many places for None."""
        if key not in self.dearest:
            domains: dict[str | None, float] = defaultdict(float)
            for place, price in zip(self.region.places, self.each, strict=True):
                domains[place.nodes[0].labels.get(key) if key else place.nodes[0].name] += price
            domains.pop(None, None)
            self.dearest[key] = [0, *accumulate(sorted(domains.values(), reverse=True))]
        return self.dearest[key][min(number, len(self.dearest[key]) - 1)]


def is_covered(pod: Pod, snapshot: Snapshot) -> bool:
    """Whether these proofs know all the pod's rules."""
    spec = pod.spec
    if spec.node_name or spec.scheduling_gates or spec.scheduler_name != DEFAULT_SCHEDULER:
        return False
    if uses_devices(pod, snapshot) or perhaps_served(pod, snapshot):
        return False
    if spec.required_affinity or len(spec.hard_spreads) > 1 or spec.host_ports(sidecars=True):
        return False
    if spec.pod_group or required_features(pod, snapshot):
        return False
    if not spec.scheduling_volumes:
        return True
    if required_drivers(pod, snapshot):
        return False
    pvcs = pvcs_of(pod, snapshot)
    return not (pvcs.waiting or pvcs.unusable or pvcs.unseen or volume_restrictions.prepare(pod, snapshot))


class Room:
    def __init__(self, scenario: Scenario, movers: Sequence[Movers], budget: Budget) -> None:
        self._scenario, self._snapshot, self._budget, self._movers = scenario, scenario.snapshot, budget, movers
        operation, nodes, going = scenario.operation, scenario.snapshot.nodes, set(scenario.nodes)
        self._counts_volumes = any(each.pod.pvc_names for each in movers)
        self._staying = [node for name, node in nodes.items() if name not in going]
        self._places = [Place((node,), self._free(node, node.name)) for node in self._staying]
        close = silenced if isinstance(operation, Loss) else cordoned
        self._closed = [nodes[name].with_node(close(nodes[name].node)) for name in scenario.nodes]
        self._fresh: list[NodeInfo] = []
        self._absent = 0  # how many places have neither node for a while
        if isinstance(operation, PoolUpgrade):
            self._fresh = [NodeTemplate(model).example(self._snapshot) for model in scenario.models.values()]
            self._absent = int(not operation.surge)
            if not operation.like:
                self._places += map(self._renewed, map(nodes.__getitem__, scenario.nodes), self._fresh)
        self._usual = _mean_free(self._places)
        self._suitable: dict[bytes, SuitableNodes] = {}
        self._regions: dict[Hashable, list[Region]] = {}
        self._prices: dict[Hashable, list[Prices]] = {}
        self._weights: dict[bytes | None, float] = defaultdict(float)  # by the key of the pods' SuitableNodes
        competing = self._competing()
        for each in movers:
            self._weights[self._key_of(each.pod) if is_covered(each.pod, self._snapshot) else None] += self._weight(
                each
            )
        self._weights[None] += sum(map(self._weight, competing))
        self._conflicts = Conflicts([*movers, *competing], self._snapshot)

    def has_none_for(self, movers: Movers) -> bool:
        """Whether no node would take the pod, even if empty."""
        suitable, asked = self._suitable[self._key_of(movers.pod)], movers.asked.items()
        return not any(all(node.allocatable.get(r, 0) >= value for r, value in asked) for node in suitable.in_the_end)

    def is_sure_for(self, movers: Movers) -> bool:
        """Whether some node is open to the pod, wherever all the others are."""
        pod, key = movers.pod, self._key_of(movers.pod)
        if self._suitable[key].includes_dead:
            return False
        asked, conflicts = self._needs(movers), self._conflicts.of(pod)
        own = self._weight(movers) / movers.number

        def stays_open(prices: Prices) -> bool:
            for_free = sum(prices.of_dearest(each, number) for each, number in conflicts.items())
            for_free += prices.of_dearest(None, self._absent) if self._absent else 0
            return prices.total - for_free > max(prices.region.weight - own, 0) + _MARGIN

        rounded = {resource: _rounded_up(value) for resource, value in asked.items()}
        return any(all(map(stays_open, self._prices_for(pod, key, each))) for each in (rounded, asked))

    def falls_short_in_sum(self) -> bool:
        """Whether the pods ask for more of some resource than will be free. Preemption would only pass the harm on."""
        growing = {each.workload for each in self._movers}
        if any(each.template_hash or each.owner.ref not in growing for each in self._scenario.updates):
            return False  # old pods may give up their room
        asked, nodes = Counter[str](), (*self._staying, *self._fresh)
        for each in self._movers:
            asked.update({resource: value * each.number for resource, value in each.asked.items()})
            asked[PODS] += each.number
        slots = sum(node.free(PODS) for node in nodes)
        is_short = asked.pop(PODS, 0) > slots or any(
            value > sum(max(node.free(resource), 0) for node in nodes) for resource, value in asked.items()
        )
        return is_short and not (isinstance(self._scenario.operation, Drain) and self._may_return())

    def _may_return(self) -> bool:
        """Whether a pod that moves, or one that it could preempt, tolerates the cordon and may use a drained node."""
        moving = [each.pod for each in self._movers]
        highest = max(pod.spec.priority for pod in moving)
        near = (pod for node in self._staying if node.lowest_priority < highest for pod in node.pods)
        victims = (pod for pod in near if pod.spec.priority < highest and is_movable(pod))
        return any(pod.spec.tolerates(CORDON) for pod in chain(moving, victims))

    def _free(self, node: NodeInfo, like: str) -> dict[str, int]:
        requested = node.requested
        free = {resource: total - requested.get(resource, 0) for resource, total in node.allocatable.items()}
        free[PODS] = node.free(PODS)
        if self._counts_volumes:
            drivers = self._snapshot.get(CsiNode, "", like)
            limit = min(drivers.limits.values(), default=_NO_LIMIT) if drivers else _NO_LIMIT
            attached = len(self._snapshot.objects_in(Attachment, node.name))
            free[_VOLUMES] = limit - attached - sum(map(_volumes_of, node.pods_with_volumes))
        return free

    def _renewed(self, old: NodeInfo, fresh: NodeInfo) -> Place:
        emptied = NodeInfo.empty(old.node)
        for pod in old.pods:
            if not is_movable(pod):
                emptied = emptied.with_pod(pod, self._snapshot.site.version)
        before, after = self._free(emptied, old.name), self._free(fresh, old.name)
        return Place((old, fresh), {resource: min(value, after[resource]) for resource, value in before.items()})

    def _competing(self) -> list[Movers]:
        """The pods that wait already and could take some of the room, or hold it as nominees."""
        if not (batches := waiting_batches(self._snapshot)):
            return []
        rooms = [*(place.free for place in self._places), *(node.allocatable for node in self._fresh)]
        most = {resource: max(room.get(resource, 0) for room in rooms) for resource in self._usual}

        def takes_room(batch: Batch) -> bool:
            fits = all(value <= most.get(resource, 0) for resource, value in batch.requests.items())
            return fits or any(pod.nominated for pod in batch.pods)

        return [
            Movers(each.pods[0].ref, each.pods[0], len(each.pods) + self._behind(each.pods[0]), each.requests)
            for each in filter(takes_room, batches)
        ]

    def _behind(self, waiting: Pod) -> int:
        """How many more like it may come once it runs: a StatefulSet's later members, or the rest of a rollout."""
        workload = workload_of(waiting, self._snapshot)
        if not (owner := owner_of(workload, self._snapshot)):
            return 0
        alike = self._snapshot.derived(_pods_by_revision, workload)[revision_hash(waiting)]
        return max(owner.desired - alike, 0)

    def _needs(self, movers: Movers) -> dict[str, int]:
        volumes = _volumes_of(movers.pod) if self._counts_volumes else 0
        return {r: value for r, value in {**movers.asked, PODS: 1, _VOLUMES: volumes}.items() if value > 0}

    def _weight(self, movers: Movers) -> float:
        shares = (value / self._usual[r] for r, value in self._needs(movers).items() if r in self._usual)
        return movers.number * max(shares, default=0)

    def _key_of(self, pod: Pod) -> bytes:
        """The key of the pod's SuitableNodes, which are worked out on first use."""
        spec = pod.spec
        volumes = (
            [(v.spec.node_affinity, v.labels) for _, v in pvcs_of(pod, self._snapshot).bound] if spec.volumes else ()
        )
        key = msgspec.json.encode((spec.node_selector, spec.node_affinity, spec.tolerations, volumes))
        if key not in self._suitable:
            self._budget.spend(len(self._places) // 2)
            suits, is_loss = Checks(pod, self._snapshot, _STATIC).passes, isinstance(self._scenario.operation, Loss)
            places = [place for place in self._places if all(map(suits, place.nodes))]
            closed = [] if self._fresh else list(filter(suits, self._closed))
            staying = [place.nodes[0] for place in places if len(place.nodes) == 1]
            in_the_end = [*staying, *filter(suits, self._fresh), *(() if is_loss else closed)]
            names = frozenset(place.nodes[0].name for place in places)
            self._suitable[key] = SuitableNodes(places, names, in_the_end, is_loss and bool(closed))
        return key

    def _prices_for(self, pod: Pod, key: bytes, asked: Mapping[str, int]) -> list[Prices]:
        rule = next(iter(pod.spec.hard_spreads), None)
        shape = key, rule and (rule.topology_key, rule.node_affinity_policy, rule.node_taints_policy, rule.min_domains)
        if shape not in self._regions:
            places = self._suitable[key].places
            self._regions[shape] = list(map(self._region, self._by_domain(places, rule, pod) if rule else [places]))
        if (entry := (shape, *asked.items())) not in self._prices:
            self._prices[entry] = [self._priced(region, asked) for region in self._regions[shape]]
        return self._prices[entry]

    def _by_domain(self, places: list[Place], rule: Spread, pod: Pod) -> list[list[Place]]:
        """A spread always allows the domain with the fewest pods. That can be any, so each needs room."""
        spec, key = pod.spec, rule.topology_key
        self._budget.spend(len(self._places))

        def counts(node: NodeInfo) -> bool:
            if key not in node.labels or (
                rule.node_affinity_policy == "Honor" and not spec.selects(node.labels, node.name)
            ):
                return False
            return rule.node_taints_policy != "Honor" or all(
                spec.tolerates(t) for t in node.node.spec.taints if t.filters
            )

        old = [self._snapshot.nodes[name] for name in self._scenario.nodes] if self._fresh else []
        domains: dict[str, list[Place]] = {
            node.labels[key]: [] for node in (*self._staying, *self._closed, *self._fresh, *old) if counts(node)
        }
        for place in places:
            if (domain := place.nodes[0].labels.get(key)) in domains:
                domains[domain].append(place)
        is_plain = len(domains) >= (rule.min_domains or 1) and all(domains.values())
        return list(domains.values()) if is_plain else [[]]

    def _region(self, places: list[Place]) -> Region:
        self._budget.spend(1 + len(self._weights) * (1 + len(places) // 200))
        names = {place.nodes[0].name for place in places}
        # In an upgrade a pod starts out on a place, whether or not its successor could go there.
        near = (w for key, w in self._weights.items() if not key or self._fresh or names & self._suitable[key].names)
        return Region(places, sum(near))

    def _priced(self, region: Region, asked: Mapping[str, int]) -> Prices:
        self._budget.spend(1 + len(region.places) // 2)
        needs = [(resource, value - 1, self._usual.get(resource, 1)) for resource, value in asked.items()]
        slack = [[(p.free.get(r, 0) - less) / usual for p in region.places] for r, less, usual in needs]
        each = [least if least > 0 else 0 for least in map(min, zip(*slack, strict=True))]
        return Prices(region, each, sum(each))


def _pods_by_revision(workload: Ref, snapshot: Snapshot) -> Counter[str]:
    return Counter(revision_hash(pod) for pod in pods_of(workload, snapshot) if not (pod.finished or pod.terminating))


def _mean_free(places: Sequence[Place]) -> dict[str, float]:
    """Of each resource, among the places that have some."""
    resources = {resource for place in places for resource in place.free}
    amounts = {r: [value for place in places if (value := place.free.get(r, 0)) > 0] for r in resources}
    return {resource: sum(values) / len(values) for resource, values in amounts.items() if values}


def _volumes_of(pod: Pod) -> int:
    return len(pod.spec.scheduling_volumes)


def _rounded_up(value: int) -> int:
    dropped = max(value.bit_length() - _BITS, 0)
    return -(-value >> dropped) << dropped
