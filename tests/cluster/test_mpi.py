"""`mpirun python train.py`, with no hostfile named, under Open MPI 4 and 5, on two real pods."""

import json

import pytest

from harness import images
from harness.tools import conda_prefix
from harness.workload import pod_patch, pod_spec, replicated_job, resource, runtime, trainjob

pytestmark = pytest.mark.frameworks

TRAIN = """
import json, os, socket
from mpi4py import MPI

mine = {"host": socket.gethostname(), "hooked": os.path.exists("/tmp/hooked")}
mine |= {name: os.environ.get(name) for name in ("NOTE", "TOKEN", "TRACEPARENT")}
if everyone := MPI.COMM_WORLD.gather(mine):
    print("ranks", json.dumps(everyone))
"""
NOTE = 'it\'s "two"\nlines\n'
TOKEN = "s3cr3t `id` $(id) \\ é"
HOME = "/home/mpiuser"
# What Kubeflow's images hold.
SSH_FILES = {
    "ssh_config": "Port 2222\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n",
    "sshd_config": f"Port 2222\nHostKey {HOME}/.ssh/id_rsa\nPidFile none\nStrictModes no\n",
}


def file(name, path):
    return {"name": "files", "subPath": name, "mountPath": path}


def ours(cluster, version):
    shipped = cluster.kube.get("ClusterTrainingRuntime", "mpi-distributed")
    return resource("TrainingRuntime", "", spec=shipped["spec"])


def like_kubeflows(cluster, version):
    """Nothing in its env says how to reach the workers: SSH's own configuration does."""
    user, pod = {"securityContext": {"runAsUser": 1000}}, {"securityContext": {"fsGroup": 1000}}
    worker = user | {
        "command": ["/usr/sbin/sshd"],
        "args": ["-De", "-f", f"{HOME}/.sshd_config"],
        "readinessProbe": {"tcpSocket": {"port": 2222}, "periodSeconds": 1},
        "volumeMounts": [file("sshd_config", f"{HOME}/.sshd_config")],
    }
    prefix = conda_prefix(*images.open_mpi_packages(version))
    launcher = user | {"volumeMounts": [file("ssh_config", f"{prefix}/etc/ssh_config")]}
    ready = [{"name": "node", "status": "Ready"}]
    return runtime(
        replicated_job("node", None, worker, pod),
        replicated_job("launcher", "trainer", launcher, pod, dependsOn=ready),
        policy={"mpi": {"sshAuthMountPath": f"{HOME}/.ssh", "runLauncherAsNode": True}},
        successPolicy={"operator": "All", "targetReplicatedJobs": ["launcher"]},
    )


def self_made(cluster, version):
    """The launcher runs no rank, and has its own SSH arguments. The workers have their own hook."""
    on = like_kubeflows(cluster, version)
    on["spec"]["mlPolicy"]["mpi"]["runLauncherAsNode"] = False
    worker, launcher = (pod["containers"][0] for pod in pods_of(on))
    worker["lifecycle"] = {"postStart": {"exec": {"command": ["touch", "/tmp/hooked"]}}}
    arguments = "-p 2222 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    launcher["env"] = [{"name": "OMPI_MCA_plm_rsh_args", "value": arguments}]
    del launcher["volumeMounts"]
    return on


def pods_of(on):
    return [pod_spec(job["template"]) for job in on["spec"]["template"]["spec"]["replicatedJobs"]]


@pytest.fixture(scope="module")
def chart_values(node):
    node.load(*map(images.open_mpi, images.OPEN_MPI))
    return {}


def run(cluster, name, layout, version, **fields):
    """Checks what holds for every run, and returns each rank's report."""
    on = layout(cluster, version)
    on["metadata"]["name"] = name
    for job in on["spec"]["template"]["spec"]["replicatedJobs"]:
        job["template"]["spec"]["backoffLimit"] = 0
    for pod in pods_of(on):
        pod["restartPolicy"] = "Never"
        pod["containers"][0]["image"] = images.open_mpi(version).name
    files = {
        "volumes": [{"name": "files", "configMap": {"name": name}}],
        "containers": [{"name": "node", "volumeMounts": [file("train.py", "/workspace/train.py")]}],
    }
    patches = [pod_patch(f"example.com/{job}", job, **files) for job in ("node", "launcher")]
    env = [
        {"name": "NOTE", "value": NOTE},
        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": name, "key": "token"}}},
    ]
    trainer = {"command": ["mpirun", "python", "train.py"], "env": env}
    cluster.kube.create(resource("ConfigMap", name, data=SSH_FILES | {"train.py": TRAIN}))
    cluster.kube.create(resource("Secret", name, stringData={"token": TOKEN}))
    cluster.kube.create(on)
    cluster.kube.create(
        trainjob(name, name, nodes=2, trainer=trainer, runtimePatches=patches, **fields)
    )
    cluster.finished(name)

    log = cluster.kubectl("logs", f"job/{name}-launcher-0")
    ranks = json.loads(log.split("ranks ")[-1].splitlines()[0])
    hosts = {"node-0-0", "node-0-1" if layout is self_made else "launcher-0-0"}
    assert sorted(rank["host"] for rank in ranks) == sorted(f"{name}-{host}" for host in hosts)
    assert [(rank["NOTE"], rank["TOKEN"]) for rank in ranks] == [(NOTE, TOKEN)] * 2
    assert [rank["hooked"] for rank in ranks] == [layout is self_made] * 2
    assert "s3cr3t" not in cluster.kubectl("get", "trainjobs,jobs,pods,events", "--output=json")
    return ranks


@pytest.mark.parametrize("version", images.OPEN_MPI)
@pytest.mark.parametrize("layout", [ours, like_kubeflows, self_made])
def test_each_rank_has_its_own_pod_the_jobs_env_and_a_place_in_the_trace(layout, version, cluster):
    name = f"{layout.__name__.replace('_', '-')}-{version}"
    ranks = run(cluster, name, layout, version)
    trace = cluster.trace(name, lambda t: t.has("trainjob") and len(t.named("rank.run")) >= 2)
    for number, rank in enumerate(ranks):
        span = trace.one(f"rank {number}")
        assert span.resource["k8s.pod.name"].startswith(rank["host"])
        assert trace.ancestry(span)[:2] == ["trainjob.submit", "trainjob.launch"]
    assert "s3cr3t" not in str([vars(span) for span in trace.spans])


@pytest.mark.parametrize(("layout", "version"), [(ours, 5), (self_made, 4)])
def test_an_untraced_job_has_its_env_in_every_rank_too(layout, version, cluster):
    off = {"traintrace.dev/tracing": "disabled"}
    ranks = run(cluster, f"untraced-{version}", layout, version, annotations=off)
    assert [rank["TRACEPARENT"] for rank in ranks] == [None, None]
