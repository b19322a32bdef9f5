"""A job's life as spans: phases, causes, the first failure, and where the time went."""

import time

import pytest

from harness.kubelet import seconds
from harness.spans import conflicts, orphans
from harness.trainjobs import delivered, ended, launch, reach, warnings
from harness.wait import until
from harness.workload import fragile_job, name_of, record, replicated_job, runtime, trainjob

FIRST = "traintrace.first_failure."


@pytest.fixture(autouse=True)
def every_trace_is_sound(operator, collector):
    yield
    spans = list(collector.received)
    assert orphans(spans) == [] and conflicts(spans) == []
    for span in spans:
        assert span.end > span.start, span
        assert {
            "kubeflow.trainjob.name",
            "kubeflow.trainjob.uid",
            "k8s.namespace.name",
        } <= span.attributes.keys(), span
        assert span.failed == ("error.type" in span.attributes), span


def born(pod):
    return seconds(pod["metadata"]["creationTimestamp"])


def test_each_phase_is_exported_as_it_ends_under_its_pod(kube, kubelet, collector):
    launch(
        kube, on=runtime(replicated_job(pod={"initContainers": [{"name": "unpack", "image": "x"}]}))
    )
    (pod,) = kubelet.pods("train", 1)
    marker, zero = collector.one("pod node-0"), born(pod)
    assert marker.parent_id == collector.one("trainjob.launch").span_id
    assert (marker["k8s.pod.name"], marker["kubeflow.trainjob.node_rank"]) == (name_of(pod), 0)

    pod = kubelet.schedule(pod, "gpu-7", at=zero + 2)
    schedule = collector.one("pod.schedule")
    assert (schedule.start, schedule.end / 1e9) == (marker.start, zero + 2)
    assert schedule["k8s.node.name"] == "gpu-7"

    kubelet.event(pod, "Pulling", 'Pulling image "x"', at=zero + 2)
    kubelet.event(
        pod, "Pulled", 'Successfully pulled image "x" in 3s (3s including waiting)', at=zero + 5
    )
    assert collector.one("pod.image_pull").seconds == 3

    pod = kubelet.start(pod, at=zero + 9)
    init = collector.one("pod.init")
    assert collector.spans("pod.run") == collector.spans("trainjob") == []

    kubelet.finish(pod, at=zero + 60)
    run = collector.one("pod.run")
    assert (run.seconds, run["process.exit.code"], run["k8s.container.name"]) == (51, 0, "node")
    assert schedule.end <= init.start <= init.end <= run.start
    assert {span.parent_id for span in (schedule, init, run)} == {marker.span_id}
    whole = collector.one("trainjob")
    assert not whole.failed and whole["kubeflow.trainjob.outcome"].lower() == "complete"


def test_the_last_span_says_where_the_time_went_and_who_kept_the_gpus_waiting(
    kube, kubelet, collector
):
    gpus = {"resourcesPerNode": {"limits": {"nvidia.com/gpu": 4}}}
    launch(kube, trainjob(nodes=2, trainer=gpus))
    early, late = kubelet.pods("train", 2)
    zero = max(born(early), born(late))
    early = kubelet.start(kubelet.schedule(early, at=zero + 1), at=zero + 1)
    late = kubelet.start(kubelet.schedule(late, at=zero + 3), at=zero + 3)
    until(lambda: time.time() > zero + 5, "the pods' clocks")
    for pod in (early, late):
        kubelet.finish(pod)
    whole = collector.one("trainjob")
    assert whole["traintrace.last_pod"] == name_of(late)
    assert whole["traintrace.idle_gpu_seconds"] == 4 * 2
    assert whole["traintrace.pods.total"] == 2
    spent = {k: v for k, v in whole.attributes.items() if k.startswith("traintrace.time.")}
    assert spent["traintrace.time.scheduling_seconds"] >= 3
    assert spent["traintrace.time.running_seconds"] >= 2
    assert sum(spent.values()) <= whole.seconds + 1


