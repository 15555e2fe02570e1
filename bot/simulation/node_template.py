"""New nodes, as fresh copies of an existing one: with its DaemonSets' pods, its attach limits and its devices."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.inventory.nodes import is_daemon, is_dedicated
from bot.inventory.owners import template_of, workload_of
from bot.model.csi import CsiNode
from bot.model.devices import ResourceSlice
from bot.model.kinds import Kind
from bot.model.meta import Meta, OwnerRef
from bot.model.node import HOSTNAME, Node, NodeCopy, NodeInfo, NodeMeta, NodeSpec
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.workloads import DaemonSet
from bot.scheduling.devices.demand import requests_of_any_node
from bot.simulation.admission import Precedent, admitted
from bot.simulation.cluster import Cluster
from bot.simulation.scheduler import READY

_PLACEHOLDER = "new-node"


class NodeTemplate(Struct, frozen=True):
    like: str  # the node that is copied
    labels: tuple[tuple[str, str], ...] = ()  # in place of its own, as for another zone

    def example(self, snapshot: Snapshot) -> NodeInfo:
        """One such node, with its pods on it."""
        return snapshot.derived(NodeTemplate._build_example, self)

    def _build_example(self, snapshot: Snapshot) -> NodeInfo:
        return _with_daemons(self._node(_PLACEHOLDER, snapshot), snapshot.nodes[self.like], snapshot)

    def add_to(self, cluster: Cluster, name: str, *, replaces: bool = False) -> None:
        """The pods of a node that `replaces` another take over the shares that those had of any quota."""
        state, base = cluster.state, cluster.state.base
        state.consult_if_read(Kind.DAEMON_SET)
        if drivers := base.get(CsiNode, "", self.like):
            state.put(replace(drivers, metadata=Meta(name)))
        state.put(self._node(name, base))
        for pod in self.example(base).pods:
            if not replaces:
                cluster.quotas.add_daemon(pod)
            state.put(
                replace(
                    pod,
                    metadata=replace(pod.metadata, name=f"{pod.name}-{name}"),
                    spec=replace(pod.spec, node_name=name),
                )
            )

    def _node(self, name: str, snapshot: Snapshot) -> Node:
        model = snapshot.nodes[self.like]
        taints = tuple(taint for taint in model.node.spec.taints if is_dedicated(taint, snapshot))
        # Volume drivers label a node with its own name under keys of their own.
        own = {key: name for key, value in model.labels.items() if key == HOSTNAME or value == model.name}
        metadata = NodeMeta(name, labels=model.labels | own | dict(self.labels))
        if isinstance(model.node, NodeCopy):
            return replace(model.node, metadata=metadata, spec=NodeSpec(taints=taints))
        taken = snapshot.derived(_devices_of_daemons, self.like) if snapshot.held_devices else frozenset()
        return NodeCopy(metadata, NodeSpec(taints=taints), model.node.status, self.like, taken)


def _devices_of_daemons(node: str, snapshot: Snapshot) -> frozenset[tuple[str, str]]:
    daemons = {pod.uid for pod in snapshot.nodes[node].pods if is_daemon(pod)}
    return frozenset(
        (own.spec.driver, device)
        for own in snapshot.objects_in(ResourceSlice, node).values()
        for device, claim in snapshot.held_devices.get(own.spec.pool_id, {}).items()
        if any(user.uid in daemons for user in claim.status.reserved_for)
    )


def _with_daemons(node: Node, model: NodeInfo, snapshot: Snapshot) -> NodeInfo:
    """DaemonSets' pods land first, by priority. One that does not fit is left out, and keeps no other pod off."""
    info = NodeInfo.empty(node)
    for pod in sorted(_daemon_pods(node, model, snapshot), key=lambda pod: (-pod.spec.priority, pod.key)):
        if info.room_for(requests_of_any_node(pod, snapshot)) > 0:
            info = info.with_pod(
                replace(pod, spec=replace(pod.spec, node_name=node.name), status=READY), snapshot.site.version
            )
    return info


def _daemon_pods(node: Node, model: NodeInfo, snapshot: Snapshot) -> Iterator[Pod]:
    """From each DaemonSet's template, since its pod may be missing from the model or outdated there."""
    on_model = {workload_of(pod, snapshot): pod for pod in model.pods if is_daemon(pod)}
    for daemon_set in snapshot.every(DaemonSet):
        template, real = daemon_set.spec.template, on_model.pop(daemon_set.ref, None)
        like = Precedent(real, template_of(real, daemon_set, snapshot).spec) if real else None
        spec = admitted(template.spec, template.metadata.labels, daemon_set.namespace, snapshot, like)
        tolerated = all(spec.tolerates(taint) for taint in node.spec.taints if taint.filters)
        if (
            spec.containers
            and tolerated
            and template.spec.selects(node.labels, node.name)
            and not daemon_set.terminating
        ):
            owners = (OwnerRef(Kind.DAEMON_SET, daemon_set.name, daemon_set.uid, controller=True),)
            yield Pod(
                Meta(daemon_set.name, daemon_set.namespace, labels=template.metadata.labels, owner_references=owners),
                spec,
            )
    # Static pods, and those of DaemonSets that were not read.
    yield from (replace(pod, metadata=replace(pod.metadata, deletion_timestamp=None)) for pod in on_model.values())
