"""Changes to a cluster. Each holds three forms that must agree: simulated, sent to the API, and typed as kubectl."""

import msgspec
from msgspec.structs import replace

from bot.inventory.owners import Revision
from bot.model.change import Delete, Patch, WriteRequest
from bot.model.kinds import Kind, Ref
from bot.model.namespaces import Quota
from bot.model.node import Node
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.storage import Pvc, StorageClass, Volume
from bot.model.workloads import Workload
from bot.scheduling.plugins.taint_toleration import mirrors_cordon
from bot.scheduling.static_volumes import bound_together, mismatch
from bot.simulation.cluster import Cluster
from bot.simulation.controllers.base import NEW_REVISION
from bot.simulation.json_patch import PatchOperation, operation, patch_arguments, patched
from bot.simulation.run import Actor

POD_SPEC = "/spec/template/spec"


class Change(Actor, frozen=True):
    @property
    def target(self) -> Ref:
        raise NotImplementedError

    def kubectl(self) -> tuple[str, ...]:
        """Empty for a change that no command makes."""
        raise NotImplementedError

    def request(self) -> WriteRequest | None:
        """None for a change that the bot never makes itself."""
        return None


class Uncordon(Change, frozen=True):
    node: Node

    @property
    def target(self) -> Ref:
        return self.node.ref

    def start(self, cluster: Cluster) -> None:
        for kind in (Kind.DAEMON_SET, Kind.JOB):  # drainers keep marks there too
            cluster.state.consult_if_read(kind)
        if any("kured" in pod.name for pod in cluster.state.nodes[self.node.name].pods):
            cluster.state.consulted.add(Kind.DAEMON_SET)
        cluster.state.put(self.uncordoned())

    def uncordoned(self) -> Node:
        taints = tuple(taint for taint in self.node.spec.taints if not mirrors_cordon(taint))
        return replace(self.node, spec=replace(self.node.spec, unschedulable=False, taints=taints))

    def request(self) -> Patch:
        # Any change since we looked, such as a drainer's new mark, moves the version.
        operations = (
            operation("test", "metadata", "uid", value=self.node.uid),
            operation("test", "metadata", "resourceVersion", value=self.node.metadata.resource_version),
            operation("remove", "spec", "unschedulable"),
        )
        return Patch(self.node.ref, operations)

    def kubectl(self) -> tuple[str, ...]:
        return ("uncordon", self.node.name)


class DeletePod(Change, frozen=True):
    pod: Pod

    @property
    def target(self) -> Ref:
        return self.pod.ref

    def start(self, cluster: Cluster) -> None:
        cluster.delete_pod(self.pod)

    def request(self) -> Delete:
        # Binding changes the version, so a pod scheduled meanwhile survives.
        return Delete(self.pod.ref, self.pod.uid, self.pod.metadata.resource_version)

    def kubectl(self) -> tuple[str, ...]:
        return ("delete", "pod", self.pod.name, "-n", self.pod.namespace)


class WorkloadChange(Change, frozen=True):
    owner: Workload

    @property
    def target(self) -> Ref:
        return self.owner.ref

    @property
    def rolls(self) -> bool:
        """Whether it changes the pod template."""
        return True


class EditWorkload(WorkloadChange, frozen=True):
    operations: tuple[PatchOperation, ...]
    shorthand: tuple[str, ...] = ()  # kubectl's own verb for the same edit, where it has one

    @property
    def rolls(self) -> bool:
        return any(step["path"].startswith(POD_SPEC) for step in self.operations)

    def start(self, cluster: Cluster) -> None:
        cluster.update_workload(patched(self.owner, self.operations), NEW_REVISION if self.rolls else None)

    def request(self) -> Patch:
        metadata = self.owner.metadata
        same = (
            operation("test", "metadata", "uid", value=metadata.uid),
            operation("test", "metadata", "generation", value=metadata.generation),
        )
        return Patch(self.owner.ref, same + self.operations)

    def kubectl(self) -> tuple[str, ...]:
        return self.shorthand or patch_arguments(self.owner.ref, self.operations)


