"""Kueue's objects. One shape serves v1beta1 and v1beta2; a field that was renamed is declared under both names."""

from typing import ClassVar

from msgspec import field

from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Conditioned, Labels, Moment, Resource
from bot.model.placement import Taint, Toleration
from bot.model.pod import Template
from bot.model.quantity import Quantities, Quantity, check_quantities
from bot.model.selectors import LabelSelector

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
WORKLOAD_LABELS = ("kueue.x-k8s.io/prebuilt-workload-name", "kueue.x-k8s.io/pod-group-name")  # each names a Workload


class PodSet(ApiStruct, frozen=True):
    name: str = "main"
    count: int = 1
    min_count: int | None = None
    template: Template = Template()


class KueueWorkloadSpec(ApiStruct, frozen=True):
    pod_sets: tuple[PodSet, ...]
    queue_name: str = ""
    priority: int = 0
    active: bool = True


class PodSetAssignment(ApiStruct, frozen=True):
    flavors: dict[str, str] = field(default_factory=dict)  # by resource
    resource_usage: Quantities = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_quantities(self.resource_usage)


class QuotaReservation(ApiStruct, frozen=True):
    cluster_queue: str = ""
    pod_set_assignments: tuple[PodSetAssignment, ...] = ()


class CheckState(ApiStruct, frozen=True):
    name: str = ""
    state: str = ""
    message: str = ""
    last_transition_time: Moment | None = None


class PodSetRequest(ApiStruct, frozen=True):
    """What all the pods of a set ask for, as Kueue counts it."""

    name: str = ""
    resources: Quantities = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_quantities(self.resources)


class ReclaimablePods(ApiStruct, frozen=True):
    name: str = ""
    count: int = 0


class RequeueState(ApiStruct, frozen=True):
    requeue_at: Moment | None = None


class KueueWorkloadStatus(Conditioned, frozen=True):
    admission: QuotaReservation | None = None
    admission_checks: tuple[CheckState, ...] = ()
    resource_requests: tuple[PodSetRequest, ...] = ()
    reclaimable_pods: tuple[ReclaimablePods, ...] = ()
    requeue_state: RequeueState = RequeueState()
    cluster_name: str = ""
    nominated_cluster_names: tuple[str, ...] = ()  # MultiKueue has put it in the queues of these clusters


class KueueWorkload(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.KUEUE_WORKLOAD
    spec: KueueWorkloadSpec
    status: KueueWorkloadStatus = KueueWorkloadStatus()

    @property
    def finished(self) -> bool:
        return self.status.holds("Finished")

    @property
    def admitted(self) -> bool:
        return self.status.holds("Admitted")


class LocalQueueSpec(ApiStruct, frozen=True):
    cluster_queue: str
    stop_policy: str = "None"


class LocalQueue(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.LOCAL_QUEUE
    spec: LocalQueueSpec


class ResourceQuota(ApiStruct, frozen=True):
    name: str
    nominal_quota: Quantity
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None

    def __post_init__(self) -> None:
        check_quantities(*({self.name: q or 0} for q in (self.nominal_quota, self.borrowing_limit, self.lending_limit)))


class FlavorQuotas(ApiStruct, frozen=True):
    name: str
    resources: tuple[ResourceQuota, ...] = ()


class ResourceGroup(ApiStruct, frozen=True):
    covered_resources: tuple[str, ...]
    flavors: tuple[FlavorQuotas, ...]


class AdmissionScope(ApiStruct, frozen=True):
    admission_mode: str = ""


class ClusterQueueSpec(ApiStruct, frozen=True):
    resource_groups: tuple[ResourceGroup, ...] = ()
    cohort: str = ""  # v1beta1
    cohort_name: str = ""
    queueing_strategy: str = "BestEffortFIFO"
    namespace_selector: LabelSelector | None = None  # None selects no namespace
    stop_policy: str = "None"
    admission_scope: AdmissionScope | None = None


class ResourceUsage(ApiStruct, frozen=True):
    name: str = ""
    total: Quantity = 0

    def __post_init__(self) -> None:
        check_quantities({self.name: self.total})


class FlavorUsage(ApiStruct, frozen=True):
    name: str = ""
    resources: tuple[ResourceUsage, ...] = ()


class ClusterQueueStatus(Conditioned, frozen=True):
    flavors_reservation: tuple[FlavorUsage, ...] = ()


class ClusterQueue(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.CLUSTER_QUEUE
    spec: ClusterQueueSpec = ClusterQueueSpec()
    status: ClusterQueueStatus = ClusterQueueStatus()

    @property
    def parent(self) -> str:
        """Its cohort, or ""."""
        return self.spec.cohort_name or self.spec.cohort


class CohortSpec(ApiStruct, frozen=True):
    resource_groups: tuple[ResourceGroup, ...] = ()
    parent: str = ""  # v1alpha1
    parent_name: str = ""


class Cohort(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.COHORT
    spec: CohortSpec = CohortSpec()

    @property
    def parent(self) -> str:
        return self.spec.parent_name or self.spec.parent


class FlavorSpec(ApiStruct, frozen=True):
    node_labels: Labels = field(default_factory=dict)
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()


class ResourceFlavor(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.RESOURCE_FLAVOR
    spec: FlavorSpec = FlavorSpec()
