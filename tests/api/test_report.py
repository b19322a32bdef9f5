"""`kubectl traintrace report`. Most of these write the records themselves, to have days in them."""

import csv
import json
import time

import pytest

from harness.kubelet import stamp
from harness.process import run
from harness.tools import binaries
from harness.trainjobs import ended, reach, submit
from harness.wait import until
from harness.workload import fragile_job, resource, runtime, trainjob

HOUR = 3600
DAY = 24 * HOUR


def held(hours, pods, gpus):
    millis = int(hours * HOUR * 1000)
    return {"millis": millis, "podMillis": millis * pods, "gpuMillis": millis * gpus}


def given(kube, name, hours, gpus=8, queue=None, ago=0, state="Complete", meter=None, **fields):
    """A job of two pods that ran for that long, and ended `ago` seconds ago."""
    kube.create(trainjob(name, labels={"kueue.x-k8s.io/queue-name": queue} if queue else {}))
    end = time.time() - ago
    period = {"index": 0, "attempt": 0, "from": stamp(end - hours * HOUR), "until": stamp(end)}
    meter = {"at": stamp(end), "running": held(hours, 2, gpus)} | (meter or {})
    kept = {"state": state, "since": stamp(end), "stints": [period], "meter": meter} | fields
    kube.patch("TrainJob", name, {"status": {"traintrace": kept}}, "status")


def trained(**hours):
    return {"run": {"seconds": {part: count * HOUR for part, count in hours.items()}}}


def blamed(node, kind="NodeLost", **fields):
    return {"kind": kind, "node": node, "since": stamp(), "announced": stamp()} | fields


@pytest.fixture
def report(plugin):
    def report(*args):
        done = plugin("report", "-ojson", *args)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return report


def test_it_says_whose_gpus_went_on_what_in_each_format(kube, new_namespace, plugin, report):
    other = new_namespace()
    given(kube, "good", 10, queue="research", training=trained(startup=1, data=1, compute=8))
    recovery = {"index": 0, "time": stamp(), "trigger": "NodeLost", "node": "gpu-7"}
    given(
        kube,
        "unlucky",
        10,
        queue="research",
        state="Failed",
        training=trained(compute=7, stalled=3),
        meter={"lost": [{"reason": "NodeLost", "millis": 4 * HOUR * 1000}]},
        findings=[blamed("gpu-7", since=stamp(time.time() - 60)), blamed("gpu-1", "Exception")],
        recoveries=[recovery],
    )
    slow = [blamed("gpu-7", "Straggler"), blamed("gpu-2", "NoProgress", consequence=True)]
    given(other, "unwatched", 5, meter={"scheduling": held(1, 1, 4)}, findings=slow)

    ours, theirs = kube.namespace, other.namespace
    lines = [" ".join(line.split()) for line in plugin("report", "-A").stdout.splitlines()]
    assert lines == [
        "3 jobs held 204.0 GPU hours. Goodput: 59% went into steps that were kept.",
        "",
        "NAMESPACE QUEUE JOBS FAILED GPU HOURS POD HOURS GOODPUT TOP WASTE",
        f"{ours} research 2 1 160.0 40.0 60% lost: NodeLost",
        f"{theirs} - 1 0 44.0 11.0 - scheduling",
        "(all) 3 1 204.0 51.0 59% lost: NodeLost",
        "",
        "TOP CAUSES OF WASTE GPU HOURS SHARE",
        "lost: NodeLost 32.0 16% steps that no checkpoint kept",
        "stalled 24.0 12% ranks made no progress",
        "startup 8.00 4% programs had not yet taken a step",
        "scheduling 4.00 2% pods waited for others to get a node",
        "",
        "NODES BLAMED MOST JOBS TIMES FOR",
        "gpu-7 2 2 NodeLost (1), Straggler (1)",
        "",
        "Within steps, waiting for data took 4% of all the time.",
        "Goodput leaves out 20% of the time, "
        "in programs that were not watched or reported no step.",
        "This covers only TrainJobs that still exist.",
    ]

    (group,) = report()["groups"]
    assert (group["namespace"], group["queue"], group["goodput"]) == (ours, "research", 0.6)
    assert sum(group["hours"].values()) == group["gpuHours"] == 160

    sheet = plugin("report", "-A", "-ocsv")
    rows = list(csv.DictReader(sheet.stdout.splitlines()))
    hours = [[float(row[f"{it}_hours"]) for it in ("gpu", "lost", "unknown")] for row in rows]
    assert hours == [[160, 32, 0], [44, 0, 40]]
    assert [(row["namespace"], row["most_blamed_node"]) for row in rows] == [
        (ours, "gpu-7"),
        (theirs, "gpu-7"),
    ]
    assert "only TrainJobs that still exist" in sheet.stderr


