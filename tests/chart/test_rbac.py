"""The chart's roles against the audit log: the operator is refused nothing, and uses all it has."""

import time
from itertools import product

from fleet.admission import connect, post
from harness.chart import LocalRelease
from harness.kube import Kube
from harness.kubeflow import kubeflow_crds, launch_as_jobset, open_crd
from harness.kubelet import Kubelet, job_status
from harness.reporter import ACCOUNT, Endpoint, Reporter
from harness.tools import ROOT
from harness.trainjobs import ended, reach, resume
from harness.wait import until
from harness.workload import IMAGE, replicated_job, resource, runtime, trainjob

GANGS = {
    "coscheduling": open_crd("scheduling.x-k8s.io", "v1alpha1", "PodGroup"),
    "volcano": open_crd("scheduling.volcano.sh", "v1beta1", "PodGroup"),
}
JOBSETS = "jobsets.jobset.x-k8s.io"
WORKLOADS = open_crd("kueue.x-k8s.io", "v1beta2", "Workload")
# No request names these. They are checked for blockOwnerDeletion, and for an apply that creates.
IMPLICIT = {
    ("trainer.kubeflow.org", "trainjobs/finalizers", "update"),
    ("apiextensions.k8s.io", "customresourcedefinitions", "create"),
}


def granted(release):
    """Each (group, resource, verb) bound to the operator's service account."""
    everywhere = release.home.within(None)
    account = {"kind": "ServiceAccount", "name": "traintrace", "namespace": release.namespace}
    grants = set()
    for binding in everywhere.items("RoleBinding") + everywhere.items("ClusterRoleBinding"):
        if account in binding.get("subjects", []):
            scope, role = (
                everywhere.within(binding["metadata"].get("namespace")),
                binding["roleRef"],
            )
            for rule in scope.get(role["kind"], role["name"])["rules"]:
                grants |= set(product(rule["apiGroups"], rule["resources"], rule["verbs"]))
    return grants


def asked(operator, refused=False):
    return {
        (target.get("apiGroup", ""), "/".join(filter(None, parts)), event["verb"])
        for event in operator.pod.requests()
        if (target := event.get("objectRef"))
        and (parts := (target["resource"], target.get("subresource")))
        and (event["responseStatus"]["code"] == 403) == refused
    }


def assert_exactly_enough(release, operator):
    grants = granted(release) - IMPLICIT

    def all_used():
        assert sorted(grants - asked(operator)) == [], "granted, but never used"
        return True

    until(lambda: asked(operator, refused=True) or all_used(), "every grant to be used", timeout=30)
    assert asked(operator, refused=True) == set()


def leave_old_code(kube):
    """As an earlier version would have, for the operator to delete."""
    old = {"labels": {"traintrace.dev/python": "0.0.1"}}
    kube.new_namespace("idle").create(resource("ConfigMap", "traintrace-python-old", old))


def make_pod(kube, job):
    """No Job controller runs here."""
    owner = {key: job["metadata"][key] for key in ("name", "uid")}
    owner |= {"apiVersion": "batch/v1", "kind": "Job", "controller": True}
    template = job["spec"]["template"]
    metadata = template["metadata"] | {"ownerReferences": [owner]}
    kube.apply(resource("ServiceAccount", "default"))
    return kube.create(
        resource("Pod", f"{owner['name']}-0", metadata, spec=ACCOUNT | template["spec"])
    )


