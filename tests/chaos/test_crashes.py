"""kill -9 at seeded points leaves the trace as an undisturbed run gives it."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from chaos.crowd import TENANTS, PatientKube, every_life, play, shuffled
from chaos.verdicts import check, lasting_spans
from harness.kube import Kube
from harness.operator import Operator
from harness.proxy import LoseReply, Proxy, Refuse
from harness.reporter import Endpoint, heartbeat_flags
from harness.tools import binaries
from harness.wait import until

TELLING = (
    "error.type",
    "process.exit.code",
    "kubeflow.trainjob.attempt",
    "kubeflow.trainjob.node_rank",
    "kubeflow.trainjob.outcome",
    "kubeflow.trainjob.replicated_job",
    "traintrace.first_failure.rank",
    "traintrace.first_failure.reason",
)


def shape(spans, life):
    """A trace without its IDs and times."""
    if any(recovery.endswith(" Fail") for recovery in life.recoveries):
        # Its pods are kept only if their Job fails before the operator has ended it.
        spans = [span for span in spans if not span.name.startswith("pod")]
    by_id = {span.span_id: span for span in spans}
    parents = {span_id: span.name for span_id, span in by_id.items()}
    return Counter(
        (span.name, parents.get(span.parent_id), *map(span.attributes.get, TELLING))
        for span in by_id.values()
    )


def kill_at_a_point(rng, operator, proxy, collector):
    """Just before or after one of its next writes, during an export, or at any moment."""
    point, skip, delay = rng.choice("ABEM"), rng.randrange(6), rng.uniform(0, 1)
    writes = itertools.count()

    def at_write(request):
        if not request.is_write or next(writes) != skip:
            return None
        if point == "A":
            return LoseReply(operator.kill)
        operator.kill()
        return Refuse(500)

    if point == "M":
        time.sleep(delay)
    elif point == "E":  # The collector keeps the spans, and its answer finds nobody.
        collector.stall()
        exports = len(collector.requests)
        until(lambda: len(collector.requests) > exports, "an export")
    else:
        proxy.intercept = at_write
        operator.process.wait(60)
    operator.kill()
    proxy.intercept = lambda _: None
    collector.release()


def let_it_work(proxy, crowd):
    """Each process gets only a few writes. Where it is slow to start, that would starve a job."""

    def writes():
        return sum(request.is_write for request in list(proxy.requests))

    goal = writes() + 5 * TENANTS
    until(lambda: writes() >= goal or crowd.done(), "the operator to catch up", timeout=180)


def test_the_spans_match_an_undisturbed_run(bed, collector, tmp_path, rng, full):
    kube, enough = PatientKube(bed.kubeconfig), threading.Event()
    lives, flags = every_life(full), heartbeat_flags()
    with (
        Proxy(Kube(bed.operator_kubeconfig), tmp_path) as proxy,
        Operator(binaries() / "traintrace", proxy.kubeconfig, flags, collector.env) as operator,
        ThreadPoolExecutor(1) as background,
    ):
        endpoints = [Endpoint.of(operator, kube)]
        calm = play(kube, iter(lives), endpoints)
        check(kube, calm, collector, bed.etcd_url)
        spans = lasting_spans(kube, collector)
        expected = {job.life: shape(spans[job.name], job.life) for job in calm}

        crowd = background.submit(play, kube, shuffled(lives, rng.random(), enough), endpoints)
        rested = time.monotonic()
        try:
            for _ in range(50 if full else 15):
                if crowd.done():
                    break
                kill_at_a_point(rng, operator, proxy, collector)
                operator.start()
                if time.monotonic() > rested + 15:
                    let_it_work(proxy, crowd)
                    rested = time.monotonic()
        finally:
            enough.set()
        played = crowd.result()
        check(kube, played, collector, bed.etcd_url)

    spans = lasting_spans(kube, collector)
    print(f"{len(played)} jobs, {len(collector.received)} spans")
    for job in played:
        if not job.life.deadline:  # How far that one got is a race with the clock.
            assert shape(spans[job.name], job.life) == expected[job.life], job.name
