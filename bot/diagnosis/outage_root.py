"""Decides whether a workload is short because nodes stopped answering, whatever its pods now wait for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from bot.diagnosis.case import Case, Classification
from bot.diagnosis.links.agent_health import AgentFault
from bot.diagnosis.links.refusals.webhook_faults import WebhookBlocksItself, WebhookHasNoPod, WebhookUnreachable
from bot.diagnosis.reported_errors import CannotStart
from bot.diagnosis.start_evidence import InitContainerRuns
from bot.inventory.claim_users import users_of
from bot.inventory.nodes import is_daemon
from bot.inventory.outages import DeadNode, dead_nodes
from bot.inventory.owners import pods_of, workload_of
from bot.model.cause import Cause
from bot.model.chain import Link
from bot.model.csi import Attachment
from bot.model.diagnosis import Root
from bot.model.evidence import Evidence
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.webhooks import Service
from bot.model.words import span
from bot.scheduling.pvcs import pvcs_of
from bot.signals.kubelet import KubeletFault

MAX_REPLACEMENT_DELAY = timedelta(days=1)  # a pod made longer after a node's death does not wait because of it
LAST_START = timedelta(minutes=5)  # a pod that was Pending on a node for longer before it died was stuck already
REPLACED_WITHIN = timedelta(minutes=10)  # a dead node's pods are evicted after five
# No node would take the pod, dead or alive.
_OF_THE_POD = (Cause.REQUEST_TOO_LARGE, Cause.NODE_AFFINITY, Cause.NODE_FEATURES, Cause.VOLUME_UNBOUND)
_OF_ROOM = (Cause.INSUFFICIENT_RESOURCES, Cause.TOO_MANY_PODS)
_ONLY_DEAD = {Cause.NODE_UNHEALTHY, Cause.CORDONED, Cause.UNTOLERATED_TAINT}


class AfterOutage(Evidence, frozen=True):
    root: Root
    lasted: timedelta

    def describe(self) -> str:
        return f"It is short because of dead nodes. {self.root.title}: {self.root.extent} for {span(self.lasted)}."


def outage_note(case: Case) -> Iterator[Evidence]:
    """For a card whose cause, such as lack of room, would not lead the reader to the dead nodes."""
    if (root := case.classification.root) and root.extent and root.since and case.cause is not Cause.NODE_UNHEALTHY:
        yield AfterOutage(root, case.snapshot.now - root.since)


class DeadCandidates(Struct, frozen=True):
    """The dead nodes among a pod's candidates. Equivalent pods share this, since it takes a pass over those nodes."""

    names: frozenset[str] = frozenset()
    wanted: tuple[DeadNode, ...] = ()  # of those that would take the pod, the first and last to die in each outage


def dead_candidates(classification: Classification, snapshot: Snapshot) -> DeadCandidates:
    analysis, dead = classification.analysis, dead_nodes(snapshot)
    if not (dead and analysis and classification.replay_explains) or analysis.cause in _OF_THE_POD:
        return _NONE
    groups = {key: names for key, names in analysis.candidate_groups.items() if Cause.NODE_UNHEALTHY in key}
    # A dedicated taint is not a Cause in the key, so such a group is no candidate here.
    groups = {key: names for key, names in groups.items() if all(isinstance(each, Cause) for each in key)}
    open_to_it = {
        name
        for key, names in groups.items()
        if _ONLY_DEAD.issuperset(key) or analysis.cause is Cause.NODE_UNHEALTHY
        for name in names
        if name in dead and not (Cause.CORDONED in key and _was_cordoned_alive(name, snapshot))
    }
    in_order = [node for name, node in dead.items() if name in open_to_it]
    last, first = ({node.root.key: node for node in nodes} for nodes in (in_order, reversed(in_order)))
    return DeadCandidates(frozenset().union(*groups.values()), (*first.values(), *last.values()))


_NONE = DeadCandidates()


def _was_cordoned_alive(name: str, snapshot: Snapshot) -> bool:
    since = snapshot.nodes[name].node.cordoned_since
    return since is not None and since < dead_nodes(snapshot)[name].since


