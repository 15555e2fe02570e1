"""One table says what a server sees for each kubeconfig. Both pendingbot and the real kubectl are held to it."""

import base64
import json
import os
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from string import Template
from types import SimpleNamespace

import pytest
import yaml

from bot.cluster.api import connect
from bot.cluster.errors import ApiError
from tests.cluster.canned import kubeconfig
from tests.cluster.proxies import LOGIN_IN_URL, Proxy

EXEC_API = "client.authentication.k8s.io/v1"
NAMED = "https://api.lab.test:$port"  # only a proxy, which takes every name for loopback, leads there
# Like the CAs of older EKS and GKE clusters, these certificates have no key identifiers.
OPENSSL = """
[req]
distinguished_name = none
[none]
[ca]
basicConstraints = critical,CA:TRUE
subjectKeyIdentifier = none
authorityKeyIdentifier = none
[leaf]
subjectAltName = IP:127.0.0.1,DNS:api.lab.test
subjectKeyIdentifier = none
authorityKeyIdentifier = none
"""
PLUGIN = """#!/bin/sh
case $1 in
  cert) cat "$(dirname "$0")/status.json"; exit;;
  info) token=$(echo "$KUBERNETES_EXEC_INFO" | grep authority-data | grep -o '"audience":"[a-z]*"' | tr -dc a-z);;
  *) token=$1$SUFFIX;;
esac
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$token'"}}'
"""


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        names = {name.lower() for name in self.headers if name.lower().startswith(("authorization", "impersonate"))}
        seen = {name: [each.encode("latin-1").decode() for each in self.headers.get_all(name)] for name in names}
        seen |= {"certificate": True} if self.connection.getpeercert() else {}
        seen |= {} if self.headers["Accept-Encoding"] == "gzip" else {"gzip": False}
        self.server.seen = seen | ({} if self.path == "/version" else {"path": self.path})
        self.send_response(200)
        self.send_header("Content-Length", len(body := b'{"gitVersion": "v1.33.1"}'))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def issue(folder, name, section, by=None):
    signer = ["-CA", f"{by}.crt", "-CAkey", f"{by}.key"] if by else []
    subprocess.run(
        ["openssl", "req", "-x509", "-config", "openssl.cnf", "-extensions", section, "-newkey", "ec", "-nodes",
         "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}", "-keyout", f"{name}.key",
         "-out", f"{name}.crt", *signer],
        cwd=folder, check=True, capture_output=True,
    )  # fmt: skip
    return (folder / f"{name}.crt").read_text()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kube")
    (folder / "openssl.cnf").write_text(OPENSSL)
    root, middle = issue(folder, "ca", "ca"), issue(folder, "middle", "ca", "ca")
    (folder / "chain.crt").write_text(issue(folder, "server", "leaf", "middle") + middle)
    issue(folder, "other", "ca")
    status = {"clientCertificateData": issue(folder, "me", "leaf", "ca"), "token": "too"}
    status["clientKeyData"] = (folder / "me.key").read_text()
    (folder / "status.json").write_text(
        json.dumps({"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status})
    )
    (folder / "token").write_text("from-file\n")
    (folder / "plugin").write_text(PLUGIN)
    (folder / "plugin").chmod(0o700)
    (folder / "sub").mkdir()
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=root)
    tls.load_cert_chain(folder / "chain.crt", folder / "server.key")
    tls.verify_mode, tls.verify_flags = ssl.CERT_OPTIONAL, ssl.VERIFY_DEFAULT
    server = ThreadingHTTPServer(("127.0.0.1", 0), Recorder)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server, Proxy(server.server_port) as proxy, Proxy(server.server_port, tls) as secure:
        values = {"port": server.server_port, "ca": base64.b64encode(root.encode()).decode()}
        values |= {"proxy": f"{LOGIN_IN_URL}@127.0.0.1:{proxy.port}", "stranger": f"x:y@127.0.0.1:{proxy.port}"}
        values |= {"secure": f"{LOGIN_IN_URL}@127.0.0.1:{secure.port}"}
        yield SimpleNamespace(folder=folder, server=server, proxies=(proxy, secure), values=values)
        server.shutdown()


def config(user=None, cluster=None, **more):
    entry = {"server": "https://127.0.0.1:$port", "certificate-authority": "ca.crt"} | (cluster or {})
    return {
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": entry}],
        "users": [{"name": "lab", "user": user or {"token": "t"}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
    } | more


def plugin(*args, **more):
    return {"exec": {"apiVersion": EXEC_API, "command": "./plugin", "args": args, "interactiveMode": "Never", **more}}


def bearer(token, **more):
    return {"authorization": [f"Bearer {token}"], **more}


def trusting(file, **more):
    return config(cluster={"certificate-authority": file} | {key.replace("_", "-"): more[key] for key in more})


def through(proxy):
    return config(cluster={"server": NAMED, "proxy-url": proxy})


PLAIN, PROXIED = bearer("t"), bearer("t", proxied=["api.lab.test"])
CERTIFICATE = {"client-certificate": "me.crt", "client-key": "me.key"}
AS = {"as": "zoë", "as-uid": "7", "as-groups": ["a,b", "c"], "as-user-extra": {"acme.com/team": ["p", "q"]}}
EXTENSION = {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "ops"}}]}
# The files of KUBECONFIG, and environment variables; then what the server sees, or our words if it sees nothing.
CASES = {
    "a CA with no key identifiers": (config(), PLAIN),
    "an inline CA": (trusting("", certificate_authority_data="$ca"), PLAIN),
    "an intermediate CA alone": (trusting("middle.crt"), PLAIN),
    "another CA": (trusting("other.crt"), "TLS connection failed"),
    "no CA": (trusting(None), "TLS connection failed"),
    "a CA that is no certificate": (trusting("token"), "not valid PEM"),
    "a CA that is missing": (trusting("gone.crt"), "gone.crt"),
    "a CA twice": (trusting("ca.crt", certificate_authority_data="$ca"), "both certificate-authority"),
    "no verification": (trusting(None, insecure_skip_tls_verify=True), PLAIN),
    "a CA and no verification": (trusting("ca.crt", insecure_skip_tls_verify=True), "both a certificate authority"),
    "tls-server-name": (trusting("ca.crt", tls_server_name="api.lab.test"), PLAIN),
    "a name that is only the common name": (trusting("ca.crt", tls_server_name="server"), "ostname mismatch"),
    "another host name": (trusting("ca.crt", server="https://localhost:$port"), "ostname mismatch"),
    "disable-compression": (trusting("ca.crt", disable_compression=True), bearer("t", gzip=False)),
    "a client certificate": (config(CERTIFICATE), {"certificate": True}),
    "one with no key": (config({"client-certificate": "me.crt"}), "and no key"),
    "a token file": (config({"tokenFile": "token"}), bearer("from-file")),
    "a token file and a token": (config({"tokenFile": "token", "token": "t"}), bearer("from-file")),
    "a password": (config({"username": "a", "password": "b"}), {"authorization": ["Basic YTpi"]}),
    "a password and a token": (config({"username": "a", "password": "b", "token": "t"}), "both a token"),
    "a retired provider": (config({"auth-provider": {"name": "gcp"}}), "replaced with an exec plugin"),
    "impersonation": (
        config({"token": "t"} | AS),
        PLAIN
        | {"impersonate-user": ["zoë"], "impersonate-uid": ["7"], "impersonate-group": ["a,b", "c"]}
        | {"impersonate-extra-acme.com%2fteam": ["p", "q"]},
    ),
    "groups of nobody": (config({"token": "t", "as-groups": ["a"]}), "and no `as`"),
    "a plugin beside the file": (config(plugin("p", env=None)), bearer("p")),
    "a plugin's env": (config(plugin("p", env=[{"name": "SUFFIX", "value": "q"}])), bearer("pq")),
    "a plugin's certificate and token": (config(plugin("cert")), bearer("too", certificate=True)),
    "a plugin's cluster": (config(plugin("info", provideClusterInfo=True), EXTENSION), bearer("audienceops")),
    "a token before a plugin": (config(plugin("p") | {"token": "t"}), PLAIN),
    "a certificate before a plugin": (config(plugin("p") | CERTIFICATE), {"certificate": True}),
    "a plugin that is not installed": (config(plugin(command="no-such-login", installHint="Ask ops.")), "Ask ops"),
    "a plugin that needs a terminal": (config(plugin("p", interactiveMode="Always")), "needs a terminal"),
    "an HTTP proxy": (through("http://$proxy"), PROXIED),
    "an HTTPS proxy": (through("https://$secure"), PROXIED),
    "a SOCKS proxy": (through("socks5://$proxy"), PROXIED),
    "an HTTP proxy's wrong password": (through("http://$stranger"), "its proxy failed: .*407"),
    "a SOCKS proxy's wrong password": (through("socks5://$stranger"), "SOCKS5 authentication failed"),
    "an FTP proxy": (through("ftp://$proxy"), "must start with"),
    "NO_PROXY and proxy-url": (through("http://$proxy"), {"NO_PROXY": "*"}, PROXIED),
    "HTTPS_PROXY": (through(None), {"HTTPS_PROXY": "$proxy"}, PROXIED),
    "HTTPS_PROXY and loopback": (config(), {"HTTPS_PROXY": "http://$proxy"}, PLAIN),
    "the first user wins whole": (config(), config({"token": "u", "as": "x"}), PLAIN),
    "paths start at their own file": (
        config(users=None),
        {"users": config({"tokenFile": "../token"})["users"]},
        bearer("from-file"),
    ),
    "an empty current-context": (config(**{"current-context": ""}), {"current-context": "lab"}, PLAIN),
    "a name twice in one file": (config(users=config()["users"] * 2), "defines 'lab' twice"),
    "an unknown user": (config(users=[]), "no user named 'lab'"),
}


