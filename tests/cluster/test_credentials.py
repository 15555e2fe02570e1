import json
import os
import subprocess
import sys

import pytest
from kubernetes.config import incluster_config

from bot.cluster import credentials, exec_plugin
from bot.cluster.api import connect, connect_own
from bot.cluster.errors import Unauthorized
from tests.cluster.canned import kubeconfig

EXEC_API = "client.authentication.k8s.io/v1"


def plugin(code):
    return {"exec": {"apiVersion": EXEC_API, "command": sys.executable, "args": ["-S", "-c", code]}}


def test_the_first_file_with_a_current_context_wins(canned, tmp_path, monkeypatch):
    (empty := tmp_path / "empty").touch()
    files = [
        empty,
        tmp_path / "missing",
        kubeconfig(tmp_path / "a", canned.url, name="eks/prod", namespace="ops"),
        kubeconfig(tmp_path / "b", canned.url, {"token": "second"}, name="staging"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))

    current, chosen = connect(), connect("staging")
    current.version(), chosen.version()

    assert (current.site().cluster, current.site().context, current.namespace) == ("prod", "", "ops")
    assert (chosen.site().cluster, chosen.site().context, chosen.namespace) == ("staging", "staging", "default")
    assert [request["token"] for request in canned.requests] == ["Bearer first", "Bearer second"]


def test_an_unknown_context(canned, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(canned.kubeconfig))

    with pytest.raises(Unauthorized, match=r"no context named 'lba'; it has lab\."):
        connect("lba")


BAD_FILES = {"": "No cluster is configured", "token: [s3cret": "not valid YAML", "- s3cret": "malformed"}


@pytest.mark.parametrize(("text", "said"), BAD_FILES.items())
def test_a_bad_kubeconfig_is_not_quoted(tmp_path, connect_as, text, said):
    (file := tmp_path / "config").write_text(text)

    with pytest.raises(Unauthorized, match=said) as caught:
        connect_as(file)

    assert "s3cret" not in str(caught.value)


def test_a_plugin_runs_once_while_its_token_lasts(canned, tmp_path, connect_as, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status = {"token": "from-plugin", "expirationTimestamp": "2999-01-01T00:00:00Z"}
    answer = json.dumps({"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status})
    api = connect_as(kubeconfig(tmp_path / "a", canned.url, plugin(f"open('runs', 'a').write('x'); print({answer!r})")))

    api.version(), api.version()

    assert [request["token"] for request in canned.requests] == ["Bearer from-plugin"] * 2
    assert (tmp_path / "runs").read_text() == "x"


PLUGINS = {  # its code, the seconds that it gets, and what we say
    "it exits": ("import sys; sys.exit('SSO session expired')", 60, "SSO session expired"),
    "it hangs": ("import time; time.sleep(60)", 0.2, "no answer in"),
}


@pytest.mark.parametrize(("code", "seconds", "said"), PLUGINS.values(), ids=list(PLUGINS))
def test_a_failed_plugin_is_reported(canned, tmp_path, connect_as, monkeypatch, code, seconds, said):
    monkeypatch.setattr(exec_plugin, "PLUGIN_SECONDS", seconds)

    api = connect_as(kubeconfig(tmp_path / "a", canned.url, plugin(code)))

    with pytest.raises(Unauthorized, match=f"credential plugin .* failed: .*{said}"):
        api.version()

    assert canned.requests == []


def test_a_failed_plugin_is_tried_again_after_a_pause(canned, tmp_path, connect_as, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api = connect_as(kubeconfig(tmp_path / "a", canned.url, plugin("print(open('answer').read())")))
    with pytest.raises(Unauthorized):
        api.version()
    answer = {"apiVersion": EXEC_API, "kind": "ExecCredential", "status": {"token": "at-last"}}
    (tmp_path / "answer").write_text(json.dumps(answer))

    with pytest.raises(Unauthorized):
        api.version()
    monkeypatch.setattr(credentials, "RETRY_SECONDS", 0)

    assert api.version() == (1, 33)


def test_rejected_credentials_are_loaded_again(canned, connect_as):
    api = connect_as(canned.kubeconfig)
    kubeconfig(canned.kubeconfig, canned.url, {"token": "rotated"})
    canned.script("/version", 401, {"gitVersion": "v1.31.4-eks-2d5f260"}, 401)

    assert api.version() == (1, 31)
    assert [request["token"] for request in canned.requests] == ["Bearer first", "Bearer rotated"]
    with pytest.raises(Unauthorized, match="rejected the credentials"):
        api.version()


def test_in_a_pod(world, tmp_path, monkeypatch):
    assert connect_own() is None
    (tmp_path / "token").write_text(world.plane.token_for("shop", "bot"))
    (tmp_path / "namespace").write_text("shop\n")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(world.plane.dir / "tls.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(world.plane.port))

    api = connect()
    monkeypatch.setenv("KUBECONFIG", str(world.plane.kubeconfig))

    assert (api.site().cluster, api.namespace) == ("default", "shop")
    assert b"system:serviceaccount:shop:bot" in api.call(
        "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={}
    )
    assert (connect().context, connect_own().context) == ("lab", "")


def test_the_client_library_is_not_imported_until_it_is_needed():
    modules = "bot.cluster.informer, bot.services.ask.reader, bot.cluster.dumps"
    code = f"import sys, {modules}; print('kubernetes' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
