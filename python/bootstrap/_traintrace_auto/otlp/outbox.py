"""Spans that wait for the collector: batching, splitting, back-off and throttling."""

from __future__ import annotations

import collections
import contextlib
import threading
import time
from typing import Callable, Generic, Sequence, TypeVar

from .. import retries
from .answers import Answer, Outcome

MAX_BATCH_SPANS = 512
MAX_REQUEST_BYTES = 64 * 2**20
BACKOFF_SECONDS = 1.0, 30.0  # the first, and the longest

T = TypeVar("T")
Transport = Callable[[bytes], Answer]
"""Sends one request. An OSError means that no answer came."""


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
        self.took_first: bool | None = None  # whether the collector took the first span, once known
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
            if self.took_first is None:
                self.took_first = answer.outcome is Outcome.ACCEPTED and not answer.reason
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
        jitter = retries.jitter()
        pause = jitter * retries.pause(self._failures, *BACKOFF_SECONDS, retry_after)
        throttle = min(jitter * retry_after, pause)
        now = time.monotonic()
        self._retry_at, self._throttled_until = now + pause, now + throttle

        def retry() -> None:
            time.sleep(pause)
            self.send()

        with contextlib.suppress(RuntimeError):  # Python 3.12 starts no thread once it is exiting.
            threading.Thread(target=retry, name="traintrace-retry", daemon=True).start()
