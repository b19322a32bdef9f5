"""Spans survive a dead collector and a dead operator, and training waits for neither."""

import os
import threading

import pytest

from harness.otlp import Collector
from harness.spans import conflicts, orphans
from harness.testbed import OPERATOR_NAMESPACE
from harness.trainjobs import delivered, ended, launch, reach, resume
from harness.wait import until
from harness.workload import fragile_job, record, runtime, trainjob

WHOLE_LIFE = {
    "trainjob.submit",
    "trainjob.launch",
    "pod node-0",
    "pod.schedule",
    "pod.run",
    "trainjob",
}

OUTAGES = {
    "down": (Collector.stop, Collector.start),
    "stalled": (Collector.stall, Collector.release),
    **{
        str(status): (
            lambda c, status=status: setattr(c, "refuse", status),
            lambda c: setattr(c, "refuse", None),
        )
        for status in (400, 401, 404, 413, 500, 503)
    },
}


@pytest.fixture(params=["http/protobuf", "grpc"])
def either(request):
    with Collector(request.param) as collector:
        yield collector


def assert_whole(collector):
    assert {span.name for span in collector.spans(job="train")} >= WHOLE_LIFE
    assert orphans(collector.received) == [] and conflicts(collector.received) == []


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_job_finishes_during_an_outage_and_its_trace_follows(
    kube, kubelet, start_operator, either, outage
):
    begin, end = OUTAGES[outage]
    begin(either)
    operator = start_operator(env=either.env)
    launch(kube)
    kubelet.complete("train", 1)
    ended(kube, "Complete")
    assert not record(kube.get("TrainJob", "train")).get("delivered")
    assert operator.ready and kube.events("train") == []
    end(either)
    delivered(kube)
    assert_whole(either)


def test_an_outage_is_one_warning_on_the_operator(bed, kube, start_operator, collector):
    collector.refuse = 503
    start_operator(env={"POD_NAME": kube.namespace})
    for name in ("a", "b"):
        launch(kube, trainjob(name))
    home = bed.kube.within(OPERATOR_NAMESPACE)
    assert "503" in home.wait_event(kube.namespace, "TraceExportFailing", "Pod")["message"]
    seen = len(collector.requests)
    until(lambda: len(collector.requests) > seen + 1, "more retries")
    assert [event.get("count", 1) for event in home.events(kube.namespace, kind="Pod")] == [1]


def test_no_launch_waits_for_the_markers_that_follow_an_outage(
    kube, kubelet, start_operator, proxy, collector
):
    collector.stop()
    start_operator("--concurrency", "2", via=proxy)
    names = [f"old-{n}" for n in range(4)]
    for name in names:
        launch(kube, trainjob(name))
        kubelet.complete(name, 1)
        ended(kube, "Complete", name)
    held, release = threading.Event(), threading.Event()

    def hold_markers(request):
        if b'"delivered":true' in request.body:
            held.set()
            release.wait()

    proxy.intercept = hold_markers
    collector.start()
    try:
        assert held.wait(60)
        launch(kube)
        assert sum(b'"delivered":true' in request.body for request in proxy.requests) == 1
    finally:
        release.set()
    for name in names:
        delivered(kube, name)


def test_what_a_dead_operator_never_sent_is_sent_by_the_next(kube, kubelet, operator, collector):
    collector.stop()
    launch(kube, trainjob(suspend=True))
    reach(kube, "Suspended")
    resume(kube)
    kubelet.complete("train", 1)
    ended(kube, "Complete")
    operator.kill()
    collector.start()
    operator.start()
    delivered(kube)
    assert_whole(collector)
    collector.one("trainjob.queued")


def test_a_job_that_ran_while_we_were_away_gets_its_whole_timeline(
    kube, kubelet, operator, collector
):
    launch(kube)
    operator.kill()
    kubelet.complete("train", 1)
    kube.wait("Job", "train-node-0", lambda job: job["status"]["completionTime"])
    operator.start()
    delivered(kube)
    assert_whole(collector)


def test_an_earlier_attempts_launch_outlives_its_jobs_and_an_outage(
    kube, kubelet, operator, collector
):
    collector.stop()
    launch(kube, on=runtime(fragile_job(), failurePolicy={"maxRestarts": 1}))
    kubelet.finish(kubelet.run("train", 1)[0], 1)
    (pod,) = kubelet.run("train", 1, attempt=1)
    operator.restart()
    collector.start()
    kubelet.finish(pod)
    delivered(kube)
    assert len(collector.spans("trainjob.launch")) == 2
    assert_whole(collector)


def test_a_span_sent_again_by_another_replica_is_the_same_bytes(kube, kubelet, operator, collector):
    launch(kube, trainjob(nodes=2))
    first, _ = kubelet.run("train", 2)
    kubelet.finish(first)
    collector.wait("pod.run")
    sent = {span.span_id for span in collector.received if span.derived}
    operator.kill()
    mark = len(collector.received)
    operator.env["POD_NAME"] = "another"
    operator.start()
    until(lambda: sent <= {span.span_id for span in collector.received[mark:]}, "the copies")
    assert conflicts(collector.received) == []


def test_a_restart_sends_nothing_again_for_a_delivered_job(
    kube, kubelet, operator, collector, settle
):
    launch(kube)
    kubelet.complete("train", 1)
    delivered(kube)
    operator.stop()
    collector.received.clear()
    operator.start()
    settle()
    collector.wait("trainjob.launch", job="canary")
    assert collector.spans(job="train") == []


def test_sigterm_flushes_what_is_waiting(kube, start_operator, either):
    operator = start_operator(env=either.env)
    launch(kube)
    assert operator.stop() == 0
    assert {"trainjob.launch", "trainjob.reconcile", "create Job"} <= {
        s.name for s in either.spans()
    }


def test_on_one_cpu_with_a_stalled_collector_sigterm_is_obeyed(kube, start_operator, either):
    either.stall()
    cpu = str(min(os.sched_getaffinity(0)))
    operator = start_operator(env=either.env, prefix=("taskset", "--cpu-list", cpu))
    launch(kube)
    until(lambda: either.requests, "an export to get stuck")
    assert operator.stop(grace=30) == 0
