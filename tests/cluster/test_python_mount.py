"""The Python bootstrap as a real kubelet mounts it, from this release's ConfigMap and an older."""

import json

import pytest

from cluster.installation import shell_runtime
from harness import images
from harness.workload import resource, trainjob

# They stand in for the files of 0.1.0, and import each other as those do.
EARLIER_RELEASE = {
    "sitecustomize.py": "import _traintrace_auto",
    "_traintrace_auto.py": "import _traintrace_otlp",
    "_traintrace_otlp.py": "print('traced as before')",
}


@pytest.fixture(scope="module")
def chart_values():
    return {"pods.pythonAutoInstrumentation": True, "replicaCount": 1}


@pytest.fixture(scope="module", autouse=True)
def _runtime(cluster):
    python = {"image": images.torch().name, "command": ["python", "-c", "print('trained')"]}
    cluster.kube.create(shell_runtime("python", python))


def log(cluster, name):
    cluster.finished(name)
    return cluster.kubectl("logs", f"job/{name}-node-0")


def test_a_new_job_gets_the_package(cluster):
    cluster.kube.create(trainjob("new", "python"))
    assert log(cluster, "new") == "trained\n"
    cluster.trace("new", lambda trace: trace.has("rank.run"))


def test_a_job_from_before_an_upgrade_keeps_the_files_that_it_has(cluster):
    job = trainjob("old", "python")
    job["spec"]["suspend"] = True
    job = cluster.kube.create(job)
    cluster.kube.wait("Job", "old-node-0")
    snapshot = cluster.kube.get("ConfigMap", "old-runtime-snapshot")
    decisions = json.loads(snapshot["data"]["traintrace"])
    del decisions["tracing"]["watch"]  # 0.1.0 stored none.
    data = {"traintrace": json.dumps(decisions)}
    cluster.kube.patch("ConfigMap", "old-runtime-snapshot", {"data": data})
    # The suspended Job was made from the snapshot as it was, so it has to be made again.
    cluster.kube.delete("Job", "old-node-0", propagationPolicy="Background")
    owner = {key: job[key] for key in ("apiVersion", "kind")}
    owner |= {"name": "old", "uid": job["metadata"]["uid"], "controller": True}
    metadata = {"ownerReferences": [owner]}
    cluster.kube.create(
        resource("ConfigMap", "old-python-bootstrap", metadata, data=EARLIER_RELEASE)
    )

    cluster.kube.patch("TrainJob", "old", {"spec": {"suspend": False}})
    assert log(cluster, "old") == "traced as before\ntrained\n"
