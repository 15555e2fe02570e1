"""Follows a PodGroup to its Queue."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.batch.names import missing
from bot.diagnosis.batch.verdict import (
    RESPONSE_TIME,
    AboveMaximum,
    ControllerIdle,
    Held,
    Holder,
    Holders,
    QueuePosition,
    QueueVerdict,
    RefersTo,
    Stop,
    UnexplainedWait,
    Wait,
    WaitsForQuota,
    command,
    root_at,
)
from bot.inventory.queue_entries import subject_of
from bot.model.cause import Outlook
from bot.model.chain import Link, Remedy, Unread
from bot.model.diagnosis import Root
from bot.model.kinds import Kind, Ref
from bot.model.quantity import CPU, MEMORY, amount, amounts, rounded
from bot.model.snapshot import Snapshot
from bot.model.volcano import VolcanoPodGroup, VolcanoQueue

MAX_DEPTH = 16
# minResources also has entries for a ResourceQuota, and for Volcano's own shares of a device. No node lists those.
_NOT_ON_NODES = ("requests.", "limits.", "count/", "volcano.sh/")


class QueueClosed(Stop, frozen=True):
    state: str

    def say(self) -> str:
        return f"The Queue {self.object.name} is {self.state}, so it admits nothing."

    def shared(self) -> Root:
        return root_at(self.object, "is closed")

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Submit it to another queue, or have {self.object.name} opened with `vcctl queue operate`"
        return (Remedy(action, (command("describe", self.object),), "Someone closed it on purpose, so ask first."),)


class LargerThanCluster(Stop, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = Outlook.NEEDS_ROOM
    resource: str
    asked: int
    total: int

    def say(self) -> str:
        asked, total = rounded(self.resource, self.asked), rounded(self.resource, self.total)
        return f"It needs {asked} {self.resource} at once, and all the nodes together have {total}."

    def shared(self) -> Root:
        return Root(f"queue:cluster/{self.resource}", f"The cluster has less {self.resource} than a job needs at once")

    def remedies(self) -> tuple[Remedy, ...]:
        note = "An autoscaler sees no unschedulable pod until Volcano admits the group."
        return (
            Remedy(f"Add nodes that have {self.resource}, or raise their group's minimum", note=note),
            Remedy("Check the resource's name and amount, and submit it again with less"),
        )


def judge_group(group: VolcanoPodGroup, snapshot: Snapshot) -> QueueVerdict:
    ref, held = Ref(Kind.VOLCANO_QUEUE, "", group.queue), Held("Volcano", group.ref, group.queue, group.spec.min_member)
    links: list[Link] = [RefersTo(group.ref, ref)]
    end: Wait | Stop
    if queue := snapshot.get(VolcanoQueue, "", ref.name):
        end = _stop(group, queue, snapshot) or _wait(group, queue, links, snapshot)
    else:
        unread = Unread(group.ref, Kind.VOLCANO_QUEUE, snapshot.gaps.get(Kind.VOLCANO_QUEUE))
        end = missing(VolcanoQueue, ref, snapshot) or UnexplainedWait(group.ref, unread.say())
    return QueueVerdict(held, tuple(links), end, group.metadata.creation_timestamp)


def _stop(group: VolcanoPodGroup, queue: VolcanoQueue, snapshot: Snapshot) -> Stop | None:
    if group.pending and queue.status.state in ("Closed", "Closing"):
        return QueueClosed(queue.ref, queue.status.state)
    for each, resource, asked, most in _limits(group, queue, snapshot):
        if asked > most:
            return AboveMaximum(each.ref, resource, asked, most)
    if group.pending and snapshot.sees(Kind.NODE):
        total, _ = snapshot.derived(_cluster_totals)
        for resource, asked in _on_nodes(group).items():
            if asked > total[resource]:
                return LargerThanCluster(group.ref, resource, asked, total[resource])
    return None


def _wait(group: VolcanoPodGroup, queue: VolcanoQueue, links: list[Link], snapshot: Snapshot) -> Wait | Stop:
    """Adds its place and who holds the quota to `links`."""
    if not group.pending:
        return UnexplainedWait(group.ref, "It is admitted, and waits for nodes.")
    places = snapshot.derived(_places, queue.name)
    if Kind.VOLCANO_POD_GROUP not in snapshot.gaps:
        links.append(QueuePosition(queue.ref, places[group.ref], len(places), "age"))
    for each, resource, asked, most in _limits(group, queue, snapshot):
        used = amount(resource, each.status.allocated.get(resource, 0))
        if asked > (free := max(0, most - used - snapshot.derived(_promised, each.name)[resource])):
            links += filter(None, [snapshot.derived(_holders, each.ref, resource)])
            return WaitsForQuota(each.ref, resource, asked, free)
    if not snapshot.sees(Kind.NODE):
        return UnexplainedWait(
            group.ref, "Its queue has room. The nodes were not read, so we cannot tell whether they do."
        )
    total, requested = snapshot.derived(_cluster_totals)
    for resource, asked in _on_nodes(group).items():
        if asked > (free := max(0, total[resource] - requested[resource])):
            figures = f"it needs {rounded(resource, asked)} {resource}, and the nodes have {rounded(resource, free)}"
            return UnexplainedWait(group.ref, f"It waits its turn: {figures} free in all.")
    age = snapshot.age_of(group)
    busy = snapshot.derived(_by_queue_and_phase)
    ahead = (queue.name, "Running") in busy or any(phase == "Inqueue" for _, phase in busy)
    if age > RESPONSE_TIME and not ahead and not snapshot.gaps.keys() & {Kind.VOLCANO_POD_GROUP, Kind.POD}:
        what = "Nothing runs in its queue and the nodes have room, yet it is not admitted."
        hint = "Other queues' guarantees, or a ResourceQuota, can do that."
        return ControllerIdle(group.ref, "Volcano", f"{what} {hint}")
    return UnexplainedWait(group.ref, "We see no limit that it is over. Its PodGroup's events have Volcano's reason.")


def _limits(
    group: VolcanoPodGroup, queue: VolcanoQueue | None, snapshot: Snapshot
) -> Iterator[tuple[VolcanoQueue, str, int, int]]:
    """Each capability of the queue and those above it, with what the group asks. Zero CPU or memory is no limit."""
    asked = amounts(group.spec.min_resources)
    for _ in range(MAX_DEPTH):
        # The scheduler sets the root's capability to the size of the cluster.
        if queue is None or queue.name == "root":
            return
        for resource, most in amounts(queue.spec.capability).items():
            if asked.get(resource) and (most or resource not in (CPU, MEMORY)):
                yield queue, resource, asked[resource], most
        queue = snapshot.get(VolcanoQueue, "", queue.spec.parent)


def _on_nodes(group: VolcanoPodGroup) -> dict[str, int]:
    asked = amounts(group.spec.min_resources).items()
    return {r: n for r, n in asked if (r in (CPU, MEMORY) or "/" in r) and not r.startswith(_NOT_ON_NODES)}


def _cluster_totals(snapshot: Snapshot) -> tuple[Counter[str], Counter[str]]:
    total, requested = Counter[str](), Counter[str]()
    for node in snapshot.nodes.values():
        total.update(node.allocatable)
        requested.update(node.requested)
    return total, requested


def _by_queue_and_phase(snapshot: Snapshot) -> dict[tuple[str, str], list[VolcanoPodGroup]]:
    groups = defaultdict(list)
    for group in snapshot.every(VolcanoPodGroup):
        groups[group.queue, "Pending" if group.pending else group.status.phase].append(group)
    return dict(groups)


def _in(queue: str, phase: str, snapshot: Snapshot) -> list[VolcanoPodGroup]:
    return snapshot.derived(_by_queue_and_phase).get((queue, phase), [])


def _places(queue: str, snapshot: Snapshot) -> dict[Ref, int]:
    line = sorted(
        _in(queue, "Pending", snapshot), key=lambda g: (g.metadata.creation_timestamp or snapshot.now, g.name)
    )
    return {group.ref: at for at, group in enumerate(line, 1)}


def _promised(queue: str, snapshot: Snapshot) -> Counter[str]:
    """To the groups that are admitted and do not run yet."""
    total = Counter[str]()
    for group in _in(queue, "Inqueue", snapshot):
        total.update(amounts(group.spec.min_resources))
    return total


def _holders(queue: Ref, resource: str, snapshot: Snapshot) -> Holders | None:
    groups = (*_in(queue.name, "Running", snapshot), *_in(queue.name, "Inqueue", snapshot))
    held = ((group, amount(resource, group.spec.min_resources.get(resource, 0))) for group in groups)
    return Holders.of(queue, resource, (Holder(subject_of(group), least) for group, least in held if least))
