"""What watching adds to a container: its start-up and its memory, against the same with none.

Both runs are of local processes. The watched one has the code as a ConfigMap holds it, is traced,
and sends heartbeats over TLS.
"""

import resource
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from container import Container, Operator, children
from harness.images import OPEN_MPI, TORCH
from harness.otlp import Collector
from harness.process import free_port
from harness.tools import conda_prefix
from harness.wait import until
from support import BOOTSTRAP, TRACEPARENT, Machine

ROUNDS, MIB = 15, 1 << 20
TRAINS = """\
import os, time, torch
weight = torch.nn.Parameter(torch.ones(1))
optimizer = torch.optim.SGD([weight], lr=0.1)
for step in range(100):
    weight.sum().backward()
    optimizer.step()
    time.sleep(0.05)
print("trained")
time.sleep(999)
"""


@contextmanager
def pod(source: str, watched: bool, **env: object) -> Iterator[tuple[Any, Any]]:
    """A container that has `train.py`, and the operator that it reports to."""
    with (
        tempfile.TemporaryDirectory() as name,
        Collector() as collector,
        Operator(Path(name, "operator")) as operator,
    ):
        env = {"PYTHONDONTWRITEBYTECODE": None, "OMP_NUM_THREADS": 1, **env}
        env |= {"PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": free_port()}
        env |= {"TRACEPARENT": TRACEPARENT, **collector.env, **operator.env}
        container = Container(Machine(conda_prefix(*TORCH) / "bin/python", Path(name), env))
        for file in BOOTSTRAP.rglob("*.py"):
            key = ".".join(file.relative_to(BOOTSTRAP).parts)
            container.write(f"mount/{key}", file.read_text())
        container.machine.env["PYTHONPATH"] = Path(name, "mount") if watched else None
        container.write("train.py", source)
        try:
            yield container, operator
        finally:
            container.program.process.send_signal(signal.SIGKILL)
            container.program.process.wait()


def start_and_exit(watched: bool, **env: object) -> tuple[float, float]:
    """Milliseconds that a fresh container with one rank takes, by the clock and of CPU."""

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), usage.ru_utime + usage.ru_stime

    with pod("pass", watched, RANK=0, LOCAL_RANK=0, **env) as (container, _):
        before = clocks()
        container.start("python", "train.py").process.wait()
        after = clocks()
        assert container.program.finish().stderr == ""
        assert not watched or "report" in container.words
    return (after[0] - before[0]) * 1e3, (after[1] - before[1]) * 1e3


def anonymous_bytes(pid: int) -> int:
    """Of a process and its descendants. A page that several share is counted once."""
    fields = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    own = int(fields[fields.index("Pss_Anon:") + 1]) << 10
    return own + sum(map(anonymous_bytes, children(pid)))


def memory(watched: bool, ranks: int, *command: object) -> float:
    """MiB that the kernel cannot reclaim, with the shared volume, once stacks have been sent."""
    with pod(TRAINS, watched) as (container, operator):
        program = container.start(*command, "train.py")

        def has_trained() -> bool:
            return program.process.poll() is not None or program.stdout.count("trained") == ranks

        until(has_trained, "the ranks to train", timeout=600)
        assert program.process.poll() is None, program.stderr
        if watched:
            operator.reply = {"detail": True}
            operator.next(lambda it: it["detailed"] and len(it["ranks"]) == ranks)
        volume = sum(file.stat().st_blocks * 512 for file in container.volume.rglob("*"))
        return float(anonymous_bytes(container.first_pid) + volume) / MIB


def interpreter(imports: str) -> float:
    """MiB of a Python that has only imported these, which is the least that a keeper can take."""
    with pod(f"import {imports}\nprint('ready')\ninput()", False) as (container, _):
        container.start("python", "train.py").wait_for("ready")
        return anonymous_bytes(container.first_pid) / MIB


def main() -> None:
    for name, env in (("bytecode", {}), ("no bytecode", {"PYTHONDONTWRITEBYTECODE": 1})):
        runs = [(start_and_exit(True, **env), start_and_exit(False, **env)) for _ in range(ROUNDS)]
        wall, cpu = (median(on[at] - off[at] for on, off in runs) for at in (0, 1))
        print(f"{'start and exit, ' + name:32}{wall:6.0f} ms, {cpu:.0f} ms of CPU", flush=True)
    mpirun = conda_prefix(OPEN_MPI[5]) / "bin/mpirun"
    flags = "--allow-run-as-root --oversubscribe --bind-to none -n 8".split()
    for name, ranks, command in (
        ("python", 1, ["python"]),
        ("torchrun", 1, ["torchrun", "--nproc-per-node=1"]),
        ("torchrun", 8, ["torchrun", "--nproc-per-node=8"]),
        ("mpirun", 8, [mpirun, *flags, conda_prefix(*TORCH) / "bin/python"]),
    ):
        added = memory(True, ranks, *command) - memory(False, ranks, *command)
        print(f"{f'memory, {name}, {ranks} ranks':32}{added:6.1f} MiB", flush=True)
    for name, imports in (("a bare Python", "sys"), ("with HTTPS", "http.client, json, threading")):
        print(f"{'floor, ' + name:32}{interpreter(imports):6.1f} MiB", flush=True)


if __name__ == "__main__":
    main()
