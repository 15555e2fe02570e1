"""A real Kubernetes control plane on loopback: etcd, API server, scheduler, controllers.

Nodes are API objects with no kubelet behind them, so the scheduler's verdicts are real and nothing runs.

    python -m tests.rig.controlplane [VERSION]     # prints a kubeconfig path and runs until interrupted
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import urllib3

from tests.rig import programs
from tests.rig.child import Child, free_port, wait_for

TOKEN = "lab-admin"
MERGE_PATCH = "application/merge-patch+json"
CONTROLLERS = (
    "deployment,replicaset,statefulset,daemonset,job,garbagecollector,resourcequota,disruption,"
    "persistentvolume-binder,pvc-protection,pv-protection,ephemeral-volume,serviceaccount,nodelifecycle"
)


class ApiError(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status}: {body[:800]}")
        self.status = status


class ControlPlane:
    def __init__(self, version=programs.KUBERNETES, *, preload=None, gates=(), apis=(), controllers=()):
        """`preload` fills etcd, given its port. Such a cluster stands still: no scheduler, no controllers.

        `gates` are feature gates to turn on in every program, `apis` are group versions to serve besides the default
        ones, such as "resource.k8s.io/v1alpha3", and `controllers` run besides CONTROLLERS.
        """
        self.version = version
        self.bin = programs.kubernetes(version)
        self.dir = Path(tempfile.mkdtemp(prefix="pendingbot-plane-"))
        self.kubeconfig = self.dir / "kubeconfig"
        self.port = free_port()
        self.processes = {}
        self._preload = preload
        self._gates = [f"--feature-gates={gate}=true" for gate in gates]
        self._apis = [f"--runtime-config={api}=true" for api in apis]
        self._controllers = ",".join([CONTROLLERS, *controllers])
        self._etcd_port, self._etcd_peer_port = free_port(), free_port()
        self._pool = urllib3.HTTPSConnectionPool(
            "127.0.0.1", self.port, ca_certs=str(self.dir / "tls.crt"), maxsize=16, retries=False, timeout=120
        )

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in reversed(list(self.processes)):
            self._stop(name)
        self._pool.close()
        shutil.rmtree(self.dir, ignore_errors=True)

    def call(self, method, path, body=None, *, token=TOKEN):
        """One API request, as cluster admin. A PATCH is a merge patch, or a JSON Patch if `body` is a list."""
        patch = "application/json-patch+json" if isinstance(body, list) else MERGE_PATCH
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": patch if method == "PATCH" else "application/json",
        }
        reply = self._pool.request(method, path, body=body and json.dumps(body), headers=headers)
        text = reply.data.decode()
        if reply.status >= 400:
            raise ApiError(reply.status, text)
        return json.loads(text) if text.startswith("{") else text

    def ensure(self, collection, body):
        """Creates the object unless it is there."""
        try:
            self.call("POST", collection, body)
        except ApiError as error:
            if error.status != 409:
                raise

    def environment(self, kubeconfig=None):
        """Environment variables for a child process that should use this cluster, and its kubectl."""
        path = f"{self.bin}{os.pathsep}{os.environ['PATH']}"
        return {**os.environ, "KUBECONFIG": str(kubeconfig or self.kubeconfig), "PATH": path}

    def kubectl(self, *arguments, kubeconfig=None, input=None):
        """The finished process, whatever its exit code."""
        command = [self.bin / "kubectl", f"--cache-dir={self.dir}/kubectl", *arguments]
        return subprocess.run(command, env=self.environment(kubeconfig), input=input, capture_output=True, text=True)

    def token_for(self, namespace, service_account):
        """A real token of that account, which is created if need be."""
        accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        self.ensure("/api/v1/namespaces", {"metadata": {"name": namespace}})
        self.ensure(accounts, {"metadata": {"name": service_account}})
        request = {"spec": {"expirationSeconds": 86400}}
        return self.call("POST", f"{accounts}/{service_account}/token", request)["status"]["token"]

    def kubeconfig_for(self, namespace, service_account):
        path = self.dir / f"kubeconfig-{namespace}-{service_account}"
        self._write_kubeconfig(path, self.token_for(namespace, service_account), namespace=namespace)
        return path

    def allows(self, namespace, service_account, **attributes):
        """Whether RBAC lets the account do what a SubjectAccessReview's attributes describe."""
        review = {"spec": {"user": f"system:serviceaccount:{namespace}:{service_account}", **attributes}}
        return self.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]

    def stop_api_server(self):
        """Stops everything but etcd, which keeps the data. Connections are cut and then refused."""
        for name in ("kube-controller-manager", "kube-scheduler", "kube-apiserver"):
            self._stop(name)

    def start_api_server(self):
        """Starts it on the same port, unless it is up.

        The scheduler and controllers are restarted too, so that no test waits for their reconnect backoff.
        """
        if any(child.exit_code is not None for child in self.processes.values()):
            self.stop_api_server()  # a process died in an earlier test, so restart all three
        if "kube-apiserver" in self.processes:
            return
        d = self.dir
        self._spawn(
            "kube-apiserver", f"--etcd-servers=http://127.0.0.1:{self._etcd_port}", f"--secure-port={self.port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            f"--tls-cert-file={d}/tls.crt", f"--tls-private-key-file={d}/tls.key",
            f"--token-auth-file={d}/tokens.csv", "--authorization-mode=RBAC",
            f"--service-account-key-file={d}/tls.crt", f"--service-account-signing-key-file={d}/tls.key",
            "--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=127.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--kubelet-preferred-address-types=InternalIP", "--allow-privileged=true", *self._gates, *self._apis,
        )  # fmt: skip
        wait_for(self._api_server_ready, "API server", 300)
        if self._preload:
            return
        self.start_scheduler()
        # No kubelet sends heartbeats, so the grace periods outlast any run.
        grace_periods = ("--node-monitor-grace-period=24h", "--node-startup-grace-period=24h")
        self._spawn("kube-controller-manager", *self._client_flags(), *grace_periods, "--pvclaimbinder-sync-period=1s",
                    f"--controllers={self._controllers}")  # fmt: skip
        # The controller manager exits if the API server is unreachable while it starts, so wait until it is up:
        # delete a default ServiceAccount and see it recreated.
        account = "/api/v1/namespaces/kube-public/serviceaccounts/default"
        with contextlib.suppress(ApiError):
            self.call("DELETE", account)
        wait_for(lambda: self._responds("kube-controller-manager", lambda: self.call("GET", account)), "controllers")

    def start_scheduler(self):
        self._spawn("kube-scheduler", *self._client_flags())

    def restart_scheduler(self):
        self._stop("kube-scheduler")
        self.start_scheduler()

    def _client_flags(self):
        return (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0",
                "--kube-api-qps=500", "--kube-api-burst=1000", *self._gates)  # fmt: skip

    @contextlib.contextmanager
    def outage(self):
        self.stop_api_server()
        try:
            yield
        finally:
            self.start_api_server()

    @contextlib.contextmanager
    def frozen(self):
        """Pauses the API server: its connections stay open but nothing answers."""
        self.processes["kube-apiserver"].send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.processes["kube-apiserver"].send(signal.SIGCONT)

    def back_up(self, folder):
        """Copies etcd's data into `folder`. Its log, which is replayed at the start, holds every finished write."""
        self.processes["etcd"].send(signal.SIGSTOP)
        try:
            return shutil.copytree(self.dir / "etcd", folder)
        finally:
            self.processes["etcd"].send(signal.SIGCONT)

    def restore(self, backup):
        """Restarts everything from a backup, so resourceVersions go back."""
        with self.outage():
            self._stop("etcd")
            shutil.rmtree(self.dir / "etcd")
            shutil.copytree(backup, self.dir / "etcd")
            self._start_etcd()

    def _start(self):
        d = self.dir
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=lab",
             "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", d / "tls.key", "-out", d / "tls.crt"],
            check=True, capture_output=True,
        )  # fmt: skip
        (d / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
        self._write_kubeconfig(self.kubeconfig, TOKEN)
        self._start_etcd()
        if self._preload:
            self._preload(self._etcd_port)
        self.start_api_server()

    def _start_etcd(self):
        d = self.dir
        client_url, peer_url = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, self._etcd_peer_port))
        self._spawn(
            "etcd", f"--data-dir={d}/etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
            f"--listen-client-urls={client_url}", f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}", f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )  # fmt: skip
        wait_for(self._etcd_ready, "etcd")

    def _write_kubeconfig(self, path, token, **context):
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.dir / "tls.crt")}
        path.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab", **context}}],
        }))  # fmt: skip
        path.chmod(0o600)

    def _spawn(self, name, *flags):
        self.processes[name] = Child([self.bin / name, *flags], self.dir / f"{name}.log")

    def _stop(self, name):
        if child := self.processes.pop(name, None):
            child.stop()

    def _etcd_ready(self):
        url = f"http://127.0.0.1:{self._etcd_port}/health"
        return self._responds("etcd", lambda: urllib3.request("GET", url, retries=False).status == 200)

    def _api_server_ready(self):
        return self._responds("kube-apiserver", lambda: self.call("GET", "/readyz") == "ok")

    def _responds(self, name, probe):
        """The probe's result, or False if the request fails. Raises if the process has exited."""
        child = self.processes[name]
        if child.exit_code is not None:
            raise RuntimeError(f"{name} exited with {child.exit_code}:\n{child.tail()}")
        try:
            return probe()
        except (urllib3.exceptions.HTTPError, ApiError):
            return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ControlPlane(*sys.argv[1:2]) as plane:
        print(f"export KUBECONFIG={plane.kubeconfig} PATH={plane.bin}:$PATH", flush=True)
        signal.pause()
