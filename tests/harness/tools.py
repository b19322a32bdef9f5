"""Pinned tools, installed into the cache on first use.

`python -m harness.tools NAME` prints the path of one.
"""

import fcntl
import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from harness.process import SetupError, run

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(
    os.environ.get("TRAINTRACE_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "traintrace"
)

KUBERNETES = "1.34.3"
CONDA_PACKAGES = {
    "actionlint": "actionlint=1.7.12",
    "coredns": "coredns=1.8.4",
    "etcd": "etcd=3.4.16",
    "go": "go-nocgo=1.26.3",
    "helm": "kubernetes-helm=4.2.0",
    "jaeger-query": "jaeger-query=1.31.0",
    "kind": "kubernetes-kind=0.31.0",
    "kube-apiserver": f"kubernetes-server={KUBERNETES}",
    "kube-controller-manager": f"kubernetes-server={KUBERNETES}",
    "kube-proxy": f"kubernetes-node={KUBERNETES}",
    "kube-scheduler": f"kubernetes-server={KUBERNETES}",
    "kubectl": f"kubernetes-client={KUBERNETES}",
    "kubelet": f"kubernetes-node={KUBERNETES}",
    "prometheus": "prometheus=2.34.0",
}


def say(message: str) -> None:
    """On a terminal it first erases the line, which may show the demo's progress."""
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{erase}{message}\n", end="", file=sys.stderr, flush=True)


def require(program: str, remedy: str) -> Path:
    """A program that we expect on PATH and do not install."""
    if found := shutil.which(program):
        return Path(found)
    raise SetupError(f"{program} is not on PATH: {remedy}")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Excludes every other process that uses this cache."""
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with (CACHE / "locks" / name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """A directory that `build` makes once. An interrupted build starts afresh."""
    directory = CACHE / "tools" / name
    complete = directory / ".complete"
    with locked(name):
        if not complete.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.parent.mkdir(parents=True, exist_ok=True)
            build(directory)
            complete.touch()
    return directory


def conda_prefix(*specs: str) -> Path:
    """An environment that holds these conda-forge packages."""

    def install(prefix: Path) -> None:
        installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if installer is None:
            raise SetupError(f"install micromamba, mamba or conda: it is needed for {specs[0]}")
        say(f"Installing {' '.join(specs)} from conda-forge")
        channel = ("--override-channels", "--channel", "conda-forge")
        with locked("conda"):
            run(installer, "create", "--yes", "--quiet", "--prefix", prefix, *channel, *specs)

    name = specs[0].replace("=", "-")
    if len(specs) > 1:
        name += "-" + sha256(" ".join(specs).encode()).hexdigest()[:8]
    return cached(name, install)


@functools.cache
def tool(name: str) -> Path:
    return conda_prefix(CONDA_PACKAGES[name]) / "bin" / name


def debian_packages(programs: Mapping[str, str]) -> None:
    """Installs the package of each program that is missing. Needs root.

    Going by program leaves Docker's own containerd alone, which Debian's would replace.
    """
    with locked("apt"):
        missing = [package for program, package in programs.items() if not shutil.which(program)]
        if not missing:
            return
        require("apt-get", f"install your system's equivalent of {', '.join(missing)}")
        say(f"Installing {' '.join(missing)} with apt-get")
        apt = ("apt-get", "--yes", "--quiet", "--option", "DPkg::Lock::Timeout=300")
        run(*apt, "update")
        env = {"DEBIAN_FRONTEND": "noninteractive"}
        run(*apt, "install", "--no-install-recommends", *missing, env=env)


@functools.cache
def binaries(release: bool = False) -> Path:
    """The directory with `traintrace` and `kubectl-traintrace`, built unless one is given."""
    if given := os.environ.get("TRAINTRACE_BIN_DIR"):
        if not Path(given, "traintrace").exists():
            raise SetupError(f"TRAINTRACE_BIN_DIR is set, but {given} holds no traintrace")
        return Path(given).resolve()
    cargo = require("cargo", "install Rust with rustup")
    target = Path(os.environ.get("CARGO_TARGET_DIR") or CACHE / "target")
    profile = "release" if release else "dev"
    build = [str(cargo), "build", "--locked", "--bins", f"--profile={profile}"]
    if subprocess.run([*build, f"--target-dir={target}"], cwd=ROOT).returncode != 0:
        raise SetupError("cargo build failed")
    return target / ("release" if release else "debug")


if __name__ == "__main__":
    try:
        print(tool(sys.argv[1]))
    except SetupError as error:
        sys.exit(f"error: {error}")
