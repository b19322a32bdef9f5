"""What only the operator can refuse: by name, where the user looks, and with nothing created."""

import pytest

from harness.kube import ApiError
from harness.testbed import our_crds
from harness.trainjobs import children, launch, reach, submit, warnings
from harness.wait import until
from harness.workload import pod_patch, replicated_job, resource, runtime, trainjob, variables

pytestmark = pytest.mark.usefixtures("operator")

OTHER = replicated_job("other", None)
AGENT = {
    "name": "in-place-restart-agent",
    "image": "agent",
    "env": variables(JOBSET_NAME="train", POD_NAME="pod"),
}
CREATION_FAILED = "TrainJobResourcesCreationFailed"


def patched(**patch):
    return trainjob(runtimePatches=[pod_patch(**patch)])


def with_env(name):
    return trainjob(trainer={"env": variables(**{name: "1"})})


def rule(**fields):
    return runtime(failurePolicy={"rules": [{"name": "r", "action": "FailJobSet"} | fields]})


def annotated(key):
    on = runtime()
    on["spec"]["template"]["metadata"] = {"annotations": {key: "a rack"}}
    return on


def after(name, **more):
    return replicated_job(dependsOn=[{"name": name, "status": "Ready"}], **more)


MPI = runtime(replicated_job("launcher"), replicated_job("node", None), policy={"mpi": {}})
CLAIM = [{"templates": [{"metadata": {"name": "unused"}, "spec": {}}]}]
TARGETS = {"targets": [{"jobName": "node", "containerNames": ["ghost"]}]}

INVALID = {
    "name too long": (trainjob("a" * 60), None, "48"),
    "name too long for the last index": (trainjob("a" * 48, nodes=11), None, "47"),
    "reserved torch env": (with_env("PET_NNODES"), None, "PET_NNODES"),
    "reserved xgboost env": (
        with_env("DMLC_TASK_ID"),
        runtime(policy={"xgboost": {}}),
        "DMLC_TASK_ID",
    ),
    "reserved MPI env": (with_env("OMPI_MCA_plm_rsh_args"), MPI, "OMPI_MCA_plm_rsh_args"),
    "bad quantity": (
        trainjob(trainer={"resourcesPerNode": {"limits": {"cpu": "lots"}}}),
        None,
        "cpu",
    ),
    "quantity as a list": (
        trainjob(trainer={"resourcesPerNode": {"limits": {"cpu": [1]}}}),
        None,
        "cpu",
    ),
    "patch of an unknown job": (patched(job="ghost"), None, "ghost"),
    "patch of an unknown container": (patched(containers=[{"name": "ghost"}]), None, "ghost"),
    "patch of the trainer's env": (
        patched(containers=[{"name": "node", "env": variables(A="1")}]),
        None,
        "env",
    ),
    "older override of an unknown job": (
        trainjob(podSpecOverrides=[{"targetJobs": [{"name": "ghost"}]}]),
        None,
        "ghost",
    ),
    "initializer with no job": (
        trainjob(initializer={"model": {"storageUri": "s3://m"}}),
        None,
        "model-initializer",
    ),
    "unknown injection target": (
        None,
        runtime(policy={"torch": {"envInjection": TARGETS}}),
        "ghost",
    ),
    "trainer with no container": (
        None,
        runtime(replicated_job(container={"name": "main"})),
        "node",
    ),
    "trainer with replicas": (None, runtime(replicated_job(replicas=2)), "replicas"),
    "dependency on a later job": (None, runtime(after("other"), OTHER), "dependsOn"),
    "two kinds of order": (
        None,
        runtime(OTHER, after("other"), startupPolicy={"startupPolicyOrder": "InOrder"}),
        "InOrder",
    ),
    "unknown success target": (
        None,
        runtime(successPolicy={"operator": "All", "targetReplicatedJobs": ["ghost"]}),
        "successPolicy",
    ),
    "success target with no Job": (
        None,
        runtime(
            replicated_job(),
            replicated_job("idle", None, replicas=0),
            successPolicy={"operator": "All", "targetReplicatedJobs": ["idle"]},
        ),
        "replicas 0",
    ),
    "unknown rule target": (None, rule(targetReplicatedJobs=["ghost"]), "failurePolicy"),
    "unknown rule reason": (None, rule(onJobFailureReasons=["Tired"]), "Tired"),
    "bad rule pattern": (
        None,
        rule(onJobFailureMessagePatterns=["("]),
        "onJobFailureMessagePatterns",
    ),
    "coordinator out of range": (
        None,
        runtime(coordinator={"replicatedJob": "node", "podIndex": 5}),
        "coordinator",
    ),
    "bad subdomain": (None, runtime(network={"subdomain": "Not.A.Label"}), "subdomain"),
    "claim that nothing mounts": (None, runtime(volumeClaimPolicies=CLAIM), "unused"),
    "flux": (None, runtime(policy={"flux": {}}), "flux"),
    "elastic torch": (
        None,
        runtime(policy={"torch": {"elasticPolicy": {"minNodes": 1}}}),
        "elasticPolicy",
    ),
    "JobSet's restart agent": (
        None,
        runtime(replicated_job(pod={"initContainers": [AGENT]})),
        "remove that container",
    ),
    "exclusive placement by no label": (
        None,
        annotated("alpha.jobset.sigs.k8s.io/exclusive-topology"),
        "exclusive-topology",
    ),
    "another JobSet controller": (None, runtime(managedBy="example.com/other"), "managedBy"),
}


