"""`render` takes files as people save them, and names the file and field when it refuses."""

import codecs
import json
import subprocess

import pytest
import yaml

from harness.kube import load_all
from harness.operator import clean_env, peak_mib
from harness.render import traintrace
from harness.tools import binaries
from harness.workload import env, replicated_job, resource, runtime, trainjob

JOB, RUNTIME = trainjob(nodes=2), runtime()
BOTH = yaml.safe_dump_all([RUNTIME, JOB])
LIST = {"apiVersion": "v1", "kind": "List", "items": [JOB, RUNTIME]}
ANCHORED = f"""{yaml.safe_dump(RUNTIME)}---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {{name: train}}
spec:
  runtimeRef: {{name: torch, kind: TrainingRuntime}}
  trainer:
    numNodes: 2
    resourcesPerNode:
      requests: &size {{cpu: 0.5, memory: 1Gi}}
      limits: {{<<: *size, memory: 2Gi}}
"""

SAVED = {
    "documents": BOTH.encode(),
    "job first": yaml.safe_dump_all([JOB, RUNTIME]).encode(),
    "empty documents": f"---\n# a note\n---\n{BOTH}...\n---\n---\n".encode(),
    "list": yaml.safe_dump(LIST).encode(),
    "json": json.dumps(LIST).encode(),
    "json with tabs": json.dumps(LIST, indent="\t").encode(),
    "json stream": f"{json.dumps(JOB)}\n{json.dumps(RUNTIME)}\n".encode(),
    "crlf": BOTH.replace("\n", "\r\n").encode(),
    "bom": codecs.BOM_UTF8 + BOTH.encode(),
    "utf-16 from powershell": BOTH.replace("\n", "\r\n").encode("utf-16"),
    "anchors": ANCHORED.encode(),
    "1,100 documents": yaml.safe_dump_all(
        [*(resource("ConfigMap", f"c{n}", data={"a": "b"}) for n in range(1100)), RUNTIME, JOB]
    ).encode(),
    "generated name": yaml.safe_dump_all(
        [RUNTIME, JOB | {"metadata": {"generateName": "train-"}}]
    ).encode(),
    "other kinds too": yaml.safe_dump_all([resource("Namespace", "a"), RUNTIME, JOB]).encode(),
}


def jobs_in(done):
    assert done.returncode == 0, done.stderr
    return [obj for obj in load_all(done.stdout) if obj["kind"] == "Job"]


@pytest.mark.parametrize("form", SAVED)
def test_a_file_renders_however_it_was_saved(tmp_path, form):
    (path := tmp_path / "job.yaml").write_bytes(SAVED[form])
    (job,) = jobs_in(traintrace("render", "-f", path))
    assert env(job)["PET_NNODES"] == "2"


def test_files_and_stdin_combine_and_give_the_same_bytes_each_time(tmp_path):
    (path := tmp_path / "runtime.yaml").write_text(yaml.safe_dump(RUNTIME))
    jobs = yaml.safe_dump_all([JOB, trainjob("second")]).encode()
    first, second = (traintrace("render", "-f", "-", "-f", path, stdin=jobs) for _ in range(2))
    assert [job["metadata"]["name"] for job in jobs_in(first)] == ["train-node-0", "second-node-0"]
    assert first.stdout == second.stdout


def test_what_is_rendered_can_be_applied_and_text_stays_text(bed):
    words = [
        "yes",
        "no",
        "on",
        "1e3",
        "012",
        "0x10",
        "1_000",
        "null",
        "~",
        "12:30",
        "2024-01-01",
        "a\nb",
    ]
    text = json.dumps(LIST | {"items": [RUNTIME, trainjob(trainer={"args": words})]})
    output = traintrace("render", "-f", "-", stdin=text.encode()).stdout
    flags = ("--dry-run=server", "--validate=strict")
    path = "-o=jsonpath={.spec.template.spec.containers[0].args}"
    assert json.loads(bed.kubectl("create", "-f", "-", *flags, path, stdin=output)) == words


def test_a_great_deal_of_output_is_streamed(tmp_path):
    big = replicated_job("big", None, container={"args": ["a" * 900_000]}, replicas=999)
    (path := tmp_path / "job.json").write_text(json.dumps([runtime(big, replicated_job()), JOB]))
    command = [binaries() / "traintrace", "render", "-f", path]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as rendering:
        assert len(rendering.stdout.read(5_000_000)) == 5_000_000
        assert peak_mib(rendering.pid) < 200
        rendering.stdout.close()
    assert rendering.returncode == 0


def dumped(*objects):
    return yaml.safe_dump_all(objects).encode()


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
REFUSED = {
    "not yaml": (b"kind: TrainJob\nspec: [\n", "line"),
    "not text": (bytes(range(128, 256)), "UTF-8"),
    "empty": (b"", "TrainJob"),
    "no runtime": (dumped(JOB), "torch"),
    "wrong type": (dumped(RUNTIME, trainjob(nodes="two")), "spec.trainer.numNodes"),
    "misspelt field": (dumped(RUNTIME, trainjob(trainer={"numNode": 2})), "numNode"),
    "negative nodes": (dumped(RUNTIME, trainjob(nodes=-1)), "numNodes"),
    "bad name": (dumped(RUNTIME, trainjob("Train_1")), "metadata.name"),
    "long name": (dumped(RUNTIME, trainjob("a" * 60)), "48"),
    "long generated name": (dumped(RUNTIME, JOB | {"metadata": {"generateName": "a" * 44}}), "48"),
    "misspelt kind": (dumped(RUNTIME, JOB, trainjob("b") | {"kind": "Trainjob"}), "Trainjob b"),
    "trainer replicas": (dumped(runtime(replicated_job(replicas=2)), JOB), "replicas 2"),
    "bad pod": (dumped(runtime(replicated_job(container={"args": 7})), JOB), "args"),
    "alias bomb": (BOMB.encode(), ""),
    "deep nesting": (b"[" * 100_000, ""),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_file_and_the_fault(tmp_path, case):
    content, word = REFUSED[case]
    (path := tmp_path / "job.yaml").write_bytes(content)
    done = traintrace("render", "-f", path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "job.yaml" in done.stderr and word in done.stderr and len(done.stderr) < 2000


@pytest.mark.parametrize(
    ("path", "word"), [("/no/such.yaml", "No such file"), ("/dev/zero", "MiB")]
)
def test_a_missing_or_endless_file_is_refused(path, word):
    done = traintrace("render", "-f", path)
    assert done.returncode == 1 and path in done.stderr and word in done.stderr