def outage_root(case: Case, candidates: DeadCandidates) -> Root | None:
    """None for a workload that was stuck before the nodes died, or that would be stuck if they came back."""
    snapshot, dead = case.snapshot, dead_nodes(case.snapshot)
    if not (dead and case.pods):
        return None
    born = min(pod.metadata.creation_timestamp or snapshot.now for pod in case.pods)
    if own := dead.get(case.pod.spec.node_name):
        return own.root if not case.pod.pending or born > own.since - LAST_START else None
    if (failure := case.find(CannotStart)) and failure.error.fault is KubeletFault.MULTI_ATTACH:
        holders = (dead[name] for name in _holding_its_volumes(case) if name in dead)
        return _latest(holders, born + LAST_START)
    lost = snapshot.derived(_lost_pods).get(case.workload, ())
    if case.find(InitContainerRuns):  # it is likely to wait for a service that died there too
        return _latest((dead[name] for name in lost), born, REPLACED_WITHIN)
    replaced = [dead[name] for name in lost if case.cause is Cause.STARTING or name in candidates.names]
    newest = max(pod.metadata.creation_timestamp or snapshot.now for pod in case.pods)
    if root := _latest(replaced, born, MAX_REPLACEMENT_DELAY) or _latest(replaced, newest, MAX_REPLACEMENT_DELAY):
        return root
    if case.cause is Cause.CORDONED:
        return None
    return _latest(candidates.wanted, born, MAX_REPLACEMENT_DELAY if case.cause in _OF_ROOM else timedelta.max)


def outage_behind_agent(case: Case) -> Root | None:
    """The outage that took the pods of the webhook or the volume driver that the case waits for."""
    snapshot = case.snapshot
    if not (case.chain.links and dead_nodes(snapshot)):
        return None
    births = (pod.metadata.creation_timestamp or snapshot.now for pod in case.pods)
    began = min(births, default=case.classification.since or snapshot.now)
    for link in case.chain.links:
        if isinstance(link, AgentFault | WebhookHasNoPod | WebhookBlocksItself | WebhookUnreachable):
            lost = snapshot.derived(_workloads_lost_in, link.object.namespace)
            if root := _latest(
                (node for each in _behind(link, lost, snapshot) for node in lost[each]), began + LAST_START
            ):
                return root
    return None


def _behind(link: Link, workloads: Iterable[Ref], snapshot: Snapshot) -> list[Ref]:
    """Those that the link is about. A tick reads no Services, so there a webhook's server is known by its name."""
    about = link.object
    if isinstance(link, AgentFault):
        pod = snapshot.get(Pod, about.namespace, about.name) if about.known is Kind.POD else None
        return [each for each in workloads if each == (workload_of(pod, snapshot) if pod else about)]
    if isinstance(link, WebhookUnreachable) and link.ready:
        return []
    if service := snapshot.get(Service, about.namespace, about.name):
        selector = service.spec.selector.items()
        return [each for each in workloads if selector and selector <= pods_of(each, snapshot)[0].labels.items()]
    words = set(about.name.split("-")) - {"svc", "service", "webhook"}
    return [each for each in workloads if words and words <= set(each.name.split("-"))]


def _workloads_lost_in(namespace: str, snapshot: Snapshot) -> dict[Ref, list[DeadNode]]:
    """The workloads that have pods on dead nodes and no Ready pod elsewhere, with those nodes."""
    dead, lost, serving = dead_nodes(snapshot), defaultdict[Ref, list[DeadNode]](list), set[Ref]()
    for pod in snapshot.objects_in(Pod, namespace).values():
        if node := dead.get(pod.spec.node_name):
            lost[workload_of(pod, snapshot)] += [] if is_daemon(pod) or pod.finished else [node]
        elif pod.ready:
            serving.add(workload_of(pod, snapshot))
    return {workload: nodes for workload, nodes in lost.items() if nodes and workload not in serving}


def _latest(nodes: Iterable[DeadNode], born: datetime, within: timedelta = timedelta.max) -> Root | None:
    """The outage of the last of these nodes to die before the pod was made."""
    before = (node for node in nodes if timedelta() <= born - node.since <= within)
    last = max(before, key=lambda node: (node.since, node.root.key), default=None)
    return last.root if last else None


def _lost_pods(snapshot: Snapshot) -> dict[Ref, list[str]]:
    """By workload, the dead nodes from which one of its pods is being evicted."""
    lost: dict[Ref, list[str]] = {}
    for name in dead_nodes(snapshot):
        for pod in snapshot.nodes[name].leaving:
            if not is_daemon(pod):
                lost.setdefault(workload_of(pod, snapshot), []).append(name)
    return lost


def _holding_its_volumes(case: Case) -> Iterator[str]:
    """The nodes of its claims' other users, and those that its volumes are still attached to."""
    snapshot = case.snapshot
    yield from (pod.spec.node_name for pod in users_of(case.pod.pvc_names, case.namespace, snapshot) if pod.holds_room)
    for _, volume in pvcs_of(case.pod, snapshot).bound:
        yield snapshot.derived(_attached_to_dead_nodes).get(volume.name, "")


def _attached_to_dead_nodes(snapshot: Snapshot) -> dict[str, str]:
    attachments = (each for name in dead_nodes(snapshot) for each in snapshot.objects_in(Attachment, name).values())
    return {each.spec.source.persistent_volume_name: each.spec.node_name for each in attachments}
