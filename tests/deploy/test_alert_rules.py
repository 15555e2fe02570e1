"""Real promtool on the chart's PrometheusRule. Each sample of a series is a minute after the last."""

import subprocess

import pytest
import yaml

from tests.deploy.test_chart import objects

ON = {"serviceMonitor": {"enabled": True}, "prometheusRule": {"enabled": True}}
WEB = {"cluster": "prod", "namespace": "shop", "workload": "Deployment/web"}
DOWN = {"alertname": "PendingbotWorkloadDown", "severity": "critical"} | WEB
DEGRADED = {"alertname": "PendingbotWorkloadDegraded", "severity": "warning"} | WEB
STUCK = DEGRADED | {"alertname": "PendingbotWorkloadStuck"}
ABSENT, NO_SLACK, NO_SOCKET = (
    {"alertname": f"Pendingbot{name}", "severity": "warning", "namespace": "pendingbot"}
    for name in ("Absent", "SlackUnreachable", "SocketDisconnected")
)


def selector(name, labels):
    pairs = ",".join(f'{key}="{value}"' for key, value in labels.items())
    return f"{name}{{{pairs}}}"


def series(name, values, replica="a", **labels):
    target = {"job": "pendingbot", "namespace": "pendingbot", "instance": replica, "pod": replica}
    return {"series": selector(f"pendingbot_{name}", target | labels), "values": values}


def short(values, replica="a", **labels):
    return series("workload_short_pods", values, replica, **WEB | {"impact": "down", "cause": "cordoned"} | labels)


def always(*alerts):
    return dict.fromkeys(range(20), alerts)


UP = [series("leader", "1x30"), series("leader", "0x30", "b")]
# name: (series, {minute: the alerts that fire then})
CASES = {
    "all is well": ([*UP, series("slack_reachable", "1x30"), series("socket_connected", "1x30")], always()),
    "two replicas page once": ([*UP, short("2x30"), short("3x30", "b")], always(DOWN)),
    "degraded warns": ([*UP, short("2x30", impact="degraded")], always(DEGRADED)),
    "so does a Job": ([*UP, short("1x30", impact="unknown")], always(STUCK)),
    "a stuck rollout is left to Slack": ([*UP, short("1x30", impact="none")], always()),
    "a new cause does not resolve it": (
        [*UP, short("2x5 stale"), short("_x7 2x23", cause="image-pull")],
        always(DOWN),
    ),
    "nor does a restart": ([*UP, short("2x5 stale"), short("_x9 2x21", "c")], always(DOWN)),
    "it resolves": ([*UP, short("2x5 stale")], {9: [DOWN], 11: []}),
    "a page replaces the warning": (
        [*UP, short("1x5 stale", impact="degraded"), short("_x6 2x24")],
        {5: [DEGRADED], 6: [DOWN]},
    ),
    "each cluster has its own": (
        [*UP, short("2x30"), short("2x30", cluster="lab")],
        always(DOWN, DOWN | {"cluster": "lab"}),
    ),
    "the scrape renamed its labels": (
        [*UP, short("2x30", namespace="pendingbot", exported_namespace="shop", cluster="hub", exported_cluster="prod")],
        always(DOWN),
    ),
    "an external label replaced the cluster": (
        [*UP, *(short("2x30", cluster="hub", watched_cluster=name) for name in ("prod", "lab"))],
        always(DOWN, DOWN | {"cluster": "lab"}),
    ),
    "another release's workloads": ([*UP, short("2x30", job="trial-pendingbot")], always()),
    "one replica is enough": ([series("leader", "1x5 stale"), UP[1]], always()),
    "the bot is missed before its page resolves": (
        [series("leader", "1x5 stale"), series("leader", "1x30", namespace="other"), short("2x5 stale")],
        {8: [DOWN], 9: [DOWN, ABSENT], 11: [ABSENT]},
    ),
    "no replica reaches Slack": (
        [UP[1], series("slack_reachable", "0x30"), series("slack_reachable", "0x30", "b")],
        {4: [], 5: [NO_SLACK]},
    ),
    "the leader does not": (
        [*UP, series("slack_reachable", "0x30"), series("slack_reachable", "1x30", "b")],
        {5: [NO_SLACK]},
    ),
    "only the other does not": (
        [*UP, series("slack_reachable", "1x30"), series("slack_reachable", "0x30", "b")],
        always(),
    ),
    "no socket": ([*UP, series("socket_connected", "0x30"), series("socket_connected", "0x30", "b")], {5: [NO_SOCKET]}),
    "one socket": ([*UP, series("socket_connected", "0x30"), series("socket_connected", "1x30", "b")], always()),
}


