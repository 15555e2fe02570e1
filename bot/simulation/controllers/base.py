"""What all controllers share: a workload's pods by revision and stage, and the making of new ones."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import chain, islice
from itertools import count as serial_numbers
from typing import ClassVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.inventory.owners import revision_hash, revisions
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod, Template
from bot.model.workloads import Workload
from bot.signals.admission import Rejection
from bot.simulation.pod_factory import PodFactory
from bot.simulation.policy import Policy
from bot.simulation.quotas import QuotaLedger
from bot.simulation.readiness import is_failing
from bot.simulation.state import ClusterState

NEW_REVISION = "simulated"  # stands for the revision of a template that was edited in the simulation


class Stage(IntEnum):
    """In the order in which a ReplicaSet deletes its pods."""

    REFUSED = 0  # the controller wants it, and admission does not let it in
    UNPLACED = 1
    FAILING = 2
    AVAILABLE = 3  # Ready, or starting with no error so far


_Group = tuple[str, Stage]  # a revision and a stage


class Replicas(Struct, frozen=True):
    wanted: int
    ready: int
    pending: int  # have no node
    missing: int  # have no pod
    replaced: int = 0  # were Ready, and were deleted in the run

    @property
    def short(self) -> int:
        return self.pending + self.missing


class Lack(Struct, frozen=True):
    """How many pods a workload is short of."""

    running: int
    up_to_date: int  # counts the old pods of a rollout too


def share(value: int | str | None, of: int, default: int | str, *, round_up: bool) -> int:
    """A strategy's field, such as 2 or "25%", as a number of pods."""
    value = default if value is None else value
    if isinstance(value, int):
        return value
    percent = int(value[:-1]) if value[:-1].isdecimal() else 0
    return math.ceil(of * percent / 100) if round_up else of * percent // 100


def _hash_of(template: Template) -> str:
    """For a template that no revision holds yet. Each edit has its own, also in a run that goes on from another."""
    return f"{NEW_REVISION}-{zlib.crc32(msgspec.json.encode(template.spec, order='sorted')):x}"


def _new_uids(pods: Sequence[Pod]) -> Iterator[str]:
    """A generator, so that a controller that makes no pod never reads its pods' UIDs."""
    taken = {pod.uid for pod in pods}  # an earlier run may have made some of them
    yield from (uid for number in serial_numbers(1) if (uid := f"simulated-{number}") not in taken)


def _deletion_cost(pod: Pod) -> int:
    text = pod.metadata.annotations.deletion_cost
    return int(text) if text and text.removeprefix("-").isdecimal() and len(text) < 12 else 0


