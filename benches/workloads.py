"""Each workload runs once for one contender, and yields figures by name; lower is better.

Every yield hands the machine to the next contender, so the controller must be idle by then.
"""

import base64
import json
import math
import os
import random
import ssl
import statistics
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial

from benches.client import CLIENTS, PHASES, Client, new_trainjob, share_out
from benches.contenders import Arena, Contender, Sink, arena
from benches.reporters import RANKS_A_POD, Pod, report_until
from benches.script import RUNTIME, job_of
from benches.wire import Sightings, Wire
from harness.kube import ApiError, Object
from harness.kubelet import Kubelet, seconds
from harness.operator import sum_of
from harness.process import free_port, run
from harness.reporter import ACCOUNT, Endpoint, Reporter, heartbeat_flags
from harness.testbed import OPERATOR_USER
from harness.trainjobs import ended
from harness.wait import until
from harness.workload import IMAGE, fragile_job, record, resource, runtime, trainjob

Figures = dict[str, float]
Turns = Generator[Figures, None, None]
SHOWN_AS = {"active": b'"active":1', "ready": b'"ready":1', "complete": b'"type":"Complete"'}


def _warm_up(ring: Arena) -> Sightings:
    """Waits for the contender's webhooks, if any, and lets first-use costs pass. Watches Jobs."""

    def admitted(obj: Object) -> bool:
        with suppress(ApiError):
            return bool(ring.kube.create(obj))
        return False

    until(lambda: admitted(RUNTIME), "the runtime to be admitted")
    jobs, client = Sightings(ring.kube, "Job"), Client(ring)
    ring.stack.callback(jobs.close)
    if ring.contender.commands:
        until(lambda: admitted(new_trainjob("first")), "a job to be admitted")
        jobs.wait(job_of("first"), timeout=60)
    for name in ("warm-a", "warm-b"):
        client.submit(name)
        jobs.wait(job_of(name), timeout=60)
    ring.settle()
    return jobs


def latency(contender: Contender, count: int) -> Turns:
    """One job at a time, run to Complete. The bare floor makes the Job alone."""
    if contender.is_bare and (script := contender.script):
        contender = replace(contender, script=replace(script, launch=script.launch[-1:]))
    with arena(contender, audit=True) as ring:
        ring.start()
        jobs, client, audit, waits = _warm_up(ring), Client(ring), ring.bed.audit(), []
        idle, ring.sink.keeping = ring.memory_mib(), True
        for name in (f"job-{n}" for n in range(count)):
            yield {}
            time.sleep(0.15)
            start = time.perf_counter()
            client.submit(name)
            waits.append(jobs.wait(job_of(name)) - start)
            for phase in PHASES:
                time.sleep(0.15)
                client.advance(name, phase)
            if not contender.is_floor:
                ended(ring.kube, "Complete", name)
            time.sleep(0.15)
        yield {}
        ring.settle()
        figures = {"submit to Job seen, median (ms)": statistics.median(waits) * 1e3}
        if not contender.is_floor:
            figures["API writes a job"] = len(audit.writes()) / count
            figures["idle memory (MiB)"] = idle
        yield figures | _launch_calls(ring.sink)


def _launch_calls(sink: Sink) -> Figures:
    """How much of a launch is spent waiting for the API server, by the operator's own spans."""
    calls = {kind: sink.spans(f"create {kind}") for kind in ("ConfigMap", "Service", "Job")}
    return {
        f"the {kind}'s POST, median (ms)": statistics.median(s.seconds for s in spans) * 1e3
        for kind, spans in calls.items()
        if spans
    }


def _launch_all(clients: list[Client], jobs: Sightings, names: list[str]) -> Figures:
    start, own = time.perf_counter(), time.process_time()
    share_out(clients, names, Client.submit)
    took = jobs.wait(*map(job_of, names)) - start
    jobs.close()
    return {
        "until every Job exists (s)": took,
        "the driver's CPU until then (s)": time.process_time() - own,
    }


