"""What must hold of every job, whatever happened around it."""

from collections import Counter, defaultdict

from chaos.crowd import Played
from chaos.history import changes, overlaps
from harness.kube import Kube, condition
from harness.kubelet import is_live
from harness.otlp import Collector
from harness.spans import Span, conflicts, orphans
from harness.trainjobs import delivered


def lasting_spans(kube: Kube, collector: Collector) -> dict[str, list[Span]]:
    """By job, the derived spans whose sources are still there. The others are best effort."""
    pods = {pod["metadata"]["name"] for pod in kube.within(None).items("Pod")}
    by_job = defaultdict(list)
    for span in list(collector.received):
        is_on_record = span.name.startswith("trainjob.finding")
        pod = None if is_on_record else span.attributes.get("k8s.pod.name")
        if span.derived and not span.name.startswith("pod.stuck") and pod in {None, *pods}:
            by_job[span["kubeflow.trainjob.name"]].append(span)
    return by_job


def check(kube: Kube, played: list[Played], collector: Collector, etcd_url: str) -> None:
    jobs = {job.name: delivered(job.kube, job.name) for job in played}
    history = changes(etcd_url, "jobs") + changes(etcd_url, "pods")
    assert not (overlapping := overlaps(history)), overlapping
    created_jobs = (it.name for it in history if it.resource == "jobs" and it.is_creation)
    made = Counter(name.rsplit("-", 2)[0] for name in created_jobs)
    running = [pod["metadata"]["name"] for pod in kube.within(None).items("Pod") if is_live(pod)]
    assert not running, running
    assert not (lost := orphans(collector.received)), lost

    spans = lasting_spans(kube, collector)
    for job in played:
        status, own = jobs[job.name]["status"], spans[job.name]
        assert condition(jobs[job.name], job.life.outcome), status
        kept = status["traintrace"]
        ours = [it for it in kept.get("recoveries", []) if it["decision"] != "Kubernetes"]
        decided = tuple(f"{it['trigger']} {it['decision']}" for it in ours)
        assert decided == job.life.recoveries, status
        assert kept.get("restarts", 0) == job.life.restarts, status
        assert {span.trace_id for span in own} == {status["traceId"]}
        assert not (differing := conflicts(own)), differing
        names = Counter({span.span_id: span.name for span in own}.values())
        found = [names[f"trainjob{part}"] for part in ("", ".submit", ".launch", ".queued")]
        created, launches = made[job.name], job.life.jobs
        if job.life.deadline:  # It can pass while no operator is there to launch the job.
            created, launches = max(created, 1), len(kept.get("launches", []))
        assert created == job.life.jobs + job.life.remade, f"{job.name} had {created} Jobs"
        assert found == [1, 1, launches, job.life.spells], (job.name, names, status)
        assert names["trainjob.recovery"] == len(kept.get("recoveries", [])), (job.name, names)
        if job.life.outcome == "Complete":
            assert min(names["pod node-0"], names["pod node-1"]) >= 1, job.name
            assert min(names["pod.schedule"], names["pod.run"]) >= 2, job.name
