"""A quota is used up: by what, and which figure would do."""

from collections.abc import Iterator
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.refusals.shortfall import QuotaNeed, quota_need
from bot.diagnosis.reported_errors import CreationRefused
from bot.inventory.owners import workload_of
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Ref
from bot.model.namespaces import Quota, QuotaScope, in_one_unit
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.words import count, listed, sentences
from bot.model.workloads import Deployment, Workload
from bot.simulation.controllers.deployment import allowance
from bot.simulation.quotas import covers_pod, quota_cost

RETRY = "The controller tries again by itself, within 17 minutes."
_STUCK = timedelta(minutes=30)
_ALL_PODS = "count/pods"  # the only entry that counts finished pods


class QuotaTooSmall(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.RAISE_QUOTA})
    need: QuotaNeed
    note: str

    def say(self) -> str:
        missing = self.need.missing
        return self._figures(f"the {count(missing, 'missing pod')}" if missing > 1 else "the missing pod")

    def remedies(self) -> tuple[Remedy, ...]:
        commands = tuple(shortfall.change.kubectl() for shortfall in self.need.shortfalls)
        return (Remedy(raise_action(self.need), commands, self.note),)

    def _figures(self, purpose: str) -> str:
        shortfall = self.need.shortfalls[0]
        entry = shortfall.entries[0]
        used, hard, needed = in_one_unit(entry.name, entry.used, entry.hard, entry.needed)
        scope = f" for {listed(map(_scope, shortfall.scopes))} pods" if shortfall.scopes else ""
        return f"It allows {hard} {entry.name}{scope}, with {used} in use; {purpose} would take that to {needed}."


class NoRoomToSurge(QuotaTooSmall, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset()
    workload: Ref
    can_roll_in_place: bool
    replicas: int

    def say(self) -> str:
        return self._figures("the rollout, which starts a new pod before it stops an old one,")

    def remedies(self) -> tuple[Remedy, ...]:
        patch = '{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}'
        command = ("patch", self.workload.kubectl_name, "-n", self.workload.namespace, "-p", patch)
        cost = "It serves with one pod fewer meanwhile." if self.replicas > 1 else "It is down until the new pod runs."
        in_place = Remedy(
            "Or set maxSurge to 0 and maxUnavailable to 1, so that an old pod stops first", (command,), cost
        )
        return (*super().remedies(), *([in_place] if self.can_roll_in_place else []))


class QuotaCountsFinishedPods(Fault, frozen=True):
    phases: tuple[str, ...]
    finished: int

    def say(self) -> str:
        return f"Its {_ALL_PODS} includes {count(self.finished, 'finished pod')} that nobody has deleted."

    def remedies(self) -> tuple[Remedy, ...]:
        delete = ("delete", "pods", "-n", self.object.namespace)
        commands = tuple((*delete, f"--field-selector=status.phase={phase}") for phase in self.phases)
        note = "Their logs go with them. Give Jobs a ttlSecondsAfterFinished, or the quota fills again."
        return (Remedy("Delete the finished pods", commands, note),)


class QuotaHeldByStuckPods(Link, frozen=True):
    holders: tuple[Ref, ...]
    pods: int

    def say(self) -> str:
        held = f"The quota also counts {count(self.pods, 'long-Pending pod')} of {listed(self.holders)}."
        return f"{held} Removing what is stuck would free enough."


def follow(refused: CreationRefused, case: Case) -> Iterator[Link]:
    need, snapshot = quota_need(refused.rejection, case), case.snapshot
    if not need or not case.owner:
        return
    ref, note = need.shortfalls[0].quota, raise_note(need, snapshot)
    quota = snapshot.get(Quota, ref.namespace, ref.name)
    entries = [entry.name for shortfall in need.shortfalls for entry in shortfall.entries]
    if entries == [_ALL_PODS]:
        done = [pod for pod in snapshot.objects_in(Pod, ref.namespace).values() if pod.finished]
        if _frees_enough(done := [pod for pod in done if not quota or covers_pod(quota, pod)], need, snapshot):
            yield QuotaCountsFinishedPods(ref, tuple(sorted({pod.status.phase for pod in done})), len(done))
            return
    if not need.missing and isinstance(case.owner, Deployment):
        yield NoRoomToSurge(ref, need, note, case.workload, _rolls_in_place(case.owner, need), case.owner.desired)
    else:
        yield QuotaTooSmall(ref, need, note)
    stuck = [pod for pod in snapshot.pending_in(ref.namespace) if _is_stuck(pod, case)]
    if quota and _frees_enough(stuck := [pod for pod in stuck if covers_pod(quota, pod)], need, snapshot):
        yield QuotaHeldByStuckPods(ref, tuple(sorted({workload_of(pod, snapshot) for pod in stuck})), len(stuck))


def raise_action(need: QuotaNeed) -> str:
    parts = (
        f"the quota {each.quota.name} to {listed((f'{entry.name}={entry.figure}' for entry in each.entries), 4)}"
        for each in need.shortfalls
    )
    return f"Raise {listed(parts)}"


def raise_note(need: QuotaNeed, snapshot: Snapshot) -> str:
    ref = need.shortfalls[0].quota
    quota = snapshot.get(Quota, ref.namespace, ref.name)
    if quota and (above := quota.controller):
        return sentences(f"{above.kind} {above.name} owns the quota and would undo this: set it there.", RETRY)
    return sentences("The quota is someone's budget, so ask its owner.", RETRY)


def _scope(scope: QuotaScope) -> str:
    negated = "non-" if scope.operator in ("NotIn", "DoesNotExist") else ""
    return sentences(f"{negated}{scope.scope_name}", listed(scope.values, joiner="or"))


def _is_stuck(pod: Pod, case: Case) -> bool:
    return case.snapshot.age_of(pod) > _STUCK and workload_of(pod, case.snapshot) != case.workload


def _frees_enough(pods: list[Pod], need: QuotaNeed, snapshot: Snapshot) -> bool:
    costs = [quota_cost(pod, snapshot.site.version) for pod in pods]
    return len(need.shortfalls) == 1 and all(
        entry.needed - sum(cost.get(entry.name, 0) for cost in costs) <= entry.hard
        for entry in need.shortfalls[0].entries
    )


def _rolls_in_place(owner: Workload, need: QuotaNeed) -> bool:
    """Whether the strategy keeps every old pod, and the quota would hold the new ones without the extra pod."""
    entries = (entry for shortfall in need.shortfalls for entry in shortfall.entries)
    keeps_all = owner.spec.strategy.type != "Recreate" and not allowance(owner)[1]
    return keeps_all and all(e.needed == e.used + e.per_pod and e.used <= e.hard for e in entries)
