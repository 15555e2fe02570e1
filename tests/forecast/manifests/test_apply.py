import pytest

from bot.forecast.manifests import findings
from bot.forecast.manifests.apply import applied
from bot.model.evidence import first_of
from bot.model.snapshot import Gap
from tests.builders import cluster, deployment, make, spec, storage_class
from tests.forecast.manifests.samples import app, documents, other, workload

SHOP = make("Namespace", "shop")


def result(*manifests, having=(), live=None, **more):
    return applied(documents(*manifests), "shop", cluster(SHOP, having, **more), live or {})


def objects(*manifests, **more):
    return {str(each.ref): each for each in result(*manifests, **more).operation.objects}


def hook(events, name):
    return workload("Job", name, meta={"annotations": {"helm.sh/hook": events}})


def test_kinds_that_do_not_matter_are_passed_over():
    inert = (
        other("Secret"),
        other("ServiceMonitor", "monitoring.coreos.com/v1"),
        other("Role", "rbac.authorization.k8s.io/v1"),
    )

    operation = result(workload(), *inert).operation

    assert ([str(each.ref) for each in operation.objects], operation.unmodelled) == (["Deployment/web"], ())


DOUBTS = {
    "no workload": ([other("ConfigMap")], findings.NoWorkload),
    "only a test": ([hook("test", "smoke")], findings.NoWorkload),
    "an operator's kind": ([workload(), other("Prometheus", "monitoring.coreos.com/v1")], findings.NotPlayed),
    "another group's Job": ([other("Job", "batch.volcano.sh/v1alpha1")], findings.NotPlayed),
    "a misspelt kind": ([workload() | {"kind": "Deploymnet"}], findings.NotPlayed),
    "a removed version": ([workload() | {"apiVersion": "extensions/v1beta1"}], findings.Refused),
    "a misspelt field": ([workload(replica=40)], findings.Refused),
    "a misplaced field": ([workload(pod={"containers": [app(requests={"cpu": "9"})]})], findings.Refused),
}


@pytest.mark.parametrize(("manifests", "doubt"), DOUBTS.values(), ids=list(DOUBTS))
def test_what_cannot_be_called_safe(manifests, doubt):
    assert [type(each) for each in result(*manifests).operation.unmodelled] == [doubt]


def test_hooks_and_cron_jobs_run_once_and_tests_do_not():
    cron = other("CronJob", "batch/v1", "prune", spec={"jobTemplate": {"spec": workload("Job", parallelism=3)["spec"]}})
    done = make("Job", "migrate", status={"conditions": [{"type": "Complete", "status": "True"}]})
    hooks = hook("pre-install, pre-upgrade", "migrate"), hook("test", "smoke"), hook("pre-delete", "clean")

    found = objects(*hooks, cron, having=[done])

    assert {name: each.desired for name, each in found.items()} == {"Job/migrate": 1, "Job/prune-next-run": 3}


def test_a_missing_namespace_is_made_and_said():
    found = result(workload(meta={"namespace": "new"}))

    assert first_of(findings.NewNamespaces, found.notes).names == ("new",)
    assert found.operation.objects[-1].labels == {"kubernetes.io/metadata.name": "new"}


def test_an_hpa_raises_its_workload_to_its_minimum():
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    hpa = other("HorizontalPodAutoscaler", "autoscaling/v2", spec={"scaleTargetRef": target, "minReplicas": 6})

    assert objects(workload(), hpa)["Deployment/web"].desired == 6
    assert objects(hpa, having=deployment())["Deployment/web"].desired == 6
    assert objects(workload(replicas=0), hpa)["Deployment/web"].desired == 0


def test_a_new_claim_gets_the_default_class():
    default = storage_class(meta={"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}})
    claims = other("PersistentVolumeClaim", name="a"), other("PersistentVolumeClaim", spec={"storageClassName": ""})

    assert [each.class_name for each in objects(*claims, having=[default]).values()] == ["gp3", ""]


def test_a_workload_that_may_exist_unseen_is_not_taken_for_new():
    assert result(workload(), gaps={"Deployment": Gap.FORBIDDEN}).unseen == {"Deployment"}


def test_a_snapshot_alone_keeps_replicas_and_cannot_rule_out_a_rollout():
    live = deployment(spec(), pending=0, on=["n1"] * 3, selector={"matchLabels": {"app": "web"}})
    containers = [{"name": "app", "image": live[0].spec.template.spec.containers[0].image}]

    same = result(workload(pod={"containers": [containers[0] | {"resources": app()["resources"]}]}), having=live)
    less = result(workload(pod={"containers": containers}), having=live)

    (after,) = same.operation.objects
    assert (after.desired, same.operation.unmodelled) == (3, ())
    assert after.spec.template != live[0].spec.template and same.open_points == (findings.MayRollOut((after.ref,)),)
    assert less.operation.unmodelled == (findings.LiveUnknown(after.ref),)
