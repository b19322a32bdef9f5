"""The chart's alert rules and dashboard, in a real Prometheus that scrapes both replicas."""

import json
import re
import time

import pytest
import requests
import yaml

from fleet.admission import serve_webhook
from fleet.plugin import Plugin
from harness.chart import render
from harness.kubelet import seconds
from harness.process import Daemon, free_port
from harness.reporter import Endpoint, Reporter, rank
from harness.tools import tool
from harness.trainjobs import ended, reach
from harness.wait import until
from harness.workload import Caller, resource, trainjob

# Overflowing the backlog takes 10,000 spans, so its counter borrows one that rises in any outage.
BACKLOG = {
    "name": "backlog",
    "rules": [
        {
            "record": "traintrace_spans_dropped_total",
            "expr": "traintrace_export_failures_total",
            "labels": {"reason": "backlog", "borrowed": "yes"},
        }
    ],
}


class Prometheus:
    def __init__(self, directory, replicas, rules):
        # The labels that the Prometheus Operator derives from the ServiceMonitor.
        targets = [
            {"targets": [r.admin], "labels": {"namespace": "kubeflow-system", "pod": r.pod.name}}
            for r in replicas
        ]
        config = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [
                {"job_name": "traintrace", "honor_labels": True, "static_configs": targets}
            ],
        }
        (directory / "rules.yaml").write_text(
            yaml.safe_dump({"groups": [*rules["groups"], BACKLOG]})
        )
        (directory / "prometheus.yaml").write_text(yaml.safe_dump(config))
        self.address = f"127.0.0.1:{free_port()}"
        flags = [
            f"--config.file={directory / 'prometheus.yaml'}",
            f"--storage.tsdb.path={directory / 'tsdb'}",
            f"--web.listen-address={self.address}",
            "--enable-feature=exemplar-storage",
        ]
        self.daemon = Daemon([tool("prometheus"), *flags], directory / "prometheus.log")

    def ask(self, query=None, endpoint="query"):
        try:
            reply = requests.get(f"http://{self.address}/api/v1/{endpoint}", {"query": query})
        except requests.ConnectionError as error:
            raise AssertionError("not listening yet") from error
        assert reply.ok, reply.text
        return reply.json()["data"]

    def values(self, query):
        samples = self.ask(query)["result"]
        return [float(sample["value"][1]) for sample in samples if sample["value"][1] != "NaN"]

    def wait(self, query, expected):
        """A scrape that times out leaves a replica with no series until the next."""
        until(lambda: self.values(query) == expected, f"{query} to be {expected}")

    def alerts(self):
        """Those whose condition holds, whether or not it has for long enough to fire."""
        return {sample["metric"]["alertname"] for sample in self.ask("ALERTS")["result"]}

    def summaries(self, alert):
        """Of that alert, each with its state."""
        alerts = self.ask(endpoint="alerts")["alerts"]
        ours = (it for it in alerts if it["labels"]["alertname"] == alert)
        return [(it["state"], it["annotations"]["summary"]) for it in ours]


def gpu_job(name, gpus, queue=None):
    trainer = {"resourcesPerNode": {"limits": {"nvidia.com/gpu": gpus}}}
    labels = {"kueue.x-k8s.io/queue-name": queue} if queue else {}
    return trainjob(name, trainer=trainer, labels=labels)


def placed(pod):
    conditions = {it["type"]: it for it in pod["status"]["conditions"]}
    return seconds(conditions["PodScheduled"]["lastTransitionTime"])


@pytest.fixture(scope="module")
def shipped():
    objects = render("crds.enabled=false", "monitoring.rules=true", "monitoring.dashboard=true")
    (rules,) = (o["spec"] for o in objects if o["kind"] == "PrometheusRule")
    (dashboard,) = (o["data"] for o in objects if o["metadata"]["name"] == "traintrace-dashboard")
    return rules, json.loads(dashboard["traintrace.json"])


