"""Whether a case is an autoscaler's business, and which NodePools could take its pod."""

from datetime import timedelta

from bot.diagnosis.case import Case
from bot.inventory.pool_requirements import refused_rule
from bot.inventory.pools import blocking_reason
from bot.model.autoscalers import NodePool
from bot.model.cause import Cause, Outlook
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.placement import Taint
from bot.model.selectors import Requirement
from bot.scheduling.pvcs import pvcs_of
from bot.signals.matching import Component

MORE_NODES = frozenset({FixKind.ADD_NODES, FixKind.RAISE_LIMIT})
# These change a workload that is not at fault, and hide an autoscaler that is.
STOPGAPS = frozenset({FixKind.SET_REQUESTS, FixKind.SHRINK_NEIGHBOUR, FixKind.FEWER_REPLICAS, FixKind.DROP_SELECTOR})
_FIRST_ANSWER = timedelta(minutes=2)
# A node of another sort would lift these, though a copy of an existing one would not.
_BY_ANOTHER_NODE = (Cause.NODE_AFFINITY, Cause.REQUEST_TOO_LARGE, Cause.UNTOLERATED_TAINT, Cause.VOLUME_ZONE)


def wants_a_node(case: Case) -> bool:
    if not case.pods or case.pod.spec.node_name or case.workload.known is Kind.DAEMON_SET:
        return False
    if case.classification.autoscaler or case.outlook is Outlook.NEEDS_ROOM:
        return True
    return case.cause in _BY_ANOTHER_NODE and case.outlook is not Outlook.CLEARING


def has_waited(case: Case) -> bool:
    """Whether a working autoscaler would have answered by now."""
    return any(case.snapshot.age_of(pod) > _FIRST_ANSWER for pod in case.pods)


def reported_by(case: Case, source: Component) -> bool:
    report = case.classification.autoscaler
    return report is not None and report.event.source is source


def exclusion(pool: NodePool, case: Case) -> Taint | Requirement | None:
    """Why no node of the pool can take the pod. The zones of its volumes count as its own requirements."""
    if reason := blocking_reason(pool, case.pod):
        return reason
    for _, volume in pvcs_of(case.pod, case.snapshot).bound if case.pod.pvc_names else ():
        zones = ([rule for rule in term.match_expressions if rule.key.endswith("/zone")] for term in volume.node_terms)
        if (refused := [refused_rule(pool, rules) for rules in zones]) and all(refused):
            return refused[0]
    return None


def suitable_pools(case: Case) -> list[NodePool]:
    return sorted((pool for pool in case.snapshot.every(NodePool) if not exclusion(pool, case)), key=lambda p: p.name)
