"""Joins the trace that the environment names, through OpenTelemetry."""

import contextvars
import os

from opentelemetry import context, metrics, trace
from opentelemetry.baggage.propagation import W3CBaggagePropagator

from traintrace._shared import process
from traintrace._spans import W3C, fail, parse
from traintrace._traintrace_auto.spans import Span


def join(at_once: bool, provider: trace.TracerProvider | None = None) -> None:
    """Adopts TRACEPARENT, gives this rank its span, and flushes when the process ends."""
    provider = provider or trace.get_tracer_provider()
    in_job = parse(_carrier()).is_valid
    if os.environ.get("TRACEPARENT") and not in_job:
        process.warn("traceparent", "TRACEPARENT is not a W3C trace context; ignoring it")
    if _adopt not in process.on_join:
        process.on_join.append(_adopt)
        process.flushes += [lambda: _flush(provider), lambda: _flush(metrics.get_meter_provider())]
    _adopt()
    process.enlist(lambda: OpenTelemetrySink(provider), at_once=at_once and in_job)
    process.watch()


def _carrier() -> dict[str, str]:
    names = ("TRACEPARENT", "TRACESTATE", "BAGGAGE")
    return {name.lower(): os.environ[name] for name in names if os.environ.get(name)}


def _adopt() -> None:
    """Makes the environment's context the one that holds where none has been attached.

    An attached context reaches no other thread. The default is one object that every thread and
    task falls back on, those already running too, so that is the one to change.
    """
    carrier = _carrier()
    adopted = W3CBaggagePropagator().extract(carrier, W3C.extract(carrier, context.Context()))
    dict.update(contextvars.Context().run(context.get_current), adopted)


def _flush(provider: object) -> None:
    if force_flush := getattr(provider, "force_flush", None):
        force_flush()


class OpenTelemetrySink:
    def __init__(self, provider: trace.TracerProvider) -> None:
        self._provider = provider
        self._tracer = provider.get_tracer("traintrace.rank")
        self._unflushed = False

    def record(self, span: Span) -> str:
        parent = parse({**_carrier(), "traceparent": span.parent})
        under = trace.set_span_in_context(trace.NonRecordingSpan(parent))
        recorded = self._tracer.start_span(
            span.name,
            context=under if parent.is_valid else None,
            attributes=span.attributes,
            start_time=span.start_ns,
        )
        if span.failure:
            fail(recorded, span.failure, span.end_ns)
        recorded.end(span.end_ns)
        self._unflushed = True
        carrier: dict[str, str] = {}
        W3C.inject(carrier, trace.set_span_in_context(recorded))
        return carrier.get("traceparent", span.parent)

    def flush(self) -> None:
        if self._unflushed:
            self._unflushed = False
            _flush(self._provider)
