"""What each value does to the rendered chart, and which values are refused."""

import functools
import json

import pytest
import yaml

from harness.chart import CHART, render
from harness.process import SetupError

OPERATOR, JAEGER = "Deployment/traintrace", "Deployment/traintrace-jaeger"
HOOK, RUNTIMES = "Job/traintrace-runtimes", "ConfigMap/traintrace-runtimes"
WEBHOOK = "MutatingWebhookConfiguration/traintrace"
TRAINJOBS = "CustomResourceDefinition/trainjobs.trainer.kubeflow.org"
JOBSETS = "CustomResourceDefinition/jobsets.jobset.x-k8s.io"
DIGEST = "sha256:" + "ab" * 32

# A setting, the object that it changes, and text that the setting adds to it, or with "-" removes.
# Settings before a space are in place both before and after.
EFFECTS = [
    ("mode=observe", OPERATOR, "--mode=observe"),
    ("image.repository=mirror.invalid:5000/tt", HOOK, "mirror.invalid:5000/tt:"),
    ("image.tag=nightly", OPERATOR, "traintrace:nightly"),
    (f"image.tag=nightly image.digest={DIGEST}", OPERATOR, f"traintrace@{DIGEST}"),
    ("image.pullPolicy=Always", OPERATOR, "imagePullPolicy: Always"),
    ("imagePullSecrets[0].name=pull", HOOK, "imagePullSecrets: [{name: pull}]"),
    ("exporter.endpoint=https://otel:4318", OPERATOR, "OTLP_ENDPOINT, value: https://otel:4318"),
    ("exporter.endpoint=http://$(HOST_IP):1", OPERATOR, "--pod-endpoint=http://$$(HOST_IP):1"),
    ("jaeger.enabled=true exporter.protocol=grpc", OPERATOR, "jaeger.kubeflow-system.svc:4317"),
    ("exporter.sampler=traceidratio", OPERATOR, "OTEL_TRACES_SAMPLER, value: traceidratio"),
    ("exporter.samplerArg=0", OPERATOR, "OTEL_TRACES_SAMPLER_ARG, value: 0"),
    ("exporter.headersSecret=token", OPERATOR, "secretName: token"),
    ("exporter.caConfigMap=ca", OPERATOR, "--pod-ca-file="),
    ("exporter.caConfigMap=ca pods.endpoint=https://other", OPERATOR, "- --pod-ca-file="),
    ("exporter.clientCertificateSecret=client", OPERATOR, "secretName: client"),
    ("exporter.protocol=grpc pods.endpoint=http://agent", OPERATOR, "--pod-protocol=grpc"),
    ("pods.protocol=grpc", OPERATOR, "--pod-protocol=grpc"),
    ("pods.exporter=console", OPERATOR, "--pod-exporter=console"),
    ("pods.sampler=always_on", OPERATOR, "--pod-sampler=always_on"),
    ("pods.samplerArg=0", OPERATOR, "--pod-sampler-arg=0"),
    ("pods.sharedCaConfigMap=shared", OPERATOR, "name: shared"),
    ("pods.caConfigMap=ca", OPERATOR, "--pod-ca-config-map=ca"),
    ("pods.headersSecret=token", OPERATOR, "--pod-headers-secret=token"),
    ("pods.clientCertificateSecret=client", OPERATOR, "--pod-client-certificate-secret=client"),
    ("pods.resourceAttributes.site=$(POD_NAME)", OPERATOR, "--pod-attribute=site=$$(POD_NAME)"),
    ("pods.pythonAutoInstrumentation=true", OPERATOR, "auto-instrumentation=true"),
    ("pods.pythonAutoInstrumentation=false", OPERATOR, "auto-instrumentation=false"),
    ("heartbeats.enabled=false", OPERATOR, "- --heartbeat-url=https://traintrace.kubeflow-system"),
    ("mode=observe heartbeats.enabled=false", "ClusterRole/traintrace", "- tokenreviews"),
    ("watchNamespace=team clusterRuntimes=false", OPERATOR, "- --heartbeat-url"),
    (
        "watchNamespace=team clusterRuntimes=false heartbeats.enabled=true",
        "ClusterRole/traintrace-team",
        "tokenreviews",
    ),
    ("labelAttributes[0]=team", OPERATOR, "--label-attribute=team"),
    ("traceUrlTemplate=https://ui/{traceId}", "ConfigMap/traintrace-public", "ui/{traceId}"),
    ("jaeger.enabled=true", "ConfigMap/traintrace-public", "16686/trace/{traceId}"),
    ("jaeger.enabled=true jaeger.image=mine:2", JAEGER, "image: mine:2"),
    ("jaeger.enabled=true jaeger.extraArgs[0]=--more", JAEGER, "config.yaml, --more"),
    ("jaeger.enabled=true jaeger.resources.limits.memory=7Gi", JAEGER, "memory: 7Gi"),
    ("crds.enabled=true", TRAINJOBS, "traintrace.dev/operator-namespace: kubeflow-system"),
    ("crds.enabled=true crds.keep=false", TRAINJOBS, "- helm.sh/resource-policy: keep"),
    ("runtimes.enabled=false", HOOK, "- apply-runtimes"),
    ("runtimes.images.torch=mine:1", RUNTIMES, "mine:1"),
    ("runtimes.images.mpi=mine:1", RUNTIMES, "mine:1"),
    ("runtimes.images.jax=mine:1", RUNTIMES, "mine:1"),
    ("runtimes.images.xgboost=", RUNTIMES, "- xgboost-distributed"),
    ("watchNamespace=team", "Role/traintrace-jobs", "namespace: team"),
    ("watchNamespace=team clusterRuntimes=false", OPERATOR, "--no-cluster-runtimes"),
    ("progress.enabled=true", OPERATOR, "--progress-url=https://traintrace.kubeflow-system.svc"),
    ("webhook.enabled=true", WEBHOOK, "failurePolicy: Ignore"),
    ("webhook.enabled=true webhook.kserve=true", WEBHOOK, "serving.kserve.io/inferenceservice"),
    ("webhook.enabled=true webhook.timeoutSeconds=1", WEBHOOK, "timeoutSeconds: 1"),
    ("webhook.enabled=true webhook.namespaceExpressions[0].key=ml", WEBHOOK, "key: ml"),
    ("kueue.jobSetCRD=true", JOBSETS, "kind: JobSet"),
    ("rbac.aggregate=false", "ClusterRole/traintrace-edit", "- aggregate-to-edit"),
    ("rbac.readerGroups[0]=ml", "ClusterRoleBinding/traintrace-reader", "- system:authenticated"),
    ("serviceAccount.annotations.role=x", "ServiceAccount/traintrace", "role: x"),
    ("monitoring.serviceMonitor=true", "ServiceMonitor/traintrace", "honorLabels: true"),
    ("monitoring.rules=true", "PrometheusRule/traintrace", "namespace=kubeflow-system"),
    ("monitoring.dashboard=true", "ConfigMap/traintrace-dashboard", "grafana_dashboard: 1"),
    (
        "monitoring.rules=true monitoring.labels.release=p",
        "PrometheusRule/traintrace",
        "release: p",
    ),
    ("podDisruptionBudget.enabled=true", "PodDisruptionBudget/traintrace", "minAvailable: 1"),
    ("networkPolicy.enabled=true", "NetworkPolicy/traintrace", "port: https"),
    (
        "networkPolicy.enabled=true networkPolicy.metricsFrom[0].ipBlock.cidr=10.0.0.0/8",
        "NetworkPolicy/traintrace",
        "from: [{ipBlock: {cidr: 10.0.0.0/8}}]",
    ),
    ("replicaCount=3", OPERATOR, "replicas: 3"),
    ("logLevel=debug", OPERATOR, "--log-level=debug"),
    ("concurrency=4", OPERATOR, "--concurrency=4"),
    ("spanBudget=300", OPERATOR, "--span-budget=300"),
    ("resources.limits.memory=7Gi", OPERATOR, "memory: 7Gi"),
    ("nodeSelector.pool=system", HOOK, "nodeSelector: {pool: system}"),
    ("tolerations[0].key=system", OPERATOR, "tolerations: [{key: system}]"),
    ("affinity.nodeAffinity.marker=x", OPERATOR, "affinity: {nodeAffinity:"),
    ("topologySpreadConstraints[0].topologyKey=zone", OPERATOR, "[{topologyKey: zone}]"),
    ("priorityClassName=high", OPERATOR, "priorityClassName: high"),
    ("podLabels.team=ml", OPERATOR, "team: ml"),
    ("podAnnotations.note=hi", OPERATOR, "annotations: {note: hi}"),
    ("extraArgs[0]=--watch-timeout=9", OPERATOR, "--watch-timeout=9"),
    ("extraEnv[0].name=OTEL_SERVICE_NAME", OPERATOR, "{name: OTEL_SERVICE_NAME}"),
]