def test_since_leaves_out_what_came_before(kube, plugin, report):
    given(
        kube, "old", 10, ago=8 * DAY, findings=[blamed("gpu-1", since=stamp(time.time() - 8 * DAY))]
    )
    given(kube, "astride", 48, ago=6 * DAY)
    given(kube, "recent", 1)
    assert (report()["total"]["gpuHours"], len(report()["total"]["nodes"])) == (8 * 59, 1)
    total = report("--since=7d")["total"]
    assert (total["jobs"], total["nodes"]) == (2, [])
    assert total["gpuHours"] == pytest.approx(8 * 25, rel=0.01)
    for bad in "7", "-1d", "0s", "1y", "":
        done = plugin("report", f"--since={bad}")
        assert done.returncode == 2 and "such as 7d" in done.stderr


def test_what_a_tenant_wrote_stays_text(kube, plugin):
    node = '=HYPERLINK("x"),\x1b[2J\n;@y'
    meter = {"lost": [{"reason": "=1+1", "millis": 2**62}], "scheduling": held(-1, 1, 1)}
    findings = [blamed(node)]
    given(kube, "odd", 1, findings=findings, meter=meter, training=trained(compute=1))
    (row,) = csv.DictReader(plugin("report", "-ocsv").stdout.splitlines())
    assert row["most_blamed_node"] == '\'=HYPERLINK("x"),  @y'
    assert (row["top_waste"], float(row["gpu_hours"]), row["goodput"]) == ("Other", 8, "0")
    for output in "text", "json":
        shown = plugin("report", f"-o{output}", CLICOLOR_FORCE="1").stdout
        assert "HYPERLINK" in shown and "\x1b[2J" not in shown


def test_it_says_what_it_cannot_count(kube, plugin):
    assert plugin("report").stdout.startswith("No TrainJobs found. This covers only")
    kube.create(trainjob())
    kube.patch("TrainJob", "train", {"status": {"traintrace": {"state": "Complete"}}}, "status")
    assert "No hours are known for 1 job" in plugin("report").stdout


def test_one_list_is_all_that_it_needs(bed, kube):
    for number in range(5):
        given(kube, f"job-{number}", 1)
    rule = {"apiGroups": ["trainer.kubeflow.org"], "resources": ["trainjobs"], "verbs": ["list"]}
    role, account = {"kind": "Role", "name": "list"}, {"kind": "ServiceAccount", "name": "auditor"}
    kube.create(resource(**account))
    kube.create(resource(**role, rules=[rule]))
    kube.create(resource("RoleBinding", "list", subjects=[account], roleRef=role))
    token = bed.service_account_token(kube.namespace, "auditor")
    kubeconfig = bed.write_kubeconfig("auditor", token, namespace=kube.namespace)
    shown = run(binaries() / "kubectl-traintrace", "report", f"--kubeconfig={kubeconfig}")
    assert shown.startswith("5 jobs held 40.0 GPU hours")

    def asked():
        ours = (it for it in bed.audit_events() if it["user"]["username"].endswith(":auditor"))
        about = ((it["verb"], it.get("objectRef", {})) for it in ours)
        return [
            (verb, it["resource"]) for verb, it in about if it.get("namespace") == kube.namespace
        ]

    assert until(asked, "the audit log") == [("list", "trainjobs")]


def test_completion_knows_it():
    def offered(*words):
        return run(binaries() / "kubectl-traintrace", "__complete", *words).split()

    assert offered("rep") == ["report", ":4"]
    assert offered("report", "--si") == ["--since", ":4"]
    assert offered("report", "-A", "-o", "") == ["text", "json", "csv", ":4"]
    assert offered("explain", "--output", "h") == ["html", ":4"]
    assert offered("explain", "--trace", "") == [":0"]


def test_a_cluster_with_no_gpus_is_reported_in_pod_hours(operator, kube, kubelet, plugin, report):
    submit(kube, trainjob(nodes=2), runtime(fragile_job()))
    began = int(time.time()) - 2 * HOUR
    pods = kubelet.pods("train", 2)
    # The meter does not go back for a pod that is placed in the past after its last reading.
    operator.stop()
    pods = [kubelet.start(kubelet.schedule(pod, at=began), at=began + HOUR) for pod in pods]
    operator.start()
    reach(kube, "Running")
    assert report()["total"]["podHours"] == pytest.approx(4, rel=0.02)
    for pod in pods:
        kubelet.finish(pod)
    ended(kube, "Complete")
    kube.delete("Pod", gracePeriodSeconds=0)
    total = report()["total"]
    assert (total["unit"], total["gpuHours"]) == ("pod", 0)
    assert total["podHours"] == pytest.approx(4, rel=0.02)
    assert plugin("report").stdout.startswith("1 job held no GPUs, and 4.0")
    assert "traintrace_gpu_seconds_total{" not in operator.metrics
