"""What every span of ours has in common: how it is opened, parented and failed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opentelemetry import propagate
from opentelemetry.context import Context, attach, detach
from opentelemetry.trace import Span, SpanContext, SpanKind, StatusCode, Tracer, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from traintrace._names import SpanAttributes
from traintrace._traintrace_auto.spans import Failure

W3C = TraceContextTextMapPropagator()


def parse(carrier: Mapping[str, str]) -> SpanContext:
    """The context in `traceparent` and `tracestate`; an invalid one if there is none."""
    return get_current_span(W3C.extract(carrier, Context())).get_span_context()


def fail(span: Span, failure: Failure, timestamp: int | None = None) -> None:
    span.set_attribute(SpanAttributes.ERROR_TYPE, failure.type)
    span.set_status(StatusCode.ERROR, failure.message)
    if failure.stacktrace:
        span.add_event("exception", failure.event(), timestamp)


@contextmanager
def current_span(
    tracer: Tracer,
    name: str,
    describe: Callable[[BaseException], Failure] = Failure.of,
    **options: Any,
) -> Iterator[Span]:
    """Like `start_as_current_span`, whose record of an exception would quote all of its causes."""
    with tracer.start_as_current_span(
        name, record_exception=False, set_status_on_exception=False, **options
    ) as span:
        try:
            yield span
        except Exception as error:
            if span.is_recording():
                fail(span, describe(error))
            raise


@contextmanager
def server_span(
    tracer: Tracer, name: str, headers: Iterable[tuple[str, Any]], attributes: Mapping[str, str]
) -> Iterator[Span]:
    """A span under the caller's context, and under nothing that this process has adopted."""
    # Another instrumentation may have opened the request's server span already.
    if getattr(get_current_span(), "kind", None) is SpanKind.SERVER:
        with current_span(tracer, name, attributes=attributes) as span:
            yield span
        return
    carrier: dict[str, Any] = {}
    for key, value in headers:
        if isinstance(value, str):
            carrier[key] = f"{carrier[key]},{value}" if key in carrier else value
    token = attach(propagate.extract(carrier, Context()))
    try:
        with current_span(tracer, name, kind=SpanKind.SERVER, attributes=attributes) as span:
            yield span
    finally:
        detach(token)
