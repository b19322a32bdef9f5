"""DeepSpeed's own loop, on its CPU accelerator."""

import pytest


def progress(rank):
    saved = rank.get("checkpoint", {}).get("step")
    return rank["step"], saved, rank["resumed"], rank.get("nonFiniteStep")


@pytest.mark.parametrize("stage", [2, 3])
def test_a_step_counts_once_however_often_zero_calls_the_optimizer(job, stage):
    ranks = job.run("zero.py", f"--stage={stage}", processes=2)
    assert job.written("calls0.json") > 6
    assert [progress(rank) for rank in ranks] == [(6, 4, False, None)] * 2
    assert not any("totalSteps" in rank or "loss" in rank for rank in ranks)

    ranks = job.run("zero.py", f"--stage={stage}", "--nan-from=5", processes=2)
    assert [progress(rank) for rank in ranks] == [(6, None, True, 5)] * 2
