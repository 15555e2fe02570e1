"""Make a spread or an affinity count the nodes and pods that it was meant to, and keep it a hard rule."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.links.placement.pod_affinity import MatchingPodInOtherNamespace
from bot.diagnosis.links.placement.spread import CountsOldRevision, CountsTaintedNodes, CountsUnselectedNodes
from bot.diagnosis.links.placement.topology_keys import TopologyKeyRenamed
from bot.diagnosis.links.placement.wide_selectors import SelectorTooWide
from bot.fixes.candidate import Candidate
from bot.fixes.edits import own_link, spec_edit, written_spec
from bot.model.change import FixKind
from bot.model.placement import REQUIRED, PodAffinityTerm, Spread
from bot.model.pod import PodSpec
from bot.model.workloads import TEMPLATE_HASH
from bot.simulation.json_patch import PatchOperation, operation

# The first versions in which these fields of a spread work by default.
NODE_POLICIES, MATCH_LABEL_KEYS = (1, 26), (1, 27)
_SpecPath = tuple[str | int, ...]
_RuleEdit = tuple[FixKind, str, list[PatchOperation], str]  # the kind, action, operations and note


def propose(case: Case) -> Iterator[Candidate]:
    if written := written_spec(case):
        for kind, action, steps, note in (*_of_spreads(case, written), *_of_any_rule(case, written)):
            if steps:
                yield spec_edit(case, kind, action, steps, note)


def _of_spreads(case: Case, written: PodSpec) -> Iterator[_RuleEdit]:
    version = case.snapshot.site.version
    if (tainted := own_link(CountsTaintedNodes, case)) and version >= NODE_POLICIES:
        # On every hard spread, since the next one would count the same nodes.
        ignoring = (path for path, rule in _spreads(written) if rule.node_taints_policy != "Honor")
        steps = [operation("add", *path, "nodeTaintsPolicy", value="Honor") for path in ignoring]
        note = f"It still spreads by {tainted.rule.topology_key}, over the nodes that can take it."
        yield FixKind.HONOR_TAINTS, "Set nodeTaintsPolicy: Honor on its spread", steps, note
    if own_link(CountsUnselectedNodes, case):
        ignoring = (path for path, rule in _spreads(written) if rule.node_affinity_policy != "Honor")
        steps = [operation("add", *path, "nodeAffinityPolicy", value="Honor") for path in ignoring]
        yield FixKind.CORRECT_RULE, "Set nodeAffinityPolicy: Honor on its spread", steps, ""
    if own_link(CountsOldRevision, case) and version >= MATCH_LABEL_KEYS:
        steps = [
            operation("add", *path, "matchLabelKeys", value=(*rule.match_label_keys, TEMPLATE_HASH))
            for path, rule in _spreads(written)
            if rule.label_selector and TEMPLATE_HASH not in rule.match_label_keys
        ]
        note = "Each revision is then spread by itself."
        yield FixKind.CORRECT_RULE, f"Add {TEMPLATE_HASH} to its spread's matchLabelKeys", steps, note


def _of_any_rule(case: Case, written: PodSpec) -> Iterator[_RuleEdit]:
    spreads, beside = _spreads(written), _terms("podAffinity", written.required_affinity)
    apart = _terms("podAntiAffinity", written.required_anti_affinity)
    if renamed := own_link(TopologyKeyRenamed, case):
        # The API allows one hard spread for each key.
        free = all(rule.topology_key != renamed.right for _, rule in spreads)
        paths = [path for path, rule in spreads if free and rule.topology_key == renamed.wrong]
        paths += [path for path, term in beside if term.topology_key == renamed.wrong]
        steps = [operation("replace", *path, "topologyKey", value=renamed.right) for path in paths]
        yield FixKind.CORRECT_RULE, f"Use the topologyKey {renamed.right} in place of {renamed.wrong}", steps, ""
    if wide := own_link(SelectorTooWide, case):
        rules: list[tuple[_SpecPath, Spread | PodAffinityTerm]] = [*spreads] if wide.of_spread else [*apart]
        same = (path for path, rule in rules if rule.label_selector == wide.selector)
        steps = [operation("replace", *path, "labelSelector", value=wide.narrowed) for path in same]
        note = "Only if the rule is meant for its own replicas alone: it may then run beside the others."
        yield FixKind.CORRECT_RULE, f"Narrow the rule's labelSelector to {wide.narrowed}", steps, note
    if elsewhere := own_link(MatchingPodInOtherNamespace, case):
        # A selector, because a command must not name a namespace that the reader may not see.
        same = (path for path, term in beside if term.label_selector == elsewhere.term.label_selector)
        steps = [operation("add", *path, "namespaceSelector", value={}) for path in same]
        note = "To allow only that pod's namespace, list it under the rule's namespaces instead."
        yield FixKind.CORRECT_RULE, "Let the pod affinity look in every namespace", steps, note


def _spreads(written: PodSpec) -> list[tuple[_SpecPath, Spread]]:
    rules = enumerate(written.topology_spread_constraints)
    return [(("topologySpreadConstraints", index), rule) for index, rule in rules if rule.hard]


def _terms(field: str, terms: tuple[PodAffinityTerm, ...]) -> list[tuple[_SpecPath, PodAffinityTerm]]:
    return [(("affinity", field, REQUIRED, index), term) for index, term in enumerate(terms)]
