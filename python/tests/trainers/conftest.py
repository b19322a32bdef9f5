"""Unedited programs of real frameworks, in a watched container, as the operator hears of them."""

import json
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

import pytest

from container import Container, Operator
from harness.images import TORCH
from harness.process import free_port, run
from harness.tools import CACHE, cached, conda_prefix, say
from wire_types import check

HERE = Path(__file__).parent
REQUIREMENTS = HERE / "requirements.txt"
MODEL = "distilbert/distilgpt2"


@pytest.fixture(scope="session")
def python():
    base = conda_prefix(*TORCH)

    def install(directory):
        say("Installing the training frameworks")
        run(base / "bin/python", "-m", "venv", "--system-site-packages", directory)
        run(directory / "bin/pip", "install", "--quiet", "--requirement", REQUIREMENTS)

    digest = sha256(base.name.encode() + REQUIREMENTS.read_bytes()).hexdigest()[:8]
    return cached(f"trainers-{digest}", install) / "bin/python"


@pytest.fixture(scope="session")
def model(python):
    """The variables under which the model loads by name, with no network."""

    def download(directory):
        say(f"Downloading {MODEL}")
        loads = (f"t.{it}.from_pretrained({MODEL!r})" for it in ("AutoTokenizer", "AutoModel"))
        source = "; ".join(("import transformers as t", *loads))
        run(python, "-c", source, env={"HF_HUB_CACHE": str(directory)})

    return {"HF_HUB_CACHE": cached("distilgpt2", download), "HF_HUB_OFFLINE": 1}


class Job:
    def __init__(self, container, operator):
        self.container, self.operator = container, operator
        self.directory = container.machine.directory

    def start(self, program, *args, processes=None, **env):
        launcher = ("-m", "torch.distributed.run", f"--nproc-per-node={processes}")
        command = ("python", *(launcher if processes else ()), HERE / "programs" / program, *args)
        self.operator.heartbeats.clear()
        return self.container.start(*command, **self.operator.env, **env)

    def run(self, program, *args, **options):
        """The ranks of the last heartbeat."""
        started = self.start(program, *args, **options)
        started.process.wait(timeout=900)
        assert started.finish().warnings == []
        for heartbeat in self.operator.heartbeats:
            check(heartbeat, "Heartbeat")
        # A heartbeat lists the living first, and ranks end in any order.
        return sorted(self.operator.heartbeats[-1]["ranks"], key=lambda rank: rank["rank"])

    def heard(self, rank):
        """Each report of a rank."""
        reports = (report for it in self.operator.heartbeats for report in it["ranks"])
        return [report for report in reports if report["rank"] == rank]

    def written(self, name):
        return json.loads((self.directory / name).read_text())


@pytest.fixture
def jobs(machine, python):
    """Makes the pods of one job, each with an operator's stand-in of its own."""
    env = {
        "GLOO_SOCKET_IFNAME": "lo",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": free_port(),
        "PET_MASTER_ADDR": "127.0.0.1",
        "PET_MASTER_PORT": free_port(),
        "OMP_NUM_THREADS": 1,
        "PYTHONDONTWRITEBYTECODE": None,
        "TORCH_EXTENSIONS_DIR": CACHE / "torch-extensions",
    }
    with ExitStack() as stack:

        def make():
            container = Container(machine(python, **env))
            return Job(container, stack.enter_context(Operator(container.volume.parent / "tls")))

        yield make


@pytest.fixture
def job(jobs):
    return jobs()
