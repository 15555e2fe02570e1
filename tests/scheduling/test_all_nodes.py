"""A replay groups the nodes from lists of figures. It must find what a check of each node finds."""

from random import Random

import pytest

from bot.model.pod import Pod
from bot.scheduling.framework import variants_of
from bot.scheduling.replay import replay
from tests.builders import apart, cluster, node, node_affinity, pod, rule

GPU = "example.com/gpu"
RULES = [
    {},
    {"port": 80},
    {"nodeSelector": {"pool": "a"}},
    {"affinity": node_affinity([rule("pool", "NotIn", "a")])},
    {"affinity": apart()},
]


@pytest.mark.parametrize("seed", range(40))
def test_a_replay_equals_the_check_of_each_node(seed):
    lot = Random(seed)

    def any_node(name):
        taints, labels = lot.choice([[], [], ["team=a"], ["team=b"]]), {"pool": lot.choice("aab")}
        (made,) = node(name, lot.choice("248"), cordoned=lot.choice([None, None, 5]), taints=taints, labels=labels)
        made.status.allocatable.update({"pods": lot.choice("129"), GPU: lot.choice("012")})
        return made

    def any_pod(key, **where):
        asks = {"memory": lot.choice(["0", "3Gi", "100Gi"]), GPU: lot.choice("012")}
        rules = lot.choice(RULES)
        return pod(key, lot.choice("013"), asks=asks, labels={"app": "web"}, **rules, **where)

    placed = [any_pod(f"p{number}", on=f"n{lot.randrange(6)}") for number in range(8)]
    snapshot = cluster([any_node(f"n{number}") for number in range(6)], placed, any_pod("web"))

    found = replay(snapshot.get(Pod, "shop", "web"), snapshot)

    assert found.rows == {name: found.checks.blockers(info) for name, info in snapshot.nodes.items()}
    assert any(found.rows.values())
    by_variants = {}
    for name, row in found.rows.items():
        by_variants.setdefault(variants_of(row), []).append(name)
    assert found.alike == list(by_variants.values())


def test_a_node_that_is_promised_to_another_pod_is_not_grouped_with_its_like():
    nominee = pod("first", "4", status={"nominatedNodeName": "n2"})
    snapshot = cluster([node(name) for name in ("n1", "n2", "n3")], nominee, pod("web"))

    found = replay(snapshot.get(Pod, "shop", "web"), snapshot)

    assert found.alike == [["n1", "n3"], ["n2"]]
    assert [name for name, row in found.rows.items() if row] == ["n2"]
