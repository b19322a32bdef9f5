"""An OTLP span exporter, http/protobuf and gRPC, for images that have only the standard library.

The `traintrace` package ships the same file as `traintrace._otlp`, for its outbox and transports.
"""

from __future__ import annotations

import base64
import collections
import contextlib
import email.utils
import encodings.idna  # noqa: F401  (else loaded on the export thread, where a fork could wedge it)
import enum
import functools
import http.client
import os
import re
import socket
import struct
import threading
import time
from typing import (
    TYPE_CHECKING,
    BinaryIO,
    Callable,
    Generic,
    Iterator,
    Mapping,
    NamedTuple,
    Sequence,
    TypeVar,
)
from urllib.parse import SplitResult, unquote, urlsplit

if TYPE_CHECKING:
    import ssl

    from _traintrace_auto import Attributes, Span


# Settings


class SettingsError(ValueError):
    pass


def setting(environ: Mapping[str, str], name: str) -> str:
    """The variable for traces or, failing that, the one for every signal."""
    specific = environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}", "").strip()
    return specific or environ.get(f"OTEL_EXPORTER_OTLP_{name}", "").strip()


def is_grpc(environ: Mapping[str, str]) -> bool:
    protocol = setting(environ, "PROTOCOL") or "http/protobuf"
    if protocol not in ("grpc", "http/protobuf"):
        raise SettingsError("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf")
    return protocol == "grpc"


def traces_url(environ: Mapping[str, str]) -> SplitResult:
    """The endpoint for traces is used as it is. The one for every signal is a base."""
    grpc = is_grpc(environ)
    endpoint = setting(environ, "ENDPOINT") or f"http://localhost:{4317 if grpc else 4318}"
    if grpc and "://" not in endpoint:
        insecure = setting(environ, "INSECURE").lower() == "true"
        endpoint = f"{'http' if insecure else 'https'}://{endpoint}"
    url = urlsplit(endpoint)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise SettingsError("OTEL_EXPORTER_OTLP_ENDPOINT must be an http or https URL")
    path = url.path or "/"
    if not environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "").strip():
        path += "v1/traces" if path.endswith("/") else "/v1/traces"
    return url._replace(path=path)


def request_headers(environ: Mapping[str, str]) -> dict[str, str]:
    headers = {name.lower(): value for name, value in pairs(setting(environ, "HEADERS")).items()}
    if not all(re.fullmatch(r"[\w.-]+=[ -~]*", f"{k}={v}", re.ASCII) for k, v in headers.items()):
        raise SettingsError("OTEL_EXPORTER_OTLP_HEADERS holds a character that no header may")
    return {"user-agent": "traintrace-python", **headers}


class Target(NamedTuple):
    """Where and how the standard-library transports connect."""

    grpc: bool
    host: str
    port: int
    path: str
    headers: dict[str, str]
    timeout: float
    tls: ssl.SSLContext | None

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> Target:
        url, timeout = traces_url(environ), setting(environ, "TIMEOUT")
        tls = _tls(environ) if url.scheme == "https" else None
        return cls(
            grpc=is_grpc(environ),
            host=url.hostname or "",
            port=url.port or (443 if tls else 80),
            path=f"{url.path}?{url.query}" if url.query else url.path,
            headers=request_headers(environ),
            timeout=(int(timeout) if timeout.isdecimal() else 0) / 1000 or 10,
            tls=tls,
        )


def _tls(environ: Mapping[str, str]) -> ssl.SSLContext:
    import ssl

    tls = ssl.create_default_context(cafile=setting(environ, "CERTIFICATE") or None)
    tls.set_alpn_protocols(["h2" if is_grpc(environ) else "http/1.1"])
    if certificate := setting(environ, "CLIENT_CERTIFICATE"):
        # With no password given, OpenSSL would ask the terminal for one.
        tls.load_cert_chain(certificate, setting(environ, "CLIENT_KEY") or None, password="")
    return tls


def pairs(text: str) -> dict[str, str]:
    """Parses `key=value,key=value` with percent-encoding, skipping what is not a pair."""
    split = (item.partition("=") for item in text.split(","))
    return {
        unquote(k.strip()): unquote(v.strip()) for k, equals, v in split if equals and k.strip()
    }


