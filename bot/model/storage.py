"""PersistentVolumeClaims, PersistentVolumes, StorageClasses, and the volumes of a pod."""

from typing import ClassVar

from msgspec import field

from bot.model.containers import NO_RESOURCES, Resources
from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Labels, Meta, Resource
from bot.model.quantity import STORAGE, Quantities, amount, check_quantities
from bot.model.selectors import LabelSelector, NodeSelector, NodeSelectorTerm, Requirement

# In-tree plugins are served by these drivers in every release that we replay.
MIGRATED_DRIVERS = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
}


class Disk(ApiStruct, frozen=True):
    """The union of the fields by which the in-tree sources name a disk."""

    volume_id: str = field(default="", name="volumeID")
    pd_name: str = ""
    disk_uri: str = field(default="", name="diskURI")
    iqn: str = ""
    pool: str = ""
    image: str = ""
    monitors: tuple[str, ...] = ()
    read_only: bool = False


class DiskSources(ApiStruct, frozen=True):
    aws_elastic_block_store: Disk | None = None
    gce_persistent_disk: Disk | None = None
    azure_disk: Disk | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None

    @property
    def migrated(self) -> tuple[str, str] | None:
        """For an in-tree cloud disk, the CSI driver and volume handle that CSI migration gives it."""
        if self.aws_elastic_block_store:
            handle = self.aws_elastic_block_store.volume_id.rpartition("/")[2]
            return MIGRATED_DRIVERS["kubernetes.io/aws-ebs"], handle
        if self.gce_persistent_disk:
            return MIGRATED_DRIVERS["kubernetes.io/gce-pd"], self.gce_persistent_disk.pd_name
        return (MIGRATED_DRIVERS["kubernetes.io/azure-disk"], self.azure_disk.disk_uri) if self.azure_disk else None


class DataSource(ApiStruct, frozen=True):
    kind: str = ""
    name: str = ""


class PvcSpec(ApiStruct, frozen=True):
    access_modes: tuple[str, ...] = ()
    resources: Resources = NO_RESOURCES
    selector: LabelSelector | None = None
    storage_class_name: str | None = None
    volume_attributes_class_name: str | None = None
    volume_name: str = ""
    volume_mode: str = "Filesystem"
    data_source: DataSource | None = None
    data_source_ref: DataSource | None = None

    @property
    def asks_for_data(self) -> bool:
        """Whether it is to be filled from a snapshot or the like, or picks an existing volume by its labels."""
        return any(each is not None for each in (self.data_source, self.data_source_ref, self.selector))


class PvcTemplate(ApiStruct, frozen=True):
    metadata: Meta = Meta()
    spec: PvcSpec = PvcSpec()


class PvcSource(ApiStruct, frozen=True):
    claim_name: str = ""


class EphemeralSource(ApiStruct, frozen=True):
    volume_claim_template: PvcTemplate = PvcTemplate()


class EmptyDir(ApiStruct, frozen=True):
    medium: str = ""


class PodVolume(DiskSources, frozen=True):
    name: str = ""
    persistent_volume_claim: PvcSource | None = None
    ephemeral: EphemeralSource | None = None
    empty_dir: EmptyDir | None = None  # the cache drops it from started pods, so look in their template

    def pvc_name(self, pod_name: str) -> str:
        """The name of the PVC behind this volume, or "" if it has none."""
        if self.ephemeral:
            return f"{pod_name}-{self.name}"
        return self.persistent_volume_claim.claim_name if self.persistent_volume_claim else ""

    @property
    def affects_scheduling(self) -> bool:
        """Whether the scheduler looks at it. ConfigMaps, tokens and the like do not count."""
        return bool(self.persistent_volume_claim or self.ephemeral or self.migrated or self.iscsi or self.rbd)


class Phase(ApiStruct, frozen=True):
    phase: str = ""


class Pvc(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.PVC
    spec: PvcSpec = PvcSpec()
    status: Phase = Phase()

    @property
    def bound(self) -> bool:
        return bool(self.spec.volume_name) and self.metadata.annotations.bind_completed is not None

    @property
    def class_name(self) -> str | None:
        beta = self.metadata.annotations.beta_class
        return self.spec.storage_class_name if beta is None else beta

    @property
    def size(self) -> int:
        return amount(STORAGE, self.spec.resources.requests.get(STORAGE, 0))


class PvcRef(ApiStruct, frozen=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class CsiSource(ApiStruct, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class VolumeAffinity(ApiStruct, frozen=True):
    required: NodeSelector | None = None


class VolumeSpec(DiskSources, frozen=True):
    access_modes: tuple[str, ...] = ()
    capacity: Quantities = field(default_factory=dict)
    claim_ref: PvcRef | None = None
    csi: CsiSource | None = None
    node_affinity: VolumeAffinity = VolumeAffinity()
    persistent_volume_reclaim_policy: str = ""
    storage_class_name: str = ""
    volume_attributes_class_name: str | None = None
    volume_mode: str = "Filesystem"

    def __post_init__(self) -> None:
        check_quantities(self.capacity)


class Volume(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.VOLUME
    spec: VolumeSpec = VolumeSpec()
    status: Phase = Phase()

    @property
    def class_name(self) -> str:
        beta = self.metadata.annotations.beta_class
        return self.spec.storage_class_name if beta is None else beta

    @property
    def size(self) -> int:
        return amount(STORAGE, self.spec.capacity.get(STORAGE, 0))

    @property
    def node_terms(self) -> tuple[NodeSelectorTerm, ...]:
        required = self.spec.node_affinity.required
        return required.node_selector_terms if required else ()

    @property
    def node_rules(self) -> list[Requirement]:
        """The requirements of all its terms."""
        return [rule for term in self.node_terms for rule in term.match_expressions]

    @property
    def handle(self) -> tuple[str, str] | None:
        return (self.spec.csi.driver, self.spec.csi.volume_handle) if self.spec.csi else self.spec.migrated

    def reserved_for(self, pvc: Pvc) -> bool:
        """Whether the volume's claimRef points to this PVC."""
        ref = self.spec.claim_ref
        return bool(ref and (ref.namespace, ref.name) == (pvc.namespace, pvc.name) and ref.uid in ("", pvc.uid))


class TopologyValues(ApiStruct, frozen=True):
    key: str = ""
    values: tuple[str, ...] = ()


class TopologyTerm(ApiStruct, frozen=True):
    match_label_expressions: tuple[TopologyValues, ...] = ()

    def matches(self, labels: Labels) -> bool:
        rules = self.match_label_expressions
        return bool(rules) and all(labels.get(rule.key) in rule.values for rule in rules)


class StorageClass(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.STORAGE_CLASS
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def topology_rules(self) -> list[Requirement]:
        """The requirements of all its allowedTopologies."""
        rules = (rule for term in self.allowed_topologies for rule in term.match_label_expressions)
        return [Requirement(rule.key, "In", rule.values) for rule in rules]

    @property
    def waits_for_pod(self) -> bool:
        return self.volume_binding_mode == "WaitForFirstConsumer"

    @property
    def provisions(self) -> bool:
        return self.provisioner not in ("", "kubernetes.io/no-provisioner")

    @property
    def driver(self) -> str:
        return MIGRATED_DRIVERS.get(self.provisioner, self.provisioner)

    @property
    def is_default(self) -> bool:
        return "true" in (self.metadata.annotations.default_class, self.metadata.annotations.beta_default_class)
