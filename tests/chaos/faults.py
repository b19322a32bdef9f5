"""Faults around a pair of operators. Each method causes one, and returns once it is over."""

import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from harness.operator import Operator, peak_mib
from harness.otlp import Collector
from harness.proxy import Fault, LoseReply, Proxy, Refuse, Request, WatchFate
from harness.testbed import Testbed
from harness.wait import until

BAD_REPLIES: dict[str, Fault] = {
    "500": Refuse(500),
    "429": Refuse(429, retry_after=1),
    "conflict": Refuse(409),
    "lost reply": LoseReply(),
}


@dataclass
class Faults:
    bed: Testbed
    proxy: Proxy
    collector: Collector
    replicas: list[Operator]
    rng: random.Random
    respite: float
    """Seconds between two faults, in which jobs get on."""
    caused: Counter[str] = field(default_factory=Counter)
    peak_mib: float = 0

    def __post_init__(self) -> None:
        self._noise = random.Random(self.rng.random())
        self._to_come: list[Callable[[], None]] = []
        self.proxy.intercept = self._spoil_some_replies

    def _spoil_some_replies(self, request: Request) -> Fault:
        if self._noise.random() > 0.08:
            return None
        can_conflict = request.method in ("PATCH", "PUT", "DELETE")
        possible = [name for name in BAD_REPLIES if name != "conflict" or can_conflict]
        # Each comes once before any comes again, so that a short run has them all.
        name = self._noise.choice([it for it in possible if it not in self.caused] or possible)
        self.caused[name] += 1
        return BAD_REPLIES[name]

    def cause_next(self, spare_leader: bool = False) -> None:
        """Every fault comes once in a round, in a seeded order."""
        self._to_come = self._to_come or self._new_round()
        fault = self._to_come.pop()
        if spare_leader and fault.__name__.startswith(("leader", "api_server")):
            return
        time.sleep(self.respite)
        self._leader(self.replicas)
        for replica in self.replicas:
            with suppress(IndexError):  # It has lost its Lease, and exited just now.
                self.peak_mib = max(self.peak_mib, peak_mib(replica.process.pid))
        fault()
        self.caused[fault.__name__] += 1
        self._leader(self.replicas)

    def cause_a_round(self) -> None:
        self.cause_next()
        while self._to_come:
            self.cause_next()

    def _new_round(self) -> list[Callable[[], None]]:
        faults = [
            self.dropped_watches,
            self.expired_watches,
            self.silent_watches,
            self.stale_cache,
            self.api_server_restart,
            self.leader_stopped,
            self.leader_killed,
            self.leader_frozen,
            self.collector_refuses,
            self.collector_slow,
        ]
        return self.rng.sample(faults, len(faults))

    def calm(self) -> None:
        self.proxy.intercept = lambda _: None
        self._revive()

    def dropped_watches(self) -> None:
        self.proxy.end_watches(WatchFate.DROPPED)

    def expired_watches(self) -> None:
        self.proxy.end_watches(WatchFate.EXPIRED)

    def silent_watches(self) -> None:
        self.proxy.end_watches(WatchFate.SILENT)

    def stale_cache(self) -> None:
        for resource in ("trainjobs", "jobs", "pods"):
            with self.proxy.stale(resource):
                self._linger()

    def api_server_restart(self) -> None:
        self.bed.restart_with_controllers()

    def leader_stopped(self) -> None:
        self._leader(self.replicas).stop()

    def leader_killed(self) -> None:
        self._leader(self.replicas).kill()

    def leader_frozen(self) -> None:
        frozen = self._leader(self.replicas)
        # If it was losing its Lease already, it exits at once and another process takes its place.
        process = frozen.process
        frozen.freeze()
        self._leader([each for each in self.replicas if each is not frozen])
        frozen.thaw()
        assert process.wait(60) != 0

    def collector_refuses(self) -> None:
        self.collector.refuse = 503
        self._linger()
        self.collector.refuse = None

    def collector_slow(self) -> None:
        self.collector.stall()
        self._linger()
        self.collector.release()

    def _linger(self) -> None:
        time.sleep(self.rng.uniform(0.3, 1.5))

    def _revive(self) -> None:
        """As a Deployment would. A replica that lost its Lease exits."""
        for replica in self.replicas:
            if replica.process.poll() is not None:
                replica.env["POD_NAME"] = f"replica-{self._noise.getrandbits(32):x}"
                replica.start(wait=False)

    def _leader(self, candidates: list[Operator]) -> Operator:
        def leading() -> Operator | None:
            self._revive()
            return next((each for each in candidates if each.metric("traintrace_leader")), None)

        return until(leading, "a leader")