def resource(environ: Mapping[str, str]) -> Attributes:
    attributes: Attributes = {
        "service.name": "unknown_service:python",
        "service.instance.id": os.urandom(16).hex(),
        "telemetry.sdk.name": "traintrace",
        "telemetry.sdk.language": "python",
        **pairs(environ.get("OTEL_RESOURCE_ATTRIBUTES", "")),
    }
    if environ.get("OTEL_SERVICE_NAME"):
        attributes["service.name"] = environ["OTEL_SERVICE_NAME"]
    return attributes


# Protocol Buffers


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(encoded) + bytes([number])


def field(number: int, value: bytes | str | int) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    data = value.encode(errors="replace") if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def fixed64(number: int, value: float) -> bytes:
    return varint(number << 3 | 1) + struct.pack("<Q" if isinstance(value, int) else "<d", value)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and where it ends."""
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise ValueError("a number has no end")


class Message:
    """A decoded message. Fields are asked for by number, and an absent one has its default."""

    def __init__(self, data: bytes) -> None:
        self._fields: list[tuple[int, int | bytes]] = []
        # What is no message, such as a proxy's error page, reads as an empty one.
        with contextlib.suppress(ValueError, KeyError):
            self._fields = list(self._parse(data))

    @staticmethod
    def _parse(data: bytes) -> Iterator[tuple[int, int | bytes]]:
        at = 0
        while at < len(data):
            tag, at = read_varint(data, at)
            number, wire_type = divmod(tag, 8)
            if wire_type == 0:
                value, at = read_varint(data, at)
                yield number, value - 2**64 if value >= 2**63 else value
                continue
            size, at = read_varint(data, at) if wire_type == 2 else ({1: 8, 5: 4}[wire_type], at)
            if at + size > len(data):
                raise ValueError("a field has no end")
            yield number, data[at : at + size]
            at += size

    def repeated(self, number: int) -> list[bytes]:
        return [value for n, value in self._fields if n == number and isinstance(value, bytes)]

    def message(self, number: int) -> Message:
        return Message(b"".join(self.repeated(number)))

    def text(self, number: int) -> str:
        return [b"", *self.repeated(number)][-1].decode(errors="replace")

    def integer(self, number: int) -> int:
        return [0, *(v for n, v in self._fields if n == number and isinstance(v, int))][-1]


# Requests. The numbers are those of opentelemetry/proto/{trace,common}/v1.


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


# Answers

MAX_RESPONSE_BYTES = 4 * 2**20
GRPC_CODES = (
    "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS "
    "PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED "
    "INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED"
).split()
RETRYABLE_GRPC = "CANCELLED DEADLINE_EXCEEDED ABORTED OUT_OF_RANGE UNAVAILABLE DATA_LOSS".split()
RETRYABLE_HTTP = (429, 502, 503, 504)


class Outcome(enum.Enum):
    ACCEPTED = enum.auto()  # wholly or in part: either way, never sent again
    RETRY = enum.auto()
    TOO_LARGE = enum.auto()
    REFUSED = enum.auto()


class Answer(NamedTuple):
    outcome: Outcome
    reason: str = ""
    retry_after: float = 0.0  # the seconds that the collector asked us to wait

    @classmethod
    def of_http(cls, status: int, retry_after: str, body: bytes) -> Answer:
        if len(body) > MAX_RESPONSE_BYTES:
            return OVERSIZED_RESPONSE
        if status // 100 == 2:
            return cls._of_success(body)
        reason = _quoting(f"the collector answered HTTP {status}", Message(body).text(2))
        if status in RETRYABLE_HTTP:
            return cls(Outcome.RETRY, reason, _retry_after(retry_after))
        return cls(Outcome.TOO_LARGE if status == 413 else Outcome.REFUSED, reason)

    @classmethod
    def of_grpc(cls, code: int, message: str, details: bytes, body: bytes) -> Answer:
        """`details` is the google.rpc.Status in the trailer `grpc-status-details-bin`."""
        name = GRPC_CODES[code] if code < len(GRPC_CODES) else "UNKNOWN"
        if name == "OK":
            return cls._of_success(body)
        reason, delay = _quoting(f"the call ended with {name}", message), _retry_info(details)
        if name == "RESOURCE_EXHAUSTED" and delay is None:
            return cls(Outcome.TOO_LARGE, reason)
        if name == "RESOURCE_EXHAUSTED" or name in RETRYABLE_GRPC:
            return cls(Outcome.RETRY, reason, delay or 0.0)
        return cls(Outcome.REFUSED, reason)

    @classmethod
    def _of_success(cls, body: bytes) -> Answer:
        partial_success = Message(body).message(1)
        rejected, message = partial_success.integer(1), partial_success.text(2)
        if rejected:
            reason = _quoting(f"the collector rejected {rejected} span(s)", message)
            return cls(Outcome.ACCEPTED, reason)
        return cls(Outcome.ACCEPTED, message and _quoting("the collector warns", message))


OVERSIZED_RESPONSE = Answer(Outcome.REFUSED, "the collector's response is over 4 MiB")


def _quoting(ours: str, theirs: str) -> str:
    """Keeps the collector's words to one short line."""
    theirs = "".join(filter(str.isprintable, " ".join(theirs[:300].split())))
    return f"{ours}: {theirs}" if theirs else ours


