"""What `explain` and `list` make of a stored record. No operator runs: the test writes it."""

import json
import subprocess
import time

import pytest

from harness.kubelet import stamp
from harness.tools import binaries
from harness.workload import trainjob

CRASH = {
    "id": "a",
    "kind": "Exception",
    "detail": "raised ValueError: bad label 7",
    "rank": 1,
    "worldSize": 2,
    "pod": "demo-node-0-1",
    "node": "gpu-7",
    "location": "train.py:42",
    "step": 30,
    "fix": "Mend the label",
    "log": 'Traceback (most recent call last):\n  File "train.py"\nValueError: bad label 7',
    "since": stamp(),
}
PEER = {
    "id": "b",
    "kind": "Exception",
    "detail": "lost its connection to a peer",
    "rank": 0,
    "worldSize": 2,
    "consequence": True,
    "since": stamp(),
}
EARLIER = {
    "id": "c",
    "kind": "Signal",
    "detail": "was killed by SIGSEGV",
    "rank": 0,
    "pod": "demo-node-0-0",
    "survived": True,
    "since": stamp(),
}
SENTENCE = (
    "rank 1 raised ValueError: bad label 7, at train.py:42, in step 30"
    " (pod demo-node-0-1, node gpu-7)"
)


def write(kube, **fields):
    kube.patch("TrainJob", "train", {"status": {"traintrace": fields}}, "status")


@pytest.fixture
def told(kube, plugin):
    """Stores the record, and gives explain's lines, its JSON, and list's row."""
    kube.create(trainjob())

    def told(state="Running", **fields):
        period = {"index": 0, "attempt": 0, "from": stamp()}
        write(kube, state=state, since=stamp(), stints=[period], **fields)
        runs = [plugin("explain", "train"), plugin("explain", "train", "-ojson"), plugin("list")]
        for done in runs:
            assert (done.returncode, done.stderr) == (0, "")
            assert done.stdout.replace("\n", "").isprintable(), done.stdout
        text, data, listed = (done.stdout for done in runs)
        return text.splitlines(), json.loads(data), listed.splitlines()[1]

    return told


def test_a_crash_is_told_with_its_consequence_fix_and_traceback(told):
    lines, data, row = told("Failed", reason="FailedJobs", findings=[CRASH, PEER, EARLIER])
    assert lines[1:5] == [
        f"Failed: {SENTENCE}",
        "Rank 0 then lost its connection to rank 1.",
        "Fix: Mend the label.",
        "Survived: rank 0 was killed by SIGSEGV (pod demo-node-0-0).",
    ]
    assert data["logs"] == CRASH["log"].splitlines() and "  ValueError: bad label 7" in lines
    shared = {
        key: CRASH[key] for key in ("kind", "rank", "pod", "node", "location", "fix", "since")
    }
    assert data["findings"][0].items() >= (shared | {"message": SENTENCE, "until": None}).items()
    assert [finding["consequence"] for finding in data["findings"]] == [False, True, False]
    assert row.endswith(f"Exception: {SENTENCE}")


def test_the_verdict_does_not_wait_for_the_retries(told):
    lines, data, row = told(findings=[CRASH | {"until": stamp()}])
    assert (data["state"], data["verdict"]) == ("Running", f"Failed: {SENTENCE}")
    assert lines[2].startswith("The job has not ended") and SENTENCE in row


def test_no_rank_is_named_where_all_failed_alike(told):
    _, data, _ = told(findings=[CRASH | {"others": 1}])
    assert "rank" not in data["findings"][0] and data["verdict"].endswith("on all 2 ranks")


def test_a_hang_shows_its_stacks_and_the_timeout_that_would_end_it(told):
    library = [{"file": "lib.py", "line": n, "function": f"f{n}"} for n in range(30)]
    own = {"file": "data.py", "line": 88, "function": "load_batch", "own": True}
    hang = {"id": "a", "kind": "NoProgress", "detail": "rank 5 is in load_batch", "rank": 5}
    hang["stacks"] = [{"ranks": "5", "count": 1, "frames": [*library, own]}]
    hang["since"] = stamp(time.time() - 600)
    lines, data, row = told(findings=[hang])
    assert data["verdict"] == "No progress for 10 min: rank 5 is in load_batch."
    assert row.endswith(data["verdict"][:-1]) and lines[0].endswith("Running")
    assert "  > load_batch  data.py:88" in lines and len(lines) < 20
    assert sum("traintrace.dev/no-progress-timeout" in line for line in lines) == 1

    watchdog = {"noProgressTimeoutSeconds": 900}
    lines, data, _ = told(findings=[hang | {"announced": stamp()}], watchdog=watchdog)
    assert lines[0].endswith("Running, stuck") and data["advice"] == []


