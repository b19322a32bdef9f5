"""What a newcomer types: the commands of docs/tutorial.md, cut from the page, and the example."""

import re

import pytest

from harness.process import run
from harness.tools import ROOT, binaries

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DURATION = re.compile(r"<?\b(\d[\d.]* ?[hms])+\b")


@pytest.fixture(scope="module")
def chart_values():
    return {"replicaCount": 1}


def shows(output, sample):
    """Whether the output has that line. Durations may differ, and `…` stands for any text."""
    parts = DURATION.sub("", sample).split("…")
    return re.search(".*".join(map(re.escape, parts)), DURATION.sub("", output))


def test_each_command_of_the_tutorial_prints_what_the_page_shows(cluster, tmp_path):
    shell = cluster.shell_env(tmp_path, binaries())
    blocks = BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
    assert {language for language, _ in blocks} == {"sh", "text"}

    for language, block in blocks:
        if language == "sh":
            output = run("bash", "-euc", block, env=shell, cwd=tmp_path)
        else:
            assert [line for line in block.splitlines() if not shows(output, line)] == [], output

    assert cluster.kube.items("TrainJob") == []


def test_the_first_example_trains_on_both_ranks(cluster):
    done = cluster.plugin("submit", "-f", ROOT / "examples/pytorch-ddp.yaml", "--wait")
    assert done.returncode == 0, done.stdout + done.stderr

    log = cluster.plugin("logs", "pytorch-ddp", "--rank=0").stdout
    first, *_, last = map(float, re.findall(r"epoch \d+ loss (\S+)", log))
    assert last < first / 2
    trace = cluster.trace("pytorch-ddp", lambda t: t.has("trainjob") and t.named("rank.run")[1:])
    assert [span for span in trace.spans if span.error] == []
    assert [life["traintrace.step.count"] > 100 for life in trace.named("rank.run")] == [True, True]
