"""From a refused creation to the object that refuses."""

import pytest

from bot.diagnosis.cases import case_of
from bot.diagnosis.links.agent_health import AgentCrashes, AgentScaledToZero
from bot.diagnosis.links.refusals import namespace_policy, references, resources, webhook_faults
from bot.diagnosis.links.refusals.quota import NoRoomToSurge, QuotaCountsFinishedPods, QuotaTooSmall
from bot.fixes.rules import raise_quota
from bot.model.kinds import Kind, Ref
from bot.model.snapshot import Gap
from tests.answers import assert_shows, card
from tests.builders import cluster, condition, deployment, limit_range, make, node, pod, quota, spec
from tests.incidents.parts import FORBIDDEN

WEB = Ref(Kind.DEPLOYMENT, "shop", "web")
UNREAD = dict.fromkeys(("Service", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"), Gap.MISSING)


def refused(error, template=None, replicas=2, **more):
    failure = condition("ReplicaFailure", reason="FailedCreate", message=FORBIDDEN + error)
    return deployment(template, pending=0, replicas=replicas, status={"conditions": [failure]}, **more)


def over(asked="1", used="2", hard="2", entry="requests.cpu", **more):
    error = f"exceeded quota: team, requested: {entry}={asked}, used: {entry}={used}, limited: {entry}={hard}"
    return [refused(error, **more), quota("team", hard={entry: hard}, used={entry: used})]


def call(error):
    return f'failed calling webhook "p.example.com": Post "https://policy.guard.svc:443/m?timeout=10s": {error}'


def server(**more):
    return deployment(spec("100m"), key="guard/policy", **{"pending": 0, "on": ["n1"]} | more)


HOOK = {"name": "p.example.com", "clientConfig": {"service": {"namespace": "guard", "name": "policy"}}}
CONFIGURED = make("MutatingWebhookConfiguration", "policy", webhooks=[HOOK])
PORTS = [{"port": 443, "targetPort": 9443}]
SERVED = [CONFIGURED, make("Service", "guard/policy", spec={"selector": {"app": "policy"}, "ports": PORTS})]
NO_ENDPOINTS = call('no endpoints available for service "policy"')
CRASHING = {
    "conditions": [condition("Ready", "False")],
    "containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}],
}
RESTRICTED = (
    'violates PodSecurity "restricted:latest": runAsNonRoot != true (pod or container "app" must set '
    'securityContext.runAsNonRoot=true), unrestricted capabilities (container "app" must set '
    'securityContext.capabilities.drop=["ALL"])'
)
ABOVE = 'spec.containers[0].resources.requests: Invalid value: "1": must be less than or equal to cpu limit of 500m'


def namespace(level):
    return make("Namespace", "shop", {"labels": {namespace_policy.ENFORCE: level}})


# name: (objects, root, words)
CASES = {
    "a quota": (over(replicas=3), QuotaTooSmall, ["3 missing pods", "requests.cpu=5"]),
    "one unit": (over("1", "6", "6500m"), QuotaTooSmall, ["6 of 6.5", "!6500m"]),
    "a rollout's extra pod": (
        over(old=spec(), old_on=["n1", "n1"]),
        NoRoomToSurge,
        ["requests.cpu=3", '"maxSurge":0'],
    ),
    "new pods that are larger": (
        over("2", template=spec("2"), old=spec(), old_on=["n1", "n1"]),
        NoRoomToSurge,
        ["requests.cpu=5", "!maxSurge"],
    ),
    "finished pods": (
        [over(entry="count/pods"), [pod(f"done-{i}", on="n1", status={"phase": "Succeeded"}) for i in range(2)]],
        QuotaCountsFinishedPods,
        ["status.phase=Succeeded", "!phase=Failed"],
    ),
    "which `pods` does not count": (
        [over(entry="pods"), [pod(f"done-{i}", on="n1", status={"phase": "Succeeded"}) for i in range(2)]],
        QuotaTooSmall,
        ["pods=4", "!delete"],
    ),
    "a quota wants limits": (
        [refused("failed quota: team: must specify limits.cpu for: app; limits.memory for: app"), quota("team")],
        resources.QuotaWantsFigures,
        ["app sets no limits.cpu or limits.memory"],
    ),
    "of an injected container": (
        [refused("failed quota: team: must specify requests.cpu for: proxy"), quota("team")],
        resources.QuotaWantsFigures,
        ["proxy (injected)", "injector"],
    ),
    "a LimitRange's max": (
        [
            refused("maximum cpu usage per Container is 2, but limit is 4", spec(limits={"cpu": "4"})),
            limit_range(max={"cpu": "2"}),
        ],
        resources.BreaksLimitRange,
        ["container app", "LimitRange bounds", "2 or less"],
    ),
    "its ratio": (
        [
            refused("cpu max limit to request ratio per Container is 2, but", spec(limits={"cpu": "4"})),
            limit_range(maxLimitRequestRatio={"cpu": "2"}),
        ],
        resources.BreaksRatio,
        ["at least 2 CPU"],
    ),
    "its default limit": (
        [refused(ABOVE), limit_range(default={"cpu": "500m"})],
        resources.DefaultLimitBelowRequest,
        ["--limits=cpu=1"],
    ),
    "the template's own limit": ([refused(ABOVE, spec(limits={"cpu": "500m"}))], None, []),
    "a leftover webhook": (
        [refused(call('service "policy" not found')), CONFIGURED],
        webhook_faults.WebhookServiceGone,
        ["delete mutatingwebhookconfiguration/policy"],
    ),
    "a Service with nothing behind it": (
        [refused(NO_ENDPOINTS), SERVED],
        webhook_faults.WebhookHasNoPod,
        ["app=policy"],
    ),
    "its server is scaled to zero": ([refused(NO_ENDPOINTS), SERVED, server(on=[])], AgentScaledToZero, ["!delete"]),
    "or crashes": (
        [refused(NO_ENDPOINTS), SERVED, pod("guard/p", on="n1", labels={"app": "policy"}, status=CRASHING)],
        AgentCrashes,
        [],
    ),
    "or is refused by itself": (
        [refused(NO_ENDPOINTS), SERVED, refused(NO_ENDPOINTS, key="guard/policy")],
        webhook_faults.WebhookBlocksItself,
        ['"failurePolicy":"Ignore"', "namespaceSelector"],
    ),
    "or is back": ([refused(NO_ENDPOINTS), SERVED, server()], None, []),
    "a timeout": (
        [refused(call("context deadline exceeded")), SERVED, server()],
        webhook_faults.WebhookUnreachable,
        ["port 9443", "firewall"],
    ),
    "a certificate": (
        [refused(call("tls: x509: certificate has expired or is not yet valid")), SERVED, server()],
        webhook_faults.WebhookCertificate,
        ["expired", "rollout restart deployment/policy -n guard"],
    ),
    "Pod Security": (
        [refused(RESTRICTED), namespace("restricted")],
        namespace_policy.PodSecurityForbids,
        ["runAsNonRoot=true", "capabilities.drop=[ALL]", "!privileged"],
    ),
    "host access": (
        [refused('violates PodSecurity "baseline:latest": hostPath volumes (volume "logs")'), namespace("baseline")],
        namespace_policy.PodSecurityForbids,
        ["enforce=privileged", "every pod"],
    ),
    "a level that has changed": ([refused(RESTRICTED), namespace("privileged")], None, []),
    "a service account": ([refused('serviceaccount "cart" not found')], references.ServiceAccountMissing, ["no roles"]),
    "a PriorityClass": (
        [refused("no PriorityClass with name urgnt was found"), make("PriorityClass", "urgent")],
        references.PodClassMissing,
        ["priorityClassName to urgent"],
    ),
    "that exists now": (
        [refused("no PriorityClass with name urgent was found"), make("PriorityClass", "urgent")],
        references.ClassCreatedSince,
        ["!Create the"],
    ),
    "a RuntimeClass": (
        [refused('pod rejected: RuntimeClass "kata" not found')],
        references.PodClassMissing,
        ["handler"],
    ),
    "a class that needs a quota": (
        [refused("insufficient quota to match these scopes: [{PriorityClass In [system-node-critical]}]")],
        references.ClassNeedsQuota,
        ["scopeSelector"],
    ),
}


@pytest.mark.parametrize(("objects", "root", "words"), CASES.values(), ids=list(CASES))
def test_the_root_of_a_refusal(objects, root, words):
    diagnosis = card(node("n1", "8"), objects)

    assert type(diagnosis.chain.root) is (root or type(None))
    assert_shows(diagnosis, words)


def test_the_message_alone_names_the_service():
    diagnosis = card(node("n1"), refused(call('service "policy" not found')), gaps=UNREAD)

    assert_shows(diagnosis, ["guard/policy does not exist", "!kubectl delete"])


def test_a_chain_asks_for_the_configurations():
    diagnosis = card(node("n1"), refused(NO_ENDPOINTS), absent=UNREAD)

    assert diagnosis.chain.wants == set(UNREAD)


FEW = quota("few", hard={"pods": "3"}, used={"pods": "2"})
# name: (objects, CPUs of the node, commands, clears)
RAISES = {
    "by just enough": (over(on=["n1", "n1"], replicas=3), "8", ['"requests.cpu":"3"'], 1),
    "the next quota too": ([over(on=["n1", "n1"], replicas=4), FEW], "8", ['"requests.cpu":"4"', '"pods":"4"'], 2),
    "no node has room": (over(on=["n1", "n1"], replicas=3), "2", ['"requests.cpu":"3"'], None),
    "admission adds to the pod": (over("1100m"), "8", ['"requests.cpu":"4200m"'], None),
}


@pytest.mark.parametrize(("objects", "cpu", "patches", "clears"), RAISES.values(), ids=list(RAISES))
def test_raising_the_quota_is_simulated(objects, cpu, patches, clears):
    (fix,) = raise_quota.fixes(case_of(cluster(node("n1", cpu), objects), WEB))

    assert fix.clears == clears
    assert all(patch in command for patch, command in zip(patches, fix.commands, strict=True))
