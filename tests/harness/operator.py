"""`traintrace run` as a child process."""

import http.client
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from harness.process import free_port
from harness.wait import until


def clean_env(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, without the tracing, cluster or proxy settings of whoever runs the tests."""
    private = ("OTEL_", "TRACEPARENT", "TRACESTATE", "BAGGAGE", "KUBE", "HTTP_PROXY", "HTTPS_PROXY")
    kept = {k: v for k, v in os.environ.items() if not k.upper().startswith(private)}
    return kept | dict(extra or {})


class Operator:
    """`flags` and `env` may be changed between a stop and the next start; the log carries on."""

    def __init__(
        self,
        binary: Path,
        kubeconfig: Path,
        flags: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        prefix: Sequence[str] = (),
    ) -> None:
        self.command = [*prefix, str(binary), "run", "--kubeconfig", str(kubeconfig)]
        self.flags, self.env = list(flags), dict(env or {})
        self.process: subprocess.Popen[bytes]
        self._log = tempfile.NamedTemporaryFile("ab", prefix="traintrace-")  # noqa: SIM115
        self.admin = ""

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        # It outlives a pass that panics, so nothing else would show one.
        assert "panicked" not in self.log, self.log[-3000:]

    def start(self, wait: bool = True) -> Self:
        self.admin = f"127.0.0.1:{free_port()}"
        self.process = subprocess.Popen(
            [*self.command, "--admin-addr", self.admin, *self.flags],
            env=clean_env(self.env),
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )
        if wait:
            self.wait_ready()
        return self

    def wait_ready(self) -> None:
        def ready() -> bool:
            if (code := self.process.poll()) is not None:
                raise RuntimeError(f"the operator exited with {code}:\n{self.log[-4000:]}")
            assert self.ready, self.log[-2000:]
            return True

        try:
            until(ready, "the operator's readiness")
        except AssertionError:
            self.kill()
            raise

    def stop(self, grace: float = 30) -> int:
        """SIGTERM, as the kubelet would; raises if the grace period runs out."""
        self.process.terminate()
        return self.process.wait(grace)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        """As after a crash."""
        self.kill()
        self.start()

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def get(self, path: str) -> tuple[int, str]:
        """Status and body from the admin listener; status 0 if nothing answers."""
        connection = http.client.HTTPConnection(self.admin, timeout=5)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except OSError as error:
            return 0, str(error)
        finally:
            connection.close()

    @property
    def ready(self) -> bool:
        return self.get("/readyz")[0] == 200

    def metric(self, name: str, **labels: str) -> float:
        return sum_of(self.metrics, name, **labels)

    @property
    def metrics(self) -> str:
        status, body = self.get("/metrics")
        assert status == 200, body
        return body

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text(errors="replace")

    @property
    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.log.splitlines(True) if line.endswith("\n")]

    @property
    def memory_mib(self) -> float:
        return resident_mib(self.process.pid)


def peak_mib(pid: int) -> float:
    """The most that has been resident at once, which is what a memory limit acts on."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def resident_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def sum_of(metrics: str, name: str, **labels: str) -> float:
    """The sum of the series of that name that carry those labels, in Prometheus's text format."""
    samples = (line.split(" # ")[0].rsplit(" ", 1) for line in metrics.splitlines())
    return sum(
        float(sample[1])
        for sample in samples
        if sample[0].partition("{")[0] == name
        and all(f'{key}="{value}"' in sample[0] for key, value in labels.items())
    )
