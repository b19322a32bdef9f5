"""Why a job failed or is held up, from what Kubernetes and the pods' last words say."""

import json
import time

import pytest

from harness.kubelet import seconds, stamp
from harness.reporter import death, last_words
from harness.trainjobs import counts, delivered, ended, launch, reach, recorded, submit, warnings
from harness.wait import until
from harness.workload import fragile_job, name_of, record, replicated_job, runtime, trainjob

pytestmark = pytest.mark.usefixtures("operator")

LOST_PEER = {"exception": "RuntimeError", "message": "Connection closed by peer", "lostPeer": True}
TRACEBACK = '  File "train.py", line 42, in step\nValueError: bad label 7'
HELPER = {"name": "helper", "image": "registry.invalid/helper:1"}
NATIVE_SIDECAR = {"initContainers": [HELPER | {"restartPolicy": "Always"}]}


def gist(told):
    return [(it["kind"], it["consequence"], it["survived"]) for it in told["findings"]]


def set_state(kubelet, pod, name, key="containerStatuses", **fields):
    statuses = [it | fields if it["name"] == name else it for it in pod["status"][key]]
    return kubelet.set_status(pod, **{key: statuses})


def exited(code, reason="Error", at=None):
    times = {"startedAt": stamp(at), "finishedAt": stamp(at)}
    return {"terminated": {"exitCode": code, "reason": reason} | times}


def with_sidecar():
    job = replicated_job(pod={"restartPolicy": "Never"})
    job["template"]["spec"]["template"]["spec"]["containers"].append(HELPER)
    return runtime(job)


def test_an_exception_is_named_while_retries_run_and_outlives_its_pod(
    kube, kubelet, collector, explained, plugin
):
    launch(kube, trainjob(nodes=2))
    peer, culprit = kubelet.run("train", 2)
    kubelet.crash(peer, said=last_words(death(0, **LOST_PEER)))
    kubelet.crash(culprit, said=last_words(death(1), traceback=TRACEBACK))
    said = (
        "rank 1 raised ValueError: bad label 7, at train.py:42, in step 30"
        f" (pod {name_of(culprit)}, node gpu-1)"
    )
    assert kube.wait_event("train", "Exception")["message"] == f"R{said[1:]}"
    assert collector.one("trainjob.finding Exception")["traintrace.finding.rank"] == 1
    told = explained()
    assert (told["state"], told["verdict"]) in [
        (s, f"Failed: {said}") for s in ("Pending", "Running")
    ]
    assert "Rank 0 then lost its connection to rank 1." in told["sequel"]

    kube.patch("Job", "train-node-0", {"spec": {"backoffLimit": 0}})
    assert ended(kube, "Failed")["message"].startswith(f"R{said[1:]}")
    kube.wait_gone("Pod", name_of(culprit))
    assert explained()["verdict"] == f"Failed: {said}"
    assert "rank 1 raised ValueError" in plugin("list").stdout
    logs = plugin("logs", "train", "--failed").stdout
    assert logs.replace(f"[{name_of(culprit)}/node] ", "") == f"{TRACEBACK}\n"


def test_last_words_name_the_rank_and_what_the_exit_code_hides(kube, kubelet, explained):
    """Each pod has two ranks, so the second pod's are 2 and 3."""
    module = {"exception": "ModuleNotFoundError", "message": "No module named 'tourch'"}
    cases = {
        "segfault": ({"signal": "SIGSEGV"}, "Signal", "killed by SIGSEGV", ""),
        "import": (module, "Exception", "'tourch'", "spelling"),
        "shm": ({"signal": "SIGBUS", "inLoader": True}, "Signal", "DataLoader", "/dev/shm"),
        "exit": ({"code": 7}, "Exit", "exited with code 7", ""),
        "oom": ({"signal": "SIGKILL", "outOfMemory": True}, "OOMKilled", "limit of 1Gi", "memory"),
    }
    kube.create(runtime(fragile_job(container={"resources": {"limits": {"memory": "1Gi"}}})))
    for name in cases:
        kube.create(trainjob(name, nodes=2))
    for name, (how, *_) in cases.items():
        kubelet.finish(kubelet.run(name, 2)[1], 1, said=last_words(death(3, 4, **how)))
    for name, (_, kind, words, fix) in cases.items():
        assert ended(kube, "Failed", name)["message"].startswith("Rank 3 ")
        finding = explained(name)["findings"][0]
        assert (finding["kind"], finding["rank"], finding["node"]) == (kind, 3, "gpu-1")
        assert words in finding["message"] and fix in (finding.get("fix") or "")


