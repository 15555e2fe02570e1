"""The objects of one cluster, written by many watches and read as snapshots."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from bot.cluster.decoding import Page, WatchEvent
from bot.cluster.transform import Compactor, with_status_update
from bot.model.events import Event, event_index_key
from bot.model.kinds import Kind
from bot.model.meta import Object
from bot.model.pod import Pod
from bot.model.snapshot import Gap, Site, Snapshot, SnapshotBuilder

# Most events of a busy cluster have these reasons, and are of no use once their pod has started.
_STARTUP_REASONS = frozenset({"Pulling", "Pulled", "BackOff", "Failed", "SuccessfulAttachVolume"})


class ListedNames:
    """The names that a list has returned so far. With only names, a relist needs no second copy of the objects."""

    def __init__(self) -> None:
        self.names: dict[str, set[str]] = defaultdict(set)
        self.unreadable: set[tuple[str, str]] = set()


class Store:
    def __init__(self, site: Site) -> None:
        self._lock = threading.Lock()
        self._draft = SnapshotBuilder(Snapshot(site, datetime.now(UTC)))
        self._compactor = Compactor()
        self._unreadable: dict[Kind, set[tuple[str, str]]] = defaultdict(set)

    @property
    def site(self) -> Site:
        return self._draft.site

    def snapshot(self, gaps: Mapping[Kind, Gap], absent: frozenset[Kind]) -> Snapshot:
        with self._lock:
            partial = {kind: Gap.UNREADABLE for kind, keys in self._unreadable.items() if keys}
            return self._draft.freeze(datetime.now(UTC), partial | dict(gaps), absent)

    def set_site(self, site: Site) -> None:
        """Rebuilds the store, because a pod's effective requests, and so each node's totals, depend on the version."""
        with self._lock:
            old, self._draft = self._draft, SnapshotBuilder(Snapshot(site, datetime.now(UTC)))
            for kind in Kind:
                for by_name in old.index(kind).values():
                    for found in by_name.values():
                        self._draft.put(found)

    def count(self, kind: Kind) -> int:
        with self._lock:
            return sum(map(len, self._draft.index(kind).values())) + len(self._unreadable[kind])

    def has_all(self, objects: Iterable[Object]) -> bool:
        with self._lock:
            return all((own := self._draft.find(each)) and own.uid == each.uid for each in objects)

    def add_page(self, page: Page, listed: ListedNames) -> None:
        listed.unreadable.update(page.unreadable)
        with self._lock:
            for found in page.objects:
                if (kept := self._put(found)) is not None:
                    listed.names[kept.index_key].add(kept.metadata.name)

    def keep_only(self, kind: Kind, listed: ListedNames) -> None:
        """Ends a list: drops the objects of this kind that it did not return."""
        with self._lock:
            self._unreadable[kind] = listed.unreadable
            index = self._draft.index(kind).items()
            for gone in [by_name[name] for key, by_name in index for name in by_name.keys() - listed.names[key]]:
                self._drop(gone)

    def apply(self, kind: Kind, events: Iterable[WatchEvent]) -> None:
        with self._lock:
            unreadable = self._unreadable[kind]
            for event in events:
                if (found := event.found) is not None:
                    if unreadable:
                        unreadable.discard((found.namespace, found.name))
                    if event.gone:
                        self._drop(found)
                    else:
                        self._put(found)
                elif key := event.unreadable:
                    (unreadable.discard if event.gone else unreadable.add)(key)
                    if outdated := self._draft.index(kind).get(key[0], {}).get(key[1]):
                        self._drop(outdated)

    def _put(self, found: Object) -> Object | None:
        old = self._draft.find(found)
        if isinstance(old, Pod) and isinstance(found, Pod) and (same_pod := with_status_update(old, found)):
            if same_pod is not old:
                self._draft.put(same_pod)
            return same_pod
        new = self._compactor.compact(found)
        if new is None or (isinstance(new, Event) and self._is_obsolete(new)):
            return None
        if old is not None and old == new:
            return old
        self._draft.put(new)
        if isinstance(new, Pod) and new.status.phase != "Pending":
            self._drop_startup_events(new)
        return new

    def _drop(self, gone: Object) -> None:
        self._draft.drop(gone)
        if isinstance(gone, Pod):
            self._compactor.forget(gone)
            self._drop_startup_events(gone)

    def _is_obsolete(self, event: Event) -> bool:
        """Whether this is a startup event of a pod that has already started."""
        about = event.involved_object
        if event.reason not in _STARTUP_REASONS or about.kind != Kind.POD:
            return False
        pod = self._draft.index(Kind.POD).get(about.namespace, {}).get(about.name)
        return isinstance(pod, Pod) and pod.uid == about.uid and pod.status.phase != "Pending"

    def _drop_startup_events(self, pod: Pod) -> None:
        meta = pod.metadata
        if events := self._draft.index(Kind.EVENT).get(event_index_key("Pod", meta.namespace, meta.name)):
            for event in list(events.values()):
                # A StatefulSet's next pod has the same name, and its events can arrive first.
                if (
                    isinstance(event, Event)
                    and event.reason in _STARTUP_REASONS
                    and event.involved_object.uid == meta.uid
                ):
                    self._draft.drop(event)