def _retry_after(header: str) -> float:
    """Retry-After is seconds or an HTTP date. Anything else asks for no wait."""
    if header.strip().isdecimal():
        return float(header)
    with contextlib.suppress(ValueError, OverflowError, IndexError):
        if date := email.utils.parsedate_tz(header):
            return max(email.utils.mktime_tz(date) - time.time(), 0.0)
    return 0.0


def _retry_info(status: bytes) -> float | None:
    for detail in map(Message, Message(status).repeated(3)):
        if detail.text(1).endswith("/google.rpc.RetryInfo"):
            delay = detail.message(2).message(1)
            return max(delay.integer(1) + delay.integer(2) / 1e9, 0.0)
    return None


# Outbox

MAX_BATCH_SPANS = 512
MAX_REQUEST_BYTES = 64 * 2**20
MAX_BACKOFF_SECONDS = 30.0
MAX_RETRY_AFTER_SECONDS = 300.0

T = TypeVar("T")
Transport = Callable[[bytes], Answer]
"""Sends one request. An OSError means that no answer came."""


def pauses(failures: int, retry_after: float, chance: float) -> tuple[float, float]:
    """The seconds until the next try, and how many of them the collector asked for.

    `chance`, from 0 to 1, adds up to a quarter, so that a job's ranks do not come back together.
    """
    jitter = 1 + chance / 4
    backoff = min(2.0 ** min(failures - 1, 16), MAX_BACKOFF_SECONDS)
    throttle = min(retry_after, MAX_RETRY_AFTER_SECONDS)
    return max(backoff, throttle) * jitter, throttle * jitter


