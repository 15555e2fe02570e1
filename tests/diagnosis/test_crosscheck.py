"""Whether the replay and the scheduler's own message agree."""

import pytest

from tests.answers import card
from tests.builders import node, only_on, pod

FULL = node("full", used="4")
TAINTED = node("n2", taints=["a=b"])
CHECKS = {
    "the same tally": (
        [FULL, TAINTED],
        "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint {a: b}.",
        "agrees",
    ),
    "a taint with no name": (
        [FULL, node("n2", ready="False")],
        "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s).",
        "agrees",
    ),
    "only the first blocker counts": (
        [node("n1", cordoned=9, used="4")],
        "0/1 nodes are available: 1 node(s) were unschedulable.",
        "agrees",
    ),
    "a cordon's taint without the cordon is a taint": (
        [node("n1", cordoned=9), node("n2", taints=["node.kubernetes.io/unschedulable"])],
        "0/2 nodes are available: 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable.",
        "agrees",
    ),
    "but each resource": (
        [node("n1", used="4", has={"pods": "1"})],
        "0/1 nodes are available: 1 Insufficient cpu, 1 Too many pods.",
        "agrees",
    ),
    "the tail is no tally": (
        [FULL],
        "0/1 nodes are available: 1 Insufficient cpu. "
        "preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod.",
        "agrees",
    ),
    "no nodes": ([], "no nodes available to schedule pods", "agrees"),
    "a node has joined": ([FULL, TAINTED], "0/1 nodes are available: 1 Insufficient cpu.", "stale"),
    "another reason": ([FULL], "0/1 nodes are available: 1 Insufficient memory.", "stale"),
    "an unknown reason": ([FULL], "0/1 nodes are available: 1 node(s) were under a full moon.", "unmodelled"),
    "no condition": ([FULL], None, None),
}


@pytest.mark.parametrize(("nodes", "said", "check"), CHECKS.values(), ids=list(CHECKS))
def test_the_cross_check(nodes, said, check):
    assert card(nodes, pod(said=said)).scheduler_check == check


@pytest.mark.parametrize("others", ["", ", 1 node(s) didn't satisfy plugin(s) [NodeAffinity]"])
def test_releases_differ_on_the_nodes_that_a_pod_does_not_name(others):
    daemon = pod(affinity=only_on("full"), said=f"0/2 nodes are available: 1 Insufficient cpu{others}.")

    assert card(FULL, TAINTED, daemon).scheduler_check == "agrees"
