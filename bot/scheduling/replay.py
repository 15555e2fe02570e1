"""Every default filter on every node. The scheduler stops at a node's first blocker; we keep them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product, takewhile
from operator import add

from msgspec import Struct

from bot.model.node import NodeInfo
from bot.model.placement import Toleration
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import Blockers, Check, CrossNodeCheck, Plugin
from bot.scheduling.node_columns import columns_of
from bot.scheduling.plugins import node_affinity
from bot.scheduling.profile import PLUGINS

_MAX_KEPT = 32  # bounds the memory where every workload has tolerations of its own


class Checks:
    """The filters, prepared for one pod."""

    def __init__(self, pod: Pod, snapshot: Snapshot, plugins: Sequence[Plugin] = PLUGINS) -> None:
        self._version = snapshot.site.version
        prepared = [(plugin, check) for plugin in plugins if (check := plugin.prepare(pod, snapshot))]
        self._plugins = [plugin for plugin, _ in prepared]
        self.all: list[Check] = [check for _, check in prepared]
        leading = takewhile(lambda pair: pair[0].only_tainted_or_cordoned, prepared)
        self._of_node_state = [check for _, check in leading]
        self.counters = [check for check in self.all if isinstance(check, CrossNodeCheck)]

    def blockers(self, node: NodeInfo) -> Blockers:
        found: Blockers = ()
        for check in self.all:
            if more := check(node):
                found += more
        return found

    def passes(self, node: NodeInfo) -> bool:
        for check in self.all:  # noqa: SIM110  (a generator costs a third more, in the simulation's inner loop)
            if check(node):
                return False
        return True

    def _state_of_each(self, nodes: Sequence[NodeInfo]) -> list[Blockers]:
        """The cordons and taints that block each node. Of the pod, only its tolerations bear on them."""
        first = self._of_node_state
        return [tuple(b for check in first for b in check(node)) if node.tainted_or_cordoned else () for node in nodes]

    def blockers_of_all(self, pod: Pod, snapshot: Snapshot) -> list[Blockers]:
        """The same as `blockers` for each node in order of name, but a filter at a time."""
        nodes, tolerations = columns_of(snapshot).nodes, pod.spec.tolerations
        # Most pods have the same tolerations, and a dead zone taints thousands of nodes.
        known: dict[tuple[Toleration, ...], list[Blockers]] = snapshot.memo("node states by tolerations")
        rows = known.get(tolerations) or self._state_of_each(nodes)
        if len(known) < _MAX_KEPT:
            known[tolerations] = rows
        for plugin, check in list(zip(self._plugins, self.all, strict=True))[len(self._of_node_state) :]:
            if plugin.for_all_nodes:
                rows = list(map(add, rows, plugin.for_all_nodes(pod, snapshot)))
            elif not (isinstance(check, CrossNodeCheck) and check.idle):
                rows = [row + check(node) for row, node in zip(rows, nodes, strict=True)]
        return rows

    def blockers_if(self, node: NodeInfo, joining: Sequence[Pod] = (), leaving: Sequence[Pod] = ()) -> Blockers:
        steps = [(pod, +1) for pod in joining] + [(pod, -1) for pod in leaving]
        counting = [check for check in self.counters if not check.idle]
        for pod, step in steps:
            node = node.with_pod(pod, self._version) if step > 0 else node.without_pod(pod, self._version)
        for check, (pod, step) in product(counting, steps):
            check.count(pod, node, step)
        found = self.blockers(node)
        for check, (pod, step) in product(counting, steps):
            check.count(pod, node, -step)
        return found

    def blockers_beside(self, node: NodeInfo, nominees: Sequence[Pod]) -> Blockers:
        """A node must suit the pod both with and without the pods that are nominated to it."""
        return (self.blockers_if(node, joining=nominees) if nominees else ()) or self.blockers(node)

    def count(self, pod: Pod, node: NodeInfo, step: int) -> None:
        for check in self.counters:
            check.count(pod, node, step)

    def thresholds(self) -> list[object]:
        return [check.threshold() for check in self.counters]


class Replay(Struct, frozen=True):
    checks: Checks
    rows: dict[str, Blockers]  # the nodes that the filters ran on, by name
    node_name_restriction: node_affinity.NotNamed | None  # the blocker of all other nodes
    nominated: bool  # whether any row counts a pod that is only nominated

    def table(self, snapshot: Snapshot) -> dict[str, Blockers]:
        if self.node_name_restriction is None:
            return self.rows
        return {name: self.rows.get(name, (self.node_name_restriction,)) for name in sorted(snapshot.nodes)}


def replay(pod: Pod, snapshot: Snapshot) -> Replay:
    checks = Checks(pod, snapshot)
    named = node_affinity.named_nodes(pod.spec)
    if named is None:
        rows = dict(zip(columns_of(snapshot).names, checks.blockers_of_all(pod, snapshot), strict=True))
    else:
        rows = {name: checks.blockers(snapshot.nodes[name]) for name in sorted(named & snapshot.nodes.keys())}
    ahead = nominees(snapshot.nominated, pod)
    for name in ahead.keys() & rows.keys():
        rows[name] = checks.blockers_beside(snapshot.nodes[name], ahead[name])
    return Replay(checks, rows, None if named is None else node_affinity.NotNamed(named), bool(ahead))


def nominees(nominated: Iterable[Pod], pod: Pod) -> dict[str, list[Pod]]:
    """By node, the other pods whose nomination holds room against this one."""
    found = defaultdict(list)
    for other in nominated:
        if other.spec.priority >= pod.spec.priority and other.key != pod.key:
            found[other.status.nominated_node_name].append(other)
    return found
