"""The last rollout changed just what the scheduler refuses. That shows in the revisions, with no node in sight."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from msgspec.structs import replace

from bot.diagnosis import crosscheck
from bot.diagnosis.case import Case
from bot.diagnosis.links.placement.unseen_nodes import larger_than_nodes
from bot.diagnosis.links.rule import LinkRule
from bot.diagnosis.unplaced_evidence import SchedulerSays
from bot.inventory.owners import revision_before, template_of
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.pod import PodSpec
from bot.model.quantity import Amounts, rounded
from bot.model.requests import requests_of

# For each cause: a part of the template, and whether the new one is stricter in it than the old.
_STRICTER: dict[Cause, tuple[str, Callable[[PodSpec, PodSpec], object]]] = {
    Cause.NODE_AFFINITY: (
        "nodeSelector or node affinity",
        lambda old, new: (
            new.node_selector.items() - old.node_selector.items() or new.node_affinity not in (None, old.node_affinity)
        ),
    ),
    Cause.POD_AFFINITY: ("pod affinity", lambda old, new: _added(old.required_affinity, new.required_affinity)),
    Cause.POD_ANTI_AFFINITY: (
        "pod anti-affinity",
        lambda old, new: _added(old.required_anti_affinity, new.required_anti_affinity),
    ),
    Cause.TOPOLOGY_SPREAD: ("topology spread", lambda old, new: _added(old.hard_spreads, new.hard_spreads)),
    Cause.UNTOLERATED_TAINT: ("tolerations", lambda old, new: _added(new.tolerations, old.tolerations)),
}


class SinceLastRollout(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ROLL_BACK})
    revision: int  # the one before


class RuleChanged(SinceLastRollout, frozen=True):
    part: str

    def say(self) -> str:
        return f"The last rollout changed its {self.part}, from that of revision {self.revision}."


class RequestRaised(SinceLastRollout, frozen=True):
    resource: str
    before: int
    now: int

    def say(self) -> str:
        before, now = (rounded(self.resource, each) if each else "none" for each in (self.before, self.now))
        return f"The last rollout raised its {self.resource} request from {before} (revision {self.revision}) to {now}."


class RequestRaisedSlightly(RequestRaised, frozen=True):
    """By less than double. The nodes may simply be full, so room comes before a rollback."""

    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset()

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy("Ask whoever runs the cluster for more room: its nodes may simply be full"),)


def _added(old: tuple[object, ...], new: tuple[object, ...]) -> bool:
    return any(each not in old for each in new)


def _follow(said: SchedulerSays, case: Case) -> Iterator[Link]:
    snapshot, owner, cause = case.snapshot, case.owner, said.reason.cause
    before = revision_before(case.pod, owner, snapshot) if owner else None
    if not (owner and before) or case.outlook is Outlook.CLEARING:
        return
    old, new = before.template.spec, template_of(case.pod, owner, snapshot).spec
    if cause in _STRICTER and _STRICTER[cause][1](old, new):
        yield RuleChanged(case.workload, before.number, _STRICTER[cause][0])
    elif cause is Cause.INSUFFICIENT_RESOURCES:
        then, now = (_requests(spec, case) for spec in (old, new))
        for resource in crosscheck.lacking(case.pod, snapshot):
            if (was := then.get(resource, 0)) < (asked := now.get(resource, 0)):
                slightly = asked < 2 * was or (not was and "/" not in resource)  # a LimitRange may have set one
                yield (RequestRaisedSlightly if slightly and not larger_than_nodes(case) else RequestRaised)(
                    case.workload, before.number, resource, was, asked
                )
                return


def _requests(spec: PodSpec, case: Case) -> Amounts:
    """Of a template, where a limit stands for a request that is not set."""
    containers, inits = (
        tuple(
            replace(c, resources=replace(c.resources, requests={**c.resources.limits, **c.resources.requests}))
            for c in each
        )
        for each in (spec.containers, spec.init_containers)
    )
    pod = replace(case.pod, spec=replace(spec, containers=containers, init_containers=inits))
    return requests_of(pod, case.snapshot.site.version)


RULE = LinkRule(SchedulerSays, _follow)
