"""What a manifest does not tell: what Helm would delete, and, in Slack, whether a secret has changed."""

import pytest
from msgspec.structs import replace

from bot.forecast.manifests import findings
from bot.forecast.questions import AboutManifest
from bot.model.evidence import first_of
from bot.model.sentences import everything
from bot.render.forecast_card import forecast_messages
from bot.services.forecast.answer import forecasts, prepare
from tests.builders import beside, bound, cluster, container, daemon_set, deployment, make, node, pod, spec, term
from tests.forecast.manifests.samples import SECRET, app, documents, other, workload

SERVICE = other("Service")
HELM = {"annotations": {"meta.helm.sh/release-name": "store"}}
CHART = {"labels": {"app.kubernetes.io/instance": "store"}}


def forecast_of(manifests, *things, live=None, scope=None):
    question = AboutManifest(documents(*manifests), "shop")
    snapshot = cluster(make("Namespace", "shop"), node("n1"), things)
    (found,) = forecasts(prepare(question, snapshot, lambda _: live or {}, scope))
    return found


def marked(things, meta):
    owner, *rest = things
    own = make(str(owner.KIND), owner.name, meta).metadata
    annotations = replace(own.annotations, bind_completed=owner.metadata.annotations.bind_completed)
    return [replace(owner, metadata=replace(owner.metadata, labels=own.labels, annotations=annotations)), *rest]


def running(name, meta, cpu="1", namespace="shop"):
    return marked(deployment(spec(cpu), key=f"{namespace}/{name}", pending=0, on=["n1"]), meta)


def helm_and(key, value):
    return {"annotations": HELM["annotations"] | {key: value}}


LEFT_OUT = {
    "of the Helm release": (running("old", HELM), ["Deployment/old"]),
    "of the Argo CD application": (
        running("old", {"annotations": {"argocd.argoproj.io/tracking-id": "store:apps/Deployment:shop/old"}}),
        ["Deployment/old"],
    ),
    "with the instance label": (running("old", CHART), ["Deployment/old"]),
    "a claim of the release": ([make("PersistentVolumeClaim", "data", HELM)], ["PersistentVolumeClaim/data"]),
    "a StatefulSet's claim": ([make("PersistentVolumeClaim", "data-db-0", CHART)], []),
    "one that Helm keeps": (running("old", helm_and("helm.sh/resource-policy", "keep")), []),
    "a hook": (running("old", helm_and("helm.sh/hook", "pre-install")), []),
    "of another release": (running("old", CHART | {"annotations": {"meta.helm.sh/release-name": "blog"}}), []),
    "of that name in another namespace": (running("old", HELM, namespace="blog"), []),
}


@pytest.mark.parametrize(("things", "named"), LEFT_OUT.values(), ids=list(LEFT_OUT))
def test_what_would_be_deleted_is_named_first(things, named):
    found = forecast_of([workload(meta=CHART), SERVICE], things)

    left_out = first_of(findings.LeftOut, found.notes[:1])
    assert (found.verdict, [str(each) for each in left_out.objects] if left_out else []) == ("safe", named)


def asking(cpu, **more):
    return workload(meta=CHART, pod={"containers": [app(resources={"requests": {"cpu": cpu}})], **more})


MOUNTS = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
DELETIONS = {
    "the new name needs the old one's room": ([asking("3"), SERVICE], running("old", HELM, "3"), "unknown"),
    "or a DaemonSet's": ([asking("3"), SERVICE], marked(daemon_set(spec("3"), on=["n1"]), HELM), "unknown"),
    "it fits neither way": ([asking("9"), SERVICE], running("old", HELM), "unsafe"),
    "one object is no release": ([asking("3")], running("old", HELM, "3"), "unsafe"),
    "it must be beside what goes": (
        [asking("1", affinity=beside(term("old"))), SERVICE],
        running("old", HELM),
        "unknown",
    ),
    "it mounts a claim that goes": (
        [asking("1", **MOUNTS), SERVICE],
        [*marked(bound()[:1], HELM), *bound()[1:]],
        "unknown",
    ),
    "it mounts a claim that stays": ([asking("1", **MOUNTS), SERVICE], bound(), "safe"),
}


@pytest.mark.parametrize(("manifests", "things", "verdict"), DELETIONS.values(), ids=list(DELETIONS))
def test_a_verdict_holds_with_the_deletions_and_without(manifests, things, verdict):
    assert forecast_of(manifests, things).verdict == verdict


def holding(value, kind="Deployment", **more):
    return {
        "env": workload(kind, pod={"containers": [app(env=[{"name": "KEY", "value": value}])]}, **more),
        "args": workload(kind, pod={"containers": [app(args=[value])]}, **more),
        "probe": workload(kind, pod={"containers": [app(livenessProbe={"httpGet": {"path": f"/{value}"}})]}, **more),
    }


def guessing(manifest, live, scope, cpu_used="0"):
    kind = live["kind"]
    things = [make(kind, "web", spec=live["spec"])]
    if kind == "Deployment":
        things = deployment(
            {"containers": [container("1", image=app()["image"])]},
            pending=0,
            on=["n1"],
            selector=live["spec"]["selector"],
        )
    others = pod("other", cpu_used, on="n1")
    return forecast_of([manifest], things, others, live={things[0].ref: live}, scope=scope)


@pytest.mark.parametrize("field", ["env", "args", "probe"])
@pytest.mark.parametrize(("kind", "cpu_used"), [("Deployment", "0"), ("Deployment", "2500m"), ("Job", "0")])
def test_in_slack_a_right_guess_and_a_wrong_one_get_the_same_answer(field, kind, cpu_used):
    def is_told_apart(scope):
        right, wrong = (
            forecast_messages([guessing(holding(value, kind)[field], holding(SECRET, kind)[field], scope, cpu_used)])
            for value in (SECRET, "wrong")
        )
        return right != wrong

    assert (is_told_apart(None), is_told_apart(everything)) == (True, False)


def test_in_slack_what_needs_no_guess_is_still_answered():
    too_many = guessing(holding(SECRET, replicas=9)["env"], holding(SECRET)["env"], everything)
    no_secret = guessing(workload(), workload(), everything)

    assert too_many.verdict == "unsafe"
    assert first_of(findings.Unchanged, no_secret.notes)


@pytest.mark.parametrize(
    ("written", "in_slack", "in_a_terminal"),
    [({"type": "gp3"}, "unknown", "unknown"), ({"type": "gp2"}, "unknown", "safe"), (None, "safe", "safe")],
)
def test_a_field_that_cannot_change_and_is_not_compared_is_never_safe(written, in_slack, in_a_terminal):
    head = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}, "provisioner": "p"}
    manifest, known = head | ({"parameters": written} if written else {}), make("StorageClass", "fast", provisioner="p")
    live = {known.ref: head | {"parameters": {"type": "gp2"}}}

    found = [forecast_of([manifest, workload()], known, live=live, scope=scope) for scope in (everything, None)]

    assert [each.verdict for each in found] == [in_slack, in_a_terminal]
