"""ResourceQuotas: which pods each covers, and what is left of it as pods come and go."""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from bot.model.kinds import Kind
from bot.model.namespaces import Quota, QuotaScope, quota_amount, quota_resource
from bot.model.pod import Pod, PodSpec
from bot.model.quantity import CPU, MEMORY, PODS, amount, exact
from bot.model.requests import Version, requests_of
from bot.model.selectors import Requirement
from bot.model.storage import Pvc
from bot.signals.admission import AdmissionCheck, Rejection
from bot.simulation.limit_ranges import limits_of
from bot.simulation.state import ClusterState

# A quota that limits one of these refuses a pod unless every container states it.
_MUST_BE_STATED = {
    **{entry: ("requests", quota_resource(entry)) for entry in (CPU, MEMORY, "requests.cpu", "requests.memory")},
    **{entry: ("limits", quota_resource(entry)) for entry in ("limits.cpu", "limits.memory")},
}


def covers_pod(quota: Quota, pod: Pod) -> bool:
    return all(_in_scope(scope, pod.spec) for scope in quota.scopes)


def _in_scope(scope: QuotaScope, spec: PodSpec) -> bool:
    match scope.scope_name:
        case "Terminating" | "NotTerminating":
            return (spec.active_deadline_seconds is not None) == (scope.scope_name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return _is_best_effort(spec) == (scope.scope_name == "BestEffort")
        case "PriorityClass":
            name = spec.priority_class_name
            return Requirement("class", scope.operator, scope.values).matches({"class": name} if name else {})
        case "CrossNamespacePodAffinity":
            terms = spec.required_affinity + spec.required_anti_affinity
            return any(term.namespaces or term.namespace_selector is not None for term in terms)
    return scope.scope_name != "VolumeAttributesClass"  # that one is for PVCs; an unknown one may cover any pod


def _is_best_effort(spec: PodSpec) -> bool:
    stated = [container.resources for container in spec.all_containers] + ([spec.resources] if spec.resources else [])
    return not any(
        amount(r, each.get(r, 0)) for one in stated for each in (one.requests, one.limits) for r in (CPU, MEMORY)
    )


def quota_cost(pod: Pod, version: Version) -> dict[str, int]:
    """What the pod counts for under each entry that a quota may have."""
    asked = requests_of(pod, version)
    cost = {PODS: 1, "count/pods": 1} | {resource: value for resource, value in asked.items() if "/" not in resource}
    cost |= {f"requests.{resource}": value for resource, value in asked.items()}
    return cost | {f"limits.{resource}": value for resource, value in limits_of(pod).items()}


def claim_cost(pvc: Pvc) -> dict[str, int]:
    of_class = f"{pvc.class_name}.storageclass.storage.k8s.io/"
    cost = {f"{prefix}persistentvolumeclaims": 1 for prefix in ("", "count/", of_class)}
    return cost | {f"{prefix}requests.storage": pvc.size for prefix in ("", of_class)}


def with_used(quota: Quota, used: Mapping[str, int]) -> Quota:
    figures = {entry: exact(quota_resource(entry), value) for entry, value in used.items()}
    return replace(quota, status=replace(quota.status, used={**quota.status.used, **figures}))


class QuotaLedger:
    """The change in each quota's usage since the run began."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._added: Counter[tuple[str, str, str]] = Counter()  # by namespace, quota and entry; "" is any quota
        self._refused_daemons: dict[tuple[str, str], list[Pod]] = {}  # by namespace and DaemonSet

    def rejection(self, pod: Pod) -> Rejection | None:
        state = self._state
        if Kind.QUOTA not in state.base.gaps and not state.base.objects_in(Quota, pod.namespace):
            return None
        cost = quota_cost(pod, state.base.site.version)
        # Up to the usage that there was before, no quota can object.
        if Kind.QUOTA in state.base.gaps and any(self._added[pod.namespace, "", e] + n > 0 for e, n in cost.items()):
            state.consulted.add(Kind.QUOTA)
        state.consult_if_read(Kind.QUOTA)
        for quota in self._covering(pod):
            stated = (_MUST_BE_STATED[entry] for entry in quota.status.hard.keys() & _MUST_BE_STATED.keys())
            if not pod.spec.resources and any(
                r not in getattr(c.resources, part) for part, r in stated for c in pod.spec.all_containers
            ):
                return Rejection(AdmissionCheck.QUOTA_NEEDS_REQUESTS, "", quota.name)
            used = self._used(quota)
            hard = {entry: quota_amount(entry, quota.status.hard[entry]) for entry in used}
            if over := [entry for entry in used if cost.get(entry) and used[entry] + cost[entry] > hard[entry]]:
                asked, taken, most = ({e: exact(quota_resource(e), of[e]) for e in over} for of in (cost, used, hard))
                return Rejection(AdmissionCheck.QUOTA, "", quota.name, asked, taken, most)
        return None

    def add_daemon(self, pod: Pod) -> None:
        """A DaemonSet makes this pod for a new node, as soon as the quotas let it."""
        if self._state.base.objects_in(Quota, pod.namespace):
            self._refused_daemons.setdefault((pod.namespace, pod.name), []).append(pod)
            self.admit_daemons()

    def admit_daemons(self) -> None:
        for pods in self._refused_daemons.values():
            while pods and not self.rejection(pods[-1]):
                self.record(pods.pop(), +1)

    def with_usage(self) -> list[Quota]:
        """The quotas whose usage has changed, as their controller would have updated them."""
        changed = dict.fromkeys((namespace, name) for namespace, name, _ in self._added if name)
        quotas = filter(None, (self._state.get(Quota, *key) for key in changed))
        return [with_used(quota, self._used(quota)) for quota in quotas]

    def _used(self, quota: Quota) -> dict[str, int]:
        used, key = quota.status.used, (quota.namespace, quota.name)
        return {e: quota_amount(e, used.get(e, 0)) + self._added[*key, e] for e in quota.status.hard}

    def record(self, pod: Pod, step: int) -> None:
        """A pod was created (+1) or deleted (-1)."""
        base = self._state.base
        if not ((unread := Kind.QUOTA in base.gaps) or base.objects_in(Quota, pod.metadata.namespace)):
            return
        if names := [quota.name for quota in self._covering(pod)] + ([""] if unread else []):
            for entry, value in quota_cost(pod, base.site.version).items():
                for name in names:
                    self._added[pod.namespace, name, entry] += step * value

    def _covering(self, pod: Pod) -> list[Quota]:
        names = self._state.base.objects_in(Quota, pod.namespace)
        self._state.budget.spend(4 * len(names))
        quotas = (self._state.get(Quota, pod.namespace, name) for name in names)  # a change may have raised one
        return [quota for quota in quotas if quota and covers_pod(quota, pod)]
