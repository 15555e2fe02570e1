"""Finds the node for a pod: filters nodes until enough fit, then lets the policy or the scores choose."""

from collections.abc import Mapping, Sequence
from random import Random

from bot.model.node import HOSTNAME, NodeInfo
from bot.model.pod import Pod, PodSpec
from bot.scheduling.framework import Blockers, DomainBlocker
from bot.scheduling.scores import MIN_NODES_TO_FIND, nodes_to_find
from bot.simulation.equivalence_class import EquivalenceClass
from bot.simulation.node_sets import NodeSet, NodeSets
from bot.simulation.policy import Policy
from bot.simulation.prepared import PreparedPlugins
from bot.simulation.scheduling_queue import SchedulingQueue
from bot.simulation.state import ClusterState

SAMPLE = 12  # like the scheduler, a policy chooses among the first nodes that fit, not among thousands
# Of the emptiest nodes. A pod's own preferences need more to choose from than the default spread does.
PLAIN_SAMPLE, CHOOSY_SAMPLE = 3, 6
_FEW_MISSES = 8
Nominees = Mapping[str, Sequence[Pod]]


class NodeSearch:
    def __init__(
        self,
        state: ClusterState,
        policy: Policy,
        sets: NodeSets,
        queue: SchedulingQueue,
        plugins: PreparedPlugins,
        lot: Random,
    ) -> None:
        self._state, self._policy, self._sets, self._queue, self._plugins = state, policy, sets, queue, plugins
        self._lot = lot
        # Each search resumes below the bit at which the last one ended, as the scheduler's does.
        self._cursor = lot.randrange(len(sets.names) + 1) if policy.seed is not None else len(sets.names)

    def consider_every_node(self, group: EquivalenceClass) -> None:
        if not group.everywhere:
            group.everywhere, sets = True, self._sets
            group.nodes |= sets.all if self._queue.in_bulk else sets.feasible_at_first(group.example)

    def fitting(self, group: EquivalenceClass) -> list[NodeInfo]:
        """The nodes to choose from. A nominee that fits on its own node has no other."""
        pod, queue = group.example, self._queue
        if group.followed:
            self.consider_every_node(group)
        reopened = queue.catch_up(group)
        self._plugins.refresh(group)
        if not self._plugins.is_replayable(group):
            return []
        ahead = queue.nominees_ahead_of(pod)
        own = self._state.nodes.get(pod.status.nominated_node_name)
        if own and not self._plugins.checks(group).blockers_beside(own, ahead.get(own.name, ())):
            return [own]
        if group.nodes and queue.in_bulk and (reopened or not group.checks or group.misses > _FEW_MISSES):
            self._narrow(group)
        found: list[NodeInfo] = []
        if self._policy.choose:
            self._filter(group, group.nodes, SAMPLE, ahead, found)
        elif wanted := self._emptiest_sample(pod.spec):
            for tier in self._sets.emptiest_first():
                if tier and (nodes := tier & group.nodes) and self._filter(group, nodes, wanted, ahead, found):
                    break
        else:
            self._filter(group, group.nodes, nodes_to_find(len(self._state.nodes)), ahead, found)
        if group.parked and group.checks:
            group.thresholds = group.checks.thresholds()
        return found

    def choose(self, group: EquivalenceClass, nodes: Sequence[NodeInfo]) -> NodeInfo:
        if len(nodes) == 1:
            return nodes[0]
        if self._policy.choose:
            return self._policy.choose(nodes)
        self._state.budget.spend(4 + len(nodes))
        return self._lot.choice(self._plugins.scores(group).best(nodes))

    def _narrow(self, group: EquivalenceClass) -> None:
        group.nodes, group.misses = group.nodes & self._sets.with_room_for(group.requests), 0
        if group.nodes:
            group.nodes &= self._sets.suiting(group.example)

    def _emptiest_sample(self, spec: PodSpec) -> int:
        """Where the scheduler itself scores only a sample, its winner is among the emptiest nodes, so a few will do.

        0 in a smaller cluster, and for a pod that is drawn to some nodes however full they are.
        """
        affinity = spec.affinity
        drawn = affinity.node_affinity.preferred or affinity.pod_affinity.preferred
        if drawn or len(self._state.nodes) <= MIN_NODES_TO_FIND:
            return 0
        spreads = spec.topology_spread_constraints
        choosy = affinity.pod_anti_affinity.preferred or (spreads and not all(each.hard for each in spreads))
        return CHOOSY_SAMPLE if choosy else PLAIN_SAMPLE

    def _filter(
        self, group: EquivalenceClass, nodes: NodeSet, wanted: int, ahead: Nominees, found: list[NodeInfo]
    ) -> bool:
        """Adds nodes to `found`, and returns whether it has enough. The class remembers those that fail."""
        infos, names, tried = self._state.nodes, self._sets.names, 0
        left = nodes & ((1 << self._cursor) - 1)
        later = nodes ^ left
        while len(found) < wanted:
            if not left:
                if not (left := later & group.nodes):
                    break
                later = 0
            self._cursor = left.bit_length() - 1
            bit, node, tried = 1 << self._cursor, infos[names[self._cursor]], tried + 1
            left ^= bit
            if not group.local.passes(node):
                group.nodes ^= bit  # until it gains room
                group.misses += 1
                continue
            checks, nominees = group.checks or self._plugins.checks(group), ahead.get(node.name)
            blockers = checks.blockers_beside(node, nominees) if nominees else checks.non_local_blockers(node)
            if blockers:
                closed = group.nodes & (bit if nominees else bit | self._closed_with(node, blockers))
                group.nodes, group.parked, left = group.nodes ^ closed, group.parked | closed, left & ~closed
            else:
                found.append(node)
        self._state.budget.spend(
            tried * (8 if group.example.spec.volumes else 3 if group.uses_devices else 1) + tried // 2
        )
        return len(found) >= wanted

    def _closed_with(self, node: NodeInfo, blockers: Blockers) -> NodeSet:
        """The nodes that must fail for the same reason."""
        for blocker in blockers:
            if isinstance(blocker, DomainBlocker) and blocker.topology_key != HOSTNAME:
                return self._sets.in_domain_of(node, blocker.topology_key)
        return 0
