"""Writes, spans and memory stay bounded, whatever the job and whatever else is in the cluster."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.spans import conflicts, orphans
from harness.trainjobs import children, counts, delivered, launch, reach, submit, suspend
from harness.wait import until
from harness.workload import (
    JOBSET,
    Caller,
    fragile_job,
    replicated_job,
    resource,
    runtime,
    trainjob,
)


def writes(audit, kube):
    return [(w.verb, w.resource) for w in audit.writes() if w.namespace == kube.namespace]


def test_a_healthy_job_costs_at_most_eight_writes_and_no_event(
    bed, kube, kubelet, operator, settle
):
    audit = bed.audit()
    launch(kube, trainjob(nodes=2, caller=Caller()))
    # Waiting for each status to be written gives the debounce no chance to merge any.
    counts(kube, active=1)
    pods = kubelet.run("train", 2)
    counts(kube, active=1, ready=1)
    for pod in pods:
        kubelet.finish(pod)
    delivered(kube)
    settle()
    assert 4 <= len(writes(audit, kube)) <= 8, writes(audit, kube)
    assert kube.events("train") == []


def test_the_wait_between_the_last_pod_and_the_jobs_end_costs_no_write(
    bed, kube, kubelet, operator, settle
):
    launch(kube, trainjob(nodes=2))
    pods = kubelet.run("train", 2)
    counts(kube, active=1, ready=1)
    audit = bed.audit()
    # With hundreds of pods, the Job controller leaves a Job like this for seconds.
    closing = {"active": 0, "ready": 0, "succeeded": 2, "completedIndexes": "0-1"}
    with bed.controllers_frozen():
        for pod in pods:
            kubelet.finish(pod)
        kube.patch("Job", "train-node-0", {"status": closing}, "status")
        settle()
        assert writes(audit, kube) == []
    counts(kube, succeeded=1)


@pytest.mark.parametrize("state", ["Running", "Suspended", "Blocked"])
def test_an_idle_job_costs_no_write_and_no_span(
    bed, kube, kubelet, start_operator, proxy, collector, settle, state
):
    operator = start_operator("--watch-timeout", "1", via=proxy)

    def exported():
        settle()
        until(lambda: not operator.metric("traintrace_spans_pending"), "every span to be taken")
        return sorted((span.name, span.span_id) for span in collector.spans(job="train"))

    submit(
        kube,
        trainjob(suspend=state == "Suspended", runtime="none" if state == "Blocked" else "torch"),
    )
    if state == "Running":
        kubelet.run("train", 1)
        counts(kube, active=1, ready=1)
    reach(kube, state)
    settle()
    spans, audit = exported(), bed.audit()

    kube.patch("TrainJob", "train", {"metadata": {"annotations": {"touched": "yes"}}})
    watches = len(proxy.sent("GET", "trainjobs"))
    until(lambda: len(proxy.sent("GET", "trainjobs")) >= watches + 2, "the watch to be renewed")
    assert exported() == spans
    assert writes(audit, kube) == []


def test_pod_churn_costs_no_write_per_pod(bed, kube, kubelet, operator, collector):
    audit = bed.audit()
    launch(kube, trainjob(nodes=30), runtime(replicated_job(job={"backoffLimit": 1000})))
    for pod in kubelet.run("train", 30):
        kubelet.finish(kubelet.crash(pod))
    delivered(kube)
    assert len(collector.spans("pod.run")) == 60
    assert len(writes(audit, kube)) <= 12, writes(audit, kube)


def test_past_the_budget_failed_and_slowest_pods_are_kept_and_the_rest_counted(
    kube, kubelet, start_operator, collector
):
    start_operator("--span-budget", "200")
    launch(kube, trainjob(nodes=100), runtime(fragile_job()))
    pods = kubelet.pods("train", 100)
    slowest, failing = pods.pop(97), pods.pop(90)
    for pod in pods:
        kubelet.finish(kubelet.start(pod))
    kubelet.finish(kubelet.start(slowest, at=time.time() + 30), at=time.time() + 31)
    kubelet.finish(kubelet.start(failing), 137, "OOMKilled")
    delivered(kube)

    assert len(collector.spans()) <= 200
    kept = {span["kubeflow.trainjob.node_rank"] for span in collector.spans("pod.run")}
    assert {0, 90, 97} <= kept
    whole = collector.one("trainjob")
    assert (whole["traintrace.pods.total"], whole["traintrace.pods.summarised"]) == (
        100,
        100 - len(kept),
    )
    assert orphans(collector.received) == [] and conflicts(collector.received) == []


def test_a_crash_loop_stays_within_the_budget(kube, kubelet, start_operator, collector):
    start_operator("--span-budget", "200")
    launch(kube, trainjob(nodes=2), runtime(replicated_job(job={"backoffLimit": 10_000})))
    pods = kubelet.run("train", 2)
    for _ in range(200):
        pods = [kubelet.crash(pod) for pod in pods]
    for pod in pods:
        kubelet.finish(pod)
    assert len(str(delivered(kube)["status"])) < 8000
    assert len(collector.spans()) <= 200
    collector.one("trainjob")


HUGE = 2**31 - 1
MPI = [replicated_job("launcher"), replicated_job("node", None)]


@pytest.mark.parametrize(
    ("job", "on"),
    [
        (trainjob(nodes=HUGE), runtime()),
        (trainjob(nodes=HUGE), runtime(*MPI, policy={"mpi": {}})),
        (trainjob(), runtime(replicated_job(), replicated_job("many", None, replicas=HUGE))),
        (
            trainjob(),
            runtime(
                replicated_job(),
                replicated_job("many", None, replicas=HUGE, job={"parallelism": HUGE}),
            ),
        ),
    ],
    ids=["nodes", "hostfile", "replicas", "product"],
)
def test_absurd_counts_are_refused_and_cost_no_memory(kube, operator, job, on):
    before = operator.memory_mib
    submit(kube, job, on)
    blocked = reach(kube, "Blocked")
    assert blocked["reason"] == "InvalidSpec" and "limit" in blocked["message"]
    assert children(kube) == set()
    assert operator.memory_mib < before + 20


def test_unrelated_config_maps_and_pods_cost_no_memory(kube, operator, settle):
    settle()
    before = operator.memory_mib
    ballast = {"annotations": {"ballast": "x" * 5_000}}
    spec = {"containers": [{"name": "c", "image": "i"}]}
    objects = [resource("ConfigMap", f"c{n}", data={"k": "x" * 200_000}) for n in range(700)]
    objects += [resource("Pod", f"p{n}", ballast, spec=spec) for n in range(2000)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(kube.create, objects))
    settle()
    assert operator.memory_mib < before + 5
    operator.restart()
    settle()
    assert operator.memory_mib < before + 5
    kube.delete("ConfigMap")


def test_no_write_is_lost_in_a_flood(kube, operator):
    kube.create(runtime())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(kube.create, [trainjob(f"flood-{n}") for n in range(150)]))
    launch(kube)
    suspend(kube)

    def active():
        statuses = (job.get("status", {}) for job in kube.items("TrainJob"))
        return sum(each["active"] for status in statuses for each in status.get("jobsStatus", []))

    until(lambda: active() == 150, "every job's counts")


def test_an_expired_job_that_borrowed_a_service_comes_to_rest(kube, start_operator, proxy, settle):
    spec = {"clusterIP": "None", "selector": {JOBSET + "jobset-name": "train"}}
    kube.create(resource("Service", "train", spec=spec))
    start_operator(via=proxy)
    launch(kube, trainjob(activeDeadlineSeconds=2))
    delivered(kube)

    def calls_until_settled():
        settle()
        settle()
        return len([r for r in proxy.requests if f"/namespaces/{kube.namespace}/" in r.url])

    assert calls_until_settled() == calls_until_settled()
    assert kube.find("Service", "train")
