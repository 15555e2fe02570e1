"""The scheduling cycle: take the next pod from the queue, find it a node or preempt for it, and bind it."""

from collections.abc import Callable, Sequence
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from bot.model.meta import Condition
from bot.model.node import NodeInfo
from bot.model.pod import Pod, PodStatus
from bot.model.storage import Volume
from bot.scheduling.devices.demand import uses_devices
from bot.scheduling.plugins.volume_binding import Binder
from bot.scheduling.pvcs import pvcs_of
from bot.scheduling.static_volumes import bound_together
from bot.simulation.device_claims import DeviceClaims
from bot.simulation.equivalence_class import EquivalenceClass
from bot.simulation.node_search import NodeSearch
from bot.simulation.node_sets import NodeSets
from bot.simulation.policy import Policy
from bot.simulation.prepared import PreparedPlugins
from bot.simulation.scheduling_queue import SchedulingQueue
from bot.simulation.state import ClusterState
from bot.simulation.victim_search import VictimSearch

_SCHEDULED = Condition("PodScheduled", "True")
READY = PodStatus((_SCHEDULED, Condition("Ready", "True")), phase="Running")
NOT_READY = PodStatus((_SCHEDULED, Condition("Ready", "False")), phase="Running")


class Preemption(Struct, frozen=True):
    victim: Pod  # as it was on its node
    preemptor: Pod


