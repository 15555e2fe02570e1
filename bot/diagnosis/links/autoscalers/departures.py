"""Room is short because nodes have just left the cluster."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.diagnosis.case import Case
from bot.diagnosis.links.autoscalers.scope import wants_a_node
from bot.model.cause import Outlook
from bot.model.chain import Link
from bot.model.events import NODE_LEFT_REASONS, Event
from bot.model.kinds import Kind, Ref
from bot.model.snapshot import Snapshot
from bot.model.words import count, listed

_SAME_MOMENT = timedelta(minutes=10)


class NodesLeft(Link, frozen=True):
    nodes: tuple[str, ...]
    reclaimed: bool

    def say(self) -> str:
        why = ", on a Spot interruption" if self.reclaimed else ""
        return f"{count(len(self.nodes), 'node')} left the cluster as it began to wait{why}: {listed(self.nodes, 2)}."


def follow(case: Case) -> Iterator[Link]:
    if not wants_a_node(case) or case.outlook is not Outlook.NEEDS_ROOM:
        return
    born = case.pod.metadata.creation_timestamp or case.snapshot.now
    near = [(name, reason) for name, reason, at in case.snapshot.derived(_departures) if abs(at - born) < _SAME_MOMENT]
    if nodes := tuple(sorted({name for name, _ in near})):
        yield NodesLeft(Ref(Kind.NODE, "", nodes[0]), nodes, any(reason == "SpotInterrupted" for _, reason in near))


def _departures(snapshot: Snapshot) -> list[tuple[str, str, datetime]]:
    keys = (key for key in snapshot.objects.get(Kind.EVENT, {}) if key.startswith(f"{Kind.NODE}/"))
    events = (event for key in keys for event in snapshot.objects_in(Event, key).values())
    return [
        (event.involved_object.name, event.reason, event.at)
        for event in events
        if event.reason in NODE_LEFT_REASONS
        and snapshot.sees(Kind.NODE)
        and event.involved_object.name not in snapshot.nodes
    ]
