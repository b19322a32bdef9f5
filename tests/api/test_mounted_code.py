"""The ConfigMap of Python that a namespace's jobs share, and the switch for mounting it."""

import pytest

from harness.tools import ROOT
from harness.trainjobs import ended, launch
from harness.wait import until
from harness.workload import container, env, pod_spec, resource, trainjob

LABEL = "traintrace.dev/python"
SETTING = "traintrace.dev/python-auto-instrumentation"


def python_job(name="train", **fields):
    return trainjob(name, trainer={"command": ["python", "train.py"]}, **fields)


def mounted(job):
    [volume] = (v for v in pod_spec(job)["volumes"] if v["name"] == "traintrace-python")
    return volume["configMap"]["name"]


def watching(job):
    return job["spec"]["template"]["metadata"]["annotations"]["traintrace.dev/watching"]


def test_a_namespaces_jobs_share_one_config_map_that_is_written_once(kube, bed, operator):
    audit = bed.audit()
    assert watching(launch(kube, trainjob("entrypoint"))) == "Entrypoint"
    assert kube.items("ConfigMap", labels=LABEL) == []

    jobs = [launch(kube, python_job(f"train-{number}")) for number in range(3)]
    [code] = kube.items("ConfigMap", labels=LABEL)
    assert {mounted(job) for job in jobs} == {code["metadata"]["name"]} and code["immutable"]
    source = ROOT / "python/bootstrap"
    files = {".".join(f.relative_to(source).parts): f.read_text() for f in source.rglob("*.py")}
    assert code["data"] == files
    name = code["metadata"]["name"]
    writes = [w for w in audit.writes() if (w.namespace, w.name) == (kube.namespace, name)]
    assert len(writes) == 1


def test_it_is_restored_while_a_job_needs_it(kube, operator):
    name = mounted(launch(kube, python_job()))
    for _ in range(2):
        uid = kube.get("ConfigMap", name)["metadata"]["uid"]
        kube.delete("ConfigMap", name)
        kube.wait("ConfigMap", name, lambda code, uid=uid: code["metadata"]["uid"] != uid)


def test_another_versions_stays_until_the_jobs_from_before_are_over(
    kube, kubelet, new_namespace, operator
):
    launch(kube, python_job())
    operator.stop()
    idle, ours = new_namespace(), {"labels": {LABEL: "0.0.1"}}
    for namespace in (kube, idle):
        namespace.create(resource("ConfigMap", "traintrace-python-old", ours))
    idle.create(resource("ConfigMap", "theirs", ours))
    operator.start()
    idle.wait_gone("ConfigMap", "traintrace-python-old")
    assert kube.find("ConfigMap", "traintrace-python-old")

    kubelet.complete("train", 1)
    ended(kube, "Complete")
    operator.restart()  # It looks at once, and else once a minute.
    kube.wait_gone("ConfigMap", "traintrace-python-old")
    assert idle.find("ConfigMap", "theirs")


def test_a_job_launches_though_the_config_map_is_refused(kube, operator):
    """There is room for the job's snapshot alone. No controller fills a quota's status in here."""
    limit = {"count/configmaps": "1"}
    kube.create(resource("ResourceQuota", "few", spec={"hard": limit}))
    status = {"hard": limit, "used": {"count/configmaps": "0"}}
    kube.patch("ResourceQuota", "few", {"status": status}, "status")
    job = launch(kube, python_job())
    assert kube.find("ConfigMap", mounted(job)) is None
    until(lambda: "the ranks will not be watched" in operator.log, "the reason in the log")


@pytest.mark.parametrize(
    ("flag", "by_python", "by_entrypoint"),
    [("=false", "SwitchedOff", "SwitchedOff"), ("", "On", "On")],
)
def test_the_flag_says_yes_or_no_and_an_annotation_overrules_it(
    kube, start_operator, flag, by_python, by_entrypoint
):
    start_operator(f"--pod-python-auto-instrumentation{flag}")
    assert watching(launch(kube, python_job())) == by_python
    assert watching(launch(kube, trainjob("entrypoint"))) == by_entrypoint
    on = launch(kube, python_job("on", annotations={SETTING: "true"}))
    assert (watching(on), env(on)["TRAINTRACE_WATCH"]) == ("On", "1")
    off = launch(kube, python_job("off", annotations={SETTING: "false"}))
    assert container(off)["command"] == ["python", "train.py"]
