"""What watching costs a job that succeeds, in real pods on the local node. Needs root.

Each round runs one job with watching on and one with it off, alone and in alternating order.
"""

import argparse
import json
import os
import signal
import time
from collections import Counter
from statistics import median

from benches.report import Runs, table
from benches.workloads import Figures
from drills.ground import PATIENCE, Ground
from drills.installation import SYSTEM, installed
from harness import images
from harness.audit import AuditLog
from harness.kube import condition
from harness.process import run
from harness.tools import CACHE, say, tool
from harness.workload import fragile_job, resource, runtime, trainjob

STATE = CACHE / "bench-watching"
OPERATOR = f"system:serviceaccount:{SYSTEM}:traintrace"
ANNOTATIONS = {"on": {}, "off": {"traintrace.dev/python-auto-instrumentation": "false"}}
COMMANDS = {
    "python": ["python", "/scripts/plain.py"],
    "torchrun": ["torchrun", "/scripts/train.py"],
}
# Pods share our clock. The fields of /proc/PID/stat are counted from the one after the name.
STARTED = """
import json, os, time

def started():
    now, up, tick = time.time(), time.clock_gettime(time.CLOCK_BOOTTIME), os.sysconf("SC_CLK_TCK")
    pids = filter(str.isdigit, os.listdir("/proc"))
    stats = {pid: open(f"/proc/{pid}/stat").read().rpartition(")")[2].split() for pid in pids}
    cpu = sum(int(ticks) for stat in stats.values() for ticks in stat[11:15]) / tick
    times = {"at": now, "age": up - int(stats["1"][19]) / tick, "cpu": cpu}
    print("started", json.dumps(times), flush=True)
    time.sleep(3)  # A job this short would else be over before the kubelet had seen it run.
"""
TRAIN = """
import torch
from started import started

torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for batch in torch.utils.data.DataLoader(torch.randn(8, 8), 8):
    model(batch).sum().backward()
    optimizer.step()
started()
torch.distributed.destroy_process_group()
"""
SCRIPTS = {
    "started.py": STARTED,
    "train.py": TRAIN,
    "plain.py": "import started\nstarted.started()",
}


def prepare(ground: Ground) -> None:
    ground.kube.apply(resource("ConfigMap", "scripts", data=SCRIPTS))
    mount = {"name": "scripts", "mountPath": "/scripts"}
    container = {"image": images.torch().name, "volumeMounts": [mount]}
    pod = {"volumes": [{"name": "scripts", "configMap": {"name": "scripts"}}]}
    ground.kube.apply(runtime(fragile_job(container=container, pod=pod)))


def measure(ground: Ground, name: str, command: str, watching: str) -> Figures:
    kube, audit = ground.kube, AuditLog(ground.node.audit_log)
    trainer = {"command": COMMANDS[command], "numProcPerNode": 1}
    submitted = time.time()
    kube.create(trainjob(name, annotations=ANNOTATIONS[watching], trainer=trainer))
    kube.wait("TrainJob", name, lambda job: condition(job, "Complete"), PATIENCE)
    (pod,) = kube.items("Pod", f"job-name={name}-node-0")
    is_watched = pod["metadata"]["annotations"]["traintrace.dev/watching"] in ("On", "Stub")
    log = run(tool("kubectl"), f"--kubeconfig={kube.kubeconfig}", "logs", pod["metadata"]["name"])
    assert is_watched == (watching == "on") and "traintrace:" not in log, log
    times = json.loads(log.split("started ")[1].splitlines()[0])
    time.sleep(2)  # Writes that follow the job's end count too.
    writes = Counter(write.resource for write in audit.writes(OPERATOR))
    assert writes["jobs"] == 1, writes
    del writes["leases"]
    reviews = writes.pop("tokenreviews", 0)
    return {
        "from submitting (ms)": (times["at"] - submitted) * 1e3,
        "from the container's start (ms)": times["age"] * 1e3,
        "the container's CPU until then (ms)": times["cpu"] * 1e3,
        "API writes": writes.total(),
        "token reviews": reviews,
    }


def compare(ground: Ground, command: str, rounds: int) -> Runs:
    runs: Runs = {"on": [], "off": []}
    # The first job of a namespace also writes the mounted code, and reads the image from disk.
    measure(ground, f"{command}-warm", command, "on")
    for round_ in range(rounds):
        say(f"{command}, round {round_ + 1} of {rounds}")
        for watching in sorted(runs, reverse=round_ % 2 == 0):
            name = f"{command}-{watching}-{round_}"
            runs[watching].append(measure(ground, name, command, watching))
    return runs


def differences(runs: Runs) -> str:
    pairs = list(zip(runs["on"], runs["off"], strict=True))
    more = {figure: median(on[figure] - off[figure] for on, off in pairs) for figure in pairs[0][0]}
    return "On less off, median: " + "; ".join(f"{k} {value:+.0f}" for k, value in more.items())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.watching", description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="rounds of each (default: 10)")
    parser.add_argument("--only", choices=COMMANDS, help="one of the commands")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f} at the start")
    STATE.mkdir(parents=True, exist_ok=True)
    with installed(STATE, STATE, keep=False) as ground:
        prepare(ground)
        for command in [options.only] if options.only else COMMANDS:
            runs = compare(ground, command, options.runs)
            print(f"\n{table(command, runs)}\n\n{differences(runs)}", flush=True)


if __name__ == "__main__":
    # Unwind on SIGTERM as on Ctrl-C: the node would outlive us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main()
