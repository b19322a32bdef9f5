"""A proxy on loopback between the operator and the API server, for causing faults."""

import http.client
import json
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

from harness.kube import Kube

_REASONS = {403: "Forbidden", 409: "Conflict", 410: "Expired", 429: "TooManyRequests"}


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    body: bytes = field(repr=False)
    client: socket.socket = field(repr=False)
    at: float = field(default_factory=time.monotonic)

    @property
    def resource(self) -> str:
        """`jobs`, or `trainjobs/status`."""
        parts = urlsplit(self.url).path.split("/")[1:]
        parts = parts[2 if parts[0] == "api" else 3 :]
        if len(parts) > 2 and parts[0] == "namespaces":
            parts = parts[2:]
        return "/".join(parts[::2])

    @property
    def is_watch(self) -> bool:
        return parse_qs(urlsplit(self.url).query).get("watch") in (["true"], ["1"])

    @property
    def is_write(self) -> bool:
        return self.method != "GET"

    @property
    def is_awaited(self) -> bool:
        """Of a request that is being held back: whether its sender has not hung up yet."""
        hangup = select.poll()
        hangup.register(self.client, select.POLLIN)
        return not hangup.poll(0)


@dataclass(frozen=True)
class Refuse:
    """Answer with this status; the API server never sees the request."""

    status: int
    retry_after: int | None = None
    message: str = "injected fault"


@dataclass(frozen=True)
class LoseReply:
    """Let the API server carry it out, call `then`, and hang up."""

    then: Callable[[], object] = lambda: None


Fault = Refuse | LoseReply | None


class WatchFate(Enum):
    FLOWING = auto()
    DROPPED = auto()
    EXPIRED = auto()
    SILENT = auto()


@dataclass(eq=False)
class _OpenWatch:
    upstream: socket.socket
    fate: WatchFate = WatchFate.FLOWING


class Proxy(ThreadingHTTPServer):
    """`intercept` picks each request's fault, and may block to hold the request back."""

    request_queue_size = 256

    def __init__(self, kube: Kube, directory: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kube = kube
        self.intercept: Callable[[Request], Fault] = lambda _: None
        self.requests: list[Request] = []
        self.watches: set[_OpenWatch] = set()
        self.lagging: dict[str, threading.Event] = {}
        port = self.server_address[1]
        self.kubeconfig = directory / f"proxy-{port}.kubeconfig"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "proxy", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
            "current-context": "proxy",
        }
        self.kubeconfig.write_text(json.dumps(config))

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.end_watches(WatchFate.DROPPED)
        self.server_close()

    def end_watches(self, fate: WatchFate) -> None:
        """Those now open: hang up, answer 410 Gone, or stay connected and say nothing more."""
        for watch in list(self.watches):
            watch.fate = fate
            with suppress(OSError):
                socket.socket.shutdown(watch.upstream, socket.SHUT_RDWR)

    @contextmanager
    def stale(self, *resources: str) -> Iterator[None]:
        """Holds back the watch events of these resources, and then delivers them."""
        caught_up = threading.Event()
        self.lagging = dict.fromkeys(resources, caught_up)
        try:
            yield
        finally:
            caught_up.set()

    def sent(self, method: str, resource: str) -> list[Request]:
        return [r for r in self.requests if (r.method, r.resource) == (method, resource)]


def _failure(status: int, message: str = Refuse.message) -> dict[str, Any]:
    reason = _REASONS.get(status, "InternalError")
    details = {"status": "Failure", "code": status, "reason": reason, "message": message}
    return {"apiVersion": "v1", "kind": "Status", "metadata": {}} | details


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        self._upstream = self.server.kube.connect(timeout=None)
        # Either end may vanish at any time; the other then sees a closed connection.
        with suppress(OSError, http.client.HTTPException):
            super().handle()
        self._upstream.close()

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, body, self.connection)
        self.server.requests.append(request)
        fault = self.server.intercept(request)
        if isinstance(fault, Refuse):
            headers = {"Content-Type": "application/json"}
            if fault.retry_after:
                headers["Retry-After"] = str(fault.retry_after)
            self._reply(
                fault.status, headers, json.dumps(_failure(fault.status, fault.message)).encode()
            )
            return
        headers = {
            key: self.headers[key] for key in ("Accept", "Content-Type") if self.headers[key]
        }
        headers["Authorization"] = f"Bearer {self.server.kube.token}"
        self._upstream.request(self.command, self.path, body or None, headers)
        response = self._upstream.getresponse()
        if isinstance(fault, LoseReply):
            fault.then()
            self.close_connection = True
        elif request.is_watch and response.status == 200:
            self._stream(request, response)
        else:
            kept = {k: v for k, v in response.getheaders() if k in ("Content-Type", "Retry-After")}
            self._reply(response.status, kept, response.read())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _reply(self, status: int, headers: dict[str, str], body: bytes | None) -> None:
        framing = (
            {"Transfer-Encoding": "chunked"} if body is None else {"Content-Length": len(body)}
        )
        self.send_response(status)
        for key, value in {**headers, **framing}.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body or b"")

    def _stream(self, request: Request, response: http.client.HTTPResponse) -> None:
        watch = _OpenWatch(self._upstream.sock)
        self.server.watches.add(watch)
        try:
            # Unless it is told that we hang up, the client sends its next request this way too.
            self._reply(200, {"Content-Type": "application/json", "Connection": "close"}, None)
            with suppress(http.client.HTTPException):
                for line in response:
                    if lag := self.server.lagging.get(request.resource):
                        lag.wait()
                    if watch.fate is not WatchFate.FLOWING or not line.endswith(b"\n"):
                        break
                    self._chunk(line)
        finally:
            self.server.watches.discard(watch)
        if watch.fate is WatchFate.SILENT:
            self.rfile.read(1)
        elif watch.fate is not WatchFate.DROPPED:
            if watch.fate is WatchFate.EXPIRED:
                self._chunk(json.dumps({"type": "ERROR", "object": _failure(410)}).encode() + b"\n")
            self._chunk(b"")

    def _chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_: Any) -> None:
        pass
