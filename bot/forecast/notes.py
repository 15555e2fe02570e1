"""What else is worth knowing of an operation, and what its forecast assumes."""

from collections import Counter
from collections.abc import Iterator

from bot.forecast.capacity import replicas_that_fit
from bot.forecast.judgement import Judgement
from bot.forecast.scenario import Scenario
from bot.inventory.clouds import Cloud, cloud_of
from bot.inventory.labelled import budgets_of
from bot.inventory.owners import owner_of, pods_of
from bot.inventory.pod_autoscalers import hpa_of
from bot.inventory.stranded import is_silent
from bot.model.evidence import Evidence
from bot.model.forecast import Apply, Basis, Drain, Loss, PoolUpgrade, Scale, Verdict
from bot.model.kinds import Kind, Ref
from bot.model.node import ZONE
from bot.model.requests import NEWEST, dotted
from bot.model.sentences import Text, listed_texts, mention, sentence
from bot.model.words import count, listed
from bot.model.workloads import Deployment, WorkloadSpec
from bot.scheduling.scores import MIN_NODES_TO_FIND
from bot.simulation.evictions import needed_of
from bot.simulation.node_operations import CORDON

_WHEN_BLOCKED = {
    Cloud.EKS: "EKS waits 15 minutes for a blocked node, and then fails the update with PodEvictionFailure.",
    Cloud.GKE: "GKE waits 60 minutes for a blocked node, and then deletes its pods in spite of their budget.",
    Cloud.AKS: "AKS waits 30 minutes for a blocked node, and then stops the upgrade.",
}


class PodsMove(Evidence, frozen=True):
    pods: int
    workloads: int

    def describe(self) -> str:
        if not self.pods:
            return "No pod would have to move."
        return f"{count(self.pods, 'pod')} of {count(self.workloads, 'workload')} would have to move."


class WorkloadsNote(Evidence, frozen=True):
    workloads: tuple[Ref, ...]

    def about(self, text: str) -> Text:
        return sentence(text, names=listed_texts(map(mention, self.workloads)))


class BrieflyDown(WorkloadsNote, frozen=True):
    def describe(self) -> Text:
        return self.about("{names} would have no ready pod for a moment.")


class ScratchDataGoes(WorkloadsNote, frozen=True):
    def describe(self) -> Text:
        return self.about("The emptyDir data of {names} would go.")


class MayComeBack(WorkloadsNote, frozen=True):
    def describe(self) -> Text:
        return self.about("Pods of {names} tolerate a cordon, and may come back to a drained node.")


class StaysShort(WorkloadsNote, frozen=True):
    def describe(self) -> Text:
        return self.about("{names} would stay as short of running, up-to-date pods as now.")


class NoRollout(WorkloadsNote, frozen=True):
    def describe(self) -> Text:
        return self.about(
            "{names} would keep old pods, being paused, partitioned or OnDelete. Those were not replaced."
        )


class CloudWhenBlocked(Evidence, frozen=True):
    cloud: Cloud

    def describe(self) -> str:
        return _WHEN_BLOCKED[self.cloud]


class NeedsNodes(Evidence, frozen=True):
    pool: str
    nodes: int

    def describe(self) -> str:
        return f"It needs {count(self.nodes, 'new node')} from {self.pool}, which has room under its limit."


class EvictionsSlow(Evidence, frozen=True):
    zones: tuple[str, ...]

    def describe(self) -> str:
        return (
            f"With most but not all of {listed(self.zones)} down, Kubernetes slows its evictions, or stops them at up "
            "to 50 nodes. The pods may not move until you delete those nodes."
        )


class ReplicasFit(Evidence, frozen=True):
    replicas: int

    def describe(self) -> str:
        return f"The nodes and quotas as they are have room for {count(self.replicas, 'replica')}."


class HpaUndoes(Evidence, frozen=True):
    hpa: Ref
    least: int
    most: int
    asked: int

    def describe(self) -> Text:
        bound = min(max(self.asked, self.least), self.most)
        then = "may undo this" if bound == self.asked else f"would undo this, to {bound:,}"
        text = "The HPA {name} keeps it between {least} and {most} replicas, and {then}."
        return sentence(text, name=mention(self.hpa), least=f"{self.least:,}", most=f"{self.most:,}", then=then)


class DependsOnOrder(Evidence, frozen=True):
    harmful: int
    trials: int

    def describe(self) -> str:
        return (
            "It depends on which pods are placed first, and on which of equally good nodes: "
            f"{self.harmful:,} of {count(self.trials, 'simulated order')} did harm."
        )


class Assumes(Evidence, frozen=True):
    what: str

    def describe(self) -> str:
        return self.what


