"""Generates a cluster of any size: per node, 30 running pods and one Pending pod, in up to 200 distinct specs."""

import uuid
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

Json = dict[str, Any]

PODS_PER_NODE = 30
REPLICAS = 50
SPECS = 200
NAMESPACES = 50
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
TIMESTAMP = "2025-01-01T00:00:00Z"
HASH = "6c8d7f9b54"
RULES = ("none", "selector", "spread", "anti-affinity")  # spec k has rule k % 4
_READY: Json = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
_MANAGED: dict[tuple[str, ...], list[Json]] = {}  # cached managedFields; building them for each pod takes minutes


def namespace_of(number: int) -> str:
    return f"team-{number % NAMESPACES}"


def objects(nodes: int) -> Iterator[Json]:
    yield from _namespaces()
    yield from map(_node, range(nodes))
    for app in range(-(-nodes * PODS_PER_NODE // REPLICAS)):
        yield from _controllers(f"app-{app}", app, REPLICAS, _spec("500m"))
    for number in range(nodes * PODS_PER_NODE):
        yield running_pod(number, nodes)
    for k in range(min(SPECS, nodes)):
        yield from _controllers(f"web-{k}", k, len(range(k, nodes, SPECS)), _pending_spec(k))
    for number in range(nodes):
        yield _pending_pod(number, nodes)


def zone_cordoned(nodes: int, pending: int) -> Iterator[Json]:
    """The pods spread over zones and hosts. The cordoned zone has none, so the others may take no more."""
    spreads = [_spread("web", key) for key in (ZONE, HOST)]
    yield from _nodes_with_neighbours(nodes, "100m", cordoned=range(0, nodes, 3))
    yield from _deployment("web", _spec("100m") | {"topologySpreadConstraints": spreads}, (1, 2), pending)


def one_pod_a_host(nodes: int, pending: int) -> Iterator[Json]:
    """The pods keep apart by host. Every second node has one, and the others are cordoned."""
    yield from _nodes_with_neighbours(nodes, "100m", cordoned=range(1, nodes, 2))
    yield from _deployment("web", _spec("100m") | _anti_affinity("web"), range(0, nodes, 2), pending)


def executors(nodes: int, *, owned: bool) -> Iterator[Json]:
    """Full nodes, and for each a Pending pod that differs from the others only in a label that no rule reads."""
    yield from _nodes_with_neighbours(nodes, "15500m")
    about: Json = {"namespace": namespace_of(0)}
    if owned:
        yield _object("v1", "Pod", "driver", about, spec=_spec("100m") | {"nodeName": "node-0"}, status=_READY)
        about = about | _owned_by("Pod", "driver", "v1")
    for number in range(nodes):
        labels = {"spark-role": "executor", "spark-exec-id": str(number)}
        yield _object("v1", "Pod", f"exec-{number}", about | {"labels": labels}, spec=_spec("1"), status=_refused())


def many_workloads(size: int) -> Iterator[Json]:
    """That many full nodes, a tenth of them cordoned, and as many Deployments with five Pending pods each."""
    yield from _nodes_with_neighbours(size, "15500m", cordoned=range(0, size, 10))
    for k in range(size):
        yield from _deployment(f"web-{k}", _pending_spec(k), (), 5)


def half_full(nodes: int) -> Iterator[Json]:
    """One Deployment of 30 pods a node. A third keep their pods on different hosts, and a third spread over zones."""
    yield from _namespaces()
    yield from (_node(number) | {"spec": {}} for number in range(nodes))
    for k in range(nodes):
        app, spec = f"app-{k}", _half_full_spec(k)
        yield from _controllers(app, k, PODS_PER_NODE, spec)
        for number in range(k * PODS_PER_NODE, (k + 1) * PODS_PER_NODE):
            yield _pod(app, k, number, 0, spec | {"nodeName": f"node-{number % nodes}"}, _READY)


def more_replicas(nodes: int, numbers: range) -> Iterator[Json]:
    """Pods with no node, for the Deployments of `half_full` in turn."""
    for number in numbers:
        k = number % nodes
        yield _pod(f"app-{k}", k, nodes * PODS_PER_NODE + number, 0, _half_full_spec(k), {"phase": "Pending"})


def _half_full_spec(k: int) -> Json:
    spread = {"topologySpreadConstraints": [_spread(f"app-{k}", ZONE) | {"nodeTaintsPolicy": "Honor"}]}
    return _spec(f"{200 + k % 100}m") | ({}, _anti_affinity(f"app-{k}"), spread)[k % 3]


def gpu_fleet(nodes: int, pending: int, workloads: int) -> Iterator[Json]:
    """Nodes of 8 GPUs. A tenth are cordoned and empty, and the others have one GPU free.

    Each waiting workload has a selector of its own, and wants 2 or 4 GPUs; half want them on one NUMA node.
    """
    group, driver, namespace = "resource.k8s.io/v1", "gpu.example.com", {"namespace": namespace_of(0)}

    def claiming(app: str, number: int, selector: str, *, alike: bool) -> tuple[Json, Json]:
        exactly = {"deviceClassName": driver, "count": number, "selectors": [{"cel": {"expression": selector}}]}
        constraints = [{"matchAttribute": f"{driver}/numa"}] if alike else []
        devices = {"requests": [{"name": "gpu", "exactly": exactly}], "constraints": constraints}
        return {"devices": devices}, _spec("1") | {
            "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": app}]
        }

    def with_claims(app: str, claim: Json, objects: Iterable[Json]) -> Iterator[Json]:
        yield _object(group, "ResourceClaimTemplate", app, namespace, spec={"spec": claim})
        for each in objects:
            if each["kind"] == "Pod":
                name, status = each["metadata"]["name"], Json()
                if node := each["spec"].get("nodeName"):
                    results = [{"driver": driver, "pool": node, "device": f"gpu-{i}"} for i in range(7)]
                    user = {"resource": "pods", "name": name, "uid": _uid(name)}
                    status = {"allocation": {"devices": {"results": results}}, "reservedFor": [user]}
                yield _object(group, "ResourceClaim", name, namespace, spec=claim, status=status)
                each["status"] = each["status"] | {
                    "resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": name}]
                }
            yield each

    selectors = [{"cel": {"expression": f'device.driver == "{driver}"'}}]
    yield _object(group, "DeviceClass", driver, {}, spec={"selectors": selectors})
    for number in range(nodes):
        name = f"node-{number}"
        yield _node(number) | {"spec": {"unschedulable": number % 10 == 0}}
        devices = [
            {
                "name": f"gpu-{i}",
                "attributes": {"uuid": {"string": _uid(f"{name}-{i}")}, "numa": {"int": i // 4}},
                "capacity": {"memory": {"value": "80Gi" if number % 3 else "40Gi"}},
            }
            for i in range(8)
        ]
        spec = {"driver": driver, "nodeName": name, "pool": {"name": name, "resourceSliceCount": 1}, "devices": devices}
        yield _object(group, "ResourceSlice", name, {}, spec=spec)
    claim, spec = claiming("trainer", 7, "true", alike=False)
    yield from with_claims("trainer", claim, _deployment("trainer", spec, (n for n in range(nodes) if n % 10), 0))
    for k in range(workloads):
        selector = f'device.capacity["{driver}"].memory.compareTo(quantity("{20_000 + 500 * k}Mi")) >= 0'
        claim, spec = claiming(f"web-{k}", 4 if k % 3 else 2, selector, alike=k % 2 == 0)
        yield from with_claims(f"web-{k}", claim, _deployment(f"web-{k}", spec, (), pending // workloads))


def _nodes_with_neighbours(nodes: int, cpu: str, cordoned: range = range(0)) -> Iterator[Json]:
    """Each node that is not cordoned runs one pod that requests `cpu`."""
    yield _object("v1", "Namespace", namespace_of(0), {}, status={"phase": "Active"})
    yield from (_node(number) | {"spec": {"unschedulable": number in cordoned}} for number in range(nodes))
    yield from _deployment("busy", _spec(cpu), (number for number in range(nodes) if number not in cordoned), 0)


def _deployment(app: str, spec: Json, running_on: Iterable[int], pending: int) -> Iterator[Json]:
    pods = [(spec | {"nodeName": f"node-{number}"}, _READY) for number in running_on] + [(spec, _refused())] * pending
    yield from _controllers(app, 0, len(pods), spec)
    yield from (_pod(app, 0, number, 0, *pod) for number, pod in enumerate(pods))


def _refused(message: str = "") -> Json:
    condition = _condition("PodScheduled", "False") | {"reason": "Unschedulable", "message": message}
    return {"phase": "Pending", "conditions": [condition]}


def running_pod(number: int, nodes: int, generation: int = 0) -> Json:
    """A running pod. A higher `generation` is its replacement after a rollout: new name, UID and ReplicaSet."""
    spec: Json = _spec("500m") | {"nodeName": f"node-{number % nodes}"}
    spec["volumes"].append({"name": f"kube-api-access-{number:x}", "projected": {"sources": []}})
    status = {
        "phase": "Running",
        "conditions": [_condition(type_, "True") for type_ in ("PodScheduled", "Initialized", "Ready")],
        "containerStatuses": [
            {"name": one["name"], "ready": True, "state": {"running": {"startedAt": TIMESTAMP}}}
            for one in spec["containers"]
        ],
    }
    return _pod(f"app-{number // REPLICAS}", number // REPLICAS, number, generation, spec, status)


def _pending_pod(number: int, nodes: int) -> Json:
    message = f"0/{nodes} nodes are available: {nodes} Insufficient cpu."
    k = number % SPECS
    return _pod(f"web-{k}", k, number, 0, _pending_spec(k), _refused(message))


def _pending_spec(k: int) -> Json:
    rules: list[Json] = [
        {},
        {"nodeSelector": {"pool": f"pool-{k % 10}"}},
        {"topologySpreadConstraints": [_spread(f"web-{k}", ZONE)]},
        _anti_affinity(f"app-{k}"),
    ]
    return _spec(f"{1000 + k}m") | rules[k % len(RULES)]


def _spread(app: str, key: str) -> Json:
    return {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", **_label_selector(app)}


def _anti_affinity(app: str) -> Json:
    terms = [{"topologyKey": HOST, **_label_selector(app)}]
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}


def _label_selector(app: str) -> Json:
    return {"labelSelector": {"matchLabels": {"app": app}}}


def _spec(cpu: str) -> Json:
    env = [{"name": f"OPTION_{k}", "value": "a value of usual length"} for k in range(10)]
    by_container = {"main": {"cpu": cpu, "memory": "1Gi"}, "proxy": {"cpu": "10m", "memory": "128Mi"}}
    containers = [
        {"name": name, "image": f"example.com/{name}:1", "env": env, "resources": {"requests": requests}}
        for name, requests in by_container.items()
    ]
    return {"containers": containers, "volumes": [{"name": "config", "configMap": {"name": "config"}}]}


def _namespaces() -> Iterator[Json]:
    return (_object("v1", "Namespace", namespace_of(k), {}, status={"phase": "Active"}) for k in range(NAMESPACES))


def _node(number: int) -> Json:
    name = f"node-{number}"
    labels = {HOST: name, ZONE: f"zone-{number % 3}", "pool": f"pool-{number % 10}"}
    labels |= {f"example.com/feature-{k}": "true" for k in range(16)}
    resources = {"cpu": "15890m", "memory": "60Gi", "pods": "110"}
    images = [{"names": [f"example.com/image-{k}@sha256:{k:064}"], "sizeBytes": 10**8} for k in range(25)]
    status = {
        "allocatable": resources,
        "capacity": resources,
        "conditions": [_condition("Ready", "True")],
        "images": images,
    }
    return _object("v1", "Node", name, {"labels": labels}, spec={"unschedulable": number % 500 == 0}, status=status)


def _controllers(app: str, group: int, replicas: int, pod_spec: Json) -> Iterator[Json]:
    owner: Json = {}
    for kind, name, labels in (("Deployment", app, {"app": app}), ("ReplicaSet", f"{app}-{HASH}", _labels(app, 0))):
        template = {"metadata": {"labels": labels}, "spec": pod_spec}
        spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        metadata = {"namespace": namespace_of(group), **owner}
        yield _object("apps/v1", kind, name, metadata, spec=spec, status={"replicas": replicas})
        owner = _owned_by(kind, name)


def _pod(app: str, group: int, number: int, generation: int, spec: Json, status: Json) -> Json:
    labels = _labels(app, generation)
    replica_set = f"{app}-{labels['pod-template-hash']}"
    metadata = {"namespace": namespace_of(group), "labels": labels, **_owned_by("ReplicaSet", replica_set)}
    return _object("v1", "Pod", f"{replica_set}-{number}", metadata, spec=spec, status=status)


def _labels(app: str, generation: int) -> Json:
    return {"app": app, "pod-template-hash": f"{HASH}{generation or ''}", "tier": "backend"}


def _owned_by(kind: str, name: str, api_version: str = "apps/v1") -> Json:
    return {
        "ownerReferences": [
            {"apiVersion": api_version, "kind": kind, "name": name, "uid": _uid(name), "controller": True}
        ]
    }


def _condition(type_: str, status: str) -> Json:
    return {"type": type_, "status": status, "lastTransitionTime": TIMESTAMP}


@lru_cache(maxsize=16)
def _uid(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _object(api_version: str, kind: str, name: str, metadata: Json, **parts: Json) -> Json:
    """An API object with managedFields, which are a third of a real object's bytes."""
    entry = {"operation": "Update", "apiVersion": api_version, "time": TIMESTAMP, "fieldsType": "FieldsV1"}
    shape = (kind, *(key for tree in parts.values() for key in tree))
    if not (managed := _MANAGED.get(shape)):
        managed = [entry | {"manager": part, "fieldsV1": _fields({part: tree})} for part, tree in parts.items()]
        _MANAGED[shape] = managed
    own = {"name": name, "uid": _uid(name), "creationTimestamp": TIMESTAMP, "managedFields": managed}
    return {"kind": kind, "apiVersion": api_version, "metadata": own | metadata, **parts}


def _fields(tree: object) -> Json:
    """A fieldsV1 tree in the shape of the given value."""
    if isinstance(tree, dict):
        return {f"f:{key}": _fields(value) for key, value in tree.items()}
    items = tree if isinstance(tree, list) else []
    return {f'k:{{"name":"{k}"}}': _fields(item) for k, item in enumerate(items) if isinstance(item, dict)}
