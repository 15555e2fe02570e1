"""Which nodes of a snapshot pass a pod's node-local filters. Every run on that snapshot shares the answer."""

from itertools import compress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.model.containers import NO_RESOURCES
from bot.model.pod import Pod, PodSpec
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot
from bot.scheduling.node_columns import columns_of
from bot.scheduling.plugins import node_resources_fit
from bot.scheduling.plugins.node_affinity import named_nodes
from bot.scheduling.profile import NODE_LOCAL_PLUGINS
from bot.simulation.budget import Budget


class Replayed(Struct, frozen=True):
    """What a replay shows of the node-local filters. It answers for its pod, and for one with other requests."""

    pod: Pod
    feasible: list[str]
    short_of_room: list[str]  # the nodes whose node-local blockers are all `Insufficient`


class _LatestReplay:
    """Only one is kept, since a replay of thousands of nodes is large and a snapshot can serve hundreds of cards."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.replayed: Replayed | None = None


def remember_replay(replayed: Replayed, snapshot: Snapshot) -> None:
    """Lets `feasible_nodes` take its answers from a replay that has been made anyway."""
    snapshot.derived(_LatestReplay).replayed = replayed


def feasible_nodes(pod: Pod, snapshot: Snapshot, budget: Budget) -> list[str]:
    """By name."""
    key, named = msgspec.json.encode(_local_part(pod.spec)), named_nodes(pod.spec)
    budget.spend_once(key, len(snapshot.nodes if named is None else named) // 2)
    return snapshot.derived(_feasible, pod, key=key)


def _local_part(spec: PodSpec) -> PodSpec:
    return replace(spec, volumes=(), topology_spread_constraints=())


def _without_resources(spec: PodSpec) -> PodSpec:
    containers, init_containers = (
        tuple(replace(container, resources=NO_RESOURCES) for container in each)
        for each in (spec.containers, spec.init_containers)
    )
    return replace(_local_part(spec), containers=containers, init_containers=init_containers, resources=None)


def _feasible(pod: Pod, snapshot: Snapshot) -> list[str]:
    replayed = snapshot.derived(_LatestReplay).replayed
    if replayed and _without_resources(replayed.pod.spec) == _without_resources(pod.spec):
        asked, before = (requests_of(each, snapshot.site.version) for each in (pod, replayed.pod))
        return replayed.feasible if asked == before else _with_room_for(pod, replayed, snapshot)
    return _check_every_node(pod, snapshot)


def _with_room_for(pod: Pod, replayed: Replayed, snapshot: Snapshot) -> list[str]:
    """Of the nodes where nothing but room was in the way, those where every outcome for resources is a pass."""
    names = {*replayed.feasible, *replayed.short_of_room}
    for outcomes in node_resources_fit.outcomes(pod, snapshot):
        names.difference_update(compress(columns_of(snapshot).names, outcomes))
    return sorted(names)


def _check_every_node(pod: Pod, snapshot: Snapshot) -> list[str]:
    nodes, named = snapshot.nodes, named_nodes(pod.spec)
    left = list(nodes.values()) if named is None else [nodes[name] for name in named if name in nodes]
    for plugin in sorted(NODE_LOCAL_PLUGINS, key=lambda each: each.only_tainted_or_cordoned):
        if check := plugin.prepare(pod, snapshot):
            everywhere = not plugin.only_tainted_or_cordoned
            left = [node for node in left if not ((everywhere or node.tainted_or_cordoned) and check(node))]
    return sorted(node.name for node in left)
