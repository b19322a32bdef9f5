"""A real OTLP receiver on loopback that answers from a script, and has a size limit."""

import gzip
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from google.protobuf.duration_pb2 import Duration
from google.rpc.error_details_pb2 import BadRequest, RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages

from harness.otlp import Collector


@dataclass
class Reply:
    http: int = 200
    grpc: str = "OK"
    message: str = ""
    retry_after: object = None
    rejected: int = 0

    def response(self):
        partial = {"rejected_spans": self.rejected, "error_message": self.message}
        return messages.ExportTraceServiceResponse(partial_success=partial).SerializeToString()

    def status(self):
        status = Status(code=grpc.StatusCode[self.grpc].value[0], message=self.message)
        status.details.add().Pack(BadRequest())
        if isinstance(self.retry_after, int | float):
            delay = Duration()
            delay.FromMilliseconds(int(self.retry_after * 1000))
            status.details.add().Pack(RetryInfo(retry_delay=delay))
        return status.SerializeToString()


class Receiver(Collector):
    """Gives `replies` in turn, and then accepts."""

    def __init__(self, protocol, *replies, max_bytes=2**22):
        super().__init__(protocol)
        self.replies, self.max_bytes = list(replies), max_bytes
        self.times, self.paths = [], []

    def start(self):
        self._close = (_serve_grpc if self.protocol == "grpc" else _serve_http)(self)

    def stop(self):
        self._close()

    def reply(self, body, headers):
        self.times.append(time.monotonic())
        reply = self.replies.pop(0) if self.replies else Reply()
        if reply.http == 200 and reply.grpc == "OK":
            self.accept(messages.ExportTraceServiceRequest.FromString(body), headers)
        return reply


def _serve_grpc(receiver):
    def export(body, context):
        reply = receiver.reply(body, dict(context.invocation_metadata()))
        if reply.grpc != "OK":
            context.set_trailing_metadata([("grpc-status-details-bin", reply.status())])
            context.abort(grpc.StatusCode[reply.grpc], reply.message)
        return reply.response()

    service = grpc.method_handlers_generic_handler(
        "opentelemetry.proto.collector.trace.v1.TraceService",
        {"Export": grpc.unary_unary_rpc_method_handler(export)},
    )
    limit = ("grpc.max_receive_message_length", receiver.max_bytes)
    server = grpc.server(ThreadPoolExecutor(2), [service], options=[limit])
    server.add_insecure_port(f"127.0.0.1:{receiver.port}")
    server.start()
    return lambda: server.stop(grace=None).wait()


def _serve_http(receiver):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            receiver.paths.append(self.path)
            size = int(self.headers["Content-Length"])
            if size > receiver.max_bytes:
                reply = Reply(413)  # and hangs up with the body unread, as proxies do
            else:
                body = self.rfile.read(size)
                if self.headers["Content-Encoding"] == "gzip":
                    body = gzip.decompress(body)
                reply = receiver.reply(body, {k.lower(): v for k, v in self.headers.items()})
            content = reply.response() if reply.http == 200 else reply.status()
            self.send_response(reply.http)
            self.send_header("Content-Length", str(len(content)))
            if reply.retry_after is not None:
                self.send_header("Retry-After", str(reply.retry_after))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", receiver.port), Handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return lambda: (server.shutdown(), server.server_close())
