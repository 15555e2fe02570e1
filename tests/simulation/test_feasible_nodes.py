"""An answer that is taken from a replay is the one that checking every node gives."""

import pytest

from bot.diagnosis.analysis import analyze
from bot.scheduling.profile import NODE_LOCAL_PLUGINS
from bot.scheduling.replay import Checks
from bot.simulation import feasible_nodes as module
from bot.simulation.budget import Budget
from bot.simulation.feasible_nodes import Replayed, feasible_nodes, remember_replay
from tests.answers import card, fix_of
from tests.builders import GPU, apart, cluster, container, deployment, node, pod, spec
from tests.simulation.runs import AMPLE

LABELS = {"pool": "a"}
THINGS = [
    *(node(f"used-{used}", used=used, labels=LABELS) for used in "12345"),  # the last is overcommitted
    node("small", "2", labels=LABELS),
    node("little-memory", has={"memory": "2Gi"}, labels=LABELS),
    node("gpu", has={GPU: "1"}, labels=LABELS),
    node("no-slot", used="2", has={"pods": "1"}, labels=LABELS),
    node("cordoned", used="2", cordoned=60, labels=LABELS),
    node("tainted", used="2", taints=["team=x"], labels=LABELS),
    node("other-pool", used="2"),
    node("port-taken", labels=LABELS),
    pod("proxy", "2", on="port-taken", port=80),
    node("repels", labels=LABELS),
    pod("loner", "2", on="repels", affinity=apart()),
]


def web(cpu="3", memory="4Gi", gpus=None, **more):
    asks = {"memory": memory} | ({} if gpus is None else {GPU: gpus})
    return pod("web", cpu, asks=asks, labels={"app": "web"}, **{"port": 80, "nodeSelector": LABELS} | more)


CASES = {
    "the same requests": (web(), web(), True),
    "less CPU, which fits one node exactly": (web(), web("2"), True),
    "less memory": (web(), web(memory="1Gi"), True),
    "less of both": (web(), web("1", "1Gi"), True),
    "no CPU fits an overcommitted node": (web(), web("0"), True),
    "the device is no longer asked for": (web(gpus="1"), web(), True),
    "a smaller init container": (
        web("1", initContainers=[container("4")]),
        web("1", initContainers=[container()]),
        True,
    ),
    "less for the whole pod": (web("1", resources={"requests": {"cpu": "3"}}), web("1"), True),
    "more CPU": (web("1"), web("3"), True),
    "less CPU but more memory": (web(memory="1Gi"), web("1"), True),
    "a new resource": (web(), web("1", gpus="1"), True),
    "another selector": (web(), web("1", nodeSelector={}), False),
    "another port": (web(), web("1", port=81), False),
    "a toleration": (web(), web("1", tolerations=[{"operator": "Exists"}]), False),
}


@pytest.mark.parametrize(("replayed", "asking", "reused"), CASES.values(), ids=list(CASES))
def test_a_replay_answers_only_for_a_pod_that_differs_in_its_requests(replayed, asking, reused, monkeypatch):
    snapshot = cluster(THINGS)
    analysis, checks = analyze(replayed, snapshot), Checks(asking, snapshot, NODE_LOCAL_PLUGINS)
    remember_replay(Replayed(replayed, analysis.locally_open, analysis.short_of_room), snapshot)
    if reused:
        monkeypatch.delattr(module, "_check_every_node")

    found = feasible_nodes(asking, snapshot, Budget(AMPLE))

    assert found == sorted(name for name, info in snapshot.nodes.items() if checks.passes(info))


def test_a_card_proves_a_lower_request_from_its_replay(monkeypatch):
    monkeypatch.delattr(module, "_check_every_node")

    diagnosis = card(node("n1"), pod("neighbour", "3", on="n1"), deployment(spec("2")))

    assert fix_of(diagnosis, "set-requests").clears == 1