def notes_on(judgement: Judgement) -> Iterator[Evidence]:
    scenario, snapshot, operation = judgement.scenario, judgement.scenario.snapshot, judgement.scenario.operation
    if scenario.nodes:
        yield from _of_moving_pods(judgement)
    blocked = judgement.proof.held_on or any(each.census.blockages for each in judgement.trials)
    if isinstance(operation, PoolUpgrade) and blocked and (cloud := cloud_of(snapshot)):
        yield CloudWhenBlocked(cloud)
    if isinstance(operation, Loss) and (zones := _mostly_down(scenario)):
        yield EvictionsSlow(zones)
    most = max((each.added for each in judgement.trials), key=lambda by: sum(map(len, by.values())), default=None)
    yield from (NeedsNodes(pool, len(nodes)) for pool, nodes in (most or {}).items())
    if isinstance(operation, Scale):
        if judgement.verdict is not Verdict.UNKNOWN and (fit := replicas_that_fit(scenario)) is not None:
            yield ReplicasFit(fit)
        if operation.replicas and (hpa := hpa_of(operation.workload, snapshot)):
            yield HpaUndoes(hpa.ref, hpa.spec.min_replicas, hpa.spec.max_replicas, operation.replicas)
    short = {ref for each in judgement.trials for ref in each.census.still_short} - judgement.harmed.keys()
    if short := short - {each.workload for each in judgement.doubts}:
        yield StaysShort(tuple(sorted(short)))
    edited = (each.owner for each in scenario.updates if each.template_hash)
    if held := [o.ref for o in edited if o.spec.paused or (not isinstance(o, Deployment) and _holds_back(o.spec))]:
        yield NoRollout(tuple(held))


def _holds_back(spec: WorkloadSpec) -> bool:
    strategy = spec.update_strategy
    return strategy.type == "OnDelete" or bool(strategy.rolling_update and strategy.rolling_update.partition)


def _of_moving_pods(judgement: Judgement) -> Iterator[Evidence]:
    scenario, snapshot, operation = judgement.scenario, judgement.scenario.snapshot, judgement.scenario.operation
    yield PodsMove(sum(map(len, scenario.moving.values())), len(scenario.moving))
    at_once = max(operation.surge, 1) if isinstance(operation, PoolUpgrade) else len(scenario.nodes)
    down, scratch, returning = [], [], []
    for workload, pods in sorted(scenario.moving.items()):
        owner, ready = owner_of(workload, snapshot), [pod for pod in pods if pod.ready]
        if owner and any(volume.empty_dir is not None for volume in owner.spec.template.spec.volumes):
            scratch.append(workload)
        if not isinstance(operation, Loss) and pods[0].spec.tolerates(CORDON):
            returning.append(workload)
        if (
            workload in judgement.harmed
            or workload.known is Kind.JOB
            or len({p.spec.node_name for p in ready}) > at_once
        ):
            continue
        everyone = pods_of(workload, snapshot)
        if ready and sum(pod.ready for pod in everyone) == len(ready):
            budgets = [] if isinstance(operation, Loss) else budgets_of(ready[0], snapshot)
            down += [] if len(ready) > 1 and any(needed_of(each, len(ready)) for each in budgets) else [workload]
    for type_, workloads in ((BrieflyDown, down), (ScratchDataGoes, scratch), (MayComeBack, returning)):
        if workloads:
            yield type_(tuple(workloads))


def _mostly_down(scenario: Scenario) -> tuple[str, ...]:
    """The zones in which more than 2 nodes, and at least 55% of them but not all, would be unready."""
    nodes, going = scenario.snapshot.nodes.values(), set(scenario.nodes)
    total = Counter(node.labels.get(ZONE, "the cluster") for node in nodes)
    down = Counter(node.labels.get(ZONE, "the cluster") for node in nodes if node.name in going or is_silent(node.node))
    return tuple(sorted(zone for zone, n in down.items() if n > 2 and 0.55 * total[zone] <= n < total[zone]))


def assumptions_of(judgement: Judgement) -> Iterator[Evidence]:
    operation, trials = judgement.scenario.operation, judgement.trials
    yield Assumes("Nothing else changes meanwhile, and a new pod that gets a node becomes Ready.")
    if (version := judgement.scenario.snapshot.site.version) > NEWEST:
        yield Assumes(f"Kubernetes {dotted(version)} behaves as {dotted(NEWEST)} does, the last whose rules we know.")
    if judgement.basis is Basis.SIMULATION and trials:
        yield Assumes("The scheduler scores nodes as it does by default.")
        if len(judgement.scenario.snapshot.nodes) > MIN_NODES_TO_FIND:
            yield Assumes("Each pod chose among a sample of the nodes that fit; the scheduler's sample will differ.")
    match operation:
        case Drain():
            yield Assumes(
                "The nodes are cordoned, then drained with --ignore-daemonsets --delete-emptydir-data --force."
            )
        case PoolUpgrade(surge=0):
            yield Assumes("Nodes go one at a time, in any order, and each new one joins after the old one has gone.")
        case PoolUpgrade(surge=surge):
            yield Assumes(
                f"Nodes go {surge:,} at a time, in any order, and each new one joins before the old is drained."
            )
        case Loss():
            yield Assumes("The nodes stay in the API, and their pods are evicted after about five minutes.")
        case Apply():
            yield Assumes(
                "The API server and its webhooks accept it, and change the pods as they did the present ones."
            )
    if any(each.added for each in trials):
        yield Assumes("The cloud has the machines that the autoscaler asks for.")
    if any(each.new_claims for each in trials):
        yield Assumes("The storage driver makes a volume for each new claim of its class.")
