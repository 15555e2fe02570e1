import pytest

from bot.inventory.budgets import Reason
from bot.model.pod import Pod
from bot.simulation.budget import Budget
from bot.simulation.cluster import Cluster
from bot.simulation.evictions import Evictions
from bot.simulation.policy import ROOMIEST
from tests.builders import budget, cluster, condition, deployment, make, node, owned_by, pod, spec
from tests.simulation.runs import AMPLE, with_pods

FIRST = "web-new-0"
UNREADY = {"conditions": [condition("Ready", "False")]}


def web(replicas, crashing=()):
    things = deployment(spec("100m"), pending=0, on=["n1"] * replicas)
    return with_pods(things, *(pod(f"web-new-{i}", "100m", on="n1", status=UNREADY) for i in crashing))


def started(*things):
    simulated = Cluster(cluster(node("n1"), things), ROOMIEST, Budget(AMPLE))
    return simulated, Evictions(simulated.state)


JOB = [make("Job", "web"), pod(FIRST, on="n1", labels={"app": "web"}, meta=owned_by("Job", "web"))]
CASES = {
    "no budget": ([web(1)], None),
    "one to spare": ([web(2), budget(needs=1)], None),
    "none to spare": ([web(2), budget(needs=2)], Reason.NEEDS_ALL),
    "minAvailable rounds up": ([web(4), budget(needs=0, minAvailable="80%")], Reason.NEEDS_ALL),
    "and so does maxUnavailable": ([web(4), budget(maxUnavailable="1%")], None),
    "two budgets": ([web(3), budget(needs=0), budget("all", needs=0, selector={})], Reason.OVERLAP),
    "a null selector covers nothing": ([web(1), budget(selector=None)], None),
    "an unready sibling has spent it": ([web(3, [1]), budget(maxUnavailable=1)], Reason.UNHEALTHY),
    "the unready pod itself may go": ([web(3, [0]), budget(maxUnavailable=1)], None),
    "but not a lone one": ([web(1, [0]), budget(maxUnavailable=1)], Reason.UNHEALTHY),
    "unless that is allowed": ([web(1, [0]), budget(maxUnavailable=1, unhealthyPodEvictionPolicy="AlwaysAllow")], None),
    "a Job has no scale": ([JOB, budget(maxUnavailable=1)], Reason.UNCOUNTABLE),
}


@pytest.mark.parametrize(("things", "reason"), CASES.values(), ids=list(CASES))
def test_eviction(things, reason):
    simulated, evictions = started(things)

    denial = evictions.denial(simulated.state.get(Pod, "shop", FIRST))

    assert (denial and denial.reason) is reason


def test_a_budget_is_won_back_when_the_replacement_is_ready():
    simulated, evictions = started(web(2), budget(maxUnavailable=1))
    first, second = simulated.state.base.objects_in(Pod, "shop").values()

    simulated.terminate_pod(first)
    assert evictions.denial(second)
    simulated.run_until_stable()
    assert not evictions.denial(second)
