"""Install, upgrade and uninstall, on a real API server."""

import shutil
import tarfile
import tomllib

import pytest
import yaml

from harness.chart import CHART, LocalRelease
from harness.kube import Kube
from harness.kubeflow import open_crd
from harness.process import run, succeeds
from harness.tools import ROOT, conda_prefix, tool
from harness.wait import until
from harness.workload import container, env, pod_patch, pod_spec, resource, runtime, trainjob

FRAMEWORKS = {
    "jax": "JAX_COORDINATOR_ADDRESS",
    "mpi": "TRACEPARENT",
    "torch": "PET_MASTER_ADDR",
    "xgboost": "DMLC_TRACKER_URI",
}
TRAINJOBS = "trainjobs.trainer.kubeflow.org"


def cluster_job(name, framework="torch"):
    return trainjob(name, f"{framework}-distributed", "ClusterTrainingRuntime", nodes=2)


def shared_memory(job):
    volumes = {volume["name"]: volume for volume in pod_spec(job)["volumes"]}
    mounts = container(job)["volumeMounts"]
    return [volumes[m["name"]]["emptyDir"] for m in mounts if m["mountPath"].startswith("/dev/shm")]


def next_version(directory):
    """The chart as a later release might be: its TrainJob CRD has one more column."""
    chart = shutil.copytree(CHART, directory / "next")
    path = chart / f"definitions/{TRAINJOBS}.yaml"
    crd = yaml.safe_load(path.read_text())
    column = {"name": "Later", "type": "string", "jsonPath": ".metadata.uid"}
    crd["spec"]["versions"][0]["additionalPrinterColumns"].append(column)
    path.write_text(yaml.safe_dump(crd))
    return chart


def written_by_the_operator(home):
    webhooks = home.get("MutatingWebhookConfiguration", "traintrace")["webhooks"]
    return [
        home.get("Secret", "traintrace-ca").get("data"),
        home.get("ConfigMap", "traintrace-public")["data"].get("operator"),
        *(webhook["clientConfig"].get("caBundle") for webhook in webhooks),
    ]


@pytest.mark.parametrize("version", ["3.19.0", "4.2.0"])
def test_a_release_from_an_empty_cluster_to_uninstall(plane, tmp_path, version):
    helm = conda_prefix(f"kubernetes-helm={version}") / "bin/helm"
    kube, webhook = Kube(plane.kubeconfig), {"enabled": True, "kserve": True}
    with LocalRelease(plane, tmp_path, helm=helm) as release:
        notes = release.install(webhook=webhook)
        operator = release.replica()
        plane.kubectl("apply", "-f", "-", stdin=notes.split("<<END\n")[1].split("END\n")[0])
        child = kube.wait("Job", "hello-node-0")
        until(lambda: all(written_by_the_operator(release.home)), "its CA and its report")
        operator.kill()  # So that nothing repairs what an upgrade might wipe.
        written = written_by_the_operator(release.home)

        webhook["timeoutSeconds"] = 1
        images = {"images": {"torch": "registry.invalid/torch:next"}}
        release.install(chart=next_version(tmp_path), webhook=webhook, runtimes=images)
        assert "LATER" in plane.kubectl("get", "trainjobs")
        assert "torch:next" in str(kube.get("ClusterTrainingRuntime", "torch-distributed"))
        assert written_by_the_operator(release.home) == written

        release.helm("uninstall", "traintrace")

    assert release.home.find("Deployment", "traintrace") is None
    assert kube.find("MutatingWebhookConfiguration", "traintrace") is None
    assert "deletionTimestamp" not in kube.get("CustomResourceDefinition", TRAINJOBS)["metadata"]
    assert kube.get("Job", "hello-node-0") == child
    kube.delete("TrainJob", "hello")
    assert kube.find("TrainJob", "hello") is None, "a finalizer holds it"


def test_every_shipped_runtime_launches_and_someone_elses_is_left_alone(release):
    kube = release.home.within("default")
    release.install(runtimes={"images": {"torch": ""}})
    theirs = kube.create(runtime(name="torch-distributed", kind="ClusterTrainingRuntime"))
    release.install()
    assert kube.get("ClusterTrainingRuntime", "torch-distributed") == theirs

    kube.delete("ClusterTrainingRuntime", "torch-distributed")
    release.install()
    release.replica()
    for framework, variable in FRAMEWORKS.items():
        kube.create(cluster_job(framework, framework))
        job = kube.wait("Job", f"{framework}-node-0")
        assert variable in env(job)
        assert shared_memory(job) == [{"medium": "Memory"}]

    own = {"medium": "Memory", "sizeLimit": "1Gi"}
    for name, path in {"own": "/dev/shm", "slash": "/dev/shm/"}.items():
        node = {"name": "node", "volumeMounts": [{"name": "dshm", "mountPath": path}]}
        patch = pod_patch(volumes=[{"name": "dshm", "emptyDir": own}], containers=[node])
        job = cluster_job(name)
        job["spec"]["runtimePatches"] = [patch]
        kube.create(job)
        assert shared_memory(kube.wait("Job", f"{name}-node-0")) == [own]


