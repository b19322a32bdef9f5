"""Stand-ins for other projects' CRDs, and for the Jobs that JobSet makes."""

from harness.kube import Kube, Object
from harness.workload import IMAGE, JOBSET, resource


def open_crd(group: str, version: str, kind: str, scope: str = "Namespaced") -> Object:
    """Accepts any spec. Like Kubeflow's TrainJob CRD, it has no room for our status."""
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    lists = {name: {"type": "array", "items": anything} for name in ("conditions", "jobsStatus")}
    properties = {"spec": anything, "status": {"type": "object", "properties": lists}}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}},
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": group, "scope": scope, "names": names, "versions": [served]}
    return resource("CustomResourceDefinition", f"{names['plural']}.{group}", spec=spec)


def kubeflow_crds() -> list[Object]:
    return [
        open_crd("trainer.kubeflow.org", "v1alpha1", "TrainJob"),
        open_crd("trainer.kubeflow.org", "v1alpha1", "TrainingRuntime"),
        open_crd("trainer.kubeflow.org", "v1alpha1", "ClusterTrainingRuntime", "Cluster"),
        open_crd("jobset.x-k8s.io", "v1alpha2", "JobSet"),
    ]


def _owned_by(owner: Object) -> list[Object]:
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [identity | {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}]


def launch_as_jobset(
    kube: Kube, trainjob: Object, pods: int, attempt: int = 0, container: Object | None = None
) -> Object:
    """The TrainJob's JobSet, and the Job that its controller would make for one attempt."""
    name = trainjob["metadata"]["name"]
    owned = {"ownerReferences": _owned_by(trainjob)}
    jobset = kube.find("JobSet", name) or kube.create(resource("JobSet", name, owned, spec={}))
    return launch_job_of(kube, jobset, pods, attempt, container)


def launch_job_of(
    kube: Kube, jobset: Object, pods: int, attempt: int = 0, container: Object | None = None
) -> Object:
    name = jobset["metadata"]["name"]
    marks = {
        "jobset-name": name,
        "jobset-uid": jobset["metadata"]["uid"],
        "replicatedjob-name": "node",
        "replicatedjob-replicas": "1",
        "job-index": "0",
        "restart-attempt": str(attempt),
    }
    labels = {JOBSET + key: value for key, value in marks.items()}
    metadata = {"labels": labels, "annotations": labels}
    node = {"name": "node", "image": IMAGE} | (container or {})
    pod = {"containers": [node], "restartPolicy": "Never"}
    spec = {
        "completionMode": "Indexed",
        "completions": pods,
        "parallelism": pods,
        "backoffLimit": 0,
        "template": {
            "metadata": metadata,
            "spec": pod | {"subdomain": name, "serviceAccountName": "default"},
        },
    }
    owned = {"ownerReferences": _owned_by(jobset)}
    return kube.create(resource("Job", f"{name}-node-0", metadata | owned, spec=spec))
