"""`submit`, `link` and `list`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from fleet.plugin import Plugin
from harness.process import free_port
from harness.spans import orphans
from harness.trainjobs import reach
from harness.workload import Caller, resource, trainjob

LINK = "https://traces.invalid/trace/"


@pytest.fixture
def plugin(install, kube, collector):
    release = install(
        exporter={"endpoint": collector.endpoint}, traceUrlTemplate=LINK + "{traceId}"
    )
    release.replica()
    return Plugin(release, kube)


def submit(plugin, *documents, flags=(), **env):
    return plugin("submit", "-f", "-", *flags, stdin=yaml.safe_dump_all(documents), env=env)


def test_submit_continues_the_callers_trace_and_link_repeats_its_url(plugin, collector):
    caller = Caller()
    done = submit(plugin, trainjob(), TRACEPARENT=caller.traceparent, TRACESTATE="vendor=1")
    assert done.stdout == f"trainjob/train created\ntrace: {LINK}{caller.trace_id}\n"
    launch = collector.one("trainjob.launch")
    assert (launch.parent_id, launch.trace_state) == (caller.span_id, "vendor=1")
    assert plugin("link", "train").stdout == f"{LINK}{caller.trace_id}\n"


@pytest.mark.parametrize("exit_code", [0, 1])
def test_from_a_laptop_with_no_collector_the_trace_is_whole_and_wait_gives_the_outcome(
    plugin, kubelet, collector, exit_code
):
    dead = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    with ThreadPoolExecutor() as background:
        waiting = background.submit(submit, plugin, trainjob(), flags=["--wait"], **dead)
        kubelet.finish(kubelet.run("train", 1)[0], exit_code)
        done = waiting.result()
    assert done.returncode == exit_code
    assert LINK + collector.one("trainjob").trace_id in done.stdout
    assert orphans(collector.received) == []


def test_each_refusal_says_why(plugin, kube):
    def refusal(done):
        assert done.returncode == 1
        return done.stderr

    done = submit(plugin, trainjob(), TRACEPARENT="nonsense")
    assert done.returncode == 0 and "ignored TRACEPARENT" in done.stderr
    assert "already exists" in refusal(submit(plugin, trainjob()))
    assert "no TrainJob" in refusal(submit(plugin))
    assert "numNodes" in refusal(submit(plugin, trainjob("negative", nodes=-1)))
    assert "numNode" in refusal(submit(plugin, trainjob("typo", trainer={"numNode": 2})))
    nameless = resource("ConfigMap", "")
    assert "metadata.name is missing" in refusal(submit(plugin, nameless, trainjob("companion")))
    assert [job["metadata"]["name"] for job in kube.items("TrainJob")] == ["train"]

    assert "absent" in refusal(plugin("link", "absent"))
    submit(plugin, trainjob("unsampled", caller=Caller(flags="00")))
    assert "traintrace.dev/tracing: always" in refusal(plugin("link", "unsampled"))
    assert "forbidden" in refusal(plugin("list", "-A"))


def test_list_gives_each_jobs_state_cause_and_trace_in_one_request(plugin, kube, kubelet, testbed):
    caller = Caller()
    kube.create(trainjob("fine", caller=caller, labels={"team": "vision"}))
    kube.create(trainjob("orphan", runtime="absent"))
    for name in ("oom", "stuck"):
        kube.create(trainjob(name))
    kubelet.run("fine", 1)
    victim = kubelet.finish(kubelet.run("oom", 1)[0], 137, "OOMKilled")
    kubelet.waiting(kubelet.pods("stuck", 1)[0], "ErrImagePull", "no such image")
    for name, state in {"fine": "Running", "orphan": "Blocked", "oom": "Failed"}.items():
        reach(kube, state, name)
    kube.wait("TrainJob", "stuck", lambda job: job["status"]["traintrace"]["reason"])

    rows = {row["name"]: row for row in json.loads(plugin("list", "-ojson").stdout)}
    assert (rows["fine"]["cause"], rows["fine"]["traceId"]) == (None, caller.trace_id)
    assert rows["oom"]["cause"] == (
        f"OOMKilled: container node of pod {victim['metadata']['name']} was OOMKilled,"
        " with no memory limit of its own (node gpu-0)"
    )
    assert rows["orphan"]["cause"].startswith("RuntimeNotFound: TrainingRuntime absent")
    assert rows["stuck"]["cause"].startswith("ErrImagePull: ")
    engineer = f"system:serviceaccount:{kube.namespace}:engineer"
    asked = [e["objectRef"] for e in testbed.audit_events() if e["user"]["username"] == engineer]
    assert [
        target["resource"] for target in asked if target.get("namespace") == kube.namespace
    ] == ["trainjobs"]

    heading, row = plugin("list", "-l", "team=vision").stdout.splitlines()
    assert heading.split()[:3] == ["NAME", "STATE", "FOR"]
    assert row.split()[:2] == ["fine", "Running"] and caller.trace_id in row

    plugin.kubeconfig = kube.kubeconfig  # The administrator's, whose namespace is `default`.
    everywhere = json.loads(plugin("list", "-A", "-ojson").stdout)
    assert {row["name"] for row in everywhere if row["namespace"] == kube.namespace} == set(rows)


def test_link_does_not_wait_for_the_status(install, kube):
    release, caller = install(traceUrlTemplate=LINK + "{traceId}"), Caller()
    operator = release.replica()
    kube.create(trainjob(caller=caller))
    reach(kube, "Pending")
    operator.kill()
    kube.patch("TrainJob", "train", {"status": {"traintrace": None, "traceId": None}}, "status")
    assert Plugin(release, kube)("link", "train").stdout == f"{LINK}{caller.trace_id}\n"
