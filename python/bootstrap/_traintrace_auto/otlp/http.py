"""OTLP over HTTP/1.1."""

from __future__ import annotations

import contextlib
import http.client

from .answers import MAX_RESPONSE_BYTES, Answer
from .settings import Target


def post(target: Target, body: bytes) -> Answer:
    address = (target.host, target.port)
    connection = (
        http.client.HTTPSConnection(*address, timeout=target.timeout, context=target.tls)
        if target.tls
        else http.client.HTTPConnection(*address, timeout=target.timeout)
    )
    headers = {**target.headers, "content-type": "application/x-protobuf"}
    try:
        connection.connect()
        # A server may answer 413 and hang up before we have sent it all.
        with contextlib.suppress(OSError):
            connection.request("POST", target.path, body, headers)
        with connection.getresponse() as response:
            retry_after = response.getheader("retry-after", "")
            content = response.read(MAX_RESPONSE_BYTES + 1)
            return Answer.of_http(response.status, retry_after, content)
    except http.client.HTTPException as error:
        raise ConnectionError(
            f"the endpoint gave no HTTP answer ({type(error).__name__})"
        ) from None
    finally:
        connection.close()
