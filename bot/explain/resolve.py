"""From the name that someone typed to the pods and workloads that they mean."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.diagnosis.drains import drain_notes, held_workloads
from bot.diagnosis.unseen import check_all_clear
from bot.explain.generated_names import makers_of
from bot.explain.groups import GroupKind, Members, groups_in, without_older_runs
from bot.explain.unknown_names import check_namespace, no_such_name
from bot.inventory.owners import owner_of, pods_of, top_owners, workload_of
from bot.inventory.preemption import preempted_for
from bot.inventory.queue_entries import held_as, held_in
from bot.inventory.refusals import rejection_of
from bot.inventory.stranded import is_silent, is_waiting, waiting_in
from bot.model.diagnosis import Question
from bot.model.errors import NotPending, Refusal
from bot.model.evidence import Evidence
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.sentences import Text, joined
from bot.model.snapshot import Gap, Snapshot
from bot.model.words import count, listed
from bot.model.workloads import WORKLOAD_TYPES, Workload


class Replaced(Evidence, frozen=True):
    name: str
    state: str = "is gone"

    def describe(self) -> str:
        return f"{self.name} {self.state}, so this is about its workload."


class InGroup(Evidence, frozen=True):
    kind: GroupKind
    name: str
    stuck: int

    def describe(self) -> str:
        if self.kind is not GroupKind.CRON_JOB:
            return f"This is part of the {self.kind} {self.name}."
        which = f"the newest of {self.stuck} stuck runs" if self.stuck > 1 else "a run"
        return f"This is {which} of CronJob/{self.name}."


class Subjects(Struct, frozen=True):
    """The pods and workloads that a question is about."""

    pods: tuple[Pod, ...] = ()  # Pending or stranded ones
    owners: tuple[Workload, ...] = ()
    around: tuple[Pod, ...] = ()  # every such pod in the namespaces that were searched
    workload: Ref | None = None  # the workload that the name resolved to, if it is just one
    stuck: int = 0  # how many workloads of a group are stuck
    group: str = ""  # such as "Helm release web in shop", if none is
    detour: Replaced | InGroup | None = None  # how the name led to a workload of another name
    held: tuple[Ref, ...] = ()  # jobs that have no pod because a batch queue holds them

    @property
    def gone(self) -> bool:
        return isinstance(self.detour, Replaced)


def subjects(snapshot: Snapshot, question: Question) -> Subjects:
    """Resolves the name as a pod, a workload or group, a prefix, or a pod that is gone. Raises a Refusal otherwise."""
    waiting = waiting_in(snapshot, question.namespace)
    if question.namespace and not waiting:
        check_namespace(question.namespace, snapshot)
    if not question.name:
        held = tuple(held_in(snapshot, question.namespace))
        return Subjects(tuple(waiting), tuple(top_owners(snapshot, question.namespace)), held=held)
    if pods := list(_pods_named(snapshot, question)):
        return _of_pod(pods, question, snapshot, waiting)
    if found := _of_name(question, snapshot, waiting):
        return found
    if by_prefix := _by_prefix(question, snapshot, waiting):
        return _of_workload(*_the_one(by_prefix, question.name, snapshot), snapshot, waiting)
    for name, kind in makers_of(question.name) if question.kind in (None, Kind.POD, Kind.JOB, Kind.REPLICA_SET) else ():
        if found := _of_name(Question(name, question.namespace, kind), snapshot, waiting, releases=False):
            return replace(found, detour=Replaced(question.name))
    raise no_such_name(question, snapshot, waiting)


def _of_pod(pods: list[Pod], question: Question, snapshot: Snapshot, waiting: list[Pod]) -> Subjects:
    workload, (pod,) = _the_one({workload_of(pod, snapshot): [pod] for pod in pods}, question.name, snapshot)
    if is_waiting(pod, snapshot):
        return _of_workload(workload, [pod], snapshot, waiting)
    if snapshot.gaps.get(Kind.POD) is Gap.STALE:
        check_all_clear(snapshot, workload.namespace, workload)
    others = [other for other in pods_of(workload, snapshot) if other.pending]
    never_ran = pod.terminating and pod.controller and not pod.spec.node_name  # its successor may be a moment away
    if never_ran or (others and (pod.terminating or pod.finished)):
        detour = Replaced(pod.name, "has ended" if pod.finished else "is being deleted")
        return replace(_of_workload(workload, others, snapshot, waiting), detour=detour)
    if not others and (held := held_workloads(snapshot).get(workload)) and any(each.pod is pod for each in held.held):
        return _of_workload(workload, [], snapshot, waiting)
    siblings = f"{workload} has {count(len(others), 'other pod')} Pending." if others else ""
    notes = (*_preemptions([pod], snapshot), *drain_notes([pod], snapshot))
    raise NotPending(joined((_state_of_pod(pod, snapshot), *notes, siblings)))


def _of_name(question: Question, snapshot: Snapshot, waiting: list[Pod], releases: bool = True) -> Subjects | None:
    """The workload of just that name, and what is stuck in a group of that name: a release's hook, say."""
    name = question.name
    found = _owners_where(lambda other: other == name, question, snapshot, waiting)
    members = (
        groups_in(snapshot, question.namespace).get(name, {}) if question.kind in (None, GroupKind.CRON_JOB) else {}
    )
    if question.kind or not releases:
        members = {member: kind for member, kind in members.items() if kind is GroupKind.CRON_JOB}
    if members.keys() - found.keys() and (group := _of_group(name, members, found, snapshot, waiting)):
        return group
    return _of_workload(*_the_one(found, name, snapshot), snapshot, waiting) if found else None


