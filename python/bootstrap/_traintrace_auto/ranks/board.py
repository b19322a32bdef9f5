"""The file that a process shares with the reporter: a row of numbers, and two JSON documents.

Nobody locks it. Each number has one writer, and is stored whole. A document has two slots, and its
writer fills the one that readers are not sent to, so a writer that dies or stops tears nothing.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
from typing import Any, NamedTuple

# Where each number is. Times are readings of `time.monotonic`, which a pod's processes share.
(
    # Written by the training thread.
    BORN,
    STANDING,
    RANK,
    WORLD_SIZE,
    THREAD,
    ACTIVITY,
    MOVED_AT,
    STEP,
    FIRST_STEP_AT,
    TOTAL_STEPS,
    LOSS,
    NON_FINITE_STEP,
    SAVED_STEP,
    SAVED_AT,
    RESUMED,
    SPAN_HIGH,
    SPAN_LOW,
    EXITING,
    # By the witness's thread.
    WITNESS,
    SIGNAL,
    BEAT_AT,
    COLLECTIVE_AT,
    ANSWERED,
    SUMMARY_EDITION,
    DETAIL_EDITION,
    # By the reader.
    ASKED,
) = range(26)
NUMBERS_BYTES = 256
ABSENT = float("nan")

# The values of STANDING: what shows that the process is a rank.
LAUNCHED, TRAINS, IN_GROUP = 1, 2, 3


class Document(NamedTuple):
    edition: int
    offset: int
    slot_bytes: int

    def slot(self, edition: float) -> slice:
        start = self.offset + int(edition) % 2 * self.slot_bytes
        return slice(start, start + self.slot_bytes)


SUMMARY = Document(SUMMARY_EDITION, NUMBERS_BYTES, 8 * 1024 - NUMBERS_BYTES // 2)
DETAIL = Document(DETAIL_EDITION, 16 * 1024, 40 * 1024)
FILE_BYTES = DETAIL.offset + 2 * DETAIL.slot_bytes

# A file's name is a pid and one of these.
OF_RANK, OF_LOADER, DUMP = ".rank", ".loader", ".stacks"


def blank_numbers() -> memoryview[float]:
    numbers = memoryview(bytearray(NUMBERS_BYTES)).cast("d")
    numbers[LOSS] = numbers[NON_FINITE_STEP] = ABSENT
    return numbers


def remove(stem: str) -> None:
    """All of one process's files."""
    for suffix in (OF_RANK, OF_LOADER, DUMP):
        with contextlib.suppress(OSError):
            os.unlink(stem + suffix)


class Board:
    def __init__(self, path: str) -> None:
        with open(path, "r+b") as file:
            self.inode = os.fstat(file.fileno()).st_ino
            self._memory = mmap.mmap(file.fileno(), FILE_BYTES)
        self.numbers = memoryview(self._memory)[:NUMBERS_BYTES].cast("d")

    @classmethod
    def create(cls, path: str, numbers: memoryview[float], summary: dict[str, Any]) -> Board:
        """Every byte is written now: on a full disk, a store to a sparse page would be SIGBUS."""
        draft = path + ".new"
        with open(draft, "wb") as file:
            file.write(numbers.tobytes().ljust(FILE_BYTES, b"\0"))
        board = cls(draft)
        board.post(SUMMARY, summary)
        os.replace(draft, path)
        return board

    def post(self, document: Document, content: dict[str, Any]) -> None:
        text = json.dumps(content, separators=(",", ":")).encode() + b"\0"
        if len(text) > document.slot_bytes:
            raise ValueError(f"{len(text)} bytes do not fit in {document.slot_bytes}")
        edition = self.numbers[document.edition] + 1
        start = document.slot(edition).start
        self._memory[start : start + len(text)] = text
        self.numbers[document.edition] = edition

    def read(self, document: Document) -> dict[str, Any]:
        while True:
            edition = self.numbers[document.edition]
            text = self._memory[document.slot(edition)].partition(b"\0")[0]
            if self.numbers[document.edition] == edition:
                return dict(json.loads(text or b"{}"))