def test_standalone_mode(release):
    kube = release.home.within("default")
    leave_old_code(kube)
    kube.install_crds([*GANGS.values(), WORKLOADS])
    release.install(webhook={"enabled": True}, progress={"enabled": True})
    # A job from before the operator started may have a snapshot or a JobSet to look into.
    kube.create(trainjob("earlier", "torch-distributed", "ClusterTrainingRuntime"))
    kube.delete("CustomResourceDefinition", JOBSETS)
    kube.wait_gone("CustomResourceDefinition", JOBSETS)
    operator = release.replica()
    kube.wait("CustomResourceDefinition", JOBSETS)

    kube.create(resource("PriorityClass", "high", value=1))
    mounts = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    job = replicated_job(container=mounts, pod={"priorityClassName": "high"})
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"templates": [{"metadata": {"name": "data"}, "spec": claim}]}]
    for gang in GANGS:
        options = {"volumeClaimPolicies": claims, "ttlSecondsAfterFinished": 0}
        kube.create(runtime(job, name=gang, gang={gang: {}}, **options))
        kube.create(trainjob(gang, runtime=gang, suspend=True))
        kube.wait("Job", f"{gang}-node-0")
        resume(kube, gang)
        kube.wait("Job", f"{gang}-node-0", lambda job: not job["spec"]["suspend"])
        for phase in ("active", "complete"):
            kube.patch("Job", f"{gang}-node-0", job_status(phase, 1), "status")
        ended(kube, "Complete", gang)

        # A Job that is made again after an edit finds its PodGroup, and brings that up to date.
        kube.create(trainjob(f"{gang}-edited", runtime=gang))
        kube.wait("Job", f"{gang}-edited-node-0")
        kube.patch("TrainJob", f"{gang}-edited", {"spec": {"labels": {"a": "b"}}})
        kube.delete("Job", f"{gang}-edited-node-0")

    kube.create(trainjob("mpi", "mpi-distributed", "ClusterTrainingRuntime", nodes=2))
    kube.wait("Job", "mpi-node-0")
    # Where a name is taken, it looks at whose the object is.
    kube.create(resource("Service", "service", spec={"ports": [{"port": 80}]}))
    pod = {"containers": [{"name": "other", "image": IMAGE}], "restartPolicy": "Never"}
    kube.create(resource("Job", "job-node-0", spec={"template": {"spec": pod}}))
    for name in ("service", "job"):
        kube.create(trainjob(name, "torch-distributed", "ClusterTrainingRuntime"))
        reach(kube, "Blocked", name)

    timeout = {"traintrace.dev/lost-node-timeout": "15s"}
    kube.create(
        trainjob("lost", "torch-distributed", "ClusterTrainingRuntime", annotations=timeout)
    )
    kubelet = Kubelet(kube)
    lost = kubelet.start(make_pod(kube, kube.wait("Job", "lost-node-0")))
    kubelet.cut_off(lost, at=time.time() - 15)

    ca = kube.get("ConfigMap", "mpi-tls-config")["data"]["ca.crt"]
    connection = connect(operator, "traintrace.kubeflow-system.svc", ca)
    status, _ = post(
        connection, kube.path("TrainJob", "mpi", "status"), "{}", Authorization="Bearer x"
    )
    assert status == 403

    assert_exactly_enough(release, operator)


def test_observe_mode(release):
    kube = release.home.within("default")
    leave_old_code(kube)
    kube.install_crds([*kubeflow_crds(), WORKLOADS])
    release.install(mode="observe")
    operator = release.replica()

    kube.create(trainjob(suspend=True))
    kube.wait("ConfigMap", "train-traintrace")
    resume(kube)
    kube.create(resource("ConfigMap", "taken-traintrace"))
    kube.create(trainjob("taken"))
    kube.create(trainjob("garbled", annotations={"opentelemetry.io/traceparent": "?"}))
    pod = make_pod(kube, launch_as_jobset(kube, kube.get("TrainJob", "train"), pods=1))
    Reporter(kube, pod, Endpoint.of(operator, kube)).report()

    assert_exactly_enough(release, operator)


def test_a_namespaces_owner_can_install_for_that_namespace_alone(plane, tmp_path):
    plane.kubectl("apply", "--server-side", f"-f{ROOT / 'crds'}")
    kube = Kube(plane.kubeconfig).new_namespace("team-a")
    everything = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
    owner, role = {"kind": "User", "name": "owner"}, {"kind": "Role", "name": "owner"}
    kube.create(resource(**role, rules=everything))
    kube.create(resource("RoleBinding", "owner", subjects=[owner], roleRef=role))

    with LocalRelease(plane, tmp_path, "team-a") as release:
        release.install(
            "--kube-as-user=owner",
            "--create-namespace=false",
            watchNamespace="team-a",
            clusterRuntimes=False,
            crds={"enabled": False},
            rbac={"aggregate": False, "readerGroups": []},
        )
        operator = release.replica()
        outside = kube.within("default").create(trainjob(runtime="torch-distributed"))
        kube.create(trainjob(runtime="torch-distributed"))
        kube.wait("Job", "train-node-0")
        kube.create(trainjob("global", "torch-distributed", "ClusterTrainingRuntime"))
        assert "kind to TrainingRuntime" in reach(kube, "Blocked", "global")["message"]

    assert kube.within("default").get("TrainJob", "train") == outside
    # It looks for Kubeflow's controller, and carries on when it may not.
    refused = {name for _, name, _ in asked(operator, refused=True)}
    assert refused == {"customresourcedefinitions", "leases"}
