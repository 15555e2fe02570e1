"""Lower requests are chosen for the nodes where they can help, whatever the other nodes lack."""

import pytest

from tests.answers import card, fix_of
from tests.builders import deployment, node, pod, spec

GPU = "nvidia.com/gpu"
WEB = deployment(spec("2", asks={GPU: "1", "memory": "8Gi"}))
ODD_NODES = {
    "its GPU is taken": (GPU, "1"),
    "its memory is taken": ("memory", "12Gi"),
}


@pytest.mark.parametrize("nodes", [2, 400])
@pytest.mark.parametrize(("resource", "taken"), ODD_NODES.values(), ids=list(ODD_NODES))
def test_one_node_that_lacks_more_does_not_change_the_cut(nodes, resource, taken):
    short_of_cpu = [node(f"n{number}", used="3", has={GPU: "1"}) for number in range(nodes)]
    odd = node("odd", has={GPU: "1"}), pod("other", "3", on="odd", asks={resource: taken})

    fix = fix_of(card(short_of_cpu, *odd, WEB), "set-requests")

    assert (fix.action, fix.clears) == ("Request cpu=1 for app", 1)
    assert not any("memory" in note for note in fix.notes)
