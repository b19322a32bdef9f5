"""Both exporters, the bootstrap's and the package's, against real OTLP servers."""

import pytest

from harness.otlp import Collector, Tls
from harness.pki import Authority
from support import tree

# Were the exit to wait for the exporter, it would wait an hour.
DEFAULT_EXIT = {"OTEL_EXPORTER_OTLP_TIMEOUT": 3_600_000, "TRAINTRACE_EXIT_TIMEOUT": None}

pytestmark = pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])


@pytest.fixture(params=["unedited", "configured"])
def pod(request):
    return request.getfixturevalue(request.param)


def test_a_private_ca_a_client_certificate_and_a_token(pod, protocol, tmp_path):
    authority = Authority(tmp_path / "pki")
    server, client = authority.issue("server", "127.0.0.1"), authority.issue("client")
    token = "Bearer " + "x" * 300
    tls = Tls(server.cert, server.key, authority.cert)
    with Collector(protocol, tls, required_headers={"authorization": token}) as collector:
        program = pod.run(
            "pass",
            **collector.env,
            OTEL_EXPORTER_OTLP_CERTIFICATE=authority.cert,
            OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=client.cert,
            OTEL_EXPORTER_OTLP_CLIENT_KEY=client.key,
            OTEL_EXPORTER_OTLP_HEADERS="Authorization=" + token.replace(" ", "%20"),
            OTEL_SERVICE_NAME="trainer-node",
            OTEL_RESOURCE_ATTRIBUTES="team=a%2Cb%3D%C3%A9,service.name=weaker",
        )
    assert program.stderr == ""
    assert tree(collector) == [("rank 3", ["rank.run"])]
    resource = collector.one("rank.run").resource
    assert (resource["service.name"], resource["team"]) == ("trainer-node", "a,b=é")


def test_a_server_from_another_ca_is_not_trusted(unedited, protocol, tmp_path):
    server = Authority(tmp_path / "theirs").issue("server", "127.0.0.1")
    ours = Authority(tmp_path / "ours", "ours").cert
    with Collector(protocol, Tls(server.cert, server.key)) as collector:
        program = unedited.run("pass", **collector.env, OTEL_EXPORTER_OTLP_CERTIFICATE=ours)
    [warning] = program.warnings
    assert "CERTIFICATE_VERIFY_FAILED" in warning
    assert collector.requests == []


def test_a_wrong_token_is_named(pod, protocol):
    with Collector(protocol, required_headers={"authorization": "right"}) as collector:
        program = pod.run("pass", **collector.env, OTEL_EXPORTER_OTLP_HEADERS="authorization=no")
    [warning] = program.stderr.splitlines()
    assert any(cause in warning for cause in ("HTTP 401", "UNAUTHENTICATED"))


@pytest.mark.parametrize("fault", ["stop", "stall"])
def test_a_broken_collector_costs_one_warning(pod, protocol, fault):
    with Collector(protocol) as collector:
        getattr(collector, fault)()
        program = pod.run("pass", **collector.env, **DEFAULT_EXIT)
    assert len(program.stderr.splitlines()) == len(program.warnings) == 1


def test_outside_a_pod_with_a_working_and_a_stalled_collector(laptop, protocol):
    source = "import traintrace as t; t.configure(); t.get_tracer().start_span('work').end()"
    with Collector(protocol) as collector:
        assert laptop.run(source, **collector.env).stderr == ""
        assert tree(collector, "") == ["work"]
        collector.stall()
        program = laptop.run(source, **collector.env, **DEFAULT_EXIT)
    assert len(program.stderr.splitlines()) == len(program.warnings) == 1


def test_a_request_larger_than_the_flow_control_window(unedited, protocol):
    with Collector(protocol) as collector:
        unedited.run("pass", **collector.env, OTEL_RESOURCE_ATTRIBUTES="big=" + "x" * 120_000)
    assert len(collector.one("rank.run").resource["big"]) == 120_000


def test_the_endpoint_for_traces_wins_and_is_used_as_it_is(unedited, collector, protocol):
    with Collector(protocol) as specific:
        url = (
            f"127.0.0.1:{specific.port}" if protocol == "grpc" else f"{specific.endpoint}/v1/traces"
        )
        unedited.run(
            "pass",
            OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=url,
            OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=protocol,
            OTEL_EXPORTER_OTLP_INSECURE="true",
        )
    assert tree(specific) == [("rank 3", ["rank.run"])]
    assert collector.requests == []


def test_the_other_protocols_port_costs_one_warning(unedited, protocol):
    with Collector("grpc" if protocol != "grpc" else "http/protobuf") as collector:
        env = collector.env | {"OTEL_EXPORTER_OTLP_PROTOCOL": protocol}
        assert len(unedited.run("pass", **env).stderr.splitlines()) == 1


def test_threads_and_children_are_in_the_trace(configured, protocol):
    with Collector(protocol) as collector:
        program = configured.run(
            """
            import multiprocessing, sys, threading
            from opentelemetry import baggage
            def work(name):
                assert baggage.get_baggage("team") == "vision"
                traintrace.get_tracer().start_span(name).end()
            if __name__ == "__main__":
                workers = [threading.Thread(target=work, args=["thread"])]
                for method in ("fork", "spawn"):
                    context = multiprocessing.get_context(method)
                    workers.append(context.Process(target=work, args=[method]))
                for worker in workers:
                    worker.start()
                    worker.join()
                with multiprocessing.get_context("fork").Pool(1) as pool:  # ends by SIGTERM
                    pool.map(work, ["pool"])
                assert "grpc" not in sys.modules  # which is not safe to fork
            """,
            **collector.env,
            BAGGAGE="team=vision",
        )
    assert tree(collector) == [("rank 3", ["fork", "pool", "rank.run", "spawn", "thread"])]
    assert program.stderr == ""
