"""On Kubeflow's CRDs, with Jobs as JobSet makes them: observe mode traces, standalone waits."""

import json
import time

import pytest

from fleet.admission import serve_webhook
from fleet.plugin import Plugin
from harness.kubeflow import kubeflow_crds, launch_as_jobset, launch_job_of
from harness.kubelet import stamp
from harness.reporter import Endpoint, Reporter, rank
from harness.spans import conflicts, orphans
from harness.testbed import Testbed, our_crds
from harness.wait import until
from harness.workload import (
    Caller,
    container,
    env,
    expanded_env,
    resource,
    resource_attributes,
    trainjob,
)


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    policies = [crd for crd in our_crds() if crd["spec"]["group"] == "traintrace.dev"]
    with Testbed(tmp_path_factory.mktemp("kubeflow"), kubeflow_crds() + policies) as testbed:
        yield testbed


@pytest.fixture
def observer(install, kube, collector):
    exporter, webhook = {"endpoint": collector.endpoint}, {"timeoutSeconds": 10}
    return serve_webhook(install(mode="observe", exporter=exporter, webhook=webhook), kube)


def submit(kube, name="train", **fields):
    job = kube.create(trainjob(name, nodes=2, **fields))
    kube.wait("ConfigMap", f"{name}-traintrace")
    return job


def set_condition(kube, kind, reason, status="True", name="train"):
    """As Kubeflow's controller would."""
    condition = {"type": kind, "status": status, "reason": reason, "message": reason}
    conditions = [condition | {"lastTransitionTime": stamp()}]
    kube.patch("TrainJob", name, {"status": {"conditions": conditions}}, "status")


def test_jobsets_pods_may_send_heartbeats(observer, kube, kubelet):
    launch_as_jobset(kube, submit(kube), pods=2)
    reporter = Reporter(kube, kubelet.run("train", 2)[0], Endpoint.of(observer, kube))
    assert reporter.report(rank(idleSeconds=600))["detail"]


def test_gpu_time_is_counted_and_a_stuck_job_is_named(observer, kube, kubelet):
    gpus = {"resources": {"limits": {"nvidia.com/gpu": 8}}}
    launch_as_jobset(kube, submit(kube), pods=2, container=gpus)
    placed, _ = kubelet.pods("train", 2)
    kubelet.waiting(kubelet.schedule(placed, at=time.time() - 1000), "ErrImagePull", "not found")
    named = {"namespace": kube.namespace, "trainjob": "train", "cause": "ErrImagePull"}
    until(lambda: observer.metric("traintrace_job_needs_attention", **named), "the job's series")
    held = until(lambda: observer.metric("traintrace_gpu_seconds_total"), "its GPU time")
    assert held == pytest.approx(8 * 1000, rel=0.1)


def test_a_pod_is_watched_unless_that_takes_a_program_that_its_image_may_lack(
    observer, kube, kubelet
):
    pods = {}
    for program in ("bash", "python", "torchrun"):
        command = {"command": [program, "train"]}
        launch_as_jobset(kube, submit(kube, program), pods=1, container=command)
        (pods[program],) = kubelet.pods(program, 1)
    told = [pod["metadata"]["annotations"]["traintrace.dev/watching"] for pod in pods.values()]
    assert told == ["On", "On", "ObserveMode"]
    assert container(pods.pop("torchrun"))["command"] == ["torchrun", "train"]

    (code,) = kube.items("ConfigMap", labels="traintrace.dev/python")
    for program, pod in pods.items():
        command = container(pod)["command"]
        assert (command[0], command[-2:]) == (program, [program, "train"])
        assert "/opt/traintrace/python" in " ".join(command) and "PYTHONPATH" not in env(pod)
        assert env(pod)["TRAINTRACE_HEARTBEAT_URL"].startswith("https://")
        mounted = [volume.get("configMap", {}).get("name") for volume in pod["spec"]["volumes"]]
        assert code["metadata"]["name"] in mounted


