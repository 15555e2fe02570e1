"""Why the API server would refuse an object. It checks far more; these are the mistakes that bear on a forecast."""

import re
from collections.abc import Iterator

from bot.forecast.manifests.defaults import canonical
from bot.forecast.manifests.documents import Document, Tree, mapping
from bot.forecast.manifests.private_fields import without_private
from bot.forecast.manifests.relevance import CRON_JOB
from bot.model.kinds import Kind
from bot.model.meta import Object
from bot.model.pod import Pod, PodSpec
from bot.model.storage import Pvc
from bot.model.workloads import Job, StatefulSet, Workload

_SPEC = ("spec",)
_IMMUTABLE: dict[Kind, tuple[tuple[str, ...], tuple[str, ...]]] = {  # the path to some fields, and their names
    **dict.fromkeys((Kind.DEPLOYMENT, Kind.DAEMON_SET, Kind.REPLICA_SET), (_SPEC, ("selector",))),
    Kind.STATEFUL_SET: (_SPEC, ("selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates")),
    Kind.JOB: (_SPEC, ("selector", "template", "completions", "completionMode")),
    Kind.PVC: (_SPEC, ("accessModes", "storageClassName", "volumeMode", "volumeName", "selector")),
    Kind.STORAGE_CLASS: ((), ("provisioner", "parameters", "volumeBindingMode", "reclaimPolicy")),
    Kind.PRIORITY_CLASS: ((), ("value", "preemptionPolicy")),
    Kind.RUNTIME_CLASS: ((), ("handler",)),
    Kind.RESOURCE_CLAIM: (_SPEC, ("devices",)),
    Kind.RESOURCE_CLAIM_TEMPLATE: (_SPEC, ("spec",)),
}
_WORKLOAD_FIELDS = """replicas selector template strategy minReadySeconds revisionHistoryLimit paused
    progressDeadlineSeconds updateStrategy volumeClaimTemplates serviceName podManagementPolicy ordinals
    persistentVolumeClaimRetentionPolicy parallelism completions activeDeadlineSeconds podFailurePolicy successPolicy
    backoffLimit backoffLimitPerIndex maxFailedIndexes manualSelector ttlSecondsAfterFinished completionMode suspend
    podReplacementPolicy managedBy"""
_POD_FIELDS = """volumes initContainers containers ephemeralContainers restartPolicy terminationGracePeriodSeconds
    activeDeadlineSeconds dnsPolicy nodeSelector serviceAccountName serviceAccount automountServiceAccountToken nodeName
    hostNetwork hostPID hostIPC shareProcessNamespace securityContext imagePullSecrets hostname subdomain affinity
    schedulerName tolerations hostAliases priorityClassName priority dnsConfig readinessGates runtimeClassName
    enableServiceLinks preemptionPolicy overhead topologySpreadConstraints setHostnameAsFQDN os hostUsers
    schedulingGates resourceClaims resources hostnameOverride"""
_CONTAINER_FIELDS = """name image command args workingDir ports envFrom env resources resizePolicy restartPolicy
    restartPolicyRules volumeMounts volumeDevices livenessProbe readinessProbe startupProbe lifecycle
    terminationMessagePath terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty"""
_RULE_FIELDS = "requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution"
_FIELD_NAME = re.compile("[a-z][A-Za-z]{0,50}")


def unserved(document: Document, kind: Kind) -> str:
    served = ("autoscaling/v1", *kind.api_versions) if kind is Kind.HPA else kind.api_versions
    if document.api_version in served:
        return ""
    return f"{document.kind} is served as {kind.api_versions[0]}, and not as {document.api_version}"


def stray_field(document: Document, kind: Kind, body: Tree) -> str:
    """A misspelt or misplaced field, which would otherwise pass for one that was left out."""
    for where, tree, known in _checked(kind, body):
        for key in tree.keys() - set(known.split()):
            name = f"the unknown field {key}" if _FIELD_NAME.fullmatch(str(key)) else "an unknown field"
            return f"{'a Job of it' if document.kind == CRON_JOB and where == 'its spec' else where} has {name}"
    return ""


