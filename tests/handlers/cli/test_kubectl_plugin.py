"""`kubectl pending`, run by the real kubectl, for a developer who has rights in one namespace."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.rig.child import wait_for
from tests.rig.process import PENDINGBOT
from tests.rig.specs import pod_spec
from tests.rig.world import RBAC


@pytest.fixture
def kubectl(kubectl_program):
    def run(*words):
        path = f"{Path(PENDINGBOT).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(
            [kubectl_program, *words], env=os.environ | {"PATH": path}, capture_output=True, text=True
        )

    return run


USAGE = {
    "--help": "Usage: kubectl pending [OPTIONS]",
    "help": "Usage: kubectl pending [OPTIONS]",
    "forecast drain -h": "Usage: kubectl pending forecast drain [OPTIONS]",
    "--frobnicate": "Try 'kubectl pending -",
    "demo -n shop": "No cluster is configured",
}


@pytest.mark.parametrize(("words", "said"), USAGE.items())
def test_usage(kubectl, words, said):
    done = kubectl("pending", *words.split())

    assert said in done.stdout + done.stderr


def test_a_developer_with_one_namespace(world, kubectl, tmp_path):
    subjects = [{"kind": "Group", "name": "shop-devs"}]
    binding = {"metadata": {"name": "devs"}, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}}
    world.plane.ensure(f"{RBAC}/namespaces/shop/rolebindings", binding | {"subjects": subjects})
    config = json.loads(world.plane.kubeconfig.read_text())
    config["users"][0]["user"] |= {"as": "dev", "as-groups": ["others", "shop-devs"]}
    (file := tmp_path / "config").write_text(json.dumps(config))
    world.node("n1")
    world.workload(memory="1Gi")
    world.make_ready("web")
    world.edit("deployments", containers=pod_spec(memory="20Gi")["containers"])
    world.stuck(name="db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "gone"}}])
    wait_for(lambda: any(pod["status"].get("conditions") for pod in world.unplaced("web")), "the refusal")

    def ask(name, *more):
        done = kubectl("pending", name, "-n", "shop", "--kubeconfig", file, *more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    card, [web] = " ".join(ask("web").split()), json.loads(ask("web", "-ojson"))["diagnoses"]

    assert "from 1Gi (revision 1) to 20Gi" in card and "nodes" in web["unseen"]
    assert "Add nodes" not in card and "pods" not in card.partition("We may not read")[2].partition(". ")[0]
    assert ([fix["kind"] for fix in web["fixes"]], web["outlook"]) == (["roll-back"], "needs-change")
    assert "gone does not exist" in " ".join(ask("db").split())
    [command] = web["fixes"][0]["commands"]
    assert kubectl(*shlex.split(command)[1:]).returncode == 0  # it carries --kubeconfig
    wait_for(lambda: not world.unplaced("web"), "the rollback")