class Outbox(Generic[T]):
    """Keeps spans, oldest first, until the collector has taken or refused them.

    So none overtakes its parent. `add` never blocks; the other methods are for our own threads.
    """

    def __init__(
        self,
        encode: Callable[[list[T]], bytes],
        transport: Transport,
        warn: Callable[[str, str], object],
        capacity: int,
    ) -> None:
        self._encode, self._transport, self._warn = encode, transport, warn
        self._capacity = capacity
        self._queue: collections.deque[T] = collections.deque()
        self._overflowed = False
        self._sending = threading.Lock()
        self._failures = 0
        self._retry_at = self._throttled_until = float("-inf")

    def add(self, spans: Sequence[T]) -> None:
        """A full outbox drops the newest, since the oldest are their parents."""
        if len(self._queue) < self._capacity:
            self._queue.extend(spans)
        else:
            self._overflowed = True

    def send(self) -> None:
        """Sends what is queued, unless a retry is pending, which will take it along."""
        with self._sending:
            if time.monotonic() >= self._retry_at:
                self._send_queued()

    def drain(self, timeout: float) -> None:
        """One last try. It skips our own back-off, but not a wait that the collector asked for."""
        with self._sending:
            wait = max(self._throttled_until - time.monotonic(), 0.0)
            if self._queue and wait <= timeout:
                time.sleep(wait)
                self._send_queued()

    def _send_queued(self) -> None:
        if self._overflowed:
            self._warn("overflow", "dropped spans: too many were waiting for the collector")
        size = MAX_BATCH_SPANS
        while batch := list(self._queue.copy())[:size]:
            answer = self._request(batch)
            if answer.outcome is Outcome.RETRY:
                self._retry_later(answer.retry_after)
                self._warn("export", f"cannot export spans for now: {answer.reason}")
                return
            self._failures, self._retry_at = 0, float("-inf")
            if answer.outcome is Outcome.TOO_LARGE and len(batch) > 1:
                size = len(batch) // 2
                continue
            for _ in batch:
                self._queue.popleft()
            if answer.outcome is Outcome.ACCEPTED:
                size = min(size * 2, MAX_BATCH_SPANS)
            self._report(answer, len(batch))

    def _request(self, batch: list[T]) -> Answer:
        try:
            body = self._encode(batch)
            if len(body) > MAX_REQUEST_BYTES:
                return Answer(Outcome.TOO_LARGE, "a request may have 64 MiB")
            return self._transport(body)
        except OSError as error:
            return Answer(Outcome.RETRY, str(error))
        except Exception as error:  # It would fail again, and hold up every later span.
            return Answer(Outcome.REFUSED, str(error))

    def _report(self, answer: Answer, spans: int) -> None:
        if answer.outcome is Outcome.TOO_LARGE:
            self._warn("too large", f"dropped a span that is too large: {answer.reason}")
        elif answer.outcome is Outcome.REFUSED:
            self._warn("refused", f"dropped {spans} span(s): {answer.reason}")
        elif answer.reason:
            self._warn("partial success", answer.reason)

    def _retry_later(self, retry_after: float) -> None:
        self._failures += 1
        chance = os.urandom(1)[0] / 255  # not `random`, whose sequence belongs to the training
        pause, throttle = pauses(self._failures, retry_after, chance)
        now = time.monotonic()
        self._retry_at, self._throttled_until = now + pause, now + throttle

        def retry() -> None:
            time.sleep(pause)
            self.send()

        with contextlib.suppress(RuntimeError):  # Python 3.12 starts no thread once it is exiting.
            threading.Thread(target=retry, name="traintrace-retry", daemon=True).start()


# HPACK

# The Huffman code is canonical, so the characters of each length, in order, define it. Those of
# over 19 bits are no printable ASCII, which is all that gRPC allows in a header.
_CHARACTERS_BY_LENGTH = {
    5: "012aceiost",
    6: " %-./3456789=A_bdfghlmnpru",
    7: ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
    8: "&*,;XZ",
    10: '!"()?',
    11: "'+|",
    12: "#>",
    13: "\0$@[]~",
    14: "^}",
    15: "<`{",
    19: "\\",
}
# Of the static table, only what an answer is judged by.
_STATIC = {
    **{n: (":status", code) for n, code in enumerate("200 204 206 304 400 404 500".split(), 8)},
    53: ("retry-after", ""),
}
_FIRST_DYNAMIC = 62


def encode_headers(headers: Mapping[str, str]) -> bytes:
    def literal(text: str) -> bytes:
        data = text.encode()
        return (bytes([len(data)]) if len(data) < 127 else b"\x7f" + varint(len(data) - 127)) + data

    return b"".join(b"\0" + literal(name) + literal(value) for name, value in headers.items())


def decode_headers(blocks: bytes) -> dict[str, str]:
    """Decodes all the header blocks of a connection, joined, since later ones refer to earlier."""
    headers: dict[str, str] = {}
    dynamic: list[tuple[str, str]] = []

    def entry(index: int) -> tuple[str, str]:
        if index < _FIRST_DYNAMIC:
            return _STATIC.get(index, ("", ""))
        return dynamic[_FIRST_DYNAMIC - index - 1]

    at = 0
    while at < len(blocks):
        kind = blocks[at]
        if kind & 0x80:  # indexed
            index, at = _integer(blocks, at, 7)
            name, value = entry(index)
        elif kind & 0xE0 == 0x20:  # A new table size. Evicting would change no index.
            _, at = _integer(blocks, at, 5)
            continue
        else:  # literal
            remembered = kind & 0x40
            index, at = _integer(blocks, at, 6 if remembered else 4)
            name, at = (entry(index)[0], at) if index else _string(blocks, at)
            value, at = _string(blocks, at)
            if remembered:
                dynamic.append((name, value))
        if name:
            headers[name] = value
    return headers


