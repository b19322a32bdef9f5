"""All that the training thread does for us: it reads a clock, and stores numbers."""

from __future__ import annotations

from _thread import get_ident
from collections import deque
from math import isfinite
from time import monotonic

from . import board, events
from .board import ACTIVITY, MOVED_AT, STEP
from .events import LEFT, NOTHING, STEPPED, Event

# They wait here for the sampler, or for the process to become a rank.
MAX_EVENTS = 16384
# A scaler halves its scale at each step that it skips. This many take any usual scale below 1.
MAX_SKIPPED_STEPS = 20


class Counters:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.numbers = board.blank_numbers()  # the board's, once this process is a rank
        self.numbers[board.BORN] = self.numbers[MOVED_AT] = monotonic()
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self.activity = NOTHING
        self.step = 0
        self.has_stepped = False
        self.has_scaler = False
        self.iterator: object = None  # the DataLoader's, while the training thread waits for it
        self._collecting = 0.0
        self._collecting_since = 0.0
        self._first_bad: int | None = None
        self._last_bad = self._last_good = -1
        self.train_here()

    def train_here(self) -> None:
        """Makes the calling thread the training thread."""
        self.numbers[board.THREAD] = self.thread = get_ident()

    def enter(self, activity: int, loader: int = 0) -> bool:
        """Whether the activity has begun, in which case the caller must `leave` it."""
        if self.activity or get_ident() != self.thread:
            return False
        self.begin(activity, loader)
        return True

    def begin(self, activity: int, loader: int = 0) -> None:
        """As `enter`, for a thread that the training thread is waiting for."""
        self.numbers[ACTIVITY] = self.activity = activity
        self.events.append((monotonic(), activity, loader))

    def leave(self, exhausted: bool = False) -> None:
        self.numbers[MOVED_AT] = now = monotonic()
        self.numbers[ACTIVITY] = self.activity = NOTHING
        self.events.append((now, LEFT, exhausted))

    def is_free(self) -> bool:
        """Whether the caller is the training thread, in no activity."""
        return not self.activity and get_ident() == self.thread

    def is_within_activity(self) -> bool:
        """Whether the caller is the training thread, in an activity."""
        return bool(self.activity) and get_ident() == self.thread

    def note(self, kind: int, value: float = 0) -> None:
        self.events.append((monotonic(), kind, value))

    def moved(self) -> None:
        self.numbers[MOVED_AT] = monotonic()
        self.note(events.MOVED)

    def stepped(self, step: int) -> None:
        self.numbers[MOVED_AT] = now = monotonic()
        if not self.has_stepped:
            self.has_stepped = True
            self.numbers[board.FIRST_STEP_AT] = now
        self.numbers[STEP] = self.step = step
        self.events.append((now, STEPPED, self._collecting))

    def starts_from(self, step: int, total: float) -> None:
        """A framework is about to train, from a checkpoint if `step` is not 0."""
        self.numbers[STEP] = self.step = step
        self.numbers[board.TOTAL_STEPS] = total if 0 < total < 2**53 else 0
        if not self.has_stepped:
            self.numbers[board.RESUMED] = step > 0
        self._first_bad, self._last_bad, self._last_good = None, -1, -1
        self.numbers[board.NON_FINITE_STEP] = board.ABSENT

    def saved(self, step: int) -> None:
        """A save has ended, of the state after this step."""
        if self.has_stepped:
            self.numbers[board.SAVED_STEP] = step
            self.numbers[board.SAVED_AT] = monotonic()

    def loaded(self) -> None:
        if not self.has_stepped:
            self.numbers[board.RESUMED] = True

    def saw_loss(self, step: int, loss: float) -> None:
        """Follows the run of steps with a loss that is not finite. A step may have many losses."""
        if not isfinite(loss):
            if self._first_bad is None or self._last_bad < self._last_good < step:
                self._first_bad = step
            self._last_bad = step
            excused = self.has_scaler and step - self._first_bad < MAX_SKIPPED_STEPS
            self.numbers[board.NON_FINITE_STEP] = board.ABSENT if excused else self._first_bad
        elif self._first_bad is not None:
            if self._last_bad < self._last_good < step:
                self._first_bad = None
                self.numbers[board.NON_FINITE_STEP] = board.ABSENT
            self._last_good = step

    def time_collection(self, phase: str, _info: object) -> None:
        """For `gc.callbacks`. A collection on any thread holds the GIL, and so the training."""
        if phase == "start":
            self._collecting_since = monotonic()
        elif self._collecting_since:
            self._collecting += monotonic() - self._collecting_since


COUNTERS = Counters()
