"""The table of message patterns: each known message, what it means, and the versions that print it.

To recognize a new message, add a Row under its component and cause, then run `make docs`.
"""

from bot.model.cause import AutoscalerState, Cause
from bot.signals.matching import NAME, Component, MessagePattern, PatternRole, Row, compile_table

_KEY = r's?(?:\{"?|(?=node\.))([a-z0-9._/-]{1,317})'
_SANDBOX = "(?:failed to create pod sandbox|failed create pod sandbox(?:: rpc|\\.)|createpodsandbox(?:error|for pod))"
_LEAD, _HINT = PatternRole.LEAD, PatternRole.HINT

# fmt: off
_SCHEDULER = {
    Cause.CORDONED: [Row("node(s) were unschedulable", "(?:were|was) (?:marked )?unschedulable")],
    Cause.UNTOLERATED_TAINT: [
        Row("node(s) had taint {KEY: VALUE}, that the pod didn't tolerate", f"had taint(?:{_KEY})?", "to 1.23"),
        Row("node(s) had untolerated taint {KEY: VALUE}", f"untolerated taint{_KEY}", "1.24–1.34.1"),
        Row("node(s) had untolerated taint(s)", "untolerated taint", "1.34.3 on"),
        Row("PodToleratesNodeTaints", r"podtoleratesnodetaints(?=[\d,.]|$)", "to 1.9"),
    ],
    Cause.NODE_UNHEALTHY: [
        Row("node(s) were not ready",
            "nodes (?:were not ready|were out of disk|had (?:disk|memory|pid) pressure|had unavailable network)",
            "to 1.17"),
    ],
    Cause.NO_NODES: [Row("no nodes available to schedule pods", "no nodes available to schedule", role=_LEAD)],
    Cause.NODE_AFFINITY: [
        Row("node(s) didn't match node selector", "t match (?:pod's? )?node selector", "to 1.19"),
        Row("node(s) didn't match Pod's node affinity", "t match (?:the )?(?:pod's? )?node aff", "1.20"),
        Row("node(s) didn't match Pod's node affinity/selector", "t match pod's node affinity/selector", "1.21 on"),
        Row("node(s) didn't match the requested hostname", "match the requested hostname", "to 1.20"),
        Row("node(s) didn't match the requested node name", "match the requested node name", "1.21 on"),
        Row("node(s) didn't match scheduler-enforced node affinity", "match scheduler-enforced node", "1.20 on"),
        Row("node is filtered out by the prefilter result", "filtered out by the prefilter", "1.27"),
        Row("node(s) didn't satisfy plugin(s) [NodeAffinity]", r"satisfy plugins? \[? node affinity", "1.32 on"),
        Row("MatchNodeSelector", r"matchnodeselector(?=[\d,.]|$)", "to 1.9"),
        Row("pod affinity terms conflict", versions="1.24 on"),
    ],
    Cause.NODE_FEATURES: [Row("node(s) didn't match Pod's required features", "pod's required features", "1.36 on")],
    Cause.HOST_PORT: [Row("node(s) didn't have free ports for the requested pod ports", "t have free ports")],
    Cause.TOO_MANY_PODS: [
        Row("Too many pods"),
        Row("Insufficient pods", versions="to 1.17"),
        Row("node(s) pod number exceeded", "pod number exceeded", "Volcano"),
    ],
    Cause.INSUFFICIENT_RESOURCES: [
        Row("Insufficient RESOURCE", "insufficient"),
        Row("Failed for reason PodFitsResources", versions="to 1.9"),
        Row("node(s) resource fit failed", "resource fit failed", "Volcano"),
    ],
    Cause.VOLUME_IN_USE: [
        Row("node(s) had no available disk", "had no available disk"),
        Row("node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode",
            "has pod using persistentvolumeclaim", "1.22–1.33"),
        Row("node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by "
            "another pod", "due to persistentvolumeclaim with readwriteoncepod", "1.34 on"),
    ],
    Cause.VOLUME_LIMIT: [Row("node(s) exceed max volume count", "exceed(?:s|ed)? max volume count")],
    Cause.VOLUME_DRIVER: [
        Row("DRIVER CSI driver is not installed on the node", "csi driver is not installed on the node", "1.37 on"),
    ],
    Cause.VOLUME_ZONE: [
        Row("node(s) had volume node affinity conflict", "volume node affinity conflict", "to 1.32"),
        Row("node(s) didn't match PersistentVolume's node affinity", "match persistentvolume's node aff", "1.33 on"),
        Row("node(s) had no available volume zone", "no available volume zone"),
        Row("node(s) didn't satisfy plugin VolumeBinding", r"satisfy plugins? \[? volume binding", "seen on 1.29"),
    ],
    Cause.VOLUME_UNBOUND: [
        Row("pod has unbound immediate PersistentVolumeClaims", "unbound (?:immediate|persistentvolumeclaim)"),
        Row('persistentvolumeclaim "CLAIM" not found', f"persistentvolumeclaims? {NAME} not found"),
        Row('persistentvolume "VOLUME" not found', 'persistentvolume "[a-z0-9.-]{1,253}" not found'),
        Row('PersistentVolumeClaim is not bound: "CLAIM"', "persistentvolumeclaim is not bound", "to 1.9"),
        Row('persistentvolumeclaim "CLAIM" is being deleted', f"persistentvolumeclaim {NAME} is being deleted"),
        Row('persistentvolumeclaim "CLAIM" bound to non-existent persistentvolume "VOLUME"',
            f"persistentvolumeclaim {NAME} bound to non-existent", "1.23 on"),
        Row("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)", "pvcs bound to non-existent",
            "1.20 on"),
        Row('could not find v1.PersistentVolumeClaim "CLAIM"', r"could not find v1\.persistentvolume", "to 1.19"),
        Row('waiting for ephemeral volume controller to create the persistentvolumeclaim "CLAIM"',
            r'waiting for ephemeral volume controller(?: to create the persistentvolumeclaim "([^"]{1,253})")?',
            "1.21 on"),
        Row("PVC NAMESPACE/CLAIM was not created for pod NAMESPACE/POD (pod is not owner)",
            f"pvc {NAME} was not created for pod", "1.21 on"),
        Row("node(s) didn't find available persistent volumes to bind", "find available persistent volume"),
        Row("node(s) did not have enough free storage", "have enough free storage", "1.19 on"),
        Row('running PreBind plugin "VolumeBinding": binding volumes: ERROR',
            'prebind plugin "?volumebinding|volumebinding"? prebind plugin|binding volumes:|failed to bind volumes:'),
    ],
    Cause.TOPOLOGY_SPREAD: [Row("node(s) didn't match pod topology spread constraints", "match pod(?:'s)? topology")],
    Cause.POD_AFFINITY: [Row("node(s) didn't match pod affinity rules", "match pod affinity rules")],
    Cause.POD_ANTI_AFFINITY: [
        Row("node(s) didn't match pod anti-affinity rules", "match pod anti-?aff"),
        Row("node(s) didn't satisfy existing pods anti-affinity rules", "satisfy existing pod"),
        Row("ExistingPodsAntiAffinityRulesNotMatch", "podsantiaffinityrulesnotmatch", "to 1.9"),
    ],
    Cause.DEVICE_CLAIM: [
        Row("cannot allocate all claims", versions="1.31 on"),
        Row("resourceclaim not available on the node", versions="1.26 on"),
        Row('resourceclaim "CLAIM" not found', rf"resourceclaim(?:\.resource\.k8s\.io)? {NAME} not found", "1.26 on"),
        Row('could not find ResourceClaim "CLAIM"', "could not find resourceclaim", "1.31 on"),
        Row("resource claim CLAIM is in the process of being allocated",
            f"resource claim {NAME} is in the process of being allocated", "1.31 on"),
        Row("timed out trying to allocate devices", versions="1.34 on"),
        Row("request REQUEST: device class CLASS does not exist", f"device class {NAME} does not exist", "1.31 on"),
        Row('running "DynamicResources" filter plugin: ERROR', 'running "?dynamicresources"? filter plugin', "1.31 on"),
        Row('running PHASE plugin "DynamicResources": ERROR', 'plugin "?dynamicresources|waiting for resource driver'
            "|waiting for dynamic resource controller|resourceclaim not created yet|resourceclaim in use", "1.26 on"),
    ],
    Cause.SCHEDULING_GATE: [
        Row("Scheduling is blocked due to non-empty scheduling gates",
            "(?:non-empty|waiting for) scheduling gates", "1.26 on"),
        Row("SchedulingGated", versions="1.26 on", role=_LEAD),
    ],
    Cause.POD_GROUP: [
        Row("pod group is unschedulable", versions="1.36 on"),
        Row("pod group is waiting for preemption to complete", versions="1.36 on"),
        Row("minCount (N) cannot be satisfied: N scheduled, N remaining",
            r"mincount \w{1,9}? cannot be satisfied", "1.37 on"),
    ],
    Cause.UNKNOWN: [
        Row("Pod not supported on Fargate: REASON", "pod not supported on fargate", "Fargate", _LEAD),
        Row("Misconfigured Fargate Profile: REASON", "misconfigured fargate profile", "Fargate", _LEAD),
        Row("Pod provisioning timed out (will retry)", "pod provisioning timed out", "Fargate", _LEAD),
        Row("N/M tasks in gang unschedulable: REASON", "tasks in gang unschedulable", "Volcano", _LEAD),
    ],
}

