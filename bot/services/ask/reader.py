"""One-shot reads: first what the question is about, then only what its diagnosis will look at."""

from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime

from bot.cluster.api import Api
from bot.cluster.lister import STATUS_LIST, Lister, ListRequest, ProgressCallback
from bot.cluster.lookups import WORKLOAD_KINDS, with_departures, with_preemptions, with_usage
from bot.cluster.watch_cache import Trust
from bot.diagnosis.case import Case
from bot.diagnosis.cases import cases
from bot.explain.groups import groups_in
from bot.explain.resolve import Subjects, subjects
from bot.inventory.nodes import is_daemon
from bot.inventory.owners import owner_of, pods_of, workload_of
from bot.inventory.queue_entries import entry_of, held_in
from bot.model.autoscalers import STATUS_MAP
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Question
from bot.model.disruption import DisruptionBudget
from bot.model.errors import NoSuchName, NotPending, Refusal
from bot.model.kinds import BATCH_SYSTEMS, DEVICE_KINDS, QUEUE_KINDS, Kind, Ref
from bot.model.node import NO_PRIORITY
from bot.model.pod import Pod, PodSpec
from bot.model.requests import requests_of
from bot.model.snapshot import Gap, Site, Snapshot
from bot.model.workloads import Workload
from bot.scheduling.devices.demand import served_resources
from bot.services.common.chain_kinds import MAX_ROUNDS

_STORAGE = (Kind.VOLUME, Kind.STORAGE_CLASS, Kind.CSI_NODE, Kind.CSI_DRIVER, Kind.STORAGE_CAPACITY, Kind.ATTACHMENT)
_AUTOSCALERS = (ListRequest(Kind.NODE_POOL), ListRequest(Kind.NODE_CLAIM), STATUS_LIST)
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
DEVICES_ARE_SERVED = (1, 34)
MAX_BY_NAME = 8  # past this many nodes or namespaces, one list of them all is cheaper


def read_for(
    api: Api, site: Site, question: Question, now: datetime, progress: ProgressCallback | None = None
) -> Snapshot:
    """A snapshot in which `explain` finds the same answer, or the same refusal, as in the whole cluster."""
    return lister_for(api, site, question, now, progress).snapshot


def lister_for(api: Api, site: Site, question: Question, now: datetime, progress: ProgressCallback | None) -> Lister:
    """The lister that has made that snapshot."""
    lister = Lister(api, site, now, progress)
    lister.read(_namespace_objects(question.namespace))
    if lister.may_lag and not _is_confirmed(lister, question):
        lister = Lister(api, site, now, progress, Trust.PROVED)
        lister.read(_namespace_objects(question.namespace))
    lister.snapshot = _completed(api, lister, question)
    return lister


def _completed(api: Api, lister: Lister, question: Question) -> Snapshot:
    lister.read(_own_nodes(_perhaps_stranded(lister.snapshot, question)))
    try:
        about = subjects(lister.snapshot, question)
    except NoSuchName:
        lister.read([ListRequest(Kind.NAMESPACE)] if question.namespace else [])  # the typo may be in the namespace
        return lister.snapshot
    except NotPending:
        return with_preemptions(api, lister.snapshot)
    except Refusal:
        return lister.snapshot
    if not (about.pods or about.owners or about.held):
        return lister.snapshot
    lister.read(_queue_objects(lister.snapshot, question.namespace, about))
    _read_own_namespace(lister, question.namespace, QUEUE_KINDS)
    _read_subjects(lister, question.namespace, about)
    if about.workload and not about.pods:
        _read_drains(lister, about.workload, question.namespace)
    if not about.pods or any(pod.spec.node_name for pod in about.pods):
        lister.snapshot = with_preemptions(api, lister.snapshot)
    _read_along_chains(lister, question.namespace, about)
    if all(pod.spec.node_name for pod in about.pods):
        return lister.snapshot
    return with_usage(api, with_departures(api, lister.snapshot), (pod.namespace for pod in about.pods))


def read_all(
    api: Api, site: Site, now: datetime, namespace: str = "", progress: ProgressCallback | None = None
) -> Snapshot:
    """Reads what is needed to explain everything that is Pending, in one namespace or in all."""
    return read_for(api, site, Question(namespace=namespace), now, progress)


def _is_confirmed(lister: Lister, question: Question) -> bool:
    """Whether lists that may lag will do. They never show that a name is unknown, or that nothing is Pending."""
    try:
        about = subjects(lister.snapshot, question)
    except Refusal:
        return False
    refs = (*(pod.ref for pod in about.pods), *(owner.ref for owner in about.owners), *about.held)
    namespaces = sorted({ref.namespace for ref in refs})
    return bool(namespaces) and lister.confirms(namespaces[:MAX_BY_NAME])


