"""A real kube-scheduler, and Nodes that exist only as objects."""

from typing import Self

from harness.control_plane import ControlPlane
from harness.kube import MERGE, STRATEGIC, Kube, Object
from harness.kubelet import Kubelet, is_unreachable, stamp
from harness.process import Daemon
from harness.tools import tool
from harness.wait import until
from harness.workload import resource

GPU = "nvidia.com/gpu"
ONE_GPU = {"resources": {"limits": {GPU: "1"}}}
UNREACHABLE = [
    {"key": "node.kubernetes.io/unreachable", "effect": effect}
    for effect in ("NoSchedule", "NoExecute")
]


class Nodes(Kubelet):
    """The scheduler places pods, and this writes what the nodes and their controller would.

    The scheduler runs only within the `with` block, since other tests bind pods themselves.
    """

    def __init__(self, plane: ControlPlane, kube: Kube) -> None:
        super().__init__(kube)
        self._plane = plane
        self._names: list[str] = []
        self._lost: set[str] = set()

    def __enter__(self) -> Self:
        flags = [f"--kubeconfig={self._plane.kubeconfig}", "--leader-elect=false"]
        log = self._plane.directory / "log" / f"kube-scheduler-{self.kube.namespace}.log"
        self._scheduler = Daemon([tool("kube-scheduler"), *flags, "--secure-port=0"], log)
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self._scheduler.kill()
        for name in self._names:
            self.kube.delete("Node", name)

    def add(self, name: str, gpus: int = 1, **labels: str) -> None:
        room = {"cpu": "64", "memory": "256Gi", "pods": "110", GPU: str(gpus)}
        metadata = {"labels": {"kubernetes.io/hostname": name} | labels}
        status = {"capacity": room, "allocatable": room}
        self.kube.create(resource("Node", name, metadata, status=status))
        self._names.append(name)
        self._set_ready(name, "True", "KubeletReady", [])

    def lose(self, name: str, at: float | None = None) -> None:
        """The node stops answering. Its pods are marked as not ready, and none of them ends."""
        self._lost.add(name)
        self._set_ready(name, "Unknown", "NodeStatusUnknown", UNREACHABLE)
        for pod in self._pods_on(name):
            self.cut_off(pod, at)

    def bring_back(self, name: str) -> None:
        self._lost.discard(name)
        self._set_ready(name, "True", "KubeletReady", [])
        for pod in self._pods_on(name):
            if "deletionTimestamp" in pod["metadata"]:
                self.reap(pod)
            elif is_unreachable(pod):
                self.start(pod)

    def reap(self, pod: Object) -> None:
        if pod["spec"].get("nodeName") not in self._lost:
            super().reap(pod)

    def schedule(self, pod: Object, node: str | None = None, at: float | None = None) -> Object:
        """Waits for the scheduler's choice."""
        assert node is None and at is None, "the scheduler decides"
        kube = self.kube.within(pod["metadata"]["namespace"])
        return kube.wait("Pod", pod["metadata"]["name"], lambda it: it["spec"]["nodeName"])

    def refusal(self, pod: Object) -> str:
        """Waits for the scheduler to find no node for the pod, and gives its words."""
        kube = self.kube.within(pod["metadata"]["namespace"])

        def probe() -> str | None:
            conditions = kube.get("Pod", pod["metadata"]["name"])["status"].get("conditions", [])
            refusals = (c["message"] for c in conditions if c.get("reason") == "Unschedulable")
            return next(refusals, None)

        return until(probe, f"{pod['metadata']['name']} to be unschedulable")

    def _pods_on(self, name: str) -> list[Object]:
        return self.kube.within(None).items("Pod", fields=f"spec.nodeName={name}")

    def _set_ready(self, name: str, status: str, reason: str, taints: list[Object]) -> None:
        ready = {"type": "Ready", "status": status, "reason": reason, "lastTransitionTime": stamp()}
        self.kube.patch("Node", name, {"status": {"conditions": [ready]}}, "status", STRATEGIC)
        self.kube.patch("Node", name, {"spec": {"taints": taints}}, how=MERGE)


def node_of(pod: Object) -> str:
    return str(pod["spec"]["nodeName"])
