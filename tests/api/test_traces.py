"""`explain --trace` and `compare`: a job that has gone is explained from the real Jaeger."""

import json
import subprocess
import time
from contextlib import ExitStack

import pytest

from harness.kubelet import seconds
from harness.local_jaeger import local_jaeger
from harness.operator import clean_env
from harness.process import free_port
from harness.ranks import Ranks
from harness.reporter import ACCOUNT, Endpoint, death, heartbeat_flags, last_words, rank
from harness.testbed import OPERATOR_NAMESPACE
from harness.tools import binaries
from harness.trainjobs import delivered, launch, reach, recorded, resume, submit, trace_id
from harness.wait import until
from harness.workload import Caller, fragile_job, resource, runtime, trainjob, variables

TRACEBACK = """Traceback (most recent call last):
  File "train.py", line 42, in step
ValueError: bad label 7"""
WATCHED = fragile_job(pod=ACCOUNT, container={"command": ["torchrun", "train.py"]})
TIMEOUT = {"traintrace.dev/no-progress-timeout": "15s"}
AT_ONCE = {"traintrace.dev/stuck-after": "1s"}


@pytest.fixture(scope="module")
def jaeger(tmp_path_factory):
    with local_jaeger(tmp_path_factory.mktemp("jaeger")) as jaeger:
        yield jaeger


@pytest.fixture
def operator(start_operator, jaeger):
    return start_operator(*heartbeat_flags(), env=jaeger.env)


@pytest.fixture
def train(kube, kubelet, operator):
    """Starts a job of two pods, whose ranks then take steps."""
    with ExitStack() as stack:

        def train(name, annotations=None, attempt=0, **jobset):
            if attempt == 0:
                job = trainjob(name, name, nodes=2, annotations=annotations, caller=Caller())
                submit(kube, job, runtime(WATCHED, name=name, **jobset))
            pods = kubelet.run(name, 2, attempt=attempt)
            ranks = stack.enter_context(Ranks(kube, pods, Endpoint.of(operator, kube)))
            reach(kube, "Running", name)
            ranks.beat(2)
            return ranks

        yield train


@pytest.fixture
def offline(tmp_path):
    """The plugin with no kubeconfig to find."""

    def run(*args, stdin=None):
        env = clean_env({"HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "none")})
        command = [binaries() / "kubectl-traintrace", *map(str, args)]
        return subprocess.run(
            command, env=env, input=stdin, capture_output=True, text=True, timeout=120
        )

    return run


def told(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(done):
    assert (done.returncode, done.stdout) == (1, ""), done
    return done.stderr


def without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}


def test_a_deleted_job_gets_the_same_explanation_from_jaeger_and_from_a_file(
    kube, kubelet, train, jaeger, explained, offline, tmp_path
):
    healthy, crash = train("healthy"), train("crash")
    hang = train("hang", TIMEOUT)
    recovered = train("recovered", TIMEOUT, failurePolicy={"maxRestarts": 1})
    for ranks in (hang, recovered):
        ranks.hang(1, seconds_ago=12)
    culprit = crash.programs[1].reporter.pod
    kubelet.finish(culprit, 1, said=last_words(death(1), traceback=TRACEBACK))
    delivered(kube, "crash")
    quiet_from = time.time()
    recorded(kube, "recoveries", "recovered")
    recovered = train("recovered", attempt=1)
    kube.wait_event("recovered", "Recovered")
    assert seconds(recorded(kube, "training", "healthy")["progress"]["time"]) > quiet_from
    passes = jaeger.trace(trace_id(kube, "healthy")).named("trainjob.reconcile")
    assert passes and passes[-1].start < quiet_from, "storing progress is not worth a span"
    for program in healthy.programs + recovered.programs:
        kubelet.finish(program.reporter.pod)

    expected = {
        "healthy": ("Complete in", "series"),
        "crash": ("Failed: rank 1 raised ValueError: bad label 7, at train.py:42", "logs"),
        "hang": ("Failed. No progress for", "findings"),
        "recovered": ("Complete in", "recoveries"),
    }
    for name, (verdict, evidence) in expected.items():
        delivered(kube, name)
        live = explained(name)
        assert live["verdict"].startswith(verdict) and live[evidence] and live["setup"], live
        kube.delete("TrainJob", name)
        kube.wait_gone("TrainJob", name)

        trace = live["traceId"]
        traced = told(offline("explain", "--trace", trace, "--jaeger", jaeger.url, "-ojson"))
        own = ("asOf", "fromTrace", "lacks", "link", "spans")
        assert without(traced, *own) == without(live, *own)
        assert [span for span in live["spans"] if span not in traced["spans"]] == []
        assert traced["link"] == jaeger.link(trace)
        assert bool(traced["lacks"]) == (name == "crash"), traced["lacks"]
        for api in ("api/v3", "api"):
            (file := tmp_path / f"{name}.json").write_text(jaeger.download(trace, api))
            assert told(offline("explain", "--trace", file, "-ojson")) == traced | {"link": None}

    assert (
        "> load_batch  data.py:88" in offline("explain", "--trace", tmp_path / "hang.json").stdout
    )
    both = (tmp_path / "hang.json").read_text() + (tmp_path / "crash.json").read_text()
    assert "crash@-" in refusal(offline("explain", "--trace=-", stdin=both))
    assert "ValueError" in offline("explain", "crash", "--trace=-", stdin=both).stdout


def test_a_hung_job_is_explained_while_it_hangs_and_once_it_is_deleted(
    bed, kube, train, jaeger, explained, plugin
):
    train("train", AT_ONCE).hang(1, seconds_ago=12)
    trace = trace_id(kube)
    until(lambda: jaeger.trace(trace).has("trainjob.finding NoProgress"), "the finding's span")
    blame = explained()["verdict"].split(": ", 1)[1]
    assert "--jaeger" in refusal(plugin("explain", "--trace", trace))

    home = bed.kube.within(OPERATOR_NAMESPACE)
    template = {"traceUrlTemplate": jaeger.link("{traceId}")}
    home.apply(resource("ConfigMap", "traintrace-public", data=template))
    running = told(plugin("explain", "--trace", trace, "-ojson"))
    home.delete("ConfigMap", "traintrace-public")
    assert (running["state"], running["time"]) == ("Running", {})
    assert running["verdict"].endswith(blame) and "closing span" in running["lacks"][0]

    kube.delete("TrainJob", "train")
    until(lambda: jaeger.trace(trace).has("trainjob"), "the closing span")
    gone = told(plugin("explain", "--trace", jaeger.link(trace), "-ojson"))
    assert gone["verdict"].startswith("No progress for") and gone["verdict"].endswith(blame)
    assert gone["sequel"] == ["The TrainJob was then deleted."]
    assert len(gone["findings"][0]["stacks"]) == 2 and gone["lacks"] == []


def test_the_end_of_a_log_stays_out_of_the_trace(kube, kubelet, operator, jaeger, plugin):
    launch(kube, on=runtime(fragile_job()))
    kubelet.finish(kubelet.run("train", 1)[0], 1, said="+ ./train --key s3cr3t-value\nbye")
    assert "s3cr3t-value" in json.dumps(delivered(kube)["status"])
    assert "s3cr3t-value" not in jaeger.download(trace_id(kube))
    screen = plugin("explain", "--trace", jaeger.link(trace_id(kube))).stdout
    assert "exited with code 1" in screen and "a pod's log is never sent" in screen


def test_no_span_starts_before_the_call_that_made_the_job(kube, kubelet, operator, jaeger):
    kube.apply(runtime())
    until(lambda: 0.3 < time.time() % 1 < 0.7, "the middle of a second")
    called = time.time()
    kube.create(trainjob(caller=(caller := Caller()), suspend=True))
    reach(kube, "Suspended")
    resume(kube)
    kubelet.complete("train", 1)
    delivered(kube)
    trace = jaeger.trace(caller.trace_id)
    assert trace.has("trainjob", "trainjob.queued")
    starts = {span.span_id: span.start for span in trace.spans} | {caller.span_id: called}
    assert [span.name for span in trace.spans if span.start < starts[span.parent_id]] == []


def test_a_trace_that_cannot_be_had_says_what_to_do(jaeger, offline, tmp_path):
    unknown = ("explain", "--trace", Caller().trace_id)
    assert "--jaeger" in refusal(offline(*unknown))
    assert "has expired, was not sampled" in refusal(offline(*unknown, "--jaeger", jaeger.url))
    assert "not Jaeger's query API" in refusal(offline(*unknown, "--jaeger", jaeger.otlp))
    closed = refusal(offline(*unknown, "--jaeger", f"http://me:s3cr3t@127.0.0.1:{free_port()}"))
    assert "port-forward" in closed and "s3cr3t" not in closed
    assert "32 hex digits" in refusal(offline("explain", "--trace", "4bf92f35"))
    with (huge := tmp_path / "huge.json").open("wb") as file:
        file.truncate(1 << 40)
    assert "256 MiB" in refusal(offline("explain", "--trace", huge))


def test_two_runs_compare_alike_as_jobs_as_traces_and_as_files(
    kube, kubelet, operator, jaeger, plugin, offline, tmp_path
):
    runs = {
        "quick": (0.2, {"env": variables(WORKERS="s3cr3t-value"), "image": "example.com/t:1"}),
        "slow": (4.0, {"resourcesPerNode": {"limits": {"cpu": "1"}}, "image": "example.com/t:2"}),
    }
    pods = {}
    for name, (_, trainer) in runs.items():
        launch(kube, trainjob(name, trainer=trainer), runtime(WATCHED))
        (pod,) = kubelet.pods(name, 1)
        pods[name] = kubelet.start(kubelet.schedule(pod, f"gpu-{name}")), time.time()
    for name, (data, _) in runs.items():
        pod, started = pods[name]
        until(lambda end=started + data + 1.5: time.time() > end, "its steps to take their time")
        ages = {"ageSeconds": data + 0.5, "firstStepAgeSeconds": 0.1, "idleSeconds": 0}
        report = rank(step=10, seconds={"data": data, "compute": 0.5}, **ages)
        kubelet.finish(pod, said=last_words(report=report))
    traces = [delivered(kube, name)["status"]["traceId"] for name in runs]

    live = told(plugin("compare", "quick", f"{kube.namespace}/slow", "-ojson"))
    assert (live["parts"][0]["name"], live["parts"][0]["perStep"]) == ("data", [0.02, 0.4])
    assert live["differences"] == [
        {"what": "image", "a": ["example.com/t:1"], "b": ["example.com/t:2"]},
        {"what": "limits.cpu", "a": [], "b": ["1"]},
        {"what": "nodes", "a": ["gpu-quick"], "b": ["gpu-slow"]},
        {"what": "env", "a": ["WORKERS"], "b": []},
    ]
    screen = plugin("compare", "quick", "slow").stdout
    assert screen.startswith(live["verdict"]) and "only quick: WORKERS" in screen
    typed = ("compare", "--kubeconfig", kube.kubeconfig, "-n", kube.namespace)
    for words in (typed, (*typed, "slow")):
        assert offline("__complete", *words, "q").stdout == "quick\n:4\n"

    kube.delete("TrainJob", "slow")
    files = [tmp_path / f"{name}.json" for name in runs]
    for file, trace in zip(files, traces, strict=True):
        file.write_text(jaeger.download(trace))
        assert "s3cr3t-value" not in file.read_text()
    mixed = told(plugin("compare", "quick", traces[1], "--jaeger", jaeger.url, "-ojson"))
    for other in (mixed, told(offline("compare", *files, "-ojson"))):
        assert without(other, "a", "b") == without(live, "a", "b")
