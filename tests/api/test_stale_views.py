"""After etcd is restored from an older copy, all that the operator remembers is from the future."""

import pytest

from harness.testbed import OPERATOR_USER, Testbed, our_crds
from harness.trainjobs import counts, delivered, ended, launch, reach, suspend
from harness.workload import fragile_job, record, resource, runtime, trainjob

JOBS = ("restarted", "failed", "completed", "suspended")


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    """One of its own, so that no other test meets a cluster that has gone back in time."""
    with Testbed(tmp_path_factory.mktemp("plane"), our_crds()) as bed:
        yield bed


def advance(kube, past):
    """Writes until the cluster's revision is beyond `past`."""
    revision = 0
    while revision <= past:
        written = kube.apply(resource("ConfigMap", "filler", data={"after": str(revision)}))
        revision = int(written["metadata"]["resourceVersion"])


def revision(kube):
    return int(kube.call("GET", kube.path("Secret"))["metadata"]["resourceVersion"])


def uids(kube):
    return {obj["metadata"]["uid"] for kind in ("Job", "Pod") for obj in kube.items(kind)}


@pytest.mark.parametrize("overtaken", [False, True], ids=["revision behind", "revision overtaken"])
def test_jobs_go_on_from_where_a_restore_of_etcd_puts_them(
    bed, kube, kubelet, operator, settle, tmp_path, overtaken
):
    restarting = runtime(fragile_job(), name="restarting", failurePolicy={"maxRestarts": 1})
    pods = {}
    for name in JOBS:
        on = restarting if name == "restarted" else runtime(fragile_job())
        launch(kube, trainjob(name, on["metadata"]["name"]), on)
        (pods[name],) = kubelet.run(name, 1)
    for name in JOBS:
        counts(kube, name=name, active=1, ready=1)
    running = uids(kube)
    bed.save_etcd(tmp_path / "snapshot")

    # So far that what the test writes after the restore does not catch up by itself.
    advance(kube, revision(kube) + 300)
    kubelet.finish(pods["restarted"], 1)
    kubelet.finish(pods["failed"], 1)
    kubelet.finish(pods["completed"])
    suspend(kube, "suspended")
    kubelet.run("restarted", 1, attempt=1)
    launch(kube, trainjob("forgotten"))
    reach(kube, "Pending", "forgotten")
    delivered(kube, "failed")
    delivered(kube, "completed")
    latest = revision(kube)

    if overtaken:
        # An operator that is cut off meanwhile never sees the revision go back.
        operator.freeze()
    bed.restore_etcd(tmp_path / "snapshot")
    bed.start_controllers()
    audit = bed.audit()
    if overtaken:
        advance(kube, latest)
        operator.thaw()

    # News of each Job, while the operator may still hold the TrainJob that disowned it.
    for name in JOBS:
        kube.patch("Job", f"{name}-node-0", {"metadata": {"annotations": {"touched": "yes"}}})
    settle()
    assert uids(kube) == running
    launch(kube, trainjob("forgotten"))
    for name in JOBS:
        kubelet.finish(pods[name])
    for name in JOBS:
        ended(kube, "Complete", name)
        assert "restarts" not in record(delivered(kube, name))
    of_jobs = [w for w in audit.writes(OPERATOR_USER) if w.resource == "jobs"]
    assert {(w.verb, w.name) for w in of_jobs if w.namespace == kube.namespace} == {
        ("create", "forgotten-node-0")
    }
    operator.wait_ready()
