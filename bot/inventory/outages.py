"""Nodes that have stopped answering, gathered into outages, and zones that are down."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from bot.inventory.clouds import common_pool, nodes_of
from bot.inventory.nodes import is_joining
from bot.inventory.stranded import is_silent, silent_nodes
from bot.model.diagnosis import Root
from bot.model.kinds import Kind
from bot.model.node import ZONE, NodeInfo
from bot.model.snapshot import Snapshot
from bot.model.words import capital, count, listed

TOGETHER = timedelta(minutes=2)  # nodes of different zones that stop within this time share a cause
ONE_WAVE = timedelta(minutes=30)
_MAX_NAMED = 2


class DeadNode(Struct, frozen=True):
    since: datetime
    root: Root  # of its outage


def dead_nodes(snapshot: Snapshot) -> Mapping[str, DeadNode]:
    """By name. The dead nodes of one zone are one outage, and so are zones that lost nodes at the same time."""
    return snapshot.derived(_dead_nodes)


def _dead_nodes(snapshot: Snapshot) -> dict[str, DeadNode]:
    silent = silent_nodes(snapshot)
    deaths = sorted((_silent_since(info, snapshot), info.labels.get(ZONE, ""), info.name) for info in silent)
    # An outage is keyed by the zone that lost a node first, so that later deaths do not change its key.
    zones = list(dict.fromkeys(zone for _, zone, _ in deaths))
    first = {zone: zone for zone in zones}
    for (earlier, one, _), (later, other, _) in pairwise(deaths):
        if later - earlier <= TOGETHER and first[one] != first[other]:
            kept, joined = sorted((first[one], first[other]), key=zones.index)
            first = {zone: kept if of == joined else of for zone, of in first.items()}
    outages: dict[str, dict[str, datetime]] = defaultdict(dict)
    for since, zone, name in deaths:
        outages[first[zone]][name] = since
    roots = {zone: _root(zone, times, snapshot) for zone, times in outages.items()}
    return {name: DeadNode(since, roots[first[zone]]) for since, zone, name in deaths}


def _silent_since(info: NodeInfo, snapshot: Snapshot) -> datetime:
    ready = info.node.status.condition("Ready")
    return (ready and ready.last_transition_time) or info.node.metadata.creation_timestamp or snapshot.now


def _root(zone: str, deaths: Mapping[str, datetime], snapshot: Snapshot) -> Root:
    """`deaths` are oldest first. The root dates from the latest wave: a node that died last week does not age it."""
    times = list(deaths.values())
    since = max((later for earlier, later in pairwise(times) if later - earlier > ONE_WAVE), default=times[0])
    title = _title([snapshot.nodes[name] for name in sorted(deaths)], snapshot)
    return Root(f"dead:{zone}", title, f"{count(len(deaths), 'node')} unreachable", since, len(deaths))


def _title(nodes: list[NodeInfo], snapshot: Snapshot) -> str:
    zones = sorted({node.labels.get(ZONE, "") for node in nodes})
    names = [zone for zone in zones if zone in down_zones(snapshot)]
    if not names and len(nodes) <= _MAX_NAMED:
        names = [node.name for node in nodes]
    if names:
        return f"{listed(names)} {'is' if len(names) == 1 else 'are'} down"
    if pool := common_pool(nodes):
        whole = len(nodes_of(pool, snapshot)) == len(nodes)
        return f"{capital(str(pool))} is down" if whole else f"Nodes of {pool} are down"
    return f"Nodes in {zones[0]} are down" if len(zones) == 1 and zones[0] else "Nodes are down"


def down_zones(snapshot: Snapshot) -> Mapping[str, int]:
    """The zones of two or more nodes in which none is Ready, while another zone has some; with their sizes."""
    return snapshot.derived(_down_zones)


def _down_zones(snapshot: Snapshot) -> dict[str, int]:
    if all(info.node.status.holds("Ready") for info in snapshot.tainted_or_cordoned):
        return {}  # Kubernetes taints every node that is not Ready
    nodes: Counter[str] = Counter()
    up = set()
    for info in snapshot.nodes.values() if Kind.NODE not in snapshot.gaps else ():
        if zone := info.labels.get(ZONE):
            nodes[zone] += 1
            if zone not in up and (info.node.status.holds("Ready") or _is_coming_up(info, snapshot)):
                up.add(zone)
    return {zone: number for zone, number in nodes.items() if number > 1 and up and zone not in up}


def _is_coming_up(info: NodeInfo, snapshot: Snapshot) -> bool:
    return is_joining(info.node, snapshot.now) and not is_silent(info.node)
