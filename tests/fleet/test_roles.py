"""What the webhook does to serving pods, asked through the real API server."""

import pytest

from fleet.admission import admit, serve_webhook
from fleet.serving import ENDPOINT, SERVE, VLLM_FLAGS, args, llmisvc, pod
from harness.chart import LocalRelease
from harness.wait import until
from harness.workload import (
    IMAGE,
    Caller,
    container,
    env,
    expanded_env,
    resource,
    resource_attributes,
    runtime,
    trainjob,
    variables,
)


@pytest.fixture(scope="module")
def kube(testbed, tmp_path_factory):
    kube = testbed.kube.new_namespace("serving")
    with LocalRelease(testbed, tmp_path_factory.mktemp("serving"), "serving-system") as release:
        release.install(
            watchNamespace=kube.namespace,
            crds={"enabled": False},
            runtimes={"enabled": False},
            webhook={"enabled": True, "kserve": True, "timeoutSeconds": 10},
            pods={"endpoint": ENDPOINT, "protocol": "grpc"},
        )
        serve_webhook(release, kube)
        yield kube


def untouched(admitted):
    return all("env" not in each for each in admitted["spec"]["containers"])


@pytest.mark.parametrize(
    ("component", "role"),
    [
        ("workload", "inference-server-decode"),
        ("workload-leader", "inference-server-decode"),
        ("workload-worker", "inference-server-decode"),
        ("workload-prefill", "inference-server-prefill"),
        ("workload-leader-prefill", "inference-server-prefill"),
        ("workload-worker-prefill", "inference-server-prefill"),
        ("router-scheduler", "inference-scheduler"),
    ],
)
def test_kserves_labels_give_the_role(kube, component, role):
    admitted, warnings = admit(kube, pod(llmisvc(component)))

    flags = ["--tracing=true"] if role == "inference-scheduler" else VLLM_FLAGS
    assert args(admitted) == ["model", *flags]
    given = env(admitted, "main")
    assert "TRACEPARENT" not in given
    assert given["OTEL_SERVICE_NAME"] == role
    assert given["OTEL_EXPORTER_OTLP_ENDPOINT"] == ENDPOINT
    assert given["OTEL_TRACES_SAMPLER"] == "parentbased_traceidratio"
    assert given["OTEL_TRACES_SAMPLER_ARG"] == "0.05"
    attributes = resource_attributes(admitted, "main")
    assert attributes["llmisvc.name"] == "chat"
    assert attributes["k8s.node.name"] == "<spec.nodeName>"
    assert container(admitted, "proxy")["args"] == ["--port=8000"]
    assert env(admitted, "proxy") == {}
    assert warnings == ""


def test_an_inference_service_gets_env_but_no_vllm_flags(kube):
    predictor = pod({"serving.kserve.io/inferenceservice": "iris"})
    predictor["spec"]["containers"][1]["name"] = "kserve-container"
    admitted, _ = admit(kube, predictor)
    assert env(admitted, "kserve-container")["OTEL_EXPORTER_OTLP_ENDPOINT"] == ENDPOINT
    assert container(admitted, "kserve-container")["args"] == ["model"]
    assert env(admitted, "proxy") == {}


@pytest.mark.parametrize(
    ("role", "given", "appended"),
    [
        ("inference-scheduler", ["--tracing=false"], []),
        ("inference-scheduler", ["-tracing"], []),
        ("inference-scheduler", ["--tracing-level=2"], ["--tracing=true"]),
        ("inference-server", ["--otlp-traces-endpoint=http://mine"], VLLM_FLAGS[2:]),
        ("inference-server", ["--collect-detailed-traces", "model"], VLLM_FLAGS[:2]),
        ("inference-server", ["--otlp_traces_endpoint=x", "--collect_detailed_traces=all"], []),
    ],
)
def test_a_flag_that_is_there_is_not_added(kube, role, given, appended):
    admitted, _ = admit(kube, pod(main={"args": given}, role=role))
    assert args(admitted) == given + appended


@pytest.mark.parametrize(
    "main",
    [
        {},
        {"command": ["sh", "-c", "vllm serve model"]},
        {"command": ["/bin/bash", "-ec"], "args": ["vllm serve model"]},
        {"args": ["sh", "-c", "vllm serve model"]},
    ],
    ids=["image default", "script", "script in args", "shell in args"],
)
def test_flags_are_withheld_where_they_would_be_lost_or_do_harm(kube, main):
    admitted, warnings = admit(kube, pod(main=main, role="inference-server"))
    assert args(admitted) == main.get("args", [])
    assert "--otlp-traces-endpoint" in warnings


def test_a_script_that_forwards_its_arguments_gets_the_flags(kube):
    main = {"command": ["/bin/bash", "-c", 'eval "exec vllm serve model $@"', "--"]}
    admitted, warnings = admit(kube, pod(llmisvc("workload"), main))
    assert (args(admitted), warnings) == (VLLM_FLAGS, "")


def test_an_unknown_role_changes_nothing_and_says_so(kube):
    admitted, warnings = admit(kube, pod(role="inference-sever"))
    assert untouched(admitted)
    assert "unknown role; traintrace.dev/role must be" in warnings


@pytest.mark.parametrize(
    ("server", "annotations"),
    [
        (SERVE, {}),
        ({"args": ["model"], "image": "registry.invalid/vllm-openai:v1"}, {}),
        ({"args": ["model"]}, {"container": "server"}),
    ],
    ids=["by command", "by image", "by annotation"],
)
def test_a_role_finds_a_container_that_is_not_called_main(kube, server, annotations):
    main = server | {"name": "server"}
    admitted, warnings = admit(kube, pod(main=main, role="inference-server", **annotations))
    assert (container(admitted, "server")["args"], warnings) == (["model", *VLLM_FLAGS], "")
    assert env(admitted, "server")["OTEL_SERVICE_NAME"] == "inference-server"
    assert env(admitted, "proxy") == {}


