"""`stacks` and `restart`: what the plugin asks, and what it makes of the answer.

No operator runs. The test writes the record, so that it can give each answer.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.kubelet import stamp
from harness.process import run
from harness.tools import binaries
from harness.workload import JOBSET, resource, trainjob

STACKS, RESTART = "traintrace.dev/stacks", "traintrace.dev/restart"
STUCK = {
    "ranks": "5",
    "count": 1,
    "doing": "is in load_batch\x1b[2J",
    "frames": [
        {"file": "socket.py", "line": 7, "function": "recv"},
        {"file": "data.py", "line": 88, "function": "load_batch", "own": True},
    ],
}
WAITING = {
    "ranks": "0-4,6-7",
    "count": 7,
    "doing": "waits in all_reduce 2020",
    "frames": [{"file": "train.py", "line": 61, "function": "step", "own": True}],
}
HANG = {"id": "a", "kind": "NoProgress", "since": stamp(), "stacks": [STUCK, WAITING]}


def write(kube, **fields):
    kube.patch("TrainJob", "train", {"status": {"traintrace": fields}}, "status")


def given(kube, state="Running", spec=None, **fields):
    kube.create(trainjob(**(spec or {})))
    write(kube, state=state, **fields)


def annotations(kube):
    return kube.get("TrainJob", "train")["metadata"].get("annotations", {})


def observe(kube, **record):
    """Keeps the record as observe mode does."""
    job = kube.get("TrainJob", "train")
    owner = {key: job[key] for key in ("apiVersion", "kind")} | {"controller": True}
    owner |= {key: job["metadata"][key] for key in ("name", "uid")}
    metadata = {"ownerReferences": [owner], "labels": {f"{JOBSET}jobset-name": "train"}}
    data = {"record": json.dumps(record), "tracing": "{}"}
    kube.apply(resource("ConfigMap", "train-traintrace", metadata, data=data))


@pytest.fixture
def ask(kube, plugin):
    """Runs the plugin, and calls `answer` with the request once that is on the job."""

    def ask(key, answer, *args):
        before = annotations(kube).get(key)
        with ThreadPoolExecutor() as pool:
            done = pool.submit(plugin, *args)
            kube.wait("TrainJob", "train", lambda j: j["metadata"]["annotations"][key] != before)
            answer(annotations(kube)[key])
            return done.result()

    return ask


@pytest.fixture
def as_viewer(kube):
    rule = {
        "apiGroups": ["trainer.kubeflow.org"],
        "resources": ["trainjobs"],
        "verbs": ["get"],
    }
    role, viewer = {"kind": "Role", "name": "view"}, {"kind": "User", "name": "viewer"}
    kube.create(resource(**role, rules=[rule]))
    kube.create(resource("RoleBinding", "viewer", subjects=[viewer], roleRef=role))
    return "--as=viewer"


def dump(request, *stacks, **fields):
    return {"request": request, "time": stamp(), "stacks": stacks} | fields


def test_an_open_findings_stacks_are_shown_without_asking(kube, plugin, as_viewer):
    given(kube, findings=[HANG])
    done = plugin("stacks", "train", as_viewer)
    assert done.stdout.splitlines()[2:] == [
        "Rank 5: is in load_batch",
        "    recv  socket.py:7",
        "  > load_batch  data.py:88",
        "",
        "Ranks 0-4,6-7 (7): waits in all_reduce 2020",
        "  > step  train.py:61",
    ]
    assert "NoProgress" in done.stdout and done.stderr == ""
    one = json.loads(plugin("stacks", "train", "--rank=6", "-ojson").stdout)
    assert (one["stacks"], one["fresh"], one["finding"]) == ([WAITING], False, "NoProgress")
    assert "no stack of rank 8" in plugin("stacks", "train", "--rank=8").stderr
    assert STACKS not in annotations(kube)


def test_each_request_for_fresh_stacks_waits_for_its_own_answer(kube, ask):
    given(kube, findings=[HANG])
    for stack in STUCK, WAITING:
        done = ask(
            STACKS,
            lambda request, stack=stack: write(kube, stacks=dump(request, stack, missing=2)),
            *("stacks", "train", "--fresh", "-ojson"),
        )
        taken = json.loads(done.stdout)
        assert (taken["stacks"], taken["fresh"], taken["missing"]) == ([stack], True, 2)


def test_in_observe_mode_stacks_come_from_the_config_map_and_a_restart_is_refused(
    kube, plugin, ask
):
    kube.create(trainjob())
    observe(kube, state="Running")
    assert "Kubeflow Trainer runs it" in plugin("restart", "train").stderr
    done = ask(
        STACKS, lambda it: observe(kube, state="Running", stacks=dump(it, STUCK)), "stacks", "train"
    )
    assert "Taken just now" in done.stdout and "data.py:88" in done.stdout


def test_without_the_right_to_edit_there_is_only_what_is_stored(kube, plugin, as_viewer):
    given(kube)
    done = plugin("stacks", "train", as_viewer)
    assert done.returncode == 1 and "right to patch" in done.stderr
    write(kube, stacks=dump("earlier", WAITING))
    done = plugin("stacks", "train", as_viewer)
    assert done.returncode == 0 and "train.py:61" in done.stdout and "stored" in done.stderr
    done = plugin("restart", "train", as_viewer)
    assert done.returncode == 1 and "cannot patch" in done.stderr


@pytest.mark.parametrize(
    ("command", "job", "words"),
    [
        ("stacks", {"watching": "SwitchedOff"}, "not watched"),
        ("stacks", {"state": "Suspended"}, "Suspended, not running"),
        ("stacks", {"state": "Complete"}, "Complete, not running"),
        ("restart", {"state": "Complete"}, "Complete"),
        ("restart", {"state": "Failed"}, "Failed"),
        ("restart", {"state": "Blocked"}, "Blocked"),
        ("restart", {"spec": {"suspend": True}}, "Suspended"),
    ],
)
def test_what_cannot_be_answered_is_not_asked(kube, plugin, command, job, words):
    given(kube, **job)
    done = plugin(command, "train")
    assert done.returncode == 1 and words in done.stderr and "TrainJob train" in done.stderr
    assert annotations(kube) == {}


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (lambda it: {"restartRequest": it, "attempt": 3}, 0, "restarting, as attempt 3"),
        (lambda it: {"restartRequest": it, "state": "Suspended"}, 1, "it was Suspended"),
        (lambda it: {"state": "Complete"}, 1, "became Complete first"),
    ],
)
def test_restart_says_what_happened(kube, ask, answer, code, words):
    given(kube, attempt=2, restartRequest="earlier")
    done = ask(RESTART, lambda request: write(kube, **answer(request)), "restart", "train")
    assert done.returncode == code and words in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["logs", "stacks", "restart"])
def test_a_jobs_name_is_completed(kube, command):
    kube.create(trainjob())
    where = [f"--kubeconfig={kube.kubeconfig}", f"--namespace={kube.namespace}"]
    offered = run(binaries() / "kubectl-traintrace", "__complete", command, *where, "tr")
    assert offered.split() == ["train", ":4"]