def of_kind(kind, values):
    return next((one for one in objects(values) if one["kind"] == kind), None)


@pytest.fixture
def promtool(helm_program, promtool_program, tmp_path):
    """Checks the rules that the values render, and runs one test on them."""

    def run(values, **test):
        (tmp_path / "rules.yaml").write_text(yaml.safe_dump(of_kind("PrometheusRule", values)["spec"]))
        suite = {"rule_files": ["rules.yaml"], "evaluation_interval": "1m", "tests": [{"interval": "1m", **test}]}
        (tmp_path / "tests.yaml").write_text(yaml.safe_dump(suite))
        for arguments in (("check", "rules", "rules.yaml"), ("test", "rules", "tests.yaml")):
            done = subprocess.run([promtool_program, *arguments], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

    return run


def firing(minute, alerts):
    samples = [{"labels": selector("ALERTS", alert | {"alertstate": "firing"}), "value": 1} for alert in alerts]
    return {"expr": 'ALERTS{alertstate="firing"}', "eval_time": f"{minute}m", "exp_samples": samples}


@pytest.mark.parametrize(("given", "expected"), CASES.values(), ids=list(CASES))
def test_what_fires(promtool, given, expected):
    promtool(ON, input_series=given, promql_expr_test=[firing(*each) for each in expected.items()])


def test_a_page_with_its_own_labels_and_scrape_job(promtool):
    labels = {"severity": "page", "team": "sre"}
    values = {"prometheusRule": {"enabled": True, "selector": 'job="bots"', "alertLabels": {"down": labels}}}
    annotations = {
        "summary": "Deployment/web in shop (prod) is down: it is short of pods, and none serves.",
        "description": "In Slack, /pending Deployment/web shop says why, and what would fix it.",
    }
    page = {"exp_labels": WEB | labels, "exp_annotations": annotations}

    promtool(
        values,
        input_series=[short("2x9", job="bots"), series("leader", "1x9", job="bots")],
        alert_rule_test=[
            {"eval_time": "5m", "alertname": DOWN["alertname"], "exp_alerts": [page]},
            {"eval_time": "5m", "alertname": ABSENT["alertname"], "exp_alerts": []},
        ],
    )


def test_it_is_off_by_default_and_in_a_watched_cluster(helm_program):
    assert not of_kind("PrometheusRule", {"serviceMonitor": {"enabled": True}})
    assert not of_kind("PrometheusRule", ON | {"rbacOnly": True})


def test_it_needs_a_scrape(helm_program):
    with pytest.raises(ValueError, match=r"serviceMonitor\.enabled"):
        objects({"prometheusRule": {"enabled": True}})


def test_without_slack_it_does_not_miss_slack(helm_program):
    rule = {"enabled": True, "labels": {"release": "monitoring"}}

    rendered = of_kind("PrometheusRule", ON | {"slack": {"enabled": False}, "prometheusRule": rule})

    assert rendered["metadata"]["labels"]["release"] == "monitoring"
    names = [each["alert"] for each in rendered["spec"]["groups"][0]["rules"]]
    assert names == [each["alertname"] for each in (DOWN, DEGRADED, STUCK, ABSENT)]


def test_the_scrape_keeps_the_labels_of_the_gauge(helm_program):
    (endpoint,) = of_kind("ServiceMonitor", ON)["spec"]["endpoints"]

    assert endpoint["honorLabels"]
    assert {each["targetLabel"] for each in endpoint["metricRelabelings"]} == {"watched_cluster"}
