"""What is said of a rank that does not answer. What it said of an earlier wait must not be."""

import pytest

import wire_types
from harness.images import TORCH
from harness.tools import conda_prefix
from watched import PROGRAMS, Pod, pending

# Taking the witness's lock holds up the thread that answers, as a lack of CPU would.
FALLS_SILENT = """
import faulthandler, os, sys
from _traintrace_auto.ranks import board
from _traintrace_auto.ranks.counters import COUNTERS
from _traintrace_auto.ranks.member import MEMBER

print("stands still")
sys.stdin.readline()
MEMBER._witness._busy.acquire()
{then}
print("is silent")
sys.stdin.readline()
"""
STILL_BEATS = "COUNTERS.numbers[board.BEAT_AT] = float('inf')"
# What it does next, its state, whether it is unanswered, and whether its earlier stack is given.
SILENCES = {
    "has_not_moved": (STILL_BEATS, "running", False, True),
    "has_moved": (f"{STILL_BEATS}; COUNTERS.moved()", "running", True, False),
    "writes_no_dump": ("faulthandler.unregister(MEMBER._witness._signal)", "holdsGil", True, False),
    "has_left_python": (
        "os.execlp('sh', 'sh', '-c', 'echo is silent; cat')",
        "exiting",
        False,
        False,
    ),
}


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


@pytest.mark.parametrize("silence", SILENCES)
def test_an_earlier_answer_is_given_only_while_it_holds(pod, silence):
    then, state, is_unanswered, holds = SILENCES[silence]

    def answers(rank):
        assert rank["at"] == "program0.py:8"

    def is_in_that_state(rank):
        assert rank["state"] == state

    program = pod.start(FALLS_SILENT.format(then=then), RANK=0, LOCAL_RANK=0)
    program.wait_for("stands still")
    (earlier,) = pod.until(answers)
    program.go_on()
    program.wait_for("is silent")
    pod.until(is_in_that_state, detail=False)
    (rank,) = pod.ranks(detail=True)
    assert (rank["unanswered"], rank["stack"]) == (is_unanswered, earlier["stack"] if holds else [])
