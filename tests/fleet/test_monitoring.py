"""The chart's alert rules and dashboard, in a real Prometheus that scrapes both replicas."""

import json
import re

import pytest
import requests
import yaml

from fleet.admission import serve_webhook
from harness.chart import render
from harness.process import Daemon, free_port
from harness.tools import tool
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
            "scrape_configs": [{"job_name": "traintrace", "static_configs": targets}],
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

    def ask(self, query, endpoint="query"):
        try:
            reply = requests.get(f"http://{self.address}/api/v1/{endpoint}", {"query": query})
        except requests.ConnectionError as error:
            raise AssertionError("not listening yet") from error
        assert reply.ok, reply.text
        return reply.json()["data"]

    def values(self, query):
        samples = self.ask(query)["result"]
        return [float(sample["value"][1]) for sample in samples if sample["value"][1] != "NaN"]

    def alerts(self):
        """Those whose condition holds, whether or not it has for long enough to fire."""
        return {sample["metric"]["alertname"] for sample in self.ask("ALERTS")["result"]}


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
    release = install(exporter={"endpoint": collector.endpoint}, webhook={"enabled": True})
    leader = serve_webhook(release, kube)
    until(lambda: leader.leads, "a leader")
    standby = release.replica("--watch-timeout=2")
    prometheus = Prometheus(tmp_path, [leader, standby], rules)
    stack.callback(prometheus.daemon.kill)
    until(lambda: prometheus.values("sum(traintrace_ready)") == [2], "both replicas' metrics")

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

    assert prometheus.values('traintrace_spans_dropped_total{reason="backlog",borrowed=""}') == [
        0,
        0,
    ]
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

    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$namespace", "kubeflow-system")
            query = query.replace("$__rate_interval", "5m")
            until(lambda query=query: prometheus.values(query), query, timeout=15)
    until(
        lambda: prometheus.values("sum(max by (state) (traintrace_jobs))") == [4], "the job count"
    )
    assert not re.search("healthy|taken|team-", leader.metrics), "a label is unbounded"

    kube.delete("RoleBinding", "traintrace-jobs")
    expect("TraintraceNotReady")
    leader.kill()
    standby.kill()
    expect("TraintraceNoLeader")
    assert seen == {rule["alert"] for group in rules["groups"] for rule in group["rules"]}
