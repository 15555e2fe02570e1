"""Live objects of a manifest's release that the manifest lacks. kubectl leaves them; Helm or a prune deletes them."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from bot.forecast.manifests.documents import mapping
from bot.forecast.manifests.wanted import WantedObject
from bot.model.catalog import TYPE_OF
from bot.model.meta import Resource
from bot.model.node import HOSTNAME
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc
from bot.model.workloads import WORKLOAD_TYPES, DaemonSet, Workload

_INSTANCE = "app.kubernetes.io/instance"


class ReleaseKind(StrEnum):
    HELM = "Helm release"
    ARGO = "Argo CD application"
    FLUX = "Flux Kustomization"
    APPLY_SET = "ApplySet"
    LABEL = "application"  # Argo CD before 3.0, and kubectl apply --prune -l, go by the instance label


class Release(Struct, frozen=True, order=True):
    manager: ReleaseKind
    name: str


_LABELS = {
    "kustomize.toolkit.fluxcd.io/name": ReleaseKind.FLUX,
    "argocd.argoproj.io/instance": ReleaseKind.ARGO,
    "applyset.kubernetes.io/part-of": ReleaseKind.APPLY_SET,
    _INSTANCE: ReleaseKind.LABEL,
}


def leftovers(wanted: Sequence[WantedObject], snapshot: Snapshot) -> dict[Release, list[Workload | Pvc]]:
    """Claims, and workloads that want pods, in the manifest's own namespaces."""
    names = {(each.ref.namespace, name) for each in wanted if (name := _release_name(each, snapshot))}
    listed, found = {each.ref for each in wanted}, dict[Release, list[Workload | Pvc]]()
    for namespace in sorted({namespace for namespace, _ in names}):
        for each in _deletable(namespace, snapshot):
            if each.ref not in listed and (release := _release_of(each)) and (namespace, release.name) in names:
                found.setdefault(release, []).append(each)
    return found


def without_pods(workload: Workload) -> Workload:
    """To the other workloads, that is the same as its deletion."""
    spec = workload.spec
    if isinstance(workload, DaemonSet):
        nowhere = replace(spec.template.spec, node_selector={HOSTNAME: "(deleted)"})
        return replace(workload, spec=replace(spec, template=replace(spec.template, spec=nowhere)))
    return replace(workload, spec=replace(spec, replicas=0, suspend=True, paused=False))


def _release_name(wanted: WantedObject, snapshot: Snapshot) -> str:
    """`helm template` writes no annotation, so a new object has only its chart's labels."""
    live = snapshot.get(TYPE_OF[wanted.kind], wanted.ref.namespace, wanted.ref.name)
    if isinstance(live, Resource) and (release := _release_of(live)):
        return release.name
    labels = mapping(wanted.body, "metadata", "labels")
    return str(labels.get(_INSTANCE) or ("heritage" in labels and labels.get("release")) or "")


def _release_of(live: Resource) -> Release | None:
    annotations = live.metadata.annotations
    if annotations.helm_release:
        return Release(ReleaseKind.HELM, annotations.helm_release)
    if annotations.argo_tracking:
        return Release(ReleaseKind.ARGO, annotations.argo_tracking.partition(":")[0])
    if isinstance(live, Pvc):  # a StatefulSet's claims inherit its labels, and belong to no release
        return None
    return next((Release(manager, live.labels[key]) for key, manager in _LABELS.items() if live.labels.get(key)), None)


def _deletable(namespace: str, snapshot: Snapshot) -> Iterator[Workload | Pvc]:
    owners = (each for type_ in WORKLOAD_TYPES.values() for each in snapshot.objects_in(type_, namespace).values())
    candidates: list[Workload | Pvc] = [each for each in owners if each.desired]
    for each in (*candidates, *snapshot.objects_in(Pvc, namespace).values()):
        annotations = each.metadata.annotations
        if not (each.controller or each.terminating or annotations.helm_hook or annotations.helm_policy == "keep"):
            yield each
