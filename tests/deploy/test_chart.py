"""Real helm: what the values render, and that the result installs."""

import tomllib

import pytest
import yaml

from tests.deploy.manifests import FIXES, FOLDER
from tests.rig.child import wait_for
from tests.rig.install import CHART, has_policies, helm, render
from tests.rig.specs import placed

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
APPROVED = {"fixes": {"approvers": ["U0123"]}}
TWO_CLUSTERS = {"clusters": [{"name": "prod"}, {"name": "staging", "context": "staging", "approvers": ["S0456"]}]}


def objects(values, **options):
    return list(yaml.safe_load_all(render(values, **options)))


def names(rendered, kind):
    return {one["metadata"]["name"].removeprefix("pendingbot-") for one in rendered if one["kind"] == kind}


@pytest.fixture
def install_release(world, tmp_path):
    """Installs the chart in a restricted namespace, and returns that part of the world."""
    home = world.within("trial", labels=RESTRICTED)
    environment = world.plane.environment() | {"KUBECACHEDIR": str(tmp_path)}

    def install(values):
        done = helm("install", "trial", CHART, "--namespace=trial", values=values, env=environment)
        assert done.returncode == 0, done.stderr
        return home

    yield install
    helm("uninstall", "trial", "--namespace=trial", env=environment)


def test_the_defaults_install_under_the_restricted_profile(world, install_release):
    world.nodes(2)

    home = install_release({})

    wait_for(lambda: sum(map(placed, home.pods())) == 2, "two placed pods")
    assert {pod["spec"]["priority"] for pod in home.pods()} == {1_000_000}
    assert home.call("GET", "/apis/policy/v1/namespaces/trial/poddisruptionbudgets/trial-pendingbot")


def test_the_options_install_too(world, install_release):
    config = TWO_CLUSTERS | {"fixes": {"approvers": ["U0123"], "enabled": [*FIXES]}, "watchdog": {"pendingFor": "2m"}}

    home = install_release({
        "config": config, "admissionPolicy": {"enabled": has_policies(world.plane)},
        "kubeconfig": {"existingSecret": "clusters"}, "image": {"digest": f"sha256:{'0' * 64}"},
        "ingress": {"enabled": True, "host": "bot.example.com", "tlsSecret": "tls", "className": "nginx"},
        "priorityClass": {"create": False}, "podLabels": {"team": "sre"}, "nodeSelector": {"pool": "system"},
        "tolerations": [{"key": "system", "operator": "Exists"}], "extraEnv": [{"name": "TZ", "value": "UTC"}],
    })  # fmt: skip

    assert wait_for(home.pods, "pods")[0]["spec"]["nodeSelector"] == {"pool": "system"}
    stored = home.call("GET", f"{home.core}/configmaps/trial-pendingbot")["data"]["config.yaml"]
    assert yaml.safe_load(stored) == config | {"http": {"listen": "0.0.0.0:8080"}}


def test_the_api_server_takes_the_plain_manifests(world):
    world.within("pendingbot")
    depth = ["--recursive"] if has_policies(world.plane) else []

    done = world.plane.kubectl("apply", "--dry-run=server", "-f", FOLDER, *depth)

    assert done.returncode == 0, done.stderr
    assert "deployment.apps/pendingbot created" in done.stdout


GRANTS = {
    "no approvers, no fixes": ({"config": {"fixes": {"enabled": FIXES}}}, set()),
    "approvers get the default fixes": ({"config": APPROVED}, {"uncordon", "recreate-pod"}),
    "none enabled": ({"config": {"fixes": {"approvers": ["U0123"], "enabled": []}}}, set()),
    "approvers of another cluster": ({"config": TWO_CLUSTERS}, set()),
    "approvers of this cluster": (
        {"config": TWO_CLUSTERS, "clusterName": "staging", "rbacOnly": True},
        {"uncordon", "recreate-pod"},
    ),
}


@pytest.mark.parametrize(("values", "fixes"), GRANTS.values(), ids=list(GRANTS))
def test_a_verb_comes_with_approvers_and_with_its_policy(helm_program, values, fixes):
    rendered = objects(values, kubernetes="1.30.0")

    assert names(rendered, "ClusterRole") == {"read"} | fixes
    assert names(rendered, "ValidatingAdmissionPolicyBinding") == fixes


def test_a_watched_cluster_gets_only_the_account(helm_program):
    rendered = objects({"rbacOnly": True, "serviceMonitor": {"enabled": True}})

    kinds = {one["kind"].removesuffix("Binding") for one in rendered}
    assert kinds == {"ServiceAccount", "ClusterRole", "Role"}
    assert names(rendered, "Role") == {"autoscaler-status"}


def test_a_service_monitor_selects_the_service(helm_program):
    rendered = {one["kind"]: one for one in objects({"serviceMonitor": {"enabled": True}})}

    assert rendered["ServiceMonitor"]["spec"]["selector"]["matchLabels"] == rendered["Service"]["metadata"]["labels"]


@pytest.mark.parametrize("own", ["", "mine"])
def test_the_bot_and_its_service_monitor_share_a_token(helm_program, own):
    values = {"serviceMonitor": {"enabled": True}, "metrics": {"existingSecret": own}}
    rendered = {one["kind"]: one for one in objects(values)}

    pod = rendered["Deployment"]["spec"]["template"]["spec"]
    (volume,) = (each for each in pod["volumes"] if "secret" in each)
    (mount,) = (each for each in pod["containers"][0]["volumeMounts"] if each["name"] == volume["name"])
    sent = rendered["ServiceMonitor"]["spec"]["endpoints"][0]["authorization"]["credentials"]
    config = yaml.safe_load(rendered["ConfigMap"]["data"]["config.yaml"])
    assert config["http"]["metricsTokenFile"] == f"{mount['mountPath']}/{sent['key']}"
    assert volume["secret"]["secretName"] == sent["name"] == (own or rendered["Secret"]["metadata"]["name"])
    assert ("Secret" in rendered) is not bool(own)


def test_an_old_cluster_gets_unguarded_verbs_only_on_request(helm_program):
    with pytest.raises(ValueError, match=r"needs Kubernetes 1\.30"):
        render({"config": APPROVED}, kubernetes="1.29.4")

    rendered = objects({"config": APPROVED, "admissionPolicy": {"enabled": False}}, kubernetes="1.29.4")
    assert "uncordon" in names(rendered, "ClusterRole")
    assert not names(rendered, "ValidatingAdmissionPolicy")


BAD_VALUES = {
    "replicaCount": {"replicaCount": 3},
    "replicas": {"replicas": "two"},
    "approvers": {"config": {"fixes": {"approvers": ["@alice"]}}},
    "enabled": {"config": {"fixes": {"enabled": ["drain"]}}},
    "listen": {"config": {"http": {"listen": "127.0.0.1:9000"}}},
    "host": {"ingress": {"enabled": True}},
    "botToken": {"slack": {"botToken": "xoxb-1"}},
    "clusterName": {"config": TWO_CLUSTERS, "clusterName": "prdo"},
}


@pytest.mark.parametrize(("key", "values"), BAD_VALUES.items(), ids=list(BAD_VALUES))
def test_a_bad_value_is_named(helm_program, key, values):
    with pytest.raises(ValueError, match=key):
        render(values)


def test_the_chart_runs_this_version():
    project = tomllib.loads((CHART.parents[1] / "pyproject.toml").read_text())["project"]

    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]
