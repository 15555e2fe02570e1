"""Karpenter launches node after node for a pod, and none of them takes it."""

from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.autoscalers.scope import MORE_NODES, STOPGAPS, reported_by
from bot.diagnosis.selector_typos import requirements
from bot.model.cause import AutoscalerState
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Ref
from bot.model.sentences import listed_texts, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.workloads import DaemonSet
from bot.signals.autoscaler import read_autoscaler_event
from bot.signals.matching import Component

_TOO_MANY = 3
_SET_AFTER_LAUNCH = ("karpenter.sh/initialized", "karpenter.sh/registered")


class LaunchesRepeat(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES | STOPGAPS
    launches: int
    uncounted: tuple[Ref, ...]  # DaemonSets that Karpenter leaves out when it sizes a node

    def say(self) -> str:
        return f"Karpenter has promised it {self.launches:,} nodes in turn, and none has taken it."

    def remedies(self) -> tuple[Remedy, ...]:
        why = "Karpenter sizes a node without DaemonSets that select a label which the node gets only later."
        if self.uncounted:
            names = listed_texts(map(mention, self.uncounted))
            return (
                Remedy(
                    sentence("Stop {names} from selecting on {keys}", names=names, keys=" or ".join(_SET_AFTER_LAUNCH)),
                    note=why,
                ),
            )
        action = "Compare a node that it launched with the pod: its allocatable, its DaemonSets and its taints"
        note = f"{why} If the nodes never join, the NodeClaims' events say why."
        return (Remedy(action, (("get", "nodeclaims", "-o", "wide"),), note),)


def follow(case: Case) -> Iterator[Link]:
    if case.autoscaler is not AutoscalerState.SCALING_UP or not reported_by(case, Component.KARPENTER):
        return
    nominations = (event for event in case.snapshot.events_of(case.pod) if event.reason == "Nominated")
    claims = {found.node_claim for event in nominations if (found := read_autoscaler_event(event.message))} - {""}
    if len(claims) >= _TOO_MANY:
        yield LaunchesRepeat(case.workload, len(claims), case.snapshot.derived(_uncounted))


def _uncounted(snapshot: Snapshot) -> tuple[Ref, ...]:
    def selects_late_label(daemon: DaemonSet) -> bool:
        return any(rule.key in _SET_AFTER_LAUNCH for rule in requirements(daemon.spec.template.spec))

    return tuple(sorted(each.ref for each in snapshot.every(DaemonSet) if selects_late_label(each)))