def test_a_crash_that_the_job_survived_is_not_why_it_ended(kube, kubelet, explained):
    launch(kube, trainjob(nodes=2), runtime(replicated_job(job={"backoffLimit": 2})))
    first, second = kubelet.run("train", 2)
    now = time.time()
    kubelet.crash(first, at=now)
    recorded(kube, "findings")
    until(lambda: time.time() > now + 1, "a later second")
    kubelet.crash(second, 137, "OOMKilled")
    message = ended(kube, "Failed")["message"]
    assert name_of(second) in message and "OOMKilled" in message and name_of(first) not in message
    told = explained()
    assert gist(told)[0] == ("OOMKilled", False, False) and ("Exit", False, True) in gist(told)
    assert "rank" not in told["findings"][0], "a pod's index is not a rank"


def test_a_lost_node_outranks_the_peer_that_noticed_first(kube, kubelet, explained):
    launch(kube, trainjob(nodes=2), runtime(fragile_job()))
    peer, lost = kubelet.run("train", 2)
    kubelet.finish(peer, 1)
    recorded(kube, "findings")
    kubelet.cut_off(lost)
    kube.wait_event("train", "NodeLost")
    told = explained()
    assert told["verdict"].startswith("Failed: node gpu-1 stopped answering")
    assert gist(told) == [("NodeLost", False, False), ("Exit", True, False)]


def test_a_deleted_pod_is_the_cause_and_its_peers_are_consequences(
    kube, kubelet, collector, explained
):
    launch(kube, trainjob(nodes=3), runtime(fragile_job()))
    peer, cleaned_up, deleted = kubelet.run("train", 3)
    reach(kube, "Running")
    kube.delete("Pod", name_of(deleted))
    kubelet.finish(peer, 1, said=last_words(death(0, 3, **LOST_PEER)))
    assert ended(kube, "Failed")["message"].startswith(f"Pod {name_of(deleted)} was deleted")
    delivered(kube)
    causes = [it["pod"] for it in explained()["findings"] if not it["consequence"]]
    assert causes == [name_of(deleted)]
    runs = {span["k8s.pod.name"]: span for span in collector.wait("pod.run", 3)}
    assert runs[name_of(deleted)]["error.type"] == "Deleted"
    assert not runs[name_of(cleaned_up)].failed


