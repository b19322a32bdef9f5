"""What the operator retries, splits and drops, how long it waits, and where it posts."""

import socket
from itertools import pairwise

import pytest
import yaml

from harness.jaeger_build import jaeger_binary
from harness.otlp import Collector
from harness.process import Daemon, free_port
from harness.render import traintrace
from harness.spans import conflicts, orphans
from harness.trainjobs import delivered, ended, launch, reach
from harness.wait import until
from harness.workload import expanded_env, trainjob

JOB = "kubeflow.trainjob.name"
POD = {"pod node-0", "pod.schedule", "pod.run"}
WHOLE_LIFE = {"trainjob.submit", "trainjob.launch", "trainjob", *POD}


@pytest.fixture(params=["http/protobuf", "grpc"])
def either(request):
    with Collector(request.param) as collector:
        yield collector


def names(collector, job):
    return {span.name for span in collector.spans(job=job) if span.derived}


def dropped(operator, reason):
    return operator.metric("traintrace_spans_dropped_total", reason=reason)


def finish(kube, kubelet, *jobs):
    for name in jobs:
        launch(kube, trainjob(name))
        kubelet.complete(name, 1)
        ended(kube, "Complete", name)


@pytest.mark.parametrize("status", [400, 413, 500])
def test_refused_spans_are_dropped_with_their_descendants_and_the_rest_arrive(
    kube, kubelet, start_operator, either, status
):
    def is_bad(span):
        return span.attributes.get(JOB) == "doomed" or (
            span.attributes.get(JOB) == "maimed" and span.name == "pod node-0"
        )

    either.refuse = 503  # So that all three jobs share a batch.
    either.refuse_if = lambda spans: status if any(map(is_bad, spans)) else None
    operator = start_operator(env=either.env)
    finish(kube, kubelet, "doomed", "maimed", "train")
    either.refuse = None
    for name in ("doomed", "maimed", "train"):
        delivered(kube, name)

    assert names(either, "doomed") == set()
    assert names(either, "maimed") == WHOLE_LIFE - POD
    assert names(either, "train") == WHOLE_LIFE
    assert orphans(either.received) == [] and conflicts(either.received) == []
    assert dropped(operator, "rejected") == 2
    assert dropped(operator, "orphaned") >= len(WHOLE_LIFE) + 1
    assert operator.metric("traintrace_spans_pending") == 0
    blamed = ",".join(record.get("trainjobs", "") for record in operator.records)
    assert set(blamed.split(",")) == {"", f"{kube.namespace}/doomed", f"{kube.namespace}/maimed"}


def test_what_a_job_makes_after_its_root_was_dropped_is_never_sent(
    kube, kubelet, operator, collector
):
    collector.refuse_if = lambda spans: 400 * any(s.name == "trainjob.submit" for s in spans)
    launch(kube)
    until(lambda: dropped(operator, "rejected"), "the root to be dropped")
    kubelet.complete("train", 1)
    delivered(kube)
    assert collector.spans(job="train") == []


def test_a_deleted_jobs_refused_span_is_dropped(kube, kubelet, operator, collector):
    collector.refuse_if = lambda spans: 400 * any("was deleted" in s.message for s in spans)
    launch(kube, trainjob("doomed"))
    reach(kube, "Pending", "doomed")
    kube.delete("TrainJob", "doomed")
    until(lambda: dropped(operator, "rejected"), "the span to be dropped")
    finish(kube, kubelet, "train")
    delivered(kube)
    assert names(collector, "train") == WHOLE_LIFE
    assert operator.metric("traintrace_spans_pending") == 0


def test_a_batch_that_is_too_large_is_split_and_nothing_is_lost(
    kube, kubelet, start_operator, either
):
    either.refuse_if = lambda spans: 413 if len(spans) > 1 else None
    operator = start_operator(env=either.env)
    finish(kube, kubelet, "train")
    delivered(kube)
    assert either.refused and names(either, "train") == WHOLE_LIFE
    assert orphans(either.received) == []
    assert operator.metric("traintrace_spans_dropped_total") == 0
    assert either.spans("traintrace.probe") == []


