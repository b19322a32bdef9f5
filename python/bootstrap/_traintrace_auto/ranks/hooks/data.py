"""Waiting for a DataLoader, and the workers that it waits for."""

from __future__ import annotations

import sys
from typing import Any

from ...patches import PATCHES, Around
from .. import events
from ..counters import COUNTERS
from ..member import MEMBER
from .activities import catch_up


def hook(_torch: Any) -> None:
    loaders = sys.modules["torch.utils.data.dataloader"]
    PATCHES.wrap(loaders.DataLoader, "__iter__", _fetching)
    PATCHES.wrap(loaders._BaseDataLoaderIter, "__next__", _fetching)
    PATCHES.wrap(loaders._utils.worker, "_worker_loop", _working)


def _fetching(source: Any) -> Around:
    """A loader and its iterators share a sampler, which tells them from other loaders."""
    catch_up()
    if not COUNTERS.enter(events.FETCHING, id(getattr(source, "_index_sampler", None))):
        if not COUNTERS.is_within_activity():  # a thread that fetches ahead
            yield
            COUNTERS.moved()
        return
    COUNTERS.iterator, exhausted = source, True
    try:
        yield
        exhausted = False
    finally:
        COUNTERS.iterator = None
        COUNTERS.leave(exhausted)


def _working(*_: object, **__: object) -> Around:
    with MEMBER.as_loader():
        yield