def test_clocks_that_disagree_give_no_negative_span_and_no_phase_out_of_order(
    kube, kubelet, collector
):
    launch(kube)
    (pod,) = kubelet.pods("train", 1)
    zero = born(pod)
    kubelet.finish(kubelet.start(kubelet.schedule(pod, at=zero + 2), at=zero - 30), at=zero - 60)
    delivered(kube)
    assert collector.one("pod.schedule").end <= collector.one("pod.run").start + 1000


STUCK = {
    "Unschedulable": lambda k, pod, text: k.unschedulable(pod, text),
    "ErrImagePull": lambda k, pod, text: k.waiting(pod, "ErrImagePull", text),
    "CreateContainerConfigError": lambda k, pod, text: k.waiting(
        pod, "CreateContainerConfigError", text
    ),
    "FailedMount": lambda k, pod, text: k.event(
        k.waiting(pod, "ContainerCreating"), "FailedMount", text
    ),
}


@pytest.mark.parametrize("reason", STUCK)
def test_a_stuck_pod_shows_while_it_is_stuck_and_once(kube, kubelet, collector, reason):
    launch(kube)
    (pod,) = kubelet.pods("train", 1)
    STUCK[reason](kubelet, pod, "the first cause")
    stuck = collector.one(f"pod.stuck {reason}")
    assert stuck["error.type"] == reason and "the first cause" in stuck.message
    assert "the first cause" in kube.wait_event("train", "Stuck")["message"]

    STUCK[reason](kubelet, kube.get("Pod", name_of(pod)), "the same cause in other words")
    kubelet.finish(kubelet.start(kube.get("Pod", name_of(pod))))
    assert record(delivered(kube)).get("reason") != reason
    assert len([span for span in collector.received if span.name.startswith("pod.stuck")]) == 1
    assert warnings(kube) == [("Stuck", 1)]


def test_an_image_pull_that_backs_off_is_still_one_problem(kube, kubelet, collector, settle):
    launch(kube)
    (pod,) = kubelet.pods("train", 1)
    for reason in ("ErrImagePull", "ImagePullBackOff", "ErrImagePull"):
        pod = kubelet.waiting(pod, reason, f"{reason}: not found")
        settle()
    collector.wait("pod.stuck ErrImagePull")
    assert [s.name for s in collector.received if "stuck" in s.name] == ["pod.stuck ErrImagePull"]
    assert warnings(kube) == [("Stuck", 1)]


def test_the_first_rank_to_fail_is_named_though_the_others_are_seen_first(
    kube, kubelet, collector, operator
):
    launch(kube, trainjob(nodes=3), runtime(fragile_job()))
    now = time.time()
    pods = [kubelet.start(pod, at=now - 9) for pod in kubelet.pods("train", 3)]
    operator.freeze()
    kubelet.finish(pods[0], 1, at=now - 3)
    kubelet.finish(pods[2], 137, "OOMKilled", at=now - 5)
    kube.wait("Job", "train-node-0", lambda job: job["status"]["conditions"])
    operator.thaw()

    message = ended(kube, "Failed")["message"]
    assert message.startswith(f"Container node of pod {name_of(pods[2])} was OOMKilled")
    assert "gpu-2" in message and "rank" not in message, "a pod's index is not a rank"
    whole = collector.one("trainjob")
    first = [whole[FIRST + key] for key in ("pod", "node", "rank", "reason", "exit_code")]
    assert first == [name_of(pods[2]), "gpu-2", 2, "OOMKilled", 137]
    assert whole.failed and not whole.attributes.get(FIRST + "ambiguous")
    causes = {
        s["kubeflow.trainjob.node_rank"]: s.attributes.get("error.type")
        for s in collector.wait("pod.run", 2)
    }
    assert (causes[2], causes[0]) == ("OOMKilled", "Error")


def test_failures_in_one_second_are_called_a_tie(kube, kubelet, collector):
    launch(kube, trainjob(nodes=2), runtime(fragile_job()))
    pods, now = kubelet.run("train", 2), time.time()
    for pod in pods:
        kubelet.finish(pod, 1, at=now)
    assert collector.one("trainjob")[FIRST + "ambiguous"] is True
    assert "same second" in ended(kube, "Failed")["message"]


