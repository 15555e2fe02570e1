"""Workloads whose pods block a drain. None of those pods is Pending, so they are found apart from the rest."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from bot.diagnosis.unseen import unread_kinds
from bot.inventory.budgets import HeldPod, Hold, Reason, blocked_nodes
from bot.inventory.clouds import pool_of
from bot.inventory.nodes import is_daemon
from bot.inventory.owners import job_owner_of, owner_of, workload_of
from bot.inventory.stranded import replicas_of
from bot.inventory.upgrade import cordon_root
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Finding
from bot.model.evidence import Evidence, described
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.sentences import Text, listed_texts, mention, sentence
from bot.model.snapshot import Gap, Snapshot
from bot.model.words import clipped, count, listed


class DrainBlocked(Evidence, frozen=True):
    nodes: tuple[str, ...]
    hold: Hold

    def describe(self) -> Text:
        names = listed_texts(mention(budget.ref, budget.name) for budget in self.hold.budgets)
        if self.hold.reason is Reason.OVERLAP:
            said = "{nodes} cannot be drained: the PodDisruptionBudgets {names} overlap, so no eviction is accepted."
            return sentence(said, nodes=listed(self.nodes), names=names)
        said = "{nodes} cannot be drained: the PodDisruptionBudget {names} allows no eviction, because {why}."
        return sentence(said, nodes=listed(self.nodes), names=names, why=self._why())

    def _why(self) -> Text:
        hold, status = self.hold, self.hold.budget.status
        pods, one = listed_texts(mention(pod.ref, pod.name) for pod in hold.culprits), len(hold.culprits) == 1
        match hold.reason:
            case Reason.NEEDS_ALL if status.desired_healthy > status.expected_pods:
                return f"it needs {count(status.desired_healthy, 'pod')} and covers only {status.expected_pods:,}"
            case Reason.NEEDS_ALL if status.expected_pods == 1:
                return "it needs its only pod"
            case Reason.NEEDS_ALL:
                return f"it needs all {status.expected_pods:,} of its pods"
            case Reason.REPLACEMENT_PENDING:
                said = "the replacement {pods} is Pending" if one else "the replacements {pods} are Pending"
                return sentence(said, pods=pods)
            case Reason.UNHEALTHY:
                return sentence("{pods} is not Ready" if one else "{pods} are not Ready", pods=pods)
            case Reason.PODS_MISSING:
                return f"some of the {count(status.expected_pods, 'pod')} that it expects do not exist"
            case Reason.STALE:
                return "its status is out of date"
        error = f' ("{clipped(hold.budget.sync_error, 120)}")' if hold.budget.sync_error else ""
        return f"it cannot tell how many pods there should be{error}"


class HeldWorkload(Struct, frozen=True):
    workload: Ref
    held: tuple[HeldPod, ...]  # by node

    @property
    def headline(self) -> DrainBlocked:
        """About the first pod's budget, and the nodes that this one blocks."""
        hold = self.held[0].hold
        nodes = (each.pod.spec.node_name for each in self.held if each.hold.budget is hold.budget)
        return DrainBlocked(tuple(dict.fromkeys(nodes)), hold)


def held_workloads(snapshot: Snapshot) -> dict[Ref, HeldWorkload]:
    return snapshot.derived(_held_workloads)


def _held_workloads(snapshot: Snapshot) -> dict[Ref, HeldWorkload]:
    found = defaultdict(list)
    for pods in blocked_nodes(snapshot).values():
        for each in pods:
            found[workload_of(each.pod, snapshot)].append(each)
    in_order = sorted(found, key=lambda workload: (workload.namespace, str(workload)))
    return {workload: HeldWorkload(workload, tuple(found[workload])) for workload in in_order}


def blocked_drains(snapshot: Snapshot) -> tuple[Finding, ...]:
    """One finding for each held workload."""
    return tuple(finding_of_held(each, snapshot) for each in held_workloads(snapshot).values())


def finding_of_held(found: HeldWorkload, snapshot: Snapshot) -> Finding:
    owner, pods = owner_of(found.workload, snapshot), [each.pod for each in found.held]
    roots = (cordon_root(pool_of(snapshot.nodes[pod.spec.node_name])) for pod in pods)
    desired, serving = replicas_of(found.workload, snapshot)
    return Finding(
        cause=Cause.CORDONED,
        causes=(Cause.CORDONED,),
        headline=(found.headline,),
        outlook=Outlook.NEEDS_CHANGE,
        cluster=snapshot.site.cluster,
        namespace=found.workload.namespace,
        workload=found.workload,
        job_owner=job_owner_of(owner),
        pods=tuple(sorted(pod.name for pod in pods)),
        since=snapshot.now,  # a refused eviction leaves no trace, so only a watcher can tell how long it has lasted
        desired=desired,
        serving=serving,
        labels=pods[0].labels,
        root=min(roots, key=lambda root: root.key),
        blocking=len(pods),
    )


def drain_notes(pods: list[Pod], snapshot: Snapshot) -> Iterator[Text]:
    """What to add when saying that these pods, of one workload, are not Pending."""
    nodes = (snapshot.nodes.get(pod.spec.node_name) for pod in pods if pod.holds_room and not is_daemon(pod))
    if not (cordoned := sorted({info.name for info in nodes if info and info.node.spec.unschedulable})):
        return
    if found := held_workloads(snapshot).get(workload_of(pods[0], snapshot)):
        yield sentence("But it blocks a drain. {said}", said=found.headline.describe())
    elif snapshot.gaps.get(Kind.DISRUPTION_BUDGET) is Gap.FORBIDDEN:
        yield f"It runs on the cordoned {listed(cordoned)}, and I cannot tell whether it blocks a drain."
        yield from described(unread_kinds(snapshot, [Kind.DISRUPTION_BUDGET]))
