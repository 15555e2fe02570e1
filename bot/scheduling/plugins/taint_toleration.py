"""A pod must tolerate each NoSchedule and NoExecute taint of its node. PreferNoSchedule ones lower its score."""

from collections.abc import Hashable, Sequence

from bot.model.cause import CORDON_TAINT, Cause, cause_of_taint
from bot.model.evidence import Blocker
from bot.model.node import NodeInfo
from bot.model.placement import Taint
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.scheduling.framework import Blockers, Check, Plugin, Score, ScorePlugin, Trait, normalized


class Tainted(Blocker, frozen=True):
    taint: Taint

    @property
    def cause(self) -> Cause:
        return cause_of_taint(self.taint.key)

    @property
    def variant(self) -> Hashable:
        return self.taint

    def describe(self) -> str:
        return f"taint {self.taint}"


def prepare(pod: Pod, snapshot: Snapshot) -> Check:
    tolerates = pod.spec.tolerates
    shared: dict[tuple[str, str, str], Tainted] = {}  # a dead zone puts the same taint on thousands of nodes

    def blocker(taint: Taint) -> Tainted:
        key = taint.key, taint.value, taint.effect
        return shared.get(key) or shared.setdefault(key, Tainted(taint.undated))

    def check(node: NodeInfo) -> Blockers:
        spec = node.node.spec
        if not spec.taints:
            return ()
        return tuple(
            blocker(taint)
            for taint in spec.taints
            if taint.filters and not tolerates(taint) and not (spec.unschedulable and mirrors_cordon(taint))
        )

    return check


def prepare_score(pod: Pod, snapshot: Snapshot) -> Score:
    tolerates = pod.spec.tolerates

    def untolerated(node: NodeInfo) -> int:
        return sum(taint.effect == "PreferNoSchedule" and not tolerates(taint) for taint in node.node.spec.taints)

    def score(nodes: Sequence[NodeInfo]) -> list[int] | None:
        return normalized([untolerated(node) if node.tainted_or_cordoned else 0 for node in nodes], reverse=True)

    return score


def mirrors_cordon(taint: Taint) -> bool:
    """Whether it is the taint that Kubernetes adds to a cordoned node. NodeUnschedulable reports the cordon."""
    return taint.key == CORDON_TAINT and taint.effect == "NoSchedule"


PLUGIN = Plugin(
    name="TaintToleration",
    prepare=prepare,
    causes={Cause.UNTOLERATED_TAINT: Trait.NODE_STATE, Cause.NODE_UNHEALTHY: Trait.NODE_STATE},
    node_local=True,
    static_key=lambda pod, snapshot: pod.spec.tolerations,
)
SCORE = ScorePlugin(name="TaintToleration", weight=3, prepare=prepare_score)