def test_a_crash_loop_has_its_count_and_its_latest_cause(kube, kubelet, explained):
    launch(kube)
    (pod,) = kubelet.run("train", 1)
    state = {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 40s"}}
    set_state(kubelet, pod, "node", state=state, lastState=exited(3), restartCount=4, ready=False)
    kube.wait_event("train", "CrashLoop")
    told = explained()
    assert told["reason"] == "CrashLoop"
    assert "crashed 5 times" in told["verdict"] and "exited with code 3" in told["verdict"]


def test_an_eviction_has_the_kubelets_words(kube, kubelet, explained):
    launch(kube, on=runtime(fragile_job()))
    words = "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi"
    (pod,) = kubelet.run("train", 1)
    kubelet.finish(kubelet.set_status(pod, reason="Evicted", message=words), 137)
    assert f"was evicted: {words}" in ended(kube, "Failed")["message"]
    assert "ephemeral-storage" in explained()["findings"][0]["fix"]


def test_a_native_sidecar_is_named_like_any_container(kube, kubelet, explained):
    launch(kube, on=runtime(replicated_job(pod=NATIVE_SIDECAR)))
    pod = kubelet.waiting(kubelet.pods("train", 1)[0], "PodInitializing")
    status = {"imageID": "", "ready": False, "restartCount": 0} | HELPER
    unpulled = {"waiting": {"reason": "ErrImagePull", "message": "not found"}}
    kubelet.set_status(pod, initContainerStatuses=[status | {"state": unpulled}])
    assert f"{HELPER['image']}: not found" in kube.wait_event("train", "Stuck")["message"]

    status |= {"state": {"running": {"startedAt": stamp()}}, "restartCount": 1}
    kubelet.set_status(
        pod, initContainerStatuses=[status | {"lastState": exited(137, "OOMKilled")}]
    )
    assert kube.wait_event("train", "OOMKilled")["message"].startswith("Container helper of pod")
    assert "helper" in explained()["verdict"]


def test_a_plain_sidecar_that_fails_or_keeps_the_job_open_is_named(kube, kubelet, explained):
    launch(kube, trainjob("failing"), with_sidecar())
    kube.create(trainjob("open"))
    set_state(kubelet, kubelet.run("failing", 1)[0], "helper", state=exited(2))
    done = exited(0, "Completed", at=time.time() - 60)
    set_state(kubelet, kubelet.run("open", 1)[0], "node", state=done)
    assert kube.wait_event("failing", "Exit")["message"].startswith("Container helper of pod")
    kube.wait_event("open", "Stuck")
    assert "container helper runs on" in explained("open")["verdict"]


def test_what_holds_a_pod_up_is_told_in_the_clusters_own_current_words(kube, kubelet, explained):
    gate = {"schedulingGates": [{"name": "example.com/quota"}]}
    submit(kube, trainjob("gated", "gated"), runtime(replicated_job(pod=gate), name="gated"))
    launch(kube)
    (pod,) = kubelet.pods("train", 1)
    for words in "the first words", "the latest words":
        pod = kubelet.waiting(pod, "SomethingNew", words)
        kube.wait("TrainJob", "train", lambda job, words=words: words in record(job)["message"])
    told = explained()
    assert told["reason"] == "SomethingNew" and "the latest words" in told["verdict"]
    assert recorded(kube, "reason", "gated") == "SchedulingGated"
    assert "scheduling gates" in explained("gated")["verdict"]


def test_an_old_pod_that_holds_up_a_restart_is_named_with_what_to_do(kube, kubelet, explained):
    slow = replicated_job("slow", None, pod={"terminationGracePeriodSeconds": 1})
    launch(kube, on=runtime(fragile_job(), slow, failurePolicy={"maxRestarts": 1}))
    (old,) = kubelet.run("train", 1, "slow")
    kubelet.reap = lambda pod: None
    kubelet.finish(kubelet.run("train", 1)[0], 1)
    kube.wait_event("train", "Stuck")
    verdict = explained()["verdict"]
    assert "gpu-0" in verdict and f"kubectl delete pod {name_of(old)} --force" in verdict


def test_a_job_does_not_run_until_its_trainer_does(kube, kubelet):
    step = "dataset-initializer"
    trainer = replicated_job(dependsOn=[{"name": step, "status": "Complete"}])
    launch(kube, on=runtime(replicated_job(step, step), trainer), role=step)
    (pod,) = kubelet.run("train", 1, step)
    counts(kube, step, active=1, ready=1)
    assert record(kube.get("TrainJob", "train"))["state"] == "Pending"
    kubelet.finish(pod)
    kubelet.run("train", 1)
    reach(kube, "Running")


def test_the_time_that_a_job_is_blocked_is_not_scheduling(kube, kubelet, explained):
    created = seconds(kube.create(trainjob())["metadata"]["creationTimestamp"])
    reach(kube, "Blocked")
    until(lambda: time.time() > created + 3, "time to pass")
    unblocked = time.time()
    kube.create(runtime())
    kubelet.complete("train", 1)
    ended(kube, "Complete")
    spent = explained()["time"]
    assert spent.pop("blocked") >= 3 and sum(spent.values()) <= time.time() - unblocked + 1


def test_hostile_last_words_stop_no_pass_and_reach_no_terminal(
    kube, kubelet, collector, explained, plugin
):
    escapes, secret = "a\x1b[2Jb\x07\r\x9b2J\u202ec", "hf_" + "x" * 30
    text = dict.fromkeys(("exception", "message", "location"), f"{escapes} {secret}")
    forged = {"pod": "another", "node": "elsewhere", "time": "2199-01-01T00:00:00Z"}
    huge = {"step": 2**64 - 1, "others": 2**32 - 1, "span": "no"}
    report = {"rank": 0, "ageSeconds": 1e300, "step": 2**64 - 1, "seconds": {"compute": -1e300}}
    cases = {
        "cut": ("Exit", last_words(death())[:-20]),
        "newer": ("Exit", last_words(death()).replace("traintrace/1", "traintrace/2")),
        "deep": ("Exit", 'traintrace/1 {"deaths":' + "[" * 4000),
        "log": ("Exit", f"Error: {escapes} {secret}\n" * 2000),
        "escapes": ("Exception", last_words(death() | text, traceback=f"{escapes} {secret}")),
        "forged": ("Exception", last_words(death(9) | forged | huge, report=report)),
    }
    kube.create(runtime(fragile_job()))
    for name in cases:
        kube.create(trainjob(name))
    pods = {n: kubelet.finish(kubelet.run(n, 1)[0], 1, said=it) for n, (_, it) in cases.items()}
    for name, (kind, _) in cases.items():
        status = delivered(kube, name)["status"]
        (finding,) = explained(name)["findings"]
        assert (finding["kind"], finding["pod"]) == (kind, name_of(pods[name]))
        assert finding["node"] == "gpu-0" and seconds(finding["since"]) <= time.time() + 1
        assert finding.get("rank") == (1 if name == "escapes" else None)
        assert len(json.dumps(status)) < 16 << 10 and secret not in str(status)
        assert kind in dict(warnings(kube, name))
    screens = [plugin("list"), plugin("explain", "escapes"), plugin("logs", "log", "--failed")]
    texts = [done.stdout + done.stderr for done in screens]
    texts += [event["message"] for event in kube.items("Event")]
    texts += [span.message for span in collector.spans()]
    for text in texts:
        assert text.replace("\n", "").isprintable() and secret not in text, text
