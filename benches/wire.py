"""HTTP with next to no work on our side: the driver shares its cores with what it measures."""

import re
import socket
import ssl
import threading
import time
from functools import partial
from urllib.parse import urlsplit

from harness.kube import MERGE, Kube, Watch

# The API server gives a new connection 32 s to send its first request.
_MAX_IDLE_SECONDS = 25
_NAME = re.compile(rb'"metadata":\{.*?"name":"([^"]+)"')
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class Wire:
    """One kept-alive connection, which returns replies unparsed."""

    def __init__(self, url: str, tls: ssl.SSLContext, token: str = "") -> None:
        self._address, self._tls = urlsplit(url), tls
        self._headers = f"Host: {self._address.netloc}\r\nAuthorization: Bearer {token}\r\n"
        self._connect()

    def _connect(self) -> None:
        address, self._used = self._address, time.monotonic()
        plain = socket.create_connection((address.hostname, address.port or 443), timeout=120)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = self._tls.wrap_socket(plain, server_hostname=address.hostname)
        self._replies = self._socket.makefile("rb")

    @classmethod
    def to(cls, kube: Kube) -> "Wire":
        return cls(kube.server, kube.tls, kube.token)

    def post(self, path: str, body: str) -> bytes:
        self.start_post(path, body)
        return self.reply()

    def start_post(self, path: str, body: str) -> None:
        self._send("POST", path, "application/json", body)

    def patch(self, path: str, body: str) -> bytes:
        self._send("PATCH", path, MERGE, body)
        return self.reply()

    def _send(self, method: str, path: str, content_type: str, body: str) -> None:
        if time.monotonic() - self._used > _MAX_IDLE_SECONDS:
            self._connect()
        data, self._used = body.encode(), time.monotonic()
        self._request = f"{method} {path}"
        head = f"{self._request} HTTP/1.1\r\n{self._headers}Content-Type: {content_type}\r\n"
        self._socket.sendall(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)

    def reply(self) -> bytes:
        status, length = int(self._replies.readline().split()[1]), None
        while line := self._replies.readline().strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        reply = self._read_chunks() if length is None else self._replies.read(length)
        if status >= 400:
            raise RuntimeError(f"{self._request} gave {status}: {reply.decode()}")
        return reply

    def _read_chunks(self) -> bytes:
        chunks = []
        while size := int(self._replies.readline(), 16):
            chunks.append(self._replies.read(size + 2)[:-2])
        self._replies.readline()
        return b"".join(chunks)


class Sightings:
    """When a watch first showed each object; with `marker`, first showed it holding those bytes."""

    def __init__(self, kube: Kube, kind: str, marker: bytes = b"") -> None:
        self.at: dict[str, float] = {}
        self._news = threading.Condition()
        self._open = partial(Watch, kube, kind, "application/json" if marker else _METADATA_ONLY)
        self._watch, self._closed = self._open(), False
        threading.Thread(target=self._follow, args=(marker,), daemon=True).start()

    def _follow(self, marker: bytes) -> None:
        while not self._closed:
            for line in self._watch.lines():
                if marker in line and (name := _NAME.search(line)):
                    now = time.perf_counter()
                    with self._news:
                        self.at.setdefault(name[1].decode(), now)
                        self._news.notify_all()
            # The API server ends a watch that falls behind. A new one starts with all that exists.
            if not self._closed:
                self._watch = self._open()

    def wait(self, *names: str, timeout: float = 600) -> float:
        """When the last of them was seen."""
        for name in names:
            with self._news:
                if not self._news.wait_for(partial(self.at.__contains__, name), timeout):
                    raise TimeoutError(f"no sign of {name} in {timeout:.0f} s")
        return max(self.at[name] for name in names)

    def close(self) -> None:
        self._closed = True
        self._watch.close()