def test_each_alert_answers_its_fault_and_each_panel_has_data(
    shipped, install, kube, kubelet, collector, stack, tmp_path
):
    rules, dashboard = shipped
    exporter, on = {"endpoint": collector.endpoint}, {"enabled": True}
    release = install(exporter=exporter, webhook=on, heartbeats=on)
    leader = serve_webhook(release, kube)
    until(lambda: leader.leads, "a leader")
    standby = release.replica("--watch-timeout=2")
    prometheus = Prometheus(tmp_path, [leader, standby], rules)
    stack.callback(prometheus.daemon.kill)
    prometheus.wait("sum(traintrace_ready)", [2])

    caller = Caller()
    kube.create(trainjob("healthy", caller=caller))
    kubelet.complete("healthy", 1)
    collector.wait("trainjob", job="healthy")
    finished = 'sum(increase(traintrace_jobs_finished_total{outcome="Complete"}[1h]))'
    until(lambda: any(prometheus.values(finished)), "the first job to count")
    until(lambda: not prometheus.alerts(), "no alert")
    for histogram in ("reconcile_duration", "job_phase_duration"):
        exemplars = prometheus.ask(f"traintrace_{histogram}_seconds_bucket", "query_exemplars")
        assert caller.trace_id in json.dumps(exemplars)

    prometheus.wait('traintrace_spans_dropped_total{reason="backlog",borrowed=""}', [0, 0])
    seen = set()

    def expect(alert):
        until(lambda: alert in prometheus.alerts(), alert)
        seen.add(alert)

    kube.create(resource("ConfigMap", "taken-runtime-snapshot"))
    kube.create(trainjob("taken"))
    expect("TraintraceReconcileErrors")
    collector.reject = lambda span: span.name == "trainjob.launch"
    kube.create(trainjob("rejected"))
    expect("TraintraceSpansRejected")
    collector.refuse = 503
    kube.create(trainjob("stuck"))
    expect("TraintraceExportFailing")
    expect("TraintraceSpansDropped")
    kubelet.waiting(kubelet.pods("stuck", 1)[0], "ErrImagePull", "not found")
    expect("TraintraceJobsStuck")
    expect("TraintraceJobNeedsAttention")
    named = f"TrainJob {kube.namespace}/stuck needs attention: ErrImagePull."
    until(lambda: ("pending", named) in prometheus.summaries("TraintraceJobNeedsAttention"), named)

    kube.create(gpu_job("hungry", 8))
    (pod,) = kubelet.run("hungry", 1)
    reporter, began = Reporter(kube, pod, Endpoint.of(leader, kube)), time.time()

    def waits_for_data():
        age = time.time() - began + 1
        pace = {"steps": 200, "seconds": 0.1, "data": 0.08}
        fields = {
            "ageSeconds": age,
            "firstStepAgeSeconds": 0.1,
            "step": int(age * 10),
            "pace": pace,
        }
        reporter.report(rank(**fields, seconds={"data": 0.8 * age, "compute": 0.2 * age}))
        return "TraintraceJobSlow" in prometheus.alerts()

    until(waits_for_data, "the slow loader's alert", timeout=120)
    seen.add("TraintraceJobSlow")
    kubelet.finish(pod, 137, "OOMKilled")
    expect("TraintraceJobFailed")
    named = f"TrainJob {kube.namespace}/hungry ended badly: OOMKilled."
    until(lambda: prometheus.summaries("TraintraceJobFailed") == [("firing", named)], named)
    for counter, label in ("findings", "kind"), ("lost_gpu_seconds", "cause"):
        query = (
            f'traintrace_{counter}_total{{namespace="{kube.namespace}",{label}="OOMKilled"}} > 0'
        )
        until(lambda query=query: prometheus.values(query), query)
    prometheus.wait('traintrace_findings_total{kind="OOMKilled"}', [1])

    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            query = target["expr"].replace("$namespace", "kubeflow-system")
            query = re.sub(r"\$__(rate_interval|range)", "5m", query).replace("$team", ".*")
            until(lambda query=query: prometheus.values(query), query, timeout=15)
    prometheus.wait("sum(max by (state) (traintrace_jobs))", [5])
    named = re.findall(r"^traintrace_(\w+).*(?:healthy|taken|team-)", leader.metrics, re.MULTILINE)
    bounded = {
        "gpu_seconds_total",
        "lost_gpu_seconds_total",
        "findings_total",
        "job_needs_attention",
    }
    assert set(named) == bounded

    assert "TraintraceJobsNotNamed" not in prometheus.alerts()
    for number in range(25):
        kube.create(trainjob(f"blocked-{number}", "no-such-runtime"))
    expect("TraintraceJobsNotNamed")

    kube.delete("RoleBinding", "traintrace-jobs")
    expect("TraintraceNotReady")
    leader.kill()
    standby.kill()
    expect("TraintraceNoLeader")
    assert seen == {rule["alert"] for group in rules["groups"] for rule in group["rules"]}