def _checked(kind: Kind, body: Tree) -> Iterator[tuple[str, Tree, str]]:
    pod = mapping(body, "spec")
    yield "it", body, "apiVersion kind metadata spec status"
    if kind is not Kind.POD:
        yield "its spec", pod, _WORKLOAD_FIELDS
        yield "its template", mapping(pod, "template"), "metadata spec"
        pod = mapping(pod, "template", "spec")
    yield "its pod", pod, _POD_FIELDS
    yield "its affinity", mapping(pod, "affinity"), "nodeAffinity podAffinity podAntiAffinity"
    yield from (("its affinity", mapping(rules), _RULE_FIELDS) for rules in mapping(pod, "affinity").values())
    for container in (*pod.get("containers", ()), *pod.get("initContainers", ())):
        yield "a container", container, _CONTAINER_FIELDS
        yield "a container's resources", mapping(container, "resources"), "requests limits claims"


def invalid(found: Object) -> str:
    if isinstance(found, Pod):
        return _invalid_pod(found.spec)
    if not isinstance(found, Workload):
        return ""
    spec = found.spec
    if min(spec.replicas, spec.parallelism) < 0:
        return "it asks for fewer than 0 pods"
    if not isinstance(found, Job):
        if not spec.selector or spec.selector.empty:
            return "it has no selector"
        if not spec.selector.matches(spec.template.metadata.labels):
            return "its selector does not match its template's labels"
    if (rules := spec.strategy.rolling_update) and spec.strategy.type == "Recreate":
        return "its strategy is Recreate, and still has rollingUpdate"
    if (
        isinstance(found, StatefulSet)
        and spec.update_strategy.type == "OnDelete"
        and spec.update_strategy.rolling_update
    ):
        return "its strategy is OnDelete, and still has rollingUpdate"
    if rules and {rules.max_surge, rules.max_unavailable} <= {0, "0%"}:
        return "maxSurge and maxUnavailable are both 0"
    return _invalid_pod(spec.template.spec)


def _invalid_pod(spec: PodSpec) -> str:
    if not spec.containers or not all(container.name and container.image for container in spec.all_containers):
        return "it needs a container, and each needs a name and an image"
    for container in spec.all_containers:
        if any(container.request_of(resource) < 0 for resource in container.resources.requests):
            return "a container has a request below 0"
        if any(container.request_of(each) > container.limit_of(each) for each in container.resources.limits):
            return "a container's request is above its limit"
    return ""


def immutable_change(kind: Kind, live: Tree, after: Tree) -> str:
    if kind is Kind.POD:
        return "only the images of a pod can change" if _fixed_part(live) != _fixed_part(after) else ""
    path, names = _IMMUTABLE.get(kind, ((), ()))
    old, new = (canonical(mapping(tree, *path)) for tree in (live, after))
    if kind is Kind.JOB and old.get("completionMode") == "Indexed":
        names = tuple(name for name in names if name != "completions")
    if kind is Kind.JOB and old.get("suspend"):  # it may still be told where to run
        names = tuple(name for name in names if name != "template")
    changed = next((name for name in names if old.get(name) != new.get(name)), "")
    return changed and f"{'.'.join((*path, changed))} cannot change"


def private_immutable(kind: Kind, written: Tree) -> str:
    """A field that cannot change and has a private part, such as a StorageClass's parameters."""
    path, names = _IMMUTABLE.get(kind, ((), ()))
    fields = canonical(mapping(written, *path))
    public = without_private(fields)
    return next((".".join((*path, name)) for name in names if fields.get(name) != public.get(name)), "")


def _fixed_part(pod: Tree) -> object:
    spec = canonical(mapping(pod, "spec"), "spec")
    containers = {key: [each | {"image": ""} for each in spec.get(key, ())] for key in ("containers", "initContainers")}
    return spec | containers | dict.fromkeys(("tolerations", "activeDeadlineSeconds", "schedulingGates"))


def shrinks(live: Object, after: Object) -> str:
    return (
        "a claim cannot shrink" if isinstance(live, Pvc) and isinstance(after, Pvc) and after.size < live.size else ""
    )
