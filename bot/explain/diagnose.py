"""A snapshot and a question in, diagnoses out. Each function refuses with a sentence that can be shown as it is."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.cases import case_of, cases, without_starting
from bot.diagnosis.chain import OwnCause, with_links
from bot.diagnosis.drains import HeldWorkload, blocked_drains, finding_of_held, held_workloads
from bot.diagnosis.finding import finding_of
from bot.diagnosis.unseen import check_all_clear
from bot.explain.card import diagnosis_of
from bot.explain.drain_card import drain_diagnosis
from bot.explain.resolve import Subjects, not_waiting, subjects
from bot.fixes import recheck as buttons
from bot.fixes.select import offer
from bot.inventory.owners import owner_of, workload_of
from bot.inventory.stranded import waiting_in
from bot.model.chain import Chain
from bot.model.change import Fix, FixKind, Target
from bot.model.diagnosis import Diagnosis, Finding, Question
from bot.model.errors import NotPending
from bot.model.kinds import Ref
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot


def explain(snapshot: Snapshot, question: Question) -> tuple[Diagnosis, ...]:
    return tuple(explain_lazily(snapshot, question))


def explain_lazily(snapshot: Snapshot, question: Question) -> Iterator[Diagnosis]:
    """A refusal comes at once. Each diagnosis has its fixes tried only when it is asked for."""
    asked = subjects(snapshot, question)
    return _diagnoses(snapshot, _cases_asked(snapshot, question, asked), asked)


def explain_subjects(snapshot: Snapshot, question: Question, asked: Subjects) -> tuple[Diagnosis, ...]:
    """For a name that was resolved already, perhaps in only a part of the snapshot."""
    return tuple(_diagnoses(snapshot, _cases_asked(snapshot, question, asked), asked))


def survey_subjects(snapshot: Snapshot, question: Question, asked: Subjects) -> tuple[Finding, ...]:
    """The same, with no fix tried."""
    found = tuple(map(finding_of, _cases_asked(snapshot, question, asked)))
    return found or tuple(finding_of_held(each, snapshot) for each in _held(snapshot, asked))


def explain_workload(snapshot: Snapshot, workload: Ref) -> tuple[Diagnosis, ...]:
    """Its pods that wait, and then those that block a drain."""
    waiting = tuple(map(_diagnose, without_starting(_cases_of(snapshot, workload))))
    held = held_workloads(snapshot).get(workload)
    return (*waiting, drain_diagnosis(held, snapshot)) if held else waiting


def survey(snapshot: Snapshot, namespace: str = "") -> tuple[Finding, ...]:
    """All that waits, with no fix tried."""
    everything = subjects(snapshot, Question(namespace=namespace))
    return tuple(
        map(
            finding_of,
            without_starting(cases(snapshot, everything.pods, everything.owners, everything.held, keep_analysis=False)),
        )
    )


def survey_with_drains(snapshot: Snapshot, namespace: str = "") -> tuple[Finding, ...]:
    """All that waits or blocks a drain."""
    drains = (finding for finding in blocked_drains(snapshot) if namespace in ("", finding.namespace))
    return (*survey(snapshot, namespace), *drains)


def recheck(snapshot: Snapshot, workload: Ref, kind: FixKind, targets: tuple[Target, ...]) -> Fix:
    """The fix with its button, if it is still safe and still works for just these targets."""
    return buttons.recheck(_cases_of(snapshot, workload), kind, targets, snapshot)


def _cases_asked(snapshot: Snapshot, question: Question, asked: Subjects) -> list[Case]:
    if asked.workload and asked.pods:
        found = _cases_with_siblings(snapshot, question.name, asked)
    else:
        found = cases(snapshot, asked.pods, asked.owners, asked.held, keep_analysis=True)
    if question.name and not found:
        if _held(snapshot, asked):
            return []
        raise not_waiting(snapshot, question, asked)
    if not found and (reservation := check_all_clear(snapshot, question.namespace)):
        raise NotPending(f"No Pending pod was found. {reservation}")
    return without_starting(found)


def _held(snapshot: Snapshot, asked: Subjects) -> list[HeldWorkload]:
    """Those that were asked for by name, and block a drain."""
    named = [owner.ref for owner in asked.owners] if asked.group else [asked.workload]
    return [held for workload in named if workload and (held := held_workloads(snapshot).get(workload))]


def _diagnoses(snapshot: Snapshot, found: list[Case], asked: Subjects) -> Iterator[Diagnosis]:
    if not found:
        yield from (drain_diagnosis(each, snapshot) for each in _held(snapshot, asked))
    for at, diagnosis in enumerate(map(_diagnose, found)):
        yield replace(diagnosis, caveats=(asked.detour, *diagnosis.caveats)) if asked.detour and not at else diagnosis


def _cases_with_siblings(snapshot: Snapshot, name: str, asked: Subjects) -> list[Case]:
    """The siblings of a pod share its card. Pods that could not be created are told of unless a pod was named."""
    names, first = {pod.name for pod in asked.pods}, asked.pods[0]
    around = (pod for pod in asked.around if pod.metadata.namespace == first.namespace)
    whole = _cases_among(around, snapshot, workload_of(first, snapshot), name)
    by_pod = name in names
    return [case for case in whole if any(pod.name in names for pod in case.pods) or not (case.pods or by_pod)]


def _cases_of(snapshot: Snapshot, workload: Ref) -> list[Case]:
    return _cases_among(waiting_in(snapshot, workload.namespace), snapshot, workload)


def _cases_among(pending: Iterable[Pod], snapshot: Snapshot, workload: Ref, first_pod: str = "") -> list[Case]:
    owner = owner_of(workload, snapshot)
    pods = [pod for pod in pending if workload_of(pod, snapshot) == workload]
    return cases(snapshot, pods, [owner] if owner else [], [workload], keep_analysis=True, first_pod=first_pod)


def _diagnose(case: Case) -> Diagnosis:
    offered, links = offer(case), case.chain.links
    last = next((at for at in reversed(range(len(links))) if isinstance(links[at], OwnCause)), None)
    if last is None or not (other := case_of(case.snapshot, links[last].object)):
        return diagnosis_of(case, offered.fixes, offered.warnings)
    other = with_links(other, Chain(links[last + 1 :]))
    return diagnosis_of(case, offered.fixes, offered.warnings, _diagnose(other))
