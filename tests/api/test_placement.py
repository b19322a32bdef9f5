"""Exclusive placement, as the real scheduler carries it out."""

import pytest

from harness.kubelet import Kubelet
from harness.nodes import ONE_GPU, node_of
from harness.trainjobs import ended, submit
from harness.workload import replicated_job, runtime, trainjob

pytestmark = pytest.mark.usefixtures("operator")


def exclusive():
    on = runtime(replicated_job(container=ONE_GPU))
    annotations = {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}
    on["spec"]["template"]["metadata"] = {"annotations": annotations}
    return on


def racks(pods):
    return {node_of(pod).split("-")[0] for pod in pods}


def test_jobs_that_compete_get_a_rack_each_and_a_third_waits(kube, nodes, new_namespace):
    """Either rack has room for all three jobs, and the scheduler would rather spread them."""
    for name in "a-0", "a-1", "a-2", "b-0", "b-1", "b-2":
        nodes.add(name, gpus=4, rack=name[0])
    nodes.add("unlabelled", gpus=64)
    rival = new_namespace()
    for team in kube, rival:
        submit(team, trainjob(nodes=4), exclusive())
    ours = nodes.run("train", 4)
    theirs = [nodes.start(pod) for pod in Kubelet(rival).pods("train", 4)]
    assert sorted([*racks(ours), *racks(theirs)]) == ["a", "b"]

    kube.create(trainjob("third", nodes=2))
    for pod in nodes.pods("third", 2):
        assert "anti-affinity" in nodes.refusal(pod)
    for pod in ours:
        nodes.finish(pod)
    ended(kube, "Complete")
    assert racks(nodes.run("third", 2)) == racks(ours)
