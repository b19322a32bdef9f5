"""Watching never harms training: each job runs with it on and with it off, and does the same."""

import json
import re

import pytest

from harness import images
from harness.workload import JOBSET, fragile_job, resource, runtime, trainjob

OFF = {"traintrace.dev/python-auto-instrumentation": "false"}
LOCKED_DOWN = {
    "runAsUser": 12345,
    "runAsNonRoot": True,
    "readOnlyRootFilesystem": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
}
# What a program can tell of how it was started. `imports` says where each module came from.
REPORT = """
import json, os, sys

def report(imported, **facts):
    ours = [entry for entry in sys.path if entry.startswith("/var/run/traintrace/")]
    facts.update(
        imports={name: getattr(sys.modules[name], "__file__", None) for name in imported},
        path=sys.path[: len(sys.path) - len(ours)],
        customized_by=getattr(sys, "customized_by", None),
        argv=sys.argv,
        flags=str(sys.flags),
        encoding=sys.stdout.encoding,
        watched="_traintrace_auto.reporter" in sys.modules,
    )
    print("facts " + json.dumps(facts) + "\\n", end="", flush=True)
"""
TRAIN = """
import hashlib, os, random, sys
import torch
from report import report

torch.distributed.init_process_group("gloo")
torch.manual_seed(0)
random.seed(0)
data = torch.utils.data.TensorDataset(torch.randn(256, 8), torch.randn(256, 1))
sampler = torch.utils.data.DistributedSampler(data)
loader = torch.utils.data.DataLoader(data, 8, sampler=sampler, num_workers=1)
layers = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Dropout(), torch.nn.Linear(16, 1))
model = torch.nn.parallel.DistributedDataParallel(layers)
optimizer = torch.optim.AdamW(model.parameters())
for epoch in range(2):
    sampler.set_epoch(epoch)
    for inputs, targets in loader:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs * random.random()), targets).backward()
        optimizer.step()

weights = hashlib.sha256(b"".join(p.detach().numpy().tobytes() for p in model.parameters()))
if torch.distributed.get_rank() == 0:
    skipped = sys.stdlib_module_names | {"_traintrace_auto", "sitecustomize"}
    libraries = [name for name in sys.modules if name.partition(".")[0] not in skipped]
    report([name for name in libraries if name.count(".") < 2], weights=weights.hexdigest())
torch.distributed.destroy_process_group()
"""
# `queue` is the program's own, and `model` is on the image's PYTHONPATH.
PLAIN = """
import sys
import model, queue, sitecustomize
from report import report

report(["model", "queue", "sitecustomize"])
sys.exit(7)
"""
LAUNCHER = """#!{python}
import subprocess, sys
sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))
"""
MOUNT = {"volumeMounts": [{"name": "scripts", "mountPath": "/scripts"}]}


@pytest.fixture(scope="module")
def chart_values(node):
    """Like the chart's defaults, it has no collector."""
    node.load(images.oldest_python())
    return {"replicaCount": 1, "jaeger.enabled": False}


@pytest.fixture(scope="module", autouse=True)
def _runtimes(cluster):
    python = images.conda_prefix(images.OLDEST_PYTHON) / "bin/python"
    scripts = {"report.py": REPORT, "train.py": TRAIN}
    plain = {"plain.py": PLAIN, "queue.py": "", "report.py": REPORT}
    plain |= {"torchrun": LAUNCHER.format(python=python), "mpirun": '#!/rescue/sh\nexec "$@"'}
    for name, image, files, container in (
        ("torch", images.torch(), scripts, {}),
        ("oldest", images.oldest_python(), plain, {"securityContext": LOCKED_DOWN}),
        ("busybox", images.busybox(), {"torchrun": "#!/bin/sh\necho trained"}, {}),
    ):
        cluster.kube.create(resource("ConfigMap", name, data=files))
        volume = {"name": "scripts", "configMap": {"name": name, "defaultMode": 0o555}}
        container = container | MOUNT | {"image": image.name}
        job = fragile_job(container=container, pod={"volumes": [volume]})
        cluster.kube.create(runtime(job, name=name))


def attempt(pod):
    return int(pod["metadata"]["labels"][f"{JOBSET}restart-attempt"])


def on_and_off(cluster, name, on, outcome, **trainer):
    """Runs the job both ways. Returns the watched pod's annotation, and the log and exit code."""
    names = {f"{name}-on": None, f"{name}-off": OFF}
    for each, annotations in names.items():
        cluster.kube.create(trainjob(each, on, annotations=annotations, trainer=trainer))
    pods = []
    for each in names:
        cluster.finished(each, outcome)
        pods.append(max(cluster.pods(each), key=attempt))
    logs = [cluster.kubectl("logs", pod["metadata"]["name"]) for pod in pods]
    codes = [
        pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] for pod in pods
    ]
    assert codes[0] == codes[1] and "traintrace:" not in logs[0], logs[0]
    return pods[0]["metadata"]["annotations"]["traintrace.dev/watching"], logs, codes[0]


def same_facts(logs, watched=True):
    # The kubelet names a ConfigMap's real directory for the time at which it made it.
    logs = [re.sub(r"/scripts/\.\.[\d_.]+", "/scripts", log) for log in logs]
    on, off = (json.loads(log.split("facts ")[1].splitlines()[0]) for log in logs)
    assert (on.pop("watched"), off.pop("watched")) == (watched, False)
    assert on == off
    return on


def test_the_weights_are_the_same_to_the_bit(cluster):
    command = ["torchrun", "/scripts/train.py"]
    watching, logs, code = on_and_off(
        cluster, "ddp", "torch", "Complete", command=command, numProcPerNode=2
    )
    facts = same_facts(logs)
    assert (watching, code) == ("Stub", 0) and "torch.optim" in facts["imports"]


@pytest.mark.parametrize(
    ("name", "command", "expected"),
    [
        ("python", ["python", "/scripts/plain.py", "$(not expanded) 'a b'"], "On"),
        ("shell", ["/rescue/sh", "-c", "python /scripts/plain.py; exit $?"], "On"),
        ("launcher", ["/scripts/torchrun", "/scripts/plain.py"], "Stub"),
    ],
)
def test_an_old_locked_down_image_keeps_its_own_path_and_sitecustomize(
    cluster, name, command, expected
):
    watching, logs, code = on_and_off(cluster, name, "oldest", "Failed", command=command)
    facts = same_facts(logs)
    assert (watching, code, facts["customized_by"]) == (expected, 7, "the image")
    assert facts["imports"] == {
        "model": "/app/model.py",
        "queue": "/scripts/queue.py",
        "sitecustomize": "/app/sitecustomize.py",
    }


def test_an_image_with_no_python_runs_as_it_did(cluster):
    command = ["sh", "-c", "echo trained; exit 3"]
    assert on_and_off(cluster, "none", "busybox", "Failed", command=command) == (
        "On",
        ["trained\n", "trained\n"],
        3,
    )


def test_an_image_that_lacks_the_stubs_shell_is_launched_again_unwatched(cluster):
    command = ["/scripts/mpirun", "python", "/scripts/plain.py"]
    watching, logs, code = on_and_off(cluster, "no-shell", "oldest", "Failed", command=command)
    assert (watching, code) == ("StubFailed", 7)
    same_facts(logs, watched=False)


def test_an_image_that_lacks_the_stubs_python_is_launched_again_unwatched(cluster):
    """Its runtime allows no retry and no restart."""
    command = ["/scripts/torchrun"]
    ran = on_and_off(cluster, "no-python", "busybox", "Complete", command=command)
    assert ran == ("StubFailed", ["trained\n", "trained\n"], 0)
