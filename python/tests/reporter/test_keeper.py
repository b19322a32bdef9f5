"""A program behaves under a keeper as it does without one. Most tests here run it both ways."""

import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from container import children
from harness.wait import until
from support import BOOTSTRAP, TRACEPARENT

both_ways = pytest.mark.parametrize("watch", [None, 1], ids=["unwatched", "watched"])
COUNTS_SIGNALS = """
import os, signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGRTMIN, signal.SIGRTMIN + 1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready")
while (number := signal.sigwait(wanted)) != signal.SIGRTMIN + 1:
    print(signal.Signals(number).name)
"""


def outside(container, source, **env):
    """Not as a first process."""
    container.write("train.py", source)
    return container.machine.spawn(container.python, "train.py", **env)


@pytest.mark.parametrize(
    "source",
    [
        "import sys; print(sys.stdin.read(), sys.argv, sys.flags); sys.exit(42)",
        "def f(): raise ValueError('x')\nf()",
        "import os, signal; os.kill(os.getpid(), signal.SIGUSR1)",
        "import ctypes; ctypes.string_at(0)",
        "raise KeyboardInterrupt",
        "import signal as s; print(*map(s.getsignal, range(1, 23)), s.pthread_sigmask(0, []))",
        "import os, sys, pickle; print(sys.excepthook is sys.__excepthook__, "
        "pickle.loads(pickle.dumps(os.kill)) is os.kill, type('A', (), {'f': sys.exit})().f(9))",
        "import multiprocessing as m; p = m.Process(target=lambda: 1 / 0); p.start(); p.join()",
        "import threading; print(threading.active_count()); import os; os.wait()",
    ],
)
def test_output_and_exit_status_are_the_same(container, source):
    def outcome(watch):
        program = outside(container, source, TRAINTRACE_WATCH=watch)
        program.process.communicate(b"input", timeout=60)
        return program.process.returncode, program.stdout, program.stderr

    assert outcome(1) == outcome(None)


@both_ways
@pytest.mark.parametrize("traced", [None, TRACEPARENT], ids=["untraced", "traced"])
def test_a_first_process_outlives_sigterm_unless_it_handles_it(container, watch, traced):
    source = """
        import signal, sys, time
        def leave(*_):
            print("saving"); sys.stdin.read(); sys.exit(5)
        def alive(*_):
            signal.signal(signal.SIGTERM, leave); print("alive")
        signal.signal(signal.SIGRTMIN, alive)
        print("ready")
        while True: time.sleep(0.01)
    """
    container.write("train.py", source)
    program = container.start("python", "train.py", TRAINTRACE_WATCH=watch, TRACEPARENT=traced)
    program.wait_for("ready")
    os.kill(container.first_pid, signal.SIGTERM)
    os.kill(container.first_pid, signal.SIGRTMIN)
    program.wait_for("alive")
    os.kill(container.first_pid, signal.SIGTERM)
    program.wait_for("saving")
    program.finish(5)


@both_ways
def test_a_first_process_that_waits_for_sigterm_gets_it(container, watch):
    container.write("train.py", COUNTS_SIGNALS)
    program = container.start("python", "train.py", TRAINTRACE_WATCH=watch)
    program.wait_for("ready")
    os.kill(container.first_pid, signal.SIGTERM)
    program.wait_for("SIGTERM")


@both_ways
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_any_other_process_dies_of_a_signal(container, watch, number):
    source = "import os, time; print(os.getpid(), '.'); time.sleep(999)"
    program = outside(container, source, TRAINTRACE_WATCH=watch)
    program.wait_for(".")
    program.process.send_signal(number)
    program.finish(-number)
    maps = Path(f"/proc/{program.stdout.split()[0]}/maps")
    until(lambda: not maps.exists() or not maps.read_text(), "the program to end")
    assert container.log.read_text() == ""


@both_ways
def test_a_signal_to_the_group_comes_once(container, watch):
    container.write("train.py", COUNTS_SIGNALS)
    # Job control makes it the leader of a group, as mpirun does. Real-time signals never merge.
    shell = container.shell("set -m; python train.py & wait", TRAINTRACE_WATCH=watch)
    shell.wait_for("ready")
    [leader] = children(container.first_pid)
    if watch:
        until(lambda: os.getpgid(leader) != leader, "the keeper to leave the group")
    os.killpg(leader, signal.SIGRTMIN)
    os.kill(leader, signal.SIGRTMIN + 1)
    assert shell.finish().stdout == "ready\nSIGRTMIN\n"


