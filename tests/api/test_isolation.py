"""What one tenant stores, and what happens to its API calls, is no trouble to the others."""

import json
import threading

import pytest

from harness.operator import peak_mib
from harness.proxy import Refuse
from harness.testbed import OPERATOR_NAMESPACE
from harness.trainjobs import children, counts, launch, reach, submit
from harness.wait import until
from harness.workload import runtime, trainjob


def flood(kube):
    kube.create(runtime())
    for number in range(40):
        kube.create(trainjob(f"flood-{number}"))


def creates_a_job(request, *tenants):
    return (request.method, request.resource) == ("POST", "jobs") and any(
        f"/namespaces/{tenant.namespace}/" in request.url for tenant in tenants
    )


@pytest.mark.parametrize(
    ("count", "limit"),
    [(6000, "over the limit of 128"), (128, "size limit")],
    ids=["many", "large"],
)
def test_costly_failure_patterns_are_refused_and_starve_neither_the_lease_nor_the_probes(
    kube, new_namespace, start_operator, count, limit
):
    patterns = [f"(x{{1000}}){{100}}{number}" for number in range(count)]
    rule = {"name": "costly", "action": "FailJobSet", "onJobFailureMessagePatterns": patterns}
    operator = start_operator("--leader-elect", "--operator-namespace", OPERATOR_NAMESPACE)
    home = kube.within(OPERATOR_NAMESPACE)

    def lease():
        leases = home.items("Lease")
        assert len(leases) == 1, leases
        return leases[0]["spec"]

    submit(kube, on=runtime(failurePolicy={"rules": [rule]}))
    launch(new_namespace())
    held = lease()
    blocked = reach(kube, "Blocked")
    assert blocked["reason"] == "InvalidSpec" and limit in blocked["message"]
    assert children(kube) == set()

    until(lambda: lease()["renewTime"] != held["renewTime"], "the lease to be renewed")
    assert lease()["acquireTime"] == held["acquireTime"]
    assert operator.get("/healthz")[0] == 200 and operator.ready
    # This also gives the lease up, for the next test.
    assert operator.stop() == 0


@pytest.mark.parametrize("namespaces", [1, 3])
def test_job_creation_that_hangs_in_some_namespaces_holds_up_no_other(
    kube, new_namespace, start_operator, proxy, namespaces
):
    tenants = [new_namespace() for _ in range(namespaces)]
    held, over = [], threading.Event()

    def hang(request):
        if not creates_a_job(request, *tenants):
            return None
        held.append(request)
        over.wait()
        return Refuse(500)

    for tenant in tenants:
        flood(tenant)
    proxy.intercept = hang
    start_operator(via=proxy)
    try:
        until(lambda: len(held) >= 8 * namespaces, "the calls to pile up")
        launch(kube)
        assert all(request.is_awaited for request in held), "it had to wait for a call to time out"
    finally:
        over.set()


def test_a_long_retry_after_in_one_namespace_holds_up_no_other(
    kube, new_namespace, start_operator, proxy
):
    tenant = new_namespace()
    flood(tenant)
    proxy.intercept = lambda r: Refuse(429, retry_after=3600) if creates_a_job(r, tenant) else None
    start_operator(via=proxy)
    until(lambda: proxy.sent("POST", "jobs"), "the first refusal")
    launch(kube)
    reach(kube, "Pending")
    refused = [r for r in proxy.sent("POST", "jobs") if creates_a_job(r, tenant)]
    names = [json.loads(request.body)["metadata"]["name"] for request in refused]
    assert len(names) == len(set(names)), "the other namespace's wait was over first"


def test_a_restart_beside_large_pods_takes_about_the_memory_that_running_did(
    kube, operator, settle
):
    pods = 60
    launch(kube, trainjob(nodes=pods, trainer={"args": ["x" * 100_000] * 9}))
    kube.wait("Job", "train-node-0", lambda job: job["status"]["active"] == pods, timeout=180)
    counts(kube, active=1)
    settle()
    running = peak_mib(operator.process.pid)

    operator.restart()
    settle()
    restarted = peak_mib(operator.process.pid)
    print(f"peak MiB: {running:.0f} running, {restarted:.0f} restarted")
    # The pods come to over 50 MiB, so holding them all at once cannot pass.
    assert restarted < running + 20
