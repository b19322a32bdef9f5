"""A node that stops answering, with the real scheduler to place what is restarted."""

import time

import pytest

from harness.nodes import ONE_GPU, node_of
from harness.trainjobs import ended, reach, submit
from harness.workload import IMAGE, name_of, record, replicated_job, resource, runtime, trainjob

pytestmark = pytest.mark.usefixtures("operator")

RECOVERING = {"traintrace.dev/lost-node-timeout": "15s", "traintrace.dev/recovery": "by-cause"}
HOSTNAME = "kubernetes.io/hostname"


def admitted(kube, nodes, attempt):
    """Lifts the gate of that attempt's pods, and runs them where the scheduler puts them."""
    for pod in nodes.pods("train", 2, attempt=attempt):
        kube.patch("Pod", name_of(pod), {"spec": {"schedulingGates": None}})
    return nodes.run("train", 2, attempt=attempt)


def test_a_lost_node_is_given_up_and_then_avoided_though_it_is_back(bed, kube, nodes, explained):
    """The job's own affinity prefers that node, so nothing but the avoidance keeps it away."""
    nodes.add("flaky", gpus=2)
    nodes.add("spare", gpus=2)
    flaky = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["flaky"]}]}
    preferred = {"weight": 100, "preference": flaky}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preferred]}}
    pod = {"affinity": affinity, "schedulingGates": [{"name": "example.com/test"}]}
    on = runtime(replicated_job(container=ONE_GPU, pod=pod))
    submit(kube, trainjob(nodes=2, annotations=RECOVERING), on)
    old = admitted(kube, nodes, 0)
    assert {node_of(pod) for pod in old} == {"flaky"}
    reach(kube, "Running")

    audit = bed.audit()
    nodes.lose("flaky", at=time.time() - 15)
    nodes.pods("train", 2, attempt=1)
    assert not any(kube.find("Pod", name_of(pod)) for pod in old)

    nodes.bring_back("flaky")
    spec = {"nodeSelector": {HOSTNAME: "flaky"}, "containers": [{"name": "c", "image": IMAGE}]}
    nodes.schedule(kube.create(resource("Pod", "sees-it-back", spec=spec)))
    new = admitted(kube, nodes, 1)
    assert {node_of(pod) for pod in new} == {"spare"}

    for pod in new:
        nodes.finish(pod)
    ended(kube, "Complete")
    (recovery,) = explained()["recoveries"]
    assert recovery.items() >= {"trigger": "NodeLost", "node": "flaky", "counted": False}.items()
    written = {write.resource for write in audit.writes()}
    assert "pods" in written and not written & {"nodes", "nodes/status"}


def test_with_no_other_room_the_job_runs_there_again_and_one_that_did_not_ask_is_left_alone(
    kube, nodes, explained
):
    nodes.add("only", gpus=3)
    submit(kube, trainjob("unasked"), runtime(replicated_job(container=ONE_GPU)))
    kube.create(trainjob(nodes=2, annotations=RECOVERING))
    (bystander,) = nodes.run("unasked", 1)
    nodes.run("train", 2)
    reach(kube, "Running")

    nodes.lose("only", at=time.time() - 15)
    for pod in nodes.pods("train", 2, attempt=1):
        assert "taint" in nodes.refusal(pod)
    assert record(kube.get("TrainJob", "train"))["avoidedNodes"] == ["only"]
    left = explained("unasked")
    assert left["verdict"].startswith("Failed: node only stopped answering")
    assert any("traintrace.dev/lost-node-timeout" in line for line in left["advice"])
    assert "deletionTimestamp" not in kube.get("Pod", name_of(bystander))["metadata"]

    nodes.bring_back("only")
    assert {node_of(pod) for pod in nodes.complete("train", 2, attempt=1)} == {"only"}
    ended(kube, "Complete")
