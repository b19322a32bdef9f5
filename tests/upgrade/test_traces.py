"""This plugin explains a job from the trace that the last release wrote."""

import json
import subprocess

from harness.local_jaeger import local_jaeger
from harness.operator import Operator, clean_env
from harness.tools import binaries
from harness.trainjobs import delivered, launch
from harness.workload import fragile_job, runtime, trainjob


def explain(*args):
    command = [binaries() / "kubectl-traintrace", "explain", *args, "-ojson"]
    return json.loads(subprocess.check_output(command, env=clean_env({}), timeout=120))


def test_an_old_trace_gives_the_jobs_own_verdict_and_says_what_it_lacks(
    bed, kube, kubelet, released, tmp_path
):
    with (
        local_jaeger(tmp_path) as jaeger,
        Operator(released, bed.operator_kubeconfig, [], jaeger.env),
    ):
        on = runtime(fragile_job(), failurePolicy={"maxRestarts": 1})
        for name, exit_code in (("failed", 137), ("complete", 0)):
            launch(kube, trainjob(name), on)
            kubelet.finish(kubelet.run(name, 1)[0], 1)
            kubelet.finish(kubelet.run(name, 1, attempt=1)[0], exit_code)
            trace = delivered(kube, name)["status"]["traceId"]

            live = explain(name, f"--kubeconfig={kube.kubeconfig}", "-n", kube.namespace)
            traced = explain("--trace", jaeger.link(trace))
            for key in ("state", "reason", "verdict", "sequel", "attempt", "time"):
                assert traced[key] == live[key]
            assert "0.1.0" in traced["lacks"][0]
