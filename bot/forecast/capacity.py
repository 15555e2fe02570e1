"""How many replicas of a workload the cluster has room for, with no new node and no preemption."""

from msgspec.structs import replace

from bot.forecast.proofs.room import is_covered
from bot.forecast.scenario import Scenario
from bot.inventory.owners import owner_of
from bot.model.namespaces import Quota
from bot.scheduling.devices.demand import requests_of_any_node
from bot.scheduling.replay import Checks
from bot.simulation.budget import Budget
from bot.simulation.changes import EditWorkload
from bot.simulation.cluster import Cluster
from bot.simulation.controllers.base import WorkloadController
from bot.simulation.device_claims import unmodelled_devices
from bot.simulation.json_patch import operation
from bot.simulation.policy import scored
from bot.simulation.quotas import covers_pod, quota_cost
from bot.simulation.run import run

BUDGET = 150_000
_MAX_SIMULATED = 1_500  # pods


def replicas_that_fit(scenario: Scenario) -> int | None:
    """None if it would take too long to find out."""
    snapshot, workload = scenario.snapshot, scenario.updates[0].owner.ref
    policy, version = replace(scored(0), preempts=False), snapshot.site.version
    controller, owner = Cluster(snapshot, policy, Budget(2**62)).controller(workload), owner_of(workload, snapshot)
    if not (owner and isinstance(controller, WorkloadController)):
        return None
    pod, now = controller.successor(None), controller.replicas()
    if unmodelled_devices(pod, snapshot):
        return None
    asked, spec, placed = requests_of_any_node(pod, snapshot), pod.spec, now.wanted - now.short
    if is_covered(pod, snapshot) and not (
        spec.hard_spreads or spec.required_anti_affinity or spec.volumes or now.short
    ):
        room = sum(node.room_for(asked) for node in filter(Checks(pod, snapshot).passes, snapshot.nodes.values()))
        quotas = (each for each in snapshot.objects_in(Quota, pod.namespace).values() if covers_pod(each, pod))
        left = ((quota.left(entry), cost) for quota in quotas for entry, cost in quota_cost(pod, version).items())
        limits = [max(free, 0) // cost for free, cost in left if cost and free is not None]
        return placed + (0 if controller.rejection(pod) else min([room, *limits]))
    if (at_most := sum(max(node.room_for(asked), 0) for node in snapshot.nodes.values())) > _MAX_SIMULATED:
        return None
    edit = EditWorkload(owner, (operation("add", "spec", "replicas", value=placed + at_most),))
    result = run(snapshot, [edit], policy, Budget(BUDGET))
    after = result.replicas[workload]
    return after.wanted - after.short if result.at_rest and not (result.unseen or result.unknown) else None
