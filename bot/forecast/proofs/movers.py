"""The pods that an operation makes the controllers create, for the workloads of which that is known in advance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from bot.forecast.scenario import Scenario
from bot.inventory.budgets import Reason
from bot.inventory.labelled import budgets_of
from bot.inventory.owners import revision_hash
from bot.inventory.stranded import is_silent
from bot.model.forecast import Loss, PoolUpgrade
from bot.model.kinds import Kind, Ref
from bot.model.namespaces import Quota
from bot.model.pod import Pod
from bot.model.quantity import Amounts
from bot.model.requests import requests_of
from bot.model.workloads import DaemonSet, StatefulSet
from bot.scheduling.devices.demand import perhaps_served, requests_of_any_node
from bot.simulation.applying import Update
from bot.simulation.cluster import Cluster
from bot.simulation.controllers.base import WorkloadController
from bot.simulation.controllers.job import JobController, retries_left
from bot.simulation.evictions import Evictions
from bot.simulation.node_operations import CORDON, outlasts_its_node
from bot.simulation.quotas import quota_cost

_FOR_GOOD = (Reason.OVERLAP, Reason.UNCOUNTABLE, Reason.NEEDS_ALL)


class Movers(Struct, frozen=True):
    """Equivalent pods that will need a node."""

    workload: Ref
    pod: Pod
    number: int
    asked: Amounts


class WorkloadClassifier:
    """Sorts the workloads. It only consults the cluster's controllers, and creates or deletes no pod."""

    def __init__(self, scenario: Scenario, cluster: Cluster) -> None:
        self.movers: list[Movers] = []
        self.harmed: set[Ref] = set()  # in every order, wherever there is room
        self.undecided: set[Ref] = set()
        self.held_on: set[str] = set()  # nodes with a pod that can never be evicted
        self.sharing: dict[Ref, set[Ref]] = defaultdict(set)  # the workloads under each budget
        self._scenario, self._cluster, self._snapshot = scenario, cluster, scenario.snapshot
        self._evictions = Evictions(cluster.state)
        self._is_loss = isinstance(scenario.operation, Loss)
        self._dead = {name for name in scenario.nodes if is_silent(scenario.snapshot.nodes[name].node)}

    def replace(self, workload: Ref, pods: Sequence[Pod]) -> None:
        """These pods are on nodes that go."""
        controller = self._cluster.controller(workload)
        if not self._is_loss:
            self._check_budgets(workload, pods, may_grow=len(controller.pods) < controller.wanted)
        if self._dead and any(pod.spec.node_name in self._dead for pod in pods):
            self.undecided.add(workload)
        elif not isinstance(controller, WorkloadController):
            is_bare = workload.known is Kind.POD and not pods[0].controller and len(controller.pods) == 1
            (self.harmed if is_bare else self.undecided).add(workload)
        elif self._is_loss and _is_not_replaced(controller, pods, self._scenario):
            self.harmed.add(workload)
        else:
            if not (controller.steady and self._has_retries(controller, len(pods))):
                self.undecided.add(workload)
            for old, number in _distinct(pods, one_by_one=isinstance(controller.owner, StatefulSet)):
                self._succeed(controller, old, number)

    def update(self, update: Update) -> None:
        owner, controller = update.owner, self._cluster.controller(update.owner.ref)
        if not isinstance(controller, WorkloadController) or not controller.steady or isinstance(owner, DaemonSet):
            self.undecided.add(owner.ref)
            return
        existing = len(controller.pods)
        if controller.lack().running:  # it may be no shorter afterwards
            self.undecided.add(owner.ref)
        controller.update(owner, update.template_hash)
        if (number := owner.desired - (0 if update.template_hash else existing)) <= 0:
            return
        pod = controller.successor(None)
        is_stateful = isinstance(owner, StatefulSet)
        if existing and (
            not controller.rolls_out
            or not controller.will_be_ready(pod)
            or (is_stateful and update.template_hash and number < existing)
        ):
            self.undecided.add(owner.ref)
        if owner.spec.volume_claim_templates or controller.unknown or not self._admits(controller, pod, number):
            self.undecided.add(owner.ref)
        self._add(owner.ref, pod, number)

    def _succeed(self, controller: WorkloadController, old: Pod, number: int) -> None:
        new, snapshot, quotas = controller.successor(old), self._snapshot, self._cluster.quotas
        if self._is_loss:  # the old pods stay, and count against quotas
            admitted = self._admits(controller, new, number)
        else:
            has_quota, version = snapshot.objects_in(Quota, old.namespace), snapshot.site.version
            quotas.record(old, -1)
            admitted = not controller.rejection(new)
            admitted &= not has_quota or quota_cost(old, version) == quota_cost(new, version)
            quotas.record(old, +1)
            budgets = budgets_of(old, snapshot)
            admitted &= budgets == budgets_of(new, snapshot) and (not budgets or controller.will_be_ready(new))
        if isinstance(self._scenario.operation, PoolUpgrade):  # its place on an old node is counted as a mover's
            asked = requests_of(new, snapshot.site.version)
            admitted &= all(value <= asked.get(r, 0) for r, value in requests_of(old, snapshot.site.version).items())
        if controller.unknown or not admitted or (controller.REVISIONS and not controller.history):
            self.undecided.add(controller.workload)
        self._add(controller.workload, new, number)

    def _add(self, workload: Ref, pod: Pod, number: int) -> None:
        asked, unsure = requests_of_any_node(pod, self._snapshot), perhaps_served(pod, self._snapshot)
        self.movers.append(Movers(workload, pod, number, {r: n for r, n in asked.items() if r not in unsure}))

    def _admits(self, controller: WorkloadController, pod: Pod, number: int) -> bool:
        """In addition to all the pods that there are, and those admitted so far."""
        self._cluster.quotas.record(pod, number - 1)
        admitted = not controller.rejection(pod)
        self._cluster.quotas.record(pod, +1)
        return admitted

    def _has_retries(self, controller: WorkloadController, pods: int) -> bool:
        if not isinstance(controller, JobController):
            return True
        times = len(self._scenario.nodes) if isinstance(self._scenario.operation, PoolUpgrade) else 1
        if isinstance(self._scenario.operation, PoolUpgrade) and controller.successor(None).spec.tolerates(CORDON):
            times *= 2  # it may come back to a drained node, and go again with it
        return (retries_left(controller.owner) or 0) >= pods * times

    def _check_budgets(self, workload: Ref, pods: Sequence[Pod], *, may_grow: bool) -> None:
        """A budget that allows one eviction allows them all, one by one, if each replacement becomes Ready."""
        for pod in {(id(pod.labels), id(pod.status)): pod for pod in pods}.values():
            for budget in budgets_of(pod, self._snapshot):
                self.sharing[budget.ref].add(workload)
            denial = self._evictions.denial(pod)
            if denial and denial.reason in _FOR_GOOD and not (may_grow and denial.reason is Reason.NEEDS_ALL):
                self.harmed.add(workload)
                self.held_on.update(each.spec.node_name for each in pods)
            elif denial:
                self.undecided.add(workload)


def _is_not_replaced(controller: WorkloadController, pods: Sequence[Pod], scenario: Scenario) -> bool:
    """Whether some of these pods stay on their dead nodes with no replacement."""
    if isinstance(controller.owner, StatefulSet):
        return True
    if isinstance(controller, JobController) and controller.waits_for_old_pods:
        return True
    return any(pod.spec.tolerations and outlasts_its_node(pod, scenario.snapshot) for pod in pods)


def _distinct(pods: Sequence[Pod], *, one_by_one: bool) -> Iterator[tuple[Pod, int]]:
    alike: dict[object, list[Pod]] = defaultdict(list)
    for pod in pods:
        owners = pod.metadata.owner_references
        alike[pod.name if one_by_one else (owners[0].uid, revision_hash(pod))].append(pod)
    return ((own[0], len(own)) for own in alike.values())
