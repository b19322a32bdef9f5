"""Hooks that several libraries share."""

from __future__ import annotations

from _thread import get_ident

from ...patches import PATCHES, Around
from ...steps import STEPS
from .. import events
from ..counters import COUNTERS


@PATCHES.uncompiled
def catch_up() -> None:
    """A compiled optimizer's step ends for us at the next batch, backward pass or save."""
    if get_ident() == COUNTERS.thread:
        STEPS.catch_up()


def during(activity: int) -> Around:
    if COUNTERS.enter(activity):
        try:
            yield
        finally:
            COUNTERS.leave()


def waiting(*_: object, **__: object) -> Around:
    return during(events.WAITING)


def saving(*_: object, **__: object) -> Around:
    """Only the outermost save makes a checkpoint. Another thread's costs the training no time."""
    if COUNTERS.is_within_activity():
        return
    catch_up()
    step, entered = COUNTERS.step, COUNTERS.enter(events.SAVING)
    try:
        yield
    finally:
        if entered:
            COUNTERS.leave()
    COUNTERS.saved(step)


def loading(*_: object, **__: object) -> Around:
    if COUNTERS.enter(events.LOADING):
        try:
            yield
        finally:
            COUNTERS.leave()
        COUNTERS.loaded()


def evaluating(*_: object, **__: object) -> Around:
    COUNTERS.note(events.EVALUATING, 1)
    try:
        yield
    finally:
        COUNTERS.note(events.EVALUATING, 0)