class Controller:
    """By itself, it stands for a bare pod or an owner that we do not know, and makes no pods."""

    def __init__(self, workload: Ref, pods: Sequence[Pod], state: ClusterState, policy: Policy) -> None:
        self.workload, self.state, self.policy = workload, state, policy
        self.pods: dict[str, Pod] = {}  # neither finished nor terminating
        self.terminating: dict[str, Pod] = {}
        self.unknown = False  # whether it would have done something that we cannot predict
        self.given_up = False  # nothing will bring back the pods that it has lost
        self._deleting = ""  # the name of the last pod that it deleted itself
        self._groups: dict[_Group, dict[str, Pod]] = defaultdict(dict)
        self._group_of: dict[str, _Group] = {}
        self._replaced = 0
        state.budget.spend(10 + len(pods) * 3 // 2)
        for pod in pods:
            if not pod.finished:
                self._take(pod)
        self._at_first = len(self.pods)
        self._is_bare_pod = workload.known is Kind.POD and all(pod.name == workload.name for pod in pods)
        template_hashes = {template_hash for template_hash, _ in self._groups}
        self._cannot_start = {m for m in template_hashes if self.number(m, Stage.FAILING) and not self._has_ready(m)}

    @property
    def wanted(self) -> int:
        return self._at_first

    def replicas(self) -> Replicas:
        refused = self.number(stage=Stage.REFUSED)
        missing = max(refused, self.wanted - len(self.pods) + refused)
        ready, pending = self.number(stage=Stage.AVAILABLE), self.number(stage=Stage.UNPLACED)
        return Replicas(self.wanted, ready, pending, missing, self._replaced)

    def lack(self) -> Lack:
        return Lack(max(self.wanted - sum(self._running().values()), 0), 0)

    def at(self, stage: Stage) -> list[Pod]:
        return [pod for (_, own), pods in self._groups.items() if own is stage for pod in pods.values()]

    def on_dead_nodes(self, pods: Iterable[Pod]) -> list[Pod]:
        dead = self.state.dead_nodes
        return [pod for pod in pods if pod.spec.node_name in dead] if dead else []

    def reconcile(self) -> bool:
        """One pass of the controller. Returns whether it did anything."""
        return False

    def will_be_ready(self, pod: Pod) -> bool:
        """Not if pods of its revision have a node and none of them can start."""
        return revision_hash(pod) not in self._cannot_start

    def observe(self, old: Pod | None, new: Pod | None) -> None:
        if old:
            name = old.metadata.name
            goes = name in self.pods and (new is None or new.terminating)
            self.terminating.pop(name, None)
            self._replaced += goes and old.ready
            self._unfile(name)
            if goes and name != self._deleting:
                self.deleted_by_other(old)
            self._deleting = ""
        if new:
            self._take(new)

    def deleted_by_other(self, pod: Pod) -> None:
        """By a person, an eviction or preemption."""
        self.given_up |= self._is_bare_pod
        self.unknown |= not self._is_bare_pod

    def number(self, template_hash: str | None = None, stage: Stage | None = None) -> int:
        groups = self._groups.items()
        return sum(
            len(pods)
            for (m, s), pods in groups
            if (template_hash is None or m == template_hash) and (stage is None or s is stage)
        )

    def is_available(self, pod: Pod) -> bool:
        return self._group_of[pod.name][1] is Stage.AVAILABLE

    def _running(self) -> dict[str, int]:
        """How many pods of each revision are on a live node."""
        found: dict[str, int] = defaultdict(int)
        for (template_hash, stage), pods in self._groups.items():
            if stage > Stage.UNPLACED:
                found[template_hash] += len(pods) - len(self.on_dead_nodes(pods.values()))
        return found

    def _has_ready(self, template_hash: str) -> bool:
        return any(pod.ready for pod in self._groups[template_hash, Stage.AVAILABLE].values())

    def _take(self, pod: Pod) -> None:
        if pod.metadata.deletion_timestamp:
            self.terminating[pod.metadata.name] = pod
        elif not pod.spec.node_name:
            self._file(pod, Stage.UNPLACED)
        elif pod.status.phase != "Pending":
            self._file(pod, Stage.AVAILABLE if pod.status.holds("Ready") else Stage.FAILING)
        else:
            self.state.consult_if_read(Kind.EVENT)
            self._file(pod, Stage.FAILING if is_failing(pod, self.state.base) else Stage.AVAILABLE)

    def _file(self, pod: Pod, stage: Stage) -> None:
        name = pod.metadata.name
        self._group_of[name] = group = revision_hash(pod), stage
        self.pods[name] = self._groups[group][name] = pod

    def _unfile(self, name: str) -> None:
        if self.pods.pop(name, None):
            del self._groups[self._group_of.pop(name)][name]


class WorkloadController(Controller):
    """One that makes pods from a template."""

    REVISIONS: ClassVar[Kind | None] = None  # the kind that holds its earlier templates
    OVERLAPS: ClassVar[bool] = False  # whether it makes a new pod while an old one is still stopping

    def __init__(
        self, owner: Workload, pods: Sequence[Pod], state: ClusterState, policy: Policy, quotas: QuotaLedger
    ) -> None:
        super().__init__(owner.ref, pods, state, policy)
        self.owner = owner
        self.history = revisions(owner, state.base) if self.REVISIONS else []
        self.template_hash = self.history[0].template_hash if self.history else next(map(revision_hash, pods), "")
        observed = owner.status.observed_generation >= owner.metadata.generation
        if self.history and not observed:  # the controller has yet to see an edit, or a rollback
            same = (each.template_hash for each in self.history if each.template.spec == owner.spec.template.spec)
            self.template_hash = next(same, "") or _hash_of(owner.spec.template)
        self._factory = PodFactory(owner, pods, state, quotas)
        self._uids = _new_uids(pods)
        if self.REVISIONS and (len(self._groups) > 1 or len(self.pods) < self.wanted):
            state.consult_if_read(self.REVISIONS)
            self.unknown = not self.history and len(self.template_hashes) > 1

    @property
    def wanted(self) -> int:
        return self.owner.desired

    def update(self, owner: Workload, template_hash: str | None) -> None:
        """`template_hash` is the revision of its template, if that has changed."""
        if template_hash == NEW_REVISION:
            template_hash = _hash_of(owner.spec.template)
            if self.template_hash in self._cannot_start:
                self._cannot_start.add(template_hash)  # our edits never touch what makes a container fail
        self.owner, self.template_hash = owner, template_hash or self.template_hash
        self._needs_history()

    @property
    def rolls_out(self) -> bool:
        """Whether it replaces all its outdated pods by itself."""
        return False

    @property
    def steady(self) -> bool:
        """Whether it will do no more than replace, one for one, the pods that it loses."""
        alike = not self.rolls_out or self.number(self.template_hash) == len(self.pods)
        return alike and len(self.pods) == self.wanted and not (self.terminating or self.unknown)

    def lack(self) -> Lack:
        running, wanted = self._running(), self.wanted
        new = running[self.template_hash] if self.rolls_out else wanted
        return Lack(max(wanted - sum(running.values()), 0), max(wanted - new, 0))

    def successor(self, pod: Pod | None) -> Pod:
        """The pod that it would make in place of this one, or in addition for None. It is not created."""
        return self.draft(self.owner.spec.template, self.template_hash)

    def rejection(self, pod: Pod) -> Rejection | None:
        """Why the API server would not let the pod in now."""
        return self._factory.rejection(pod)

    def deleted_by_other(self, pod: Pod) -> None:
        self._needs_history()

    def retry_refused(self) -> bool:
        """After a pod of the namespace has gone, a quota may have room."""
        admitted = False
        for pods in [pods for (_, stage), pods in self._groups.items() if stage is Stage.REFUSED]:
            while pods and self._factory.admits(pod := next(iter(pods.values()))):
                self._unfile(pod.name)
                self._factory.create(pod)
                admitted = True
        return admitted

    def is_new(self, pod: Pod) -> bool:
        return revision_hash(pod) == self.template_hash

    def draft(self, template: Template, template_hash: str, name: str = "") -> Pod:
        self.unknown |= not self._factory.knows_classes_of(template)
        return self._factory.draft(template, template_hash, name, next(self._uids))

    def create(self, pod: Pod) -> None:
        if self._factory.admits(pod):
            self._factory.create(pod)
        else:
            self._file(pod, Stage.REFUSED)

    def delete(self, pod: Pod) -> None:
        if self._group_of[pod.name][1] is Stage.REFUSED:
            self._unfile(pod.name)
        else:
            self._deleting, state = pod.name, self.state
            if state.stopping is None or not (self.OVERLAPS and pod.holds_room):
                state.delete(pod)
            else:
                state.put(pod := replace(pod, metadata=replace(pod.metadata, deletion_timestamp=state.base.now)))
                state.stopping.append(pod)

    def grow(self, by: int) -> bool:
        for _ in range(by):
            self.create(self.draft(self.owner.spec.template, self.template_hash))
        return by > 0

    def shrink(self, template_hashes: Iterable[str], by: int, up_to: Stage = Stage.AVAILABLE) -> bool:
        """As a ReplicaSet does: pods with no node first, then those that are not Ready."""
        groups = [(template_hash, stage) for template_hash in template_hashes for stage in Stage if stage <= up_to]
        doomed = list(islice(chain.from_iterable(self._first_to_go(*group) for group in groups), max(by, 0)))
        for pod in doomed:
            self.delete(pod)
        return bool(doomed)

    def _first_to_go(self, template_hash: str, stage: Stage) -> Iterable[Pod]:
        """The cheapest to delete, and then those that share a node with more of the workload's pods."""
        group = self._groups[template_hash, stage].values()
        pods = reversed(group) if self.policy.newest_first else group
        if stage <= Stage.UNPLACED or len(group) < 2:
            return pods
        self.state.budget.spend(len(self.pods) // 8)
        siblings = Counter(pod.spec.node_name for pod in self.pods.values())
        return sorted(pods, key=lambda pod: (_deletion_cost(pod), -siblings[pod.spec.node_name]))

    @property
    def template_hashes(self) -> list[str]:
        """The revisions that have pods, oldest first."""
        ages = {revision.template_hash: revision.number for revision in self.history}
        return sorted(
            {template_hash for (template_hash, _), pods in self._groups.items() if pods},
            key=lambda m: (ages.get(m, 0), m),
        )

    def _needs_history(self) -> None:
        if self.REVISIONS:
            self.state.consulted.add(self.REVISIONS)
            self.unknown |= bool(self._at_first) and not self.history