def launch(contender: Contender, count: int) -> Turns:
    """A burst's first part alone, with the contenders back to back. Quick enough for many runs."""
    with arena(contender) as ring:
        ring.start()
        jobs = _warm_up(ring)
        yield {}
        clients = [Client(ring) for _ in range(CLIENTS)]
        cpu, server = ring.cpu_ms(), ring.server_cpu_ms()
        figures = _launch_all(clients, jobs, [f"job-{n}" for n in range(count)])
        figures |= {
            f"{name}, until then": ms for name, ms in _cpu_a_job(ring, cpu, server, count).items()
        }
        # Its cluster stays, so that each contender runs beside as many idle ones.
        ring.kill_controllers()
        yield figures


def _cpu_a_job(ring: Arena, cpu: float, server: float, count: int) -> Figures:
    own = {} if ring.contender.is_floor else {"controller CPU a job (ms)": ring.cpu_ms() - cpu}
    spent = own | {"API server and etcd CPU a job (ms)": ring.server_cpu_ms() - server}
    return {name: total / count for name, total in spent.items()}


def burst(contender: Contender, count: int, lasting: bool = False) -> Turns:
    """All at once from several clients, then run to Complete.

    `lasting` jobs stay in each phase until their status shows it, so no write can be merged away.
    """
    names = [f"job-{n}" for n in range(count)]
    with arena(contender) as ring:
        ring.start()
        jobs, clients = _warm_up(ring), [Client(ring) for _ in range(CLIENTS)]
        cpu, server, memory = ring.cpu_ms(), ring.server_cpu_ms(), ring.memory_mib()
        figures = _launch_all(clients, jobs, names)
        if not contender.is_bare:
            figures |= _run_to_complete(ring, clients, names, lasting)
            figures |= _cpu_a_job(ring, cpu, server, count)
        if not contender.is_floor:
            figures |= {
                "memory once finished (MiB)": ring.memory_mib(),
                "memory at its peak (MiB)": ring.peak_mib(),
                "memory a finished job (KiB)": (ring.memory_mib() - memory) * 1024 / count,
            }
        if contender.is_traced:
            assert ring.sink.count >= 2 * count, f"only {ring.sink.count} spans arrived"
            figures |= _time_lists(ring, count)
    yield figures


def _run_to_complete(
    ring: Arena, clients: list[Client], names: list[str], lasting: bool
) -> Figures:
    figures = {}
    for phase in PHASES:
        step = partial(share_out, clients, names, partial(Client.advance, phase=phase))
        if lasting or phase == "complete":
            with closing(Sightings(ring.kube, "TrainJob", SHOWN_AS[phase])) as shown:
                start = time.perf_counter()
                step()
                figures[f"until all show {phase} (s)"] = shown.wait(*names) - start
        else:
            step()
    ring.settle()
    return figures


def _time_lists(ring: Arena, count: int) -> Figures:
    """Twice, since a list tends to come from the watch cache after writes, and later from etcd."""
    figures = {f"first list: {name}": value for name, value in _time_list(ring, count).items()}
    time.sleep(15)
    return figures | {
        f"later list: {name}": value for name, value in _time_list(ring, count).items()
    }


def _time_list(ring: Arena, count: int) -> Figures:
    assert ring.contender.binaries
    read = _jobs_read_from_etcd(ring)
    plugin, start = ring.contender.binaries / "kubectl-traintrace", time.perf_counter()
    own, server = _children_cpu(), ring.server_cpu_ms()
    table = run(plugin, "list", "-A", "--kubeconfig", ring.bed.kubeconfig)
    assert table.count("\n") > count
    return {
        "time (s)": time.perf_counter() - start,
        "the plugin's CPU (s)": _children_cpu() - own,
        "API server and etcd CPU (s)": (ring.server_cpu_ms() - server) / 1e3,
        "jobs read from etcd": _jobs_read_from_etcd(ring) - read,
    }


