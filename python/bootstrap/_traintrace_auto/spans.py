"""A span as plain data, and what must never be in one."""

from __future__ import annotations

import os
import re
import traceback
from typing import Dict, Mapping, NamedTuple, Protocol, Union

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
        try:
            # The message of a subprocess error is its command.
            message = "" if hasattr(error, "cmd") else str(error)
        except Exception:
            message = ""
        return cls(type(error).__qualname__, redact(message, os.environ)[:2000], stack)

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


def redact(text: str, environ: Mapping[str, str]) -> str:
    for name, value in environ.items():
        if len(value) >= 6 and re.search("TOKEN|SECRET|PASSW|CREDENTIAL|KEY|HEADERS", name.upper()):
            text = text.replace(value, "REDACTED")
    text = re.sub(r"://([^/\s]*|[^/\s:]*:\S{0,500})@", "://REDACTED@", text)
    return re.sub(r"(://[^\s?]{1,2000}\?)[^\s'\"]+", r"\1REDACTED", text)
