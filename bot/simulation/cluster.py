"""A simulated cluster: its state, its scheduler, and a controller for each workload that has been touched."""

from collections import OrderedDict

from msgspec.structs import replace

from bot.inventory.nodes import is_daemon
from bot.inventory.owners import owner_of, pods_of, workload_of
from bot.model.kinds import Ref
from bot.model.meta import Meta
from bot.model.namespaces import Quota
from bot.model.node import Node, NodeInfo, NodeMeta, NodeSpec
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload
from bot.simulation.budget import Budget
from bot.simulation.controllers.base import Controller, Lack, WorkloadController
from bot.simulation.controllers.daemon_set import DaemonSetController
from bot.simulation.controllers.deployment import DeploymentController
from bot.simulation.controllers.job import JobController
from bot.simulation.controllers.replica_set import ForeignReplicaSets, ReplicaSetController, replica_sets_of
from bot.simulation.controllers.stateful_set import StatefulSetController
from bot.simulation.policy import Policy
from bot.simulation.quotas import QuotaLedger
from bot.simulation.scheduler import Scheduler
from bot.simulation.state import ClusterState

_CONTROLLERS: dict[type[Workload], type[WorkloadController]] = {
    Deployment: DeploymentController,
    ReplicaSet: ReplicaSetController,
    Job: JobController,
    StatefulSet: StatefulSetController,
    DaemonSet: DaemonSetController,
}
_REMOVED = Taint("node.kubernetes.io/out-of-service", effect="NoExecute")


