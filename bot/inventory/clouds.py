"""Which cloud a cluster runs on and which pool a node is in, worked out without calling any cloud API."""

import re
from collections.abc import Iterable
from enum import StrEnum
from itertools import islice

from msgspec import Struct

from bot.model.autoscalers import NODE_POOL_LABEL, NodePool
from bot.model.node import NodeInfo
from bot.model.snapshot import Snapshot


class Cloud(StrEnum):
    EKS = "eks"
    GKE = "gke"
    AKS = "aks"


EKS_GROUP = "eks.amazonaws.com/nodegroup"
GKE_POOL = "cloud.google.com/gke-nodepool"
AKS_POOL = "kubernetes.azure.com/agentpool"
AUTO_MODE_CLASS = "NodeClass"  # the kind to which EKS Auto Mode's NodePools refer
REGION = "topology.kubernetes.io/region"
POOL_LABELS = (
    *(NODE_POOL_LABEL, EKS_GROUP, GKE_POOL, AKS_POOL, "alpha.eksctl.io/nodegroup-name", "agentpool"),
    *("kops.k8s.io/instancegroup", "doks.digitalocean.com/node-pool", "pool", "nodepool", "node-pool"),
)
_PREFIXES = {
    Cloud.EKS: ("eks.amazonaws.com/", "alpha.eksctl.io/"),
    Cloud.GKE: ("cloud.google.com/gke-",),
    Cloud.AKS: ("kubernetes.azure.com/",),
}
# The names that each cloud's own tool gives a kubeconfig context.
_CONTEXTS = {
    Cloud.EKS: re.compile(r"arn:aws[\w-]*:eks:(?P<region>[\w-]+):\d+:cluster/(?P<cluster>[\w-]+)"),
    Cloud.GKE: re.compile(r"gke_(?P<project>[^_]+)_(?P<region>[\w-]+?)_(?P<cluster>[\w-]+)"),
}
_SAMPLE = 20


class Pool(Struct, frozen=True, order=True):
    """A node pool or node group, identified by a node label and its value."""

    label: str
    name: str

    def __str__(self) -> str:
        nouns = {NODE_POOL_LABEL: "NodePool", EKS_GROUP: "node group"}
        return f"{nouns.get(self.label, 'pool')} {self.name}"


def pool_of(node: NodeInfo) -> Pool | None:
    for label in POOL_LABELS:
        if name := node.labels.get(label):
            return Pool(label, name)
    return None


def nodes_of(pool: Pool, snapshot: Snapshot) -> list[NodeInfo]:
    return [node for node in snapshot.nodes.values() if node.labels.get(pool.label) == pool.name]


def is_auto_mode(node: NodeInfo) -> bool:
    """Whether EKS Auto Mode runs the node, with its own network plugin, storage driver and Karpenter."""
    return node.labels.get("eks.amazonaws.com/compute-type") == "auto"


def has_auto_mode(snapshot: Snapshot) -> bool:
    """Whether any part of the cluster is on EKS Auto Mode. An idle one has NodePools and no nodes."""
    return snapshot.derived(_has_auto_mode)


def _has_auto_mode(snapshot: Snapshot) -> bool:
    classes = (pool.spec.template.spec.node_class_ref.kind for pool in snapshot.every(NodePool))
    return AUTO_MODE_CLASS in classes or (
        cloud_of(snapshot) is Cloud.EKS and any(map(is_auto_mode, snapshot.nodes.values()))
    )


def common_pool(nodes: Iterable[NodeInfo]) -> Pool | None:
    """The pool that all these nodes are in, if there is one."""
    rest = iter(nodes)
    first = next(rest, None)
    pool = pool_of(first) if first else None
    return pool if pool and all(node.labels.get(pool.label) == pool.name for node in rest) else None


def cloud_of(snapshot: Snapshot) -> Cloud | None:
    return snapshot.derived(_cloud_of)


def _cloud_of(snapshot: Snapshot) -> Cloud | None:
    for info in islice(snapshot.nodes.values(), _SAMPLE):
        for cloud, prefixes in _PREFIXES.items():
            if any(key.startswith(prefixes) for key in info.labels):
                return cloud
        if info.node.spec.provider_id.startswith("aws://") and "-eks-" in info.node.status.node_info.kubelet_version:
            return Cloud.EKS
    return next((cloud for cloud, form in _CONTEXTS.items() if form.fullmatch(snapshot.site.context)), None)


def cloud_names(snapshot: Snapshot) -> dict[str, str]:
    """Values for aws, gcloud and az commands: `cluster`, `region`, `project` and `group` (the resource group).

    A value is left out unless the node labels or the kubeconfig context give it for certain.
    """
    names: dict[str, str] = {}
    for info in islice(snapshot.nodes.values(), _SAMPLE):
        if cluster := info.labels.get("alpha.eksctl.io/cluster-name"):
            names["cluster"] = cluster
        # Not on GKE, where a cluster's location can be a zone.
        if REGION in info.labels and any(key.startswith(_PREFIXES[Cloud.EKS]) for key in info.labels):
            names["region"] = info.labels[REGION]
        if managed := re.fullmatch("MC_([^_]+)_([^_]+)_[^_]+", info.labels.get("kubernetes.azure.com/cluster", "")):
            names["group"], names["cluster"] = managed.groups()
    for form in _CONTEXTS.values():
        if match := form.fullmatch(snapshot.site.context):
            names |= match.groupdict()
    return names
