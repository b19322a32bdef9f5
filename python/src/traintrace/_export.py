"""Providers and exporters from the standard OTEL_* variables. Needs the OpenTelemetry SDK."""

import importlib
import logging
import os
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

from traintrace._shared import process
from traintrace._traintrace_auto.identity import identity

# The default of 128 would drop the oldest changes of status from a long wait.
MAX_EVENTS = 1024


class SystemIds(RandomIdGenerator):
    """The SDK draws on `random`: it would shift a seeded sequence, and give all ranks one ID."""

    def generate_span_id(self) -> int:
        return int.from_bytes(os.urandom(8), "big") or 1

    def generate_trace_id(self) -> int:
        return int.from_bytes(os.urandom(16), "big") or 1


def install_tracer_provider(exporters: list[str], service_name: str | None) -> None:
    limit = None if os.environ.get("OTEL_SPAN_EVENT_COUNT_LIMIT") else MAX_EVENTS
    # The SDK's own shutdown would wait half a minute for a dead collector.
    provider = TracerProvider(
        resource=_resource(service_name),
        span_limits=SpanLimits(max_events=limit),
        id_generator=SystemIds(),
        shutdown_on_exit=False,
    )
    # Its queue overflows during an outage, with a line for every span.
    logging.getLogger("opentelemetry.sdk._shared_internal").addFilter(_complain_once)
    for name in exporters:
        provider.add_span_processor(BatchSpanProcessor(_span_exporter(name, provider)))
    trace.set_tracer_provider(provider)


def install_meter_provider(exporters: list[str], service_name: str | None) -> None:
    # The placeholder's class is private, but it is the only one that the API package installs.
    if not type(metrics.get_meter_provider()).__name__.endswith("ProxyMeterProvider"):
        return
    readers = [
        PeriodicExportingMetricReader(
            ConsoleMetricExporter() if name == "console" else _otlp_metric_exporter()
        )
        for name in exporters
    ]
    provider = MeterProvider(readers, _resource(service_name), shutdown_on_exit=False)
    metrics.set_meter_provider(provider)


def _resource(service_name: str | None) -> Resource:
    resource = Resource.create(identity(os.environ))
    if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
        return resource.merge(Resource({SERVICE_NAME: service_name or "python"}))
    return resource


def _span_exporter(name: str, provider: TracerProvider) -> SpanExporter:
    if name == "console":
        return ConsoleSpanExporter()
    from traintrace._delivery import Delivery

    delivery = Delivery()
    process.flushes += [provider.force_flush, delivery.drain]
    return delivery


def _otlp_metric_exporter() -> Any:
    """The SDK's exporter for the chosen protocol, told to complain only once."""
    protocol = (
        os.environ.get("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL")
        or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
        or "http/protobuf"
    ).strip()
    if protocol not in ("grpc", "http/protobuf"):
        raise ValueError("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf")
    package = f"opentelemetry.exporter.otlp.proto.{protocol.partition('/')[0]}"
    for name in (f"{package}.metric_exporter", f"{package}.exporter"):
        logging.getLogger(name).addFilter(_complain_once)
    return importlib.import_module(f"{package}.metric_exporter").OTLPMetricExporter()


def _complain_once(record: logging.LogRecord) -> bool:
    if record.levelno < logging.WARNING:
        return True
    cause = f" {record.exc_info[1]}" if record.exc_info else ""
    process.warn("export", f"cannot export: {record.getMessage()}{cause}")
    return False
