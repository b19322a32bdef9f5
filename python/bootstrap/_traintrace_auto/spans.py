"""A span as plain data."""

from __future__ import annotations

import os
import traceback
from typing import Dict, NamedTuple, Protocol, Union

from .causes import is_lost_peer
from .text import message_of, redact

Attributes = Dict[str, Union[str, int, float]]


class Failure(NamedTuple):
    type: str
    message: str = ""
    stacktrace: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        """Describes an exception without source lines, commands or credentials."""
        frames = traceback.extract_tb(error.__traceback__, limit=-40)
        stack = "".join(f'  File "{f.filename}", line {f.lineno}, in {f.name}\n' for f in frames)
        # A victim is as red in the trace as its culprit, and the library's words do not say so.
        lead = "Lost its connection to a peer: " if is_lost_peer(error) else ""
        message = lead + redact(message_of(error), os.environ)
        return cls(type(error).__qualname__, message[:2000], stack)

    def event(self) -> Attributes:
        return {f"exception.{key}": text for key, text in self._asdict().items() if text}


class Span(NamedTuple):
    name: str
    parent: str  # a traceparent, or empty
    start_ns: int
    end_ns: int
    attributes: Attributes
    failure: Failure | None = None


class Sink(Protocol):
    def record(self, span: Span) -> str:
        """Queues a finished span without blocking, and returns its traceparent."""

    def flush(self) -> None:
        """Sends what is queued. May block, and is only called on our own thread."""
