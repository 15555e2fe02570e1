"""What a forecast says about a manifest itself."""

from bot.forecast.manifests.leftovers import Release, ReleaseKind
from bot.model.evidence import Evidence
from bot.model.kinds import Ref
from bot.model.sentences import Text, listed_texts, mention, sentence
from bot.model.words import clipped, count, listed


def _named(ref: Ref) -> Text:
    return mention(ref, f"{ref.kind} {'/'.join(filter(None, (ref.namespace, ref.name)))}".strip())


class Refused(Evidence, frozen=True):
    object: Ref
    why: str

    def describe(self) -> Text:
        return sentence("The API server would refuse {it}: {why}.", it=_named(self.object), why=self.why)


class NotPlayed(Evidence, frozen=True):
    objects: tuple[Ref, ...]

    def describe(self) -> Text:
        names = listed_texts(map(_named, self.objects))
        return sentence("{names} may make or move pods in a way that the manifest does not show.", names=names)


class NoWorkload(Evidence, frozen=True):
    kinds: tuple[str, ...]

    def describe(self) -> Text:
        return f"The manifest has no workload to forecast, only {listed(self.kinds, 5)}."


class LiveUnknown(Evidence, frozen=True):
    object: Ref

    def describe(self) -> Text:
        return sentence(
            "The manifest leaves out fields of {it}, and what was applied before is not known, so they may stay or go.",
            it=_named(self.object),
        )


class MayRollOut(Evidence, frozen=True):
    workloads: tuple[Ref, ...]

    def describe(self) -> Text:
        return sentence(
            "{names} may or may not roll out: fields such as env decide that, and they are compared only in a "
            "terminal, with the cluster or a kubectl dump.",
            names=listed_texts(map(mention, self.workloads)),
        )


class MayBeRefused(Evidence, frozen=True):
    object: Ref

    def describe(self) -> Text:
        return sentence(
            "{it} exists and cannot be changed, and fields such as env were not compared.", it=_named(self.object)
        )


class NotCompared(Evidence, frozen=True):
    object: Ref
    field: str

    def describe(self) -> Text:
        return sentence(
            "{it} is refused if its {field} would change, and that is compared only in a terminal.",
            it=_named(self.object),
            field=self.field,
        )


class LeftOut(Evidence, frozen=True):
    release: Release
    objects: tuple[Ref, ...]

    def describe(self) -> Text:
        return sentence(
            "The manifest lacks {names} of the {release}. If it stands for all of that, {tool} would delete {them}.",
            names=listed_texts(map(_named, self.objects), 6),
            release=f"{self.release.manager} {clipped(self.release.name, 100)}",
            tool="helm upgrade" if self.release.manager is ReleaseKind.HELM else "a prune",
            them="it" if len(self.objects) == 1 else "them",
        )


class ClaimLeftOut(Evidence, frozen=True):
    claim: Ref
    workload: Ref

    def describe(self) -> Text:
        return sentence(
            "{it} still mounts the claim {claim}. If that is deleted, its new pods cannot start.",
            it=mention(self.workload),
            claim=mention(self.claim),
        )


class Unchanged(Evidence, frozen=True):
    workloads: tuple[Ref, ...]

    def describe(self) -> Text:
        names = listed_texts(map(mention, self.workloads))
        return sentence("No rollout for {names}: the pod template is unchanged.", names=names)


class ReplicasReset(Evidence, frozen=True):
    workload: Ref
    before: int

    def describe(self) -> Text:
        return sentence(
            "{it} would drop from {pods} to 1: the last manifest set replicas, and this one leaves it out.",
            it=mention(self.workload),
            pods=count(self.before, "replica"),
        )


class RaisedByHpa(Evidence, frozen=True):
    workload: Ref
    replicas: int

    def describe(self) -> Text:
        pods = count(self.replicas, "replica")
        return sentence("{it} is counted at {pods}, its autoscaler's minimum.", it=mention(self.workload), pods=pods)


class NewNamespaces(Evidence, frozen=True):
    names: tuple[str, ...]

    def describe(self) -> Text:
        return f"There is no namespace {listed(self.names, joiner='or')} yet. It must be created first."


class DefaultNamespace(Evidence, frozen=True):
    name: str

    def describe(self) -> Text:
        return f"Objects that name no namespace go to {self.name}."


class OneRun(Evidence, frozen=True):
    jobs: tuple[Ref, ...]

    def describe(self) -> Text:
        return sentence(
            "Each hook and CronJob runs once, at the same time as the rollout: {names}.",
            names=listed_texts(map(mention, self.jobs)),
        )


class IdleHooks(Evidence, frozen=True):
    number: int

    def describe(self) -> Text:
        return f"Tests and hooks that a deploy does not run are left out: {count(self.number, 'object')}."
