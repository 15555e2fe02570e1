"""What the control plane does with the objects of a manifest, and with the claims that come of them."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from random import Random

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.inventory.owners import owner_of
from bot.model.kinds import Kind, Ref
from bot.model.meta import Meta, Object
from bot.model.namespaces import Quota
from bot.model.node import ZONE
from bot.model.pod import Pod
from bot.model.selectors import NodeSelector, NodeSelectorTerm, Requirement
from bot.model.snapshot import Snapshot
from bot.model.storage import (
    MIGRATED_DRIVERS,
    CsiSource,
    Phase,
    Pvc,
    StorageClass,
    Volume,
    VolumeAffinity,
    VolumeSpec,
)
from bot.model.workloads import DaemonSet, Job, ReplicaSet, Workload, WorkloadStatus
from bot.scheduling.static_volumes import bound_together, mismatch
from bot.simulation.census import Census
from bot.simulation.cluster import Cluster
from bot.simulation.controllers.daemon_set import DaemonSetController, nodes_for
from bot.simulation.quotas import claim_cost, covers_pod, quota_cost, with_used
from bot.simulation.run import Actor


class Update(Struct, frozen=True):
    owner: Workload  # as it is afterwards
    template_hash: str | None = None  # of its template, if that changes


def arrived(objects: Iterable[Object], snapshot: Snapshot) -> Snapshot:
    """The cluster with all but the workloads in place. A workload that is new is there too, and wants no pod yet."""
    new: list[Object] = []
    for each in objects:
        if isinstance(each, Workload):
            if not owner_of(each.ref, snapshot):
                new.append(replace(each, spec=replace(each.spec, replicas=0, parallelism=0), status=WorkloadStatus()))
        elif isinstance(each, Quota):
            new.append(_counted(each, snapshot))
        elif isinstance(each, Volume) and not each.status.phase:
            new.append(replace(each, status=Phase("Available")))
        elif not isinstance(each, Pod):
            new.append(each)
    return snapshot.changed(new) if new else snapshot


def _counted(quota: Quota, snapshot: Snapshot) -> Quota:
    """With the usage of the entries that its controller has not counted yet."""
    used = Counter[str]()
    for pod in snapshot.objects_in(Pod, quota.namespace).values():
        if not pod.finished and covers_pod(quota, pod):
            used.update(quota_cost(pod, snapshot.site.version))
    for pvc in snapshot.objects_in(Pvc, quota.namespace).values():
        used.update(claim_cost(pvc))
    return with_used(quota, {entry: used[entry] for entry in quota.status.hard.keys() - quota.status.used.keys()})


def update_to(owner: Workload, snapshot: Snapshot) -> Update:
    """Any change of the template is taken for a new revision."""
    live, template = owner_of(owner.ref, snapshot), owner.spec.template
    if live is None or isinstance(owner, Job | ReplicaSet) or template == live.spec.template:
        return Update(owner)
    return Update(owner, f"applied-{zlib.crc32(msgspec.json.encode(template, order='sorted')):x}")


def roll_out(
    updates: Sequence[Update],
    pods: Sequence[Pod],
    census: Census,
    lot: Random,
    cluster: Cluster,
    last: Collection[Ref] = (),
) -> Iterator[None]:
    """`pods` are new, and have no owner. They come as admission leaves them. Those in `last` go after all others."""
    one_by_one, state = lot.random() < 0.5 or bool(last), cluster.state
    state.stopping = [] if lot.random() < 0.5 else None  # a new pod that cannot wait for that room may preempt
    steps: list[Update | Pod] = [*updates, *pods]
    order = lot.sample(steps, len(steps))
    for each in sorted(order, key=lambda step: (step if isinstance(step, Pod) else step.owner).ref in last):
        if isinstance(each, Pod):
            cluster.create_bare_pod(each)
        elif isinstance(controller := cluster.controller(each.owner.ref), DaemonSetController):
            nodes = nodes_for(each.owner, cluster.state.nodes.values())
            status = replace(each.owner.status, desired_number_scheduled=len(nodes))
            cluster.update_workload(DaemonSet(each.owner.metadata, each.owner.spec, status), each.template_hash)
            controller.keep_to(nodes)
        else:
            cluster.update_workload(each.owner, each.template_hash)
        if one_by_one:
            yield
    yield
    while stopped := state.stopping:
        state.stopping = []
        for pod in stopped:
            cluster.delete_pod(pod)
        yield
    census.take(cluster)


class BindClaims(Actor, frozen=True):
    """The volume controller and the provisioners, for new claims that do not wait for a pod."""

    lot: Random
    applied: Collection[Ref] = ()  # the claims that came just before the run

    def react(self, cluster: Cluster) -> bool:
        state, moved = cluster.state, False
        for group in cluster.scheduler.unschedulable:
            for name in group.example.pvc_names:
                pvc = state.get(Pvc, group.example.namespace, name)
                is_new = pvc and (pvc.ref in self.applied or not state.base.get(Pvc, pvc.namespace, name))
                if pvc and is_new and not pvc.bound and (changed := self._step(pvc, state.snapshot)):
                    state.consulted |= {Kind.VOLUME, Kind.STORAGE_CLASS}
                    for each in changed:
                        state.put(each)
                    moved, group.checks = True, None
                    cluster.scheduler.enqueue(list(group.pods.values()), followed=True)
        return moved

    def _step(self, pvc: Pvc, snapshot: Snapshot) -> Sequence[Object]:
        if pvc.class_name is None and (
            default := next((c for c in snapshot.every(StorageClass) if c.is_default), None)
        ):
            return [replace(pvc, spec=replace(pvc.spec, storage_class_name=default.name))]
        storage_class, named = snapshot.get(StorageClass, "", pvc.class_name or ""), pvc.spec.volume_name
        if storage_class and storage_class.waits_for_pod and not named:
            return ()
        free = [each for each in snapshot.every(Volume) if named in ("", each.name) and not mismatch(each, pvc)]
        if free:
            best = min(free, key=lambda each: (not each.reserved_for(pvc), each.size, self.lot.random()))
            return bound_together(pvc, best)
        if named or not (storage_class and storage_class.provisions):
            return ()
        return bound_together(pvc, self._provisioned(pvc, storage_class, snapshot))

    def _provisioned(self, pvc: Pvc, storage_class: StorageClass, snapshot: Snapshot) -> Volume:
        """A cloud's disk is made in any zone that has a node, wherever the pod could go."""
        name, allowed = f"new-{pvc.namespace}-{pvc.name}", storage_class.allowed_topologies
        nodes = (n for n in snapshot.nodes.values() if not allowed or any(t.matches(n.labels) for t in allowed))
        zones = sorted({node.labels[ZONE] for node in nodes if ZONE in node.labels})
        spec = VolumeSpec(csi=CsiSource(storage_class.driver, name), storage_class_name=storage_class.name)
        if zones and (allowed or storage_class.driver in MIGRATED_DRIVERS.values()):
            term = NodeSelectorTerm((Requirement(ZONE, "In", (self.lot.choice(zones),)),))
            spec = replace(spec, node_affinity=VolumeAffinity(NodeSelector((term,))))
        return Volume(Meta(name), spec)
