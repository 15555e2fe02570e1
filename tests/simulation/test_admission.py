"""What LimitRanges, quotas and webhooks make of a controller's next pod."""

import pytest

from bot.inventory.owners import owner_of, revisions
from bot.model.quantity import amounts
from bot.model.requests import requests_of
from bot.model.snapshot import Gap
from bot.simulation.changes import RollBack
from tests.builders import (
    apart,
    beside,
    condition,
    container,
    deployment,
    limit_range,
    make,
    node,
    node_affinity,
    pod,
    quota,
    rule,
    spec,
    term,
)
from tests.incidents.parts import LIMIT_RANGER
from tests.simulation.runs import WEB, counts, delete_at_rest, edit_template, made, request, scale, simulate, with_pods

ROOMY = node("n1", "64", labels={"pool": "a"})


def web(template=None, real=None, **more):
    """`real` is what admission made of the template."""
    things = deployment(template, pending=0, on=["n1"], **more)
    return with_pods(things, pod("web-new-0", on="n1", **real)) if real else things


def admits_another(*things):
    return counts(simulate([ROOMY, *things], WEB, scale(2)), WEB)[2] == 0


def per_pod(**limit):
    return make("LimitRange", "bounds", spec={"limits": [{"type": "Pod", **limit}]})


CAPPED = spec(limits={"cpu": "2"})
TWO = spec(containers=[container("1", limits={"cpu": "2"}), container("1", "log", limits={"cpu": "2"})])
LIMIT_RANGES = {
    "at the minimum": (spec(), limit_range(min={"cpu": "1"}), True),
    "below it": (spec(), limit_range(min={"cpu": "1100m"}), False),
    "at the maximum": (CAPPED, limit_range(max={"cpu": "2"}), True),
    "a limit above it": (CAPPED, limit_range(max={"cpu": "1500m"}), False),
    "a request above the default limit": (spec(), limit_range(default={"cpu": "500m"}), False),
    "at the ratio": (CAPPED, limit_range(maxLimitRequestRatio={"cpu": "2"}), True),
    "above it": (CAPPED, limit_range(maxLimitRequestRatio={"cpu": "1.5"}), False),
    "a ratio needs a limit": (spec(), limit_range(maxLimitRequestRatio={"cpu": "2"}), False),
    "a pod's maximum is for the sum": (TWO, per_pod(max={"cpu": "3"}), False),
    "a container's is not": (TWO, limit_range(max={"cpu": "3"}), True),
    "a pod's maximum needs a limit": (spec(), per_pod(max={"cpu": "3"}), False),
}


@pytest.mark.parametrize(("template", "bounds", "admitted"), LIMIT_RANGES.values(), ids=list(LIMIT_RANGES))
def test_limit_ranges(template, bounds, admitted):
    assert admits_another(web(template), bounds) == admitted


def full(**more):
    return quota(hard={"pods": "1"}, used={"pods": "1"}, **more)


def of_class(operator, *values):
    return full(
        scopeSelector={"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": values}]}
    )


def left(entry, amount):
    return quota(hard={entry: amount}, used={entry: "0"})


HIGH, DEADLINE = spec(priorityClassName="high"), spec(activeDeadlineSeconds=60)
INIT = CAPPED | {"initContainers": [container("1", "init", limits={"cpu": "4"})]}
ABROAD = full(scopes=["CrossNamespacePodAffinity"])
QUOTAS = {
    "just enough": (spec(), left("requests.cpu", "1"), True),
    "too little": (spec(), left("requests.cpu", "900m"), False),
    "cpu means requests": (spec(), left("cpu", "900m"), False),
    "limits": (CAPPED, left("limits.cpu", "1500m"), False),
    "an init container's limit counts if it is larger": (INIT, left("limits.cpu", "3"), False),
    "but is not added": (INIT, left("limits.cpu", "4"), True),
    "what it limits must be stated": (spec(), left("requests.memory", "1Ti"), False),
    "a count of pods": (spec(), left("count/pods", "0"), False),
    "Terminating": (DEADLINE, full(scopes=["Terminating"]), False),
    "Terminating, with no deadline": (spec(), full(scopes=["Terminating"]), True),
    "NotTerminating": (spec(), full(scopes=["NotTerminating"]), False),
    "NotTerminating, with a deadline": (DEADLINE, full(scopes=["NotTerminating"]), True),
    "BestEffort": (spec(None), full(scopes=["BestEffort"]), False),
    "BestEffort, with a request": (spec(), full(scopes=["BestEffort"]), True),
    "NotBestEffort": (spec(), full(scopes=["NotBestEffort"]), False),
    "NotBestEffort, with no request": (spec(None), full(scopes=["NotBestEffort"]), True),
    "its class": (HIGH, of_class("In", "high"), False),
    "another class": (HIGH, of_class("In", "low"), True),
    "all but its class": (HIGH, of_class("NotIn", "high"), True),
    "any class, and it has none": (spec(), of_class("Exists"), True),
    "no class": (spec(), of_class("DoesNotExist"), False),
    "affinity across namespaces": (spec(affinity=apart(term("db", namespaces=["x"]))), ABROAD, False),
    "affinity within its own": (spec(affinity=apart(term("db"))), ABROAD, True),
    "every scope must match": (spec(), full(scopes=["NotBestEffort", "Terminating"]), True),
    "a scope for claims": (spec(), full(scopes=["VolumeAttributesClass"]), True),
}


