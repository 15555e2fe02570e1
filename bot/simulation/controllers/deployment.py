"""A Deployment rolls within maxSurge and maxUnavailable, so old pods keep their room until new ones run."""

from collections import defaultdict
from collections.abc import Sequence

from bot.inventory.owners import revision_hash
from bot.model.kinds import Kind
from bot.model.pod import Pod
from bot.model.workloads import RollingUpdate, Workload
from bot.simulation.controllers.base import Stage, WorkloadController, share
from bot.simulation.policy import Policy
from bot.simulation.quotas import QuotaLedger
from bot.simulation.state import ClusterState


def allowance(deployment: Workload) -> tuple[int, int]:
    """How many pods over, and how many under, its replicas a rollout may go."""
    rules, replicas = deployment.spec.strategy.rolling_update or RollingUpdate(), deployment.spec.replicas
    surge = share(rules.max_surge, replicas, "25%", round_up=True)
    unavailable = share(rules.max_unavailable, replicas, "25%", round_up=False)
    return surge, min(replicas, unavailable or int(not surge))


class DeploymentController(WorkloadController):
    REVISIONS = Kind.REPLICA_SET
    OVERLAPS = True

    def __init__(
        self, owner: Workload, pods: Sequence[Pod], state: ClusterState, policy: Policy, quotas: QuotaLedger
    ) -> None:
        super().__init__(owner, pods, state, policy, quotas)
        self._lost: dict[str, int] = defaultdict(int)  # by revision, the pods that something else has deleted

    @property
    def rolls_out(self) -> bool:
        return not self.owner.spec.paused

    @property
    def steady(self) -> bool:
        return super().steady and self.number(self.template_hash) == len(self.pods)

    def deleted_by_other(self, pod: Pod) -> None:
        super().deleted_by_other(pod)
        self._lost[revision_hash(pod)] += 1

    def reconcile(self) -> bool:
        if self._lost:  # their ReplicaSet replaces them, even an old one, and even while the Deployment is paused
            return self._grow_revision(*self._lost.popitem())
        spec, new = self.owner.spec, [self.template_hash]
        old = [template_hash for template_hash in self.template_hashes if template_hash != self.template_hash]
        missing = spec.replicas - self.number(self.template_hash)
        if spec.paused:
            return self._scale_paused()
        if spec.strategy.type == "Recreate":
            still_stopping = not all(map(self.is_new, self.terminating.values()))
            return (
                self.shrink(old, len(self.pods))
                or self.shrink(new, -missing)
                or (not still_stopping and self.grow(missing))
            )
        surge, unavailable = allowance(self.owner)
        if self.shrink(new, -missing) or self.grow(min(missing, spec.replicas + surge - len(self.pods))):
            return True
        floor = spec.replicas - unavailable
        new_unavailable = self.number(self.template_hash) - self.number(self.template_hash, Stage.AVAILABLE)
        removable = len(self.pods) - floor - new_unavailable
        if removable <= 0:
            return False
        spare = self.number(stage=Stage.AVAILABLE) - floor
        return self.shrink(old, removable, up_to=Stage.FAILING) or self.shrink(old[:1], spare)

    def _scale_paused(self) -> bool:
        """It starts no rollout, but its one active ReplicaSet still follows `replicas`."""
        active = self.template_hashes or [revision.template_hash for revision in self.history[:1]]
        excess = len(self.pods) - self.wanted
        return len(active) == 1 and (self.shrink(active, excess) or self._grow_revision(active[0], -excess))

    def _grow_revision(self, template_hash: str, by: int) -> bool:
        kept = (revision.template for revision in self.history if revision.template_hash == template_hash)
        template = next(kept, self.owner.spec.template)
        for _ in range(by):
            self.create(self.draft(template, template_hash))
        return by > 0
