"""The record in a TrainJob's status, beside other releases' operators and CRDs."""

import json
from contextlib import contextmanager

from harness.kube import MERGE, load_all
from harness.kubelet import stamp
from harness.testbed import OPERATOR_USER
from harness.tools import ROOT
from harness.trainjobs import counts, delivered, ended, launch, reach, resume, suspend
from harness.wait import until
from harness.workload import fragile_job, record, runtime, trainjob

KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"


def test_what_a_newer_release_recorded_is_carried_to_the_end_of_the_job(kube, kubelet, operator):
    launch(kube, on=runtime(fragile_job(), failurePolicy={"maxRestarts": 1}))
    (pod,) = kubelet.run("train", 1)
    newer = reach(kube, "Running")
    operator.stop()
    forecasts = [{"kind": "DiskFull", "ranks": [0, 3]}]
    finding = {"id": "a", "kind": "Overheating", "since": stamp(), "announced": stamp()}
    finding |= {"attempt": 0, "detail": "ran hot", "celsius": 95, "passed": True, "survived": True}
    newer |= {"version": 99, "forecasts": forecasts, "findings": [finding]}
    newer["origin"]["baggage"] = "team=a"
    newer["stints"][0]["checkpoint"] = {"step": 250}
    newer["launches"][0]["zone"] = "b"
    kube.patch("TrainJob", "train", {"status": {"traintrace": newer}}, "status")
    operator.start()

    kubelet.finish(pod, 1)
    kubelet.run("train", 1, attempt=1)
    counts(kube, active=1, ready=1)
    suspend(kube)
    resume(kube)
    kubelet.complete("train", 1, attempt=1)
    final = record(delivered(kube))
    assert (final["state"], final["restarts"]) == ("Complete", 1)
    assert (final["version"], final["forecasts"]) == (99, forecasts)
    assert [each.get("celsius") for each in final["findings"] if each["id"] == "a"] == [95]
    assert final["origin"] == newer["origin"]
    assert [stint.get("checkpoint") for stint in final["stints"]] == [{"step": 250}, None, None]
    assert final["stints"][0]["end"] == "Restarted"
    assert [each.get("zone") for each in final["launches"]] == ["b", None]


def trainjob_crd():
    (crd,) = load_all((ROOT / "crds/trainjobs.trainer.kubeflow.org.yaml").read_text())
    return crd


def closed(schema):
    if not isinstance(schema, dict):
        return schema
    return {key: closed(value) for key, value in schema.items() if key != KEEP_UNKNOWN}


@contextmanager
def crd_that_prunes(kube, name):
    """The first release's listed the record's fields. The TrainJob `name` tells which is served."""

    def keeps_unknown_fields():
        patch = {"status": {"traintrace": {"unknown": 1}}}
        path = kube.path("TrainJob", name, "status")
        return "unknown" in record(kube.call("PATCH", path, patch, MERGE, dryRun="All"))

    crd = trainjob_crd()
    root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    status = root["properties"]["status"]["properties"]
    status["traintrace"] = closed(status["traintrace"])
    del status["traintrace"]["properties"]["version"]
    kube.apply(crd)
    try:
        until(lambda: not keeps_unknown_fields(), "the older CRD to be served")
        yield
    finally:
        kube.apply(trainjob_crd())
        until(keeps_unknown_fields, "our CRD to be served")


def test_a_crd_that_prunes_the_record_is_reported_until_it_is_replaced(kube, operator, plugin):
    def crd_check():
        checks = json.loads(plugin("doctor", "--no-pod", "-o", "json").stdout)["checks"]
        return next(check for check in checks if check["name"] == "crds")

    launch(kube)
    with crd_that_prunes(kube, "train"):
        until(lambda: "would prune" in operator.get("/readyz")[1], "/readyz to say so")
        assert not operator.ready and operator.get("/healthz")[0] == 200
        check = crd_check()
        assert (check["status"], check["cause"]) == ("fail", "outdated")
        assert "trainjobs" in check["message"] and "traintrace crds" in check["fix"]
    operator.wait_ready()
    assert crd_check()["status"] == "ok"


def test_under_a_crd_that_prunes_jobs_still_finish_and_no_write_is_repeated(
    bed, kube, kubelet, operator, settle
):
    def writes(audit, name):
        ours = audit.writes(OPERATOR_USER)
        return [w for w in ours if (w.namespace, w.name) == (kube.namespace, name)]

    launch(kube, trainjob("earlier"))
    with crd_that_prunes(kube, "earlier"):
        launch(kube, trainjob("finished"))
        kubelet.complete("finished", 1)
        ended(kube, "Complete", "finished")
        assert "version" not in record(delivered(kube, "finished"))
        launch(kube)
        (pod,) = kubelet.run("train", 1)
        counts(kube, active=1, ready=1)
        reach(kube, "Running")

        # Each of these has the operator read the pruned record anew.
        audit = bed.audit()
        operator.kill()
        operator.start(wait=False)
        for touch in "123":
            settle()
            for name in ("finished", "train"):
                kube.patch("TrainJob", name, {"metadata": {"annotations": {"touched": touch}}})
        settle()
        assert writes(audit, "finished") == []
        # One write may try to add the version.
        assert len(writes(audit, "train")) <= 1, writes(audit, "train")
        assert "keeps undoing" not in operator.log

        kubelet.finish(pod)
        ended(kube, "Complete")
        delivered(kube)
