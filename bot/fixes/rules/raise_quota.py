"""A quota refuses a workload's pods: raise it by just enough for all that are missing."""

from bot.diagnosis.case import Case
from bot.diagnosis.links.refusals.quota import raise_action, raise_note
from bot.diagnosis.links.refusals.shortfall import QuotaNeed, quota_need
from bot.diagnosis.reported_errors import CreationRefused
from bot.fixes.candidate import Candidate
from bot.fixes.describe import unverified, verified
from bot.fixes.verify import FixVerifier
from bot.model.change import Fix, FixKind
from bot.model.snapshot import Snapshot

NOT_MODELLED = "Not verified: admission counts more than the template asks for."
_NO_NODE = "In simulation the pods are then created, but find no node."


def candidate_for(need: QuotaNeed, snapshot: Snapshot) -> Candidate:
    changes = tuple(shortfall.change for shortfall in need.shortfalls)
    return Candidate(FixKind.RAISE_QUOTA, raise_action(need), changes, raise_note(need, snapshot))


def fixes(case: Case) -> tuple[Fix, ...]:
    refused = case.find(CreationRefused)
    need = quota_need(refused.rejection, case) if refused else None
    if not need or not need.missing:  # a rollout that is stalled lacks no replica; its link has the remedies
        return ()
    candidate = candidate_for(need, case.snapshot)
    if not need.modelled:
        return (unverified(case, candidate, NOT_MODELLED),)
    verifier = FixVerifier(case)
    trial = verifier.worst(candidate.changes)
    if verifier.helps(trial):
        return (verified(case, candidate, trial),)
    no_node = trial.finished and not trial.unseen and trial.after.pending > trial.before.pending
    return (unverified(case, candidate, _NO_NODE if no_node else ""),)
