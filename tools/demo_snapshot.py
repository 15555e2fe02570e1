"""Makes the demo's snapshot: stages a stalled EKS upgrade on the test control plane, and reads it as the bot would.

python -m tools.demo_snapshot
"""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot.cluster.api import connect
from bot.cluster.snapshot_file import encode_snapshot
from bot.model.snapshot import Site
from bot.services.ask.reader import read_all
from tests.rig.child import wait_for
from tests.rig.controlplane import ControlPlane
from tests.rig.specs import HOST, placed
from tests.rig.world import NODES, World

TARGET = Path(__file__).parents[1] / "handlers" / "cli" / "demo.snapshot"
OLD, NEW = "v1.32.9-eks-113cf36", "v1.33.5-eks-113cf36"
CORDONED = "ip-10-0-2-41"
POOLS = {
    "general": {"ip-10-0-1-23": NEW, CORDONED: OLD, "ip-10-0-3-17": NEW},
    "system": {"ip-10-0-1-8": NEW, "ip-10-0-2-12": NEW, "ip-10-0-3-9": NEW},
    "batch": {f"ip-10-0-{1 + i % 3}-{104 + 13 * i}": OLD for i in range(8)},
}


def add_node(world, name, pool, kubelet):
    zone = f"us-east-1{'abc'[int(name.split('-')[3]) - 1]}"
    labels = {"pool": pool, "eks.amazonaws.com/nodegroup": pool, "node.kubernetes.io/instance-type": "m5.xlarge"}
    labels["alpha.eksctl.io/cluster-name"] = "prod"
    world.node(name, zone=zone, labels=labels, pods="58")
    provider = f"aws:///{zone}/i-0{name.encode().hex()[-16:]}"
    world.call("PATCH", f"{NODES}/{name}", {"spec": {"providerID": provider}})
    world.kubelet_version(name, kubelet)


def build_incident(world, now):
    for pool, nodes in POOLS.items():
        for name, kubelet in nodes.items():
            add_node(world, name, pool, kubelet)
    system = world.within("kube-system")
    system.workload("aws-node", kind="daemonsets", cpu="120m")
    wait_for(lambda: sum(map(placed, system.pods())) == sum(map(len, POOLS.values())), "a DaemonSet pod on each node")
    system.settle()
    world.cordon(CORDONED)
    world.backdate_cordon(CORDONED, now - timedelta(hours=3, minutes=4))
    world.workload("checkout", cpu="2680m", memory="4Gi", nodeSelector={HOST: "ip-10-0-1-23"})
    world.workload("search", cpu="2500m", memory="6Gi", nodeSelector={HOST: "ip-10-0-3-17"})
    world.settle()
    world.stuck(5, cpu="1", memory="1Gi", nodeSelector={"pool": "general"})
    assert world.settle() == 3


def main():
    with ControlPlane() as plane:
        now = datetime.now(UTC) + timedelta(minutes=12, seconds=30)  # a pod's age cannot be set, so the clock moves
        build_incident(World(plane), now)
        os.environ["KUBECONFIG"] = str(plane.kubeconfig)
        TARGET.write_bytes(encode_snapshot(read_all(connect(), Site("prod"), now)))
    print(f"Wrote {TARGET}: {TARGET.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