@pytest.mark.parametrize("version", ["3.19.0", "4.2.0"])
def test_an_upgrade_that_reuses_the_values_of_0_1_0(plane, tmp_path, version):
    earlier = shutil.copytree(CHART, tmp_path / "earlier")
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    del values["heartbeats"]
    values["pods"]["pythonAutoInstrumentation"] = False
    (earlier / "values.yaml").write_text(yaml.safe_dump(values))

    helm = conda_prefix(f"kubernetes-helm={version}") / "bin/helm"
    with LocalRelease(plane, tmp_path, helm=helm) as release:

        def upgrade(*flags):
            notes = release.install(*flags)
            args = container(release.home.get("Deployment", "traintrace"), "traintrace")["args"]
            assert any(arg.startswith("--heartbeat-url=") for arg in args)
            is_off = "--pod-python-auto-instrumentation=false" in args
            assert ("Ranks are not watched" in notes) == is_off
            return is_off

        release.install(chart=earlier, runtimes={"enabled": False}, crds={"enabled": False})
        assert upgrade("--reuse-values")
        assert not upgrade("--reuse-values", "--set=pods.pythonAutoInstrumentation=null")


def test_with_every_option_on_the_objects_are_valid_and_the_pods_restricted(release):
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    home = release.home.new_namespace(release.namespace, labels=restricted)
    kinds = ("ServiceMonitor", "PrometheusRule")
    home.install_crds([open_crd("monitoring.coreos.com", "v1", kind) for kind in kinds])
    switches = ("jaeger", "webhook", "progress", "podDisruptionBudget", "networkPolicy")
    release.install(
        **{switch: {"enabled": True} for switch in switches},
        monitoring={"serviceMonitor": True, "rules": True, "dashboard": True},
        kueue={"jobSetCRD": True},
        exporter={"headersSecret": "a", "caConfigMap": "b", "clientCertificateSecret": "c"},
    )

    hook = yaml.safe_load(release.helm("get", "hooks", "traintrace"))
    for workload in [hook, *home.items("Deployment")]:
        spec = workload["spec"]["template"]["spec"]
        home.create(resource("Pod", "trial", spec=spec), dryRun="All")
    assert home.items("JobSet") == []

    deployment, service = home.get("Deployment", "traintrace"), home.get("Service", "traintrace")
    main = container(deployment, "traintrace")
    ports = {port["name"]: port["containerPort"] for port in main["ports"]}
    assert f"--admin-addr=0.0.0.0:{ports['admin']}" in main["args"]
    assert f"--https-addr=0.0.0.0:{ports['https']}" in main["args"]
    assert {port["targetPort"]: port["port"] for port in service["spec"]["ports"]} == ports
    monitor = home.get("monitoring.coreos.com/v1/ServiceMonitor", "traintrace")["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()


def test_view_edit_and_admin_get_their_share(release, plane):
    release.install(runtimes={"enabled": False})
    flags = ("--controllers=clusterrole-aggregation", "--leader-elect=false", "--secure-port=0")
    plane.spawn("kube-controller-manager", f"--kubeconfig={plane.kubeconfig}", *flags)
    for role in ("view", "edit", "admin"):
        plane.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")

    def can(user, *request):
        kubectl = (tool("kubectl"), f"--kubeconfig={plane.kubeconfig}")
        cache = f"--cache-dir={plane.directory / 'kubectl-cache'}"
        return succeeds(*kubectl, cache, "auth", "can-i", *request, f"--as={user}")

    until(lambda: can("admin", "list", "trainjobs"), "the roles to be aggregated")
    expected = {
        ("list", "clustertrainingruntimes"): "anyone view edit admin",
        ("get", "configmap/kubeflow-trainer-public", "-nkubeflow-system"): "anyone view edit admin",
        ("watch", "trainjobs"): "view edit admin",
        ("get", "pods", "--subresource=log"): "view edit admin",
        ("create", "trainjobs"): "edit admin",
        ("patch", "trainjobs"): "edit admin",
        ("create", "tracingpolicies"): "admin",
        ("create", "trainingruntimes"): "admin",
        ("patch", "trainjobs", "--subresource=status"): "",
        ("get", "secret/traintrace-ca", "-nkubeflow-system"): "",
    }
    users = ("anyone", "view", "edit", "admin")
    assert {r: " ".join(u for u in users if can(u, *r)) for r in expected} == expected


def generate(*args):
    return run(ROOT / "deploy/generate", *args, env={"HELM": str(tool("helm"))})


def test_the_plain_manifests_run_a_job(release, plane):
    files = [f"-f{ROOT / path}" for path in ("crds", "deploy/operator.yaml", "deploy/jaeger.yaml")]
    plane.kubectl("apply", "--server-side", *files)
    assert release.run_hook()
    release.replica()

    kube = release.home.within("default")
    kube.create(cluster_job("plain"))
    assert "TRACEPARENT" in env(kube.wait("Job", "plain-node-0"))
    plane.kubectl("apply", "--server-side", "-f", "-", stdin=generate("--print"))


def test_generated_files_are_current():
    generate("--check")


def test_the_packaged_chart_holds_the_crds_and_the_crates_version(tmp_path):
    run(tool("helm"), "lint", "--strict", CHART, "--set=image.repository=traintrace")
    run(tool("helm"), "package", CHART, f"--destination={tmp_path}")
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    with tarfile.open(tmp_path / f"traintrace-{version}.tgz") as package:
        packed = package.extractfile(f"traintrace/definitions/{TRAINJOBS}.yaml").read()
    assert packed == (ROOT / f"crds/{TRAINJOBS}.yaml").read_bytes()
