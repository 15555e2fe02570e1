"""Finds the nodes that a question names, and makes its operations."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches

from bot.forecast.missing_names import NearMiss, Unseen, no_such
from bot.forecast.questions import AboutNodes, NodeAction, Nodes, Noun
from bot.inventory.clouds import POOL_LABELS, pool_of
from bot.inventory.nodes import is_control_plane
from bot.model.errors import NoSuchName, Refusal
from bot.model.forecast import Drain, Loss, Operation, PoolUpgrade
from bot.model.kinds import Kind
from bot.model.node import HOSTNAME, ZONE, NodeInfo
from bot.model.selectors import LabelSelector
from bot.model.snapshot import Snapshot
from bot.model.words import clipped, listed

MAX_EACH = 50
_ZONE_LABELS = (ZONE, "failure-domain.beta.kubernetes.io/zone", "topology.k8s.aws/zone-id")
_Index = dict[str, list[NodeInfo]]


def node_operations(question: AboutNodes, snapshot: Snapshot) -> list[Operation]:
    try:
        found, name = _find(question.nodes, snapshot)
        like = _names(_find(question.to, snapshot)[0]) if question.to else ()
    except NoSuchName:
        if not snapshot.sees(Kind.NODE):
            raise Unseen(Kind.NODE) from None
        raise
    if question.action is NodeAction.UPGRADE and question.nodes == Nodes():  # a control plane is upgraded in place
        found = [node for node in found if not is_control_plane(node.node)] or found
    groups = _each(question.each, found) if question.each else {name: found}
    return [operation_on(question, _names(nodes), label, like) for label, nodes in groups.items()]


def operation_on(question: AboutNodes, nodes: tuple[str, ...], name: str, like: tuple[str, ...] = ()) -> Operation:
    if question.action is NodeAction.UPGRADE:
        return PoolUpgrade(nodes, name, question.surge, like)
    return Drain(nodes, name) if question.action is NodeAction.DRAIN else Loss(nodes, name)


def _names(nodes: Iterable[NodeInfo]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.name for node in nodes))


def _find(wanted: Nodes, snapshot: Snapshot) -> tuple[list[NodeInfo], str]:
    """The nodes, and what to call them. That is "" where each was named by itself."""
    nodes = sorted(snapshot.nodes.values(), key=lambda node: node.name)
    if not nodes:
        raise NoSuchName("The cluster has no nodes.")
    if wanted.selector:
        return _selected(wanted.selector, nodes), _selector_name(wanted.selector)
    if not wanted.names:
        return nodes, "the cluster"
    if wanted.noun in (None, Noun.NODE) and all(name in snapshot.nodes for name in wanted.names):
        return [snapshot.nodes[name] for name in wanted.names], ""
    indexes = {noun: _indexed(nodes, _ALIASES[noun]) for noun in Noun if wanted.noun in (None, noun)}
    found = [_named(name, indexes, nodes) for name in wanted.names]
    labels = dict.fromkeys(label or members[0].name for members, label in found)
    return [node for members, _ in found for node in members], listed(labels) if any(n for _, n in found) else ""


def _named(name: str, indexes: dict[Noun, _Index], nodes: Sequence[NodeInfo]) -> tuple[list[NodeInfo], str]:
    key = name.lower().removeprefix("node/").removeprefix("nodes/")
    matches = {noun: index[key] for noun, index in indexes.items() if key in index}
    if Noun.NODE in matches:
        same = [node for node in matches[Noun.NODE] if node.name == key] or matches[Noun.NODE]
        if len(same) > 1:
            raise Refusal(f"{key} could be {listed(_names(same), joiner='or')}; give the whole name.")
        return same, ""
    if len(matches) > 1 and matches[Noun.POOL] != matches[Noun.ZONE]:
        raise Refusal(f"Both a pool and a zone are named {key}; say which, or use a selector.")
    for noun, members in matches.items():
        zone = members[0].labels.get(ZONE, key)
        return members, f"zone {zone}" if noun is Noun.ZONE else f"pool {key}"
    known = {Noun.NODE: _names(nodes), Noun.POOL: indexes.get(Noun.POOL, ()), Noun.ZONE: _zones(nodes)}
    missing = f"There is no {listed(indexes, joiner='or')} named {clipped(name, 80)}"
    refusal = no_such(missing, key, [each for noun in indexes for each in known[noun]])
    only = sorted(known[next(iter(indexes))]) if len(indexes) == 1 else []
    raise NoSuchName(f"{missing}; there is {listed(only, 6)}.") if only and type(refusal) is NoSuchName else refusal


def _node_aliases(node: NodeInfo) -> Iterator[str]:
    """Its name with and without a domain, the address in such a name, and its instance's ID."""
    short = node.name.partition(".")[0]
    yield from (node.name, short, node.labels.get(HOSTNAME, ""))
    if short.startswith("ip-"):
        yield short.removeprefix("ip-").replace("-", ".")
    if (instance := node.node.spec.provider_id.rpartition("/")[2]).startswith("i-"):
        yield instance


