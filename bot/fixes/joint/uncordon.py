"""The fewest uncordons for all the workloads, and the cordons that must stay."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, zip_longest

from msgspec import Struct

from bot.diagnosis.case import Case
from bot.fixes.candidate import Candidate
from bot.fixes.joint.verify import JointTrial, JointVerifier
from bot.fixes.rules import uncordon
from bot.inventory.drainers import Drains
from bot.model.cause import Cause
from bot.model.change import MAX_TARGETS, FixKind
from bot.model.kinds import Ref
from bot.model.node import NodeInfo
from bot.model.snapshot import Snapshot
from bot.simulation.changes import Uncordon

MAX_RANKED = 40_000  # cordoned nodes, over all the rankings
_OTHERS_FIRST = "That makes room, but other Pending pods may take it first."
_NOT_SIMULATED = "We could not simulate it to the end."


class Uncordoning(Struct, frozen=True):
    candidate: Candidate
    trial: JointTrial | None  # None if it is not proved
    doubt: str  # why not
    workloads: tuple[Ref, ...]  # those that these nodes would take
    further: int  # nodes that could help too, beyond what one step may uncordon or has proved


def propose(verifier: JointVerifier) -> Uncordoning | None:
    rankings = _rankings(verifier)
    if not (options := _interleaved({id(each): each for each in rankings.values()}.values())):
        return None
    attempt = uncordon.CachedTrials(verifier.worst)

    def of(chosen: list[NodeInfo], trial: JointTrial | None, doubt: str, *, enough: bool) -> Uncordoning:
        names = {info.name for info in chosen}
        taken = tuple(ref for ref, nodes in rankings.items() if any(info.name in names for info in nodes))
        candidate = uncordon.candidate(chosen, verifier.snapshot, with_history=False)
        further = 0 if enough or (trial and len(options) <= MAX_TARGETS) else len(options) - len(chosen)
        return Uncordoning(candidate, trial, doubt, taken, further)

    for competing in (True, False):
        if chosen := uncordon.fewest(options, partial(attempt, competing=competing)):
            trial = attempt([Uncordon(info.node) for info in sorted(chosen, key=lambda info: info.name)], 1, competing)
            if verifier.helps(trial) and competing:
                return of(chosen, trial, "", enough=not trial.after.short)
            if verifier.helps(trial):
                return of(chosen, None, _OTHERS_FIRST, enough=False)
    # The replay shows that the best node would take a pod, and buying nodes must not be the only advice.
    return of(options[:1], None, _NOT_SIMULATED, enough=False) if verifier.ran_out else None


def _rankings(verifier: JointVerifier) -> Mapping[Ref, list[NodeInfo]]:
    """Each workload's nodes, best first. Workloads that share a replay share one list."""
    by_replay: dict[tuple[int, ...], list[NodeInfo]] = {}
    own: dict[Ref, list[Case]] = {}
    for case in verifier.cases:
        if case.classification.analysis and not case.rules_out(FixKind.UNCORDON):
            own.setdefault(case.workload, []).append(case)
    rankings, ranked = {}, 0
    for workload, found in own.items():
        key = tuple(id(case.classification.analysis and case.classification.analysis.replay) for case in found)
        if key not in by_replay and ranked < MAX_RANKED:
            by_replay[key] = _interleaved(uncordon.ranked(case, case.pods, verifier.short) for case in found)
            ranked += len(by_replay[key]) * len(found)
        rankings[workload] = by_replay.get(key, [])
    return rankings


def _interleaved(rankings: Iterable[list[NodeInfo]]) -> list[NodeInfo]:
    """Each ranking in its turn, so that every pool is among the first few. Nodes that serve more of them lead."""
    lists = list(rankings)
    served = Counter(info.name for nodes in lists for info in nodes)
    turns = zip_longest(*(sorted(nodes, key=lambda info: -served[info.name]) for nodes in lists))
    return list({info.name: info for info in chain.from_iterable(turns) if info}.values())


def withheld(cases: Iterable[Case], snapshot: Snapshot) -> Iterator[uncordon.MustStayCordoned]:
    """One for each cordoned node that some pod was meant for, and that must stay so."""
    analyses = {id(case.analysis.replay): case.analysis for case in cases if case.analysis}
    groups = (group for analysis in analyses.values() for group in analysis.candidate_groups.items())
    if cordoned := {name for traits, names in groups if Cause.CORDONED in traits for name in names}:
        drains = Drains(snapshot)
        reasons = (uncordon.blocking_reason(snapshot.nodes[name], drains, snapshot) for name in sorted(cordoned))
        yield from filter(None, reasons)
