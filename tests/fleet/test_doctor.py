"""Each of `doctor`'s diagnoses, by causing it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.credentials import Credentials
from fleet.plugin import Plugin
from harness.kube import JSON_PATCH
from harness.operator import clean_env
from harness.otlp import Collector, Tls
from harness.process import free_port
from harness.reporter import Endpoint, Reporter
from harness.testbed import our_crds
from harness.tools import binaries
from harness.wait import until
from harness.workload import expanded_env, resource, trainjob, variables

PROTOCOLS = ("grpc", "http/protobuf")
# A label of over 63 characters fails in the resolver, before any query leaves this machine.
UNRESOLVABLE = f"http://{'x' * 64}.invalid:4318"


@pytest.fixture
def plugin(release, kube):
    return Plugin(release, kube)


def verdict(check):
    return check["status"], check["cause"]


def start(release):
    operator = release.replica()
    release.home.wait("ConfigMap", "traintrace-public", lambda public: public["data"]["operator"])
    return operator


def test_a_healthy_install_and_where_each_setting_comes_from(install, plugin, kube, collector):
    start(install(exporter={"endpoint": collector.endpoint}, pods={"headersSecret": "token"}))
    kube.create(resource("TracingPolicy", "quiet", spec={"sampler": "always_off"}))

    checks = plugin.checks()
    assert checks.pop("kueue")["status"] == "skipped"
    assert [check["status"] for check in checks.values()] == ["ok"] * 5 + ["skipped"] * 2, checks
    assert collector.one("traintrace.doctor").trace_id in checks["local-span"]["message"]
    text = plugin("doctor", "--no-pod").stdout
    assert "sampler: always_off (from TracingPolicy quiet)" in text
    assert "headers: Secret token (from the operator" in text


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_way_in_which_a_span_can_fail_to_arrive(plugin, protocol, stack, tmp_path):
    credentials = Credentials(tmp_path, "s3cret")
    trusting = {"OTEL_EXPORTER_OTLP_CERTIFICATE": str(credentials.authority.cert)}
    (other,) = set(PROTOCOLS) - {protocol}

    def serve(protocol=protocol, **options):
        return stack.enter_context(Collector(protocol, **options))

    stalled, refusing, rejecting = serve(), serve(), serve()
    stalled.stall()
    refusing.refuse, refusing.message = 400, "no tenant has the key stale-s3cret"
    rejecting.reject = lambda span: True
    secure = serve(tls=Tls(credentials.server.cert, credentials.server.key)).endpoint
    token = {"OTEL_EXPORTER_OTLP_HEADERS": "authorization=stale-s3cret"}
    faults = {
        "unknown host": ("dns", UNRESOLVABLE, {}),
        "closed port": ("connect", f"http://127.0.0.1:{free_port()}", {}),
        "no answer": ("timeout", stalled.endpoint, {"OTEL_EXPORTER_OTLP_TIMEOUT": "1000"}),
        "unknown CA": ("tls", secure, {}),
        "wrong name": ("tls", secure.replace("127.0.0.1", "localhost"), trusting),
        "plain to TLS": ("tls", secure.replace("https", "http"), trusting),
        "TLS to plain": ("tls", serve().endpoint.replace("http", "https"), trusting),
        "no client certificate": ("tls", serve(tls=credentials.tls).endpoint, trusting),
        "wrong token": (
            "unauthorized",
            serve(required_headers=credentials.headers).endpoint,
            token,
        ),
        "the other protocol": ("protocol-mismatch", serve(other).endpoint, {}),
        "bad request": ("rejected", refusing.endpoint, token),
        "partial success": ("rejected", rejecting.endpoint, {}),
        "missing CA file": ("config", secure, {"OTEL_EXPORTER_OTLP_CERTIFICATE": "/absent.crt"}),
        "nothing wrong": (None, secure, trusting),
    }
    found = {
        fault: plugin.checks(f"--endpoint={url}", f"--protocol={protocol}", env=env)["local-span"]
        for fault, (_, url, env) in faults.items()
    }
    assert {f: check for f, check in found.items() if check["cause"] != faults[f][0]} == {}
    assert "no tenant has the key" in found["bad request"]["message"]
    assert "stale-s3cret" not in json.dumps(found)


def test_an_operator_that_is_missing_then_silent_then_stopped(install, plugin):
    release = install()
    assert verdict(plugin.checks()["operator"]) == ("fail", "missing")

    operator = start(release)
    checks = plugin.checks()
    assert operator.pod.name in checks["operator"]["message"]
    assert verdict(checks["export"]) == verdict(checks["settings"]) == ("warn", "no-endpoint")

    operator.stop()
    assert verdict(plugin.checks()["operator"]) == ("fail", "not-running")


def test_the_operators_own_export_failing_and_recovering(install, plugin, kube, collector):
    collector.required_headers = {"authorization": "Bearer token"}
    start(install(exporter={"endpoint": collector.endpoint}))
    kube.create(trainjob())
    until(lambda: verdict(plugin.checks()["export"]) == ("fail", "unauthorized"), "the report")
    # A laptop is not expected to hold the operator's token.
    assert verdict(plugin.checks()["local-span"]) == ("warn", "unauthorized")

    collector.required_headers = {}
    until(lambda: plugin.checks()["export"]["status"] == "ok", "the report to clear")


def test_spans_that_the_collector_rejects(install, plugin, kube, collector):
    collector.reject, collector.message = lambda span: span.name == "trainjob.launch", "too old"
    start(install(exporter={"endpoint": collector.endpoint}))
    kube.create(trainjob())
    until(lambda: verdict(plugin.checks()["export"]) == ("warn", "rejected"), "the report")
    message = plugin.checks()["export"]["message"]
    assert "rejected 1 span(s)" in message and "too old" in message


def test_a_per_signal_endpoint_is_probed_as_it_is(install, plugin, collector):
    collector.path = "/ingest/spans/"
    url = collector.endpoint + collector.path
    start(install(extraEnv=variables(OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=url)))
    local = plugin.checks()["local-span"]
    assert local["status"] == "ok" and url in local["message"], local


def test_settings_that_cannot_work(install, plugin, kube, collector):
    start(install(exporter={"endpoint": collector.endpoint}))
    mixed_up = {"exporterEndpoint": "http://otel.invalid:4317", "protocol": "http/protobuf"}
    kube.apply(resource("TracingPolicy", "team", spec=mixed_up))
    assert verdict(plugin.checks()["settings"]) == ("warn", "protocol-mismatch")

    kube.apply(resource("TracingPolicy", "team", spec={"labelAttributes": ["not a key"]}))
    settings = plugin.checks()["settings"]
    assert verdict(settings) == ("warn", "invalid") and "labelAttributes" in settings["message"]

    timeouts = {"noProgressTimeout": "5s", "stuckAfter": "1m"}
    kube.apply(resource("TracingPolicy", "team", spec=timeouts))
    settings = plugin.checks()["settings"]
    assert verdict(settings) == ("warn", "invalid")
    assert "noProgressTimeout in TracingPolicy team: it must be at least 15s" in settings["message"]
    assert "stuckAfter: 1m (from TracingPolicy team)" in settings["message"]


@pytest.mark.parametrize(
    ("name", "part", "field", "cause"),
    [
        ("tracingpolicies.traintrace.dev", "spec", "sampler", "outdated"),
        ("trainjobs.trainer.kubeflow.org", "status", "traintrace", "foreign"),
    ],
)
def test_a_crd_that_lacks_a_field(install, plugin, kube, name, part, field, cause):
    install()
    path = f"/spec/versions/0/schema/openAPIV3Schema/properties/{part}/properties/{field}"
    current = kube.get("CustomResourceDefinition", name)["spec"]
    # Some of the rules read the field.
    rules = "/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations"
    edits = [{"op": "remove", "path": path}, {"op": "add", "path": rules, "value": []}]
    kube.patch("CustomResourceDefinition", name, edits, how=JSON_PATCH)
    try:
        crds = plugin.checks()["crds"]
    finally:
        kube.patch("CustomResourceDefinition", name, {"spec": current})
    assert verdict(crds) == ("fail", cause) and name in crds["message"]


def test_a_missing_crd(install, plugin, kube):
    install()
    name = "tracingpolicies.traintrace.dev"
    kube.delete("CustomResourceDefinition", name)
    until(lambda: not kube.find("CustomResourceDefinition", name), "the CRD to go")
    try:
        crds = plugin.checks()["crds"]
    finally:
        kube.install_crds(our_crds())
    assert verdict(crds) == ("fail", "missing") and name in crds["message"]


def test_the_test_pod_is_restricted_sends_a_span_and_is_removed(
    install, plugin, kube, kubelet, collector
):
    start(install(exporter={"endpoint": collector.endpoint}, heartbeats={"enabled": False}))
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": restricted}})
    with ThreadPoolExecutor() as background:
        doctor = background.submit(plugin.checks, pod=True)
        (pod,) = until(lambda: kube.items("Pod"), "the test pod")
        kubelet.waiting(pod, "ErrImagePull", "no such image")
        check = doctor.result()["pod-span"]
    assert verdict(check) == ("fail", "pod") and "ErrImagePull" in check["message"]
    kube.wait_gone("Pod", pod["metadata"]["name"])

    (container,) = pod["spec"]["containers"]
    assert container["image"].startswith("registry.invalid/traintrace:")
    command, env = [binaries() / "traintrace", *container["args"]], expanded_env(pod, "probe")
    subprocess.run(command, env=clean_env(env), check=True)
    assert collector.wait("traintrace.doctor", 2)


def test_heartbeats_are_off_with_roles_alone(install, plugin):
    start(install(clusterRuntimes=False))
    check = plugin.checks()["heartbeats"]
    assert verdict(check) == ("warn", "off") and "Roles alone" in check["fix"]


def test_an_operator_that_may_not_review_tokens(install, plugin, kube, kubelet):
    release = install(clusterRuntimes=False, progress={"enabled": True})
    kube.delete("ClusterRoleBinding", f"traintrace-{kube.namespace}")
    operator = start(release)
    kube.create(trainjob())
    reporter = Reporter(kube, kubelet.run("train", 1)[0], Endpoint.of(operator, kube))
    until(lambda: reporter.post(reporter.heartbeat()).status == 503, "the review to be refused")
    expected = ("fail", "no-token-reviews")
    until(lambda: verdict(plugin.checks()["heartbeats"]) == expected, "the report")


def test_the_test_pod_tries_the_heartbeat_endpoint(install, plugin, kube, kubelet):
    # There is no Service to resolve. The harness turns this name into the replica's own address.
    release = install(extraArgs=["--https-name=0.0.0.0"])
    operator = start(release)
    with ThreadPoolExecutor() as background:
        doctor = background.submit(plugin.checks, pod=True)
        (pod,) = until(lambda: kube.items("Pod"), "the test pod")
        kubelet.waiting(pod, "ErrImagePull", "no such image")
        assert doctor.result()["heartbeats"]["status"] == "skipped"

    def probe():
        name, env = f"traintrace.{release.namespace}.svc", expanded_env(pod, "probe")
        env = clean_env({key: value.replace(name, operator.pod.ip) for key, value in env.items()})
        done = subprocess.run([binaries() / "traintrace", "probe"], env=env, capture_output=True)
        return done.returncode, json.loads(done.stdout)

    assert probe() == (0, {"heartbeats": "reached"})
    operator.kill()
    code, outcome = probe()
    assert (code, outcome["heartbeats"]) == (1, "unreachable") and "refused" in outcome["why"]