class Cluster:
    """What actors act on. It observes the state, and wakes the controller of each pod that changes."""

    def __init__(self, snapshot: Snapshot, policy: Policy, budget: Budget) -> None:
        self.state = ClusterState(snapshot, budget)
        self.scheduler = Scheduler(self.state, policy, self._will_be_ready, self.delete_pod)
        self.controllers: dict[Ref, Controller] = {}
        self.bindings: dict[str, str] = {}  # the node that each pod got in the run, by the pod's key
        self.quotas = QuotaLedger(self.state)
        self.lacked: dict[Ref, Lack] = {}  # what each workload lacked before the run touched it
        self.touched: dict[Ref, None] = {}  # the workloads that have changed since somebody last cleared this
        self.removed: set[str] = set()  # nodes
        self._policy = policy
        self._work_queue: OrderedDict[Controller, None] = OrderedDict()
        self._first_for_quota: list[Controller] = []
        self._by_owners: dict[int, tuple[Meta, Controller]] = {}  # replicas share one tuple of owners
        self.state.observers += [self.scheduler, self]

    def follow(self, workload: Ref) -> None:
        """Counts the workload in the result, and tries its waiting pods on every node."""
        pods = self.controller(workload).pods.values()
        self.scheduler.enqueue([pod for pod in pods if not pod.spec.node_name], followed=True)

    def put_first_for_quota(self, workload: Ref) -> None:
        """Its controller wins the race for whatever share of a quota is given up."""
        self._first_for_quota.append(self.controller(workload))

    def controller(self, workload: Ref) -> Controller:
        """It must exist before any of its pods changes, since it starts from the snapshot."""
        if workload not in self.controllers:
            state, base = self.state, self.state.base
            state.budget.spend_once(workload.namespace, len(base.objects_in(Pod, workload.namespace)) // 8)
            owner, pods = owner_of(workload, base), pods_of(workload, base)
            if self.removed and isinstance(owner, DaemonSet):
                pods = [pod for pod in pods if pod.spec.node_name not in self.removed]
            if owner and not owner.terminating:
                new: Controller = _CONTROLLERS[type(owner)](owner, pods, state, self._policy, self.quotas)
            elif not workload.known and (sets := replica_sets_of(pods, base)):
                new = ForeignReplicaSets(workload, sets, pods, state, self._policy, self.quotas)
            else:
                new = Controller(workload, pods, state, self._policy)
                if workload.known:
                    state.consult_if_read(workload.known)
            self.controllers[workload], self._work_queue[new] = new, None
            self.lacked[workload] = new.lack()
        return self.controllers[workload]

    def delete_pod(self, pod: Pod) -> None:
        self._controller_of(pod)
        self.state.delete(pod)

    def create_bare_pod(self, pod: Pod) -> None:
        controller = self.controllers[pod.ref] = Controller(pod.ref, [pod], self.state, self._policy)
        self.lacked[controller.workload], self.touched[pod.ref] = Lack(0, 0), None
        self.state.put(pod)

    def terminate_pod(self, pod: Pod) -> None:
        """It keeps its name and its room until `delete_pod`."""
        self.replace_pod(replace(pod, metadata=replace(pod.metadata, deletion_timestamp=self.state.base.now)))

    def remove_node(self, name: str) -> None:
        """With its pods. Its name stays, with no label and no room, so that it is in no domain and takes no pod."""
        pods = self.state.nodes[name].pods
        self.removed.add(name)
        for controller in self.controllers.values():
            if isinstance(controller, DaemonSetController):
                controller.forget(name)
        for pod in pods:
            self.state.delete(pod)
        self.state.put(Node(NodeMeta(name), NodeSpec(unschedulable=True, taints=(_REMOVED,))))

    def replace_pod(self, pod: Pod) -> None:
        self._controller_of(pod)
        self.state.put(pod)

    def update_workload(self, owner: Workload, template_hash: str | None) -> None:
        """`template_hash` is the revision of its template, if that has changed."""
        controller = self.controller(owner.ref)
        # No revision is recorded for it, so a run that goes on from this one must take the template as unobserved.
        unobserved = replace(owner.status, observed_generation=owner.metadata.generation - 1)
        self.state.put(replace(owner, status=unobserved) if template_hash else owner)
        if isinstance(controller, WorkloadController):
            controller.update(owner, template_hash)
        self._work_queue[controller] = self.touched[owner.ref] = None

    def run_until_stable(self) -> None:
        while self._reconcile() | self.scheduler.schedule():
            pass
        self.quotas.admit_daemons()  # last, since a DaemonSet that was refused is backing off

    def pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if (pod := new or old) is None or (new and new.spec.node_name and not old):
            return  # a new node's own pod belongs to no controller of ours
        if pod.spec.node_name in self.removed and is_daemon(pod):
            return
        controller = self._controller_of(pod)
        controller.observe(old, new)
        self._work_queue[controller] = self.touched[controller.workload] = None
        if old and new and new.spec.node_name and not old.spec.node_name:
            self.bindings[new.key] = new.spec.node_name
        if not (old and new):
            self.quotas.record(pod, +1 if new else -1)
        if not new and self.state.base.objects_in(Quota, pod.namespace):
            self._work_queue |= {each: None for ref, each in self.controllers.items() if ref.namespace == pod.namespace}
            for first in filter(self._work_queue.__contains__, self._first_for_quota):
                self._work_queue.move_to_end(first, last=False)

    def node_changed(self, node: NodeInfo, *, added: bool) -> None:
        pass

    def _reconcile(self) -> bool:
        moved = False
        while self._work_queue:
            controller, _ = self._work_queue.popitem(last=False)
            self.state.budget.spend(5)
            if isinstance(controller, WorkloadController):
                moved |= controller.retry_refused()
            if controller.reconcile():
                moved, self._work_queue[controller], self.touched[controller.workload] = True, None, None
        return moved

    def _controller_of(self, pod: Pod) -> Controller:
        meta = pod.metadata
        known = self._by_owners.get(id(meta.owner_references))
        if known and known[0].namespace == meta.namespace:
            return known[1]
        controller = self.controller(workload_of(pod, self.state.base))
        if isinstance(controller, WorkloadController):
            self._by_owners[id(meta.owner_references)] = meta, controller
        return controller

    def _will_be_ready(self, pod: Pod) -> bool:
        return self._controller_of(pod).will_be_ready(pod)
