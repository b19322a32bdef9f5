"""A cluster on which the last release is installed."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.fixtures import collector, kube, kubelet, new_namespace, proxy, settle  # noqa: F401
from harness.kube import load_all
from harness.process import run
from harness.testbed import Testbed
from harness.tools import ROOT, cached, require, say

RELEASE = "14c6ae6"


def build_release(directory):
    cargo = require("cargo", "install Rust with rustup")
    say(f"Building the release {RELEASE}")
    with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
        source = Path(scratch)
        run("git", "archive", f"--output={source / 'source.tar'}", RELEASE, cwd=ROOT)
        run("tar", "-xf", "source.tar", cwd=source)
        run(cargo, "build", "--locked", "--bin=traintrace", "--target-dir=target", cwd=source)
        directory.mkdir()
        shutil.copy(source / "target/debug/traintrace", directory)


@pytest.fixture(scope="session")
def released():
    """The release's `traintrace`."""
    directory = os.environ.get("RELEASED_BIN_DIR") or cached(f"traintrace-{RELEASE}", build_release)
    return Path(directory, "traintrace").resolve()


@pytest.fixture
def bed(released, tmp_path):
    with Testbed(tmp_path / "plane", load_all(run(released, "crds"))) as bed:
        yield bed
