"""Simulates `kubectl apply`: from a manifest and the live objects to an Apply."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.forecast.manifests import findings, validation
from bot.forecast.manifests.defaults import canonical, with_defaults
from bot.forecast.manifests.documents import Document, Tree, is_name, mapping
from bot.forecast.manifests.leftovers import leftovers, without_pods
from bot.forecast.manifests.merge import merged, previous_manifest
from bot.forecast.manifests.private_fields import without_private
from bot.forecast.manifests.relevance import MAKE_PODS, Hook, hook_of, is_inert, played_kind
from bot.forecast.manifests.wanted import WantedObject, decoded, wanted_objects
from bot.forecast.questions import MAX_REPLICAS
from bot.inventory.owners import owner_of
from bot.model.catalog import TYPE_OF
from bot.model.errors import Refusal
from bot.model.evidence import Evidence
from bot.model.forecast import Apply
from bot.model.json_tree import without_nulls
from bot.model.kinds import Kind, Ref
from bot.model.meta import Meta, Object
from bot.model.namespaces import Namespace, Quota, QuotaStatus
from bot.model.pod import Pod
from bot.model.pod_autoscalers import Hpa
from bot.model.quantity import Quantities, check_quantities
from bot.model.snapshot import Snapshot
from bot.model.storage import Phase, Pvc, StorageClass, Volume
from bot.model.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload

Live = Mapping[Ref, Tree]  # whole objects as the API server gave them, env values included
_ROLL = (Deployment, StatefulSet, DaemonSet)
_NAME_LABEL = "kubernetes.io/metadata.name"


class Applied(Struct, frozen=True):
    operation: Apply
    notes: tuple[Evidence, ...]
    assumptions: tuple[Evidence, ...]
    unseen: frozenset[Kind]
    open_points: tuple[Evidence, ...]  # what cannot be told of the apply
    alternatives: tuple[Apply, ...]  # what else it may therefore be


def applied(
    documents: Sequence[Document], namespace: str, snapshot: Snapshot, live: Live, *, may_read_live: bool = True
) -> Applied:
    """An object that is in the snapshot and not in `live` is merged with what the snapshot keeps of it.

    Unless the asker `may_read_live`, nothing in the result depends on the live value of a private field.
    """
    wanted = wanted_objects(documents, namespace)
    server = _Server(snapshot, live, may_read_live)
    for each in wanted:
        server.apply(each)
    server.bind_defaults()
    server.autoscale()
    new_namespaces = server.create_namespaces()
    owners = [each for each in server.objects.values() if isinstance(each, Workload)]
    if (pods := sum(each.desired for each in owners)) > MAX_REPLICAS:
        raise Refusal(f"The manifest asks for {pods:,} pods, and the limit of a forecast is {MAX_REPLICAS:,}.")

    active = [each for each in documents if hook_of(each) is not Hook.IDLE]
    unmodelled = list(server.doubts)
    if foreign := [_foreign_ref(each) for each in active if not (played_kind(each) or is_inert(each))]:
        unmodelled.append(findings.NotPlayed(tuple(foreign)))
    elif not (owners or any(each.kind in MAKE_PODS for each in wanted)):
        unmodelled.append(findings.NoWorkload(tuple(dict.fromkeys(each.kind for each in active)) or ("tests",)))
    once = tuple(each.ref for each in wanted if each.runs_once and not mapping(each.body, "spec").get("suspend"))
    unplaced = any(each.ref.namespace and not each.document.metadata.get("namespace") for each in wanted)
    lacking = leftovers(wanted, snapshot)
    left_out = [findings.LeftOut(release, tuple(each.ref for each in lacking[release])) for release in sorted(lacking)]
    # One object is seldom a whole release, so its deletions are only mentioned.
    is_whole = len(documents) > 1
    deleted = [each for members in lacking.values() for each in members] if is_whole else []
    unmodelled += _still_mounted({each.ref for each in deleted}, owners)
    rollouts = [server.objects, server.objects | server.if_unchanged] if server.if_unchanged else [server.objects]
    gone = tuple(without_pods(each) for each in deleted if isinstance(each, Workload))
    operation, *alternatives = (
        Apply((*objects.values(), *more), tuple(unmodelled))
        for objects in rollouts
        for more in ([(), gone] if gone else [()])
    )
    may_roll = server.if_unchanged and findings.MayRollOut(tuple(server.if_unchanged))
    notes = (
        *server.notes,
        new_namespaces and findings.NewNamespaces(new_namespaces),
        server.unchanged and findings.Unchanged(tuple(server.unchanged)),
    )
    assumptions = (
        unplaced and findings.DefaultNamespace(namespace),
        once and findings.OneRun(once),
        len(active) < len(documents) and findings.IdleHooks(len(documents) - len(active)),
        *(() if is_whole else left_out),
    )
    return Applied(
        operation,
        _facts(notes),
        _facts(assumptions),
        frozenset(each.kind for each in wanted if each.kind in MAKE_PODS and server.may_exist_unseen(each)),
        _facts((*(left_out if is_whole else ()), may_roll)),
        tuple(alternatives),
    )


def _still_mounted(deleted: Collection[Ref], owners: Iterable[Workload]) -> Iterator[Evidence]:
    for owner in owners:
        for volume in owner.spec.template.spec.volumes if owner.desired else ():
            source = volume.persistent_volume_claim
            if source and (claim := Ref(Kind.PVC, owner.namespace, source.claim_name)) in deleted:
                yield findings.ClaimLeftOut(claim, owner.ref)


def _facts(candidates: Iterable[object]) -> tuple[Evidence, ...]:
    return tuple(each for each in candidates if isinstance(each, Evidence))


def _foreign_ref(document: Document) -> Ref:
    """It has no namespace: it is the asker's own text, and says nothing of the cluster."""
    return Ref.of(document.api_version, document.kind, "", document.name)


