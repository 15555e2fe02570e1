"""Keeps the plugins that are prepared for each class up to date. A pod that moves is told only to those it concerns."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from bot.model.node import NodeInfo
from bot.model.pod import DEFAULT_SCHEDULER, Pod
from bot.model.snapshot import Snapshot
from bot.model.storage import Volume
from bot.scheduling.devices.demand import demand_key
from bot.scheduling.framework import PodCounter
from bot.scheduling.indexes import PodTopic, pod_topics, term_topics
from bot.scheduling.profile import kinds_read
from bot.scheduling.pvcs import pvcs_of
from bot.scheduling.replay import Checks
from bot.scheduling.scores import Scores
from bot.simulation.device_claims import unmodelled_devices
from bot.simulation.equivalence_class import EquivalenceClass
from bot.simulation.state import ClusterState

_MANY_PODS = 100
_Classes = dict[PodTopic, dict[EquivalenceClass, None]]


class PreparedPlugins:
    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._counting: _Classes = defaultdict(dict)  # by the topics of the pods that they count
        self._selectable: _Classes = defaultdict(dict)  # by their own pods' topics
        self._epoch = self._nodes_changed = self._claims_changed = 0
        self._topics: dict[
            Hashable, tuple[Pod, tuple[list[PodTopic], list[PodTopic]]]
        ] = {}  # the pod keeps its ids taken

    def is_replayable(self, group: EquivalenceClass) -> bool:
        pod, spec = group.example, group.example.spec
        if spec.scheduling_gates or spec.scheduler_name != DEFAULT_SCHEDULER:
            return False
        if spec.pod_group:  # it may have to be placed with the rest of its group
            return False
        if group.uses_devices:
            if group.devices_replayable is None:
                base = self._state.base
                self._state.budget.spend_once(demand_key(pod, base), 100)
                group.devices_replayable = not unmodelled_devices(pod, base)
            if not group.devices_replayable:
                return False
        if not (spec.volumes and pod.pvc_names):
            return True
        pvcs = pvcs_of(pod, self._state.live)
        return not (pvcs.unusable or pvcs.unseen)

    def checks(self, group: EquivalenceClass) -> Checks:
        if group.checks is None:
            state, pod, snapshot = self._state, group.example, self._state.live
            group.checks = Checks(pod, snapshot, local=group.local)
            if state.base.gaps:
                state.consulted |= kinds_read(pod, snapshot)
            for topic in pod_topics(pod):
                self._selectable[topic][group] = None
            self._watch(group, group.checks.counters)
            volumes = len(snapshot.objects_in(Volume)) if pod.pvc_names and pvcs_of(pod, snapshot).waiting else 0
            state.budget.spend_once(_anti_affinity_pods, state.base.derived(_anti_affinity_pods) // 6)
            for rule in pod.spec.hard_spreads:
                state.budget.spend_once((rule.topology_key, pod.spec.tolerations), len(state.nodes) // 4)
            state.budget.spend(30 + volumes // 10)
        return group.checks

    def scores(self, group: EquivalenceClass) -> Scores:
        if group.scores is None:
            group.scores = Scores(group.example, self._state.live)
            self._watch(group, group.scores.counters)
            self._state.budget.spend(30)
        return group.scores

    def refresh(self, group: EquivalenceClass) -> None:
        """A new node brings an attach limit, and a changed one can change which nodes a spread counts."""
        if group.epoch == self._epoch:
            return
        spec = group.example.spec
        claims_changed = group.uses_devices and group.epoch < self._claims_changed
        if spec.volumes or claims_changed or (spec.topology_spread_constraints and group.epoch < self._nodes_changed):
            self.forget(group)
        elif spec.topology_spread_constraints:
            group.unpark()
        group.epoch = self._epoch

    def forget(self, group: EquivalenceClass) -> None:
        if group.checks:
            for classes, topics in ((self._counting, group.topics), (self._selectable, pod_topics(group.example))):
                for topic in topics:
                    classes[topic].pop(group, None)
                    if not classes[topic]:
                        del classes[topic]
            group.checks, group.scores, group.topics = None, None, []
            group.unpark()

    def volumes_changed(self) -> None:
        self._epoch += 1

    def claims_changed(self) -> None:
        """A shared claim was allocated or freed, or devices were freed that several nodes reach."""
        self._epoch += 1
        self._claims_changed = self._epoch

    def node_changed(self, node: NodeInfo, *, added: bool) -> None:
        self._state.changes.node_changed(node)
        self._epoch += 1
        if not added:
            self._nodes_changed = self._epoch

    def count(self, pod: Pod, node: NodeInfo, step: int) -> Iterator[EquivalenceClass]:
        """A pod came to the node (+1) or left it (-1). Yields the classes for which that may have opened others."""
        if step < 0 and not self._selectable:  # nothing is prepared
            return
        own, selected = self._topics_of(pod)
        if step > 0:
            self._state.changes.pod_placed(pod, own, selected)
        concerned: dict[EquivalenceClass, None] = {}
        for classes, topics in ((self._counting, own), (self._selectable, selected)):
            for topic in topics:
                if topic in classes:
                    concerned |= classes[topic]
        self._state.budget.spend(1 + len(concerned))
        for group in concerned:
            if group.scores:
                for counter in group.scores.counters:
                    counter.count(pod, node, step)
            if checks := group.checks:
                checks.count(pod, node, step)
                if (group.parked or group.resisting) and (step < 0 or checks.thresholds() != group.thresholds):
                    group.unpark()
                    yield group

    def _topics_of(self, pod: Pod) -> tuple[list[PodTopic], list[PodTopic]]:
        """Its own, and those that its affinity terms select. Replicas share their labels and affinity."""
        meta, spec = pod.metadata, pod.spec
        key = id(meta.labels), id(spec.affinity), meta.namespace, *(pod.pvc_names if spec.volumes else ())
        if (known := self._topics.get(key)) is None:
            terms = (*spec.required_anti_affinity, *[term for term, _ in spec.affinity.scored_terms])
            known = self._topics[key] = pod, (pod_topics(pod), term_topics(terms, meta.namespace))
        return known[1]

    def _watch(self, group: EquivalenceClass, counters: Iterable[PodCounter]) -> None:
        topics = [topic for counter in counters for topic in counter.topics()]
        group.topics += topics
        for topic in topics:
            self._counting[topic][group] = None
        changes = self._state.changes
        visits, changes.visits = changes.visits, 0
        group.counts_many |= visits > _MANY_PODS
        self._state.budget.spend(visits // 2)


def _anti_affinity_pods(snapshot: Snapshot) -> int:
    return sum(len(node.pods_with_required_anti_affinity) for node in snapshot.nodes_with_anti_affinity)
