"""What is said of a rank that is stuck, and of those that wait for it. Real PyTorch, on gloo."""

import fcntl
import itertools
import os
import signal
from contextlib import contextmanager

import pytest

from harness.images import TORCH
from harness.tools import conda_prefix
from watched import PROGRAMS, Pod, line_of, own_location, pending

PROGRAM = PROGRAMS / "stuck.py"


class Job(Pod):
    def begin(self):
        self._steps = itertools.count()
        self.program = self.spawn(self.python, PROGRAM)

        def three_wait_for_the_fourth(*ranks):
            assert [rank["phase"] for rank in ranks] == ["joining"] * 3, self.program.stderr
            assert all(rank["communicating"] for rank in ranks)

        self.while_joining = self.until(three_wait_for_the_fourth)
        (self.directory / "join.gate").touch()

    @contextmanager
    def scene(self, name, ends=True):
        step = next(self._steps)
        with self.write(f"{step}.lock", "").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.write("draft", name).rename(self.directory / f"{step}.scene")
            try:
                yield step
            finally:
                self.write(f"{step}.gate", "")

        def all_go_on(*ranks):
            assert [rank["step"] for rank in ranks] == [step + 1] * 4, self.program.stderr

        if ends:
            self.until(all_go_on, detail=False)
        assert self.program.warnings == []


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with Job(conda_prefix(*TORCH) / "bin/python", tmp_path_factory.mktemp("job")) as job:
        job.begin()
        yield job


def wait_in_backward(*ranks):
    """Returns the number of the collective that they are in."""
    number = pending(ranks[0])[0]["number"]
    for rank in ranks:
        expected = {"number": number, "operation": "all_reduce", "arguments": "float32[3]"}
        assert pending(rank) == [expected]
        assert (rank["state"], rank["at"]) == ("running", line_of(PROGRAM, "backward"))
        assert rank["communicating"]
    return number


def test_ranks_that_wait_to_join_know_who_they_are(job):
    seen = [(rank["rank"], rank["worldSize"]) for rank in job.while_joining]
    assert seen == [(0, 4), (1, 4), (2, 4)]


@pytest.mark.parametrize(
    ("scene", "line", "phase"),
    [
        ("asleep", "hold", "training"),
        ("spinning", "spinning", "training"),
        ("on_a_lock", "on_a_lock", "training"),
        ("saving", "hold", "saving"),
    ],
)
def test_a_rank_has_its_line_and_is_one_collective_behind(job, scene, line, phase):
    def described(first, guilty, *others):
        number = wait_in_backward(first, *others)
        assert (guilty["state"], guilty["phase"]) == ("running", phase)
        assert guilty["at"] == line_of(PROGRAM, line)
        assert scene in [frame["function"] for frame in guilty["stack"]]
        assert guilty["groups"] == [{"name": "0/0/gloo", "size": 4, "issued": number - 1}]
        assert not guilty["communicating"]

    with job.scene(scene):
        job.until(described)


def test_a_rank_that_holds_the_gil_has_its_line_and_its_call_is_not_cut_short(job):
    def described(first, guilty, *others):
        wait_in_backward(first, *others)
        assert (guilty["state"], guilty["at"]) == ("holdsGil", line_of(PROGRAM, "holding_the_gil"))
        assert not guilty["communicating"]
        assert min(rank["idleSeconds"] for rank in (first, guilty, *others)) > 1

    with job.scene("holding_the_gil"):
        job.until(described)


def test_a_stopped_rank_has_no_line(job):
    def described(first, guilty, *others):
        wait_in_backward(first, *others)
        assert (guilty["state"], guilty["stack"], guilty["communicating"]) == ("stopped", [], False)

    with job.scene("asleep"):
        pid = job.until(lambda first, _, *others: wait_in_backward(first, *others))[1]["pid"]
        os.kill(pid, signal.SIGSTOP)
        try:
            job.until(described)
        finally:
            os.kill(pid, signal.SIGCONT)


def test_a_rank_that_waits_for_a_worker_gives_that_workers_line(job):
    def described(_first, guilty, _third, _fourth):
        assert (guilty["phase"], guilty["at"]) == ("data", line_of(PROGRAM, "for_a_worker"))
        assert own_location(guilty["loaderStack"]) == line_of(PROGRAM, "in_a_worker")

    with job.scene("in_a_worker"):
        job.until(described)
    assert list(job.boards.glob("*.loader")) == []


def test_a_compile_is_seen_even_after_a_reset(job):
    def described(_first, guilty, *_):
        assert (guilty["phase"], guilty["at"]) == ("compiling", line_of(PROGRAM, "hold"))

    with job.scene("compiling"):
        job.until(described)


def test_waits_can_be_followed_from_group_to_group(job):
    def described(*ranks):
        groups = [{group["name"]: group for group in rank["groups"]} for rank in ranks]
        waits = [[name for name, it in each.items() if "pending" in it] for each in groups]
        assert waits == [["2/0/gloo"], ["0/0/gloo"], ["1/2/gloo"], []]
        assert groups[0]["2/0/gloo"]["pending"]["operation"] == "broadcast"
        assert groups[2]["2/0/gloo"]["issued"] == 0
        assert groups[3]["1/2/gloo"] == {"name": "1/2/gloo", "size": 2, "issued": 0}
        assert list(groups[1]) == ["0/0/gloo"]

    with job.scene("in_groups"):
        job.until(described)


def test_a_receive_is_a_wait_though_no_recorder_has_it(job):
    def described(receiver, sender, *_):
        assert (receiver["at"], pending(receiver)) == (line_of(PROGRAM, "receiving"), [])
        assert (receiver["communicating"], sender["communicating"]) == (True, False)

    with job.scene("receiving"):
        job.until(described)


def test_collectives_that_no_hook_sees_are_progress(job):
    def moves(rank, *_):
        assert rank["ageSeconds"] - rank["idleSeconds"] > before["ageSeconds"] + 1.5

    before = job.ranks()[0]
    with job.scene("only_collectives"):
        job.until(moves, detail=False)


def test_a_mismatch_shows_as_two_operations_at_one_number(job):
    """The job does not recover from this, so it comes last."""

    def described(*ranks):
        waits = [pending(rank)[0] for rank in ranks]
        assert len({wait["number"] for wait in waits}) == 1
        assert [wait["operation"] for wait in waits[:3]] == ["all_reduce", "barrier", "all_reduce"]

    with job.scene("mismatch", ends=False):
        job.until(described)
