"""The package installs outside the checkout, with the version that Cargo.toml gives."""

import shutil
import sys
import tomllib

import pytest

from harness.process import run
from support import BOOTSTRAP, PACKAGE

MANIFEST = PACKAGE.parent / "Cargo.toml"


def modules(package):
    return {path.relative_to(package): path.read_text() for path in package.rglob("*.py")}


def from_sdist(directory):
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "-o", directory, PACKAGE)
    return next(directory.glob("*.tar.gz"))


def from_git(directory):
    """As Git on Windows checks it out: a link is a file that holds its target's name."""
    shutil.copytree(PACKAGE, directory / "python", symlinks=True)
    shutil.copy(MANIFEST, directory)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--message=test"]):
        run("git", *author, *command, cwd=directory)
    return f"git+file://{directory}#subdirectory=python"


@pytest.mark.parametrize("source", [from_sdist, from_git])
def test_install(tmp_path, source):
    site = tmp_path / "site"
    no_links = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.symlinks",
        "GIT_CONFIG_VALUE_0": "0",
    }
    flags = ["--no-index", "--no-build-isolation", "--no-cache-dir", f"--target={site}"]
    run(sys.executable, "-m", "pip", "install", *flags, source(tmp_path / "source"), env=no_links)

    check = "import importlib.metadata as m, traintrace; print(m.version('traintrace'))"
    version = run(sys.executable, "-S", "-c", check, cwd=site).strip()
    assert version == tomllib.loads(MANIFEST.read_text())["package"]["version"]
    assert (site / "traintrace/py.typed").exists()
    assert modules(site / "traintrace/_traintrace_auto") == modules(BOOTSTRAP / "_traintrace_auto")
