"""Karpenter ignores a NodePool that is not Ready, which is mostly its NodeClass's doing."""

from collections.abc import Iterator
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.links.autoscalers.scope import MORE_NODES, STOPGAPS
from bot.diagnosis.links.rule import ask_for
from bot.model.autoscalers import AksNodeClass, AutoModeNodeClass, Ec2NodeClass, NodeClass, NodePool
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Ref
from bot.model.meta import Condition
from bot.model.snapshot import Snapshot
from bot.model.words import clipped

_TYPES: dict[str, type[NodeClass]] = {each.KIND: each for each in (Ec2NodeClass, AutoModeNodeClass, AksNodeClass)}
_RECONCILED_BY = timedelta(minutes=5)
_MENDS = {
    "SubnetsReady": "Make its subnetSelectorTerms match: tag the subnets, or correct the terms",
    "SecurityGroupsReady": "Make its securityGroupSelectorTerms match: tag the security groups, or correct the terms",
    "AMIsReady": "Correct its amiSelectorTerms, so that they find an image for this Kubernetes version",
    "InstanceProfileReady": "Correct its role or instanceProfile, and check that the role exists and may be passed",
    "ValidationSucceeded": "Correct what the message names; if a call is denied, grant it to Karpenter's cloud role",
}
_UNRECONCILED = "Check that Karpenter can reach the cloud's API with its role; its log has the error"


class PoolFault(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES


class PoolBroken(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = MORE_NODES | STOPGAPS


class PoolNotReady(PoolBroken, frozen=True):
    condition: Condition
    node_class: Ref | None

    def say(self) -> str:
        return f"NodePool {self.object.name} is not Ready, so it launches nothing: {_why(self.condition)}."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.node_class and "NodeClass" in f"{self.condition.type}{self.condition.message}":
            action = f"Mend {self.node_class}; its conditions say whether subnets, security groups, image or role fail"
            return (Remedy(action, (("describe", self.node_class.kubectl_name),)),)
        return (Remedy("Mend what the NodePool's conditions name", (("describe", self.object.kubectl_name),)),)


class NodeClassGone(PoolBroken, frozen=True):
    pool: str
    terminating: bool

    def say(self) -> str:
        state = "is being deleted" if self.terminating else "does not exist"
        return f"NodePool {self.pool} launches nothing, as its {self.object.kind} {self.object.name} {state}."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Create another NodeClass" if self.terminating else f"Create {self.object}"
        look = (("get", self.object.kind.lower()),)
        note = "A new nodeClassRef makes Karpenter replace the pool's nodes."
        return (Remedy(f"{action}, or point the nodeClassRef of NodePool {self.pool} at one that exists", look, note),)


class NodeClassNotReady(PoolBroken, frozen=True):
    pool: str
    condition: Condition

    def say(self) -> str:
        own = f"{self.object.kind} {self.object.name}"
        return f"NodePool {self.pool} launches nothing, as its {own} is not Ready: {_why(self.condition)}."

    def remedies(self) -> tuple[Remedy, ...]:
        if self.condition.type == "Ready" and self.condition.status == "False":  # so every part of it is in order
            action = f"Make Karpenter check {self.object} again: restart Karpenter, or make a small edit to its spec"
            note = "Only its Ready condition fails, which a passing error can leave behind. If it stays, check "
            return (Remedy(action, (("describe", self.object.kubectl_name),), f"{note}Karpenter's cloud role."),)
        mend = _MENDS.get(self.condition.type, "Correct what that condition names")
        action = _UNRECONCILED if self.condition.status == "Unknown" else f"Edit {self.object}. {mend}"
        return (Remedy(action, (("describe", self.object.kubectl_name),)),)


def why_not_ready(pool: NodePool, snapshot: Snapshot) -> Iterator[Link]:
    """Nothing for a pool that can launch nodes."""
    named = pool.spec.template.spec.node_class_ref
    type_ = _TYPES.get(named.kind)
    ref = Ref(type_.KIND, "", named.name) if type_ and named.name else None
    # NodeRegistrationHealthy is only a report; it does not stop launches.
    own = _failing(tuple(c for c in pool.status.conditions if c.type != "NodeRegistrationHealthy"), snapshot)
    if not own and pool.status.holds("Ready"):
        return
    node_class = snapshot.get(type_, "", named.name) if type_ else None
    if node_class and node_class.terminating:
        yield NodeClassGone(node_class.ref, pool.name, terminating=True)
    elif node_class and (failing := _failing(node_class.status.conditions, snapshot)):
        yield NodeClassNotReady(node_class.ref, pool.name, failing)
    elif own and ref and type_ and not node_class and (snapshot.sees(type_.KIND) or own.reason == "NodeClassNotFound"):
        yield NodeClassGone(ref, pool.name, terminating=False)
    elif own:
        yield PoolNotReady(pool.ref, own, ref)
        yield from ask_for(snapshot, pool.ref, *([type_.KIND] if type_ else []))


def _failing(conditions: tuple[Condition, ...], snapshot: Snapshot) -> Condition | None:
    """The most telling one. Ready only sums up the others, and validation fails whenever one of them does."""
    now = snapshot.now
    failing = (
        each
        for each in conditions
        if each.status == "False"
        or (each.status != "True" and now - (each.last_transition_time or now) > _RECONCILED_BY)
    )
    return min(failing, key=lambda c: (c.status != "False", c.type == "Ready", "Validation" in c.type), default=None)


def _why(condition: Condition) -> str:
    return clipped(condition.message or condition.reason or condition.type, 140).rstrip(".")
