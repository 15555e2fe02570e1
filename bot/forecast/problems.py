"""What happens to each workload that may come to harm, and why, in `explain`'s own causes and evidence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from bot.diagnosis.cases import cases
from bot.diagnosis.causes.registry import rule_for
from bot.diagnosis.chain import headline_of
from bot.diagnosis.reported_errors import CreationRefused, RefusalDetail
from bot.forecast.harms import (
    BudgetBlocks,
    CannotEvict,
    GoingNodesCount,
    NeverEvicted,
    NoRoomInSum,
    NotBroughtBack,
    ProvedHarm,
    RolloutStalls,
    SelectsGoingNodes,
    Short,
    StaysTerminating,
    WaitsInOrder,
    WouldBePreempted,
)
from bot.forecast.judgement import Judgement
from bot.forecast.trials import Trial
from bot.inventory.owners import workload_of
from bot.model.cause import Cause
from bot.model.evidence import Evidence
from bot.model.forecast import Harm, Problem
from bot.model.kinds import Kind, Ref
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.plugins.pod_topology_spread import Skewed
from bot.scheduling.replay import replay
from bot.simulation.census import Blockage, Shortage

NODE_CHECKS = 150_000  # each diagnosis checks every node, so a large cluster gets fewer of them
MIN_DIAGNOSES = 10


class _Why(Struct, frozen=True):
    cause: Cause | None = None
    headline: tuple[Evidence, ...] = ()
    details: tuple[Evidence, ...] = ()

    def after(self, *lead: Evidence) -> "_Why":
        return _Why(self.cause, (*lead, *self.headline), self.details)


def problems_of(judgement: Judgement) -> tuple[Problem, ...]:
    """Worst first."""
    worst = {ref: _worst_trial(ref, judgement.trials) for ref in judgement.harmed}

    def rank(ref: Ref) -> tuple[bool, bool, bool, int]:
        shortage = trial.census.shortages.get(ref) if (trial := worst[ref]) else None
        is_down = bool(shortage and shortage.pods >= shortage.wanted and not shortage.only_outdated)
        return judgement.harmed[ref], bool(shortage and shortage.given_up), is_down, shortage.pods if shortage else 0

    writer = _Writer(judgement)
    return tuple(writer.problem(ref, worst[ref]) for ref in sorted(worst, key=rank, reverse=True))


def _worst_trial(workload: Ref, trials: Sequence[Trial]) -> Trial | None:
    def harm(trial: Trial) -> tuple[bool, int]:
        shortage = trial.census.shortages.get(workload)
        return workload in trial.census.blockages, shortage.pods if shortage else 0

    worst = max(trials, key=harm, default=None)
    return worst if worst and any(harm(worst)) else None


def _selected(pod: Pod, nodes: Iterable[NodeInfo]) -> tuple[str, ...]:
    return tuple(node.name for node in nodes if pod.spec.selects(node.labels, node.name))


class _Writer:
    def __init__(self, judgement: Judgement) -> None:
        self._judgement, self._scenario = judgement, judgement.scenario
        self._diagnoses_left = max(NODE_CHECKS // (len(self._scenario.snapshot.nodes) + 100), MIN_DIAGNOSES)
        self._staying: dict[int, Snapshot] = {}

    def problem(self, workload: Ref, trial: Trial | None) -> Problem:
        certain, moving = self._judgement.harmed[workload], self._scenario.moving.get(workload, ())
        nodes = tuple(sorted({pod.spec.node_name for pod in moving}))
        shortage = trial.census.shortages.get(workload) if trial else None
        budget = None
        if trial and (blockage := trial.census.blockages.get(workload)):
            kind, budget = Harm.BLOCKED, blockage.denial.budgets[0].ref
            pods = shortage.pods if shortage else len(blockage.pods)
            nodes = tuple(sorted({pod.spec.node_name for pod in blockage.pods}))
            why = self._blocked(blockage, shortage)
        elif trial and shortage:
            kind, pods = Harm.LOST if shortage.given_up else Harm.STRANDED, shortage.pods
            others = (each.census.shortages.get(workload) for each in self._judgement.trials)
            varies = any(other and other.pods != pods for other in others)
            why = self._short(workload, shortage, trial, varies=varies)
        else:
            proof = self._judgement.proof
            kind = Harm.STRANDED if proof.held_on.isdisjoint(nodes) else Harm.BLOCKED
            pods = proof.new_pods.get(workload, len(moving))
            in_sum = _Why(Cause.INSUFFICIENT_RESOURCES, (NoRoomInSum(pods),))
            why = _Why(None, (ProvedHarm(),)) if workload in proof.harmed else in_sum
        return Problem(
            kind=kind,
            workload=workload,
            pods=pods,
            certain=certain,
            headline=why.headline,
            cause=why.cause,
            details=why.details,
            budget=budget,
            nodes=nodes,
        )

    def _blocked(self, blockage: Blockage, shortage: Shortage | None) -> _Why:
        denial = blockage.denial
        names = tuple(budget.name for budget in denial.budgets)
        said = CannotEvict(len(blockage.pods)), BudgetBlocks(names, denial.reason, denial.standing)
        if waiting := [pod for pod in denial.culprits if not pod.spec.node_name]:
            return self._unplaced(waiting[0], blockage.snapshot, blockage.going).after(*said)
        return (self._why_short(shortage) if shortage else _Why()).after(*said)

    def _short(self, workload: Ref, shortage: Shortage, trial: Trial, *, varies: bool) -> _Why:
        preempted = tuple(self._preempted(workload, trial))
        if shortage.given_up:
            return _Why(None, (*preempted, NotBroughtBack(is_job=workload.known is Kind.JOB)))
        why = self._why_short(shortage)
        if shortage.only_outdated:
            return why.after(RolloutStalls(shortage.pods, shortage.wanted))
        short = Short(shortage.pods, shortage.wanted, has_pod=bool(shortage.waiting), at_worst=varies)
        return why.after(short, *preempted)

    def _preempted(self, workload: Ref, trial: Trial) -> Iterator[Evidence]:
        snapshot = self._scenario.snapshot
        own = (each for each in trial.preemptions if workload_of(each.victim, snapshot) == workload)
        if first := next(own, None):
            yield WouldBePreempted(workload_of(first.preemptor, snapshot), first.victim.spec.node_name)

    def _why_short(self, shortage: Shortage) -> _Why:
        if shortage.waiting:
            return self._unplaced(shortage.waiting[0], shortage.snapshot, shortage.going)
        if rejection := shortage.rejection:
            figures = (RefusalDetail(rejection.for_display()),) if rejection.requested else ()
            return _Why(Cause.CREATION_REJECTED, (CreationRefused(rejection),), figures)
        if pod := next(iter(shortage.on_dead_nodes), None):
            return _Why(None, ((StaysTerminating if pod.terminating else NeverEvicted)(pod.name, pod.spec.node_name),))
        return _Why(None, (WaitsInOrder(),))

    def _unplaced(self, pod: Pod, snapshot: Snapshot, going: frozenset[str]) -> _Why:
        """It is diagnosed in a cluster without the nodes that go, or the cause would be their cordon."""
        if not self._diagnoses_left:
            return _Why(Cause.UNKNOWN)
        self._diagnoses_left -= 1
        if id(snapshot) not in self._staying:
            self._staying[id(snapshot)] = snapshot.changed(drop=[snapshot.nodes[name].node for name in going])
        case = cases(self._staying[id(snapshot)], [pod], [], keep_analysis=True)[0]
        if case.cause is Cause.NODE_AFFINITY and not _selected(pod, case.snapshot.nodes.values()):
            nodes = self._scenario.snapshot.nodes
            if selected := _selected(pod, (nodes[name] for name in self._scenario.nodes)):
                return _Why(case.cause, (SelectsGoingNodes(selected),))
        analysis = case.classification.analysis
        if not (analysis and analysis.fits):
            details = rule_for(case.cause).details(case.analysis) if case.analysis else case.classification.details
            return _Why(case.cause, headline_of(case), details.why)
        rows = replay(pod, snapshot).rows
        if not (blockers := [(name, rows[name][0]) for name in analysis.fits if rows[name]]):
            return _Why(Cause.UNKNOWN)
        cause = Counter(blocker.cause for _, blocker in blockers).most_common(1)[0][0]
        node, blocker = next(each for each in blockers if each[1].cause is cause)
        key = blocker.rule.topology_key if isinstance(blocker, Skewed) else ""
        domains = {snapshot.nodes[name].labels.get(key) for name in going}
        domains -= {each.labels.get(key) for name, each in snapshot.nodes.items() if name not in going}
        return _Why(cause, (GoingNodesCount(tuple(sorted(filter(None, domains))), node, blocker),))
