"""A stage with real findings: a toy cluster whose controllers keep Kubernetes' default timings. Times are minutes."""

from dataclasses import dataclass, field
from itertools import count

from msgspec.structs import replace

from bot.explain.diagnose import survey_with_drains
from tests import builders as b
from tests.alerts.stage import Stage

EVICTED_AFTER, STARTS_IN = 5, 0.5
GROUPS = {"Rollout": "argoproj.io/v1alpha1", "CronJob": "batch/v1", "Job": "batch/v1"}


@dataclass
class App:
    key: str
    kind: str
    replicas: int
    cpu: float = 1
    selector: dict = field(default_factory=dict)
    image: str = "web:2"  # one that starts with "bad" cannot be pulled
    revision: int = 1
    owner: tuple = ()  # the kind and name of what makes it
    born: float = -600
    status: dict = field(default_factory=dict)
    needs: int | None = None  # its budget's minAvailable

    @property
    def spec(self):
        return {"containers": [b.container(str(self.cpu), image=self.image)], "nodeSelector": self.selector}


@dataclass
class Member:
    name: str
    app: App
    spec: dict
    revision: int
    born: float
    on: str = ""
    placed: float = 0
    evicted: float | None = None


def _owned(kind, name):
    return b.owned_by(kind, name, apiVersion=GROUPS.get(kind, "apps/v1"))


