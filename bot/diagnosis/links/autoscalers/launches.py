"""A node was asked for, and its machine did not launch, did not join, or did not become usable."""

from collections.abc import Iterator
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.autoscaling import stalled_for
from bot.diagnosis.case import Case
from bot.diagnosis.links.autoscalers.scope import MORE_NODES, STOPGAPS, reported_by, suitable_pools, wants_a_node
from bot.inventory.clouds import Cloud, cloud_of
from bot.inventory.pools import node_groups
from bot.model.autoscalers import NODE_POOL_LABEL, NodeClaim
from bot.model.cause import AutoscalerState, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind
from bot.model.meta import Condition
from bot.model.snapshot import Snapshot
from bot.model.words import clipped, span
from bot.signals.launch_errors import LaunchError, read_launch_error
from bot.signals.matching import Component

_ERRORS = {
    LaunchError.SPOT_ROLE: (
        "the account lacks the service-linked role for Spot",
        "Create the role: aws iam create-service-linked-role --aws-service-name spot.amazonaws.com",
    ),
    LaunchError.NO_ADDRESSES: (
        "its subnet has no free addresses",
        "Give the pool a subnet or range with free addresses",
    ),
    LaunchError.QUOTA: (
        "a quota of the cloud account is used up",
        "Have the cloud quota raised; meanwhile allow an instance family or capacity type under another quota",
    ),
    LaunchError.DISK_KEY: (
        "it may not use the KMS key of its disk",
        "Let the role that launches nodes use that key, in the key's policy",
    ),
    LaunchError.DENIED: (
        "the cloud denies the request",
        "Grant the autoscaler's cloud role the action that the error names, or lift the policy that denies it",
    ),
    LaunchError.NOT_OFFERED: (
        "that instance type is not offered to this account in that zone",
        "Allow other instance types or zones in the pool",
    ),
    LaunchError.SOLD_OUT: (
        "the cloud has no such machine to give",
        "Allow more instance types and zones in the pool, and on-demand if it is Spot only",
    ),
    LaunchError.BAD_TEMPLATE: (
        "the cloud rejects its launch settings",
        "Correct what the error names, in the launch template or NodeClass",
    ),
}
_UNINITIALIZED = {
    "StartupTaintsExist": "Mend the DaemonSet that is to remove that taint; if none is, take it out of startupTaints",
    "ResourceNotRegistered": "Install the device plugin for that resource, and let it tolerate the node's taints",
    "NodeNotReady": "Mend what keeps the node NotReady, most often its network plugin's pod",
}


