"""A reporter stops its program and starts it again, as the replies to its heartbeats say."""

import os
import signal

import pytest

from container import children

# Each run logs its start, and then does what the file `run1`, `run2` and so on says.
OBEYS = """\
import os, signal, subprocess, sys, time
print("start", sys.argv[1:], os.environ.get("LEFT_OVER"))
os.environ["LEFT_OVER"] = "1"
print(file=open("runs", "a"))
name = f"run{len(open('runs').read())}"
while not os.path.exists(name): time.sleep(0.02)
exec(open(name).read())
"""
STARTED = "start ['a b', ''] None\n"
RANK = {"RANK": 0, "LOCAL_RANK": 0}


@pytest.fixture
def start(container, operator):
    """Returns once the first round is running."""
    container.write("train.py", OBEYS)

    def start(*command, **env):
        operator.order(0, start=True)
        env = operator.env | RANK | {"TRAINTRACE_IN_PLACE": 1} | env
        program = container.start(*command or ("python", "train.py", "a b", ""), **env)
        operator.sees("running", 0)
        program.wait_for("start")
        return program

    return start


def act(container, run, source):
    container.write("draft", source).rename(container.machine.directory / f"run{run}")


def stop(operator, round):
    operator.order(round, start=False)
    return operator.sees("waiting", round)


@pytest.mark.parametrize(
    "command",
    [(), ("bash", "-c", "python train.py 'a b' ''; exit $?")],
    ids=["first", "in_a_shell"],
)
def test_a_failed_program_is_held_and_started_again(container, operator, start, command):
    program = start(*command)
    act(container, 1, "1 / 0")
    failed = operator.sees("failed", 0)
    assert [it["exception"] for it in failed["deaths"]] == ["ZeroDivisionError"]
    assert container.deaths("exception") == [("ZeroDivisionError",)]

    waiting = stop(operator, 1)
    assert waiting["deaths"] == waiting["ranks"] == [] and container.log.read_text() == ""
    assert operator.next(lambda it: it["sequence"] > waiting["sequence"] + 3)["ranks"] == []
    assert program.stdout == STARTED

    operator.order(1, start=True)
    again = operator.next(lambda it: it["ranks"])
    assert (again["program"], again["restarts"]) == ({"round": 1, "state": "running"}, 0)
    act(container, 2, "pass")
    assert program.finish().stdout == STARTED * 2 and program.warnings == []
    assert list(container.words) == ["report"]


@pytest.mark.parametrize("on_sigterm", ["SIG_IGN", "SIG_DFL"])
def test_waiting_means_that_no_process_is_left(container, operator, start, on_sigterm):
    program = start(TRAINTRACE_GRACE_SECONDS=1)
    source = f"""
        subprocess.Popen("trap '' TERM; sleep 999 & echo detached; wait", shell=True,
                         start_new_session=True)
        signal.signal(signal.SIGTERM, signal.{on_sigterm})
        print("stuck"); os.kill(os.getpid(), signal.SIGSTOP); time.sleep(999)
    """
    act(container, 1, source)
    program.wait_for("stuck"), program.wait_for("detached")
    stop(operator, 1)
    left = children(container.first_pid)
    assert [pid for pid in left if open(f"/proc/{pid}/cmdline").read()] == []  # noqa: SIM115


def test_a_program_has_its_grace_period_to_save(container, operator, start):
    program = start(TRAINTRACE_GRACE_SECONDS=999)
    source = """
        signal.signal(signal.SIGTERM, lambda *_: (print("saving"), input(), sys.exit(3)))
        print("ready"); time.sleep(999)
    """
    act(container, 1, source)
    program.wait_for("ready")
    operator.order(1, start=False)
    program.wait_for("saving")
    assert operator.next()["program"] == {"round": 0, "state": "running"}
    program.go_on()
    assert operator.sees("waiting", 1)["deaths"] == []


def test_a_new_pod_waits_for_its_round_and_an_old_order_does_nothing(container, operator):
    container.write("train.py", OBEYS)
    operator.order(4, start=False)
    program = container.start("python", "train.py", TRAINTRACE_IN_PLACE=1, **operator.env)
    operator.sees("waiting", 4)
    operator.order(3, start=True)
    for _ in range(3):
        assert operator.next()["program"] == {"round": 4, "state": "waiting"}
    assert program.stdout == ""
    operator.order(4, start=True)
    program.wait_for("start")


def test_with_no_order_it_starts_and_fails_as_any_container_does(container, operator):
    program = container.run("print(1); exit(7)", 7, TRAINTRACE_IN_PLACE=1, **operator.env | RANK)
    assert program.stdout == "1\n" and container.deaths("code") == [(7,)]


@pytest.mark.parametrize(("state", "code"), [("running", 5), ("failed", 1), ("waiting", 143)])
def test_a_pod_that_is_deleted_goes(container, operator, start, state, code):
    program = start()
    handles = "signal.signal(15, lambda *_: sys.exit(5)); print('ready'); time.sleep(999)"
    act(container, 1, handles if state == "running" else "print('ready'); 1 / 0")
    program.wait_for("ready")
    stop(operator, 1) if state == "waiting" else operator.sees(state, 0)
    os.kill(container.first_pid, signal.SIGTERM)
    program.finish(code)


def test_a_shells_helper_that_fails_is_not_held(container, operator):
    container.write("helper.py", "1 / 0")
    operator.order(0, start=True)
    script = "python helper.py || python -c 'exit(3)' || echo went on"
    shell = container.shell(script, TRAINTRACE_IN_PLACE=1, **operator.env)
    assert shell.finish().stdout == "went on\n"


RESUMES = """\
import os, torch, torch.distributed as dist
dist.init_process_group("gloo")
rank, path = dist.get_rank(), os.environ["CHECKPOINT"]
first, weight = torch.load(path) if os.path.exists(path) else (0, torch.ones(1))
for step in range(first, 10):
    if (rank, step, first) == (1, 5, 0):
        raise ValueError("bad label 7")
    gradient = weight * (rank + 1)
    dist.all_reduce(gradient)
    weight = weight + gradient
    if rank == 0:
        torch.save((step + 1, weight), path)
    dist.barrier()
print(first, weight.item())
dist.destroy_process_group()
"""


def test_two_pods_of_torchrun_resume_together(torch_containers, operator, tmp_path):
    def all_are(state, round):
        for pod in "01":
            program = {"round": round, "state": state}
            operator.next(lambda it: (it["pod"], it["program"]) == (pod, program))  # noqa: B023

    pods = [torch_containers(), torch_containers()]
    operator.order(0, start=True)
    for number, pod in enumerate(pods):
        pod.write("train.py", RESUMES)
        env = operator.env | {"TRAINTRACE_POD_UID": number, "CHECKPOINT": tmp_path / "checkpoint"}
        flags = ("--nnodes=2", f"--node-rank={number}")
        pod.start("torchrun", *flags, "train.py", TRAINTRACE_IN_PLACE=1, **env)
    failed = operator.next(lambda it: (it["pod"], it["program"]["state"]) == ("1", "failed"))
    assert [(it["rank"], it["location"]) for it in failed["deaths"]] == [(1, "train.py:7")]
    operator.order(1, start=False)
    all_are("waiting", 1)
    operator.order(1, start=True)
    assert [pod.program.finish().stdout for pod in pods] == [f"5 {4.0**10}\n"] * 2
