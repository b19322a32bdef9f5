"""Who may report a job's progress."""

import json
from urllib.parse import urlsplit

import pytest

from fleet.admission import connect, post
from harness.kube import condition
from harness.kubelet import Kubelet
from harness.reporter import bound_token as token
from harness.trainjobs import reach
from harness.workload import env, trainjob

REPORT = {
    "progressPercentage": 40,
    "estimatedRemainingSeconds": 90,
    "metrics": [{"name": "loss", "value": "0.25"}],
    "lastUpdatedTime": "2026-01-02T03:04:05.678901+00:00",
}


class Reporter:
    """Knows only what a job's pod is given: a URL, a CA and a token."""

    def __init__(self, kube, name, replica):
        kube.create(trainjob(name))
        (self.pod,) = Kubelet(kube).run(name, 1)
        reach(kube, "Running", name)
        volumes = {volume["name"]: volume for volume in self.pod["spec"]["volumes"]}
        projected = volumes["kubeflow-trainer-token"]["projected"]["sources"]
        sources = {kind: fields for source in projected for kind, fields in source.items()}
        self.url = urlsplit(env(self.pod)["KUBEFLOW_TRAINER_SERVER_URL"])
        self.ca = kube.get("ConfigMap", sources["configMap"]["name"])["data"]["ca.crt"]
        self.audience = sources["serviceAccountToken"]["audience"]
        self.token = token(kube, self.audience, self.pod)
        self.replica = replica

    def send(self, report=REPORT, token=None):
        connection = connect(self.replica, self.url.hostname, self.ca)
        body = report if isinstance(report, str) else json.dumps({"trainerStatus": report})
        bearer = f"Bearer {self.token if token is None else token}"
        status, reply = post(connection, self.url.path, body, Authorization=bearer)
        return status, json.loads(reply)


@pytest.fixture
def reporter(install, kube):
    return Reporter(kube, "train", install(progress={"enabled": True}).replica())


def progress(kube):
    return kube.get("TrainJob", "train").get("status", {}).get("trainerStatus")


def test_a_report_replaces_the_last_and_outlives_the_job(reporter, release, kube, kubelet, testbed):
    assert reporter.send()[0] == 200
    assert progress(kube)["metrics"] == REPORT["metrics"]
    assert " 40" in testbed.kubectl("get", "trainjobs", "-n", kube.namespace)

    reporter.replica = release.replica()  # A standby serves it too.
    last = {"progressPercentage": 100, "lastUpdatedTime": "2026-01-02T03:05:00Z"}
    assert reporter.send(last)[0] == 200
    kubelet.finish(reporter.pod)
    kube.wait("TrainJob", "train", lambda job: condition(job, "Complete"))
    assert progress(kube) == last


def test_only_a_token_of_this_jobs_own_pod_is_accepted(reporter, kube):
    neighbour = Reporter(kube, "neighbour", reporter.replica)
    elsewhere = kube.new_namespace(f"{kube.namespace}-other")
    strangers = {
        "no token": "",
        "a bad signature": reporter.token[:-8] + "A" * 8,
        "another job's": neighbour.token,
        "this audience, asked for by another job's pod": token(
            kube, reporter.audience, neighbour.pod
        ),
        "this audience, bound to no pod": token(kube, reporter.audience),
        "one for the API server": token(kube, "https://kubernetes.default.svc", reporter.pod),
        "this audience from another namespace": token(elsewhere, reporter.audience),
        "the cluster admin's": kube.token,
    }
    for what, stranger in strangers.items():
        status, reply = reporter.send(token=stranger)
        assert (status, reply["reason"]) == (403, "Forbidden"), what
    assert progress(kube) is None
    assert neighbour.token not in reporter.replica.log


def test_a_bad_report_is_refused_with_its_reason(reporter, kube):
    status, reply = reporter.send(REPORT | {"progressPercentage": 101})
    assert status == 422 and "progressPercentage" in reply["message"]
    assert reporter.send("{")[0] == 422
    assert reporter.send(" " * (64 * 1024 + 1))[0] == 413
    assert reporter.send("{}")[0] == 200
    assert progress(kube) is None

    reporter.url = urlsplit(reporter.url.geturl().replace("/train/", "/absent/"))
    absent = token(kube, reporter.audience.replace("/train/", "/absent/"), reporter.pod)
    assert reporter.send(token=absent)[0] == 404
