"""The wrappers. Of a call's arguments they record names only: the rest holds code and tokens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from opentelemetry import propagate, trace
from opentelemetry.trace import Link, NonRecordingSpan, Span, SpanContext, SpanKind, Tracer

from traintrace._kubeflow import cluster
from traintrace._kubeflow.polling import Polls
from traintrace._names import SpanAttributes, SpanNames
from traintrace._patches import bind
from traintrace._shared import announce, process
from traintrace._spans import current_span, fail, parse
from traintrace._traintrace_auto.spans import Failure

Method = Callable[..., Any]

# Each method's span, and the attribute that its `name` argument becomes.
PLAIN_CALLS = {
    "list_runtimes": (SpanNames.TRAINER_LIST_RUNTIMES, None),
    "get_runtime": (SpanNames.TRAINER_GET_RUNTIME, SpanAttributes.TRAINJOB_RUNTIME),
    "get_runtime_packages": (SpanNames.TRAINER_GET_RUNTIME_PACKAGES, None),
    "list_jobs": (SpanNames.TRAINER_LIST_JOBS, None),
    "get_job": (SpanNames.TRAINER_GET_JOB, SpanAttributes.TRAINJOB_NAME),
    "get_job_events": (SpanNames.TRAINER_GET_JOB_EVENTS, SpanAttributes.TRAINJOB_NAME),
    "delete_job": (SpanNames.TRAINER_DELETE_JOB, SpanAttributes.TRAINJOB_NAME),
}
REMEMBERED_SUBMISSIONS = 1000

_inside: ContextVar[str | None] = ContextVar("traintrace_sdk_span", default=None)


class TracedClient:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        # From the span on a TrainJob's annotation to the `train` span above it.
        self._submitted_by: dict[int, SpanContext] = {}

    def train(self, train: Method, client: Any, /, *args: Any, **kwargs: Any) -> Any:
        with self._span(SpanNames.TRAINER_TRAIN, _namespace(client.backend)) as span:
            name = train(client, *args, **kwargs)
            span.set_attribute(SpanAttributes.TRAINJOB_NAME, name)
        if (context := span.get_span_context()).trace_flags.sampled:
            process.flush_soon()  # the operator's spans are on their way, and hang from these
            link = cluster.trace_link(client.backend, trace.format_trace_id(context.trace_id))
            announce(f"Trace of TrainJob {name}: {link}")
        return name

    def get_runtime_in_train(self, get: Method, backend: Any, /, name: str) -> Any:
        if _inside.get() != SpanNames.TRAINER_TRAIN:
            return get(backend, name)
        attributes = {**_namespace(backend), SpanAttributes.TRAINJOB_RUNTIME: name}
        with self._span(SpanNames.TRAINER_GET_RUNTIME, attributes):
            return get(backend, name)

    def create_trainjob(self, create: Method, /, *args: Any, **kwargs: Any) -> Any:
        if _inside.get() not in (SpanNames.TRAINER_TRAIN, SpanNames.TRAINER_GET_RUNTIME_PACKAGES):
            return create(*args, **kwargs)
        call = bind(create, *args, **kwargs)
        if (call.arguments["group"], call.arguments["plural"]) != cluster.TRAINJOBS:
            return create(*args, **kwargs)

        trainjob, caller = call.arguments["body"], trace.get_current_span()
        attributes = {
            SpanAttributes.NAMESPACE: call.arguments["namespace"],
            SpanAttributes.TRAINJOB_NAME: trainjob["metadata"]["name"],
            SpanAttributes.TRAINJOB_RUNTIME: trainjob["spec"]["runtimeRef"]["name"],
        }
        caller.set_attributes(attributes)
        with self._span(
            SpanNames.TRAINER_CREATE_TRAINJOB, attributes, kind=SpanKind.CLIENT
        ) as span:
            carrier: dict[str, str] = {}
            propagate.inject(carrier)
            call.arguments["body"] = cluster.annotated(trainjob, carrier)
            created = create(*call.args, **call.kwargs)
            for each in (span, caller):
                each.set_attribute(SpanAttributes.TRAINJOB_UID, created["metadata"]["uid"])
            span.add_event("trainjob_submitted", attributes)
        self._submitted_by[span.get_span_context().span_id] = caller.get_span_context()
        if len(self._submitted_by) > REMEMBERED_SUBMISSIONS:
            self._submitted_by.pop(next(iter(self._submitted_by.copy())), None)
        return created

    def wait_for_job_status(self, wait: Method, client: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = bind(wait, client, *args, **kwargs)
        given = call.arguments
        trainjob = cluster.read_trainjob(client.backend, given["name"])
        attributes = {
            **_namespace(client.backend),
            SpanAttributes.TRAINJOB_NAME: given["name"],
            SpanAttributes.POLL_TIMEOUT: given["timeout"],
            SpanAttributes.POLL_INTERVAL: given["polling_interval"],
            SpanAttributes.POLL_EXPECTED_STATUS: sorted(map(str, given["status"] or ())),
        }
        if trainjob:
            attributes[SpanAttributes.TRAINJOB_UID] = trainjob["metadata"]["uid"]
        placement = self._in_trace_of(parse(cluster.carrier_of(trainjob)))
        with self._span(SpanNames.TRAINER_POLL_STATUS, attributes, **placement) as span:
            polls = Polls(span)
            given["callbacks"] = [polls, *(given["callbacks"] or ())]
            try:
                job = wait(*call.args, **call.kwargs)
            finally:
                span.set_attributes(polls.latest())
            span.add_event("job_reached_expected_status", polls.latest())
            return job

    def plain_call(self, method: Method, client: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A callback that calls the client would add a span to every poll.
        if _inside.get() == SpanNames.TRAINER_POLL_STATUS:
            return method(client, *args, **kwargs)
        name, key = PLAIN_CALLS[method.__name__]
        attributes = _namespace(client.backend)
        if key:
            attributes[key] = bind(method, client, *args, **kwargs).arguments["name"]
        with self._span(name, attributes):
            return method(client, *args, **kwargs)

    def get_job_logs(self, get: Method, client: Any, /, *args: Any, **kwargs: Any) -> Any:
        lines = get(client, *args, **kwargs)
        if _inside.get() == SpanNames.TRAINER_POLL_STATUS:
            return lines
        name = bind(get, client, *args, **kwargs).arguments["name"]
        attributes = {**_namespace(client.backend), SpanAttributes.TRAINJOB_NAME: name}
        return self._while_reading(lines, attributes)

    def _while_reading(self, lines: Iterator[str], attributes: dict[str, Any]) -> Iterator[str]:
        # Never the current span, or the reader's own would nest under it between lines.
        span = self._tracer.start_span(SpanNames.TRAINER_GET_JOB_LOGS, attributes=attributes)
        try:
            yield from lines
        except Exception as error:
            fail(span, _failure(error))
            raise
        finally:
            span.end()

    def _in_trace_of(self, job: SpanContext) -> dict[str, Any]:
        """Options that put a span in the job's trace, linked to the caller's if that is another."""
        if not job.is_valid:
            return {}
        parent = NonRecordingSpan(self._submitted_by.get(job.span_id, job))
        caller = trace.get_current_span().get_span_context()
        elsewhere = caller.is_valid and caller.trace_id != job.trace_id
        return {
            "context": trace.set_span_in_context(parent),
            "links": [Link(caller)] if elsewhere else [],
        }

    @contextmanager
    def _span(self, name: str, attributes: dict[str, Any], **options: Any) -> Iterator[Span]:
        token = _inside.set(name)
        try:
            with current_span(
                self._tracer, name, _failure, attributes=attributes, **options
            ) as span:
                yield span
        finally:
            _inside.reset(token)


def _namespace(backend: Any) -> dict[str, Any]:
    namespace = getattr(backend, "namespace", None)  # the local backends have none
    return {SpanAttributes.NAMESPACE: namespace} if namespace else {}


def _failure(error: BaseException) -> Failure:
    """The SDK's other errors quote its arguments, and the API server's quote the TrainJob."""
    failure = Failure.of(error)
    message = failure.message if type(error) in (RuntimeError, TimeoutError) else ""
    for cause in (error, error.__cause__):
        if isinstance(status := getattr(cause, "status", None), int):
            message = f"{message} (HTTP {status})".strip()
    return failure._replace(message=message)
