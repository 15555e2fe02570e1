"""Saves memory: cuts objects down to what a diagnosis reads, and lets one controller's pods share equal parts."""

from collections.abc import Iterable
from functools import lru_cache
from sys import intern

from msgspec.structs import replace

from bot.model.containers import ContainerStatus
from bot.model.events import READ_REASONS, Event
from bot.model.kueue import KueueWorkload, PodSet
from bot.model.meta import Condition, Labels, Meta, Object
from bot.model.node import Image, Node
from bot.model.pod import PROMPT_START, Pod, PodSpec, PodStatus
from bot.model.quantity import Quantities
from bot.model.storage import PodVolume

_KEPT_CONDITIONS = frozenset({"Ready", "PodScheduled", "PodResizePending", "DisruptionTarget"})


class Compactor:
    def __init__(self) -> None:
        self._latest: dict[str, Pod] = {}  # each controller's latest pod, by its UID; the next pod shares its parts

    def compact(self, found: Object) -> Object | None:
        """None for an object that no diagnosis reads."""
        if isinstance(found, Pod):
            return self._compact_pod(found)
        if isinstance(found, Event):
            return found if found.reason in READ_REASONS else None
        if isinstance(found, Node):
            labels, managers = _interned(found.labels), tuple(found.cordon_managers)
            metadata = replace(found.metadata, labels=labels, managed_fields=managers)
            status = replace(found.status, images=tuple(map(_shared_image, found.status.images)))
            return replace(found, metadata=metadata, status=status)
        if isinstance(found, KueueWorkload) and (found.admitted or found.finished):
            pod_sets = tuple(PodSet(each.name, each.count) for each in found.spec.pod_sets)
            return replace(found, spec=replace(found.spec, pod_sets=pod_sets))
        return found

    def compact_all(self, objects: Iterable[Object]) -> list[Object]:
        return [kept for found in objects if (kept := self.compact(found)) is not None]

    def forget(self, pod: Pod) -> None:
        owners = pod.metadata.owner_references
        if owners and (latest := self._latest.get(owners[0].uid)) and latest.metadata.name == pod.metadata.name:
            del self._latest[owners[0].uid]

    def _compact_pod(self, pod: Pod) -> Pod:
        meta, spec, owners = pod.metadata, pod.spec, pod.metadata.owner_references
        sibling = self._latest.get(owners[0].uid, pod) if owners else pod
        shared, pending = sibling.metadata, pod.status.phase == "Pending"
        # A started pod has no resourceVersion: an update that changes nothing we keep then gives an equal pod.
        metadata = Meta(
            name=meta.name,
            namespace=intern(meta.namespace),
            uid=meta.uid,
            resource_version=meta.resource_version if pending else "",
            generation=meta.generation if pending else 0,
            creation_timestamp=meta.creation_timestamp,
            deletion_timestamp=meta.deletion_timestamp,
            labels=shared.labels if sibling is not pod and shared.labels == meta.labels else _interned(meta.labels),
            owner_references=shared.owner_references if shared.owner_references == owners else owners,
            annotations=shared.annotations if shared.annotations == meta.annotations else meta.annotations,
        )
        volumes, status = (spec.volumes, pod.status) if pending else (spec.scheduling_volumes, _status(pod))
        kept = Pod(metadata, _spec(spec, sibling.spec, volumes), status)
        if owners:
            self._latest[owners[0].uid] = kept
        return kept


def with_status_update(known: Pod, pod: Pod) -> Pod | None:
    """A fast path for the commonest update, in which a started pod changes only its status. None for any other."""
    if "Pending" in (known.status.phase, pod.status.phase):
        return None
    if known.metadata != replace(pod.metadata, resource_version="", generation=0):
        return None
    if known.spec != replace(pod.spec, volumes=pod.spec.scheduling_volumes):
        return None
    status = _status(pod)
    return known if status == known.status else Pod(known.metadata, known.spec, status)


@lru_cache(maxsize=8192)
def _shared_image(image: Image) -> Image:
    """Most nodes hold the same images."""
    return image


def _spec(spec: PodSpec, sibling: PodSpec, volumes: tuple[PodVolume, ...]) -> PodSpec:
    """Reuses the sibling's spec if they differ only in node, volumes and (under a DaemonSet) affinity."""
    same_otherwise = replace(sibling, node_name=spec.node_name, volumes=spec.volumes, affinity=spec.affinity) == spec
    return replace(
        sibling if same_otherwise else spec,
        node_name=intern(spec.node_name),
        volumes=volumes,
        affinity=sibling.affinity if sibling.affinity == spec.affinity else spec.affinity,
    )


def _status(pod: Pod) -> PodStatus:
    status = pod.status
    conditions = tuple([(c.type, c.status, c.reason) for c in status.conditions if c.type in _KEPT_CONDITIONS])
    plain = _status_without_containers(status.phase, status.reason, conditions)
    started, created = status.start_time, pod.metadata.creation_timestamp
    if started and not (created and created <= started <= created + PROMPT_START):
        plain = replace(plain, start_time=started)  # preemption spares the pods that have run longest
    if pod.spec.resources and status.resources and _differs(pod.spec.resources.requests, status):
        plain = replace(plain, resources=status.resources, allocated_resources=status.allocated_resources)
    main, init = status.container_statuses, status.init_container_statuses
    for one in main + init:
        if _is_waiting_or_resizing(pod, one):
            return replace(plain, container_statuses=main, init_container_statuses=init)
    return plain


@lru_cache(maxsize=256)
def _status_without_containers(phase: str, reason: str, conditions: tuple[tuple[str, str, str], ...]) -> PodStatus:
    return PodStatus(conditions=tuple(Condition(*condition) for condition in conditions), phase=phase, reason=reason)


def _is_waiting_or_resizing(pod: Pod, status: ContainerStatus) -> bool:
    """Whether the container is waiting, or its allocated resources differ from its spec, as during a resize."""
    if status.state.waiting is not None:
        return True
    if status.resources is None and status.allocated_resources is None:
        return False
    for container in pod.spec.containers + pod.spec.init_containers:
        if container.name == status.name:
            return _differs(container.resources.requests, status)
    return False


def _differs(requested: Quantities, status: ContainerStatus | PodStatus) -> bool:
    in_force = status.resources.requests if status.resources else requested
    return in_force != requested or (status.allocated_resources or requested) != requested


def _interned(labels: Labels) -> Labels:
    return {intern(key): intern(value) for key, value in labels.items()}
