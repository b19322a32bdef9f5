"""What ranks count, against real PyTorch."""

import json

import pytest

from harness.images import TORCH
from harness.tools import conda_prefix
from watched import PROGRAMS, Pod

# Each loop's steps, first non-finite step, latest checkpoint, and whether it resumed.
LOOPS = {
    "diverges": (10, 6, None, False),
    "recovers": (10, None, None, False),
    "scaler_skips": (10, None, None, False),
    "scaler_diverges": (40, 5, None, False),
    "scaler_disabled": (10, 8, None, False),
    "two_optimizers": (4, None, None, False),
    "second_phase": (25, None, None, False),
    "subclass": (3, None, None, False),
    "saves": (5, None, 3, False),
    "resumes": (1, None, None, True),
    "loads_data": (1, None, None, False),
    "shards_resume_and_save": (3, None, 2, True),
    "shards_save_later": (5, None, 2, False),
    "own_work": (1, None, None, False),
    "starts_a_loader": (3, None, None, False),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def run(program, *args, **env):
        with Pod(conda_prefix(*TORCH) / "bin/python", tmp_path_factory.mktemp("pod"), **env) as pod:
            assert pod.spawn(pod.python, PROGRAMS / program, *args).finish().warnings == []
        return pod

    return run


@pytest.fixture(scope="module")
def loops(run):
    return run("loops.py", *LOOPS)


@pytest.fixture(scope="module")
def planted(run):
    return run("planted.py")


def written(pod, name):
    return json.loads((pod.directory / f"{name}.json").read_text())


@pytest.mark.parametrize("name", LOOPS)
def test_steps_losses_and_checkpoints(loops, name):
    child = written(loops, "children")[name]
    assert child["code"] == 0, loops.programs[0].stderr
    reports = loops.reader.reports()
    assert len(reports) == len(LOOPS)
    report = reports[child["pid"]]
    saved = report.get("checkpoint", {}).get("step")
    assert (report["step"], report.get("nonFiniteStep"), saved, report["resumed"]) == LOOPS[name]
    assert (report["rank"], report["worldSize"], report["state"]) == (0, 1, "exited")
    assert "loss" not in report and "totalSteps" not in report


def test_each_part_of_the_time_is_within_three_points_of_what_the_program_measured(planted):
    for rank in planted.ranks():
        seconds, spent = rank["seconds"], written(planted, rank["rank"])["spent"]
        margin = 0.03 * sum(seconds.values())
        for part in ("data", "checkpoint", "compile", "other"):
            assert seconds[part] == pytest.approx(spent[part], abs=margin), (part, seconds, spent)
        stepping = seconds["compute"] + seconds["collectives"]
        assert stepping == pytest.approx(spent["compute"] + spent["backward"], abs=margin)
        # Each of 48 backward passes computes for 10 ms before it waits.
        assert seconds["collectives"] < spent["backward"] - 0.48
        assert seconds["startup"] > 0 and seconds["stalled"] == 0
        assert (rank["step"], rank["checkpoint"]["step"]) == (24, 10)


def test_the_slow_rank_works_while_the_other_waits_in_ddp(planted):
    fast, slow = (rank["pace"] for rank in planted.ranks())
    assert 16 <= fast["steps"] <= 21
    assert fast["collectives"] - slow["collectives"] == pytest.approx(0.06, abs=0.025)
    assert fast["seconds"] == pytest.approx(slow["seconds"], rel=0.15)


def test_the_program_has_the_same_bits_graphs_and_modules_as_unwatched(planted, run):
    unwatched = run("planted.py", BOARDS=None)
    assert unwatched.ranks() == []
    assert written(planted, 0)["outcome"] == written(unwatched, 0)["outcome"]
