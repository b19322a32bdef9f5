"""Lives for each trigger of a recovery and each decision, and for silence that must cause none."""

import time

from chaos.lives import Life, Tenant
from harness.kube import Object
from harness.ranks import Ranks
from harness.reporter import ACCOUNT, HEARD_FOR, death, last_words
from harness.trainjobs import annotate, ended, reach, recorded
from harness.wait import until
from harness.workload import container, fragile_job, name_of, replicated_job, runtime

TIMEOUT = 15
BY_CAUSE = ("recovery=by-cause",)
ENDS_HANGS = (f"no-progress-timeout={TIMEOUT}s",)
GIVES_UP = (f"lost-node-timeout={TIMEOUT}s",)


def _running(tenant: Tenant, name: str, attempt: int = 0) -> list[Object]:
    pods = tenant.run(name, 2, attempt=attempt)
    reach(tenant.kube, "Running", name)
    return pods


def _ranks(tenant: Tenant, pods: list[Object], in_place: bool = False) -> Ranks:
    return Ranks(tenant.kube, pods, *tenant.endpoints, in_place=in_place)


def _fails_twice(tenant: Tenant, name: str) -> None:
    for attempt in (0, 1):
        tenant.finish(tenant.run(name, 2, attempt=attempt)[1], 1, said=last_words(death()))


def _one_job_fails(tenant: Tenant, name: str) -> None:
    tenant.complete(name, 1, "fetch")
    pods = tenant.run(name, 2)
    tenant.finish(pods[0], 1)
    for pod in pods:
        tenant.kube.wait_gone("Pod", name_of(pod))
    tenant.complete(name, 2)


def _stub_fails(tenant: Tenant, name: str) -> None:
    pod = tenant.pods(name, 2)[0]
    tenant.waiting(pod, "RunContainerError", f'exec: "{container(pod)["command"][0]}": not found')
    tenant.complete(name, 2, attempt=1)


def _requested(tenant: Tenant, name: str) -> None:
    _running(tenant, name)
    annotate(tenant.kube, "restart", "now", name)
    tenant.complete(name, 2, attempt=1)


def _pod_preempted(tenant: Tenant, name: str) -> None:
    tenant.disrupt(tenant.run(name, 2)[1], "PreemptionByScheduler")
    tenant.complete(name, 2, attempt=1)


def _node_lost(tenant: Tenant, name: str) -> None:
    tenant.cut_off(_running(tenant, name)[1], at=time.time() - TIMEOUT)


def _node_lost_and_left(tenant: Tenant, name: str) -> None:
    _node_lost(tenant, name)
    tenant.complete(name, 2, attempt=1)


def _node_lost_and_pod_replaced(tenant: Tenant, name: str) -> None:
    peer, lost = _running(tenant, name)
    tenant.kube.delete("Pod", name_of(tenant.cut_off(lost, at=time.time() - TIMEOUT)))
    replacement = tenant.start(tenant.schedule(tenant.pods(name, 2)[1], "spare"))
    recorded(tenant.kube, "recoveries", name)  # The operator has seen the replacement.
    annotate(tenant.kube, "lost-node-timeout", f"{TIMEOUT}s", name)
    tenant.kube.wait_gone("Pod", name_of(lost))
    tenant.finish_all([peer, replacement])


def _hangs(tenant: Tenant, name: str) -> None:
    with _ranks(tenant, _running(tenant, name)) as ranks:
        ranks.hang(1)
        recorded(tenant.kube, "findings", name)
        recorded(tenant.kube, "recoveries", name)


def _hangs_once(tenant: Tenant, name: str) -> None:
    _hangs(tenant, name)
    tenant.complete(name, 2, attempt=1)


def _hangs_in_place(tenant: Tenant, name: str) -> None:
    pods = _running(tenant, name)
    with _ranks(tenant, pods, in_place=True) as ranks:
        ranks.hang(1)
        ranks.reach_round(1)
    tenant.finish_all(pods)


