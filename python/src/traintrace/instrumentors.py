"""Entry points for `opentelemetry-instrument`, or for choosing libraries one by one."""

import os
from collections.abc import Collection
from typing import Any

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor

from traintrace import _libraries, _pod
from traintrace._tracer import is_enabled
from traintrace._traintrace_auto.identity import identity

__all__ = ["KServeInstrumentor", "KubeflowInstrumentor", "TrainingInstrumentor"]


class _LibraryInstrumentor(BaseInstrumentor):
    _library: _libraries.Library

    def instrumentation_dependencies(self) -> Collection[str]:
        return [self._library.requirement]

    def _instrument(self, **kwargs: Any) -> None:
        if is_enabled():
            self._library.instrument(kwargs.get("tracer_provider"), kwargs.get("meter_provider"))

    def _uninstrument(self, **kwargs: Any) -> None:
        self._library.uninstrument()


class KubeflowInstrumentor(_LibraryInstrumentor):
    """Traces `TrainerClient`, and writes the context into the TrainJobs it creates."""

    _library = _libraries.KUBEFLOW


class KServeInstrumentor(_LibraryInstrumentor):
    """Traces a model server's requests and its models' stages."""

    _library = _libraries.KSERVE


class TrainingInstrumentor(BaseInstrumentor):
    """Adopts TRACEPARENT, and gives the process a span if a launcher gave it a rank."""

    def instrumentation_dependencies(self) -> Collection[str]:
        return []

    def _instrument(self, **kwargs: Any) -> None:
        if is_enabled():
            _pod.join(bool(identity(os.environ)), kwargs.get("tracer_provider"))

    def _uninstrument(self, **kwargs: Any) -> None:
        """A process stays in the trace that it has joined."""
