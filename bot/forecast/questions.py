"""What someone asks to have forecast, in their own names. Only a snapshot can turn that into an operation."""

from enum import StrEnum

from msgspec import Struct

from bot.forecast.manifests.documents import Document
from bot.model.selectors import LabelSelector

MAX_REPLICAS = 150_000  # the pods that Kubernetes supports in one cluster
MAX_SURGE = 5_000


class NodeAction(StrEnum):
    DRAIN = "drain"
    UPGRADE = "upgrade"
    LOSS = "loss"


class Noun(StrEnum):
    NODE = "node"
    POOL = "pool"
    ZONE = "zone"


class Nodes(Struct, frozen=True):
    """With neither names nor a selector, all of them."""

    names: tuple[str, ...] = ()  # of nodes, pools or zones
    noun: Noun | None = None  # which of those, if that was said
    selector: LabelSelector | None = None


class AboutNodes(Struct, frozen=True):
    action: NodeAction
    nodes: Nodes
    surge: int = 1
    to: Nodes | None = None
    each: str = ""  # a label or a Noun: one forecast for each of its values


class AboutScale(Struct, frozen=True):
    name: str
    replicas: int | None  # None: the maximum of its HorizontalPodAutoscaler
    kind: str = ""
    namespace: str = ""  # empty: wherever it is


class AboutManifest(Struct, frozen=True):
    documents: tuple[Document, ...]
    namespace: str = ""  # for the objects that name none


ForecastQuestion = AboutNodes | AboutScale | AboutManifest
