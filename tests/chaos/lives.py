"""Scripted lives of TrainJobs, and a crowd that plays many of them at once."""

import http.client
import itertools
import random
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from harness.kube import ApiError, Kube, Object
from harness.kubelet import Kubelet
from harness.trainjobs import ended, no_pod_runs, reach, resume, suspend
from harness.wait import until
from harness.workload import fragile_job, replicated_job, runtime, trainjob

TENANTS = 8
"""Each has a namespace, and runs one job after another."""
_serial = itertools.count()


class PatientKube(Kube):
    """Outlasts a restart of the API server, as the cluster's own components do."""

    def call(self, method: str, *args: Any, **query: Any) -> Object:
        tries = itertools.count()

        def attempt() -> list[Object]:
            retrying = next(tries) > 0
            try:
                return [Kube.call(self, method, *args, **query)]
            except (OSError, http.client.HTTPException) as error:
                raise AssertionError(error) from error
            except ApiError as error:
                assert error.status < 500 and error.status != 429, error
                if retrying and (method, error.status) == ("POST", 409):
                    return [{}]  # The try whose reply was lost went through.
                raise

        return until(attempt, "the API server", timeout=180)[0]


def _finish(kubelet: Kubelet, pods: list[Object]) -> None:
    for pod in pods:
        kubelet.finish(pod)


def _healthy(kubelet: Kubelet, name: str) -> None:
    kubelet.complete(name, 2)


def _out_of_memory(kubelet: Kubelet, name: str) -> None:
    kubelet.finish(kubelet.run(name, 2)[1], 137, "OOMKilled")


def _restarted(kubelet: Kubelet, name: str) -> None:
    kubelet.finish(kubelet.run(name, 2)[0], 1)
    kubelet.complete(name, 2, attempt=1)


def _crashing(kubelet: Kubelet, name: str) -> None:
    first, second = kubelet.run(name, 2)
    _finish(kubelet, [first, kubelet.crash(second)])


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


@dataclass(frozen=True)
class Life:
    name: str
    play: Callable[[Kubelet, str], None]
    runtime: str = "plain"
    outcome: str = "Complete"
    jobs: int = 1
    """How many Jobs it takes from start to finish, each with a launch span."""
    remade: int = 0
    """How many of them a resume makes anew, within the same launch."""
    spells: int = 0
    deadline: int | None = None

    def live(self, kubelet: Kubelet, name: str) -> None:
        spec: Object = {"activeDeadlineSeconds": self.deadline} if self.deadline else {}
        kubelet.kube.create(trainjob(name, self.runtime, nodes=2, suspend=self.spells > 0, **spec))
        self.play(kubelet, name)
        ended(kubelet.kube, self.outcome, name)
        no_pod_runs(kubelet.kube, name)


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
    Life("restarted", _restarted, "retrying", jobs=2),
    Life("crashing", _crashing),
    Life("unschedulable", _unschedulable),
    Life("preempted", _preempted, remade=1, spells=2),
    Life("late", _queued, outcome="Failed", spells=1, deadline=2),
    Life("staged", _staged, "staged", jobs=3),
]


@dataclass(frozen=True)
class Played:
    life: Life
    name: str
    kube: Kube


def shuffled_lives(seed: float, enough: threading.Event, at_least: int = 0) -> Iterator[Life]:
    """Rounds in which every life comes once, until told that it is enough."""
    rng = random.Random(seed)
    rounds = (rng.sample(LIVES, len(LIVES)) for _ in itertools.count())
    for count, life in enumerate(itertools.chain.from_iterable(rounds)):
        if count >= max(at_least, len(LIVES)) and enough.is_set():
            return
        yield life


def play(kube: PatientKube, lives: Iterator[Life]) -> list[Played]:
    """Plays each to its end, and raises if any does not get there."""
    played: list[Played] = []
    turn, failed = threading.Lock(), threading.Event()

    def tenant() -> None:
        kubelet = Kubelet(kube.new_namespace(f"tenant-{next(_serial)}"))
        for each in RUNTIMES:
            kubelet.kube.create(each)
        while not failed.is_set():
            with turn:
                if (life := next(lives, None)) is None:
                    return
                played.append(job := Played(life, f"{life.name}-{next(_serial)}", kubelet.kube))
            try:
                life.live(kubelet, job.name)
            except BaseException as error:
                failed.set()
                error.add_note(f"{job.name}: {job.kube.find('TrainJob', job.name)}")
                raise

    with Kubelet(kube.within(None)), ThreadPoolExecutor(TENANTS) as pool:
        for each in [pool.submit(tenant) for _ in range(TENANTS)]:
            each.result()
    return played
