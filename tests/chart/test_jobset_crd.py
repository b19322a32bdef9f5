"""The stand-in for JobSet's CRD never stands in the way of the real one."""

import json

import pytest

from harness.chart import CHART, IMAGE
from harness.kube import load_all
from harness.kubeflow import open_crd

CRD, NAME = "CustomResourceDefinition", "jobsets.jobset.x-k8s.io"
REAL = open_crd("jobset.x-k8s.io", "v1alpha2", "JobSet")
BARE = {"runtimes": {"enabled": False}}


def versions(release):
    return release.home.get(CRD, NAME)["spec"]["versions"]


def by_helm(release):
    release.install(**BARE)


def by_the_operator(release):
    release.home.install_crds([open_crd("kueue.x-k8s.io", "v1beta2", "Workload")])
    release.home.new_namespace(release.namespace)
    manifest = release.helm("template", "traintrace", CHART, IMAGE)
    assert NAME not in [obj["metadata"]["name"] for obj in load_all(manifest)]
    release.plane.kubectl("apply", "--server-side", "-f-", stdin=manifest)
    release.replica()


@pytest.mark.parametrize("install", [by_helm, by_the_operator])
def test_jobsets_own_crd_can_be_applied_over_it_and_is_then_left_alone(release, install):
    install(release)
    assert "stand-in" in json.dumps(release.home.wait(CRD, NAME))
    release.plane.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(REAL))
    assert versions(release) == REAL["spec"]["versions"]
    if install is by_helm:
        release.install(logLevel="debug", **BARE)
        release.helm("uninstall", "traintrace")
    assert "deletionTimestamp" not in release.home.get(CRD, NAME)["metadata"]
    assert versions(release) == REAL["spec"]["versions"]


def test_false_adds_none_and_a_crd_that_is_there_is_not_touched(release):
    release.install(kueue={"jobSetCRD": False}, **BARE)
    assert release.home.find(CRD, NAME) is None
    assert NAME not in release.helm("get", "manifest", "traintrace")

    release.home.install_crds([REAL])
    before = release.home.get(CRD, NAME)
    release.install(kueue={"jobSetCRD": None}, **BARE)
    assert release.home.get(CRD, NAME) == before