_KUBELET = {
    Cause.IMAGE_PULL: [
        Row('Failed to pull image "IMAGE": ERROR', "fail(?:ed|ing) to pull (?:and unpack )?image"),
        Row("image pull failed: ERROR", "image pull failed:", "GitLab Runner", _HINT),
        Row("Failed to create pod sandbox: failed to get sandbox image",
            f"{_SANDBOX}.{{0,200}}?(?:sandbox image|pull(?:ing)? image)"),
        Row('Back-off pulling image "IMAGE"', "back-?off pulling image"),
        Row("ErrImagePull, ImagePullBackOff", "errimagepull|imagepullbackoff|image can't be pulled"),
        Row("InvalidImageName", "invalidimagename|failed to apply default image tag"),
        Row("ErrImageNeverPull", "errimageneverpull|is not present with pull policy of never"),
        Row("ImageInspectError", "imageinspecterror|failed to inspect image"),
        Row("Unable to retrieve some image pull secrets", role=_HINT),
        Row("pull access denied, manifest unknown", "pull access denied|manifest unknown|pull rate limit", role=_HINT),
    ],
    Cause.VOLUME_MOUNT: [
        Row('MountVolume.SetUp failed for volume "VOLUME" : ERROR', r"m(?<!unm)(?:ount|ap)volume\.[a-z]{1,30} failed"),
        Row('AttachVolume.Attach failed for volume "VOLUME" : ERROR', r"attachvolume\.[a-z]{1,30} failed"),
        Row("Unable to attach or mount volumes: ERROR", r"unable to (?:attach or )?mount volumes|unmounted volumes=\["),
        Row('Multi-Attach error for volume "VOLUME"', "multi-?attach error"),
    ],
    Cause.POD_NETWORK: [
        Row("Failed to create pod sandbox: ERROR", _SANDBOX),
        Row("failed to setup network for sandbox: ERROR",
            "failed to (?:setup network for sandbox|set up sandbox container|set up pod \"|assign an ip address to)"),
        Row("network is not ready: ERROR", "network is not ready"),
    ],
    Cause.CONTAINER_CONFIG: [
        Row('Error: secret "NAME" not found', f"error: (?:secret|configmap)s? {NAME} not found"),
        Row('configmap "NAME" not found', '(?:secret|configmap) "[a-z0-9.-]{1,253}" not found', role=_HINT),
        Row("couldn't find key KEY in Secret NAMESPACE/NAME", rf"couldn't find key {NAME} in (?:secret|configmap)"),
        Row("container has runAsNonRoot and image will run as root",
            "container has runasnonroot|(?:container's runasuser )?breaks non-root"),
        Row("failed to prepare subPath for volumeMount", "failed to prepare subpath"),
        Row("CreateContainerConfigError, CreateContainerError", "createcontainer(?:config)?error"),
        Row("RunContainerError"),
    ],
    Cause.INSUFFICIENT_RESOURCES: [Row("Node didn't have enough resource: RESOURCE", "didn't have enough resource")],
    Cause.TOO_MANY_PODS: [Row("Node didn't have enough resource: pods", "didn't have enough resource:? pods")],
    Cause.NODE_AFFINITY: [Row("Predicate NodeAffinity failed", "predicate (?:nodeaffinity|matchnodeselector) failed")],
    Cause.NODE_FEATURES: [
        Row("Pod requires node features that are not available: FEATURE", "pod requires node features", "1.36 on"),
    ],
    Cause.NODE_UNHEALTHY: [Row("The node had condition: [CONDITION]", r"node had condition: \[")],
    Cause.HOST_PORT: [Row("Predicate NodePorts failed", "predicate (?:nodeports|podfitshostports) failed")],
    Cause.INIT_CONTAINER: [
        Row("Init:CrashLoopBackOff, Init:Error", "init:(?:crashloopbackoff|oomkilled|exitcode:|signal:)"),
        Row("Init:N/M", r"init:\d{1,2}/\d|containers with incomplete status", role=_HINT),
    ],
}

