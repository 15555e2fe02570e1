"""The chart and the bot agree on kinds, config and credentials."""

import os
import shutil
from typing import get_args

import yaml

from bot.cluster.api import connect
from bot.config import Config, parse_config
from bot.config.keys import ButtonKind
from bot.model.kinds import Kind
from tests.deploy.manifests import FIXES
from tests.rig.install import NAME, NAMESPACE, install, render

MOUNTED_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def files(values):
    return yaml.safe_load(render(values, "--show-only=templates/config.yaml"))["data"]


def test_the_account_may_read_every_kind_that_the_bot_knows(world):
    install(world.plane)

    def readable(kind):
        asked = {"group": kind.api_versions[0].rpartition("/")[0], "resource": kind.plural, "verb": "list"}
        asked |= {"namespace": "kube-system", "name": "cluster-autoscaler-status"}
        return world.plane.allows(NAMESPACE, NAME, resourceAttributes=asked)

    assert [kind for kind in Kind if not readable(kind)] == []


def test_the_bot_starts_and_leads_with_the_default_permissions(world, start_bot):
    bot = start_bot(kubeconfig=install(world.plane, fixes=()), mode="no-slack")

    bot.wait_for_log(event="leading")
    assert bot.terminate() == 0
    assert "Missing permission" not in bot.output()


def test_the_default_values_are_the_default_config(helm_program):
    assert parse_config(files({})["config.yaml"]) == Config()


def test_the_chart_knows_the_bots_fixes(helm_program):
    rendered = yaml.safe_load_all(render({"config": {"fixes": {"approvers": ["U0123"]}}}, kubernetes="1.30.0"))
    policies = {one["metadata"]["name"] for one in rendered if one["kind"] == "ValidatingAdmissionPolicy"}

    assert policies == {f"pendingbot-{fix}" for fix in Config().fixes.enabled}
    assert set(FIXES) == set(get_args(ButtonKind))


def test_a_kubeconfig_for_further_clusters_does_not_hide_the_bots_own(world, tmp_path, monkeypatch):
    plane = world.plane
    install(plane)
    clusters = [{"name": "prod"}, {"name": "staging", "context": "lab"}]
    own = files({"kubeconfig": {"existingSecret": "clusters"}, "config": {"clusters": clusters}})["own-cluster.yaml"]
    own = own.replace("kubernetes.default.svc", f"127.0.0.1:{plane.port}").replace(MOUNTED_ACCOUNT, str(tmp_path))
    (tmp_path / "own").write_text(own)
    (tmp_path / "token").write_text(plane.token_for(NAMESPACE, NAME))
    shutil.copy(plane.dir / "tls.crt", tmp_path / "ca.crt")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'own'}{os.pathsep}{plane.kubeconfig}")

    def who(api):
        return api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={"metadata": {}})

    assert b"system:serviceaccount:pendingbot:pendingbot" in who(connect())
    assert connect().namespace == NAMESPACE
    assert b"system:masters" in who(connect("lab"))