def test_a_job_gets_one_whole_trace_and_nothing_of_it_is_touched(
    observer, kube, kubelet, collector
):
    caller = Caller()
    launch_as_jobset(kube, submit(kube, caller=caller), pods=2)
    pods = kubelet.run("train", 2)

    launch = collector.one("trainjob.launch")
    assert (launch.trace_id, launch.parent_id) == (caller.trace_id, caller.span_id)
    for pod in pods:
        assert expanded_env(pod)["TRACEPARENT"] == f"00-{launch.trace_id}-{launch.span_id}-01"
        assert env(pod)["OTEL_SERVICE_NAME"] == "trainer-node"
        assert resource_attributes(pod)["kubeflow.trainjob.name"] == "train"
        kubelet.finish(pod)
    set_condition(kube, "Complete", "AllJobsCompleted")

    assert not collector.one("trainjob").failed
    collector.wait("pod.run", 2)
    assert collector.one("pod node-1").parent_id == launch.span_id
    assert orphans(collector.received, caller.span_id) == []
    until(lambda: observer.metric("traintrace_jobs", state="Complete") == 1, "the metric")
    assert {write.split()[1] for write in observer.pod.writes()} == {
        "configmaps",
        "secrets",
        "mutatingwebhookconfigurations",
    }

    kube.delete("TrainJob", "train")
    kube.wait_gone("ConfigMap", "train-traintrace")


def test_a_failure_is_explained_across_a_restart_of_the_jobset_and_of_ourselves(
    observer, release, kube, kubelet, collector
):
    job = submit(kube)
    launch_as_jobset(kube, job, pods=2)
    first = kubelet.run("train", 2)
    kubelet.finish(first[0], 1)
    until(lambda: [span for span in collector.spans("pod.run") if span.failed], "the failure")
    kube.delete("Job", "train-node-0", propagationPolicy="Foreground")
    kube.wait_gone("Job", "train-node-0")

    observer.stop()
    serve_webhook(release, kube)
    launch_as_jobset(kube, job, pods=2, attempt=1)
    second = kubelet.run("train", 2, attempt=1)
    kubelet.finish(second[1], 137, "OOMKilled")
    kube.wait("ConfigMap", "train-traintrace", lambda c: "OOMKilled" in c["data"]["record"])
    set_condition(kube, "Failed", "ReachedMaxRestarts")

    whole = collector.one("trainjob")
    launches = {span.span_id for span in collector.wait("trainjob.launch", 2, trace=whole.trace_id)}
    parents = [Caller.parse(expanded_env(pods[0])["TRACEPARENT"]) for pods in (first, second)]
    assert launches == {parent.span_id for parent in parents}
    assert whole.failed and whole["traintrace.first_failure.reason"] == "OOMKilled"
    assert conflicts(collector.received) == []

    plugin = Plugin(release, kube)
    explained = json.loads(plugin("explain", "train", "-ojson").stdout)
    assert explained["traceId"] == whole.trace_id
    assert explained["firstFailure"]["pod"] == second[1]["metadata"]["name"]
    (listed,) = json.loads(plugin("list", "-ojson").stdout)
    assert (listed["state"], listed["traceId"]) == ("Failed", whole.trace_id)


def test_time_in_the_queue_is_a_span(observer, kube, collector):
    submit(kube, suspend=True)
    set_condition(kube, "Suspended", "Suspended")
    kube.patch("TrainJob", "train", {"spec": {"suspend": False}})
    set_condition(kube, "Suspended", "Resumed", "False")
    assert collector.one("trainjob.queued").parent_id == collector.one("trainjob.submit").span_id


def test_a_jobset_that_is_no_trainjobs_is_left_alone(observer, kube, kubelet):
    submit(kube)
    jobset = kube.create(resource("JobSet", "unrelated", spec={}))
    launch_job_of(kube, jobset, pods=1)
    assert list(env(kubelet.pods("unrelated", 1)[0])) == ["JOB_COMPLETION_INDEX"]


def test_a_job_that_finished_before_we_came_is_left_alone(install, kube, collector):
    kube.create(trainjob("old"))
    set_condition(kube, "Complete", "AllJobsCompleted", name="old")
    install(mode="observe", exporter={"endpoint": collector.endpoint}).replica()
    submit(kube, "new")
    collector.wait("trainjob.submit", job="new")
    assert collector.spans(job="old") == []
    assert kube.find("ConfigMap", "old-traintrace") is None


def test_standalone_mode_launches_nothing_on_kubeflows_crds(install, release, kube):
    kube.create(trainjob())
    operator = install().replica(wait=False)
    until(lambda: "--mode observe" in operator.log, "the operator to say why")
    doctor = Plugin(release, kube)
    until(lambda: doctor.checks()["operator"]["cause"] == "standing-aside", "its report")
    # The Secret is its own CA, for heartbeats, which it may not have got to yet.
    assert set(operator.pod.writes()) - {"update secrets"} == {"create events", "patch configmaps"}
