"""Uncordon the fewest healthy nodes that place the most pods, and none that something is draining."""

import sys
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from datetime import timedelta
from enum import IntEnum
from functools import cache
from typing import Generic, TypeVar

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Case
from bot.diagnosis.node_table import MAX_ROWS, node_state
from bot.diagnosis.stalls import has_stopped
from bot.fixes.candidate import Candidate, button_for
from bot.fixes.verify import FixTrial
from bot.inventory.drainers import ActiveDrain, Drains
from bot.inventory.node_notes import note_on
from bot.inventory.nodes import UnhealthyCondition, cordon_of, is_control_plane, reported_problem, unhealthy_condition
from bot.model.cause import Cause
from bot.model.change import MAX_TARGETS, FixKind
from bot.model.evidence import Blocker, Evidence
from bot.model.kinds import Kind, Ref
from bot.model.meta import Condition
from bot.model.node import ZONE, Node, NodeInfo
from bot.model.pod import Pod
from bot.model.sentences import Text, joined, listed_texts
from bot.model.snapshot import Snapshot
from bot.model.words import clipped, count, listed, sentences
from bot.scheduling.devices.demand import requests_of_any_node
from bot.scheduling.equivalence import equivalence_key
from bot.scheduling.plugins.node_resources_fit import Insufficient
from bot.scheduling.plugins.node_unschedulable import Cordoned
from bot.scheduling.plugins.pod_topology_spread import Skewed
from bot.scheduling.replay import Checks
from bot.simulation.changes import Change, Uncordon

RECENT = timedelta(minutes=15)
MAX_SPECS = 24
T = TypeVar("T", bound=FixTrial)
Try = Callable[[Sequence[Change], int], FixTrial]  # the changes, and how many they must clear to be of interest


class _Distance(IntEnum):
    """What would still keep a pod off a node that was uncordoned."""

    NOTHING = 0
    SKEW = 1
    MORE = 2


class MustStayCordoned(Evidence, frozen=True):
    node: str
    because: ActiveDrain | Condition | UnhealthyCondition
    stalled: bool = False  # its drain no longer moves

    def reason(self) -> str:
        match because := self.because:
            case ActiveDrain() if self.stalled:
                return f"{because.drainer} has stalled on {self.node} ({because.sign}), and may go on at any moment."
            case ActiveDrain():
                return f"{because.drainer} is draining {self.node} ({because.sign}). Let it finish."
            case Condition():
                return f"{self.node} reports {because.type}={because.status}, so it stays cordoned."
        return f"{self.node} is {because.describe()}, so it stays cordoned."

    def describe(self) -> str:
        return f"Do not uncordon: {self.reason()}"


class UncordonNotEnough(Evidence, frozen=True):
    node: str
    others: tuple[Evidence, ...]  # what else blocks the node
    could_preempt: bool

    def describe(self) -> Text:
        verdict = "could help only by evicting pods of lower priority" if self.could_preempt else "would not help"
        joint = (
            ": it is also " if type(self.others[0]) is Insufficient else ": " if self.could_preempt else " by itself: "
        )
        also = listed_texts((each.describe() for each in self.others), 2)
        return joined((f"Uncordoning {self.node} {verdict}{joint}", also, "."), "")


def blocking_reason(node: NodeInfo, drains: Drains, snapshot: Snapshot) -> MustStayCordoned | None:
    because = drains.of(node) or reported_problem(node.node) or unhealthy_condition(node.node, snapshot.now)
    stalled = isinstance(because, ActiveDrain) and has_stopped(node, snapshot)
    return MustStayCordoned(node.name, because, stalled) if because else None


def _confirmation_reason(node: Node, snapshot: Snapshot) -> str:
    """Why a click needs a confirmation, or ""."""
    since, makers = node.cordoned_since, [entry.manager for entry in node.cordon_managers]
    if note := note_on(node):
        return f'Someone left a note on it: "{note}".'
    if since is None or not makers:
        return "We cannot tell what cordoned it, or when."
    if not all(maker == "kubectl" or maker.startswith("kubectl-") for maker in makers):
        return "A program cordoned it, and may not be done."
    if is_control_plane(node):
        return "It is a control-plane node, and may be cordoned for good."
    if snapshot.now - since < RECENT:
        return "The cordon is recent, so someone may still be at work."
    if snapshot.gaps.keys() & {Kind.DAEMON_SET, Kind.JOB}:
        return "We could not look for every drainer's mark."
    return ""


