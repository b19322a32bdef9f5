"""A whole one-node Kubernetes in private namespaces, with no route out. Needs Linux and root."""

import os
import shutil
import socket
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from harness import images
from harness.control_plane import ControlPlane, Network
from harness.images import Image
from harness.kube import Kube, condition
from harness.process import Arg, Daemon, Detached, SetupError, run, succeeds
from harness.tools import debian_packages

HERE = Path(__file__).parent
CONFIG = Path("/var/lib/node-config")  # As the node sees it.
CGROUPS = Path("/sys/fs/cgroup")
NAME = "local"
PACKAGES = {
    "/usr/lib/cni/bridge": "containernetworking-plugins",
    "containerd": "containerd",
    "ip": "iproute2",
    "iptables": "iptables",
    "nsenter": "util-linux",
    "runc": "runc",
}


def obstacle() -> str | None:
    """Why the node cannot run here."""
    if sys.platform != "linux":
        return "the node needs Linux"
    if os.geteuid() != 0:
        return "the node needs root"
    return None


class Namespaces(Network):
    """The node's network, mounts and processes, which last as long as their first process."""

    address = "10.200.0.1"

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.init = Detached(directory / "init.pid")

    def create(self) -> None:
        unshare = ("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc")
        init = self.init.start([*unshare, "bash", HERE / "node_config/init.sh", self._directory])
        init.until((self._directory / "ready").exists, "the node's namespaces")

    def enter(self, *argv: Arg) -> list[Arg]:
        """The command line that runs `argv` inside."""
        pid = self.init.pid
        children = f"--pid=/proc/{pid}/ns/pid_for_children"
        return ["nsenter", f"--target={pid}", "--net", "--mount", children, *argv]

    def spawn(self, argv: Sequence[Arg], log: Path) -> Daemon:
        return Daemon(self.enter(*argv), log, start_new_session=True)

    def expose(self, port: int) -> int:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            descriptor = listener.fileno()
            relay = (HERE / "relay.py", str(descriptor), self.address, str(port))
            log = self._directory / "log" / "relay.log"
            argv = self.enter(sys.executable, "-I", *relay)
            Daemon(argv, log, start_new_session=True, pass_fds=[descriptor])
            exposed: int = listener.getsockname()[1]
        return exposed


class Node:
    """All of its state is in `directory`, so one process can start it and another stop it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.kubeconfig = directory / "admin.kubeconfig"
        self.audit_log = directory / "audit.log"
        self.namespaces = Namespaces(directory)

    @property
    def running(self) -> bool:
        return bool(self.namespaces.init.pid) and (self.directory / "started").exists()

    def start(self, *preload: Image) -> None:
        """Replaces whatever an earlier run left in the directory. A failure leaves the logs."""
        if reason := obstacle():
            raise SetupError(reason)
        debian_packages(PACKAGES)
        self.remove()
        self.directory.mkdir(mode=0o700, parents=True)
        try:
            self.namespaces.create()
            self._boot(preload)
        except BaseException:
            self.stop()
            raise
        (self.directory / "started").touch()

    def load(self, *wanted: Image) -> None:
        ctr = self.namespaces.enter("ctr", "--namespace=k8s.io", "images")
        present = run(*ctr, "list", "--quiet")
        for image in wanted:
            if image.name not in present:
                run(*ctr, "import", image.archive)

    def stop(self) -> None:
        """Leaves only the logs and the control plane's files."""
        self.namespaces.init.stop()
        # Cgroups are the one thing that outlives the namespaces.
        for task in self.directory.glob("lib/containerd-state/*.task/k8s.io/*"):
            for cgroup in _cgroups(f"k8s.io/{task.name}"):
                cgroup.rmdir()
        for parent in _cgroups("k8s.io"):
            with suppress(OSError):  # Another node still has containers in it.
                parent.rmdir()
        shutil.rmtree(self.directory / "lib", ignore_errors=True)  # Gigabytes of images.

    def remove(self) -> None:
        if self.directory.exists():
            self.stop()
            shutil.rmtree(self.directory)

    def _boot(self, preload: Sequence[Image]) -> None:
        plane = ControlPlane(
            self.directory,
            audit=True,
            controllers=["*"],
            network=self.namespaces,
            api_flags=[
                "--kubelet-preferred-address-types=InternalIP",
                f"--kubelet-client-certificate={self.directory}/pki/kube-apiserver.crt",
                f"--kubelet-client-key={self.directory}/pki/kube-apiserver.key",
            ],
        )
        config = shutil.copytree(HERE / "node_config", self.directory / "lib" / CONFIG.name)
        shutil.copy(plane.ca, config / "ca.crt")
        shutil.copy(plane.internal_kubeconfig, config / "kubeconfig")

        with ThreadPoolExecutor() as pool:
            runtime = pool.submit(self._start_runtime, preload)
            plane.start()
            runtime.result()

        kubeconfig = f"--kubeconfig={CONFIG}/kubeconfig"
        named = f"--hostname-override={NAME}"
        plane.spawn("kube-scheduler", kubeconfig, "--leader-elect=false", "--secure-port=0")
        plane.spawn("coredns", "-conf", CONFIG / "Corefile")
        plane.spawn(
            "kube-proxy",
            kubeconfig,
            named,
            "--masquerade-all",  # Replies then pass the firewall without br_netfilter.
            "--conntrack-max-per-core=0",  # The limit is the host's: leave it.
            "--oom-score-adj=0",
        )
        address = f"--node-ip={self.namespaces.address}"
        kubelet = plane.spawn(
            "kubelet", kubeconfig, named, address, f"--config={CONFIG}/kubelet.yaml"
        )

        kube = Kube(self.kubeconfig)
        kubelet.until(lambda: condition(kube.find("Node", NAME) or {}, "Ready"), "a ready node")
        kube.wait("ServiceAccount", "default")

    def _start_runtime(self, preload: Sequence[Image]) -> None:
        argv = ["containerd", f"--config={CONFIG}/containerd.toml"]
        containerd = self.namespaces.spawn(argv, self.directory / "log" / "containerd.log")
        containerd.until(lambda: succeeds(*self.namespaces.enter("ctr", "version")), "its socket")
        self.load(images.busybox(), *preload)


def _cgroups(path: str) -> list[Path]:
    """In cgroup v2's one hierarchy, or in each of v1's, some of which have two names."""
    return list({p.resolve() for p in (*CGROUPS.glob(path), *CGROUPS.glob(f"*/{path}"))})
