"""The demo's three jobs, which are the files in examples/, and how each is submitted."""

import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import inject
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from harness.kube import load_all
from harness.operator import clean_env
from harness.process import Daemon, SetupError
from harness.release import Release
from harness.tools import ROOT

EXAMPLES = ROOT / "examples"
SUBMITTED = re.compile(r"TrainJob (\S+) is submitted")


@dataclass(frozen=True)
class Job:
    label: str
    how: str
    ends: str
    submit: Callable[[Release, str], AbstractContextManager[str]]
    """Takes the release and its OTLP endpoint, and gives the TrainJob's name."""


@contextmanager
def _with_sdk(release: Release, otlp_endpoint: str) -> Iterator[str]:
    """The script lives as long as its job, as a notebook's cell does."""
    env = {
        "KUBECONFIG": str(release.kubeconfig),
        "KUBEFLOW_SYSTEM_NAMESPACE": release.namespace,
        "OTEL_EXPORTER_OTLP_ENDPOINT": otlp_endpoint,
        "OTEL_SERVICE_NAME": "notebook",
        "PYTHONPATH": str(ROOT / "python/src"),
    }
    argv = [sys.executable, str(EXAMPLES / "sdk_train.py")]
    with tempfile.TemporaryDirectory() as scratch:
        script = Daemon(argv, Path(scratch, "sdk_train.log"), env=clean_env(env))
        try:
            yield script.until(lambda: SUBMITTED.search(script.log.read_text()), "its job")[1]
            if script.process.wait() != 0:
                raise SetupError(f"examples/sdk_train.py failed:\n{script.log.read_text()}")
        finally:
            script.kill()


@contextmanager
def _with_kubectl(file: str, release: Release, otlp_endpoint: str) -> Iterator[str]:
    """Applies the manifest from inside a span of our own, as a CI pipeline would."""
    runtime, job = load_all((EXAMPLES / file).read_text())
    # The example names the stock image, and this cluster may have a smaller one.
    shipped = ("clustertrainingruntime/torch-distributed", "--output=jsonpath={..image}")
    job["spec"]["trainer"]["image"] = release.kubectl("get", *shipped)

    provider = TracerProvider(resource=Resource.create({"service.name": "demo"}))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{otlp_endpoint}/v1/traces")))
    with provider.get_tracer("demo").start_as_current_span("kubectl apply"):
        context: dict[str, str] = {}
        inject(context)
        annotations = job["metadata"].setdefault("annotations", {})
        annotations["opentelemetry.io/traceparent"] = context["traceparent"]
        release.kubectl("apply", "--filename=-", stdin=json.dumps(runtime) + json.dumps(job))
    yield job["metadata"]["name"]


def _applied(label: str, ends: str) -> Job:
    file = f"{label}.yaml"
    return Job(label, f"kubectl apply -f examples/{file}", ends, partial(_with_kubectl, file))


ALL = {
    job.label: job
    for job in (
        Job("healthy", "python examples/sdk_train.py", "Complete", _with_sdk),
        _applied("crash", "Failed"),
        _applied("hang", "Complete"),
    )
}


def choose(asked: str) -> list[Job]:
    labels = dict.fromkeys(asked.replace(",", " ").split() or ALL)
    if unknown := labels.keys() - ALL.keys():
        raise SetupError(f"JOBS={min(unknown)} is not one of {', '.join(ALL)}")
    return [ALL[label] for label in labels]
