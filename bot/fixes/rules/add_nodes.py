"""How many more nodes would do, and in which pool and zone."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.new_nodes import a_new_node_helps, node_templates
from bot.diagnosis.selector_typos import requirements
from bot.fixes.describe import Places
from bot.fixes.rules.resize import Growth, resize
from bot.inventory.clouds import pool_of
from bot.inventory.nodes import has_temporary_taint
from bot.inventory.outages import down_zones
from bot.model.cause import Cause
from bot.model.change import Fix, FixKind, NewNodes
from bot.model.kinds import Ref
from bot.model.node import ZONE
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.words import count
from bot.scheduling.devices.demand import uses_devices
from bot.simulation.node_template import NodeTemplate
from bot.simulation.run import replicas_now
from bot.simulation.scale_up import ScaleUp, competing_workloads, plan_scale_up

BUDGET = 140_000
NEEDS_DRIVER = "That holds once the device driver on each new node has published the same devices."
_CUT_SHORT = "The count stopped there, as the case is too large; the rest need more."


def propose(case: Case) -> Fix | None:
    if not (templates := templates_for(case)):
        return None
    snapshot, priority = case.snapshot, case.pod.spec.priority
    competing = competing_workloads({case.workload}, templates, priority, snapshot)
    plan = plan_scale_up(
        {case.workload, *(competing or ())}, templates, priority, snapshot, BUDGET, alone=competing is None
    )
    short = replicas_now(case.workload, snapshot).short
    placed = short - plan.short.get(case.workload, short)
    if not plan.nodes or placed <= 0:
        return None
    fix = resize(case, growths(plan, [case.pod], snapshot), Places(placed, short))
    notes = (*notes_on(plan, competing), *([NEEDS_DRIVER] if uses_devices(case.pod, snapshot) else []), *fix.notes)
    if fix.kind is not FixKind.ADD_NODES or (models := copies(plan.nodes, snapshot)) is None:
        return replace(fix, notes=notes)
    return replace(fix, notes=notes, add_nodes=models, would_clear=placed if plan.proved else None)


def templates_for(case: Case) -> tuple[NodeTemplate, ...]:
    """The new nodes that could take its pods. None is in a zone that is down."""
    analysis, snapshot = case.analysis, case.snapshot
    if (
        not analysis
        or case.cause in (Cause.UNTOLERATED_TAINT, Cause.REQUEST_TOO_LARGE)
        or not a_new_node_helps(analysis)
    ):
        return ()
    down = down_zones(snapshot)
    return tuple(each for each in node_templates(analysis) if each.example(snapshot).labels.get(ZONE) not in down)


def growths(plan: ScaleUp, pods: Iterable[Pod], snapshot: Snapshot) -> list[Growth]:
    """One for each sort of new node, in the plan's order."""
    zones = {template: template.example(snapshot).labels.get(ZONE, "") for template in plan.nodes}
    by_zone, found = len(set(zones.values())) > 1 or any(map(_zone_matters, pods)), []
    for template, number in plan.nodes.items():
        like = snapshot.nodes[template.like]
        found.append(Growth(like, pool_of(like), zones[template] if by_zone else "", number))
    return found


def copies(nodes: Counter[NodeTemplate], snapshot: Snapshot) -> tuple[NewNodes, ...] | None:
    """None if a plain copy would not do. Empty for a zone with no node, as a new one there is like no existing one."""
    if any(has_temporary_taint(snapshot.nodes[each.like].node, snapshot) for each in nodes):
        return None
    return () if any(each.labels for each in nodes) else tuple(NewNodes(each.like, n) for each, n in nodes.items())


def notes_on(plan: ScaleUp, competing: Counter[Ref] | None) -> Iterator[str]:
    if competing is None:
        yield "Many other Pending pods would compete for these nodes, and need more of their own."
    elif competing:
        yield f"That includes room for {count(competing.total(), 'other Pending pod')} that would compete for it."
    if plan.preempts:
        yield "Until all have joined, the scheduler may evict running pods of lower priority."
    if not plan.at_rest:
        yield _CUT_SHORT


def _zone_matters(pod: Pod) -> bool:
    spec = pod.spec
    keys = [term.topology_key for term in spec.required_affinity + spec.required_anti_affinity]
    keys += [spread.topology_key for spread in spec.hard_spreads]
    keys += [rule.key for rule in requirements(spec)]
    return bool(pod.pvc_names) or any("zone" in key for key in keys)