class LaunchFails(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = None
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES | STOPGAPS
    error: LaunchError
    message: str  # empty where the card quotes it already

    def say(self) -> str:
        return f"The autoscaler cannot launch a node: {_ERRORS[self.error][0]}."

    def remedies(self) -> tuple[Remedy, ...]:
        note = f'The error is "{clipped(self.message, 200)}".' if self.message else ""
        return (Remedy(_ERRORS[self.error][1], note=note),)


class UnannouncedLaunchFails(LaunchFails, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = Outlook.NEEDS_CHANGE


class NeverJoined(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES | STOPGAPS
    machine: str
    age: timedelta | None
    on_aws: bool

    def say(self) -> str:
        when = f" {span(self.age)} ago" if self.age else ""
        return f"{self.machine} launched{when}, but has not joined the cluster."

    def remedies(self) -> tuple[Remedy, ...]:
        path = (
            "Check that its subnet and firewall let it reach the API server, and that its image and user data are right"
        )
        network = Remedy(path, note="The machine's console output and its kubelet's log say which.")
        role = "Check that the node's IAM role has an EKS access entry, or is in aws-auth with system:nodes"
        return (Remedy(role, note='If not, its kubelet logs "Unauthorized".'), network) if self.on_aws else (network,)


class NeverInitialized(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES | STOPGAPS | {FixKind.ADD_TOLERATION}
    node: str
    condition: Condition

    def say(self) -> str:
        why = clipped(self.condition.message or self.condition.reason, 140).rstrip(".")
        return f"The new node {self.node} joined, but is not initialized: {why}."

    def remedies(self) -> tuple[Remedy, ...]:
        action = _UNINITIALIZED.get(self.condition.reason, "Mend the agent that is to finish setting the node up")
        pods = ("get", "pods", "--all-namespaces", f"--field-selector=spec.nodeName={self.node}")
        return (Remedy(action, (pods,), "Karpenter counts on this node, so it launches no other for the pod."),)


def follow(case: Case) -> Iterator[Link]:
    if not wants_a_node(case):
        return
    report, snapshot = case.classification.autoscaler, case.snapshot
    on_aws = cloud_of(snapshot) is Cloud.EKS
    if report and report.state is AutoscalerState.LAUNCH_FAILED:
        error = read_launch_error(report.error or report.event.text)
        if error is LaunchError.NEVER_JOINED:
            yield NeverJoined(case.workload, "A new machine", None, on_aws)
            return
        if error:
            yield LaunchFails(case.workload, error, "")
            return
    if fault := next(filter(None, (_fault_of(claim, case) for claim in _claims_for(case))), None):
        yield fault
    elif report and reported_by(case, Component.CLUSTER_AUTOSCALER):
        failed = report.state is AutoscalerState.LAUNCH_FAILED
        for group in node_groups(snapshot) if failed or report.fault else ():
            if group.unregistered and (group.name in report.event.pools or group.scale_up == "Backoff"):
                yield NeverJoined(case.workload, f"A machine of the group {group.name}", None, on_aws)
                return


def _claims_for(case: Case) -> list[NodeClaim]:
    """The claim that the pod was promised. If there is none, the unfinished ones of pools that suit it."""
    report, snapshot = case.classification.autoscaler, case.snapshot
    if report and (own := snapshot.get(NodeClaim, "", report.event.node_claim)):
        return [own]
    if case.outlook is Outlook.CLEARING or (report and report.state):
        return []
    pools = {pool.name for pool in suitable_pools(case)}
    return [claim for claim in snapshot.derived(_unfinished) if claim.labels.get(NODE_POOL_LABEL) in pools]


def _unfinished(snapshot: Snapshot) -> list[NodeClaim]:
    claims = (claim for claim in snapshot.every(NodeClaim) if not claim.status.holds("Initialized"))
    return sorted((claim for claim in claims if not claim.terminating), key=lambda claim: claim.name)


def _fault_of(claim: NodeClaim, case: Case) -> Fault | None:
    status, now = claim.status, case.snapshot.now
    launched, initialized = status.condition("Launched"), status.condition("Initialized")
    if launched and launched.status != "True":
        error = read_launch_error(f"{launched.reason} {launched.message}")
        return UnannouncedLaunchFails(claim.ref, error, launched.message) if error and error in _ERRORS else None
    if not (age := stalled_for(claim, now)):
        return None
    if not (status.holds("Registered") or status.node_name):
        classes = {pool.spec.template.spec.node_class_ref.kind for pool in suitable_pools(case)}
        on_aws = cloud_of(case.snapshot) is Cloud.EKS or Kind.EC2_NODE_CLASS in classes
        return NeverJoined(claim.ref, f"The machine of NodeClaim {claim.name}", age, on_aws)
    report = case.classification.autoscaler
    node, promised = case.snapshot.nodes.get(status.node_name), report and report.event.node_claim == claim.name
    # A node that has taken other pods, and is full, is not why this one waits.
    holds_it_up = promised or (
        node and case.analysis and node.name in case.analysis.closest and node.tainted_or_cordoned
    )
    if initialized and initialized.status != "True" and status.node_name and holds_it_up:
        return NeverInitialized(claim.ref, status.node_name, initialized)
    return None
