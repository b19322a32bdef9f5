"""torch, torchtune, JAX, XGBoost, MPI and gang scheduling."""

import base64

import pytest
from cryptography.hazmat.primitives import serialization

from harness.kubeflow import open_crd
from harness.render import refusal, render
from harness.trainjobs import launch, reach, submit
from harness.workload import (
    container,
    env,
    replicated_job,
    resource,
    runtime,
    trainjob,
    variables,
)

INDEX_PATH = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
INDEX = {"fieldRef": {"fieldPath": INDEX_PATH}}
HEAD = "train-node-0-0.train"
GPU = "nvidia.com/gpu"


def trainer(job, on):
    return render(job, on)["Job/train-node-0"]


def after_the_stub(job):
    """Either stub is a program, its options, its script and one argument."""
    command = container(job)["command"]
    return command[command.index("-c") + 3 :]


def prefixed(job, prefix, name="node"):
    return {key: value for key, value in env(job, name).items() if key.startswith(prefix)}


def limits(**amounts):
    return {"limits": {GPU if key == "gpu" else key: value for key, value in amounts.items()}}


def test_a_job_with_only_a_runtime_reference_gets_framework_env_port_and_trace_env(kube, operator):
    job = launch(kube, on=runtime(policy={"torch": {}, "numNodes": 2}))
    assert prefixed(job, "PET_") == {
        "PET_NNODES": "2",
        "PET_NPROC_PER_NODE": "1",
        "PET_NODE_RANK": {"fieldRef": {"apiVersion": "v1", "fieldPath": INDEX_PATH}},
        "PET_MASTER_ADDR": HEAD,
        "PET_MASTER_PORT": "29500",
    }
    assert [port["containerPort"] for port in container(job)["ports"]] == [29500]
    assert {"TRACEPARENT", "OTEL_EXPORTER_OTLP_ENDPOINT"} <= env(job).keys()


@pytest.mark.parametrize(
    ("in_runtime", "in_job", "processes"),
    [
        ({}, {"resourcesPerNode": limits(cpu=2)}, "2"),
        ({}, {"resourcesPerNode": limits(cpu="2500m")}, "3"),
        ({}, {"resourcesPerNode": limits(cpu=0.5)}, "1"),
        ({}, {"resourcesPerNode": limits(cpu=8) | {"requests": {"cpu": 4}}}, "4"),
        (limits(gpu=4), {"resourcesPerNode": limits(memory="1Gi")}, "auto"),
        (limits(gpu=4), {"numProcPerNode": 2}, "2"),
        (limits(gpu=4, cpu=3), {"resourcesPerNode": limits(gpu=0)}, "3"),
    ],
)
def test_torch_processes_follow_the_merged_resources(in_runtime, in_job, processes):
    on = runtime(replicated_job(container={"resources": in_runtime}))
    assert env(trainer(trainjob(trainer=in_job), on))["PET_NPROC_PER_NODE"] == processes


def test_a_runtimes_placeholder_is_replaced_with_a_warning(kube, operator):
    on = runtime(replicated_job(container={"env": variables(PET_NNODES="1")}))
    assert env(launch(kube, trainjob(nodes=3), on))["PET_NNODES"] == "3"
    assert "PET_NNODES" in kube.wait_event("train", "FieldWithoutEffect")["message"]


def test_a_value_by_env_from_is_not_hidden_in_silence_even_in_an_untraced_job(kube, operator):
    kube.create(resource("ConfigMap", "mine", data={"PET_MASTER_PORT": "1234"}))
    on = runtime(replicated_job(container={"envFrom": [{"configMapRef": {"name": "mine"}}]}))
    launch(kube, trainjob(annotations={"traintrace.dev/tracing": "disabled"}), on)
    assert "PET_MASTER_PORT" in kube.wait_event("train", "InvalidTracingSettings")["message"]


def test_the_head_address_follows_the_trainers_real_name():
    job = render(trainjob(), runtime(replicated_job("worker")))["Job/train-worker-0"]
    assert env(job)["PET_MASTER_ADDR"] == "train-worker-0-0.train"


def test_the_rendezvous_port_does_not_replace_another_unnamed_port():
    on = runtime(replicated_job(container={"ports": [{"containerPort": 8080}]}))
    ports = container(trainer(trainjob(), on))["ports"]
    assert [port["containerPort"] for port in ports] == [8080, 29500]


def test_only_injection_targets_share_the_torch_variables():
    helpers = [{"name": name, "image": "x"} for name in ("check", "other")]
    targets = [{"jobName": "node", "containerNames": ["check"]}]
    policy = {"torch": {"envInjection": {"targets": targets}}}
    job = trainer(
        trainjob(nodes=2), runtime(replicated_job(pod={"initContainers": helpers}), policy=policy)
    )
    assert prefixed(job, "PET_", "check") == prefixed(job, "PET_") != {}
    assert "ports" not in container(job, "check")
    assert prefixed(job, "PET_", "other") == {}


