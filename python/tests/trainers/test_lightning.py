"""Lightning, against the losses that its module wrote down."""

import pytest


def progress(rank):
    return rank["step"], rank["totalSteps"], rank["checkpoint"]["step"], rank["resumed"]


def test_ranks_that_lightning_starts_itself(job):
    ranks = job.run("fit.py", "--devices=2")
    assert [(it["rank"], it["worldSize"]) for it in ranks] == [(0, 2), (1, 2)]
    for rank in ranks:
        losses = job.written(f"losses{rank['rank']}.json")
        assert progress(rank) == (12, 12, 10, False) and len(losses) == 24
        assert rank["loss"] == pytest.approx(sum(losses[-2:]) / 2, rel=1e-5)
        assert "nonFiniteStep" not in rank
        spent = {part for part, seconds in rank["seconds"].items() if seconds}
        assert spent == {"startup", "data", "compute", "collectives", "checkpoint", "other"}


@pytest.mark.parametrize("package", ["lightning.pytorch", "pytorch_lightning"])
def test_a_run_that_resumes_and_then_diverges(job, package):
    [rank] = job.run("fit.py", f"--package={package}", "--epochs=2")
    assert progress(rank) == (8, 8, 5, False) and "nonFiniteStep" not in rank

    again = ("--epochs=4", "--resume=out/step=5.ckpt", "--nan-from=11")
    [rank] = job.run("fit.py", f"--package={package}", *again)
    assert progress(rank) == (16, 16, 15, True)
    assert rank["nonFiniteStep"] == 11 and "loss" not in rank
