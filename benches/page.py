"""Times `kubectl traintrace ui` in Chromium: a job of 2,048 ranks, and a list of 10,000 jobs."""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from playwright.sync_api import Page

from harness.browser import Ui, chromium
from harness.fine_tuning import FineTuning, submit_watched
from harness.kube import Kube, Object
from harness.kubelet import Kubelet
from harness.operator import Operator, peak_mib
from harness.otlp import Collector
from harness.reporter import Endpoint, heartbeat_flags
from harness.testbed import Testbed, our_crds
from harness.tools import binaries, say
from harness.wait import until
from harness.workload import record, trainjob

RANKS_IN_A_POD = 8
NAMESPACES = 20
Figures = dict[str, list[float]]


def large_job(bed: Testbed, kube: Kube, ranks: int) -> Object:
    """Runs it until a slow rank is found. Gives its status, and leaves its pods."""
    nodes, operator = ranks // RANKS_IN_A_POD, binaries(release=True) / "traintrace"
    with ExitStack() as stack:
        env = stack.enter_context(Collector()).env
        running = Operator(operator, bed.operator_kubeconfig, heartbeat_flags(), env)
        stack.enter_context(running)
        submit_watched(kube, "large", nodes)
        job = FineTuning(Kubelet(kube), Endpoint.of(running, kube), "large", nodes)
        job.slow = ranks // 2
        stack.enter_context(job)
        until(lambda: record(kube.get("TrainJob", "large")).get("findings"), "a finding", 300)
    return dict(kube.get("TrainJob", "large")["status"])


def fill(bed: Testbed, status: Object, count: int) -> None:
    teams = [bed.kube.new_namespace(f"team-{number}") for number in range(NAMESPACES)]

    def add(number: int) -> None:
        kube, name = teams[number % NAMESPACES], f"job-{number}"
        kube.create(trainjob(name))
        kube.patch("TrainJob", name, {"status": status}, "status")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(count)))


@contextmanager
def timed(figures: Figures, name: str, since: float | None = None) -> Iterator[None]:
    began = since or time.monotonic()
    yield
    figures[name].append(time.monotonic() - began)


def shows(page: Page, selector: str) -> None:
    """Waits until it is in the page, and the frame that has it has been drawn."""
    page.wait_for_function("it => document.querySelector(it)", arg=selector, timeout=300_000)
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def open_job(ui: Ui, page: Page, figures: Figures) -> None:
    with timed(figures, "a job's page, with its grid (s)"):
        page.goto(ui.link("/jobs/large/large"), wait_until="commit")
        shows(page, "#trace")


def open_list(ui: Ui, page: Page, figures: Figures, began: float, count: int) -> None:
    with timed(figures, "from the command to the first rows (s)", began):
        page.goto(ui.link())
        shows(page, "#jobs tbody tr")
    with timed(figures, "a search while the rest arrive (s)"):
        page.get_by_role("searchbox").fill("large/")
        page.locator("#count", has_text="1 of ").wait_for()
    with timed(figures, "from the command to the last row (s)", began):
        page.locator("#count", has_text=f"of {count + 1} jobs").wait_for(timeout=600_000)
    with timed(figures, "a search of them all (s)"):
        page.get_by_role("searchbox").fill(f"job-{count - 1}")
        shows(page, f'#jobs a[href$="job-{count - 1}"]')
    figures["the plugin's peak memory (MiB)"].append(peak_mib(ui.daemon.process.pid))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.page", description=__doc__)
    parser.add_argument("--ranks", type=int, default=2048)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=5)
    options, figures = parser.parse_args(), defaultdict[str, list[float]](list)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bed = stack.enter_context(Testbed(folder, our_crds(), audit=False))
        say(f"Starting a job of {options.ranks} ranks")
        status = large_job(bed, bed.kube.new_namespace("large"), options.ranks)
        page = stack.enter_context(chromium()).new_page()
        for run in range(options.runs):
            with Ui(bed.kubeconfig, folder / f"job-{run}.log", release=True) as ui:
                open_job(ui, page, figures)
        say(f"Storing {options.jobs} jobs, each with that status")
        fill(bed, status, options.jobs)
        for run in range(options.runs):
            began = time.monotonic()
            with Ui(bed.kubeconfig, folder / f"list-{run}.log", release=True) as ui:
                open_list(ui, page, figures, began, options.jobs)
    for name, values in figures.items():
        print(
            f"{name:42} {statistics.median(values):7.2f}  ({min(values):.2f} to {max(values):.2f})"
        )


if __name__ == "__main__":
    main()
