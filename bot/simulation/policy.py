"""The choices that a real cluster leaves to scores and races. We try several, and claim only the worst result."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from bot.model.node import NodeInfo
from bot.model.quantity import CPU, MEMORY
from bot.model.snapshot import Snapshot

Choose = Callable[[Sequence[NodeInfo]], NodeInfo]
FEW_NODES = 100


class Policy(Struct, frozen=True):
    choose: Choose | None  # among the nodes that fit; None leaves it to the scheduler's scores
    newest_first: bool = False  # the order in which a workload's pods are scheduled and deleted
    others_compete: bool = True  # at equal priority, other waiting pods get any new room before the followed ones
    preempts: bool = True
    seed: int | None = None  # breaks ties between scores, and orders the pods of equal priority


def scored(seed: int) -> Policy:
    """Places pods as the default scheduler does. Each seed is one way in which its ties and races may go."""
    return Policy(None, newest_first=seed % 4 >= 2, seed=seed)


def _free_share(node: NodeInfo) -> tuple[float, str]:
    room = node.allocatable
    return node.free_cpu / (room.get(CPU) or 1) + node.free_memory / (room.get(MEMORY) or 1), node.name


def _by_lot(seed: int, nodes: Sequence[NodeInfo]) -> NodeInfo:
    def lot(node: NodeInfo) -> int:
        # Knuth's multiplier scatters the checksums of names that differ little.
        return zlib.crc32(f"{seed}{node.name}{len(node.pods)}{seed}".encode()) * 2654435761 % 2**32

    return min(nodes, key=lot)


ROOMIEST = Policy(partial(max, key=_free_share))
TIGHTEST = Policy(partial(min, key=_free_share), newest_first=True)
_BY_LOT = tuple(Policy(partial(_by_lot, seed), newest_first=bool(seed % 2)) for seed in range(6))


def policies_for(snapshot: Snapshot) -> tuple[Policy, ...]:
    """One unlucky choice matters less in a large cluster, where each run costs more."""
    return (ROOMIEST, TIGHTEST, *(_BY_LOT if len(snapshot.nodes) <= FEW_NODES else ()))
