"""A server span for each REST request."""

import asyncio
import re
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from kserve.protocol.rest.server import RESTServer
from opentelemetry.trace import Span, Tracer

from traintrace._patches import Patches
from traintrace._shared import process
from traintrace._spans import fail, server_span
from traintrace._traintrace_auto.spans import Failure

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Any, Send], Awaitable[None]]

# Liveness, readiness (in v1 that is a GET of the model) and Prometheus.
PROBES = re.compile(r"/|/metrics|/v1/models/[^/]+|/v2/health/.*|/v2/models/.+/ready")
METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"}


def instrument(patches: Patches, tracer: Tracer) -> None:
    def add_middlewares(add: Callable[..., None], server: Any, app: Any) -> None:
        add(server, app)
        app.add_middleware(ServerSpans, tracer=tracer)
        # Recent FastAPI traces by itself, probes included, and KServe has no switch for that.
        getattr(app, "_telemetry", {})["tracing"] = False

    patches.wrap(RESTServer, "_add_middlewares", add_middlewares)


class ServerSpans:
    """ASGI middleware."""

    def __init__(self, app: App, tracer: Tracer) -> None:
        self._app, self._tracer = app, tracer

    async def __call__(self, scope: Message, receive: Any, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, _flushing_at_shutdown(send))
        elif scope["type"] != "http" or _is_probe(scope):
            await self._app(scope, receive, send)
        else:
            await self._serve(scope, receive, send)

    async def _serve(self, scope: Message, receive: Any, send: Send) -> None:
        known = scope["method"] in METHODS
        name = scope["method"] if known else "HTTP"
        attributes = {
            "http.request.method": scope["method"] if known else "_OTHER",
            "url.scheme": scope.get("scheme", "http"),
            "url.path": scope["path"],
        }
        headers = (
            (key.decode("latin-1"), value.decode("latin-1")) for key, value in scope["headers"]
        )
        with server_span(self._tracer, name, headers, attributes) as span:

            async def watch_status(message: Message) -> None:
                if message["type"] == "http.response.start":
                    _set_status(span, message["status"])
                await send(message)

            try:
                await self._app(scope, receive, watch_status)
            except Exception:
                span.set_attribute("http.response.status_code", 500)
                raise
            finally:
                if route := getattr(scope.get("route"), "path", None):
                    span.update_name(f"{name} {route}")
                    span.set_attribute("http.route", route)


def _is_probe(scope: Message) -> bool:
    return scope["method"] == "GET" and PROBES.fullmatch(scope["path"]) is not None


def _set_status(span: Span, status: int) -> None:
    span.set_attribute("http.response.status_code", status)
    if status >= 500:
        fail(span, Failure(str(status)))


def _flushing_at_shutdown(send: Send) -> Send:
    """A worker dies of the SIGTERM that uvicorn raises again, and runs no exit handler."""

    async def flushing(message: Message) -> None:
        if message["type"] == "lifespan.shutdown.complete":
            await asyncio.to_thread(process.flush)
        await send(message)

    return flushing