def _perhaps_stranded(snapshot: Snapshot, question: Question) -> list[Pod]:
    """Kubernetes marks the pods of a silent node as not Ready, so the nodes of all others need not be read."""
    started = (pod for pod in snapshot.every(Pod) if pod.holds_room and not pod.pending)
    pods = (pod for pod in started if pod.status.condition("Ready") and not pod.ready)
    name, members = question.name, groups_in(snapshot, question.namespace).get(question.name, {})
    owned = ((pod, workload_of(pod, snapshot)) for pod in pods)
    return [pod for pod, its in owned if name in pod.name or name in its.name or its.name in name or its in members]


def _read_subjects(lister: Lister, namespace: str, about: Subjects) -> None:
    unplaced = any(not pod.spec.node_name for pod in about.pods)
    specs = [pod.spec for pod in about.pods] + [owner.spec.template.spec for owner in about.owners]
    nodes = _cluster_objects(namespace) if unplaced else _own_nodes(about.pods)
    lister.read([*nodes, *_related_objects(about.pods, about.owners, specs, unplaced)])
    if not unplaced and any(map(_may_lie_elsewhere, _cases(lister.snapshot, about))):
        lister.read(_cluster_objects(namespace))
    if unplaced:
        lister.read([*_follow_up_objects(lister.snapshot, specs), *device_objects(lister.snapshot)])
        lister.read(device_objects(lister.snapshot))
        _read_own_namespace(lister, namespace, DEVICE_KINDS)


def _read_drains(lister: Lister, workload: Ref, namespace: str) -> None:
    """Reads what shows whether the workload blocks a drain, if a budget covers it."""
    budgets = lister.snapshot.objects_in(DisruptionBudget, workload.namespace).values()
    pods = [pod for pod in pods_of(workload, lister.snapshot) if pod.holds_room and any(b.covers(pod) for b in budgets)]
    lister.read(_own_nodes(pods))
    nodes = (lister.snapshot.nodes.get(pod.spec.node_name) for pod in pods)
    if any(info and info.node.spec.unschedulable for info in nodes):
        lister.read([*_cluster_objects(namespace), ListRequest(Kind.DISRUPTION_BUDGET)])


def _may_lie_elsewhere(case: Case) -> bool:
    """Whether the root may be an agent in another namespace, or may show by comparing nodes."""
    return case.classification.outlook is not Outlook.CLEARING or case.cause is not Cause.STARTING


def _read_along_chains(lister: Lister, namespace: str, about: Subjects) -> None:
    """Reads the kinds that the chains ask for, and what explains the stuck pods that they lead to."""
    for _ in range(MAX_ROUNDS):
        snapshot = lister.snapshot
        unfinished = [case for case in _cases(snapshot, about) if case.chain.links or case.chain.wants]
        chains = [case.chain for case in unfinished]
        stuck = {link.object for chain in chains for link in chain.links if link.object.namespace}
        pods = [pod for ref in sorted(stuck) if (pod := snapshot.pending.get(f"{ref.namespace}/{ref.name}"))]
        owners = [owner for ref in sorted(stuck) if (owner := owner_of(ref, snapshot))]
        wanted = [ListRequest(kind) for kind in sorted({kind for chain in chains for kind in chain.wants})]
        if not lister.read([*wanted, *_related_objects(pods, owners, [pod.spec for pod in pods], unplaced=False)]):
            return
        _read_own_namespace(lister, namespace, (request.kind for request in wanted))
        about = _narrowed(about, {case.workload for case in unfinished}, snapshot)


def _narrowed(about: Subjects, workloads: Container[Ref], snapshot: Snapshot) -> Subjects:
    """A workload with no chain asks for nothing, so the next round need not classify it again."""
    return Subjects(
        pods=tuple(pod for pod in about.pods if workload_of(pod, snapshot) in workloads),
        owners=tuple(owner for owner in about.owners if owner.ref in workloads),
        held=about.held,
    )


def _read_own_namespace(lister: Lister, namespace: str, kinds: Iterable[Kind]) -> None:
    """A developer who may not list these kinds in all namespaces may often list them in their own."""
    refused = (kind for kind in sorted(kinds) if lister.snapshot.gaps.get(kind) is Gap.FORBIDDEN)
    lister.read(ListRequest(kind, namespace) for kind in refused if kind.namespaced)


def _cases(snapshot: Snapshot, about: Subjects) -> list[Case]:
    return cases(snapshot, about.pods, about.owners, about.held, keep_analysis=False)


def _namespace_objects(namespace: str) -> Iterator[ListRequest]:
    yield ListRequest(Kind.POD, namespace, needed=True)
    yield from (ListRequest(kind, namespace) for kind in (*WORKLOAD_KINDS, *BATCH_SYSTEMS))


