"""HTTP/2's header compression (RFC 7541), as much as one call needs."""

from __future__ import annotations

from typing import Mapping

from .protobuf import read_varint, varint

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