def _of_group(
    name: str, members: Members, namesakes: dict[Ref, list[Pod]], snapshot: Snapshot, waiting: list[Pod]
) -> Subjects | None:
    """None if the workloads of that very name say all that there is to say."""
    pods: dict[Ref, list[Pod]] = {member: [] for member in members}
    for pod in waiting:
        if (workload := workload_of(pod, snapshot)) in pods:
            pods[workload].append(pod)
    pods |= namesakes
    stuck = [workload for workload, some in pods.items() if _is_stuck(workload, some, snapshot)]
    if namesakes and namesakes.keys() >= set(stuck):
        return None
    kind = min(members.values(), key=list(GroupKind).index)
    shown = without_older_runs(stuck or pods, snapshot)
    owners = tuple(owner for workload in shown if (owner := owner_of(workload, snapshot)))
    namespaces = sorted({workload.namespace for workload in shown})
    if not stuck:
        return Subjects((), owners, tuple(waiting), group=f"{kind} {name} in {listed(namespaces)}")
    if len(namespaces) > 1 and not kind.spans_namespaces:
        raise Refusal(f"{name} could mean the one in {listed(namespaces, 8, 'or')}. Give the namespace.")
    own = tuple(pod for workload in shown for pod in pods[workload])
    only = shown[0] if len(shown) == 1 else None
    detour, held = InGroup(kind, name, len(stuck)), _held(shown, snapshot)
    return Subjects(own, owners, tuple(waiting), only, len(shown), detour=detour, held=held)


def _the_one(found: dict[Ref, list[Pod]], name: str, snapshot: Snapshot) -> tuple[Ref, list[Pod]]:
    """The only match, or the only one that is stuck."""
    if len(found) == 1:
        return next(iter(found.items()))
    stuck = without_older_runs((ref for ref, some in found.items() if _is_stuck(ref, some, snapshot)), snapshot)
    if len(stuck) != 1:
        choices = (_in_full(ref, found) for ref in sorted(stuck or found, key=lambda r: (r.namespace, r)))
        raise Refusal(f"{name} could mean {listed(choices, 8, 'or')}. Give the kind, the full name or the namespace.")
    return stuck[0], found[stuck[0]]


def _of_workload(workload: Ref, pods: list[Pod], snapshot: Snapshot, waiting: list[Pod]) -> Subjects:
    owner = owner_of(workload, snapshot)
    own = tuple(pod for pod in pods if is_waiting(pod, snapshot))
    return Subjects(own, (owner,) if owner else (), tuple(waiting), workload, held=_held([workload], snapshot))


def _held(workloads: Iterable[Ref], snapshot: Snapshot) -> tuple[Ref, ...]:
    return tuple(filter(None, (held_as(workload, snapshot) for workload in workloads)))


