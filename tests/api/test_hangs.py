"""Hangs, restarts in place and the steps that a restart loses, told by real heartbeats."""

import time
from contextlib import ExitStack
from functools import partial

import pytest

from harness.kubelet import seconds, stamp
from harness.ranks import Ranks
from harness.reporter import (
    ACCOUNT,
    HEARD_FOR,
    Endpoint,
    Reporter,
    death,
    heartbeat_flags,
    last_words,
    rank,
)
from harness.trainjobs import annotate, ended, no_pod_runs, reach, recorded, submit, warnings
from harness.wait import until
from harness.workload import fragile_job, name_of, record, runtime, trainjob

TIMEOUT = {"traintrace.dev/no-progress-timeout": "15s"}
IN_PLACE = {"maxRestarts": 1, "restartStrategy": "InPlaceRestart"}
BLAME = "rank 1 is in load_batch, at data.py:88. Rank 0 waits for it in all_reduce"


@pytest.fixture
def operator(start_operator):
    return start_operator(*heartbeat_flags())


@pytest.fixture
def train(kube, kubelet, operator):
    """Starts a job of two pods, whose ranks then take steps."""
    with ExitStack() as stack:

        def train(name="train", annotations=None, policy=None, attempt=0):
            if attempt == 0:
                watched = fragile_job(pod=ACCOUNT, container={"command": ["torchrun", "train.py"]})
                on = runtime(watched, name=name, **({"failurePolicy": policy} if policy else {}))
                submit(kube, trainjob(name, name, nodes=2, annotations=annotations), on)
            pods, endpoint = kubelet.run(name, 2, attempt=attempt), Endpoint.of(operator, kube)
            ranks = stack.enter_context(Ranks(kube, pods, endpoint, in_place=policy == IN_PLACE))
            reach(kube, "Running", name)
            ranks.beat()
            return ranks

        yield train


def pod_names(ranks):
    return [name_of(program.reporter.pod) for program in ranks.programs]


def test_a_hang_is_ended_only_if_asked_and_only_while_every_rank_is_heard(
    bed, kube, kubelet, train, collector, explained, settle
):
    """Four jobs hang side by side, since no timeout may be under 15 s."""
    jobs = {
        "unasked": train("unasked", {"traintrace.dev/stuck-after": "1s"}),
        "cut-off": train("cut-off"),
        "doomed": train("doomed", TIMEOUT),
        "retried": train("retried", TIMEOUT, {"maxRestarts": 1}),
    }
    for ranks in jobs.values():
        ranks.hang(1)
    hung = time.time()

    assert BLAME in kube.wait_event("unasked", "NoProgress")["message"]
    assert collector.one("trainjob.finding NoProgress", job="unasked").failed
    recorded(kube, "findings", "cut-off")
    jobs["cut-off"].programs[0].muted = True
    muted = time.time()
    settle()
    audit = bed.audit()

    failed = ended(kube, "Failed", "doomed")
    assert failed["reason"] == "NoProgress" and BLAME in failed["message"]
    assert seconds(failed["lastTransitionTime"]) >= int(hung) + 14
    no_pod_runs(kube, "doomed")
    (finding,) = explained("doomed")["findings"]
    assert (finding["rank"], finding["location"], len(finding["stacks"])) == (1, "data.py:88", 2)

    train("retried", attempt=1)
    kube.wait_event("retried", "Recovered")
    (recovery,) = explained("retried")["recoveries"]
    expected = {"trigger": "NoProgress", "decision": "Recreate", "counted": True, "node": "gpu-1"}
    assert recovery.items() >= expected.items() and recovery["stepsLost"] > 0

    until(lambda: time.time() > muted + HEARD_FOR + 2, "the last heartbeat to be out of date")
    annotate(kube, "no-progress-timeout", "15s", "cut-off")
    recorded(kube, "watchdog", "cut-off")
    jobs["cut-off"].beat(2)
    assert record(kube.get("TrainJob", "cut-off"))["state"] == "Running"
    jobs["cut-off"].programs[0].muted = False
    assert ended(kube, "Failed", "cut-off")["reason"] == "NoProgress"

    assert [write for write in audit.writes() if write.name.startswith("unasked")] == []
    assert warnings(kube, "unasked") == [("NoProgress", 1)]
    assert list(map(name_of, kubelet.pods("unasked", 2))) == pod_names(jobs["unasked"])
    assert any("no-progress-timeout" in line for line in explained("unasked")["advice"])
    jobs["unasked"].go_on()
    kube.wait("TrainJob", "unasked", lambda job: record(job)["findings"][0]["until"])


