"""A cluster with unhealthy pods and dead nodes. It plays the kubelets, and knows when all is at rest."""

import contextlib
import time

from tests.comparison.lab import key_of, path_of
from tests.comparison.stability import APPS
from tests.comparison.storage import provision
from tests.rig.child import wait_for
from tests.rig.controlplane import ApiError
from tests.rig.reset import AT_ONCE, NAMESPACES
from tests.rig.specs import ZONE, now, placed, pod_spec, verdict

WORKLOADS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")
PREFIXES = dict.fromkeys(WORKLOADS, APPS) | {"Job": "/apis/batch/v1", "PodDisruptionBudget": "/apis/policy/v1"}
PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
QUIET, STALLED, PATIENCE = 0.15, 5, 90
_LONG_AGO = "2020-01-01T00:00:00Z"  # a Job backs off from the time at which its pod stopped being Ready


def collection(kind, namespace):
    return f"{PREFIXES[kind]}/namespaces/{namespace}/{kind.lower()}s"


def terminating(pod):
    return "deletionTimestamp" in pod["metadata"]


def ready(pod):
    conditions = pod["status"].get("conditions", ())
    return not terminating(pod) and any((c["type"], c["status"]) == ("Ready", "True") for c in conditions)


def owner_kind(pod):
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", ())), "Pod")


def image(pod):
    return pod["spec"]["containers"][0]["image"]


def revision(pod):
    return pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"], image(pod)


