"""Which container asks for how much, and where that number came from."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from bot.diagnosis.analysis import NodeAnalysis
from bot.inventory.owners import owner_of, revision_before, template_of, workload_of
from bot.model.containers import Container
from bot.model.evidence import Evidence
from bot.model.namespaces import LimitRange
from bot.model.pod import Pod
from bot.model.quantity import CPU, amount, rounded, with_unit
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot
from bot.model.words import listed

_MIN_SUSPECT_CPUS = 50  # a request of this many whole CPUs or more was probably meant in millicores
_USUAL_NODE = 96_000  # millicores; so with no node in sight, only a request of over 192 CPUs is taken for a typo


class Total(Struct, frozen=True):
    """A pod's request of one resource, broken down into `parts` unless it comes from the pod's only container."""

    resource: str
    amount: int
    parts: tuple[tuple[str, int], ...] = ()

    def __str__(self) -> str:
        if not self.parts:
            return with_unit(self.resource, self.amount)
        shown = [f"{name} {rounded(self.resource, value)}" for name, value in self.parts]
        detail = self.parts[0][0] if len(shown) == 1 else " + ".join([*shown[:4], "more"] if len(shown) > 4 else shown)
        return f"{with_unit(self.resource, self.amount)} ({detail})"


class PodRequests(Evidence, frozen=True):
    totals: tuple[Total, ...]

    def describe(self) -> str:
        return f"Each pod asks for {listed(self.totals)}."


class Origin(Evidence, frozen=True):
    """Where a container's request came from."""

    container: str
    resource: str
    amount: int


class MissingMilliSuffix(Origin, frozen=True):
    def describe(self) -> str:
        cpus = self.amount // 1000
        return f"Container {self.container} asks for {cpus} whole CPUs; {cpus}m was probably meant."


class FromLimitRange(Origin, frozen=True):
    limit_ranges: tuple[str, ...]

    def describe(self) -> str:
        source = f"LimitRange {listed(self.limit_ranges)}" if self.limit_ranges else "a LimitRange"
        return (
            f"Container {self.container} sets no request, so {source} gave it {with_unit(self.resource, self.amount)}."
        )


class FromLimit(Origin, frozen=True):
    def describe(self) -> str:
        limit = with_unit(self.resource, self.amount)
        return f"Container {self.container} sets only a limit, {limit}, which is copied to the request."


class Injected(Origin, frozen=True):
    def describe(self) -> str:
        return f"Container {self.container} is not in the template; something injects it."


class ChangedAtAdmission(Origin, frozen=True):
    in_template: int

    def describe(self) -> str:
        return f"The template asks for {with_unit(self.resource, self.in_template)}; admission changed that."


class RaisedByRollout(Origin, frozen=True):
    before: int
    revision: int

    def describe(self) -> str:
        return f"The last rollout raised it from {rounded(self.resource, self.before)} (revision {self.revision})."


def lacks_milli_suffix(container: Container, largest_node: int) -> bool:
    """Whether a request such as 500 was meant as 500m."""
    asked = container.request_of(CPU)
    return asked % 1000 == 0 and asked >= _MIN_SUSPECT_CPUS * 1000 and asked // 1000 <= largest_node < asked // 2


def scarce_requests(analysis: NodeAnalysis) -> PodRequests:
    return PodRequests(tuple(_total(analysis.pod, resource, analysis.asked[resource]) for resource in analysis.scarce))


def requests_alone(pod: Pod, resources: Sequence[str], snapshot: Snapshot) -> Iterator[Evidence]:
    """What can be said of these requests with no node to compare them with. The chain tells of a rollout."""
    asked = requests_of(pod, snapshot.site.version)
    if totals := tuple(_total(pod, resource, asked[resource]) for resource in resources if asked.get(resource)):
        yield PodRequests(totals)
        found = origins(pod, totals[0].resource, _USUAL_NODE, snapshot)
        yield from (origin for origin in found if not isinstance(origin, RaisedByRollout))


def _total(pod: Pod, resource: str, total: int) -> Total:
    spec = pod.spec
    overhead = amount(resource, (spec.overhead or {}).get(resource, 0))
    long_running = [(c.name, c.request_of(resource)) for c in spec.containers]
    long_running += [(f"sidecar {c.name}", c.request_of(resource)) for c in spec.init_containers if c.restarts_always]
    parts = [part for part in long_running if part[1]]
    if spec.resources and resource in spec.resources.requests:
        parts = [("the pod-level request", total - overhead)]
    elif sum(value for _, value in parts) < total - overhead:
        peak = max((c for c in spec.init_containers if not c.restarts_always), key=lambda c: c.request_of(resource))
        sidecars = total - overhead - peak.request_of(resource)
        parts = [(f"init container {peak.name}", peak.request_of(resource)), ("sidecars", sidecars)]
    elif len(spec.all_containers) == 1 and not overhead:
        parts = []
    return Total(resource, total, tuple(part for part in (*parts, ("runtime overhead", overhead)) if part[1]))


def origins(pod: Pod, resource: str, largest_node: int, snapshot: Snapshot) -> Iterator[Origin]:
    """Where the request came from, for the container that requests the most of the resource."""
    if not pod.spec.all_containers:
        return
    container = max(pod.spec.all_containers, key=lambda c: c.request_of(resource))
    name, asked = container.name, container.request_of(resource)
    owner = owner_of(workload_of(pod, snapshot), snapshot)
    in_template = template_of(pod, owner, snapshot).spec.container_named(name) if owner else None
    if not asked or "/" in resource:  # an extended resource's request always equals its limit
        return
    about = name, resource, asked
    if resource == CPU and lacks_milli_suffix(container, largest_node):
        yield MissingMilliSuffix(*about)
    if pod.defaulted_by_limit_range(name, resource):
        yield FromLimitRange(*about, tuple(sorted(snapshot.objects_in(LimitRange, pod.namespace))))
    elif in_template and resource not in in_template.resources.requests and resource in in_template.resources.limits:
        yield FromLimit(*about)
    elif owner and not in_template:
        yield Injected(*about)
    elif in_template and in_template.request_of(resource) != asked:
        yield ChangedAtAdmission(*about, in_template.request_of(resource))
    before = revision_before(pod, owner, snapshot) if owner else None
    earlier = before.template.spec.container_named(name) if before else None
    if before and earlier and 0 < earlier.request_of(resource) < asked:
        yield RaisedByRollout(*about, earlier.request_of(resource), before.number)
