"""The rules that Kueue teaches, with the tests playing its part. tests/kueue has the real one."""

import json

import pytest

from harness.kube import ApiError
from harness.kubeflow import open_crd
from harness.kueue import QUEUE_LABEL, WORKLOAD, kueue_object
from harness.proxy import Refuse
from harness.testbed import OPERATOR_USER
from harness.trainjobs import children, counts, ended, launch, reach, resume, submit, warnings
from harness.wait import until
from harness.workload import container, pod_patch, replicated_job, runtime, trainjob

MANAGER = "kueue.x-k8s.io/manager"
UNADMITTED = {"manager": MANAGER, "trainingRuntimeSpec": {"template": {"spec": {}}}}
JOBSETS = "jobsets.jobset.x-k8s.io"


def queued(name="train", **spec):
    labels = {QUEUE_LABEL: "team"}
    return trainjob(name, labels=labels, suspend=True, runtimePatches=[UNADMITTED], **spec)


def admit(kube, name="train"):
    """Like Kueue, it writes the spec back without the fields that its types lack."""
    spec = {"runtimePatches": [pod_patch(MANAGER)], "podTemplateOverrides": None}
    kube.patch("TrainJob", name, {"spec": spec})
    resume(kube, name)


@pytest.fixture
def workloads(kube):
    """Serves Kueue's API for the length of the test. Gives a function that makes a Workload."""

    def make(job, conditions=(), **spec):
        workload = kueue_object("Workload", job["metadata"]["name"], spec={"queueName": "team"})
        owner = {key: job[key] for key in ("apiVersion", "kind")} | {"controller": True}
        workload["spec"] |= spec
        workload["metadata"] |= {
            "labels": {"kueue.x-k8s.io/job-uid": job["metadata"]["uid"]},
            "ownerReferences": [owner | {key: job["metadata"][key] for key in ("name", "uid")}],
        }
        name = kube.apply(workload)["metadata"]["name"]
        kube.patch(WORKLOAD, name, {"status": {"conditions": list(conditions)}}, "status")

    kube.install_crds([open_crd("kueue.x-k8s.io", "v1beta2", "Workload")])
    yield make
    for name in ("workloads.kueue.x-k8s.io", JOBSETS):
        kube.delete("CustomResourceDefinition", name)
        kube.wait_gone("CustomResourceDefinition", name)


@pytest.mark.parametrize(
    ("job", "on", "word"),
    [
        (queued("a" * 55), None, "metadata.name"),
        (queued(), runtime(replicated_job(container={"imagePullPolicy": "Often"})), "PullPolicy"),
        (queued(podTemplateOverrides=[{"targetJobs": [{"name": "ghost"}]}]), None, "ghost"),
    ],
    ids=["long name", "malformed pod", "field that Kueue drops"],
)
def test_an_invalid_job_is_blocked_until_it_holds_quota_and_then_fails(
    kube, operator, job, on, word
):
    name = submit(kube, job, on)["metadata"]["name"]
    assert word in reach(kube, "Blocked", name)["message"]
    admit(kube, name)
    failed = ended(kube, "Failed", name)
    assert failed["reason"] == "InvalidSpec" and word in failed["message"]
    assert kube.items("Pod") == []


def test_an_admitted_job_outlasts_a_refusal_that_may_pass(kube, kubelet, start_operator, proxy):
    start_operator(via=proxy)
    proxy.intercept = lambda r: Refuse(403) if (r.method, r.resource) == ("POST", "jobs") else None
    submit(kube, queued())
    reach(kube, "Blocked")
    admit(kube)
    kube.wait_event("train", "Resumed")
    proxy.intercept = lambda _: None
    kubelet.pods("train", 1)


