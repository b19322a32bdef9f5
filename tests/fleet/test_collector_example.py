"""examples/collector, run by Jaeger's build of the OpenTelemetry Collector."""

import os
import secrets
import socket

import pytest
import requests
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from fleet.credentials import Credentials
from harness.jaeger_build import jaeger_binary
from harness.process import Daemon, free_port
from harness.spans import orphans
from harness.tools import ROOT
from harness.workload import Caller, resource_attributes, trainjob

EXAMPLE = ROOT / "examples/collector"


@pytest.fixture
def credentials(tmp_path):
    credentials = Credentials(tmp_path, "token")
    credentials.server.cert.rename(tmp_path / "tls.crt")
    credentials.server.key.rename(tmp_path / "tls.key")
    return credentials


@pytest.fixture
def gateway(credentials, collector, tmp_path):
    """Its endpoints by protocol. It forwards to `collector`, and samples none of "the rest"."""
    grpc, http = free_port(), free_port()
    env = {
        "TLS_DIR": str(tmp_path),
        "BACKEND": collector.endpoint,
        "GRPC_ADDRESS": f"127.0.0.1:{grpc}",
        "HTTP_ADDRESS": f"127.0.0.1:{http}",
        "DECISION_WAIT": "1s",
        "KEEP_PERCENT": "0",
    }
    flags = [f"--config={EXAMPLE / 'collector.yaml'}", "--set=service.telemetry.metrics.level=none"]
    # Its queue has several senders, which would lose the order in which the spans came.
    flags.append("--set=exporters.otlphttp.sending_queue.enabled=false")
    daemon = Daemon([jaeger_binary(), *flags], tmp_path / "gateway.log", env=os.environ | env)
    try:
        daemon.until(lambda: listens(grpc) and listens(http), "the collector to listen")
        yield {"grpc": f"https://127.0.0.1:{grpc}", "http/protobuf": f"https://127.0.0.1:{http}"}
    finally:
        daemon.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def export(name, trace_id, resource=(), failed=False):
    request = ExportTraceServiceRequest()
    batch = request.resource_spans.add()
    for key, value in dict(resource).items():
        batch.resource.attributes.add(key=key).value.string_value = value
    ids = {"trace_id": bytes.fromhex(trace_id), "span_id": secrets.token_bytes(8)}
    batch.scope_spans.add().spans.add(name=name, **ids).status.code = 2 if failed else 0
    return request.SerializeToString()


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_job_is_kept_whole_although_the_sampler_has_dropped_its_trace(
    protocol, gateway, credentials, collector, install, release, kube, kubelet
):
    def send(*span, **options):
        url, ca = f"{gateway['http/protobuf']}/v1/traces", str(credentials.authority.cert)
        headers = {"Content-Type": "application/x-protobuf"}
        requests.post(url, export(*span, **options), headers=headers, verify=ca).raise_for_status()

    # Traces are decided in order of arrival, so the second one shows that the first was dropped.
    caller = Caller()
    send("notebook cell", caller.trace_id)
    send("failed request", secrets.token_hex(16), failed=True)
    collector.wait("failed request")
    assert collector.spans("notebook cell") == []

    values = yaml.safe_load((EXAMPLE / "values.yaml").read_text())
    values["exporter"] |= {"endpoint": gateway[protocol], "protocol": protocol}
    credentials.store(release.home, values["exporter"])
    install(**values).replica()
    kube.create(trainjob(caller=caller))
    (pod,) = kubelet.complete("train", 1)
    send("epoch", caller.trace_id, resource_attributes(pod))

    collector.wait("trainjob", trace=caller.trace_id)
    collector.wait("epoch", trace=caller.trace_id)
    assert orphans(collector.received, caller.span_id) == []
