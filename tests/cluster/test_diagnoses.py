"""Seven things that really happen to jobs, each read from both Jaeger and `explain`."""

import json

import pytest

from cluster.installation import (
    TRACE_URL,
    UNTIL_TOLD,
    example,
    is_running,
    shell_job,
    shell_runtime,
)
from harness.wait import until
from harness.workload import JOBSET

MISSING_IMAGE = "localhost/no-such-image:1"
ATTEMPT = {"fieldRef": {"fieldPath": f"metadata.labels['{JOBSET}restart-attempt']"}}
FAIL_ONCE = 'sleep 2; [ "$ATTEMPT/$PET_NODE_RANK" = 0/1 ] && exit 3; sleep 3'


@pytest.fixture(scope="module", autouse=True)
def _jobs(cluster):
    """All at once, so that the tests below mostly read."""
    attempt = {"env": [{"name": "ATTEMPT", "valueFrom": ATTEMPT}]}
    too_many_cpus = {"resourcesPerNode": {"requests": {"cpu": "4096"}}}
    for obj in [
        shell_runtime(),
        shell_runtime("retrying", attempt, failurePolicy={"maxRestarts": 1}),
        shell_job("healthy", "sleep 3"),
        *example("out-of-memory.yaml"),
        shell_job("missing-image", "true", trainer={"image": MISSING_IMAGE}),
        shell_job("too-big", "true", trainer=too_many_cpus),
        shell_job("overdue", "sleep 600", activeDeadlineSeconds=15),
        shell_job("second-try", FAIL_ONCE, runtime="retrying"),
        shell_job("suspended", UNTIL_TOLD),
    ]:
        cluster.kube.create(obj)


def stuck(cluster, name):
    return until(lambda: (seen := cluster.explain(name))["stuck"] and seen, f"{name} to be stuck")


def test_a_healthy_job(cluster):
    cluster.finished("healthy")
    trace = cluster.trace("healthy", lambda t: t.has("trainjob") and len(t.named("pod.run")) == 2)

    assert [span.name for span in trace.spans if span.error] == []
    for pod in "pod node-0", "pod node-1":
        marker = trace.one(pod)
        phases = {span.name: span for span in trace.children(marker)}
        assert trace.ancestry(marker) == ["trainjob.submit", "trainjob.launch", pod]
        assert {"pod.schedule", "pod.run"} <= phases.keys()
        assert phases["pod.schedule"].start <= phases["pod.run"].start
        assert phases["pod.run"]["k8s.node.name"] == "local"

    seen = cluster.explain("healthy")
    assert (seen["state"], seen.get("firstFailure"), seen["stuck"]) == ("Complete", None, [])
    assert seen["link"] == TRACE_URL.format(traceId=trace.trace_id)
    assert seen["time"]["running"] == trace.one("trainjob")["traintrace.time.running_seconds"] > 0
    assert {span["spanId"] for span in seen["spans"]} <= {span.span_id for span in trace.spans}


def test_one_rank_killed_for_memory(cluster):
    failed = cluster.finished("out-of-memory", "Failed")
    life = (trace := cluster.trace("out-of-memory")).one("trainjob")
    victim = life["traintrace.first_failure.pod"]

    assert victim.startswith("out-of-memory-node-0-1-")
    assert life["traintrace.first_failure.reason"] == "OOMKilled"
    assert victim in failed["message"] and "OOMKilled" in failed["message"]
    (run,) = (s for s in trace.children(trace.one("pod node-1")) if s.name == "pod.run")
    assert (run.error, run["process.exit.code"]) == ("OOMKilled", 137)

    seen = cluster.explain("out-of-memory")
    first = {"pod": victim, "node": "local", "rank": 1, "reason": "OOMKilled", "exitCode": 137}
    assert seen["firstFailure"].items() >= first.items()
    assert "loading a batch that is too large" in seen["logs"]
    until(lambda: not any(map(is_running, cluster.pods("out-of-memory"))), "rank 0 to be stopped")


def test_an_image_that_does_not_exist(cluster):
    name = "pod.stuck ErrImagePull"
    trace = cluster.trace("missing-image", lambda trace: len(trace.named(name)) >= 2)
    assert [span.error for span in trace.named(name)] == ["ErrImagePull"] * 2
    assert not trace.has("trainjob")

    seen = stuck(cluster, "missing-image")
    assert {cause["reason"] for cause in seen["stuck"]} == {"ErrImagePull"}
    assert MISSING_IMAGE in seen["verdict"]


def test_a_request_that_no_node_can_meet(cluster):
    name = "pod.stuck Unschedulable"
    span = cluster.trace("too-big", lambda trace: trace.has(name)).named(name)[0]
    assert span.error == "Unschedulable"
    assert "Insufficient cpu" in span["otel.status_description"]

    seen = stuck(cluster, "too-big")
    assert {cause["reason"] for cause in seen["stuck"]} == {"Unschedulable"}
    assert "Insufficient cpu" in seen["verdict"]


def test_a_suspension_and_a_resume(cluster):
    cluster.running("suspended")
    cluster.kube.patch("TrainJob", "suspended", {"spec": {"suspend": True}})
    until(lambda: not cluster.pods("suspended"), "the pods to go")
    assert cluster.explain("suspended")["state"] == "Suspended"

    cluster.kube.patch("TrainJob", "suspended", {"spec": {"suspend": False}})
    cluster.let_finish("suspended")
    cluster.finished("suspended")

    trace = cluster.trace("suspended")
    life, queued = trace.one("trainjob"), trace.one("trainjob.queued")
    assert life.error is None
    assert sorted(pod.start < queued.start for pod in trace.named("pod node-0")) == [False, True]
    seen = cluster.explain("suspended")
    assert (seen["state"], seen.get("firstFailure")) == ("Complete", None)
    assert seen["time"]["queued"] == life["traintrace.time.queued_seconds"] > 0


def test_a_restart_by_the_failure_policy(cluster):
    cluster.finished("second-try")
    trace = cluster.trace("second-try")
    life = trace.one("trainjob")

    assert [s["kubeflow.trainjob.attempt"] for s in trace.named("trainjob.launch")] == [0, 1]
    (crash,) = (s for s in trace.named("pod.run") if s.tags.get("process.exit.code") == 3)
    assert (crash.error, crash["kubeflow.trainjob.node_rank"]) == ("Error", 1)
    assert life.error is None

    seen = cluster.explain("second-try")
    assert seen["state"] == "Complete"
    assert "restart" in seen["verdict"]
    assert seen["time"]["lost"] == life["traintrace.time.lost_seconds"] > 0


def test_a_deadline(cluster):
    assert cluster.finished("overdue", "Failed")["reason"] == "DeadlineExceeded"
    assert cluster.trace("overdue").one("trainjob").error == "DeadlineExceeded"

    seen = cluster.explain("overdue")
    assert seen["state"] == "Failed"
    assert "deadline" in seen["verdict"].lower()
    until(lambda: not cluster.pods("overdue"), "the pods to go")


def test_list_gives_each_cause(cluster):
    cluster.finished("out-of-memory", "Failed")
    expected = {
        "out-of-memory": "OOMKilled",
        "missing-image": "ErrImagePull",
        "too-big": "Unschedulable",
    }

    def causes_are_listed():
        rows = {row["name"]: row for row in json.loads(cluster.plugin("list", "-o=json").stdout)}
        for name, cause in expected.items():
            assert cause in (rows[name]["cause"] or ""), rows[name]
        return True

    until(causes_are_listed, "the causes")
