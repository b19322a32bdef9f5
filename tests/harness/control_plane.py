"""A real etcd and kube-apiserver, with no node. On loopback they need no root."""

import base64
import json
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import requests

from harness.pki import Authority
from harness.process import Arg, Daemon, free_port, run
from harness.tools import tool

SERVICE_NETWORK = "10.201.0.0/24"
API_SERVICE_IP = "10.201.0.1"

# Requests by service accounts, which is how the operator and pods authenticate.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


class Network:
    """Where a control plane runs. This one is the host's loopback."""

    address = "127.0.0.1"

    def spawn(self, argv: Sequence[Arg], log: Path) -> Daemon:
        return Daemon(argv, log)

    def expose(self, port: int) -> int:
        """The port on the host's loopback that leads to `port` at this network's address."""
        return port


class ControlPlane:
    """`with ControlPlane(directory) as plane:` serves the API at `plane.url`, under RBAC.

    `controllers` is kube-controller-manager's list, such as ["job", "garbagecollector"] or ["*"].
    """

    def __init__(
        self,
        directory: Path,
        *,
        audit: bool = False,
        controllers: Sequence[str] = (),
        api_flags: Sequence[str] = (),
        network: Network | None = None,
    ) -> None:
        self.directory = directory
        self.audit_log = directory / "audit.log"
        self.token = secrets.token_hex(16)
        self._audit = audit
        self._controllers = controllers
        self._api_flags = api_flags
        self._network = network or Network()
        self._daemons: dict[str, Daemon] = {}
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self._api_port = free_port()

        authority = Authority(directory / "pki")
        self.ca = authority.cert
        hosts = {"127.0.0.1", self._network.address, API_SERVICE_IP, "kubernetes.default.svc"}
        self.serving = authority.issue("kube-apiserver", "localhost", *hosts)
        self.port = self._network.expose(self._api_port)
        self.url = f"https://127.0.0.1:{self.port}"
        self.kubeconfig = self.write_kubeconfig("admin", self.token)
        self.internal_kubeconfig = self.write_kubeconfig(
            "internal", self.token, server=f"https://{self._network.address}:{self._api_port}"
        )

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        try:
            self._start_etcd()
            self.start_api_server()
            if self._controllers:
                self._start_controllers()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self) -> None:
        while self._daemons:
            self._daemons.popitem()[1].kill()

    def start_api_server(self) -> None:
        """Returns once it is ready. After `stop_api_server` it has the same port and data."""
        tokens = self.directory / "tokens.csv"
        tokens.touch(mode=0o600)
        tokens.write_text(f"{self.token},admin,admin,system:masters\n")
        flags = [
            f"--etcd-servers={self.etcd_url}",
            f"--bind-address={self._network.address}",
            f"--advertise-address={self._network.address}",
            f"--secure-port={self._api_port}",
            f"--service-cluster-ip-range={SERVICE_NETWORK}",
            f"--tls-cert-file={self.serving.cert}",
            f"--tls-private-key-file={self.serving.key}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.serving.cert}",
            f"--service-account-signing-key-file={self.serving.key}",
        ]
        if self._network.address == "127.0.0.1":
            flags.append("--endpoint-reconciler-type=none")  # Endpoints cannot be on loopback.
        if not {"*", "serviceaccount"} & set(self._controllers):
            flags.append("--disable-admission-plugins=ServiceAccount")  # Nobody makes `default`.
        if self._audit:
            policy = self.directory / "audit-policy.json"
            policy.write_text(json.dumps(AUDIT_POLICY))
            flags += [f"--audit-policy-file={policy}", f"--audit-log-path={self.audit_log}"]
        server = self.spawn("kube-apiserver", *flags, *self._api_flags)
        server.until(self._ready, "the API server to be ready")

    def stop_api_server(self) -> None:
        self._daemons.pop("kube-apiserver").kill()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def save_etcd(self, snapshot: Path) -> None:
        self._etcdctl(f"--endpoints={self.etcd_url}", "snapshot", "save", snapshot)

    def restore_etcd(self, snapshot: Path) -> None:
        """Stops everything, and starts again from the snapshot. The revision goes back with it."""
        self.stop()
        shutil.rmtree(self.directory / "etcd")
        self._etcdctl("snapshot", "restore", snapshot, f"--data-dir={self.directory / 'etcd'}")
        self.start()

    def spawn(self, name: str, *flags: Arg) -> Daemon:
        """Runs one of the pinned tools beside the API server, until `stop`."""
        log = self.directory / "log" / f"{name}.log"
        self._daemons[name] = self._network.spawn([tool(name), *flags], log)
        return self._daemons[name]

    @property
    def pids(self) -> dict[str, int]:
        return {name: daemon.process.pid for name, daemon in self._daemons.items()}

    def kubectl(self, *args: Arg, stdin: str | None = None) -> str:
        cache = f"--cache-dir={self.directory / 'kubectl-cache'}"
        return run(tool("kubectl"), f"--kubeconfig={self.kubeconfig}", cache, *args, stdin=stdin)

    def service_account_token(self, namespace: str, name: str) -> str:
        return self.kubectl("create", "token", name, "-n", namespace, "--duration=24h").strip()

    def write_kubeconfig(
        self, name: str, token: str, *, server: str | None = None, namespace: str = "default"
    ) -> Path:
        """A kubeconfig for another identity, or for a proxy in front of the API server."""
        cluster = {
            "server": server or self.url,
            "certificate-authority-data": base64.b64encode(self.ca.read_bytes()).decode(),
        }
        context = {"cluster": "local", "user": name, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": context}],
            "current-context": "local",
        }
        path = self.directory / f"{name}.kubeconfig"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return path

    def audit_events(self) -> list[dict[str, Any]]:
        """What service accounts have asked for so far. Needs `audit=True`."""
        *lines, _unfinished = self.audit_log.read_text().split("\n")
        return [json.loads(line) for line in lines]

    def _start_etcd(self) -> None:
        peer = f"http://127.0.0.1:{free_port()}"
        self.spawn(
            "etcd",
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )

    def _etcdctl(self, *args: Arg) -> None:
        run(tool("etcd").with_name("etcdctl"), *args)

    def _start_controllers(self) -> None:
        self.spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.internal_kubeconfig}",
            f"--controllers={','.join(self._controllers)}",
            f"--service-account-private-key-file={self.serving.key}",
            f"--root-ca-file={self.ca}",
            f"--flex-volume-plugin-dir={self.directory / 'volume-plugins'}",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def _ready(self) -> bool:
        headers = {"Authorization": f"Bearer {self.token}"}
        try:
            return all(
                requests.get(self.url + path, headers=headers, verify=str(self.ca), timeout=5).ok
                for path in ("/readyz", "/api/v1/namespaces/default")
            )
        except requests.RequestException:
            return False