class Scheduler:
    """An observer of the state. `will_be_ready` is asked just before a pod is bound, and `delete` removes a victim."""

    def __init__(
        self, state: ClusterState, policy: Policy, will_be_ready: Callable[[Pod], bool], delete: Callable[[Pod], None]
    ) -> None:
        self._state, self._policy, self._will_be_ready, self._delete = state, policy, will_be_ready, delete
        self._lot = lot = Random(policy.seed or 0)
        self._sets = sets = NodeSets(state, zones_in_turn=policy.choose is None)
        self._plugins = plugins = PreparedPlugins(state)
        self._queue = queue = SchedulingQueue(state, policy, sets, lot)
        self._nodes = NodeSearch(state, policy, sets, queue, plugins, lot)
        self._victims = VictimSearch(state, policy, sets, queue, plugins, lot)
        self._claims = DeviceClaims(state)
        self._vacated: set[tuple[str, str]] = set()  # the domains that a deleted pod's anti-affinity had closed
        self.had_choice = False  # whether another policy could have placed pods differently
        self.may_lag: set[str] = set()  # pods that the scheduler may leave for 5 min, as nothing wakes it for them
        self.awaiting_driver: set[str] = set()  # pods that get their node only once a volume has been made
        self.preemptions: list[Preemption] = []

    @property
    def unschedulable(self) -> list[EquivalenceClass]:
        """The classes that still have pods, in the order of the queue."""
        return self._queue.waiting

    def enqueue(self, pods: Sequence[Pod], *, followed: bool) -> None:
        self._queue.add(pods, followed=followed)

    def schedule(self) -> bool:
        """One pass over the pods for which something has changed. Returns whether it placed or preempted any."""
        turns, active = self._queue.turns(), self._queue.active
        self.had_choice |= len(active) > 1
        moved, preempted, last = False, len(self.preemptions), None
        for group, pods in turns:
            if last and moved and self._must_pause(last, group, len(self.preemptions) > preempted):
                break
            for _ in range(pods):
                if group not in active:
                    break
                if self._schedule_one(group):
                    moved = True
                else:
                    active.pop(group, None)
            if not group.pods and not self._expects_more(group):
                self._plugins.forget(group)
            last = group
        return moved

    def would_fit(self, group: EquivalenceClass, node: NodeInfo) -> bool:
        """On a node that is not in the cluster yet."""
        self._state.budget.spend(2)
        plugins = self._plugins
        plugins.refresh(group)
        return group.local.passes(node) and plugins.is_replayable(group) and plugins.checks(group).passes(node)

    def pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        queue, nodes = self._queue, self._state.nodes
        if old and (new is None or new.finished) and self._claims.release(old):
            self._plugins.claims_changed()
            queue.wake_all()
        if old and not old.spec.node_name:
            queue.remove(old)
            if queue.nominated and old.key in queue.nominated:
                del queue.nominated[old.key]
                held = old.status.nominated_node_name
                if held in nodes and not (new and new.spec.node_name == held):
                    queue.open(held)
        elif old and old.holds_room and (node := nodes.get(old.spec.node_name)):
            for term in old.spec.required_anti_affinity:
                self._vacated.add((term.topology_key, node.labels.get(term.topology_key, "")))
            self._count(old, node, -1)
            queue.open(node.name)
        if new and new.holds_room and (node := nodes.get(new.spec.node_name)):
            self._count(new, node, +1)
            self._victims.pod_placed(new)
        elif new and new.pending and not new.spec.node_name:
            if new.nominated:
                queue.nominated[new.key] = new
            queue.add([new], followed=True)

    def node_changed(self, node: NodeInfo, *, added: bool) -> None:
        self._sets.node_changed(node)
        self._plugins.node_changed(node, added=added)
        for pod in node.pods if added else ():  # they named it before it was there
            self._count(pod, node, +1)
        self._queue.open(node.name)

    def _must_pause(self, last: EquivalenceClass, group: EquivalenceClass, preempted: bool) -> bool:
        """Whether controllers get to make pods that would go before this class."""
        if preempted and group.example.spec.priority < last.example.spec.priority:
            return True
        # A competing StatefulSet may make its next pod while the others are backing off.
        return self._policy.seed is None and last.competes and not group.competes

    def _expects_more(self, group: EquivalenceClass) -> bool:
        """Whether keeping its plugins up to date is likely to cost less than preparing them again."""
        return group.followed and not group.example.spec.volumes and (group.counts_many or not self._queue.in_bulk)

    def _count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        self._sets.load_changed(node.name)
        for group in self._plugins.count(pod, node, step):
            self._queue.wake(group)

    def _schedule_one(self, group: EquivalenceClass) -> bool:
        pods = group.pods.values()
        pod = next(reversed(pods) if self._policy.newest_first else iter(pods))
        if fitting := self._nodes.fitting(group):
            self.had_choice |= len(fitting) > 1
            if self._vacated and not pod.spec.required_anti_affinity and all(map(self._was_closed, fitting)):
                self.may_lag.update(group.pods)
            self._bind(pod, self._nodes.choose(group, fitting))
        elif not (self._policy.preempts and self._preempt_for(pod, group)):
            return False
        if group.pods and not group.everywhere and group.example.spec.hard_spreads:
            self._nodes.consider_every_node(group)
        return True

    def _was_closed(self, node: NodeInfo) -> bool:
        return not self._vacated.isdisjoint(node.labels.items())

    def _preempt_for(self, pod: Pod, group: EquivalenceClass) -> bool:
        """Victims go at once. One that was terminating already may never go, so the pod is then only nominated."""
        if not (choices := self._victims.choices(group)):
            return False
        self.had_choice |= len(choices) > 1 or self._policy.seed is not None  # a seed also orders start times
        nodes = self._state.nodes
        by_node = {victims.node: victims.pods for victims in choices}
        tied = [nodes[name] for name in by_node]
        name = (self._policy.choose or self._lot.choice)(tied).name
        running = [victim for victim in by_node[name] if not victim.terminating]
        if not running and pod.status.nominated_node_name == name:
            return False
        for victim in running:
            self.preemptions.append(Preemption(victim, pod))
            self._delete(victim)
        for other in list(self._queue.nominated.values()):
            if other.status.nominated_node_name == name and other.spec.priority < pod.spec.priority:
                self._nominate(other, "")
        if len(running) < len(by_node[name]):
            self._nominate(pod, name)
        else:
            self._bind(pod, self._state.nodes[name])
        return True

    def _nominate(self, pod: Pod, node: str) -> None:
        self._state.put(replace(pod, status=replace(pod.status, nominated_node_name=node)))

    def _bind(self, pod: Pod, node: NodeInfo) -> None:
        status = READY if self._will_be_ready(pod) else NOT_READY
        if pod.spec.scheduling_volumes:
            self._reserve_volumes(pod, node)
        if uses_devices(pod, self._state.base) and self._claims.reserve(pod, node):
            self._plugins.claims_changed()
        self._state.put(Pod(pod.metadata, replace(pod.spec, node_name=node.name), status))

    def _reserve_volumes(self, pod: Pod, node: NodeInfo) -> None:
        state = self._state
        for pvc, volume in Binder(pvcs_of(pod, state.live), state.live).plan(node):
            if isinstance(volume, Volume):
                for bound in bound_together(pvc, volume):
                    state.put(bound)
            else:
                selected = replace(pvc.metadata.annotations, selected_node=node.name)
                state.put(replace(pvc, metadata=replace(pvc.metadata, annotations=selected)))
                self.awaiting_driver.add(pod.key)
            self._plugins.volumes_changed()
