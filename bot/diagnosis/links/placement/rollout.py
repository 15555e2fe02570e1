"""A rollout that starts a new pod before it stops an old one, where there is a place for only one of them."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.candidates import AboutCandidates
from bot.diagnosis.links.rule import LinkRule
from bot.inventory.owners import pods_of, revision_hash, revisions
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link
from bot.model.change import FixKind
from bot.model.pod import Pod
from bot.model.workloads import DaemonSet, Deployment
from bot.simulation.controllers.daemon_set import surge_of
from bot.simulation.controllers.deployment import allowance

_SAMPLE = 20
_HOLDS = {
    Cause.INSUFFICIENT_RESOURCES: "holds the room",
    Cause.TOO_MANY_PODS: "holds the slot",
    Cause.HOST_PORT: "holds the port",
    Cause.POD_ANTI_AFFINITY: "is in the way",
}


class OldPodInTheWay(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ROLL_IN_PLACE})
    pod: str
    cause: Cause
    setting: str  # what keeps the old pod running

    def say(self) -> str:
        holds = f"Its own old pod {self.pod} {_HOLDS[self.cause]}"
        return f"{holds}, and with {self.setting} the rollout stops no old pod until a new one runs."


def old_pods(case: Case) -> list[Pod]:
    """The pods with a node that the case's pod is to replace."""
    own = revision_hash(case.pod)
    old = [pod for pod in _placed(case) if revision_hash(pod) != own]
    history = revisions(case.owner, case.snapshot) if old and case.owner else []
    return [] if history and history[0].template_hash != own else old


def _placed(case: Case) -> list[Pod]:
    return [pod for pod in pods_of(case.workload, case.snapshot) if pod.holds_room and not pod.terminating]


def _starts_new_pod_first(case: Case) -> str:
    """The setting that makes it so. Empty too if replicas lack a place anyway, as the rollout is then not at fault."""
    owner = case.owner
    if isinstance(owner, DaemonSet):
        surge = surge_of(owner) if owner.spec.update_strategy.type == "RollingUpdate" else 0
        return f"maxSurge {surge:,}" if surge else ""
    if not isinstance(owner, Deployment) or owner.spec.paused or owner.spec.strategy.type != "RollingUpdate":
        return ""
    if allowance(owner)[1] or len(_placed(case)) < owner.desired:
        return ""
    rules = owner.spec.strategy.rolling_update
    written = "25%" if rules is None or rules.max_unavailable is None else rules.max_unavailable
    return "maxUnavailable 0" if written in (0, "0%") else f"maxUnavailable {written} (rounded down to 0)"


def _follow(_: AboutCandidates, case: Case) -> Iterator[Link]:
    analysis = case.analysis
    if not analysis or case.cause not in _HOLDS or case.outlook is Outlook.CLEARING:
        return
    if not (setting := _starts_new_pod_first(case)):
        return
    for old in islice((pod for pod in old_pods(case) if pod.spec.node_name in analysis.replay.rows), _SAMPLE):
        name = old.spec.node_name
        if not analysis.replay.checks.blockers_if(case.snapshot.nodes[name], leaving=[old]):
            causes = [blocker.cause for blocker in analysis.replay.rows[name] if blocker.cause in _HOLDS]
            yield OldPodInTheWay(case.workload, old.name, next(iter(causes), case.cause), setting)
            return


RULE = LinkRule(AboutCandidates, _follow)