@pytest.mark.parametrize("case", INVALID)
def test_an_invalid_job_is_refused_by_name_and_gets_no_child(kube, case):
    job, on, word = INVALID[case]
    try:
        name = submit(kube, job, on)["metadata"]["name"]
    except ApiError as error:  # The schema's refusal is the earlier, and so the better.
        assert error.status == 422 and word in error.message
        return
    blocked = reach(kube, "Blocked", name)
    assert blocked["reason"] == "InvalidSpec" and word in blocked["message"]
    assert word in kube.wait_event(name, "InvalidSpec")["message"]
    assert children(kube, name) == set()


def test_a_runtime_with_no_trainer_label_runs_as_in_kubeflow_with_a_warning(kube, kubelet):
    launch(kube, trainjob(nodes=4), runtime(replicated_job(step=None, job={"parallelism": 2})))
    kubelet.pods("train", 2)
    assert "spec.trainer.numNodes" in kube.wait_event("train", "FieldWithoutEffect")["message"]


def test_what_jobset_accepts_is_not_refused(kube):
    unnamed = {"rules": [{"name": "", "action": "FailJobSet"}] * 2}
    on = runtime(replicated_job(job={"completionMode": "NonIndexed"}), failurePolicy=unnamed)
    launch(kube, trainjob("a" * 56, runtimePatches=[pod_patch(metadata={"name": "mine"})]), on)


@pytest.mark.parametrize("action", ["RestartJob", "RestartJobAndIgnoreMaxRestarts"])
def test_restarts_in_place_and_of_one_job_are_not_refused(kube, action):
    policy = {"restartStrategy": "InPlaceRestart", "rules": [{"name": "r", "action": action}]}
    launch(kube, on=runtime(failurePolicy=policy))


def test_the_longest_name_that_is_offered_works(kube, kubelet):
    launch(kube, trainjob("a" * 48, nodes=10))
    assert kubelet.pods("a" * 48, 10)[-1]["spec"]["hostname"] == "a" * 48 + "-node-0-9"


def test_an_invalid_job_launches_once_its_runtime_is_fixed(kube):
    submit(kube, on=runtime(policy={"flux": {}}))
    reach(kube, "Blocked")
    kube.delete("TrainingRuntime", "torch")
    kube.create(runtime())
    kube.wait("Job", "train-node-0")


def test_a_missing_runtime_is_reported_once_and_the_job_launches_when_it_comes(kube, collector):
    kube.create(trainjob(runtime="later"))
    blocked = reach(kube, "Blocked")
    assert blocked["reason"] == "RuntimeNotFound" and "later" in blocked["message"]
    assert "later" in kube.wait_event("train", CREATION_FAILED)["message"]
    error = until(lambda: [span for span in collector.spans() if span.failed], "an error span")[0]
    assert error["error.type"] == "RuntimeNotFound"

    kube.create(runtime(name="later"))
    assert "reason" not in reach(kube, "Pending")
    assert collector.one("trainjob.launch").trace_id == error.trace_id
    assert warnings(kube) == [(CREATION_FAILED, 1)]


