"""A taint that the pod was meant to tolerate, and a cluster that has only its control plane."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from bot.diagnosis.analysis import NodeAnalysis, PermanentBlocker
from bot.diagnosis.case import Case
from bot.diagnosis.causes.candidates import AboutCandidates
from bot.diagnosis.causes.untolerated_taint import NodesTainted
from bot.diagnosis.label_names import selects_control_plane
from bot.diagnosis.links.placement.selectors import is_autoscaled
from bot.diagnosis.links.rule import LinkRule
from bot.diagnosis.selector_typos import requirements
from bot.inventory.nodes import CONTROL_PLANE_TAINTS, is_dedicated, is_reserved, unhealthy_condition
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.placement import Taint, Toleration
from bot.model.words import listed, sentences
from bot.scheduling.plugins.taint_toleration import Tainted

_SAMPLE = 50
_MAX_UNTAINTED = 5
_FULL = (Cause.INSUFFICIENT_RESOURCES, Cause.REQUEST_TOO_LARGE, Cause.TOO_MANY_PODS)


class Meant(Struct, frozen=True):
    taints: tuple[Taint, ...]  # all that keep it off one node
    toleration: Toleration | None  # that which misses the first; None if it selects the control plane and has none


class TolerationMisses(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_TOLERATION})
    taint: Taint
    toleration: Toleration
    others_are_full: bool

    def say(self) -> str:
        return sentences("A tainted node has room." if self.others_are_full else "", self._difference())

    def _difference(self) -> str:
        taint, own = self.taint, self.toleration
        if own.key != taint.key:
            return f"It tolerates the key {own.key}, but the taint's key is {taint.key}."
        if own.effect not in ("", taint.effect):
            return f"It tolerates {own.key} with the effect {own.effect}, but the taint's is {taint.effect}."
        return f"It tolerates {own.key} with {_value(own.value)}, but the taint has {_value(taint.value)}."


class SelectsControlPlane(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_TOLERATION})
    taint: Taint

    def say(self) -> str:
        return f"It selects the control plane, but does not tolerate its taint {self.taint}."


class OnlyControlPlane(Fault, frozen=True):
    nodes: tuple[str, ...]
    taints: tuple[Taint, ...]
    unhealthy: bool

    def say(self) -> str:
        return "The cluster has no worker node."

    def remedies(self) -> tuple[Remedy, ...]:
        removals = (f"{taint.key}:{taint.effect}-" for taint in self.taints)
        commands = (("taint", "nodes", *self.nodes, *removals),) if len(self.nodes) <= _MAX_UNTAINTED else ()
        also = "An unhealthy node must be mended too." if self.unhealthy else ""
        note = sentences("Any pod can then run beside the API server and etcd, and starve them.", also)
        untaint = Remedy(f"If it is meant to have none, remove the taint from {listed(self.nodes)}", commands, note)
        join = Remedy("Join a worker node, or find out why one has not joined")
        return (untaint, join) if len(self.nodes) == 1 else (join, untaint)


def _value(value: str) -> str:
    return f"the value {value}" if value else "no value"


def meant_to_tolerate(analysis: NodeAnalysis) -> Meant | None:
    """The taints of a node for which the pod's own spec shows that it is meant."""
    spec, tainted = analysis.pod.spec, analysis.cause is Cause.UNTOLERATED_TAINT
    if not (tainted or analysis.cause in _FULL):
        return None
    # Where the untainted nodes are full, the pool that it was meant for may be standing empty.
    only_tainted = (
        names for obstacles, names in analysis.groups.items() if set(obstacles) == {PermanentBlocker.DEDICATED}
    )
    names = analysis.closest if tainted else [name for group in only_tainted for name in group[:_SAMPLE]]
    selects = any(map(selects_control_plane, requirements(spec)))
    each_node = (analysis.blockers(Tainted, [name]) for name in names[:_SAMPLE])
    for taints in dict.fromkeys(tuple(blocker.taint.undated for blocker in row) for row in each_node):
        misses = [next((own for own in spec.tolerations if _nearly(own, taint)), None) for taint in taints]
        meant = (
            tainted and (miss or selects) if taint.key in CONTROL_PLANE_TAINTS else miss and _is_open(taint, analysis)
            for taint, miss in zip(taints, misses, strict=True)
        )
        if taints and all(meant):
            return Meant(taints, misses[0])
    return None


def _is_open(taint: Taint, analysis: NodeAnalysis) -> bool:
    return is_dedicated(taint, analysis.snapshot) and (taint.key == "CriticalAddonsOnly" or not is_reserved(taint))


def _nearly(own: Toleration, taint: Taint) -> bool:
    """Another value under the same key is usually another team's pool, so only a blank or a typo counts."""
    if {own.key, taint.key} <= CONTROL_PLANE_TAINTS:
        return True
    if own.key != taint.key:
        bare = "/" not in own.key or "/" not in taint.key
        same = _is_typo(own.key, taint.key) or (bare and own.key.rpartition("/")[2] == taint.key.rpartition("/")[2])
        return bool(own.key) and same and replace(own, key=taint.key).tolerates(taint)
    if own.compares:  # a number outside its range is one that it was meant to keep away from
        return replace(own, effect="").tolerates(taint)
    blank = not own.value or not taint.value or {own.value.lower(), taint.value.lower()} <= {"true", "present", "yes"}
    return own.operator == "Exists" or (blank and own.value != "false") or _is_typo(own.value, taint.value)


def _is_typo(one: str, other: str) -> bool:
    """Names that differ in a number, a prefix or a short last word are of different things."""
    first, second = (re.sub(r"[^a-z0-9]", "", text.lower()) for text in (one, other))
    if first == second:
        return True
    if re.findall(r"\d+", first) != re.findall(r"\d+", second) or first.endswith(second) or second.endswith(first):
        return False
    words = zip(re.split(r"[^a-z0-9]", one.lower()), re.split(r"[^a-z0-9]", other.lower()), strict=False)
    return abs(len(first) - len(second)) <= 1 and all(SequenceMatcher(None, a, b).ratio() >= 0.8 for a, b in words)


def _nearly_tolerated(_: AboutCandidates, case: Case) -> Iterator[Link]:
    if not case.analysis or case.outlook is Outlook.CLEARING:
        return
    meant = meant_to_tolerate(case.analysis)
    if meant is None or (case.owner and case.owner.spec.template.spec.tolerates(meant.taints[0])):
        return
    if meant.toleration:
        yield TolerationMisses(case.workload, meant.taints[0], meant.toleration, case.cause in _FULL)
    else:
        yield SelectsControlPlane(case.workload, meant.taints[0])


def _no_workers(found: NodesTainted, case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    if found.taints[-1].key not in CONTROL_PLANE_TAINTS or Kind.NODE in snapshot.gaps or is_autoscaled(case):
        return
    nodes = [info.node for info in snapshot.nodes.values()]
    if all(any(taint.key in CONTROL_PLANE_TAINTS for taint in node.spec.taints) for node in nodes):
        taints = tuple(taint for taint in found.taints if taint.key in CONTROL_PLANE_TAINTS)
        unhealthy = any(unhealthy_condition(node, snapshot.now) for node in nodes)
        yield OnlyControlPlane(case.workload, tuple(sorted(snapshot.nodes)), taints, unhealthy)


RULES = (LinkRule(AboutCandidates, _nearly_tolerated), LinkRule(NodesTainted, _no_workers))
