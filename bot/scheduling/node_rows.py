"""Every node's blockers for one pod. Most rows are never read, so nodes are grouped without making them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import repeat

from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import Blockers, Check, CrossNodeCheck, Outcomes, Plugin, numbered
from bot.scheduling.node_columns import columns_of
from bot.scheduling.profile import PLUGINS

_MAX_KEPT = 64  # bounds the memory where every workload has tolerations or a selector of its own


class NodeRows(Mapping[str, Blockers]):
    """By the node's name, in order. A node-local filter runs on a node when its row is first read.

    The other filters run at once. They cannot be kept: they change as pods are counted, and refer to the snapshot.
    """

    def __init__(
        self, pod: Pod, snapshot: Snapshot, checks: Mapping[str, Check], given: Mapping[str, Blockers]
    ) -> None:
        """`checks` is by the plugin's name. A row in `given` replaces the filters', and has a group of its own."""
        columns = columns_of(snapshot)
        self._nodes, self._names, self._made = snapshot.nodes, columns.names, dict(given)
        self._checks: list[Check] = []
        outcomes: list[Outcomes] = []
        for plugin in PLUGINS:
            if (check := checks.get(plugin.name)) is None:
                continue
            if plugin.node_local:
                if own := _local_outcomes(plugin, check, pod, snapshot):
                    self._checks.append(check)
                    outcomes += own
            elif not (isinstance(check, CrossNodeCheck) and check.idle):
                found = list(map(check, columns.nodes))
                if any(found):
                    self._checks.append(_recorded(dict(zip(columns.names, found, strict=True))))
                    outcomes.append(numbered(found))
        if given:
            outcomes.append(_by_name({name: number for number, name in enumerate(given, 1)}, snapshot))
        self.alike = _alike(columns.names, outcomes)

    def __getitem__(self, name: str) -> Blockers:
        row = self._made.get(name)
        if row is None:
            node, row = self._nodes[name], ()
            for check in self._checks:
                row += check(node)
            self._made[name] = row
        return row

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _local_outcomes(plugin: Plugin, check: Check, pod: Pod, snapshot: Snapshot) -> list[Outcomes]:
    """Empty if every node passes. Pods with the same tolerations or selector share that filter's outcomes."""
    known: dict[tuple[str, Hashable], list[Outcomes]] = snapshot.memo("outcomes of static filters")
    key = plugin.name, plugin.static_key(pod, snapshot)
    if (outcomes := known.get(key)) is None:
        made = plugin.outcomes(pod, snapshot) if plugin.outcomes else [_checked(plugin, check, snapshot)]
        outcomes = list(filter(any, made))
        if key[1] is not None and len(known) < _MAX_KEPT:
            known[key] = outcomes
    return outcomes


def _checked(plugin: Plugin, check: Check, snapshot: Snapshot) -> Outcomes:
    if not plugin.only_tainted_or_cordoned:
        return numbered(map(check, columns_of(snapshot).nodes))
    found = {node.name: row for node in snapshot.tainted_or_cordoned if (row := check(node))}
    numbers = dict(zip(found, numbered(found.values()), strict=True))
    return _by_name(numbers, snapshot) if found else ()


def _by_name(numbers: Mapping[str, int], snapshot: Snapshot) -> Outcomes:
    return list(map(numbers.get, columns_of(snapshot).names, repeat(0)))


def _recorded(rows: Mapping[str, Blockers]) -> Check:
    def check(node: NodeInfo) -> Blockers:
        return rows[node.name]

    return check


def _alike(names: list[str], outcomes: Sequence[Outcomes]) -> list[list[str]]:
    varied = [own for own in outcomes if own.count(own[0]) < len(own)]
    if not varied:
        return [names.copy()] if names else []
    groups: dict[Hashable, list[str]] = defaultdict(list)
    for name, key in zip(names, zip(*varied, strict=True), strict=True):
        groups[key].append(name)
    return list(groups.values())
