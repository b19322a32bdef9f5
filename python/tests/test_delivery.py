"""What becomes of a program's spans when the collector throttles, refuses or rejects them."""

import pytest

from harness.spans import orphans
from harness.wait import until
from receiver import Receiver, Reply
from support import LAUNCH, tree
from traintrace._traintrace_auto import retries
from traintrace._traintrace_auto.otlp.answers import Answer, Outcome
from traintrace._traintrace_auto.otlp.outbox import BACKOFF_SECONDS, MAX_REQUEST_BYTES, Outbox

WAIT = "import sys; sys.stdin.read()"
PROTOCOLS = ["http/protobuf", "grpc"]


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param


@pytest.fixture(params=["unedited", "configured"])
def pod(request):
    return request.getfixturevalue(request.param)


def test_a_throttled_rank_comes_back_by_itself_and_no_sooner_than_asked(pod, protocol):
    with Receiver(protocol, Reply(429, "RESOURCE_EXHAUSTED", retry_after=6)) as receiver:
        program = pod.start(WAIT, **receiver.env)
        receiver.one("rank 3")
        program.finish()
    assert receiver.times[1] - receiver.times[0] >= 6
    assert tree(receiver) == [("rank 3", ["rank.run"])]
    assert len(program.stderr.splitlines()) == len(program.warnings) == 1


def test_exit_neither_waits_out_a_long_throttle_nor_breaks_it(pod, protocol):
    with Receiver(protocol, Reply(503, "UNAVAILABLE", retry_after=3600)) as receiver:
        program = pod.run("pass", **receiver.env)
    assert len(receiver.times) == 1
    assert len(program.stderr.splitlines()) == len(program.warnings) == 1


def test_the_last_spans_outlast_a_throttle_that_ends_within_the_exit_timeout(pod, protocol):
    with Receiver(protocol, Reply(503, "UNAVAILABLE", retry_after=1)) as receiver:
        pod.run("pass", **receiver.env)
    assert receiver.times[1] - receiver.times[0] >= 1
    assert tree(receiver) == [("rank 3", ["rank.run"])]
    assert orphans(receiver.received, caller=LAUNCH) == []


def test_a_refused_batch_is_dropped_and_later_spans_go_on(pod, protocol):
    with Receiver(protocol, Reply(400, "INVALID_ARGUMENT", "bad span")) as receiver:
        program = pod.start(WAIT, **receiver.env)
        until(lambda: receiver.times, "the marker")
        program.finish()
    assert [span.name for span in receiver.received] == ["rank.run"]
    [warning] = program.stderr.splitlines()
    assert "dropped 1 span(s)" in warning and "bad span" in warning


def test_a_partial_success_is_logged_once_and_not_retried(pod, protocol):
    with Receiver(protocol, *[Reply(rejected=1, message="too old")] * 2) as receiver:
        program = pod.start(WAIT, **receiver.env)
        receiver.one("rank 3")
        program.finish()
    assert [span.name for span in receiver.received] == ["rank 3", "rank.run"]
    assert program.stderr == "traintrace: the collector rejected 1 span(s): too old\n"


def test_a_batch_that_is_too_large_is_split_and_a_span_that_is_is_dropped(laptop, protocol):
    with Receiver(protocol, max_bytes=10_000) as receiver:
        program = laptop.run(
            """
            import traintrace
            traintrace.configure()
            for number in range(20):
                padding = {"padding": "x" * (20_000 if number == 7 else 2000)}
                traintrace.get_tracer().start_span(str(number), attributes=padding).end()
            """,
            **receiver.env,
        )
    assert [int(span.name) for span in receiver.received] == [n for n in range(20) if n != 7]
    [warning] = program.stderr.splitlines()
    assert "dropped a span that is too large" in warning


def test_a_credential_provider_of_the_sdk_is_used(laptop, collector):
    laptop.write("signer-1.dist-info/METADATA", "Name: signer\nVersion: 1\n")
    entry_points = "[opentelemetry_otlp_credential_provider]\nsigner = __main__:session"
    laptop.write("signer-1.dist-info/entry_points.txt", entry_points)
    laptop.run(
        """
        import requests, traintrace
        def session():
            signed = requests.Session()
            signed.headers["signature"] = "mine"
            return signed
        traintrace.configure()
        traintrace.get_tracer().start_span("work").end()
        """,
        OTEL_PYTHON_EXPORTER_OTLP_HTTP_CREDENTIAL_PROVIDER="signer",
    )
    assert [headers["signature"] for headers in collector.requests] == ["mine"]


@pytest.mark.parametrize(
    ("failures", "retry_after", "expected"),
    [(1, 0, 1), (3, 0, 4), (100_000, 0, 30), (1, 8, 8), (5, 8, 16), (1, float("inf"), 300)],
)
def test_pauses(failures, retry_after, expected):
    assert retries.pause(failures, *BACKOFF_SECONDS, retry_after) == expected


@pytest.mark.parametrize(("chance", "factor"), [(0, 1), (255, 1.25)])
def test_jitter_adds_up_to_a_quarter(monkeypatch, chance, factor):
    monkeypatch.setattr("os.urandom", lambda size: bytes([chance] * size))
    assert retries.jitter() == factor


@pytest.mark.parametrize(
    ("spans", "sent", "topic"),
    [
        ([b"a", b"b", b"c", b"d"], [b"abc", b"z"], "overflow"),
        ([b"a", MAX_REQUEST_BYTES + 1, b"c"], [b"a", b"c", b"z"], "too large"),
        (["cannot be encoded"], [b"z"], "refused"),
    ],
)
def test_what_the_outbox_itself_drops_is_logged_and_holds_nothing_up(spans, sent, topic):
    requests, topics = [], set()
    outbox = Outbox(
        lambda batch: b"".join(map(bytes, batch)),
        lambda body: requests.append(body) or Answer(Outcome.ACCEPTED),
        lambda topic, _: topics.add(topic),
        capacity=3,
    )
    for span in spans:
        outbox.add([span])
    outbox.send()
    outbox.add([b"z"])
    outbox.send()
    assert (requests, topics) == (sent, {topic})
