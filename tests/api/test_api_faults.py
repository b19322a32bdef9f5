"""One fault at a time between the operator and the API server. tests/chaos mixes them."""

import itertools
import threading
import time

import pytest

from harness.kube import condition
from harness.kubelet import stamp
from harness.proxy import LoseReply, Refuse, WatchFate
from harness.testbed import OPERATOR_NAMESPACE
from harness.trainjobs import (
    counts,
    delivered,
    ended,
    launch,
    no_pod_runs,
    reach,
    resume,
    submit,
    trace_id,
)
from harness.wait import until
from harness.workload import fragile_job, record, replicated_job, resource, runtime, trainjob


def once(fault, method, resource):
    seen = itertools.count()
    return lambda r: (
        fault if (r.method, r.resource) == (method, resource) and not next(seen) else None
    )


def jobs_created(audit):
    return sum((w.verb, w.resource, w.status) == ("create", "jobs", 201) for w in audit.writes())


WRITES = [
    ("POST", "configmaps"),
    ("POST", "services"),
    ("POST", "jobs"),
    ("PATCH", "trainjobs/status"),
    ("DELETE", "jobs"),
]


@pytest.mark.parametrize("write", WRITES, ids=" ".join)
@pytest.mark.parametrize("fault", ["500", "lost reply", "killed"])
def test_a_job_restarts_exactly_once_whichever_write_goes_wrong(
    bed, kube, kubelet, start_operator, proxy, collector, fault, write
):
    audit = bed.audit()
    operator = start_operator(via=proxy)
    faults = {"500": Refuse(500), "lost reply": LoseReply(), "killed": LoseReply(operator.kill)}
    proxy.intercept = once(faults[fault], *write)
    submit(kube, on=runtime(fragile_job(), failurePolicy={"maxRestarts": 1}))

    def pods(attempt):
        if operator.process.poll() is not None:
            operator.start()
        return kube.items("Pod", f"jobset.sigs.k8s.io/restart-attempt={attempt}")

    for attempt, code in ((0, 1), (1, 0)):
        (pod,) = until(lambda: pods(attempt), f"attempt {attempt}")  # noqa: B023
        kubelet.finish(kubelet.start(pod), code)
    ended(kube, "Complete")
    assert record(delivered(kube))["restarts"] == 1 and jobs_created(audit) == 2
    assert proxy.sent(*write)
    assert {span.trace_id for span in collector.spans()} == {trace_id(kube)}


def test_retry_after_is_respected(kube, start_operator, proxy):
    start_operator(via=proxy)
    proxy.intercept = once(Refuse(429, retry_after=2), "POST", "jobs")
    launch(kube)
    refused, retried = proxy.sent("POST", "jobs")
    assert retried.at - refused.at >= 2
    assert kube.events("train") == []


def test_the_job_does_not_wait_for_a_status_write(kube, start_operator, proxy):
    proxy.intercept = lambda r: Refuse(500) if r.resource == "trainjobs/status" else None
    start_operator(via=proxy)
    launch(kube)


def test_a_stale_view_of_the_trainjob_does_not_rerun_a_finished_one(
    bed, kube, kubelet, start_operator, proxy
):
    audit = bed.audit()
    start_operator(via=proxy)
    launch(kube)
    reach(kube, "Pending")
    with proxy.stale("trainjobs"):
        kubelet.complete("train", 1)
        delivered(kube)
        kube.delete("Job", "train-node-0")
        until(lambda: not kube.items("Pod"), "the garbage collector")
    launch(kube, trainjob("later"))
    assert jobs_created(audit) == 2 and kube.find("Job", "train-node-0") is None


def test_a_stale_view_of_a_failed_job_is_not_counted_twice(
    kube, kubelet, start_operator, proxy, settle
):
    start_operator(via=proxy)
    launch(kube, on=runtime(fragile_job(), failurePolicy={"maxRestarts": 3}))
    held, release = threading.Event(), threading.Event()

    def hold_the_delete(request):
        if request.method == "DELETE":
            held.set()
            release.wait()

    proxy.intercept = hold_the_delete
    kubelet.finish(kubelet.run("train", 1)[0], 1)
    assert held.wait(60)
    with proxy.stale("jobs"):
        release.set()
        kube.wait_gone("Job", "train-node-0")
        kube.patch("TrainJob", "train", {"metadata": {"annotations": {"touched": "yes"}}})
        settle()
    kubelet.complete("train", 1, attempt=1)
    assert record(delivered(kube))["restarts"] == 1


def test_our_status_writes_leave_the_trainers_progress_alone(kube, kubelet, start_operator, proxy):
    start_operator(via=proxy)
    launch(kube)
    progress = {"progressPercentage": 40, "lastUpdatedTime": "2024-01-01T00:00:00Z"}
    with proxy.stale("trainjobs"):
        kube.patch("TrainJob", "train", {"status": {"trainerStatus": progress}}, "status")
        kubelet.complete("train", 1)
    assert delivered(kube)["status"]["trainerStatus"] == progress


@pytest.mark.parametrize("fate", [WatchFate.DROPPED, WatchFate.EXPIRED])
def test_what_happened_between_two_watches_is_not_missed(
    kube, kubelet, start_operator, proxy, collector, fate
):
    start_operator(via=proxy)
    launch(kube)
    launch(kube, trainjob("deleted"))
    reach(kube, "Pending", "deleted")
    with proxy.stale("trainjobs", "jobs", "pods"):
        kube.delete("TrainJob", "deleted")
        kubelet.complete("train", 1)
        kube.wait("Job", "train-node-0", lambda job: job["status"]["completionTime"])
        proxy.end_watches(fate)
    delivered(kube)
    collector.one("pod.run", job="train")
    collector.one("trainjob", job="deleted")


