"""What all objects share. Structs keep the API's own shape, so one decoder serves clusters, dumps and snapshots."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, ClassVar

from msgspec import Meta as Constraint
from msgspec import Struct, field

from bot.model.kinds import Kind, Ref

Labels = dict[str, str]
# Rejects a leading "-". No API server allows one, but a dump could hold it, and kubectl would read it as a flag.
Name = Annotated[str, Constraint(pattern="^(?!-)")]
Moment = Annotated[datetime, Constraint(tz=True)]


class ApiStruct(Struct, frozen=True, rename="camel", gc=False, omit_defaults=True):
    """Base of all API structs. Undeclared fields, such as env values and commands, are never decoded."""


class Annotations(ApiStruct, frozen=True):
    """The only annotations we keep. Others can hold anything, a whole manifest included."""

    limit_ranger: str = field(default="", name="kubernetes.io/limit-ranger")
    revision: str = field(default="", name="deployment.kubernetes.io/revision")
    deletion_cost: str = field(default="", name="controller.kubernetes.io/pod-deletion-cost")
    rollout_replicas: str = field(default="", name="rollout.argoproj.io/desired-replicas")
    template_generation: str = field(default="", name="deprecated.daemonset.template.generation")
    helm_release: str = field(default="", name="meta.helm.sh/release-name")
    helm_hook: str = field(default="", name="helm.sh/hook")
    helm_policy: str = field(default="", name="helm.sh/resource-policy")
    argo_tracking: str = field(default="", name="argocd.argoproj.io/tracking-id")
    bind_completed: str | None = field(default=None, name="pv.kubernetes.io/bind-completed")
    selected_node: str = field(default="", name="volume.kubernetes.io/selected-node")
    beta_class: str | None = field(default=None, name="volume.beta.kubernetes.io/storage-class")
    default_class: str = field(default="", name="storageclass.kubernetes.io/is-default-class")
    beta_default_class: str = field(default="", name="storageclass.beta.kubernetes.io/is-default-class")
    provisioner: str = field(default="", name="volume.kubernetes.io/storage-provisioner")
    node_selector: str = field(default="", name="scheduler.alpha.kubernetes.io/node-selector")
    openshift_node_selector: str = field(default="", name="openshift.io/node-selector")
    compute_type: str = field(default="", name="eks.amazonaws.com/compute-type")
    vpa_updates: str = field(default="", name="vpaUpdates")
    kured_lock: str = field(default="", name="weave.works/kured-node-lock")
    pod_group: str = field(default="", name="scheduling.k8s.io/group-name")
    alert_channel: str = field(default="", name="pendingbot/channel")
    alert_ignore: str = field(default="", name="pendingbot/ignore")


class OwnerRef(ApiStruct, frozen=True):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False
    api_version: str = ""

    def ref(self, namespace: str) -> Ref:
        """`namespace` is that of the owned object."""
        return _owner_ref(self.api_version, self.kind, namespace, self.name)

    @property
    def known(self) -> Kind | None:
        return self.ref("").known


_owner_ref = lru_cache(maxsize=4096)(Ref.of)


class Identity(ApiStruct, frozen=True):
    """Object metadata without annotations, which nodes and other kinds decode differently."""

    name: Name = ""
    namespace: Name = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: Moment | None = None
    deletion_timestamp: Moment | None = None
    labels: Labels = field(default_factory=dict)
    owner_references: tuple[OwnerRef, ...] = ()


class Meta(Identity, frozen=True):
    generation: int = 0
    annotations: Annotations = Annotations()


class Condition(ApiStruct, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Moment | None = None


class Conditioned(ApiStruct, frozen=True):
    """A status that has conditions."""

    conditions: tuple[Condition, ...] = ()

    def condition(self, type_: str) -> Condition | None:
        for condition in self.conditions:  # a generator costs twice as much, for each pod that moves
            if condition.type == type_:
                return condition
        return None

    def holds(self, type_: str) -> bool:
        condition = self.condition(type_)
        return condition is not None and condition.status == "True"


class Object(ApiStruct, frozen=True):
    KIND: ClassVar[Kind]
    metadata: Identity

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def labels(self) -> Labels:
        return self.metadata.labels

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def controller(self) -> OwnerRef | None:
        for owner in self.metadata.owner_references:
            if owner.controller:
                return owner
        return None

    @property
    def controller_ref(self) -> Ref | None:
        owner = self.controller
        return owner.ref(self.metadata.namespace) if owner else None

    @property
    def ref(self) -> Ref:
        return Ref(self.KIND, self.metadata.namespace, self.metadata.name)

    @property
    def index_key(self) -> str:
        """The key under which a snapshot indexes this object. For most kinds it is the namespace."""
        return self.metadata.namespace


class Resource(Object, frozen=True):
    """An object with the usual metadata, which is every kind but Node."""

    metadata: Meta
