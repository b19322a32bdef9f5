"""What docs/install.md says of a restore from a backup of API objects, which get new UIDs."""

import pytest

from harness.trainjobs import children, delivered, launch, reach, trace_id
from harness.wait import until


def backed_up(kube, kind, name):
    obj = kube.get(kind, name)
    return obj | {"metadata": {k: obj["metadata"].get(k, {}) for k in ("name", "labels")}}


def lose(kube, operator):
    operator.stop()
    kube.delete("TrainJob", "train")
    until(lambda: not children(kube), "the children to go")


@pytest.mark.parametrize("with_status", [True, False])
def test_a_finished_job_runs_again_only_if_its_status_is_not_restored(
    kube, kubelet, operator, settle, with_status
):
    launch(kube)
    kubelet.complete("train", 1)
    trace = delivered(kube)["status"]["traceId"]
    saved = backed_up(kube, "TrainJob", "train")
    lose(kube, operator)
    kube.create(saved)
    if with_status:
        kube.patch("TrainJob", "train", {"status": saved["status"]}, "status")
    operator.start()
    settle()
    assert bool(kube.find("Job", "train-node-0")) != with_status
    assert (trace_id(kube) == trace) == with_status


def test_children_restored_without_their_owner_block_the_job_until_they_are_deleted(kube, operator):
    launch(kube)
    saved = [backed_up(kube, "TrainJob", "train")]
    saved.append(backed_up(kube, "ConfigMap", "train-runtime-snapshot"))
    lose(kube, operator)
    for obj in saved:
        kube.create(obj)
    operator.start()
    blocked = reach(kube, "Blocked")
    assert blocked["reason"] == "NameTaken" and "has no owner" in blocked["message"]
    kube.delete("ConfigMap", "train-runtime-snapshot")
    kube.wait("Job", "train-node-0")
