"""Whether there is tracing at all, and the tracer that follows from it."""

import functools
import os
from typing import TYPE_CHECKING, cast

from traintrace import _noop
from traintrace._shared import process
from traintrace._traintrace_auto.settings import is_disabled

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer


@functools.cache
def _api_imports() -> bool:
    try:
        import opentelemetry.trace  # noqa: F401
    except ImportError:
        return False
    except Exception as error:  # the API reads OTEL_* variables as it loads
        process.warn("settings", f"running without tracing: {error}")
        return False
    return True


def is_enabled() -> bool:
    """False without `opentelemetry-api`, or with KUBEFLOW_TRACING_DISABLED=1."""
    return not is_disabled(os.environ) and _api_imports()


def get_tracer(name: str = "traintrace") -> "Tracer":
    """A tracer of the global provider or, when tracing is off, one shared no-op."""
    if not is_enabled():
        return cast("Tracer", _noop.TRACER)
    from opentelemetry import trace

    return trace.get_tracer(name)
