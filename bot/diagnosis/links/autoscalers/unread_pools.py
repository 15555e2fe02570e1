"""What Karpenter's event shows by itself, when its pools were not read, as with the older Provisioners."""

import re
from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.autoscaling import newest_event
from bot.diagnosis.case import Case
from bot.diagnosis.links.autoscalers.scope import MORE_NODES, STOPGAPS
from bot.model.autoscalers import NODE_POOL_LABEL
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind

_NO_TYPE = "no instance type"
_POOL_WITH_NO_TYPE = re.compile(r'(?:nodepool|provisioner) "([a-z0-9.-]{1,63})",[^;]{0,400}no instance type')
_POOL_KEYS = (NODE_POOL_LABEL, "karpenter.sh/provisioner-name")
ON_OFFER = "Karpenter launches only in a zone that is both allowed and has a selected subnet."


class LimitLeavesNoInstanceType(Fault, frozen=True):
    """Karpenter drops the types that would pass a limit, and then finds none."""

    OUTLOOK: ClassVar[Outlook | None] = None
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES | STOPGAPS
    pool: str

    def say(self) -> str:
        return (
            f"Karpenter finds no instance type, yet nodes of {self.pool} are large enough: it is likely near its limit."
        )

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Raise spec.limits of the NodePool or Provisioner {self.pool}"
        return (
            Remedy(action, note="If they leave room for a whole node, its requirements have been narrowed instead."),
        )


class NoOffering(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES | {FixKind.DROP_SELECTOR}
    pool: str

    def say(self) -> str:
        return f"Karpenter's pool {self.pool} matches it, but has no instance type on offer for it."

    def remedies(self) -> tuple[Remedy, ...]:
        return (
            Remedy(f"Check that the zones which {self.pool} allows are ones where its subnets are", note=ON_OFFER),
            Remedy("Otherwise allow more instance types or capacity types in it, or raise its limits"),
        )


def _no_offering(case: Case) -> Iterator[Link]:
    """A request that is too large for every node is explained by that."""
    event = newest_event(case.pods, case.snapshot)
    if event and case.cause is not Cause.REQUEST_TOO_LARGE and (named := _POOL_WITH_NO_TYPE.search(event.message)):
        yield NoOffering(case.workload, named[1])


def _near_limit(case: Case) -> Iterator[Link]:
    report, analysis = case.classification.autoscaler, case.analysis
    if not (report and analysis and _NO_TYPE in report.event.text) or case.outlook is not Outlook.NEEDS_ROOM:
        return
    large = analysis.nodes(analysis.closest)
    if pool := next((node.labels[key] for node in large for key in _POOL_KEYS if key in node.labels), ""):
        yield LimitLeavesNoInstanceType(case.workload, pool)


def from_events_alone(case: Case) -> list[Link]:
    return list(_near_limit(case)) or list(_no_offering(case))
