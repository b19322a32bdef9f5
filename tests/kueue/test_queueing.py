"""A real Kueue queues, admits, preempts and readmits our jobs."""

import json

import pytest

from harness.kube import condition
from harness.kueue import QUEUE_LABEL, kueue_object, workload_of
from harness.testbed import OPERATOR_USER
from harness.trainjobs import children, delivered, ended, reach, warnings
from harness.wait import until
from harness.workload import JOBSET, env, pod_patch, pod_spec, replicated_job, runtime, trainjob
from kueue.steps import queued, submit, workload_is

GPU = "nvidia.com/gpu"


def verdict(plugin, name, words):
    def probe():
        said = json.loads(plugin("explain", name, "-o", "json").stdout)["verdict"]
        assert words in said, said
        return said

    return until(probe, f"explain to say {words!r}")


def test_jobs_take_turns_and_each_is_told_why_it_waits(kube, kubelet, queue, plugin, collector):
    queue(cpu=2)
    own = [{"key": "own", "operator": "Exists"}]
    submit(kube, queued("first", nodes=2), runtime(replicated_job(pod={"tolerations": own})))
    pods = kubelet.run("first", 2)
    assert pods[0]["spec"]["nodeSelector"] == {"pool": "spot"}
    assert {"own", "spot"} <= {toleration["key"] for toleration in pods[0]["spec"]["tolerations"]}

    submit(kube, queued("second"))
    submit(kube, queued("huge", cpu=9))
    assert "queue team" in verdict(plugin, "second", "insufficient unused quota for cpu")
    verdict(plugin, "huge", "maximum capacity")
    listed = plugin("list").stdout
    assert "insufficient unused quota" in listed and "maximum capacity" in listed

    for pod in pods:
        kubelet.finish(pod)
    kubelet.complete("second", 1)
    workload_is(kube, "Finished", "second")
    waited = collector.one("trainjob.queued", job="second")
    assert waited["traintrace.queue.name"] == "team"
    assert "insufficient unused quota" in waited["traintrace.queue.message"]
    assert warnings(kube, "first") == warnings(kube, "second") == []


def test_a_preempted_job_names_its_preemptor_and_comes_back_whole(
    kube, kubelet, queue, plugin, collector
):
    queue(cpu=2, preemption={"withinClusterQueue": "LowerPriority"})
    kube.within(None).create(kueue_object("WorkloadPriorityClass", "high", value=100))
    submit(kube, queued(nodes=2), runtime())
    kubelet.run("train", 2)
    reach(kube, "Running")

    submit(kube, queued("urgent", labels={"kueue.x-k8s.io/priority-class": "high"}))
    (urgent,) = kubelet.run("urgent", 1)
    preemptor = f"TrainJob {kube.namespace}/urgent"
    verdict(plugin, "train", f"preempted by {preemptor}")
    assert f"preempted by {preemptor}" in plugin("list").stdout

    kubelet.finish(urgent)
    kubelet.complete("train", 2)
    assert "failures" not in delivered(kube)["status"]["traintrace"]
    last = max(collector.spans("trainjob.queued", job="train"), key=lambda span: span.start)
    assert last["traintrace.queue.preempted_by"] == preemptor
    assert [span for span in collector.spans(job="train") if span.failed] == []
    assert warnings(kube) == []


@pytest.mark.parametrize(
    ("job", "on", "word"),
    [
        (queued("a" * 55), runtime(), "metadata.name"),
        (queued(), runtime(replicated_job(container={"imagePullPolicy": "Often"})), "PullPolicy"),
        (queued(podSpecOverrides=[{"targetJobs": [{"name": "ghost"}]}]), runtime(), "ghost"),
    ],
    ids=["long name", "malformed pod", "field that Kueue drops"],
)
def test_a_job_that_can_never_run_frees_its_quota(kube, kubelet, queue, job, on, word):
    name = submit(kube, job, on)["metadata"]["name"]
    assert word in reach(kube, "Blocked", name)["message"]
    queue(cpu=1)
    failed = ended(kube, "Failed", name)
    assert failed["reason"] == "InvalidSpec" and word in failed["message"]
    submit(kube, queued("next", runtime="good"), runtime(name="good"))
    kubelet.pods("next", 1)


