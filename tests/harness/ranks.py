"""Stands in for the watched program of one attempt: a rank and a reporter in each of its pods."""

import http.client
import itertools
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from harness.kube import Kube, Object
from harness.reporter import Endpoint, Reporter, rank
from harness.wait import until

STEP_SECONDS = 0.1
BEAT_SECONDS = 0.5
STUCK = {"file": "data.py", "line": 88, "function": "load_batch", "own": True}
WAITING = {"file": "train.py", "line": 61, "function": "step", "own": True}
_runs = itertools.count(1)


@dataclass
class Program:
    reporter: Reporter
    state: str = "running"
    round: int = 0
    run: int = field(default_factory=lambda: next(_runs))
    started: float = field(default_factory=time.monotonic)
    deaths: list[Object] = field(default_factory=list)
    muted: bool = False
    """Its heartbeats are lost on the way."""
    stubborn: bool = False
    """It goes on running when it is told to stop."""
    heard: int = 0
    """How many of its heartbeats were taken."""
    reply: Object = field(default_factory=dict)


class Ranks:
    """As a context manager, they train and report in the background, to any of `endpoints`.

    With `in_place` they obey the operator's orders, and fail the test if two rounds ever overlap.
    """

    def __init__(
        self, kube: Kube, pods: list[Object], *endpoints: Endpoint, in_place: bool = False
    ) -> None:
        self.programs = [Program(Reporter(kube, pod, endpoints[0])) for pod in pods]
        self._endpoints: Sequence[Endpoint] = endpoints
        self._in_place = in_place
        self._hang: tuple[int, float] | None = None
        self._overlaps: list[int] = []

    def __enter__(self) -> Self:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_reporting, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        assert not self._overlaps, f"rounds {self._overlaps} began beside an earlier one"

    def hang(self, culprit: int, seconds_ago: float = 0) -> None:
        """It stops in its loader, and the others wait for it, until they are started again."""
        self._hang = culprit, time.monotonic() - seconds_ago

    def go_on(self) -> None:
        self._hang = None

    def fail(self, death: Object) -> None:
        """Its reporter holds the container open, as for a restart in place."""
        program = self.programs[death["rank"]]
        program.deaths = [{"time": datetime.now(UTC).isoformat()} | death]
        program.state = "failed"

    def beat(self, times: int = 1) -> None:
        """Waits for that many more heartbeats to be taken from each pod that is not muted."""
        goals = [(it, it.heard + times) for it in self.programs if not it.muted]
        until(lambda: all(it.heard >= goal for it, goal in goals), f"{times} more heartbeats")

    def reach_round(self, number: int) -> None:
        def probe() -> bool:
            seen = [(program.round, program.state) for program in self.programs]
            assert set(seen) == {(number, "running")}, seen
            return True

        until(probe, f"round {number}", timeout=120)

    def _keep_reporting(self) -> None:
        while not self._stopping.is_set():
            for number, program in enumerate(self.programs):
                if not program.muted:
                    self._report(number, program)
            self._stopping.wait(BEAT_SECONDS)

    def _report(self, number: int, program: Program) -> None:
        detailed = bool(program.reply.get("detail"))
        ranks = [self._rank(number, program, detailed)] if program.state == "running" else []
        fields = {"detailed": detailed, "deaths": program.deaths}
        if self._in_place:
            fields["program"] = {"round": program.round, "state": program.state}
        for program.reporter.endpoint in self._endpoints:
            with suppress(OSError, http.client.HTTPException):  # That replica is down.
                answer = program.reporter.post(program.reporter.heartbeat(*ranks, **fields))
                if answer.status == 200:
                    program.heard, program.reply = program.heard + 1, answer.body
                    return self._obey(program, answer.body.get("order"))

    def _obey(self, program: Program, order: Object | None) -> None:
        if not order or program.stubborn:
            return
        if order["round"] > program.round:
            program.round, program.state, program.deaths = order["round"], "waiting", []
        elif order["start"] and program.state == "waiting":
            if any(it.state == "running" and it.round < program.round for it in self.programs):
                self._overlaps.append(program.round)
            self._hang = None
            program.state, program.run, program.started = "running", next(_runs), time.monotonic()

    def _rank(self, number: int, program: Program, detailed: bool) -> Object:
        now, size = time.monotonic(), len(self.programs)
        culprit, moved = self._hang or (None, now)
        step = 1 + int(max(moved - program.started, 0) / STEP_SECONDS)
        age = now - program.started + STEP_SECONDS
        report = rank(number, size, run=program.run, step=step, ageSeconds=age)
        report |= {"idleSeconds": now - moved, "firstStepAgeSeconds": STEP_SECONDS}
        report |= {"seconds": {"compute": step * STEP_SECONDS}}
        if not detailed:
            return report
        group = {"name": "0", "size": size, "issued": step}
        if culprit in (None, number):
            return report | {"groups": [group], "stack": [STUCK]}
        group |= {"issued": step + 1, "pending": {"number": step + 1, "operation": "all_reduce"}}
        return report | {"groups": [group], "stack": [WAITING], "communicating": True}
