"""The released Kubeflow SDK against a real API server that has our CRDs and no operator."""

import itertools
import sys
from pathlib import Path

import pytest

from harness.control_plane import ControlPlane
from harness.kube import Kube, load_all
from harness.tools import ROOT
from harness.workload import resource, runtime, trainjob
from support import LAUNCH, TRACE, TRACEPARENT, UNSAMPLED, tree

SDK = "kubeflow.sdk.trainer."
TRAIN, CREATE, POLL = SDK + "train", SDK + "create_trainjob", SDK + "poll_status"
CLIENT = """
import os, traintrace
from kubeflow.trainer import CustomTrainer, KubernetesBackendConfig, TrainerClient, options
from traintrace._kubeflow import cluster
cluster.READ_TIMEOUT_SECONDS = 100  # for a busy API server
config = KubernetesBackendConfig(config_file=os.environ["KUBECONFIG"], namespace=os.environ["NS"])
client = TrainerClient(config)

def work():
    print("private code")

def train(*more):
    trainer = CustomTrainer(func=work, env={"DATASET": "private value"})
    return client.train("torch", trainer=trainer, options=[options.Name("job"), *more])
"""
CONFIGURE = "import traintrace; traintrace.configure()\n"

_namespaces = (f"team-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        files = sorted((ROOT / "crds").glob("*.yaml"))
        Kube(plane.kubeconfig).install_crds([crd for f in files for crd in load_all(f.read_text())])
        yield plane


@pytest.fixture
def kube(plane):
    kube = Kube(plane.kubeconfig).new_namespace(next(_namespaces))
    kube.create(runtime())
    version = {"kubeflow_trainer_version": "any"}
    kube.create(resource("ConfigMap", "kubeflow-trainer-public", data=version))
    return kube


@pytest.fixture
def sdk(machine, plane, kube):
    env = {"NS": kube.namespace, "KUBEFLOW_SYSTEM_NAMESPACE": kube.namespace}
    return machine(preamble=CONFIGURE + CLIENT, KUBECONFIG=plane.kubeconfig, **env)


def annotations(kube):
    return kube.get("TrainJob", "job")["metadata"].get("annotations", {})


def finish(kube, outcome):
    condition = {"type": outcome, "status": "True", "reason": "Test", "message": "by the test"}
    conditions = [condition | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
    kube.patch("TrainJob", "job", {"status": {"conditions": conditions}}, "status")


def test_train_writes_its_context_and_logs_the_link(sdk, kube, collector):
    template = {"traceUrlTemplate": "https://jaeger.example/trace/{traceId}"}
    kube.create(resource("ConfigMap", "traintrace-public", data=template))
    program = sdk.run(
        """
        from opentelemetry import context, propagate
        caller = {"traceparent": os.environ["CALLER"], "tracestate": "a=1", "baggage": "b=2"}
        context.attach(propagate.extract(caller))
        theirs = {"owner": "vision", "opentelemetry.io/traceparent": "stale"}
        train(options.Annotations(theirs))
        assert theirs == {"owner": "vision", "opentelemetry.io/traceparent": "stale"}
        """,
        CALLER=TRACEPARENT,
    )
    assert program.stderr == f"Trace of TrainJob job: https://jaeger.example/trace/{TRACE}\n"
    assert tree(collector) == [(TRAIN, [CREATE, SDK + "get_runtime"])]
    create = collector.one(CREATE)
    assert annotations(kube) == {
        "owner": "vision",
        "opentelemetry.io/traceparent": f"00-{TRACE}-{create.span_id}-01",
        "opentelemetry.io/tracestate": "a=1",
        "opentelemetry.io/baggage": "b=2",
    }
    assert [name for name, _ in collector.events(create)] == ["trainjob_submitted"]
    uid = kube.get("TrainJob", "job")["metadata"]["uid"]
    assert collector.one(TRAIN)["kubeflow.trainjob.uid"] == uid
    assert not any(b"private" in span.encoded for span in collector.spans())


def test_a_long_wait_is_one_span_that_keeps_every_change(sdk, kube, collector):
    program = sdk.start(
        """
        polls = []
        def on_poll(job):
            polls.append(client.list_runtimes() if not polls else None)
            if len(polls) == 70:
                print("polled")
                input()
        client.wait_for_job_status(train(), {"Complete"}, 600, 0.001, [on_poll])
        """,
        TRAINTRACE_TRACE_URL_TEMPLATE="ui/{traceId}",
    )
    program.wait_for("polled")
    finish(kube, "Complete")
    program.process.stdin.write(b"\n")
    program.finish()

    assert tree(collector, "") == [(TRAIN, [CREATE, SDK + "get_runtime", POLL])]
    poll = collector.one(POLL)
    assert program.stderr == f"Trace of TrainJob job: ui/{poll.trace_id}\n"
    assert (poll["poll.timeout"], poll["poll.interval"], poll.failed) == (600, 0.001, False)
    events = [(name, *values.values()) for name, values in collector.events(poll)]
    assert events == [
        *(("status_check", number, "Created") for number in (*range(1, 33), 64)),
        ("status_check", 71, "Complete"),
        ("job_reached_expected_status", 71, "Complete"),
    ]


def test_another_process_waits_in_the_jobs_trace_and_records_the_failure(sdk, kube, collector):
    sdk.preamble = CLIENT + CONFIGURE
    submitted = sdk.run("train()")
    assert submitted.stderr == f"Trace of TrainJob job: {collector.one(TRAIN).trace_id}\n"
    finish(kube, "Failed")
    sdk.run(
        """
        with traintrace.get_tracer().start_as_current_span("pipeline"):
            client.wait_for_job_status("job")
        """,
        code=1,
    )
    poll, pipeline = collector.one(POLL), collector.one("pipeline")
    assert poll.parent_id == collector.one(CREATE).span_id
    assert poll.links == [(pipeline.trace_id, pipeline.span_id)]
    assert (poll.failed, poll.message) == (True, "TrainJob job is Failed")
    assert [name for name, _ in collector.events(poll)] == ["status_check", "exception"]


def test_a_wait_joins_a_trace_that_the_operator_began(sdk, kube, collector):
    kube.create(trainjob("job"))
    record = {"traintrace": {"origin": {"traceparent": TRACEPARENT, "root": True}}}
    kube.patch("TrainJob", "job", {"status": record}, "status")
    sdk.run("client.wait_for_job_status('job', timeout=0.02, polling_interval=0.01)", code=1)
    poll = collector.one(POLL)
    assert (poll.parent_id, poll["error.type"]) == (LAUNCH, "TimeoutError")


def test_each_other_call_is_one_span_and_errors_quote_nothing(sdk, kube, collector):
    kube.create(trainjob("job"))
    sdk.run(
        """
        client.list_runtimes(), client.get_runtime("torch"), client.list_jobs()
        client.get_job(name="job"), client.get_job_events("job"), list(client.get_job_logs("job"))
        for refused in (train, lambda: client.train("torch", options=[lambda *_: int("private")])):
            try:
                refused()
            except (RuntimeError, ValueError):
                pass
        client.delete_job("job")
        """
    )
    calls = "delete_job get_job get_job_events get_job_logs get_runtime list_jobs list_runtimes"
    roots = [span.name for span in collector.spans() if not span.parent_id]
    assert sorted(roots) == [*(SDK + call for call in calls.split()), TRAIN, TRAIN]
    assert len(collector.spans()) == len(roots) + 2
    assert [(span["error.type"], span.message) for span in collector.spans(TRAIN)] == [
        ("RuntimeError", f"Failed to create TrainJob: {kube.namespace}/job (HTTP 409)"),
        ("ValueError", ""),
    ]
    assert not any(b"private" in span.encoded for span in collector.spans())


def test_an_unsampled_caller_stays_unsampled(sdk, kube, collector):
    assert sdk.run("train()", TRACEPARENT=UNSAMPLED).stderr == ""
    _, trace, _, flags = annotations(kube)["opentelemetry.io/traceparent"].split("-")
    assert (trace, flags, collector.requests) == (TRACE, "00", [])


def test_disabled_nothing_is_patched_or_written(sdk, kube, collector):
    source = "train(); assert not hasattr(TrainerClient.train, '__wrapped__')"
    assert sdk.run(source, KUBEFLOW_TRACING_DISABLED=1).stderr == ""
    assert (annotations(kube), collector.requests) == ({}, [])


def test_an_unknown_version_costs_one_warning(sdk, kube):
    sdk.write("kubeflow-9.0.dist-info/METADATA", "Name: kubeflow\nVersion: 9.0.0\n")
    [warning] = sdk.run("train()").stderr.splitlines()
    assert "version 9.0.0 is not among those we know" in warning
    assert annotations(kube) == {}


def test_instrumentors_with_a_provider_of_their_own_and_undone(sdk, kube):
    sdk.preamble = CLIENT
    program = sdk.run(
        """
        from opentelemetry.sdk.trace import TracerProvider, export
        from traintrace.instrumentors import KubeflowInstrumentor
        provider, original = TracerProvider(), TrainerClient.train
        names = export.ConsoleSpanExporter(formatter=lambda span: span.name)
        provider.add_span_processor(export.SimpleSpanProcessor(names))
        KubeflowInstrumentor().instrument(tracer_provider=provider)
        client.list_jobs()
        KubeflowInstrumentor().uninstrument()
        assert TrainerClient.train is original
        train()
        """
    )
    assert (program.stdout, annotations(kube)) == (SDK + "list_jobs", {})


def test_opentelemetry_instrument_finds_us(sdk, collector):
    launcher = Path(sys.executable).with_name("opentelemetry-instrument")
    script = sdk.write("submit.py", CLIENT + "train()")
    sdk.spawn(
        launcher,
        sys.executable,
        script,
        TRACEPARENT=TRACEPARENT,
        OTEL_METRICS_EXPORTER="none",
        OTEL_LOGS_EXPORTER="none",
    ).finish()
    assert tree(collector) == [(TRAIN, [CREATE, SDK + "get_runtime"])]
