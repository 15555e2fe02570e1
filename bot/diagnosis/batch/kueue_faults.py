"""The states in which Kueue leaves a Workload, with what to do about each."""

from typing import ClassVar

from bot.diagnosis.batch.verdict import Stop, Wait, command, named, quoted, root_at
from bot.model.cause import Outlook
from bot.model.chain import Link, Remedy
from bot.model.diagnosis import Root
from bot.model.kinds import Ref
from bot.model.quantity import rounded
from bot.model.sentences import Text, mention, sentence
from bot.model.words import listed


class QueueStopped(Stop, frozen=True):
    policy: str

    def say(self) -> str:
        return f"The {named(self.object)} is stopped (stopPolicy: {self.policy})."

    def shared(self) -> Root:
        return root_at(self.object, "is stopped")

    def remedies(self) -> tuple[Remedy, ...]:
        patch = command("patch", self.object, "--type=merge", "-p", '{"spec":{"stopPolicy":"None"}}')
        note = "Someone stopped it on purpose, so ask first. All that waits in it may then start."
        return (Remedy(f"Resume {self.object.name} once the reason for the stop has passed", (patch,), note),)


class QueueInactive(Stop, frozen=True):
    message: str

    def say(self) -> str:
        return f"The {named(self.object)} admits nothing. Kueue says {quoted(self.message)}."

    def shared(self) -> Root:
        return root_at(self.object, "is inactive")

    def remedies(self) -> tuple[Remedy, ...]:
        return (
            Remedy(f"Mend what the Active condition of {self.object.name} names", (command("describe", self.object),)),
        )


class NamespaceNotSelected(Stop, frozen=True):
    namespace: str
    selector: str | None  # None if the queue has none, and "" if it was not read

    def say(self) -> str:
        if self.selector is None:
            return f"The {named(self.object)} has no namespaceSelector, and so takes work from no namespace."
        which = f" ({self.selector})" if self.selector else ""
        return f"The namespaceSelector of the {named(self.object)}{which} leaves out {self.namespace}."

    def shared(self) -> Root:
        return root_at(self.object, "leaves out a namespace that uses it")

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Use a queue that is meant for {self.namespace}, or ask the owner of {self.object.name} to select it"
        labels = ("get", "namespace", self.namespace, "--show-labels")
        return (Remedy(action, (command("get", self.object, "-o", "yaml"), labels)),)


class ResourceNotCovered(Stop, frozen=True):
    resource: str

    def say(self) -> str:
        return f"It asks for {self.resource}, for which the {named(self.object)} has no quota."

    def shared(self) -> Root:
        return root_at(self.object, f"has no quota for {self.resource}")

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Add {self.resource} to the coveredResources of {self.object.name}, with a quota in each flavor"
        return (
            Remedy(action, (command("get", self.object, "-o", "yaml"),)),
            Remedy(f"Submit it to a queue that covers {self.resource}"),
        )


class NoFlavorSuits(Stop, frozen=True):
    reasons: tuple[str, ...]

    def say(self) -> str:
        return f"No flavor of the {named(self.object)} can take it: {listed(self.reasons)}."

    def shared(self) -> Root:
        return root_at(self.object, "has no flavor for what is asked")

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Submit it again with requests, a selector and tolerations that suit a flavor, or to another queue"
        flavors = ("get", "resourceflavors.kueue.x-k8s.io", "-o", "yaml")
        note = "Tolerate a flavor's taint only if the job belongs on those nodes."
        return (Remedy(action, (command("get", self.object, "-o", "yaml"), flavors), note),)


class InvalidRequests(Stop, frozen=True):
    message: str

    def say(self) -> str:
        return f"Kueue refuses its requests: {quoted(self.message)}."

    def remedies(self) -> tuple[Remedy, ...]:
        limits = ("describe", "limitranges", "-n", self.object.namespace)
        return (Remedy("Submit it again with requests that are within its limits and the LimitRange", (limits,)),)


class NoQueueNamed(Stop, frozen=True):
    def say(self) -> str:
        return "It names no queue, so Kueue never admits it."

    def shared(self) -> Root:
        return Root(f"queue:unnamed/{self.object.namespace}", f"Jobs in {self.object.namespace} name no queue")

    def remedies(self) -> tuple[Remedy, ...]:
        queues = ("get", "localqueues.kueue.x-k8s.io", "-n", self.object.namespace)
        return (Remedy("Give it the label kueue.x-k8s.io/queue-name, with the name of a LocalQueue", (queues,)),)


