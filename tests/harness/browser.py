"""`kubectl traintrace ui`, and a headless Chromium to read it with."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from playwright.sync_api import Browser, sync_playwright

from harness.operator import clean_env
from harness.process import Daemon
from harness.tools import binaries, debian_packages, require

MARKUP = '</title></pre></svg><img src="x" onerror="window.ran = 1"><script>window.ran = 1</script>'
"""Text that would show if a page took it for HTML."""
# It reaches nothing but loopback, whatever a page or Chromium itself asks for.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    debian_packages({"chromium": "chromium"})
    program = require("chromium", "install Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=FLAGS) as browser,
    ):
        yield browser


class Ui:
    def __init__(
        self, kubeconfig: Path, log: Path, *flags: str, release: bool = False, **env: str
    ) -> None:
        plugin = binaries(release) / "kubectl-traintrace"
        argv = [str(plugin), "ui", "--port=0", f"--kubeconfig={kubeconfig}", *flags]
        self.daemon = Daemon(argv, log, env=clean_env(env))

    def __enter__(self) -> Self:
        def printed() -> re.Match[str] | None:
            return re.match(r"(http://[^/]+)/\?token=(.+)\n", self.daemon.log.read_text())

        self.origin, self.token = self.daemon.until(printed, "its link").groups()
        return self

    def __exit__(self, *_: object) -> None:
        self.daemon.kill()

    def link(self, path: str = "/") -> str:
        return f"{self.origin}{path}{'&' if '?' in path else '?'}token={self.token}"
