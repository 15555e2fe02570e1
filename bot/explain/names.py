"""What some words name in the clusters. It costs a pass over the workloads, and none over the running pods."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from msgspec import Struct, structs

from bot.explain.generated_names import makers_of
from bot.explain.groups import GroupKind, cron_job_of, groups_in
from bot.inventory.owners import owner_of, workload_of
from bot.inventory.queue_entries import held_in
from bot.inventory.refusals import rejection_of
from bot.inventory.stranded import is_waiting, waiting_in
from bot.model.kinds import Kind, Ref
from bot.model.namespaces import Namespace
from bot.model.node import ZONE
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.workloads import WORKLOAD_TYPES, ReplicaSet


class Bearer(Struct, frozen=True):
    """A workload that a name leads to."""

    cluster: str
    workload: Ref
    kind: str  # of what has the name: a pod, the workload itself, or a group that it is in
    stuck: bool
    cron_job: str = ""
    generated: bool = False  # the name is that of a pod or a run, present or gone, so it is no chance match
    placed: bool = False  # the name is that of a pod that is there, and is not waiting

    @property
    def namespace(self) -> str:
        return self.workload.namespace


class Names:
    def __init__(self, snapshots: Sequence[Snapshot], words: Collection[str]) -> None:
        self.clusters = {snapshot.site.cluster for snapshot in snapshots}
        self.namespaces: set[str] = set()
        self.busy_namespaces: set[str] = set()  # those in which a pod is waiting
        self.places: set[str] = set()  # the words that name a node or a zone
        self._workloads: set[str] = set()
        self._bearers: dict[str, list[Bearer]] = defaultdict(list)
        makers = {word: list(makers_of(word)) for word in words}
        wanted = {*words, *(name for each in makers.values() for name, _ in each)}
        for snapshot in snapshots:
            self._add(snapshot, wanted)
        for word in makers.keys() - self._bearers.keys():
            self._bearers[word] = self._made_by(makers[word])

    def bearers(self, word: str) -> list[Bearer]:
        return self._bearers.get(word, [])

    def is_near_workload(self, word: str) -> bool:
        """Whether it looks like a typo for a workload's name, or is such a name cut short or run on."""
        if "-" in word and any(name.startswith(word) or word.startswith(f"{name}-") for name in self._workloads):
            return True
        return _is_typo(word, self._workloads)

    def is_near_namespace(self, word: str) -> bool:
        return _is_typo(word, self.namespaces)

    def starts_workload(self, word: str) -> bool:
        return any(name.startswith(word) for name in self._workloads)

    def _add(self, snapshot: Snapshot, wanted: set[str]) -> None:
        waiting = {workload_of(pod, snapshot) for pod in waiting_in(snapshot, "")} | held_in(snapshot, "").keys()
        self.namespaces |= snapshot.objects_in(Namespace).keys() | snapshot.objects.get(Kind.POD, {}).keys()
        self.namespaces |= {workload.namespace for workload in waiting}
        self.places |= wanted & {
            name for info in snapshot.nodes.values() for name in (info.name, info.labels.get(ZONE, ""))
        }
        self.busy_namespaces |= {workload.namespace for workload in waiting}

        def add(name: str, workload: Ref, kind: str, placed: bool = False) -> None:
            owner, cron_job = owner_of(workload, snapshot), cron_job_of(workload, snapshot)
            stuck = workload in waiting or bool(owner and rejection_of(owner, snapshot))
            generated = "-" in name and (kind in (Kind.POD, Kind.REPLICA_SET) or (kind == Kind.JOB and cron_job != ""))
            self._bearers[name].append(
                Bearer(snapshot.site.cluster, workload, kind, stuck, cron_job, generated, placed)
            )

        for namespace in snapshot.objects.get(Kind.POD, ()):
            pods = snapshot.objects_in(Pod, namespace)
            for name in pods.keys() & wanted:
                add(name, workload_of(pods[name], snapshot), Kind.POD, not is_waiting(pods[name], snapshot))
        for type_ in WORKLOAD_TYPES.values():
            for namespace in snapshot.objects.get(type_.KIND, ()):
                owners = snapshot.objects_in(type_, namespace)
                self._workloads.update(() if type_ is ReplicaSet else owners)
                for name in owners.keys() & wanted:
                    add(name, (type_ is ReplicaSet and owners[name].controller_ref) or owners[name].ref, type_.KIND)
        for workload in {*(each for each in waiting if each.known in (None, Kind.POD)), *_unread_owners(snapshot)}:
            self._workloads.add(workload.name)
            if workload.name in wanted and not workload.known:
                add(workload.name, workload, workload.kind)
        groups = groups_in(snapshot, "")
        self._workloads.update(groups)
        for name in groups.keys() & wanted:
            for workload, kind in groups[name].items():
                add(name, workload, kind)

    def _made_by(self, makers: Iterable[tuple[str, str | None]]) -> list[Bearer]:
        for name, kind in makers:
            own = (b for b in self.bearers(name) if b.kind == kind or not (kind or isinstance(b.kind, GroupKind)))
            if found := [structs.replace(bearer, kind=Kind.POD, generated=True) for bearer in own]:
                return found
        return []


def _unread_owners(snapshot: Snapshot) -> Iterator[Ref]:
    """Such as Rollouts."""
    for replica_set in snapshot.every(ReplicaSet):
        for owner in replica_set.metadata.owner_references:
            if owner.kind != "Deployment" and owner.controller:
                yield owner.ref(replica_set.namespace)


def _is_typo(word: str, names: Iterable[str]) -> bool:
    if len(word) < 4:
        return False
    alike = [name for name in names if name[0] == word[0] and abs(len(name) - len(word)) <= 1][:500]
    return any(sorted(name) == sorted(word) for name in alike) or bool(get_close_matches(word, alike, 1, 0.82))