def test_a_child_over_quota_is_reported_once_and_made_when_there_is_room(kube, kubelet, collector):
    quota = {"hard": {"count/jobs.batch": "0"}}
    kube.create(resource("ResourceQuota", "jobs", spec=quota))
    kube.patch("ResourceQuota", "jobs", {"status": quota | {"used": quota["hard"]}}, "status")
    probe = {
        "template": {
            "spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]}
        }
    }

    def enforced():
        try:
            kube.create(resource("Job", "probe", spec=probe), dryRun="All")
        except ApiError as error:
            return "exceeded quota" in error.message

    until(enforced, "the quota to be enforced")
    submit(kube)
    blocked = reach(kube, "Blocked")
    assert blocked["reason"] == "ChildRefused" and "exceeded quota" in blocked["message"]
    assert "exceeded quota" in kube.wait_event("train", CREATION_FAILED)["message"]

    kube.delete("ResourceQuota", "jobs")
    kubelet.complete("train", 1)
    assert collector.one("trainjob")["traintrace.reconcile.errors"] >= 1
    (failure,) = [span for span in collector.spans("trainjob.reconcile") if span.failed]
    assert failure["error.type"] == "ChildRefused"
    assert warnings(kube) == [(CREATION_FAILED, 1)]


def test_pods_that_pod_security_refuses_are_reported(kube, kubelet, collector):
    def enforce(level):
        labels = {"pod-security.kubernetes.io/enforce": level}
        kube.patch("Namespace", kube.namespace, {"metadata": {"labels": labels}})

    enforce("restricted")
    launch(kube)
    kube.wait(
        "TrainJob", "train", lambda job: "PodSecurity" in job["status"]["traintrace"]["message"]
    )
    until(lambda: any("PodSecurity" in e["message"] for e in kube.events("train")), "an Event")
    until(lambda: any("PodSecurity" in s.message for s in collector.spans()), "an error span")
    enforce("privileged")
    kubelet.run("train", 1)
    assert "PodSecurity" not in reach(kube, "Running").get("message", "")


def test_a_field_that_the_api_server_rejects_is_named(kube):
    submit(kube, on=runtime(replicated_job(container={"imagePullPolicy": "Sometimes"})))
    assert "imagePullPolicy" in reach(kube, "Blocked")["message"]


def test_a_misspelt_pod_field_is_not_dropped_silently(kube):
    try:
        submit(kube, on=runtime(replicated_job(pod={"nodeSelectr": {"pool": "a100"}})))
    except ApiError as error:
        assert "nodeSelectr" in error.message
        return
    assert "nodeSelectr" in reach(kube, "Blocked")["message"]


def submit_unchecked(kube, job, on=None):
    """As under an earlier CRD, which let anything stand for a quantity."""

    def lax(schema):
        if isinstance(schema, dict) and "maxProperties" in schema and "not" in schema:
            return {"x-kubernetes-preserve-unknown-fields": True}
        if isinstance(schema, dict):
            return {key: lax(value) for key, value in schema.items()}
        return [lax(item) for item in schema] if isinstance(schema, list) else schema

    def submitted():
        try:
            return submit(kube, job, on)
        except ApiError as error:
            raise AssertionError(error) from None

    kube.install_crds(lax(our_crds()))
    try:
        until(submitted, "the API server to take up the schema")
    finally:
        kube.install_crds(our_crds())


def test_a_stored_runtime_that_cannot_be_read_stalls_no_other(kube, operator):
    odd = {"resources": {"limits": {"cpu": {"not": "a quantity"}}}}
    submit_unchecked(kube, trainjob("bad"), runtime(replicated_job(container=odd)))
    operator.restart()
    launch(kube, trainjob(runtime="good"), runtime(name="good"))
    blocked = reach(kube, "Blocked", "bad")
    assert blocked["reason"] == "InvalidSpec" and "limits.cpu" in blocked["message"]


def test_a_stored_job_that_cannot_be_read_is_reported_and_stalls_no_other(kube, operator):
    source = {"resourceFieldRef": {"resource": "limits.cpu", "divisor": {"not": "a quantity"}}}
    submit_unchecked(kube, trainjob("bad", trainer={"env": [{"name": "A", "valueFrom": source}]}))
    operator.restart()
    launch(kube)
    assert reach(kube, "Blocked", "bad")["message"]
    assert kube.find("Job", "bad-node-0") is None


def test_a_job_of_no_nodes_runs_as_in_kubeflow_with_a_warning(kube):
    launch(kube, trainjob(trainer={"numNodes": 0}))
    assert "numNodes is 0" in kube.wait_event("train", "FieldWithoutEffect")["message"]
