"""A pod that waits for the rest of its gang. We do not read the PodGroup, so we know its pods but not its minCount."""

from collections import defaultdict
from typing import ClassVar

from bot.diagnosis import crosscheck
from bot.diagnosis.case import Classification, Details
from bot.diagnosis.outlook import LACK_OF_ROOM
from bot.model.cause import Cause, Outlook
from bot.model.evidence import Evidence, Facts
from bot.model.pod import Pod, SchedulingGroup, WorkloadRef
from bot.model.snapshot import Snapshot
from bot.model.words import clipped, count
from bot.signals.scheduler import SchedulerReason

Group = SchedulingGroup | WorkloadRef


class AboutGroup(Evidence, frozen=True):
    group: Group

    def runbook_facts(self) -> Facts:
        if isinstance(self.group, WorkloadRef):
            return {"group": f"workloads.scheduling.k8s.io/{self.group.name}"}
        return {"group": f"podgroups.scheduling.k8s.io/{self.group}"}


class WaitsForGroup(AboutGroup, frozen=True):
    TAG: ClassVar[str] = "untried"

    def describe(self) -> str:
        return f"It waits for its pod group {self.group}."


class GroupRefused(AboutGroup, frozen=True):
    def describe(self) -> str:
        return f"Its pod group {self.group} is placed together or not at all, and too few of its pods fit."


class GroupMustBeComplete(Evidence, frozen=True):
    def describe(self) -> str:
        return "The scheduler says nothing of a gang's pods until their group exists and has its minCount of them."


class GroupSize(Evidence, frozen=True):
    pods: int
    placed: int

    def describe(self) -> str:
        return f"We see {count(self.pods, 'pod')} of the group, {self.placed:,} with a node."


class MemberRefused(Evidence, frozen=True):
    pod: str  # in the same namespace
    reason: SchedulerReason

    def describe(self) -> str:
        return f'Of {self.pod}, the scheduler says "{clipped(self.reason.text, 200)}".'


def classify_in_group(pod: Pod, group: Group, snapshot: Snapshot, *, overdue: bool) -> Classification:
    """For a pod that the scheduler has not refused for a reason of its own."""
    members = snapshot.derived(_members, pod.namespace)[group]
    size = GroupSize(len(members), sum(bool(member.spec.node_name) for member in members))
    refused = next(filter(None, (_refusal(member, snapshot) for member in members)), None)
    if refused:
        outlook = Outlook.NEEDS_ROOM if refused.reason.cause in LACK_OF_ROOM else None
        return Classification(Cause.POD_GROUP, outlook, (GroupRefused(group),), Details((refused, size)))
    if pod.unscheduled_condition:
        return Classification(Cause.POD_GROUP, None, (GroupRefused(group),), Details((size,)))
    outlook = Outlook.NEEDS_CHANGE if overdue else None
    return Classification(Cause.POD_GROUP, outlook, (WaitsForGroup(group),), Details((GroupMustBeComplete(), size)))


def _refusal(member: Pod, snapshot: Snapshot) -> MemberRefused | None:
    reason = None if member.spec.node_name else crosscheck.furthest(crosscheck.scheduler_message_of(member, snapshot))
    return MemberRefused(member.name, reason) if reason and reason.cause is not Cause.POD_GROUP else None


def _members(namespace: str, snapshot: Snapshot) -> dict[Group, list[Pod]]:
    members = defaultdict(list)
    for pod in snapshot.objects_in(Pod, namespace).values():
        if (group := pod.spec.pod_group) and not pod.finished:
            members[group].append(pod)
    return members
