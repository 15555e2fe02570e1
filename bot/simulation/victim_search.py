"""Finds the pods that the scheduler would preempt for a pod that fits nowhere."""

from collections import defaultdict
from collections.abc import Mapping
from operator import attrgetter
from random import Random

from bot.model.disruption import DisruptionBudget
from bot.model.kinds import Kind, Ref
from bot.model.node import NO_PRIORITY, NodeInfo
from bot.model.pod import Pod
from bot.model.quantity import PODS, Amounts
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot
from bot.scheduling.indexes import PodTopic, placed_pods, pod_topics, selector_topics
from bot.scheduling.preemption import Victims, least_harmful, may_preempt, started, victims_on
from bot.simulation.equivalence_class import EquivalenceClass
from bot.simulation.node_sets import NodeSets
from bot.simulation.policy import Policy
from bot.simulation.prepared import PreparedPlugins
from bot.simulation.scheduling_queue import SchedulingQueue
from bot.simulation.state import ClusterState

# Up to this many nodes, the scheduler tries them all. Beyond, it takes a random sample, and we take a smaller one,
# from the nodes with the pods of lowest priority.
ALL_CANDIDATES, FEW_CANDIDATES = 100, 8


class VictimSearch:
    def __init__(
        self,
        state: ClusterState,
        policy: Policy,
        sets: NodeSets,
        queue: SchedulingQueue,
        plugins: PreparedPlugins,
        lot: Random,
    ) -> None:
        self._state, self._sets, self._queue, self._plugins, self._lot = state, sets, queue, plugins, lot
        self._lowest_placed = NO_PRIORITY
        self._allowed: dict[Ref, int] = {}  # by each budget, during one search
        # By the pod's key. Each seed is one order of the pods that started at about the same time.
        self._lateness = defaultdict[str, float](float if policy.seed is None else lot.random)

    def pod_placed(self, pod: Pod) -> None:
        self._lowest_placed = min(self._lowest_placed, pod.spec.priority)

    def choices(self, group: EquivalenceClass) -> list[Victims]:
        """The scheduler would take any one of these."""
        state, pod, plugins = self._state, group.example, self._plugins
        if pod.spec.priority <= min(self._lowest_placed, state.base.derived(_lowest_priority)):
            return []
        own = state.nodes.get(pod.status.nominated_node_name)
        if not (plugins.is_replayable(group) and may_preempt(pod, own, lambda: plugins.checks(group))):
            return []
        ahead, self._allowed = self._queue.nominees_ahead_of(pod), {}
        nodes = self._worth_trying(group)
        wanted = ALL_CANDIDATES if len(nodes) <= ALL_CANDIDATES else FEW_CANDIDATES
        found: list[Victims] = []
        for node in nodes:
            if len(found) >= wanted and not all(victims.violations for victims in found):
                break
            if not self._could_hold(node, pod, group.requests):
                group.too_full |= self._sets.bit(node.name)
                continue
            state.budget.spend(5 + 6 * len(node.pods))
            checks, nominees = plugins.checks(group), ahead.get(node.name, ())
            if victims := victims_on(node, pod, checks, nominees, self._budgets_of, self._start_of, state.base):
                found.append(victims)
            else:
                group.resisting |= self._sets.bit(node.name)
                group.thresholds = checks.thresholds()
        return least_harmful(found, self._start_of)

    def _start_of(self, pod: Pod) -> float:
        return started(pod, self._state.base.now, self._lateness[pod.key])

    def _worth_trying(self, group: EquivalenceClass) -> list[NodeInfo]:
        sets, priority = self._sets, group.example.spec.priority
        untried = (sets.all if group.everywhere else self._queue.opened) & ~(group.too_full | group.resisting)
        if not untried:
            return []
        untried &= sets.suiting(group.example)
        self._state.budget.spend(untried.bit_count() // 4)
        nodes = [node for node in sets.nodes_in(untried) if node.lowest_priority < priority]
        start = self._lot.randrange(len(nodes) or 1)
        return sorted(nodes[start:] + nodes[:start], key=lambda node: node.lowest_priority)

    def _could_hold(self, node: NodeInfo, pod: Pod, asked: Amounts) -> bool:
        """A quick test of whether the pods of lower priority hold enough room."""
        short = {r: value - node.free(r) for r, value in asked.items() if value and value > node.free(r)}
        if any(asked[resource] > node.allocatable.get(resource, 0) for resource in short):
            return False
        lower = [other for other in node.pods if other.spec.priority < pod.spec.priority]
        self._state.budget.spend(1 + len(lower) // 2)
        held = [requests_of(other, self._state.base.site.version) for other in lower]
        has_slot = len(node.pods) - len(lower) < node.allocatable.get(PODS, 0)
        return has_slot and all(sum(each.get(r, 0) for each in held) >= value for r, value in short.items())

    def _budgets_of(self, pod: Pod) -> Mapping[Ref, int]:
        """The scheduler ignores an empty selector, a pod with no labels, and one that has been evicted already."""
        self._state.consult_if_read(Kind.DISRUPTION_BUDGET)
        by_topic = self._state.base.derived(_budgets_by_topic, pod.namespace)
        near = (budget for topic in pod_topics(pod) for budget in by_topic.get(topic, ())) if by_topic else ()
        return {
            budget.ref: self._allowed_by(budget)
            for budget in near
            if pod.labels and budget.covers(pod) and pod.name not in budget.status.disrupted_pods
        }

    def _allowed_by(self, budget: DisruptionBudget) -> int:
        """Its status, moved by the Ready pods that it has gained or lost in the run."""
        if budget.ref not in self._allowed:
            state, status = self._state, budget.status
            gained = _healthy(budget, state.live) - state.base.derived(_healthy, budget, key=budget.ref)
            spare = status.disruptions_allowed or min(status.current_healthy - status.desired_healthy, 0)
            self._allowed[budget.ref] = max(spare + gained, 0)
        return self._allowed[budget.ref]


def _healthy(budget: DisruptionBudget, snapshot: Snapshot) -> int:
    selector = budget.spec.selector
    return sum(pod.ready for pod, _ in placed_pods(snapshot, budget.namespace, selector)) if selector else 0


def _budgets_by_topic(namespace: str, snapshot: Snapshot) -> dict[PodTopic, list[DisruptionBudget]]:
    found: dict[PodTopic, list[DisruptionBudget]] = {}
    for budget in snapshot.objects_in(DisruptionBudget, namespace).values():
        selector = budget.spec.selector
        for topic in selector_topics(namespace, selector) if selector and not selector.empty else ():
            found.setdefault(topic, []).append(budget)
    return found


def _lowest_priority(snapshot: Snapshot) -> int:
    return min(map(attrgetter("lowest_priority"), snapshot.nodes.values()), default=NO_PRIORITY)
