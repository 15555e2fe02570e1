"""Collects the Kubernetes objects in the documents of a dump, and builds a snapshot from them."""

import re
from datetime import datetime

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from bot.cluster.api import parse_version
from bot.cluster.decoding import decode_object, identify
from bot.cluster.dump_coverage import Coverage
from bot.cluster.dump_folder import DumpFile
from bot.cluster.dump_text import documents
from bot.cluster.live_objects import KeptWhole
from bot.cluster.snapshot_file import decode_snapshot
from bot.cluster.transform import Compactor
from bot.model.autoscalers import NODE_POOL_LABEL, STATUS_MAP
from bot.model.errors import Refusal
from bot.model.kinds import BATCH_SYSTEMS, DEVICE_KINDS, ON_DEMAND, QUEUE_KINDS, Kind, Ref
from bot.model.kueue import QUEUE_LABEL
from bot.model.meta import Object
from bot.model.node import Node
from bot.model.pod import Pod
from bot.model.snapshot import Gap, Site, Snapshot
from bot.model.words import clipped
from bot.saved_text import decoded

_KINDS = {(version.rpartition("/")[0], kind.value): kind for kind in Kind for version in kind.api_versions}
_KINDS["events.k8s.io", "Event"] = Kind.EVENT
_BY_NAME = {kind.value: kind for kind in Kind}
_KIND_RE = re.compile("[A-Z][A-Za-z0-9]*")
_LOWERCASE_KINDS = {name.lower() for name in _BY_NAME}
_NAMESPACE_RE = re.compile("[a-z0-9-]*")
_TAINT_RULES_ARE_SERVED = (1, 37)  # by default
_CORE_EVENT_KEYS = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedSource": "source",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
}


class _Header(Struct, rename="camel"):
    kind: str = ""
    api_version: str = ""
    items: list[Raw] | None = None
    regarding: Raw = Raw()
    pendingbot_snapshot: Raw = Raw()


