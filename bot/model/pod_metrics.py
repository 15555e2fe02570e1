"""What a metrics server measures that a pod uses."""

from typing import ClassVar

from msgspec import field

from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Resource
from bot.model.quantity import Quantities, check_quantities


class ContainerUsage(ApiStruct, frozen=True):
    name: str = ""
    usage: Quantities = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_quantities(self.usage)


class PodMetrics(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.POD_METRICS
    containers: tuple[ContainerUsage, ...] | None = None
