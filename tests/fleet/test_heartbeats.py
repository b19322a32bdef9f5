"""Who may send heartbeats, what they cost, and how they find the leader."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from resource import RLIMIT_NOFILE, prlimit

import pytest

from fleet.admission import admit, serve_webhook
from fleet.serving import pod as serving_pod
from harness.kubelet import Kubelet
from harness.pki import Authority
from harness.reporter import ACCOUNT, AUDIENCE, Endpoint, Reporter, bound_token, rank
from harness.trainjobs import reach
from harness.wait import until
from harness.workload import IMAGE, JOBSET, env, resource, trainjob

ADDRESS = "traintrace.dev/leader-address"


def reporters(kube, replica, count=1, name="train"):
    kube.create(trainjob(name, nodes=count))
    pods = Kubelet(kube).run(name, count)
    reach(kube, "Running", name)
    return [Reporter(kube, pod, Endpoint.of(replica, kube)) for pod in pods]


def counted(replica, outcome):
    return replica.metric("traintrace_heartbeats_total", outcome=outcome)


def reviews(replica):
    return replica.pod.writes().count("create tokenreviews")


def forged(token, number=0):
    return f"{token[:-12]}{number:08}AAAA"


@pytest.fixture
def leader(install):
    return install().replica()


def test_a_token_is_reviewed_once_and_the_reply_says_what_to_send_next(leader, kube):
    (reporter,) = reporters(kube, leader)
    connection = reporter.endpoint.connect()
    for _ in range(8):
        answer = reporter.post(reporter.heartbeat(rank()), over=connection)
        assert (answer.status, answer.body) == (200, {"intervalSeconds": 2})
        assert answer.headers["Connection"] is None
    assert reporter.report(rank(idleSeconds=600)) == {"intervalSeconds": 2, "detail": True}

    kube.patch("TrainJob", "train", {"metadata": {"annotations": {"traintrace.dev/stacks": "now"}}})
    until(lambda: reporter.report(rank()).get("request") == "now", "the request for stacks")
    assert reviews(leader) == 1
    assert reporter.token not in leader.log


def test_only_a_live_pod_of_a_trainjob_reports_and_only_for_itself(leader, kube, kubelet):
    reporter, sibling = reporters(kube, leader, 2)
    labels = {k: v for k, v in reporter.pod["metadata"]["labels"].items() if k.startswith(JOBSET)}
    spec = {"containers": [{"name": "node", "image": IMAGE}]} | ACCOUNT
    lookalike = kube.create(resource("Pod", "lookalike", {"labels": labels}, spec=spec))
    strangers = {
        "no token": (401, ""),
        "a bad signature": (401, forged(reporter.token)),
        "bound to no pod": (401, bound_token(kube, AUDIENCE)),
        "another audience": (401, bound_token(kube, "example.com/other", reporter.pod)),
        "the cluster admin's": (401, kube.token),
        "another pod's": (403, sibling.token),
    }
    for what, (status, token) in strangers.items():
        assert reporter.post(reporter.heartbeat(), token).status == status, what
    assert reporter.post(reporter.heartbeat(container="absent")).status == 403
    impostor = Reporter(kube, lookalike, reporter.endpoint)
    assert impostor.post(impostor.heartbeat()).status == 403
    counts = [counted(leader, outcome) for outcome in ("unauthenticated", "forbidden", "accepted")]
    assert counts == [5, 3, 0]

    reporter.report()
    kubelet.finish(reporter.pod)
    until(lambda: reporter.post(reporter.heartbeat()).status == 403, "the ended pod's refusal")
    sibling.report()


def test_a_bad_report_is_refused_with_its_reason_and_counted(leader, kube):
    (reporter,) = reporters(kube, leader)
    earlier = reporter.heartbeat()
    reporter.report()
    for body, status, outcome, words in [
        (earlier, 409, "out_of_order", "a later heartbeat"),
        ("{", 400, "malformed", "EOF"),
        (reporter.heartbeat(rank(idleSeconds=-5)), 400, "malformed", "idleSeconds"),
        ({"version": 2, "ranks": {}}, 422, "newer_version", "upgrade the operator"),
        (" " * (256 * 1024 + 1), 413, "oversized", "256 KiB"),
        (reporter.heartbeat(*map(rank, range(65))), 413, "oversized", "64 ranks"),
    ]:
        before, answer = counted(leader, outcome), reporter.post(body)
        assert (answer.status, counted(leader, outcome)) == (status, before + 1), answer.body
        assert words in answer.body["message"]
    reporter.report()


def test_a_pod_that_floods_is_told_to_wait_and_its_neighbour_is_not(leader, kube):
    flooder, neighbour = reporters(kube, leader, 2)
    connection = flooder.endpoint.connect()
    answers = [flooder.post(flooder.heartbeat(), over=connection) for _ in range(200)]
    assert [answer.status for answer in answers[:20]] == [200] * 20
    refused = [answer for answer in answers if answer.status != 200]
    assert {(answer.status, answer.headers["Retry-After"]) for answer in refused} == {(429, "2")}
    assert counted(leader, "too_frequent") == len(refused)
    assert neighbour.post(neighbour.heartbeat()).status == 200


def test_a_flood_of_bad_tokens_gets_few_reviews_and_keeps_no_good_one_out(leader, kube):
    known, new = reporters(kube, leader, 2)
    known.report()

    def from_the_flooder(reporter, token=None):
        connection = reporter.endpoint.connect(source="127.0.0.2")
        return reporter.post(reporter.heartbeat(), token, connection).status

    statuses = [from_the_flooder(new, forged(new.token, number)) for number in range(200)]
    assert set(statuses) == {401, 429}
    assert reviews(leader) - 1 == statuses.count(401) < 100
    assert from_the_flooder(known) == 200
    assert new.post(new.heartbeat()).status == 200


def test_a_standby_passes_reports_on_through_a_failover(leader, release, kube):
    until(lambda: leader.leads, "the first replica to lead")
    standby = release.replica()
    (reporter,) = reporters(kube, standby)
    assert reporter.report(rank(idleSeconds=600))["detail"]
    assert [counted(leader, "accepted"), counted(standby, "forwarded")] == [1, 1]
    assert reporter.post("{").body["outcome"] == "malformed"
    again = reporter.post(reporter.heartbeat(), headers={"traintrace-forwarded": "1"})
    assert (again.status, again.headers["Retry-After"]) == (503, "2")

    leader.stop()
    reporter.report()
    assert counted(standby, "accepted") == 1
    assert reviews(standby) == 1
    reporter.endpoint = Endpoint.of(release.replica(), kube)
    reporter.report()
    assert counted(standby, "accepted") == 2


def test_a_standby_sends_a_token_only_to_the_holder_and_only_if_our_ca_signed_for_it(
    leader, release, kube, tmp_path, stack
):
    until(lambda: leader.leads, "the first replica to lead")
    standby = release.replica()
    (reporter,) = reporters(kube, standby)
    reporter.report()

    def advertise(holder, address):
        annotations = {ADDRESS: f"{holder} {address}"}
        release.home.patch("Lease", "traintrace", {"metadata": {"annotations": annotations}})

    def is_unavailable():
        return reporter.post(reporter.heartbeat()).status == 503

    # As when a release that knows nothing of the address has taken the lease.
    advertise("an-earlier-holder", f"{leader.pod.ip}:10443")
    until(is_unavailable, "the standby to forget the address")
    advertise(leader.pod.name, f"{leader.pod.ip}:10443")
    reporter.report()

    server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    identity = Authority(tmp_path / "other", "other-ca").issue("other", reporter.endpoint.name)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.cert, identity.key)
    advertise(leader.pod.name, "{}:{}".format(*server.getsockname()))
    with ThreadPoolExecutor() as background:
        server.settimeout(60)
        handshake = background.submit(lambda: context.wrap_socket(server.accept()[0], True))
        until(lambda: is_unavailable() and handshake.done(), "the standby to try the address")
    assert "UNKNOWN_CA" in str(handshake.exception())


def limit_open_files(replica, flag):
    replica.command[:0] = ["sh", "-c", f'ulimit {flag} 1024 && exec "$@"', "sh"]
    replica.restart()
    until(lambda: replica.leads, "it to lead again")


def test_a_containers_usual_limit_on_open_files_is_raised_to_keep_connections(leader):
    limit_open_files(leader, "-Sn")
    assert prlimit(leader.process.pid, RLIMIT_NOFILE)[0] == 2560


def test_idle_connections_do_not_shut_out_reporters_or_the_webhook(install, kube, stack):
    leader = serve_webhook(install(webhook={"enabled": True, "timeoutSeconds": 10}), kube)
    limit_open_files(leader, "-n")
    (reporter,) = reporters(kube, leader)
    kept = reporter.endpoint.connect()
    assert reporter.post(reporter.heartbeat(), over=kept).status == 200
    for _ in range(900):
        stack.callback(reporter.endpoint.connect().close)
    assert reporter.post(reporter.heartbeat(), over=kept).status == 200
    assert reporter.post(reporter.heartbeat()).status == 200
    assert env(admit(kube, serving_pod())[0], "main")
