"""Where the counters are attached to libraries, each once the program has imported it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .steps import STEPS

if TYPE_CHECKING:
    from ...process import Process


def install_all(process: Process) -> None:
    process.after_import("torch", STEPS.hook)
