"""The last commit as a user installs it, from `make dist` and from a git URL."""

import json
import shutil
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster.installation import Installation
from harness import images
from harness.process import run
from harness.release import image_values
from harness.tools import ROOT
from harness.wait import until

pytestmark = pytest.mark.installed

URL = f"file://localhost{ROOT}"
SUBMIT = """
import traintrace
from kubeflow.trainer import CustomTrainer, TrainerClient
from kubeflow.trainer.options import Annotations


def train():
    import time

    import torch

    def load_batch(step):
        if torch.distributed.get_rank() == 1 and step == 30:
            time.sleep(3600)
        return torch.randn(32, 8)

    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(100):
        model(load_batch(step)).sum().backward()
        optimizer.step()


traintrace.configure()
options = [Annotations({"traintrace.dev/stuck-after": "15s"})]
print(TrainerClient().train(trainer=CustomTrainer(func=train, num_nodes=2), options=options))
"""


@dataclass
class Parts:
    programs: Path
    requirement: str
    chart: Path
    values: dict


def from_dist(home, image):
    """Only dist/ is left of the clone, and its chart knows the image."""
    run("git", "clone", "--quiet", ROOT, home / "clone")
    run("make", "dist", f"IMG={image}", cwd=home / "clone")
    dist = (home / "clone/dist").rename(home / "dist")
    shutil.rmtree(home / "clone")

    run("sha256sum", "--check", "checksums.txt", cwd=dist)
    (archive,), (wheel,), (chart,) = map(dist.glob, ("traintrace_*.tar.gz", "*.whl", "*.tgz"))
    with tarfile.open(archive) as programs:
        programs.extractall(home / "bin", filter="data")
    return Parts(home / "bin", f"{wheel}[telemetry]", chart, {})


def from_git(home, image):
    """Helm cannot install from a git URL, so the chart is a clone's."""
    run("cargo", "install", "--locked", f"--git={URL}", f"--root={home}", "traintrace", cwd=home)
    run("git", "clone", "--quiet", URL, home / "clone")
    requirement = f"traintrace[telemetry] @ git+{URL}#subdirectory=python"
    return Parts(home / "bin", requirement, home / "clone/charts/traintrace", image_values(image))


@pytest.fixture
def cluster(node, request, tmp_path):
    """With nothing installed yet."""
    cluster = Installation(node, request.node.callspec.id.replace("_", "-"), tmp_path)
    yield cluster
    cluster.remove()


@pytest.mark.parametrize("obtain", [from_dist, from_git])
def test_the_chart_the_plugin_and_the_wheel_name_a_planted_hang(obtain, cluster, tmp_path):
    image = f"localhost/traintrace:{cluster.namespace}"
    parts = obtain(tmp_path, image)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "kubeflow==0.5.0", parts.requirement, cwd=tmp_path)
    cluster.node.load(images.operator(parts.programs / "traintrace", alias=image))
    others = {"jaeger.image": images.jaeger().name, "runtimes.images.torch": images.torch().name}
    cluster.release.install({"jaeger.enabled": True} | others | parts.values, chart=parts.chart)
    cluster.jaeger, otlp_endpoint = cluster.release.connect()

    env = cluster.shell_env(tmp_path, parts.programs, tmp_path / "venv/bin")
    env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": otlp_endpoint, "PYTHONPATH": ""}
    (tmp_path / "submit.py").write_text(SUBMIT)
    name = run("python", "submit.py", env=env, cwd=tmp_path).strip()

    def hangs():
        answer = json.loads(run("kubectl", "traintrace", "explain", name, "-ojson", env=env))
        return [it for it in answer.get("findings", []) if it["kind"] == "NoProgress"]

    hang = until(hangs, "the hang to be found", timeout=300)[0]
    assert hang["rank"] == 1 and hang["pod"].startswith(f"{name}-node-0-1-")
    assert "rank 1 is in load_batch" in hang["message"]
    trace = cluster.trace(name, lambda trace: trace.has("trainjob.finding NoProgress"))
    assert [root.name for root in trace.roots] == ["kubeflow.sdk.trainer.train"]
