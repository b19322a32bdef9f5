"""From Kubeflow's CRDs to ours and back on a live cluster, as docs/migration.md has it."""

from harness.kube import JSON_PATCH, ApiError, condition
from harness.kubelet import Kubelet
from harness.operator import Operator
from harness.testbed import Testbed, our_crds
from harness.tools import binaries
from harness.trainjobs import children, delivered, reach
from harness.wait import until
from harness.workload import fragile_job, resource, runtime, trainjob
from upstream.manifests import objects

KINDS = ("TrainJob", "TrainingRuntime", "ClusterTrainingRuntime")
TRAINJOBS = "trainjobs.trainer.kubeflow.org"
TRAINER_RULES = "/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations"
HALF_A_CPU = {"resourcesPerNode": {"limits": {"cpu": 0.5}}}


def specs(kube):
    return {(kind, o["metadata"]["name"]): o["spec"] for kind in KINDS for o in kube.items(kind)}


def accepts(attempt):
    try:
        attempt()
    except ApiError as error:
        assert error.status == 422, error
        return False
    return True


def switch_crds(kube, crds, floats):
    """Returns once the API server uses them, which shows in whether it takes a float."""
    kube.install_crds(crds)
    probe = trainjob("probe", trainer=HALF_A_CPU)
    until(lambda: accepts(lambda: kube.create(probe, dryRun="All")) == floats, "the new schema")


def as_kubeflow_left_it(kube, name, outcome=None):
    job = kube.create(trainjob(name))
    owner = {key: job[key] for key in ("apiVersion", "kind")} | {"controller": True}
    owner |= {"name": name, "uid": job["metadata"]["uid"]}
    jobs = {"replicatedJobs": [fragile_job()]}
    kube.create(resource("JobSet", name, {"ownerReferences": [owner]}, spec=jobs))
    if outcome:
        ending = {"type": outcome, "status": "True", "reason": "Done", "message": "done"}
        status = {"conditions": [ending | {"lastTransitionTime": "2024-01-01T00:00:00Z"}]}
        kube.patch("TrainJob", name, {"status": status}, "status")


def test_nothing_is_rerun_or_lost(tmp_path, collector):
    theirs = objects("crds")
    with Testbed(tmp_path, theirs) as bed, Kubelet(kube := bed.kube) as kubelet:
        for obj in [runtime(fragile_job()), *objects("runtimes")]:
            kube.apply(obj)
        for example in objects("examples"):
            if example["kind"] == "TrainJob":
                example["spec"]["managedBy"] = "kueue.x-k8s.io/multikueue"  # Stored, never run.
            kube.apply(example)
        for name, outcome in (("done", "Complete"), ("failed", "Failed"), ("running", None)):
            as_kubeflow_left_it(kube, name, outcome)
        before, audit = specs(kube), bed.audit()

        switch_crds(kube, our_crds(), floats=True)
        with Operator(binaries() / "traintrace", bed.operator_kubeconfig, env=collector.env):
            assert reach(kube, "Blocked", "running")["reason"] == "ManagedByJobSet"
            kube.create(trainjob("ours", trainer=HALF_A_CPU))
            kubelet.complete("ours", 1)
            delivered(kube, "ours")
        assert [children(kube, name) for name in ("done", "failed", "running")] == [set()] * 3
        assert not {"done", "failed"} & {write.name for write in audit.writes()}
        assert before.items() <= specs(kube).items()

        # Trainer v2.3.0 would rerun a failed job, and its schema has no room for a float.
        archive = [job for job in kube.items("TrainJob") if condition(job, "Failed")]
        for job in archive:
            kube.delete("TrainJob", job["metadata"]["name"])
        as_text = {"spec": {"trainer": {"resourcesPerNode": {"limits": {"cpu": "0.5"}}}}}
        assert not accepts(lambda: kube.patch("TrainJob", "ours", as_text))
        lift = [{"op": "remove", "path": TRAINER_RULES}]
        kube.patch("CustomResourceDefinition", TRAINJOBS, lift, how=JSON_PATCH)
        until(lambda: accepts(lambda: kube.patch("TrainJob", "ours", as_text)), "the rule to lift")

        switch_crds(kube, theirs, floats=False)
        after = specs(kube) | {
            ("TrainJob", job["metadata"]["name"]): job["spec"] for job in archive
        }
        assert after.pop(("TrainJob", "ours"))["trainer"] == as_text["spec"]["trainer"]
        assert after == before
        for name in ("done", "ours"):
            assert condition(kube.get("TrainJob", name), "Complete")
        # Their controller writes by server-side apply, which checks the whole stored object.
        kube.apply(resource("TrainJob", "ours", {"labels": {"touched": "yes"}}))
