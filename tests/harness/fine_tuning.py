"""Stands in for a job with several ranks a pod, which report a pace, a loss and checkpoints."""

import http.client
import time

from harness.kube import Kube, Object
from harness.kubelet import Kubelet
from harness.ranks import STEP_SECONDS, Program, Ranks
from harness.reporter import ACCOUNT, Endpoint, rank
from harness.trainjobs import reach, submit
from harness.workload import fragile_job, runtime, trainjob

TOTAL_STEPS = 5000
SAVE_EVERY = 100


def _stack(*frames: tuple[str, int, str]) -> list[Object]:
    return [
        {"file": file, "line": line, "function": function, "own": not file.startswith("torch/")}
        for file, line, function in frames
    ]


STUCK = _stack(("data.py", 88, "load_batch"), ("train.py", 57, "step"), ("train.py", 94, "main"))
WAITING = _stack(
    ("torch/autograd/graph.py", 829, "_engine_run_backward"),
    ("torch/_tensor.py", 647, "backward"),
    ("train.py", 61, "step"),
    ("train.py", 94, "main"),
)


def submit_watched(
    kube: Kube, name: str, nodes: int, policy: Object | None = None, **job: Object
) -> None:
    """`job` is for `trainjob`."""
    watched = fragile_job(pod=ACCOUNT, container={"command": ["torchrun", "train.py"]})
    on = runtime(watched, name=name, failurePolicy=policy or {"maxRestarts": 0})
    submit(kube, trainjob(name, name, nodes=nodes, **job), on)  # type: ignore[arg-type]


class FineTuning(Ranks):
    """Starts the pods of an attempt. `data` is the share of each step that waits for a batch."""

    def __init__(
        self,
        kubelet: Kubelet,
        endpoint: Endpoint,
        name: str,
        nodes: int,
        per_pod: int = 8,
        attempt: int = 0,
        data: float = 0.05,
    ) -> None:
        self.pods = kubelet.run(name, nodes, attempt=attempt)
        reach(kubelet.kube, "Running", name)
        super().__init__(kubelet.kube, self.pods, endpoint)
        self.per_pod, self.data, self.resumed = per_pod, data, attempt > 0
        self.step_seconds = STEP_SECONDS
        self.first_step = 0
        self.slow: int | None = None
        self._began = time.monotonic()
        self._due: dict[int, float] = {}
        self._connections: dict[int, http.client.HTTPConnection] = {}

    def _report(self, number: int, program: Program) -> None:
        if time.monotonic() < self._due.get(number, 0):
            return
        detailed = bool(program.reply.get("detail"))
        own = range(number * self.per_pod, (number + 1) * self.per_pod)
        ranks = [self._rank(it, program, detailed) for it in own]
        reporter = program.reporter
        try:
            # A handshake for each report would be too slow for hundreds of pods.
            kept = self._connections.pop(number, None) or reporter.endpoint.connect()
            answer = reporter.post(reporter.heartbeat(*ranks, detailed=detailed), over=kept)
        except (OSError, http.client.HTTPException):
            return
        self._connections[number] = kept
        if answer.status == 200:
            program.heard, program.reply = program.heard + 1, answer.body
            self._due[number] = time.monotonic() + answer.body["intervalSeconds"] / 2

    def _rank(self, number: int, program: Program, detailed: bool) -> Object:
        now, size, each = time.monotonic(), len(self.programs) * self.per_pod, self.step_seconds
        culprit, moved = self._hang or (None, now)
        taken = 1 + int(max(moved - self._began, 0) / each)
        step, waits = self.first_step + taken, self._waits(number)
        shares = {"data": self.data, "collectives": waits, "compute": 1 - self.data - waits}
        report = rank(number, size, run=program.run, step=step, totalSteps=TOTAL_STEPS) | {
            "ageSeconds": now - self._began + each,
            "idleSeconds": now - moved,
            "firstStepAgeSeconds": each,
            "resumed": self.resumed,
            "loss": 0.6 + 300 / (step + 120),
            "seconds": {part: share * taken * each for part, share in shares.items()},
            "pace": {"steps": taken, "seconds": each, "data": self.data * each}
            | {"collectives": waits * each},
        }
        if (saved := step - step % SAVE_EVERY) > self.first_step:
            report["checkpoint"] = {"step": saved, "ageSeconds": (saved - self.first_step) * each}
        if not detailed:
            return report
        group: Object = {"name": "0", "size": size, "issued": step}
        if culprit in (None, number):
            return report | {"groups": [group], "stack": STUCK}
        group |= {"issued": step + 1, "pending": {"number": step + 1, "operation": "all_reduce"}}
        return report | {"groups": [group], "stack": WAITING, "communicating": True}

    def _waits(self, number: int) -> float:
        if self.slow is None:
            return 0.15
        return 0.02 if number == self.slow else 0.45