class RollBack(WorkloadChange, frozen=True):
    revision: Revision

    def start(self, cluster: Cluster) -> None:
        owner = replace(self.owner, spec=replace(self.owner.spec, template=self.revision.template))
        cluster.update_workload(owner, self.revision.template_hash)

    def kubectl(self) -> tuple[str, ...]:
        target = self.owner.ref.kubectl_name
        return ("rollout", "undo", target, "-n", self.owner.namespace, f"--to-revision={self.revision.number}")


class RemakeByHand(Change, frozen=True):
    """For pods with no template that we can edit. No command does this, so nothing is promised of it."""

    pods: tuple[Pod, ...]
    operations: tuple[PatchOperation, ...]

    @property
    def target(self) -> Ref:
        return self.pods[0].ref

    def start(self, cluster: Cluster) -> None:
        spec = patched(self.pods[0].spec, self.operations)  # the pods are equivalent
        for pod in self.pods:
            cluster.replace_pod(replace(pod, spec=spec))

    def kubectl(self) -> tuple[str, ...]:
        return ()


class RemoveGate(Change, frozen=True):
    """Never simulated: what the gate waits for is not ours to know."""

    pod: Pod
    gate: str

    @property
    def target(self) -> Ref:
        return self.pod.ref

    def kubectl(self) -> tuple[str, ...]:
        path = ("spec", "schedulingGates", self.pod.spec.gate_names.index(self.gate))
        # The test keeps the command from removing another gate, should the list have changed.
        steps = (operation("test", *path, "name", value=self.gate), operation("remove", *path))
        return patch_arguments(self.pod.ref, steps)


class RaiseQuota(Change, frozen=True):
    quota: Ref
    hard: dict[str, str]  # only the entries that change

    @property
    def target(self) -> Ref:
        return self.quota

    def start(self, cluster: Cluster) -> None:
        cluster.state.consulted.add(Kind.QUOTA)
        if quota := cluster.state.get(Quota, self.quota.namespace, self.quota.name):
            cluster.state.put(replace(quota, status=replace(quota.status, hard={**quota.status.hard, **self.hard})))

    def kubectl(self) -> tuple[str, ...]:
        patch = msgspec.json.encode({"spec": {"hard": self.hard}}).decode()
        return ("patch", "resourcequota", self.quota.name, "-n", self.quota.namespace, "--type=merge", "-p", patch)


class MakeDefaultClass(Change, frozen=True):
    """PVCs that name no class, and are unbound, are then given this one."""

    storage_class: StorageClass

    @property
    def target(self) -> Ref:
        return self.storage_class.ref

    def start(self, cluster: Cluster) -> None:
        chosen, state = self.storage_class, cluster.state
        state.consulted |= {Kind.PVC, Kind.VOLUME, Kind.STORAGE_CLASS}
        marked = replace(chosen.metadata, annotations=replace(chosen.metadata.annotations, default_class="true"))
        state.put(replace(chosen, metadata=marked))
        for pvc in [
            each for each in state.snapshot.every(Pvc) if each.class_name is None and not each.spec.volume_name
        ]:
            classed = replace(pvc, spec=replace(pvc.spec, storage_class_name=chosen.name))
            volume = None if chosen.waits_for_pod else _sure_to_bind(classed, state.snapshot)
            for changed in bound_together(classed, volume) if volume else [classed]:
                state.put(changed)

    def kubectl(self) -> tuple[str, ...]:
        template_hash = "storageclass.kubernetes.io/is-default-class=true"
        return ("annotate", "storageclass", self.storage_class.name, template_hash, "--overwrite")


def _sure_to_bind(pvc: Pvc, snapshot: Snapshot) -> Volume | None:
    """The controller takes any of the smallest volumes, so the result is known only if they are all in one place."""
    free = sorted((v for v in snapshot.every(Volume) if not mismatch(v, pvc)), key=lambda v: (v.size, v.name))
    smallest = [(v.spec.node_affinity, v.labels) for v in free if v.size == free[0].size]
    return free[0] if free and all(place == smallest[0] for place in smallest) else None
