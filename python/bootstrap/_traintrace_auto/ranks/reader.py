"""Reads the boards of a container's ranks, for the reporter. It never waits long for a rank."""

from __future__ import annotations

import contextlib
import os
import re
from time import monotonic, sleep
from typing import Any, Collection, Iterable

from . import board, frames
from .subject import Subject

ANSWER_SECONDS = 1.0
_POLL_SECONDS = 0.02
# What a file that is not a whole board raises.
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, OverflowError)
# The rest of torch/distributed also computes, and writes files.
_COMMUNICATION = re.compile(
    r"torch/distributed/(distributed_c10d|rendezvous|_functional_collectives)\.py"
)


class Reader:
    def __init__(self, directory: str) -> None:
        self._directory = str(directory)
        self._subjects: dict[int, Subject] = {}

    def reports(self, detail: bool = False) -> dict[int, dict[str, Any]]:
        """The operator's `RankReport` of each rank, by pid. Those that have ended are included."""
        ranks = self._ranks()
        details = self._details(ranks) if detail else {}
        reports = {}
        for rank in ranks:
            with contextlib.suppress(*_UNREADABLE):
                reports[rank.pid] = {**rank.report(), **details.get(rank.pid, {})}
        return reports

    def roots(self, pid: int) -> frames.Roots | None:
        """For `frames.describe`, to describe a stack of this rank or of its loader."""
        self._scan()
        return self._subjects[pid].roots if pid in self._subjects else None

    def forget(self, pids: Iterable[int]) -> None:
        self._scan()
        for pid in list(pids):
            if subject := self._subjects.pop(pid, None):
                subject.remove()

    def _scan(self) -> None:
        known, self._subjects = self._subjects, {}
        with contextlib.suppress(OSError), os.scandir(self._directory) as entries:
            for entry in entries:
                stem, suffix = os.path.splitext(entry.name)
                with contextlib.suppress(*_UNREADABLE):
                    if suffix == board.OF_RANK:
                        subject = known.get(int(stem))
                        if subject is None or subject.board.inode != entry.stat().st_ino:
                            subject = Subject(self._directory, int(stem), suffix)
                        self._subjects[subject.pid] = subject
                    elif suffix == board.OF_LOADER and not os.path.exists(f"/proc/{int(stem)}"):
                        Subject(self._directory, int(stem), suffix).remove()  # it was killed

    def _ranks(self) -> list[Subject]:
        """Leaves out the processes that only look like ranks."""
        self._scan()
        subjects = sorted(self._subjects.values(), key=lambda it: (-it.standing, it.born))
        parents = {subject.parent for subject in subjects}
        living: dict[int, Subject] = {}
        ranks, doubles = [], []
        for subject in subjects:
            if subject.standing == board.LAUNCHED and subject.pid in parents:
                continue  # a wrapper, or a launcher that was itself launched
            first = living.get(subject.rank)
            if first and first.pid == subject.parent and subject.state() == "exited":
                doubles.append(subject.pid)  # a helper that trained something of its own
            elif subject.state() == "exited" or living.setdefault(subject.rank, subject) is subject:
                ranks.append(subject)
        for pid in doubles:
            self._subjects.pop(pid).remove()
        return sorted(ranks, key=lambda it: (it.rank, it.born))

    def _details(self, ranks: list[Subject]) -> dict[int, dict[str, Any]]:
        answers = _ask(ranks)
        loaders = {}
        for pid, answer in answers.items():
            if worker := answer.get("loader"):
                with contextlib.suppress(*_UNREADABLE):
                    loaders[pid] = Subject(self._directory, worker, board.OF_LOADER)
        of_loaders = _ask(loaders.values())

        details = {}
        for pid, answer in answers.items():
            stack = answer.get("stack", [])
            details[pid] = {
                "unanswered": answer.get("unanswered", False),
                "groups": answer.get("groups", []),
                "communicating": answer.get("waits") or _is_in_call(stack),
                "stack": stack,
                "loaderStack": of_loaders.get(answer.get("loader", 0), {}).get("stack", []),
            }
        return details


def _is_in_call(stack: list[frames.Frame]) -> bool:
    """Whether it is in a call of `torch.distributed`, which may have gone on to an operator."""
    files = (frame["file"] for frame in stack if frame["file"] != "torch/_ops.py")
    return bool(_COMMUNICATION.fullmatch(next(files, "")))


def _ask(subjects: Collection[Subject]) -> dict[int, dict[str, Any]]:
    """Asks all at once, and takes what has come by the deadline."""
    for subject in subjects:
        subject.ask()
    deadline, awaited = monotonic() + ANSWER_SECONDS, list(subjects)
    while awaited and monotonic() < deadline:
        awaited = [subject for subject in awaited if not subject.has_answered()]
        sleep(_POLL_SECONDS)  # a dump that has begun is over by then
    answers = {}
    for subject in subjects:
        with contextlib.suppress(*_UNREADABLE):
            answers[subject.pid] = subject.detail()
    return answers
