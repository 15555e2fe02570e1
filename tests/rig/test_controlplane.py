import os
import subprocess
import sys

from tests.rig.child import wait_for
from tests.rig.specs import pod_spec, verdict


def test_reset_empties_every_namespace(world):
    world.node("n1", cordoned=True)
    world.bound_claim("data", "us-east-1a")
    world.job("report")
    world.within("shop", annotations={"owner": "checkout"})
    held = world.within("billing").pod("ledger", pod_spec())
    world.call(
        "PATCH", f"/api/v1/namespaces/billing/pods/{held['metadata']['name']}", {"metadata": {"finalizers": ["a.b/c"]}}
    )
    assert "unschedulable" in verdict(world.stuck(3))

    world.reset()

    for kind in ("pods", "nodes", "persistentvolumes", "persistentvolumeclaims"):
        assert world.call("GET", f"/api/v1/{kind}")["items"] == []
    namespaces = {
        item["metadata"]["name"]: item["metadata"] for item in world.call("GET", "/api/v1/namespaces")["items"]
    }
    assert "billing" not in namespaces
    assert "annotations" not in namespaces["shop"]
    assert verdict(world.within("billing").stuck())


def test_an_account_has_only_its_rules(world):
    kubeconfig = world.account("viewer", [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])

    assert world.plane.kubectl("get", "pods", kubeconfig=kubeconfig).returncode == 0
    assert "forbidden" in world.plane.kubectl("get", "nodes", kubeconfig=kubeconfig).stderr


def test_children_die_with_the_run(tmp_path):
    fifo = tmp_path / "output"
    os.mkfifo(fifo)
    run = "import os, pathlib, sys, tests.rig.child as c; c.Child(['sleep', '60'], pathlib.Path(sys.argv[1]))"
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)

    killed = subprocess.run([sys.executable, "-c", f"{run}; os.kill(os.getpid(), 9)", fifo])

    def closed():
        try:
            return os.read(reader, 1) == b""
        except BlockingIOError:
            return False

    assert killed.returncode == -9
    assert wait_for(closed, "end of the child's output")
    os.close(reader)