@functools.cache
def objects(*settings):
    """Each object as one line of JSON without quotes. The CRDs are big, so they are opt-in."""
    return {
        f"{o['kind']}/{o['metadata']['name']}": json.dumps(o).replace('\\"', "").replace('"', "")
        for o in render("crds.enabled=false", *settings)
    }


@pytest.mark.parametrize(("settings", "name", "text"), EFFECTS, ids=[e[0] for e in EFFECTS])
def test_a_value_has_its_effect(settings, name, text):
    *given, change = settings.split()
    before, after = objects(*given).get(name, ""), objects(*given, change).get(name, "")
    if text.startswith("- "):
        before, after, text = after, before, text[2:]
    assert text not in before
    assert text in after


def leaves(tree, children):
    for key, value in tree.items():
        below = children(value)
        yield from (f"{key}.{leaf}" for leaf in leaves(below, children)) if below else [key]


def test_every_value_is_in_the_schema_and_has_an_effect_above():
    schema = json.loads((CHART / "values.schema.json").read_text())
    declared = set(leaves(schema["properties"], lambda s: s.get("properties"))) - {"global"}
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())
    offered = set(leaves(defaults, lambda value: isinstance(value, dict) and value))
    tested = [settings.split()[-1] for settings, *_ in EFFECTS]

    def covered(key, paths):
        return any(f"{path}.".startswith((f"{key}.", f"{key}=", f"{key}[")) for path in paths)

    assert [key for key in declared if not covered(key, offered)] == []
    assert [key for key in declared if not covered(key, tested)] == []


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ("image.repository=", "set image.repository"),
        ("image.repository=mirror.invalid/traintrace:1", "/image/repository"),
        ("image.digest=abc", "/image/digest"),
        ("exporter.endpiont=http://otel", "'endpiont' not allowed"),
        ("exporter.endpoint=otel:4317", "/exporter/endpoint"),
        ("exporter.protocol=http/json", "/exporter/protocol"),
        ("pods.samplerArg=5", "/pods/samplerArg"),
        ("labelAttributes[0]=not a key", "/labelAttributes/0"),
        ("traceUrlTemplate=https://ui/trace", "/traceUrlTemplate"),
        ("spanBudget=10", "/spanBudget"),
        ("jaeger.enabled=true,exporter.endpoint=http://otel", "both say where spans go"),
        ("mode=observe,progress.enabled=true", "progress.enabled needs mode=standalone"),
        ("mode=observe,kueue.jobSetCRD=true", "kueue.jobSetCRD needs mode=standalone"),
        ("webhook.kserve=true", "webhook.kserve needs webhook.enabled"),
        ("clusterRuntimes=false", "set watchNamespace"),
        ("pods.caConfigMap=a,pods.sharedCaConfigMap=b", "both name the pods' CA"),
        ("podDisruptionBudget.enabled=true,replicaCount=1", "would block every node drain"),
    ],
)
def test_a_bad_value_is_refused_with_its_reason(settings, reason):
    with pytest.raises(SetupError) as refusal:
        objects(settings)
    assert reason in str(refusal.value).partition("Error:")[2]


def test_a_large_number_from_a_values_file_is_not_written_as_a_float():
    assert "--span-budget=2000000" in json.dumps(render(values={"spanBudget": 2_000_000}))


def test_observe_mode_brings_nothing_of_kubeflows():
    names = objects("crds.enabled=true", "mode=observe")
    assert "CustomResourceDefinition/tracingpolicies.traintrace.dev" in names
    assert [name for name in names if "kubeflow" in name or "runtimes" in name] == []
