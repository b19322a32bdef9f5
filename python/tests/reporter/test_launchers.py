"""Unedited PyTorch under its real launchers."""

from pathlib import Path

import pytest

from faults import CRASH, RAISE, TRAIN, cause
from harness.process import free_port
from support import TRACEPARENT

TORCHRUN = ("torchrun", "--nproc-per-node=2")
LOADS = """\
import os, torch

class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 9

    def __getitem__(self, index):
        FAULT

list(torch.utils.data.DataLoader(Data(), num_workers=1))
"""


def test_the_sdks_command_with_an_exception(torch_container):
    torch_container.write("source", TRAIN.replace("FAULT", RAISE))
    script = """
        python -m pip --version >pip_install.log 2>&1
        read -r -d '' SCRIPT <source
        printf "%s" "$SCRIPT" >"train.py"
        torchrun "train.py"
    """
    torch_container.shell(script, PET_NPROC_PER_NODE=2).finish(1)
    found = cause(torch_container, "exception", "message")
    assert found == (1, "train.py:9", 5, "ValueError", "bad label 7")
    assert torch_container.words["report"]["rank"] == 0


def test_torchrun_turns_a_signal_into_1(torch_container):
    torch_container.write("train.py", TRAIN.replace("FAULT", CRASH))
    torch_container.start(*TORCHRUN, "train.py").finish(1)
    assert cause(torch_container, "signal") == (1, "train.py:9", 5, "SIGSEGV")


@pytest.mark.parametrize(
    ("method", "fault", "expected"),
    [
        ("spawn", RAISE, ("train.py:9", 5, "ValueError", None)),
        ("fork", CRASH, ("train.py:9", 5, None, "SIGSEGV")),
    ],
)
def test_multiprocessing(torch_container, method, fault, expected):
    torch_container.write("train.py", TRAIN.replace("FAULT", fault))
    torch_container.start("python", "train.py", method).finish(1)
    assert cause(torch_container, "exception", "signal") == (1, *expected)


def test_a_spawned_child_that_dies_before_it_is_a_rank(torch_container):
    source = "import torch\ndef train(_):\n    import absent\n"
    torch_container.run(
        source + "torch.multiprocessing.start_processes(train, start_method='fork')", 1
    )
    assert torch_container.deaths("exception", "location") == [
        ("ModuleNotFoundError", "train.py:3")
    ]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("return {}['label']", ("KeyError", None, "train.py:8", "'label'")),
        ("os.kill(os.getpid(), 7)", (None, "SIGBUS", None, "shared memory")),
    ],
)
def test_a_loaders_worker(torch_container, fault, expected):
    torch_container.run(LOADS.replace("FAULT", fault), code=1)
    [death] = torch_container.deaths("inLoader", "exception", "signal", "location", "message")
    assert death[:4] == (True, *expected[:3]) and expected[3] in death[4]
    assert "return {}" not in torch_container.log.read_text()


def test_torchruns_own_restarts_are_counted_and_explained(torch_container, operator):
    source = """\
        import os, sys, time
        attempt, rank = int(os.environ["TORCHELASTIC_RESTART_COUNT"]), os.environ["RANK"]
        open(f"up{attempt}{rank}", "w").close()
        while not os.path.exists(f"up{attempt}0" if attempt < 2 and rank == "1" else "go"):
            time.sleep(0.05)
        sys.exit(3 + attempt if attempt < 2 else 0)
    """
    torch_container.write("train.py", source)
    program = torch_container.start(*TORCHRUN, "--max-restarts=2", "train.py", **operator.env)
    beat = operator.next(lambda it: it["restarts"] == 2 and len(it["ranks"]) == 2)
    assert [(it["rank"], it["code"]) for it in beat["deaths"]] == [(1, 4)]
    assert "train.py" in beat["traceback"] and "rendezvousSeconds" not in beat
    Path(torch_container.machine.directory, "go").touch()
    program.finish()
    assert torch_container.words["restarts"] == 2 and "deaths" not in torch_container.words


def test_a_launcher_that_waits_for_its_peer_says_so(torch_container, operator):
    torch_container.write("train.py", "")
    torch_container.start("torchrun", "--nnodes=2", "train.py", **operator.env)
    assert operator.next(lambda it: it.get("rendezvousSeconds", 0) > 1)["ranks"] == []


def test_a_death_names_its_ranks_span_once_the_collector_has_it(container, collector):
    container.write("train.py", "import sys; sys.stdin.read(); 1 / 0")
    program = container.start("python", "train.py", RANK=1, LOCAL_RANK=1, TRACEPARENT=TRACEPARENT)
    span = collector.one("rank 1")
    program.finish(1)
    assert container.deaths("span") == [(span.span_id,)]
    nowhere = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    container.run("1 / 0", 1, RANK=1, LOCAL_RANK=1, TRACEPARENT=TRACEPARENT, **nowhere)
    assert container.deaths("rank", "span") == [(1, None)]
