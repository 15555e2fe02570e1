"""Prefers the nodes on which the pod leaves equal shares of CPU and memory reserved."""

from collections.abc import Sequence

from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.quantity import CPU, MEMORY
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import MAX_SCORE, Score, ScorePlugin

SKIPS_BEST_EFFORT = (1, 33)
SCORES_THE_CHANGE = (1, 36)  # from here on, it scores what the pod does to the balance


def prepare(pod: Pod, snapshot: Snapshot) -> Score | None:
    version = snapshot.site.version
    asked = requests_of(pod, version)
    cpu, memory = asked.get(CPU, 0), asked.get(MEMORY, 0)
    if not (cpu or memory) and version >= SKIPS_BEST_EFFORT:
        return None

    def score(nodes: Sequence[NodeInfo]) -> list[int]:
        after = [_balance(node, cpu, memory) for node in nodes]
        if version < SCORES_THE_CHANGE:
            return after
        half = MAX_SCORE // 2
        return [half + (half + own - _balance(node, 0, 0)) // 2 for node, own in zip(nodes, after, strict=True)]

    return score


def _balance(node: NodeInfo, cpu: int, memory: int) -> int:
    all_cpu, all_memory = node.allocatable.get(CPU), node.allocatable.get(MEMORY)
    if not (all_cpu and all_memory):
        return MAX_SCORE
    of_cpu = (all_cpu - node.free_cpu + cpu) / all_cpu
    of_memory = (all_memory - node.free_memory + memory) / all_memory
    return int((1 - abs((of_cpu if of_cpu < 1 else 1) - (of_memory if of_memory < 1 else 1)) / 2) * MAX_SCORE)


SCORE = ScorePlugin(name="NodeResourcesBalancedAllocation", weight=1, prepare=prepare)
