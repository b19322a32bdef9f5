"""Kueue's waitForPodsReady reads our counts."""

import pytest

from harness.kube import condition
from harness.workload import replicated_job, runtime
from kueue.steps import queued, submit, workload_is


@pytest.fixture(scope="module")
def kueue_settings():
    retry = {"backoffBaseSeconds": 1, "backoffMaxSeconds": 1}
    return {"waitForPodsReady": {"timeout": "20s", "requeuingStrategy": retry}}


def test_a_job_whose_pods_never_start_is_evicted_and_is_ready_once_they_do(
    kube, kubelet, queue, collector
):
    queue(cpu=2)
    trainer = replicated_job(dependsOn=[{"name": "fetch", "status": "Complete"}])
    submit(kube, queued(nodes=2), runtime(replicated_job("fetch", None), trainer))
    kubelet.complete("train", 1, "fetch")
    first, _ = kubelet.pods("train", 2)
    kubelet.start(first)
    assert not condition(workload_is(kube, "Admitted"), "PodsReady")

    collector.wait("trainjob.queued", 2)
    evictions = [span.attributes.get("traintrace.queue.eviction") for span in collector.spans()]
    assert "PodsReadyTimeout" in evictions
    kubelet.run("train", 2)
    workload_is(kube, "PodsReady")
