"""What is said of a rank that does not answer. What it said of an earlier wait must not be."""

import pytest

import wire_types
from harness.images import TORCH
from harness.tools import conda_prefix
from watched import PROGRAMS, Pod, pending

# Taking this lock holds up the thread that answers, as a lack of CPU would.
SHORT_OF_CPU = """
import sys
from _traintrace_auto.ranks import board
from _traintrace_auto.ranks.counters import COUNTERS
from _traintrace_auto.ranks.member import MEMBER

print("stands still")
sys.stdin.readline()
MEMBER._witness._busy.acquire()
COUNTERS.numbers[board.BEAT_AT] = float("inf")  # so that nothing seems to hold the GIL
if sys.argv[1] == "moves":
    COUNTERS.moved()
print("is silent")
sys.stdin.readline()
"""


@pytest.fixture
def pod(tmp_path):
    with Pod(conda_prefix(*TORCH) / "bin/python", tmp_path, WORLD_SIZE=2) as pod:
        yield pod


def test_a_rank_that_is_exiting_says_so_and_waits_for_nothing(pod):
    def one_waits(first, _second):
        assert pending(first)[0]["operation"] == "barrier"

    def both_exit(first, second):
        for rank in (first, second):
            assert (rank["state"], rank["groups"], rank["communicating"]) == ("exiting", [], False)
            assert not rank["unanswered"]

    for rank in (0, 1):
        pod.spawn(pod.python, PROGRAMS / "exits.py", RANK=rank, LOCAL_RANK=rank)
    pod.until(one_waits)
    pod.write("gate", "")
    pod.until(both_exit)
    for report in pod.reader.reports(detail=True).values():
        wire_types.check(report, "RankReport")


@pytest.mark.parametrize(("then", "holds"), [("stays", True), ("moves", False)])
def test_an_earlier_answer_holds_only_until_the_rank_moves(pod, then, holds):
    def answers(rank):
        assert rank["at"] == "program0.py:8"

    program = pod.start(SHORT_OF_CPU, then, RANK=0, LOCAL_RANK=0)
    program.wait_for("stands still")
    (earlier,) = pod.until(answers)
    program.process.stdin.write(b"\n")
    program.process.stdin.flush()
    program.wait_for("is silent")
    (rank,) = pod.ranks(detail=True)
    assert (rank["state"], rank["unanswered"]) == ("running", not holds)
    assert rank["stack"] == (earlier["stack"] if holds else [])
