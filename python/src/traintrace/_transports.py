"""Transports on `requests` and `grpcio`, with the settings of the SDK's own exporters.

Those exporters return success or failure and keep the collector's answer to themselves, so a
partial success, a request that is too large and a refusal cannot be told apart through them.
"""

import functools
import gzip
import importlib.metadata
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from traintrace._shared import process
from traintrace._traintrace_auto.otlp.answers import MAX_RESPONSE_BYTES, Answer
from traintrace._traintrace_auto.otlp.grpc import GRPC_METHOD, call
from traintrace._traintrace_auto.otlp.outbox import Transport
from traintrace._traintrace_auto.otlp.settings import (
    Target,
    is_grpc,
    request_headers,
    setting,
    traces_url,
)

COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {"gzip": gzip.compress, "deflate": zlib.compress}


def from_environment() -> Transport:
    if not is_grpc(os.environ):
        return Http()
    if "TRACEPARENT" in os.environ:
        # In a training pod, data loaders fork at every epoch. grpcio's threads do not survive a
        # fork during a call, and its fork handlers run in the training's way.
        return functools.partial(call, Target.of(os.environ))
    return Grpc()


class Http:
    def __init__(self) -> None:
        import requests

        self._session = _provided_credentials("HTTP") or requests.Session()
        self._url = traces_url(os.environ).geturl()
        self._compression = _compression()
        headers = {**request_headers(os.environ), "content-type": "application/x-protobuf"}
        if self._compression:
            headers["content-encoding"] = self._compression
        certificate, key = _setting("CLIENT_CERTIFICATE"), _setting("CLIENT_KEY")
        self._options: dict[str, Any] = {
            "headers": headers,
            "timeout": _timeout(),
            "verify": _setting("CERTIFICATE") or None,
            "cert": (certificate, key) if certificate and key else certificate or None,
            "allow_redirects": False,
            "stream": True,
        }

    def __call__(self, body: bytes) -> Answer:
        if self._compression:
            body = COMPRESSORS[self._compression](body)
        with self._session.post(self._url, data=body, **self._options) as response:
            content = b""
            for chunk in response.iter_content(2**16):
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    break
            retry_after = response.headers.get("retry-after", "")
            return Answer.of_http(response.status_code, retry_after, content)


class Grpc:
    """A channel for each call: a lasting one has its own back-off, which could fail a last try."""

    def __init__(self) -> None:
        import grpc

        # Besides a URL, grpcio takes forms of its own, such as `unix:PATH` and `dns:///NAME`.
        target = _setting("ENDPOINT") or "http://localhost:4317"
        insecure = _setting("INSECURE").lower() == "true"
        if (url := urlsplit(target)).scheme in ("http", "https"):
            target, insecure = url.netloc, url.scheme == "http"
        if insecure:
            self._connect = functools.partial(grpc.insecure_channel, target)
        else:
            paths = map(_setting, ("CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE"))
            pems = (Path(path).read_bytes() if path else None for path in paths)
            credentials = _provided_credentials("GRPC") or grpc.ssl_channel_credentials(*pems)
            self._connect = functools.partial(grpc.secure_channel, target, credentials)
        self._metadata = request_headers(os.environ)
        self._options = [("grpc.primary_user_agent", self._metadata.pop("user-agent"))]
        self._compression = grpc.Compression[_compression().title() or "NoCompression"]
        self._timeout = _timeout()

    def __call__(self, body: bytes) -> Answer:
        import grpc

        with self._connect(options=self._options, compression=self._compression) as channel:
            export = channel.unary_unary(GRPC_METHOD)
            try:
                response = export(body, self._timeout, tuple(self._metadata.items()))
            except grpc.RpcError as error:
                details = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
                return Answer.of_grpc(error.code().value[0], error.details() or "", details, b"")
        return Answer.of_grpc(0, "", b"", response)


def _setting(name: str) -> str:
    return setting(os.environ, name)


def _compression() -> str:
    name = _setting("COMPRESSION").lower()
    if name not in ("", "none", *COMPRESSORS):
        process.warn("compression", "OTEL_EXPORTER_OTLP_COMPRESSION must be gzip, deflate or none")
    return name if name in COMPRESSORS else ""


def _timeout() -> float:
    """In seconds, as Python's SDK reads it."""
    text = _setting("TIMEOUT") or "10"
    if not text.replace(".", "", 1).isdecimal():
        process.warn("timeout", "OTEL_EXPORTER_OTLP_TIMEOUT must be a number; ignoring it")
        return 10
    return float(text) or 10


def _provided_credentials(protocol: str) -> Any:
    """A session or channel credentials from one of the SDK's plug-ins, such as Google Cloud's."""
    prefix, group = (
        f"OTEL_PYTHON_EXPORTER_OTLP_{protocol}",
        "opentelemetry_otlp_credential_provider",
    )
    name = os.environ.get(f"{prefix}_TRACES_CREDENTIAL_PROVIDER")
    if not (name := name or os.environ.get(f"{prefix}_CREDENTIAL_PROVIDER")):
        return None
    for provider in importlib.metadata.entry_points(group=group, name=name):
        return provider.load()()
    raise ValueError(f"the credential provider {name!r} is not installed")
