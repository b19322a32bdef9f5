"""`make demo` and `make down`, as a newcomer runs them."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from harness import images, workload
from harness.jaeger import Jaeger
from harness.kube import Kube
from harness.process import run
from harness.release import listening
from harness.tools import CACHE, ROOT, tool
from harness.wait import until

STATE = "test-demo"
LINK = re.compile(r"(\w+) +trace +(http://127\.0\.0\.1:\d+)/trace/(\w+)")
PAGE = re.compile(r"(\w+) +page +(http://127\.0\.0\.1:\d+/\S+)")
SDK = "kubeflow.sdk.trainer."


def make(target, succeeds=True, **env):
    done = subprocess.run(
        ["make", target],
        cwd=ROOT,
        env=os.environ | {"TRAINTRACE_DEMO": STATE} | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


@pytest.fixture(autouse=True)
def _down_afterwards():
    yield
    make("down")


def traces(output):
    """Read again from the links that the demo printed, after it has exited."""
    return {job: Jaeger(url).trace(trace_id) for job, url, trace_id in LINK.findall(output)}


def assert_told(output, job, *patterns):
    """Lines about that job, in that order."""
    lines = "\n".join(re.findall(rf"^ *\d+:\d\d  {job} +(.*)", output, re.MULTILINE))
    assert re.search("(?s:.*)".join(patterns), lines), lines


def look_around(output, command):
    """Runs it after the line that the demo offers for that."""
    return run("bash", "-euc", f"{re.search('export .*', output)[0]}; {command}")


def assert_both_ranks_joined(trace, *callers):
    assert len(trace.roots) == 1, trace
    assert trace.ancestry(trace.named("trainjob.reconcile")[0]) == [*callers, "trainjob.reconcile"]
    for rank in 0, 1:
        marker = trace.named(f"rank {rank}")[0]
        assert trace.ancestry(marker) == [*callers, "trainjob.launch", f"rank {rank}"]
        assert marker.resource["k8s.pod.name"] == trace.one(f"pod node-{rank}")["k8s.pod.name"]


def assert_both_ranks_trained(trace):
    assert_both_ranks_joined(trace, f"{SDK}train", f"{SDK}create_trainjob")
    assert trace.has(f"{SDK}get_runtime", f"{SDK}poll_status")
    assert [span for span in trace.spans if span.error] == []
    for rank in 0, 1:
        (life,) = (s for s in trace.children(trace.one(f"rank {rank}")) if s.name == "rank.run")
        assert life["traintrace.step.count"] > 100


def host_state():
    mounts = Path("/proc/self/mounts").read_text()
    return (
        mounts,
        run("ip", "-brief", "link"),
        run("sysctl", "vm.overcommit_memory", "kernel.panic"),
    )


def processes_using(directory):
    return [line for line in run("ps", "-eo", "args").splitlines() if str(directory) in line]


def test_on_its_own_node_twice_and_then_gone():
    before = host_state()
    output = make("demo", CLUSTER="node")

    assert_told(output, "healthy", "Complete in ")
    assert_told(output, "crash", r"Failed: rank 1 raised IndexError: Target 7 .* at train\.py:14,")
    assert_told(
        output,
        "hang",
        r"No progress for .*: rank 1 is in load_batch, at train\.py:15\. Rank 0 waits for it",
        "Restarting in place",
        "Complete in .*, after 1 restart",
    )

    pages = dict(PAGE.findall(output))
    for job, words in {"healthy": "Complete in", "crash": "Target 7", "hang": "load_batch"}.items():
        # A page is sent before a slow cluster has answered, and its stream brings the rest.
        until(lambda url=pages[job], words=words: words in requests.get(url).text, f"{job}'s page")

    first_run = traces(output)
    assert_both_ranks_trained(first_run["healthy"])
    for job, finding in ("crash", "Exception"), ("hang", "NoProgress"):
        assert_both_ranks_joined(first_run[job], "kubectl apply")
        assert first_run[job].has(f"trainjob.finding {finding}")
    healthy = first_run["healthy"].one("trainjob")["kubeflow.trainjob.name"]
    assert_told(output, "healthy", f"is named {healthy}")
    log = look_around(output, f"kubectl traintrace logs {healthy} --rank=0")
    first, *_, last = map(float, re.findall(r"step \d+ loss (\S+)", log))
    assert last < first / 2

    output = make("demo", JOBS="healthy")
    (again,) = traces(output).values()
    assert again.trace_id != first_run["healthy"].trace_id
    assert_both_ranks_trained(again)
    assert len(look_around(output, "kubectl get trainjobs --output=name").split()) == 1

    assert processes_using(CACHE / STATE)
    make("down")
    assert processes_using(CACHE / STATE) == []
    assert not (CACHE / STATE).exists()
    assert not listening(int(LINK.search(output)[2].rpartition(":")[2]))
    assert not listening(urlsplit(PAGE.search(output)[2]).port)
    assert host_state() == before


def test_an_unknown_job_is_refused_before_anything_starts():
    assert "JOBS=hung is not one of healthy, crash, hang" in make("demo", False, JOBS="crash,hung")
    assert not (CACHE / STATE).exists()


@pytest.fixture
def current(node):
    return {
        "CLUSTER": "current",
        "JOBS": "healthy",
        "KUBECONFIG": str(node.kubeconfig),
        "IMG": images.operator().name,
        "TORCH_IMG": images.torch().name,
        "JAEGER_IMG": images.jaeger().name,
    }


def cluster_wide_objects(node):
    kinds = "namespaces,crds,clusterroles,clusterrolebindings,mutatingwebhookconfigurations"
    where = (f"--kubeconfig={node.kubeconfig}", f"--cache-dir={node.directory}/kubectl-cache")
    return set(run(tool("kubectl"), *where, "get", kinds, "--output=name").split())


def test_on_the_current_context_it_removes_only_what_it_made(node, current):
    theirs = Kube(node.kubeconfig).new_namespace("theirs")
    before = cluster_wide_objects(node)

    output = make("demo", **current)
    assert "The context is 'local'" in output
    assert_both_ranks_trained(traces(output)["healthy"])
    assert "run `make down` first" in make("demo", succeeds=False)

    theirs.create(workload.runtime(name="mine"))
    assert "The CRDs stay" in make("down")
    assert theirs.find("TrainingRuntime", "mine")
    crds = cluster_wide_objects(node) - before
    assert {name.partition(".")[0] for name in crds} == {"customresourcedefinition"}

    # Those CRDs are now somebody else's, as Kubeflow's would be.
    assert "would take over" in make("demo", succeeds=False, **current)
    make("down")
    assert cluster_wide_objects(node) == before | crds
    for name in crds:
        theirs.delete("CustomResourceDefinition", name.partition("/")[2])
        theirs.wait_gone("CustomResourceDefinition", name.partition("/")[2])
