"""The root that a case shares with others, where its evidence names one object: an image, a Secret, a claim."""

from collections.abc import Iterable

from bot.diagnosis.case import Case
from bot.diagnosis.causes.node_affinity import NoNodeMatches
from bot.diagnosis.causes.volume_zone import NoNodeAtVolume, VolumeNodeGone
from bot.diagnosis.links.kubelet.pull_secrets import PullSecretMissing
from bot.diagnosis.reported_errors import CannotStart, CreationRefused
from bot.diagnosis.unbound_pvcs import ClassMissing, NoDefaultClass, PvcUnusable
from bot.model.cause import Cause
from bot.model.diagnosis import Root
from bot.model.evidence import Evidence, first_of
from bot.model.words import listed
from bot.signals.admission import AdmissionCheck
from bot.signals.error_details import ErrorDetail
from bot.signals.images import ImageName
from bot.signals.kubelet import KubeletError, KubeletFault

DENIERS = {AdmissionCheck.WEBHOOK_DENIED: "admission webhook", AdmissionCheck.POLICY: "admission policy"}
_OF_A_CERTIFICATE = (ErrorDetail.CERTIFICATE_INVALID, ErrorDetail.CERTIFICATE_UNTRUSTED)


def shared_root(case: Case) -> Root | None:
    """A title names an object of a namespace only if the key does too."""
    own = (link for link in case.chain.links if not link.behind)
    if secret := first_of(PullSecretMissing, own):
        return missing_root("Secret", case.namespace, min(secret.names))
    return case.classification.root or root_of(case.classification.headline[0], case.namespace)


def root_of(symptom: Evidence, namespace: str) -> Root | None:
    match symptom:
        case CannotStart(error=error) if error.subject:
            return _of_kubelet_error(error, namespace)
        case NoNodeMatches(rules=(rule,)) if rule.operator == "In":
            if rule.key.endswith("zone"):
                return _empty_zones(rule.values)
            return Root(f"no-node:{rule}", f"No node matches {rule}")
        case NoNodeAtVolume(place=place) if place.zones:
            return _empty_zones(place.zones)
        case VolumeNodeGone(place=place):
            return Root(f"no-node:{place}", f"Their volumes are {place}, which is not in the cluster")
        case ClassMissing(storage_class=name):
            return Root(f"class:{name}", f"The StorageClass {name} does not exist")
        case NoDefaultClass():
            return Root("class:", "No StorageClass is the default")
        case PvcUnusable(pvc=name, fault=fault):
            return Root(f"claim:{namespace}/{name}", f"The claim {name} in {namespace} {fault.value}")
        case CreationRefused(rejection=rejection) if name := rejection.subject:
            if rejection.check is AdmissionCheck.POD_SECURITY:
                return Root(f"pod-security:{namespace}", f"Pod Security in {namespace} refuses their pods")
            if rejection.check in DENIERS:
                what = DENIERS[rejection.check]
                return Root(f"denied:{what}/{name}", f"The {what} {name} denies their pods")
            if rejection.check is AdmissionCheck.SERVICE_ACCOUNT:
                return missing_root("ServiceAccount", namespace, name.rpartition("/")[2])
            if rejection.check is AdmissionCheck.PRIORITY_CLASS:
                return Root(f"priority-class:{name}", f"The PriorityClass {name} does not exist")
    return None


def _of_kubelet_error(error: KubeletError, namespace: str) -> Root | None:
    if error.cause is Cause.IMAGE_PULL:
        image = ImageName.parse(error.subject)
        if error.detail in _OF_A_CERTIFICATE:
            return Root(f"certificate:{image.registry}", f"The certificate of {image.registry_name} is not accepted")
        if error.fault is KubeletFault.IMAGE_DENIED and image.cloud:  # nodes pull from these with one identity
            return Root(f"denied:{image.registry}", f"{image.registry} denies our pulls")
        return Root(f"image:{image.path}{image.version or ':latest'}", f"The image {error.subject} cannot be pulled")
    if error.fault is KubeletFault.MISSING_OBJECT:
        return missing_root(error.object_kind, namespace, error.subject)
    # For a key that a volume lacks, the kubelet names the volume and not the object.
    if error.fault is KubeletFault.MISSING_KEY and error.cause is not Cause.VOLUME_MOUNT:
        return missing_root(error.object_kind, namespace, error.subject, "lacks a key")
    return None


def _empty_zones(zones: Iterable[str]) -> Root:
    """A cloud deletes the nodes of a zone that has failed, so this is often what is left of an outage."""
    names = sorted(zones)
    return Root(f"no-node:{','.join(names)}", f"There is no node in {listed(names, joiner='or')}")


def missing_root(kind: str, namespace: str, name: str, state: str = "does not exist") -> Root:
    where = f" in {namespace}" if namespace else ""
    return Root(f"missing:{kind}/{namespace}/{name}", f"The {kind} {name}{where} {state}")
