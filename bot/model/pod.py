"""Pods."""

import re
from datetime import timedelta
from typing import ClassVar

from msgspec import field

from bot.model.containers import Container, ContainerStatus, Port, Resources, SecurityContext
from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Condition, Conditioned, Labels, Meta, Moment, Resource
from bot.model.placement import Affinity, PodAffinityTerm, Spread, Taint, Toleration
from bot.model.quantity import Quantities, check_quantities
from bot.model.selectors import NodeSelector, NodeSelectorTerm
from bot.model.storage import PodVolume

_LIMIT_RANGER_NOTE = re.compile(r"([^:;]{1,500}) request for (?:init )?container ([^;\s]+)")
_FINISHED = ("Succeeded", "Failed")
PROMPT_START = timedelta(seconds=10)  # a pod that starts this soon after its creation is kept with no start time
DEFAULT_SCHEDULER = "default-scheduler"
FARGATE_SCHEDULER = "fargate-scheduler"


class Named(ApiStruct, frozen=True):
    name: str = ""


class DeviceClaim(Named, frozen=True):
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class SchedulingGroup(ApiStruct, frozen=True):
    """Names a PodGroup, whose pods may have to be placed all together or not at all."""

    pod_group_name: str = ""

    def __str__(self) -> str:
        return self.pod_group_name


class WorkloadRef(Named, frozen=True):
    """What 1.35 has in place of SchedulingGroup: one group of a Workload."""

    pod_group: str = ""
    pod_group_replica_key: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, (self.name, self.pod_group, self.pod_group_replica_key)))


class PodSecurityContext(SecurityContext, frozen=True):
    fs_group: int | None = None
    fs_group_change_policy: str = ""


class PodSpec(ApiStruct, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: Quantities | None = None
    node_name: str = ""
    node_selector: Labels = field(default_factory=dict)
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[Spread, ...] = ()
    volumes: tuple[PodVolume, ...] = ()
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[DeviceClaim, ...] = ()
    scheduling_group: SchedulingGroup | None = None
    workload_ref: WorkloadRef | None = None
    scheduler_name: str = DEFAULT_SCHEDULER
    priority: int = 0
    priority_class_name: str = ""
    preemption_policy: str = ""
    runtime_class_name: str = ""
    host_network: bool = False
    host_users: bool = True
    active_deadline_seconds: int | None = None
    image_pull_secrets: tuple[Named, ...] = ()  # only their names
    security_context: PodSecurityContext = PodSecurityContext()

    def __post_init__(self) -> None:
        if self.overhead:
            check_quantities(self.overhead)

    @property
    def all_containers(self) -> tuple[Container, ...]:
        return self.containers + self.init_containers

    @property
    def gate_names(self) -> list[str]:
        return [gate.name for gate in self.scheduling_gates]

    @property
    def gated_by_kueue(self) -> bool:
        return any(name.partition("/")[0].endswith("kueue.x-k8s.io") for name in self.gate_names)

    @property
    def pod_group(self) -> SchedulingGroup | WorkloadRef | None:
        return self.scheduling_group or self.workload_ref

    @property
    def node_affinity(self) -> NodeSelector | None:
        return self.affinity.node_affinity.required

    @property
    def node_terms(self) -> tuple[NodeSelectorTerm, ...]:
        return self.node_affinity.node_selector_terms if self.node_affinity else ()

    @property
    def required_affinity(self) -> tuple[PodAffinityTerm, ...]:
        return self.affinity.pod_affinity.required

    @property
    def required_anti_affinity(self) -> tuple[PodAffinityTerm, ...]:
        return self.affinity.pod_anti_affinity.required

    @property
    def hard_spreads(self) -> tuple[Spread, ...]:
        spreads = self.topology_spread_constraints
        return spreads and tuple([spread for spread in spreads if spread.hard])

    @property
    def scheduling_volumes(self) -> tuple[PodVolume, ...]:
        """Without those that no filter reads, such as ConfigMaps and the token that nearly every pod has."""
        return self.volumes and tuple([volume for volume in self.volumes if volume.affects_scheduling])

    def container_named(self, name: str) -> Container | None:
        return next((container for container in self.all_containers if container.name == name), None)

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    def selects(self, labels: Labels, name: str) -> bool:
        """Whether a node with these labels and this name matches the nodeSelector and required node affinity."""
        if not self.node_selector.items() <= labels.items():
            return False
        required = self.affinity.node_affinity.required
        return required is None or required.matches(labels, name)

    def host_ports(self, *, sidecars: bool) -> list[Port]:
        containers = self.containers
        if sidecars and self.init_containers:
            containers += tuple(container for container in self.init_containers if container.restarts_always)
        return [port for container in containers for port in container.ports if port.host_port > 0]


class PodStatus(Conditioned, frozen=True):
    phase: str = "Pending"
    reason: str = ""
    nominated_node_name: str = ""
    start_time: Moment | None = None
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    resource_claim_statuses: tuple[DeviceClaim, ...] = ()  # the claims that were made from templates
    # Of the pod as a whole: what it has now, and what its kubelet has set aside for it.
    resources: Resources | None = None
    allocated_resources: Quantities | None = None

    def __post_init__(self) -> None:
        if self.allocated_resources:
            check_quantities(self.allocated_resources)


class Pod(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.POD
    spec: PodSpec
    status: PodStatus = PodStatus()

    @property
    def key(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def pending(self) -> bool:
        return self.status.phase == "Pending" and self.metadata.deletion_timestamp is None

    @property
    def nominated(self) -> bool:
        """It has no node, but is promised one: by preemption or, from 1.35, while its volumes or devices are bound."""
        return bool(self.status.nominated_node_name) and not self.spec.node_name

    @property
    def finished(self) -> bool:
        return self.status.phase in _FINISHED

    @property
    def holds_room(self) -> bool:
        """Whether its requests count against a node."""
        return self.spec.node_name != "" and self.status.phase not in _FINISHED

    @property
    def ready(self) -> bool:
        return not self.terminating and self.status.holds("Ready")

    @property
    def unscheduled_condition(self) -> Condition | None:
        """The PodScheduled condition if it is False. Its message is the scheduler's latest reason."""
        condition = self.status.condition("PodScheduled")
        return condition if condition and condition.status == "False" else None

    def defaulted_by_limit_range(self, container: str, resource: str) -> bool:
        """LimitRanger notes its work in an annotation, as "cpu, memory request for container app; …"."""
        notes = _LIMIT_RANGER_NOTE.findall(self.metadata.annotations.limit_ranger)
        return any(name == container and resource in resources.replace(",", " ").split() for resources, name in notes)

    @property
    def pvc_names(self) -> list[str]:
        return [name for volume in self.spec.volumes if (name := volume.pvc_name(self.metadata.name))]


class Template(ApiStruct, frozen=True):
    metadata: Meta = Meta()
    spec: PodSpec = PodSpec()