def ours():
    try:
        connect().version()
    except ApiError as error:
        return str(error)
    return ""


@pytest.fixture(params=["pendingbot", "kubectl"])
def client(request):
    """Asks for the server's version. Returns the error, if it is ours."""
    if request.param == "pendingbot":
        return ours
    command = [request.getfixturevalue("kubectl_program"), "get", "--raw", "/version"]
    return lambda: subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60) and None


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_what_the_server_sees(lab, client, monkeypatch, case):
    *given, expected = case
    given = [json.loads(Template(json.dumps(each)).substitute(lab.values)) for each in given]
    variables = given.pop() if all(map(str.isupper, given[-1])) else {}
    paths = [lab.folder / "config", lab.folder / "sub/config"][: len(given)]
    for path, content in zip(paths, given, strict=True):
        path.write_text(yaml.dump(content))
    for name, value in ({"KUBECONFIG": os.pathsep.join(map(str, paths)), "NO_PROXY": "x"} | variables).items():
        monkeypatch.setenv(name, value)
    lab.server.seen = {}
    for proxy in lab.proxies:
        proxy.asked.clear()

    error = client()

    asked = [host for proxy in lab.proxies for host in proxy.asked]
    assert lab.server.seen | ({"proxied": asked} if asked else {}) == ({} if isinstance(expected, str) else expected)
    if isinstance(expected, str) and error is not None:
        assert re.search(expected, error) and "p%40ss" not in error


def test_a_given_file_is_read_alone_and_must_exist(canned, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(canned.kubeconfig))
    given = kubeconfig(tmp_path / "a:b", canned.url, {"token": "given"}, name="other")
    given.write_text(given.read_text(), "utf-16")

    connect(kubeconfig=str(given)).version()

    assert [request["token"] for request in canned.requests] == ["Bearer given"]
    with pytest.raises(ApiError, match="no context named 'lab'"):
        connect("lab", str(given))
    with pytest.raises(ApiError, match="gone: No such file"):
        connect(kubeconfig=str(tmp_path / "gone"))


def test_no_token_crosses_a_network_in_the_clear(canned, tmp_path, connect_as, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", canned.url)  # so the stand-in gets the request
    monkeypatch.setenv("NO_PROXY", "x")

    connect_as(kubeconfig(tmp_path / "a", "http://api.lab.test")).version()

    assert [request["token"] for request in canned.requests] == [None]
