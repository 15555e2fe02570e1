"""Builds small incidents on the test control plane."""

import contextlib
import itertools
import time

from tests.rig.child import wait_for
from tests.rig.controlplane import ApiError
from tests.rig.reset import AT_ONCE, NAMESPACES, reset
from tests.rig.specs import HOST, ZONE, node_terms, now, placed, pod_spec, verdict

NODES = "/api/v1/nodes"
VOLUMES = "/api/v1/persistentvolumes"
STORAGE = "/apis/storage.k8s.io/v1"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


def _path(pod):
    return f"{NAMESPACES}/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class World:
    """Creates nodes, workloads and volumes in one namespace, and plays the part of the kubelet."""

    def __init__(self, plane, namespace="shop"):
        self.plane = plane
        self.call = plane.call
        self.namespace = namespace
        self.core = f"{NAMESPACES}/{namespace}"
        self.apps = f"/apis/apps/v1/namespaces/{namespace}"
        self._serial = itertools.count(1)
        plane.ensure(NAMESPACES, {"metadata": {"name": namespace}})

    def within(self, namespace, **metadata):
        """A World for another namespace of the same cluster. `metadata` sets its labels or annotations."""
        other = World(self.plane, namespace)
        self.call("PATCH", other.core, {"metadata": metadata})
        return other

    def reset(self):
        reset(self.plane)

    def account(self, name, rules):
        """A kubeconfig for a new service account with these ClusterRole rules, once they are in force."""
        kubeconfig = self.plane.kubeconfig_for(self.namespace, name)
        marker = {"nonResourceURLs": [f"/rules-in-force/{time.monotonic_ns()}"], "verbs": ["get"]}
        self.call("POST", f"{RBAC}/clusterroles", {"metadata": {"name": name}, "rules": [*rules, marker]})
        self.call("POST", f"{RBAC}/clusterrolebindings", {
            "metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": name}]})  # fmt: skip
        asked = {"path": marker["nonResourceURLs"][0], "verb": "get"}
        wait_for(lambda: self.plane.allows(self.namespace, name, nonResourceAttributes=asked), "rules in force")
        return kubeconfig

    def node(
        self,
        name,
        *,
        zone="us-east-1a",
        cordoned=False,
        ready=True,
        labels=None,
        annotations=None,
        taints=None,
        **allocatable,
    ):
        """A 4-CPU node, of which 3920m is allocatable."""
        resources = {"cpu": "3920m", "memory": "15Gi", "pods": "110", **allocatable}
        self.call("POST", NODES, {
            "metadata": {"name": name, "annotations": annotations,
                         "labels": {HOST: name, **({ZONE: zone} if zone else {}), **(labels or {})}},
            "spec": {"taints": taints},
            "status": {"allocatable": resources, "capacity": {**resources, "cpu": "4", "memory": "16Gi", **allocatable},
                       "conditions": [{"type": "Ready", "status": str(ready), "lastHeartbeatTime": now()}]},
        })  # fmt: skip
        if not ready:
            wait_for(lambda: self._tainted(name, "not-ready"), "not-ready taint")
        if cordoned:
            self.cordon(name)
        return name

    def nodes(self, count, prefix="node", **options):
        return [self.node(f"{prefix}-{i}", **options) for i in range(1, count + 1)]

    def cordon(self, name, on=True):
        self.call("PATCH", f"{NODES}/{name}?fieldManager=kubectl", {"spec": {"unschedulable": on or None}})
        wait_for(lambda: self._tainted(name, "unschedulable") == on, "taint that mirrors the cordon")

    def backdate_cordon(self, name, moment):
        node, stamp = self.call("GET", f"{NODES}/{name}"), f"{moment:%Y-%m-%dT%H:%M:%SZ}"
        node["spec"]["taints"] = [taint | {"timeAdded": stamp} for taint in node["spec"]["taints"]]
        node["metadata"]["managedFields"] = [entry | {"time": stamp} for entry in node["metadata"]["managedFields"]]
        self.call("PUT", f"{NODES}/{name}?fieldManager=kube-controller-manager", node)

    def kill(self, *names):
        """The nodes stop answering, and their pods turn not Ready, as when the grace period has passed."""
        silent = {"type": "Ready", "status": "Unknown", "lastHeartbeatTime": now(), "lastTransitionTime": now()}
        for name in names:
            self.call("PATCH", f"{NODES}/{name}/status", {"status": {"conditions": [silent]}})
        wait_for(lambda: all(self._tainted(name, "unreachable") for name in names), "unreachable taints")
        for pod in self.pods_on(*names):
            self.set_ready(pod, False)

    def pods_on(self, *nodes):
        """Of every namespace."""
        return [pod for pod in self.call("GET", "/api/v1/pods")["items"] if pod["spec"].get("nodeName") in nodes]

    def set_ready(self, pod, ready):
        conditions = [{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": str(ready)}]
        self.call("PATCH", f"{_path(pod)}/status", {"status": {"phase": "Running", "conditions": conditions}})

    def delete(self, pod):
        """It stays Terminating until a kubelet removes it."""
        self.call("DELETE", _path(pod))

    def evict(self, pod):
        """Whether the Eviction API accepts it."""
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
        try:
            self.call("POST", f"{_path(pod)}/eviction", body)
        except ApiError as error:
            if error.status not in (429, 500):
                raise
            return False
        return True

    def budget(self, app, name="", **spec):
        """Creates a PodDisruptionBudget, and waits for its status."""
        budgets, name = f"/apis/policy/v1/namespaces/{self.namespace}/poddisruptionbudgets", name or app
        body = {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": app}}, **spec}}
        self.call("POST", budgets, body)
        wait_for(lambda: self.call("GET", f"{budgets}/{name}")["status"].get("observedGeneration"), "budget's status")

    def kubelet_version(self, node, version):
        self.call("PATCH", f"{NODES}/{node}/status", {"status": {"nodeInfo": {"kubeletVersion": version}}})

    def _tainted(self, name, key):
        taints = self.call("GET", f"{NODES}/{name}")["spec"].get("taints", [])
        return any(t["key"] == f"node.kubernetes.io/{key}" for t in taints)

    def pod(self, app, spec):
        metadata = {"name": f"{app}-{next(self._serial)}", "labels": {"app": app}}
        return self.call("POST", f"{self.core}/pods", {"metadata": metadata, "spec": spec})

    def resident(self, node, app="batch", phase="Running", **spec):
        """Creates a pod that is already bound to the node, and so takes up room on it."""
        self.set_status(self.pod(app, pod_spec(nodeName=node, **spec)), {"phase": phase})

    def set_status(self, pod, status):
        self.call("PATCH", f"{self.core}/pods/{pod['metadata']['name']}/status", {"status": status})

    def pods(self, app=None):
        return self.call("GET", f"{self.core}/pods" + (f"?labelSelector=app%3D{app}" if app else ""))["items"]

    def unplaced(self, app=None):
        return [p for p in self.pods(app) if not placed(p)]

    def workload(self, name="web", replicas=1, kind="deployments", **spec):
        time.sleep(0.3)  # the scheduler watches each kind separately; let it see the nodes and volumes first
        labels = {"app": name}
        body = {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod_spec(**spec)},
        }
        body |= {} if kind == "daemonsets" else {"replicas": replicas}
        self.call("POST", f"{self.apps}/{kind}", {"metadata": {"name": name}, "spec": body})

    def stuck(self, replicas=1, kind="deployments", name="web", **spec):
        """Creates a workload, waits until the scheduler has tried each pod, and returns an unschedulable one."""
        self.workload(name, replicas, kind, **spec)
        wait_for(lambda: sum(placed(p) or bool(verdict(p)) for p in self.pods(name)) >= replicas, "verdicts")
        return self.unplaced(name)[0]

    def unstarted(self, node, status, **spec):
        """Creates `web` on a node, with the status that a kubelet would have written."""
        self.workload(nodeSelector={HOST: node}, **spec)
        pod = wait_for(lambda: next(filter(placed, self.pods("web")), None), "placed pod")
        self.set_status(pod, status)
        return pod

    def edit(self, kind, name="web", **spec):
        """Patches the pod template of a workload."""
        self.call("PATCH", f"{self.apps}/{kind}/{name}", {"spec": {"template": {"spec": spec}}})

    def scale(self, name, replicas):
        self.call("PATCH", f"{self.apps}/deployments/{name}", {"spec": {"replicas": replicas}})

    def priority_class(self, name, value):
        self.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": name}, "value": value})

    def start_placed_pods(self):
        """Does once what a kubelet would: makes scheduled pods Ready, and removes terminating ones."""
        for pod in filter(placed, self.pods()):
            with contextlib.suppress(ApiError):  # a controller got there first
                if pod["metadata"].get("deletionTimestamp"):
                    self.call("DELETE", f"{self.core}/pods/{pod['metadata']['name']}", AT_ONCE)
                elif pod["status"]["phase"] == "Pending":
                    up = [{"type": t, "status": "True", "lastTransitionTime": now()} for t in ("PodScheduled", "Ready")]
                    self.set_status(pod, {"phase": "Running", "conditions": up})

    def make_ready(self, *names):
        """Acts as the kubelet until these Deployments or StatefulSets count all their pods as Ready."""

        def ready():
            self.start_placed_pods()
            kinds = ("deployments", "statefulsets")
            return set(names) <= {
                each["metadata"]["name"]
                for kind in kinds
                for each in self.call("GET", f"{self.apps}/{kind}")["items"]
                if each["status"].get("readyReplicas") == each["spec"]["replicas"]
            }

        wait_for(ready, f"Ready pods of {', '.join(names)}")

    def settle(self, quiet=1.5):
        """Acts as the kubelet until no pod has changed for `quiet` seconds; returns how many are unscheduled."""
        last, since = None, time.monotonic()
        while time.monotonic() - since < quiet:
            self.start_placed_pods()
            state = {(p["metadata"]["uid"], placed(p), p["status"]["phase"]) for p in self.pods()}
            if state != last:
                last, since = state, time.monotonic()
            time.sleep(0.1)
        return len(self.unplaced())

    def job(self, name, parallelism=1, **spec):
        template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(restartPolicy="Never", **spec)}
        body = {"metadata": {"name": name}, "spec": {"parallelism": parallelism, "template": template}}
        self.call("POST", f"/apis/batch/v1/namespaces/{self.namespace}/jobs", body)

    def claim(self, name, mode="ReadWriteOnce", **spec):
        """Creates a PVC."""
        body = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}, **spec}
        self.call("POST", f"{self.core}/persistentvolumeclaims", {"metadata": {"name": name}, "spec": body})

    def bound_claim(self, name, zone, mode="ReadWriteOnce"):
        """Creates a PVC that is bound to a PersistentVolume in this zone."""
        self.call("POST", VOLUMES, {"metadata": {"name": f"pv-{name}"}, "spec": {
            "accessModes": [mode], "capacity": {"storage": "1Gi"},
            "nodeAffinity": {"required": node_terms(ZONE, zone)},
            "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": f"vol-{name}"}}})  # fmt: skip
        wait_for(lambda: self.call("GET", f"{VOLUMES}/pv-{name}")["status"]["phase"] == "Available", "available volume")
        self.claim(name, mode, volumeName=f"pv-{name}", storageClassName="")
        claim = f"{self.core}/persistentvolumeclaims/{name}"
        wait_for(lambda: self.call("GET", claim)["status"]["phase"] == "Bound", "bound claim")

    def storage_class(self, name, binding="WaitForFirstConsumer"):
        body = {"metadata": {"name": name}, "provisioner": "ebs.csi.aws.com", "volumeBindingMode": binding}
        self.call("POST", f"{STORAGE}/storageclasses", body)

    def event(self, pod, source, reason, message, kind="Warning"):
        about = {"apiVersion": "v1", "kind": "Pod", **{k: pod["metadata"][k] for k in ("name", "namespace", "uid")}}
        self.call("POST", f"{self.core}/events", {
            "metadata": {"generateName": "lab-"}, "involvedObject": about, "source": {"component": source},
            "type": kind, "reason": reason, "message": message,
            "firstTimestamp": now(), "lastTimestamp": now(), "count": 1})  # fmt: skip