def test_a_silently_dropped_watch_is_reopened_and_readiness_tells_the_truth(
    kube, start_operator, proxy
):
    operator = start_operator("--watch-timeout", "2", via=proxy)
    proxy.intercept = lambda request: None if request.is_write else Refuse(503)
    proxy.end_watches(WatchFate.SILENT)
    submit(kube)
    until(lambda: not operator.ready, "readiness to be withdrawn")
    assert operator.get("/healthz")[0] == 200
    proxy.intercept = lambda _: None
    kube.wait("Job", "train-node-0")
    operator.wait_ready()


@pytest.mark.parametrize(("code", "outcome"), [(0, "Complete"), (137, "Failed")])
def test_a_job_that_ends_while_the_pod_watch_lags_loses_no_span_and_no_cause(
    kube, kubelet, start_operator, proxy, collector, settle, code, outcome
):
    start_operator(via=proxy)
    with proxy.stale("pods"):
        launch(kube, on=runtime(fragile_job()))
        kubelet.finish(kubelet.run("train", 1)[0], code, "OOMKilled" if code else None)
        kube.wait("Job", "train-node-0", lambda job: condition(job, outcome))
        settle()
    message = ended(kube, outcome)["message"]
    delivered(kube)
    assert collector.spans("pod.run", job="train")
    assert ("OOMKilled" in message) == (outcome == "Failed")


def test_a_delete_that_meets_a_conflict_is_made_again(kube, kubelet, start_operator, proxy):
    # More conflicts than the job's last events, each of which tries again by the way.
    deletes = itertools.count()
    proxy.intercept = lambda r: Refuse(409) if r.method == "DELETE" and next(deletes) < 6 else None
    start_operator(via=proxy)
    launch(kube, on=runtime(replicated_job(), fragile_job("doomed", None)))
    kubelet.run("train", 1)
    counts(kube, active=1, ready=1)
    kubelet.finish(kubelet.run("train", 1, "doomed")[0], 1)
    ended(kube, "Failed")
    no_pod_runs(kube)
    assert len(proxy.sent("DELETE", "jobs")) > 6


def test_a_claim_that_cannot_be_deleted_keeps_no_pod_running(kube, kubelet, start_operator, proxy):
    def refuse_claims(request):
        deletes_one = (request.method, request.resource) == ("DELETE", "persistentvolumeclaims")
        return Refuse(403) if deletes_one else None

    proxy.intercept = refuse_claims
    start_operator(via=proxy)
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = {"templates": [{"metadata": {"name": "data"}, "spec": size}]}
    mounting = replicated_job(container={"volumeMounts": [{"name": "data", "mountPath": "/d"}]})
    on = runtime(
        mounting,
        fragile_job("doomed", None),
        volumeClaimPolicies=[claims],
        ttlSecondsAfterFinished=0,
    )
    launch(kube, on=on)
    kubelet.run("train", 1)
    kubelet.finish(kubelet.run("train", 1, "doomed")[0], 1)
    ended(kube, "Failed")
    no_pod_runs(kube)
    assert proxy.sent("DELETE", "persistentvolumeclaims")


def test_a_call_that_is_never_answered_is_given_up_and_made_again(kube, start_operator, proxy):
    creates, over = itertools.count(), threading.Event()

    def hang_once(request):
        if (request.method, request.resource) == ("POST", "jobs") and not next(creates):
            over.wait()
            return Refuse(500)
        return None

    proxy.intercept = hang_once
    start_operator(via=proxy)
    try:
        launch(kube)
    finally:
        over.set()
    assert len(proxy.sent("POST", "jobs")) == 2


def test_a_resume_whose_reply_is_lost_is_not_made_again(bed, kube, start_operator, proxy):
    start_operator(via=proxy)
    launch(kube, trainjob(suspend=True))
    counts(kube, suspended=1)
    audit = bed.audit()
    with proxy.stale("jobs"):
        proxy.intercept = once(LoseReply(), "PATCH", "jobs")
        resume(kube)
        kube.wait("TrainJob", "train", lambda job: record(job)["launches"])
    assert (
        sum((w.verb, w.resource, w.status) == ("patch", "jobs", 200) for w in audit.writes()) == 1
    )


def test_gpu_time_with_no_leader_is_counted_though_the_reply_to_the_takeover_is_lost(
    kube, kubelet, start_operator, proxy
):
    first = start_operator()
    launch(kube, trainjob(trainer={"resourcesPerNode": {"limits": {"nvidia.com/gpu": 1}}}))
    reach(kube, "Pending")
    first.stop()
    handover = int(time.time()) - 1000
    kubelet.schedule(kubelet.pods("train", 1)[0], at=handover - 5000)
    released = {"holderIdentity": "", "renewTime": stamp(handover).replace("Z", ".000000Z")}
    kube.within(OPERATOR_NAMESPACE).apply(resource("Lease", "traintrace", spec=released))

    proxy.intercept = once(LoseReply(), "PUT", "leases")
    second = start_operator("--leader-elect", "--operator-namespace", OPERATOR_NAMESPACE, via=proxy)
    counted = until(lambda: second.metric("traintrace_gpu_seconds_total"), "its GPU time")
    second.stop()
    assert 1000 <= counted <= time.time() - handover


def test_an_event_that_overtakes_its_pod_still_says_why_it_is_stuck(
    kube, kubelet, start_operator, proxy, collector, settle
):
    start_operator(via=proxy)
    with proxy.stale("pods"):
        launch(kube)
        pod = kubelet.waiting(kubelet.pods("train", 1)[0], "ContainerCreating")
        kubelet.event(pod, "FailedMount", "no such volume")
        settle()
    assert "no such volume" in collector.one("pod.stuck FailedMount").message
