"""New requests for a pod's containers: from measured usage, or cut to a size."""

import sys
from bisect import bisect_left
from collections.abc import Iterable

from msgspec.structs import replace

from bot.model.containers import Container, Resources
from bot.model.pod import Pod, PodSpec
from bot.model.pod_metrics import PodMetrics
from bot.model.quantity import CPU, MEMORY, amount, exact, rounded_up
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot
from bot.model.words import listed
from bot.model.workloads import Workload
from bot.simulation.json_patch import PatchOperation, operation

Sizes = dict[tuple[str, str], int]  # by container and resource
# The resources that can be cut, and by what grain.
STEP = {CPU: 10, MEMORY: 16 * 2**20, "ephemeral-storage": 64 * 2**20}
HEADROOM_PERCENT = 130


def peak_usage(pods: Iterable[Pod], snapshot: Snapshot) -> Sizes:
    peaks: Sizes = {}
    for pod in pods:
        metrics = snapshot.get(PodMetrics, pod.namespace, pod.name)
        if not (metrics and metrics.containers):
            continue
        for container in metrics.containers:
            for resource, used in container.usage.items():
                key = container.name, resource
                peaks[key] = max(peaks.get(key, 0), amount(resource, used))
    return peaks


def from_usage(pod: Pod, written: PodSpec, resources: Iterable[str], usage: Sizes) -> Sizes:
    sizes: Sizes = {}
    for resource in resources:
        for container in own_containers(pod, written):
            if (used := usage.get((container.name, resource))) is not None:
                with_headroom = rounded_up(used * HEADROOM_PERCENT, 100) // 100
                size = rounded_up(max(1, with_headroom), STEP[resource])
                if size < container.request_of(resource):
                    sizes[container.name, resource] = size
    return sizes


def cut_to(pod: Pod, written: PodSpec, resource: str, target: int, snapshot: Snapshot) -> Sizes:
    """Caps the largest containers first, until the pod asks for no more than `target`. Empty if that cannot be."""
    own = {container.name: container.request_of(resource) for container in own_containers(pod, written)}

    def capped(cap: int) -> Sizes:
        return {(name, resource): cap for name, asked in own.items() if asked > cap}

    def is_too_large(cap: int) -> bool:
        return requests_of(_resized(pod, capped(cap)), snapshot.site.version).get(resource, 0) > target

    step = STEP[resource] * (10 if resource == CPU and target >= 2000 else 1)
    most = min(max(own.values(), default=0), sys.maxsize)  # a quantity can exceed what a range can index
    caps = range(step, most + 1, step)
    fitting = bisect_left(caps, True, key=is_too_large)
    return capped(caps[fitting - 1]) if fitting else {}


def operations(written: PodSpec, sizes: Sizes) -> list[PatchOperation]:
    steps = []
    for field, containers in (("containers", written.containers), ("initContainers", written.init_containers)):
        for index, container in enumerate(containers):
            if changed := _changed(container, sizes):
                requests = container.resources.requests | changed
                steps.append(operation("test", field, index, "name", value=container.name))
                steps.append(operation("add", field, index, "resources", "requests", value=requests))
    return steps


def shorthand(owner: Workload, sizes: Sizes) -> tuple[str, ...]:
    """Only for one plain container: two commands would make two rollouts, and older kubectls skip init containers."""
    touched = [c for c in owner.spec.template.spec.all_containers if _changed(c, sizes)]
    if len(touched) != 1 or touched[0] not in owner.spec.template.spec.containers:
        return ()
    requests = ",".join(f"{resource}={value}" for resource, value in _changed(touched[0], sizes).items())
    target = owner.ref.kubectl_name
    return ("set", "resources", target, "-n", owner.namespace, "-c", touched[0].name, f"--requests={requests}")


def in_words(sizes: Sizes) -> str:
    return listed(f"{resource}={exact(resource, value)} for {name}" for (name, resource), value in sizes.items())


def own_containers(pod: Pod, written: PodSpec) -> list[Container]:
    """Not those that admission has injected."""
    names = {container.name for container in written.all_containers}
    return [container for container in pod.spec.all_containers if container.name in names]


def _changed(container: Container, sizes: Sizes) -> dict[str, str]:
    return {resource: exact(resource, value) for (name, resource), value in sizes.items() if name == container.name}


def _resized(pod: Pod, sizes: Sizes) -> Pod:
    def resize(container: Container) -> Container:
        return replace(container, resources=Resources({**container.resources.requests, **_changed(container, sizes)}))

    containers, inits = tuple(map(resize, pod.spec.containers)), tuple(map(resize, pod.spec.init_containers))
    return replace(pod, spec=replace(pod.spec, containers=containers, init_containers=inits, node_name=""))
