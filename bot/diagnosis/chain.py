"""Follows a case's symptom, link by link, to the object that is wrong."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from bot.diagnosis.autoscaling import AutoscalerReport
from bot.diagnosis.case import Case
from bot.diagnosis.links.registry import RULES
from bot.diagnosis.links.rule import WaitsFor
from bot.model.cause import AutoscalerState, Outlook
from bot.model.chain import Chain, Fault, Link, Unread
from bot.model.evidence import Evidence
from bot.model.kinds import Kind, Ref
from bot.model.sentences import Text, joined, mention, sentence

MAX_LINKS = 8
CaseOf = Callable[[Ref], Case | None]  # the case of another pod or workload, with no chain


class OwnCause(Fault, frozen=True):
    """Why a pod or workload that the case waits for is itself stuck."""

    headline: tuple[Evidence, ...]

    def say(self) -> Text:
        said = joined(each.describe() for each in self.headline)
        return sentence("{name} is stuck too: {said}", name=mention(self.object), said=said)


def with_chain(case: Case, case_of: CaseOf) -> Case:
    return with_links(case, _ChainBuilder(case_of).build(case))


def with_links(case: Case, chain: Chain) -> Case:
    """The case with this chain, and with the outlook that its root decides."""
    if not (chain.links or chain.wants):
        return case
    outlook = (chain.root and chain.root.OUTLOOK) or case.classification.outlook
    return replace(case, chain=chain, classification=replace(case.classification, outlook=outlook))


def headline_of(case: Case) -> tuple[Evidence, ...]:
    """The symptom, then the root. If the root is behind another stuck pod, the link to that pod comes between."""
    symptom, *rest = case.classification.headline
    if not ((root := case.chain.root) and root.IN_HEADLINE):
        return case.classification.headline
    if root.OUTLOOK:  # what is in progress will not help, but a limit still stands
        rest = [each for each in rest if isinstance(each, AutoscalerReport) and each.state is AutoscalerState.AT_LIMIT]
    bridge = next((link for link in case.chain.links if isinstance(link, WaitsFor) and link is not root), None)
    if bridge:
        return (symptom, bridge, root)
    return (root, *rest) if root.REPLACES_SYMPTOM else (symptom, root, *rest)


class _ChainBuilder:
    def __init__(self, case_of: CaseOf) -> None:
        self._case_of = case_of
        self._links: list[Link] = []
        self._wants: set[Kind] = set()
        self._visited: set[Ref] = set()

    def build(self, case: Case) -> Chain:
        self._follow(case)
        return Chain(tuple(self._links), frozenset(self._wants))

    def _follow(self, case: Case) -> None:
        self._visited.add(case.workload)
        report = case.classification.autoscaler
        evidence: Sequence[Evidence] = (*case.classification.headline, *([report] if report else []))
        while len(self._links) < MAX_LINKS and (found := self._next(evidence, case)):
            self._links += found
            evidence = found[-1:]
            if isinstance(found[-1], WaitsFor):
                self._follow_into(found[-1])
                return

    def _follow_into(self, link: WaitsFor) -> None:
        other = self._case_of(link.object)
        if other is None or other.workload in self._visited:
            return
        if other.classification.outlook is Outlook.CLEARING:
            self._links[-1] = _StillStarting(link.object)
        else:
            self._links.append(OwnCause(link.object, other.classification.headline))
            start = len(self._links)
            self._follow(other)
            # A link about a volume or a node can still name what belongs to that workload.
            self._links[start:] = [replace(each, behind=each.behind or other.workload) for each in self._links[start:]]

    def _next(self, evidence: Sequence[Evidence], case: Case) -> list[Link]:
        """The links of the first rule that finds a fault, or else of the first that finds anything."""
        best: list[Link] = []
        for rule in RULES:
            about = next((each for each in evidence if isinstance(each, rule.after)), None)
            # A link is evidence too, but a rule for any symptom must not run again after one.
            if about is None or (isinstance(about, Link) and not issubclass(rule.after, Link)):
                continue
            found = [link for link in rule.follow(about, case) if link not in self._links]
            self._wants.update(link.kind for link in found if isinstance(link, Unread) and link.gap is None)
            if any(isinstance(link, Fault) for link in found):
                return found
            best = best or found
        return best


class _StillStarting(Link, frozen=True):
    def say(self) -> Text:
        return sentence("It waits for {pod}, which is still starting.", pod=mention(self.object))
