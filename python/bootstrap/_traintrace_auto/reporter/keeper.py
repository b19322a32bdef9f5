"""The process that stays outside the program. Its main thread only minds the child.

All else is done on other threads, so that no failure or delay of theirs reaches the program.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from time import monotonic, sleep
from typing import TYPE_CHECKING, Callable, NoReturn

from .. import log, procfs
from .child import Child
from .workspace import Workspace

if TYPE_CHECKING:
    from .reporting import Reporting

# A program that is over sooner, as a shell's `python -c` is, is not worth loading TLS for. One that
# goes on has by then compiled the modules that we share with it.
FIRST_SECONDS = 1.0
# The most that the container's exit waits for its last words.
LAST_WORDS_SECONDS = 5.0


class Keeper:
    def __init__(self, program: str, workspace: Workspace) -> None:
        self.program, self.workspace = program, workspace
        self.began, self.oom_kills = monotonic(), procfs.oom_kills()
        self.child = Child(workspace.directory)
        self._loading = threading.Lock()
        self._reporting: Reporting | None = None

    def settle(self) -> None:
        """From here on this process is ours alone, and imports none of the program's modules."""
        library = os.path.dirname(os.__file__)
        sys.path[:] = [it for it in sys.path if it == library or it.endswith("lib-dynload")]
        with contextlib.suppress(OSError), open("/proc/self/comm", "w") as name:
            name.write("traintrace")

    def reporting(self) -> Reporting:
        with self._loading:
            if self._reporting is None:
                from .reporting import Reporting

                self._reporting = Reporting(
                    self.program, self.workspace, self.began, self.oom_kills
                )
            return self._reporting

    def aside(self, work: Callable[[], object], wait: float = 0.0) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                log.KEEPER.warn("reporter", f"cannot report on this container: {error!r}")

        with contextlib.suppress(RuntimeError):  # no thread is to be had
            thread = threading.Thread(target=guarded, daemon=True)
            thread.start()
            thread.join(wait)

    def mind(self) -> NoReturn:
        """Until the child ends."""
        while self.child.status is None:
            with contextlib.suppress(Exception):
                self.child.wait(None)
        self.finish(self.child.status)

    def finish(self, status: int) -> NoReturn:
        try:
            self.aside(lambda: self.reporting().finish(status), LAST_WORDS_SECONDS)
        finally:
            self.child.exit_as(status)

    def report_when_elected(self) -> None:
        self.workspace.become_reporter(wait=True)
        sleep(FIRST_SECONDS)
        self.reporting().run()


def keep(program: str, workspace: Workspace) -> None:
    """Returns only in the process that is to run the program."""
    in_place = None
    if os.environ.get("TRAINTRACE_IN_PLACE") == "1" and os.environ.get("TRAINTRACE_HEARTBEAT_URL"):
        from .in_place import prepare

        in_place = prepare(program, workspace)
    keeper = Keeper(program, workspace)
    if in_place:
        in_place.run(keeper)
    if keeper.child.fork():
        workspace.leave_to_parent()
        return
    try:
        keeper.settle()
        keeper.aside(keeper.report_when_elected)
    finally:
        keeper.mind()
