"""What is restarted after a failure, at whose wish, and at what cost."""

import pytest

from harness.kubelet import seconds
from harness.proxy import LoseReply
from harness.reporter import death, last_words
from harness.trainjobs import annotate, delivered, ended, launch, reach, recorded, submit, warnings
from harness.workload import (
    container,
    fragile_job,
    name_of,
    record,
    replicated_job,
    resource,
    runtime,
    trainjob,
)

BY_CAUSE = {"traintrace.dev/recovery": "by-cause"}
BUG = last_words(death(0, 1), traceback='  File "train.py", line 42\nValueError: bad label 7')


def decisions(kube, name="train"):
    recoveries = record(kube.get("TrainJob", name)).get("recoveries", [])
    return [(it["trigger"], it["decision"], it.get("counted", False)) for it in recoveries]


def successor(kube, kubelet, job):
    """Runs the pod of the Job that replaces that one."""
    uid = job["metadata"]["uid"]
    job = kube.wait("Job", name_of(job), lambda it: it["metadata"]["uid"] != uid)
    return job, kubelet.run("train", 1)[0]


def test_restart_job_remakes_only_the_job_that_failed_until_the_limit(kube, kubelet, operator):
    policy = {"maxRestarts": 1, "rules": [{"name": "alone", "action": "RestartJob"}]}
    job = launch(kube, on=runtime(fragile_job(), fragile_job("server", None), failurePolicy=policy))
    (server,) = kubelet.run("train", 1, "server")
    kubelet.finish(kubelet.run("train", 1)[0], 1)
    _, pod = successor(kube, kubelet, job)
    assert [name_of(it) for it in kubelet.pods("train", 1, "server")] == [name_of(server)]
    assert "Restarting Job train-node-0" in kube.wait_event("train", "Restarting")["message"]

    kubelet.finish(pod, 1)
    assert ended(kube, "Failed")["reason"] == "ReachedMaxRestarts"
    assert decisions(kube) == [("Exit", "RecreateJob", True)]


def test_restart_job_and_ignore_max_restarts_goes_past_the_limit(kube, kubelet, operator):
    policy = {"rules": [{"name": "free", "action": "RestartJobAndIgnoreMaxRestarts"}]}
    job = launch(kube, on=runtime(fragile_job(), fragile_job("fetch", None), failurePolicy=policy))
    kubelet.complete("train", 1, "fetch")
    (pod,) = kubelet.run("train", 1)
    for _ in range(2):
        kubelet.finish(pod, 1)
        job, pod = successor(kube, kubelet, job)
    kubelet.finish(pod)
    ended(kube, "Complete")
    assert decisions(kube) == [("Exit", "RecreateJob", False)] * 2


def test_restarts_in_quick_succession_back_off(kube, kubelet, operator):
    policy = {"rules": [{"name": "free", "action": "RestartJobSetAndIgnoreMaxRestarts"}]}
    launch(kube, on=runtime(fragile_job(), failurePolicy=policy))
    waits = []
    for attempt in range(5):
        kubelet.finish(kubelet.run("train", 1, attempt=attempt)[0], 1)
        kept = record(kube.wait("TrainJob", "train", lambda j, a=attempt: record(j)["attempt"] > a))
        due = seconds(kept["backOff"]["until"])
        waits.append(round(due - seconds(kept["recoveries"][-1]["time"])))
    assert waits == [0, 0, 0, 1, 2]
    kubelet.pods("train", 1, attempt=5)
    assert seconds(kube.get("Job", "train-node-0")["metadata"]["creationTimestamp"]) >= int(due)


