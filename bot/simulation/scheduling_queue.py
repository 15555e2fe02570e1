"""The scheduling queue. Equivalent pods wait together, and are tried again only when something has changed for them.

Pods that were waiting before the run, and that nobody asked about, have been refused everywhere. So they are looked at
only when a node gains room, and only for that node, until one of them is placed and its spread opens other domains.
"""

from collections.abc import Iterator, Sequence
from random import Random

from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.scheduling.equivalence import equivalence_key, scoring_key
from bot.scheduling.replay import nominees
from bot.simulation.equivalence_class import EquivalenceClass, traits_of
from bot.simulation.node_sets import NodeSet, NodeSets
from bot.simulation.policy import Policy
from bot.simulation.state import ClusterState
from bot.simulation.waiting_pods import Batch, oldest_first, waiting_batches

FEW_CLASSES = 8  # for more, a pass over the nodes for each costs more than sets of nodes that all share
_FEW_OPENINGS = 32
_OVERLAPPING = 50  # bursts at a time; the controller manager has 5 workers for each kind of workload
Turn = tuple[EquivalenceClass, int]


class SchedulingQueue:
    def __init__(self, state: ClusterState, policy: Policy, sets: NodeSets, lot: Random) -> None:
        self._state, self._policy, self._sets, self._lot = state, policy, sets, lot
        self._classes: dict[bytes, EquivalenceClass] = {}
        self._class_of: dict[str, EquivalenceClass] = {}
        self._waiting: dict[EquivalenceClass, None] = {}  # those with pods
        self.active: dict[EquivalenceClass, None] = {}  # those for which something has changed
        self._keys: dict[tuple[int, int], tuple[Pod, bytes]] = {}  # by the identity of the pod's spec and labels
        self._asleep: list[Batch] | None = None
        self._competing: set[str] = set()  # UIDs of the owners of competing pods; their later pods compete too
        self._openings: list[str] = []  # a node for each time that one has gained room
        self._announced = 0  # how many of them have woken the queue
        self.opened: NodeSet = 0
        self.nominated = {pod.key: pod for pod in state.base.nominated}

    @property
    def in_bulk(self) -> bool:
        """Whether searches are narrowed by the shared sets of nodes."""
        return self._policy.choose is None or len(self._classes) > FEW_CLASSES

    @property
    def waiting(self) -> list[EquivalenceClass]:
        """The classes that still have pods, in the order of the queue."""
        return sorted(self._waiting, key=_turn)

    def nominees_ahead_of(self, pod: Pod) -> dict[str, list[Pod]]:
        return nominees(self.nominated.values(), pod) if self.nominated else {}

    def add(self, pods: Sequence[Pod], *, followed: bool) -> None:
        state = self._state
        keys: dict[str, bytes] = state.base.memo(("equivalence keys", self._policy.choose is None))
        state.budget.spend(1 + len(pods))
        pending = state.base.pending
        for pod in pods:
            # Keys are cached for the snapshot's own pods, which every run shares.
            original = pending.get(name := pod.key) is pod
            key = (original and keys.get(name)) or self._key_of(pod)
            if original:
                keys[name] = key
            if (group := self._classes.get(key)) is None:
                group = self._classes[key] = self._new_class(pod, key, followed)
                refusal = pod.unscheduled_condition if original and not pod.nominated else None
                # The scheduler has tried preemption too. Only a try of our own shows which pods were in the way.
                if refusal and refusal.reason == "Unschedulable" and (self._policy.choose or not followed):
                    group.resisting = self._sets.all
            group.followed |= followed
            group.pods[name], self._class_of[name] = pod, group
            self._waiting[group] = self.active[group] = None

    def remove(self, pod: Pod) -> None:
        if group := self._class_of.pop(key := pod.key, None):
            del group.pods[key]
            if not group.pods:
                del self._waiting[group]
                self.active.pop(group, None)

    def open(self, name: str) -> None:
        """The node has gained room, or has changed."""
        self._state.budget.spend(1)
        self._openings.append(name)
        self.opened |= self._sets.bit(name)

    def catch_up(self, group: EquivalenceClass) -> bool:
        """Has the class consider the nodes that have opened since its last search. Returns whether any has."""
        if (missed := len(self._openings) - group.openings) > _FEW_OPENINGS:
            group.consider(self.opened)
        elif missed:
            for name in self._openings[group.openings :]:
                group.consider(self._sets.bit(name))
        group.openings = len(self._openings)
        return missed > 0

    def wake(self, group: EquivalenceClass) -> None:
        if group.pods:
            self.active[group] = None

    def wake_all(self) -> None:
        self._state.budget.spend(len(self._waiting) // 4)
        self.active |= self._waiting

    def turns(self) -> list[Turn]:
        """The classes that are due, in order, each with how many of its pods go before the next turn."""
        if names := self._openings[self._announced :]:
            self._announced, nodes = len(self._openings), self._state.nodes
            self.wake_all()
            self._wake_sleepers([nodes[name] for name in set(names)])
        if (seed := self._policy.seed) is None:
            return [(group, len(group.pods)) for group in sorted(self.active, key=_turn)]
        # Controllers make their pods in bursts, which overlap or not.
        turns = [(group, len(group.pods)) for group in self.active]
        self._lot.shuffle(turns)
        if seed % 2 == 0 and len(turns) > 1:
            turns = list(self._overlapping(turns))
        self._state.budget.spend(len(turns) // 3)
        return sorted(turns, key=lambda turn: -turn[0].example.spec.priority)

    def _overlapping(self, bursts: Sequence[Turn]) -> Iterator[Turn]:
        for at in range(0, len(bursts), _OVERLAPPING):
            mixed = [(group, 1) for group, pods in bursts[at : at + _OVERLAPPING] for _ in range(pods)]
            self._lot.shuffle(mixed)
            yield from mixed

    def _new_class(self, pod: Pod, key: bytes, followed: bool) -> EquivalenceClass:
        base = self._state.base
        self._state.budget.spend(10)
        group = EquivalenceClass(pod, base.derived(traits_of, pod, key=key))
        owner = controller.uid if (controller := pod.controller) else ""
        if owner and not followed:
            self._competing.add(owner)
        group.competes = not followed or owner in self._competing
        return group

    def _key_of(self, pod: Pod) -> bytes:
        """New replicas share their spec and labels. Only a volume or a nomination reads their names."""
        alike = not (pod.spec.volumes or pod.status.nominated_node_name or pod.status.resource_claim_statuses)
        known = self._keys.get(identity := (id(pod.spec), id(pod.metadata.labels))) if alike else None
        if known and known[0].metadata.namespace == pod.metadata.namespace:
            return known[1]
        key = equivalence_key(pod, self._state.base) + (b"" if self._policy.choose else scoring_key(pod))
        if alike:
            self._keys[identity] = pod, key
        return key

    def _wake_sleepers(self, opened: Sequence[NodeInfo]) -> None:
        state = self._state
        if not (opened and self._policy.others_compete):
            return
        if self._asleep is None:
            state.budget.spend_once(waiting_batches, len(state.base.pending) // 2)
            self._asleep = waiting_batches(state.base)
        if not self._asleep:
            return
        state.budget.spend(len(self._asleep) // 3)
        resources = {resource for node in opened for resource in node.allocatable}
        free = {r: max(node.free(r) for node in opened) for r in resources}
        whole = {r: max(node.allocatable.get(r, 0) for node in opened) for r in resources}
        lowest, preempts = min(node.lowest_priority for node in opened), self._policy.preempts
        batches, self._asleep = self._asleep, []
        woken: list[Pod] = []
        for batch in batches:
            most = whole if preempts and batch.pods[0].spec.priority > lowest else free
            if all(value <= most.get(resource, 0) for resource, value in batch.requests.items() if value):
                woken += batch.pods
            else:
                self._asleep.append(batch)
        waiting = (pod for pod in woken if (key := pod.key) not in self._class_of and state.pending.get(key) is pod)
        self.add(oldest_first(waiting, state.base), followed=False)


def _turn(group: EquivalenceClass) -> tuple[int, bool]:
    return -group.example.spec.priority, not group.competes
