"""A rank's spans and its end, the same with the bootstrap, the package, or both."""

import signal

import pytest

from harness.spans import orphans
from support import LAUNCH, TRACE, UNSAMPLED, tree

WAIT = "import sys; print('ready'); sys.stdin.read()"


def test_a_running_rank_is_in_the_trace_and_its_life_follows(pod, collector):
    program = pod.start(WAIT, TRACESTATE="vendor=1")
    marker = collector.one("rank 3")
    assert (marker.trace_id, marker.parent_id, marker.trace_state) == (TRACE, LAUNCH, "vendor=1")
    assert marker["kubeflow.trainjob.local_rank"] == 1
    assert marker["kubeflow.trainjob.world_size"] == 4
    assert marker["process.pid"] == program.process.pid

    assert program.finish().stderr == ""
    assert tree(collector) == [("rank 3", ["rank.run"])]
    assert not collector.one("rank.run").failed


def test_an_uncaught_exception_is_recorded_without_its_secrets(pod, collector):
    program = pod.run(
        """
        import os, sys
        sys.excepthook = lambda *_: print("their hook")
        def fetch():
            raise KeyError(f"s3://me:hunter2/3@bucket/x?sig=abc {os.environ['HF_TOKEN']}")
        fetch()
        """,
        code=1,
        HF_TOKEN="hf_0123456789",
    )
    assert program.stdout == "their hook\n"
    run = collector.one("rank.run")
    assert run.failed and run["error.type"] == "KeyError"
    assert run.message == "'s3://REDACTED@bucket/x?REDACTED REDACTED'"
    assert b"in fetch" in run.encoded
    assert b"hunter2" not in run.encoded and b"hf_0123" not in run.encoded


def test_a_victim_says_that_it_lost_a_peer(pod, collector):
    said = "[gloo/transport/tcp/pair.cc:547] Connection closed by peer"
    pod.run(f"raise RuntimeError({said!r})", code=1)
    assert collector.one("rank.run").message == f"Lost its connection to a peer: {said}"


def test_the_exit_code_is_the_programs(pod, collector):
    pod.run("raise SystemExit(7)", code=7)
    collector.one("rank.run")


def test_sigterm_ends_a_rank_that_is_stuck_in_native_code(pod, collector):
    # Like a collective that never completes: the interpreter gets no chance to run a handler.
    program = pod.start(
        """
        import ctypes
        lock, mutex = ctypes.CDLL(None).pthread_mutex_lock, ctypes.create_string_buffer(64)
        lock(mutex)
        print("ready")
        lock(mutex)
        """
    )
    program.wait_for("ready")
    collector.one("rank 3")
    program.process.terminate()
    program.finish(-signal.SIGTERM)
    run = collector.one("rank.run")
    assert (run["error.type"], run.message) == ("SIGTERM", "Stopped from outside, by SIGTERM")


def test_a_handler_of_the_programs_own_decides_what_sigterm_does(pod, collector):
    program = pod.start(
        """
        import signal, sys, time
        def save(*_):
            signal.signal(signal.SIGTERM, previous)
            print("saving")
            sys.stdin.read()
            sys.exit(5)
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        previous = signal.signal(signal.SIGTERM, save)
        assert previous is signal.SIG_DFL
        print("ready")
        while True:
            time.sleep(0.01)  # `signal.pause` would miss a signal that came just before it
        """
    )
    program.wait_for("ready")
    program.process.terminate()
    program.wait_for("saving")
    collector.one("rank.sigterm")
    program.finish(5)
    assert not collector.one("rank.run").failed


@pytest.mark.parametrize(
    "install",
    ["signal.signal(15, signal.SIG_IGN)", "ctypes.CDLL(None).signal(15, ctypes.c_void_p(1))"],
    ids=["python", "native"],
)
def test_a_disposition_set_before_configure_stays(configured, install):
    configured.preamble = f"import ctypes, signal\n{install}\n{configured.preamble}"
    configured.run("signal.raise_signal(15)")


def test_a_terminated_child_takes_nobody_with_it(pod, collector):
    pod.run(
        """
        import multiprocessing, time
        for _ in range(10):
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
            child.start()
            child.terminate()
            child.join()
            assert child.exitcode == -15
        """
    )
    assert tree(collector) == [("rank 3", ["rank.run"])]
    assert not collector.one("rank.run").failed


def test_helper_processes_get_no_span(pod, collector):
    pod.run(
        """
        import multiprocessing, subprocess, sys
        if __name__ == "__main__" and len(sys.argv) == 1:
            subprocess.run([sys.executable, __file__, "helper"], check=True)
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    pool.map(abs, [1])
        """
    )
    assert tree(collector) == [("rank 3", ["rank.run"])]


def test_ranks_that_a_script_launches_get_their_own(pod, collector):
    pod.run(
        """
        import os, subprocess, sys
        if "RANK" not in os.environ:
            for rank in "01":
                subprocess.run([sys.executable, __file__], env={**os.environ, "RANK": rank})
        """,
        RANK=None,
    )
    ranks = [("rank 0", ["rank.run"]), ("rank 1", ["rank.run"])]
    assert tree(collector) == [("process", [*ranks, "rank.run"])]
    assert len({span.resource["service.instance.id"] for span in collector.spans("rank.run")}) == 3


def test_a_wrapper_that_execs_leaves_no_orphan(pod, collector):
    pod.run(
        """
        import os, sys
        if len(sys.argv) == 1:
            os.execvp(sys.executable, [sys.executable, __file__, "again"])
        """
    )
    assert tree(collector) == [("rank 3", [("rank 3", ["rank.run"])])]


@pytest.mark.parametrize(
    "env",
    [{"TRACEPARENT": UNSAMPLED}, {"KUBEFLOW_TRACING_DISABLED": "1"}, {"OTEL_SDK_DISABLED": "true"}],
    ids=str,
)
def test_a_job_that_is_not_traced_sends_nothing(pod, collector, env):
    assert pod.run("pass", **env).stderr == ""
    assert collector.requests == []


def test_an_outage_at_the_start_leaves_no_orphan(pod, collector):
    collector.refuse = 503
    program = pod.start(WAIT)
    program.wait_for_warning()
    collector.refuse = None
    program.finish()
    assert tree(collector) == [("rank 3", ["rank.run"])]
    assert orphans(collector.received, caller=LAUNCH) == []
