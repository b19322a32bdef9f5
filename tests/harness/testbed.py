"""A control plane made ready for an operator: CRDs, an identity, and the built-in controllers."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from harness.audit import AuditLog
from harness.control_plane import ControlPlane
from harness.kube import Kube, Object, load_all
from harness.process import run
from harness.tools import binaries
from harness.workload import resource

OPERATOR_NAMESPACE = "kubeflow-system"
OPERATOR_USER = f"system:serviceaccount:{OPERATOR_NAMESPACE}:operator"


def our_crds() -> list[Object]:
    return load_all(run(binaries() / "traintrace", "crds"))


class Testbed(ControlPlane):
    """With `controllers`, the real Job controller and garbage collector run too."""

    __test__ = False

    def __init__(
        self,
        directory: Path,
        crds: list[Object],
        controllers: bool = True,
        audit: bool = True,
        api_flags: Sequence[str] = (),
    ) -> None:
        super().__init__(directory, audit=audit, api_flags=api_flags)
        self.kube = Kube(self.kubeconfig)
        self._crds, self._with_controllers = crds, controllers
        self.operator_kubeconfig: Path

    def __enter__(self) -> Self:
        self.start()
        try:
            self.kube.install_crds(self._crds)
            self.operator_kubeconfig = self._make_operator_identity()
            if self._with_controllers:
                self.start_controllers()
        except BaseException:
            self.stop()
            raise
        return self

    def audit(self) -> AuditLog:
        """What the operator writes from now on."""
        self.audit_log.touch()
        return AuditLog(self.audit_log)

    def start_controllers(self) -> None:
        # Only after the CRDs: the garbage collector looks for new kinds every 30 s.
        self.spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--controllers=job,garbagecollector,ttl-after-finished,pvc-protection",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            "--leader-elect=false",
            "--secure-port=0",
        )

    @contextmanager
    def controllers_frozen(self) -> Iterator[None]:
        manager = self._daemons["kube-controller-manager"].process
        manager.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            manager.send_signal(signal.SIGCONT)

    def restart_with_controllers(self) -> None:
        """As on a control-plane node. Left running, the garbage collector can stall for minutes."""
        self._daemons.pop("kube-controller-manager").kill()
        self.restart_api_server()
        self.start_controllers()

    def _make_operator_identity(self) -> Path:
        """A service account, so that the audit log tells its writes from the test's."""
        home = self.kube.new_namespace(OPERATOR_NAMESPACE)
        home.create(resource("ServiceAccount", "operator"))
        account = {"kind": "ServiceAccount", "name": "operator", "namespace": OPERATOR_NAMESPACE}
        role = {"kind": "ClusterRole", "name": "cluster-admin"}
        home.create(resource("ClusterRoleBinding", "operator", subjects=[account], roleRef=role))
        request = {"spec": {"expirationSeconds": 86400}}
        reply = home.call("POST", home.path("ServiceAccount", "operator", "token"), request)
        token = reply["status"]["token"]
        return self.write_kubeconfig("operator", token, namespace=OPERATOR_NAMESPACE)
