"""The helpers for a training loop, and the summaries behind them."""

import random

import pytest

from harness.spans import orphans
from support import LAUNCH, tree
from traintrace._traintrace_auto.durations import MAX_SERIES, Durations, Summary
from traintrace._traintrace_auto.rank import Rank


class Recorder(list):
    def record(self, span):
        self.append(span)
        return "marker"


def test_a_summary_agrees_with_the_exact_figures():
    generator = random.Random(1)
    seconds = [generator.lognormvariate(-3, 1) for _ in range(10_000)]
    series = Durations()
    for index, each in enumerate(seconds):
        series.add(each, index)
    assert series.p95() == pytest.approx(sorted(seconds)[9499], rel=0.021)
    assert (series.slowest, series.slowest_index) == (max(seconds), seconds.index(max(seconds)))
    assert series.total == pytest.approx(sum(seconds))


def test_a_name_for_each_step_does_not_grow_a_span():
    summary = Summary()
    for number in range(1000):
        summary[f"step {number}"].add(0.0, 0)
    assert len(summary) == MAX_SERIES + 1
    assert summary.attributes()["traintrace.other.count"] == 1000 - MAX_SERIES


def test_a_million_steps_over_twelve_days_are_a_few_spans(monkeypatch):
    monkeypatch.setattr("time.perf_counter", lambda: 0.0)
    spans = Recorder()
    rank = Rank(spans, "", {})
    for second in range(1_000_000):
        rank.measure("step", second, second + 1)
    rank.end(None)
    windows = [span.attributes for span in spans if span.name == "rank.steps"]
    assert len(spans) == 19
    assert sum(window["traintrace.step.count"] for window in windows) == 1_000_000


def test_neither_start_up_nor_a_hang_is_part_of_a_window(monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 1000 * 10**9)
    spans = Recorder()
    rank = Rank(spans, "", {})
    rank.measure("step", 60, 62)
    monkeypatch.setattr("time.time_ns", lambda: 1090 * 10**9)
    monkeypatch.setattr("time.perf_counter", lambda: 90.0)
    rank.end(None)
    times = [(span.name, span.start_ns / 1e9, span.end_ns / 1e9) for span in spans[1:]]
    assert times == [("rank.steps", 1060, 1062), ("rank.run", 1000, 1090)]


def test_an_epoch_has_the_steps_within_it_and_no_others():
    rank, epoch = Rank(Recorder(), "", {}), Summary()
    for summary, steps in ((None, 2), (epoch, 3), (None, 100)):
        rank.epoch = summary
        for _ in range(steps):
            rank.measure("step", 0, 1)
    assert (epoch["step"].count, epoch["step"].slowest_index) == (3, 2)


@pytest.mark.parametrize("kind", ["configured", "both"])
def test_a_loop(request, collector, kind):
    request.getfixturevalue(kind).run(
        """
        now = -1000.0  # stays behind the real clock, which starts when the machine does
        traintrace._training.perf_counter = lambda: now
        def batches():
            global now
            for number in range(100):
                now += 9 if number == 7 else 1
                yield number
        for number in range(2):
            with traintrace.epoch(number):
                for batch in traintrace.steps(batches()):
                    with traintrace.step("forward"):
                        now += 2
                    now += 1
                    if batch == 39:
                        break
                with traintrace.checkpoint():
                    traintrace.get_tracer().start_span("upload").end()
        """
    )
    below = ["checkpoint"] * 2 + ["epoch"] * 2 + ["rank.run", "rank.steps"] + ["upload"] * 2
    assert tree(collector) == [("rank 3", below)]
    second = collector.spans("epoch")[1]
    assert second["traintrace.epoch.number"] == 1
    assert second["traintrace.step.count"] == 40
    assert second["traintrace.step.mean_seconds"] == 3
    assert second["traintrace.forward.p95_seconds"] == 2
    assert second["traintrace.data_wait.slowest_seconds"] == 9
    assert second["traintrace.data_wait.slowest_index"] == 47
    run = collector.one("rank.run")
    assert (run["traintrace.step.count"], run["traintrace.checkpoint.count"]) == (80, 2)


def test_a_rank_that_outlives_a_window_has_another(configured, collector):
    configured.run(
        """
        import time
        for seconds in traintrace.steps([10, 0]):
            time.sleep(seconds)
        """
    )
    assert len(collector.spans("rank.steps")) > 1
    assert tree(collector) == [("rank 3", ["rank.run", "rank.steps"])]


def test_an_epoch_in_progress_has_no_orphans(configured, collector):
    program = configured.start(
        """
        with traintrace.epoch(0):
            with traintrace.checkpoint():
                pass
            input()
        """,
        OTEL_BSP_SCHEDULE_DELAY=10,
    )
    collector.one("checkpoint")
    assert orphans(collector.received, caller=LAUNCH) == []
    program.finish(1)
    assert collector.one("epoch")["error.type"] == "EOFError"


def test_many_epochs_are_thinned_but_a_failure_is_kept(configured, collector):
    configured.run(
        """
        for number in range(1000):
            with traintrace.epoch(number):
                assert number < 999
        """,
        code=1,
    )
    kept = [span["traintrace.epoch.number"] for span in collector.spans("epoch")]
    assert kept == [*range(50), 63, 127, 255, 511, 999]
    assert collector.one("rank.run")["traintrace.epoch.count"] == 1000


def test_outside_a_job_the_helpers_start_a_trace(laptop, collector):
    laptop.run("import traintrace; traintrace.configure(); list(traintrace.steps('abc'))")
    assert tree(collector, "") == [("process", ["rank.run", "rank.steps"])]
