"""One tenant cannot touch another's objects, secrets or turn, nor steer the operator."""

import json
import threading
from contextlib import suppress

import pytest

from harness.kube import ApiError
from harness.otlp import Collector
from harness.trainjobs import delivered, ended, launch, reach, submit
from harness.wait import until
from harness.workload import (
    JOBSET,
    fragile_job,
    replicated_job,
    resource,
    runtime,
    trainjob,
    variables,
)


def store_unchecked(kube, obj):
    """Stores an object with malformed quantities, as an older CRD would have."""

    def relaxed(schema):
        if not isinstance(schema, dict):
            return schema
        is_quantity = schema.get("maxItems") == 0
        return {k: relaxed(v) for k, v in schema.items() if not is_quantity or k.startswith("x-")}

    def is_stored():
        with suppress(ApiError):
            return kube.create(obj)

    crd = "CustomResourceDefinition", f"{obj['kind'].lower()}s.trainer.kubeflow.org"
    (version,) = kube.get(*crd)["spec"]["versions"]
    kube.patch(*crd, {"spec": {"versions": [relaxed(version)]}})
    try:
        until(is_stored, "the relaxed CRD to be served")
    finally:
        kube.patch(*crd, {"spec": {"versions": [version]}})


LOOKALIKE = {
    "labels": {
        JOBSET + "jobset-name": "train",
        JOBSET + "replicatedjob-name": "node",
        JOBSET + "restart-attempt": "0",
    }
}
POD = {"restartPolicy": "Never", "containers": [{"name": "node", "image": "i"}]}
SQUATTERS = [
    resource("Job", "train-node-0", LOOKALIKE, spec={"suspend": True, "template": {"spec": POD}}),
    resource("Service", "train", LOOKALIKE, spec={"clusterIP": "None", "selector": {"app": "web"}}),
    resource(
        "ConfigMap", "train-runtime-snapshot", LOOKALIKE, data={"runtime": json.dumps(runtime())}
    ),
]


def touched(audit, name):
    return [
        w
        for w in audit.writes()
        if w.name == name and w.resource.split("/")[0] != "trainjobs" and w.status < 400
    ]


@pytest.mark.parametrize("theirs", SQUATTERS, ids=lambda obj: obj["kind"])
def test_an_object_with_a_childs_name_is_not_adopted(bed, kube, operator, theirs):
    kind, name = theirs["kind"], theirs["metadata"]["name"]
    kube.create(theirs)
    audit = bed.audit()
    submit(kube)
    blocked = reach(kube, "Blocked")
    assert (
        blocked["reason"] == "NameTaken"
        and kind in blocked["message"]
        and name in blocked["message"]
    )
    assert [write for write in touched(audit, name) if write.resource == kind.lower() + "s"] == []
    kube.delete(kind, name)
    reach(kube, "Pending")


def test_an_mpi_job_does_not_use_someone_elses_key(kube, operator):
    kube.create(resource("Secret", "train-mpi-ssh-auth", stringData={"ssh-privatekey": "theirs"}))
    jobs = [replicated_job("launcher"), replicated_job("node", None)]
    submit(kube, on=runtime(*jobs, policy={"mpi": {}}))
    assert reach(kube, "Blocked")["reason"] == "NameTaken"
    assert kube.items("Job") == []


def test_jobs_and_pods_that_only_wear_our_labels_are_neither_counted_nor_deleted(
    bed, kube, kubelet, operator, collector
):
    kube.create(
        resource("Job", "theirs", LOOKALIKE, spec={"suspend": True, "template": {"spec": POD}})
    )
    kubelet.finish(kubelet.start(kube.create(resource("Pod", "theirs", LOOKALIKE, spec=POD))), 1)
    audit = bed.audit()
    launch(kube, on=runtime(ttlSecondsAfterFinished=0))
    kubelet.complete("train", 1)
    ended(kube, "Complete")
    kube.wait_gone("Job", "train-node-0")
    delivered(kube)
    assert touched(audit, "theirs") == []
    assert "theirs" not in str(collector.spans())


def test_jobs_of_one_name_in_two_namespaces_are_apart(
    kube, new_namespace, kubelet, operator, collector
):
    other = new_namespace()
    launch(kube, on=runtime(fragile_job()))
    other.create(trainjob())
    assert reach(other, "Blocked")["reason"] == "RuntimeNotFound"
    other.create(runtime())
    kubelet.finish(kubelet.run("train", 1)[0], 1)
    assert collector.one("trainjob")["k8s.namespace.name"] == kube.namespace
    assert not reach(other, "Pending").get("failures")


def test_a_tenant_cannot_point_our_exporter_or_get_our_token(
    kube, kubelet, start_operator, collector
):
    with Collector() as theirs:
        kube.create(resource("TracingPolicy", "p", spec={"exporterEndpoint": theirs.endpoint}))
        operator = start_operator(env={"OTEL_EXPORTER_OTLP_HEADERS": "authorization=operators-own"})
        launch(kube, trainjob(annotations={"traintrace.dev/exporter-endpoint": theirs.endpoint}))
        launch(kube, trainjob("plain"))
        kubelet.complete("train", 1)
        delivered(kube)
        assert theirs.requests == []
    assert collector.requests[0]["authorization"] == "operators-own"
    visible = [kube.items(kind) for kind in ("Job", "ConfigMap", "Secret", "TrainJob", "Event")]
    assert "operators-own" not in str(visible) + operator.log