def _jobs_read_from_etcd(ring: Arena) -> float:
    metrics = ring.bed.kubectl("get", "--raw", "/metrics")
    return sum_of(metrics, "apiserver_storage_list_returned_objects_total", resource="trainjobs")


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def freshness(contender: Contender, rate: int) -> Turns:
    """How late a job's status is while its namespace gets `rate` launches a second, for 15 s."""
    watched, flood = [f"watched-{n}" for n in range(10)], [f"job-{n}" for n in range(15 * rate)]
    with arena(contender) as ring, ThreadPoolExecutor(1) as pool:
        ring.start()
        jobs, client = _warm_up(ring), Client(ring)
        for name in watched:
            client.submit(name)
            jobs.wait(job_of(name))
            client.advance(name, "active")
        ring.settle()
        shown = ring.stack.enter_context(
            closing(Sightings(ring.kube, "TrainJob", SHOWN_AS["ready"]))
        )
        clients, start = [Client(ring) for _ in range(CLIENTS)], time.perf_counter()
        due = {name: start + number / rate for number, name in enumerate(flood)}

        def submit_when_due(submitter: Client, name: str) -> None:
            time.sleep(max(0, due[name] - time.perf_counter()))
            submitter.submit(name)

        flooding, changed = pool.submit(share_out, clients, flood, submit_when_due), {}
        for second, name in enumerate(watched, start=4):
            time.sleep(max(0, start + second - time.perf_counter()))
            changed[name] = time.perf_counter()
            client.advance(name, "ready")
        flooding.result()
        launched = jobs.wait(*map(job_of, flood)) - start
        delays = [shown.wait(name) - changed[name] for name in watched]
    yield {
        "until a change shows in status, at worst (s)": max(delays),
        "time between launches (ms)": launched * 1e3 / len(flood),
    }


def pods(contender: Contender, count: int) -> Turns:
    """One job of many pods, made by the real Job controller."""
    with arena(contender, audit=True, pods=True) as ring, ThreadPoolExecutor(CLIENTS) as pool:
        ring.start()
        _warm_up(ring).close()
        kubelet, audit = Kubelet(ring.kube), ring.bed.audit()
        cpu, memory, spans = ring.cpu_ms(), ring.memory_mib(), ring.sink.count
        ring.kube.create(new_trainjob("wide", count))
        ring.kube.wait("Job", job_of("wide"), lambda job: job["status"]["active"] == count, 600)
        running = list(pool.map(kubelet.start, kubelet.pods("wide", count)))
        ring.settle()
        held = ring.memory_mib() - memory
        list(pool.map(kubelet.finish, running))
        ended(ring.kube, "Complete", "wide")
        ring.settle()
        figures = {
            "controller CPU a pod (ms)": (ring.cpu_ms() - cpu) / count,
            "memory a running pod (KiB)": held * 1024 / count,
            "API writes": len(audit.writes()),
            "spans": ring.sink.count - spans,
        }
    yield figures


def heartbeats(contender: Contender, count: int) -> Turns:
    """Pods of eight ranks, in jobs of a hundred pods, report for a minute."""
    with arena(contender, audit=True, pods=True) as ring, ThreadPoolExecutor(CLIENTS) as pool:
        operator = ring.start_operator(*heartbeat_flags())
        endpoint, kubelet, born = (
            Endpoint.of(operator, ring.kube),
            Kubelet(ring.kube),
            time.monotonic(),
        )
        ring.kube.create(runtime(fragile_job(pod=ACCOUNT)))
        fleet = []
        for first in range(0, count, 100):
            name, nodes = f"job-{first}", min(100, count - first)
            ring.kube.create(trainjob(name, nodes=nodes))
            for index, pod in enumerate(pool.map(kubelet.start, kubelet.pods(name, nodes))):
                fleet.append(Pod(0, Reporter(ring.kube, pod, endpoint), index, nodes, born))
        ring.settle()
        shares, memory = [fleet[n::CLIENTS] for n in range(CLIENTS)], ring.memory_mib()

        def report_for(duration: float) -> int:
            return sum(pool.map(partial(report_until, time.monotonic() + duration), shares))

        # Each token is reviewed once, and the intervals then settle.
        list(pool.map(Pod.report, fleet))
        report_for(20)
        cpu, audit, start = ring.cpu_ms(), ring.bed.audit(), time.monotonic()
        sent = report_for(60)
        cpu, took = ring.cpu_ms() - cpu, time.monotonic() - start
        calls = [write.resource for write in audit.writes(OPERATOR_USER)]
        stored = [record(job)["training"]["progress"] for job in ring.kube.items("TrainJob")]
        ages = [time.time() - seconds(progress["time"]) for progress in stored]
        figures = {
            "reports a second": sent / took,
            "controller CPU (cores)": cpu / 1e3 / took,
            "controller CPU a report (ms)": cpu / sent,
            "memory a rank (KiB)": (ring.memory_mib() - memory) * 1024 / count / RANKS_A_POD,
            "token reviews": calls.count("tokenreviews"),
            "API writes a job a minute": len(calls) / math.ceil(count / 100) * 60 / took,
            "age of a job's stored progress, median (s)": statistics.median(ages),
            "age of a job's stored progress, worst (s)": max(ages),
        }
    yield figures