class ClusterStage(Stage):
    def __init__(self, scopes=None, **config):
        super().__init__(scopes, **{"mention": "SONCALL"} | config)
        self.t, self.nodes, self.apps, self.pods, self.extra, self.gaps = 0.0, {}, {}, [], [], {}
        self._serial = count()

    def node(self, *names, cpu=4, **more):
        self.nodes |= {name: {"cpu": cpu, "born": self.t or -6000} | more for name in names}

    def app(self, key, replicas=1, kind="Deployment", **more):
        """One that is added before the first tick has run for hours."""
        app = self.apps[key] = App(key, kind, replicas, born=self.t or -600, **more)
        self._reconcile(app, app.born)
        self._schedule(app.born)
        return app

    def delete(self, key):
        app = self.apps.pop(key)
        self.pods = [pod for pod in self.pods if pod.app is not app]

    def deploy(self, key, **changes):
        vars(self.apps[key]).update(changes, revision=self.apps[key].revision + 1)

    def mark(self, state, *names):
        """`state` is "died" or "cordoned"."""
        for name in names:
            self.nodes[name][state] = self.t

    def unmark(self, state, *names):
        for name in names:
            del self.nodes[name][state]

    def remove(self, *names):
        self.nodes = {name: node for name, node in self.nodes.items() if name not in names}
        self.pods = [pod for pod in self.pods if pod.on not in names]

    def drain(self, name):
        self.nodes[name].setdefault("cordoned", self.t)
        for pod in [pod for pod in self.pods if pod.on == name]:
            if pod.app.needs is None or self._serving(pod.app) > pod.app.needs:
                self.pods.remove(pod)

    def wait(self, minutes, each_tick=lambda: None):
        for _ in range(round(minutes * 60 / self.config.interval.total_seconds())):
            each_tick()
            self._move()
            self.t += self.config.interval.total_seconds() / 60
            snapshot = self.look()
            self.snapshot = replace(snapshot, now=snapshot.now - self.config.interval)
            self.tick(*survey_with_drains(snapshot), gaps=snapshot.gaps)

    def look(self):
        nodes = [self._node(name, **node) for name, node in self.nodes.items()]
        owners = [self._owners(app) for app in self.apps.values()]
        snapshot = b.cluster(nodes, owners, map(self._pod, self.pods), self.extra, gaps=self.gaps, cluster="prod")
        return replace(snapshot, now=b.NOW + b.timedelta(minutes=self.t))

    def _move(self):
        for pod in list(self.pods):
            died = self.nodes.get(pod.on, {}).get("died")
            if died is not None and self.t - died >= EVICTED_AFTER and pod.evicted is None:
                pod.evicted = self.t
            elif died is None and pod.evicted is not None:
                self.pods.remove(pod)
        for app in self.apps.values():
            self._reconcile(app, self.t)
        self._schedule(self.t)

    def _reconcile(self, app, now):
        own = [pod for pod in self.pods if pod.app is app and (pod.evicted is None or app.kind == "StatefulSet")]
        new = [pod for pod in own if pod.revision == app.revision]
        old = [pod for pod in own if pod.revision != app.revision]
        surplus = max(0, sum(map(self._ready, own)) - app.replicas)
        gone = [*new[app.replicas :], *filter(lambda pod: not self._started(pod), old), *old[:surplus]]
        self.pods = [pod for pod in self.pods if not any(pod is each for each in gone)]
        room = app.replicas + bool(old) - sum(not any(pod is each for each in gone) for pod in own)
        for _ in range(min(room, app.replicas - len(new))):
            taken = {pod.name for pod in self.pods}
            ordinal = next(name for nth in count() if (name := f"{app.key}-{nth}") not in taken)
            name = {"StatefulSet": ordinal, "Pod": app.key}.get(app.kind) or f"{app.key}-x{next(self._serial)}"
            self.pods.append(Member(name, app, app.spec, app.revision, now))

    def _schedule(self, now):
        for pod in self.pods:
            free = {} if pod.on else {name: self._free(name) for name in self.nodes if self._takes(name, pod)}
            if free and max(free.values()) >= _cpu(pod):
                pod.on, pod.placed = max(free, key=free.get), now

    def _free(self, name):
        return self.nodes[name]["cpu"] - sum(_cpu(pod) for pod in self.pods if pod.on == name)

    def _takes(self, name, pod):
        node = self.nodes[name]
        labels = {b.ZONE: node.get("zone"), b.HOST: name} | node.get("labels", {})
        return not {"died", "cordoned"} & node.keys() and pod.spec["nodeSelector"].items() <= labels.items()

    def _started(self, pod):
        until = self.nodes[pod.on].get("died", self.t) if pod.on else None
        return until is not None and until - pod.placed > STARTS_IN and not _image(pod).startswith("bad")

    def _ready(self, pod):
        return self._started(pod) and "died" not in self.nodes[pod.on]

    def _serving(self, app):
        return sum(self._ready(pod) for pod in self.pods if pod.app is app)

    def _node(self, name, cpu, born, died=None, cordoned=None, **more):
        state = {"changed": -born} if died is None else {"ready": "Unknown", "changed": -died}
        cordon = None if cordoned is None else -cordoned
        return b.node(name, str(cpu), cordoned=cordon, meta={"creationTimestamp": b.ago(-born)}, **state, **more)

    def _pod(self, pod):
        app, name = pod.app, pod.app.key.partition("/")[2]
        if app.kind in ("Deployment", "Rollout"):
            owner = _owned("ReplicaSet", f"{name}-r{pod.revision}")
        else:
            owner = _owned(*app.owner) if app.kind == "Pod" and app.owner else _owned(app.kind, name)
        meta = {} if app.kind == "Pod" and not app.owner else owner
        more = {"key": pod.name, "age": -pod.born, "meta": meta, "labels": _labels(name, pod.revision), **pod.spec}
        more["leaving"] = None if pod.evicted is None else -pod.evicted - 0.5
        if not pod.on:
            return b.pod(**more)
        if self._started(pod):
            return b.pod(on=pod.on, status={"conditions": [b.condition("Ready", str(self._ready(pod)))]}, **more)
        bad = _image(pod).startswith("bad") and self.t - pod.placed > STARTS_IN
        said = ("ErrImagePull", f'failed to pull image "{_image(pod)}": not found') if bad else ()
        made = b.unstarted(*said, on=pod.on, **more)
        (scheduled,) = b.pod(on=pod.on, age=-pod.placed).status.conditions[:1]
        return replace(made, status=replace(made.status, conditions=(scheduled,)))

    def _owners(self, app):
        name, own = app.key.partition("/")[2], [pod for pod in self.pods if pod.app is app]
        ready = self._serving(app)
        meta = {"generation": 1, "creationTimestamp": b.ago(-app.born)} | (_owned(*app.owner) if app.owner else {})
        body = {"replicas": app.replicas, "template": {"metadata": {"labels": {"app": name}}, "spec": app.spec}}
        status = {"observedGeneration": 1, "replicas": len(own), "readyReplicas": ready} | app.status
        if app.needs is not None:
            yield b.budget(app.key, name, healthy=ready, needs=app.needs, expects=app.replicas)
        if app.kind == "Job":
            status = {"active": len(own), "ready": ready} | app.status
        if app.kind in ("Deployment", "StatefulSet", "Job"):
            meta["annotations"] = {"deployment.kubernetes.io/revision": str(app.revision)}
            yield b.make(app.kind, app.key, meta, spec=body, status=status)
        for revision in {app.revision, *(pod.revision for pod in own)} if app.kind in ("Deployment", "Rollout") else ():
            pods = [pod for pod in own if pod.revision == revision and pod.evicted is None]
            notes = {"deployment.kubernetes.io/revision": str(revision)}
            if app.kind == "Rollout":
                notes = {f"rollout.argoproj.io/{k}": str(v) for k, v in _rollout_notes(app, revision).items()}
            template = {"metadata": {"labels": _labels(name, revision)}, "spec": pods[0].spec if pods else app.spec}
            yield b.make(
                "ReplicaSet", f"{app.key}-r{revision}", _owned(app.kind, name) | {"annotations": notes},
                spec={"replicas": len(pods), "template": template},
                status={"replicas": len(pods), "readyReplicas": sum(map(self._ready, pods))},
            )  # fmt: skip


def _rollout_notes(app, revision):
    return {"revision": revision, "desired-replicas": app.replicas}


def _labels(name, revision):
    return {"app": name, "pod-template-hash": f"r{revision}"}


def _cpu(pod):
    return float(pod.spec["containers"][0]["resources"]["requests"]["cpu"])


def _image(pod):
    return pod.spec["containers"][0]["image"]
