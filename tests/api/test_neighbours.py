"""Other controllers and people write to our objects too. We neither fight them nor lose track."""

import threading

import pytest

from harness.kube import ApiError, Watch
from harness.testbed import OPERATOR_USER
from harness.trainjobs import counts, ended, launch, no_pod_runs, reach, resume, suspend
from harness.wait import until
from harness.workload import record, replicated_job, runtime, trainjob


def test_a_job_that_another_suspended_stays_so_until_the_trainjob_is_resumed(
    bed, kube, kubelet, operator, settle
):
    launch(kube)
    kubelet.run("train", 1)
    reach(kube, "Running")
    audit = bed.audit()
    kube.patch("Job", "train-node-0", {"spec": {"suspend": True}})
    assert "suspended Job train-node-0" in kube.wait_event("train", "Stuck")["message"]
    no_pod_runs(kube)
    operator.restart()
    settle()
    assert [w for w in audit.writes(OPERATOR_USER) if w.name == "train-node-0"] == []
    assert "failures" not in record(kube.get("TrainJob", "train"))

    suspend(kube)
    resume(kube)
    kubelet.pods("train", 1)


def delete(kube, obj):
    kube.delete(obj["kind"], obj["metadata"]["name"])


def unsuspend(kube, job):
    kube.patch("Job", job["metadata"]["name"], {"spec": {"suspend": False}})


def strip_conditions(kube, _):
    kube.patch("TrainJob", "train", {"status": {"conditions": None}}, "status")


@pytest.mark.parametrize(
    ("kind", "undo"),
    [("Job", delete), ("Service", delete), ("Job", unsuspend), ("TrainJob", strip_conditions)],
)
def test_a_controller_that_undoes_our_writes_slows_us_down(bed, kube, operator, settle, kind, undo):
    launch(kube, trainjob(suspend=True))
    counts(kube, suspended=1)
    audit, watch = bed.audit(), Watch(kube, kind)

    def fight():
        for change, obj in watch:
            if change != "DELETED":
                undo(kube, obj)

    rival = threading.Thread(target=fight)
    rival.start()
    try:
        until(lambda: "keeps undoing" in operator.log, "the operator to notice")
        settle()
    finally:
        watch.close()
        rival.join()
    # Each further write takes twice as long as the last, so even a slow machine stays below this.
    assert len([w for w in audit.writes(OPERATOR_USER) if w.namespace == kube.namespace]) < 30


def test_the_counts_are_kept_when_someone_else_fails_the_job(kube, kubelet, operator):
    launch(kube, on=runtime(replicated_job(), replicated_job("fetch", None)))
    kubelet.complete("train", 1, "fetch")
    kubelet.run("train", 1)
    counts(kube, "fetch", succeeded=1)
    failed = {"type": "Failed", "status": "True", "reason": "Cancelled", "message": "by hand"}
    status = {"conditions": [failed | {"lastTransitionTime": "2024-01-01T00:00:00Z"}]}
    kube.patch("TrainJob", "train", {"status": status}, "status")
    assert ended(kube, "Failed")["reason"] == reach(kube, "Failed")["reason"] == "Cancelled"
    no_pod_runs(kube)
    counts(kube, "fetch", succeeded=1)
    counts(kube, "node")


@pytest.mark.parametrize("amount", ["lots", "4GB", "", True, [1], [], {"a": 1}, {}])
def test_a_quantity_that_other_controllers_could_not_parse_is_not_stored(kube, amount):
    on = runtime(replicated_job(container={"resources": {"limits": {"memory": amount}}}))
    with pytest.raises(ApiError, match=r"limits\.memory"):
        kube.create(on)
