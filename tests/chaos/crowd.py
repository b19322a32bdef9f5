"""Plays many lives at once."""

import http.client
import itertools
import random
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from chaos import lives, recoveries
from chaos.lives import Life, Tenant
from harness.kube import ApiError, Kube, Object
from harness.kubelet import Kubelet
from harness.reporter import Endpoint
from harness.wait import until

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


@dataclass(frozen=True)
class Played:
    life: Life
    name: str
    kube: Kube


def every_life(full: bool) -> list[Life]:
    return [life for life in lives.LIVES + recoveries.LIVES if full or not life.is_slow]


def shuffled(
    kinds: list[Life], seed: float, enough: threading.Event, at_least: int = 0
) -> Iterator[Life]:
    """Rounds in which every life comes once, until told that it is enough."""
    rng = random.Random(seed)
    rounds = (rng.sample(kinds, len(kinds)) for _ in itertools.count())
    for count, life in enumerate(itertools.chain.from_iterable(rounds)):
        if count >= max(at_least, len(kinds)) and enough.is_set():
            return
        yield life


def play(kube: PatientKube, to_come: Iterator[Life], endpoints: Sequence[Endpoint]) -> list[Played]:
    """Plays each to its end, and raises if any does not get there."""
    played: list[Played] = []
    turn, failed = threading.Lock(), threading.Event()

    def tenant() -> None:
        kubelet = Tenant(kube.new_namespace(f"tenant-{next(_serial)}"), endpoints)
        for each in lives.RUNTIMES + recoveries.RUNTIMES:
            kubelet.kube.create(each)
        while not failed.is_set():
            with turn:
                if (life := next(to_come, None)) is None:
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
