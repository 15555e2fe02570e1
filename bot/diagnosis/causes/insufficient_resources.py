"""The candidates are large enough, but other pods have reserved too much of them."""

from collections.abc import Iterator
from heapq import nsmallest

from msgspec import Struct

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Details
from bot.diagnosis.causes.candidates import AboutCandidates, candidates_of
from bot.diagnosis.causes.requests import origins, scarce_requests
from bot.diagnosis.causes.rule import CauseRule
from bot.diagnosis.new_nodes import a_new_node_helps
from bot.inventory.nodes import leaving_in_time
from bot.inventory.owners import workload_of
from bot.model.cause import Cause
from bot.model.diagnosis import Root
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Kind, Ref
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.pod_metrics import PodMetrics
from bot.model.quantity import CPU, MEMORY, amount, resource_name, rounded, with_unit
from bot.model.requests import requests_of
from bot.model.sentences import Text, joined, listed_texts, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.words import capital, listed
from bot.scheduling.replay import nominees
from bot.simulation.node_template import NodeTemplate

SHOWN_NODES = 3


class NodesFull(AboutCandidates, frozen=True):
    resources: tuple[str, ...]

    def describe(self) -> str:
        lacking = listed(map(resource_name, self.resources), joiner="or")
        return self.nodes.say(f"has too little {lacking} free", f"have too little {lacking} free")


class Fragmented(Evidence, frozen=True):
    resource: str
    total: int
    most: int

    def describe(self) -> str:
        total, most = with_unit(self.resource, self.total), with_unit(self.resource, self.most)
        return f"{total} is free in all, but at most {most} on one node."


class TakenByDaemonSets(Evidence, frozen=True):
    resource: str
    daemon_sets: tuple[Ref, ...]
    taken: int
    left: int

    def describe(self) -> Text:
        taken, left = with_unit(self.resource, self.taken), with_unit(self.resource, self.left)
        names = listed_texts(map(mention, self.daemon_sets))
        said = (
            "More nodes would not help: DaemonSets ({names}) take {taken} of each, so a new one has only {left} free."
        )
        return sentence(said, names=names, taken=taken, left=left)


class Reservation(Struct, frozen=True):
    pod: Ref
    reserved: int
    used: int | None
    terminating: bool


class LargestHolders(Evidence, frozen=True):
    resource: str
    holders: tuple[Reservation, ...]
    roomiest_node: str

    def describe(self) -> Text:
        holders = listed_texts(map(self._with_figures, self.holders))
        return sentence("Requests count, not usage. Most is reserved by {holders}.", holders=holders)

    def runbook_facts(self) -> Facts:
        return {"node": self.roomiest_node}

    def _with_figures(self, holder: Reservation) -> Text:
        notes = [with_unit(self.resource, holder.reserved)]
        notes += [] if holder.used is None else [f"uses {rounded(self.resource, holder.used)}"]
        notes += ["terminating"] if holder.terminating else []
        return joined((mention(holder.pod), f"({', '.join(notes)})"))


class StuckTerminating(Evidence, frozen=True):
    pods: tuple[Ref, ...]

    def describe(self) -> Text:
        pods = listed_texts(map(mention, self.pods))
        return sentence("Stuck terminating, and still holding room: {pods}.", pods=pods)


class RoomNominated(Evidence, frozen=True):
    pods: tuple[Ref, ...]

    def describe(self) -> Text:
        return sentence("Room there is promised to {pods}.", pods=listed_texts(map(mention, self.pods)))


def _headline(analysis: NodeAnalysis) -> Evidence:
    return NodesFull(candidates_of(analysis), tuple(analysis.scarce))


def _details(analysis: NodeAnalysis) -> Details:
    resource, nodes = analysis.scarce[0], analysis.roomiest(analysis.closest, SHOWN_NODES)
    origin = origins(analysis.pod, resource, nodes[0].allocatable.get(resource, 0), analysis.snapshot)
    more = (*_why_free_room_is_unusable(analysis, resource), *_holders(analysis, nodes, resource))
    return Details((scarce_requests(analysis), *origin), more)


def _why_free_room_is_unusable(analysis: NodeAnalysis, resource: str) -> Iterator[Evidence]:
    """Evidence that the free resources are split across nodes, or that DaemonSets leave too little on a new one."""
    spare = [free for free in map(analysis.spare.__getitem__, analysis.closest) if free > 0]
    total, most = sum(spare), max(spare, default=0)
    if total >= analysis.asked[resource] > most and analysis.snapshot.sees(Kind.POD):
        yield Fragmented(resource, total, most)
    snapshot = analysis.snapshot
    fresh = NodeTemplate(analysis.largest(resource).name).example(snapshot)
    # A pod that outranks a DaemonSet's can take its room on a new node.
    outranked = (pod for pod in fresh.pods if pod.spec.priority < analysis.pod.spec.priority)
    yielded = sum(requests_of(pod, snapshot.site.version).get(resource, 0) for pod in outranked)
    if fresh.free(resource) + yielded < analysis.asked[resource] and not a_new_node_helps(analysis):
        takers = (pod for pod in fresh.pods if requests_of(pod, snapshot.site.version).get(resource))
        names = tuple(workload_of(pod, snapshot) for pod in takers)
        yield TakenByDaemonSets(resource, names, fresh.requested.get(resource, 0), fresh.free(resource))


def _holders(analysis: NodeAnalysis, nodes: list[NodeInfo], resource: str) -> Iterator[Evidence]:
    """The pods that reserve the resource on these nodes: the largest, those stuck terminating, and those nominated."""
    snapshot = analysis.snapshot
    held = [(requests_of(pod, snapshot.site.version).get(resource, 0), pod) for node in nodes for pod in node.pods]
    if largest := nsmallest(3, (pair for pair in held if pair[0]), key=lambda pair: (-pair[0], pair[1].key)):
        holders = (
            Reservation(pod.ref, value, _usage(pod, resource, snapshot), pod.terminating) for value, pod in largest
        )
        yield LargestHolders(resource, tuple(holders), nodes[0].name)
    if stuck := [pod.ref for node in nodes for pod in node.leaving if pod not in leaving_in_time(node, snapshot.now)]:
        yield StuckTerminating(tuple(sorted(stuck)))
    nominated_by_node = nominees(snapshot.nominated, analysis.pod)
    if nominated := sorted(pod.ref for node in nodes for pod in nominated_by_node.get(node.name, ())):
        yield RoomNominated(tuple(nominated))


def _usage(pod: Pod, resource: str, snapshot: Snapshot) -> int | None:
    metrics = snapshot.get(PodMetrics, pod.namespace, pod.name)
    if not (metrics and metrics.containers and resource in (CPU, MEMORY)):
        return None
    return sum(amount(resource, container.usage.get(resource, 0)) for container in metrics.containers)


def full_pool(analysis: NodeAnalysis) -> Root:
    """The root cause under which workloads that wait for the same pool share an alert."""
    pool = analysis.pool
    return Root(f"full:{pool or ''}", f"{capital(str(pool or 'the cluster'))} is full")


RULE = CauseRule(Cause.INSUFFICIENT_RESOURCES, _headline, _details, full_pool)