def candidate(nodes: Sequence[NodeInfo], snapshot: Snapshot, *, with_history: bool = True) -> Candidate:
    nodes = sorted(nodes, key=lambda info: info.name)
    changes, names = tuple(Uncordon(info.node) for info in nodes), [info.name for info in nodes]
    label = f"Uncordon {names[0] if len(names) == 1 else count(len(names), 'node')}"
    targets, warning = [info.node for info in nodes], _warning(nodes, snapshot)
    button = button_for(label, changes, targets, what=FixKind.UNCORDON, warning=warning)
    history = " ".join(f"{info.name} was {cordon_of(info, snapshot.now).describe()}." for info in nodes[:3])
    noted = [f'Ask first: {info.name} has the note "{note}".' for info in nodes if (note := note_on(info.node))]
    said = sentences(*noted[:3], history if with_history else "")
    return Candidate(FixKind.UNCORDON, f"Uncordon {listed(names)}", changes, said, button)


def history_of(nodes: Sequence[NodeInfo], snapshot: Snapshot) -> str:
    """What cordoned the nodes, and when. Those with the same description share a sentence."""
    alike: dict[str, list[str]] = {}
    for info in nodes:
        alike.setdefault(cordon_of(info, snapshot.now).describe(), []).append(info.name)
    if len(alike) == 1 and len(nodes) > 1:
        return f"{'Both' if len(nodes) == 2 else 'All'} were {next(iter(alike))}."
    told = [f"{listed(names)} {'was' if len(names) == 1 else 'were'} {story}." for story, names in alike.items()]
    return sentences(*told[:3])


def _warning(nodes: Sequence[NodeInfo], snapshot: Snapshot) -> str:
    doubts = [(info, doubt) for info in nodes if (doubt := _confirmation_reason(info.node, snapshot))]
    if not doubts:
        return ""
    (info, doubt), *others = sorted(doubts, key=lambda each: not note_on(each[0].node))
    also = f" Also in doubt: {count(len(others), 'other')}." if others else ""
    doubt += also
    return f"{clipped(f'{info.name} was {cordon_of(info, snapshot.now).describe()}.', 299 - len(doubt))} {doubt}"


class CachedTrials(Generic[T]):
    """A verifier's `worst`, for sets of uncordons. A complete trial is kept, as the budget may not allow it twice."""

    def __init__(self, worst: Callable[..., T]) -> None:
        self._worst = worst
        self._trials: dict[tuple[frozenset[Ref], bool], T] = {}

    def __call__(self, changes: Sequence[Change], at_least: int, competing: bool = True) -> T:
        key = frozenset(change.target for change in changes), competing
        trial = self._trials.get(key) or self._worst(changes, at_least=at_least, competing=competing)
        if trial.clears >= at_least:  # otherwise it stopped early
            self._trials[key] = trial
        return trial


def propose(case: Case, worth_trying: list[NodeInfo], attempt: Try) -> Iterator[Candidate]:
    if chosen := fewest(worth_trying, attempt):
        candidates = case.analysis.candidates if case.analysis else []
        in_table = len(candidates) <= MAX_ROWS and all(node.name in candidates for node in chosen)
        yield candidate(chosen, case.snapshot, with_history=not in_table)


def fewest(worth_trying: list[NodeInfo], attempt: Try) -> list[NodeInfo]:
    """Tries ever more of the best nodes, then drops each one that is not needed."""
    options = worth_trying[:MAX_TARGETS]

    def trial_of(nodes: list[NodeInfo], at_least: int) -> FixTrial:
        return attempt([Uncordon(info.node) for info in nodes], at_least)

    def all_place_none() -> bool:
        """As when other waiting pods take all the room. One policy shows it, so no more are asked for."""
        trial = trial_of(options, sys.maxsize)
        return trial.finished and trial.after.short >= trial.before.short

    best, chosen = 0, []
    for size in sorted({min(size, len(options)) for size in (1, 2, 3, 5, 8, MAX_TARGETS)} - {0}):
        trial = trial_of(options[:size], best + 1)
        if trial.clears > best:
            best, chosen = trial.clears, options[:size]
        if not (trial.finished and trial.after.short) or (size == 1 < len(options) and not best and all_place_none()):
            break
    # A node can bring in a lagging domain, and so undo what another does.
    chosen = chosen or next(([node] for node in options[1:] if trial_of([node], 1).clears > 0), [])
    for node in reversed(chosen):
        if not (fewer := [other for other in chosen if other is not node]):
            break
        if not (trial := trial_of(fewer, best)).finished:
            chosen = options[:1]  # a click refuses a set that is not the smallest, and one node always is
            break
        if trial.clears >= best:
            chosen = fewer
    return chosen