def _queue_objects(snapshot: Snapshot, namespace: str, about: Subjects) -> Iterator[ListRequest]:
    """The queues that hold any of the subjects, with what waits or runs in them from other namespaces."""
    entries = [
        *(held_in(snapshot, ref.namespace)[ref] for ref in about.held),
        *(entry_of(pod, snapshot) for pod in about.pods),
    ]
    for kind in sorted({entry.KIND for entry in entries if entry} & BATCH_SYSTEMS.keys()):
        yield from map(ListRequest, (kind, *BATCH_SYSTEMS[kind]))
        yield from [ListRequest(Kind.NAMESPACE)] if kind is Kind.KUEUE_WORKLOAD else _cluster_objects(namespace)


def _cluster_objects(namespace: str) -> Iterator[ListRequest]:
    """The nodes, autoscalers and other namespaces' pods. Their workloads are read too, to name those pods' owners."""
    if namespace:
        elsewhere = f"metadata.namespace!={namespace}"
        yield ListRequest(Kind.POD, fields=f"{elsewhere},{_UNFINISHED}")
        yield from (ListRequest(kind, fields=elsewhere) for kind in WORKLOAD_KINDS)
    yield ListRequest(Kind.NODE)
    yield from _AUTOSCALERS


def _own_nodes(pods: Sequence[Pod]) -> Iterator[ListRequest]:
    names = sorted({pod.spec.node_name for pod in pods})
    selectors = [f"metadata.name={name}" for name in names] if len(names) <= MAX_BY_NAME else [""]
    yield from (ListRequest(Kind.NODE, fields=fields) for fields in selectors)


def _related_objects(
    pods: Sequence[Pod], owners: Sequence[Workload], specs: Sequence[PodSpec], unplaced: bool
) -> Iterator[ListRequest]:
    kinds = [Kind.EVENT, Kind.LIMIT_RANGE, Kind.QUOTA, Kind.HPA, Kind.DISRUPTION_BUDGET]
    controllers = {owner.KIND for owner in owners} | {pod.controller.known for pod in pods if pod.controller}
    if controllers & {Kind.STATEFUL_SET, Kind.DAEMON_SET}:
        kinds.append(Kind.CONTROLLER_REVISION)
    claims = any(owner.spec.volume_claim_templates for owner in owners)
    if claims or any(volume.affects_scheduling for spec in specs for volume in spec.volumes):
        kinds.append(Kind.PVC)
        yield from map(ListRequest, _STORAGE)
        if unplaced:  # the neighbours' volumes count towards a node's attach limit
            yield ListRequest(Kind.PVC)
    namespaces = sorted({subject.namespace for subject in (*pods, *owners)})
    for namespace in namespaces if len(namespaces) <= MAX_BY_NAME else [""]:
        yield from (ListRequest(kind, namespace) for kind in kinds)


def _follow_up_objects(snapshot: Snapshot, specs: Sequence[PodSpec]) -> Iterator[ListRequest]:
    """The lists whose need shows only once the rest of the cluster has been read."""
    pods_with_required_anti_affinity = [
        pod.spec for node in snapshot.nodes.values() for pod in node.pods_with_required_anti_affinity
    ]
    waiting = [pod.spec for pod in snapshot.pending.values()]
    terms = (
        term
        for spec in (*specs, *waiting, *pods_with_required_anti_affinity)
        for term in (*spec.required_affinity, *spec.required_anti_affinity)
    )
    if any(term.namespace_selector is not None for term in terms):
        yield ListRequest(Kind.NAMESPACE)
    lowest = min((node.lowest_priority for node in snapshot.nodes.values()), default=NO_PRIORITY)
    unplaced = (pod for pod in snapshot.pending.values() if not pod.spec.node_name)
    if snapshot.nodes and any(pod.spec.priority > lowest or is_daemon(pod) for pod in unplaced):
        yield ListRequest(Kind.DISRUPTION_BUDGET)  # they steer whom a fix would preempt
    if snapshot.gaps.get(Kind.EVENT) is Gap.FORBIDDEN:
        return
    if snapshot.objects.get(Kind.NODE_POOL) or snapshot.objects.get(Kind.NODE_CLAIM):
        for kind in (Kind.NODE_POOL, Kind.NODE_CLAIM):  # events of objects with no namespace go to `default`
            yield ListRequest(Kind.EVENT, "default", f"involvedObject.kind={kind}")
    if snapshot.objects.get(Kind.AUTOSCALER_STATUS):
        yield ListRequest(Kind.EVENT, STATUS_MAP.namespace, f"involvedObject.name={STATUS_MAP.name}")


def device_objects(snapshot: Snapshot) -> Iterator[ListRequest]:
    """Nothing unless a pod claims devices, or asks for a resource that a class may serve. The classes then show."""
    if snapshot.site.version < DEVICES_ARE_SERVED:
        return
    if served_resources(snapshot) or any(pod.spec.resource_claims for pod in snapshot.every(Pod)):
        yield from map(ListRequest, sorted(DEVICE_KINDS))
    elif any("/" in name for pod in snapshot.pending.values() for name in requests_of(pod, snapshot.site.version)):
        yield ListRequest(Kind.DEVICE_CLASS)
