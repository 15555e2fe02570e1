"""Reads the kinds that a chain asks for, and diagnoses again."""

from collections.abc import Callable, Collection
from typing import TypeVar

from bot.model.diagnosis import Diagnosis
from bot.model.kinds import Kind
from bot.model.plan import Plan
from bot.model.snapshot import Snapshot

MAX_ROUNDS = 4  # of reads: one kind can lead to another, as a webhook to its Service
WithKinds = Callable[[Snapshot, Collection[Kind]], Snapshot]  # returns the same snapshot if it adds nothing
Answer = TypeVar("Answer", tuple[Diagnosis, ...], Plan)


def follow_chains(
    diagnose: Callable[[Snapshot], Answer], snapshot: Snapshot, with_kinds: WithKinds
) -> tuple[Answer, Snapshot]:
    """The diagnoses or the plan, and the snapshot with all that was read for them."""
    answer = diagnose(snapshot)
    for _ in range(MAX_ROUNDS):
        wanted = answer.wants if isinstance(answer, Plan) else {kind for each in answer for kind in each.chain.wants}
        if not wanted or (fuller := with_kinds(snapshot, wanted)) is snapshot:
            break
        snapshot, answer = fuller, diagnose(fuller)
    return answer, snapshot
