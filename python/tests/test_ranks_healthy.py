"""What ranks count in jobs with nothing wrong. Real PyTorch, on gloo."""

import json

import pytest

from harness.images import TORCH
from harness.tools import conda_prefix
from watched import PROGRAMS, Pod

STEPS, PAUSE = 20, 1.0
# The part in which rank 0 spends its pause.
ALONE = {"evaluates_alone": "other", "saves_alone": "checkpoint", "compiles_alone": "compile"}
# The step of rank 0's checkpoint.
HABITS = {
    "evaluates_alone": None,
    "saves_alone": 10,
    "compiles_alone": None,
    "compiles_the_model": None,
    "compiles_the_step": 10,
    "accumulates": None,
    "skips_steps": None,
}


def run(directory, *habits, **env):
    with Pod(conda_prefix(*TORCH) / "bin/python", directory, **env) as pod:
        assert pod.spawn(pod.python, PROGRAMS / "habits.py", *habits).finish().warnings == []
    return pod


@pytest.fixture(scope="module")
def pod(tmp_path_factory):
    return run(tmp_path_factory.mktemp("habits"), *HABITS)


def ranks(pod, habit):
    reports = pod.reader.reports()
    return [reports[pid] for pid in json.loads((pod.directory / "pids.json").read_text())[habit]]


@pytest.mark.parametrize("habit", HABITS)
def test_each_step_counts_once_and_no_loss_is_called_non_finite(pod, habit):
    first, second = ranks(pod, habit)
    assert first.get("checkpoint", {}).get("step") == HABITS[habit]
    for rank in (first, second):
        assert (rank["step"], rank.get("nonFiniteStep"), rank["resumed"]) == (STEPS, None, False)
        assert rank["pace"]["steps"] >= STEPS // 3
        assert (rank["seconds"]["compile"] > 0) == (
            habit.startswith("compiles_the") or (habit == "compiles_alone" and rank is first)
        )


@pytest.mark.parametrize(("habit", "part"), ALONE.items())
def test_what_rank_0_does_alone_is_in_neither_ranks_pace(pod, habit, part):
    first, second = ranks(pod, habit)
    assert first["seconds"][part] >= 0.85 * PAUSE
    waited = second["seconds"]["collectives"] + second["seconds"]["stalled"]
    assert waited - second["pace"]["steps"] * second["pace"]["collectives"] >= PAUSE / 2
    in_steps = sum(first["seconds"][each] for each in ("data", "compute", "collectives"))
    in_pace = first["pace"]["steps"] * first["pace"]["seconds"]
    assert in_pace < in_steps + PAUSE / 2


def test_counting_a_compiled_step_changes_neither_its_graphs_nor_its_result(pod, tmp_path):
    assert run(tmp_path, "compiles_the_step", BOARDS=None).ranks() == []
    name = "compiles_the_step0.json"
    assert (pod.directory / name).read_text() == (tmp_path / name).read_text()
