"""What a pod reserves on its node."""

from collections.abc import Callable

from bot.model.containers import Container, ContainerStatus, Resources
from bot.model.pod import Pod, PodSpec, PodStatus
from bot.model.quantity import CPU, MEMORY, Amounts, amount, amounts

Version = tuple[int, int]
OLDEST: Version = (1, 29)
NEWEST: Version = (1, 37)  # the last whose rules we know; assumed if a dump does not show the version
RESIZE_COUNTS: Version = (1, 33)  # from here on, the scheduler accounts for in-place resizes
RESIZE_IS_ATOMIC: Version = (1, 37)  # and from here on, for those of all containers as one
SIDECAR_PORTS_COUNT: Version = (1, 34)  # from here on, it checks the host ports of sidecars
ASSUMED = {CPU: 100, MEMORY: 200 * 2**20}  # what scoring takes a container to ask for, if it does not say
_MAX_RECENT = 512
_recent: dict[int, tuple[tuple[Container, ...], Amounts]] = {}  # by the identity of the containers, which it holds


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def requests_of(pod: Pod, version: Version) -> Amounts:
    """The pod's effective requests, with init containers, sidecars, pod-level resources and overhead."""
    spec, status = pod.spec, pod.status
    if (status.container_statuses or status.init_container_statuses) and spec.node_name and version >= RESIZE_COUNTS:
        total = _largest_sum(pod) if version >= RESIZE_IS_ATOMIC else _sum_of_largest(pod)
    elif spec.init_containers or spec.resources or spec.overhead:
        total = _sum(spec, lambda container: amounts(container.resources.requests))
    else:
        return _sum_of_shared(spec.containers)
    if spec.resources:
        effective = _largest(pod, spec.resources, status)
        for resource in spec.resources.requests:
            if resource in (CPU, MEMORY) or resource.startswith("hugepages-"):
                total[resource] = effective.get(resource, 0)
    if spec.overhead:
        _add(total, amounts(spec.overhead))
    return total


def _sum_of_shared(containers: tuple[Container, ...]) -> Amounts:
    """This runs for every pod in the cluster. Replicas come in runs and share their containers, so sums are kept."""
    if known := _recent.get(id(containers)):
        return known[1]
    total: dict[str, int] = {}
    for container in containers:
        for resource, quantity in container.resources.requests.items():
            total[resource] = total.get(resource, 0) + amount(resource, quantity)
    if len(_recent) >= _MAX_RECENT:
        _recent.clear()
    _recent[id(containers)] = containers, total
    return total


def assumed_requests(spec: PodSpec) -> tuple[int, int] | None:
    """The CPU and memory that scoring counts on top of the pod's requests. None if each container states both."""
    for container in spec.containers + spec.init_containers:
        requests = container.resources.requests
        if CPU not in requests or MEMORY not in requests:
            return _assumed(spec, CPU), _assumed(spec, MEMORY)
    return None


def _assumed(spec: PodSpec, resource: str) -> int:
    if spec.resources and resource in spec.resources.requests:
        return 0
    if not spec.init_containers:
        return ASSUMED[resource] * sum([resource not in each.resources.requests for each in spec.containers])

    def total(default: int) -> int:
        running = peak = 0
        for number, container in enumerate(spec.init_containers + spec.containers):
            asked = container.request_of(resource) if resource in container.resources.requests else default
            peak = max(peak, running + asked)
            if container.restarts_always or number >= len(spec.init_containers):
                running += asked
        return peak

    return total(ASSUMED[resource]) - total(0)


def same_reservation(old: Pod, new: Pod) -> bool:
    """A quick test that two versions of a pod reserve the same resources. False if in doubt.

    Both must be Running with the same spec, and neither may be resizing.
    """
    for pod in (old, new):
        status = pod.status
        if status.phase != "Running" or status.container_statuses or status.init_container_statuses or status.resources:
            return False
    return old.spec is new.spec or old.spec == new.spec


def _sum(spec: PodSpec, asked_by: Callable[[Container], Amounts]) -> dict[str, int]:
    """Containers and sidecars run together. Any other init container runs beside the sidecars before it."""
    total: dict[str, int] = {}
    peak: dict[str, int] = {}
    for container in spec.init_containers:
        running = total if container.restarts_always else dict(total)
        _add(running, asked_by(container))
        _raise_to(peak, running)
    for container in spec.containers:
        _add(total, asked_by(container))
    _raise_to(total, peak)
    return total


def _sum_of_largest(pod: Pod) -> dict[str, int]:
    statuses = {status.name: status for status in pod.status.container_statuses}
    sidecars = {container.name for container in pod.spec.init_containers if container.restarts_always}
    statuses |= {status.name: status for status in pod.status.init_container_statuses if status.name in sidecars}
    return _sum(pod.spec, lambda container: _largest(pod, container.resources, statuses.get(container.name)))


def _largest(pod: Pod, written: Resources, status: ContainerStatus | PodStatus | None) -> dict[str, int]:
    """During a resize, the largest of what is asked, allocated and in force. A refused resize asks for nothing."""
    if not (status and status.resources):
        return amounts(written.requests)
    asked = {} if _resize_is_infeasible(pod) else amounts(written.requests)
    _raise_to(asked, amounts(status.resources.requests))
    _raise_to(asked, amounts(status.allocated_resources or {}))
    return asked


def _largest_sum(pod: Pod) -> dict[str, int]:
    """The containers are resized together, so moving CPU from one to another takes no more room."""
    statuses = {status.name: status for status in pod.status.container_statuses + pod.status.init_container_statuses}
    infeasible = _resize_is_infeasible(pod)

    def asked(container: Container) -> Amounts:
        return {} if infeasible else amounts(container.resources.requests)

    def allocated(container: Container) -> Amounts:
        status = statuses.get(container.name)
        return amounts(status.allocated_resources) if status and status.allocated_resources else asked(container)

    def in_force(container: Container) -> Amounts:
        resources = status.resources if (status := statuses.get(container.name)) else None
        return amounts(resources.requests) if resources and resources.requests else allocated(container)

    total: dict[str, int] = {}
    for view in (asked, allocated, in_force):
        _raise_to(total, _sum(pod.spec, view))
    return total


def _resize_is_infeasible(pod: Pod) -> bool:
    resize = pod.status.condition("PodResizePending")
    return resize is not None and resize.reason == "Infeasible"


def _add(total: dict[str, int], more: Amounts) -> None:
    for resource, value in more.items():
        total[resource] = total.get(resource, 0) + value


def _raise_to(total: dict[str, int], floor: Amounts) -> None:
    for resource, value in floor.items():
        total[resource] = max(total.get(resource, 0), value)
