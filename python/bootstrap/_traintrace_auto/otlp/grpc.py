"""OTLP over gRPC, on a plain socket."""

from __future__ import annotations

import base64
import contextlib
import socket
import struct
from typing import BinaryIO, Iterator
from urllib.parse import unquote

from .answers import MAX_RESPONSE_BYTES, OVERSIZED_RESPONSE, Answer, Outcome
from .hpack import decode_headers, encode_headers
from .settings import Target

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
