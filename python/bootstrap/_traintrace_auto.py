"""The life of a training process as spans: who it is, how fast it steps and how it ends.

This runs in images that have nothing but the standard library of Python 3.8. The `traintrace`
package ships the same file as `traintrace._process`, with OpenTelemetry as its `Sink`.

    rank 3              a marker, sent at once, so that nothing below it is ever an orphan
    ├─ rank.steps       a summary of each window of steps; every window is twice the last
    ├─ rank.sigterm     a SIGTERM that the process outlived
    └─ rank.run         the whole life, at its end: totals, and the exception or signal
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import contextlib
import functools
import math
import os
import queue
import re
import signal
import socket
import sys
import threading
import time
import traceback
import weakref
from typing import Any, Callable, Dict, Mapping, MutableMapping, NamedTuple, Protocol, Union

Attributes = Dict[str, Union[str, int, float]]

EXIT_TIMEOUT_SECONDS = 2.0
FLUSH_INTERVAL_SECONDS = 5.0
FIRST_WINDOW_SECONDS = 10.0
MARKER_NANOSECONDS = 1000  # Jaeger warns about a span of no length.
MAX_SERIES = 16

# Spans


class Failure(NamedTuple):
    type: str
    message: str = ""
    stacktrace: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        """Describes an exception without source lines, commands or credentials."""
        frames = traceback.extract_tb(error.__traceback__, limit=-40)
        stack = "".join(f'  File "{f.filename}", line {f.lineno}, in {f.name}\n' for f in frames)
        try:
            # The message of a subprocess error is its command.
            message = "" if hasattr(error, "cmd") else str(error)
        except Exception:
            message = ""
        return cls(type(error).__qualname__, redact(message, os.environ)[:2000], stack)

    def event(self) -> Attributes:
        return {f"exception.{key}": text for key, text in self._asdict().items() if text}


class Span(NamedTuple):
    name: str
    parent: str  # a traceparent, or empty
    start_ns: int
    end_ns: int
    attributes: Attributes
    failure: Failure | None = None


class Sink(Protocol):
    def record(self, span: Span) -> str:
        """Queues a finished span without blocking, and returns its traceparent."""

    def flush(self) -> None:
        """Sends what is queued. May block, and is only called on our own thread."""


def redact(text: str, environ: Mapping[str, str]) -> str:
    for name, value in environ.items():
        if len(value) >= 6 and re.search("TOKEN|SECRET|PASSW|CREDENTIAL|KEY|HEADERS", name.upper()):
            text = text.replace(value, "REDACTED")
    text = re.sub(r"://([^/\s]*|[^/\s:]*:\S{0,500})@", "://REDACTED@", text)
    return re.sub(r"(://[^\s?]{1,2000}\?)[^\s'\"]+", r"\1REDACTED", text)


# Identity

_CLAIM = "TRAINTRACE_CLAIMED_RANK"
_IDENTITY = {
    "rank": ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "JAX_PROCESS_ID", "DMLC_TASK_ID"),
    "local_rank": ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    "world_size": (
        "WORLD_SIZE",
        "OMPI_COMM_WORLD_SIZE",
        "PMI_SIZE",
        "JAX_NUM_PROCESSES",
        "DMLC_NUM_WORKER",
    ),
}
RANK = "kubeflow.trainjob.rank"


def identity(environ: Mapping[str, str]) -> Attributes:
    found: Attributes = {}
    for key, names in _IDENTITY.items():
        values = [environ[name] for name in names if environ.get(name, "").isdecimal()]
        if values:
            found[f"kubeflow.trainjob.{key}"] = int(values[0])
    return found


def _rank_key(environ: Mapping[str, str]) -> str:
    who = identity(environ)
    return f"{who.get(RANK, '')}/{who.get('kubeflow.trainjob.local_rank', '')}"


def claim(environ: MutableMapping[str, str]) -> None:
    """Tells child processes that they are helpers, unless a launcher gives them another rank."""
    environ[_CLAIM] = f"{_rank_key(environ)}@{os.getpid()}"


def is_claimed(environ: Mapping[str, str]) -> bool:
    """Whether another process has this rank. After an exec, the claim is our own."""
    key, _, pid = environ.get(_CLAIM, "").partition("@")
    return key == _rank_key(environ) and pid != str(os.getpid())


def _torch_identity() -> Attributes:
    """Workers of `torch.multiprocessing.spawn` have no RANK; only their process group knows."""
    group: Any = sys.modules.get("torch.distributed")
    if group is None or not group.is_available() or not group.is_initialized():
        return {}
    return {RANK: group.get_rank(), "kubeflow.trainjob.world_size": group.get_world_size()}


# Steps


class Durations:
    """A series in bounded memory. Buckets are 2% wide, so that is the error of the p95."""

    _BUCKETS_PER_E = 50

    def __init__(self) -> None:
        self.count = 0
        self.total = 0.0
        self.slowest = 0.0
        self.slowest_index = 0
        self.buckets: dict[int, int] = {}

    def add(self, seconds: float, index: int) -> None:
        self.count += 1
        self.total += seconds
        if seconds > self.slowest:
            self.slowest, self.slowest_index = seconds, index
        bucket = math.ceil(math.log(seconds + 1e-9) * self._BUCKETS_PER_E)
        self.buckets[bucket] = self.buckets.get(bucket, 0) + 1

    def p95(self) -> float:
        above = self.count // 20
        for bucket, count in sorted(self.buckets.copy().items(), reverse=True):
            above -= count
            if above < 0:
                return min(math.exp(bucket / self._BUCKETS_PER_E), self.slowest)
        return 0.0


class Summary(Dict[str, Durations]):
    """Every series measured over one stretch of time."""

    def __missing__(self, name: str) -> Durations:
        return self.setdefault(name if len(self) < MAX_SERIES else "other", Durations())

    def attributes(self) -> Attributes:
        return {
            f"traintrace.{name}.{key}": value
            for name, series in self.copy().items()
            if series.count
            for key, value in (
                ("count", series.count),
                ("mean_seconds", series.total / series.count),
                ("p95_seconds", series.p95()),
                ("slowest_seconds", series.slowest),
                ("slowest_index", series.slowest_index),
            )
        }


class Rank:
    """The spans of one training process. Nothing here blocks."""

    def __init__(self, sink: Sink, parent: str, who: Attributes) -> None:
        self._sink = sink
        self._who = {**who, "process.pid": os.getpid()}
        self._start_ns = self._window_start_ns = now = time.time_ns()
        self._window = Summary()
        self._window_seconds = FIRST_WINDOW_SECONDS
        self._window_due = time.perf_counter() + self._window_seconds
        self.totals = Summary()
        self.epoch: Summary | None = None
        name = f"rank {who[RANK]}" if RANK in who else "process"
        self.traceparent = sink.record(Span(name, parent, now, now + MARKER_NANOSECONDS, self._who))

    def record(
        self, name: str, start_ns: int, attributes: Attributes, failure: Failure | None = None
    ) -> None:
        """Records a child of the marker that ends now."""
        end_ns = max(time.time_ns(), start_ns + MARKER_NANOSECONDS)
        attributes = {**self._who, **attributes}
        self._sink.record(Span(name, self.traceparent, start_ns, end_ns, attributes, failure))

    def measure(self, name: str, start: float, end: float) -> None:
        """Adds one duration, given as two readings of `time.perf_counter`, to a series."""
        seconds, series = end - start, self.totals[name]
        index = series.count
        series.add(seconds, index)
        self._window[name].add(seconds, index)
        if self.epoch is not None:
            self.epoch[name].add(seconds, index)
        if end >= self._window_due:
            self._window_seconds *= 2
            self._window_due = end + self._window_seconds
            self.close_window()

    def close_window(self) -> None:
        window, self._window = self._window, Summary()
        start_ns, self._window_start_ns = self._window_start_ns, time.time_ns()
        if window:
            self.record("rank.steps", start_ns, window.attributes())

    def end(self, failure: Failure | None) -> None:
        self.close_window()
        self.record("rank.run", self._start_ns, self.totals.attributes(), failure)


class TorchSteps:
    """Times the gaps between steps of the first live optimizer, by PyTorch's public hook."""

    def __init__(self, process: Process, torch: Any) -> None:
        self._process = process
        self._optimizer: Callable[[], object] = lambda: None
        self._last = 0.0
        self._is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", None)
        if self._is_compiling:  # PyTorch 2.3 and later
            sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(self._stepped)

    def _stepped(self, optimizer: object, _args: object, _kwargs: object) -> None:
        # Reading a clock would break the graph of a compiled optimizer.
        if (self._is_compiling and self._is_compiling()) or self._process.times_its_own_steps:
            return
        now, watched, rank = time.perf_counter(), self._optimizer(), self._process.join()
        if watched is None:
            self._optimizer, self._last = weakref.ref(optimizer), now
        elif watched is optimizer and rank:
            rank.measure("step", self._last, now)
            self._last = now