def ranked(case: Case, pods: Sequence[Pod], in_all: int = 0) -> list[NodeInfo]:
    """The nodes worth trying: the roomiest first, but each zone in its turn, as spreads and volumes need.

    `in_all` is how many pods need room, if those of other workloads do too.
    """
    snapshot = case.snapshot
    if not (analysis := case.classification.analysis):
        return []
    names = [name for traits, names in analysis.groups.items() if Cause.CORDONED in traits for name in names]
    cordoned = [info for info in analysis.nodes(names) if info.node.spec.unschedulable]
    if not cordoned:
        return []
    drains = Drains(snapshot)
    eligible = [info for info in cordoned if not blocking_reason(info, drains, snapshot)]
    distinct = list({equivalence_key(pod, snapshot): pod for pod in pods}.values())[:MAX_SPECS] if eligible else []
    distance = _distances(eligible, distinct, analysis)
    asked = requests_of_any_node(case.pod, snapshot)

    def rank(info: NodeInfo) -> tuple[int, int, bool, str]:
        slots = min(in_all or len(pods), info.room_for(asked))
        return distance[info.name], -slots, bool(_confirmation_reason(info.node, snapshot)), info.name

    ordered = sorted((info for info in eligible if info.name in distance), key=rank)
    if len(distinct) == 1 and not case.pod.spec.hard_spreads:
        return ordered
    turns, seen = {}, Counter[str | None]()
    for info in ordered:
        turns[info.name] = seen[info.labels.get(ZONE)]
        seen[info.labels.get(ZONE)] += 1
    return sorted(ordered, key=lambda info: (distance[info.name] is _Distance.MORE, turns[info.name]))


def _distances(nodes: list[NodeInfo], pods: list[Pod], analysis: NodeAnalysis) -> dict[str, _Distance]:
    """For each node that may help, by the pod that comes closest."""
    distances: dict[str, _Distance] = {}
    for pod in pods:
        checks = analysis.replay.checks if len(pods) == 1 else Checks(pod, analysis.snapshot)
        # Such a pod's spread does not count a cordoned node, so lifting any cordon can change where it may go.
        any_may_help = any(rule.node_taints_policy == "Honor" for rule in pod.spec.hard_spreads)
        for info in nodes:
            others = {type(blocker) for blocker in checks.blockers(info)} - {Cordoned}
            if others <= {Skewed}:
                distance = _Distance.SKEW if others else _Distance.NOTHING
                distances[info.name] = min(distance, distances.get(info.name, distance))
            elif any_may_help:
                distances.setdefault(info.name, _Distance.MORE)
    return distances


def why_not(case: Case, offered: Container[Ref]) -> Iterator[Evidence]:
    """For each cordoned node that the pod was meant for, why the tempting uncordon is not offered."""
    analysis, snapshot = case.analysis, case.snapshot
    if not analysis or Cause.CORDONED not in case.causes:
        return
    drains = Drains(snapshot)
    cordoned = [
        name for traits, names in analysis.candidate_groups.items() if Cause.CORDONED in traits for name in names
    ]
    siblings = cache(lambda: _checks_of_unlike_pods(case))

    def blocks_every_pod(info: NodeInfo) -> bool:
        """Pods of one workload can differ, as in their volumes, and "would not help" must hold for each."""
        each = siblings()
        return each is not None and all({*map(type, checks.blockers(info))} - {Cordoned} for checks in each)

    for info in analysis.nodes(cordoned):
        others = [blocker for blocker in analysis.replay.rows[info.name] if not isinstance(blocker, Cordoned)]
        if reason := blocking_reason(info, drains, snapshot):
            yield reason
        elif others and info.node.ref not in offered and blocks_every_pod(info):
            yield _not_enough(info, others, case.pod, snapshot)


def _checks_of_unlike_pods(case: Case) -> list[Checks] | None:
    """For the pods that the case's replay does not speak for. None if there are too many sorts to check."""
    distinct = {equivalence_key(pod, case.snapshot): pod for pod in case.pods}
    del distinct[equivalence_key(case.pod, case.snapshot)]
    return [Checks(pod, case.snapshot) for pod in distinct.values()] if len(distinct) < MAX_SPECS else None


def _not_enough(info: NodeInfo, others: list[Blocker], pod: Pod, snapshot: Snapshot) -> Evidence:
    outranked = any(other.spec.priority < pod.spec.priority for other in info.pods)
    evicts = outranked and pod.spec.preemption_policy != "Never"
    return UncordonNotEnough(info.name, tuple(node_state(blocker, info, snapshot) for blocker in others), evicts)
