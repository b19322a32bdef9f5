"""`configure()` and `get_tracer()`, with all, part or none of OpenTelemetry."""

import json
import random
import sys
from pathlib import Path

import pytest
from opentelemetry.trace import Span, Tracer

import traintrace
from support import TRACEPARENT, tree

SPAN = "import traintrace; traintrace.configure(); traintrace.get_tracer().start_span('work').end()"


def without(*modules):
    return f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"


def test_the_no_op_has_the_whole_interface(monkeypatch):
    monkeypatch.setenv("KUBEFLOW_TRACING_DISABLED", "1")
    tracer = traintrace.get_tracer()
    assert tracer is traintrace.get_tracer("another")
    with tracer.start_as_current_span("a", attributes={}) as span:
        assert span is tracer.start_span("b")
        assert span.is_recording() is False and span.get_span_context() is None
    for interface, no_op in ((Span, span), (Tracer, tracer)):
        methods = [name for name in dir(interface) if not name.startswith("_")]
        assert [name for name in methods if not callable(getattr(no_op, name, None))] == []
    assert tracer.start_as_current_span("decorated")(abs)(-1) == 1
    with pytest.raises(KeyError), tracer.start_as_current_span("swallows nothing"):
        raise KeyError


def test_without_opentelemetry_everything_still_runs(machine, collector):
    site = machine()
    (site.directory / "traintrace").symlink_to(Path(traintrace.__file__).parent)
    script = site.write(
        "train.py",
        f"""
        {SPAN}
        assert not traintrace.is_enabled()
        with traintrace.epoch(0), traintrace.checkpoint(), traintrace.step():
            print(list(traintrace.steps("ab")))
        """,
    )
    program = site.spawn(sys.executable, "-S", script, TRACEPARENT=TRACEPARENT).finish()
    assert (program.stdout, program.stderr) == ("['a', 'b']\n", "")
    assert collector.requests == []


def test_console(laptop, collector):
    program = laptop.run(SPAN.replace("configure()", "configure('console', service_name='lab')"))
    span = json.loads(program.stdout)
    assert (span["name"], span["resource"]["attributes"]["service.name"]) == ("work", "lab")
    assert collector.requests == []


def test_jaeger_is_not_an_exporter():
    with pytest.raises(ValueError, match="Jaeger takes OTLP on 4317"):
        traintrace.configure("jaeger")


def test_spans_leave_a_seeded_sequence_alone(laptop, collector):
    source = f"import random; random.seed(0); {SPAN}; print(random.random())"
    assert [float(laptop.run(source).stdout) for _ in range(2)] == [random.Random(0).random()] * 2
    assert len(collector.spans("work")) == 2


def test_a_second_call_changes_nothing(configured, collector):
    configured.run(SPAN)
    assert [span.name for span in collector.received].count("work") == 1
    assert tree(collector) == [("rank 3", ["rank.run", "work"])]


def test_the_applications_provider_is_used_and_flushed_on_sigterm(configured, collector):
    configured.preamble = ""
    program = configured.run(
        f"""
        import signal
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export
        theirs = TracerProvider()
        names = export.ConsoleSpanExporter(formatter=lambda span: span.name + ",")
        theirs.add_span_processor(export.BatchSpanProcessor(names, schedule_delay_millis=1e7))
        trace.set_tracer_provider(theirs)
        {SPAN}
        signal.raise_signal(15)
        """,
        code=-15,
    )
    assert (program.stdout, program.stderr) == ("rank 3,work,rank.run,", "")
    assert collector.requests == []


def test_with_the_api_alone_the_context_is_still_adopted(laptop):
    laptop.preamble = without("opentelemetry.sdk", "opentelemetry.instrumentation")
    source = f"{SPAN}; from opentelemetry import propagate as p; c = {{}}; p.inject(c); print(c)"
    program = laptop.run(source, TRACEPARENT=TRACEPARENT)
    assert eval(program.stdout) == {"traceparent": TRACEPARENT}
    [warning] = program.warnings
    assert "install traintrace[telemetry]" in warning


@pytest.mark.parametrize(
    "env",
    [
        {"OTEL_TRACES_EXPORTER": "jaeger"},
        {"OTEL_EXPORTER_OTLP_PROTOCOL": "pigeon"},
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "ftp://127.0.0.1:1"},
        {"OTEL_PROPAGATORS": "absent"},
        {"OTEL_BSP_MAX_QUEUE_SIZE": "-1"},
        {"OTEL_SPAN_EVENT_COUNT_LIMIT": "many"},
        {"TRACEPARENT": "garbage"},
    ],
    ids=str,
)
def test_bad_settings_cost_one_warning(laptop, env):
    program = laptop.run(f"{SPAN}; print('done')", **env)
    assert program.stdout == "done\n"
    assert len(program.stderr.splitlines()) == len(program.warnings) == 1


def test_libraries_are_not_imported_for_the_sake_of_tracing_them(laptop):
    laptop.run(f"{SPAN}; import sys; assert not {{'kubeflow', 'kserve'}} & set(sys.modules)")
