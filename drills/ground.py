"""Where drills run: a node with the chart installed, and one job on it as a user would see it."""

import json
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from drills.plan import Plan
from drills.script import MARK, NAME
from harness.kube import Kube, Object, Watch, condition
from harness.kubelet import INDEX
from harness.node import Node
from harness.process import SetupError, run
from harness.wait import until
from harness.workload import JOBSET

T = TypeVar("T")
# For two launches on a busy machine, where one can take two minutes to import PyTorch and to exit.
PATIENCE = 900


@dataclass
class Ground:
    """`kube` is in the namespace for jobs, and `system` in the operator's."""

    node: Node
    kube: Kube
    system: Kube
    plugin: Path
    evidence: Path
    healthy_seconds: int = 120

    @contextmanager
    def run(self, plan: Plan) -> Iterator["Job"]:
        """Removes the job afterwards, and keeps what is needed to see why a drill went wrong."""
        workspace = self.node.directory / "lib/drills" / plan.name
        shutil.rmtree(workspace, ignore_errors=True)
        workspace.mkdir(parents=True)
        (workspace / NAME).write_text(plan.script.text)
        shipped = self.kube.get("ClusterTrainingRuntime", "torch-distributed")
        self.kube.apply(plan.runtime(shipped, f"/var/lib/drills/{plan.name}"))
        with closing(Job(self, plan, workspace)) as job:
            self.kube.create(plan.trainjob())
            try:
                yield job
            finally:
                job.keep_evidence(self.evidence / plan.name)
                self.kube.delete("TrainJob", plan.name)
                self.kube.delete("TrainingRuntime", plan.name)
                until(job.stop_pods, f"the pods of {plan.name} to go", PATIENCE)

    def on_node(self, *argv: str) -> None:
        run(*self.node.namespaces.enter(*argv))


class Job:
    """Times are Unix times: the pods share our clock."""

    def __init__(self, ground: Ground, plan: Plan, workspace: Path) -> None:
        self.plan, self.workspace = plan, workspace
        self.answers: list[tuple[float, Object]] = []
        self.ends: dict[int, float] = {}
        """By node rank, when a pod's status first showed that its container had ended."""
        self._ground, self._kube = ground, ground.kube
        self._selector = f"{JOBSET}jobset-name={plan.name}"
        self._watch = Watch(self._kube, "Pod", labelSelector=self._selector)
        threading.Thread(target=self._note_ends, daemon=True).start()

    def close(self) -> None:
        self._watch.close()

    def _note_ends(self) -> None:
        for _, pod in self._watch:
            for status in pod["status"].get("containerStatuses", []):
                if "terminated" in status["state"] | status["lastState"]:
                    self.ends.setdefault(int(pod["metadata"]["labels"][INDEX]), time.time())

    def get(self) -> Object:
        return self._kube.get("TrainJob", self.plan.name)

    def pods(self) -> list[Object]:
        return self._kube.items("Pod", self._selector)

    def batch_jobs(self) -> list[Object]:
        return self._kube.items("Job", self._selector)

    def warnings(self) -> list[str]:
        events = self._kube.events(self.plan.name)
        return [f"{e['reason']}: {e['message']}" for e in events if e["type"] == "Warning"]

    def outcome(self) -> str | None:
        job = self.get()
        return next((end for end in ("Complete", "Failed") if condition(job, end)), None)

    def ask(self, command: str, *flags: str) -> str:
        where = (f"--kubeconfig={self._kube.kubeconfig}", f"--namespace={self._kube.namespace}")
        return run(self._ground.plugin, command, self.plan.name, *flags, *where)

    def explain(self) -> Object:
        answer: Object = {"findings": []} | json.loads(self.ask("explain", "--output=json"))
        self.answers.append((time.time(), answer))
        return answer

    def follow(self, done: Callable[[], object], seconds: float = PATIENCE) -> bool:
        """Asks `explain` whenever the TrainJob changes, until `done` or for that long."""
        deadline, version = time.monotonic() + seconds, None
        while time.monotonic() < deadline:
            if (latest := self.get()["metadata"]["resourceVersion"]) != version:
                version = latest
                self.explain()
            if done():
                return True
            time.sleep(0.2)
        return False

    def wait(self, probe: Callable[[], T | None], what: str, seconds: float = PATIENCE) -> T:
        self.follow(lambda: probe() or self.outcome(), seconds)
        found = probe()
        assert found, f"gave up on {what}; the job is {self.explain()['state']}"
        return found

    def struck(self, mark: str = MARK) -> float:
        """Waits for the planted fault, and returns its time."""
        self.wait((self.workspace / mark).exists, "the planted fault")
        return (self.workspace / mark).stat().st_mtime

    def finish(self, seconds: float = PATIENCE) -> Object:
        """Waits for the job to complete, and explains it."""
        self.wait(lambda: self.outcome() == "Complete", "its completion", seconds)
        return self.explain()

    def steps(self) -> list[tuple[int, float]]:
        """Each step that rank 0 has ended, and when, by the script's own log."""
        log = self.workspace / "steps-0"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [(int(step), float(at)) for step, at in map(str.split, lines)]

    def stop_pods(self) -> bool:
        """Whether none is left."""
        pods = self.pods()
        for pod in pods:
            self._kube.delete("Pod", pod["metadata"]["name"], gracePeriodSeconds=1)
        return not pods

    def keep_evidence(self, directory: Path) -> None:
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(self.workspace, directory, ignore=shutil.ignore_patterns("core*", "*.tmp"))
        objects = {"trainjob": self.get(), "pods": self.pods(), "answers": self.answers}
        for name, content in objects.items():
            (directory / f"{name}.json").write_text(json.dumps(content, indent=1))
        for command in "explain", "logs":
            with suppress(SetupError):  # There may be no pod to read from.
                (directory / f"{command}.txt").write_text(self.ask(command))
