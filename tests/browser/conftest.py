import itertools
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from harness.browser import Ui, chromium
from harness.fine_tuning import FineTuning, submit_watched
from harness.fixtures import *  # noqa: F403
from harness.reporter import Endpoint, heartbeat_flags

expect.set_options(timeout=90_000)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A script's error, or something that the page's own policy blocks, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        context.set_default_timeout(90_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def start_ui(kube, tmp_path):
    serial = itertools.count()
    with ExitStack() as stack:
        yield lambda *flags, kubeconfig=kube.kubeconfig, **env: stack.enter_context(
            Ui(kubeconfig, tmp_path / f"ui-{next(serial)}.log", *flags, **env)
        )


@pytest.fixture
def operator(start_operator):
    return start_operator(*heartbeat_flags())


@pytest.fixture
def train(kube, kubelet, operator):
    """Submits a job, whose ranks then take steps."""
    with ExitStack() as stack:

        def train(name, nodes=2, per_pod=8, data=0.05, **job):
            submit_watched(kube, name, nodes, **job)
            endpoint = Endpoint.of(operator, kube)
            ranks = FineTuning(kubelet, endpoint, name, nodes, per_pod, data=data)
            stack.enter_context(ranks).beat()
            return ranks

        yield train


@pytest.fixture
def assert_usable(page):
    """axe finds nothing and nothing scrolls sideways: light and wide, and dark on a phone."""

    def check():
        for scheme, width in (("dark", 360), ("light", 1200)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            results = Axe().run(page)
            assert results.violations_count == 0, results.generate_report()
            assert page.evaluate("document.documentElement.scrollWidth") <= width

    return check