_CONTROLLER = {
    Cause.CREATION_REJECTED: [
        Row("Error creating: ERROR",
            'error creating: (?:pods? "|admission|internal error|pod in version|insufficient quota)', role=_LEAD),
        Row('Failed to create new replica set "NAME": ERROR', "failed to create new replica set", role=_LEAD),
        Row("create Pod POD in StatefulSet NAME failed error: ERROR", f"in statefulset {NAME} failed error"),
        Row('pods "POD" is forbidden: ERROR', 'pods (?:"[^"]{0,253}" )?is forbidden:(?!user)'),
        Row("exceeded quota: QUOTA, requested: AMOUNTS", f"exceeded quota: {NAME}, requested"),
        Row("failed quota: QUOTA: must specify RESOURCE", f"failed quota: {NAME}: must specify"),
        Row("maximum RESOURCE usage per Container is AMOUNT", "usage per (?:container|pod) is"),
        Row('violates PodSecurity "LEVEL": ERROR', "violates podsecurity|unable to validate against any"),
        Row("error looking up service account NAMESPACE/NAME", "error looking up service account"),
        Row("no PriorityClass with name NAME was found", "no priorityclass with name"),
        Row('admission webhook "NAME" denied the request', f"admission webhook {NAME} denied", role=_HINT),
        Row('failed calling webhook "NAME"', "failed calling (?:admission )?webhook", role=_HINT),
    ],
    Cause.VOLUME_UNBOUND: [
        Row("failed to provision volume with StorageClass CLASS: ERROR", "failed to provision volume with"),
        Row('storageclass.storage.k8s.io "CLASS" not found', rf"storageclass\.storage\.k8s\.io {NAME} not found"),
        Row("no persistent volumes available for this claim and no storage class is set", "volumes available for this"),
        Row("waiting for a volume to be created", role=_HINT),
    ],
}

