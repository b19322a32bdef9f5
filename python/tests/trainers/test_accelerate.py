"""Last words under `accelerate launch`, which runs either torchrun's agent or one child."""

import pytest

from faults import CRASH, RAISE, TRAIN, cause
from harness.process import free_port

faults = pytest.mark.parametrize(
    ("fault", "expected"), [(RAISE, ("ValueError", None)), (CRASH, (None, "SIGSEGV"))]
)


@faults
def test_of_several_processes(job, fault, expected):
    job.container.write("train.py", TRAIN.replace("FAULT", fault))
    flags = ("--multi_gpu", "--num_processes=2", f"--main_process_port={free_port()}")
    job.container.start("accelerate", "launch", *flags, "train.py").finish(1)
    assert cause(job.container, "exception", "signal") == (1, "train.py:9", 5, *expected)


@faults
def test_of_one_process_that_is_not_yet_a_rank(job, fault, expected):
    job.container.write("train.py", f"import ctypes\n{fault}")
    job.container.start("accelerate", "launch", "--num_processes=1", "train.py").finish(1)
    assert job.container.deaths("location", "exception", "signal") == [("train.py:2", *expected)]
