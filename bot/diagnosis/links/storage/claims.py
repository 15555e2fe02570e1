"""Faults of a claim itself: promised to the wrong node, never offered one, being deleted, or in another namespace."""

from collections.abc import Iterator
from datetime import timedelta
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.volume_unbound import NoVolumeOnAnyNode
from bot.diagnosis.links.rule import LinkRule, Rules, unread
from bot.diagnosis.unbound_pvcs import AboutPvc, PvcUnusable
from bot.inventory.claim_users import users_of
from bot.inventory.nodes import is_joining
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.evidence import Evidence
from bot.model.kinds import Kind, Ref
from bot.model.sentences import Text, mention, sentence
from bot.model.storage import Pvc, Volume
from bot.model.words import listed
from bot.scheduling.plugins.volume_binding import BindingFailure
from bot.scheduling.pvcs import PvcFault, pvcs_of

SELECTED_NODE = "volume.kubernetes.io/selected-node"
_CACHE_LAG = timedelta(seconds=15)  # a new pod can be seen before the change to its claim


def on_claim(verb: str, pvc: Ref, *more: str) -> tuple[str, ...]:
    return (verb, "pvc", pvc.name, "-n", pvc.namespace, *more)


def retain(volume: str) -> tuple[str, ...]:
    return ("patch", "pv", volume, "-p", '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}')


class PromisedElsewhere(Fault, frozen=True):
    REPLACES_SYMPTOM: ClassVar[bool] = True
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES})
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.UNCORDON})
    node: str
    gone: bool

    def say(self) -> str:
        state = "no longer exists" if self.gone else "cannot take this pod"
        return f"Its claim {self.object.name} has no volume yet, and is promised to {self.node}, which {state}."

    def remedies(self) -> tuple[Remedy, ...]:
        action = "Remove the claim's selected-node annotation, so that the scheduler chooses again"
        note = "The claim is unbound, so no data is lost."
        return (Remedy(action, (on_claim("annotate", self.object, f"{SELECTED_NODE}-"),), note),)


class SchedulerSkipped(Fault, frozen=True):
    REPLACES_SYMPTOM: ClassVar[bool] = True
    node: str

    def say(self) -> str:
        return (
            f"Its claim {self.object.name} waits for the scheduler to choose a node (WaitForFirstConsumer), "
            "but the pod sets nodeName, which skips the scheduler."
        )

    def remedies(self) -> tuple[Remedy, ...]:
        return (Remedy(f"Replace nodeName with a nodeSelector for {self.node}'s kubernetes.io/hostname label"),)


class DeletionHeld(Fault, frozen=True):
    holders: tuple[str, ...]
    erased_volume: str  # empty if the volume is known to outlive the claim, or there is none

    def say(self) -> str:
        return f"The deletion waits for {listed(self.holders)}, which still {'use' if self.holders[1:] else 'uses'} it."

    def remedies(self) -> tuple[Remedy, ...]:
        finish = f"Stop {listed(self.holders)} so that the deletion ends, then create the claim again"
        note = (
            "A deletion cannot be undone. To keep the data, clear the volume's claimRef and name it in the new claim."
        )
        if not self.erased_volume:
            return (Remedy(finish, note=note),)
        keep = f"First set volume {self.erased_volume} to Retain, or its data can go with the claim"
        return Remedy(keep, (retain(self.erased_volume),)), Remedy(finish, note=note)


class ClaimInOtherNamespace(Link, frozen=True):
    def say(self) -> Text:
        said = "There is a claim {pvc}, but a pod can use only those of its own namespace."
        return sentence(said, pvc=mention(self.object))


def _promised(_: Evidence, case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    if not case.pods or case.pod.spec.node_name or case.pod.spec.scheduling_gates or case.find(AboutPvc):
        return
    pvcs = (snapshot.get(Pvc, case.namespace, name) for name in case.pod.pvc_names)
    for pvc in pvcs:
        if not pvc or pvc.spec.volume_name or not (name := pvc.metadata.annotations.selected_node):
            continue
        if (node := snapshot.nodes.get(name)) is None:
            yield unread(snapshot, pvc.ref, Kind.NODE) or PromisedElsewhere(pvc.ref, name, gone=True)
            return
        if _promise_blocks(case) and not is_joining(node.node, snapshot.now) and not _shared(pvc, case):
            yield PromisedElsewhere(pvc.ref, name, gone=False)
            return


def _promise_blocks(case: Case) -> bool:
    """Whether the promised node is ruled out for good, or another lacks nothing but the promise."""
    if case.analysis is None or case.outlook is Outlook.CLEARING:
        return False
    found = case.find(NoVolumeOnAnyNode)
    return bool(found and found.failure is BindingFailure.PROMISED) or (Cause.VOLUME_UNBOUND,) in case.analysis.groups


def _shared(pvc: Pvc, case: Case) -> bool:
    """Whether the promise may have been made for another workload's pod."""
    own = {pod.name for pod in case.pods}
    return any(pod.name not in own for pod in users_of([pvc.name], pvc.namespace, case.snapshot) if not pod.finished)


def _skipped(_: Evidence, case: Case) -> Iterator[Link]:
    if case.cause not in (Cause.STARTING, Cause.VOLUME_MOUNT) or not case.pods or not case.pod.spec.node_name:
        return
    if case.snapshot.age_of(case.pod) < _CACHE_LAG:
        return
    # The scheduler binds a pod only after its claims, so a claim that still waits shows that it was skipped.
    for pvc, _class in pvcs_of(case.pod, case.snapshot).waiting:
        if not pvc.metadata.annotations.selected_node:
            yield SchedulerSkipped(pvc.ref, case.pod.spec.node_name)
            return


def _unusable(found: PvcUnusable, case: Case) -> Iterator[Link]:
    snapshot = case.snapshot
    if found.fault is PvcFault.MISSING:
        others = [pvc for ns in snapshot.objects.get(Kind.PVC, ()) if (pvc := snapshot.get(Pvc, ns, found.pvc))]
        if len(others) == 1:
            yield ClaimInOtherNamespace(others[0].ref)
    elif found.fault is PvcFault.DELETING and (pvc := snapshot.get(Pvc, case.namespace, found.pvc)):
        volume = snapshot.get(Volume, "", pvc.spec.volume_name)
        kept = volume is not None and volume.spec.persistent_volume_reclaim_policy == "Retain"
        users = users_of([pvc.name], pvc.namespace, snapshot)
        if holders := sorted(pod.name for pod in users if pod.spec.node_name):
            yield DeletionHeld(pvc.ref, tuple(holders), "" if kept else pvc.spec.volume_name)


RULES: Rules = (LinkRule(Evidence, _promised), LinkRule(Evidence, _skipped), LinkRule(PvcUnusable, _unusable))
