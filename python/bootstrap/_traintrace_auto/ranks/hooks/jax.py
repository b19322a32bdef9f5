"""JAX tells of its compiles. It has no event for a step, a batch, a loss or a collective."""

from __future__ import annotations

import sys
from typing import Any

from ...patches import PATCHES, Around
from .. import board
from ..member import MEMBER
from . import compiling
from .activities import joining

_COMPILE_EVENTS = "/jax/core/compile/"


class Compiles:
    """A scalar marks the start of each stage, and a duration its end. Tracing nests."""

    def __init__(self) -> None:
        self._depth = 0

    def started(self, event: str, *_: object, **__: object) -> None:
        if event.startswith(_COMPILE_EVENTS):
            MEMBER.join(board.LAUNCHED)
            self._depth += 1
            compiling.begin()

    def ended(self, event: str, *_: object, **__: object) -> None:
        if event.startswith(_COMPILE_EVENTS) and self._depth:
            self._depth -= 1
            if not self._depth:
                compiling.end()


def hook(jax: Any) -> None:
    PATCHES.wrap(jax.distributed, "initialize", _joining)
    if hasattr(jax.monitoring, "register_scalar_listener"):
        compiles = Compiles()
        jax.monitoring.register_event_duration_secs_listener(compiles.ended)
        jax.monitoring.register_scalar_listener(compiles.started)


def _joining(*args: Any, **kwargs: Any) -> Around:
    given = {**dict(zip(("num_processes", "process_id"), args[1:])), **kwargs}
    yield from joining(given.get("process_id"), given.get("num_processes"))
    # `jax.process_index` would start the backends, which the program may yet configure.
    state = sys.modules["jax._src.distributed"].global_state
    MEMBER.join(board.IN_GROUP, state.process_id, state.num_processes)
