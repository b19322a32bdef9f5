"""A span as plain data."""

from __future__ import annotations

import os
import traceback
from typing import Dict, NamedTuple, Protocol, Union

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
        return cls(type(error).__qualname__, redact(message_of(error), os.environ)[:2000], stack)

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
