"""Namespaces, and their LimitRanges and ResourceQuotas."""

from typing import ClassVar

from msgspec import field

from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Resource
from bot.model.quantity import CPU, Quantities, Quantity, amount, check_quantities, exact


class Namespace(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.NAMESPACE


class Limit(ApiStruct, frozen=True):
    type: str = ""
    default: Quantities = field(default_factory=dict)
    default_request: Quantities = field(default_factory=dict)
    min: Quantities = field(default_factory=dict)
    max: Quantities = field(default_factory=dict)
    max_limit_request_ratio: Quantities = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_quantities(self.default, self.default_request, self.min, self.max, self.max_limit_request_ratio)


class LimitRangeSpec(ApiStruct, frozen=True):
    limits: tuple[Limit, ...] | None = None


class LimitRange(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.LIMIT_RANGE
    spec: LimitRangeSpec = LimitRangeSpec()


class QuotaStatus(ApiStruct, frozen=True):
    hard: Quantities = field(default_factory=dict)
    used: Quantities = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_quantities(self.hard, self.used)


class QuotaScope(ApiStruct, frozen=True):
    scope_name: str = ""
    operator: str = "Exists"
    values: tuple[str, ...] = ()


class ScopeSelector(ApiStruct, frozen=True):
    match_expressions: tuple[QuotaScope, ...] = ()


class QuotaSpec(ApiStruct, frozen=True):
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector = ScopeSelector()


class Quota(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.QUOTA
    spec: QuotaSpec = QuotaSpec()
    status: QuotaStatus = QuotaStatus()

    @property
    def scopes(self) -> tuple[QuotaScope, ...]:
        """`scopes` and `scopeSelector` together. The quota applies to a pod that matches all of them."""
        return (*map(QuotaScope, self.spec.scopes), *self.spec.scope_selector.match_expressions)

    def left(self, name: str) -> int | None:
        """What remains of an entry such as requests.cpu; None if the quota does not limit that."""
        if name not in self.status.hard:
            return None
        return quota_amount(name, self.status.hard[name]) - quota_amount(name, self.status.used.get(name, 0))


def quota_resource(name: str) -> str:
    """The resource behind a quota's entry: cpu for requests.cpu."""
    return name.removeprefix("requests.").removeprefix("limits.")


def quota_amount(name: str, quantity: Quantity) -> int:
    return amount(quota_resource(name), quantity)


def in_one_unit(entry: str, *values: int) -> list[str]:
    """Amounts of a quota's entry that a reader is to compare: 6 and 6.5, not 6 and 6500m."""
    resource, largest = quota_resource(entry).rpartition("/")[2], max(values)
    if resource == CPU:
        return [f"{value / 1000:.10g}" if largest >= 1000 else f"{value}m" for value in values]
    if exact(resource, 2**20) != "1Mi" or largest < 2**20:
        return [str(value) for value in values]
    unit, size = ("Gi", 2**30) if largest >= 2**30 and all(v % 2**28 == 0 for v in values) else ("Mi", 2**20)
    return [f"{round(value / size, 2 if unit == 'Gi' else 0):.10g}{unit}" for value in values]
