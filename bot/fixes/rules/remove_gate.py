"""Remove one scheduling gate by hand: a last resort, since we cannot know what the gate's owner waits for."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.fixes.candidate import Candidate
from bot.model.cause import Cause
from bot.model.change import FixKind
from bot.model.words import listed
from bot.simulation.changes import RemoveGate

MAX_PODS = 3


def propose(case: Case) -> Iterator[Candidate]:
    """Never for a pod that Kueue holds: Kueue deletes a pod that starts without being admitted."""
    if case.cause is not Cause.SCHEDULING_GATE or any(pod.spec.gated_by_kueue for pod in case.pods):
        return
    gate, *others = case.pod.spec.gate_names
    pods = sorted((pod for pod in case.pods if gate in pod.spec.gate_names), key=lambda pod: pod.name)[:MAX_PODS]
    action = (
        f"As a last resort, and only if its owner agrees, remove the gate {gate} from {listed(p.name for p in pods)}"
    )
    note = "That skips whatever the gate waits for, such as a quota or a check, and cannot be undone."
    note += f" The pod would still wait for {listed(others)}." if others else ""
    yield Candidate(FixKind.REMOVE_GATE, action, tuple(RemoveGate(pod, gate) for pod in pods), note)
