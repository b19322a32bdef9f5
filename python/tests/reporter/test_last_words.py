"""What a container's termination message says, for programs that need no PyTorch."""

import os
from datetime import UTC, datetime

import pytest

from harness.images import OPEN_MPI
from harness.tools import conda_prefix

RANK = {"RANK": 3, "LOCAL_RANK": 1, "WORLD_SIZE": 4}
# As torchrun does: it starts two ranks, and when one fails it stops the other and exits with 1.
LAUNCHER = """
import os, subprocess, sys
env = lambda rank: {**os.environ, "RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2"}
start = lambda rank: subprocess.Popen([sys.executable, "train.py"], env=env(rank), stdout=-1)
ranks = [start("0")]
ranks[0].stdout.readline()
ranks.append(start("1"))
ranks[1].wait()
ranks[0].terminate()
ranks[0].wait()
sys.exit(1)
"""


def test_an_exception_has_its_type_message_line_and_traceback(container):
    container.write("data.py", "import json\ndef load():\n    json.loads('{')")
    before = datetime.now(UTC)
    program = container.run("import data\ndata.load()", code=1, **RANK)
    keys = ("rank", "worldSize", "exception", "location", "step")
    assert container.deaths(*keys) == [(3, 4, "JSONDecodeError", "data.py:3", None)]
    [death] = container.words["deaths"]
    assert death["message"].startswith("Expecting property name")
    assert before < datetime.fromisoformat(death["time"]) < datetime.now(UTC)
    assert container.traceback.startswith(
        'Traceback (most recent call last):\n  File "train.py", line 2, in <module>\n'
        '  File "data.py", line 3, in load\n  File "json/__init__.py"'
    )
    assert container.words["report"]["state"] == "exited" and program.warnings == []


@pytest.mark.parametrize(
    ("source", "code", "death"),
    [
        ("import absent", 1, {"exception": "ModuleNotFoundError", "location": "train.py:1"}),
        ("\nif", 1, {"exception": "SyntaxError", "location": "train.py:2"}),
        (
            "import ctypes\nctypes.string_at(0)",
            139,
            {"signal": "SIGSEGV", "location": "train.py:2"},
        ),
        (
            "import ctypes, faulthandler\nfaulthandler.enable()\nctypes.string_at(0)",
            139,
            {"signal": "SIGSEGV", "location": None},
        ),
        ("import os\nos.kill(os.getpid(), 9)", 137, {"signal": "SIGKILL", "outOfMemory": None}),
        ("import sys\nsys.exit(3)", 3, {"code": 3, "location": "train.py:2", "exception": None}),
        ("import sys\nsys.exit('no data')", 1, {"code": 1, "message": "no data"}),
        ("import os\nos._exit(4)", 4, {"code": 4, "location": None}),
        ("import sys\nsys.excepthook = print\n1 / 0", 1, {"exception": "ZeroDivisionError"}),
        ("import sys\ntry: {}[1]\nexcept Exception: sys.exit(1)", 1, {"exception": "KeyError"}),
        ("import sys\ntry: sys.exit(2)\nexcept SystemExit: raise SystemExit(5)", 5, {"code": 5}),
        (
            "import sys\ntry: sys.exit(2)\nexcept SystemExit as it: sys.exit(it.code)",
            2,
            {"code": 2, "location": "train.py:2"},
        ),
        ("raise ConnectionResetError('Connection reset by peer')", 1, {"lostPeer": None}),
        ("raise RuntimeError('[gloo/pair.cc] Connection closed by peer')", 1, {"lostPeer": True}),
    ],
)
def test_each_way_to_die(container, source, code, death):
    container.run(source, code, **RANK)
    assert container.deaths("rank", *death) == [(3, *death.values())]


def test_success_leaves_only_a_ranks_report(container):
    container.run("pass")
    assert container.log.read_text() == ""
    container.run("pass", **RANK)
    assert list(container.words) == ["report"] and container.words["report"]["rank"] == 3


def test_a_bare_exit_code_leaves_the_kubelet_to_quote_the_log(container):
    container.run("raise SystemExit(2)", code=2)
    assert container.log.read_text() == ""


def test_the_programs_own_text_comes_first_and_ours_is_short_and_has_no_secret(container):
    source = """
        import os
        open(os.environ["TRAINTRACE_TERMINATION_LOG"], "w").write("mine " * 300)
        def deep(n):
            if n: deep(n - 1)  # a line of source
            key = os.environ["HF_TOKEN"]
            raise ValueError(f"start {key} s3://me:pw@host \\x1b[2J\\udc80" + "語" * 9999 + " end")
        deep(200)
    """
    container.run(source, code=1, HF_TOKEN="hunter22", **RANK)
    text = container.log.read_text()
    assert text.startswith("mine " * 300 + "\ntraintrace/1 {") and len(text.encode()) <= 4096
    [(message,)] = container.deaths("message")
    assert message.startswith("start REDACTED s3://REDACTED@host") and message.endswith("語 end")
    assert not any(it in text for it in ("hunter22", "\x1b", "\\u001b", "a line of source"))
    assert "line 7, in deep" in container.traceback


