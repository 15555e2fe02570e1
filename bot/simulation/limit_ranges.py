"""What a namespace's LimitRanges add to a pod, and whether they let it in."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bot.model.containers import Resources
from bot.model.namespaces import Limit, LimitRange
from bot.model.pod import Pod, PodSpec
from bot.model.quantity import CPU, Amounts, amount, amounts
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot


def limits_in(namespace: str, snapshot: Snapshot) -> Iterator[Limit]:
    return (limit for each in snapshot.objects_in(LimitRange, namespace).values() for limit in each.spec.limits or ())


def with_defaults(resources: Resources, limits: Iterable[Limit]) -> Resources:
    """A lone limit is copied to the request before any default applies."""
    caps = resources.limits
    requests = caps | resources.requests
    for limit in limits:
        if limit.type == "Container":
            requests, caps = limit.default_request | requests, limit.default | caps
    return Resources(requests, caps)


def note_on_defaults(written: PodSpec, limits: Sequence[Limit]) -> str:
    """The annotation in which LimitRanger says what requests it has set."""
    notes = []
    for container in written.all_containers if limits else ():
        stated = container.resources
        if added := with_defaults(stated, limits).requests.keys() - stated.requests.keys() - stated.limits.keys():
            notes.append(f"{', '.join(sorted(added))} request for container {container.name}")
    return f"LimitRanger plugin set: {'; '.join(notes)}" if notes else ""


def within_limits(pod: Pod, snapshot: Snapshot) -> bool:
    each = [(amounts(c.resources.requests), amounts(c.resources.limits)) for c in pod.spec.all_containers]
    if any(asked.get(resource, 0) > cap for asked, caps in each for resource, cap in caps.items()):
        return False
    if not (limits := list(limits_in(pod.namespace, snapshot))):
        return True
    by_type: dict[str, Sequence[tuple[Amounts, Amounts]]] = {
        "Container": each,
        "Pod": [(requests_of(pod, snapshot.site.version), dict(limits_of(pod)))],
    }
    return not any(_breaks(limit, asked, caps) for limit in limits for asked, caps in by_type.get(limit.type, []))


def limits_of(pod: Pod) -> Counter[str]:
    """The sum over its containers and sidecars, or an init container's with the sidecars before it, if that is more."""
    running, peak = Counter[str](), Counter[str]()
    for container in pod.spec.init_containers:
        with_it = running + Counter(amounts(container.resources.limits))
        running, peak = with_it if container.restarts_always else running, peak | with_it
    for container in pod.spec.containers:
        running.update(amounts(container.resources.limits))
    caps = running | peak
    for resource, cap in amounts(pod.spec.resources.limits if pod.spec.resources else {}).items():
        caps[resource] = cap
    return caps


def _breaks(limit: Limit, asked: Amounts, caps: Amounts) -> bool:
    if (limit.max.keys() | limit.max_limit_request_ratio.keys()) - caps.keys():
        return True  # both need a limit to be stated
    if any(asked.get(r, 0) < least for r, least in amounts(limit.min).items()):
        return True
    if any(max(asked.get(r, 0), caps.get(r, 0)) > most for r, most in amounts(limit.max).items()):
        return True
    # A ratio is no amount of its resource; read as CPU, it comes in thousandths.
    ratios = {r: amount(CPU, ratio) for r, ratio in limit.max_limit_request_ratio.items()}
    return any(caps.get(r, 0) * 1000 > asked.get(r, 0) * ratio for r, ratio in ratios.items())
