"""A gang comes back whole, and asks for nothing while it does not run."""

import time

import pytest

from harness.kubeflow import open_crd
from harness.proxy import Refuse
from harness.trainjobs import counts, ended, launch, reach, resume, submit, suspend
from harness.wait import until
from harness.workload import fragile_job, record, runtime, trainjob

KINDS = {
    "volcano": "scheduling.volcano.sh/v1beta1/PodGroup",
    "coscheduling": "scheduling.x-k8s.io/v1alpha1/PodGroup",
}


@pytest.fixture(scope="module")
def schedulers(bed):
    crds = [open_crd(*kind.split("/")) for kind in KINDS.values()]
    bed.kube.install_crds(crds)
    yield
    for name in (crd["metadata"]["name"] for crd in crds):
        bed.kube.delete("CustomResourceDefinition", name)
        bed.kube.wait_gone("CustomResourceDefinition", name)


def test_a_resume_brings_back_a_rank_that_had_exited_with_0(kube, kubelet, operator):
    launch(kube, trainjob(nodes=2))
    kubelet.finish(kubelet.run("train", 2)[0])
    kube.wait("Job", "train-node-0", lambda job: job["status"]["succeeded"] == 1)
    suspend(kube)
    resume(kube)
    kubelet.complete("train", 2)
    ended(kube, "Complete")


@pytest.mark.usefixtures("schedulers")
def test_a_pod_group_that_cannot_be_deleted_does_not_keep_the_quota(
    kube, kubelet, start_operator, proxy
):
    start_operator(via=proxy)
    launch(kube, on=runtime(gang={"volcano": {}}))
    kubelet.run("train", 1)
    counts(kube, active=1, ready=1)
    proxy.intercept = lambda r: (
        Refuse(403) if (r.method, r.resource) == ("DELETE", "podgroups") else None
    )
    kube.patch("TrainJob", "train", {"spec": {"suspend": True}})
    counts(kube, suspended=1)
    proxy.intercept = lambda _: None
    kube.wait_gone(KINDS["volcano"], "train")


@pytest.mark.usefixtures("schedulers")
@pytest.mark.parametrize(("gang", "code"), [("volcano", 0), ("coscheduling", 1)])
def test_a_pod_group_exists_only_while_its_job_runs(kube, kubelet, operator, gang, code):
    kind = KINDS[gang]
    launch(kube, trainjob(suspend=True), runtime(fragile_job(), gang={gang: {}}))
    assert kube.items(kind) == []
    for _ in range(2):
        resume(kube)
        kubelet.run("train", 1)
        assert kube.find(kind, "train")
        suspend(kube)
        kube.wait_gone(kind, "train")

    resume(kube)
    (pod,) = kubelet.run("train", 1)
    operator.kill()
    kubelet.finish(pod, code)
    operator.start()
    ended(kube, "Failed" if code else "Complete")
    kube.wait_gone(kind, "train")
    kube.wait("TrainJob", "train", lambda job: "podGroup" not in record(job))


@pytest.mark.usefixtures("schedulers")
def test_a_gang_whose_job_is_refused_lets_go_until_it_is_not(kube, start_operator, proxy):
    proxy.intercept = lambda r: Refuse(403) if (r.method, r.resource) == ("POST", "jobs") else None
    start_operator(via=proxy)
    submit(kube, on=runtime(gang={"volcano": {}}))
    reach(kube, "Blocked")
    kube.wait_gone(KINDS["volcano"], "train")
    made, tries = (len(proxy.sent("POST", kind)) for kind in ("podgroups", "jobs"))
    until(lambda: len(proxy.sent("POST", "jobs")) >= tries + 2, "more tries")
    assert len(proxy.sent("POST", "podgroups")) == made

    proxy.intercept = lambda _: None
    kube.wait("Job", "train-node-0")
    assert kube.find(KINDS["volcano"], "train")


@pytest.mark.usefixtures("schedulers")
def test_a_restart_keeps_the_pod_group_and_a_job_that_we_fail_frees_it(kube, kubelet, operator):
    kind = KINDS["volcano"]
    on = runtime(fragile_job(), gang={"volcano": {}}, failurePolicy={"maxRestarts": 1})
    launch(kube, trainjob(annotations={"traintrace.dev/lost-node-timeout": "15s"}), on)
    groups = set()
    for attempt in (0, 1):
        (pod,) = kubelet.run("train", 1, attempt=attempt)
        groups.add(kube.get(kind, "train")["metadata"]["uid"])
        kubelet.cut_off(pod, at=time.time() - 15)
    assert ended(kube, "Failed")["reason"] == "NodeLost" and len(groups) == 1
    kube.wait_gone(kind, "train")
    until(lambda: not kube.items("Pod"), "the lost pods to be given up")