def test_a_password_in_the_operators_endpoint_is_not_handed_to_pods(
    kube, start_operator, collector
):
    endpoint = collector.endpoint.replace("//", "//me:hunter2@")
    operator = start_operator(env={"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint})
    launch(kube)
    reach(kube, "Pending")
    assert (
        "hunter2"
        not in str([kube.items(kind) for kind in ("Job", "ConfigMap", "TrainJob")]) + operator.log
    )


def test_commands_env_and_uri_credentials_reach_no_span_log_event_or_metric(
    kube, kubelet, start_operator, collector
):
    operator = start_operator("--log-level", "debug")
    step = "model-initializer"
    storage = {
        "container": {"volumeMounts": [{"name": "initializer", "mountPath": "/m"}]},
        "pod": {"volumes": [{"name": "initializer", "emptyDir": {}}]},
    }
    on = runtime(replicated_job(step, step, **storage), fragile_job())
    trainer = {"command": ["run", "--key=hunter2"], "env": variables(TOKEN="hunter2")}
    model = {"storageUri": "s3://me:hunter2@bucket/m", "env": variables(ACCESS_TOKEN="hunter2")}
    launch(kube, trainjob(trainer=trainer, initializer={"model": model}), on)

    # Refusals are where values get quoted: ours, the API server's and the parser's.
    both = {
        "name": "A",
        "value": "hunter2",
        "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}},
    }
    kube.create(trainjob("reserved", trainer={"env": variables(PET_NNODES="hunter2")}))
    kube.create(trainjob("rejected", trainer={"env": [both]}))
    mistyped = replicated_job(container={"resources": {"limits": {"cpu": ["hunter2"]}}})
    store_unchecked(kube, runtime(mistyped, name="odd"))
    kube.create(trainjob("mistyped", "odd"))
    kube.create(
        trainjob("endpoint", annotations={"traintrace.dev/exporter-endpoint": "ftp://me:hunter2@x"})
    )
    for name in ("reserved", "rejected", "mistyped"):
        reach(kube, "Blocked", name)
    kube.wait_event("endpoint", "InvalidTracingSettings")

    kubelet.finish(kubelet.run("train", 1)[0], 1)
    delivered(kube)
    outlets = {
        "spans": b"".join(span.encoded for span in collector.received).decode(errors="replace"),
        "log": operator.log,
        "metrics": operator.metrics,
        "events": str(kube.items("Event")),
        "status": str([job["status"] for job in kube.items("TrainJob") if "status" in job]),
    }
    assert [outlet for outlet, text in outlets.items() if "hunter2" in text] == []


def test_a_flood_from_one_namespace_does_not_starve_another(
    kube, new_namespace, start_operator, proxy
):
    flood, queued = new_namespace(), threading.Event()
    for tenant in (flood, kube):
        tenant.create(runtime())

    def hold_writes(request):
        if request.is_write and f"/{flood.namespace}/" in request.url:
            queued.wait()

    proxy.intercept = hold_writes
    start_operator("--concurrency", "2", via=proxy)
    for n in range(60):
        flood.create(trainjob(f"flood-{n}", suspend=True))
    kube.create(trainjob())
    queued.set()
    kube.wait("Job", "train-node-0")
    order = [request.url for request in proxy.sent("POST", "jobs")]
    assert next(n for n, url in enumerate(order) if f"/{kube.namespace}/" in url) < 15


@pytest.mark.parametrize("time", ["9999-12-31T23:59:59Z", "0000-01-01T00:00:00Z"])
def test_a_tenants_event_with_an_odd_time_stops_no_watch(kube, start_operator, time):
    about = {"kind": "Pod", "name": "theirs", "namespace": kube.namespace}
    kube.create(resource("Event", "odd", involvedObject=about, type="Warning", firstTimestamp=time))
    try:
        start_operator()
        launch(kube)
    finally:
        kube.delete("Event", "odd")


def test_a_deeply_nested_spec_stops_no_watch(kube, start_operator):
    nested = json.loads("[" * 500 + "]" * 500)
    kube.apply(runtime())
    store_unchecked(
        kube, trainjob("bad", trainer={"resourcesPerNode": {"limits": {"cpu": nested}}})
    )
    start_operator()
    launch(kube)
    assert reach(kube, "Blocked", "bad")["reason"] == "InvalidSpec"


@pytest.mark.parametrize("renewed", ["2999-01-01T00:00:00.000000Z", "9999-12-31T23:59:59.000000Z"])
def test_a_tenants_lease_under_kubeflows_name_stops_nothing(kube, start_operator, renewed):
    held = {"holderIdentity": "tenant", "renewTime": renewed, "leaseDurationSeconds": 15}
    kube.create(resource("Lease", "trainer.kubeflow.org", spec=held))
    try:
        start_operator()
        launch(kube)
    finally:
        kube.delete("Lease", "trainer.kubeflow.org")
