"""A system pod that reserves much of the only node. No simulated fix shrinks those, so the card must name it."""

from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.rule import from_the_symptom
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.kinds import Kind
from bot.model.quantity import CPU, MEMORY, with_unit
from bot.model.requests import requests_of

_LARGE_SHARE = 3  # a third of the node


class SystemPodHoldsRoom(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    resource: str
    reserved: int
    at_most: int  # what would leave room
    static: bool

    def say(self) -> str:
        return f"{self.object.namespace}/{self.object.name} alone reserves {with_unit(self.resource, self.reserved)}."

    def remedies(self) -> tuple[Remedy, ...]:
        target = with_unit(self.resource, self.at_most)
        action = f"If it uses less, lower the request of {self.object.name} to {target}"
        where = "Its manifest is a file on the node. " if self.static else ""
        top = ("top", "pod", self.object.name, "-n", self.object.namespace)
        return (
            Remedy(action, (top,), f"{where}The change restarts it."),
            Remedy("Otherwise add a node, or a larger one"),
        )


def _follow(case: Case) -> Iterator[Link]:
    analysis = case.analysis
    if not analysis or case.cause is not Cause.INSUFFICIENT_RESOURCES or case.autoscaler:
        return
    if len(analysis.candidates) != 1 or len(analysis.scarce) != 1 or analysis.scarce[0] not in (CPU, MEMORY):
        return
    node, resource = case.snapshot.nodes[analysis.candidates[0]], analysis.scarce[0]
    short = analysis.asked[resource] - node.free(resource)
    for pod in node.pods if case.outlook is not Outlook.CLEARING else ():
        reserved = requests_of(pod, case.snapshot.site.version).get(resource, 0)
        large = reserved * _LARGE_SHARE >= node.allocatable.get(resource, 0) and reserved >= 2 * short
        if large and pod.namespace == "kube-system":
            static = pod.controller is not None and pod.controller.known is Kind.NODE
            yield SystemPodHoldsRoom(pod.ref, resource, reserved, reserved - short, static)
            return


RULE = from_the_symptom(_follow)
