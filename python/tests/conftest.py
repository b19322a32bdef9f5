import os
import signal
import sys
from contextlib import suppress

import pytest

from harness.tools import conda_prefix
from support import BOOTSTRAP, TRACEPARENT, DetailedCollector, Machine

IN_POD = {"TRACEPARENT": TRACEPARENT, "RANK": "3", "LOCAL_RANK": "1", "WORLD_SIZE": "4"}
# On a busy machine, the default of two seconds can pass before the last spans are out.
PATIENT = {"TRAINTRACE_EXIT_TIMEOUT": 100_000}


@pytest.fixture
def collector():
    with DetailedCollector() as collector:
        yield collector


@pytest.fixture
def machine(tmp_path, collector):
    """Makes machines that export to `collector`, and ends whatever they leave running."""
    machines = []

    def make(python=sys.executable, preamble="", **env):
        directory = tmp_path / str(len(machines))
        directory.mkdir()
        machines.append(Machine(python, directory, collector.env | PATIENT | env, preamble))
        return machines[-1]

    yield make
    for program in (program for each in machines for program in each.programs):
        if program.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(program.process.pid, signal.SIGKILL)
            program.process.wait()


@pytest.fixture(scope="session")
def bare_python():
    """The oldest interpreter that the bootstrap supports, with no OpenTelemetry."""
    return conda_prefix("python=3.8.20") / "bin/python"


@pytest.fixture
def laptop(machine):
    return machine()


@pytest.fixture
def unedited(machine, bare_python):
    """A rank's pod with auto-instrumentation."""
    return machine(bare_python, PYTHONPATH=BOOTSTRAP, **IN_POD)


@pytest.fixture
def configured(machine):
    """A rank's pod whose script calls `configure()`."""
    return machine(preamble="import traintrace\ntraintrace.configure()\n", **IN_POD)


@pytest.fixture
def both(configured):
    configured.env["PYTHONPATH"] = BOOTSTRAP
    return configured


@pytest.fixture(params=["unedited", "configured", "both"])
def pod(request):
    return request.getfixturevalue(request.param)