def test_the_rank_that_hung_is_blamed_and_not_the_one_that_timed_out(
    kube, kubelet, train, explained
):
    ranks = train()
    ranks.hang(1, seconds_ago=12)
    recorded(kube, "findings")
    waiting = ranks.programs[0]
    waiting.muted = True
    timeout = death(0, exception="RuntimeError", message="Timed out waiting", lostPeer=True)
    kubelet.finish(waiting.reporter.pod, 1, said=last_words(timeout))
    assert BLAME in ended(kube, "Failed")["message"]
    told = explained()
    assert (told["findings"][0]["rank"], told["findings"][0]["location"]) == (1, "data.py:88")
    assert "Rank 0 then timed out waiting for rank 1." in told["sequel"]


def test_a_restart_loses_only_the_steps_since_the_checkpoint(kube, kubelet, operator, explained):
    submit(kube, on=runtime(fragile_job(pod=ACCOUNT), failurePolicy={"maxRestarts": 1}))
    young = {"ageSeconds": 0.01, "idleSeconds": 0, "firstStepAgeSeconds": 0.01, "totalSteps": 1000}
    (pod,) = kubelet.run("train", 1)
    reach(kube, "Running")
    saved = {"step": 250, "ageSeconds": 0.01}
    words = last_words(report=rank(step=273, checkpoint=saved, **young))
    kubelet.finish = partial(kubelet.finish, said=words)
    kube.delete("Pod", name_of(pod))

    (pod,) = kubelet.run("train", 1, attempt=1)
    reporter = Reporter(kube, pod, Endpoint.of(operator, kube))
    reporter.report(rank(run=2, step=251, resumed=True, **young))
    assert "23 steps were lost" in kube.wait_event("train", "Recovered")["message"]
    (recovery,) = explained()["recoveries"]
    assert (recovery["trigger"], recovery["stepsLost"]) == ("Deleted", 23)


def test_a_restart_that_the_launcher_makes_is_seen(kube, kubelet, operator, explained):
    submit(kube, on=runtime(fragile_job(pod=ACCOUNT)))
    (pod,) = kubelet.run("train", 1)
    reporter = Reporter(kube, pod, Endpoint.of(operator, kube))
    reporter.report(rank(ageSeconds=0.1), restarts=1, deaths=[death(0, 1) | {"time": stamp()}])
    assert "ValueError" in kube.wait_event("train", "Restarting")["message"]
    kubelet.finish(pod)
    ended(kube, "Complete")
    (recovery,) = explained()["recoveries"]
    assert (recovery["decision"], recovery["counted"]) == ("Launcher", False)


def test_a_restart_in_place_keeps_the_pods_and_waits_for_every_old_process(
    kube, kubelet, operator, train, explained
):
    ranks = train(policy=IN_PLACE)
    slow, failing = ranks.programs
    slow.stubborn = True
    ranks.fail(death(1))
    until(lambda: failing.state == "waiting", "the order to stop")
    operator.restart()
    ranks.beat(3)
    assert failing.reply["order"] == {"round": 1, "start": False}

    slow.stubborn = False
    ranks.reach_round(1)
    assert list(map(name_of, kubelet.pods("train", 2))) == pod_names(ranks)
    kube.wait_event("train", "Recovered")
    told = explained()
    expected = {"trigger": "Exception", "decision": "InPlace", "counted": True}
    assert [it.items() >= expected.items() for it in told["recoveries"]] == [True]
    assert [(it["rank"], it["survived"]) for it in told["findings"]] == [(1, True)]

    ranks.fail(death(0, signal="SIGSEGV"))
    failed = ended(kube, "Failed")
    assert failed["reason"] == "ReachedMaxRestarts"
    assert failed["message"].startswith("Rank 0 was killed by SIGSEGV")
    no_pod_runs(kube)
