"""Raise a namespace's quotas once, by what all its refused workloads need."""

from collections.abc import Iterable, Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.links.refusals.quota import QuotaTooSmall
from bot.diagnosis.links.refusals.shortfall import QuotaNeed, joint_need
from bot.fixes.candidate import Candidate
from bot.fixes.rules.raise_quota import candidate_for


def propose(cases: Iterable[Case]) -> Iterator[tuple[Candidate, list[Case]]]:
    """One for each namespace, with the cases that it is for."""
    refused: dict[str, list[tuple[Case, QuotaNeed]]] = {}
    for case in cases:
        if not case.pods and isinstance(root := case.chain.root, QuotaTooSmall):
            refused.setdefault(case.namespace, []).append((case, root.need))
    for members in refused.values():
        need, own = joint_need([need for _, need in members]), [case for case, _ in members]
        yield candidate_for(need, own[0].snapshot), own
