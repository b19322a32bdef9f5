"""Jobs of every kind run through every fault, with two replicas behind a faulty proxy."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from chaos.crowd import PatientKube, every_life, play, shuffled
from chaos.faults import BAD_REPLIES, Faults
from chaos.verdicts import check
from harness.kube import Kube
from harness.operator import Operator
from harness.proxy import Proxy
from harness.reporter import Endpoint, heartbeat_flags
from harness.tools import binaries

FLAGS = ["--leader-elect", "--watch-timeout", "5"]
# Pods are told one address, whichever replica made them. The stand-ins for ranks never dial it.
SERVICE = "127.0.0.1:10443"


def test_no_job_is_launched_twice_or_stuck_and_no_span_is_lost(bed, collector, tmp_path, rng, full):
    jobs, outage = (500, 600) if full else (16, 0)
    kube, enough = PatientKube(bed.kubeconfig), threading.Event()
    with ExitStack() as stack:
        proxy = stack.enter_context(Proxy(Kube(bed.operator_kubeconfig), tmp_path))
        replicas = []
        for name in ("a", "b"):
            env = collector.env | {"POD_NAME": name}
            flags = FLAGS + heartbeat_flags(SERVICE)
            replica = Operator(binaries() / "traintrace", proxy.kubeconfig, flags, env)
            replicas.append(stack.enter_context(replica))
            stack.callback(lambda replica=replica: print(replica.log[-3000:]))
        idle_mib = replicas[0].memory_mib
        faults = Faults(bed, proxy, collector, replicas, rng, respite=5 if full else 0.5)

        background = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(enough.set)
        lives = shuffled(every_life(full), rng.random(), enough, jobs)
        crowd = background.submit(play, kube, lives, [Endpoint.of(it, kube) for it in replicas])
        faults.cause_a_round()
        collector.stop()
        back = time.monotonic() + outage
        faults.stale_cache()
        while time.monotonic() < back and not crowd.done():
            # One process must live through the outage, or its memory would prove nothing.
            faults.cause_next(spare_leader=True)
        collector.start()
        enough.set()
        while full and not crowd.done():
            faults.cause_next()
        faults.calm()

        played = crowd.result()
        check(kube, played, collector, bed.etcd_url)

    print(f"{len(played)} jobs, {len(collector.received)} spans, {dict(faults.caused)}")
    print(f"resident memory: {idle_mib:.0f} MiB idle, {faults.peak_mib:.0f} MiB at most")
    assert len(played) >= jobs and BAD_REPLIES.keys() <= faults.caused.keys()
    assert 0 < faults.peak_mib < idle_mib + 50
