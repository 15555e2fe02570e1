"""Finds the workload that a question about scaling names, and makes its operation."""

from bot.forecast.missing_names import NearMiss, Unseen, no_such
from bot.forecast.questions import MAX_REPLICAS, AboutScale
from bot.inventory.pod_autoscalers import hpa_of
from bot.model.errors import Refusal
from bot.model.forecast import Scale
from bot.model.kinds import Kind
from bot.model.pod_autoscalers import Hpa
from bot.model.sentences import Scope, everything
from bot.model.snapshot import Snapshot
from bot.model.words import clipped, listed
from bot.model.workloads import Deployment, ReplicaSet, StatefulSet, Workload

SCALABLE = (Deployment, StatefulSet, ReplicaSet)


def scale_operation(question: AboutScale, snapshot: Snapshot, scope: Scope = everything) -> Scale:
    if question.kind == Kind.HPA:
        question = _target_of_hpa(question, snapshot, scope)
    workload, replicas = _workload(question, snapshot, scope), question.replicas
    if replicas is None:
        if hpa := hpa_of(workload.ref, snapshot):
            replicas = hpa.spec.max_replicas
        elif snapshot.sees(Kind.HPA):
            raise Refusal(f"{workload.ref} has no HorizontalPodAutoscaler; give a number of replicas.")
        else:
            raise Unseen(Kind.HPA)
    if replicas > MAX_REPLICAS:
        raise Refusal(f"That is {replicas:,} replicas, and the limit of a forecast is {MAX_REPLICAS:,}.")
    return Scale(workload.ref, replicas)


def _target_of_hpa(question: AboutScale, snapshot: Snapshot, scope: Scope) -> AboutScale:
    visible = [hpa for hpa in snapshot.every(Hpa) if scope(hpa.namespace) and question.namespace in ("", hpa.namespace)]
    found = [hpa for hpa in visible if hpa.name == question.name]
    if len(found) > 1:
        raise Refusal(f"There is an HPA {question.name} in {listed(hpa.namespace for hpa in found)}; choose with -n.")
    if not found and not snapshot.sees(Kind.HPA):
        raise Unseen(Kind.HPA)
    if not found:
        raise no_such(f"There is no HPA {clipped(question.name, 80)}", question.name, {hpa.name for hpa in visible})
    target = found[0].spec.scale_target_ref
    return AboutScale(target.name, question.replicas, target.kind, found[0].namespace)


def _workload(question: AboutScale, snapshot: Snapshot, scope: Scope) -> Workload:
    types = [type_ for type_ in SCALABLE if question.kind in ("", type_.KIND)]
    if not types:
        raise Refusal(
            f"Scaling is forecast for a Deployment, StatefulSet or ReplicaSet, and not for a {question.kind}."
        )
    visible = [each for type_ in types for each in snapshot.every(type_) if scope(each.namespace)]
    named = [each for each in visible if each.name == question.name]
    found = [each for each in named if question.namespace in ("", each.namespace)]
    if len(found) > 1:
        choices = listed((f"{each.ref.kubectl_name} -n {each.namespace}" for each in found), joiner="or")
        raise Refusal(f"More than one workload is named {question.name}; say which: {choices}.")
    if found and (owner := found[0].controller_ref) and isinstance(found[0], ReplicaSet):
        raise Refusal(f"{owner} sets the replicas of {found[0].ref}, and would set them back; name that instead.")
    if found:
        return found[0]
    if unseen := [type_.KIND for type_ in types if not snapshot.sees(type_.KIND)]:
        raise Unseen(unseen[0])
    where = f" in namespace {clipped(question.namespace, 63)}" if question.namespace else ""
    missing = f"There is no {question.kind or 'Deployment or StatefulSet'} {clipped(question.name, 80)}{where}"
    if named:
        raise NearMiss(f"{missing}; there is one in {listed(sorted({each.namespace for each in named}))}.")
    raise no_such(missing, question.name, {each.name for each in visible if not each.controller})
