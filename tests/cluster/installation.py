"""The chart on the node, as a user meets it: kubectl, the plugin and Jaeger."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

from kubeflow.trainer import KubernetesBackendConfig, TrainerClient

from harness import images, workload
from harness.kube import Kube, condition, load_all
from harness.process import SetupError, run
from harness.release import Release, image_values
from harness.tools import ROOT, binaries, tool
from harness.wait import until

SYSTEM = "kubeflow-system"
TRACE_URL = "http://jaeger.invalid/trace/{traceId}"
# Beside another suite, pods can take minutes to import PyTorch and to exit.
RUN_SECONDS = 600
UNTIL_TOLD = "until [ -e /finish ]; do sleep 0.2; done; sleep 1"  # See `let_finish`.


def example(name):
    return load_all((ROOT / "examples" / name).read_text())


def shell_runtime(name="shell", container=None, **jobset):
    """Pods of busybox that stop at once when told to, and whose first failure fails their Job."""
    main = {"image": images.BUSYBOX} | (container or {})
    job = workload.fragile_job(container=main, pod={"terminationGracePeriodSeconds": 1})
    return workload.runtime(job, name=name, **jobset)


def shell_job(name, script, runtime="shell", nodes=2, trainer=None, **fields):
    trainer = {"command": ["sh", "-c", script]} | (trainer or {})
    return workload.trainjob(name, runtime, nodes=nodes, trainer=trainer, **fields)


class Installation:
    """The operator is in kubeflow-system. `kube` and the plugin work in a namespace for jobs."""

    def __init__(self, node, namespace, directory):
        self.node = node
        self.namespace = namespace
        self.release = Release(node.kubeconfig, SYSTEM, directory)
        self.kube = Kube(node.kubeconfig).new_namespace(namespace)
        self.system = self.kube.within(SYSTEM)
        self.kube.wait("ServiceAccount", "default")

    def install(self, values, *flags):
        local = image_values(images.operator().name) | {
            "jaeger.enabled": True,
            "jaeger.image": images.jaeger().name,
            "runtimes.images.torch": images.torch().name,
            "traceUrlTemplate": TRACE_URL,
        }
        self.release.install(local | values, *flags)
        if (local | values)["jaeger.enabled"]:
            self.jaeger, self.otlp_endpoint = self.release.connect()

    def remove(self):
        self.release.uninstall()
        self.kube.delete("Namespace", self.namespace)
        self.release.kubectl("delete", "crds,leases", "--all")

    def sdk(self):
        where = {"config_file": str(self.node.kubeconfig), "namespace": self.namespace}
        return TrainerClient(KubernetesBackendConfig(**where))

    def plugin(self, *args, stdin=None, env=None):
        where = [f"--kubeconfig={self.node.kubeconfig}", f"--namespace={self.namespace}"]
        return subprocess.run(
            [binaries() / "kubectl-traintrace", *args, *where],
            input=stdin or "",
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=RUN_SECONDS,
        )

    def shell_env(self, home, *programs):
        """That of a user who works in our namespace, with kubectl and these directories on PATH."""
        kubeconfig = shutil.copy(self.node.kubeconfig, home / "kubeconfig")
        path = os.pathsep.join(map(str, [*programs, tool("kubectl").parent, os.defpath]))
        env = {"HOME": str(home), "KUBECONFIG": str(kubeconfig), "PATH": path}
        run("kubectl", "config", "set-context", "--current", "--namespace", self.namespace, env=env)
        return env

    def explain(self, name):
        done = self.plugin("explain", name, "--output=json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def finished(self, name, outcome="Complete"):
        """Waits for either end, so that the wrong one fails at once. Returns its condition."""

        def ended(job):
            return condition(job, "Complete") or condition(job, "Failed")

        end = ended(self.kube.wait("TrainJob", name, ended, timeout=RUN_SECONDS))
        assert end["type"] == outcome, end
        return end

    def trace_id(self, name):
        job = self.kube.wait("TrainJob", name, lambda job: job["status"]["traceId"])
        return job["status"]["traceId"]

    def trace(self, name, test=lambda trace: trace.has("trainjob")):
        return self.jaeger.wait(self.trace_id(name), test)

    def pods(self, name):
        return self.kube.items("Pod", labels=f"{workload.JOBSET}jobset-name={name}")

    def operator_pods(self):
        return self.system.items("Pod", labels="app.kubernetes.io/component=operator")

    def running(self, name, count=2):
        """Waits until that many of the job's pods run, and returns them."""
        return until(
            lambda: len(pods := [p for p in self.pods(name) if is_running(p)]) == count and pods,
            f"{count} running pods of {name}",
            timeout=120,
        )

    def let_finish(self, name):
        for pod in self.running(name):
            self.kubectl("exec", pod["metadata"]["name"], "--", "touch", "/finish")

    def kubectl(self, *args):
        return self.release.kubectl(f"--namespace={self.namespace}", *args)

    def describe(self):
        """What to look at when a test fails."""
        commands = [
            ("get", "pods,jobs", "--all-namespaces"),
            ("get", "events", f"--namespace={self.namespace}", "--field-selector=type=Warning"),
            ("logs", "--selector=app.kubernetes.io/name=traintrace", "--tail=20"),
            ("logs", f"--namespace={self.namespace}", "--selector=job-name", "--prefix"),
        ]
        sections = []
        for command in commands:
            with suppress(SetupError):  # A pod that has not started has no log.
                sections.append(self.release.kubectl(*command))
        return "\n".join(sections)


def is_running(pod):
    return pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
