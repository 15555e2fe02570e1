"""Every default filter on every node. The scheduler stops at a node's first blocker; we keep them all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from msgspec import Struct

from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import Blockers, Check, CrossNodeCheck, Plugin
from bot.scheduling.node_rows import NodeRows
from bot.scheduling.plugins import node_affinity
from bot.scheduling.profile import PLUGINS


class Checks:
    """The filters, prepared for one pod."""

    def __init__(
        self, pod: Pod, snapshot: Snapshot, plugins: Sequence[Plugin] = PLUGINS, local: "Checks | None" = None
    ) -> None:
        """`local` has the node-local filters, if they are prepared already."""
        self._version = snapshot.site.version
        self.by_name: dict[str, Check] = {}
        self._non_local: list[Check] = []
        for plugin in plugins:
            check = local.by_name.get(plugin.name) if local and plugin.node_local else plugin.prepare(pod, snapshot)
            if check:
                self.by_name[plugin.name] = check
                if not plugin.node_local:
                    self._non_local.append(check)
        self.all = list(self.by_name.values())
        self.counters = [check for check in self._non_local if isinstance(check, CrossNodeCheck)]

    def blockers(self, node: NodeInfo) -> Blockers:
        found: Blockers = ()
        for check in self.all:
            if more := check(node):
                found += more
        return found

    def non_local_blockers(self, node: NodeInfo) -> Blockers:
        """For a node that is known to pass the node-local filters."""
        found: Blockers = ()
        for check in self._non_local:
            if more := check(node):
                found += more
        return found

    def passes(self, node: NodeInfo) -> bool:
        for check in self.all:  # noqa: SIM110  (a generator costs a third more, in the simulation's inner loop)
            if check(node):
                return False
        return True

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
    rows: Mapping[str, Blockers]  # the nodes that the filters ran on, by name
    alike: list[list[str]]  # those nodes in groups. Within one, the blockers are of the same variants
    node_name_restriction: node_affinity.NotNamed | None  # the blocker of all other nodes
    nominated: bool  # whether any row counts a pod that is only nominated

    def table(self, snapshot: Snapshot) -> Mapping[str, Blockers]:
        if self.node_name_restriction is None:
            return self.rows
        return {name: self.rows.get(name, (self.node_name_restriction,)) for name in sorted(snapshot.nodes)}


def replay(pod: Pod, snapshot: Snapshot) -> Replay:
    checks, nodes, ahead = Checks(pod, snapshot), snapshot.nodes, nominees(snapshot.nominated, pod)
    named = node_affinity.named_nodes(pod.spec)
    one_by_one = sorted((ahead.keys() if named is None else named) & nodes.keys())
    rows = {name: checks.blockers_beside(nodes[name], ahead.get(name, ())) for name in one_by_one}
    if named is not None:
        return Replay(checks, rows, [[name] for name in rows], node_affinity.NotNamed(named), bool(ahead))
    every = NodeRows(pod, snapshot, checks.by_name, rows)
    return Replay(checks, every, every.alike, None, bool(ahead))


def nominees(nominated: Iterable[Pod], pod: Pod) -> dict[str, list[Pod]]:
    """By node, the other pods whose nomination holds room against this one."""
    found = defaultdict(list)
    for other in nominated:
        if other.spec.priority >= pod.spec.priority and other.key != pod.key:
            found[other.status.nominated_node_name].append(other)
    return found