def test_gpu_seconds_add_up_across_a_failover_and_agree_with_the_report(
    shipped, install, kube, kubelet, stack, tmp_path
):
    release = install()
    leader = release.replica()
    until(lambda: leader.leads, "a leader")
    standby = release.replica()
    prometheus = Prometheus(tmp_path, [leader, standby], shipped[0])
    stack.callback(prometheus.daemon.kill)
    prometheus.wait("sum(traintrace_ready)", [2])

    gpus, pods = {"long": 8, "short": 4, "deleted": 2}, {}
    for name in gpus:
        kube.create(gpu_job(name, gpus[name], queue=name))
        (pods[name],) = kubelet.run(name, 1)
        reach(kube, "Running", name)

    def counted(queue):
        series = f'traintrace_gpu_seconds_total{{namespace="{kube.namespace}",queue="{queue}"}}'
        return round(sum(prometheus.values(f"max_over_time({series}[1h])")), 3)

    def held(name, moment):
        return gpus[name] * (int(moment) - placed(pods[name]))

    def last_renewal():
        """Changing the Lease makes a renewal that is still on its way fail."""
        touch = {"metadata": {"annotations": {"touched": str(time.time())}}}
        return seconds(release.home.patch("Lease", "traintrace", touch)["spec"]["renewTime"])

    def freeze_once_scraped(replica):
        """What a leader counts after its last scrape dies with it, as with any counter."""
        renewed = seconds(release.home.get("Lease", "traintrace")["spec"]["renewTime"])
        until(lambda: counted("long") >= held("long", renewed), "a scrape")
        replica.freeze()
        if last_renewal() != renewed:
            replica.thaw()
            return None
        return renewed

    until(lambda: counted("deleted") >= 2 * 5, "five seconds to be counted")
    running = f'traintrace_jobs{{state="Running",pod="{leader.pod.name}"}}'
    prometheus.wait(running, [3])
    before = time.time()
    kube.delete("TrainJob", "deleted")
    prometheus.wait(running, [2])
    of_deleted = counted("deleted")
    assert held("deleted", before) <= of_deleted <= held("deleted", time.time())

    writes = leader.pod.writes()
    until(lambda: counted("long") >= held("long", before + 2), "the count to go on")
    assert leader.pod.writes() == writes
    until(lambda: freeze_once_scraped(leader), "the leader's count to be scraped")
    leader.kill()

    # It ends while nobody leads.
    finished = time.time()
    kubelet.finish(pods["short"], at=finished)
    ended(kube, "Complete", "short")
    until(lambda: counted("short") >= held("short", finished), "the new leader to count the gap")
    renewed = until(lambda: freeze_once_scraped(standby), "the new leader's count to be scraped")

    expected = {"long": held("long", renewed), "short": held("short", finished)}
    assert {name: counted(name) for name in gpus} == expected | {"deleted": of_deleted}
    # A series reads 0 once, in a scrape that Prometheus may have given up on.
    assert 0 in prometheus.values("min_over_time(traintrace_gpu_seconds_total[1h])")

    report = json.loads(Plugin(release, kube)("report", "-ojson").stdout)
    reported = {group["queue"]: group["gpuHours"] * 3600 for group in report["groups"]}
    expected["long"] = gpus["long"] * (seconds(report["until"]) - placed(pods["long"]))
    assert reported == pytest.approx(expected, rel=0.02)
