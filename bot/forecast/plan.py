"""One plan to carry out before the operation. It grows until a forecast of the cluster after all of it is safe."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from bot.fixes.rules.resize import Growth, grow_pools
from bot.forecast.autoscalers import templates_among
from bot.forecast.judgement import MAX_TRIALS, Judgement, judge
from bot.forecast.scenario import scenario_of
from bot.forecast.steps import Proposal, proposals
from bot.forecast.trials import TrialRunner
from bot.forecast.worst_orders import worst_orders
from bot.inventory.clouds import pool_of
from bot.inventory.nodes import has_temporary_taint
from bot.inventory.owners import workload_of
from bot.model.change import Fix, FixKind, NewNodes, kubectl
from bot.model.evidence import Evidence
from bot.model.forecast import Precaution, Verdict
from bot.model.kinds import Ref
from bot.model.node import HOSTNAME, ZONE
from bot.model.pod import Pod
from bot.model.sentences import Sentence, Text, listed_texts, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.words import capital, listed
from bot.simulation.autoscaling import Autoscale, Supply
from bot.simulation.budget import Budget
from bot.simulation.census import Census
from bot.simulation.cluster import Cluster
from bot.simulation.node_template import NodeTemplate
from bot.simulation.policy import policies_for, scored
from bot.simulation.run import Script, SimulationResult, run

MAX_ROUNDS, MAX_STEPS = 8, 12
_ORDERS = 6  # in which the plan's own pods are placed, and in which nodes are counted
_BY_HAND = "by hand"
_Nodes = Counter[NodeTemplate]


class AfterPlan(Evidence, frozen=True):
    verdict: Verdict
    harmed: tuple[Ref, ...]
    is_proved: bool

    def describe(self) -> Text:
        if self.verdict is Verdict.SAFE:
            return "then it is safe" if self.is_proved else "then it is safe in simulation"
        if not self.harmed:
            return "then no harm is found"
        return sentence("then only {names} may come to harm", names=listed_texts(map(mention, self.harmed)))


class _Plan(Struct, frozen=True):
    steps: dict[object, Proposal]  # by the obstacle that each removes
    nodes: _Nodes


def proved_plan(first: Judgement, snapshot: Snapshot, budget: Budget) -> Precaution | None:
    """`snapshot` is the cluster before the operation, which for an apply is not yet that of the judgement."""
    return _Planner(first, snapshot, budget).best() if first.harmed and first.trials else None


class _Planner:
    def __init__(self, first: Judgement, snapshot: Snapshot, budget: Budget) -> None:
        self._first, self._snapshot, self._budget = first, snapshot, budget
        self._supply = Supply(_BY_HAND, _templates(first), {})
        self._failed: list[Proposal] = []

    def best(self) -> Precaution | None:
        plan, outcomes = _Plan({}, Counter()), [self._first]
        best, least = None, len(self._first.harmed)
        for _ in range(MAX_ROUNDS):
            if not least or self._budget.left <= 0 or not (larger := self._extended(plan, outcomes)):
                break
            if after := self._judged(larger, quick=True):
                plan, outcomes = larger, after
                if len(harmed := _harmed(outcomes)) < least:
                    best, least = (plan, outcomes), len(harmed)
        if best is None:
            return None
        plan, outcomes = best
        if least:  # a quick judgement may have missed some
            outcomes = self._judged(plan, quick=False)
        is_sound = outcomes and all(trial.at_rest for each in outcomes for trial in each.trials)
        if not is_sound or len(_harmed(outcomes)) >= len(self._first.harmed):
            return None
        # Where the plan's own pods land is only simulated.
        is_proved = len(outcomes) == 1 and outcomes[0].proof.safe
        verdict = _worst([each.verdict for each in outcomes])
        return _written(plan, AfterPlan(verdict, _harmed(outcomes), is_proved), self._first)

    def _extended(self, plan: _Plan, outcomes: Sequence[Judgement]) -> _Plan | None:
        """Edits come first, since they decide how many nodes are needed."""
        worst, steps = max(outcomes, key=lambda each: len(each.harmed)), dict(plan.steps)
        for obstacle, options in proposals(worst, self._snapshot).items():
            if (taken := steps.get(obstacle)) in options and taken.kind is FixKind.SCALE_UP:
                self._failed.append(taken)
            if (step := next((each for each in options if each not in self._failed), None)) and len(steps) < MAX_STEPS:
                steps[obstacle] = step
        if steps != plan.steps:
            return _Plan(steps, plan.nodes + self._nodes_for_steps(_Plan(steps, plan.nodes)))
        orders = worst_orders(worst.scenario, worst.proof.undecided)
        runner = TrialRunner(worst.scenario, worst.proof.held_on, more_supplies=(self._supply,), worst_orders=orders)
        waited = [
            t.seed for t in worst.trials if t.census.blockages or any(s.waiting for s in t.census.shortages.values())
        ]
        more: _Nodes = Counter()
        for seed in waited[:_ORDERS]:
            if (trial := runner.play(seed, self._budget)).at_rest:
                more = max(more, Counter(trial.added.get(_BY_HAND, ())), key=Counter.total)
        return _Plan(steps, plan.nodes + more) if more else None

    def _nodes_for_steps(self, plan: _Plan) -> _Nodes:
        autoscale = Autoscale((*self._first.scenario.autoscalers.supplies, self._supply), "added-later")
        run(self._snapshot, [autoscale, Script(partial(_carry_out, plan, Census()))], scored(0), self._budget)
        return Counter(autoscale.added.get(_BY_HAND, ()))

    def _judged(self, plan: _Plan, *, quick: bool) -> list[Judgement]:
        """A forecast for each way in which the plan's own pods land. Empty if the plan itself could do harm."""
        clusters: dict[object, Snapshot] = {}
        # A rollout's new pods are scored while old ones come and go, so they may land on any node that fits.
        rolls = any(step.kind is FixKind.HONOR_TAINTS for step in plan.steps.values())
        for policy in (*map(scored, range(_ORDERS)), *(policies_for(self._snapshot) if rolls else ())):
            census, autoscale = Census(), Autoscale(self._first.scenario.autoscalers.supplies, "added-later")
            actors = [autoscale, Script(partial(_carry_out, plan, census))]
            result = run(self._snapshot, actors, policy, self._budget)
            if census.shortages or result.unknown or not result.at_rest:
                steps = [step for step in plan.steps.values() if step.kind in (FixKind.SCALE_UP, FixKind.HONOR_TAINTS)]
                hurt = census.shortages.keys() | result.unknown
                self._failed += [step for step in steps if step.changes[-1].target in hurt] or steps
                return []
            clusters.setdefault(_placement(result), result.snapshot)
            if not result.had_choice:
                break
        operation, trials = self._first.scenario.operation, max(MAX_TRIALS // len(clusters), MAX_TRIALS // 3)
        outcomes: list[Judgement] = []
        for each in clusters.values():
            if not (quick and outcomes and outcomes[-1].harmed):
                outcomes.append(judge(scenario_of(each, operation), self._budget, most=trials, quick=quick))
        return outcomes


def _placement(result: SimulationResult) -> object:
    """How many pods of each workload the run has left on each node."""
    snapshot = result.snapshot
    pods = filter(None, (snapshot.get(Pod, *key.split("/")) for key in result.bindings))
    return frozenset(Counter((workload_of(pod, snapshot), pod.spec.node_name) for pod in pods).items())


def _harmed(outcomes: Sequence[Judgement]) -> tuple[Ref, ...]:
    return tuple(sorted({ref for each in outcomes for ref in each.harmed}))


def _carry_out(plan: _Plan, census: Census, cluster: Cluster) -> Iterator[None]:
    for number, template in enumerate(plan.nodes.elements(), 1):
        name = f"added-node-{number}"
        while name in cluster.state.nodes:
            name = f"new-{name}"
        template.add_to(cluster, name)
    yield
    for step in plan.steps.values():
        for change in step.changes:
            change.start(cluster)
    yield
    census.take(cluster)


def _worst(verdicts: Sequence[Verdict]) -> Verdict:
    if len(set(verdicts)) == 1:
        return verdicts[0]
    return Verdict.UNKNOWN if Verdict.UNKNOWN in verdicts else Verdict.RISKY


def _templates(judgement: Judgement) -> tuple[NodeTemplate, ...]:
    """Copies of the nodes that stay come before copies of those that go."""
    scenario, snapshot, going = judgement.scenario, judgement.scenario.snapshot, set(judgement.scenario.nodes)
    specs = [each.waiting[0].spec for t in judgement.trials for each in t.census.shortages.values() if each.waiting]
    keys = {key for spec in specs for key in spec.node_selector}
    keys |= {rule.key for spec in specs for term in spec.node_terms for rule in term.match_expressions}
    plain = (node for node in snapshot.nodes.values() if not has_temporary_taint(node.node, snapshot))
    nodes = sorted(plain, key=lambda node: (node.name in going, node.name))
    return templates_among(nodes, scenario.lost_zones, sorted(keys - {HOSTNAME}))


def _written(plan: _Plan, after: AfterPlan, first: Judgement) -> Precaution:
    snapshot, steps = first.scenario.snapshot, list(plan.steps.values())
    changes = [change for step in steps for change in step.changes]
    commands = tuple(kubectl(snapshot.site, *change.kubectl()) for change in changes)
    notes = tuple(dict.fromkeys(note for step in steps for note in step.notes))
    actions, targets = [step.action for step in steps], tuple(dict.fromkeys(change.target for change in changes))
    if not plan.nodes:
        action = _capital(listed_texts(actions, MAX_STEPS))
        return Precaution(Fix(steps[0].kind, action, commands, after, notes, targets), after.verdict)
    likes = [(snapshot.nodes[template.like], number) for template, number in plan.nodes.items()]
    zoned = len({node.labels.get(ZONE) for node in snapshot.nodes.values()}) > 1
    growth = [Growth(like, pool_of(like), like.labels.get(ZONE, "") if zoned else "", n) for like, n in likes]
    fix = grow_pools(growth, snapshot, at_limit=False)
    if limited := sorted(
        {each.pool for each in growth if each.pool in first.scenario.autoscalers.at_limit and each.pool}
    ):
        notes = (
            f"{capital(listed(limited))} has no room for that under its autoscaler's limit, so raise that.",
            *notes,
        )
    fix = replace(
        fix,
        action=listed_texts([fix.action, *actions], MAX_STEPS + 1),
        prediction=after,
        notes=(*notes, *(() if limited and not fix.commands else fix.notes)),
        targets=targets,
        add_nodes=tuple(NewNodes(like.name, number) for like, number in likes),
    )
    return Precaution(fix, after.verdict, commands)


def _capital(text: Sentence) -> Sentence:
    first, *rest = text.parts
    return Sentence((capital(first) if isinstance(first, str) else first, *rest))
