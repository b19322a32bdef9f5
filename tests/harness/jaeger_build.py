"""Jaeger v2 from its Go module, and its web UI, which a module build lacks."""

import re
import shutil
import tempfile
from pathlib import Path

import requests

from harness.process import Daemon, free_port, run
from harness.tools import cached, say, tool

JAEGER_VERSION = "2.12.0"
# Jaeger 2.12.0 and 1.75.0 are one commit, and only the latter is a valid version of the module.
PROGRAM = "github.com/jaegertracing/jaeger/cmd/jaeger"
MODULE_VERSION = "v1.75.0"


def jaeger_binary() -> Path:
    """The `jaeger` on PATH, or else one that we build. It is also an OpenTelemetry Collector."""
    if found := shutil.which("jaeger"):
        return Path(found)

    def build(directory: Path) -> None:
        go = shutil.which("go") or tool("go")
        say(f"Building Jaeger {JAEGER_VERSION}, which takes several minutes the first time")
        directory.mkdir()
        run(go, "mod", "init", "jaeger-build", cwd=directory)
        run(go, "get", "-tool", f"{PROGRAM}@{MODULE_VERSION}", cwd=directory)
        # With no inlining, no debug data and less garbage collection, Go compiles a third sooner.
        flags = ("-trimpath", "-gcflags=all=-l -dwarf=false", "-ldflags=-s -w", "-o", "jaeger")
        env = {"CGO_ENABLED": "0", "GOGC": "400"}
        run("nice", go, "build", *flags, PROGRAM, cwd=directory, env=env)

    return cached(f"jaeger-{JAEGER_VERSION}", build) / "jaeger"


def jaeger_ui() -> Path:
    """The static files that conda-forge's older jaeger-query serves."""

    def save(directory: Path) -> None:
        http, grpc, admin = (f"127.0.0.1:{free_port()}" for _ in range(3))
        argv = [
            *("env", "SPAN_STORAGE_TYPE=memory", "JAEGER_DISABLED=true", str(tool("jaeger-query"))),
            f"--query.http-server.host-port={http}",
            f"--query.grpc-server.host-port={grpc}",
            f"--admin.http.host-port={admin}",
        ]

        def get(path: str) -> bytes | None:
            try:
                return requests.get(f"http://{http}/{path}", timeout=10).content
            except requests.ConnectionError:
                return None

        with tempfile.TemporaryDirectory() as scratch:
            server = Daemon(argv, Path(scratch, "jaeger-query.log"))
            try:
                files = {"index.html": server.until(lambda: get(""), "its front page")}
                for path in re.findall(r'"(?:\./)?(static/[^"]+)"', files["index.html"].decode()):
                    files[path] = server.until(lambda path=path: get(path), path)  # type: ignore[misc]
            finally:
                server.kill()
        for path, content in files.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_bytes(content)

    return cached("jaeger-ui-1.31.0", save)
