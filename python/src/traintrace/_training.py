"""Helpers for a training loop. They summarise, so a million steps stay a few dozen spans."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from time import perf_counter
from typing import TypeVar

from traintrace import _noop
from traintrace._names import SpanAttributes, SpanNames
from traintrace._shared import process
from traintrace._traintrace_auto.durations import Summary
from traintrace._traintrace_auto.rank import Rank
from traintrace._traintrace_auto.spans import Attributes, Failure

T = TypeVar("T")

# Beyond this many epochs or checkpoints, only the 64th, the 128th and so on get a span.
EVERY_ONE_UP_TO = 50

_seen: Counter[tuple[str, bool]] = Counter()


class _Step:
    __slots__ = ("_name", "_rank", "_start")

    def __init__(self, rank: Rank, name: str) -> None:
        self._rank, self._name = rank, name

    def __enter__(self) -> None:
        self._start = perf_counter()

    def __exit__(self, *_: object) -> None:
        self._rank.measure(self._name, self._start, perf_counter())


def step(name: str = "step") -> AbstractContextManager[object]:
    """Times a block, and makes no span. Another name starts another series, such as "forward"."""
    if name == "step":
        process.times_its_own_steps = True
    rank = process.rank or process.join()
    return _Step(rank, name) if rank else _noop.SPAN


def steps(batches: Iterable[T]) -> Iterator[T]:
    """Times each turn of a loop as `step`, and the wait for its batch as `data_wait`.

    Ranks that synchronise all take equally long over a turn; the slow one waits most for data.
    """
    process.times_its_own_steps = True
    rank = process.join()
    if rank is None:
        yield from batches
        return
    asked = perf_counter()
    for batch in batches:
        given = perf_counter()
        rank.measure("data_wait", asked, given)
        try:
            yield batch
        finally:  # a `break` ends the step too
            asked = perf_counter()
            rank.measure("step", given, asked)


@contextmanager
def epoch(number: int) -> Iterator[None]:
    """A span that summarises the steps inside it."""
    rank = process.join()
    if rank is None:
        yield
        return
    summary = Summary()
    outer, rank.epoch = rank.epoch, summary
    with _phase(rank, SpanNames.EPOCH) as attributes:
        try:
            yield
        finally:
            rank.epoch = outer
            attributes.update({**summary.attributes(), SpanAttributes.EPOCH_NUMBER: int(number)})


@contextmanager
def checkpoint() -> Iterator[None]:
    """A span around the saving of a checkpoint."""
    rank = process.join()
    if rank is None:
        yield
        return
    with _phase(rank, SpanNames.CHECKPOINT):
        yield


@contextmanager
def _phase(rank: Rank, name: str) -> Iterator[Attributes]:
    # It never becomes the current span: its children would be orphans until it ended.
    attributes: Attributes = {}
    start_ns, start, failure = time.time_ns(), perf_counter(), None
    try:
        yield attributes
    except Exception as error:
        failure = Failure.of(error)
        raise
    finally:
        rank.measure(name, start, perf_counter())
        kind = (name, failure is None)
        _seen[kind] += 1
        if _seen[kind] <= EVERY_ONE_UP_TO or _seen[kind].bit_count() == 1:
            rank.record(name, start_ns, attributes, failure)
