"""Programs whose ranks are counted, read as the reporter reads them, with no reporter between."""

import os
import signal
import sys
from contextlib import suppress

from harness.process import free_port
from harness.wait import until
from support import BOOTSTRAP, PACKAGE, Machine

sys.path.append(str(BOOTSTRAP))

from _traintrace_auto.ranks.frames import own_location
from _traintrace_auto.ranks.reader import Reader

PROGRAMS = PACKAGE / "tests/programs"
SITECUSTOMIZE = f"""
import os, sys
if "BOARDS" in os.environ:
    sys.path.append({str(BOOTSTRAP)!r})
    from _traintrace_auto.process import PROCESS
    from _traintrace_auto.ranks import hooks
    hooks.install(os.environ["BOARDS"], PROCESS)
"""


class Pod(Machine):
    def __init__(self, python, directory, **env):
        self.boards = directory / "boards"
        self.boards.mkdir()
        ours = {"PYTHONPATH": directory / "site", "BOARDS": self.boards, "OMP_NUM_THREADS": 1}
        ours |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "GLOO_SOCKET_IFNAME": "lo"}
        # Compiling a large library anew would take most of each test's time.
        super().__init__(python, directory, ours | {"PYTHONDONTWRITEBYTECODE": None} | env)
        self.write("site/sitecustomize.py", SITECUSTOMIZE)
        self.reader = Reader(self.boards)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for program in self.programs:
            with suppress(ProcessLookupError):
                os.killpg(program.process.pid, signal.SIGKILL)
            program.process.wait()

    def ranks(self, detail=False):
        """Reports in the order of their ranks, each with its pid and its own innermost line."""
        return [
            report | {"pid": pid, "at": own_location(report.get("stack", []))}
            for pid, report in self.reader.reports(detail).items()
        ]

    def until(self, check, detail=True):
        """The reports, once `check` has nothing against them."""

        def probe():
            ranks = self.ranks(detail)
            try:
                check(*ranks)
            except (TypeError, KeyError, IndexError) as error:  # not all are there yet
                raise AssertionError(f"{error!r}: {ranks}\n{self.programs[-1].stderr}") from None
            return ranks

        return until(probe, check.__name__, timeout=180)


def line_of(program, marker):
    """`FILE:LINE` of the line that ends in a comment."""
    lines = program.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"# {marker}"))
    return f"{program.name}:{number}"


def pending(report):
    return [group["pending"] for group in report["groups"] if "pending" in group]
