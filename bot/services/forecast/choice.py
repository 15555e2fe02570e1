"""Finds the one cluster, and for a manifest the namespace, that a question in Slack is about."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from bot.cluster.informer import Cache
from bot.cluster.live_objects import live_objects
from bot.forecast.manifests.wanted import wanted_objects
from bot.forecast.missing_names import NearMiss
from bot.forecast.questions import AboutManifest, AboutScale, ForecastQuestion
from bot.model.catalog import TYPE_OF
from bot.model.errors import NoSuchName, Refusal
from bot.model.sentences import Scope
from bot.model.snapshot import Snapshot
from bot.model.words import listed
from bot.model.workloads import WORKLOAD_TYPES
from bot.services.forecast.answer import Prepared, kinds_for, prepare


def prepare_in_one(question: ForecastQuestion, caches: Sequence[Cache], scope: Scope) -> Prepared:
    if isinstance(question, AboutScale):
        _check_scope(question.namespace, scope)
    cache = caches[0] if len(caches) == 1 else _cluster_with(question, caches, scope)
    snapshot = cache.with_kinds(cache.snapshot(), kinds_for(question))
    if isinstance(question, AboutManifest):
        question = replace(question, namespace=question.namespace or _likely_namespace(question, snapshot, scope))
        for wanted in wanted_objects(question.documents, question.namespace):
            _check_scope(wanted.ref.namespace, scope)
    return prepare(question, snapshot, partial(live_objects, cache.api), scope)


def _cluster_with(question: ForecastQuestion, caches: Sequence[Cache], scope: Scope) -> Cache:
    """A manifest could go to any, so it never chooses one."""
    found, refusals = [], []
    for cache in caches:
        try:
            if not isinstance(question, AboutManifest):
                prepare(question, cache.snapshot(), lambda _: {}, scope)
            found.append(cache)
        except NoSuchName as missing:
            refusals.append(type(missing)(f"In {cache.site.cluster}: {missing}"))
        except Refusal:  # it has the name, and the answer will say what else is wrong
            found.append(cache)
    if not found:
        raise max(refusals, key=lambda refusal: isinstance(refusal, NearMiss))
    if len(found) > 1:
        names = [cache.site.cluster for cache in found]
        raise Refusal(f"That could be meant for {listed(names, 10, 'or')}; say which, as in --cluster {names[0]}.")
    return found[0]


def _likely_namespace(question: AboutManifest, snapshot: Snapshot, scope: Scope) -> str:
    """A message has no kubeconfig, so objects with no namespace go to the one that has such workloads already."""
    wanted = wanted_objects(question.documents, "default")
    unplaced = [each for each in wanted if each.kind in WORKLOAD_TYPES and not each.document.metadata.get("namespace")]
    live = (
        each.namespace
        for one in unplaced
        for each in snapshot.every(TYPE_OF[one.kind])
        if each.name == one.ref.name and scope(each.namespace)
    )
    stated = {e.ref.namespace for e in wanted if e.ref.namespace and e.document.metadata.get("namespace")}
    if len(places := sorted(set(live) or stated)) == 1:
        return places[0]
    if any(each.ref.namespace and not each.document.metadata.get("namespace") for each in wanted):
        raise Refusal(f"The manifest names no namespace; put one before it, as in: -n {(places or ['shop'])[0]}")
    return "default"


def _check_scope(namespace: str, scope: Scope) -> None:
    if namespace and not scope(namespace):
        raise Refusal(f"This channel may not ask about namespace {namespace}.")