_KARPENTER = {
    AutoscalerState.SCALING_UP: [
        Row("Pod should schedule on: nodeclaim/NAME", "pod should schedule on", role=_LEAD),
        Row("created nodeclaim, launched nodeclaim", "(?:created|launched|computed new) nodeclaim", role=_LEAD),
        Row("launched machine", "launched machine|computed new machine", "to 0.31", _LEAD),
    ],
    AutoscalerState.AT_LIMIT: [
        Row("all available instance types exceed limits for nodepool", "instance types exceed (?:provisioner )?limits"),
        Row("node limits have been exhausted", versions="1.14"),
        Row("cpu resource usage of AMOUNT exceeds limit of AMOUNT", f"resource usage (?:of {NAME} )?exceeds limit"),
    ],
    AutoscalerState.NO_MATCHING_POOL: [
        Row("Failed to schedule pod, ERROR", r"failed to schedule pod,(?=[a-z])", role=_LEAD),
        Row('incompatible with nodepool "POOL", ERROR', "incompatible with (?:nodepool|provisioner)", "to 1.4"),
        Row("did not tolerate KEY=VALUE:EFFECT", r"did not tolerate [a-z0-9./_-]{1,317}=[a-z0-9./_=-]{0,380}:"),
        Row("incompatible requirements, ERROR", "incompatible requirements, (?:key|label)|does not have known values"),
        Row("no instance type satisfied resources", "no instance type (?:satisfied|has|met|which)"),
        Row("unsatisfiable topology constraint for TYPE", "unsatisfiable topology constraint"),
        Row("NodePool requirements filtered out all instance types", "nodepool requirements filtered out", "1.x"),
        Row("no nodepools found"),
    ],
    AutoscalerState.LAUNCH_FAILED: [
        Row("NodeClaim NAME event: ERROR", f"nodeclaim {NAME} event:", role=_LEAD),
        Row("failed launching nodeclaim", "failed launching nodeclaim|launching (?:nodeclaim|machine),", role=_LEAD),
        Row("terminating due to registration ttl", "due to registration ttl", "0.3x, early 1.x", _LEAD),
        Row("insufficient capacity, ERROR", "insufficient (?:capacity(?:,|error)|instancecapacity)|with fleet error"),
    ],
}

