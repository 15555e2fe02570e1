"""Where the pod is that a pod affinity asks for: stuck itself, never created, or in another namespace."""

from collections.abc import Iterator
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.causes.pod_affinity import NoMatchingPod
from bot.diagnosis.links.rule import LinkRule, Rules, WaitsFor, from_the_symptom
from bot.inventory.owners import owner_of, top_owners, workload_of
from bot.inventory.refusals import rejection_of
from bot.model.cause import Cause, Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.placement import PodAffinityTerm
from bot.model.pod import Pod
from bot.model.selectors import LabelSelector
from bot.model.sentences import Text, joined, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.words import count
from bot.model.workloads import Deployment, StatefulSet
from bot.scheduling.plugins.inter_pod_affinity import covers


class MatchingPodStuck(WaitsFor, frozen=True):
    def say(self) -> Text:
        return sentence("It waits for {name} to get a node.", name=mention(self.object))


class MatchingWorkloadScaledToZero(Fault, frozen=True):
    def say(self) -> Text:
        return sentence("{name} makes such pods, and is scaled to zero.", name=mention(self.object))

    def remedies(self) -> tuple[Remedy, ...]:
        ref = self.object
        command = ("scale", ref.kubectl_name, "-n", ref.namespace, "--replicas=1")
        return (Remedy(sentence("Scale {name} up", name=mention(ref)), (command,), "Ask first why it was stopped."),)


class MatchingPodInOtherNamespace(Fault, frozen=True):
    FIXED_BY: ClassVar[frozenset[FixKind]] = frozenset({FixKind.CORRECT_RULE})
    term: PodAffinityTerm
    matching_pod: Ref

    def say(self) -> Text:
        return sentence(
            "The rule does not look in the namespace of {pod}, which matches.", pod=mention(self.matching_pod)
        )

    def remedies(self) -> tuple[Remedy, ...]:
        action = sentence("Add the namespace of {pod} to the rule's namespaces", pod=mention(self.matching_pod))
        return (Remedy(action, targets=(self.matching_pod,)),)


class TooFewMatchingPods(Fault, frozen=True):
    """Each replica wants a node of its own, and one beside a pod of `object`."""

    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset({FixKind.ADD_NODES})
    has: int
    needed: int

    def say(self) -> Text:
        figures = f"has {count(self.has, 'replica')}, and this workload's {self.needed:,} need one each."
        return joined((mention(self.object), figures))

    def remedies(self) -> tuple[Remedy, ...]:
        ref = self.object
        command = ("scale", ref.kubectl_name, "-n", ref.namespace, f"--replicas={self.needed}")
        note = "Its new pods must land on other nodes, and it must be safe to run more of them."
        return (Remedy(sentence("Scale {name} up to match", name=mention(ref)), (command,), note),)


def _one_each(case: Case) -> Iterator[Link]:
    owner, snapshot = case.owner, case.snapshot
    if case.cause is not Cause.POD_ANTI_AFFINITY or not (owner and case.pod.spec.required_affinity):
        return
    term = case.pod.spec.required_affinity[0]
    if not term.label_selector or all(
        t.topology_key != term.topology_key for t in case.pod.spec.required_anti_affinity
    ):
        return
    beside = (
        pod for pod in _matching(term.label_selector, snapshot) if covers(term, case.pod, pod.namespace, snapshot)
    )
    if len(makers := {workload_of(pod, snapshot) for pod in beside}) == 1:
        maker = owner_of(makers.pop(), snapshot)
        if isinstance(maker, Deployment | StatefulSet) and maker.desired < owner.desired:
            yield TooFewMatchingPods(maker.ref, maker.desired, owner.desired)


def _matching(selector: LabelSelector, snapshot: Snapshot) -> list[Pod]:
    return snapshot.derived(_find_matching, selector, key=str(selector))


def _find_matching(selector: LabelSelector, snapshot: Snapshot) -> list[Pod]:
    return [pod for pod in snapshot.every(Pod) if selector.matches(pod.labels) and not pod.finished]


def _follow(found: NoMatchingPod, case: Case) -> Iterator[Link]:
    term, selector, snapshot = found.failed, found.failed.label_selector, case.snapshot
    if not (selector and found.key_exists) or case.outlook is Outlook.CLEARING:
        return
    matching = _matching(selector, snapshot)
    covered = [pod for pod in matching if covers(term, case.pod, pod.namespace, snapshot)]
    if any(pod.spec.node_name for pod in covered):
        return
    if stuck := next((pod for pod in covered if pod.pending and workload_of(pod, snapshot) != case.workload), None):
        yield MatchingPodStuck(stuck.ref)
    elif covered or Kind.POD in snapshot.gaps:
        return
    elif maker := _idle_maker(term, selector, case):
        yield maker
    elif len({pod.namespace for pod in matching}) == 1:  # with several, each probably has its own
        yield MatchingPodInOtherNamespace(case.workload, term, matching[0].ref)


def _idle_maker(term: PodAffinityTerm, selector: LabelSelector, case: Case) -> Fault | None:
    for namespace in term.namespaces or (case.namespace,):
        for owner in top_owners(case.snapshot, namespace):
            if not selector.matches(owner.spec.template.metadata.labels):
                continue
            if rejection_of(owner, case.snapshot):
                return MatchingPodStuck(owner.ref)
            if isinstance(owner, Deployment | StatefulSet) and not owner.desired:
                return MatchingWorkloadScaledToZero(owner.ref)
    return None


RULES: Rules = (LinkRule(NoMatchingPod, _follow), from_the_symptom(_one_each))
