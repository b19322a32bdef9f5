"""The OTEL_* variables of an exporter, as the specification defines them."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Mapping, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from ..spans import Attributes

if TYPE_CHECKING:
    import ssl


class SettingsError(ValueError):
    pass


def setting(environ: Mapping[str, str], name: str) -> str:
    """The variable for traces or, failing that, the one for every signal."""
    specific = environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}", "").strip()
    return specific or environ.get(f"OTEL_EXPORTER_OTLP_{name}", "").strip()


def is_grpc(environ: Mapping[str, str]) -> bool:
    protocol = setting(environ, "PROTOCOL") or "http/protobuf"
    if protocol not in ("grpc", "http/protobuf"):
        raise SettingsError("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf")
    return protocol == "grpc"


def traces_url(environ: Mapping[str, str]) -> SplitResult:
    """The endpoint for traces is used as it is. The one for every signal is a base."""
    grpc = is_grpc(environ)
    endpoint = setting(environ, "ENDPOINT") or f"http://localhost:{4317 if grpc else 4318}"
    if grpc and "://" not in endpoint:
        insecure = setting(environ, "INSECURE").lower() == "true"
        endpoint = f"{'http' if insecure else 'https'}://{endpoint}"
    url = urlsplit(endpoint)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise SettingsError("OTEL_EXPORTER_OTLP_ENDPOINT must be an http or https URL")
    path = url.path or "/"
    if not environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "").strip():
        path += "v1/traces" if path.endswith("/") else "/v1/traces"
    return url._replace(path=path)


def request_headers(environ: Mapping[str, str]) -> dict[str, str]:
    headers = {name.lower(): value for name, value in pairs(setting(environ, "HEADERS")).items()}
    if not all(re.fullmatch(r"[\w.-]+=[ -~]*", f"{k}={v}", re.ASCII) for k, v in headers.items()):
        raise SettingsError("OTEL_EXPORTER_OTLP_HEADERS holds a character that no header may")
    return {"user-agent": "traintrace-python", **headers}


class Target(NamedTuple):
    """Where and how the standard-library transports connect."""

    grpc: bool
    host: str
    port: int
    path: str
    headers: dict[str, str]
    timeout: float
    tls: ssl.SSLContext | None

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> Target:
        url, timeout = traces_url(environ), setting(environ, "TIMEOUT")
        tls = _tls(environ) if url.scheme == "https" else None
        return cls(
            grpc=is_grpc(environ),
            host=url.hostname or "",
            port=url.port or (443 if tls else 80),
            path=f"{url.path}?{url.query}" if url.query else url.path,
            headers=request_headers(environ),
            timeout=(int(timeout) if timeout.isdecimal() else 0) / 1000 or 10,
            tls=tls,
        )


def _tls(environ: Mapping[str, str]) -> ssl.SSLContext:
    import ssl

    tls = ssl.create_default_context(cafile=setting(environ, "CERTIFICATE") or None)
    tls.set_alpn_protocols(["h2" if is_grpc(environ) else "http/1.1"])
    if certificate := setting(environ, "CLIENT_CERTIFICATE"):
        # With no password given, OpenSSL would ask the terminal for one.
        tls.load_cert_chain(certificate, setting(environ, "CLIENT_KEY") or None, password="")
    return tls


def pairs(text: str) -> dict[str, str]:
    """Parses `key=value,key=value` with percent-encoding, skipping what is not a pair."""
    split = (item.partition("=") for item in text.split(","))
    return {
        unquote(k.strip()): unquote(v.strip()) for k, equals, v in split if equals and k.strip()
    }


def resource(environ: Mapping[str, str]) -> Attributes:
    attributes: Attributes = {
        "service.name": "unknown_service:python",
        "service.instance.id": os.urandom(16).hex(),
        "telemetry.sdk.name": "traintrace",
        "telemetry.sdk.language": "python",
        **pairs(environ.get("OTEL_RESOURCE_ATTRIBUTES", "")),
    }
    if environ.get("OTEL_SERVICE_NAME"):
        attributes["service.name"] = environ["OTEL_SERVICE_NAME"]
    return attributes