@pytest.mark.parametrize(("template", "limit", "admitted"), QUOTAS.values(), ids=list(QUOTAS))
def test_quotas(template, limit, admitted):
    assert admits_another(web(template), limit) == admitted


def test_each_new_pod_uses_the_quota_up():
    assert counts(simulate([ROOMY, web(), left("requests.cpu", "2")], WEB, scale(5)), WEB) == (3, 0, 2)


@pytest.mark.parametrize(("unavailable", "new"), [(0, 0), (1, 1)])
def test_under_a_full_quota_an_old_pod_must_go_first(unavailable, new):
    things = [ROOMY, web(strategy={"rollingUpdate": {"maxSurge": 1, "maxUnavailable": unavailable}}), full()]

    assert len(made(simulate(things, WEB, request("2")), WEB)) == new


def next_pod(*things, step=None, **site):
    result = simulate([ROOMY, *things], WEB, step or edit_template("tolerations", value=[{"key": "x"}]), **site)
    (new,) = made(result, WEB)
    return new, requests_of(new, result.snapshot.site.version)


INJECTED = {"containers": [container("1"), container("250m", "proxy")]}
BY_DEFAULT = web(spec(None), {"cpu": "2", "meta": LIMIT_RANGER})
# name: (objects, the request that the template is given, what the next pod asks for in millicores)
REQUESTS = {
    "the template's": (web(), "500m", 500),
    "a LimitRange's default": ([BY_DEFAULT, limit_range(defaultRequest={"cpu": "2"})], None, 2000),
    "its present default": ([BY_DEFAULT, limit_range(defaultRequest={"cpu": "3"})], None, 3000),
    "a stated request beats it": ([BY_DEFAULT, limit_range(defaultRequest={"cpu": "2"})], "500m", 500),
    "so does a lone limit": (
        [web(spec(None, limits={"cpu": "1"})), limit_range(defaultRequest={"cpu": "2"})],
        None,
        1000,
    ),
    "a webhook's": (web(real={"cpu": "3"}), "500m", 3000),
    "an injected container's too": (web(real=INJECTED), "500m", 750),
    "the overhead too": (web(real={"overhead": {"cpu": "100m"}}), "500m", 600),
}


@pytest.mark.parametrize(("things", "edited", "asked"), REQUESTS.values(), ids=list(REQUESTS))
def test_requests_of_the_next_pod(things, edited, asked):
    assert next_pod(things, step=edited and request(edited))[1]["cpu"] == asked


def test_a_real_pod_shows_the_default_of_a_limit_range_that_a_dump_lacks():
    assert next_pod(BY_DEFAULT, gaps={"LimitRange": Gap.MISSING})[1].get("cpu") == 2000


def test_a_limit_that_a_webhook_adds_is_added_again():
    new, _ = next_pod(web(real={"limits": {"cpu": "2"}}))

    assert amounts(new.spec.containers[0].resources.limits) == {"cpu": 2000}


def test_placement_rules_that_a_webhook_adds_are_added_again():
    own = apart(term("db"))
    added = apart(term("db"), term("cache")) | beside(term("web")) | node_affinity([rule("pool", "In", "a")])
    real = {"affinity": added, "nodeSelector": {"pool": "a"}, "tolerations": [{"key": "spot"}]}

    new, _ = next_pod(web(spec(affinity=own), real))

    assert new.spec.affinity == pod(affinity=added).spec.affinity
    assert new.spec.node_selector == {"pool": "a"}
    assert {each.key for each in new.spec.tolerations} == {"x", "spot"}


@pytest.mark.parametrize(("earlier", "unknown"), [("", False), ("low", True)])
def test_a_pod_shows_the_priority_only_of_its_own_class(earlier, unknown):
    things = web(HIGH, {"priorityClassName": "high", "priority": 100}, old=spec(priorityClassName=earlier))

    def roll_back(snapshot, ref):
        return RollBack(owner := owner_of(ref, snapshot), revisions(owner, snapshot)[1])

    result = simulate([ROOMY, things], WEB, roll_back)

    assert next_pod(things)[0].spec.priority == 100
    assert [each.spec.priority for each in made(result, WEB)] == [0]
    assert bool(result.unknown) == unknown


def test_a_refused_pod_gets_the_quota_that_another_workload_frees():
    result = simulate([ROOMY, web(), pod("other", on="n1"), full()], WEB, scale(2), delete_at_rest("other"))

    assert counts(result, WEB) == (2, 0, 0)


def test_a_webhook_that_refuses_its_pods_refuses_the_next_one():
    denial = 'admission webhook "policy.example.com" denied the request: no owner label'

    assert not admits_another(web(status={"conditions": [condition("ReplicaFailure", message=denial)]}))
