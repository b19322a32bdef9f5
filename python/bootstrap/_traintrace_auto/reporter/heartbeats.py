"""When to report to the operator, and in how much detail."""

from __future__ import annotations

import threading
import time
from typing import Any, Callable, Mapping, Protocol

from .. import log, retries
from . import wire
from .client import Client

VERSION = 1
DEFAULT_SECONDS, MIN_SECONDS, MAX_SECONDS = 5.0, 0.2, 300.0
# The first pause after a failure, and the longest. A program that waits for an order is urgent.
BACKOFF_SECONDS, URGENT_BACKOFF_SECONDS = (0.5, 15.0), (0.5, 2.0)
# A failover takes less, and is not worth a line in the user's log.
COMPLAIN_AFTER_SECONDS = 30.0
GOODBYE_SECONDS = 0.25


class Listener(Protocol):
    """Whoever restarts the program in place."""

    def program(self) -> dict[str, Any] | None:
        """The operator's `Program`."""

    def hear(self, order: object) -> None:
        """Takes the `order` of each reply, or None if it has none."""


def interval(reply: Mapping[str, Any]) -> float:
    asked = reply.get("intervalSeconds")
    if not isinstance(asked, (int, float)) or not asked > 0:
        return DEFAULT_SECONDS
    return min(max(asked, MIN_SECONDS), MAX_SECONDS)


class Heartbeats:
    def __init__(
        self,
        environ: Mapping[str, str],
        state: Callable[[bool], dict[str, Any]],
        listener: Listener | None,
    ) -> None:
        self._environ, self._state, self._listener = environ, state, listener
        self._started, self._sequence = int(time.time() * 1000), 0
        self._detail, self._request = False, None
        self._failures, self._heard_at = 0, time.monotonic()
        self._news = threading.Event()
        self._last: threading.Event | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def hurry(self) -> None:
        self._news.set()

    def say_goodbye(self) -> None:
        """One more, so that the end is not taken for silence. Only if the operator is there."""
        if self._sequence and not self._failures:
            self._last = sent = threading.Event()
            self.hurry()
            sent.wait(GOODBYE_SECONDS)

    def _run(self) -> None:
        try:
            client = Client(self._environ)
        except Exception as error:
            log.KEEPER.warn("reporter", f"cannot send heartbeats: {error!r}")
            if self._listener:
                self._listener.hear(None)
            return
        while True:
            self._news.clear()
            last = self._last
            try:
                pause = self._beat(client, is_last=last is not None)
            except Exception as error:
                pause = self._failed(repr(error), 0)
            if last:
                last.set()
                return
            self._news.wait(pause)

    def _beat(self, client: Client, is_last: bool) -> float:
        """Returns how long to wait until the next."""
        detail = not is_last and (self._detail or self._request is not None)
        self._sequence += 1
        fields = {
            "version": VERSION,
            "pod": self._environ.get("TRAINTRACE_POD_UID", ""),
            "container": self._environ.get("TRAINTRACE_CONTAINER", ""),
            "started": self._started,
            "sequence": self._sequence,
            "detailed": detail,
            "request": self._request if detail else None,
            # It is read first: a state of Failed promises that the deaths are known.
            "program": self._listener and self._listener.program(),
            **self._state(detail),
        }
        reply, problem, retry_after = client.post(wire.heartbeat(fields))
        if reply is None:
            return self._failed(problem, retry_after)
        self._failures, self._heard_at = 0, time.monotonic()
        if self._listener:
            self._listener.hear(reply.get("order"))
        request = reply.get("request") if isinstance(reply.get("request"), str) else None
        is_new_request = request not in (None, self._request)
        self._detail, self._request = reply.get("detail") is True, request
        return MIN_SECONDS if is_new_request or (self._detail and not detail) else interval(reply)

    def _failed(self, problem: str, retry_after: float) -> float:
        self._failures += 1
        if time.monotonic() - self._heard_at > COMPLAIN_AFTER_SECONDS and self._failures > 3:
            log.KEEPER.warn(
                "reporter", f"cannot reach the operator, and training goes on: {problem}"
            )
        program = self._listener.program() if self._listener else None
        is_urgent = program is not None and program["state"] != "running"
        backoff = URGENT_BACKOFF_SECONDS if is_urgent else BACKOFF_SECONDS
        return retries.jitter() * retries.pause(self._failures, *backoff, retry_after)
