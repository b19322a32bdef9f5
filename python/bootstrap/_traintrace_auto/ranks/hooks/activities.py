"""Hooks that several libraries share."""

from __future__ import annotations

from _thread import get_ident
from typing import Any, Generator

from ...patches import PATCHES, Around
from ...steps import STEPS
from .. import board, events
from ..counters import COUNTERS
from ..member import MEMBER


@PATCHES.uncompiled
def catch_up() -> None:
    """A compiled optimizer's step ends for us at the next batch, backward pass or save."""
    if STEPS.is_behind and get_ident() == COUNTERS.thread:
        STEPS.catch_up()


def during(activity: int) -> Generator[None, Any, Any]:
    """A hook that can also be part of another: `result = yield from during(...)`."""
    entered = COUNTERS.enter(activity)
    try:
        return (yield)
    finally:
        if entered:
            COUNTERS.leave()


def waiting(*_: object, **__: object) -> Around:
    return during(events.WAITING)


def joining(rank: int | None, world_size: int | None) -> Around:
    """It takes what the program has said of itself, so that a rank that never joins has a name."""
    MEMBER.join(board.TRAINS, rank, world_size)
    yield from during(events.JOINING)


def saving(*_: object, **__: object) -> Around:
    """Only the outermost save makes a checkpoint. Another thread's costs the training no time."""
    if not COUNTERS.is_within_activity():
        catch_up()
        step = COUNTERS.step
        yield from during(events.SAVING)
        COUNTERS.saved(step)


def loading(*_: object, **__: object) -> Around:
    if COUNTERS.is_free():
        yield from during(events.LOADING)
        COUNTERS.loaded()


def evaluating(*_: object, **__: object) -> Around:
    COUNTERS.note(events.EVALUATING, 1)
    try:
        yield
    finally:
        COUNTERS.note(events.EVALUATING, 0)
