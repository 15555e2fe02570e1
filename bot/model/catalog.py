"""The struct that each kind decodes into."""

from bot.model.autoscalers import AksNodeClass, AutoModeNodeClass, AutoscalerStatus, Ec2NodeClass, NodeClaim, NodePool
from bot.model.csi import Attachment, CsiDriver, CsiNode, StorageCapacity
from bot.model.devices import DeviceClass, DeviceTaintRule, ResourceClaim, ResourceClaimTemplate, ResourceSlice
from bot.model.disruption import DisruptionBudget
from bot.model.events import Event
from bot.model.kinds import Kind
from bot.model.kueue import ClusterQueue, Cohort, KueueWorkload, LocalQueue, ResourceFlavor
from bot.model.meta import Object
from bot.model.namespaces import LimitRange, Namespace, Quota
from bot.model.node import Node
from bot.model.pod import Pod
from bot.model.pod_autoscalers import Hpa, Vpa
from bot.model.pod_classes import PriorityClass, RuntimeClass
from bot.model.pod_metrics import PodMetrics
from bot.model.storage import Pvc, StorageClass, Volume
from bot.model.volcano import VolcanoPodGroup, VolcanoQueue
from bot.model.webhooks import MutatingWebhooks, Service, ValidatingWebhooks
from bot.model.workloads import WORKLOAD_TYPES, ControllerRevision

_CORE: list[type[Object]] = [Node, Pod, Namespace, Event, LimitRange, Quota, PodMetrics, ControllerRevision]
_STORAGE: list[type[Object]] = [Pvc, Volume, StorageClass, CsiNode, CsiDriver, StorageCapacity, Attachment]
_SCALING: list[type[Object]] = [NodePool, NodeClaim, AutoscalerStatus, Hpa, Vpa, DisruptionBudget]
_NODE_CLASSES: list[type[Object]] = [Ec2NodeClass, AutoModeNodeClass, AksNodeClass]
_ADMISSION: list[type[Object]] = [MutatingWebhooks, ValidatingWebhooks, Service, RuntimeClass, PriorityClass]
_KUEUE: list[type[Object]] = [KueueWorkload, LocalQueue, ClusterQueue, Cohort, ResourceFlavor]
_VOLCANO: list[type[Object]] = [VolcanoPodGroup, VolcanoQueue]
_DEVICES: list[type[Object]] = [DeviceClass, ResourceSlice, ResourceClaim, ResourceClaimTemplate, DeviceTaintRule]
TYPE_OF: dict[Kind, type[Object]] = {
    type_.KIND: type_
    for type_ in (
        *_CORE,
        *WORKLOAD_TYPES.values(),
        *_STORAGE,
        *_DEVICES,
        *_SCALING,
        *_NODE_CLASSES,
        *_ADMISSION,
        *_KUEUE,
        *_VOLCANO,
    )
}
