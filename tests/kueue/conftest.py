import itertools

import pytest

from harness.fixtures import *  # noqa: F403
from harness.kueue import Kueue, installation, kueue_object
from harness.process import SetupError
from harness.testbed import Testbed, our_crds
from harness.wait import until

_serial = itertools.count()


def pytest_configure():
    try:
        installation()
    except SetupError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.fixture(scope="module")
def kueue_settings():
    return {}


@pytest.fixture(scope="module")
def bed(tmp_path_factory, kueue_settings):
    """Our CRDs came first and JobSet's is missing, so the operator has to add its stand-in."""
    directory = tmp_path_factory.mktemp("plane")
    with Testbed(directory, our_crds()) as bed, Kueue(bed, **kueue_settings):
        yield bed


@pytest.fixture
def queue(kube, operator):
    """Makes the LocalQueue `team` with that much CPU, on nodes that are labelled and tainted."""

    def make(cpu, **spec):
        name, cluster = f"queue-{next(_serial)}", kube.within(None)
        placement = {
            "nodeLabels": {"pool": "spot"},
            "tolerations": [{"key": "spot", "operator": "Exists"}],
        }
        cluster.create(kueue_object("ResourceFlavor", name, spec=placement))
        quotas = {"cpu": cpu, "memory": "1Ti", "nvidia.com/gpu": 100}
        resources = [{"name": key, "nominalQuota": str(amount)} for key, amount in quotas.items()]
        group = {
            "coveredResources": list(quotas),
            "flavors": [{"name": name, "resources": resources}],
        }
        spec |= {"namespaceSelector": {}, "resourceGroups": [group]}
        cluster.create(kueue_object("ClusterQueue", name, spec=spec))
        kube.create(kueue_object("LocalQueue", "team", spec={"clusterQueue": name}))

    until(lambda: kube.find("CustomResourceDefinition", "jobsets.jobset.x-k8s.io"), "the stand-in")
    return make
