"""Steps that most tests take with a TrainJob."""

from typing import Any

from harness.kube import Kube, Object, condition
from harness.kubelet import is_live
from harness.wait import until
from harness.workload import JOBSET, record, runtime, trainjob


def submit(kube: Kube, job: Object | None = None, on: Object | None = None) -> Object:
    """Applies the runtime `on`, then creates the TrainJob."""
    kube.apply(on or runtime())
    return kube.create(job or trainjob())


def launch(
    kube: Kube, job: Object | None = None, on: Object | None = None, role: str = "node"
) -> Object:
    """Submits, and returns the first Job of that replicated job."""
    name = submit(kube, job, on)["metadata"]["name"]
    try:
        return kube.wait("Job", f"{name}-{role}-0")
    except AssertionError as error:
        raise AssertionError(f"not launched: {kube.get('TrainJob', name).get('status')}") from error


def reach(kube: Kube, state: str, name: str = "train") -> Object:
    """Waits for the state, and returns the operator's record."""
    return record(kube.wait("TrainJob", name, lambda job: record(job)["state"] == state))


def recorded(kube: Kube, key: str, name: str = "train") -> Any:
    """Waits for the operator's record to have something under that key, and returns it."""
    return record(kube.wait("TrainJob", name, lambda job: record(job)[key]))[key]


def annotate(kube: Kube, key: str, value: str, name: str = "train") -> None:
    kube.patch("TrainJob", name, {"metadata": {"annotations": {f"traintrace.dev/{key}": value}}})


def ended(kube: Kube, outcome: str, name: str = "train") -> Object:
    """Waits for the job to end, and returns its condition of that type."""
    job = kube.wait("TrainJob", name, lambda j: condition(j, "Complete") or condition(j, "Failed"))
    found = condition(job, outcome)
    assert found, job["status"]
    return found


def delivered(kube: Kube, name: str = "train") -> Object:
    """The TrainJob, once it is marked as having had all of its spans acknowledged."""
    return kube.wait("TrainJob", name, lambda job: record(job)["delivered"] is True)


def trace_id(kube: Kube, name: str = "train") -> str:
    return str(
        kube.wait("TrainJob", name, lambda job: job["status"]["traceId"])["status"]["traceId"]
    )


def counts(kube: Kube, role: str = "node", name: str = "train", **expected: int) -> None:
    """Waits for that entry of `jobsStatus` to hold these counts, and zero for the others."""
    zero = dict.fromkeys(("ready", "succeeded", "failed", "active", "suspended"), 0)
    entry = {"name": role, **zero, **expected}
    kube.wait("TrainJob", name, lambda job: entry in job["status"]["jobsStatus"])


def suspend(kube: Kube, name: str = "train") -> None:
    kube.patch("TrainJob", name, {"spec": {"suspend": True}})
    reach(kube, "Suspended", name)
    kube.wait(
        "TrainJob", name, lambda job: not any(c["active"] for c in job["status"]["jobsStatus"])
    )
    no_pod_runs(kube, name)


def resume(kube: Kube, name: str = "train") -> None:
    kube.patch("TrainJob", name, {"spec": {"suspend": False}})


def no_pod_runs(kube: Kube, name: str = "train") -> None:
    selector = f"{JOBSET}jobset-name={name}"
    until(lambda: not any(map(is_live, kube.items("Pod", selector))), f"{name}'s pods to stop")


def children(kube: Kube, name: str = "train") -> set[str]:
    """`Kind/name` of all that a TrainJob of that name owns."""
    return {
        f"{kind}/{obj['metadata']['name']}"
        for kind in ("Job", "Service", "ConfigMap", "Secret", "PersistentVolumeClaim")
        for obj in kube.items(kind)
        for owner in obj["metadata"].get("ownerReferences", [])
        if (owner["kind"], owner["name"]) == ("TrainJob", name)
    }


def warnings(kube: Kube, name: str = "train") -> list[tuple[str, int]]:
    """Each Warning Event's reason, and how often it was sent."""
    return [(e["reason"], e.get("count", 1)) for e in kube.events(name) if e["type"] == "Warning"]
