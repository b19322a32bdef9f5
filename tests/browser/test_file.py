"""`explain -o html`: one file, opened from disk."""

import pytest
from playwright.sync_api import expect

from harness.browser import MARKUP
from harness.kubelet import stamp
from harness.workload import trainjob


@pytest.fixture
def show(kube, plugin, page, tmp_path):
    """Stores a record with no operator, and opens its page. Gives the requests that it made."""

    def show(record, **env):
        kube.create(trainjob())
        kube.patch("TrainJob", "train", {"status": {"traintrace": record}}, "status")
        done = plugin("explain", "train", "-ohtml", **env)
        assert done.returncode == 0, done.stderr
        (file := tmp_path / "train.html").write_text(done.stdout)
        loaded = []
        page.on("request", lambda request: loaded.append(request.url))
        page.goto(file.as_uri())
        assert loaded == [file.as_uri()]

    return show


def test_one_slow_rank_of_2048_stands_out(show, page, explained, assert_usable):
    slow = {"id": "1", "kind": "Straggler", "detail": "rank 1337 is slow", "rank": 1337}
    series = [{"time": stamp(), "step": n, "stepSeconds": 0.5, "loss": 1 / n} for n in (1, 2)]
    training = {"progress": series[-1], "series": series, "ranks": "5" * 1337 + "9" + "5" * 710}
    findings = [slow | {"since": stamp(), "node": "gpu-167", "fix": "Drain gpu-167"}]
    show({"state": "Running", "since": stamp(), "findings": findings, "training": training})

    assert explained()["ranks"] == training["ranks"]
    sections = page.locator("section").evaluate_all("all => all.map(it => it.id)")
    assert sections == ["verdict", "timeline", "curves", "ranks", "trace"]
    expect(page.locator(".fix")).to_have_text("Fix: Drain gpu-167.")
    expect(page.locator(".grid .cell")).to_have_count(2047)
    expect(page.locator(".framed span")).to_have_text("rank 1337")
    assert page.locator("#ranks").bounding_box()["height"] < 800
    expect(page.locator(".chart circle")).to_have_count(4)
    assert_usable()


def test_others_text_stays_text(show, page, plugin):
    frames = [{"file": MARKUP, "function": MARKUP, "line": 1}]
    texts = dict.fromkeys(("pod", "node", "location", "fix", "log"), MARKUP)
    finding = texts | {"id": "1", "kind": MARKUP, "rank": 0, "worldSize": 1, "since": stamp()}
    finding |= {"detail": f"raised \u202e{MARKUP}"}
    finding |= {"stacks": [{"ranks": MARKUP, "doing": MARKUP, "frames": frames}]}
    record = {
        "state": "Failed",
        "reason": "FailedJobs",
        "since": stamp(),
        "origin": {"traceparent": f"00-{'1' * 32}-{'2' * 16}-01"},
        "findings": [finding],
        "recoveries": [{"time": stamp(), "decision": "Recreate", "cause": MARKUP}],
        "warnings": [{"reason": "Odd", "message": MARKUP}],
    }
    show(record, TRAINTRACE_TRACE_URL_TEMPLATE="javascript:window.ran='{traceId}'")

    for part in (".headline", ".fix", ".events", ".named-rank", ".frames", "#lines pre"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("img, script, a")).to_have_count(0)
    assert "\u202e" not in page.content()
    refused = plugin("explain", "train", "-ohtml", "--watch")
    assert refused.returncode == 1 and "kubectl traintrace ui" in refused.stderr
