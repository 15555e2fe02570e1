"""Builders for pieces of Kubernetes objects as JSON, and helpers that read a pod's scheduling state."""

from datetime import UTC, datetime

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def container(name="app", cpu="100m", memory="128Mi", **fields):
    return {
        "name": name,
        "image": "example.com/app:1",
        "resources": {"requests": {"cpu": cpu, "memory": memory}},
        **fields,
    }


def pod_spec(cpu="100m", memory="128Mi", **fields):
    return {"containers": [container(cpu=cpu, memory=memory)], **fields}


def cannot_start(reason, message, image="example.com/app:1"):
    """The status that a kubelet gives a pod whose container waits."""
    status = {"name": "app", "image": image, "imageID": "", "ready": False, "restartCount": 0}
    return {"containerStatuses": [status | {"state": {"waiting": {"reason": reason, "message": message}}}]}


def taint(key, value="", effect="NoSchedule"):
    return {"key": key, "value": value, "effect": effect}


def mounts(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def pod_term(app, key):
    return [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}]


def node_terms(key, *values, operator="In"):
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}]}


def required(kind, rule):
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": rule}}


def spread(app, key, **fields):
    return [{**pod_term(app, key)[0], "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **fields}]


def placed(pod):
    return bool(pod["spec"].get("nodeName"))


def verdict(pod):
    """The scheduler's message about a pod that it could not place."""
    refusals = (
        c for c in pod["status"].get("conditions", []) if c["type"] == "PodScheduled" and c["status"] == "False"
    )
    return next((c.get("message") for c in refusals), None)
