"""Spans as an export request. The numbers are those of opentelemetry/proto/{trace,common}/v1."""

from __future__ import annotations

from ..spans import Attributes, Span
from .protobuf import field, fixed64


def key_values(number: int, attributes: Attributes) -> bytes:
    def any_value(value: str | float) -> bytes:
        if isinstance(value, str):
            return field(1, value)
        return field(3, value) if isinstance(value, int) else fixed64(4, value)

    return b"".join(
        field(number, field(1, key) + field(2, any_value(value)))
        for key, value in attributes.items()
    )


def encode_span(span: Span, span_id: bytes, tracestate: str) -> bytes:
    _, trace_id, parent_id, _ = span.parent.split("-")
    internal, error = 1, 2
    encoded = (
        field(1, bytes.fromhex(trace_id))
        + field(2, span_id)
        + field(3, tracestate)
        + field(4, bytes.fromhex(parent_id))
        + field(5, span.name)
        + field(6, internal)
        + fixed64(7, span.start_ns)
        + fixed64(8, span.end_ns)
        + key_values(9, span.attributes)
    )
    if span.failure:
        encoded += key_values(9, {"error.type": span.failure.type})
        encoded += field(15, field(2, span.failure.message) + field(3, error))
        if span.failure.stacktrace:
            details = key_values(3, span.failure.event())
            encoded += field(11, fixed64(1, span.end_ns) + field(2, "exception") + details)
    return encoded


def encode_request(attributes: Attributes, spans: list[bytes]) -> bytes:
    scope_spans = field(1, field(1, "traintrace")) + b"".join(field(2, span) for span in spans)
    return field(1, field(1, key_values(1, attributes)) + field(2, scope_spans))
