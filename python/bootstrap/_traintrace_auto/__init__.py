"""The Python that runs in a training pod. It needs only the standard library of Python 3.8.

The operator mounts this package beside `sitecustomize.py`, and the wheel carries a copy of its own
as `traintrace._traintrace_auto`. So its imports are relative, and importing it starts nothing.

    sitecustomize, or the wheel ─▶ process ─▶ rank ─▶ a Sink: `otlp`, or the wheel's OpenTelemetry
                                      ▲         ▲
                                   sigterm   pytorch, or the wheel's helpers
"""

import os

from .process import Process
from .spans import Sink

# A wheel uses the mounted copy's, so that a process is one rank. The two may come from different
# releases: keep this package's name, and change this one if `Process` or `Rank` breaks its users.
PROCESS_V1 = Process()


def start(at_once: bool) -> None:
    """Makes this process a rank, now or at its first step, that exports without OpenTelemetry."""

    def exporter() -> Sink:
        # Most processes never become a rank, and need not pay for importing HTTP and TLS.
        from .otlp import Exporter
        from .otlp.settings import setting

        # With no endpoint a sidecar may listen on localhost, but most likely there is no collector.
        is_expected = setting(os.environ, "ENDPOINT")
        return Exporter(os.environ, PROCESS_V1.warn if is_expected else lambda topic, message: None)

    PROCESS_V1.enlist(exporter, at_once)
