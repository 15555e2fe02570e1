"""What the rules of Kueue and Volcano conclude, and the evidence that both use."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import ClassVar

from msgspec import Struct

from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.diagnosis import Root
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Kind, Ref
from bot.model.quantity import rounded
from bot.model.sentences import Text, joined, listed_texts, mention, sentence
from bot.model.words import clipped

RESPONSE_TIME = timedelta(minutes=2)  # a working queue controller has answered by then
_DOCS = {
    "Kueue": "https://kueue.sigs.k8s.io/docs/tasks/troubleshooting/troubleshooting_jobs/",
    "Volcano": "https://volcano.sh/en/docs/podgroup/",
}


class Held(Evidence, frozen=True):
    """The symptom."""

    system: str
    entry: Ref
    queue: str
    pods: int  # how many it asks for

    def describe(self) -> str:
        if self.entry.known is Kind.JOB:
            return f"It is suspended, and labelled for Kueue's queue {self.queue}."
        return f"{self.system} holds it{f' in the queue {self.queue}' if self.queue else ''}."

    @property
    def docs_url(self) -> str:
        return _DOCS[self.system]

    def runbook_tags(self) -> tuple[str, ...]:
        return ("held-by-kueue" if self.system == "Kueue" else "held-by-volcano",)

    def runbook_facts(self) -> Facts:
        return {"entry": self.entry, "entry_kind": self.entry.known.resource if self.entry.known else ""}


class Wait(Fault, frozen=True):
    """The end of a chain for what waits by design, or for all we can tell. It raises no alert by default."""

    OUTLOOK: ClassVar[Outlook | None] = None


class Stop(Fault, frozen=True):
    """The end of a chain for what its queue will not admit as things stand."""

    def shared(self) -> Root | None:
        """The root under which all that it stops share an alert."""
        return None


class QueueVerdict(Struct, frozen=True):
    held: Held
    links: tuple[Link, ...]
    end: Wait | Stop
    since: datetime | None


def command(verb: str, ref: Ref, *more: str) -> tuple[str, ...]:
    """The arguments of a kubectl command about one object, or about all of its kind if it has no name."""
    resource = ref.known.resource if ref.known else ref.kind
    return (verb, resource, *filter(None, [ref.name]), *(("-n", ref.namespace) if ref.namespace else ()), *more)


def named(ref: Ref) -> str:
    return f"{ref.kind} {ref.name}{f' in {ref.namespace}' if ref.namespace else ''}"


def quoted(message: str) -> str:
    return f'"{clipped(message, 300).rstrip(".")}"'


def root_at(ref: Ref, state: str) -> Root:
    return Root(f"queue:{ref.kind}/{ref.namespace}/{ref.name}/{state}", f"The {named(ref)} {state}")


class RefersTo(Link, frozen=True):
    """An object on the way, which names the next."""

    next: Ref

    def say(self) -> str:
        return f"The {self.object.kind} {self.object.name} names the {self.next.kind} {self.next.name}."


class Holder(Struct, frozen=True):
    workload: Ref
    amount: int
    queue: str = ""  # if it is not the one in question


class Holders(Link, frozen=True):
    resource: str
    largest: tuple[Holder, ...]
    others: int
    all_jobs: bool  # of any API group, so each will end

    def say(self) -> Text:
        def one(holder: Holder) -> Text:
            through = f", through {holder.queue}" if holder.queue else ""
            return joined((mention(holder.workload), f"({rounded(self.resource, holder.amount)}{through})"))

        names = [*map(one, self.largest), *([f"{self.others:,} more"] if self.others else [])]
        return sentence("The quota is held by {names}.", names=listed_texts(names, 4))

    @classmethod
    def of(cls, queue: Ref, resource: str, holders: Iterable[Holder]) -> "Holders | None":
        ranked = sorted(holders, key=lambda holder: (bool(holder.queue), -holder.amount, holder.workload))
        jobs = all(holder.workload.kind.endswith(("Job", "JobSet")) for holder in ranked)
        return cls(queue, resource, tuple(ranked[:3]), max(0, len(ranked) - 3), jobs) if ranked else None


class QueuePosition(Link, frozen=True):
    place: int
    waiting: int
    order: str
    strict: bool = False

    def say(self) -> str:
        if self.waiting == 1:
            return f"Nothing else waits in {self.object.name}."
        rule = " The queue is StrictFIFO, so none may overtake." if self.strict else ""
        return f"By {self.order}, it is number {self.place:,} of {self.waiting:,} in {self.object.name}.{rule}"


class WaitsForQuota(Wait, frozen=True):
    """`object` is the queue."""

    resource: str
    asked: int
    free: int
    flavor: str = ""

    def say(self) -> str:
        asked, free = rounded(self.resource, self.asked), rounded(self.resource, self.free)
        where = f" in the flavor {self.flavor}" if self.flavor else ""
        return f"It waits its turn: it needs {asked} {self.resource}, and {self.object.name} has {free} free{where}."

    def remedies(self) -> tuple[Remedy, ...]:
        note = "Raise the quota only if the nodes have room for more."
        return (Remedy("Wait for what holds the quota to finish", (command("describe", self.object),), note),)


class QueueMissing(Stop, frozen=True):
    others: tuple[str, ...] = ()  # those that do exist, the nearest name first

    def say(self) -> str:
        there = f" There {'is' if len(self.others) == 1 else 'are'} {', '.join(self.others)}." if self.others else ""
        return f"The {named(self.object)} does not exist.{there}"

    def shared(self) -> Root:
        return root_at(self.object, "does not exist")

    def remedies(self) -> tuple[Remedy, ...]:
        kind = self.object.kind
        every = Ref(kind, self.object.namespace, "", self.object.group)
        action = f"Create the {kind} {self.object.name}, or correct the name to that of one that exists"
        return (Remedy(action, (command("get", every),)),)


class AboveMaximum(Stop, frozen=True):
    """`object` is the queue."""

    resource: str
    asked: int
    most: int
    flavor: str = ""
    borrowing: bool = False

    def say(self) -> str:
        asked, most = rounded(self.resource, self.asked), rounded(self.resource, self.most)
        how = (f" in the flavor {self.flavor}" if self.flavor else "") + (", with borrowing" if self.borrowing else "")
        return f"It needs {asked} {self.resource}, and the {named(self.object)} can give at most {most}{how}."

    def shared(self) -> Root:
        return root_at(self.object, f"allows less {self.resource} than is asked")

    def remedies(self) -> tuple[Remedy, ...]:
        more = rounded(self.resource, self.asked - self.most)
        return (
            Remedy("Submit it again with fewer or smaller pods, or to a larger queue"),
            Remedy(
                f"Have the owner of {self.object.name} raise its quota of {self.resource} by at least {more}",
                (command("get", self.object, "-o", "yaml"),),
                "Quota adds no nodes: check that they can hold it.",
            ),
        )


class UnexplainedWait(Wait, frozen=True):
    """Nothing that we saw explains the wait. `object` is the entry."""

    reason: str  # whole sentences

    def say(self) -> str:
        return self.reason

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy("See why it is not admitted", (command("describe", self.object),)),)


class ControllerIdle(Stop, frozen=True):
    """The queue's controller should have acted, and has not."""

    OUTLOOK: ClassVar[Outlook | None] = None
    system: str
    what: str  # a whole sentence

    def say(self) -> str:
        return self.what

    def shared(self) -> Root:
        return Root(f"queue:{self.system}", f"{self.system} does not start jobs that it should")

    def remedies(self) -> tuple[Remedy, ...]:
        label = "app.kubernetes.io/name=kueue" if self.system == "Kueue" else "app=volcano-scheduler"
        commands = (command("describe", self.object), ("get", "pods", "-A", "-l", label))
        return (Remedy(f"Read its events, and check that {self.system} is running", commands),)
