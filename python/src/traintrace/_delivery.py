"""The SDK's spans on their way to an OTLP collector, through the same outbox as a bare pod's."""

import os
from collections.abc import Sequence

from opentelemetry import context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from traintrace import _transports
from traintrace._shared import process
from traintrace._traintrace_auto.otlp.answers import Answer
from traintrace._traintrace_auto.otlp.outbox import Outbox
from traintrace._traintrace_auto.settings import EXIT_TIMEOUT_SECONDS

MAX_QUEUED_SPANS = 2048  # as many as the SDK's own queue


class Delivery(SpanExporter):
    """A forked child gets an outbox of its own, with none of its parent's spans or connections."""

    def __init__(self) -> None:
        self._outboxes = {os.getpid(): _outbox()}

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if os.getpid() not in self._outboxes:
            self._outboxes[os.getpid()] = _outbox()
        outbox = self._outboxes[os.getpid()]
        outbox.add(spans)
        outbox.send()
        return SpanExportResult.SUCCESS

    def drain(self) -> None:
        if outbox := self._outboxes.get(os.getpid()):
            # The process may be that of an older operator's bootstrap, which has no such setting.
            outbox.drain(getattr(process, "exit_timeout", EXIT_TIMEOUT_SECONDS))

    def shutdown(self) -> None:
        self.drain()


def _outbox() -> Outbox[ReadableSpan]:
    transport = _transports.from_environment()

    def untraced(body: bytes) -> Answer:
        # An instrumented `requests` or `grpc` would make a span of each export.
        token = context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True))
        try:
            return transport(body)
        finally:
            context.detach(token)

    def encode(spans: list[ReadableSpan]) -> bytes:
        request: bytes = encode_spans(spans).SerializePartialToString()
        return request

    return Outbox(encode, untraced, process.warn, MAX_QUEUED_SPANS)