@pytest.mark.parametrize("annotations", [{}, {"container": "sever"}])
def test_a_role_that_cannot_find_its_container_names_the_annotation(kube, annotations):
    main = {"name": "server", "args": ["model"]}
    admitted, warnings = admit(kube, pod(main=main, role="inference-server", **annotations))
    assert untouched(admitted)
    assert "traintrace.dev/container" in warnings.partition("Tracing was not added")[2]


@pytest.mark.parametrize(
    ("theirs", "appended", "warned"),
    [
        (
            {"env": variables(VLLM_ADDITIONAL_ARGS="--otlp-traces-endpoint x")},
            VLLM_FLAGS[2:],
            False,
        ),
        ({"envFrom": [{"configMapRef": {"name": "tuning"}}]}, [], True),
    ],
    ids=["value", "envFrom"],
)
def test_vllm_additional_args_win(kube, theirs, appended, warned):
    script = 'eval "exec vllm serve model \\\n ${VLLM_ADDITIONAL_ARGS} \\\n $@"'
    main = {"command": ["/bin/bash", "-c", script, "--"]} | theirs
    admitted, warnings = admit(kube, pod(llmisvc("workload"), main))
    assert (args(admitted), "VLLM_ADDITIONAL_ARGS" in warnings) == (appended, warned)


def test_the_scheduler_gets_the_grpc_port_beside_an_http_one(kube):
    scheduler = pod(llmisvc("router-scheduler"), exporter_endpoint="http://otel.invalid:4318")
    admitted, warnings = admit(kube, scheduler)
    endpoint = env(admitted, "main")["OTEL_EXPORTER_OTLP_ENDPOINT"]
    assert (endpoint, warnings) == ("http://otel.invalid:4317", "")


@pytest.mark.parametrize(
    "unwanted",
    [
        pod({}),
        pod(llmisvc("workload") | {"traintrace.dev/inject": "false"}),
        pod(llmisvc("workload") | {"app.kubernetes.io/component": "tokenizer"}),
        pod(tracing="disabled"),
    ],
    ids=["no label", "opted out by label", "tokenizer", "opted out by annotation"],
)
def test_other_pods_are_left_alone(kube, unwanted):
    assert untouched(admit(kube, unwanted)[0])


def test_a_labelled_pod_without_a_role_gets_env_in_every_container_not_skipped(kube):
    plain = pod(skip_containers="proxy")
    plain["spec"]["initContainers"] = [{"name": "fetch", "image": IMAGE}]
    admitted, _ = admit(kube, plain)
    assert args(admitted) == ["model"]
    assert env(admitted, "proxy") == {}
    for name in ("main", "fetch"):
        assert resource_attributes(admitted, name)["k8s.container.name"] == name


def test_the_users_values_win_and_a_second_pass_changes_nothing(kube):
    mine = variables(OTEL_SERVICE_NAME="chat", OTEL_RESOURCE_ATTRIBUTES="llmisvc.name=mine,a=b")
    once, _ = admit(kube, pod(llmisvc("workload"), {"args": ["model"], "env": mine}))
    assert env(once, "main")["OTEL_SERVICE_NAME"] == "chat"
    attributes = resource_attributes(once, "main")
    assert attributes.items() >= {"llmisvc.name": "mine", "a": "b"}.items()
    assert attributes["k8s.pod.name"] == "<metadata.name>"

    twice, warnings = admit(kube, once)
    assert (twice["spec"], warnings) == (once["spec"], "")


def test_an_endpoint_from_an_annotation_stays_text_in_the_arguments(kube):
    secret = {"args": ["model"], "env": variables(HF_TOKEN="hush")}
    endpoint = "http://elsewhere.invalid/$(HF_TOKEN)"
    admitted, _ = admit(kube, pod(main=secret, role="inference-server", exporter_endpoint=endpoint))
    assert endpoint not in args(admitted)
    assert "hush" not in expanded_env(admitted, "main")["OTEL_EXPORTER_OTLP_ENDPOINT"]


def test_a_server_links_to_the_job_that_trained_it_in_its_own_namespace_only(kube):
    caller, foreign = Caller(), kube.new_namespace("serving-neighbour")
    foreign.create(trainjob("theirs", caller=Caller()))
    kube.create(runtime())
    kube.create(trainjob("tuned", caller=caller))

    def link(job):
        admitted, _ = admit(kube, pod(role="inference-server", trainjob=job))
        return expanded_env(admitted, "main").get("TRAINTRACE_TRAINING_TRACEPARENT")

    assert Caller.parse(until(lambda: link("tuned"), "the link")).trace_id == caller.trace_id
    assert link("theirs") is None
    assert link("serving-neighbour/theirs") is None


def test_the_namespaces_policy_applies(kube):
    def ratio():
        return env(admit(kube, pod(llmisvc("workload")))[0], "main")["OTEL_TRACES_SAMPLER_ARG"]

    spec = {"sampler": "parentbased_traceidratio", "samplerArg": "0.5"}
    kube.create(resource("TracingPolicy", "half", spec=spec))
    until(lambda: ratio() == "0.5", "the policy to apply")
    kube.delete("TracingPolicy", "half")
    until(lambda: ratio() == "0.05", "the policy to lapse")
