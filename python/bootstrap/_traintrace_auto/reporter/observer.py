"""Reads the container's boards and notes, and tells the launcher's tries apart."""

from __future__ import annotations

import threading
from time import monotonic
from typing import Iterable, NamedTuple, Sequence

from .. import procfs
from ..ranks.reader import Reader
from . import notes
from .deaths import Death, Evidence, Report, deaths

# Of processes that have gone and were not ranks, so many notes are kept.
MAX_BYGONE = 64


class Life(NamedTuple):
    pid: int
    rank: int
    attempt: str | None  # torchrun's count, which stands still when it restarts for a new member
    has_ended: bool


def tries(lives: Iterable[Life]) -> list[list[int]]:
    """Pids by try, given in order of birth. A try begins when the one before has wholly ended."""
    found: list[list[Life]] = [[]]
    for life in lives:
        repeats = any(it.rank == life.rank or it.attempt != life.attempt for it in found[-1])
        if repeats and all(it.has_ended for it in found[-1]):
            found.append([])
        found[-1].append(life)
    return [[life.pid for life in each] for each in found]


class Observer:
    """Any thread may call it."""

    def __init__(self, directory: str, oom_kills: int) -> None:
        self._directory, self._oom_kills = directory, oom_kills
        self._reader = Reader(directory)
        self._lock = threading.RLock()
        self._births: dict[int, notes.Note] = {}
        self.restarts = 0
        self.restarted_for: list[Death] = []

    def ranks(self) -> dict[int, Report]:
        """Those of the latest try, by pid. Earlier tries are counted, and forgotten."""
        with self._lock:
            reports = self._reader.reports()
            self._births = {pid: self._births.get(pid) or self._birth(pid) for pid in reports}
            *earlier, latest = tries(
                Life(pid, it["rank"], self._births[pid].get("attempt"), it["state"] == "exited")
                for pid, it in sorted(reports.items(), key=lambda it: self._births[it[0]]["at"])
            )
            for pids in earlier:
                self._retire({pid: reports[pid] for pid in pids})
            return {pid: report for pid, report in reports.items() if pid in latest}

    def deaths(self, since: float) -> list[Death]:
        """Why the programs failed that have ended since then."""
        with self._lock:
            ranks = self.ranks()
            evidence = self._evidence(ranks, notes.pids(self._directory))
            ends = ((pid, fate.ended) for pid, fate in evidence.fates.items() if fate.ended)
            failed = [pid for pid, it in ends if it["kept"] and it["status"] and it["at"] >= since]
            return deaths(evidence, failed) if failed else []

    def has_rank_since(self, since: float) -> bool:
        with self._lock:
            return any(self._births[pid]["at"] >= since for pid in self.ranks())

    def succeeded(self) -> bool:
        """Whether the latest try has ranks, and all of them have exited with 0."""
        with self._lock:
            ends = [notes.read(self._directory, pid).ended for pid in self.ranks()]
            return bool(ends) and all(end and end["status"] == 0 for end in ends)

    def tidy(self) -> None:
        """A program may start helpers, and a DataLoader its workers, without end."""
        with self._lock:
            others = set(notes.pids(self._directory)) - set(self._births)
            gone = [pid for pid in others if not procfs.status(pid).is_alive]
            if len(gone) > 2 * MAX_BYGONE:
                fates = [notes.read(self._directory, pid) for pid in gone]
                fates.sort(key=lambda fate: (fate.ended or fate.born or {"at": 0})["at"])
                for fate in fates[:-MAX_BYGONE]:
                    notes.remove(self._directory, fate.pid)

    def forget(self) -> None:
        """The program is to start afresh."""
        with self._lock:
            pids = notes.pids(self._directory)
            self._reader.forget({*pids, *self._reader.reports()})
            for pid in pids:
                notes.remove(self._directory, pid)
            self.restarted_for, self._oom_kills = [], procfs.oom_kills()

    def _birth(self, pid: int) -> notes.Note:
        return notes.read(self._directory, pid).born or {"at": monotonic()}

    def _evidence(self, ranks: dict[int, Report], pids: Sequence[int]) -> Evidence:
        fates = {pid: notes.read(self._directory, pid) for pid in {*pids, *ranks}}
        roots = {pid: found for pid in ranks if (found := self._reader.roots(pid))}
        return Evidence(fates, ranks, roots, self._oom_kills)

    def _retire(self, ranks: dict[int, Report]) -> None:
        evidence = self._evidence(ranks, notes.pids(self._directory))
        fates = [evidence.fates[pid] for pid in ranks]
        causes = deaths(evidence)
        # Programs that a shell runs in turn, and a sweep of runs that succeed, are no restarts.
        is_by_launcher = not any(fate.ended and fate.ended["kept"] for fate in fates)
        if is_by_launcher and (causes or any(fate.stopped for fate in fates)):
            self.restarts, self.restarted_for = self.restarts + 1, causes
        self._oom_kills = max(
            self._oom_kills, *((it.ended or {}).get("oomKills", 0) for it in fates)
        )
        self._reader.forget(ranks)
        for pid in ranks:
            notes.remove(self._directory, pid)