def _fails_in_place_twice(tenant: Tenant, name: str) -> None:
    with _ranks(tenant, _running(tenant, name), in_place=True) as ranks:
        ranks.beat()
        ranks.fail(death(1))
        ranks.reach_round(1)
        ranks.fail(death(0, signal="SIGSEGV"))
        ended(tenant.kube, "Failed", name)


def _steady(tenant: Tenant, name: str) -> None:
    pods, end = _running(tenant, name), time.time() + 2 * TIMEOUT
    with _ranks(tenant, pods):
        until(lambda: time.time() > end, "the timeout to pass twice")
    tenant.finish_all(pods)


def _unheard(tenant: Tenant, name: str) -> None:
    """A hang is on record, and then nothing says whether it has cleared."""
    pods = _running(tenant, name)
    with _ranks(tenant, pods) as ranks:
        ranks.hang(1)
        recorded(tenant.kube, "findings", name)
    silent = time.time()
    until(lambda: time.time() > silent + 2 * HEARD_FOR, "the last heartbeats to be out of date")
    annotate(tenant.kube, "no-progress-timeout", f"{TIMEOUT}s", name)
    recorded(tenant.kube, "watchdog", name)
    tenant.finish_all(pods)


def _watched(name: str, **policy: object) -> Object:
    job = fragile_job(pod=ACCOUNT, container={"command": ["torchrun", "train.py"]})
    return runtime(job, name=name, **({"failurePolicy": policy} if policy else {}))


RUNTIMES = [
    _watched("watched"),
    _watched("watched-retrying", maxRestarts=1),
    _watched("in-place", maxRestarts=1, restartStrategy="InPlaceRestart"),
    _watched("strict", rules=[{"name": "never", "action": "FailJobSet"}]),
    runtime(
        replicated_job("fetch", None),
        fragile_job(),
        name="one-job",
        failurePolicy={"maxRestarts": 1, "rules": [{"name": "alone", "action": "RestartJob"}]},
    ),
]

_ONCE_MORE = {"jobs": 2, "restarts": 1}
LIVES = [
    Life(
        "exhausted", _fails_twice, "retrying", "Failed", **_ONCE_MORE,
        recoveries=("Exception Recreate",),
    ),
    Life(
        "bug", _fails_twice, "retrying", "Failed", **_ONCE_MORE, settings=BY_CAUSE,
        recoveries=("Exception Recreate", "Exception Fail"),
    ),
    Life(
        "one-job", _one_job_fails, "one-job", jobs=2, remade=1, restarts=1,
        recoveries=("Exit RecreateJob",),
    ),
    Life("stub", _stub_fails, "watched", jobs=2, recoveries=("StubFailed Recreate",)),
    Life("requested", _requested, jobs=2, recoveries=("Requested Recreate",)),
    Life(
        "excused", _pod_preempted, "fragile", jobs=2, settings=BY_CAUSE,
        recoveries=("Preempted Recreate",),
    ),
    Life("lost", _node_lost_and_left, jobs=2, settings=GIVES_UP, recoveries=("NodeLost Recreate",)),
    Life(
        "lost-for-good", _node_lost, "strict", "Failed", settings=GIVES_UP,
        recoveries=("NodeLost Fail",),
    ),
    Life("replaced", _node_lost_and_pod_replaced, recoveries=("NodeLost GiveUp",), is_slow=True),
    Life(
        "hung", _hangs_once, "watched-retrying", **_ONCE_MORE, settings=ENDS_HANGS,
        recoveries=("NoProgress Recreate",), is_slow=True,
    ),
    Life(
        "hung-for-good", _hangs, "watched", "Failed", settings=ENDS_HANGS,
        recoveries=("NoProgress Fail",), is_slow=True,
    ),
    Life(
        "hung-in-place", _hangs_in_place, "in-place", restarts=1, settings=ENDS_HANGS,
        recoveries=("NoProgress InPlace",), is_slow=True,
    ),
    Life(
        "failed-in-place", _fails_in_place_twice, "in-place", "Failed", restarts=1,
        recoveries=("Exception InPlace",), is_slow=True,
    ),
    Life("steady", _steady, "watched", settings=ENDS_HANGS, is_slow=True),
    Life("unheard", _unheard, "watched", is_slow=True),
]  # fmt: skip
