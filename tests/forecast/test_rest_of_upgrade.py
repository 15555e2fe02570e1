import pytest

from bot.forecast.rest_of_upgrade import certain_harm
from bot.inventory.upgrade import upgrades
from tests.builders import HOST, cluster, deployment, node, spec


def member(name, version, cloud, **more):
    provider = f"aws:///a/{name}" if cloud else ""
    return node(name, labels={"pool": "general"}, kubelet=version, providerID=provider, **more)


CASES = {
    "a pod that is tied to an old node": ({"nodeSelector": {HOST: "old-2"}}, True, ["web"]),
    "which may be upgraded in place": ({"nodeSelector": {HOST: "old-2"}}, False, []),
    "a pod that can move": ({}, True, []),
}


@pytest.mark.parametrize(("rules", "cloud", "harmed"), CASES.values(), ids=list(CASES))
def test_only_certain_harm_counts(rules, cloud, harmed):
    old = [member("old-1", "v1.32.9", cloud, cordoned=2), member("old-2", "v1.32.9", cloud)]
    snapshot = cluster(old, member("new", "v1.33.5", cloud), deployment(spec(**rules), pending=0, on=["old-2"]))
    [upgrade] = upgrades(snapshot).values()

    assert [problem.workload.name for problem in certain_harm(upgrade, snapshot)] == harmed