class AfterImport:
    """An import hook that calls back once a module has loaded, and never loads it itself."""

    def __init__(self, name: str, callback: Callable[[Any], object]) -> None:
        self._name, self._callback = name, callback
        self._loader: Any = None
        self._searching = False

    def install(self) -> None:
        if sys.modules.get(self._name):
            self._callback(sys.modules[self._name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._searching = False
        if spec and hasattr(spec.loader, "exec_module"):
            self._loader, spec.loader = spec.loader, self  # type: ignore[assignment]
        return spec

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._name = ""
        self._callback(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


# Endings


class _Default(int):
    """A handler that `signal.getsignal` reports as SIG_DFL, since it equals it.

    So code that chains to the previous handler, restores it, or installs its own only over the
    default behaves as it does without us.
    """

    action: Callable[[], None]

    def __call__(self, _number: int, _frame: object) -> None:
        self.action()


class Sigterm:
    """Reports SIGTERM, and then lets it do what it would have done.

    Python runs handlers only between bytecodes of the main thread, which a rank that waits in a
    collective never reaches. A thread on the wakeup descriptor hears the signal regardless.
    """

    def __init__(self, report: Callable[[bool], None]) -> None:
        import ctypes

        self._report = report
        self._api = ctypes.PyDLL(None)
        self._api.PyOS_getsig.restype = ctypes.c_void_p
        self._handler = _Default(signal.SIG_DFL)
        self._handler.action = self._die_if_fatal
        self._reader, self._writer = socket.socketpair(type=socket.SOCK_DGRAM)
        self._reader.setblocking(True)
        self._reader.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._writer.setblocking(False)
        threading.Thread(target=self._listen, name="traintrace-sigterm", daemon=True).start()
        taken = signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        if taken != -1:
            signal.set_wakeup_fd(taken)
        # Unlike `signal.getsignal`, this also sees a handler that native code installed.
        if not self._api.PyOS_getsig(signal.SIGTERM):
            _signal.signal(signal.SIGTERM, self._handler)

    def release(self) -> None:
        if _signal.getsignal(signal.SIGTERM) is self._handler:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        taken = signal.set_wakeup_fd(-1)
        if taken != self._writer.fileno():
            signal.set_wakeup_fd(taken)
        self._reader.close()
        self._writer.close()

    def _listen(self) -> None:
        with contextlib.suppress(OSError, IndexError):
            while True:
                number, credentials, _, _ = self._reader.recvmsg(1, 64)
                # A child forked by native code still writes its own signals here.
                sender = int.from_bytes(credentials[0][2][:4], sys.byteorder)
                if number[0] == signal.SIGTERM and sender == os.getpid():
                    self._die_if_fatal()
                    self._report(False)

    def _die_if_fatal(self) -> None:
        # The kernel spares a container's first process the default action.
        if _signal.getsignal(signal.SIGTERM) is self._handler and os.getpid() != 1:
            try:
                self._report(True)
            finally:
                self._api.PyOS_setsig(signal.SIGTERM, None)
                os.kill(os.getpid(), signal.SIGTERM)


def exit_timeout(environ: Mapping[str, str]) -> float:
    """How many seconds an ending process gives the collector to take its last spans."""
    milliseconds = environ.get("TRAINTRACE_EXIT_TIMEOUT", "").strip()
    if not milliseconds:
        return EXIT_TIMEOUT_SECONDS
    if not re.fullmatch(r"[0-9]{1,7}", milliseconds):
        raise ValueError("TRAINTRACE_EXIT_TIMEOUT must be milliseconds, from 0 to 9999999")
    return int(milliseconds) / 1000


class Process:
    """This process's rank, if it has one, and the thread that does all that may block."""

    def __init__(self) -> None:
        self.make_sink: Callable[[], Sink] | None = None
        self.flushes: list[Callable[[], object]] = []  # what else to flush before we go
        self.on_join: list[Callable[[], object]] = []
        self.times_its_own_steps = False
        self.say: Callable[[str], object] = lambda line: os.write(2, f"{line}\n".encode())
        self._warned: set[str] = set()
        self._sigterm: Sigterm | None = None
        self._hooked = False
        self.exit_timeout = EXIT_TIMEOUT_SECONDS
        self._forking = threading.local()
        self._reset()

    def _reset(self) -> None:
        self.rank: Rank | None = None
        self._sink: Sink | None = None
        self._may_join = True
        self._terminated = False
        self._jobs: queue.SimpleQueue[Callable[[], object]] | None = None

    def warn(self, topic: str, message: str) -> None:
        """Speaks once on each topic: the log belongs to the training."""
        if topic not in self._warned:
            self._warned.add(topic)
            with contextlib.suppress(Exception):
                self.say(f"traintrace: {redact(message, os.environ)}")

    def after_import(self, name: str, instrument: Callable[[Any], object]) -> None:
        def guarded(module: Any) -> None:
            try:
                instrument(module)
            except Exception as error:
                self.warn(name, f"{name} is not traced: {error}")

        AfterImport(name, guarded).install()

    def enlist(self, make_sink: Callable[[], Sink], at_once: bool) -> None:
        """Makes this process a rank now, or at its first step. The first sink offered is kept."""
        if self.make_sink is None:
            self.make_sink = make_sink
            if "TRACEPARENT" in os.environ:
                self.after_import("torch", lambda torch: TorchSteps(self, torch))
        if at_once and not is_claimed(os.environ):
            self.join()

    def join(self) -> Rank | None:
        if self._may_join and self.make_sink:
            self._may_join = False
            try:
                self._join(self.make_sink())
            except Exception as error:
                self.warn("settings", f"running without tracing: {error}")
        return self.rank

    def _join(self, sink: Sink) -> None:
        parent = os.environ.get("TRACEPARENT", "")
        self._sink = sink
        self.rank = Rank(sink, parent, {**identity(os.environ), **_torch_identity()})
        if parent and self.rank.traceparent:
            os.environ["TRACEPARENT"] = self.rank.traceparent
            claim(os.environ)
        self.watch().put(sink.flush)
        for callback in self.on_join:
            callback()

    def watch(self) -> queue.SimpleQueue[Callable[[], object]]:
        """Sees to it that spans are flushed however the process ends. Returns the job queue."""
        if self._jobs is None:
            self._jobs = queue.SimpleQueue()
            # Started now, because Python 3.12 starts no thread once it is exiting.
            threading.Thread(
                target=self._work, args=(self._jobs,), name="traintrace", daemon=True
            ).start()
        if not self._hooked:
            self._hooked = True
            try:
                self.exit_timeout = exit_timeout(os.environ)
            except ValueError as error:
                self.warn("exit timeout", f"{error}; ignoring it")
            atexit.register(self._exit)
            for name in ("execv", "execve"):  # the rest of the family calls these
                setattr(os, name, self._after_flush(getattr(os, name)))
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(
                    before=self._hold_sigterm,
                    after_in_parent=self._admit_sigterm,
                    after_in_child=self._forked,
                )
        in_pod = sys.platform == "linux" and "TRACEPARENT" in os.environ
        if in_pod and not self._sigterm and threading.current_thread() is threading.main_thread():
            with contextlib.suppress(ImportError, OSError, AttributeError):  # no ctypes
                self._sigterm = Sigterm(self._report_sigterm)
        return self._jobs

    def flush(self, first: Callable[[], object] = lambda: None) -> None:
        """Waits briefly for a flush. It takes no lock, so a signal handler may call it."""
        if self._jobs is None:
            return
        done: queue.SimpleQueue[None] = queue.SimpleQueue()
        for job in (
            first,
            self._flush_sink,
            self._drain_sink,
            *self.flushes,
            lambda: done.put(None),
        ):
            self._jobs.put(job)
        try:
            done.get(timeout=self.exit_timeout)
        except queue.Empty:
            self.warn("export", "the collector did not take the last spans in time")

    def flush_soon(self) -> None:
        if self._jobs is not None:
            for job in self.flushes:
                self._jobs.put(job)

    def _work(self, jobs: queue.SimpleQueue[Callable[[], object]]) -> None:
        while True:
            try:
                job = jobs.get(timeout=FLUSH_INTERVAL_SECONDS)
            except queue.Empty:
                job = self._flush_sink
            try:
                job()
            except Exception as error:
                self.warn("export", f"cannot export spans: {error}")

    def _flush_sink(self) -> None:
        if self._sink:
            self._sink.flush()

    def _drain_sink(self) -> None:
        # The package's sink has no outbox of its own; its provider's is drained by `flushes`.
        if drain := getattr(self._sink, "drain", None):
            drain(self.exit_timeout)

    def _end(self, failure: Failure | None) -> None:
        rank, self.rank = self.rank, None
        # The interpreter leaves an uncaught exception here, whoever owns sys.excepthook.
        uncaught = getattr(sys, "last_value", None)
        if rank:
            rank.end(failure if uncaught is None else Failure.of(uncaught))

    def _exit(self) -> None:
        self.flush(lambda: self._end(None))

    def _after_flush(self, replace_process: Callable[..., object]) -> Callable[..., object]:
        """A wrapper script may exec before its marker is sent, which would orphan what follows."""

        @functools.wraps(replace_process)
        def flush_first(*args: object, **kwargs: object) -> object:
            self.flush()
            return replace_process(*args, **kwargs)

        return flush_first

    def _report_sigterm(self, fatal: bool) -> None:
        if fatal:
            self.flush(lambda: self._end(Failure("SIGTERM")))
            return
        rank = self.rank
        if rank and not self._terminated:
            self._terminated = True
            rank.close_window()
            rank.record("rank.sigterm", time.time_ns(), {})
        self.flush()

    def _hold_sigterm(self) -> None:
        # Python forgets a signal that reaches a child before its default action is back.
        self._forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def _admit_sigterm(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._forking.mask)

    def _forked(self) -> None:
        try:
            if self._sigterm:
                self._sigterm.release()
        finally:
            self._admit_sigterm()
        self._sigterm = None
        self._reset()
        if self.flushes:
            self.watch()
        # multiprocessing leaves by os._exit, after finalizers of its own.
        util: Any = sys.modules.get("multiprocessing.util")
        if util:
            util.register_after_fork(
                self, lambda _: util.Finalize(None, self._exit, exitpriority=0)
            )


# The package uses the mounted copy's, so that a process is one rank. The two may come from
# different releases: change the name whenever `Process` or `Rank` changes incompatibly.
PROCESS_V1 = Process()


# Whether to start


def is_disabled(environ: Mapping[str, str]) -> bool:
    return environ.get("KUBEFLOW_TRACING_DISABLED", "").lower() in ("1", "true")


def wanted(environ: Mapping[str, str]) -> bool:
    """Whether the job is sampled, and nothing has switched OTLP export off."""
    parent = re.fullmatch(
        r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-([0-9a-f]{2})",
        environ.get("TRACEPARENT", "").strip(),
    )
    return (
        parent is not None
        and int(parent[1], 16) & 1 == 1
        and "otlp" in (environ.get("OTEL_TRACES_EXPORTER") or "otlp")
        and environ.get("OTEL_TRACES_SAMPLER") != "always_off"
        and environ.get("OTEL_SDK_DISABLED", "").lower() != "true"
        and not is_disabled(environ)
    )


def start(at_once: bool) -> None:
    def exporter() -> Sink:
        sink: Sink = __import__("_traintrace_otlp").Exporter(os.environ, PROCESS_V1.warn)
        return sink

    PROCESS_V1.enlist(exporter, at_once)