def test_a_finished_job_has_its_nan_recoveries_split_and_goodput(told):
    now, split = time.time(), {"startup": 10, "compute": 60, "data": 10}
    nan = {"id": "a", "kind": "NonFiniteLoss", "detail": "the loss is NaN", "since": stamp()}
    recovery = {"attempt": 1, "trigger": "Signal", "cause": "rank 1 died", "decision": "Recreate"}
    recovery |= {"time": stamp(now), "until": stamp(now + 9), "stepsLost": 23, "counted": True}
    totals = {"runningMillis": 80_000, "lostMillis": 20_000, "goodMillis": 70_000}
    lines, data, row = told(
        "Complete", findings=[nan], recoveries=[recovery], totals=totals | {"training": split}
    )
    assert data["verdict"].endswith("after 1 restart, but the loss is NaN.") and "NaN" in row
    said = "Starting attempt 1: rank 1 died. The next step came after 9 s, and 23 steps were lost."
    assert any(line.endswith(said) for line in lines)
    assert (data["recoveries"][0]["secondsToNextStep"], data["goodput"]) == (9, 0.7)
    rest = dict.fromkeys(("compile", "collectives", "checkpoint", "stalled", "other"), 0)
    assert data["training"] == split | rest
    assert "Training  startup 10s (12%), data 10s (12%), compute 60s (75%)" in lines


def test_progress_is_in_explain_list_and_each_frame_of_a_watch(kube, told):
    progress = {"step": 30, "totalSteps": 100, "stepSeconds": 0.5, "loss": 0.251234}
    lines, data, row = told(training={"progress": progress | {"time": stamp()}})
    brief = "step 30/100 (30%), loss 0.2512, 35s left"
    assert f"Progress: {brief}; 500 ms a step" in lines and brief in row
    assert data["progress"] == progress | {"remainingSeconds": 35}

    where = [f"--kubeconfig={kube.kubeconfig}", f"--namespace={kube.namespace}"]
    command = ["timeout", "100", binaries() / "kubectl-traintrace", "explain", "train", "-w"]
    with subprocess.Popen([*command, *where], stdout=subprocess.PIPE, text=True) as watch:
        shown = (line for line in watch.stdout if line.startswith("Progress"))
        assert "step 30/" in next(shown)
        write(kube, training={"progress": {"step": 31}})
        assert "step 31/" in next(shown)
        write(kube, state="Complete")
        assert "left" not in next(shown) and watch.wait() == 0


def test_an_unwatched_job_says_what_is_not_seen_and_how_to_change_that(told):
    (line,) = told(watching="Entrypoint")[1]["advice"]
    assert "ENTRYPOINT" in line and "python-auto-instrumentation=true" in line
    assert told(watching="On")[1]["advice"] == []


def test_a_tenants_text_cannot_drive_the_terminal_and_is_cut_between_words(told):
    text = "a\x1b[2Jb\x07\r\n\x9b2J\x7f\u202ec"
    fields = ("detail", "pod", "node", "location", "fix", "log")
    stack = {"ranks": text, "doing": text, "frames": [{"file": text, "function": text}]}
    findings = [
        CRASH | dict.fromkeys(fields, text) | {"stacks": [stack]},
        PEER | {"detail": text},
        EARLIER | {"detail": text},
    ]
    recovery = {"time": stamp(), "cause": text, "decision": text}
    _, data, _ = told(findings=findings, recoveries=[recovery], totals={"lastPod": text, "pods": 2})
    assert data["findings"][0]["location"] == text
    *_, row = told(findings=[CRASH | {"detail": "unbreakable " * 40}])
    assert row.endswith(" unbreakable …")
