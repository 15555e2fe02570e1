"""What keeps a forecast from being sure: something that it turns on was not seen, or is not modelled."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from bot.diagnosis.unseen import unread_kinds
from bot.forecast.scenario import Scenario
from bot.forecast.shared_disks import disks_in_doubt
from bot.forecast.trials import Trial
from bot.model.evidence import Evidence
from bot.model.forecast import Apply, Drain, Loss, PoolUpgrade
from bot.model.kinds import Kind, Ref
from bot.model.namespaces import Quota
from bot.model.pod import DEFAULT_SCHEDULER, Pod
from bot.model.sentences import Text, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc
from bot.model.words import listed
from bot.scheduling.pvcs import pvcs_of
from bot.signals.admission import AdmissionCheck
from bot.simulation.census import Shortage
from bot.simulation.device_claims import unmodelled_devices
from bot.simulation.quotas import claim_cost

# Whatever these kinds hold, it can only add to the harm.
_RESTRICTING = frozenset({Kind.DISRUPTION_BUDGET, Kind.QUOTA, Kind.CSI_NODE, Kind.ATTACHMENT, Kind.DAEMON_SET})


class Doubt(Struct, frozen=True):
    why: Evidence
    workload: Ref | None = None  # None if it is about the whole forecast
    could_spare: bool = True  # whether a harm that was found might not come
    is_modelled: bool = True  # False if the simulation's outcome for the workload means nothing


class BudgetsUnseen(Evidence, frozen=True):
    def describe(self) -> str:
        return "PodDisruptionBudgets were not read, and one may block an eviction."


class UnknownController(Evidence, frozen=True):
    workload: Ref

    def describe(self) -> Text:
        name = mention(self.workload, f"{self.workload.kind} {self.workload.namespace}/{self.workload.name}")
        if self.workload.known is Kind.JOB:
            return sentence("Whether {name} retries a pod that is stopped could not be told.", name=name)
        if self.workload.known:
            return sentence("The next pod of {name} could not be worked out from what was read.", name=name)
        return sentence("What {name} does when it loses a pod is up to its operator, which is not modelled.", name=name)


class UnmodelledRule(Evidence, frozen=True):
    workload: Ref
    rule: str

    def describe(self) -> Text:
        return sentence(
            "The pods of {name} {rule}, which is not modelled.", name=mention(self.workload), rule=self.rule
        )


class ClaimsOverQuota(Evidence, frozen=True):
    quota: Ref

    def describe(self) -> Text:
        return sentence(
            "The new claims would exceed the quota {name}, so some may be refused.", name=mention(self.quota)
        )


class QuotaLetsGoLate(Evidence, frozen=True):
    workload: Ref

    def describe(self) -> Text:
        return sentence(
            "A quota would refuse the new pods of {name} at first. It stops counting the dead ones some minutes "
            "after their grace period, and what follows is not modelled.",
            name=mention(self.workload),
        )


class TooLarge(Evidence, frozen=True):
    def describe(self) -> str:
        return "The simulation reached its limit of work before the end, so others may come to harm."


def of_kinds(scenario: Scenario, consulted: Iterable[Kind]) -> tuple[list[Doubt], list[Kind]]:
    """The doubts, and the kinds that were needed and not read in full."""
    snapshot, operation, needed = scenario.snapshot, scenario.operation, set(consulted)
    doubts = [Doubt(why, could_spare=False) for why in (operation.unmodelled if isinstance(operation, Apply) else ())]
    unseen = needed & snapshot.gaps.keys()
    for kinds in (unseen - _RESTRICTING, unseen & _RESTRICTING):
        doubts += (Doubt(why, could_spare=not kinds <= _RESTRICTING) for why in unread_kinds(snapshot, kinds))
    if isinstance(operation, Drain | PoolUpgrade) and scenario.moving and not snapshot.sees(Kind.DISRUPTION_BUDGET):
        doubts.append(Doubt(BudgetsUnseen(), could_spare=False))
        unseen.add(Kind.DISRUPTION_BUDGET)
    return doubts, sorted(unseen)


def of_disks(scenario: Scenario) -> list[Doubt]:
    return [Doubt(why, why.workload, could_spare=False) for why in disks_in_doubt(scenario)]


def of_trial(trial: Trial, scenario: Scenario) -> Iterator[Doubt]:
    for workload in sorted(trial.unknown):
        yield Doubt(UnknownController(workload), workload, is_modelled=False)
    for workload, shortage in trial.census.shortages.items():
        pod = next(iter((*shortage.waiting, *shortage.refused)), None)
        if pod and (rule := _unmodelled_rule(pod, shortage.snapshot)):
            yield Doubt(UnmodelledRule(workload, rule), workload, is_modelled=False)
        elif pod and shortage.waiting and (why := scenario.autoscalers.doubt(pod, trial.added, shortage.snapshot)):
            yield Doubt(why, workload)
        elif isinstance(scenario.operation, Loss) and _waits_for_quota(shortage):
            yield Doubt(QuotaLetsGoLate(workload), workload)
    for quota in _exceeded_by(trial.new_claims, scenario.snapshot):
        yield Doubt(ClaimsOverQuota(quota.ref), could_spare=False)


def _waits_for_quota(shortage: Shortage) -> bool:
    """`count/pods` counts objects, and so keeps counting a pod that is stuck in Terminating."""
    refusal = shortage.rejection
    return bool(refusal and refusal.check is AdmissionCheck.QUOTA and "count/pods" not in refusal.requested)


def _unmodelled_rule(pod: Pod, snapshot: Snapshot) -> str:
    spec = pod.spec
    if spec.scheduler_name != DEFAULT_SCHEDULER:
        return f"are placed by {spec.scheduler_name}"
    if spec.scheduling_gates:
        return f"wait for the scheduling gate {listed(spec.gate_names)}"
    if devices := unmodelled_devices(pod, snapshot):
        return f"need devices, and depend on {devices}"
    if spec.pod_group:
        return f"are placed with their pod group {spec.pod_group}"
    if unseen := pvcs_of(pod, snapshot).unseen:
        return f"depend on {listed(sorted(kind.resource for kind in unseen))} that were not read"
    return "name their node and skip the scheduler" if spec.node_name else ""


def _exceeded_by(claims: Iterable[Pvc], snapshot: Snapshot) -> Iterator[Quota]:
    asked: dict[str, Counter[str]] = {}
    for pvc in claims:
        asked.setdefault(pvc.namespace, Counter()).update(claim_cost(pvc))
    for namespace, cost in asked.items():
        for quota in snapshot.objects_in(Quota, namespace).values():
            if any((left := quota.left(entry)) is not None and value > left for entry, value in cost.items()):
                yield quota