def test_ctrl_c_comes_once_and_the_terminal_can_be_read(container):
    container.write("train.py", "print(input().upper())" + COUNTS_SIGNALS)
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", container.python, "train.py"],
        env={key: str(value) for key, value in container.machine.env.items()},
        cwd=container.machine.directory,
        stdin=theirs,
        stdout=subprocess.PIPE,
        text=True,
    ) as keeper:
        try:
            os.write(ours, b"typed\n")
            assert [keeper.stdout.readline() for _ in range(2)] == ["TYPED\n", "ready\n"]
            # Held back until the program has had its own, so that a second would not merge with it.
            keeper.send_signal(signal.SIGSTOP)
            os.write(ours, b"\x03")
            assert keeper.stdout.readline() == "SIGINT\n"
            keeper.send_signal(signal.SIGCONT)
            keeper.send_signal(signal.SIGRTMIN + 1)
            assert (keeper.stdout.read(), keeper.wait()) == ("", 0)
        finally:
            keeper.kill()
            os.close(ours), os.close(theirs)


def test_a_first_process_reaps_orphans(container):
    source = """
        import os, subprocess, time
        orphan = subprocess.check_output("sleep 0.1 >/dev/null & echo $!", shell=True, text=True)
        while os.path.exists("/proc/" + orphan.strip()): time.sleep(0.01)
    """
    container.run(source)


def test_a_thread_of_the_images_sitecustomize_runs_in_the_program(container):
    source = "import threading as t; t.Thread(target=t.Event().wait, daemon=True).start(); print(0)"
    theirs = container.write("image/sitecustomize.py", source)
    source = "import threading; print(threading.active_count()); 1 / 0"
    program = container.run(source, code=1, PYTHONPATH=f"{BOOTSTRAP}:{theirs.parent}")
    assert program.stdout == "0\n2\n" and container.deaths("exception") == [("ZeroDivisionError",)]


def test_the_keeper_imports_none_of_the_programs_modules(container, operator):
    theirs = container.write("lib/ssl.py", "print('their ssl')")
    container.write("train.py", "input()")
    env = operator.env | {"PYTHONPATH": f"{BOOTSTRAP}:{theirs.parent}"}
    program = container.start("python", "train.py", **env)
    operator.next()
    assert program.stdout == ""


@pytest.mark.parametrize("in_place", [None, 1])
@pytest.mark.parametrize("module", ["keeper", "reporting", "deaths", "heartbeats", "in_place"])
def test_a_failure_of_ours_leaves_the_program_running(container, operator, module, in_place):
    mount = shutil.copytree(BOOTSTRAP, container.machine.directory / "mount")
    (mount / f"_traintrace_auto/reporter/{module}.py").write_text("raise OSError('broken')")
    env = operator.env | {"PYTHONPATH": mount, "TRAINTRACE_IN_PLACE": in_place}
    program = container.run("print('trained'); raise SystemExit(6)", code=6, **env)
    assert program.stdout == "trained\n" and len(program.stderr.splitlines()) <= 1


@pytest.mark.parametrize("broken", ["TRAINTRACE_WATCH_DIR", "TRAINTRACE_TERMINATION_LOG"])
def test_so_does_a_path_that_is_not_there(container, broken):
    program = container.run("import sys; print('trained'); sys.exit(6)", 6, **{broken: "/no/where"})
    assert program.stdout == "trained\n" and len(program.warnings) == 1


def test_so_does_a_full_volume(container):
    container.write("train.py", "print('trained'); 1 / 0")
    fill = "mount -t tmpfs -o size=4k none volume; head -c 4096 /dev/zero >volume/full"
    program = container.shell(f"{fill}; exec python train.py", RANK=0, LOCAL_RANK=0).finish(1)
    assert program.stdout == "trained\n" and len(program.warnings) == 1


def test_notes_of_helpers_do_not_pile_up(container):
    source = """
        import os, time
        for _ in range(300):
            os.waitpid(os.fork() or os._exit(0), 0)
        while len(os.listdir(os.environ["TRAINTRACE_WATCHED_IN"])) > 150: time.sleep(0.05)
    """
    container.run(source)


@both_ways
def test_a_containers_own_inline_program_joins_the_trace(container, collector, watch):
    env = {"TRAINTRACE_WATCH": watch, "TRACEPARENT": TRACEPARENT}
    container.start(container.python, "-c", "pass", **env).finish()
    assert not collector.one("rank.run").failed
