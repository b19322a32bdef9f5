"""Fixtures for tests that pair one operator with a real API server.

Each pytest process has its own control plane and runs one test at a time. So a test may start any
operator that it likes, provided that it leaves no TrainJob behind for the next one's.
"""

import itertools
import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from harness.kube import Kube, Object
from harness.kubelet import Kubelet
from harness.nodes import Nodes
from harness.operator import Operator, clean_env
from harness.otlp import Collector
from harness.proxy import Proxy
from harness.testbed import Testbed, our_crds
from harness.tools import binaries
from harness.trainjobs import reach, submit
from harness.workload import trainjob

_serial = itertools.count()


@pytest.fixture(scope="session")
def bed(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Testbed]:
    with Testbed(tmp_path_factory.mktemp("plane"), our_crds()) as bed:
        yield bed


@pytest.fixture
def new_namespace(bed: Testbed) -> Iterator[Callable[..., Kube]]:
    made: list[Kube] = []

    def make(**metadata: object) -> Kube:
        made.append(bed.kube.new_namespace(f"team-{next(_serial)}", **metadata))
        return made[-1]

    yield make
    for kube in made:
        kube.delete("TrainJob")
        kube.delete("Pod", gracePeriodSeconds=0)
    bed.kube.delete("ClusterTrainingRuntime")


@pytest.fixture
def kube(new_namespace: Callable[..., Kube]) -> Kube:
    return new_namespace()


@pytest.fixture
def kubelet(kube: Kube) -> Iterator[Kubelet]:
    with Kubelet(kube) as kubelet:
        yield kubelet


@pytest.fixture
def nodes(bed: Testbed, kube: Kube) -> Iterator[Nodes]:
    """In place of `kubelet`, where the real scheduler is to place the pods."""
    with Nodes(bed, kube) as nodes:
        yield nodes


@pytest.fixture
def collector() -> Iterator[Collector]:
    with Collector() as collector:
        yield collector


@pytest.fixture
def proxy(bed: Testbed, tmp_path: Path) -> Iterator[Proxy]:
    with Proxy(Kube(bed.operator_kubeconfig), tmp_path) as proxy:
        yield proxy


@pytest.fixture
def start_operator(
    bed: Testbed, kube: Kube, collector: Collector
) -> Iterator[Callable[..., Operator]]:
    """Takes flags, and `env` to add to what points it at `collector`. None unsets a variable."""
    with ExitStack() as stack:

        def start(
            *flags: str,
            env: dict[str, str | None] | None = None,
            via: Proxy | None = None,
            **options: Any,
        ) -> Operator:
            kubeconfig = via.kubeconfig if via else bed.operator_kubeconfig
            merged = {k: v for k, v in {**collector.env, **(env or {})}.items() if v is not None}
            operator = Operator(binaries() / "traintrace", kubeconfig, flags, merged, **options)
            stack.callback(lambda: print(operator.log[-6000:]))
            return stack.enter_context(operator)

        yield start


@pytest.fixture
def operator(start_operator: Callable[..., Operator]) -> Operator:
    return start_operator()


@pytest.fixture
def settle(new_namespace: Callable[..., Kube]) -> Callable[[], None]:
    """Before asserting that something did not happen: lets a later job get all the way through.

    The operator has then seen all earlier changes, and its debounced writes have come due.
    """

    def settle() -> None:
        elsewhere = new_namespace()
        submit(elsewhere, trainjob("canary"))
        reach(elsewhere, "Pending", "canary")

    return settle


@pytest.fixture
def plugin(kube: Kube) -> Callable[..., subprocess.CompletedProcess[str]]:
    def run(*args: str, **env: str) -> subprocess.CompletedProcess[str]:
        where = ["--kubeconfig", str(kube.kubeconfig), "-n", str(kube.namespace)]
        command = [str(binaries() / "kubectl-traintrace"), *args, *where]
        return subprocess.run(
            command, env=clean_env(env), capture_output=True, text=True, timeout=120
        )

    return run


@pytest.fixture
def explained(plugin: Callable[..., subprocess.CompletedProcess[str]]) -> Callable[..., Object]:
    """What `explain -o json` says of a job."""

    def explained(name: str = "train") -> Object:
        done = plugin("explain", name, "-ojson")
        assert done.returncode == 0, done.stderr
        return dict(json.loads(done.stdout))

    return explained


__all__ = [
    "bed",
    "collector",
    "explained",
    "kube",
    "kubelet",
    "new_namespace",
    "nodes",
    "operator",
    "plugin",
    "proxy",
    "settle",
    "start_operator",
]
