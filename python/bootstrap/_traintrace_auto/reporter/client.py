"""Posts to the operator over one kept connection. It reads no proxy setting, and no redirect."""

from __future__ import annotations

import http.client
import json
import ssl
from typing import Any, Mapping, NamedTuple
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 5.0
_MAX_REPLY_BYTES = 64 << 10


class Answer(NamedTuple):
    reply: dict[str, Any] | None  # the operator's `Reply`, if it took the heartbeat
    problem: str = ""
    retry_after: float = 0.0


class Client:
    def __init__(self, environ: Mapping[str, str]) -> None:
        url = urlsplit(environ["TRAINTRACE_HEARTBEAT_URL"])
        if url.scheme != "https" or not url.hostname:
            raise ValueError("TRAINTRACE_HEARTBEAT_URL must be an https URL")
        self._path, self._token_file = url.path or "/", environ["TRAINTRACE_HEARTBEAT_TOKEN_FILE"]
        # Only the operator's own authority is trusted, and SSLKEYLOGFILE is not obeyed.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.load_verify_locations(cadata=environ["TRAINTRACE_HEARTBEAT_CA"])
        self._connection = http.client.HTTPSConnection(
            url.hostname, url.port, timeout=TIMEOUT_SECONDS, context=tls
        )

    def post(self, body: bytes) -> Answer:
        was_open = self._connection.sock is not None
        try:
            return self._exchange(body)
        except (OSError, http.client.HTTPException, ValueError) as error:
            self._connection.close()
            # The other end may close a connection while it is idle.
            if was_open and isinstance(error, (ConnectionError, ssl.SSLError)):
                return self.post(body)
            # A ValueError about a header would quote the token.
            is_safe = isinstance(error, OSError)
            return Answer(None, str(error) if is_safe else type(error).__name__)

    def _exchange(self, body: bytes) -> Answer:
        with open(self._token_file) as file:  # the kubelet replaces it before it expires
            token = file.read().strip()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._connection.request("POST", self._path, body, headers)
        response = self._connection.getresponse()
        text = response.read(_MAX_REPLY_BYTES)
        if response.status != 200 or not response.isclosed():
            self._connection.close()  # another replica may do better
        if response.status != 200:
            wait = response.getheader("Retry-After", "")
            return Answer(None, f"HTTP {response.status}", int(wait) if wait.isdecimal() else 0)
        reply = json.loads(text)
        return Answer(reply) if isinstance(reply, dict) else Answer(None, "its reply is no object")
