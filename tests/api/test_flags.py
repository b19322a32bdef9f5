"""Each flag and variable of `traintrace run` has an effect."""

import json
import os
import socket
import threading
from contextlib import suppress

import pytest

from harness.operator import Operator
from harness.otlp import Collector
from harness.render import traintrace
from harness.tools import binaries
from harness.trainjobs import launch, reach, submit
from harness.wait import until
from harness.workload import env, runtime, trainjob


def test_the_service_name_and_resource_attributes_are_used(kube, start_operator, collector):
    start_operator(
        env={
            "OTEL_SERVICE_NAME": "gpu-fleet",
            "OTEL_RESOURCE_ATTRIBUTES": "k8s.cluster.name=a%2Cb,service.name=no",
        }
    )
    job = launch(kube)
    resource = collector.one("trainjob.launch").resource
    assert (resource["service.name"], resource["k8s.cluster.name"]) == ("gpu-fleet", "a,b")
    assert env(job)["OTEL_SERVICE_NAME"] == "trainer-node"


def test_an_empty_variable_counts_as_unset(kube, start_operator, collector):
    names = (
        "SERVICE_NAME",
        "SDK_DISABLED",
        "TRACES_SAMPLER",
        "EXPORTER_OTLP_PROTOCOL",
        "EXPORTER_OTLP_TRACES_ENDPOINT",
    )
    start_operator(env={f"OTEL_{name}": "" for name in names})
    launch(kube)
    assert collector.one("trainjob.launch").resource["service.name"] == "traintrace"


@pytest.mark.parametrize(("protocol", "path"), [("http/protobuf", "/v1/traces"), ("grpc", "")])
def test_the_traces_variables_beat_the_general_ones(
    kube, start_operator, collector, protocol, path
):
    with Collector(protocol, required_headers={"authorization": "Bearer a=b"}) as specific:
        settings = {
            "ENDPOINT": specific.endpoint + path,
            "PROTOCOL": protocol,
            "HEADERS": "authorization=Bearer%20a%3Db, x-other=1",
            "COMPRESSION": "gzip",
        }
        start_operator(env={f"OTEL_EXPORTER_OTLP_TRACES_{k}": v for k, v in settings.items()})
        job = launch(kube)
        specific.wait("trainjob.launch")
    assert collector.requests == []
    given = env(job)
    assert (given["OTEL_EXPORTER_OTLP_ENDPOINT"], given["OTEL_EXPORTER_OTLP_PROTOCOL"]) == (
        specific.endpoint,
        protocol,
    )
    if protocol != "grpc":  # gRPC's server keeps its own headers to itself.
        assert specific.requests[0]["content-encoding"] == "gzip"


def test_a_grpc_endpoint_with_no_scheme_is_plain_when_insecure(kube, start_operator):
    with Collector("grpc") as grpc:
        bare = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"127.0.0.1:{grpc.port}",
            "OTEL_EXPORTER_OTLP_INSECURE": "true",
        }
        start_operator(env=grpc.env | bare)
        assert env(launch(kube))["OTEL_EXPORTER_OTLP_ENDPOINT"] == grpc.endpoint
        grpc.wait("trainjob.launch")


def test_the_timeout_ends_an_export_that_hangs(kube, start_operator, collector):
    collector.stall()
    start_operator(env={"OTEL_EXPORTER_OTLP_TIMEOUT": "100"})
    launch(kube)
    # At the default of ten seconds each, five tries would take longer than this waits.
    until(lambda: len(collector.requests) >= 5, "retries", timeout=35)


def test_headers_come_from_a_file_and_follow_it(kube, start_operator, collector, tmp_path):
    headers = tmp_path / "headers"
    headers.write_text("authorization=first\n")
    start_operator("--otlp-headers-file", str(headers))
    for token in ("first", "second"):
        collector.required_headers = {"authorization": token}
        headers.write_text(f"authorization={token}\n")
        launch(kube, trainjob(token))
        collector.wait("trainjob.launch", job=token)


