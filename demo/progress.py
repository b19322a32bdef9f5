"""Steps that may run side by side, and a line that says which of them are under way."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Self, TypeVar

from harness.tools import say

T = TypeVar("T")
SECONDS_BETWEEN_LOG_LINES = 30


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Progress:
    """A terminal has its last line redrawn each second. A log gets that line now and then."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._under_way: dict[str, float] = {}
        self._background = ThreadPoolExecutor(max_workers=8)
        self._last_line = threading.Lock()
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> Self:
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._background.shutdown()
        self._closed.set()
        self._ticker.join()

    def tell(self, news: str) -> None:
        say(self._stamped(news))

    def ask(self, question: str) -> str:
        with self._last_line:
            say("")
            return input(question)

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        self._under_way[title] = time.monotonic()
        try:
            yield
        finally:
            began = self._under_way.pop(title)
        self.tell(f"✓ {title} ({clock(time.monotonic() - began)})")

    def start(self, title: str, work: Callable[[], T]) -> Future[T]:
        """A step in the background."""
        return self._background.submit(self.step(title)(work))

    def _tick(self) -> None:
        is_terminal = sys.stderr.isatty()
        while not self._closed.wait(1 if is_terminal else SECONDS_BETWEEN_LOG_LINES):
            if not (titles := list(self._under_way)):
                continue
            line = self._stamped(f"… {'; '.join(titles)}")
            if is_terminal:
                fitted = line[: shutil.get_terminal_size().columns - 1]
                with self._last_line:
                    print(f"\r\x1b[K{fitted}", end="", file=sys.stderr, flush=True)
            else:
                say(line)

    def _stamped(self, text: str) -> str:
        return f"{clock(time.monotonic() - self._began):>5}  {text}"
