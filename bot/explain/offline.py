"""Cards that need no cluster: one read from pasted text, and a cause's page of the runbook."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import ClassVar

from msgspec.structs import replace

from bot.diagnosis.autoscaling import AutoscalerReport
from bot.diagnosis.case import Details
from bot.diagnosis.links.kubelet.image_name import from_the_name
from bot.diagnosis.links.kubelet.pull_secrets import PullSecretMissing
from bot.diagnosis.outlook import LACK_OF_ROOM
from bot.diagnosis.reported_errors import CannotStart, CreationRefused, KubeletSays, RefusalDetail
from bot.diagnosis.unplaced_evidence import FargateRefuses
from bot.explain.paste_evidence import SchedulerFails, ShortOf, claim_of, reason_tags, short_of, template_tags
from bot.explain.root_fixes import for_root
from bot.explain.runbook import MAX_ADVICE, Filler, RunbookStep, page_for, runbook_facts, runbook_tags
from bot.inventory.nodes import is_startup_taint
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.chain import Chain, Fault
from bot.model.change import Fix
from bot.model.diagnosis import Diagnosis, Finding
from bot.model.evidence import Evidence, Facts
from bot.model.kinds import Kind, Ref
from bot.model.placement import Taint
from bot.model.snapshot import Site
from bot.model.words import clipped, count
from bot.signals.admission import Rejection
from bot.signals.autoscaler import AutoscalerEvent
from bot.signals.kubelet import KubeletError, KubeletFault, missing_pull_secrets
from bot.signals.paste.reading import Fact, Paste, cause_of_fact, read_paste
from bot.signals.scheduler import SchedulerReason
from bot.signals.scheduler_failures import read_scheduler_failure

MAX_FACTS = 8
_NO_CLUSTER = ("any-node", "unfixed", "room")  # the runbook tags to assume when no cluster was read
_FACT = re.compile(r"\{(\w+)\}")
_OBVIOUS = {"pod", "namespace", "node", "container", "claim", "volume", "cluster", "region"}  # as placeholders


class Remark(Enum):
    FROM_TEXT = "Read from pasted text: no cluster was seen, and nothing was simulated."
    FIRST_FAILURE = "The scheduler names only the first rule that each node fails, so there may be more."
    PLACED = "The events also show that the pod then got a node, so this is in the past."
    OLD_PROMISE = "If the node was promised more than 15 minutes ago, do not count on it."
    PREEMPTING = "The scheduler is evicting pods of lower priority to make room for it."
    STARTUP = "An agent on the node removes such a taint once it is ready."
    NO_EVENTS = "Paste the output of the describe command below, with its Events."


class AboutPaste(Evidence, frozen=True):
    remark: Remark

    def describe(self) -> str:
        return self.remark.value


class CauseTitle(Evidence, frozen=True):
    cause: Cause

    def describe(self) -> str:
        return f"{page_for(self.cause).title}."


class CauseMeaning(Evidence, frozen=True):
    cause: Cause

    def describe(self) -> str:
        return page_for(self.cause).meaning


class OnlyAutoscalerSpoke(Evidence, frozen=True):
    state: AutoscalerState
    template_tags: tuple[str, ...] = ()

    def describe(self) -> str:
        return (
            "The text has the autoscaler's word only. The pod's FailedScheduling event says why no node takes it now."
        )

    def runbook_tags(self) -> tuple[str, ...]:
        return (f"only-{self.state}", *self.template_tags)


class OnlyStatusShown(Evidence, frozen=True):
    status: str

    def describe(self) -> str:
        return f"The text shows that the pod waits ({self.status}), but not why."


class StartUpTaintRemains(Evidence, frozen=True):
    TAG: ClassVar[str] = "startup"

    def describe(self) -> str:
        return "A node still has a start-up taint."


class Quoted(Evidence, frozen=True):
    cause: Cause
    text: str
    nodes: int | None = None
    earlier: bool = False

    def describe(self) -> str:
        lead = ", ".join(
            filter(None, ("Earlier" if self.earlier else "", count(self.nodes, "node") if self.nodes else ""))
        )
        name = "a reason that we do not know" if self.cause is Cause.UNKNOWN else self.cause
        return f'{lead}{": " if lead else ""}"{clipped(self.text, 240)}" ({name}).'


class MoreReasons(Evidence, frozen=True):
    number: int

    def describe(self) -> str:
        return f"And {count(self.number, 'more reason')}."


def explain_text(text: str) -> Diagnosis:
    paste = read_paste(text)
    page = page_for(paste.cause)
    main = next((fact for fact in paste.facts if cause_of_fact(fact) is paste.cause), None)
    # New nodes are of no use to a pod that has one, or that was never created.
    event = None if isinstance(main, Rejection | KubeletError) else paste.autoscaler
    headline, details = _evidence(main, event, paste)
    others = (f for f in paste.facts if (f is not main or not details.why) and not _is_bare_status(f))
    quoted: list[Evidence] = list(dict.fromkeys(_quoted(fact, paste) for fact in others))
    if len(quoted) > MAX_FACTS:
        quoted[MAX_FACTS:] = [MoreReasons(len(quoted) - MAX_FACTS)]
    claim = claim_of(main) if isinstance(main, SchedulerReason) else None
    evidence = (headline, *details.why, *details.more, *([claim] if claim else []))
    facts = {"pod": paste.pod, "namespace": paste.namespace, **runbook_facts(evidence)}
    assumed = () if isinstance(headline, ShortOf) else _NO_CLUSTER  # the usual advice is about CPU
    tags = (*runbook_tags(evidence), *reason_tags(paste.cause, _newest_reasons(paste)), *assumed, "pasted")
    filler = Filler(Site(), facts, tags, placeholders=True)
    root = _root(main, paste) if isinstance(main, KubeletError) else None
    since_scheduled = paste.placed and isinstance(main, SchedulerReason) and paste.cause is not Cause.UNKNOWN
    scaling_up = event is not None and event.state is AutoscalerState.SCALING_UP
    preempting = paste.preempting and isinstance(main, SchedulerReason)
    remarks = {
        Remark.FROM_TEXT: True,
        Remark.PLACED: since_scheduled,
        Remark.OLD_PROMISE: scaling_up and not since_scheduled,
        Remark.PREEMPTING: preempting and not since_scheduled,
        Remark.FIRST_FAILURE: paste.total and isinstance(main, SchedulerReason) and not since_scheduled,
    }
    advice = [*_autoscaler_advice(event, paste.cause), *filler.advice(_runnable(page.advice, facts))]
    advice = [] if since_scheduled else [*for_root(root, (), Site())] if root else advice
    finding = Finding(
        cause=paste.cause,
        causes=paste.causes or (paste.cause,),
        headline=(headline, root) if root else (headline,),
        outlook=_outlook(paste.cause, since_scheduled or scaling_up or preempting),
        autoscaler=paste.autoscaler.state if paste.autoscaler else None,
        namespace=paste.namespace,
        workload=Ref(Kind.POD, paste.namespace, paste.pod) if paste.pod else None,
        pods=(paste.pod,) if paste.pod else (),
    )
    return Diagnosis(
        finding=finding,
        chain=Chain((root,) if root else ()),
        why=(*details.why, *quoted),
        more=details.more,
        fixes=tuple(advice[:MAX_ADVICE]),
        caveats=tuple(AboutPaste(remark) for remark, applies in remarks.items() if applies),
        confirm=filler.commands(_runnable(page.confirm, facts)),
        prevent=filler.prose(page.prevent),
        docs_url=page.docs,
    )


def explain_cause(cause: Cause) -> Diagnosis:
    page = page_for(cause)
    filler = Filler(Site(), {}, ("unspecific", *_NO_CLUSTER), placeholders=True)
    return Diagnosis(
        finding=Finding(cause=cause, causes=(cause,), headline=(CauseTitle(cause),)),
        why=(CauseMeaning(cause),),
        fixes=tuple(filler.advice(page.advice)[:MAX_ADVICE]),
        confirm=filler.commands(page.confirm),
        prevent=filler.prose(page.prevent),
        docs_url=page.docs,
    )


def _runnable(steps: Iterable[RunbookStep], facts: Facts) -> list[RunbookStep]:
    """The steps without the commands that would have a placeholder which the reader cannot be expected to fill."""
    known = _OBVIOUS | {name for name, fact in facts.items() if fact}
    return [replace(step, run=tuple(run for run in step.run if known >= set(_FACT.findall(run)))) for step in steps]


def _root(error: KubeletError, paste: Paste) -> Fault | None:
    pod = Ref(Kind.POD, "", paste.pod)  # the reader has the text, so no scope applies
    missing = (missing_pull_secrets(fact.text) for fact in paste.facts if isinstance(fact, KubeletError))
    names = next(filter(None, missing), ())
    lacks_a_secret = names and error.fault in (KubeletFault.IMAGE_DENIED, KubeletFault.IMAGE_OTHER) and not error.detail
    return from_the_name(error, pod) or (PullSecretMissing(pod, names) if lacks_a_secret else None)


def _evidence(main: Fact | None, event: AutoscalerEvent | None, paste: Paste) -> tuple[Evidence, Details]:
    """The headline, and what goes under it."""
    cause = paste.cause
    reports = (AutoscalerReport(event, event.state),) if event else ()
    more = (CauseMeaning(cause), *reports)
    if isinstance(main, Rejection):
        return CreationRefused(main), Details((RefusalDetail(main.for_display()),), more)
    if isinstance(main, KubeletError):
        vague = main.is_unclassified  # otherwise the cause's meaning lists what the message has ruled out
        return CannotStart(main), Details((KubeletSays(main.text),), more if vague else ())
    if event and main is None:
        return AutoscalerReport(event, event.state), Details(more=(_only(event),))
    if main and main.is_bare_status:
        return OnlyStatusShown(main.text), Details(more=(AboutPaste(Remark.NO_EVENTS),))
    if main and main.from_fargate:
        return FargateRefuses(), Details()
    if main and cause is Cause.UNTOLERATED_TAINT and is_startup_taint(Taint(key=main.subject)):
        return StartUpTaintRemains(), Details(more=(AboutPaste(Remark.STARTUP), *reports))
    if main and cause is Cause.UNKNOWN and (failure := read_scheduler_failure(main.text)):
        return SchedulerFails(failure), Details(more=reports)
    if cause is Cause.INSUFFICIENT_RESOURCES and (lacking := short_of(_newest_reasons(paste))):
        return lacking, Details(more=more)
    return CauseTitle(cause), Details(more=more)


def _newest_reasons(paste: Paste) -> list[SchedulerReason]:
    return [fact for fact in paste.facts if isinstance(fact, SchedulerReason) and fact not in paste.earlier]


def _only(event: AutoscalerEvent) -> OnlyAutoscalerSpoke:
    return OnlyAutoscalerSpoke(event.state, tuple(template_tags(event)))


def _is_bare_status(fact: Fact) -> bool:
    return isinstance(fact, SchedulerReason) and fact.is_bare_status


def _autoscaler_advice(event: AutoscalerEvent | None, cause: Cause) -> list[Fix]:
    """Advice on the autoscaler's event.

    "No pool suits it" gets advice only if the pod lacks room, as an autoscaler reports that for any other cause too.
    """
    if event is None or cause is Cause.UNKNOWN:
        return []
    if event.state is AutoscalerState.NO_MATCHING_POOL and cause not in LACK_OF_ROOM:
        return []
    return Filler(Site(), {}, _only(event).runbook_tags()).advice(page_for(Cause.UNKNOWN).advice)


def _quoted(fact: Fact, paste: Paste) -> Quoted:
    if not isinstance(fact, SchedulerReason):
        return Quoted(cause_of_fact(fact), fact.text)
    earlier = fact in paste.earlier or (paste.placed and isinstance(paste.facts[0], KubeletError))
    return Quoted(fact.cause, fact.text, fact.count, earlier)


def _outlook(cause: Cause, clearing: bool) -> Outlook | None:
    if cause is Cause.UNKNOWN:
        return None
    if clearing or cause is Cause.STARTING:
        return Outlook.CLEARING
    needs_room = cause in (*LACK_OF_ROOM, Cause.POD_ANTI_AFFINITY, Cause.TOPOLOGY_SPREAD)
    return Outlook.NEEDS_ROOM if needs_room else Outlook.NEEDS_CHANGE
