"""Whether to wait, add room, or change something."""

from collections.abc import Mapping, Sequence

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.new_nodes import a_new_node_helps
from bot.inventory.drainers import Drains
from bot.inventory.nodes import (
    is_dedicated,
)
from bot.model.cause import Cause, Outlook
from bot.model.evidence import Evidence
from bot.model.kinds import Ref
from bot.model.pod import Pod
from bot.model.requests import Version
from bot.model.sentences import Text, joined, listed_texts, mention, sentence
from bot.model.words import count
from bot.scheduling.framework import Trait
from bot.scheduling.plugins.taint_toleration import Tainted
from bot.scheduling.profile import causes_with
from bot.simulation.under_way import NodeChange, simulate_baseline

# With only the scheduler's word to go by, these are the causes that more nodes would cure.
LACK_OF_ROOM = (*causes_with(Trait.LIFTED_BY_NEW_NODE), Cause.NO_NODES)
_NEVER_BY_ROOM = (*causes_with(Trait.NODE_STATE), Cause.REQUEST_TOO_LARGE, Cause.VOLUME_DRIVER)
_NOMINATES_TO_BIND = (1, 35)  # from here on, a nomination is no proof of preemption


class Preempting(Evidence, frozen=True):
    victims: tuple[Ref, ...]
    node: str

    def describe(self) -> Text:
        return joined(("It is preempting", listed_texts(map(mention, self.victims)), f"on {self.node}."))


class PodsLeaving(Evidence, frozen=True):
    pods: tuple[Ref, ...]

    def describe(self) -> Text:
        number, pods = count(len(self.pods), "terminating pod"), listed_texts(map(mention, self.pods))
        return sentence("{number} will leave room: {pods}.", number=number, pods=pods)


class NodeStarting(Evidence, frozen=True):
    node: str

    def describe(self) -> str:
        return f"{self.node} is new, and still starting."


class NodeReturning(Evidence, frozen=True):
    node: str
    drainer: str

    def describe(self) -> str:
        return f"{self.drainer} gives {self.node} back when it is done."


class TooLittleComing(Evidence, frozen=True):
    holds: int
    waiting: int

    def describe(self) -> str:
        return f"The room that is coming holds only {self.holds:,} of {self.waiting:,}."


def outlook_of(analysis: NodeAnalysis, pods: Sequence[Pod]) -> tuple[Outlook, tuple[Evidence, ...]]:
    """The outlook for these equivalent pods, and what is under way for them."""
    alone = simulate_baseline(analysis.snapshot)
    nodes = [node for pod in pods if (node := alone.bindings.get(pod.key))]
    # Under a spread, a pod that gets a changed node lets the next ones go to other nodes.
    if changes := {name: alone.changes[name] for name in nodes if name in alone.changes}:
        under_way = _under_way(analysis.pod, changes, analysis.snapshot.site.version)
        if len(nodes) == len(pods):
            return Outlook.CLEARING, (under_way,)
        return Outlook.NEEDS_ROOM, (under_way, TooLittleComing(len(nodes), len(pods)))
    if analysis.cause in _NEVER_BY_ROOM and not _being_removed(analysis):
        return Outlook.NEEDS_CHANGE, ()
    return Outlook.NEEDS_ROOM if a_new_node_helps(analysis) else Outlook.NEEDS_CHANGE, ()


def _under_way(pod: Pod, changes: Mapping[str, NodeChange], version: Version) -> Evidence:
    name, change = next(iter(changes.items()))
    if change.returned_by:
        return NodeReturning(name, change.returned_by)
    if change.passing_taints:
        return NodeStarting(name)
    victims = [other for other in change.leaving if version < _NOMINATES_TO_BIND or _was_preempted(other)]
    if victims and pod.status.nominated_node_name == name:
        return Preempting(tuple(victim.ref for victim in victims), name)
    return PodsLeaving(tuple(other.ref for each in changes.values() for other in each.leaving))


def _was_preempted(pod: Pod) -> bool:
    mark = pod.status.condition("DisruptionTarget")
    return mark is not None and mark.reason == "PreemptionByScheduler"


def _being_removed(analysis: NodeAnalysis) -> bool:
    """Nodes that are on their way out leave a lack of room, not a forgotten cordon."""
    snapshot = analysis.snapshot
    if analysis.cause not in (Cause.CORDONED, Cause.UNTOLERATED_TAINT):
        return False
    one_of_each = [alike[0] for alike in analysis.alike_among(analysis.closest)]
    if any(is_dedicated(blocker.taint, snapshot) for blocker in analysis.blockers(Tainted, one_of_each)):
        return False
    drains = Drains(snapshot)
    return all((drain := drains.of(node)) and not drain.uncordons_after for node in analysis.nodes(analysis.closest))
