"""The wire format of Protocol Buffers, as much as OTLP needs."""

from __future__ import annotations

import contextlib
import struct
from typing import Iterator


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