def not_waiting(snapshot: Snapshot, question: Question, asked: Subjects) -> NotPending:
    """The answer for a name that has no Pending pod. Raises CannotTell if too little was read to be sure."""
    gone = f"{question.name} {asked.detour.state}." if isinstance(asked.detour, Replaced) else ""
    if asked.group:
        caveats = [check_all_clear(snapshot, namespace) for namespace in {owner.namespace for owner in asked.owners}]
        return NotPending(joined((gone, f"No pod of the {asked.group} is Pending.", *caveats[:1])))
    caveat = check_all_clear(
        snapshot, asked.workload.namespace if asked.workload else question.namespace, asked.workload
    )
    if not asked.owners:
        drains = drain_notes(pods_of(asked.workload, snapshot), snapshot) if asked.workload else ()
        said = f"No pod of {asked.workload if gone else question.name} is Pending."
        return NotPending(joined((gone, said, *drains, caveat)))
    owner = asked.owners[0]
    pods = pods_of(owner.ref, snapshot)
    where = f"{owner.ref} in {owner.namespace}"
    if others := sum(pod.pending for pod in pods):
        return NotPending(f"No pod of {question.name} is Pending, but {where} has {count(others, 'other')} Pending.")
    running = sum(pod.status.phase == "Running" and not pod.terminating for pod in pods)
    share = f"{running} of {count(owner.desired, 'pod')}" if running <= owner.desired else count(running, "pod")
    surge = f" (it wants {owner.desired:,})" if running > owner.desired else ""
    state = f"{share} Running{surge}, {sum(pod.ready for pod in pods)} Ready"
    idle = "it is suspended" if owner.spec.suspend else "it asks for none"
    said = f"No pod of {where} is Pending: {state if owner.desired else idle}."
    return NotPending(joined((gone, said, *_preemptions(pods, snapshot), *drain_notes(pods, snapshot))))


def _in_full(workload: Ref, among: Iterable[Ref]) -> str:
    """The workload and its namespace, with its API group if another has the same kind and name."""
    namesake = sum(str(other) == str(workload) for other in among) > 1
    return f"{workload.kubectl_name if namesake and not workload.known else workload} in {workload.namespace}"


def _preemptions(pods: Iterable[Pod], snapshot: Snapshot) -> list[Text]:
    return [each.describe() for each in preempted_for(pods, snapshot)]


def _is_stuck(workload: Ref, pods: list[Pod], snapshot: Snapshot) -> bool:
    if held_as(workload, snapshot):
        return True
    owner = owner_of(workload, snapshot)
    return any(is_waiting(pod, snapshot) for pod in pods) or bool(owner and rejection_of(owner, snapshot))


def _namespaces(snapshot: Snapshot, kind: Kind, question: Question) -> Iterable[str]:
    """Where to look for objects of a kind: nowhere, if the question names another."""
    if question.kind not in (None, kind):
        return ()
    return (question.namespace,) if question.namespace else snapshot.objects.get(kind, ())


def _pods_named(snapshot: Snapshot, question: Question) -> Iterator[Pod]:
    for namespace in _namespaces(snapshot, Kind.POD, question):
        if pod := snapshot.get(Pod, namespace, question.name):
            yield pod


def _owners_where(
    matches: Callable[[str], bool], question: Question, snapshot: Snapshot, waiting: list[Pod]
) -> dict[Ref, list[Pod]]:
    """The workloads whose name matches, each with its Pending pods.

    The pods' owner references are searched too, since an owner may be of a kind that we do not read.
    """
    found: dict[Ref, list[Pod]] = {}
    for kind, type_ in WORKLOAD_TYPES.items():
        for namespace in _namespaces(snapshot, type_.KIND, question):
            for name, owner in snapshot.objects_in(type_, namespace).items():
                if matches(name):
                    found[(kind == Kind.REPLICA_SET and owner.controller_ref) or owner.ref] = []
    for held in held_in(snapshot, question.namespace):
        if question.kind in (None, held.kind) and matches(held.name):
            found[held] = []
    for pod in waiting:
        if direct := pod.controller_ref:
            workload = workload_of(pod, snapshot)
            if any(question.kind in (None, ref.kind) and matches(ref.name) for ref in (direct, workload)):
                found.setdefault(workload, []).append(pod)
    return found


def _by_prefix(question: Question, snapshot: Snapshot, waiting: list[Pod]) -> dict[Ref, list[Pod]]:
    found = _owners_where(lambda name: name.startswith(question.name), question, snapshot, waiting)
    by_owner = set(found)
    for namespace in _namespaces(snapshot, Kind.POD, question):
        for name, pod in snapshot.objects_in(Pod, namespace).items():
            if name.startswith(question.name) and (workload := workload_of(pod, snapshot)) not in by_owner:
                found.setdefault(workload, []).append(pod)
    return found


def _state_of_pod(pod: Pod, snapshot: Snapshot) -> str:
    state = "being deleted" if pod.terminating else pod.status.phase
    where = f" on {pod.spec.node_name}" if pod.spec.node_name else ""
    waiting_reasons = [
        f"{s.name} is in {s.state.waiting.reason}" for s in pod.status.container_statuses if s.state.waiting
    ]
    reason = pod.status.reason or listed(waiting_reasons)
    node = snapshot.nodes.get(pod.spec.node_name)
    doubt = " That node is dead or cut off, so this is only its last report." if node and is_silent(node.node) else ""
    return f"Pod {pod.key} is not Pending: it is {state}{where}{f' ({reason})' if reason else ''}.{doubt}"
