"""`kubectl traintrace ui`, left serving after the demo has ended."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from harness.process import Detached
from harness.release import Release

LINK = re.compile(r"^(http://\S+)\n", re.MULTILINE)


@dataclass(frozen=True)
class Links:
    jobs: str
    """The list. Its query holds the token, which each link needs."""
    namespace: str

    def job(self, name: str) -> str:
        return urlsplit(self.jobs)._replace(path=f"/jobs/{self.namespace}/{name}").geturl()


class Page:
    def __init__(self, release: Release, directory: Path) -> None:
        self._release, self._log = release, directory / "page.log"
        self._server = Detached(self._log.with_suffix(".pid"))

    def serve(self) -> Links:
        self.stop()
        self._log.unlink(missing_ok=True)
        self._log.touch(mode=0o600)  # The token opens the cluster's jobs to any local user.
        server = self._server.start(self._release.plugin_command("ui", "--no-open"))
        link = server.until(lambda: LINK.search(self._log.read_text()), "its link")[1]
        return Links(link, self._release.namespace)

    def stop(self) -> None:
        self._server.stop()
