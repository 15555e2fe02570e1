"""Small live reads that add to a snapshot. They are best effort: a failure raises nothing."""

import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec.structs import replace

from bot.cluster.api import Api, path_of
from bot.cluster.decoding import decode_page
from bot.cluster.errors import ApiError, Forbidden, NotFound
from bot.model.events import NODE_LEFT_REASONS
from bot.model.kinds import Kind
from bot.model.meta import Object
from bot.model.snapshot import Gap, Snapshot
from bot.model.workloads import WORKLOAD_TYPES

WORKLOAD_KINDS = tuple(type_.KIND for type_ in WORKLOAD_TYPES.values())
TIMEOUT_SECONDS = 3.0  # someone is waiting for the answer
SMALL_CLUSTER_NODES = 200
MAX_NAMESPACES = 8
MAX_OWNERS = 8

Query = tuple[Kind, str, str]  # kind, namespace, field selector


def with_uncached_objects(api: Api, snapshot: Snapshot, name: str, namespace: str) -> Snapshot:
    """Adds what a watch may not have delivered yet: objects of that name, Pending pods, and their owners."""
    found, gaps = _fetch_with_gaps(api, [*_by_name(name, namespace), (Kind.POD, namespace, "status.phase=Pending")])
    snapshot = replace(snapshot, gaps={**gaps, **snapshot.gaps})
    for _ in ("the pod's ReplicaSet", "its Deployment"):
        found = [each for each in found if not _already_has(snapshot, each)]
        snapshot = snapshot.changed(put=found)
        owners = {
            (Kind(owner.kind), each.namespace, f"metadata.name={owner.name}")
            for each in found
            if (owner := each.controller) and owner.known in WORKLOAD_KINDS
            if not snapshot.get(WORKLOAD_TYPES[owner.kind], each.namespace, owner.name)
        }
        found = _fetch(api, sorted(owners)[:MAX_OWNERS])
    return snapshot.changed(put=found)


def with_usage(api: Api, snapshot: Snapshot, namespaces: Iterable[str]) -> Snapshot:
    """Adds pod metrics from metrics-server: for all namespaces in a small cluster, otherwise for these."""
    wanted = sorted(set(namespaces))[:MAX_NAMESPACES]
    if wanted and len(snapshot.nodes) <= SMALL_CLUSTER_NODES:
        wanted = [""]
    found, gaps = _fetch_with_gaps(api, [(Kind.POD_METRICS, namespace, "") for namespace in wanted])
    if not (found or gaps):
        return snapshot
    return replace(
        snapshot.changed(put=found), gaps={**snapshot.gaps, **gaps}, absent=snapshot.absent - {Kind.POD_METRICS}
    )


def with_kinds(api: Api, snapshot: Snapshot, kinds: Collection[Kind]) -> Snapshot:
    """Adds every object of these kinds. A kind that is not installed counts as read, and has no object."""
    found, gaps = _fetch_with_gaps(api, [(kind, "", "") for kind in kinds])
    return replace(snapshot.changed(put=found), gaps={**snapshot.gaps, **gaps}, absent=snapshot.absent - set(kinds))


def with_preemptions(api: Api, snapshot: Snapshot) -> Snapshot:
    """Adds Preempted events. The scheduler records them on the victim, which may be in any namespace."""
    return snapshot.changed(put=_fetch(api, [(Kind.EVENT, "", "reason=Preempted")]))


def with_departures(api: Api, snapshot: Snapshot) -> Snapshot:
    """Adds the events of nodes that have left. Events of objects with no namespace go to `default`."""
    return snapshot.changed(put=_fetch(api, [(Kind.EVENT, "default", f"reason={each}") for each in NODE_LEFT_REASONS]))


def _by_name(name: str, namespace: str) -> list[Query]:
    valid = re.fullmatch("[-.a-z0-9]{1,253}", name)
    return [(kind, namespace, f"metadata.name={name}") for kind in (Kind.POD, *WORKLOAD_KINDS) if valid]


def _already_has(snapshot: Snapshot, found: Object) -> bool:
    """Compares UIDs too, because a StatefulSet's next pod has the name of the one that it replaces."""
    known = snapshot.get(type(found), found.index_key, found.name)
    return known is not None and known.uid == found.uid


def _fetch(api: Api, queries: Collection[Query]) -> list[Object]:
    return _fetch_with_gaps(api, queries)[0]


def _fetch_with_gaps(api: Api, queries: Collection[Query]) -> tuple[list[Object], dict[Kind, Gap]]:
    """What was found, and the kinds whose query failed."""
    gaps: dict[Kind, Gap] = {}

    def run(query: Query) -> list[Object]:
        kind, namespace, fields = query
        try:
            body = api.call("GET", path_of(kind, namespace), query={"fieldSelector": fields}, timeout=TIMEOUT_SECONDS)
            return decode_page(kind, body).objects
        except NotFound:
            pass
        except Forbidden:
            with suppress(ApiError):
                if api.is_installed(kind, kind.api_versions[0]):
                    gaps[kind] = Gap.FORBIDDEN
        except (ApiError, ValueError):
            gaps[kind] = Gap.STALE
        return []

    with ThreadPoolExecutor(8, "lookup") as pool:
        return [found for objects in pool.map(run, queries) for found in objects], gaps
