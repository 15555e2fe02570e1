"""What the API server would make of a template."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.model.containers import Container, Resources
from bot.model.kinds import Kind
from bot.model.meta import Labels, Meta
from bot.model.namespaces import Limit
from bot.model.placement import Affinity, PodAffinity, PodAffinityTerm
from bot.model.pod import Pod, PodSpec
from bot.model.pod_classes import CLUSTER_CRITICAL, NODE_CRITICAL, SYSTEM_PRIORITY, PriorityClass, RuntimeClass
from bot.model.quantity import Quantities, amounts
from bot.model.selectors import Requirement
from bot.model.snapshot import Snapshot
from bot.simulation.limit_ranges import limits_in, with_defaults

Containers = tuple[Container, ...]
_NO_TERMS = PodAffinity()
_SYSTEM_CLASSES = {
    name: PriorityClass(Meta(name), value)
    for name, value in ((CLUSTER_CRITICAL, SYSTEM_PRIORITY), (NODE_CRITICAL, SYSTEM_PRIORITY + 1000))
}


class Precedent(Struct, frozen=True):
    """A real pod and the spec that it was made from. The difference is what admission did to it."""

    pod: Pod
    written: PodSpec


def admitted(
    written: PodSpec, labels: Labels, namespace: str, snapshot: Snapshot, like: Precedent | None = None
) -> PodSpec:
    """We cannot run webhooks, so whatever admission did to a real pod of the workload is done to the new one too.

    That pod also shows the priority and overhead that the template's PriorityClass and RuntimeClass give.
    """
    limits = list(limits_in(namespace, snapshot))
    spec = replace(
        _with_classes(written, snapshot),
        containers=tuple(_defaulted(container, limits, written) for container in written.containers),
        init_containers=tuple(_defaulted(container, limits, written) for container in written.init_containers),
        affinity=_keyed(written.affinity, labels),
    )
    if like is None:
        return spec
    real, before = like.pod.spec, like.written

    def added(field: str) -> tuple[object, ...]:
        return (*getattr(spec, field), *(x for x in getattr(real, field) if x not in getattr(before, field)))

    def mutated(own: Containers, theirs: Containers) -> Containers:
        if own == theirs:
            return theirs
        if Kind.LIMIT_RANGE in snapshot.gaps:
            own = tuple(_with_shown_defaults(container, like) for container in own)
        return _mutated(own, theirs, like, limits)

    same_priority = written.priority_class_name == before.priority_class_name
    added_spreads = () if before.topology_spread_constraints else real.topology_spread_constraints
    return replace(
        spec,
        containers=mutated(spec.containers, real.containers),
        init_containers=mutated(spec.init_containers, real.init_containers),
        tolerations=added("tolerations"),
        scheduling_gates=added("scheduling_gates"),
        node_selector=spec.node_selector | dict(real.node_selector.items() - before.node_selector.items()),
        scheduling_group=written.scheduling_group or real.scheduling_group,
        workload_ref=written.workload_ref or real.workload_ref,
        affinity=_with_added_rules(spec.affinity, real.affinity, before.affinity),
        topology_spread_constraints=written.topology_spread_constraints or added_spreads,
        scheduler_name=real.scheduler_name if real.scheduler_name != before.scheduler_name else written.scheduler_name,
        resources=real.resources if real.resources != before.resources else written.resources,
        overhead=real.overhead if written.runtime_class_name == before.runtime_class_name else spec.overhead,
        priority=real.priority if same_priority else spec.priority,
        priority_class_name=real.priority_class_name if same_priority else spec.priority_class_name,
        preemption_policy=real.preemption_policy if same_priority else spec.preemption_policy,
    )


def has_known_classes(spec: PodSpec, snapshot: Snapshot) -> bool:
    """Whether the snapshot shows what the PriorityClass and the RuntimeClass that it names do to a pod."""
    name, runtime = spec.priority_class_name, spec.runtime_class_name
    priority_known = not name or _priority_class(name, snapshot) or lacks_priority_class(spec, snapshot)
    return bool(priority_known and (not runtime or snapshot.get(RuntimeClass, "", runtime)))


def lacks_priority_class(spec: PodSpec, snapshot: Snapshot) -> bool:
    """Every cluster has the system's own classes, so a snapshot with none at all has not read them."""
    read = snapshot.sees(Kind.PRIORITY_CLASS) and snapshot.objects_in(PriorityClass)
    return bool(spec.priority_class_name and read and not _priority_class(spec.priority_class_name, snapshot))


def _priority_class(name: str, snapshot: Snapshot) -> PriorityClass | None:
    if name:
        return snapshot.get(PriorityClass, "", name) or _SYSTEM_CLASSES.get(name)
    defaults = (each for each in snapshot.every(PriorityClass) if each.global_default)
    return min(defaults, key=lambda each: each.value, default=None)


