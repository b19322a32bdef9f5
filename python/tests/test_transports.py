"""What each of the four transports makes of a real receiver's answers."""

import functools
import os
import time
from email.utils import formatdate

import grpc
import hpack
import pytest

from receiver import Receiver, Reply
from traintrace import _transports
from traintrace._traintrace_auto.otlp.answers import Answer, Outcome
from traintrace._traintrace_auto.otlp.grpc import call
from traintrace._traintrace_auto.otlp.hpack import decode_headers
from traintrace._traintrace_auto.otlp.http import post
from traintrace._traintrace_auto.otlp.settings import Target

HTTP, GRPC = ["post", "requests"], ["call", "grpcio"]
TRANSPORTS = {
    "post": lambda: functools.partial(post, Target.of(os.environ)),
    "call": lambda: functools.partial(call, Target.of(os.environ)),
    "requests": _transports.Http,
    "grpcio": _transports.Grpc,
}


@pytest.fixture
def receiver(kind):
    with Receiver("grpc" if kind in GRPC else "http/protobuf") as receiver:
        yield receiver


@pytest.fixture
def ask(kind, receiver, monkeypatch):
    """The transport's answer to a reply. Keywords are OTEL_EXPORTER_OTLP_* variables."""

    def ask(reply=None, body=b"", **settings):
        settings = {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in settings.items()}
        monkeypatch.setattr(os, "environ", receiver.env | settings)
        receiver.replies = [reply or Reply()]
        return TRANSPORTS[kind]()(body)

    return ask


@pytest.mark.parametrize("kind", HTTP)
def test_http_statuses(ask):
    expected = {
        Outcome.ACCEPTED: [200, 202],
        Outcome.RETRY: [429, 502, 503, 504],
        Outcome.TOO_LARGE: [413],
        Outcome.REFUSED: [307, 400, 401, 403, 404, 408, 500, 501],
    }
    for outcome, statuses in expected.items():
        assert {s: ask(Reply(s)).outcome for s in statuses} == dict.fromkeys(statuses, outcome)


@pytest.mark.parametrize("kind", GRPC)
def test_grpc_codes(ask):
    retried = "CANCELLED DEADLINE_EXCEEDED ABORTED OUT_OF_RANGE UNAVAILABLE DATA_LOSS".split()
    expected = {code.name: Outcome.REFUSED for code in grpc.StatusCode}
    expected |= dict.fromkeys(retried, Outcome.RETRY)
    expected |= {"OK": Outcome.ACCEPTED, "RESOURCE_EXHAUSTED": Outcome.TOO_LARGE}
    assert {code: ask(Reply(grpc=code)).outcome for code in expected} == expected


@pytest.mark.parametrize("kind", HTTP)
def test_retry_after(ask):
    def wait(header):
        return ask(Reply(429, retry_after=header)).retry_after

    assert [wait(h) for h in (7, 0, "soon", -3, "nan", formatdate(0, usegmt=True))] == [7, *[0] * 5]
    then = int(time.time()) + 1000
    for date in (formatdate(then, usegmt=True), time.asctime(time.gmtime(then))):
        before, seconds, after = time.time(), wait(date), time.time()
        assert then - after <= seconds <= then - before


@pytest.mark.parametrize("kind", GRPC)
@pytest.mark.parametrize(
    ("code", "delay", "outcome", "wait"),
    [
        ("UNAVAILABLE", 7.5, Outcome.RETRY, 7.5),
        ("UNAVAILABLE", -7, Outcome.RETRY, 0),
        ("RESOURCE_EXHAUSTED", 300, Outcome.RETRY, 300),
        ("RESOURCE_EXHAUSTED", 0, Outcome.RETRY, 0),
        ("INVALID_ARGUMENT", 7, Outcome.REFUSED, 0),
    ],
)
def test_retry_info(ask, code, delay, outcome, wait):
    answer = ask(Reply(grpc=code, retry_after=delay))
    assert (answer.outcome, answer.retry_after) == (outcome, wait)


@pytest.mark.parametrize("kind", TRANSPORTS)
def test_the_collectors_words_are_passed_on_as_one_short_line(ask):
    assert ask() == Answer(Outcome.ACCEPTED)
    rejected = ask(Reply(rejected=2, message="too\nold"))
    assert rejected == Answer(Outcome.ACCEPTED, "the collector rejected 2 span(s): too old")
    assert ask(Reply(message="é" * 100_000)).reason == "the collector warns: " + "é" * 300
    assert ask(Reply(400, "INVALID_ARGUMENT", "100% é\x1b")).reason.endswith(": 100% é")


@pytest.mark.parametrize("kind", TRANSPORTS)
def test_a_request_that_is_refused_before_it_is_all_sent_is_too_large(ask):
    assert ask(body=bytes(2**24)).outcome is Outcome.TOO_LARGE


@pytest.mark.parametrize("kind", [*HTTP, "call"])
def test_an_oversized_response_is_not_retried(ask):
    assert ask(Reply(message="x" * 2**22)).outcome is Outcome.REFUSED


@pytest.mark.parametrize("kind", HTTP)
def test_paths(ask, receiver):
    cases = [
        ("ENDPOINT", "", "/v1/traces"),
        ("ENDPOINT", "/", "/v1/traces"),
        ("ENDPOINT", "/otlp", "/otlp/v1/traces"),
        ("ENDPOINT", "/otlp/", "/otlp/v1/traces"),
        ("ENDPOINT", "/v1/traces", "/v1/traces/v1/traces"),
        ("ENDPOINT", "/otlp?team=a", "/otlp/v1/traces?team=a"),
        ("TRACES_ENDPOINT", "", "/"),
        ("TRACES_ENDPOINT", "/spans", "/spans"),
        ("TRACES_ENDPOINT", "/v1/traces/", "/v1/traces/"),
    ]
    for name, given, _ in cases:
        ask(**{name: receiver.endpoint + given})
    ask(TRACES_ENDPOINT=" ")
    assert receiver.paths == [*(path for _, _, path in cases), "/v1/traces"]


@pytest.mark.parametrize("kind", ["requests"])
def test_compression(ask, receiver):
    assert ask(COMPRESSION="gzip") == Answer(Outcome.ACCEPTED)
    assert receiver.requests[0]["content-encoding"] == "gzip"


@pytest.mark.parametrize("kind", ["grpcio"])
def test_a_target_in_grpcios_own_form(ask, receiver):
    target = f"ipv4:127.0.0.1:{receiver.port}"
    assert ask(ENDPOINT=target, INSECURE="true", COMPRESSION="gzip") == Answer(Outcome.ACCEPTED)


def test_headers_that_are_huffman_coded_and_refer_to_earlier_ones():
    printable = "".join(map(chr, range(32, 127)))
    blocks = [
        [(":status", "503"), ("retry-after", "7"), ("a", printable), ("b", "first")],
        [("b", "second"), ("c", "x" * 300)],
        [("b", "first")],
    ]
    encoder = hpack.Encoder()
    encoder.header_table_size = 2048
    encoded = b"".join(encoder.encode(block) for block in blocks)
    assert decode_headers(encoded) == {name: value for block in blocks for name, value in block}
