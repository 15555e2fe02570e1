"""Who changed the pod after its template."""

import pytest

from bot.diagnosis.links.authors import handover, requests, selectors, vpa
from tests.answers import assert_shows, card
from tests.builders import container, deployment, limit_range, make, node, node_affinity, owned_by, pod, rule, spec
from tests.incidents.parts import LIMIT_RANGER

N1, APPS = node("n1"), {"region": "apps"}
ON_PODS = {"apiGroups": [""], "resources": ["pods"], "operations": ["CREATE"]}
HOOK = {"name": "a.example.com", "rules": [ON_PODS]}
WEBHOOKS = [
    make("MutatingWebhookConfiguration", "injector", webhooks=[HOOK]),
    make("MutatingWebhookConfiguration", "aloof", webhooks=[HOOK | {"objectSelector": {"matchLabels": APPS}}]),
]
ANNOTATED = make("Namespace", "shop", {"annotations": {"scheduler.alpha.kubernetes.io/node-selector": "region=apps"}})
BY_VPA = {"annotations": {"vpaUpdates": "Pod resources updated by sizer: container 0: cpu request"}}


def mutated(template=None, cpu="1", meta=None, **real):
    labels, owner = {"app": "web", "pod-template-hash": "new"}, owned_by("ReplicaSet", "web-new") | (meta or {})
    return [deployment(template, pending=0, replicas=1), pod("web-new-0", cpu, labels=labels, meta=owner, **real)]


def sizer(**more):
    return make("VerticalPodAutoscaler", "sizer", spec={"targetRef": {"kind": "Deployment", "name": "web"}} | more)


# name: (objects, root, words)
CASES = {
    "a namespace's selector": (
        [N1, ANNOTATED, mutated(nodeSelector=APPS)],
        selectors.NamespaceAddsSelector,
        ["annotate namespace shop", "!kubectl label", "!kubectl patch"],
    ),
    "on a bare pod": ([N1, ANNOTATED, pod(nodeSelector=APPS)], selectors.NamespaceAddsSelector, []),
    "the template has it too": ([N1, ANNOTATED, mutated(spec(nodeSelector=APPS), nodeSelector=APPS)], None, []),
    "its nodes are only full": ([node("n1", used="4", labels=APPS), ANNOTATED, mutated(nodeSelector=APPS)], None, []),
    "its own selector fails as well": (
        [N1, ANNOTATED, mutated(spec(nodeSelector={"a": "b"}), nodeSelector=APPS | {"a": "b"})],
        None,
        [],
    ),
    "a RuntimeClass's selector": (
        [
            N1,
            make("RuntimeClass", "kata", scheduling={"nodeSelector": APPS}),
            mutated(spec(runtimeClassName="kata"), runtimeClassName="kata", nodeSelector=APPS),
        ],
        selectors.RuntimeClassAddsSelector,
        ["RuntimeClass kata"],
    ),
    "a webhook's selector": ([N1, WEBHOOKS, mutated(nodeSelector=APPS)], selectors.WebhookAddsRule, ["(injector)"]),
    "its affinity": ([N1, mutated(affinity=node_affinity([rule("a", "Exists")]))], selectors.WebhookAddsRule, []),
    "a VPA's note": ([N1, mutated(cpu="6", meta=BY_VPA)], vpa.VpaRaisedRequest, ["cpu: 3600m", "!set resources"]),
    "a VPA with no policy": ([N1, sizer(), mutated(cpu="6")], vpa.VpaRaisedRequest, ['"maxAllowed":{"cpu":"3600m"}']),
    "its other caps stay": (
        [
            N1,
            sizer(resourcePolicy={"containerPolicies": [{"containerName": "*", "maxAllowed": {"memory": "1Gi"}}]}),
            mutated(cpu="6", meta=BY_VPA),
        ],
        vpa.VpaRaisedRequest,
        ['{"memory":"1Gi","cpu":"3600m"}'],
    ),
    "a VPA that is off": (
        [N1, sizer(updatePolicy={"updateMode": "Off"}), mutated(cpu="6")],
        requests.RequestRewritten,
        [],
    ),
    "a VPA that lowered it": ([N1, mutated(spec("8"), cpu="6", meta=BY_VPA)], None, []),
    "a LimitRange": (
        [N1, limit_range(defaultRequest={"cpu": "8"}), mutated(spec(None), "8", LIMIT_RANGER)],
        requests.LimitRangeDefault,
        ["edit limitrange/bounds"],
    ),
    "a modest default": ([node("n1", used="3950m"), mutated(spec(None), "100m", LIMIT_RANGER)], None, []),
    "overhead": ([N1, pod(cpu="4", runtimeClassName="kata", overhead={"cpu": "1"})], requests.RuntimeOverhead, []),
    "a sidecar": (
        [N1, mutated(containers=[container("1"), container("3500m", "istio-proxy")])],
        requests.InjectedContainer,
        ["sidecar.istio.io/proxyCPU"],
    ),
    "too large without it": ([N1, mutated(spec("5"), containers=[container("5"), container("1", "proxy")])], None, []),
    "a scheduler": ([N1, mutated(schedulerName="batch", said=None)], handover.WebhookSetsScheduler, ["!kubectl patch"]),
    "a gate": ([N1, mutated(schedulingGates=[{"name": "a.io/hold"}])], handover.WebhookAddsGate, ["a.io/hold"]),
    "a young gate": ([N1, mutated(schedulingGates=[{"name": "a.io/hold"}], age=1)], None, []),
}


@pytest.mark.parametrize(("objects", "root", "words"), CASES.values(), ids=list(CASES))
def test_the_author_of_a_change(objects, root, words):
    diagnosis = card(objects)

    found = [type(link) for link in diagnosis.chain.links if ".authors." in type(link).__module__]
    assert found == ([root] if root else [])
    assert not root or type(diagnosis.chain.root) is root
    assert_shows(diagnosis, words)


RULES = {
    "every group": ({"apiGroups": ["*"], "resources": ["*"]}, True),
    "pods and their subresources": ({"resources": ["pods/*"]}, True),
    "every resource of another group": ({"apiGroups": ["cert-manager.io"], "resources": ["*/*"]}, False),
    "only a subresource": ({"resources": ["pods/exec"]}, False),
    "only updates": ({"operations": ["UPDATE"]}, False),
}


@pytest.mark.parametrize(("fields", "named"), RULES.values(), ids=list(RULES))
def test_only_a_webhook_that_is_called_for_new_pods_is_named(fields, named):
    other = make("MutatingWebhookConfiguration", "other", webhooks=[HOOK | {"rules": [ON_PODS | fields]}])

    root = card(N1, WEBHOOKS, other, mutated(nodeSelector=APPS)).chain.root

    assert [ref.name for ref in root.webhooks] == (["injector", "other"] if named else ["injector"])
