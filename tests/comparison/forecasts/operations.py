"""Each operation as a question for the product, and done for real. Doing it returns the workloads that were harmed."""

import contextlib
import json
from collections import Counter
from typing import NamedTuple

from bot.forecast.manifests.documents import read_documents
from bot.forecast.questions import AboutManifest, AboutNodes, AboutScale, NodeAction, Nodes
from tests.comparison.forecasts.live_cluster import image, owner_kind, terminating
from tests.comparison.lab import expect, path_of
from tests.rig.controlplane import ApiError
from tests.rig.reset import AT_ONCE
from tests.rig.specs import HOST, placed
from tests.rig.world import NODES


def workload_of(pod):
    meta = pod["metadata"]
    return f"{meta['namespace']}/{owner_kind(pod).replace('ReplicaSet', 'Deployment')}/{meta['labels']['app']}"


class Census:
    """Remembers how short each workload was of running pods, and of up-to-date ones."""

    def __init__(self, live):
        pods, self._live = live.pods(), live
        self._bare = [workload_of(pod) for pod in pods if owner_kind(pod) == "Pod"]
        self._before = self._short(pods)
        self.harmed = set()

    def take(self):
        if self._shorter(self._live.settle()) - self.harmed:
            self.harmed |= self._shorter(self._live.settle_for_good())
        return self.harmed

    def _shorter(self, pods):
        return {workload for workload, _ in self._short(pods) - self._before}

    def _short(self, pods):
        running = [p for p in pods if placed(p) and not terminating(p) and p["spec"]["nodeName"] not in self._live.dead]
        short = Counter({(name, "running"): name not in map(workload_of, running) for name in self._bare})
        for kind, owner in self._live.owners("Deployment", "StatefulSet", "Job"):
            name, spec = f"{owner['metadata']['namespace']}/{kind}/{owner['metadata']['name']}", owner["spec"]
            images = [image(pod) for pod in running if workload_of(pod) == name]
            wanted = spec["parallelism" if kind == "Job" else "replicas"]
            short[name, "running"] = wanted - len(images)
            short[name, "up to date"] = wanted - images.count(image(spec["template"]))
        return +short


def join_copies(live, models):
    """`models` has the Node that each new name is a copy of. It opens once its DaemonSets' pods have landed."""
    for name, model in models.items():
        taints = [t for t in model["spec"].get("taints", ()) if not t["key"].startswith("node.kubernetes.io/")]
        meta = {"name": name, "labels": model["metadata"]["labels"] | {HOST: name}}
        spec = {"taints": taints, "unschedulable": True}
        live.lab.call("POST", NODES, {"metadata": meta, "spec": spec, "status": model["status"]})
    if live.owners("DaemonSet"):
        live.settle()
    for name in models:
        live.lab.world.cordon(name, on=False)
    live.settle()


def _movable(live, nodes):
    return [pod for pod in live.lab.world.pods_on(*nodes) if owner_kind(pod) != "DaemonSet"]


def _empty(live, nodes):
    """As `kubectl drain --ignore-daemonsets --force`. Returns the workloads that block it."""
    world, is_last_try = live.lab.world, False
    for name in nodes:
        world.cordon(name)
    live.settle()
    while pods := _movable(live, nodes):
        if sum(world.evict(pod) for pod in live.r.sample(pods, len(pods)) if not terminating(pod)):
            is_last_try = False
            live.settle()
        elif is_last_try:
            break
        else:
            is_last_try = True
            live.settle_for_good()
    return set(map(workload_of, pods))


def _kubectl(live, *arguments, **options):
    done = live.lab.plane.kubectl(*arguments, **options)
    expect(done.returncode == 0, f"kubectl {arguments[0]} failed: {done.stderr}")


class Drain(NamedTuple):
    nodes: tuple

    def question(self):
        return AboutNodes(NodeAction.DRAIN, Nodes(self.nodes))

    def happen(self, live):
        census = Census(live)
        return _empty(live, self.nodes) | census.take()


class Upgrade(NamedTuple):
    nodes: tuple
    surge: int

    def question(self):
        return AboutNodes(NodeAction.UPGRADE, Nodes(self.nodes), self.surge)

    def happen(self, live):
        census, call, size = Census(live), live.lab.call, max(self.surge, 1)
        for wave in (self.nodes[at : at + size] for at in range(0, len(self.nodes), size)):
            copies = {f"new-{name}": call("GET", f"{NODES}/{name}") for name in wave}
            if self.surge:
                join_copies(live, copies)
            if blocking := _empty(live, wave):
                return blocking | census.take()
            for name in wave:
                call("DELETE", f"{NODES}/{name}")
            self._collect_pods(live, wave)
            census.take()
            if not self.surge:
                join_copies(live, copies)
        return census.harmed

    def _collect_pods(self, live, nodes):
        for pod in live.lab.world.pods_on(*nodes):
            with contextlib.suppress(ApiError):  # its DaemonSet got there first
                live.lab.call("DELETE", path_of(pod), AT_ONCE)


class Loss(NamedTuple):
    nodes: tuple

    def question(self):
        return AboutNodes(NodeAction.LOSS, Nodes(self.nodes))

    def happen(self, live):
        census = Census(live)
        live.dead.update(self.nodes)
        live.lab.world.kill(*self.nodes)
        live.settle()
        for pod in _movable(live, self.nodes):
            with contextlib.suppress(ApiError):  # its Job has failed, and removed it
                live.set_status(pod, False)
                live.lab.world.delete(pod)
        return census.take()


class Scale(NamedTuple):
    namespace: str
    kind: str
    name: str
    replicas: int

    def question(self):
        return AboutScale(self.name, self.replicas, self.kind, self.namespace)

    def happen(self, live):
        census = Census(live)
        _kubectl(live, "scale", f"{self.kind}/{self.name}", "-n", self.namespace, f"--replicas={self.replicas}")
        return census.take()


class Apply(NamedTuple):
    manifests: tuple

    def question(self):
        return AboutManifest(tuple(read_documents([("change.yaml", self._text())])), "default")

    def happen(self, live):
        census = Census(live)
        _kubectl(live, "apply", "--validate=false", "-f", "-", input=self._text())
        return census.take()

    def _text(self):
        return "".join(f"---\n{json.dumps(each)}\n" for each in self.manifests)
