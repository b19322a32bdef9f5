"""`kubectl traintrace logs`, with a real kubelet."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.installation import UNTIL_TOLD, shell_job, shell_runtime
from harness import images
from harness.wait import until
from harness.workload import replicated_job, runtime

TALK = r"""
echo "[rank$((2 * PET_NODE_RANK))]: even"; echo "[rank$((2 * PET_NODE_RANK + 1))]: odd"
printf '\033[2Ja\tb\n10%%\r100%%\ncaf\351 x\n'
"""
# Rank 1 fails in its first run. The count of runs is in a volume, which outlives the container.
CRASH_ONCE = f"""
echo x >> /state/runs; run=$(wc -l < /state/runs); echo "run $run"
[ "$PET_NODE_RANK/$run" = 1/1 ] && sleep 2 && echo dying && exit 3
{UNTIL_TOLD}; printf last
"""
TRACEBACK = """Traceback (most recent call last):
  File "/work/train.py", line 42, in step
    check(label)
ValueError: bad label 7"""
FOOTER = """Traceback (most recent call last):
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:"""


@pytest.fixture(scope="module")
def chart_values():
    return {"jaeger.enabled": False}


@pytest.fixture(scope="module", autouse=True)
def _runtimes(cluster):
    mount = {"volumeMounts": [{"name": "state", "mountPath": "/state"}]}
    pod = {
        "volumes": [{"name": "state", "emptyDir": {}}],
        "initContainers": [{"name": "setup", "image": images.BUSYBOX, "command": ["echo", "up"]}],
    }
    retrying = replicated_job(container={"image": images.BUSYBOX} | mount, pod=pod)
    cluster.kube.create(runtime(retrying, name="retrying"))
    cluster.kube.create(shell_runtime())


def said(done):
    """Each line's node rank, container and text."""
    assert done.returncode == 0, done.stderr
    lines = [line[1:].split("] ", 1) for line in done.stdout.splitlines()]
    return [(int(source.split("-")[-2]), source.split("/")[1], text) for source, text in lines]


def test_all_pods_are_merged_and_a_rank_is_found(cluster):
    cluster.kube.create(shell_job("talk", TALK, trainer={"numProcPerNode": 2}))
    cluster.finished("talk")
    lines = said(cluster.plugin("logs", "talk", "--timestamps"))
    times = [text.split()[0] for *_, text in lines]
    assert len(lines) == 10 and times == sorted(times)

    done = cluster.plugin("logs", "talk", "--rank=3")
    assert said(done) == [(1, "node", t) for t in ("[rank3]: odd", "a\tb", "100%", "caf\ufffd x")]
    assert "Ranks 2 to 3 share its log" in done.stderr
    assert "ranks 0 to 3" in cluster.plugin("logs", "talk", "--rank=4").stderr


def test_following_takes_in_new_pods_and_runs_and_ends_with_the_job(cluster):
    cluster.kube.create(shell_job("follow", CRASH_ONCE, runtime="retrying", suspend=True))
    assert said(cluster.plugin("logs", "follow")) == []
    with ThreadPoolExecutor() as pool:
        followers = [
            pool.submit(cluster.plugin, "logs", "follow", "-f", *flags)
            for flags in ([], ["--max-log-requests=0"], ["--rank=1"])
        ]
        cluster.kube.patch("TrainJob", "follow", {"spec": {"suspend": False}})
        second_run = (1, "node", "run 2")
        until(lambda: second_run in said(cluster.plugin("logs", "follow")), "a restart", 180)
        previous = said(cluster.plugin("logs", "follow", "--previous"))
        cluster.let_finish("follow")
        followed, asked, of_rank = (said(follower.result()) for follower in followers)

    assert previous == [(1, "node", "run 1"), (1, "node", "dying")]
    assert of_rank == [*previous, second_run, (1, "node", "last")]
    others = [(0, "setup", "up"), (1, "setup", "up"), (0, "node", "run 1"), (0, "node", "last")]
    assert sorted(followed) == sorted(asked) == sorted(of_rank + others)


def test_a_pod_that_has_not_started_is_no_error(cluster):
    too_big = {"resourcesPerNode": {"requests": {"cpu": "4096"}}}
    cluster.kube.create(shell_job("waits", "true", trainer=too_big))
    until(lambda: cluster.pods("waits"), "a pod")
    done = cluster.plugin("logs", "waits")
    assert said(done) == [] and "No container has started" in done.stderr


def test_the_failure_is_the_traceback_and_not_the_launchers_footer(cluster):
    cluster.kube.create(shell_job("fails", f"echo '{TRACEBACK}\n{FOOTER}'; exit 1", nodes=1))
    cluster.finished("fails", "Failed")
    lines = said(cluster.plugin("logs", "fails", "--failed"))
    assert [text for *_, text in lines] == TRACEBACK.splitlines()
