"""What a floor writes in a controller's place."""

import json
from dataclasses import dataclass, field

from harness.kube import Object
from harness.workload import IMAGE, JOBSET, resource, runtime

NODES = 2
RUNTIME = runtime(kind="ClusterTrainingRuntime")
NAME, UID = "stand-in-name", "stand-in-uid"


@dataclass(frozen=True)
class Script:
    """One job's writes as JSON text, in which NAME and UID stand for its TrainJob's."""

    launch: list[dict[str, str]]
    """Children by kind. Those of one step are created together."""
    ending: list[str]
    """Patches to the TrainJob's status, once its Job is complete."""
    queries: dict[str, str] = field(default_factory=dict)
    """By kind, with the question mark."""


def job_of(name: str) -> str:
    return f"{name}-node-0"


def bare_script() -> Script:
    """The least that would run: no framework env, no tracing, two labels, and no status."""
    owner = {"apiVersion": RUNTIME["apiVersion"], "kind": "TrainJob", "name": NAME, "uid": UID}
    labels = {JOBSET + "jobset-name": NAME, JOBSET + "replicatedjob-name": "node"}
    metadata = {"labels": labels, "ownerReferences": [owner | {"controller": True}]}
    pod = {
        "containers": [{"name": "node", "image": IMAGE}],
        "restartPolicy": "OnFailure",
        "subdomain": NAME,
    }
    job: Object = {"completionMode": "Indexed", "completions": NODES, "parallelism": NODES}
    job["template"] = {"metadata": {"labels": labels}, "spec": pod}
    service = {"clusterIP": "None", "selector": labels, "publishNotReadyAddresses": True}
    snapshot = {"runtime": json.dumps(RUNTIME)}
    children = [
        resource("ConfigMap", f"{NAME}-runtime-snapshot", metadata, data=snapshot),
        resource("Service", NAME, metadata, spec=service),
        resource("Job", job_of(NAME), metadata, spec=job),
    ]
    return Script([{child["kind"]: json.dumps(child)} for child in children], ending=[])