def test_a_field_that_kueue_drops_is_kept_and_cannot_go_before_we_have_it(
    kube, kubelet, start_operator
):
    override = {"targetJobs": [{"name": "node"}], "spec": {"serviceAccountName": "robot"}}
    submit(kube, queued(podTemplateOverrides=[override]))
    with pytest.raises(ApiError, match="has not read yet"):
        admit(kube)
    operator = start_operator()
    reach(kube, "Suspended")
    for edit in (
        {"podTemplateOverrides": []},
        {"podTemplateOverrides": None},
        {"labels": {"a": "b"}},
    ):
        with pytest.raises(ApiError, match="cannot change while a job waits for Kueue"):
            kube.patch("TrainJob", "train", {"spec": edit})
    operator.kill()
    admit(kube)
    operator.start()
    assert kubelet.pods("train", 1)[0]["spec"]["serviceAccountName"] == "robot"


def test_a_field_that_kueue_drops_cannot_go_while_the_snapshot_is_refused(
    kube, kubelet, start_operator, proxy
):
    proxy.intercept = lambda r: (
        Refuse(403) if (r.method, r.resource) == ("POST", "configmaps") else None
    )
    start_operator(via=proxy)
    override = {"targetJobs": [{"name": "node"}], "spec": {"serviceAccountName": "robot"}}
    submit(kube, queued(podTemplateOverrides=[override]))
    reach(kube, "Blocked")
    with pytest.raises(ApiError, match="has not read yet"):
        admit(kube)
    proxy.intercept = lambda _: None
    reach(kube, "Suspended")
    admit(kube)
    assert kubelet.pods("train", 1)[0]["spec"]["serviceAccountName"] == "robot"


def test_an_mpi_hostfile_has_the_slots_that_were_admitted(kube, kubelet, operator, workloads):
    def with_gpus(count):
        asks = {"resources": {"limits": {"nvidia.com/gpu": str(count)}}}
        jobs = replicated_job("launcher", container=asks), replicated_job(step=None, container=asks)
        return runtime(*jobs, policy={"mpi": {"runLauncherAsNode": True}}), asks

    job = submit(kube, queued(nodes=2), with_gpus(8)[0])
    kube.wait("Job", "train-node-0")
    edited, asks = with_gpus(2)
    kube.apply(edited)
    template = {"spec": {"containers": [{"name": "node"} | asks]}}
    workloads(
        job,
        podSets=[{"name": name, "count": 1, "template": template} for name in ("launcher", "node")],
    )
    admit(kube)
    kubelet.pods("train", 1)
    assert kube.get("ConfigMap", "train-mpi-hostfile")["data"]["hostfile"].count("slots=2") == 2


def test_only_kueues_admission_may_write_the_spec_back_without_its_empty_values(kube):
    def volume(**more):
        return pod_patch(
            volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"} | more}]
        )

    def update(kueues_patch, **variable):
        spec = {"trainer": {"env": [{"name": "A"} | variable]}}
        kube.patch(
            "TrainJob", "train", {"spec": spec | {"runtimePatches": [volume(), kueues_patch]}}
        )

    job = queued(trainer={"env": [{"name": "A", "value": ""}]})
    job["spec"]["runtimePatches"].insert(0, volume(readOnly=False))
    submit(kube, job)
    with pytest.raises(ApiError, match="trainer cannot be changed"):
        update(UNADMITTED)
    update(pod_patch(MANAGER))
    with pytest.raises(ApiError, match="trainer cannot be changed"):
        update(pod_patch(MANAGER), value="1")


def test_the_pods_get_the_resources_that_the_workload_charges_for(
    kube, kubelet, operator, workloads
):
    on = runtime(replicated_job(container={"resources": {"limits": {"nvidia.com/gpu": "8"}}}))
    asked = {"requests": {"cpu": "1"}}
    job = submit(kube, queued(trainer={"resourcesPerNode": asked}), on)
    reach(kube, "Suspended")
    template = {"spec": {"containers": [{"name": "node", "resources": asked}]}}
    workloads(job, podSets=[{"name": "node", "count": 1, "template": template}])
    admit(kube)
    assert container(kubelet.pods("train", 1)[0])["resources"] == asked
    assert "List every resource" in kube.wait_event("train", "ChargedByKueue")["message"]


