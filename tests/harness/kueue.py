"""Kueue's objects, and the real controller for the tests that have one."""

import base64
import json
import os
from pathlib import Path
from typing import Any, Self

import yaml

from harness.control_plane import ControlPlane
from harness.kube import ApiError, Kube, Object, load_all
from harness.pki import Authority
from harness.process import Daemon, SetupError, free_port

API = "kueue.x-k8s.io/v1beta2"
WORKLOAD = f"{API}/Workload"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def kueue_object(kind: str, name: str, **body: Any) -> Object:
    return {"apiVersion": API, "kind": kind, "metadata": {"name": name}} | body


def workload_of(kube: Kube, name: str = "train") -> Object | None:
    """The Workload that stands for the TrainJob of that name."""
    uid = kube.get("TrainJob", name)["metadata"]["uid"]
    return next(iter(kube.items(WORKLOAD, f"kueue.x-k8s.io/job-uid={uid}")), None)


def installation() -> tuple[Path, Path]:
    """Kueue's binary, and the checkout that it was built from."""
    binary, source = (os.environ.get(name) for name in ("KUEUE_BIN", "KUEUE_SRC"))
    if not (binary and source):
        raise SetupError(
            "set KUEUE_BIN to Kueue's controller binary, and KUEUE_SRC to the checkout that it "
            "was built from"
        )
    if not Path(binary).is_file() or not Path(source, "config/components").is_dir():
        raise SetupError(f"{binary} is not a file, or {source} is not a checkout of Kueue")
    return Path(binary).resolve(), Path(source).resolve()


class Kueue:
    """The controller in its stock configuration, on loopback. `settings` add to that.

    Its webhooks fail closed, so it needs a control plane of its own.
    """

    def __init__(self, plane: ControlPlane, **settings: Any) -> None:
        self._binary, source = installation()
        self._components, self._settings = source / "config/components", settings
        self._plane, self._kube = plane, Kube(plane.kubeconfig, None)
        self._state, self._port = plane.directory / "kueue", free_port()

    def __enter__(self) -> Self:
        authority = Authority(self._state / "pki")
        serving = authority.issue("kueue", "127.0.0.1")
        certificates = self._state / "etc/kueue/metrics/certs"
        certificates.mkdir(parents=True)
        (certificates / "tls.crt").write_bytes(serving.cert.read_bytes())
        (certificates / "tls.key").write_bytes(serving.key.read_bytes())

        definitions = (self._components / "crd/bases").glob("*.yaml")
        self._kube.install_crds([crd for path in definitions for crd in load_all(path.read_text())])
        self._register_webhooks(authority.cert)
        # It reads a certificate from a fixed path under /etc, which only its own mounts may show.
        mount = f'mount -t overlay overlay -o lowerdir="{self._state}/etc:/etc" /etc && exec "$@"'
        self.daemon = Daemon(
            [
                *("unshare", "--mount", "sh", "-c", mount, "sh", self._binary),
                f"--config={self._write_configuration(certificates)}",
                f"--kubeconfig={self._plane.kubeconfig}",
            ],
            self._plane.directory / "log/kueue.log",
        )
        try:
            self.daemon.until(self.answers, "Kueue's webhooks")
        except BaseException:
            self.daemon.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.daemon.kill()

    def answers(self) -> bool:
        try:
            return bool(self._kube.create(kueue_object("ResourceFlavor", "probe"), dryRun="All"))
        except ApiError:
            return False

    def _register_webhooks(self, ca: Path) -> None:
        for configuration in load_all((self._components / "webhook/manifests.yaml").read_text()):
            for webhook in configuration["webhooks"]:
                path = webhook["clientConfig"]["service"]["path"]
                webhook["clientConfig"] = {
                    "url": f"https://127.0.0.1:{self._port}{path}",
                    "caBundle": base64.b64encode(ca.read_bytes()).decode(),
                }
            self._kube.apply(configuration)

    def _write_configuration(self, certificates: Path) -> Path:
        stock = (self._components / "manager/controller_manager_config.yaml").read_text()
        local = {
            "webhook": {"host": "127.0.0.1", "port": self._port, "certDir": str(certificates)},
            "internalCertManagement": {"enable": False},
            "leaderElection": {"leaderElect": False},
            # These three would otherwise listen on every address.
            "health": {"healthProbeBindAddress": "0"},
            "metrics": {"bindAddress": "0"},
            "featureGates": {"VisibilityOnDemand": False},
        }
        path = self._state / "config.yaml"
        path.write_text(json.dumps(yaml.safe_load(stock) | local | self._settings))
        return path
