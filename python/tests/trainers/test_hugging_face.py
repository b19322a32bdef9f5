"""A fine-tune of distilgpt2, against the Trainer's own log."""

import json
import math
import shutil

import pytest


@pytest.fixture
def fine_tune(job, model):
    def run(processes=None, **settings):
        return job.run("fine_tune.py", json.dumps(settings), processes=processes, **model)

    yield run
    shutil.rmtree(job.directory / "out", ignore_errors=True)  # a gigabyte


def test_two_ranks_evaluate_save_and_resume(job, fine_tune):
    settings = {"num_train_epochs": 2, "eval_strategy": "epoch", "ddp_backend": "gloo"}
    ranks = fine_tune(2, save_strategy="steps", save_steps=5, **settings)
    log = job.written("log.json")
    assert [entry["step"] for entry in log] == [1, 2, 3, 4, 5, 6, 7, 8]
    assert log[-1]["loss"] < log[0]["loss"]
    assert [(it["rank"], it["worldSize"]) for it in ranks] == [(0, 2), (1, 2)]
    for rank in ranks:
        assert (rank["step"], rank["totalSteps"], rank["checkpoint"]["step"]) == (8, 8, 8)
        assert not rank["resumed"] and "nonFiniteStep" not in rank
        spent = {part for part, seconds in rank["seconds"].items() if seconds}
        assert spent == {"startup", "data", "compute", "collectives", "checkpoint", "other"}
    # Each rank has the loss of its own batches, and the Trainer logs their mean.
    assert sum(it["loss"] for it in ranks) / 2 == pytest.approx(log[-1]["loss"], rel=1e-4)
    heard = job.heard(0)
    assert {it["checkpoint"]["step"] for it in heard if "checkpoint" in it} == {5, 8}
    assert {it["totalSteps"] for it in heard if it["step"]} == {8}

    ranks = fine_tune(2, resume_from_checkpoint="out/checkpoint-5", **settings)
    assert [(it["step"], it["totalSteps"], it["resumed"]) for it in ranks] == [(8, 8, True)] * 2
    assert min(it["step"] for it in job.heard(0) if "totalSteps" in it) == 5


def test_a_nan_is_seen_though_the_trainer_logs_a_finite_loss(job, fine_tune):
    [rank] = fine_tune(learning_rate=1e30, max_steps=4)
    log = job.written("log.json")
    assert all(math.isfinite(entry["loss"]) for entry in log)
    good_steps = [math.isfinite(entry["grad_norm"]) for entry in log].index(False)
    assert (rank["step"], rank["nonFiniteStep"], rank["resumed"]) == (4, good_steps, False)
    assert "loss" not in rank and "checkpoint" not in rank