def test_a_plain_runtime_adds_no_framework_env():
    job = trainer(trainjob(nodes=2), runtime(policy={}))
    assert all(key.startswith(("OTEL_", "TRACE")) for key in env(job))
    assert "ports" not in container(job)


def test_jax_gets_its_coordinator_and_the_user_may_overrule_it():
    job = trainjob(nodes=3, trainer={"env": variables(JAX_NUM_PROCESSES="6")})
    assert prefixed(trainer(job, runtime(policy={"jax": {}})), "JAX_") == {
        "JAX_NUM_PROCESSES": "6",
        "JAX_PROCESS_ID": INDEX,
        "JAX_COORDINATOR_ADDRESS": f"{HEAD}:29500",
    }


def test_xgboost_gets_a_worker_for_each_gpu():
    job = trainjob(nodes=3, trainer={"resourcesPerNode": limits(gpu=2)})
    assert prefixed(trainer(job, runtime(policy={"xgboost": {}})), "DMLC_") == {
        "DMLC_TRACKER_URI": HEAD,
        "DMLC_TRACKER_PORT": "29500",
        "DMLC_TASK_ID": INDEX,
        "DMLC_NUM_WORKER": "6",
    }


LORA = ["model.lora_attn_modules=[q_proj]"]
QLORA = [*LORA, "model.quantize_base=True"]
RENDEZVOUS = f"--rdzv_endpoint={HEAD}:29500"


def tune(model, nodes, gpus, args):
    name = f"torchtune-{model}"
    command = ["tune", "run", "recipe", "--config", "x", "output_dir=/out", "epochs=9"]
    spec = {"command": ["tune", "run"], "args": args, "resourcesPerNode": limits(gpu=gpus)}
    on = runtime(replicated_job(container={"command": command}), name=name)
    return trainjob(runtime=name, nodes=nodes, trainer=spec), on


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (
            ("llama3.2-1b", 1, 1, []),
            "full_finetune_single_device --config llama3_2/1B_full_single_device",
        ),
        (
            ("llama3.2-1b", 1, 1, LORA),
            "lora_finetune_single_device --config llama3_2/1B_lora_single_device",
        ),
        (
            ("llama3.2-3b", 1, 1, QLORA),
            "lora_finetune_single_device --config llama3_2/3B_qlora_single_device",
        ),
        (
            ("qwen2.5-1.5b", 1, 2, LORA),
            f"{RENDEZVOUS} lora_finetune_distributed --config qwen2_5/1.5B_lora",
        ),
        (
            ("llama3.3-70b", 1, 8, QLORA),
            f"{RENDEZVOUS} lora_finetune_distributed --config llama3_3/70B_qlora",
        ),
        (
            ("llama3.3-70b", 2, 8, []),
            f"{RENDEZVOUS} full_finetune_distributed --config llama3_3/70B_full_multinode",
        ),
    ],
)
def test_torchtune_picks_recipe_and_config_by_shape(shape, expected):
    job = trainer(*tune(*shape))
    assert " ".join(after_the_stub(job)) == f"tune run {expected} output_dir=/out"
    assert container(job).get("args", []) == shape[-1]
    assert prefixed(job, "PET_").keys() == {"PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK"}


@pytest.mark.parametrize(
    ("shape", "word"),
    [
        (("gpt2-1b", 1, 1, []), "llama3_2/1b"),
        (("llama3.2-1b", 2, 1, []), "node"),
        (("llama3.3-70b", 2, 8, LORA), "lora"),
        (("qwen2.5-1.5b", 1, 1, QLORA), "qlora"),
        (("llama3.2-1b", 1, 2, QLORA), "qlora"),
        (("llama3.2-1b", 1, 1, ["output_dir=/x"]), "output_dir"),
    ],
)
def test_torchtune_refuses_shapes_that_have_no_config(shape, word):
    assert word in refusal(*tune(*shape)).lower()


def mpi(**policy):
    jobs = [replicated_job("launcher"), replicated_job("node", None)]
    success = {"operator": "All", "targetReplicatedJobs": ["launcher"]}
    return runtime(*jobs, policy={"mpi": policy}, successPolicy=success)


