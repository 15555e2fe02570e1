"""Lower the requests of another Deployment, which reserves much of a node that the pod could use."""

import math
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from bot.diagnosis.case import Case
from bot.diagnosis.causes.insufficient_resources import SHOWN_NODES
from bot.fixes import sizing
from bot.fixes.candidate import Candidate
from bot.fixes.edits import template_edit
from bot.fixes.sizing import Sizes
from bot.inventory.owners import manager_of, owner_of, pods_of, workload_of
from bot.model.cause import Cause
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.node import NodeInfo
from bot.model.pod import Pod, PodSpec
from bot.model.pod_metrics import PodMetrics
from bot.model.quantity import CPU, MEMORY, with_unit
from bot.model.requests import requests_of
from bot.model.workloads import Deployment

MAX_TRIED = 2
MAX_REPLICAS = 100  # rolling a larger one to make room for another workload is no quick fix


class _Neighbour(Struct, frozen=True):
    """What one Deployment has on one node."""

    owner: Deployment
    node: NodeInfo
    pods: list[Pod]
    reserved: int


def propose(case: Case) -> Iterator[Candidate]:
    analysis = case.analysis
    if not analysis or case.cause is not Cause.INSUFFICIENT_RESOURCES:
        return
    if case.workload.known is Kind.STATEFUL_SET and not case.owner:
        return  # replicas that have no pod yet could take the room that the neighbour needs back
    resource = analysis.scarce[0]
    if resource not in (CPU, MEMORY):
        return
    nodes = analysis.roomiest(analysis.closest, SHOWN_NODES)
    neighbours = [neighbour for node in nodes for neighbour in _neighbours(case, node, resource)]
    largest: dict[Ref, _Neighbour] = {}
    for neighbour in sorted(neighbours, key=lambda each: (-each.reserved, each.owner.ref)):
        largest.setdefault(neighbour.owner.ref, neighbour)
    for neighbour in list(largest.values())[:MAX_TRIED]:
        yield from _shrunk(case, neighbour, resource)


def _neighbours(case: Case, node: NodeInfo, resource: str) -> Iterator[_Neighbour]:
    snapshot = case.snapshot
    by_workload = defaultdict(list)
    for pod in sorted(node.pods, key=lambda pod: pod.metadata.name):
        if pod.namespace != "kube-system" and pod.spec.priority <= case.pod.spec.priority and not pod.terminating:
            by_workload[workload_of(pod, snapshot)].append(pod)
    for key, pods in by_workload.items():
        owner = owner_of(key, snapshot)
        if isinstance(owner, Deployment) and key != case.workload and owner.desired <= MAX_REPLICAS:
            reserved = sum(requests_of(pod, snapshot.site.version).get(resource, 0) for pod in pods)
            yield _Neighbour(owner, node, pods, reserved)


def _shrunk(case: Case, neighbour: _Neighbour, resource: str) -> Iterator[Candidate]:
    """Only as far as our pod needs, or else as far as lets the neighbour's new pod start beside its old one."""
    owner, node, pods = neighbour.owner, neighbour.node, neighbour.pods
    snapshot, written = case.snapshot, owner.spec.template.spec
    measured = snapshot.objects_in(PodMetrics, owner.namespace)
    usage = sizing.peak_usage(pods_of(owner.ref, snapshot) if measured else (), snapshot)
    used = with_unit(resource, sum(value for (_, each), value in usage.items() if each == resource))
    note = f"It uses {used} right now." if usage else "A stopgap: we do not know its usage."
    source = f" {manager} holds its source." if (manager := manager_of(owner)) else ""
    short = requests_of(case.pod, snapshot.site.version)[resource] - node.free(resource)
    enough = requests_of(pods[0], snapshot.site.version).get(resource, 0) - math.ceil(short / len(pods))
    for target in dict.fromkeys((enough, min(enough, node.free(resource)))):
        sizes = sizing.cut_to(pods[0], written, resource, target, snapshot)
        if sizes and _is_safe(pods[0], written, resource, sizes, usage):
            change = template_edit(owner, sizing.operations(written, sizes), sizing.shorthand(owner, sizes))
            action = f"Shrink {owner.namespace}/{owner.name} to {sizing.in_words(sizes)}"
            costs = f"{note} Ask its owners.{source}"
            yield Candidate(FixKind.SHRINK_NEIGHBOUR, action, (change,), costs)


def _is_safe(pod: Pod, written: PodSpec, resource: str, sizes: Sizes, usage: Sizes) -> bool:
    """Too little CPU slows a pod. Too little memory gets it evicted, and a limit that equals it shows a chosen size."""
    containers = {container.name: container for container in pod.spec.all_containers}
    needed = sizing.from_usage(pod, written, [resource], usage)
    for (name, _), size in sizes.items():
        asked = containers[name].request_of(resource)
        chosen = resource == MEMORY and containers[name].limit_of(resource) == asked
        blind_floor = asked // 2 if resource == CPU and not usage else asked
        if chosen or size < needed.get((name, resource), blind_floor):
            return False
    return True
