"""Real KServe servers, each a process of its own."""

import re
import sys

import grpc
import pytest
import requests

from harness.process import free_port
from harness.wait import until
from support import LAUNCH, PACKAGE, TRACE, TRACEPARENT, UNSAMPLED, tree

STAGES = ["postprocess", "predict", "preprocess"]
V1, V2 = "POST /v1/models/{model_name}:predict", "POST /v2/models/{model_name}/infer"
GRPC = "inference.GRPCInferenceService/ModelInfer"


class Server:
    def __init__(self, machine, *flags, **env):
        self.http, self.grpc = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        ports = [f"--{kind}_port={getattr(self, kind).split(':')[1]}" for kind in ("http", "grpc")]
        script = PACKAGE / "tests/programs/model_server.py"
        self.program = machine.spawn(sys.executable, script, *ports, *flags, **env)

    def ready(self):
        def probe():
            assert self.program.process.poll() is None, self.program.stderr
            try:
                return requests.get(f"http://{self.http}/v2/health/live").ok
            except requests.ConnectionError:
                return False

        until(probe, "the model server", timeout=300)
        self.call("ServerLive", b"")  # its gRPC port opens apart from the other
        return self

    def post(self, path, body, traceparent=TRACEPARENT):
        headers = {"traceparent": traceparent, "tracestate": "vendor=1"}
        return requests.post(f"http://{self.http}{path}", json=body, headers=headers)

    def predict_v1(self, *numbers, **options):
        return self.post("/v1/models/m:predict", {"instances": numbers}, **options)

    def call(self, method, request):
        with grpc.insecure_channel(self.grpc) as channel:
            call = channel.unary_unary(f"/inference.GRPCInferenceService/{method}")
            metadata = [("traceparent", TRACEPARENT), ("tracestate", "vendor=1")]
            return call(request, metadata=metadata, wait_for_ready=True, timeout=300)

    def stop(self):
        self.program.process.terminate()
        assert self.program.finish().warnings == []


def infer(server, protocol):
    if protocol == "v1":
        return server.predict_v1(4).json()["predictions"]
    if protocol == "v2":
        tensor = {"name": "x", "shape": [1], "datatype": "FP32", "data": [4]}
        return server.post("/v2/models/m/infer", {"inputs": [tensor]}).json()["outputs"][0]["data"]
    from kserve import InferInput, InferRequest, InferResponse
    from kserve.protocol.grpc.grpc_predict_v2_pb2 import ModelInferResponse

    request = InferRequest("m", [InferInput("x", [1], "FP32", [4])]).to_grpc()
    reply = ModelInferResponse.FromString(server.call("ModelInfer", request.SerializeToString()))
    return InferResponse.from_grpc(reply).outputs[0].as_numpy().tolist()


@pytest.mark.parametrize(("protocol", "name"), [("v1", V1), ("v2", V2), ("grpc-v2", GRPC)])
def test_one_trace_through_transformer_and_predictor(laptop, collector, protocol, name):
    predictor = Server(laptop, OTEL_SERVICE_NAME="predictor")
    host = predictor.grpc if protocol == "grpc-v2" else predictor.http
    transformer = Server(laptop, f"--predictor_host={host}", f"--predictor_protocol={protocol}")
    predictor.ready()
    assert infer(transformer.ready(), protocol) == [0.25]
    transformer.stop()
    predictor.stop()

    stages = ["postprocess", ("predict", [(name, STAGES)]), ("preprocess", ["tokenize"])]
    assert tree(collector) == [(name, stages)]
    inner, outer = sorted(collector.spans(name), key=lambda span: span.resource["service.name"])
    assert collector.is_server(inner) and collector.is_server(outer)
    assert (inner.resource["service.name"], inner.trace_state) == ("predictor", "vendor=1")


def test_probes_and_unsampled_requests_make_no_span_and_load_links_to_training(laptop, collector):
    server = Server(laptop, TRAINTRACE_TRAINING_TRACEPARENT=TRACEPARENT).ready()
    for path in ("", "metrics", "v1/models/m", "v2/health/ready", "v2/models/m/ready"):
        assert requests.get(f"http://{server.http}/{path}").ok
    server.call("ServerLive", b"")
    assert server.predict_v1(4, traceparent=UNSAMPLED).ok
    server.stop()
    [load] = collector.spans()
    assert (load.name, load["kserve.model.name"], load.links) == ("load", "m", [(TRACE, LAUNCH)])


def test_explanations_failures_and_durations(laptop, collector):
    server = Server(laptop, OTEL_METRICS_EXPORTER="console").ready()
    assert server.post("/v1/models/m:explain", {"instances": [1]}).ok
    assert server.predict_v1(0).status_code == 500
    assert server.predict_v1().status_code == 400
    server.stop()

    explained = ("POST /v1/models/{model_name}:explain", ["explain", "postprocess", "preprocess"])
    assert tree(collector) == [explained, *[(V1, ["predict", "preprocess"])] * 2]
    outcomes = [(span["http.response.status_code"], span.failed) for span in collector.spans(V1)]
    assert sorted(outcomes) == [(400, False), (500, True)]
    errors = [span["error.type"] for span in collector.spans("predict")]
    assert errors == ["ZeroDivisionError", "InvalidInput"]

    printed = server.program.stdout
    assert '"name": "kserve.stage.duration"' in printed
    counts = re.findall(r'"kserve.stage": "(\w+)".*?"count": (\d+)', printed, re.DOTALL)
    expected = {"load": "1", "preprocess": "3", "explain": "1", "predict": "1", "postprocess": "1"}
    assert dict(counts) == expected


def test_several_workers(laptop, collector):
    server = Server(laptop, "--workers=2").ready()
    assert infer(server, "v1") == [0.25]
    server.stop()
    assert tree(collector) == [(V1, STAGES)]
