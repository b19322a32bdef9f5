"""The demo's two training jobs. Each returns the ID of its trace."""

import json
import re
import sys
from typing import Any

import yaml
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import inject
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from harness.kube import condition
from harness.process import SetupError, run
from harness.release import Release
from harness.tools import ROOT, say
from harness.wait import until

EXAMPLES = ROOT / "examples"
PATIENCE_SECONDS = 1200  # A real cluster may first have to pull several gigabytes.


def with_kubectl(release: Release, otlp_endpoint: str) -> str:
    """Applies the manifest from inside a span of our own, as a CI pipeline would."""
    job = yaml.safe_load((EXAMPLES / "pytorch-ddp.yaml").read_text())
    name = job["metadata"]["name"]

    provider = TracerProvider(resource=Resource.create({"service.name": "demo"}))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{otlp_endpoint}/v1/traces")))
    with provider.get_tracer("demo").start_as_current_span("kubectl apply"):
        context: dict[str, str] = {}
        inject(context)
        job["metadata"]["annotations"] = {"opentelemetry.io/traceparent": context["traceparent"]}
        say(release.kubectl("apply", "--filename=-", stdin=json.dumps(job)).strip())

    _follow(release, name)
    rank_0 = f"jobset.sigs.k8s.io/jobset-name={name},batch.kubernetes.io/job-completion-index=0"
    say(release.kubectl("logs", f"--selector={rank_0}").strip())
    return context["traceparent"].split("-")[1]


def with_sdk(release: Release, otlp_endpoint: str) -> str:
    env = {
        "KUBECONFIG": str(release.kubeconfig),
        "KUBEFLOW_SYSTEM_NAMESPACE": release.namespace,
        "OTEL_EXPORTER_OTLP_ENDPOINT": otlp_endpoint,
        "OTEL_SERVICE_NAME": "notebook",
        "PYTHONPATH": str(ROOT / "python/src"),
    }
    output = run(sys.executable, EXAMPLES / "sdk_train.py", env=env)
    say(output.strip())
    (name,) = re.findall(r"TrainJob (\S+) is complete", output)
    trace_id: str = _get(release, name)["status"]["traceId"]
    return trace_id


def _follow(release: Release, name: str) -> None:
    """Reports each change of state until the job completes."""
    reported = set()

    def complete() -> object:
        job = _get(release, name)
        if failed := condition(job, "Failed"):
            raise SetupError(f"TrainJob {name} failed: {failed['message']}")
        record = job.get("status", {}).get("traintrace", {})
        news = ": ".join(filter(None, [record.get("state", "Pending"), record.get("message")]))
        if news not in reported:
            reported.add(news)
            say(news)
        return condition(job, "Complete")

    until(complete, f"TrainJob {name}", PATIENCE_SECONDS)


def _get(release: Release, name: str) -> dict[str, Any]:
    job: dict[str, Any] = json.loads(release.kubectl("get", "trainjob", name, "--output=json"))
    return job
