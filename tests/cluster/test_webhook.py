"""The pod webhook, called by the API server through its Service."""

import pytest

from cluster.installation import SYSTEM, example, is_running
from harness.wait import until
from harness.workload import env, resource

(DEPLOYMENT,) = example("traced-deployment.yaml")
TEMPLATE = DEPLOYMENT["spec"]["template"]


@pytest.fixture(scope="module")
def chart_values():
    return {"webhook.enabled": True, "extraArgs": ["--ca-lifetime=30"]}


def would_be_injected(cluster):
    pod = resource("Pod", "probe", TEMPLATE["metadata"], spec=TEMPLATE["spec"])
    return "OTEL_SERVICE_NAME" in env(cluster.kube.create(pod, dryRun="All"), "main")


def environment_of_a_new_pod(cluster):
    cluster.kube.delete("Deployment", "traced")
    until(lambda: not cluster.kube.items("Pod"), "any earlier pod to go")
    cluster.kube.create(DEPLOYMENT)
    (pod,) = until(lambda: list(filter(is_running, cluster.kube.items("Pod"))), "a running pod")
    name = pod["metadata"]["name"]
    lines = cluster.kubectl("exec", name, "--", "env").splitlines()
    return name, dict(line.split("=", 1) for line in lines)


@pytest.fixture(autouse=True)
def _serving(cluster):
    until(lambda: would_be_injected(cluster), "the webhook to answer")


def test_a_deployments_pod_is_injected(cluster):
    name, environment = environment_of_a_new_pod(cluster)

    collector = f"http://traintrace-jaeger.{SYSTEM}.svc:4318"
    assert environment["OTEL_EXPORTER_OTLP_ENDPOINT"] == collector
    attributes = set(environment["OTEL_RESOURCE_ATTRIBUTES"].split(","))
    assert {f"k8s.pod.name={name}", "k8s.node.name=local"} <= attributes
    assert "TRACEPARENT" not in environment


def test_no_admission_fails_while_the_certificate_rotates(cluster):
    bundles, missed = set(), []

    def rotated():
        missed.append(not would_be_injected(cluster))
        configuration = cluster.kube.get("MutatingWebhookConfiguration", "traintrace")
        bundles.add(configuration["webhooks"][0]["clientConfig"]["caBundle"])
        return len(bundles) >= 3  # The first CA, both, and then one without the first.

    until(rotated, "the CA to be replaced", timeout=120)
    assert not any(missed)


def test_pods_start_while_the_operator_is_down(cluster):
    cluster.release.kubectl("scale", "deployment/traintrace", "--replicas=0")
    until(lambda: not cluster.operator_pods(), "the operator to stop")

    _, environment = environment_of_a_new_pod(cluster)
    assert "OTEL_SERVICE_NAME" not in environment
    cluster.release.kubectl("scale", "deployment/traintrace", "--replicas=2")
