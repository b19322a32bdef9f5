"""What a pod gets, from which layer of settings, and what is left as the user set it."""

import pytest

from harness.kube import ApiError
from harness.render import render
from harness.trainjobs import ended, launch, trace_id, warnings
from harness.workload import (
    Caller,
    container,
    env,
    expanded_env,
    pod_spec,
    replicated_job,
    resource,
    resource_attributes,
    runtime,
    trainjob,
    variables,
)

ENDPOINT, PROTOCOL = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_PROTOCOL"
HEADERS = "OTEL_EXPORTER_OTLP_HEADERS"
FLAGS = ("--pod-endpoint", "http://otel.invalid:4318", "--pod-headers-secret", "otlp")
FROM_SECRET = {"secretKeyRef": {"name": "mine", "key": "k"}}


def ours(**annotations):
    return {f"traintrace.dev/{key.replace('_', '-')}": value for key, value in annotations.items()}


def policy(name="default", **spec):
    return resource("TracingPolicy", name, spec=spec)


def rendered(job=None, *more, flags=FLAGS, **replicated):
    objects = render(job or trainjob(), runtime(replicated_job(**replicated)), *more, flags=flags)
    return objects["Job/train-node-0"]


def traced(job, name="node"):
    return {key for key in env(job, name) if key.startswith(("OTEL_", "TRACE", "BAGGAGE"))}


def mounted_file(job, variable):
    """The volume that holds the file which a variable names."""
    (mount,) = (
        m
        for m in container(job)["volumeMounts"]
        if env(job)[variable].startswith(m["mountPath"] + "/")
    )
    return next(volume for volume in pod_spec(job)["volumes"] if volume["name"] == mount["name"])


def test_every_container_gets_context_exporter_and_resource(kube, operator, collector):
    init = {"initContainers": [{"name": "unpack", "image": "x"}]}
    job = launch(kube, on=runtime(replicated_job(pod=init)))
    for name in ("node", "unpack"):
        assert {
            "OTEL_SERVICE_NAME": "trainer-node",
            ENDPOINT: collector.endpoint,
            PROTOCOL: "http/protobuf",
            "OTEL_TRACES_EXPORTER": "otlp",
            "OTEL_TRACES_SAMPLER": "parentbased_always_on",
        }.items() <= env(job, name).items()
        assert "" not in env(job, name).values() and trace_id(kube) in env(job, name)["TRACEPARENT"]
        attributes = resource_attributes(job, name)
        assert "job-completion-index" in attributes.pop("kubeflow.trainjob.node_rank")
        assert attributes.pop("k8s.namespace.name") in (kube.namespace, "<metadata.namespace>")
        assert {
            "k8s.node.name": "<spec.nodeName>",
            "k8s.pod.name": "<metadata.name>",
            "k8s.pod.uid": "<metadata.uid>",
            "k8s.container.name": name,
            "k8s.job.name": "train-node-0",
            "kubeflow.trainjob.name": "train",
            "kubeflow.trainjob.uid": job["metadata"]["ownerReferences"][0]["uid"],
            "kubeflow.trainjob.runtime": "torch",
        }.items() <= attributes.items()


def test_each_layer_overrules_the_one_before(kube, start_operator):
    kube.create(
        policy("a", exporterEndpoint="http://first.invalid", resourceAttributes={"b": "first"})
    )
    kube.create(
        policy(
            "b",
            exporterEndpoint="http://policy.invalid",
            resourceAttributes={"b": "policy", "c": "policy"},
        )
    )
    flags = [f"--pod-attribute={key}=flag" for key in "abcd"]
    start_operator("--pod-endpoint", "http://flag.invalid", *flags)
    assert env(launch(kube, trainjob("plain")))[ENDPOINT] == "http://policy.invalid"

    annotations = ours(exporter_endpoint="http://job.invalid", resource_attributes="c=job,d=job")
    own = {"env": variables(OTEL_RESOURCE_ATTRIBUTES="d=container")}
    job = launch(kube, trainjob(annotations=annotations, trainer=own))
    assert env(job)[ENDPOINT] == "http://job.invalid"
    assert [resource_attributes(job)[key] for key in "abcd"] == [
        "flag",
        "policy",
        "job",
        "container",
    ]


def test_a_policy_holds_in_its_own_namespace_only(kube, new_namespace, start_operator, collector):
    other = new_namespace()
    other.create(policy(enabled=False))
    operator = start_operator()
    assert traced(launch(other, trainjob("off", caller=Caller()))) == set()
    assert traced(launch(other, trainjob("on", annotations=ours(tracing="enabled"))))
    assert traced(launch(kube))
    collector.wait("trainjob.launch", 2)
    operator.stop()
    assert collector.spans(job="off") == []


def test_a_job_or_a_container_may_opt_out():
    assert traced(rendered(trainjob(annotations=ours(tracing="disabled")))) == set()
    init = {"initContainers": [{"name": "unpack", "image": "x"}]}
    job = rendered(trainjob(annotations=ours(skip_containers="other, unpack")), pod=init)
    assert traced(job) and traced(job, "unpack") == set()


