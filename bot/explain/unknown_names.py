"""The refusals for a name or a namespace that is not there, with what may have been meant."""

from difflib import get_close_matches

from bot.diagnosis.unseen import unseen, unseen_queues
from bot.explain.groups import groups_in
from bot.inventory.owners import top_owners, workload_of
from bot.inventory.queue_entries import held_in
from bot.model.diagnosis import Question
from bot.model.errors import NameNotSeen, NoSuchName
from bot.model.kinds import Kind
from bot.model.namespaces import Namespace
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.words import listed, sentences
from bot.model.workloads import WORKLOAD_TYPES

MAX_COMPARED = 2000  # the most names to compare for a "Did you mean"


def check_namespace(namespace: str, snapshot: Snapshot) -> None:
    known = snapshot.objects_in(Namespace)
    if known and snapshot.sees(Kind.NAMESPACE) and namespace not in known:
        raise NoSuchName(f"There is no namespace {namespace}.{_did_you_mean(get_close_matches(namespace, known))}")


def no_such_name(question: Question, snapshot: Snapshot, waiting: list[Pod]) -> NoSuchName:
    owners = top_owners(snapshot, question.namespace)
    name, namespace = question.name, question.namespace
    stuck = [each.name for each in (*(workload_of(pod, snapshot) for pod in waiting), *held_in(snapshot, namespace))]
    groups = groups_in(snapshot, namespace)
    names = list(dict.fromkeys([*stuck, *(owner.name for owner in owners), *groups, *(pod.name for pod in waiting)]))
    names.sort(key=lambda other: other[0] != name[0])  # only so many are compared
    near = sorted((other for other in names if name.startswith(f"{other}-")), key=len, reverse=True)[:1]
    near = near or get_close_matches(name, names[:MAX_COMPARED])
    stuck_elsewhere = (pod for pod in snapshot.pending.values() if pod.metadata.namespace != namespace)
    namesakes = {p.namespace for p in stuck_elsewhere if name in (p.name, workload_of(p, snapshot).name)}
    near = [f"{other}/{name}" for other in sorted(namesakes)] or near
    what = f"{question.kind or 'pod or workload'} named {name}{f' in {namespace}' if namespace else ''}"
    if unread := unseen(snapshot, (kind for kind in Kind if kind in (Kind.POD, *WORKLOAD_TYPES)), namespace):
        kinds = listed((kind.resource for kind in unread), 6)
        return NameNotSeen(f"I found no {what}, but could not see all {kinds}.{_did_you_mean(near)}")
    return NoSuchName(sentences(f"There is no {what}.{_did_you_mean(near)}", unseen_queues(snapshot)))


def _did_you_mean(names: list[str]) -> str:
    return f" Did you mean {listed(names, joiner='or')}?" if names else ""
