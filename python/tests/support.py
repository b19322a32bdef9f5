"""Runs programs as a pod or a laptop would: in a fresh interpreter, with only the env given."""

import os
import subprocess
import textwrap
from pathlib import Path

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from harness.otlp import Collector
from harness.wait import until

PACKAGE = Path(__file__).resolve().parents[1]
BOOTSTRAP = PACKAGE / "bootstrap"
TRACE, LAUNCH = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{LAUNCH}-01"
UNSAMPLED = f"00-{TRACE}-{LAUNCH}-00"


class DetailedCollector(Collector):
    """Also keeps each span's kind and events."""

    def __init__(self):
        super().__init__()
        self._messages = {}

    def accept(self, request, headers):
        scopes = (scope for batch in request.resource_spans for scope in batch.scope_spans)
        self._messages |= {span.span_id.hex(): span for scope in scopes for span in scope.spans}
        return super().accept(request, headers)

    def is_server(self, span):
        return self._messages[span.span_id].kind == Span.SPAN_KIND_SERVER

    def events(self, span):
        def plain(pairs):
            return {pair.key: pair.value.string_value or pair.value.int_value for pair in pairs}

        return [(e.name, plain(e.attributes)) for e in self._messages[span.span_id].events]


class Program:
    def __init__(self, argv, env, directory, number):
        self._out, self._err = directory / f"{number}.out", directory / f"{number}.err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                argv,
                env=env,
                cwd=directory,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def warnings(self):
        return [line for line in self.stderr.splitlines() if "traintrace: " in line]

    def wait_for(self, text):
        def printed():
            assert text in self.stdout, self.stderr
            return True

        until(printed, f"the program to print {text!r}")

    def wait_for_warning(self):
        until(lambda: self.warnings, "a warning")

    def go_on(self):
        """Gives a line to a program that waits for one."""
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def finish(self, code=0):
        """Closes its stdin, which a program that must stay alive waits on."""
        self.process.stdin.close()
        assert self.process.wait(timeout=120) == code, self.stderr
        return self


class Machine:
    def __init__(self, python, directory, env, preamble=""):
        self.python, self.directory, self.preamble = python, directory, preamble
        self.env = {"PATH": os.environ["PATH"], "HOME": str(directory), "PYTHONUNBUFFERED": "1"}
        self.env |= {"PYTHONDONTWRITEBYTECODE": "1", **env}
        self.programs = []

    def write(self, name, source):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        return path

    def spawn(self, *argv, **env):
        """A value of None removes a variable."""
        env = {key: str(value) for key, value in (self.env | env).items() if value is not None}
        self.programs.append(Program(argv, env, self.directory, len(self.programs)))
        return self.programs[-1]

    def start(self, source, *args, **env):
        name = f"program{len(self.programs)}.py"
        script = self.write(name, self.preamble + textwrap.dedent(source))
        return self.spawn(self.python, script, *args, **env)

    def run(self, source, code=0, **env):
        return self.start(source, **env).finish(code)


def later_windows(collector: Collector, marker):
    """A rank's `rank.steps` after the first, of which a slower machine rightly has more.

    Fails if one was closed before its time, or if together they miss or repeat a step.
    """
    windows = [span for span in collector.spans("rank.steps") if span.parent_id == marker]
    windows.sort(key=lambda window: window.start)
    for number, window in enumerate(windows[:-1], 1):
        assert (window.end - windows[0].start) / 1e9 >= 10 * (2**number - 1), windows
    for run in (span for span in collector.spans("rank.run") if span.parent_id == marker):
        for key in (key for key in run.attributes if key.endswith(".count")):
            assert sum(window.attributes.get(key, 0) for window in windows) == run[key], windows
    return windows[1:]


def tree(collector: Collector, parent=LAUNCH):
    """The names of the spans under `parent`, sorted; one with children is (name, children).

    A rank's windows of steps are checked, and then listed once.
    """
    later = {span.span_id for span in later_windows(collector, parent)}
    children = (s for s in collector.spans() if s.parent_id == parent and s.span_id not in later)
    named = sorted(((span.name, tree(collector, span.span_id)) for span in children), key=str)
    return [(name, below) if below else name for name, below in named]