class GivenUp(Stop, frozen=True):
    """`object` is the Workload."""

    check: str  # the admission check that rejected it, if that is known
    message: str

    def say(self) -> str:
        what = f"The admission check {self.check} rejected it" if self.check else "Kueue deactivated its Workload"
        return f"{what}: {quoted(self.message)}." if self.message else f"{what}."

    def shared(self) -> Root | None:
        title = f"The admission check {self.check} rejects jobs"
        return Root(f"queue:check/{self.check}", title) if self.check else None

    def remedies(self) -> tuple[Remedy, ...]:
        patch = command("patch", self.object, "--type=merge", "-p", '{"spec":{"active":true}}')
        return (
            Remedy("Mend what made it fail", (command("describe", self.object),)),
            Remedy("Once that is mended, put it back in the queue", (patch,), "Until then it would fail again."),
        )


class BehindStuckHead(Stop, frozen=True):
    """`object` is the ClusterQueue."""

    head: Ref
    root: Root | None  # the head's

    def say(self) -> Text:
        template = "{queue} is StrictFIFO, and the first in line, {head}, can never be admitted."
        return sentence(template, queue=self.object.name, head=mention(self.head))

    def shared(self) -> Root | None:
        return self.root

    def remedies(self) -> tuple[Remedy, ...]:
        first = sentence("Have the owner of {head} correct or withdraw it", head=mention(self.head))
        return (
            Remedy(first, targets=(self.head,)),
            Remedy(
                f"Have the owner of {self.object.name} set its queueingStrategy to BestEffortFIFO",
                note="Small jobs may then overtake large ones.",
            ),
        )


class BehindOthers(Wait, frozen=True):
    def say(self) -> str:
        return f"It waits its turn: {self.object.name} admits strictly in order, and others are ahead."

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy("Wait for those ahead of it", (command("describe", self.object),)),)


class CheckPending(Wait, frozen=True):
    check: str
    state: str
    message: str

    def say(self) -> str:
        said = f": {quoted(self.message)}" if self.message else ""
        return f"It waits for the admission check {self.check}, which is in the state {self.state}{said}."

    def remedies(self) -> tuple[Remedy, ...]:
        return (
            Remedy("If this lasts, see what the check's controller waits for", _about_check(self.object, self.check)),
        )


class CheckOverdue(Stop, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None  # it may yet pass, as when a cloud finds the nodes
    check: str
    state: str
    message: str

    def say(self) -> str:
        said = f": {quoted(self.message)}" if self.message else ""
        return f"The admission check {self.check} has been in the state {self.state} for over an hour{said}."

    def shared(self) -> Root:
        return Root(f"queue:check-overdue/{self.check}", f"The admission check {self.check} has not passed in an hour")

    def remedies(self) -> tuple[Remedy, ...]:
        action = "See what the check's controller waits for, and that it is running"
        return (Remedy(action, _about_check(self.object, self.check)),)


def _about_check(workload: Ref, check: str) -> tuple[tuple[str, ...], ...]:
    described = ("describe", "admissionchecks.kueue.x-k8s.io", check)
    return (command("describe", workload), *([] if check.startswith("-") else [described]))


class QuotaInUse(Link, frozen=True):
    resource: str
    used: int
    nominal: int
    cohort: str
    most: int | None  # None if the cohort was not read in full

    def say(self) -> str:
        used, nominal = rounded(self.resource, self.used), rounded(self.resource, self.nominal)
        own = f"{self.object.name} uses {used} {self.resource}, against a quota of {nominal}."
        if not self.cohort or self.most is None:
            return own
        if self.most <= self.nominal:
            return f"{own} It can borrow none in the cohort {self.cohort}."
        spare = rounded(self.resource, self.most - self.nominal)
        return f"{own} It can borrow up to {spare} more in the cohort {self.cohort}, when others leave that unused."


class KueueSays(Link, frozen=True):
    message: str

    def say(self) -> str:
        return f"Kueue last said {quoted(self.message)}."