@pytest.mark.parametrize("source", [{"value": "mine"}, {"value": ""}, {"valueFrom": FROM_SECRET}])
@pytest.mark.parametrize(
    "name",
    [
        "TRACEPARENT",
        "OTEL_SERVICE_NAME",
        ENDPOINT,
        HEADERS,
        "OTEL_TRACES_EXPORTER",
        "OTEL_TRACES_SAMPLER",
    ],
)
def test_what_the_user_set_is_never_replaced(name, source):
    job = rendered(container={"env": [{"name": name} | source]})
    assert env(job)[name] == next(iter(source.values()))


@pytest.mark.parametrize("name", [ENDPOINT, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"])
def test_the_users_endpoint_gets_neither_our_protocol_nor_our_token(name):
    job = rendered(container={"env": variables(**{name: "http://mine.invalid"})})
    assert {key for key in env(job) if key.startswith("OTEL_EXPORTER")} == {name}


def test_an_endpoint_from_an_annotation_does_not_get_the_clusters_token():
    assert HEADERS in env(rendered())
    assert HEADERS not in env(
        rendered(trainjob(annotations=ours(exporter_endpoint="http://mine.invalid")))
    )


def test_the_users_traceparent_gets_none_of_our_context():
    annotations = {"opentelemetry.io/tracestate": "a=b", "opentelemetry.io/baggage": "c=d"}
    job = trainjob(caller=Caller(), annotations=annotations)
    assert {"TRACESTATE", "BAGGAGE"} <= traced(rendered(job))
    own = {"env": variables(TRACEPARENT="mine")}
    assert not {"TRACESTATE", "BAGGAGE"} & traced(rendered(job, container=own))


def test_the_sampler_is_parent_based_and_comes_with_its_argument_or_not_at_all():
    flags = (
        "--pod-sampler",
        "traceidratio",
        "--pod-sampler-arg",
        "0.25",
        "--pod-exporter",
        "console",
    )
    given = env(rendered(flags=flags))
    assert (given["OTEL_TRACES_SAMPLER"], given["OTEL_TRACES_SAMPLER_ARG"]) == (
        "parentbased_traceidratio",
        "0.25",
    )
    assert given["OTEL_TRACES_EXPORTER"] == "console"
    own = {"env": variables(OTEL_TRACES_SAMPLER="always_on")}
    assert "OTEL_TRACES_SAMPLER_ARG" not in env(rendered(flags=flags, container=own))


def test_resource_attributes_from_a_config_map_survive():
    job = rendered(container={"envFrom": [{"configMapRef": {"name": "otel"}}]})
    attributes = resource_attributes(job, OTEL_RESOURCE_ATTRIBUTES="team=a,k8s.job.name=theirs")
    assert (attributes["team"], attributes["k8s.job.name"]) == ("a", "theirs")
    assert attributes["kubeflow.trainjob.name"] == "train"


def test_the_users_resource_attributes_may_refer_to_their_own_variables():
    own = variables(TEAM="vision", OTEL_RESOURCE_ATTRIBUTES="team=$(TEAM)")
    attributes = resource_attributes(rendered(container={"env": own}))
    assert (attributes["team"], attributes["k8s.pod.name"]) == ("vision", "<metadata.name>")


def test_foreign_text_stays_text():
    text = "a,b=c %41 $(HF_TOKEN) $$ é"
    job = rendered(
        None,
        policy(
            resourceAttributes={"note": text}, exporterEndpoint="http://otel.invalid/$(HF_TOKEN)"
        ),
    )
    assert resource_attributes(job, HF_TOKEN="secret")["note"] == text
    assert "secret" not in str(expanded_env(job, HF_TOKEN="secret") | {"HF_TOKEN": ""})


def test_a_node_local_endpoint_resolves_to_the_host():
    job = rendered(flags=("--pod-endpoint", "http://$(HOST_IP):4317", "--pod-protocol", "grpc"))
    assert expanded_env(job)[ENDPOINT] == "http://<status.hostIP>:4317"
    assert env(job)[PROTOCOL] == "grpc"


@pytest.mark.parametrize("layer", ["flags", "policy"])
def test_credentials_come_by_optional_references(kube, start_operator, layer):
    if layer == "flags":
        start_operator(
            "--pod-headers-secret=token",
            "--pod-ca-config-map=ca",
            "--pod-client-certificate-secret=client",
        )
    else:
        names = {
            "headersSecretRef": "token",
            "caConfigMapRef": "ca",
            "clientCertificateSecretRef": "client",
        }
        kube.create(policy(**{field: {"name": name} for field, name in names.items()}))
        start_operator()
    job = launch(kube)
    assert env(job)[HEADERS] == {
        "secretKeyRef": {"name": "token", "key": "headers", "optional": True}
    }
    for variable, name in (
        ("CERTIFICATE", "ca"),
        ("CLIENT_CERTIFICATE", "client"),
        ("CLIENT_KEY", "client"),
    ):
        volume = str(mounted_file(job, f"OTEL_EXPORTER_OTLP_{variable}"))
        assert f"'{name}'" in volume and "'optional': True" in volume


def test_a_cluster_wide_ca_travels_with_the_pod(bed, kube, start_operator):
    start_operator("--pod-ca-file", str(bed.ca))
    job = launch(kube)
    assert bed.ca.read_text() in job["spec"]["template"]["metadata"]["annotations"].values()
    assert "downwardAPI" in str(mounted_file(job, "OTEL_EXPORTER_OTLP_CERTIFICATE"))


def test_python_auto_instrumentation_goes_first_on_the_users_path(kube, start_operator):
    start_operator("--pod-python-auto-instrumentation")
    job = launch(kube, trainjob(trainer={"env": variables(PYTHONPATH="/code")}))
    assert expanded_env(job)["PYTHONPATH"] == "/opt/traintrace/python:/code"
    off = trainjob("off", annotations=ours(python_auto_instrumentation="false"))
    assert "PYTHONPATH" not in env(launch(kube, off))


def test_only_allow_listed_labels_become_attributes(kube, start_operator, collector):
    kube.create(policy(labelAttributes=["example.com/project"]))
    start_operator("--label-attribute", "team")
    labels = {"team": "vision", "example.com/project": "cats", "private": "no"}
    job = launch(kube, trainjob(labels=labels))
    spans = [collector.one("trainjob.launch"), collector.wait("trainjob.reconcile")[0]]
    for attributes in (resource_attributes(job), *(span.attributes for span in spans)):
        chosen = {key: value for key, value in attributes.items() if key.startswith("k8s.label.")}
        assert chosen == {"k8s.label.team": "vision", "k8s.label.example.com/project": "cats"}
        assert attributes["kubeflow.trainjob.runtime"] == "torch"


def test_a_namespace_that_asks_for_the_opentelemetry_operator_is_not_hidden_from_it(
    kube, new_namespace, start_operator
):
    marker = "OTEL_RESOURCE_ATTRIBUTES_NODE_NAME"
    theirs = new_namespace(annotations={"instrumentation.opentelemetry.io/inject-python": "true"})
    start_operator()
    assert marker in env(launch(kube))
    job = launch(theirs)
    assert marker not in env(job) and resource_attributes(job)["k8s.node.name"] == "<spec.nodeName>"


@pytest.mark.parametrize(
    ("annotations", "word"),
    [
        (ours(tracing="sometimes"), "traintrace.dev/tracing"),
        (ours(protocol="smoke"), "protocol"),
        (ours(sampler="traceidratio", sampler_arg="2"), "from 0 to 1"),
        (ours(exporter_endpoint="not a url"), "endpoint"),
        (ours(resource_attributes="no-value"), "resource-attributes"),
        (ours(resource_attributes="a=" + "b" * 200_000), "resource-attributes"),
        (ours(exporter_endpoint="http://otel.invalid:4317", protocol="http/protobuf"), "4317"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_setting_gives_one_warning_and_the_job_launches(kube, operator, annotations, word):
    job = launch(kube, trainjob(annotations=annotations))
    assert word in kube.wait_event("train", "InvalidTracingSettings")["message"]
    assert "TRACEPARENT" in env(job) and len(str(env(job))) < 32_000
    assert warnings(kube) == [("InvalidTracingSettings", 1)]


def test_a_policy_whose_references_no_pod_could_carry_does_not_stop_the_job(
    kube, kubelet, start_operator
):
    try:
        kube.create(policy(headersSecretRef={"name": "Not A Name"}, labelAttributes=["not a key!"]))
    except ApiError as error:
        assert error.status == 422 and "headersSecretRef" in error.message
        return
    start_operator()
    launch(kube)
    kube.wait_event("train", "InvalidTracingSettings")
    kubelet.complete("train", 1)
    ended(kube, "Complete")


def test_the_users_volumes_and_paths_stay_theirs_in_a_pod_that_is_still_valid(kube, start_operator):
    start_operator("--pod-python-auto-instrumentation", "--pod-ca-config-map=ca")
    volumes = [{"name": name, "emptyDir": {}} for name in ("traintrace-python", "traintrace-tls")]
    mounts = [
        {"name": "traintrace-python", "mountPath": "/opt"},
        {"name": "traintrace-tls", "mountPath": "/var/run/traintrace/tls"},
    ]
    node = replicated_job(container={"volumeMounts": mounts}, pod={"volumes": volumes})
    job = launch(kube, on=runtime(node))
    assert (pod_spec(job)["volumes"][:2], container(job)["volumeMounts"][:2]) == (volumes, mounts)
    assert "'name': 'ca'" in str(mounted_file(job, "OTEL_EXPORTER_OTLP_CERTIFICATE"))
    ours_by_path = {m["mountPath"]: m["name"] for m in container(job)["volumeMounts"][2:]}
    assert ours_by_path[env(job)["PYTHONPATH"]] == "traintrace-python-2"
