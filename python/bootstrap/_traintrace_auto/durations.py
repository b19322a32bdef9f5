"""Summaries of how long things took, in memory that does not grow with the run."""

from __future__ import annotations

import math
from typing import Dict

from .spans import Attributes

MAX_SERIES = 16


class Durations:
    """A series in bounded memory. Buckets are 2% wide, so that is the error of the p95."""

    _BUCKETS_PER_E = 50

    def __init__(self) -> None:
        self.count = 0
        self.total = 0.0
        self.slowest = 0.0
        self.slowest_index = 0
        self.buckets: dict[int, int] = {}

    def add(self, seconds: float, index: int) -> None:
        self.count += 1
        self.total += seconds
        if seconds > self.slowest:
            self.slowest, self.slowest_index = seconds, index
        bucket = math.ceil(math.log(seconds + 1e-9) * self._BUCKETS_PER_E)
        self.buckets[bucket] = self.buckets.get(bucket, 0) + 1

    def p95(self) -> float:
        above = self.count // 20
        for bucket, count in sorted(self.buckets.copy().items(), reverse=True):
            above -= count
            if above < 0:
                return min(math.exp(bucket / self._BUCKETS_PER_E), self.slowest)
        return 0.0


class Summary(Dict[str, Durations]):
    """Every series measured over one stretch of time."""

    def __missing__(self, name: str) -> Durations:
        return self.setdefault(name if len(self) < MAX_SERIES else "other", Durations())

    def attributes(self) -> Attributes:
        return {
            f"traintrace.{name}.{key}": value
            for name, series in self.copy().items()
            if series.count
            for key, value in (
                ("count", series.count),
                ("mean_seconds", series.total / series.count),
                ("p95_seconds", series.p95()),
                ("slowest_seconds", series.slowest),
                ("slowest_index", series.slowest_index),
            )
        }
