"""The Python that runs in a training pod. It needs only the standard library of Python 3.8.

It has two jobs, and `sitecustomize.py` starts each in every interpreter of the container.

Watching (`reporter.enter`) tells the operator how the ranks are, and why they died.

    in each rank                             in a process above them all
    ranks/hooks ─▶ counters ─▶ board ──┐
                                       ├──▶ reporter/ ─▶ heartbeats, and the termination message
    reporter/hooks ─▶ notes ───────────┘

Tracing (`tracing.enter`) gives each rank its spans in the job's trace.

    process ─▶ rank ─▶ worker ─▶ a Sink: otlp/, or the wheel's OpenTelemetry
       ▲         ▲
    sigterm   pytorch, or the wheel's helpers ─▶ durations

`ranks/`, `reporter/` and `otlp/` each open with a map of their own. Both jobs share:

    programs, identity, first   what this process is: a tool, a launcher, a rank, pid 1
    imports, patches            hooking a library once the program has imported it
    steps                       what a training step is, whatever the framework
    procfs, retries             what Linux says of a process; how long to back off
    text, log                   what must never be recorded; the one warning on each topic

Three rules hold throughout. We import none of the program's libraries. The training thread never
waits for us. A part that fails says so once, and leaves the program and the other parts running.

The operator mounts this package, and the wheel carries a copy as `traintrace._traintrace_auto`. So
its imports are relative, and importing it starts nothing. A module costs its memory in every
process that loads it, so each role imports only its own.
"""


def __getattr__(name: str) -> object:
    # A wheel uses the mounted copy's process, so that it is one rank. The two may be of different
    # releases: keep this package's name, and change this one if `Process` or `Rank` breaks them.
    if name == "PROCESS_V1":
        from .process import PROCESS

        return PROCESS
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