def test_by_cause_a_fault_of_the_cluster_uses_up_no_restart_and_a_crash_does(
    kube, kubelet, operator, collector
):
    on = runtime(fragile_job(), failurePolicy={"maxRestarts": 0})
    launch(kube, trainjob(annotations=BY_CAUSE), on)
    ecc = death(0, 1, exception="RuntimeError", message="CUDA error: uncorrectable ECC error")
    faults = [
        lambda pod: kubelet.disrupt(pod, "PreemptionByScheduler"),
        lambda pod: kubelet.disrupt(pod, "EvictionByEvictionAPI"),
        lambda pod: kubelet.finish(pod, 1, said=last_words(ecc)),
        lambda pod: kubelet.finish(pod, 1, said=BUG),
    ]
    for attempt, fault in enumerate(faults):
        (pod,) = kubelet.run("train", 1, attempt=attempt)
        fault(pod)
    assert ended(kube, "Failed")["reason"] == "ReachedMaxRestarts"
    causes = ["Preempted", "Evicted", "Exception"]
    assert decisions(kube) == [(cause, "Recreate", False) for cause in causes]
    assert record(delivered(kube))["avoidedNodes"] == ["gpu-0"], "it was blamed twice"
    assert "gpu-0" in str(pod["spec"]["affinity"]["nodeAffinity"])
    spans = sorted(collector.spans("trainjob.recovery"), key=lambda span: span.start)
    assert [span["traintrace.recovery.trigger"] for span in spans] == causes


def test_a_preemption_ends_a_job_that_did_not_ask_or_whose_runtime_has_a_rule(
    kube, kubelet, operator, explained
):
    rule = {"maxRestarts": 5, "rules": [{"name": "never", "action": "FailJobSet"}]}
    ruled = trainjob("ruled", "strict", annotations=BY_CAUSE)
    submit(kube, ruled, runtime(fragile_job(), name="strict", failurePolicy=rule))
    submit(kube, trainjob("unasked"), runtime(fragile_job()))
    for name, reason in ("ruled", "FailJobSetFailurePolicyAction"), ("unasked", "FailedJobs"):
        kubelet.disrupt(kubelet.run(name, 1)[0], "PreemptionByScheduler")
        assert ended(kube, "Failed", name)["reason"] == reason
        assert decisions(kube, name) == []
    assert sum("by-cause" in line for line in explained("unasked")["advice"]) == 1


def test_by_cause_the_same_exception_twice_fails_at_once_unless_it_got_further(
    kube, kubelet, operator, explained
):
    on = runtime(fragile_job(), failurePolicy={"maxRestarts": 9})
    launch(kube, trainjob(annotations=BY_CAUSE), on)
    for attempt, step in enumerate((10, 30, 30)):
        (pod,) = kubelet.run("train", 1, attempt=attempt)
        kubelet.finish(pod, 1, said=BUG.replace('"step": 30', f'"step": {step}'))
    failed = ended(kube, "Failed")
    assert failed["reason"] == "RepeatedException"
    assert failed["message"].startswith("Rank 0 raised ValueError: bad label 7, at train.py:42")
    restart = ("Exception", "Recreate", True)
    assert decisions(kube) == [restart, restart, ("Exception", "Fail", False)]
    assert explained()["logs"][-1] == "ValueError: bad label 7"


def test_by_cause_does_not_wait_for_the_kubelets_retries_of_a_bug(kube, kubelet, operator):
    launch(kube, trainjob(annotations=BY_CAUSE))
    (pod,) = kubelet.pods("train", 1)
    born = seconds(pod["metadata"]["creationTimestamp"])
    pod = kubelet.crash(kubelet.start(pod, at=born), at=born + 1, said=BUG)
    recorded(kube, "findings")
    kubelet.crash(pod, at=born + 2, said=BUG)
    assert ended(kube, "Failed")["reason"] == "RepeatedException"
    kube.wait_gone("Pod", name_of(pod))


def test_a_requested_restart_happens_once_though_the_operator_dies_as_it_stores_it(
    kube, kubelet, start_operator, proxy, plugin, settle
):
    operator = start_operator(via=proxy)
    launch(kube, on=runtime(fragile_job()))
    (first,) = kubelet.run("train", 1)
    reach(kube, "Running")
    proxy.intercept = lambda r: LoseReply(operator.kill) if b"restartRequest" in r.body else None
    done = plugin("restart", "train")
    assert (done.returncode, done.stderr) == (0, "") and "attempt 1" in done.stdout
    operator.process.wait(60)
    assert "deletionTimestamp" not in kube.get("Pod", name_of(first))["metadata"]

    proxy.intercept = lambda _: None
    operator.start()
    (second,) = kubelet.run("train", 1, attempt=1)
    assert kube.find("Pod", name_of(first)) is None
    operator.restart()
    settle()
    kubelet.finish(second)
    ended(kube, "Complete")
    assert decisions(kube) == [("Requested", "Recreate", False)]


