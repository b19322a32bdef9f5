"""What the environment says about whether to trace, and how long an exit may take."""

from __future__ import annotations

import re
from typing import Mapping

EXIT_TIMEOUT_SECONDS = 2.0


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


def exit_timeout(environ: Mapping[str, str]) -> float:
    """How many seconds an ending process gives the collector to take its last spans."""
    milliseconds = environ.get("TRAINTRACE_EXIT_TIMEOUT", "").strip()
    if not milliseconds:
        return EXIT_TIMEOUT_SECONDS
    if not re.fullmatch(r"[0-9]{1,7}", milliseconds):
        raise ValueError("TRAINTRACE_EXIT_TIMEOUT must be milliseconds, from 0 to 9999999")
    return int(milliseconds) / 1000