def _with_classes(spec: PodSpec, snapshot: Snapshot) -> PodSpec:
    if rank := _priority_class(spec.priority_class_name, snapshot):
        spec = replace(
            spec, priority=rank.value, priority_class_name=rank.name, preemption_policy=rank.preemption_policy
        )
    if runtime := snapshot.get(RuntimeClass, "", spec.runtime_class_name):
        spec = replace(
            spec,
            overhead=runtime.overhead.pod_fixed or None,
            node_selector=spec.node_selector | runtime.scheduling.node_selector,
            tolerations=spec.tolerations + runtime.scheduling.tolerations,
        )
    return spec


def overridden_requests(like: Precedent, limits: Sequence[Limit]) -> dict[str, Quantities]:
    """By container, the requests that something other than a LimitRange set. No edit of the template changes them."""
    found = {}
    for real in like.pod.spec.all_containers:
        if written := like.written.container_named(real.name):
            expected = amounts(with_defaults(written.resources, limits).requests)
            differing = (r for r in real.resources.requests if real.request_of(r) != expected.get(r))
            stated = written.resources.requests | written.resources.limits
            own = [r for r in differing if r in stated or not like.pod.defaulted_by_limit_range(real.name, r)]
            if own:
                found[real.name] = {resource: real.resources.requests[resource] for resource in own}
    return found


def _mutated(own: Containers, real: Containers, like: Precedent, limits: Sequence[Limit]) -> Containers:
    """With injected containers, and overridden requests and limits. An overridden request brings its limit."""
    overridden, real_limits = overridden_requests(like, limits), {c.name: c.resources.limits for c in real}

    def mutated(container: Container) -> Container:
        requests = overridden.get(container.name, {})
        forced = requests.keys() | _overridden_limits(container.name, like, limits)
        caps = {r: cap for r, cap in real_limits.get(container.name, {}).items() if r in forced}
        return replace(
            container, resources=Resources(container.resources.requests | requests, container.resources.limits | caps)
        )

    return (*(c for c in real if not like.written.container_named(c.name)), *map(mutated, own))


def _overridden_limits(name: str, like: Precedent, limits: Sequence[Limit]) -> set[str]:
    """The resources whose limit something other than a LimitRange set on this container."""
    real, written = like.pod.spec.container_named(name), like.written.container_named(name)
    if not (real and written):
        return set()
    expected = amounts(with_defaults(written.resources, limits).limits)
    differing = {r for r, cap in amounts(real.resources.limits).items() if cap != expected.get(r)}
    return differing & written.resources.limits.keys() if like.pod.metadata.annotations.limit_ranger else differing


def _with_shown_defaults(container: Container, like: Precedent) -> Container:
    """Where LimitRanges were not read, what the real pod has beyond its template stands for their defaults."""
    real, written = like.pod.spec.container_named(container.name), like.written.container_named(container.name)
    if not (real and written):
        return container
    stated, own = with_defaults(written.resources, ()), container.resources
    requests = {r: value for r, value in real.resources.requests.items() if r not in stated.requests}
    caps = {r: value for r, value in real.resources.limits.items() if r not in stated.limits}
    return replace(container, resources=Resources(requests | own.requests, caps | own.limits))


def _with_added_rules(own: Affinity, real: Affinity, before: Affinity) -> Affinity:
    """Two node affinities cannot be merged, so one that a webhook has changed is kept whole."""

    def terms(mine: PodAffinity, theirs: PodAffinity, written: PodAffinity) -> PodAffinity:
        # The API server itself rewrites a term that has label keys.
        plain = (term for term in theirs.required if not (term.match_label_keys or term.mismatch_label_keys))
        return replace(mine, required=(*mine.required, *(term for term in plain if term not in written.required)))

    return Affinity(
        own.node_affinity if real.node_affinity == before.node_affinity else real.node_affinity,
        terms(own.pod_affinity, real.pod_affinity, before.pod_affinity),
        terms(own.pod_anti_affinity, real.pod_anti_affinity, before.pod_anti_affinity),
    )


def _defaulted(container: Container, limits: Sequence[Limit], spec: PodSpec) -> Container:
    ports = container.ports
    if spec.host_network:
        ports = tuple(replace(port, host_port=port.host_port or port.container_port) for port in ports)
    return replace(container, resources=with_defaults(container.resources, limits), ports=ports)


def _keyed(affinity: Affinity, labels: Labels) -> Affinity:
    """With matchLabelKeys and mismatchLabelKeys folded into the selectors."""
    if affinity.pod_affinity == affinity.pod_anti_affinity == _NO_TERMS:
        return affinity

    def term(rule: PodAffinityTerm) -> PodAffinityTerm:
        keys = (("In", rule.match_label_keys), ("NotIn", rule.mismatch_label_keys))
        own = tuple(Requirement(key, op, (labels[key],)) for op, some in keys for key in some if key in labels)
        return replace(rule, label_selector=rule.label_selector and rule.label_selector.narrowed(own))

    def keyed(rules: PodAffinity) -> PodAffinity:
        preferred = tuple(replace(each, pod_affinity_term=term(each.pod_affinity_term)) for each in rules.preferred)
        return PodAffinity(tuple(map(term, rules.required)), preferred)

    return Affinity(affinity.node_affinity, keyed(affinity.pod_affinity), keyed(affinity.pod_anti_affinity))