def test_kueues_reason_and_the_preemptor_reach_explain_list_and_the_span(
    bed, kube, workloads, start_operator, plugin, collector, settle
):
    urgent, job = submit(kube, queued("urgent")), submit(kube, queued())
    why = f"Preempted to accommodate a workload (UID: 1, JobUID: {urgent['metadata']['uid']})"
    evicted = {"type": "Evicted", "status": "True", "reason": "Preempted", "message": why}
    waiting = {"type": "QuotaReserved", "status": "False", "reason": "Pending"}
    start_operator()
    counts(kube, suspended=1)
    audit = bed.audit()
    workloads(urgent)
    for needed in range(1, 6):
        workloads(job, [evicted, waiting | {"message": f"{needed} more needed"}])
    preemptor = f"TrainJob {kube.namespace}/urgent"
    said = f"preempted by {preemptor}, and back in queue team, where Kueue says: 5 more needed"
    assert said in plugin("explain", "train").stdout and said in plugin("list").stdout
    settle()
    assert [w for w in audit.writes(OPERATOR_USER) if w.name == "train"] == []

    workloads(job, [{"type": "Admitted", "status": "True"}])
    admit(kube)
    span = collector.one("trainjob.queued", job="train")
    assert {k: v for k, v in span.attributes.items() if k.startswith("traintrace.queue.")} == {
        "traintrace.queue.name": "team",
        "traintrace.queue.reason": "Pending",
        "traintrace.queue.message": "5 more needed",
        "traintrace.queue.eviction": "Preempted",
        "traintrace.queue.preempted_by": preemptor,
    }


def test_a_user_who_may_not_read_workloads_gets_the_rest(kube, operator, workloads, plugin, proxy):
    workloads(submit(kube, queued()), [{"type": "QuotaReserved", "status": "False"}])
    reach(kube, "Suspended")
    proxy.intercept = lambda request: Refuse(403) if request.resource == "workloads" else None
    kube.kubeconfig, own = proxy.kubeconfig, kube.kubeconfig
    done = plugin("explain", "train")
    kube.kubeconfig = own
    assert done.returncode == 0 and "waits for its queue" in done.stdout
    assert proxy.sent("GET", "workloads")


def test_a_queue_label_on_the_runtimes_jobs_is_refused(kube, operator):
    on = runtime()
    on["spec"]["template"]["metadata"] = {"labels": {QUEUE_LABEL: "team"}}
    submit(kube, trainjob(runtimePatches=[UNADMITTED]), on)
    assert QUEUE_LABEL in reach(kube, "Blocked")["message"]
    assert children(kube) == set()


def test_kueues_webhook_being_behind_us_is_no_fault_of_the_job(kube, start_operator, proxy):
    behind = [Refuse(403, message="denied the request: workload owner not found")]
    proxy.intercept = lambda r: (
        behind.pop() if behind and r.is_write and r.resource == "jobs" else None
    )
    start_operator(via=proxy)
    launch(kube)
    reach(kube, "Pending")
    assert not behind and warnings(kube) == []


def test_the_jobset_crd_is_added_for_kueue_and_doctor_checks_it(
    kube, workloads, start_operator, plugin
):
    def grade():
        checks = json.loads(plugin("doctor", "--no-pod", "-o", "json").stdout)["checks"]
        return next(check["status"] for check in checks if check["name"] == "kueue")

    until(lambda: grade() == "fail", "doctor to miss the CRD")
    start_operator()
    until(lambda: grade() == "ok", "the stand-in")
    kube.delete("CustomResourceDefinition", JOBSETS)
    kube.wait(
        "CustomResourceDefinition", JOBSETS, lambda c: "deletionTimestamp" not in c["metadata"]
    )
