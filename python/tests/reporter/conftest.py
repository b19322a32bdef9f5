import pytest

from container import Container, Operator
from harness.images import TORCH
from harness.process import free_port
from harness.tools import conda_prefix
from wire_types import check


@pytest.fixture
def container(machine, bare_python):
    return Container(machine(bare_python))


@pytest.fixture
def torch_containers(machine):
    """Makes the pods of one job."""
    loopback = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "GLOO_SOCKET_IFNAME": "lo"}
    loopback |= {"PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": free_port()}
    python = conda_prefix(*TORCH) / "bin/python"
    return lambda: Container(machine(python, OMP_NUM_THREADS=1, **loopback))


@pytest.fixture
def torch_container(torch_containers):
    return torch_containers()


@pytest.fixture
def operator(tmp_path):
    with Operator(tmp_path / "operator") as operator:
        yield operator
    for heartbeat in operator.heartbeats:
        check(heartbeat, "Heartbeat")
