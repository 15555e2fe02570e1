"""The namespace's own rules refuse the pod: its Pod Security level, or its node selector."""

from collections.abc import Iterator

from bot.diagnosis.case import Case
from bot.diagnosis.links.rule import ask_for
from bot.diagnosis.reported_errors import CreationRefused
from bot.model.chain import Fault, Link, Remedy
from bot.model.kinds import Kind, Ref
from bot.model.namespaces import Namespace
from bot.model.words import clipped, listed
from bot.signals import admission_details as details
from bot.signals.admission import AdmissionCheck

ENFORCE = "pod-security.kubernetes.io/enforce"


class PodSecurityForbids(Fault, frozen=True):
    level: str
    by_default: bool  # the namespace has no label, so the level is the cluster's
    host_access: tuple[str, ...]
    settings: tuple[str, ...]

    def say(self) -> str:
        source = "The cluster's default level" if self.by_default else f"The level {ENFORCE}={self.level}"
        if self.host_access:
            return f"{source} forbids {listed(self.host_access)}, which it uses."
        return f"{source} asks for a stricter securityContext."

    def remedies(self) -> tuple[Remedy, ...]:
        level, namespace = "privileged" if self.host_access else "baseline", self.object.name
        label = (("label", "namespace", namespace, f"{ENFORCE}={level}", "--overwrite"),)
        cost = f"That lowers the bar for every pod in {namespace}; a namespace of its own is safer."
        if self.host_access:
            drop = Remedy(f"Only if it can work without them, remove {listed(self.host_access)} from the template")
            return (Remedy(f"If it needs that access, set the namespace's level to {level}", label, cost), drop)
        what = listed(self.settings, 5) or "what the message asks for"
        own = Remedy(f"In the securityContext of each container, set {what}", note="Injected containers count too.")
        lower = Remedy(f"If it cannot run that way, set the namespace's level to {level}", label, cost)
        return (own, lower) if self.level == "restricted" else (own,)


class NoConstraintAllows(Fault, frozen=True):
    def say(self) -> str:
        return "No SecurityContextConstraint that its service account may use allows its securityContext."

    def remedies(self) -> tuple[Remedy, ...]:
        own = "Remove what the message objects to, often a fixed runAsUser or fsGroup, so that OpenShift assigns them"
        grant = (
            "If it needs them, grant its service account the narrowest SCC that fits (oc adm policy add-scc-to-user)"
        )
        return (Remedy(own), Remedy(grant, note="Every pod of that account gets those rights."))


class SelectorConflictsWithNamespace(Fault, frozen=True):
    selector: str

    def say(self) -> str:
        figure = f", {clipped(self.selector, 100)}" if self.selector else ""
        return f"Its nodeSelector contradicts the namespace's node-selector annotation{figure}."

    def remedies(self) -> tuple[Remedy, ...]:
        edit = (("edit", "namespace", self.object.name),)
        action = "Change the template's nodeSelector to agree, or empty the namespace's annotation"
        return (Remedy(action, edit, "The annotation steers every new pod in the namespace."),)


def follow(refused: CreationRefused, case: Case) -> Iterator[Link]:
    rejection, ref = refused.rejection, Ref(Kind.NAMESPACE, "", case.namespace)
    namespace, text = case.snapshot.get(Namespace, "", case.namespace), rejection.text
    if rejection.check is AdmissionCheck.POD_SECURITY and details.needs_security_context_constraint(text):
        yield NoConstraintAllows(ref)
    elif rejection.check is AdmissionCheck.POD_SECURITY and (level := rejection.subject.partition(":")[0]):
        label = namespace.labels.get(ENFORCE) if namespace else level
        if label in (None, level):  # or it has been changed since
            yield PodSecurityForbids(ref, level, not label, details.host_access(text), details.security_settings(text))
            yield from ask_for(case.snapshot, ref, Kind.NAMESPACE)
    elif details.conflicts_with_namespace_selector(text):
        notes = namespace.metadata.annotations if namespace else None
        yield SelectorConflictsWithNamespace(
            ref, (notes.node_selector or notes.openshift_node_selector) if notes else ""
        )
        yield from ask_for(case.snapshot, ref, Kind.NAMESPACE)
