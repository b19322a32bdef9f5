"""Our Helm chart on a cluster with a kubelet, and the way from this machine to its Jaeger."""

import json
import socket
from collections.abc import Mapping
from pathlib import Path

from harness.jaeger import Jaeger
from harness.process import Arg, Detached, free_port, run
from harness.tools import ROOT, binaries, tool
from harness.wait import until

CHART = ROOT / "charts/traintrace"
NAME = "traintrace"


def image_values(reference: str) -> dict[str, object]:
    """The chart's values for an image given as REPOSITORY[:TAG][@DIGEST]."""
    reference, _, digest = reference.partition("@")
    repository, _, tag = reference.rpartition(":")
    if not repository or "/" in tag:  # No colon, or only that of the registry's port.
        repository, tag = reference, ""
    return {"image.repository": repository, "image.tag": tag, "image.digest": digest}


class Release:
    """`directory` holds what must last between runs, so that another process can uninstall it."""

    def __init__(self, kubeconfig: Path, namespace: str, directory: Path) -> None:
        self.kubeconfig = kubeconfig
        self.namespace = namespace
        self._directory = directory
        self._tunnel = Detached(directory / "port-forward.pid")

    def kubectl(self, *args: Arg, stdin: str | None = None) -> str:
        return run(*self._kubectl(*args), stdin=stdin)

    def helm(self, *args: Arg) -> str:
        where = (f"--kubeconfig={self.kubeconfig}", f"--namespace={self.namespace}")
        return run(tool("helm"), *where, *args)

    def plugin(self, *args: Arg) -> str:
        return run(*self.plugin_command(*args))

    def plugin_command(self, *args: Arg) -> list[Arg]:
        where = (f"--kubeconfig={self.kubeconfig}", f"--namespace={self.namespace}")
        return [binaries() / "kubectl-traintrace", *args, *where]

    def install(self, values: Mapping[str, object], *flags: Arg, chart: Path = CHART) -> None:
        """Installs or upgrades, and waits. The keys are dotted paths, as for --set."""
        settings = [f"--set-json={key}={json.dumps(value)}" for key, value in values.items()]
        upgrade = ("upgrade", NAME, chart, "--install", "--create-namespace", "--reset-values")
        self.helm(*upgrade, "--wait", "--timeout=10m", *flags, *settings)

    def uninstall(self) -> None:
        self.disconnect()
        # Helm's own --wait sometimes misses a deletion, and times out.
        self.helm("uninstall", NAME, "--ignore-not-found")
        ours = f"--selector=app.kubernetes.io/name in ({NAME}, {NAME}-jaeger)"
        until(lambda: not self.kubectl("get", "pods", ours, "--output=name"), "its pods to go", 120)

    def connect(self, ui_port: int | None = None) -> tuple[Jaeger, str]:
        """Forwards the bundled Jaeger to loopback. Returns it, and its OTLP/HTTP endpoint."""
        self.disconnect()
        ui, otlp = ui_port or free_port(), free_port()
        ports = ("--address=127.0.0.1", f"{ui}:16686", f"{otlp}:4318")
        tunnel = self._tunnel.start(self._kubectl("port-forward", f"service/{NAME}-jaeger", *ports))
        tunnel.until(lambda: listening(ui) and listening(otlp), "a tunnel to Jaeger")
        return Jaeger(f"http://127.0.0.1:{ui}"), f"http://127.0.0.1:{otlp}"

    def disconnect(self) -> None:
        self._tunnel.stop()

    def _kubectl(self, *args: Arg) -> list[Arg]:
        where = (f"--kubeconfig={self.kubeconfig}", f"--namespace={self.namespace}")
        return [tool("kubectl"), *where, f"--cache-dir={self._directory / 'kubectl-cache'}", *args]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
