"""What a collector's response means for the spans that were sent, by the OTLP specification."""

from __future__ import annotations

import contextlib
import email.utils
import enum
import time
from typing import NamedTuple

from .protobuf import Message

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
