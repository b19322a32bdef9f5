"""The Helm chart on an API server with no node. Its containers run as local processes."""

import base64
import json
import re
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from harness.control_plane import ControlPlane
from harness.kube import Kube, Object, load_all
from harness.kubelet import job_status
from harness.operator import Operator
from harness.process import Arg, run
from harness.tools import ROOT, binaries, tool
from harness.wait import until
from harness.workload import resource

CHART = ROOT / "charts/traintrace"
IMAGE = "--set=image.repository=registry.invalid/traintrace"
HOOK = "traintrace-runtimes"


def render(*settings: str, values: Object | None = None) -> list[Object]:
    """`helm template` in kubeflow-system. Settings are as for `--set`."""
    sets = [f"--set={setting}" for setting in settings]
    args = ["--namespace=kubeflow-system", "--values=-", IMAGE, *sets]
    return load_all(run(tool("helm"), "template", CHART, *args, stdin=json.dumps(values or {})))


class LocalRelease:
    """Leaving the `with` block kills its replicas."""

    def __init__(
        self,
        plane: ControlPlane,
        directory: Path,
        namespace: str = "kubeflow-system",
        helm: Path | None = None,
    ) -> None:
        self.plane, self.directory, self.namespace = plane, directory, namespace
        self.home = Kube(plane.kubeconfig, namespace)
        self._helm: list[Arg] = [helm or tool("helm"), f"--kubeconfig={plane.kubeconfig}"]
        self._helm.append(f"--namespace={namespace}")
        self._replicas = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._replicas.close()

    def helm(self, *args: Arg) -> str:
        return run(*self._helm, *args)

    def install(self, *flags: str, chart: Path = CHART, **values: Any) -> str:
        """Installs or upgrades, and runs the hook that Helm waits for. Returns Helm's output."""
        file = self.directory / "values.json"
        file.write_text(json.dumps(values))
        upgrade: list[Arg] = ["upgrade", "--install", "--create-namespace", "traintrace", chart]
        with subprocess.Popen(
            [*self._helm, *upgrade, IMAGE, f"--values={file}", *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as helm:
            try:
                until(lambda: helm.poll() is not None or self.run_hook(), "Helm", timeout=120)
            except BaseException:
                helm.kill()
                raise
            output = helm.communicate()[0]
        assert helm.returncode == 0, output
        return output

    def run_hook(self) -> bool:
        """Runs the Job that applies the runtimes to its end, if it is there."""
        job = self.home.find("Job", HOOK)
        if job:
            pod = LocalPod(self, job)
            run(binaries() / "traintrace", *pod.args, f"--kubeconfig={pod.kubeconfig}")
            status = job_status("active", 1)["status"] | job_status("complete", 1)["status"]
            self.home.patch("Job", HOOK, {"status": status | {"completedIndexes": ""}}, "status")
        return job is not None

    def replica(self, *flags: str, wait: bool = True) -> "Replica":
        """Starts one pod's worth of the Deployment."""
        replica = Replica(LocalPod(self, self.home.get("Deployment", "traintrace")), *flags)
        replica.start(wait=False)
        self._replicas.push(replica)
        if wait:
            replica.wait_ready()
        return replica

    def route_to(self, replica: "Replica") -> None:
        """Makes the Service lead the API server to that replica, as kube-proxy would."""
        self.home.delete("Service", "traintrace")
        spec = {"type": "ExternalName", "externalName": replica.pod.ip}
        self.home.create(resource("Service", "traintrace", spec=spec))


class LocalPod:
    """What a kubelet would give a workload's container: identity, address, files, env and args."""

    def __init__(self, release: LocalRelease, workload: Object) -> None:
        self.name = f"{workload['metadata']['name']}-{secrets.token_hex(3)}"
        # All of 127/8 is loopback, so each pod keeps the chart's ports on an address of its own.
        self.ip = "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))
        self._plane, self._home = release.plane, release.home
        self._root = release.directory / self.name
        self._spec = workload["spec"]["template"]["spec"]
        (self._container,) = self._spec["containers"]

        request = self._home.path("ServiceAccount", self._spec["serviceAccountName"], "token")
        token = self._home.call("POST", request, {"spec": {}})["status"]["token"]
        self.kubeconfig = self._plane.write_kubeconfig(self.name, token)
        self._token_id = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["jti"]

        fields = {
            "metadata.name": self.name,
            "metadata.uid": self.name,
            "status.podIP": self.ip,
            "status.hostIP": "127.0.0.1",
        }
        self.env: dict[str, str] = {}
        for variable in self._container.get("env", []):
            field = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            self.env[variable["name"]] = fields[field] if field else self._local(variable["value"])
        self.args = [self._local(argument) for argument in self._container["args"]]
        self.sync_volumes()

    def requests(self) -> list[Object]:
        """The audit log's entries for this pod's token."""
        key, own = "authentication.kubernetes.io/credential-id", [f"JTI={self._token_id}"]
        events = self._plane.audit_events()
        return [event for event in events if event["user"].get("extra", {}).get(key) == own]

    def writes(self) -> list[str]:
        """Its attempts to change anything but the Lease, as `verb resource`."""
        return [
            f"{event['verb']} {event['objectRef']['resource']}"
            for event in self.requests()
            if event["verb"] not in ("get", "list", "watch")
            and event["objectRef"]["resource"] != "leases"
        ]

    def sync_volumes(self) -> None:
        """Writes the mounted Secrets and ConfigMaps as they are now."""
        volumes = {volume["name"]: volume for volume in self._spec.get("volumes", [])}
        for mount in self._container.get("volumeMounts", []):
            directory = Path(self._local(mount["mountPath"]))
            directory.mkdir(parents=True, exist_ok=True)
            for key, content in self._content(volumes[mount["name"]]).items():
                (directory / ".next").write_bytes(content)
                (directory / ".next").replace(directory / key)

    def _content(self, volume: Object) -> dict[str, bytes]:
        kind = "Secret" if "secret" in volume else "ConfigMap"
        source = volume.get("secret") or volume["configMap"]
        found = self._home.find(kind, source.get("secretName") or source["name"])
        assert found or source.get("optional"), f"the pod would wait for {source}"
        return {
            key: base64.b64decode(value) if kind == "Secret" else value.encode()
            for key, value in (found or {}).get("data", {}).items()
        }

    def _local(self, text: str) -> str:
        text = re.sub(
            r"\$\$|\$\((\w+)\)", lambda m: self.env.get(m[1], m[0]) if m[1] else "$", text
        )
        text = text.replace("0.0.0.0", self.ip)
        return text.replace("/etc/traintrace", f"{self._root}/etc/traintrace")


class Replica(Operator):
    def __init__(self, pod: LocalPod, *flags: str) -> None:
        verb, *args = pod.args
        assert verb == "run"
        args = [argument for argument in args if not argument.startswith("--admin-addr=")]
        super().__init__(binaries() / "traintrace", pod.kubeconfig, [*args, *flags], pod.env)
        self.pod = pod

    @property
    def leads(self) -> bool:
        return self.metric("traintrace_leader") == 1
