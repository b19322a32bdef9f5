"""Builders for runtimes and TrainJobs, and readers for what they turn into."""

import re
import secrets
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from harness.kube import API_VERSIONS, Object

IMAGE = "registry.invalid/trainer:1"
JOBSET = "jobset.sigs.k8s.io/"
ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"


@dataclass(frozen=True)
class Caller:
    """The span that submits a job."""

    trace_id: str = field(default_factory=lambda: secrets.token_hex(16))
    span_id: str = field(default_factory=lambda: secrets.token_hex(8))
    flags: str = "01"

    @classmethod
    def parse(cls, traceparent: str) -> "Caller":
        return cls(*traceparent.split("-")[1:])

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-{self.flags}"


def resource(kind: str, name: str, metadata: Object | None = None, **body: Any) -> Object:
    metadata = {"name": name} | (metadata or {})
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata} | body


def replicated_job(
    name: str = "node",
    step: str | None = "trainer",
    container: Object | None = None,
    pod: Object | None = None,
    job: Object | None = None,
    **fields: Any,
) -> Object:
    """`container`, `pod` and `job` add to the specs of those; `step` is the ancestor label."""
    main = {"name": step if step and step != "trainer" else "node", "image": IMAGE}
    pod_spec = {"containers": [main | (container or {})]} | (pod or {})
    template = {"spec": {"template": {"spec": pod_spec}} | (job or {})}
    labels = {"metadata": {"labels": {ANCESTOR: step}}} if step else {}
    return {"name": name, "template": template | labels} | fields


def fragile_job(name: str = "node", step: str | None = "trainer", **fields: Any) -> Object:
    """A replicated job that fails with its first failed pod, and keeps that pod."""
    pod = {"restartPolicy": "Never"} | fields.pop("pod", {})
    return replicated_job(name, step, pod=pod, job={"backoffLimit": 0}, **fields)


def runtime(
    *jobs: Object,
    name: str = "torch",
    kind: str = "TrainingRuntime",
    policy: Object | None = None,
    gang: Object | None = None,
    **jobset: Any,
) -> Object:
    """By default one trainer under the torch policy; `policy={}` gives a plain runtime."""
    spec: Object = {
        "mlPolicy": {"numNodes": 1} | ({"torch": {}} if policy is None else policy),
        "template": {"spec": {"replicatedJobs": list(jobs) or [replicated_job()]} | jobset},
    }
    if gang:
        spec["podGroupPolicy"] = gang
    return resource(kind, name, {"labels": {"trainer.kubeflow.org/framework": "torch"}}, spec=spec)


def trainjob(
    name: str = "train",
    runtime: str = "torch",
    kind: str = "TrainingRuntime",
    nodes: int | None = None,
    caller: Caller | None = None,
    annotations: dict[str, str] | None = None,
    labels: dict[str, str] | None = None,
    **spec: Any,
) -> Object:
    if nodes is not None:
        spec["trainer"] = spec.get("trainer", {}) | {"numNodes": nodes}
    context = {"opentelemetry.io/traceparent": caller.traceparent} if caller else {}
    metadata = {"annotations": context | (annotations or {}), "labels": labels or {}}
    reference = {"runtimeRef": {"name": runtime, "kind": kind}}
    return resource("TrainJob", name, metadata, spec=reference | spec)


def pod_patch(
    manager: str = "example.com/test", job: str = "node", metadata: Object | None = None, **pod: Any
) -> Object:
    """One entry of `runtimePatches`, for the pods of one replicated job."""
    template = {"spec": pod} | ({"metadata": metadata} if metadata else {})
    jobs = [{"name": job, "template": {"spec": {"template": template}}}]
    return {
        "manager": manager,
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}},
    }


def variables(**values: str) -> list[Object]:
    return [{"name": name, "value": value} for name, value in values.items()]


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def pod_spec(obj: Object) -> Object:
    """Of a pod or a Job."""
    spec: Object = obj["spec"]["template"]["spec"] if "template" in obj["spec"] else obj["spec"]
    return spec


def container(obj: Object, name: str = "node") -> Object:
    spec = pod_spec(obj)
    containers: list[Object] = spec["containers"] + spec.get("initContainers", [])
    return {c["name"]: c for c in containers}[name]


def env(obj: Object, name: str = "node") -> dict[str, Any]:
    """A container's env as declared: literal values as text, others as their `valueFrom`."""
    entries = container(obj, name).get("env", [])
    declared = {e["name"]: e.get("valueFrom") or e.get("value", "") for e in entries}
    assert len(declared) == len(entries), f"a name appears twice in {entries}"
    return declared


def expanded_env(obj: Object, name: str = "node", **outside: str) -> dict[str, str]:
    """As the kubelet would give it, over `outside` (envFrom). A field reads `<its path>`."""
    result = dict(outside)

    def expand(match: re.Match[str]) -> str:
        return result.get(match[1], match[0]) if match[1] else "$"

    for key, value in env(obj, name).items():
        if isinstance(value, str):
            result[key] = re.sub(r"\$\$|\$\(([^)]+)\)", expand, value)
        else:
            (source,) = value.values()
            result[key] = f"<{source.get('fieldPath') or source.get('key')}>"
    return result


def resource_attributes(obj: Object, name: str = "node", **outside: str) -> dict[str, str]:
    """As an SDK in the container would read them: decoded, the last duplicate winning."""
    text = expanded_env(obj, name, **outside)["OTEL_RESOURCE_ATTRIBUTES"]
    pairs = (pair.split("=") for pair in text.split(",") if "=" in pair)
    return {key: unquote(value) for key, value in pairs}


def record(job: Object) -> Object:
    """What the operator keeps in a TrainJob's status."""
    kept: Object = job.get("status", {}).get("traintrace", {})
    return kept
