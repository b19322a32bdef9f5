"""How long a rank's recent steps took. Pure: times come in as arguments."""

from __future__ import annotations

from collections import deque
from itertools import islice
from math import sqrt
from typing import NamedTuple

WINDOW_SECONDS = 20.0
MIN_STEPS = 16
MAX_STEPS = 2000  # every second they are gone through, with the GIL held
RECENT_STEPS = 128  # for the median and the 95th percentile


class Step(NamedTuple):
    end: float
    seconds: float
    data: float
    collectives: float
    garbage_collection: float


class Pace:
    def __init__(self) -> None:
        self.count = 0
        self.median = 0.0
        self.slow = 0.0
        self._recent: deque[float] = deque(maxlen=RECENT_STEPS)
        self._plain: deque[Step] = deque(maxlen=MAX_STEPS)

    def add(self, step: Step, plain: bool) -> None:
        """A step is plain if it has no checkpoint, compile or evaluation in it."""
        self.count += 1
        self._recent.append(step.seconds)
        if self.count < RECENT_STEPS or self.count % 8 == 0 or step.seconds > self.slow:
            ordered = sorted(self._recent)
            self.median = ordered[len(ordered) // 2]
            # Rounded down, so that one stall among a few steps does not excuse the next.
            self.slow = ordered[(len(ordered) - 1) * 95 // 100]
        if plain:
            self._plain.append(step)

    def report(self, now: float, throttled_share: float) -> dict[str, float] | None:
        """The operator's `Pace`."""
        plain = self._plain
        # Twice the least, so that enough remain once the long ones are left out.
        while len(plain) > 2 * MIN_STEPS and plain[0].end < now - WINDOW_SECONDS:
            plain.popleft()
        if not plain:
            return None
        in_window = sum(step.end >= now - WINDOW_SECONDS for step in plain)
        latest = sorted(step.seconds for step in islice(reversed(plain), max(in_window, MIN_STEPS)))
        limit = 2 * latest[len(latest) // 2]
        ordinary = (step for step in reversed(plain) if step.seconds <= limit)
        steps = list(islice(ordinary, max(sum(each <= limit for each in latest), MIN_STEPS)))

        count = len(steps)
        _, seconds, data, collectives, collecting = (sum(part) / count for part in zip(*steps))
        own = seconds - collectives
        squares = sum((step.seconds - step.collectives - own) ** 2 for step in steps)
        return {
            "steps": count,
            "seconds": seconds,
            "data": data,
            "collectives": collectives,
            "garbageCollection": min(collecting, seconds),
            "throttled": min(throttled_share, 1.0) * seconds,
            "spread": sqrt(squares / max(count - 1, 1)),
        }
