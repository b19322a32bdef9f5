"""What is measured, and the fresh cluster that each run of it gets."""

import math
import os
import shlex
import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benches.script import Script
from harness.kube import Kube, Object
from harness.operator import Operator, clean_env, peak_mib, resident_mib
from harness.otlp import Collector
from harness.process import Daemon
from harness.proxy import Proxy
from harness.testbed import Testbed
from harness.tools import tool
from harness.workload import resource


@dataclass(frozen=True)
class Contender:
    """Our `binaries`, another controller's `commands`, or the `script` of a floor."""

    name: str
    crds: list[Object]
    binaries: Path | None = None
    exports: bool = True
    injects: bool = True
    commands: Sequence[str] = ()
    script: Script | None = None

    @property
    def is_floor(self) -> bool:
        return self.script is not None

    @property
    def is_bare(self) -> bool:
        """A floor that only launches, and writes no status."""
        return self.script is not None and not self.script.ending

    @property
    def is_traced(self) -> bool:
        return self.binaries is not None and self.exports


class Sink(Collector):
    """Counts spans, and keeps them only when asked."""

    count = 0
    keeping = False

    def accept(self, request: ExportTraceServiceRequest, headers: dict[str, str]) -> int:
        self.count += sum(len(s.spans) for r in request.resource_spans for s in r.scope_spans)
        return super().accept(request, headers) if self.keeping else 200


@dataclass
class Arena:
    contender: Contender
    bed: Testbed
    sink: Sink
    stack: ExitStack
    pids: list[int] = field(default_factory=list)

    @property
    def kube(self) -> Kube:
        return self.bed.kube

    def start(self) -> None:
        if not self.contender.injects:
            self.kube.create(resource("TracingPolicy", "off", spec={"enabled": False}))
        if self.contender.binaries:
            self.start_operator()
        for number, command in enumerate(self.contender.commands):
            state = self.bed.directory / f"controller-{number}"
            state.mkdir()
            path = f"{tool('kubectl').parent}:{os.environ['PATH']}"
            env = clean_env({"KUBECONFIG": str(self.bed.operator_kubeconfig), "PATH": path})
            argv = [word.replace("{state}", str(state)) for word in shlex.split(command)]
            daemon = Daemon(argv, state / "log", env=env)
            self.stack.callback(daemon.kill)
            self.pids.append(daemon.process.pid)
        self.settle()

    def start_operator(self, *flags: str, via: Proxy | None = None, **env: str) -> Operator:
        assert self.contender.binaries
        env |= self.sink.env if self.contender.exports else {"OTEL_SDK_DISABLED": "true"}
        binary = self.contender.binaries / "traintrace"
        kubeconfig = via.kubeconfig if via else self.bed.operator_kubeconfig
        operator = self.stack.enter_context(Operator(binary, kubeconfig, flags, env))
        self.pids.append(operator.process.pid)
        return operator

    def kill_controllers(self) -> None:
        while self.pids:
            os.kill(self.pids.pop(), signal.SIGKILL)

    def cpu_ms(self) -> float:
        return _cpu_ms(self.pids)

    def server_cpu_ms(self) -> float:
        return _cpu_ms([self.bed.pids["etcd"], self.bed.pids["kube-apiserver"]])

    def memory_mib(self) -> float:
        return sum(map(resident_mib, self.pids))

    def peak_mib(self) -> float:
        return sum(map(peak_mib, self.pids))

    def settle(self) -> None:
        """Waits out debounced writes and exports: until the controller idles for two seconds."""
        before = -math.inf
        while (now := self.cpu_ms()) - before > 30:
            before = now
            time.sleep(2)


def _cpu_ms(pids: list[int]) -> float:
    """From each process's CPU-time clock, since the ticks in /proc are 10 ms long."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids) * 1e3


@contextmanager
def arena(contender: Contender, audit: bool = False, pods: bool = False) -> Iterator[Arena]:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        bed = stack.enter_context(Testbed(directory, contender.crds, controllers=pods, audit=audit))
        yield Arena(contender, bed, stack.enter_context(Sink()), stack)