def _zone_aliases(node: NodeInfo) -> Iterator[str]:
    """us-east-1a is also called 1a and a, and Azure's eastus-1 just 1."""
    yield from (node.labels.get(label, "") for label in _ZONE_LABELS)
    last = node.labels.get(ZONE, "").rpartition("-")[2]
    yield from (last, last.lstrip("0123456789"))


_ALIASES: dict[Noun, Callable[[NodeInfo], Iterable[str]]] = {
    Noun.NODE: _node_aliases,
    Noun.POOL: lambda node: (node.labels.get(label, "") for label in POOL_LABELS),
    Noun.ZONE: _zone_aliases,
}


def _zones(nodes: Iterable[NodeInfo]) -> set[str]:
    return {node.labels[ZONE] for node in nodes if ZONE in node.labels}


def _indexed(nodes: Iterable[NodeInfo], aliases: Callable[[NodeInfo], Iterable[str]]) -> _Index:
    index: _Index = defaultdict(list)
    for node in nodes:
        for alias in {each.lower() for each in aliases(node) if each}:
            index[alias].append(node)
    if aliases is _zone_aliases:  # a short form that two zones share names neither
        return {alias: members for alias, members in index.items() if len(_zones(members)) <= 1}
    return index


def _selected(selector: LabelSelector, nodes: Sequence[NodeInfo]) -> list[NodeInfo]:
    if found := [node for node in nodes if selector.matches(node.labels)]:
        return found
    missing = f"No node matches {clipped(str(selector), 200)}"
    for rule in selector.match_expressions:
        if rule.operator in ("In", "Exists") and not any(rule.matches(node.labels) for node in nodes):
            if values := sorted({node.labels[rule.key] for node in nodes if rule.key in node.labels}):
                raise NearMiss(f"{missing}; that label is {listed(values, 6, 'or')}.")
            raise _no_label(f"{missing}, as none has the label {rule.key}", rule.key, nodes)
    raise NoSuchName(f"{missing}.")


def _no_label(missing: str, key: str, nodes: Iterable[NodeInfo]) -> NoSuchName:
    keys = {each for node in nodes for each in node.labels}
    same_end = sorted(each for each in keys if each.endswith(f"/{key}"))
    near = same_end or get_close_matches(key[:320], keys, 1, 0.75)
    return NoSuchName(f"{missing}; did you mean {near[0]}?" if near else f"{missing}.")


def _selector_name(selector: LabelSelector) -> str:
    rule, *more = selector.match_expressions
    if not more and rule.operator == "In" and len(rule.values) == 1 and rule.values[0]:
        return _group_name(rule.key, rule.values[0])
    return str(selector)


def _group_name(label: str, value: str) -> str:
    if label == HOSTNAME:
        return value
    return f"pool {value}" if label in POOL_LABELS else f"zone {value}" if label == ZONE else f"{label}={value}"


def _each(label: str, nodes: Sequence[NodeInfo]) -> _Index:
    groups: _Index = defaultdict(list)
    key = ZONE if label == Noun.ZONE and _zones(nodes) else label
    for node in nodes:
        if label == Noun.NODE:
            groups[node.name].append(node)
        elif label == Noun.POOL and (pool := pool_of(node)):
            groups[f"pool {pool.name}"].append(node)
        elif key in node.labels:
            groups[_group_name(key, node.labels[key])].append(node)
    if not groups:
        raise _no_label(f"None of the nodes has the label {clipped(label, 100)}", label, nodes)
    if len(groups) > MAX_EACH:
        raise Refusal(f"That takes {len(groups):,} forecasts, and the limit is {MAX_EACH}; narrow the nodes with -l.")
    return dict(sorted(groups.items()))