class DumpContents:
    def __init__(self, whole: KeptWhole | None = None) -> None:
        self._whole = whole
        self.objects: dict[Ref, Object] = {}
        self.snapshots: list[Snapshot] = []
        self.kinds: set[Kind] = set()
        self._unreadable: dict[Kind, str] = {}  # per kind, the name of one object that failed to decode
        self._in_file: set[Kind] = set()  # the kinds of the file being read
        self._broken: set[Kind] = set()  # those with a file in a bundle that could not be read
        self._compactor = Compactor()
        self._coverage = Coverage()

    def add(self, file: DumpFile, data: bytes) -> bool:
        """Returns whether the file held anything that we read."""
        self._in_file.clear()
        snapshots = len(self.snapshots)
        try:
            self._add_text(str(file.path or "standard input"), data)
        except Refusal:
            if not file.in_bundle:
                raise
            if file.kind:
                self._broken.add(file.kind)
            return False
        finally:
            self.kinds |= self._in_file
        if file.kind and not data.strip():  # a collector that failed
            self._broken.add(file.kind)
        self._coverage.note_file(file, self._in_file)
        return bool(self._in_file) or len(self.snapshots) > snapshots

    def _add_text(self, name: str, data: bytes) -> None:
        try:
            texts = documents(decoded(data).encode())
            self._coverage.note_list(
                "", [found for document in texts for found in self._add_document(document, _Header())]
            )
        except msgspec.DecodeError as error:
            reason = "it is cut short" if "truncated" in str(error) else str(error)
            raise Refusal(f"Cannot read {name} as a dump: {reason}.") from error
        except ValueError as error:
            raise Refusal(f"Cannot read {name} as a dump: {error}.") from error
        except RecursionError as error:
            raise Refusal(f"Cannot read {name} as a dump: it is nested too deeply.") from error

    def _add_document(self, raw: bytes | Raw, parent: _Header, depth: int = 0) -> list[Object]:
        """Adds an object or a list, and returns it if it is a single object that is kept.

        `parent` is the enclosing list, which gives the kind where its items have none, as in a PodList.
        """
        try:
            header = msgspec.json.decode(raw, type=_Header | list[Raw])
        except msgspec.ValidationError:  # some other file in the folder
            return []
        if isinstance(header, list):
            header = _Header(items=header)
        if header.pendingbot_snapshot:
            self.snapshots.append(decode_snapshot(bytes(raw)))
            return []
        # Truncated YAML still parses, but kubectl writes `kind` after `items`, so a missing kind gives it away.
        if header.items and header.api_version and not header.kind:
            raise ValueError("it is cut short")
        if header.api_version in ("v1", "apps/v1", "batch/v1") and _misspelt(header.kind):
            raise ValueError(f"Kubernetes has no kind {clipped(header.kind, 80)!r}")
        typed = header if header.kind else parent
        name = typed.kind.removesuffix("List")
        kind = _KINDS.get((typed.api_version.rpartition("/")[0], name)) if typed.api_version else _BY_NAME.get(name)
        if header.items is not None or header.kind.endswith("List"):
            if kind and kind is not STATUS_MAP.kind:
                self._in_file.add(kind)
            if depth < 3:  # limits nested lists, since each level parses the same bytes again
                members = [
                    found for item in header.items or () for found in self._add_document(item, header, depth + 1)
                ]
                self._coverage.note_list(header.kind, members)
        elif kind and kind in QUEUE_KINDS | DEVICE_KINDS and typed.api_version not in ("", *kind.api_versions):
            self._in_file.add(kind)
            self._unreadable[kind] = "/".join(filter(None, identify(raw)))
        elif kind and (kind is not STATUS_MAP.kind or identify(raw) == (STATUS_MAP.namespace, STATUS_MAP.name)):
            return self._add_object(kind, _as_core_event(raw) if header.regarding else raw)
        return []

    def _add_object(self, kind: Kind, raw: bytes | Raw) -> list[Object]:
        self._in_file.add(kind)
        found = decode_object(kind, raw)
        if found is None or not found.name or not _NAMESPACE_RE.fullmatch(found.namespace):
            self._unreadable[kind] = "/".join(filter(None, identify(raw)))
            return []
        if kind.namespaced and not found.namespace:
            found = replace(found, metadata=replace(found.metadata, namespace="default"))
        if kept := self._compactor.compact(found):
            self.objects[ref := kept.ref] = kept
            if self._whole:
                self._whole.offer(ref, raw)
        return [kept] if kept else []

    def snapshot(self, site: Site, taken: datetime) -> Snapshot:
        nodes = [found for found in self.objects.values() if isinstance(found, Node)]
        optional = {Kind.AUTOSCALER_STATUS, Kind.POD_METRICS, Kind.HPA, Kind.DISRUPTION_BUDGET, *ON_DEMAND}
        if not any(NODE_POOL_LABEL in node.labels for node in nodes):
            optional |= {Kind.NODE_POOL, Kind.NODE_CLAIM}
        in_use = self.kinds | {Kind.KUEUE_WORKLOAD for found in self.objects.values() if QUEUE_LABEL in found.labels}
        for entry, others in BATCH_SYSTEMS.items():
            optional |= {entry, *others} if in_use.isdisjoint({entry, *others}) else set()
        # No kubelet is newer than its API server, and during an upgrade most are older.
        versions = [version for node in nodes if (version := parse_version(node.status.node_info.kubelet_version))]
        if max(versions, default=(0, 0)) < _TAINT_RULES_ARE_SERVED:
            optional |= {Kind.DEVICE_TAINT_RULE}
        if not any(isinstance(found, Pod) and found.spec.resource_claims for found in self.objects.values()):
            optional |= DEVICE_KINDS
        gaps = {kind: Gap.MISSING for kind in Kind if kind not in self.kinds | optional}
        gaps |= dict.fromkeys(sorted(self._unreadable.keys() - {Kind.POD_METRICS}), Gap.UNREADABLE)
        partial = self._coverage.partial_kinds(self.objects.values()) | self._broken
        gaps |= dict.fromkeys(sorted(partial - {Kind.POD_METRICS, Kind.AUTOSCALER_STATUS}), Gap.MISSING)
        damaged = self._broken | self._unreadable.keys()
        seen_in = frozenset(each for each in self._coverage.in_bundles if each[0] not in damaged)
        if not self._coverage.is_complete(self.objects.values()):
            gaps[Kind.POD] = Gap.MISSING
        site = replace(site, version=max(versions, default=site.version))
        empty = Snapshot(site, taken, gaps, frozenset(optional - self.kinds), seen_in=seen_in)
        snapshot = empty.changed(put=self.objects.values())
        if Kind.POD in self._unreadable and not snapshot.pending:  # with no Pending pod, no card would mention the gap
            pod = clipped(self._unreadable[Kind.POD], 320) or "with no name"
            raise Refusal(f"The pod {pod} in the dump has a field that pendingbot cannot read; no other is Pending.")
        return snapshot


def _misspelt(kind: str) -> bool:
    """Whether a kind looks like a typo. Unknown kinds are skipped, which must not silently drop a node or a pod."""
    return bool(kind) and kind not in _BY_NAME and (kind.lower() in _LOWERCASE_KINDS or not _KIND_RE.fullmatch(kind))


def _as_core_event(raw: bytes | Raw) -> bytes:
    event = msgspec.json.decode(raw, type=dict[str, Raw])
    return msgspec.json.encode({_CORE_EVENT_KEYS.get(key, key): value for key, value in event.items()})
