"""The template names something that is not there: a ServiceAccount, a class, or the quota that a class needs."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import ClassVar

from bot.diagnosis.case import Case
from bot.diagnosis.links.refusals.quota import RETRY
from bot.diagnosis.links.rule import ask_for
from bot.diagnosis.reported_errors import CreationRefused
from bot.model.cause import Outlook
from bot.model.chain import Fault, Link, Remedy
from bot.model.kinds import Kind, Ref
from bot.model.pod_classes import PriorityClass, RuntimeClass
from bot.model.words import listed
from bot.signals import admission_details as details
from bot.signals.admission import AdmissionCheck

_FIELDS: dict[str, str] = {Kind.PRIORITY_CLASS: "priorityClassName", Kind.RUNTIME_CLASS: "runtimeClassName"}


class PodClassMissing(Fault, frozen=True):
    REPLACES_SYMPTOM: ClassVar[bool] = True
    workload: Ref
    existing: tuple[str, ...]
    similar: str

    def say(self) -> str:
        kind, name = self.object.kind, self.object.name
        others = f"; the cluster has {self.similar or listed(self.existing)}" if self.existing else ""
        return f"Its pods cannot be created: their {kind} {name} does not exist{others}."

    def remedies(self) -> tuple[Remedy, ...]:
        kind, name, field = self.object.kind, self.object.name, _FIELDS[self.object.kind]
        edit = (("edit", self.workload.kubectl_name, "-n", self.workload.namespace),)
        if kind == Kind.PRIORITY_CLASS:
            note = "Choose its value with care: its pods can preempt those of a lower one."
            drop = "It then gets the default priority."
        else:
            note = "Its handler must be set up in the nodes' container runtime first."
            drop = "It then runs in the default runtime, without that one's isolation or devices."
        create = Remedy(f"Create the {kind} {name}", note=note)
        if self.similar:
            return (Remedy(f"Set {field} to {self.similar}, if that was meant", edit), create)
        return (create, Remedy(f"Or remove {field} from the template", edit, drop))


class ClassCreatedSince(Fault, frozen=True):
    OUTLOOK: ClassVar[Outlook | None] = Outlook.CLEARING
    REPLACES_SYMPTOM: ClassVar[bool] = True

    def say(self) -> str:
        return f"Its pods were refused for want of the {self.object.kind} {self.object.name}, which exists now. {RETRY}"


class ServiceAccountMissing(Fault, frozen=True):
    def say(self) -> str:
        if self.object.name == "default":
            return "kube-controller-manager makes that one in every namespace, and has not."
        return f"It must be in {self.object.namespace}: one of that name in another namespace does not count."

    def remedies(self) -> tuple[Remedy, ...]:
        name, namespace = self.object.name, self.object.namespace
        create = (("create", "serviceaccount", name, "-n", namespace),)
        if name == "default":
            return (Remedy("Check that kube-controller-manager is healthy; meanwhile create the account", create),)
        note = "A new one has no roles and no cloud identity. If a chart should have made it, turn that on instead."
        return (Remedy(f"Create the service account {name}, or correct serviceAccountName", create, note),)


class ClassNeedsQuota(Fault, frozen=True):
    priority_class: str

    def say(self) -> str:
        where = f"a namespace with a quota for it, and {self.object.name} has none"
        return f"This cluster allows the PriorityClass {self.priority_class} only in {where}."

    def remedies(self) -> tuple[Remedy, ...]:
        system = self.priority_class.startswith("system-")  # an add-on mostly uses both
        name = "system-cluster-critical, system-node-critical" if system else self.priority_class
        action = f"Create a ResourceQuota in {self.object.name} with a scopeSelector of PriorityClass In [{name}]"
        note = "Give it a figure for pods that covers every replica. Such pods can preempt others."
        return (Remedy(action, note=note), Remedy("Or give the template another priorityClassName, or none"))


def follow(refused: CreationRefused, case: Case) -> Iterator[Link]:
    rejection, snapshot = refused.rejection, case.snapshot
    if rejection.check is AdmissionCheck.SERVICE_ACCOUNT and rejection.subject:
        yield ServiceAccountMissing(Ref("ServiceAccount", case.namespace, rejection.subject))
    elif rejection.check is AdmissionCheck.PRIORITY_CLASS and rejection.subject:
        yield from _class(Kind.PRIORITY_CLASS, rejection.subject, snapshot.objects_in(PriorityClass), case)
    elif rejection.check is not AdmissionCheck.OTHER:
        return
    elif name := details.missing_runtime_class(rejection.text):
        yield from _class(Kind.RUNTIME_CLASS, name, snapshot.objects_in(RuntimeClass), case)
    elif name := details.class_that_needs_a_quota(rejection.text):
        own = case.owner.spec.template.spec.priority_class_name if case.owner else ""
        yield ClassNeedsQuota(Ref(Kind.NAMESPACE, "", case.namespace), own or name)


def _class(kind: Kind, name: str, existing: Iterable[str], case: Case) -> Iterator[Link]:
    ref = Ref(kind, "", name)
    if name in existing:
        yield ClassCreatedSince(ref)
        return
    others = tuple(sorted(each for each in existing if not each.startswith("system-")))
    yield PodClassMissing(ref, case.workload, others, "".join(get_close_matches(name, others, 1, 0.8)))
    yield from ask_for(case.snapshot, ref, kind)
