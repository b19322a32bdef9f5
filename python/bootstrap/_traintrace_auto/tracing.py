"""Joins an unedited program to its job's trace, with an exporter that needs no OpenTelemetry."""

import os
import sys

from . import first, identity, programs, settings
from .process import PROCESS
from .spans import Sink


def enter() -> None:
    """Makes this process a rank, now or at its first step."""
    if not settings.wanted(os.environ):
        return
    program = programs.name()
    if program in programs.TOOLS:
        identity.claim(os.environ)
        return
    # The rest, such as a launcher or an exec probe's `python -c`, join only if they take a step.
    is_script = program.endswith(".py") or sys.argv[0] == "-m"
    trains = is_script or identity.is_launched(os.environ) or first.is_the_command()
    PROCESS.enlist(_exporter, at_once=trains and program not in programs.LAUNCHERS)


def _exporter() -> Sink:
    # Most processes never become a rank, and need not pay for importing HTTP and TLS.
    from .otlp import Exporter
    from .otlp.settings import setting

    # With no endpoint a sidecar may listen on localhost, but most likely there is no collector.
    is_expected = setting(os.environ, "ENDPOINT")
    return Exporter(os.environ, PROCESS.warn if is_expected else lambda topic, message: None)
