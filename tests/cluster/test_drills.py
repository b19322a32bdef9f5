"""A few of `make drills`. They must be answered rightly; how soon is for that target to judge."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from drills.catalogue import DRILLS
from drills.ground import Ground
from drills.plan import Plan
from harness.tools import binaries

PROMISES = {
    "a_hang_is_named_and_left_alone_with_no_settings": "left-alone",
    "the_same_weights_through_a_hang": "hang-recreate",
    "the_same_weights_through_a_killed_rank": "kill-in-place",
    "the_same_weights_through_a_deleted_pod": "deleted-pod",
    "a_bug_fails_the_job_at_its_second_occurrence": "fail-fast",
    "a_slow_exit_is_no_hang": "slow-exit",
    "a_crash_is_named_with_its_rank_and_line": "segfault",
}


@pytest.fixture(scope="module")
def chart_values():
    return {"jaeger.enabled": False}


@pytest.fixture(scope="module")
def running(cluster, request, tmp_path_factory):
    """The selected drills, three at a time, since each spends much of its time waiting."""
    plugin, evidence = binaries() / "kubectl-traintrace", tmp_path_factory.mktemp("evidence")
    ground = Ground(cluster.node, cluster.kube, cluster.system, plugin, evidence)

    def run(drill):
        plan = Plan.draw(drill)
        plan.reshape(2, 1)
        return DRILLS[drill](ground, plan)

    tests = [test for test in request.session.items if test.module is request.module]
    drills = [test.callspec.params["drill"] for test in tests]
    with ThreadPoolExecutor(3) as pool:
        yield {drill: pool.submit(run, drill) for drill in drills}
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("drill", PROMISES.values(), ids=PROMISES)
def test_a_drill(running, drill):
    running[drill].result()  # A wrong answer raises AssertionError.
