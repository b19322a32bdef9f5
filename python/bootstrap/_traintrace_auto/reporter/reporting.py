"""What a keeper does beside minding its child: heartbeats while it runs, and last words after."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, Any

from ..identity import is_under_mpirun
from ..programs import MEETING
from ..ranks.reader import Reader
from . import processes, wire
from .deaths import Death
from .last_words import TerminationLog
from .observer import Observer
from .workspace import Workspace

if TYPE_CHECKING:
    from .heartbeats import Heartbeats, Listener

TIDY_SECONDS = 1.0


class Reporting:
    def __init__(self, program: str, workspace: Workspace, began: float, oom_kills: int) -> None:
        self._program, self._workspace, self._began = program, workspace, began
        self._observer = Observer(workspace.directory, oom_kills)
        # Asking for stacks takes a while, and must not hold up the last words.
        self._detail = Reader(workspace.directory)
        path = os.environ.get("TRAINTRACE_TERMINATION_LOG")
        self._log = TerminationLog(path) if path else None
        self._deaths: list[Death] = []
        self._met_at: float | None = began
        self.heartbeats: Heartbeats | None = None

    def run(self, listener: Listener | None = None) -> None:
        """For the one keeper that is the container's reporter. It never returns."""
        if os.environ.get("TRAINTRACE_HEARTBEAT_URL"):
            from .heartbeats import Heartbeats

            self.heartbeats = Heartbeats(os.environ, self.state, listener)
            self.heartbeats.start()
        while True:
            time.sleep(TIDY_SECONDS)
            self._rendezvous_seconds(self._observer.ranks())
            self._observer.tidy()

    def state(self, detail: bool) -> dict[str, Any]:
        """The part of a heartbeat that is about the program."""
        ranks = self._observer.ranks()
        if detail:
            ranks = {pid: it for pid, it in self._detail.reports(True).items() if pid in ranks}
        deaths = self._deaths or self._observer.restarted_for
        return {
            "ranks": list(ranks.values()),
            "rendezvousSeconds": self._rendezvous_seconds(ranks),
            "restarts": self._observer.restarts,
            "deaths": wire.deaths(deaths),
            "traceback": wire.traceback(deaths[0]) if deaths else "",
        }

    def has_trained(self) -> bool:
        return self._program in MEETING or self._observer.has_rank_since(self._began)

    def conclude(self, status: int) -> None:
        """The program has ended. Other keepers' programs may have, before it or beside it."""
        with self._workspace.exclusively():
            self._met_at = None
            self._deaths = deaths = self._observer.deaths(self._began)
            has_ranks = self._observer.has_rank_since(self._began)
            # With no message, the kubelet gives the end of the log, which says more than a code.
            is_telling = any(set(death.fields) != {"code"} for death in deaths)
            if self._log is None or not (has_ranks or is_telling):
                return
            # mpirun may start a rank after another has died, only to stop it.
            is_cause = bool(deaths) and not (deaths[0].is_stop and is_under_mpirun(os.environ))
            if is_cause or (status == 0 and not deaths) or not self._log.has_deaths():
                reports = self._observer.ranks().values() if has_ranks else ()
                lowest = min(reports, key=lambda report: report["rank"], default=None)
                self._log.write(deaths, self._observer.restarts, lowest)

    def finish(self, status: int) -> None:
        """The keeper is about to exit."""
        self.conclude(status)
        if self.heartbeats:
            self.heartbeats.say_goodbye()

    def forget(self) -> None:
        """None of the program's processes is left, and it is to start afresh."""
        self._observer.forget()
        self._deaths, self._met_at = [], None
        if self._log:
            self._log.erase()

    def hurry(self) -> None:
        if self.heartbeats:
            self.heartbeats.hurry()

    def begin(self) -> None:
        self._began = self._met_at = time.monotonic()

    def _rendezvous_seconds(self, ranks: dict[int, dict[str, Any]]) -> float | None:
        if self._program not in MEETING or self._met_at is None:
            return None
        is_running = any(report["state"] != "exited" for report in ranks.values())
        # Its workers need not be Python. After they have succeeded it waits too, but only to exit.
        if is_running or len(processes.descendants(os.getpid())) > 1 or self._observer.succeeded():
            self._met_at = time.monotonic()
            return None
        return time.monotonic() - self._met_at
