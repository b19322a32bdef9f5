"""Puts five of the drills' faults to PyTorch alone, and prints what it tells the user, and when.

Two stock `torchrun`s on loopback stand for two pods of two ranks. Their exit codes and logs are all
that Kubeflow Trainer passes on. The flight recorder's dumps go to its analyser, `torchfrtrace`.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from drills import crashes, hangs, symptoms
from drills.ground import PATIENCE
from drills.plan import Plan
from drills.script import HERE, MARK, NAME
from drills.truth import Truth
from harness.images import TORCH
from harness.process import free_port
from harness.tools import CACHE, conda_prefix
from harness.wait import until

STATE = CACHE / "drills/stock"
FAULTS: dict[str, Callable[[Plan], Truth]] = {
    "exception": crashes.exception,
    "asleep": hangs.asleep,
    "worker": hangs.in_a_worker,
    "mismatch": hangs.mismatch,
    "straggler": symptoms.slow_rank,
}
STEPS = 200
# Gloo's recorder is never written out by itself. This does so on every rank at the first error, as
# NCCL's watchdog would, or else at the end. It also gives the group its name, which gloo leaves out
# and without which the analyser ends in a KeyError.
DUMPS = """
    import pickle, sys, threading
    def dump():
        while not os.path.exists("dump-now"):
            time.sleep(0.05)
        record = pickle.loads(torch._C._distributed_c10d._dump_fr_trace())
        (group,) = record["pg_config"].values()
        record["pg_config"] = {"0": group | {"name": "0", "desc": "default_pg"}}
        pathlib.Path(f"draft-{RANK}").write_bytes(pickle.dumps(record))
        os.rename(f"draft-{RANK}", f"dumps/rank_{RANK}")
    def dump_all():
        pathlib.Path("dump-now").touch()
        while len(os.listdir("dumps")) < WORLD:
            time.sleep(0.05)
    threading.Thread(target=dump, daemon=True).start()
    sys.excepthook = lambda *error: (dump_all(), sys.__excepthook__(*error))
"""
COLUMNS = (
    "Fault",
    "Planted",
    "First error",
    "Exit codes",
    "Root cause in each pod's log",
    "The line is in",
    "The analyser says",
)


def tool(name: str) -> str:
    return str(conda_prefix(*TORCH) / "bin" / name)


@contextmanager
def launcher(plan: Plan, node_rank: int, port: int, at: Path) -> Iterator[subprocess.Popen[bytes]]:
    shape = f"--nnodes={plan.pods} --nproc-per-node={plan.processes} --node-rank={node_rank}"
    command = [*shape.split(), "--master-addr=127.0.0.1", f"--master-port={port}", NAME]
    env = {"PATH": os.environ["PATH"], "HOME": str(at), "GLOO_SOCKET_IFNAME": "lo"}
    env |= {"OMP_NUM_THREADS": "1"}
    with (
        (at / f"pod-{node_rank}.log").open("w") as log,
        subprocess.Popen(
            [tool("torchrun"), *command], cwd=at, env=env, stdout=log, stderr=log
        ) as it,
    ):
        try:
            yield it
        finally:
            it.send_signal(signal.SIGTERM)


def train(plan: Plan, at: Path, timeout: int) -> tuple[float | None, list[int]]:
    """The seconds from the fault until a log has an error, and each pod's exit code."""
    port = free_port()
    with ExitStack() as stack:
        pods = [stack.enter_context(launcher(plan, n, port, at)) for n in range(plan.pods)]

        def has_ended() -> bool:
            return all(pod.poll() is not None for pod in pods)

        def has_error() -> bool:
            return any("Traceback" in log.read_text() for log in at.glob("pod-*.log"))

        until(lambda: has_error() or has_ended(), "an error or the end", timeout + PATIENCE)
        told = time.time() if has_error() else None
        until(has_ended, "every pod to exit", timeout + PATIENCE)
    assert (at / MARK).exists(), f"the job ended before its fault: see {at}"
    return told and told - (at / MARK).stat().st_mtime, [pod.returncode for pod in pods]


def analyse(at: Path) -> str:
    command = [tool("torchfrtrace"), "dumps", "--print_stack_trace"]
    with (at / "analyser.log").open("w") as log:
        subprocess.run(command, cwd=at, stdout=log, stderr=log, check=True)
    return (at / "analyser.log").read_text()


def root_cause(log: str) -> str:
    found = re.search(r"Root Cause .*?rank *: (\d+)", log, re.DOTALL)
    return f"rank {found[1]}" if found else "none"


def verdict(analysis: str) -> str:
    said = re.findall(r"^(?:missing ranks|error msg):.*", analysis, re.MULTILINE)
    return "; ".join(dict.fromkeys(said)) or "no mismatch"


def drill(name: str, seed: int, timeout: int) -> list[str]:
    plan, at = Plan.draw(f"{name}-{seed}"), STATE / name
    plan.reshape(2, 2)
    FAULTS[name](plan)
    script = plan.script
    script.steps = STEPS
    shorten = f"dist.distributed_c10d._set_pg_timeout(timedelta(seconds={timeout}))"
    script.plant("top", DUMPS)
    script.plant("setup", f"from datetime import timedelta\n{shorten}")
    script.plant("end", "dist.barrier()\ndump_all()")
    shutil.rmtree(at, ignore_errors=True)
    (at / "dumps").mkdir(parents=True)
    (at / NAME).write_text(script.text)

    seconds, codes = train(plan, at, timeout)
    logs = {f"pod {n}": (at / f"pod-{n}.log").read_text() for n in range(plan.pods)}
    analysis = analyse(at)
    planted, shown = f"rank {plan.rank}", []
    if HERE in script.text:
        planted += f", {script.location}"
        line = rf'{NAME}(", line |:){script.location.partition(":")[2]}\b'
        texts = {**logs, "the analysis": analysis}
        shown = [where for where, text in texts.items() if re.search(line, text)]
    return [
        name,
        planted,
        "never" if seconds is None else f"{seconds:.1f} s",
        ", ".join(map(str, codes)),
        ", ".join(map(root_cause, logs.values())),
        ", ".join(shown) or "none",
        verdict(analysis),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m drills.stock", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="FAULT", help=f"any of {' '.join(FAULTS)} (default: all)")
    add("--seed", type=int, default=1, help="of each rank, line and step (default: 1)")
    add("--timeout", type=int, default=30, metavar="S", help="for gloo's 1800 (default: 30)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(FAULTS):
        parser.error(f"{unknown.pop()} is not one of {', '.join(FAULTS)}")
    print(f"| {' | '.join(COLUMNS)} |\n{'| --- ' * len(COLUMNS)}|")
    for name in options.names or FAULTS:
        print(f"| {' | '.join(drill(name, options.seed, options.timeout))} |", flush=True)
    print(f"Each job's script, logs, dumps and analysis are in {STATE}")


if __name__ == "__main__":
    main()
