"""A watched container, made of local processes, and a stand-in for the operator that it calls."""

import json
import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.pki import Authority
from harness.wait import until
from support import BOOTSTRAP
from wire_types import check

# The command is pid 1 of its own namespace, and all that it starts ends with it.
NAMESPACES = ("unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc")
# Pids repeat between containers, and OpenMP aborts if another process has the file for its pid.
OWN_SHM = ("sh", "-c", 'mount -t tmpfs shm /dev/shm && exec "$@"', "sh")


def children(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


class Container:
    def __init__(self, machine):
        self.machine, self.python, self.write = machine, machine.python, machine.write
        self.volume, self.log = machine.directory / "volume", machine.directory / "termination-log"
        self.volume.mkdir()
        self.log.touch()
        machine.env |= {
            "PYTHONPATH": BOOTSTRAP,
            "PATH": f"{Path(self.python).parent}:{os.environ['PATH']}",
            "TRAINTRACE_WATCH": 1,
            "TRAINTRACE_WATCH_DIR": self.volume,
            "TRAINTRACE_TERMINATION_LOG": self.log,
        }

    def start(self, *command, **env):
        self.program = self.machine.spawn(*NAMESPACES, *OWN_SHM, *command, **env)
        return self.program

    def run(self, source, code=0, **env):
        self.write("train.py", source)
        return self.start(self.python, "train.py", **env).finish(code)

    def shell(self, script, **env):
        return self.start("bash", "-c", script, **env)

    @property
    def first_pid(self):
        """As the kubelet sees it, from outside."""
        return until(lambda: children(self.program.process.pid), "the container to start")[0]

    @property
    def words(self):
        [line] = [it for it in self.log.read_text().splitlines() if it.startswith("traintrace/1 ")]
        check(words := json.loads(line.partition(" ")[2]), "LastWords")
        return words

    @property
    def traceback(self):
        return self.log.read_text().partition("traintrace/1 ")[2].partition("\n")[2]

    def deaths(self, *keys):
        return [tuple(death.get(key) for key in keys) for death in self.words.get("deaths", [])]


class Operator(ThreadingHTTPServer):
    """Takes heartbeats over TLS on loopback, and answers each with `status` and `reply`."""

    daemon_threads = True

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.reply = 200, {"intervalSeconds": 0.2}
        self.heartbeats, self.tokens, self.peers = [], [], []
        authority, self.token = Authority(directory), directory / "token"
        pair = authority.issue("operator", "127.0.0.1")
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(pair.cert, pair.key)
        self.token.write_text("first\n")
        self.env = {
            "TRAINTRACE_HEARTBEAT_URL": f"https://127.0.0.1:{self.server_port}/heartbeats/v1",
            "TRAINTRACE_HEARTBEAT_CA": authority.cert.read_text(),
            "TRAINTRACE_HEARTBEAT_TOKEN_FILE": self.token,
            "TRAINTRACE_POD_UID": "uid",
            "TRAINTRACE_CONTAINER": "node",
        }
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def get_request(self):
        connection, peer = super().get_request()
        self.peers.append(peer)
        return self.tls.wrap_socket(connection, server_side=True), peer

    def handle_error(self, *_):
        """A container that ends leaves its connection half open."""

    def next(self, matches=lambda heartbeat: True):
        """The first heartbeat from now on that matches."""
        start = len(self.heartbeats)

        def found():
            assert any(map(matches, self.heartbeats[start:])), self.heartbeats[-1:]
            return next(filter(matches, self.heartbeats[start:]))

        return until(found, "a heartbeat", timeout=120)

    def order(self, round, start):
        self.reply = {"intervalSeconds": 0.2, "order": {"round": round, "start": start}}

    def sees(self, state, round):
        return self.next(lambda it: it.get("program") == {"round": round, "state": state})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        assert self.path == "/heartbeats/v1"
        heartbeat = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.status, json.dumps(self.server.reply).encode()
        self.server.tokens.append(self.headers["Authorization"])
        self.server.heartbeats.append(heartbeat)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
