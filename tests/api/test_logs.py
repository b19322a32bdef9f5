"""`logs` of more pods than a test's node can run. A stand-in for the kubelet serves them."""

import os
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.kubelet import Kubelet, stamp
from harness.tools import binaries
from harness.workload import IMAGE, JOBSET, resource, trainjob

PODS = int(os.environ.get("LOG_PODS", 40))
SECOND = 1_700_000_000


class Logs(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, serving):
        super().__init__(("127.0.0.1", 0), Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(serving.cert, serving.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.lines, self.broken = {}, set()
        self.lock, self.open, self.most_open = threading.Lock(), 0, 0
        self.over = threading.Event()

    def say(self, index, micros, text):
        time = stamp(SECOND).replace("Z", f".{micros:06}000Z")
        self.lines.setdefault(name(index), []).append(f"{time} {text}\n")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url, logs = urlsplit(self.path), self.server
        pod = url.path.split("/")[3]
        if pod in logs.broken:
            return self.send_error(500)
        with logs.lock:
            logs.open += 1
            logs.most_open = max(logs.most_open, logs.open)
        self.send_response(200)
        self.send_header("Connection", "close")
        self.end_headers()
        sent = 0
        with suppress(OSError):
            while True:
                is_over = logs.over.wait(0.05) or parse_qs(url.query).get("follow") != ["true"]
                new = logs.lines.get(pod, [])[sent:]
                self.wfile.write("".join(new).encode())
                sent += len(new)
                if is_over:
                    break
        with logs.lock:
            logs.open -= 1

    def log_message(self, *_):
        pass


def name(index):
    return f"train-node-0-{index}-abcde"


@pytest.fixture
def logs(bed, kube):
    with Logs(bed.serving) as logs:
        threading.Thread(target=logs.serve_forever, daemon=True).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": logs.server_port}},
        }
        kube.create(resource("Node", kube.namespace, status=status))
        kube.create(trainjob())
        yield logs
        logs.over.set()
        logs.shutdown()
        kube.delete("Node", kube.namespace)


def start(kube, count):
    spec = {"nodeName": kube.namespace, "containers": [{"name": "node", "image": IMAGE}]}
    labelled = {"labels": {f"{JOBSET}jobset-name": "train"}}
    for index in range(count):
        Kubelet(kube).start(kube.create(resource("Pod", name(index), labelled, spec=spec)))


def spawn(kube, *flags):
    where = [f"--kubeconfig={kube.kubeconfig}", f"--namespace={kube.namespace}"]
    command = ["timeout", "200", binaries() / "kubectl-traintrace", "logs", "train", *flags, *where]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def expected(numbers):
    return [f"[{name(n % PODS)}/node] line {n}\n" for n in numbers]


def test_many_pods_are_merged_and_followed_over_few_connections(kube, logs, plugin):
    start(kube, PODS)
    earlier, later = range(PODS * 200), range(PODS * 200, PODS * 202)
    for n in earlier:
        logs.say(n % PODS, n, f"line {n}")
    assert plugin("logs", "train").stdout.splitlines(keepends=True) == expected(earlier)
    assert 1 < logs.most_open <= 16

    with spawn(kube, "--follow", "--max-log-requests=4") as following:
        assert [following.stdout.readline() for _ in earlier] == expected(earlier)
        for n in later:
            logs.say(n % PODS, n, f"line {n}")
        assert sorted(following.stdout.readline() for _ in later) == sorted(expected(later))
        logs.over.set()
        kube.delete("TrainJob", "train")
        assert (following.stdout.read(), following.wait()) == ("", 0)
    assert logs.most_open <= 16 + 4


def test_a_log_that_cannot_be_read_is_named_and_the_others_are_shown(kube, logs, plugin):
    start(kube, 2)
    logs.say(0, 0, "line 0")
    logs.broken.add(name(1))
    done = plugin("logs", "train")
    assert (done.returncode, [done.stdout]) == (1, expected([0]))
    assert f"Cannot read the log of {name(1)}/node" in done.stderr


def test_a_closed_pipe_is_no_error(kube, logs):
    start(kube, 1)
    for n in range(20_000):
        logs.say(0, n, f"line {n}")
    with spawn(kube, "--follow") as following:
        following.stdout.readline()
        following.stdout.close()
        assert (following.stderr.read(), following.wait()) == ("", 0)


def test_the_stored_traceback_outlives_its_pod(kube, plugin):
    kube.create(trainjob())
    assert "no failure" in plugin("logs", "train", "--failed").stderr
    common = {"kind": "Exception", "since": stamp(), "container": "node"}
    findings = [
        common | {"id": "a", "rank": 1, "pod": name(1), "log": "Trace\nValueError: \x1b[2Jbad"},
        common | {"id": "b", "rank": 0, "pod": name(0), "log": "peer", "consequence": True},
    ]
    record = {"state": "Failed", "findings": findings}
    kube.patch("TrainJob", "train", {"status": {"traintrace": record}}, "status")
    shown = plugin("logs", "train", "--failed").stdout
    assert shown == f"[{name(1)}/node] Trace\n[{name(1)}/node] ValueError: bad\n"
    assert plugin("logs", "train", "--failed", "--rank=0").stdout == f"[{name(0)}/node] peer\n"
