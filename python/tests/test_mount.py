"""The bootstrap as a ConfigMap holds it, and the path as the operator's stubs leave it."""

import pytest

from support import BOOTSTRAP


@pytest.fixture
def flat(tmp_path):
    """The variables of a pod that has the files flat, and a directory to write in."""
    mount, scratch = tmp_path / "mount", tmp_path / "scratch"
    for directory in (mount, scratch):
        directory.mkdir()
    for file in BOOTSTRAP.rglob("*.py"):
        (mount / ".".join(file.relative_to(BOOTSTRAP).parts)).write_bytes(file.read_bytes())
    return {"PYTHONPATH": mount, "TRAINTRACE_WATCH_DIR": scratch}


def test_interpreters_that_start_together_leave_one_copy(unedited, collector, flat):
    script = unedited.write("train.py", "print('trained')")
    ranks = [unedited.spawn(unedited.python, script, RANK=str(n), **flat) for n in range(4)]
    assert {(rank.finish().stdout, rank.stderr) for rank in ranks} == {("trained\n", "")}
    assert len(collector.wait("rank.run", 4)) == 4
    [copy] = flat["TRAINTRACE_WATCH_DIR"].iterdir()
    assert (copy / "_traintrace_auto/otlp/http.py").exists()


def test_with_nowhere_to_write_the_program_runs_and_is_warned_once(unedited, flat):
    flat["TRAINTRACE_WATCH_DIR"].rmdir()
    program = unedited.run("print('trained')", **flat)
    assert program.stdout == "trained\n" and len(program.warnings) == 1


@pytest.mark.parametrize("idiom", ["{}", "{}:/app", "/app:{}", "/app:{}:."])
def test_a_script_that_extends_an_empty_path_gets_what_it_would_have(unedited, idiom):
    source = "import sys; print(sys.path)"
    before = eval(unedited.run(source, PYTHONPATH=idiom.format("")).stdout)
    after = eval(unedited.run(source, PYTHONPATH=idiom.format(f"{BOOTSTRAP}/")).stdout)
    assert after == [*before, str(BOOTSTRAP)]