def test_http_aimed_at_the_grpc_port_is_pointed_out(start_operator):
    # Any address in 127/8 is loopback, so this port is ours even beside a developer's collector.
    host = f"127.43.{os.getpid() % 256}.17"
    with socket.create_server((host, 4317)):
        operator = start_operator(env={"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{host}:4317"})
        operator.stop()
    (warning,) = (line for line in operator.records if line["level"].lower() == "warn")
    assert "4317" in str(warning) and "grpc" in str(warning).lower()


@pytest.mark.parametrize(
    "bad",
    [
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "not a url"},
        {"OTEL_EXPORTER_OTLP_PROTOCOL": "smoke"},
        {"OTEL_EXPORTER_OTLP_TIMEOUT": "soon"},
        {"OTEL_EXPORTER_OTLP_HEADERS": "no value"},
        {"OTEL_TRACES_SAMPLER": "mine"},
    ],
    ids=lambda bad: next(iter(bad)),
)
def test_a_bad_variable_is_named_and_jobs_launch_regardless(kube, start_operator, bad):
    operator = start_operator(env=bad)
    launch(kube)
    setting = next(iter(bad)).rpartition("_")[2].lower()
    until(
        lambda: any(
            line["level"] == "WARN" and setting in str(line).lower() for line in operator.records
        ),
        f"a warning about the {setting}",
    )


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--pod-ca-file", "/no/such/ca.crt"], "/no/such/ca.crt"),
        (["--label-attribute", "not a key!"], "not a key!"),
    ],
)
def test_a_bad_tracing_flag_is_named_and_jobs_launch_regardless(kube, start_operator, flags, word):
    operator = start_operator(*flags)
    launch(kube)
    assert word in operator.log


def test_a_quiet_log_level_silences_logs_and_not_spans(kube, start_operator, collector):
    operator = start_operator("--log-level", "error")
    launch(kube)
    collector.wait("trainjob.reconcile")
    assert operator.log == ""


def test_watching_one_namespace_makes_no_request_outside_it(
    kube, new_namespace, start_operator, proxy
):
    other = new_namespace()
    submit(other)
    flags = ("--watch-namespace", kube.namespace, "--operator-namespace", kube.namespace)
    start_operator(*flags, "--no-cluster-runtimes", via=proxy)
    launch(kube)
    kube.create(runtime(kind="ClusterTrainingRuntime"))
    kube.create(trainjob("wide", kind="ClusterTrainingRuntime"))
    assert "ClusterTrainingRuntime" in reach(kube, "Blocked", "wide")["message"]
    assert "status" not in other.get("TrainJob", "train")
    of_objects = [r for r in proxy.requests if r.resource]  # The others are discovery.
    outside = {r.resource for r in of_objects if f"/namespaces/{kube.namespace}/" not in r.url}
    assert outside <= {"customresourcedefinitions", "leases"}


@pytest.mark.parametrize("limit", [1, 3])
def test_concurrency_bounds_the_jobs_in_hand(kube, start_operator, proxy, limit):
    lock, in_hand, most = threading.Lock(), [], []
    crowd = threading.Barrier(limit + 1)

    def wait_for_company(request):
        if (request.method, request.resource) == ("POST", "jobs"):
            with lock:
                in_hand.append(request)
                most.append(len(in_hand))
            with suppress(threading.BrokenBarrierError):
                crowd.wait(2)
            in_hand.remove(request)

    proxy.intercept = wait_for_company
    for n in range(6):
        submit(kube, trainjob(f"j{n}", suspend=True))
    start_operator("--concurrency", str(limit), via=proxy)
    until(lambda: len(kube.items("Job")) == 6, "every Job")
    assert max(most) == limit


def test_the_context_is_chosen_by_name(bed, kube, tmp_path):
    config = json.loads(bed.operator_kubeconfig.read_text()) | {"current-context": "missing"}
    (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
    refused = traintrace("run", "--kubeconfig", path)
    assert refused.returncode == 1 and "missing" in refused.stderr
    with Operator(binaries() / "traintrace", path, ["--context", "local"]):
        launch(kube)


@pytest.mark.parametrize(
    ("flag", "value"), [("--span-budget", "199"), ("--concurrency", "0"), ("--mode", "both")]
)
def test_a_value_out_of_range_stops_the_start(bed, flag, value):
    refused = traintrace("run", "--kubeconfig", bed.operator_kubeconfig, flag, value)
    assert refused.returncode == 2 and flag in refused.stderr
