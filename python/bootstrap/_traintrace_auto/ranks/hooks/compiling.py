"""The time that a compiler takes."""

from __future__ import annotations

from typing import Any

from ...patches import PATCHES
from .. import events
from ..counters import COUNTERS
from .activities import during


def hook(torch: Any) -> None:
    if hasattr(torch, "compile"):  # its first call takes seconds to load the compiler
        PATCHES.wrap(torch, "compile", lambda *_, **__: during(events.COMPILING))


def hook_dynamo(callbacks: Any) -> None:
    # Callbacks that are registered in the usual way are dropped by `torch.compiler.reset`.
    PATCHES.wrap(callbacks.CompilationCallbackHandler, "run_start_callbacks", begin)
    PATCHES.wrap(callbacks.CompilationCallbackHandler, "run_end_callbacks", end)


def begin(*_: object, **__: object) -> None:
    """On any thread, since a backward pass is compiled on the autograd engine's."""
    if not COUNTERS.activity:
        COUNTERS.begin(events.COMPILING)


def end(*_: object, **__: object) -> None:
    if COUNTERS.activity == events.COMPILING:
        COUNTERS.leave()