def test_a_request_that_a_manifest_carries_or_a_suspended_job_gets_restarts_nothing(
    kube, kubelet, operator
):
    launch(kube, trainjob("copied", annotations={"traintrace.dev/restart": "long ago"}))
    launch(kube, trainjob(suspend=True))
    annotate(kube, "restart", "now")
    recorded(kube, "restartRequest")
    kube.patch("TrainJob", "train", {"spec": {"suspend": False}})
    for name in "copied", "train":
        kubelet.complete(name, 1)
        ended(kube, "Complete", name)
        assert decisions(kube, name) == []


def test_settings_come_from_the_policy_the_runtime_and_the_job_and_the_last_wins(kube, operator):
    policy = {"noProgressTimeout": "1h", "lostNodeTimeout": "1h", "recovery": "by-cause"}
    kube.create(resource("TracingPolicy", "team", spec=policy | {"stuckAfter": "1h"}))
    on = runtime()
    timeouts = ("traintrace.dev/no-progress-timeout", "traintrace.dev/lost-node-timeout")
    on["metadata"]["annotations"] = dict.fromkeys(timeouts, "10m")
    submit(kube, trainjob(annotations={timeouts[1]: "90s"}), on)
    expected = {"stuckAfterSeconds": 3600, "noProgressTimeoutSeconds": 600, "byCause": True}
    expected["lostNodeTimeoutSeconds"] = 90
    kube.wait("TrainJob", "train", lambda job: record(job)["watchdog"] == expected)

    annotate(kube, "recovery", "off")
    del expected["byCause"]
    kube.wait("TrainJob", "train", lambda job: record(job)["watchdog"] == expected)
    assert warnings(kube) == []


def test_malformed_settings_give_one_warning_that_names_them_and_are_as_if_unset(
    kube, kubelet, operator, explained
):
    bad = {"no-progress-timeout": "14s", "lost-node-timeout": "soon", "recovery": "always"}
    bad = {f"traintrace.dev/{name}": value for name, value in bad.items()}
    launch(kube, trainjob(annotations=bad), runtime(fragile_job()))
    (pod,) = kubelet.run("train", 1)
    message = kube.wait_event("train", "InvalidRecoverySettings")["message"]
    assert all(name in message for name in bad) and message in str(explained()["warnings"])
    operator.restart()
    kubelet.disrupt(pod, "PreemptionByScheduler")
    kube.wait_event("train", "FailedJobs")
    assert "watchdog" not in record(kube.get("TrainJob", "train"))
    assert [it for it in warnings(kube) if "Invalid" in it[0]] == [("InvalidRecoverySettings", 1)]


@pytest.mark.parametrize("restart_policy", ["Never", "OnFailure"])
def test_a_job_whose_stub_cannot_start_is_launched_again_unwatched_at_no_cost(
    kube, kubelet, operator, explained, restart_policy
):
    command = ["torchrun", "train.py"]
    pod, job = {"restartPolicy": restart_policy}, {"backoffLimit": 0}
    on = runtime(replicated_job(container={"command": command}, pod=pod, job=job))
    stub = container(launch(kube, on=on))["command"]
    assert stub != command
    missing = f'exec: "{stub[0]}": executable file not found in $PATH'
    (pod,) = kubelet.pods("train", 1)
    if restart_policy == "Never":
        kubelet.finish(kubelet.start(pod), 128, "StartError", said=missing)
    else:
        kubelet.waiting(pod, "RunContainerError", missing)

    (pod,) = kubelet.complete("train", 1, attempt=1)
    assert container(pod)["command"] == command
    ended(kube, "Complete")
    assert decisions(kube) == [("StubFailed", "Recreate", False)]
    told = explained()
    assert told["findings"] == [] and any("Not watched" in line for line in told["advice"])