def admission(contender: Contender, count: int) -> Turns:
    """Reviews of a serving pod, sent straight to the webhook one at a time."""
    address = f"127.0.0.1:{free_port()}"
    url = f"https://{address}/mutate"
    hook = {"name": "pods.traintrace.dev", "clientConfig": {"url": url}, "sideEffects": "None"}
    metadata = {"labels": {"traintrace.dev/inject": "true"}}
    pod = resource(
        "Pod", "server", metadata, spec={"containers": [{"name": "main", "image": IMAGE}]}
    )
    request = {
        "uid": "bench",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "operation": "CREATE",
        "namespace": "default",
        "userInfo": {},
        "object": pod,
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    with arena(contender) as ring:
        kind = "MutatingWebhookConfiguration"
        ring.kube.create(
            resource(kind, "bench", webhooks=[hook | {"admissionReviewVersions": ["v1"]}])
        )
        ring.start_operator(
            f"--https-addr={address}", "--https-name=127.0.0.1", "--webhook-configuration=bench"
        )
        stored = ring.kube.wait(
            kind, "bench", lambda c: c["webhooks"][0]["clientConfig"]["caBundle"]
        )
        bundle = base64.b64decode(stored["webhooks"][0]["clientConfig"]["caBundle"]).decode()
        body = json.dumps(review)
        wire, waits = Wire(url, ssl.create_default_context(cadata=bundle)), []
        assert json.loads(wire.post("/mutate", body))["response"]["patch"]
        for _ in range(count):
            start = time.perf_counter()
            wire.post("/mutate", body)
            waits.append((time.perf_counter() - start) * 1e3)
    yield {
        "median (ms)": statistics.median(waits),
        "p99 (ms)": statistics.quantiles(waits, n=100)[-1],
    }


def failover(contender: Contender, count: int) -> Turns:
    """From the signal to the leader until the standby has launched a job submitted after it."""
    waits: dict[str, list[float]] = {"stop": [], "kill": []}
    with arena(contender) as ring:
        leader = ring.start_operator("--leader-elect", POD_NAME="first")
        jobs, client = _warm_up(ring), Client(ring)
        for number, how in enumerate([*waits] * count):
            name = f"after-{number}"
            standby = ring.start_operator("--leader-elect", POD_NAME=name)
            time.sleep(random.uniform(1, 3))  # Anywhere in the Lease's cycle of renewal.
            start = time.perf_counter()
            getattr(leader, how)()
            client.submit(name)
            waits[how].append(jobs.wait(job_of(name)) - start)
            leader = standby
    yield {f"after a {how}, at worst (s)": max(times) for how, times in waits.items()}


@dataclass(frozen=True)
class Workload:
    run: Callable[[Contender, int], Turns]
    default_count: int
    suits: Callable[[Contender], bool] = lambda _: True


WORKLOADS = {
    "latency": Workload(latency, 40),
    "launch": Workload(launch, 1000),
    "burst": Workload(burst, 1000),
    "lasting": Workload(partial(burst, lasting=True), 1000, lambda each: not each.is_floor),
    "freshness": Workload(freshness, 60, lambda contender: not contender.is_floor),
    "pods": Workload(pods, 100, lambda contender: not contender.is_floor),
    "heartbeats": Workload(heartbeats, 2000, lambda contender: contender.is_traced),
    "admission": Workload(admission, 2000, lambda contender: contender.is_traced),
    "failover": Workload(failover, 1, lambda contender: contender.is_traced),
}
