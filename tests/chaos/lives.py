"""Scripted lives of TrainJobs, and what each must come to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.kube import Kube, Object
from harness.kubelet import Kubelet
from harness.reporter import Endpoint
from harness.trainjobs import ended, no_pod_runs, reach, resume, suspend
from harness.workload import fragile_job, replicated_job, runtime, trainjob


class Tenant(Kubelet):
    """Runs the pods of one namespace, whose ranks report to any of `endpoints`."""

    def __init__(self, kube: Kube, endpoints: Sequence[Endpoint]) -> None:
        super().__init__(kube)
        self.endpoints = endpoints

    def finish_all(self, pods: list[Object]) -> None:
        for pod in pods:
            self.finish(pod)


@dataclass(frozen=True)
class Life:
    name: str
    play: Callable[[Tenant, str], None]
    runtime: str = "plain"
    outcome: str = "Complete"
    jobs: int = 1
    """How many Jobs it takes from start to finish, each with a launch span."""
    remade: int = 0
    """How many of them a resume or a restart of one Job makes anew, within the same launch."""
    spells: int = 0
    deadline: int | None = None
    settings: tuple[str, ...] = ()
    """Annotations, as `NAME=VALUE` without our prefix."""
    recoveries: tuple[str, ...] = ()
    """All that the operator decides, each as its trigger and its decision."""
    restarts: int = 0
    """How many of `maxRestarts` those use up."""
    is_slow: bool = False
    """It takes heartbeats or waits for a timeout, so only the long suite has it."""

    def live(self, kubelet: Tenant, name: str) -> None:
        spec: Object = {"activeDeadlineSeconds": self.deadline} if self.deadline else {}
        spec["annotations"] = dict(f"traintrace.dev/{it}".split("=") for it in self.settings)
        kubelet.kube.create(trainjob(name, self.runtime, nodes=2, suspend=self.spells > 0, **spec))
        self.play(kubelet, name)
        ended(kubelet.kube, self.outcome, name)
        no_pod_runs(kubelet.kube, name)


def _healthy(kubelet: Kubelet, name: str) -> None:
    kubelet.complete(name, 2)


def _out_of_memory(kubelet: Kubelet, name: str) -> None:
    kubelet.finish(kubelet.run(name, 2)[1], 137, "OOMKilled")


def _restarted(kubelet: Kubelet, name: str) -> None:
    kubelet.finish(kubelet.run(name, 2)[0], 1)
    kubelet.complete(name, 2, attempt=1)


def _crashing(kubelet: Tenant, name: str) -> None:
    first, second = kubelet.run(name, 2)
    kubelet.finish_all([first, kubelet.crash(second)])


def _unschedulable(kubelet: Kubelet, name: str) -> None:
    pods = kubelet.pods(name, 2)
    kubelet.unschedulable(pods[1], "0/1 nodes are available")
    kubelet.kube.wait("TrainJob", name, lambda job: job["status"]["traintrace"]["reason"])
    kubelet.complete(name, 2)


def _queued(kubelet: Kubelet, name: str) -> None:
    reach(kubelet.kube, "Suspended", name)
    resume(kubelet.kube, name)


def _preempted(kubelet: Kubelet, name: str) -> None:
    _queued(kubelet, name)
    kubelet.run(name, 2)
    reach(kubelet.kube, "Running", name)
    suspend(kubelet.kube, name)
    resume(kubelet.kube, name)
    kubelet.complete(name, 2)


def _staged(kubelet: Kubelet, name: str) -> None:
    kubelet.complete(name, 1, "fetch")
    kubelet.run(name, 1, "server")
    kubelet.complete(name, 2)


RUNTIMES = [
    runtime(name="plain"),
    runtime(fragile_job(), name="fragile"),
    runtime(fragile_job(), name="retrying", failurePolicy={"maxRestarts": 1}),
    runtime(
        replicated_job("fetch", None),
        replicated_job("server", None),
        replicated_job(dependsOn=[{"name": "fetch", "status": "Complete"}]),
        name="staged",
        successPolicy={"operator": "All", "targetReplicatedJobs": ["node"]},
    ),
]

LIVES = [
    Life("healthy", _healthy),
    Life("oom", _out_of_memory, "fragile", "Failed"),
    Life("restarted", _restarted, "retrying", jobs=2, recoveries=("Exit Recreate",), restarts=1),
    Life("crashing", _crashing),
    Life("unschedulable", _unschedulable),
    Life("preempted", _preempted, remade=1, spells=2),
    Life("late", _queued, outcome="Failed", spells=1, deadline=2),
    Life("staged", _staged, "staged", jobs=3),
]
