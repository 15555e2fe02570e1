"""A webhook handed the pod to a scheduler, or put a gate on it, and nothing has taken it from there."""

from collections.abc import Iterator
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.authors import written
from bot.diagnosis.links.rule import ask_for
from bot.model.cause import Cause
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.pod import FARGATE_SCHEDULER

_USUAL_HOLD = timedelta(minutes=5)


class WebhookSetsScheduler(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.DROP_SCHEDULER_NAME, FixKind.RECREATE_POD})
    scheduler: str
    webhooks: tuple[Ref, ...]

    def say(self) -> str:
        return f"Its template does not name that scheduler: a mutating webhook{written.suspects(self.webhooks)} set it."

    def remedies(self) -> tuple[Remedy, ...]:
        other = "If that scheduler is no longer used, remove its webhook, or exempt this namespace from it"
        return (
            Remedy(f"Bring the scheduler {self.scheduler} back; its log says why it does not take the pod"),
            Remedy(other, written.show_webhooks(self.webhooks), written.RECREATE),
        )


class WebhookAddsGate(Fault, frozen=True):
    gate: str
    webhooks: tuple[Ref, ...]

    def say(self) -> str:
        return f"The gate is not in its template: a mutating webhook{written.suspects(self.webhooks)} added it."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Check the controller behind that webhook, which is to remove {self.gate}"
        note = "If it was uninstalled, remove its webhook too, or every new pod gets the gate."
        return (Remedy(action, written.show_webhooks(self.webhooks), note),)


def follow(case: Case) -> Iterator[Link]:
    if case.cause not in (Cause.NO_SCHEDULER, Cause.SCHEDULING_GATE) or not written.is_unplaced(case):
        return
    if not (template := written.written_spec(case)):
        return
    spec = case.pod.spec
    gates = [name for name in spec.gate_names if name not in template.gate_names]
    overdue = case.snapshot.age_of(case.pod) > _USUAL_HOLD
    # Kueue's gate and Fargate's scheduler are always added this way.
    if gates and overdue and not spec.gated_by_kueue:
        yield WebhookAddsGate(case.workload, gates[0], written.mutating_webhooks(case))
    elif case.cause is Cause.NO_SCHEDULER and spec.scheduler_name not in (template.scheduler_name, FARGATE_SCHEDULER):
        yield WebhookSetsScheduler(case.workload, spec.scheduler_name, written.mutating_webhooks(case))
    else:
        return
    yield from ask_for(case.snapshot, case.workload, Kind.MUTATING_WEBHOOKS, Kind.NAMESPACE)