def test_a_pod_that_the_job_controller_deletes_for_failing_is_still_named(
    kube, kubelet, collector, operator, plugin
):
    launch(kube, trainjob(nodes=2), runtime(replicated_job(job={"backoffLimit": 1})))
    culprit = kubelet.run("train", 2)[1]
    kubelet.crash(culprit, 137, "OOMKilled")
    message = ended(kube, "Failed")["message"]
    kube.wait_gone("Pod", name_of(culprit))
    whole = collector.one("trainjob")
    assert (whole[FIRST + "pod"], whole[FIRST + "reason"]) == (name_of(culprit), "OOMKilled")
    for text in (message, plugin("explain", "train").stdout):
        assert name_of(culprit) in text and "OOMKilled" in text


def test_each_container_restart_is_a_run_of_its_own(kube, kubelet, collector):
    launch(kube)
    (pod,) = kubelet.run("train", 1)
    for restarts, code in enumerate((3, 4), 1):
        pod = kubelet.crash(pod, code)
        collector.wait("pod.run", restarts)
    kubelet.finish(pod)
    delivered(kube)
    assert [span["process.exit.code"] for span in collector.spans("pod.run")] == [3, 4, 0]
    assert not collector.one("trainjob").failed


@pytest.mark.parametrize(
    ("cause", "status"),
    [
        ("Evicted", {"reason": "Evicted", "message": "The node was low on resource: memory."}),
        (
            "Preempted",
            {
                "conditions": [
                    {
                        "type": "DisruptionTarget",
                        "status": "True",
                        "reason": "PreemptionByScheduler",
                    }
                ]
            },
        ),
    ],
)
def test_a_pod_that_the_cluster_stops_is_not_blamed(kube, kubelet, collector, cause, status):
    launch(kube, on=runtime(fragile_job()))
    (pod,) = kubelet.run("train", 1)
    kubelet.finish(kubelet.set_status(pod, **status), 137)
    assert collector.one("pod.run")["error.type"] == cause
    assert collector.one("trainjob")[FIRST + "reason"] == cause


def test_a_pod_deleted_while_running_is_the_cause(kube, kubelet, collector):
    launch(kube, on=runtime(fragile_job()))
    (pod,) = kubelet.run("train", 1)
    reach(kube, "Running")
    kube.delete("Pod", name_of(pod))
    assert collector.one("pod.run")["error.type"] == "Deleted"
    assert collector.one("trainjob")[FIRST + "reason"] == "Deleted"


def test_a_trainjob_deleted_while_running_closes_its_trace(kube, kubelet, collector):
    launch(kube)
    kubelet.run("train", 1)
    reach(kube, "Running")
    kube.delete("TrainJob", "train")
    assert collector.one("trainjob")["kubeflow.trainjob.outcome"].lower() == "deleted"
    collector.one("pod.run")


def test_each_attempt_has_its_own_launch_in_the_one_trace(kube, kubelet, collector):
    launch(kube, on=runtime(fragile_job(), failurePolicy={"maxRestarts": 1}))
    (pod,) = kubelet.run("train", 1)
    until(lambda: time.time() > born(pod) + 1, "a second to lose")
    kubelet.finish(pod, 1)
    kubelet.complete("train", 1, attempt=1)
    delivered(kube)
    for attempt in (0, 1):
        parent = collector.one("trainjob.launch", attempt=attempt)
        assert collector.one("pod node-0", attempt=attempt).parent_id == parent.span_id
        assert collector.one("pod.run", attempt=attempt).failed == (attempt == 0)
    assert len({span.trace_id for span in collector.spans()}) == 1
    assert collector.one("trainjob")["traintrace.time.lost_seconds"] >= 1


def test_an_initializer_has_its_launch_and_the_trainer_none_until_its_turn(
    kube, kubelet, collector
):
    step = "model-initializer"
    trainer = replicated_job(dependsOn=[{"name": step, "status": "Complete"}])
    launch(kube, on=runtime(replicated_job(step, step), trainer), role=step)
    (pod,) = kubelet.run("train", 1, step)
    collector.one(f"pod {step}")
    assert collector.one("trainjob.launch")["kubeflow.trainjob.replicated_job"] == step
    kubelet.finish(pod)
    collector.one("trainjob.launch", replicated_job="node")