def _integer(data: bytes, at: int, prefix_bits: int) -> tuple[int, int]:
    full = 2**prefix_bits - 1
    if data[at] & full < full:
        return data[at] & full, at + 1
    rest, end = read_varint(data, at + 1)
    return full + rest, end


def _string(data: bytes, at: int) -> tuple[str, int]:
    size, start = _integer(data, at, 7)
    text = data[start : start + size]
    return _huffman(text) if data[at] & 0x80 else text.decode("latin-1"), start + size


def _huffman(data: bytes) -> str:
    text = []
    code = first = length = 0  # `first` is the lowest code of this length
    for bit in (byte >> shift & 1 for byte in data for shift in range(7, -1, -1)):
        code, length = code * 2 + bit, length + 1
        characters = _CHARACTERS_BY_LENGTH.get(length, "")
        if code - first < len(characters):
            text.append(characters[code - first])
            code = first = length = 0
        elif length == 19:
            break
        else:
            first = (first + len(characters)) * 2
    return "".join(text)


# gRPC

GRPC_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"

# HTTP/2 (RFC 9113), as much as one unary call on a connection of its own needs.
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, PING, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 8, 9
END_STREAM, ACK, END_HEADERS, PADDED, PRIORITY = 1, 1, 4, 8, 32
INITIAL_WINDOW_SIZE = 4
MAX_FRAME, DEFAULT_WINDOW = 16384, 65535
CONNECTION, STREAM = 0, 1
# Wide enough that any response ends, or passes its limit, with no further WINDOW_UPDATE.
OUR_WINDOW = 2 * MAX_RESPONSE_BYTES


def call(target: Target, body: bytes) -> Answer:
    with contextlib.ExitStack() as stack:
        peer = socket.create_connection((target.host, target.port), target.timeout)
        stack.enter_context(peer)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if target.tls:
            peer = stack.enter_context(target.tls.wrap_socket(peer, server_hostname=target.host))
        peer.sendall(_opening(target))
        reader = stack.enter_context(peer.makefile("rb"))
        return _answer(_exchange(peer, reader, struct.pack(">BI", 0, len(body)) + body))


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _frames(reader: BinaryIO) -> Iterator[tuple[int, int, int, bytes]]:
    while len(head := reader.read(9)) == 9:
        size = int.from_bytes(head[:3], "big")
        if size > MAX_FRAME:
            raise ConnectionError("the endpoint does not speak gRPC; is it the HTTP port?")
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        if len(payload := reader.read(size)) < size:
            return
        if kind in (DATA, HEADERS) and flags & PADDED:
            payload = payload[1 : size - payload[0]]
        yield kind, flags, stream, payload[5:] if kind == HEADERS and flags & PRIORITY else payload


def _opening(target: Target) -> bytes:
    """All that goes before the request's body."""
    host = f"[{target.host}]" if ":" in target.host else target.host
    block = encode_headers(
        {
            ":method": "POST",
            ":scheme": "https" if target.tls else "http",
            ":path": GRPC_METHOD,
            ":authority": f"{host}:{target.port}",
            **target.headers,
            "content-type": "application/grpc",
            "te": "trailers",
        }
    )
    frames = [
        _frame(SETTINGS, 0, CONNECTION, struct.pack(">HI", INITIAL_WINDOW_SIZE, OUR_WINDOW)),
        _frame(WINDOW_UPDATE, 0, CONNECTION, struct.pack(">I", OUR_WINDOW)),
    ]
    for at in range(0, len(block), MAX_FRAME):
        kind = CONTINUATION if at else HEADERS
        flags = END_HEADERS if at + MAX_FRAME >= len(block) else 0
        frames.append(_frame(kind, flags, STREAM, block[at : at + MAX_FRAME]))
    return PREFACE + b"".join(frames)


