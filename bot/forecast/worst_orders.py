"""Orders of events that chance seldom picks: the pods that are hardest to place come after all others."""

from collections import Counter
from collections.abc import Collection

from bot.forecast.scenario import Scenario
from bot.model.kinds import Ref
from bot.model.pod import Pod
from bot.model.requests import requests_of

MAX_ALONE = 8
Last = frozenset[Ref]  # the workloads that move last in one order


def worst_orders(scenario: Scenario, at_risk: Collection[Ref]) -> list[Last]:
    """First all the large or choosy workloads together, and then the hardest one by one."""
    examples = {ref: pods[0] for ref, pods in scenario.moving.items() if pods}
    examples |= {each.owner.ref: Pod(each.owner.metadata, each.owner.spec.template.spec) for each in scenario.updates}
    examples |= {pod.ref: pod for pod in scenario.bare_pods}
    if len(examples) < 2:
        return []
    snapshot, capacity = scenario.snapshot, Counter[str]()
    for node in snapshot.nodes.values():
        capacity.update(node.allocatable)

    def size(pod: Pod) -> float:
        asked = requests_of(pod, snapshot.site.version).items()
        return max((value / capacity[resource] for resource, value in asked if capacity[resource]), default=0)

    ranked = sorted(
        ((_is_choosy(pod), size(pod), ref) for ref, pod in examples.items() if ref in at_risk), reverse=True
    )
    largest = max((own for _, own, _ in ranked), default=0)
    together = frozenset(ref for choosy, own, ref in ranked if choosy or own > largest / 2)
    alone = (frozenset([ref]) for _, _, ref in ranked[:MAX_ALONE])
    return [last for last in dict.fromkeys((together, *alone)) if 0 < len(last) < len(examples)]


def _is_choosy(pod: Pod) -> bool:
    spec = pod.spec
    rules = spec.node_selector, spec.node_terms, spec.required_affinity, spec.required_anti_affinity, spec.hard_spreads
    return any(rules) or bool(pod.pvc_names or spec.host_ports(sidecars=True))
