"""Stands in for a pod's reporter: posts heartbeats with a real token that is bound to the pod.

operator = start_operator(*heartbeat_flags())
submit(kube, on=runtime(fragile_job(pod=ACCOUNT)))
reporter = Reporter(kube, kubelet.run("train", 1)[0], Endpoint.of(operator, kube))
reply = reporter.report(rank(0, step=30), rank(1, idleSeconds=12), detailed=True)
"""

import base64
import http.client
import itertools
import json
import socket
import ssl
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from harness.kube import Kube, Object
from harness.operator import Operator
from harness.process import free_port
from harness.testbed import OPERATOR_NAMESPACE
from harness.wait import until
from harness.workload import resource

AUDIENCE = "traintrace.dev/heartbeats"
# A token can be bound only to a pod that names its account, and our API server fills none in.
ACCOUNT = {"serviceAccountName": "default"}
ROUTE = "/heartbeats/v1"
HEARD_FOR = 6
"""Seconds for which the operator takes a heartbeat as current."""


def heartbeat_flags(service: str | None = None) -> list[str]:
    """Makes an operator take heartbeats on a free port of loopback, and tell pods of `service`."""
    address = f"127.0.0.1:{free_port()}"
    return [
        f"--operator-namespace={OPERATOR_NAMESPACE}",
        f"--https-addr={address}",
        "--https-name=127.0.0.1",
        f"--heartbeat-url=https://{service or address}",
    ]


def bound_token(kube: Kube, audience: str, pod: Object | None = None) -> str:
    """As the kubelet would ask for it, if bound to a pod."""
    spec: Object = {"audiences": [audience]}
    if pod:
        name = pod["metadata"]["name"]
        spec["boundObjectRef"] = {"apiVersion": "v1", "kind": "Pod", "name": name}
    if not kube.find("ServiceAccount", "default"):
        kube.apply(resource("ServiceAccount", "default"))
    path = kube.path("ServiceAccount", "default", "token")
    return str(kube.call("POST", path, {"spec": spec})["status"]["token"])


def rank(number: int = 0, world_size: int = 1, **fields: Any) -> Object:
    """A healthy rank's report. `fields` are named as on the wire."""
    identity = {"rank": number, "worldSize": world_size, "run": number + 1}
    pace = {"ageSeconds": 60, "idleSeconds": 0.1, "step": 100, "slowStepSeconds": 0.5}
    return identity | {"state": "running", "phase": "training"} | pace | fields


def death(number: int = 1, world_size: int = 2, **fields: Any) -> Object:
    """How a rank ended. With no `fields`, it raised an exception."""
    raised = {"exception": "ValueError", "message": "bad label 7", "location": "train.py:42"}
    return {"rank": number, "worldSize": world_size} | (fields or raised | {"step": 30})


def last_words(*deaths: Object, traceback: str = "", **fields: Any) -> str:
    """The termination message that a reporter leaves."""
    return f"traintrace/1 {json.dumps({'deaths': deaths} | fields)}\n{traceback}"


@dataclass(frozen=True)
class Endpoint:
    """One replica's HTTPS port, and how its clients verify it."""

    host: str
    port: int
    name: str
    ca: str

    @classmethod
    def of(cls, operator: Operator, kube: Kube) -> Self:
        flags = dict(flag.split("=", 1) for flag in reversed(operator.flags) if "=" in flag)
        home = kube.within(flags.get("--operator-namespace", OPERATOR_NAMESPACE))
        ca = base64.b64decode(home.get("Secret", "traintrace-ca")["data"]["ca.crt"]).decode()
        host, port = flags["--https-addr"].split(":")
        return cls(host, int(port), flags["--https-name"], ca)

    @cached_property
    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.ca)

    def connect(self, source: str = "127.0.0.1") -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self.name, self.port)
        plain = socket.create_connection((self.host, self.port), 30, (source, 0))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sock = self.tls.wrap_socket(plain, server_hostname=self.name)
        return connection


@dataclass(frozen=True)
class Answer:
    status: int
    body: Object
    headers: http.client.HTTPMessage


class Reporter:
    """`endpoint` may be changed between reports. It connects anew for each."""

    def __init__(self, kube: Kube, pod: Object, endpoint: Endpoint, container: str = "node"):
        self.pod, self.endpoint, self.container = pod, endpoint, container
        self.token = bound_token(kube.within(pod["metadata"]["namespace"]), AUDIENCE, pod)
        self._started, self._sequence = int(time.time() * 1000), itertools.count(1)

    def heartbeat(self, *ranks: Object, **fields: Any) -> Object:
        """The next in order."""
        who = {"version": 1, "pod": self.pod["metadata"]["uid"], "container": self.container}
        order = {"started": self._started, "sequence": next(self._sequence)}
        return who | order | {"ranks": list(ranks)} | fields

    def report(self, *ranks: Object, **fields: Any) -> Object:
        """Returns the reply. It tries again while the operator is busy, or has not seen the pod."""

        def attempt() -> Answer:
            answer = self.post(self.heartbeat(*ranks, **fields))
            assert answer.status not in (403, 429, 503), answer.body
            return answer

        answer = until(attempt, "a heartbeat to be taken")
        assert answer.status == 200, answer.body
        return answer.body

    def post(
        self,
        body: Object | str,
        token: str | None = None,
        over: http.client.HTTPConnection | None = None,
        headers: dict[str, str] | None = None,
    ) -> Answer:
        """One request, whatever comes of it."""
        connection = over or self.endpoint.connect()
        text = body if isinstance(body, str) else json.dumps(body)
        bearer = {"Authorization": f"Bearer {self.token if token is None else token}"}
        try:
            connection.request("POST", ROUTE, text.encode(), bearer | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, json.load(response), response.headers)
        finally:
            if not over:
                connection.close()