def test_a_message_quotes_no_command_and_no_source(container):
    container.run("import subprocess\nsubprocess.run(['false', 'hunter22'], check=True)", code=1)
    assert container.deaths("message") == [("a command ended with status 1",)]
    source = (
        "import traceback\ntry: 'hunter22' + 1\nexcept TypeError: text = traceback.format_exc()"
    )
    container.run(source + "\nraise OSError('remote: ' + text)", code=1)
    assert container.deaths("message")[0][0].startswith("remote: TypeError: can only")
    assert "hunter22" not in container.log.read_text()


@pytest.mark.parametrize("on_sigterm", ["signal.SIG_DFL", "lambda *_: sys.exit(7)", "lambda: 0"])
def test_a_rank_that_its_launcher_stopped_is_left_out(container, on_sigterm):
    container.write("launch.py", LAUNCHER)
    source = f"""
        import os, signal, sys, time
        if os.environ["RANK"] == "1":
            os.kill(os.getpid(), signal.SIGTERM)
        signal.signal(signal.SIGTERM, {on_sigterm})
        print()
        time.sleep(999)
    """
    container.write("train.py", source)
    container.start(container.python, "launch.py").finish(1)
    assert container.deaths("rank", "signal") == [(1, "SIGTERM")]


@pytest.mark.parametrize("file", ["memory.events", "memory/memory.oom_control"])
def test_a_kill_is_the_oom_killers_if_the_cgroup_counts_it(container, file):
    path = f"/sys/fs/cgroup/{file}"
    container.write(
        "train.py", f"import os\nopen('{path}', 'w').write('oom_kill 3')\nos.kill(0, 9)"
    )
    cgroup = (
        f"mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory; echo oom_kill $N >{path}"
    )
    for before, is_oom in ((2, True), (3, None)):
        container.shell(f"{cgroup}; exec python train.py", N=before, **RANK).finish(137)
        assert container.deaths("signal", "outOfMemory") == [("SIGKILL", is_oom)]


def test_a_wrappers_error_is_followed_to_its_child(container):
    container.write("inner.py", "import absent")
    container.run("import subprocess\nsubprocess.run(['python', 'inner.py'], check=True)", code=1)
    assert container.deaths("exception", "location") == [("ModuleNotFoundError", "inner.py:1")]


def test_a_helper_that_failed_is_not_why_the_program_did(container):
    container.write("inner.py", "import absent")
    container.run("import subprocess\nsubprocess.run(['python', 'inner.py'])\n1 / 0", code=1)
    assert container.deaths("exception") == [("ZeroDivisionError",)]


def test_of_a_shells_programs_the_last_to_fail_or_to_train_speaks(container):
    for name, source in {"a": "{}[0]", "b": "1 / 0", "upload": "pass"}.items():
        container.write(f"{name}.py", source)
    container.shell("python a.py; python b.py; python upload.py; exit 1").finish(1)
    assert container.deaths("exception") == [("ZeroDivisionError",)]
    assert container.log.read_text().count("Traceback") == 1
    container.shell("python a.py || python upload.py", **RANK).finish()
    assert list(container.words) == ["report"]


def test_a_restarted_container_forgets_its_last_life(container):
    container.run("1 / 0", code=1, **RANK)
    container.run("import os; os._exit(2)", code=2, **RANK | {"RANK": 2})
    assert container.deaths("rank", "code") == [(2, 2)] and "restarts" not in container.words
    assert len(list(container.volume.glob("container-*"))) == 1


def test_kubectl_exec_is_not_watched(container):
    container.write("probe.py", "1 / 0")
    container.shell("echo up; read").wait_for("up")
    enter = ["nsenter", f"--target={container.first_pid}", "--user", "--pid", "--mount", "--wd"]
    probe = container.machine.spawn(*enter, "--preserve-credentials", "python", "probe.py").finish(
        1
    )
    assert "ZeroDivisionError" in probe.stderr
    assert container.log.read_text() == "" and not list(container.volume.glob("container-*"))


@pytest.mark.parametrize(
    ("fault", "code", "death"),
    [
        ("1 / 0", 1, (1, "ZeroDivisionError", None)),
        ("os.kill(os.getpid(), 9)", 137, (1, None, "SIGKILL")),
    ],
)
def test_mpirun(container, fault, code, death):
    source = f"""
        import os, time
        open("up" + os.environ["OMPI_COMM_WORLD_RANK"], "w").close()
        while os.environ["OMPI_COMM_WORLD_RANK"] != "1" or not os.path.exists("up0"):
            time.sleep(0.05)
        {fault}
    """
    container.write("train.py", source)
    mpirun = conda_prefix(OPEN_MPI[5]) / "bin/mpirun"
    flags = ["--allow-run-as-root", "--oversubscribe", "--host", "localhost:3", "-n", "3"]
    path = f"{mpirun.parent}:{os.environ['PATH']}"
    container.start(mpirun, *flags, container.python, "train.py", PATH=path).finish(code)
    assert container.deaths("rank", "exception", "signal") == [death]
