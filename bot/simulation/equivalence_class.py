"""Pods that wait together, and what is known of the nodes for them."""

from msgspec import Struct
from msgspec.structs import replace

from bot.model.pod import Pod, PodSpec
from bot.model.quantity import Amounts
from bot.model.snapshot import Snapshot
from bot.scheduling.devices.demand import requests_of_any_node, uses_devices
from bot.scheduling.indexes import PodTopic
from bot.scheduling.profile import NODE_LOCAL_PLUGINS
from bot.scheduling.replay import Checks
from bot.scheduling.scores import Scores
from bot.simulation.node_sets import NodeSet


class Traits(Struct, frozen=True):
    """What the runs on one snapshot can share of a class."""

    spec: PodSpec  # with only the volumes that a filter reads, as any volume slows a search
    local: Checks  # the node-local filters, which keep no state
    requests: Amounts
    uses_devices: bool


def traits_of(pod: Pod, snapshot: Snapshot) -> Traits:
    spec, local = replace(pod.spec, volumes=pod.spec.scheduling_volumes), Checks(pod, snapshot, NODE_LOCAL_PLUGINS)
    return Traits(spec, local, requests_of_any_node(pod, snapshot), uses_devices(pod, snapshot))


class EquivalenceClass:
    def __init__(self, first: Pod, traits: Traits) -> None:
        self.example = Pod(first.metadata, traits.spec, first.status)
        self.local, self.requests, self.uses_devices = traits.local, traits.requests, traits.uses_devices
        self.pods: dict[str, Pod] = {}
        self.devices_replayable: bool | None = None  # until it is asked
        self.followed = False  # an actor asked about it
        self.competes = False  # its workload was waiting before the run, and nobody asked about it

        self.everywhere = False  # whether every node has been considered
        self.openings = 0  # how many of the run's openings it has considered
        self.nodes: NodeSet = 0  # those that may take it
        self.misses = 0  # how many of them have had no room, since they were last narrowed to those that have
        self.parked: NodeSet = 0  # those that fail a rule about other pods
        self.too_full: NodeSet = 0  # those where preemption frees too little room
        self.resisting: NodeSet = 0  # and those where it fails for another reason

        # Costly, so prepared only once some node has room.
        self.checks: Checks | None = None
        self.scores: Scores | None = None
        self.topics: list[PodTopic] = []  # of the pods that these count
        self.counts_many = False  # whether they count so many pods that preparing them takes long
        self.thresholds: list[object] = []  # of the checks, when the nodes were parked
        self.epoch = 0  # of the nodes and volumes, when it was last looked at

    def consider(self, nodes: NodeSet) -> None:
        self.nodes |= nodes
        if self.too_full or self.resisting:
            self.too_full &= ~nodes
            self.resisting &= ~nodes

    def unpark(self) -> None:
        self.nodes |= self.parked
        self.parked = self.resisting = 0
