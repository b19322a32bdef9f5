"""Where the time goes when pauses last minutes, on a clock of the test's own."""

import sys

import pytest

from support import BOOTSTRAP

sys.path.append(str(BOOTSTRAP))

from _traintrace_auto.ranks import events
from _traintrace_auto.ranks.ledger import Ledger

TRAINING, HELD_OUT = 1, 2


class Rank:
    """A step is 0.1 s of data, 0.7 s of compute and 0.2 s in a collective."""

    def __init__(self):
        self.now, self.ledger = 0.0, Ledger(0.0)

    def event(self, kind, value=0):
        self.ledger.record(self.now, kind, value)

    def spend(self, activity, seconds, value=0):
        self.event(activity, value)
        self.now += seconds
        self.event(events.LEFT)

    def batch(self):
        self.spend(events.FETCHING, 0.1, TRAINING)
        self.now += 0.3
        self.event(events.BACKWARD)
        self.now += 0.4
        self.spend(events.WAITING, 0.2)

    def train(self, steps, batches=1):
        for _ in range(steps):
            for _ in range(batches):
                self.batch()
            self.event(events.STEPPED)

    def evaluate(self, seconds):
        for _ in range(seconds):
            self.spend(events.FETCHING, 0.5, HELD_OUT)
            self.now += 0.5

    def sleep(self, seconds):
        self.now += seconds


PAUSES = {
    "a long checkpoint": (lambda rank: rank.spend(events.SAVING, 600), {"checkpoint": 600}),
    "a long compile": (lambda rank: rank.spend(events.COMPILING, 600), {"compile": 600}),
    "a long evaluation": (lambda rank: rank.evaluate(600), {"other": 600}),
    "a short wait for a peer": (lambda rank: rank.spend(events.WAITING, 9), {"collectives": 9}),
    "a long wait for a peer": (lambda rank: rank.spend(events.WAITING, 600), {"stalled": 600}),
    "a short sleep": (lambda rank: rank.sleep(9), {"other": 9}),
    "a long sleep": (lambda rank: rank.sleep(600), {"stalled": 600}),
}


@pytest.mark.parametrize("name", PAUSES)
def test_a_pause_goes_to_its_part_and_leaves_the_pace_alone(name):
    pause, expected = PAUSES[name]
    rank = Rank()
    rank.train(50)
    pause(rank)
    rank.train(10)
    steps = {"data": 6, "compute": 42, "collectives": 12}
    seconds = rank.ledger.seconds()
    extra = {part: spent - steps.get(part, 0) for part, spent in seconds.items()}
    assert extra == pytest.approx(dict.fromkeys(seconds, 0) | expected, abs=0.2)
    pace = rank.ledger.pace.report(rank.now, 0.0)
    assert (pace["seconds"], pace["data"], pace["collectives"]) == pytest.approx((1, 0.1, 0.2))
    assert rank.ledger.pace.slow == pytest.approx(1)


def test_steps_that_accumulate_for_minutes_are_no_stall():
    rank = Rank()
    rank.train(5, batches=120)
    seconds = {part: spent for part, spent in rank.ledger.seconds().items() if spent}
    assert seconds == pytest.approx({"data": 60, "compute": 420, "collectives": 120})
    assert rank.ledger.pace.slow == pytest.approx(120)