class _Server:
    """Holds the objects as they are applied, one after another."""

    def __init__(self, snapshot: Snapshot, live: Live, may_read_live: bool) -> None:
        self._snapshot, self._live, self._may_read_live = snapshot, live, may_read_live
        self._applied: dict[Ref, tuple[Tree, Tree]] = {}  # the result and the manifest, for an object that comes twice
        self.objects: dict[Ref, Object] = {}
        self.doubts: list[Evidence] = []
        self.notes: list[Evidence] = []
        self.unchanged: dict[Ref, None] = {}
        self._may_roll: dict[Ref, Workload] = {}  # as each is now

    @property
    def if_unchanged(self) -> dict[Ref, Object]:
        """The workloads that may or may not roll out, as they are if they do not."""
        pairs = ((self.objects[ref], old) for ref, old in self._may_roll.items())
        return {
            new.ref: replace(new, spec=replace(new.spec, template=old.spec.template))
            for new, old in pairs
            if isinstance(new, Workload)
        }

    def may_exist_unseen(self, wanted: WantedObject) -> bool:
        return not (wanted.runs_once or self._existing(wanted) or self._snapshot.sees(wanted.kind))

    def apply(self, wanted: WantedObject) -> None:
        document, ref, kind = wanted.document, wanted.ref, wanted.kind
        old = None if wanted.runs_once else self._existing(wanted)
        whole = self._live.get(ref) if old else None
        before = whole or (_tree(old) if old else {})
        previous = previous_manifest(whole) if whole else None
        base, last = self._applied.get(ref, (before, previous or {}))
        tree = merged(base, wanted.body, last)
        new = with_defaults(decoded(wanted, tree), tree)
        # Without the whole object, only the fields that a snapshot keeps can be compared.
        compared, certain = tree if whole else _tree(new), bool(whole)
        written = {key: value for key, value in wanted.body.items() if key != "metadata"}
        if not self._may_read_live and without_private(written) != written:
            before, compared, certain = without_private(before), without_private(compared), False
        why = (
            validation.unserved(document, kind)
            or (kind in MAKE_PODS and validation.stray_field(document, kind, without_nulls(wanted.body)))
            or validation.invalid(new)
            or (old and (validation.immutable_change(kind, before, compared) or validation.shrinks(old, new)))
        )
        if why:
            self.doubts.append(findings.Refused(Ref(document.kind, ref.namespace, document.name), why))
            return
        self._applied[ref] = tree, wanted.body
        if isinstance(old, Pod | Job) and not certain:
            self.doubts.append(findings.MayBeRefused(ref))
        elif old and not self._may_read_live and (field := validation.private_immutable(kind, written)):
            self.doubts.append(findings.NotCompared(ref, field))
        if isinstance(old, Pod):  # it stays where it is
            return
        if isinstance(new, Workload) and isinstance(old, Workload):
            if previous is None and isinstance(new, _ROLL) and _leaves_out_rules(wanted, new):
                self.doubts.append(findings.LiveUnknown(ref))
            new = self._updated(old, new, _template(before) != _template(compared), certain)
            if "replicas" not in mapping(tree, "spec") and old.spec.replicas > 1:
                self.notes.append(findings.ReplicasReset(ref, old.spec.replicas))
        elif isinstance(new, Quota):
            new = self._counted(new, old, wanted, mapping(tree, "spec", "hard"))
        self.objects[ref] = self._stamped(new, old)

    def _existing(self, wanted: WantedObject) -> Object | None:
        return self._snapshot.get(TYPE_OF[wanted.kind], wanted.ref.namespace, wanted.ref.name)

    def _updated(self, old: Workload, new: Workload, differs: bool, certain: bool) -> Workload:
        template = old.spec.template
        self.unchanged.pop(new.ref, None)
        self._may_roll.pop(new.ref, None)
        if isinstance(new, ReplicaSet | Job):
            template = new.spec.template if differs else template
        elif differs or not certain:
            own = new.spec.template
            template = replace(own, metadata=replace(own.metadata, generation=old.metadata.generation + 1))
            if not differs:
                self._may_roll[new.ref] = old
        else:
            self.unchanged[new.ref] = None
        return replace(new, spec=replace(new.spec, template=template), status=old.status)

    def _stamped(self, new: Object, old: Object | None) -> Object:
        """With the metadata that the server sets."""
        if old:
            changed = isinstance(new, Workload) and isinstance(old, Workload) and new.spec != old.spec
            if changed and isinstance(old.metadata, Meta):
                return replace(new, metadata=replace(new.metadata, generation=old.metadata.generation + 1))
            return new
        labels = new.labels | ({_NAME_LABEL: new.name} if isinstance(new, Namespace) else {})
        own = {"uid": f"applied-{new.ref}-{new.namespace}", "creation_timestamp": self._snapshot.now, "labels": labels}
        new = replace(new, metadata=replace(new.metadata, generation=int(isinstance(new, Workload)), **own))
        if isinstance(new, Pvc | Volume):
            return replace(new, status=Phase("Pending" if isinstance(new, Pvc) else "Available"))
        return new

    def _counted(self, quota: Quota, old: Object | None, wanted: WantedObject, hard: Quantities) -> Quota:
        """Admission reads the status, which the quota's controller fills in."""
        try:
            check_quantities(hard)
        except (ValueError, TypeError):
            raise wanted.document.broken("spec.hard has an amount that is not valid", ("spec", "hard")) from None
        status = old.status if isinstance(old, Quota) else QuotaStatus()
        return replace(quota, status=QuotaStatus(hard or status.hard, status.used))

    def bind_defaults(self) -> None:
        """A new claim that names no class gets the newest default one, which the manifest may bring itself."""
        own = {each.name: each for each in self.objects.values() if isinstance(each, StorageClass)}
        classes = [each for each in {**self._snapshot.objects_in(StorageClass), **own}.values() if each.is_default]
        default = max(classes, key=lambda each: each.metadata.creation_timestamp or self._snapshot.now, default=None)
        for ref, claim in self.objects.items():
            if default and isinstance(claim, Pvc) and claim.class_name is None and not claim.bound:
                self.objects[ref] = replace(claim, spec=replace(claim.spec, storage_class_name=default.name))

    def autoscale(self) -> None:
        """A HorizontalPodAutoscaler at once raises its workload to its minimum, unless that is scaled to 0."""
        own = {ref: each for ref, each in self.objects.items() if isinstance(each, Hpa)}
        for ref, hpa in ({each.ref: each for each in self._snapshot.every(Hpa)} | own).items():
            named = hpa.spec.scale_target_ref
            target = Ref.of(named.api_version, named.kind, ref.namespace, named.name)
            owner = self.objects.get(target) or (owner_of(target, self._snapshot) if ref in own else None)
            if isinstance(owner, Deployment | StatefulSet | ReplicaSet) and is_name(owner.name):
                if 0 < owner.spec.replicas < hpa.spec.min_replicas:
                    owner = replace(owner, spec=replace(owner.spec, replicas=hpa.spec.min_replicas))
                    self.notes.append(findings.RaisedByHpa(owner.ref, owner.spec.replicas))
                self.objects[owner.ref] = owner

    def create_namespaces(self) -> tuple[str, ...]:
        """Those that neither exist nor are in the manifest. `helm --create-namespace` and Argo CD make them."""
        if not self._snapshot.sees(Kind.NAMESPACE):
            return ()
        used = {ref.namespace for ref in self.objects if ref.namespace}
        known = {*self._snapshot.objects_in(Namespace), *(r.name for r in self.objects if r.known is Kind.NAMESPACE)}
        for name in (missing := tuple(sorted(used - known))):
            namespace = self._stamped(Namespace(Meta(name)), None)
            self.objects[namespace.ref] = namespace
        return missing


def _template(workload: Tree) -> object:
    return canonical(mapping(workload, "spec", "template"))


def _leaves_out_rules(wanted: WantedObject, kept: Workload) -> bool:
    """Whether its pods would be placed differently if the fields that the manifest leaves out were removed."""
    alone = decoded(wanted, wanted.body)
    if not isinstance(alone, Workload):
        return False
    with_live, without = (canonical(_tree(each.spec.template.spec), "spec") for each in (kept, alone))
    return bool(with_live != without)


def _tree(struct: Struct) -> Tree:
    return mapping(msgspec.json.decode(msgspec.json.encode(struct)))
