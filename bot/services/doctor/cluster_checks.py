"""Checks that a cluster answers, that the account has the permissions the config needs, and cannot read Secrets."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from bot.cluster.access import Access, access_to, allowed
from bot.cluster.api import Api
from bot.cluster.errors import ApiError, Unauthorized
from bot.cluster.leader_election import leader_leases
from bot.cluster.locks import lease_name
from bot.cluster.state import state_map_name
from bot.config import Config
from bot.model.autoscalers import STATUS_MAP
from bot.model.change import FixKind
from bot.model.kinds import DEVICE_KINDS, ON_DEMAND, QUEUE_KINDS, Kind
from bot.model.requests import NEWEST, OLDEST, Version, dotted
from bot.model.words import listed
from bot.render.button_value import TARGET_KINDS
from bot.services.doctor.findings import CheckResult, Grade

_RBAC_REMEDY = "Install the chart with this config, or add that to the role of the bot's account."
_KARPENTER = (Kind.NODE_POOL, Kind.NODE_CLAIM)
_OPTIONAL = {*_KARPENTER, Kind.AUTOSCALER_STATUS, Kind.POD_METRICS, Kind.HPA, Kind.DISRUPTION_BUDGET, *ON_DEMAND}
_WATCHED = [kind for kind in Kind if kind not in _OPTIONAL | QUEUE_KINDS | DEVICE_KINDS]
_VERBS = {FixKind.UNCORDON: "patch", FixKind.RECREATE_POD: "delete", FixKind.SET_REQUESTS: "patch"}


def check_cluster(api: Api, version: Version, name: str, config: Config) -> Iterator[CheckResult]:
    yield CheckResult(Grade.OK, f"{api.host} answers: Kubernetes {dotted(version)}.")
    yield from check_version(version)
    try:
        yield from _check_reads(api)
        if config.approvers_of(name) and config.fixes.enabled:
            yield _check_access(api, "record fixes as Events", [access_to("create", Kind.EVENT)])
            for fix in map(FixKind, config.fixes.enabled):
                yield _check_access(
                    api, f"apply the fix {fix}", [access_to(_VERBS[fix], kind) for kind in TARGET_KINDS[fix]]
                )
        yield _check_secrets(api)
    except ApiError as error:
        yield connection_failure(error)


def check_version(version: Version) -> Iterator[CheckResult]:
    if version > NEWEST:
        yield CheckResult(
            Grade.WARN,
            f"Kubernetes {dotted(version)} is newer than pendingbot, which knows the rules up to {dotted(NEWEST)}.",
            "Upgrade pendingbot. Until then, a card on which it and the scheduler differ says so, and verifies no fix.",
        )
    elif version < OLDEST:
        yield CheckResult(
            Grade.WARN,
            f"Kubernetes {dotted(version)} is older than {dotted(OLDEST)}, the first whose rules pendingbot knows.",
            "Compare each card with the scheduler's own message, which it quotes.",
        )


def check_home(api: Api, clusters: list[str], config: Config) -> Iterator[CheckResult]:
    """Checks access to the ConfigMaps and Leases of all `clusters`, which are kept in the cluster of `api`."""

    def write_access(resource: str, group: str, names: Iterable[str]) -> list[Access]:
        named = (Access(verb, resource, group, api.namespace, name) for name in names for verb in ("get", "update"))
        return [Access("create", resource, group, api.namespace), *named]

    states = map(state_map_name, clusters)
    leaders = leader_leases(clusters).values()
    locks = (lease_name(cluster) for cluster in clusters if config.approvers_of(cluster))
    try:
        yield _check_access(api, "keep its state", write_access("configmaps", "", states))
        yield _check_access(api, "hold its Leases", write_access("leases", "coordination.k8s.io", (*leaders, *locks)))
    except ApiError as error:
        yield connection_failure(error)


def connection_failure(error: ApiError) -> CheckResult:
    if isinstance(error, Unauthorized):
        return CheckResult(Grade.FAIL, str(error), "Check KUBECONFIG and clusters[].context, and log in again.")
    return CheckResult(
        Grade.FAIL, str(error), "Try `kubectl version` with the same context: mind the VPN and any proxy."
    )


def _check_reads(api: Api) -> Iterator[CheckResult]:
    yield _check_access(api, "read what a diagnosis needs", _read_access(_WATCHED))
    status = _read_access([Kind.AUTOSCALER_STATUS], STATUS_MAP.namespace, STATUS_MAP.name)
    extras = [*_read_access(_KARPENTER), *status, access_to("list", Kind.POD_METRICS)]
    yield _check_access(api, "read autoscalers and pod metrics", extras, Grade.WARN)
    yield _check_access(api, "read HorizontalPodAutoscalers", _read_access([Kind.HPA]), Grade.WARN)
    budgets = _read_access([Kind.DISRUPTION_BUDGET])
    yield _check_access(api, "read PodDisruptionBudgets, to find blocked drains and to forecast", budgets, Grade.WARN)
    queues = _read_access(sorted(QUEUE_KINDS))
    yield _check_access(api, "read Kueue's and Volcano's queues, to find held jobs", queues, Grade.WARN)
    yield _check_access(api, "read devices and their claims", _read_access(sorted(DEVICE_KINDS)), Grade.WARN)
    on_demand = [access_to("list", kind) for kind in sorted(ON_DEMAND)]
    yield _check_access(api, "list what a root cause or a forecast may need", on_demand, Grade.WARN)


def _read_access(kinds: Iterable[Kind], namespace: str = "", name: str = "") -> list[Access]:
    return [access_to(verb, kind, namespace, name) for kind in kinds for verb in ("get", "list", "watch")]


def _check_access(api: Api, purpose: str, required: list[Access], grade_if_missing: Grade = Grade.FAIL) -> CheckResult:
    missing = [access for access in required if not allowed(api, access)]
    if not missing:
        return CheckResult(Grade.OK, f"The account may {purpose}.")
    by_object = groupby(missing, key=lambda access: access.object)
    lacks = "; ".join(f"{listed(access.verb for access in group)} {name}" for name, group in by_object)
    return CheckResult(grade_if_missing, f"The account may not {purpose}. It lacks: {lacks}.", _RBAC_REMEDY)


def _check_secrets(api: Api) -> CheckResult:
    namespaces = dict.fromkeys(("", api.namespace, "kube-system"))
    reads = (Access(verb, "secrets", "", namespace) for namespace in namespaces for verb in ("get", "list", "watch"))
    if granted := next((access for access in reads if allowed(api, access)), None):
        return CheckResult(
            Grade.WARN,
            f"The account may {granted.verb} {granted.object}, which pendingbot never needs.",
            "In production, run it under the chart's own service account.",
        )
    return CheckResult(
        Grade.OK, f"The account may not read Secrets cluster-wide, nor in {listed([*namespaces][1:], 2, 'or')}."
    )