def test_what_kueues_update_drops_is_honoured_even_if_we_are_late(kube, kubelet, queue, operator):
    queue(cpu=1)
    operator.stop()
    override = {"targetJobs": [{"name": "node"}], "spec": {"serviceAccountName": "robot"}}
    patch = pod_patch(terminationGracePeriodSeconds=600)
    submit(kube, queued(podTemplateOverrides=[override], runtimePatches=[patch]), runtime())
    workload_is(kube, "Admitted")
    operator.start()
    (pod,) = kubelet.pods("train", 1)
    assert "podTemplateOverrides" not in kube.get("TrainJob", "train")["spec"]
    assert pod["spec"]["serviceAccountName"] == "robot"
    assert pod["spec"]["terminationGracePeriodSeconds"] == 600


def test_values_that_kueue_writes_back_otherwise_do_not_stop_admission(kube, kubelet, queue):
    queue(cpu=1)
    trainer = {"env": [{"name": "EMPTY", "value": ""}], "args": []}
    dataset = {"storageUri": "s3://d", "env": []}
    claim = {"claimName": "data", "readOnly": False}
    patches = [pod_patch(volumes=[{"name": "data", "persistentVolumeClaim": claim}])]
    node = replicated_job(container={"args": ["--default"]})
    job = queued(cpu=0.5, trainer=trainer, initializer={"dataset": dataset}, runtimePatches=patches)
    submit(kube, job, runtime(replicated_job("fetch", "dataset-initializer"), node))
    (pod,) = kubelet.pods("train", 1)
    assert env(pod)["EMPTY"] == "" and "args" not in pod["spec"]["containers"][0]


def test_a_queue_label_in_the_runtime_is_refused_and_starts_no_fight(bed, kube, queue, settle):
    queue(cpu=0)
    on, audit = runtime(), bed.audit()
    on["spec"]["template"]["metadata"] = {"labels": {QUEUE_LABEL: "team"}}
    submit(kube, trainjob(), on)
    assert QUEUE_LABEL in reach(kube, "Blocked")["message"]
    assert children(kube) == set()
    assert len([w for w in audit.writes(OPERATOR_USER) if w.namespace == kube.namespace]) <= 2


def sized(name="node", step="trainer", **fields):
    resources = {"requests": {"cpu": "2", "memory": "1Gi"}, "limits": {GPU: "2"}}
    return replicated_job(name, step, container={"resources": resources}, **fields)


def without_policy(on):
    del on["spec"]["mlPolicy"]
    return on


SHAPES = {
    "torch": runtime(sized()),
    "jax": runtime(sized(), policy={"jax": {}}),
    "xgboost": runtime(sized(), policy={"xgboost": {}}),
    "no policy": without_policy(runtime(sized())),
    "no label": runtime(sized(step=None)),
    "two trainers": runtime(sized(), sized("other")),
    "helpers": runtime(sized("side", None, replicas=2, job={"parallelism": 3}), sized()),
    "initializer": runtime(sized("fetch", "model-initializer"), sized()),
    "mpi": runtime(sized("launcher"), sized(step=None), policy={"mpi": {}}),
    "mpi launcher as node": runtime(
        sized("launcher"), sized(step=None), policy={"mpi": {"runLauncherAsNode": True}}
    ),
}


def assert_pods_are_as_charged(kube):
    def resources(pod):
        return [container.get("resources", {}) for container in pod["containers"]]

    def probe():
        pod_sets = workload_is(kube, "Admitted")["spec"]["podSets"]
        charged = {s["name"]: (s["count"], resources(s["template"]["spec"])) for s in pod_sets}
        made = {}
        for job in kube.items("Job"):
            assert not job["spec"]["suspend"]
            role = job["metadata"]["labels"][f"{JOBSET}replicatedjob-name"]
            pods = made.get(role, (0,))[0] + job["spec"]["parallelism"]
            made[role] = (pods, resources(pod_spec(job)))
        assert made == charged
        return True

    until(probe, "the Jobs to match the Workload", timeout=30)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_pods_that_kueue_charges_for_are_the_ones_that_we_create(kube, queue, shape):
    queue(cpu=100)
    submit(kube, queued(cpu=3, nodes=3), SHAPES[shape])
    assert_pods_are_as_charged(kube)


def test_a_runtime_edited_while_its_job_waits_is_charged_and_run_alike(kube, queue):
    submit(kube, trainjob(labels={QUEUE_LABEL: "team"}), runtime(sized()))
    reach(kube, "Suspended")
    kube.apply(runtime(replicated_job(container={"resources": {"requests": {"cpu": "1"}}})))
    until(lambda: GPU not in json.dumps(workload_of(kube) or GPU), "Kueue to see the edit")
    queue(cpu=1)
    assert_pods_are_as_charged(kube)
    assert "runtime has changed" in kube.wait_event("train", "ChargedByKueue")["message"]
    assert not condition(kube.get("TrainJob", "train"), "Failed")
