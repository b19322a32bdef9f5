"""Simulated pods of eight healthy ranks, which report as often as the operator's replies ask."""

import heapq
import http.client
import time
from dataclasses import dataclass, field

from harness.kube import Object
from harness.reporter import Reporter, rank

RANKS_A_POD = 8
STEP_SECONDS = 0.5


@dataclass(order=True)
class Pod:
    due: float
    reporter: Reporter = field(compare=False)
    node_rank: int = field(compare=False)
    nodes: int = field(compare=False)
    born: float = field(compare=False)
    connection: http.client.HTTPConnection | None = field(compare=False, default=None)

    def report(self) -> None:
        """Keeps its connection unless the operator closes it, as a real reporter does."""
        connection = self.connection or self.reporter.endpoint.connect()
        answer = self.reporter.post(self.reporter.heartbeat(*self._ranks()), over=connection)
        assert answer.status == 200, answer.body
        self.connection = None if answer.headers["Connection"] == "close" else connection
        self.due = time.monotonic() + answer.body["intervalSeconds"]

    def _ranks(self) -> list[Object]:
        age = time.monotonic() - self.born + 60
        parts = {"data": 0.01, "collectives": 0.05, "garbageCollection": 0.001, "spread": 0.01}
        fields = {
            "ageSeconds": age,
            "step": int(age / STEP_SECONDS),
            "firstStepAgeSeconds": STEP_SECONDS,
            "pace": {"steps": 40, "seconds": STEP_SECONDS} | parts,
            "seconds": {"data": 0.02 * age, "compute": 0.88 * age, "collectives": 0.1 * age},
        }
        first, world = self.node_rank * RANKS_A_POD, self.nodes * RANKS_A_POD
        return [rank(first + local, world, **fields) for local in range(RANKS_A_POD)]


def report_until(end: float, pods: list[Pod]) -> int:
    """Returns how many reports they sent."""
    heapq.heapify(pods)
    sent = 0
    while pods and max(pods[0].due, time.monotonic()) < end:
        time.sleep(max(0, pods[0].due - time.monotonic()))
        pods[0].report()
        heapq.heapreplace(pods, pods[0])
        sent += 1
    return sent
