"""No node suits a selector or an affinity that the pod was given after its template."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.links.authors import written
from bot.diagnosis.links.rule import ask_for
from bot.model.cause import AutoscalerState, Cause
from bot.model.chain import Fault, Link, Remedy
from bot.model.change import FixKind
from bot.model.kinds import Kind, Ref
from bot.model.meta import Labels
from bot.model.namespaces import Namespace
from bot.model.pod import PodSpec
from bot.model.pod_classes import RuntimeClass
from bot.model.selectors import LabelSelector
from bot.model.words import clipped

_UPSTREAM, _OPENSHIFT = "scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector"


class AddedRule(Fault, frozen=True):
    RULES_OUT: ClassVar[frozenset[FixKind]] = frozenset(
        {FixKind.CORRECT_SELECTOR, FixKind.DROP_SELECTOR, FixKind.RELAX_AFFINITY, FixKind.RECREATE_POD}
    )
    rule: str


class NamespaceAddsSelector(AddedRule, frozen=True):
    REPLACES_SYMPTOM: ClassVar[bool] = True
    annotation: str
    is_daemon: bool

    def say(self) -> str:
        lacking = "the node that this one is for lacks that" if self.is_daemon else "no node that it selects has that"
        return f"The namespace's annotation {self.annotation} adds {self.rule} to every pod, and {lacking}."

    def remedies(self) -> tuple[Remedy, ...]:
        name = self.object.name
        command = ("annotate", "namespace", name, f"{self.annotation}=", "--overwrite")
        note = f"Every new pod in {name} may then go to any node. {written.RECREATE}"
        other = "Or move the DaemonSet to a namespace whose annotation is empty"
        return (
            Remedy(f"Empty or correct the node-selector annotation of the namespace {name}", (command,), note),
            Remedy(other if self.is_daemon else f"If the annotation is right, add nodes that have {self.rule}"),
        )


class RuntimeClassAddsSelector(AddedRule, frozen=True):
    def say(self) -> str:
        return f"Its RuntimeClass {self.object.name} adds {self.rule}, to keep it on nodes that have that runtime."

    def remedies(self) -> tuple[Remedy, ...]:
        action = f"Add nodes with that runtime and the label {self.rule}, or label those that have it already"
        edit = (("edit", self.object.kubectl_name),)
        return (
            Remedy(action, note="On a node without the runtime, the pod cannot start."),
            Remedy(
                "If such nodes have another label, correct the class's scheduling.nodeSelector", edit, written.RECREATE
            ),
        )


class WebhookAddsRule(AddedRule, frozen=True):
    webhooks: tuple[Ref, ...]
    may_be_namespace: bool

    def say(self) -> str:
        who = f"a mutating webhook{written.suspects(self.webhooks)}"
        other = "the namespace's node-selector annotation" if self.may_be_namespace else "a cluster-wide default"
        return f"Its template does not have {self.rule}: {who} or {other} added it."

    def remedies(self) -> tuple[Remedy, ...]:
        commands = written.show_webhooks(self.webhooks)
        if self.may_be_namespace:
            commands += (("describe", "namespace", self.object.namespace),)
        action = f"Change the policy that adds {self.rule}, or exempt this workload from it"
        return (Remedy(action, commands, f"An edit of the template does not remove it. {written.RECREATE}"),)


def follow(case: Case) -> Iterator[Link]:
    if case.cause is not Cause.NODE_AFFINITY or not written.is_unplaced(case):
        return
    if case.autoscaler in (AutoscalerState.AT_LIMIT, AutoscalerState.LAUNCH_FAILED):
        return  # a pool suits the pod as it is
    snapshot, spec, template = case.snapshot, case.pod.spec, written.written_spec(case)
    added = dict(spec.node_selector.items() - (template.node_selector.items() if template else set()))
    is_daemon = case.workload.known is Kind.DAEMON_SET  # its controller writes each pod's node affinity
    if template and not is_daemon and spec.node_affinity != template.node_affinity and spec.node_affinity:
        affinity = replace(spec.affinity, node_affinity=template.affinity.node_affinity)
        if _selects_a_node(replace(spec, affinity=affinity), case):
            rule = f"the node affinity {clipped(str(spec.node_affinity), 100)}"
            yield WebhookAddsRule(case.workload, rule, written.mutating_webhooks(case), False)
            yield from ask_for(snapshot, case.workload, Kind.MUTATING_WEBHOOKS, Kind.NAMESPACE)
            return
    if not added or not _selects_a_node(_without(spec, added), case):
        return
    if fault := _known_author(added, case, is_daemon):
        yield fault
        return
    if template:
        rule, runtime = _shown(added), Ref(Kind.RUNTIME_CLASS, "", spec.runtime_class_name)
        if runtime.name and not snapshot.sees(Kind.RUNTIME_CLASS):
            yield RuntimeClassAddsSelector(runtime, rule)
        else:
            yield WebhookAddsRule(
                case.workload, rule, written.mutating_webhooks(case), not snapshot.sees(Kind.NAMESPACE)
            )
        yield from ask_for(snapshot, case.workload, Kind.MUTATING_WEBHOOKS)
    yield from ask_for(
        snapshot, case.workload, Kind.NAMESPACE, *([Kind.RUNTIME_CLASS] if spec.runtime_class_name else [])
    )


def _known_author(added: Labels, case: Case, is_daemon: bool) -> Fault | None:
    def blocking(selector: Labels) -> str:
        own = dict(added.items() & selector.items())
        return _shown(own) if own and _selects_a_node(_without(case.pod.spec, own), case) else ""

    runtime = case.snapshot.get(RuntimeClass, "", case.pod.spec.runtime_class_name)
    if runtime and (rule := blocking(runtime.scheduling.node_selector)):
        return RuntimeClassAddsSelector(runtime.ref, rule)
    if namespace := case.snapshot.get(Namespace, "", case.namespace):
        notes = namespace.metadata.annotations
        for annotation, text in ((_OPENSHIFT, notes.openshift_node_selector), (_UPSTREAM, notes.node_selector)):
            pairs = (pair.partition("=") for pair in text.split(","))
            if rule := blocking({key.strip(): value.strip() for key, _, value in pairs}):
                return NamespaceAddsSelector(namespace.ref, rule, annotation, is_daemon)
    return None


def _selects_a_node(spec: PodSpec, case: Case) -> bool:
    return any(spec.selects(node.labels, node.name) for node in case.snapshot.nodes.values())


def _without(spec: PodSpec, keys: Labels) -> PodSpec:
    return replace(spec, node_selector={key: value for key, value in spec.node_selector.items() if key not in keys})


def _shown(selector: Labels) -> str:
    return clipped(str(LabelSelector(dict(sorted(selector.items())))), 100)
