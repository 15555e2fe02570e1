"""How far the upgrade of a pool has come, and what it waits for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from bot.inventory.budgets import blocked_nodes
from bot.inventory.clouds import Pool, pool_of
from bot.inventory.nodes import is_daemon, is_dedicated, leaving_in_time
from bot.inventory.upgrade_waits import BudgetInTheWay, NewNodesNotReady, NoNewNode, NotEvicted, NotReplaced
from bot.model.autoscalers import NODE_POOL_LABEL
from bot.model.diagnosis import Root
from bot.model.evidence import Evidence
from bot.model.node import ZONE, NodeInfo
from bot.model.snapshot import Snapshot

STALLED_AFTER = timedelta(minutes=30)
NEW_POOL = timedelta(days=1)  # a pool made longer than this before the cordons is not their replacement
_VERSION = re.compile(r"v?[0-9]{1,4}(\.[0-9]{1,4}){1,2}")


class Upgrade(Struct, frozen=True):
    """The cordons of one pool. They are an upgrade only if it is `mixed`."""

    versions: tuple[tuple[str, int], ...]  # each kubelet version and its number of nodes, newest first
    nodes: int
    cordoned: int
    since: datetime | None  # the oldest cordon
    last_progress_at: datetime | None  # the last time a node was cordoned, or came up on the newest version
    idle: bool  # nothing has moved for STALLED_AFTER
    pool: Pool | None = None  # None for the nodes that are in no pool
    successor: Pool | None = None  # the new pool of a blue-green upgrade; its nodes are counted too
    waits_for: tuple[Evidence, ...] = ()  # only if idle
    old: tuple[str, ...] = ()  # the nodes that are still to be upgraded
    new: tuple[str, ...] = ()  # and those that have been

    @property
    def mixed(self) -> bool:
        """Whether the kubelet versions differ. If not, a cordon may have any reason, and is not called an upgrade."""
        return len(self.versions) > 1

    @property
    def stalled(self) -> bool:
        return self.mixed and self.idle


def cordon_root(pool: Pool | None) -> Root:
    """Keyed by the pool, so that it holds while an upgrade moves from node to node."""
    return Root(f"cordoned:{pool}", f"Nodes of {pool} are cordoned") if pool else Root("cordoned", "Nodes are cordoned")


def upgrades(snapshot: Snapshot) -> Mapping[str, Upgrade]:
    """One for each pool that has a cordoned node, by the key of its `cordon_root`."""
    return snapshot.derived(_upgrades)


def upgrade_around(node: NodeInfo, snapshot: Snapshot) -> Upgrade | None:
    return upgrades(snapshot).get(cordon_root(pool_of(node)).key)


def _upgrades(snapshot: Snapshot) -> dict[str, Upgrade]:
    cordoned = {pool_of(info): None for info in snapshot.tainted_or_cordoned if info.node.spec.unschedulable}
    pools: dict[Pool | None, list[NodeInfo]] = defaultdict(list)
    for info in snapshot.nodes.values() if cordoned else ():
        pools[pool_of(info)].append(info)
    return {cordon_root(pool).key: _upgrade(pool, pools, snapshot) for pool in cordoned}


def _upgrade(pool: Pool | None, pools: Mapping[Pool | None, list[NodeInfo]], snapshot: Snapshot) -> Upgrade:
    cordoned = sorted((info for info in pools[pool] if info.node.spec.unschedulable), key=lambda info: info.name)
    cordons = [info.node.cordoned_since for info in cordoned]
    since = min(filter(None, cordons), default=None)
    successor = _successor(cordoned, since, pools, snapshot) if since and len(cordoned) == len(pools[pool]) else None
    nodes = pools[pool] + (pools[successor] if successor else [])
    versions = _versions(nodes)
    if len(versions) > 1:
        new = [info for info in nodes if _version(info) == versions[0][0]]
    elif since and not (pool and pool.label == NODE_POOL_LABEL):  # Karpenter adds nodes all the time
        # A new image can have the same kubelet, and then only its age tells a new node.
        new = [info for info in nodes if (born := info.node.metadata.creation_timestamp) and born > since]
    else:
        new = []
    last = max(filter(None, (*cordons, *map(_up_since, new))), default=None)
    # A cordon of unknown age may have been made a moment ago.
    quiet = all(cordons) and last is not None and snapshot.now - last >= STALLED_AFTER
    idle = quiet and not any(leaving_in_time(info, snapshot.now) for info in cordoned)
    waits = tuple(_waits(cordoned, new, len(versions) > 1, snapshot)) if idle else ()
    done = {info.name for info in new}
    old = tuple(sorted(info.name for info in pools[pool] if info.name not in done))
    return Upgrade(
        versions, len(nodes), len(cordoned), since, last, idle, pool, successor, waits, old, tuple(sorted(done))
    )


def _successor(
    old: Sequence[NodeInfo], since: datetime, pools: Mapping[Pool | None, list[NodeInfo]], snapshot: Snapshot
) -> Pool | None:
    """For a pool that is wholly cordoned: a new one on a later version, which is open to the same pods."""

    def dedications(info: NodeInfo) -> set[str]:
        return {taint.key for taint in info.node.spec.taints if taint.filters and is_dedicated(taint, snapshot)}

    if len(versions := _versions(old)) != 1:
        return None
    for pool, nodes in pools.items():
        is_new = all((born := info.node.metadata.creation_timestamp) and born > since - NEW_POOL for info in nodes)
        later = is_new and all(_numbers(_version(info)) > _numbers(versions[0][0]) for info in nodes)
        if pool and later and dedications(nodes[0]) == dedications(old[0]):
            return pool
    return None


def _waits(cordoned: list[NodeInfo], new: list[NodeInfo], mixed: bool, snapshot: Snapshot) -> Iterator[Evidence]:
    blocked = blocked_nodes(snapshot)
    if held := [(info.name, each.hold.budget.ref) for info in cordoned for each in blocked.get(info.name, ())]:
        yield BudgetInTheWay(tuple(dict.fromkeys(ref for _, ref in held)), tuple(dict(held)))
    unready = [info for info in new if not info.node.status.holds("Ready")]
    covered = {info.labels.get(ZONE) for info in new}
    zones = sorted({zone for info in cordoned if (zone := info.labels.get(ZONE)) and zone not in covered})
    if unready:
        yield NewNodesNotReady(tuple(sorted(info.name for info in unready)))
    if mixed and zones:
        yield NoNewNode(tuple(zones))
    if not (held or unready or (mixed and zones)):
        empty = tuple(info.name for info in cordoned if all(map(is_daemon, info.pods)))
        yield NotReplaced(empty) if empty else NotEvicted(tuple(info.name for info in cordoned))


def _versions(nodes: Iterable[NodeInfo]) -> tuple[tuple[str, int], ...]:
    tally = Counter(filter(None, map(_version, nodes)))
    return tuple(sorted(tally.items(), key=lambda entry: (_numbers(entry[0]), entry[0]), reverse=True))


def _version(info: NodeInfo) -> str:
    """The kubelet version without the vendor's suffix, which varies within a release, as in v1.31.2-eks-94953ac."""
    found = _VERSION.match(info.node.status.node_info.kubelet_version)
    return found[0] if found else ""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.lstrip("v").split(".") if part]


def _up_since(info: NodeInfo) -> datetime | None:
    """When the node last came up. An in-place upgrade keeps the Node object, and shows only in its Ready condition."""
    ready = info.node.status.condition("Ready")
    times = (info.node.metadata.creation_timestamp, ready.last_transition_time if ready else None)
    return max(filter(None, times), default=None)