class LiveCluster:
    def __init__(self, lab, r):
        self.lab, self.r = lab, r
        self.dead = set()  # nodes
        self.crashing = set()  # revisions whose pods never turn Ready

    def pods(self):
        return self.lab.every("pods")

    def owners(self, *kinds):
        return [(kind, each) for kind in kinds for each in self.lab.every(f"{kind.lower()}s", PREFIXES[kind])]

    def set_status(self, pod, is_ready, phase="Running"):
        since = now() if is_ready else _LONG_AGO
        conditions = [{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": str(is_ready)}]
        status = {"phase": phase, "conditions": [each | {"lastTransitionTime": since} for each in conditions]}
        body = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
        self.lab.call("PATCH", f"{path_of(pod)}/status", body)

    def settle(self):
        """Until the controllers have nothing left to do. Returns the pods."""
        deadline, last, since = time.monotonic() + PATIENCE, None, 0
        while True:
            pods = self.pods()
            unfinished = self._play_kubelets(pods) or pods != last or next(self._unfinished(pods), None)
            if not unfinished and self.pods() == pods:
                return pods
            if time.monotonic() > deadline:
                raise TimeoutError(f"the cluster never comes to rest: {unfinished}")
            if pods != last:
                since = time.monotonic()
            elif time.monotonic() - since > STALLED:
                self._recount_quotas()
                if not all(map(placed, pods)):
                    self._restart_scheduler()  # it can miss that a nominee's victims have gone
                since = time.monotonic()
            time.sleep(QUIET if pods != last else QUIET / 3)
            last = pods

    def settle_for_good(self):
        """The scheduler can overlook a waiting pod for five minutes. One that has just started tries them all."""
        pods, tried = self.settle(), set()
        while (waiting := {pod["metadata"]["uid"] for pod in pods if not placed(pod)}) and waiting != tried:
            self._restart_scheduler()
            pods, tried = self.settle(), waiting
        return pods

    def _recount_quotas(self):
        """The controller can miss a pod's end for five minutes. It counts again whenever `hard` changes."""
        for quota in self.lab.every("resourcequotas"):
            path = "/api/v1/namespaces/{namespace}/resourcequotas/{name}".format(**quota["metadata"])
            for figure in ("0", None):
                self.lab.call("PATCH", path, {"spec": {"hard": {"services.nodeports": figure}}})

    def _restart_scheduler(self):
        """Returns once it has come to a pod of the lowest priority, and so has tried all others."""
        self.lab.plane.restart_scheduler()
        self.lab.plane.ensure(PRIORITY_CLASSES, {"metadata": {"name": "last"}, "value": -1000})
        body = {"metadata": {"name": "probe"}, "spec": pod_spec(nodeSelector={"no": "node"}, priorityClassName="last")}
        path = path_of(wait_for(lambda: self._admitted("default", body), "probe"))
        wait_for(lambda: verdict(self.lab.call("GET", path)), "verdict on the probe")
        self.lab.call("DELETE", path, AT_ONCE)

    def _admitted(self, namespace, pod, query=""):
        try:
            return self.lab.call("POST", f"{NAMESPACES}/{namespace}/pods{query}", pod)
        except ApiError as error:
            if error.status != 403:
                raise
            return None

    def _play_kubelets(self, pods):
        alive = (pod for pod in pods if placed(pod) and pod["spec"]["nodeName"] not in self.dead)
        due = [pod for pod in alive if terminating(pod) or pod["status"]["phase"] == "Pending"]
        for pod in due:
            with contextlib.suppress(ApiError):  # a controller got there first
                if terminating(pod) and owner_kind(pod) == "Job":
                    self.set_status(pod, False, "Failed")
                if self.r.random() < 0.2:  # some pods are slower than others, which varies the order
                    continue
                if terminating(pod):
                    self.lab.call("DELETE", path_of(pod), AT_ONCE | {"preconditions": {"uid": pod["metadata"]["uid"]}})
                else:
                    self.set_status(pod, revision(pod) not in self.crashing)
        return due and f"{key_of(due[0])} waits for its kubelet"

    def _unfinished(self, pods):
        waiting = [pod for pod in pods if not placed(pod)]
        if any(pod["spec"].get("volumes") for pod in waiting) and provision(self.lab, ZONE):
            for claim in self.lab.every("persistentvolumeclaims"):
                if claim["status"]["phase"] != "Bound" and "selected-node" in str(claim["metadata"]):
                    yield f"the claim {key_of(claim)} is being bound"
        for pod in waiting:
            if not verdict(pod) or pod["status"].get("nominatedNodeName"):
                yield f"the scheduler is not done with {key_of(pod)}"
        for quota in self.lab.every("resourcequotas"):
            own = [pod for pod in pods if pod["metadata"]["namespace"] == quota["metadata"]["namespace"]]
            status, kept = quota["status"], sum(not terminating(pod) for pod in own)
            if status.get("hard") != quota["spec"]["hard"] or not kept <= int(status["used"]["pods"]) <= len(own):
                yield f"the quota {key_of(quota)} lags"
        owners = self.owners(*WORKLOADS)
        for kind, owner in owners:
            if self._lags(kind, owner, pods, owners):
                yield f"the controller lags on {kind} {key_of(owner)}"
        for budget in self.lab.every("poddisruptionbudgets", "/apis/policy/v1"):
            if _budget_lags(budget, pods):  # a change of a pod wakes only one of its budgets
                self._wake("PodDisruptionBudget", budget)
                yield f"the budget {key_of(budget)} lags"

    def _lags(self, kind, owner, pods, owners):
        spec, status = owner["spec"], owner["status"]
        holders = _owned([owner], [each for _, each in owners]) if kind == "Deployment" else [owner]
        own = _owned(holders, pods)
        active = [pod for pod in own if not terminating(pod)]
        if kind == "Job":
            if any(each["type"] in ("Failed", "FailureTarget") for each in status.get("conditions", ())):
                return bool(active)
            waits = spec["podReplacementPolicy"] == "Failed"
            lacks = len(own if waits else active) < spec["parallelism"]
            return status.get("active", 0) != len(active) or (lacks and self._could_create(kind, owner))
        available = status.get("numberAvailable" if kind == "DaemonSet" else "availableReplicas", 0)
        if status.get("observedGeneration") != owner["metadata"]["generation"] or available != sum(map(ready, own)):
            return True
        if kind == "DaemonSet":
            return len(own) != len(self.lab.every("nodes"))
        if kind == "StatefulSet":
            if spec["podManagementPolicy"] == "OrderedReady" and not all(map(ready, own)):
                return False
            active = own  # a name is free only once its pod has gone
        lacks = len(active) < spec["replicas"]
        return kind != "Deployment" and (len(active) > spec["replicas"] or (lacks and self._could_create(kind, owner)))

    def _could_create(self, kind, owner):
        """If so, its controller is woken, as it may be backing off from a quota's refusal."""
        meta, spec = owner["metadata"], owner["spec"]["template"]["spec"]
        if admitted := self._admitted(meta["namespace"], {"metadata": {"name": "dry"}, "spec": spec}, "?dryRun=All"):
            self._wake(kind, owner)
        return bool(admitted)

    def _wake(self, kind, item):
        meta, woken = item["metadata"], {"metadata": {"annotations": {"example.com/woken": now()}}}
        self.lab.call("PATCH", f"{collection(kind, meta['namespace'])}/{meta['name']}", woken)


def _owned(owners, items):
    uids = {owner["metadata"]["uid"] for owner in owners}
    return [item for item in items if any(ref["uid"] in uids for ref in item["metadata"].get("ownerReferences", ()))]


def _budget_lags(budget, pods):
    meta, selector, status = budget["metadata"], budget["spec"]["selector"], budget["status"]
    if any(each["reason"] == "SyncFailed" for each in status.get("conditions") or ()):
        return False

    def covers(labels):
        rules = selector.get("matchExpressions", ())
        matches = ((labels.get(rule["key"]) in rule["values"]) == (rule["operator"] == "In") for rule in rules)
        return selector.get("matchLabels", {}).items() <= labels.items() and all(matches)

    own = (p for p in pods if p["metadata"]["namespace"] == meta["namespace"] and covers(p["metadata"]["labels"]))
    return status.get("observedGeneration") != meta["generation"] or status["currentHealthy"] != sum(map(ready, own))