_CLUSTER_AUTOSCALER = {
    AutoscalerState.SCALING_UP: [
        Row("pod triggered scale-up: [{GROUP 2->3 (max: 5)}]", "pod triggered scale-?up", role=_LEAD),
        Row("Scale-up: setting group GROUP size to N", "scale-up: setting group|final scale-up plan", role=_LEAD),
        Row("Best option to resize: GROUP", "best option to resize:", role=_LEAD),
        Row("Pod POD marked as unschedulable can be scheduled on upcoming node NODE",
            r"can be scheduled on (?:upcoming node|node template-node-for-[a-z0-9./_-]{1,400}?-upcoming-)", role=_HINT),
    ],
    AutoscalerState.AT_LIMIT: [
        Row("max node group size reached", "max node gr"),
        Row("max cluster cpu, memory limit reached", "max (?:cluster [a-z0-9,./-]{1,80}? )?limit reached", "to 1.34"),
        Row("max total nodes in cluster reached", versions="1.33 on"),
        Row('exceeded quota: "ID", resources: RESOURCE', r'exceeded quota: [^,]{1,80}, resources:', "1.35 on"),
        Row("Skipping node group GROUP - max size reached", "- max size reached"),
    ],
    AutoscalerState.NO_MATCHING_POOL: [
        Row("pod didn't trigger scale-up: SCHEDULER REASONS", "did(?:n't|not) trigger scale-?up", role=_LEAD),
        Row("Pod POD can't be scheduled on GROUP, predicate checking error: SCHEDULER REASON",
            "can't be scheduled on [^,]{1,400}, predicate|predicate checking error|no expansion options", role=_HINT),
        Row("no.scale.up.mig.failing.predicate", versions="GKE", role=_HINT),
    ],
    AutoscalerState.LAUNCH_FAILED: [
        Row("in backoff after failed scale-up", r"backoff after failed|(?<=\d)in backoff"),
        Row("not ready for scale-up", "not ready for scale-?up"),
        Row("FailedScaleUp, scale.up.error.REASON", r"failed(?:to)?scaleup|scale\.up\.error\.", role=_LEAD),
        Row("Scale-up failed for group GROUP: ERROR",
            "scale-up (?:failed for|timed out for node) group|failed to increase node group size", role=_LEAD),
        Row("Disabling scale-up for node group GROUP until TIME", "disabling scale-up for node group", role=_LEAD),
        Row("Failed adding N nodes to group GROUP due to ERROR", r"failed adding \d{1,6} nodes", role=_LEAD),
        Row("Nodes added to group GROUP failed to register within TIME", f"added to group {NAME} failed", role=_LEAD),
        Row("Node scale up in zones ZONE associated with this pod failed: ERROR", "node scale up in", "GKE", _LEAD),
    ],
}
# fmt: on

PATTERNS: tuple[MessagePattern, ...] = (
    *compile_table(Component.SCHEDULER, _SCHEDULER),
    *compile_table(Component.KUBELET, _KUBELET),
    *compile_table(Component.CONTROLLER, _CONTROLLER),
    *compile_table(Component.KARPENTER, _KARPENTER),
    *compile_table(Component.CLUSTER_AUTOSCALER, _CLUSTER_AUTOSCALER),
)


def patterns_of(*sources: Component) -> tuple[MessagePattern, ...]:
    """The patterns of the messages that these components print."""
    return tuple(pattern for pattern in PATTERNS if pattern.source in sources)
