"""Faults of a pod's device claims that keep it off every node."""

from datetime import timedelta
from difflib import get_close_matches
from typing import ClassVar

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Classification, Details
from bot.diagnosis.causes.device_claim import selector_error
from bot.diagnosis.crosscheck import scheduler_message_of
from bot.diagnosis.roots import missing_root
from bot.model.catalog import TYPE_OF
from bot.model.cause import Cause, Outlook
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.words import listed
from bot.scheduling.devices.blockers import SelectorFails
from bot.scheduling.devices.demand import ClaimFault, UnusableClaim, demand_of

CLAIM_CREATION = timedelta(minutes=1)  # a working controller has made a pod's claim by then
_TAGS = {
    ClaimFault.MISSING: "missing",
    ClaimFault.NO_CLASS: "no-device-class",
    ClaimFault.TOO_MANY: "device-count",
    ClaimFault.DELETED: "claim-deleted",
}


class ClaimCannotBeUsed(Evidence, frozen=True):
    claim: UnusableClaim
    existing: tuple[str, ...]  # of the kind that is missing, the nearest name first

    def describe(self) -> str:
        source, name = self.claim.source, self.claim.device_class
        verb = "is only" if len(self.existing) == 1 else "are"
        others = f" There {verb} {listed(self.existing)}." if self.existing else ""
        if name:
            return f"Its {source.kind} {source.name} asks for the DeviceClass {name}, which does not exist.{others}"
        return f"Its {source.kind} {source.name} {self.claim.fault.value}.{others}"

    def runbook_tags(self) -> tuple[str, ...]:
        return (_TAGS[self.claim.fault],) if self.claim.fault in _TAGS else ()

    def runbook_facts(self) -> Facts:
        return {} if self.claim.fault is ClaimFault.MISSING else {"source": self.claim.source.kubectl_name}


class ClaimNotMade(Evidence, frozen=True):
    TAG: ClassVar[str] = "claim-not-made"
    template: str

    def describe(self) -> str:
        return f"No claim has been made for it from the template {self.template}."


class NotQueuedWithoutClaim(Evidence, frozen=True):
    def describe(self) -> str:
        return "The scheduler does not look at a pod, and gives no reason, until its claims exist."


def classify_claims(pod: Pod, snapshot: Snapshot) -> Classification | None:
    demand = demand_of(pod, snapshot)
    silent = Details(() if pod.unscheduled_condition else (NotQueuedWithoutClaim(),))
    if claim := demand.unusable:
        missing = Ref(Kind.DEVICE_CLASS, "", claim.device_class) if claim.device_class else claim.source
        lacking = claim.fault in (ClaimFault.MISSING, ClaimFault.NO_CLASS)
        headline = ClaimCannotBeUsed(claim, _existing(missing, snapshot) if lacking else ())
        root = missing_root(missing.kind, missing.namespace, missing.name) if lacking else None
        details = silent if claim.fault in (ClaimFault.MISSING, ClaimFault.DELETED) else Details()
        return Classification(Cause.DEVICE_CLAIM, Outlook.NEEDS_CHANGE, (headline,), details, root=root)
    unmade = next((own.source.name for own in demand.claims if not (own.claim or own.resource)), None)
    if unmade and snapshot.age_of(pod) > CLAIM_CREATION and not pod.unscheduled_condition:
        return Classification(Cause.DEVICE_CLAIM, Outlook.NEEDS_CHANGE, (ClaimNotMade(unmade),), silent)
    return None


def classify_selector_error(analysis: NodeAnalysis) -> Classification | None:
    """A selector that fails on one device ends the scheduler's attempt, even if another node would do."""
    said = scheduler_message_of(analysis.pod, analysis.snapshot)
    if said.total is not None or all(reason.cause is not Cause.DEVICE_CLAIM for reason in said.reasons):
        return None  # the scheduler reports no error
    for name, row in analysis.replay.rows.items():
        if row and isinstance(row[0], SelectorFails):
            headline = selector_error(name, row[0], analysis)
            return Classification(Cause.DEVICE_CLAIM, Outlook.NEEDS_CHANGE, (headline,), analysis=analysis)
    return None


def _existing(missing: Ref, snapshot: Snapshot) -> tuple[str, ...]:
    """Pods' own claims are left out: no other pod could name one."""
    objects = snapshot.objects_in(TYPE_OF[Kind(missing.kind)], missing.namespace).values()
    names = sorted(
        each.name for each in objects if not each.controller_ref or each.controller_ref.known is not Kind.POD
    )
    return tuple(dict.fromkeys((*get_close_matches(missing.name, names[:200], 1), *names)))
