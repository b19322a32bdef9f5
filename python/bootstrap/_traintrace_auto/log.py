"""What we say on the program's stderr."""

from __future__ import annotations

import contextlib
import os
from typing import Callable

from .text import redact


class Log:
    def __init__(self) -> None:
        self.say: Callable[[str], object] = lambda line: os.write(2, f"{line}\n".encode())
        self._warned: set[str] = set()

    def warn(self, topic: str, message: str) -> None:
        """Speaks once on each topic: the log belongs to the training."""
        if topic not in self._warned:
            self._warned.add(topic)
            with contextlib.suppress(Exception):
                self.say(f"traintrace: {redact(message, os.environ)}")


KEEPER = Log()  # A keeper is no rank, and so has no `Process`.
