"""The last release's operator hands over to this one, with jobs at every stage of their lives."""

import json

from harness.operator import Operator
from harness.proxy import Refuse
from harness.spans import conflicts, orphans
from harness.testbed import OPERATOR_USER, our_crds
from harness.tools import binaries
from harness.trainjobs import counts, delivered, ended, launch, reach, resume, suspend, trace_id
from harness.wait import until
from harness.workload import fragile_job, record, runtime, trainjob

# Each job, and how many of its pods run in all.
POD_RUNS = {
    "complete": 1,
    "failed": 2,
    "running": 2,
    "restarted": 2,
    "ends-meanwhile": 1,
    "queued": 1,
    "suspended": 2,
    "before-delete": 2,
    "before-create": 2,
}
FINISHED = ("complete", "failed")
RESTARTING = ("before-delete", "before-create")


def interrupt_restarts(request):
    """Leaves one job with its failed Job still there, and one with no Job at all."""
    if request.resource != "jobs":
        return None
    if request.method == "DELETE" and "/before-delete-" in request.url:
        return Refuse(500)
    if request.method == "POST":
        metadata = json.loads(request.body)["metadata"]
        attempt = metadata["labels"]["jobset.sigs.k8s.io/restart-attempt"]
        if (metadata["name"], attempt) == ("before-create-node-0", "1"):
            return Refuse(500)
    return None


def bring_jobs_to_every_stage(kube, kubelet):
    """Returns the pods that are left running, by job."""
    on = runtime(fragile_job(), failurePolicy={"maxRestarts": 1})
    sizes = {name: 2 if name == "running" else 1 for name in POD_RUNS}
    for name, nodes in sizes.items():
        launch(kube, trainjob(name, nodes=nodes, suspend=name == "queued"), on)
    pods = {name: kubelet.run(name, nodes) for name, nodes in sizes.items() if name != "queued"}
    for name in pods:
        reach(kube, "Running", name)

    kubelet.finish(pods["complete"][0])
    for name in ("failed", "restarted", *RESTARTING):
        kubelet.finish(pods[name][0], 1)
    kubelet.finish(kubelet.run("failed", 1, attempt=1)[0], 1)
    pods["restarted"] = kubelet.run("restarted", 1, attempt=1)
    suspend(kube, "suspended")

    reach(kube, "Suspended", "queued")
    for name in ("restarted", *RESTARTING):
        kube.wait("TrainJob", name, lambda job: record(job)["attempt"] == 1)
    kube.wait_gone("Job", "before-create-node-0")
    counts(kube, name="restarted", active=1, ready=1)
    return {name: pods[name] for name in ("running", "restarted", "ends-meanwhile")}


def identities(kube, names):
    """A new UID is a replacement, and a new generation is a change of spec."""
    selector = f"jobset.sigs.k8s.io/jobset-name in ({','.join(names)})"
    found = (obj["metadata"] for kind in ("Job", "Pod") for obj in kube.items(kind, selector))
    return {(each["uid"], each.get("generation"), each.get("deletionTimestamp")) for each in found}


def test_jobs_at_every_stage_go_on_through_an_upgrade(
    bed, kube, kubelet, proxy, collector, settle, released
):
    proxy.intercept = interrupt_restarts
    with Operator(released, proxy.kubeconfig, env=collector.env) as old:
        pods = bring_jobs_to_every_stage(kube, kubelet)
        final = {name: delivered(kube, name)["status"] for name in FINISHED}
        traces = {name: trace_id(kube, name) for name in POD_RUNS}
        until(lambda: len(kube.items("Pod", "job-name=restarted-node-0")) == 1, "the old pod to go")
        assert old.stop() == 0
    untouched, audit = identities(kube, pods), bed.audit()

    kubelet.finish(pods.pop("ends-meanwhile")[0])
    kube.install_crds(our_crds())
    with Operator(binaries() / "traintrace", bed.operator_kubeconfig, env=collector.env) as new:
        try:
            for name in RESTARTING:
                kubelet.complete(name, 1, attempt=1)
            settle()
            for name in pods:
                assert record(kube.get("TrainJob", name))["state"] == "Running"
            for name in ("queued", "suspended"):
                assert record(kube.get("TrainJob", name))["state"] == "Suspended"
                resume(kube, name)
                kubelet.complete(name, 1)
            for pod in pods["running"] + pods["restarted"]:
                kubelet.finish(pod)
            for name in POD_RUNS:
                ended(kube, "Failed" if name == "failed" else "Complete", name)
                delivered(kube, name)
        finally:
            print(new.log[-6000:])

    assert identities(kube, [*pods, "ends-meanwhile"]) == untouched
    assert {name: kube.get("TrainJob", name)["status"] for name in FINISHED} == final
    assert [w for w in audit.writes(OPERATOR_USER) if w.name.startswith(FINISHED)] == []
    for name in ("restarted", *RESTARTING):
        assert record(kube.get("TrainJob", name))["restarts"] == 1

    assert orphans(collector.received) == [] and conflicts(collector.received) == []
    for name, trace in traces.items():
        assert {span.trace_id for span in collector.spans(job=name)} == {trace}
        assert trace_id(kube, name) == trace
        collector.one("trainjob", job=name)
    assert {name: len(collector.spans("pod.run", job=name)) for name in POD_RUNS} == POD_RUNS