def test_mpi_gets_a_key_pair_a_hostfile_and_launcher_env(kube, operator):
    job = trainjob(nodes=2, trainer={"command": ["mpirun"], "numProcPerNode": 4})
    launcher = launch(kube, job, mpi(sshAuthMountPath="/home/mpi/.ssh"), "launcher")
    worker = kube.wait("Job", "train-node-0")
    assert (launcher["spec"]["parallelism"], worker["spec"]["parallelism"]) == (1, 2)
    assert after_the_stub(launcher) == ["mpirun"] and "command" not in container(worker)
    assert prefixed(launcher, "OMPI_") == {
        "OMPI_MCA_orte_default_hostfile": "/etc/mpi/hostfile",
        "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
        "OMPI_MCA_orte_set_default_slots": "4",
        "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10",
    }
    assert prefixed(launcher, "PRTE_") == {
        "PRTE_MCA_prte_default_hostfile": "/etc/mpi/hostfile",
        "PRTE_MCA_prte_set_default_slots": "4",
        "PRTE_MCA_plm_ssh_args": "-o ConnectionAttempts=10",
        "PRTE_MCA_plm_ssh_no_tree_spawn": "true",
    }
    assert env(launcher)["OTEL_SERVICE_NAME"] == "trainer-launcher"
    for each in (launcher, worker):
        mounts = {m["name"]: m["mountPath"] for m in container(each)["volumeMounts"]}
        assert mounts["mpi-ssh-auth"] == "/home/mpi/.ssh"

    hostfile = kube.wait("ConfigMap", "train-mpi-hostfile")["data"]["hostfile"]
    assert hostfile.splitlines() == [f"train-node-0-{n}.train slots=4" for n in (0, 1)]
    secret = kube.wait("Secret", "train-mpi-ssh-auth")
    assert (secret["type"], secret["immutable"]) == ("kubernetes.io/ssh-auth", True)
    data = {key: base64.b64decode(value) for key, value in secret["data"].items()}
    public = serialization.load_pem_private_key(data["ssh-privatekey"], None).public_key()
    line = public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    assert line in data["ssh-publickey"]


def test_a_launcher_that_is_a_node_takes_one_workers_place():
    spec = {"env": variables(A="1"), "resourcesPerNode": limits(gpu=2)}
    objects = render(trainjob(nodes=3, trainer=spec), mpi(runLauncherAsNode=True))
    assert objects["ConfigMap/train-mpi-hostfile"]["data"]["hostfile"].splitlines() == [
        f"train-{host}.train slots=2" for host in ("launcher-0-0", "node-0-0", "node-0-1")
    ]
    worker = objects["Job/train-node-0"]
    assert env(worker)["A"] == "1" and str(container(worker)["resources"]["limits"][GPU]) == "2"


@pytest.fixture
def pod_groups(kube):
    """Installs a gang scheduler's CRD for the length of the test; gives the kind."""
    names = []

    def install(group, version):
        names.append(f"podgroups.{group}")
        kube.install_crds([open_crd(group, version, "PodGroup")])
        return f"{group}/{version}/PodGroup"

    yield install
    for name in names:
        kube.delete("CustomResourceDefinition", name)
        kube.wait_gone("CustomResourceDefinition", name)


def test_a_volcano_gang_asks_for_what_its_pods_request(kube, operator, pod_groups):
    kind = pod_groups("scheduling.volcano.sh", "v1beta1")
    kube.apply(resource("PriorityClass", "urgent", value=10))
    big_init = {"name": "unpack", "image": "x", "resources": {"requests": {"memory": "3Gi"}}}
    node = replicated_job(
        container={"resources": {"requests": {"cpu": "1", "memory": "1Gi"}}},
        pod={"initContainers": [big_init], "priorityClassName": "urgent"},
    )
    on = runtime(node, gang={"volcano": {"networkTopology": {"mode": "soft"}}})
    on["spec"]["template"]["metadata"] = {"annotations": {"scheduling.volcano.sh/queue-name": "q"}}
    resources = {"requests": {"cpu": "1500m"}} | limits(gpu=2)
    job = launch(kube, trainjob(nodes=2, trainer={"resourcesPerNode": resources}), on)

    assert (
        job["spec"]["template"]["metadata"]["annotations"]["scheduling.k8s.io/group-name"]
        == "train"
    )
    group = kube.wait(kind, "train")["spec"]
    # The API server writes quantities in one canonical form, whichever we chose.
    quota = resource(
        "ResourceQuota",
        "q",
        spec={"hard": {f"requests.{k}": v for k, v in group["minResources"].items()}},
    )
    assert kube.create(quota, dryRun="All")["spec"]["hard"] in (
        {"requests.cpu": "3", "requests.memory": memory, f"requests.{GPU}": "4"}
        for memory in ("6Gi", str(6 * 2**30))
    )
    assert (group["minMember"], group["queue"], group["priorityClassName"]) == (2, "q", "urgent")
    assert group["networkTopology"] == {"mode": "soft", "highestTierAllowed": 1}


def test_a_gang_waits_for_its_schedulers_crd_and_starts_no_pod_without_its_group(
    kube, operator, pod_groups
):
    submit(kube, trainjob(nodes=3), runtime(gang={"coscheduling": {"scheduleTimeoutSeconds": 9}}))
    assert "PodGroup" in reach(kube, "Blocked")["message"]
    assert kube.items("Job") == []

    kind = pod_groups("scheduling.x-k8s.io", "v1alpha1")
    job = kube.wait("Job", "train-node-0")
    assert job["spec"]["template"]["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] == "train"
    group = kube.get(kind, "train")["spec"]
    assert (group["minMember"], group["scheduleTimeoutSeconds"]) == (3, 9)