def _exchange(
    peer: socket.socket, reader: BinaryIO, body: bytes
) -> Iterator[tuple[int, int, bytes]]:
    """Sends the body as flow control allows, and yields the frames of the response."""
    unsent = memoryview(body)
    initial = {CONNECTION: DEFAULT_WINDOW, STREAM: DEFAULT_WINDOW}
    credit = {CONNECTION: 0, STREAM: 0}
    for kind, flags, stream, payload in _frames(reader):
        if kind == RST_STREAM:
            return
        if kind in (HEADERS, CONTINUATION, DATA):
            yield kind, flags, payload
        elif kind == SETTINGS and not flags & ACK:
            settings = dict(struct.iter_unpack(">HI", payload))
            initial[STREAM] = settings.get(INITIAL_WINDOW_SIZE, initial[STREAM])
            peer.sendall(_frame(SETTINGS, ACK, CONNECTION))
        elif kind == PING and not flags & ACK:
            peer.sendall(_frame(PING, ACK, CONNECTION, payload))
        elif kind == WINDOW_UPDATE:
            credit[stream] += int.from_bytes(payload, "big")
        while (size := min(len(unsent), MAX_FRAME, *(initial[s] + credit[s] for s in credit))) > 0:
            chunk, unsent = bytes(unsent[:size]), unsent[size:]
            peer.sendall(_frame(DATA, 0 if unsent else END_STREAM, STREAM, chunk))
            credit = {window: left - size for window, left in credit.items()}


def _answer(response: Iterator[tuple[int, int, bytes]]) -> Answer:
    blocks, data, ending = bytearray(), bytearray(), False
    for kind, flags, payload in response:
        (data if kind == DATA else blocks).extend(payload)
        if len(data) + len(blocks) > MAX_RESPONSE_BYTES:
            return OVERSIZED_RESPONSE
        ending = ending or bool(flags & END_STREAM)
        if ending and (kind == DATA or flags & END_HEADERS):
            break
    else:
        raise ConnectionError("the collector ended the call without an answer")

    headers = decode_headers(bytes(blocks))
    if "grpc-status" in headers:
        details = base64.b64decode(headers.get("grpc-status-details-bin", "") + "==")
        message = unquote(headers.get("grpc-message", ""))
        return Answer.of_grpc(int(headers["grpc-status"]), message, details, bytes(data[5:]))
    if headers[":status"] != "200":  # from a proxy on the way
        return Answer.of_http(int(headers[":status"]), headers.get("retry-after", ""), b"")
    return Answer(Outcome.REFUSED, "the endpoint answered with no gRPC status")


# HTTP


def post(target: Target, body: bytes) -> Answer:
    address = (target.host, target.port)
    connection = (
        http.client.HTTPSConnection(*address, timeout=target.timeout, context=target.tls)
        if target.tls
        else http.client.HTTPConnection(*address, timeout=target.timeout)
    )
    headers = {**target.headers, "content-type": "application/x-protobuf"}
    try:
        connection.connect()
        # A server may answer 413 and hang up before we have sent it all.
        with contextlib.suppress(OSError):
            connection.request("POST", target.path, body, headers)
        with connection.getresponse() as response:
            retry_after = response.getheader("retry-after", "")
            content = response.read(MAX_RESPONSE_BYTES + 1)
            return Answer.of_http(response.status, retry_after, content)
    except http.client.HTTPException as error:
        raise ConnectionError(
            f"the endpoint gave no HTTP answer ({type(error).__name__})"
        ) from None
    finally:
        connection.close()


# Exporter

MAX_QUEUED_SPANS = 512


class Exporter:
    """The `Sink` of a process that has no OpenTelemetry."""

    def __init__(self, environ: Mapping[str, str], warn: Callable[[str, str], object]) -> None:
        target = Target.of(environ)
        self._tracestate = environ.get("TRACESTATE", "")
        self._outbox: Outbox[bytes] = Outbox(
            functools.partial(encode_request, resource(environ)),
            functools.partial(call if target.grpc else post, target),
            warn,
            MAX_QUEUED_SPANS,
        )

    def record(self, span: Span) -> str:
        span_id = os.urandom(8)  # not `random`, whose sequence belongs to the training
        self._outbox.add([encode_span(span, span_id, self._tracestate)])
        version, trace_id, _, flags = span.parent.strip().split("-")
        return f"{version}-{trace_id}-{span_id.hex()}-{flags}"

    def flush(self) -> None:
        self._outbox.send()

    def drain(self, timeout: float) -> None:
        self._outbox.drain(timeout)
