"""The chart's Jaeger as a process on loopback, for tests that have no node to run it on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import requests

from harness.jaeger import Jaeger
from harness.jaeger_build import jaeger_binary
from harness.process import Daemon, free_port
from harness.tools import ROOT


@dataclass(frozen=True)
class LocalJaeger(Jaeger):
    otlp: str

    @property
    def env(self) -> dict[str, str]:
        """Makes an operator export to it."""
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.otlp,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        }

    def download(self, trace_id: str, api: str = "api/v3") -> str:
        """As OTLP JSON; or with `api="api"`, as its UI saves it."""
        reply = requests.get(f"{self.url}/{api}/traces/{trace_id}", timeout=30)
        reply.raise_for_status()
        return reply.content.decode()


@contextmanager
def local_jaeger(directory: Path) -> Iterator[LocalJaeger]:
    servers = ("receivers.otlp.protocols", "extensions.jaeger_query")
    addresses = {
        f"{server}.{protocol}": f"127.0.0.1:{free_port()}"
        for server in servers
        for protocol in ("grpc", "http")
    }
    flags = [f"--set={key}.endpoint={address}" for key, address in addresses.items()]
    argv = [str(jaeger_binary()), f"--config={ROOT}/charts/traintrace/files/jaeger.yaml", *flags]
    env = os.environ | {"OTEL_TRACES_SAMPLER": "always_off"}
    otlp, url = (f"http://{addresses[f'{server}.http']}" for server in servers)

    def answers() -> bool:
        with suppress(requests.ConnectionError):
            requests.get(otlp, timeout=30)
            return requests.get(f"{url}/api/services", timeout=30).ok
        return False

    daemon = Daemon(argv, directory / "jaeger.log", env=env)
    try:
        daemon.until(answers, "Jaeger to listen")
        yield LocalJaeger(url, otlp)
    finally:
        daemon.kill()
