"""How fast kube-scheduler places pods in the cluster that the forecasts are measured on."""

import time

from bench import population
from bench.cluster import BenchCluster
from bench.process_usage import cpu_seconds
from tests.rig.child import wait_for

PODS = 300
_WAITING = "/api/v1/pods?fieldSelector=spec.nodeName%3D&resourceVersion=0"


def pods_a_cpu_second(nodes: int) -> float:
    cluster = BenchCluster(nodes, population.half_full)
    with cluster.plane as plane:
        plane.start_scheduler()

        def place(first: int, number: int) -> float:
            """The scheduler's CPU time so far, once it has bound them all."""
            pods = list(population.more_replicas(nodes, range(first, first + number)))
            for pod in pods:  # the pods of one write share a version, and a watch that resumes from it skips the rest
                cluster.write([pod])
            last = f"/api/v1/namespaces/{pods[-1]['metadata']['namespace']}/pods/{pods[-1]['metadata']['name']}"
            wait_for(lambda: _pause() and plane.call("GET", last)["spec"].get("nodeName"), "a bound pod", 1200)
            wait_for(lambda: _pause() and not plane.call("GET", _WAITING)["items"], "bound pods", 1200)
            return cpu_seconds(plane.processes["kube-scheduler"].pid)

        warm = place(0, 1)
        return PODS / (place(1, PODS) - warm)


def _pause() -> bool:
    """So that asking takes little from the scheduler."""
    time.sleep(0.5)
    return True
