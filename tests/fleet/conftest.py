"""Every test runs the operator as the chart does: with its arguments, files and service account."""

import secrets
from contextlib import ExitStack

import pytest

from harness.chart import LocalRelease
from harness.kubelet import Kubelet
from harness.otlp import Collector
from harness.reporter import ACCOUNT
from harness.testbed import Testbed, our_crds
from harness.workload import fragile_job, runtime


@pytest.fixture(scope="session")
def testbed(tmp_path_factory):
    with Testbed(tmp_path_factory.mktemp("cluster"), our_crds()) as testbed:
        yield testbed


@pytest.fixture
def kube(testbed):
    """A namespace for the test's jobs, with a runtime called torch."""
    kube = testbed.kube.new_namespace(f"team-{secrets.token_hex(4)}")
    kube.create(runtime(fragile_job(pod=ACCOUNT)))
    return kube


@pytest.fixture
def kubelet(kube):
    with Kubelet(kube) as kubelet:
        yield kubelet


@pytest.fixture
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture
def release(testbed, kube, tmp_path):
    """Its namespace exists, and nothing is installed yet."""
    home = kube.new_namespace(f"{kube.namespace}-system")
    with LocalRelease(testbed, tmp_path, home.namespace) as release:
        yield release


@pytest.fixture
def install(release, kube):
    """Installs the chart for the test's namespace alone, so that tests can share a cluster."""

    def install(**values):
        own = {"watchNamespace": kube.namespace, "runtimes": {"enabled": False}}
        release.install(crds={"enabled": False}, **own, **values)
        return release

    return install


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack
