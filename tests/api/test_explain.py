"""`kubectl traintrace explain` tells what the trace tells, with no trace backend."""

import json
import subprocess
import textwrap

import pytest

from harness.operator import clean_env
from harness.proxy import Refuse
from harness.testbed import OPERATOR_NAMESPACE
from harness.tools import binaries
from harness.trainjobs import delivered, ended, launch, reach, submit, trace_id
from harness.workload import Caller, fragile_job, resource, runtime, trainjob

pytestmark = pytest.mark.usefixtures("operator")


@pytest.fixture
def explain(plugin):
    def both():
        text, data = plugin("explain", "train"), plugin("explain", "train", "-o", "json")
        assert (text.returncode, data.returncode) == (0, 0), text.stderr + data.stderr
        assert "\x1b" not in text.stdout, "no colour in a pipe"
        return text.stdout, json.loads(data.stdout)

    return both


def test_a_finished_job_has_the_spans_of_its_trace_with_no_operator(
    kube, kubelet, operator, collector, explain
):
    launch(kube, trainjob(nodes=2))
    kubelet.complete("train", 2)
    delivered(kube)
    operator.stop()
    text, data = explain()
    assert (data["state"], data["traceId"]) == ("Complete", trace_id(kube))
    exported = {(span.name, span.span_id) for span in collector.spans() if span.derived}
    assert {(span["name"], span["spanId"]) for span in data["spans"]} == exported
    assert data["verdict"] in text and "node-1" in text


def test_a_failed_job_names_its_first_failure_though_its_logs_are_out_of_reach(
    kube, kubelet, explain
):
    launch(kube, trainjob(nodes=2), runtime(fragile_job()))
    pod = kubelet.finish(kubelet.run("train", 2)[1], 137, "OOMKilled")["metadata"]["name"]
    ended(kube, "Failed")
    _, data = explain()
    expected = {"pod": pod, "node": "gpu-1", "rank": 1, "reason": "OOMKilled", "exitCode": 137}
    assert expected.items() <= data["firstFailure"].items()
    assert pod in data["verdict"] and "OOMKilled" in data["verdict"]


def test_a_stuck_job_gives_the_schedulers_words_and_no_escape_codes(kube, kubelet, explain):
    launch(kube)
    (pod,) = kubelet.pods("train", 1)
    kubelet.unschedulable(pod, "0/4 nodes are available: 4 Insufficient nvidia.com/gpu.\x1b[2J")
    text, data = explain()
    assert [(s["reason"], s["pod"]) for s in data["stuck"]] == [
        ("Unschedulable", pod["metadata"]["name"])
    ]
    assert "Insufficient nvidia.com/gpu" in data["verdict"] and "Insufficient" in text


@pytest.mark.parametrize(
    ("job", "state", "word"),
    [
        (trainjob(runtime="absent"), "Blocked", "absent"),
        (trainjob(suspend=True), "Suspended", "suspended"),
        (trainjob(activeDeadlineSeconds=1), "Failed", "deadline"),
    ],
    ids=["blocked", "suspended", "deadline"],
)
def test_the_verdict_says_why_nothing_runs(kube, explain, job, state, word):
    submit(kube, job)
    reach(kube, state)
    _, data = explain()
    assert data["state"] == state and word in data["verdict"].lower()


def test_a_job_that_no_operator_has_seen_says_so(kube, operator, explain):
    operator.stop()
    submit(kube)
    assert "operator" in explain()[1]["verdict"]


def test_many_pods_still_fit_one_screen(kube, kubelet, explain):
    launch(kube, trainjob(nodes=40))
    kubelet.run("train", 40)
    text, data = explain()
    # Advice is prose, which the terminal may wrap. A row of the waterfall must stay whole.
    lines = [line for line in text.splitlines() if line not in data["advice"]]
    lines += [row for line in data["advice"] for row in textwrap.wrap(line, 120)]
    assert len(lines) <= 50 and max(map(len, lines)) <= 120


def test_the_link_comes_from_the_charts_template(bed, kube, explain, plugin):
    home = bed.kube.within(OPERATOR_NAMESPACE)
    template = {"traceUrlTemplate": "http://127.0.0.1:16686/trace/{traceId}"}
    home.apply(resource("ConfigMap", "traintrace-public", data=template))
    launch(kube)
    link = f"http://127.0.0.1:16686/trace/{trace_id(kube)}"
    text, data = explain()
    assert link in text and data["link"] == link == plugin("link", "train").stdout.strip()
    home.delete("ConfigMap", "traintrace-public")


def test_watch_follows_the_job_to_its_end(kube, kubelet):
    launch(kube)
    command = [
        binaries() / "kubectl-traintrace",
        "explain",
        "train",
        "--watch",
        "-n",
        kube.namespace,
    ]
    environment = clean_env({"KUBECONFIG": str(kube.kubeconfig)})
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert "Complete" not in watch.stdout.readline()
            kubelet.complete("train", 1)
            assert "Complete" in watch.communicate(timeout=60)[0]
        finally:
            watch.kill()


def test_an_unknown_job_is_one_line_and_a_failure(kube, plugin):
    done = plugin("explain", "ghost")
    assert (done.returncode, done.stdout) == (1, "")
    assert "ghost" in done.stderr and kube.namespace in done.stderr and "Usage" not in done.stderr


def test_a_new_jobs_trace_id_is_shown_before_it_has_a_status(
    kube, operator, start_operator, proxy, plugin
):
    operator.stop()
    proxy.intercept = lambda r: Refuse(500) if r.resource == "trainjobs/status" else None
    start_operator(via=proxy)
    launch(kube, trainjob(caller=(caller := Caller())))
    assert "status" not in kube.get("TrainJob", "train")
    assert json.loads(plugin("explain", "train", "-o", "json").stdout)["traceId"] == caller.trace_id
    assert json.loads(plugin("list", "-o", "json").stdout)[0]["traceId"] == caller.trace_id
