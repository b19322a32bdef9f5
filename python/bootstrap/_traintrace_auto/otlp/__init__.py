"""An OTLP span exporter, http/protobuf and gRPC, for images that have only the standard library.

    Span ─▶ encoding ─▶ outbox ─▶ http or grpc ─▶ the collector
                          ▲            │
                          └─ answers ◀─┘

The wheel uses the same outbox and answers, with the SDK's encoding and transports of its own.
"""

from __future__ import annotations

import encodings.idna  # noqa: F401  (else loaded on the export thread, where a fork could wedge it)
import functools
import os
from typing import Callable, Mapping

from ..spans import Span
from .encoding import encode_request, encode_span
from .outbox import Outbox
from .settings import Target, resource

MAX_QUEUED_SPANS = 512


class Exporter:
    """The `Sink` of a process that has no OpenTelemetry."""

    def __init__(self, environ: Mapping[str, str], warn: Callable[[str, str], object]) -> None:
        target = Target.of(environ)
        if target.grpc:
            from .grpc import call as send
        else:
            from .http import post as send
        self._tracestate = environ.get("TRACESTATE", "")
        self._outbox: Outbox[bytes] = Outbox(
            functools.partial(encode_request, resource(environ)),
            functools.partial(send, target),
            warn,
            MAX_QUEUED_SPANS,
        )

    def record(self, span: Span) -> str:
        span_id = os.urandom(8)  # not `random`, whose sequence belongs to the training
        self._outbox.add([encode_span(span, span_id, self._tracestate)])
        version, trace_id, _, flags = span.parent.strip().split("-")
        return f"{version}-{trace_id}-{span_id.hex()}-{flags}"

    @property
    def took_first(self) -> bool:
        return bool(self._outbox.took_first)

    def flush(self) -> None:
        self._outbox.send()

    def drain(self, timeout: float) -> None:
        self._outbox.drain(timeout)
