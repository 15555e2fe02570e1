"""The card's table of nodes. Nodes with the same blockers share a row, so any cluster makes a short card."""

from collections import Counter
from itertools import chain

from bot.diagnosis.analysis import NodeAnalysis
from bot.inventory.clouds import Pool
from bot.inventory.nodes import cordon_of, unhealthy_condition
from bot.model.cause import Cause
from bot.model.diagnosis import Gauge, NodeRow
from bot.model.evidence import Blocker, Evidence
from bot.model.kinds import Kind
from bot.model.node import NodeInfo
from bot.model.quantity import resource_name
from bot.model.snapshot import Snapshot
from bot.model.words import count, listed
from bot.scheduling.devices.blockers import AllocatedElsewhere, NoDevicesOfClass, Unsuitable
from bot.scheduling.framework import Blockers, Trait
from bot.scheduling.plugins.inter_pod_affinity import AffinityUnmet
from bot.scheduling.plugins.node_affinity import NotSelected
from bot.scheduling.plugins.node_declared_features import FeaturesMissing
from bot.scheduling.plugins.node_resources_fit import NoDevice
from bot.scheduling.plugins.node_unschedulable import Cordoned
from bot.scheduling.plugins.taint_toleration import Tainted
from bot.scheduling.plugins.volume_binding import NoVolumeHere, VolumeElsewhere
from bot.scheduling.profile import causes_with

MAX_ROWS = 5
SAMPLE = 100  # of the other nodes, this many are enough to name the rules that keep the pod off them
_SELECTING_CAUSES = causes_with(Trait.SELECTS_NODES)


class CandidateCount(Evidence, frozen=True):
    """The line above the table: how many of the cluster's nodes the pod could use."""

    candidates: int
    nodes: int
    pool: Pool | None
    limited_by: Cause  # what rules out most of the others

    def describe(self) -> str:
        if self.candidates == self.nodes:
            return f"The cluster has {count(self.nodes, 'node')}:"
        share = f"{self.candidates:,} of the {self.nodes:,} nodes{f', in {self.pool}' if self.pool else ''}"
        return f"{_LIMITS.get(self.limited_by, 'Its constraints limit')} it to {share}:"


_LIMITS: dict[Cause, str] = {
    Cause.NODE_AFFINITY: "Its selector limits",
    Cause.NODE_FEATURES: "The kubelet features that it needs limit",
    Cause.VOLUME_ZONE: "Its volume limits",
    Cause.VOLUME_UNBOUND: "Its volume limits",
    Cause.POD_AFFINITY: "Its pod affinity limits",
    Cause.DEVICE_CLAIM: "The devices that it needs limit",
    Cause.UNTOLERATED_TAINT: "Taints limit",
    Cause.INSUFFICIENT_RESOURCES: "Its requests limit",
}


class RowsLeftOut(Evidence, frozen=True):
    nodes: int

    def describe(self) -> str:
        return f"{self.nodes:,} more are blocked in other ways."


class OtherNodes(Evidence, frozen=True):
    """The nodes that are not candidates."""

    nodes: int
    sample: tuple[Blocker, ...]  # for a sample of them, the blocker that rules each out

    def describe(self) -> str:
        reasons = Counter(map(_in_brief, self.sample)).most_common()
        return f"{count(self.nodes, 'other')}: {listed((text for text, _ in reasons), 3, 'or')}."


def _in_brief(blocker: Blocker) -> str:
    match blocker:
        case NotSelected():
            return f"no match for {listed(blocker.unmet()[:1]) or 'its affinity'}"
        case NoDevice():
            return f"no {resource_name(blocker.resource)}"
        case NoDevicesOfClass():
            return f"no {blocker.wanted.device_class} devices"
        case Unsuitable():
            return "no devices that suit its claim"
        case AllocatedElsewhere():
            return f"out of reach of the claim {blocker.claim.name}"
        case Tainted():
            return f"tainted {blocker.taint}"
        case AffinityUnmet():
            return "not beside the pods it needs"
        case FeaturesMissing():
            return f"without {listed(blocker.features)}"
        case VolumeElsewhere() | NoVolumeHere():
            return "out of its volume's reach"
    return f"ruled out by {blocker.cause}"


def node_state(blocker: Blocker, node: NodeInfo, snapshot: Snapshot) -> Evidence:
    """What to show for a blocker: the details of the node's cordon or unhealthy condition, or else the blocker."""
    if isinstance(blocker, Cordoned):
        return cordon_of(node, snapshot.now)
    return (blocker.cause is Cause.NODE_UNHEALTHY and unhealthy_condition(node.node, snapshot.now)) or blocker


def rows(analysis: NodeAnalysis, resource: str) -> tuple[NodeRow, ...]:
    """One row for each candidate, or for each group if there are many. Each shows the use of `resource`, if given."""
    best = analysis.roomiest
    if len(analysis.candidates) <= MAX_ROWS:
        return tuple(
            _row(analysis, node, 0, resource) for names in analysis.candidate_lists for node in best(names, MAX_ROWS)
        )
    return tuple(
        _row(analysis, best(names, 1)[0], len(names) - 1, resource) for names in analysis.candidate_lists[:MAX_ROWS]
    )


def _row(analysis: NodeAnalysis, node: NodeInfo, others: int, resource: str) -> NodeRow:
    states = tuple(node_state(blocker, node, analysis.snapshot) for blocker in analysis.replay.rows[node.name])
    room = node.allocatable.get(resource, 0)
    free = max(0, node.free(resource))
    known = room and analysis.snapshot.sees(Kind.POD)  # with pods missing, a node looks emptier than it is
    return NodeRow(node.name, states, Gauge(resource, free, room) if known else None, others)


def around_the_table(analysis: NodeAnalysis) -> tuple[Evidence, tuple[Evidence, ...]]:
    """The line above the table, and the lines below it on the nodes that have no row."""
    left_out = sum(map(len, analysis.candidate_lists[MAX_ROWS:]))
    after: list[Evidence] = [RowsLeftOut(left_out)] if left_out else []
    others = [name for key, names in analysis.groups.items() if key not in analysis.candidate_groups for name in names]
    sample = tuple(_ruling_out(analysis.replay.rows[name]) for name in others[:: len(others) // SAMPLE + 1])
    if others:
        after.append(OtherNodes(len(others), sample))
    causes = Counter(blocker.cause for blocker in sample).most_common(1)
    limited_by = causes[0][0] if causes else Cause.NODE_AFFINITY
    lead = CandidateCount(len(analysis.candidates), len(analysis.snapshot.nodes), analysis.pool, limited_by)
    return lead, tuple(after)


def _ruling_out(row: Blockers) -> Blocker:
    """The blocker that keeps a node from being a candidate."""
    selecting = (b for cause in _SELECTING_CAUSES for b in row if b.cause is cause)
    devices = (b for b in row if isinstance(b, NoDevice | NoDevicesOfClass | Unsuitable | AllocatedElsewhere))
    return next(chain(selecting, devices, (b for b in row if b.cause is Cause.UNTOLERATED_TAINT)))
