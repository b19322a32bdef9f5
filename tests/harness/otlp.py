"""A real OTLP receiver on loopback, for gRPC or http/protobuf, that can be made to misbehave."""

import gzip
import socket
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

import grpc
from google.rpc import error_details_pb2, status_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as services

from harness.process import free_port
from harness.spans import Span, decode
from harness.wait import until

_GRPC_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    404: grpc.StatusCode.UNIMPLEMENTED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    500: grpc.StatusCode.INTERNAL,
}


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path
    client_ca: Path | None = None
    """If given, clients must present a certificate that it signed."""


def _nothing(span: Span) -> bool:
    return False


class Collector:
    """Switches: `stop()` and `start()`; `stall()` and `release()`; and the attributes below."""

    def __init__(
        self,
        protocol: str = "http/protobuf",
        tls: Tls | None = None,
        required_headers: dict[str, str] | None = None,
    ) -> None:
        self.protocol, self.tls = protocol, tls
        self.required_headers = required_headers or {}
        self.refuse: int | None = None
        """An HTTP status to answer with; over gRPC, its nearest code."""
        self.refuse_if: Callable[[list[Span]], int | None] = lambda spans: None
        """The same, by what a request holds."""
        self.reject: Callable[[Span], bool] = _nothing
        """Which spans to leave out of an accepted request, as a partial success."""
        self.retry_after: int | None = None
        """The seconds that a refusal asks for, in `Retry-After` or `RetryInfo`."""
        self.message = "refused"
        self.path = "/v1/traces"
        self.refused: list[list[Span]] = []
        """What each refusal or partial success turned away."""
        self.arrivals: list[float] = []
        """When each request came."""
        self.requests: list[dict[str, str]] = []
        """The headers of every request, accepted or not."""
        self.received: list[Span] = []
        """Every accepted span in order of arrival, copies included."""
        self.port = free_port()
        self._lock = threading.Lock()
        self._flowing = threading.Event()
        self._server: Any = None

    def __enter__(self) -> Self:
        self.release()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
        self.stop()

    @property
    def endpoint(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def env(self) -> dict[str, str]:
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.endpoint,
            "OTEL_EXPORTER_OTLP_PROTOCOL": self.protocol,
        }

    def start(self) -> None:
        """Listens, on the same port as last time."""
        self._server = (_GrpcServer if self.protocol == "grpc" else _HttpServer)(self)

    def stop(self) -> None:
        if self._server:
            self._server.close()
        self._server = None

    def stall(self) -> None:
        """Takes requests and does not answer them, until released."""
        self._flowing.clear()

    def release(self) -> None:
        self._flowing.set()

    def accept(self, request: messages.ExportTraceServiceRequest, headers: dict[str, str]) -> int:
        self.arrivals.append(time.monotonic())
        self.requests.append(headers)
        self._flowing.wait()
        if any(headers.get(key.lower()) != value for key, value in self.required_headers.items()):
            return 401
        with self._lock:
            spans = list(decode(request, len(self.received) + 1))
            status = self.refuse or self.refuse_if(spans) or 200
            if refused := [span for span in spans if status != 200 or self.reject(span)]:
                self.refused.append(refused)
            if status == 200:
                self.received.extend([span for span in spans if not self.reject(span)])
        return status

    def response(
        self, request: messages.ExportTraceServiceRequest
    ) -> messages.ExportTraceServiceResponse:
        """The answer to an accepted request."""
        response = messages.ExportTraceServiceResponse()
        if self.reject is not _nothing and (rejected := sum(map(self.reject, decode(request, 0)))):
            response.partial_success.rejected_spans = rejected
            response.partial_success.error_message = self.message
        return response

    def spans(self, name: str | None = None, trace: str | None = None, **having: Any) -> list[Span]:
        """Distinct spans. `having` matches `kubeflow.trainjob.*`; `job` stands for its `name`."""
        wanted = {f"kubeflow.trainjob.{'name' if k == 'job' else k}": v for k, v in having.items()}
        found = {
            span.span_id: span
            for span in list(self.received)
            if name in (None, span.name)
            and trace in (None, span.trace_id)
            and wanted.items() <= span.attributes.items()
        }
        return list(found.values())

    def wait(self, name: str, count: int = 1, timeout: float = 60, **filters: Any) -> list[Span]:
        """The spans of that name, once there are at least `count`."""

        def probe() -> list[Span]:
            found = self.spans(name, **filters)
            assert len(found) >= count, [span.name for span in self.spans(**filters)][:60]
            return found

        return until(probe, f"{count} span(s) {name} {filters or ''}", timeout)

    def one(self, name: str, **filters: Any) -> Span:
        found = self.wait(name, **filters)
        assert len(found) == 1, found
        return found[0]


class _GrpcServer(services.TraceServiceServicer):
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._server = grpc.server(ThreadPoolExecutor(8), options=[("grpc.so_reuseport", 0)])
        services.add_TraceServiceServicer_to_server(self, self._server)  # type: ignore[no-untyped-call]
        address = f"127.0.0.1:{collector.port}"
        if tls := collector.tls:
            credentials = grpc.ssl_server_credentials(
                [(tls.key.read_bytes(), tls.certificate.read_bytes())],
                root_certificates=tls.client_ca.read_bytes() if tls.client_ca else None,
                require_client_auth=tls.client_ca is not None,
            )
            self._server.add_secure_port(address, credentials)
        else:
            self._server.add_insecure_port(address)
        self._server.start()

    def Export(self, request: Any, context: Any) -> Any:
        status = self._collector.accept(request, dict(context.invocation_metadata()))
        if status != 200:
            code = _GRPC_CODES.get(status, grpc.StatusCode.UNAVAILABLE)
            if self._collector.retry_after is not None:
                retry = error_details_pb2.RetryInfo()
                retry.retry_delay.seconds = self._collector.retry_after
                rich = status_pb2.Status(code=code.value[0], message=self._collector.message)
                rich.details.add().Pack(retry)
                context.set_trailing_metadata(
                    [("grpc-status-details-bin", rich.SerializeToString())]
                )
            context.abort(code, self._collector.message)
        return self._collector.response(request)

    def close(self) -> None:
        self._server.stop(grace=None).wait()


class _HttpServer(ThreadingHTTPServer):
    def __init__(self, collector: Collector) -> None:
        super().__init__(("127.0.0.1", collector.port), _HttpHandler)
        self.collector = collector
        self.connections: set[socket.socket] = set()
        if tls := collector.tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.certificate, tls.key)
            if tls.client_ca:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(tls.client_ca)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        # Failed handshakes and clients that hang up are what some tests are about.
        with suppress(OSError):
            super().finish_request(request, client_address)
        self.connections.discard(request)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _HttpHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _HttpServer

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        collector, status = self.server.collector, 404
        request = messages.ExportTraceServiceRequest.FromString(body)
        if self.path == collector.path:
            headers = {key.lower(): value for key, value in self.headers.items()}
            status = collector.accept(request, headers)
        refusal = status_pb2.Status(message=collector.message)
        reply = (collector.response(request) if status == 200 else refusal).SerializeToString()
        self.send_response(status)
        if status != 200 and collector.retry_after is not None:
            self.send_header("Retry-After", str(collector.retry_after))
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: Any) -> None:
        pass
