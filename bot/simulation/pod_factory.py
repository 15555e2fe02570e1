"""Makes one workload's pods from its templates, through admission."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from bot.inventory.owners import revision_hash, template_of
from bot.inventory.refusals import rejection_of
from bot.model.containers import Resources
from bot.model.kinds import Kind
from bot.model.meta import Annotations, Meta, OwnerRef
from bot.model.pod import Pod, PodSpec, Template
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc, PvcTemplate, StorageClass
from bot.model.workloads import REVISION_LABEL, TEMPLATE_HASH, Deployment, ReplicaSet, Workload
from bot.signals.admission import QUOTA_CHECKS, AdmissionCheck, Rejection
from bot.simulation.admission import Precedent, admitted, has_known_classes, lacks_priority_class
from bot.simulation.limit_ranges import limits_in, note_on_defaults, within_limits
from bot.simulation.quotas import QuotaLedger
from bot.simulation.state import ClusterState

_MODELLED = (*QUOTA_CHECKS, AdmissionCheck.LIMIT_RANGE)


class _Draft(Struct, frozen=True):
    """A template after admission. The runs on one snapshot share it."""

    template: Template
    has_precedent: bool  # a real pod with the same resources shows what LimitRanges do to them
    made_from: object  # it is cached by their identity, so they must live as long


class PodFactory:
    def __init__(self, owner: Workload, pods: Sequence[Pod], state: ClusterState, quotas: QuotaLedger) -> None:
        """`owner` and `pods` are as they were before the run."""
        self._owner, self._pods, self._state, self._quotas = owner, pods, state, quotas
        self._drafts: dict[str, Template] = {}  # by revision
        self._rejections: dict[str, Rejection | None] = {}

    def knows_classes_of(self, template: Template) -> bool:
        """Where PriorityClasses and RuntimeClasses were not read, only a real pod can show what they add."""
        classes = _classes(template.spec)
        return has_known_classes(template.spec, self._state.base) or any(
            _classes(each.spec) == classes for each in self._templates.values()
        )

    def draft(self, template: Template, template_hash: str, name: str, uid: str) -> Pod:
        self._state.budget.spend(6)
        if template_hash not in self._drafts:
            self._drafts[template_hash] = self._admitted(template, template_hash)
        draft = self._drafts[template_hash]
        return Pod(replace(draft.metadata, name=name or f"{self._owner.name}-{uid}", uid=uid), draft.spec)

    def admits(self, pod: Pod) -> bool:
        # A pod with a nodeName skips the scheduler, and we do not model the kubelet, so it never counts.
        return not (pod.spec.node_name or self.rejection(pod))

    def rejection(self, pod: Pod) -> Rejection | None:
        template_hash = revision_hash(pod)
        if template_hash not in self._rejections:
            self._rejections[template_hash] = self._still_refused or _by_policy(pod, self._state.base)
        return self._rejections[template_hash] or self._quotas.rejection(pod)

    def create(self, pod: Pod) -> None:
        for volume in pod.spec.volumes:
            if volume.ephemeral:
                holder = OwnerRef(Kind.POD, pod.name, pod.uid, controller=True)
                create_pvc(
                    self._state,
                    pod.namespace,
                    volume.pvc_name(pod.name),
                    volume.ephemeral.volume_claim_template,
                    (holder,),
                )
        self._state.put(pod)

    @cached_property
    def _templates(self) -> dict[str, Template]:
        """Those that the real pods were made from, by revision."""
        examples = {revision_hash(pod): pod for pod in self._pods}
        return {each: template_of(pod, self._owner, self._state.base) for each, pod in examples.items()}

    @cached_property
    def _still_refused(self) -> Rejection | None:
        """A webhook or a policy that refuses its pods now will refuse the next one too."""
        refusal = rejection_of(self._owner, self._state.base)
        return refusal[0] if refusal and refusal[0].check not in _MODELLED else None

    def _admitted(self, template: Template, template_hash: str) -> Template:
        state, key = self._state, (id(self._owner), id(self._pods), id(template), template_hash)
        state.budget.spend(100 + len(self._pods) // 3)
        draft = state.base.derived(PodFactory._admit, self, template, template_hash, key=key)
        if draft.has_precedent:
            state.consult_if_read(Kind.LIMIT_RANGE)
        else:
            state.consulted.add(Kind.LIMIT_RANGE)
        return draft.template

    def _admit(self, template: Template, template_hash: str, snapshot: Snapshot) -> _Draft:
        owner = self._owner
        labels, like = dict(template.metadata.labels), None
        alike = {each for each, known in self._templates.items() if _classes(known.spec) == _classes(template.spec)}

        def likeness(pod: Pod) -> tuple[bool, bool, bool]:
            return (own := revision_hash(pod)) == template_hash, own in alike, pod.pending

        if real := max(self._pods, key=likeness, default=None):
            written = self._templates[revision_hash(real)]
            labels = {key: value for key, value in real.labels.items() if key not in written.metadata.labels} | labels
            like = Precedent(real, written.spec)
        labels[TEMPLATE_HASH if isinstance(owner, Deployment | ReplicaSet) else REVISION_LABEL] = template_hash
        metadata = Meta(
            namespace=owner.namespace,
            labels=labels,
            owner_references=(OwnerRef(owner.KIND, owner.name, owner.uid, controller=True),),
            annotations=Annotations(note_on_defaults(template.spec, list(limits_in(owner.namespace, snapshot)))),
        )
        spec = admitted(template.spec, labels, owner.namespace, snapshot, like)
        has_precedent = like is not None and _resources(like.written) == _resources(template.spec)
        made = Template(metadata, replace(spec, volumes=spec.scheduling_volumes))
        return _Draft(made, has_precedent, (owner, self._pods, template))


def create_pvc(
    state: ClusterState, namespace: str, name: str, template: PvcTemplate, owners: tuple[OwnerRef, ...] = ()
) -> None:
    spec = template.spec
    state.consulted |= {Kind.PVC, Kind.STORAGE_CLASS}
    if spec.storage_class_name is None:
        default = next((known.name for known in state.snapshot.every(StorageClass) if known.is_default), None)
        spec = replace(spec, storage_class_name=default)
    state.put(Pvc(replace(template.metadata, name=name, namespace=namespace, owner_references=owners), spec))


def _by_policy(pod: Pod, snapshot: Snapshot) -> Rejection | None:
    if lacks_priority_class(pod.spec, snapshot):
        return Rejection(AdmissionCheck.PRIORITY_CLASS, "", pod.spec.priority_class_name)
    return None if within_limits(pod, snapshot) else Rejection(AdmissionCheck.LIMIT_RANGE, "")


def _classes(spec: PodSpec) -> tuple[str, str]:
    return spec.priority_class_name, spec.runtime_class_name


def _resources(spec: PodSpec) -> list[Resources]:
    return [container.resources for container in spec.all_containers]