def test_a_collector_that_refuses_everything_is_not_sent_the_same_spans_for_ever(
    kube, kubelet, start_operator, either
):
    either.refuse, either.message = 400, "no tenant given"
    operator = start_operator(env=either.env)
    finish(kube, kubelet, "train")
    until(lambda: len(either.refused) > 4, "several tries")
    assert {span.name for spans in either.refused[1:] for span in spans} == {"traintrace.probe"}
    assert "no tenant given" in operator.log

    either.refuse = None
    delivered(kube)
    assert names(either, "train") == WHOLE_LIFE


def test_a_partial_success_is_counted_and_logged_and_not_retried(
    kube, kubelet, start_operator, either
):
    either.reject, either.message = lambda span: span.name == "pod.run", "too old"
    operator = start_operator(env=either.env)
    finish(kube, kubelet, "train")
    delivered(kube)
    assert [span.name for spans in either.refused for span in spans] == ["pod.run"]
    assert dropped(operator, "rejected") == 1
    until(
        lambda: operator.metric("traintrace_spans_exported_total") == len(either.received),
        "the count of exported spans",
    )
    assert "too old" in operator.log


def test_the_pause_that_a_collector_asks_for_is_kept(kube, start_operator, either):
    either.retry_after = 2
    either.refuse_if = lambda spans: 429 if len(either.refused) < 2 else None
    start_operator(env=either.env)
    launch(kube)
    either.wait("trainjob.launch")
    assert min(later - earlier for earlier, later in pairwise(either.arrivals[:3])) >= 2


@pytest.mark.parametrize(
    ("variable", "given", "path"),
    [
        ("TRACES_ENDPOINT", "", "/"),
        ("TRACES_ENDPOINT", "/ingest/spans", "/ingest/spans"),
        ("TRACES_ENDPOINT", "/v1/traces/", "/v1/traces/"),
        ("ENDPOINT", "/otlp/", "/otlp/v1/traces"),
    ],
)
def test_the_operator_and_its_pods_post_to_the_same_url(
    kube, start_operator, collector, variable, given, path
):
    collector.path = path
    start_operator(env={f"OTEL_EXPORTER_OTLP_{variable}": collector.endpoint + given})
    pod = expanded_env(launch(kube))
    collector.wait("trainjob.launch")
    assert traintrace("probe", env=pod).returncode == 0
    assert pod[f"OTEL_EXPORTER_OTLP_{variable}"].startswith(collector.endpoint)


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_real_collector_takes_gzip_and_makes_us_split_a_large_batch(
    kube, kubelet, start_operator, collector, tmp_path, protocol
):
    port = free_port()
    address = {"endpoint": f"127.0.0.1:{port}"}
    # Its HTTP receiver says that a request is too large with a 400.
    small = address | {"max_request_body_size": 1500}
    pipeline = {"receivers": ["otlp"], "exporters": ["otlphttp"]}
    config = {
        "receivers": {
            "otlp": {"protocols": {"grpc": address} if protocol == "grpc" else {"http": small}}
        },
        "exporters": {"otlphttp": {"endpoint": collector.endpoint}},
        "service": {"pipelines": {"traces": pipeline}, "telemetry": {"metrics": {"level": "none"}}},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    gateway = Daemon([jaeger_binary(), f"--config={tmp_path}/config.yaml"], tmp_path / "log")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        gateway.until(listens, "the collector to listen")
        settings = {
            "ENDPOINT": f"http://127.0.0.1:{port}",
            "PROTOCOL": protocol,
            "COMPRESSION": "gzip",
        }
        operator = start_operator(env={f"OTEL_EXPORTER_OTLP_{k}": v for k, v in settings.items()})
        finish(kube, kubelet, "train")
        delivered(kube)
        until(lambda: names(collector, "train") == WHOLE_LIFE, "the whole trace")
        assert operator.metric("traintrace_spans_dropped_total") == 0
    finally:
        gateway.kill()
